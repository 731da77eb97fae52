"""Our figures against real Ollama's own counts, and the clock of its access log."""

import re
from contextlib import chdir
from statistics import median

import pytest
from support.daemons import wait_for
from support.ollama import CONTEXT, ollama_server
from support.servers import tokenizer_folder
from support.truth import headline_rates, latency, measure, verdict

APIS = ["completion", "chat", "responses", "anthropic_messages"]
QUESTION = "Tell me a long story about a lighthouse."
UNITS = {"µs": 1e-6, "ms": 1e-3, "s": 1}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("ollama") / "ollama.log"


@pytest.fixture(scope="module")
def url(log):
    with ollama_server(log) as address:
        with chdir(log.parent):
            measure(address, prompt=8, output=1, requests=1)  # Loads the model.
        yield address


def logged_seconds(log):
    found = re.findall(r'\| 200 \| +([\d.]+)(µs|ms|s) \|.*POST +"/v1/', log.read_text())
    return [float(number) * UNITS[unit] for number, unit in found]


def ask(url, api, tmp_path, text, settings=None, **options):
    (tmp_path / "prompt.txt").write_text(text + "\n")
    settings = {"dataset": tmp_path / "prompt.txt", "api.extra_body": {"temperature": 0}} | (settings or {})
    return measure(url, api, prompt=None, settings=settings, **options)


@pytest.mark.parametrize("api", APIS)
def test_counts_equal_and_times_agree_with_the_servers(url, log, api, tmp_path):
    earlier = len(logged_seconds(log))
    result = ask(url, api, tmp_path, QUESTION, {"tokenizer": tokenizer_folder()}, output=8, requests=3)
    wait_for(lambda: len(logged_seconds(log)) >= earlier + 3, "the access log")
    seconds = logged_seconds(log)[earlier:]
    assert len(seconds) == 3
    for record in result.records:
        assert record["usage"]["completion_tokens"] == sum(record["chunk_tokens"]) == 8
    ours = latency(result, "request_latency")
    print(
        f"\n{api}, median latency: ours {ours * 1000:.2f} ms, Ollama's {median(seconds) * 1000:.2f} ms",
        end="",
    )
    assert ours == pytest.approx(median(seconds), abs=0.015)
    first, gap = (latency(result, name, "mean") for name in ("time_to_first_token", "time_per_output_token"))
    assert first + 7 * gap == pytest.approx(sum(seconds) / 3, abs=0.02)
    assert headline_rates(result)[1] == pytest.approx(24 / sum(seconds), rel=0.2)
    assert verdict(result.summary) == ("warning", {"few_samples"})


@pytest.mark.parametrize(("api", "has_tokenizer"), [("chat", True), ("chat", False), ("completion", False)])
def test_a_truncated_prompt_makes_the_run_invalid(url, api, has_tokenizer, tmp_path):
    settings = {"data.overflow": "send"} | ({"tokenizer": tokenizer_folder()} if has_tokenizer else {})
    result = ask(url, api, tmp_path, f"{QUESTION} " * 200, settings, output=1, requests=1, code=3)
    assert result.records[0]["usage"]["prompt_tokens"] <= CONTEXT
    assert verdict(result.summary) == ("invalid", {"prompts_truncated", "few_samples"})


def test_a_prompt_over_the_loaded_models_context_is_refused_before_the_load(url):
    result = measure(url, prompt=2000, settings={"tokenizer": tokenizer_folder()}, code=1)
    assert f"context of {CONTEXT} tokens" in result.stderr
