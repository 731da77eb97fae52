"""The simulator's /metrics, scraped directly and through Prometheus, against the simulator's own log."""

import json
from statistics import mean

import pytest
from support.prometheus import INTERVAL, prometheus, query
from support.runs import run
from support.sim import simulator

DELAYS = ["--time-to-first-token", "45ms", "--inter-token-latency", "12ms", "--max-num-seqs", 2]
WARMUP, FIRST, SECOND = 4, 12, 30
SETTINGS = {
    "load.type": "concurrent",
    "load.interval": 0,
    "load.warmup.num_requests": WARMUP,
    "load.stages": [
        {"concurrency_level": 1, "num_requests": FIRST},
        {"concurrency_level": 10, "num_requests": SECOND},
    ],
    "data.type": "random",
    "data.input_distribution": {"min": 10, "max": 90, "mean": 50, "std_dev": 20},
    "data.output_distribution": {"min": 8, "max": 24, "mean": 16, "std_dev": 4},
    "report.prometheus.per_stage": True,
}


def report(result, name):
    return json.loads((result.folder / f"{name}_prometheus_metrics.json").read_text())


def assert_matches(written, entries):
    figures = written["successes"]
    assert figures["count"] == len(entries)
    assert figures["rate"] == pytest.approx(len(entries) / written["benchmark_time_seconds"], rel=1e-4)
    assert figures["prompt_len"]["mean"] == pytest.approx(mean(e["prompt_tokens"] for e in entries))
    assert figures["output_len"]["mean"] == pytest.approx(mean(e["output_tokens"] for e in entries))
    # The simulator may count a token at its deadline or at its write, which a busy machine sets apart.
    late = max(e["token_ns"][0] - e["first_token_due_ns"] for e in entries) / 1e9
    for key, token in (("time_to_first_token", 0), ("request_latency", -1)):
        logged = mean(e["token_ns"][token] - e["arrival_ns"] for e in entries) / 1e9
        assert figures[key]["mean"] == pytest.approx(logged, abs=0.01 + late)


def assert_each_report_matches(result, *sims):
    log = sorted((entry for sim in sims for entry in sim.log()), key=lambda entry: entry["arrival_ns"])
    assert len(log) == WARMUP + FIRST + SECOND
    assert_matches(report(result, "summary"), log[WARMUP:])
    assert_matches(report(result, "stage_0"), log[WARMUP : WARMUP + FIRST])
    assert_matches(report(result, "stage_1"), log[WARMUP + FIRST :])
    assert report(result, "summary")["problems"] == []
    idle, busy = (report(result, name)["successes"] for name in ("stage_0", "stage_1"))
    assert idle["queue_len"]["mean"] == 0
    assert 1 < busy["queue_len"]["mean"] <= 8
    assert 2 < busy["num_requests_running"]["mean"] <= 4


def test_scraping_two_replicas_matches_their_logs():
    with simulator(*DELAYS) as a, simulator(*DELAYS) as b:
        metrics = {"metrics": {"type": "scrape", "scrape": {"interval": 0.05}}}
        assert_each_report_matches(run("--url", f"{a.url},{b.url}", settings=SETTINGS | metrics), a, b)


def test_prometheus_matches_the_logs_and_its_own_quantiles():
    with (
        simulator(*DELAYS) as a,
        simulator(*DELAYS) as b,
        simulator() as other,
        prometheus(a=a.url, b=b.url, other=other.url) as url,
    ):
        keys = {"url": url, "scrape_interval": INTERVAL, "filters": ['pod=~"a|b"']}
        metrics = {"metrics": {"type": "prometheus", "prometheus": keys}}
        result = run("--url", f"{a.url},{b.url}", settings=SETTINGS | metrics)

        # This server has served nothing else, so its whole histogram is the run's.
        keys["filters"] = ['pod="other"']
        alone = run("--url", other.url, "--concurrency", 4, "--requests", 40, settings=metrics)
        buckets = 'sum by (le) (vllm:request_prompt_tokens_bucket{pod="other"})'
        for key, share in (("median", 0.5), ("p90", 0.9), ("p99", 0.99)):
            [theirs] = query(url, f"histogram_quantile({share}, {buckets})")
            assert report(alone, "summary")["successes"]["request_prompt_tokens"][key] == pytest.approx(
                theirs
            )
        assert_each_report_matches(result, a, b)


def test_a_sweeps_probe_is_left_out():
    sweep = {"type": "linear", "num_requests": 20, "num_stages": 2, "stage_duration": 1}
    settings = {"load.sweep": sweep, "load.interval": 0, "metrics.type": "scrape"}
    with simulator(*DELAYS) as sim:
        result = run("--url", sim.url, "--output-len", 2, settings=settings)
        measured = result.summary["successes"]["count"]
        assert len(sim.log()) > report(result, "summary")["successes"]["count"] == measured
