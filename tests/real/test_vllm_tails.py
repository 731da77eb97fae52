"""Slow tails of real vLLM, alone and behind routers."""

import pytest
from support.gateways import KEY, litellm, nginx, vllm_router
from support.runs import run
from support.servers import tokenizer_folder
from support.tails import causes, explained, main_cause
from support.truth import measure
from support.vllm import SMALL_BATCH, vllm_server

LOAD = {"rate": 15, "seconds": 4, "output": 4, "code": None}
SCRAPING = {"metrics": {"type": "scrape", "scrape": {"interval": 0.1}}}


@pytest.mark.parametrize("api", ["completion", "chat", "responses", "anthropic_messages"])
def test_the_ids_of_the_slowest_are_the_engines_own(vllm, api):
    slowest = explained(measure(vllm.url, api))["slowest_by_ttft"]
    assert len(slowest) == 5
    for request in slowest:
        assert sum(request["reply_id"] in served.id for served in vllm.served()) == 1


def test_a_slow_replica_behind_nginx_is_named_by_its_header(vllm, small_vllm):
    vllm.pace(step=0.2)
    directives = (
        "proxy_buffering off; proxy_http_version 1.1; add_header X-Upstream-Addr $upstream_addr always;"
    )
    pool = "".join(f"server {server.url.removeprefix('http://')};" for server in (vllm, small_vllm))
    with nginx("http://pool", directives, in_http=f"upstream pool {{ {pool} }}") as url:
        result = measure(url, **LOAD)
    assert main_cause(result) == main_cause(result, "tpot") == ["replica", vllm.url.removeprefix("http://")]


def test_a_slow_replica_behind_vllms_router_is_named_by_its_metrics(vllm, small_vllm):
    vllm.pace(step=0.2)
    scraping = {"metrics": {"type": "scrape", "scrape": {"urls": [vllm.url, small_vllm.url]}}}
    with vllm_router(vllm.url, small_vllm.url) as url:
        result = measure(url, **LOAD, settings=scraping)
    assert main_cause(result) == main_cause(result, "tpot") == ["replica", f"{vllm.url}/metrics"]


def test_litellm_names_the_upstream_and_the_call(vllm):
    with litellm(vllm.url, open={}) as url:
        result = measure(
            url, settings={"server.api_key": KEY, "model": "open", "tokenizer": tokenizer_folder()}
        )
    assert {record["tags"]["upstream"] for record in result.records} == {f"{vllm.url}/v1"}
    assert len({record["request_id"] for record in result.records}) == 5


def test_a_full_batch_makes_a_queue(small_vllm):
    result = measure(small_vllm.url, "completion", **LOAD | {"output": 5 * SMALL_BATCH}, settings=SCRAPING)
    assert main_cause(result) == ["queue"]
    assert "The server reported" in causes(result)[0]["evidence"]


def test_a_long_prefill_holds_up_the_others(vllm):
    def workload(label, weight, prompt):
        lengths = {"input_distribution": prompt, "output_distribution": 16}
        fixed = {key: {"type": "fixed", "mean": tokens} for key, tokens in lengths.items()}
        return {"label": label, "weight": weight, "type": "random", **fixed}

    vllm.pace(per_token=0.0003)
    mix = {"data.mix": [workload("chat", 39, 32), workload("document", 1, 2000)], "seed": 1}
    result = run("--url", vllm.url, "--rate", 15, "--requests", 120, "--no-strict", settings=mix)
    assert main_cause(result) == main_cause(result, "pause") == ["long_prefill"]


def test_a_small_kv_cache_preempts_and_the_log_has_the_ids():
    flags = [
        "--num-gpu-blocks-override",
        64,
        "--block-size",
        16,
        "--max-model-len",
        512,
        "--enable-log-requests",
    ]
    with vllm_server(*flags) as server:
        load = ["--concurrency", 12, "--requests", 36, "--input-len", 16, "--output-len", 128, "--no-strict"]
        result = run("--url", server.url, *load, settings=SCRAPING)
        log = (server.folder / "server.log").read_text()
    assert main_cause(result, "pause") == ["preemption"]
    for request in explained(result)["slowest_by_latency"]:
        assert f"Received request {request['reply_id']}" in log
