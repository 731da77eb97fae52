"""Real vLLM behind a router, a gateway and a proxy: the worker's log still gives the true values."""

import pytest
from support.certificates import self_signed
from support.gateways import KEY, litellm, nginx, vllm_router
from support.servers import tokenizer_folder
from support.truth import (
    assert_true_counts,
    assert_true_metrics,
    assert_true_tpot,
    assert_true_wait,
    latency,
    measure,
    verdict,
)

LIMIT = 3  # Requests a minute.

classic_apis = pytest.mark.parametrize("api", ["completion", "chat"])


@pytest.fixture(scope="module")
def router(running_vllm, running_small_vllm):
    with vllm_router(running_vllm.url, running_small_vllm.url) as url:
        yield url


@pytest.fixture(scope="module")
def gateway(running_vllm):
    with litellm(running_vllm.url, open={}, limited={"rpm": LIMIT}) as url:
        yield url


def through_gateway(url, api="chat", model="open", key=KEY, settings=None, **options):
    known = {"server.api_key": key, "model": model, "tokenizer": tokenizer_folder()}
    return measure(url, api, settings=known | (settings or {}), **options)


def served_by(*servers):
    return sorted((r for server in servers for r in server.served()), key=lambda request: request.admitted_ns)


def same_prompt(tmp_path):
    (tmp_path / "prompt.txt").write_text("Tell me a long story about a lighthouse. " * 30 + "\n")
    return {"prompt": None, "output": 2, "settings": {"dataset": tmp_path / "prompt.txt"}}


@classic_apis
def test_behind_a_router_the_figures_are_those_of_both_replicas(router, vllm, small_vllm, api):
    scraping = {"metrics": {"type": "scrape", "scrape": {"urls": [vllm.url, small_vllm.url]}}}
    result = measure(router, api, rate=8, seconds=3, settings=scraping)
    served = served_by(vllm, small_vllm)
    assert len(vllm.served()) == len(small_vllm.served()) == 12
    assert_true_counts(result, served)
    assert_true_wait(result, served)
    assert_true_tpot(result, served)
    assert_true_metrics(result, served)
    assert verdict(result.summary) == ("valid", set())


@classic_apis
def test_behind_a_router_a_rerun_finds_no_prompt_cached(router, vllm, small_vllm, api, tmp_path):
    for _ in range(2):
        measure(router, api, requests=2, **same_prompt(tmp_path))
    assert [request.cached_tokens < 48 for request in served_by(vllm, small_vllm)] == [True] * 4


@classic_apis
def test_behind_a_gateway_the_figures_are_the_workers(gateway, vllm, api):
    result = through_gateway(gateway, api, output=24)
    served = vllm.served()
    assert_true_counts(result, served)
    assert_true_wait(result, served, delivery=0.04)
    assert_true_tpot(result, served)
    assert verdict(result.summary) == ("warning", {"few_samples"})


@classic_apis
def test_behind_a_gateway_a_rerun_finds_no_prompt_cached(gateway, vllm, api, tmp_path):
    for _ in range(2):
        through_gateway(gateway, api, requests=1, **same_prompt(tmp_path))
    assert [request.cached_tokens < 48 for request in vllm.served()] == [True] * 2


def test_a_wrong_key_stops_the_run_and_is_written_nowhere(gateway, vllm):
    result = through_gateway(gateway, key="sk-wrong-52e8d03c", code=None)
    assert vllm.served() == []
    assert "HTTP 40" in result.stderr
    assert "52e8d03c" not in result.stdout + result.stderr
    assert not any(b"52e8d03c" in path.read_bytes() for path in result.folder.iterdir())


def test_a_gateways_rate_limit_is_a_failure_by_that_name(gateway, vllm):
    result = through_gateway(gateway, model="limited", output=2, requests=4 * LIMIT, code=3)
    successes, failures = result.summary["successes"], result.summary["failures"]
    assert LIMIT <= successes["count"] == len(vllm.served()) <= 2 * LIMIT  # A new minute may begin.
    assert [label[:3] for label in failures["by_label"]] == ["429"]
    assert "many_failures" in verdict(result.summary)[1]


def test_a_proxy_that_holds_the_stream_back_is_found_out(vllm):
    """By default nginx speaks HTTP/1.0 to the server, and fills a buffer before it passes anything on."""
    with nginx(vllm.url, "proxy_buffer_size 64k; proxy_buffers 8 64k;") as url:
        result = measure(url, output=24, settings={"report.thresholds": ["tpot.p50 < 10ms"]}, code=None)
    assert_true_counts(result, vllm.served())
    assert_true_wait(result, vllm.served(), "request_latency", token=-1)
    assert "chunks_buffered" in verdict(result.summary)[1]
    assert latency(result, "time_per_output_token") is None
    assert not result.summary["thresholds"]["passed"]


def test_over_tls_no_request_waits_for_a_handshake(vllm, tmp_path):
    cert, key = self_signed(tmp_path, "proxy")
    with nginx(vllm.url, "proxy_buffering off; proxy_http_version 1.1;", tls=(cert, key)) as url:
        result = measure(url, output=24, rate=8, seconds=3, settings={"server.ca_path": cert})
    served = vllm.served()
    assert_true_counts(result, served)
    assert_true_wait(result, served)
    assert_true_tpot(result, served)
    assert not any("connect" in record for record in result.records)
    assert verdict(result.summary) == ("valid", set())
