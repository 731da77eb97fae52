"""Sweeps, and the other ways in which a stage's length is decided."""

import json
from typing import Any

import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import Run, run
from support.sim import simulator

# Four slots of 200 ms serve 20 requests a second.
SMALL = ("--max-num-seqs", 4, "--inter-token-latency", "200ms")
QUICK = ("--output-len", 2, "--load.interval", 0, "--load.arrival", "even")


def stages(result: Run) -> Any:
    return json.loads((result.folder / "run.json").read_text())["load"]["stages"]


def test_a_sweep_rises_to_the_rate_of_completions_within_limits_that_it_states_first() -> None:
    sweep = {"type": "linear", "num_requests": 1000, "timeout": 2, "num_stages": 2, "stage_duration": 1}
    with simulator(*SMALL) as sim:
        result = run("--url", sim.url, *QUICK, settings={"load.sweep": sweep})
    assert "Probing with 1,000 requests in all, for at most 2 s; then 2 stages of 1 s each" in result.stderr
    saturation = result.summary["sweep"]["saturation_rate"]
    assert saturation == pytest.approx(20, rel=0.15)
    assert [stage["rate"] for stage in stages(result)] == [1, round(saturation, 2)]

    # The first stage completes one request, and the second still runs in full.
    assert [stage["duration_ns"] for stage in stages(result)] == [10**9] * 2
    assert (
        result.summary["successes"]["count"] == result.summary["load_summary"]["count"] == 1 + int(saturation)
    )
    assert result.summary["status"] == "completed"

    probe = [record for record in result.records if record["phase"] == "probe"]
    assert 0 < len(probe) < 1000
    assert len({record["prompt_hash"] for record in result.records}) == len(result.records)
    inferometer("report", result.folder, "--out", "again")
    assert (
        json.loads((result.folder / "../again/summary_lifecycle_metrics.json").read_text()) == result.summary
    )


def test_a_probe_that_completes_nothing_runs_no_stage() -> None:
    with mock_server(lambda reply: reply.hang()) as server:
        sweep = {"type": "linear", "num_requests": 50, "timeout": 0.5}
        result = run("--url", server.url, *QUICK, settings={"load.sweep": sweep}, code=4)
    assert "raise load.sweep.timeout" in result.stderr
    assert stages(result) == []


def test_an_overloaded_stage_can_end_the_run() -> None:
    load = [{"rate": 60, "duration": 60}, {"rate": 80, "duration": 60}]
    with simulator(*SMALL) as sim:
        result = run("--url", sim.url, *QUICK, settings={"load.stages": load, "load.on_overload": "stop_run"})
    stage = result.report("stage_0")
    assert (stage["status"], stage["stop_reason"], stage["steady_state"]) == (
        "interrupted",
        "overloaded",
        None,
    )
    assert "overloaded" in [reason["code"] for reason in stage["validity"]["reasons"]]
    assert stage["load_summary"]["count"] < 1200
    assert {record["stage"] for record in result.records} == {0}


def test_a_stage_ends_once_its_figure_is_precise_and_says_if_it_never_was() -> None:
    flags = ("--server.type", "sim", "--concurrency", 20, "--output-len", 2)
    wide = {"load.until_precise": {"figure": "ttft.p50", "within": 0.2}}
    summary = run(*flags, "--duration", 100, settings=wide).summary
    assert (summary["status"], summary["stop_reason"]) == ("completed", "precise")
    assert summary["precision"]["reached"]
    assert summary["successes"]["count"] == summary["load_summary"]["count"] < 10_000

    result = run(*flags, "--requests", 40, settings={"load.until_precise": {"figure": "ttft.p99"}})
    assert not result.summary["precision"]["reached"]
    assert "short of the 5% asked" in result.said
