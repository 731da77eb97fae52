"""Our figures against the log of real SGLang's worker. With -s, prints both sides."""

import pytest
from support.paced import END, ONE_CHARACTER, SPECIAL, THE
from support.sglang import ADAPTER, sglang_server
from support.truth import (
    assert_true_counts,
    assert_true_metrics,
    assert_true_tpot,
    assert_true_wait,
    measure,
    server_figures,
    verdict,
)

APIS = ["completion", "chat", "sglang_generate", "responses", "anthropic_messages"]
FORCE_LENGTH = APIS[:3]


@pytest.fixture(scope="module")
def running():
    with sglang_server("--enable-priority-scheduling", "--default-priority-value", 0) as server:
        yield server


@pytest.fixture
def sglang(running):
    running.reset()
    return running


@pytest.mark.parametrize("api", APIS)
def test_overlapping_requests_have_the_workers_times_and_counts(sglang, api):
    result = measure(sglang.url, api, prompt=100, output=24, rate=7, seconds=3)
    served = sglang.served()
    assert "SGLang" in result.stdout
    assert [len(request.token_ns) for request in served] == [24] * 21
    assert_true_counts(result, served)
    assert_true_wait(result, served)
    assert_true_wait(result, served, "request_latency", token=-1)
    assert_true_tpot(result, served)
    assert verdict(result.summary) == ("valid", set())


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "tokens",
    [[SPECIAL] * 9 + [THE] * 3, [THE] * 3 + [SPECIAL] * 9, ONE_CHARACTER],
    ids=["first", "last", "parts"],
)
def test_tokens_without_text_give_the_true_tpot_or_none(sglang, api, tokens):
    sglang.pace(step=0.04, tokens=tokens)
    result = measure(sglang.url, api, output=12, requests=3)
    assert_true_counts(result, sglang.served())
    assert_true_tpot(result, sglang.served(), may_be_unknown=api not in FORCE_LENGTH)


@pytest.mark.parametrize("api", APIS)
def test_the_length_is_forced_or_the_verdict_says_that_it_was_not(sglang, api):
    sglang.pace(tokens=[THE, THE, END, THE])
    result = measure(sglang.url, api, output=8, requests=2)
    assert [len(request.token_ns) for request in sglang.served()] == [8 if api in FORCE_LENGTH else 3] * 2
    assert ("short_outputs" in verdict(result.summary)[1]) == (api not in FORCE_LENGTH)


@pytest.mark.parametrize("api", APIS)
def test_a_rerun_finds_nothing_cached(sglang, api, tmp_path):
    (tmp_path / "prompt.txt").write_text("Tell me a long story about a lighthouse. " * 30 + "\n")
    for _ in range(2):
        measure(
            sglang.url, api, prompt=None, output=2, requests=1, settings={"dataset": tmp_path / "prompt.txt"}
        )
    assert [request.cached_tokens for request in sglang.served()] == [0, 0]


@pytest.mark.parametrize("api", APIS)
def test_an_adapter_reaches_the_worker_or_is_refused(sglang, api):
    settings = {"load.lora_traffic_split": [{"name": ADAPTER, "split": 1}]}
    result = measure(sglang.url, api, output=2, requests=2, settings=settings, code=None)
    if api == "responses":
        assert sglang.served() == []
        assert "adapter" in result.stderr
    else:
        assert [request.adapter is not None for request in sglang.served()] == [True, True]


def test_its_own_metrics_count_what_the_worker_did_and_each_request_once(sglang):
    """Under priority scheduling, its gauges have a total beside each priority's share."""
    settings = {"metrics": {"type": "scrape", "scrape": {"interval": 0.1}}, "concurrency": 3}
    result = measure(sglang.url, output=120, requests=3, settings=settings)
    assert_true_metrics(result, sglang.served())
    assert 1 < server_figures(result)["num_requests_running"]["mean"] <= 3
