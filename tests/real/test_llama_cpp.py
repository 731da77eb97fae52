"""Our counts and timings against a real server's own. With -s, prints both sides."""

import json
from statistics import median

import pytest
from support import truth
from support.llama_cpp import CONTEXT, MODEL, llama_server
from support.runs import run

REQUESTS, PROMPT, OUTPUT = 5, 64, 16
ONLINE = {"HF_HUB_OFFLINE": "0"}


@pytest.fixture(scope="module")
def url():
    with llama_server() as address:
        yield address


def measure(url, api, requests=REQUESTS, code=0, **settings):
    flags = ["--url", url, "--server.type", "llamacpp", "--api.type", api, "--seed", 1]
    flags += ["--concurrency", 1, "--requests", requests, "--data.type", "synthetic"]
    defaults = {
        "input-len": PROMPT,
        "data.use_chat_template": api not in ("completion", "embeddings"),
        "report.request_lifecycle.per_request": True,
    }
    if api != "embeddings":
        defaults |= {"output-len": OUTPUT, "api.extra_body": {"temperature": 0}}
    return run(*flags, settings=defaults | settings, env=ONLINE, code=code)


def timings_of(record):
    events = [line[6:] for line in record["bodies"]["response"].splitlines() if line.startswith("data: {")]
    return json.loads(events[-1])["timings"]


@pytest.mark.parametrize("api", ["completion", "chat"])
def test_counts_equal_and_timings_agree_with_the_servers(url, api):
    result = measure(url, api)
    timings = [timings_of(record) for record in result.records]
    for record, theirs in zip(result.records, timings, strict=True):
        assert record["client_prompt_tokens"] == theirs["prompt_n"] + theirs["cache_n"] == PROMPT
        assert (
            record["client_output_tokens"] == sum(record["chunk_tokens"]) == theirs["predicted_n"] == OUTPUT
        )
        assert record["usage"]["cached_tokens"] == theirs["cache_n"]
        assert (record["chunk_ns"][0] - record["sent_ns"]) / 1e6 >= theirs["prompt_ms"]

    successes = result.summary["successes"]
    assert successes["prompt_tokens"]["total"] == REQUESTS * PROMPT
    assert successes["output_tokens"]["total"] == REQUESTS * OUTPUT
    # The server's clock for generation starts at the first token, so it spans one gap fewer than it counts.
    comparison = {
        "time_to_first_token": median(t["prompt_ms"] for t in timings),
        "time_per_output_token": median(t["predicted_ms"] / (OUTPUT - 1) for t in timings),
        "request_latency": median(t["prompt_ms"] + t["predicted_ms"] for t in timings),
    }
    for name, theirs in comparison.items():
        ours = successes["latency"][name]["median"] * 1000
        print(f"\n{api}, median {name}: ours {ours:.2f} ms, llama.cpp's {theirs:.2f} ms", end="")
        # Only our clock holds HTTP, templating and tokenizing, which a busy machine draws out.
        assert ours == pytest.approx(theirs, rel=0.05, abs=1 if name == "time_per_output_token" else 50)


@pytest.mark.parametrize("api", ["anthropic_messages", "responses"])
@pytest.mark.parametrize("streaming", [True, False])
def test_the_other_chat_apis_count_alike(url, api, streaming, tmp_path):
    # The answer must be English: llama.cpp sends no event for a token that is half a character.
    (tmp_path / "prompt.txt").write_text("What is the capital of France?\n")
    flags = [
        "--url",
        url,
        "--server.type",
        "llamacpp",
        "--api.type",
        api,
        "--dataset",
        tmp_path / "prompt.txt",
    ]
    settings = {
        "api.streaming": streaming,
        "data.use_chat_template": True,
        "api.extra_body": {"temperature": 0},
    }
    load = ["--concurrency", 1, "--requests", 1, "--output-len", 4]
    (record,) = run(*flags, *load, settings=settings, env=ONLINE).records
    assert record["usage"]["prompt_tokens"] == record["client_prompt_tokens"]
    assert record["usage"]["completion_tokens"] == record["client_output_tokens"] == 4
    assert len(record.get("chunk_ns", [])) == 4 * streaming


def test_embeddings_count_alike():
    with llama_server("--embeddings", "--pooling", "mean") as address:
        (record,) = measure(address, "embeddings", 1).records
    assert record["usage"] == {"prompt_tokens": PROMPT}
    assert record["client_prompt_tokens"] == PROMPT
    assert "client_output_tokens" not in record


def test_the_model_and_its_context_are_discovered_and_its_refusal_is_a_failure(url):
    too_long = {"input-len": CONTEXT + 1}
    refused = measure(url, "completion", 1, code=1, **too_long)
    assert MODEL in refused.stderr
    assert f"context of {CONTEXT:,} tokens" in refused.stderr
    (record,) = measure(url, "completion", 1, code=4, **too_long, **{"data.overflow": "send"}).records
    assert "exceed_context_size_error" in record["error"]["message"]


def test_its_own_metrics_count_the_same_tokens():
    with llama_server("--metrics") as address:
        result = measure(
            address, "completion", 2, **{"metrics": {"type": "scrape", "scrape": {"interval": 0.1}}}
        )
    written = json.loads((result.folder / "summary_prometheus_metrics.json").read_text())
    figures = written["successes"]
    assert figures["output_len"]["rate"] * written["benchmark_time_seconds"] == pytest.approx(
        2 * OUTPUT, rel=1e-4
    )
    assert (figures["count"], written["problems"]) == (None, [])
    assert 0 < figures["num_requests_running"]["mean"] <= 1


KEEP_REPLIES = {"report.request_lifecycle.per_request": True}


@pytest.mark.parametrize("api", ["completion", "chat"])
def test_tokens_that_are_parts_of_characters_take_their_time_too(url, api):
    """Each character is three tokens, and llama.cpp sends an event only for the last."""
    settings = KEEP_REPLIES | {"api.extra_body": {"grammar": 'root ::= "龘"{20}'}}
    result = truth.measure(url, api, prompt=8, output=9, requests=3, settings=settings)
    timings = [timings_of(record) for record in result.records]
    assert (
        result.summary["successes"]["output_tokens"]["total"] == sum(t["predicted_n"] for t in timings) == 27
    )
    theirs = median(t["predicted_ms"] / 8 for t in timings)
    assert truth.latency(result, "time_per_output_token") * 1000 == pytest.approx(theirs, rel=0.15)


def test_the_rate_is_the_servers_and_a_rerun_finds_nothing_cached(url, tmp_path):
    (tmp_path / "prompt.txt").write_text("Tell me a long story about a lighthouse. " * 8 + "\n")
    settings = KEEP_REPLIES | {"dataset": tmp_path / "prompt.txt"}
    for _ in range(2):
        result = truth.measure(url, "completion", prompt=None, output=4, requests=3, settings=settings)
        timings = [timings_of(record) for record in result.records]
        assert all(t["prompt_n"] >= 72 for t in timings)
        busy_seconds = sum(t["prompt_ms"] + t["predicted_ms"] for t in timings) / 1000
        assert truth.headline_rates(result)[1] == pytest.approx(12 / busy_seconds, rel=0.15)
        assert truth.verdict(result.summary) == ("warning", {"few_samples"})
