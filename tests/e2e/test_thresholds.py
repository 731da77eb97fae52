"""Thresholds, cost and intervals, as a run reports them."""

from pathlib import Path

import pytest
from support.made_up_runs import end_early, save_run, timings
from support.program import inferometer
from support.runs import Run, run

SHORT = ("--server.type", "sim", "--concurrency", 10, "--requests", 100, "--output-len", 2)


def test_a_missed_threshold_sets_the_exit_code() -> None:
    met = ["ttft.p97.5 >= 50ms", "error_rate < 1%"]
    assert run(*SHORT, settings={"report.thresholds": met}).summary["thresholds"]["passed"]

    result = run(*SHORT, settings={"report.thresholds": [*met, "ttft.p95 < 20ms"]}, code=3)
    results = result.summary["thresholds"]["results"]
    assert [one["passed"] for one in results] == [True, True, False]
    assert results[2]["value"] == result.summary["successes"]["latency"]["time_to_first_token"]["p95"]
    assert "FAIL  ttft.p95 < 20ms" in result.stdout


def test_a_threshold_with_no_data_fails() -> None:
    result = run(*SHORT, settings={"api.streaming": False, "report.thresholds": ["ttft.p95 < 1h"]}, code=3)
    assert result.summary["thresholds"]["results"][0]["value"] is None
    assert "set api.streaming" in result.stderr


@pytest.mark.parametrize(
    ("status", "reason"),
    [("interrupted", "overloaded"), ("timed_out", "grace_expired"), ("breaker_open", None)],
)
def test_no_threshold_passes_in_a_run_cut_short(status: str, reason: str | None, tmp_path: Path) -> None:
    folder = end_early(save_run(tmp_path / "run", timings(1, count=50), timings(2, count=50)), status, reason)
    assert (
        "in a run that was cut short" in inferometer("report", folder, "--slo", "ttft.p99<2s", code=3).stdout
    )
    saved = Run(folder)
    assert saved.summary["thresholds"]["results"][0]["cut_short"]
    assert [saved.report(f"stage_{stage}")["thresholds"]["passed"] for stage in (0, 1)] == [True, False]


def test_cost_intervals_and_steady_state_agree_with_the_other_figures() -> None:
    summary = run(*SHORT, "--report.hourly_price", 3.6).summary
    throughput = summary["throughput"]
    cost = summary["cost"]
    assert cost["per_million_output_tokens"] == pytest.approx(1000 / throughput["output_tokens_per_sec"])
    assert cost["per_million_total_tokens"] == pytest.approx(1000 / throughput["total_tokens_per_sec"])

    median = summary["intervals"]["figures"]["ttft.median"]
    assert median["value"] == summary["successes"]["latency"]["time_to_first_token"]["median"]
    assert 0.05 <= median["low"] <= median["value"] <= median["high"]
    assert summary["intervals"]["figures"]["ttft.p99"]["high"] is None

    steady = summary["steady_state"]
    assert summary["window"]["start_seconds"] < steady["start_seconds"] < steady["end_seconds"]
    assert steady["end_seconds"] < summary["window"]["end_seconds"]
    assert 10 <= steady["requests"] < 100
