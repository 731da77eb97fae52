"""The commands of mlcommons/endpoints against a real server."""

from collections.abc import Iterator

import pytest
from support.endpoints import benchmark, write_rows
from support.llama_cpp import MODEL, llama_server
from support.program import inferometer


@pytest.fixture(scope="module")
def server() -> Iterator[list[str]]:
    with llama_server() as url:
        yield ["--endpoints", url, "--model", MODEL]


def test_a_probe_is_answered(server: list[str]) -> None:
    assert "1 of 1 request succeeded" in inferometer("probe", *server, "--requests", 1).stdout


def test_both_openai_apis_give_the_model_the_same_prompts_and_limit(server: list[str]) -> None:
    rows = write_rows({"question": f"Tell a long story about {animal}."} for animal in ("owls", "a red fox"))
    flags = [*server, "--dataset", rows, "--duration", 0, "--max-output-tokens", 4]
    flags += ["--model-params.temperature", 0, "--warmup", "--warmup-salt", "--warmup-drain"]
    usage = {}
    for api in ("openai", "openai_completions"):
        records = benchmark("offline", *flags, "--api-type", api, env={"HF_HUB_OFFLINE": "0"}).records
        assert [record["usage"]["completion_tokens"] for record in records] == [4] * 4
        usage[api] = {
            (record["phase"], record["row"]): record["usage"]["prompt_tokens"] for record in records
        }
    assert usage["openai"] == usage["openai_completions"]
