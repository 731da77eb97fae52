"""Our figures against the log of real vLLM's worker. With -s, prints both sides."""

import pytest
from support.paced import END, END_THINK, ONE_CHARACTER, SPECIAL, THE
from support.prometheus import INTERVAL, prometheus
from support.truth import (
    assert_true_counts,
    assert_true_itl,
    assert_true_metrics,
    assert_true_tpot,
    assert_true_wait,
    headline_rates,
    latency,
    measure,
    starts_ns,
    token_rate,
    verdict,
)
from support.vllm import ALIAS, SMALL_BATCH

APIS = ["completion", "chat", "responses", "anthropic_messages"]
# On the others, vLLM sends no event for a token that has no text.
SHOW_EVERY_TOKEN = APIS[:2]
SECOND = 10**9

every_api = pytest.mark.parametrize("api", APIS)


@every_api
def test_overlapping_requests_have_the_workers_times_and_counts(vllm, api):
    result = measure(vllm.url, api, prompt=300, output=24, rate=8, seconds=3)
    served = vllm.served()
    assert [len(request.token_ns) for request in served] == [24] * 24
    assert_true_counts(result, served)
    assert_true_wait(result, served)
    assert_true_wait(result, served, "request_latency", token=-1)
    assert_true_tpot(result, served)
    assert_true_itl(result, served)
    assert verdict(result.summary) == ("valid", set())


@every_api
def test_a_lone_requests_ttft_is_its_prefill(vllm, api):
    """Takes no time from our records, so it would catch a wrong start."""
    result = measure(vllm.url, api, prompt=2000, output=2)
    prefill = min(request.token_ns[0] - request.admitted_ns for request in vllm.served()) / SECOND
    assert prefill > 0.2
    assert prefill < latency(result, "time_to_first_token", "min") < prefill + 0.05


@every_api
def test_a_whole_reply_has_a_latency_and_counts_but_no_token_times(vllm, api):
    result = measure(vllm.url, api, settings={"api.streaming": False})
    assert_true_counts(result, vllm.served())
    assert_true_wait(result, vllm.served(), "request_latency", token=-1)
    assert latency(result, "time_to_first_token") is latency(result, "time_per_output_token") is None


@every_api
@pytest.mark.parametrize(
    "tokens",
    [
        pytest.param([SPECIAL] * 9 + [THE] * 3, id="special first"),
        pytest.param([THE] * 3 + [SPECIAL] * 9, id="special last"),
        pytest.param([THE, SPECIAL, SPECIAL], id="special between"),
        pytest.param(ONE_CHARACTER, id="parts of characters"),
    ],
)
def test_tokens_without_text_take_their_time_too(vllm, api, tokens):
    vllm.pace(tokens=tokens)
    result = measure(vllm.url, api, output=12)
    served = vllm.served()
    assert_true_counts(result, served)
    if api in SHOW_EVERY_TOKEN:
        assert_true_wait(result, served)
        assert_true_itl(result, served)
        assert verdict(result.summary) == ("warning", {"few_samples"})
    assert_true_tpot(result, served, may_be_unknown=api not in SHOW_EVERY_TOKEN)


@pytest.mark.parametrize("api", APIS[1:])
def test_reasoning_is_timed_as_output(small_vllm, api):
    small_vllm.pace(tokens=[THE] * 11 + [END_THINK] + [THE] * 12)
    result = measure(small_vllm.url, api, output=24)
    served = small_vllm.served()
    assert_true_counts(result, served)
    assert_true_wait(result, served)
    assert_true_wait(result, served, "time_to_first_answer_token", token=12)
    assert_true_tpot(result, served)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_hidden_reasoning_does_not_shorten_tpot(small_vllm, api):
    small_vllm.pace(tokens=[THE] * 11 + [END_THINK] + [THE] * 12)
    result = measure(
        small_vllm.url, api, output=24, settings={"api.extra_body": {"include_reasoning": False}}
    )
    served = small_vllm.served()
    assert_true_counts(result, served)
    assert_true_wait(result, served, "time_to_first_answer_token", token=12)
    assert_true_tpot(result, served, may_be_unknown=api not in SHOW_EVERY_TOKEN)


@every_api
def test_a_model_that_would_stop_early_gives_the_length_asked_for(vllm, api):
    vllm.pace(tokens=[THE, THE, END, THE])
    result = measure(vllm.url, api, output=8, requests=2)
    assert [len(request.token_ns) for request in vllm.served()] == [8, 8]
    assert_true_counts(result, vllm.served())


@every_api
def test_the_headline_rate_leaves_out_the_ramp_and_the_drain(vllm, api):
    vllm.pace(step=0.05, per_token=0)
    result = measure(vllm.url, api, prompt=16, output=20, rate=10, seconds=4)
    starts = starts_ns(result)
    made = token_rate(vllm.served(), starts[0] + 1.5 * SECOND, starts[-1])
    assert made == pytest.approx(200, rel=0.1)
    assert headline_rates(result) == pytest.approx([made / 20, made], rel=0.06)
    assert verdict(result.summary) == ("valid", set())


@every_api
def test_an_overloaded_server_is_named_so_and_has_its_own_rate(small_vllm, api):
    small_vllm.pace(step=0.05, per_token=0, tokens=[THE])
    result = measure(small_vllm.url, api, prompt=16, output=8, rate=15, seconds=4)
    served, starts = small_vllm.served(), starts_ns(result)
    made = token_rate(served, starts[0] + SECOND, starts[-1])
    assert made <= SMALL_BATCH / 0.05
    assert headline_rates(result) == pytest.approx([made / 8, made], rel=0.08)
    assert_true_wait(result, served, delivery=0.05)
    assert "overloaded" in verdict(result.summary)[1]


def test_one_overloaded_replica_lowers_the_verdict(vllm, small_vllm):
    small_vllm.pace(step=0.06)
    result = measure(f"{vllm.url},{small_vllm.url}", "completion", output=10, rate=20, seconds=3)
    assert len(vllm.served()) == len(small_vllm.served()) == 30
    assert verdict(result.report("url_0")) == ("valid", set())
    assert "overloaded" in verdict(result.report("url_1"))[1] & verdict(result.summary)[1]


@every_api
def test_a_server_that_only_ends_its_replies_passes_no_threshold(vllm, api):
    vllm.pace(tokens=[END])
    settings = {"server.ignore_eos": False, "report.thresholds": ["request_latency.p50 < 1s"]}
    result = measure(vllm.url, api, requests=20, settings=settings, code=None)
    assert [len(request.token_ns) for request in vllm.served()] == [1] * 20
    assert verdict(result.summary)[0] == "invalid"
    assert not result.summary["thresholds"]["passed"]


def test_refused_requests_make_the_run_invalid_and_miss_latency_targets(vllm, tmp_path):
    (tmp_path / "rows.txt").write_text("A short prompt.\n" + " the" * 9000 + "\n")
    settings = {
        "data.overflow": "send",
        "report.thresholds": ["ttft.p95 < 5s"],
        "dataset": tmp_path / "rows.txt",
    }
    result = measure(vllm.url, prompt=None, output=2, requests=40, settings=settings, code=3)
    assert result.summary["successes"]["count"] == len(vllm.served()) == 20
    assert verdict(result.summary)[0] == "invalid"
    assert not result.summary["thresholds"]["passed"]


def test_its_own_metrics_count_what_the_worker_did(vllm):
    result = measure(vllm.url, settings={"metrics.type": "scrape"})
    assert_true_metrics(result, vllm.served())


def test_prometheus_is_asked_for_the_name_in_the_series_when_the_run_uses_an_alias(small_vllm):
    with prometheus(pod=small_vllm.url) as url:
        source = {"type": "prometheus", "prometheus": {"url": url, "scrape_interval": INTERVAL}}
        result = measure(small_vllm.url, settings={"model": ALIAS, "metrics": source})
    assert_true_metrics(result, small_vllm.served())
