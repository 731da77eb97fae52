"""Limits lie far from both sides of each edge, so that a busy machine does not move the answer."""

import json
import re
import signal
from pathlib import Path
from typing import Any

import pytest
from support.mock_server import MockServer, Reply, mock_server, three_tokens
from support.program import inferometer
from support.runs import OFFLINE, Run, run, running
from support.sim import Simulator, simulator

NO_PAUSE = ("--load.interval", 0)


def answer(result: Run) -> Any:
    return json.loads((result.folder / "search.json").read_text())


def search(server: MockServer | Simulator, *flags: object, **options: Any) -> Run:
    return run("search", "--url", server.url, *NO_PAUSE, *flags, **options)


def test_it_finds_exactly_the_simulators_24_slots() -> None:
    # A request that finds no slot waits for a whole reply: 300 ms.
    with simulator("--max-num-seqs", 24, "--inter-token-latency", "100ms") as sim:
        load = ("--concurrency", 12, "--requests", 24, "--output-len", 4, "--report.hourly_price", 2)
        result = search(sim, *load, "--slo", "ttft.p99 < 200ms", "error_rate < 1%")
        bodies = [entry["body_crc32"] for entry in sim.log() if entry["body_crc32"]]
    found = answer(result)
    assert (found["outcome"], found["best"]["value"], found["lowest_failing"]) == ("found", 24, 25)
    assert (found["best"]["confirmed"], found["best"]["requests"]) == (True, 10 * 5 * 24)
    assert len(set(bodies)) == len(bodies)

    hopeless = next(point for point in found["points"] if point["value"] == 48)
    assert (hopeless["result"], hopeless["stop_reason"]) == ("missed_target", "hopeless")
    assert hopeless["requests"] < 5 * 48
    for point in found["points"]:
        assert result.report(f"stage_{point['stage']}")["load_summary"]["concurrency"] == point["value"]
        assert re.search(rf"^{point['stage']}( long)? +{point['value']} ", result.stdout, re.MULTILINE)
    assert "meets every target is concurrency 24" in result.said
    assert result.summary["status"] == "completed"

    inferometer("report", result.folder, "--out", "again")
    assert (result.folder / "search.json").read_text() == (result.folder / "../again/search.json").read_text()


def test_it_finds_the_rate_that_the_server_can_serve() -> None:
    # Ten slots of 100 ms serve 100 a second.
    with simulator("--max-num-seqs", 10, "--inter-token-latency", "100ms") as sim:
        load = ("--rate", 45, "--duration", 0.6, "--load.arrival", "even", "--output-len", 2)
        found = answer(search(sim, *load, "--slo", "ttft.p90 < 120ms", "--resolution", "50%"))
    assert found["varies"] == "rate"
    assert 67 <= found["best"]["value"] < found["lowest_failing"] <= 135


def test_it_says_so_when_nothing_passes() -> None:
    with simulator("--time-to-first-token", "20ms") as sim:
        flags = ("--concurrency", 4, "--requests", 20, "--output-len", 1, "--slo", "ttft.p95 < 1ms")
        result = search(sim, *flags, code=3)
    found = answer(result)
    assert (found["outcome"], found["best"]) == ("none_passed", None)
    assert [point["value"] for point in found["points"]] == [4, 2, 1, 1]
    assert "No load meets every target" in result.said


def test_it_says_so_when_the_client_is_the_limit() -> None:
    flags = ("--concurrency", 2, "--requests", 10, "--slo", "error_rate < 1%")
    cap = {"load.worker_max_tcp_connections": 3, "load.num_workers": 1}
    with mock_server() as server:
        found = answer(search(server, *flags, "--no-strict", settings=cap))
        search(server, *flags, settings=cap, code=3)
    assert (found["outcome"], found["best"]["value"]) == ("client_limited", 3)
    assert "The client was the limit" in found["message"]


@pytest.mark.parametrize("every", [2, 20])
def test_fast_survivors_do_not_pass_a_point_whose_other_requests_fail(every: int) -> None:
    def script(reply: Reply) -> None:
        three_tokens(reply) if reply.number % every else reply.whole({"error": "busy"}, status=429)

    flags = ("--concurrency", 2, "--requests", 20, "--max", 2, "--slo", "ttft.p25 < 10s")
    with mock_server(script) as server:
        result = search(server, *flags, code=3)
        assert answer(search(server, *flags, "error_rate < 70%"))["best"]["confirmed"]
    assert {point["result"] for point in answer(result)["points"]} == {"many_failures"}


def test_retries_do_not_pass_a_point_that_is_throttled() -> None:
    def script(reply: Reply) -> None:
        three_tokens(reply) if reply.number % 5 else reply.whole(
            {}, status=429, headers={"retry-after-ms": 1}
        )

    flags = ("--concurrency", 1, "--requests", 20, "--load.rate_limit_retries", 2, "--slo", "ttft.p95 < 10s")
    with mock_server(script) as server:
        assert "of its requests turned away" in answer(search(server, *flags, code=3))["message"]


@pytest.mark.parametrize("data", ["file", "shared_prefix"])
def test_no_point_repeats_the_prompts_of_another(data: str, tmp_path: Path) -> None:
    (tmp_path / "prompts.jsonl").write_text('{"prompt": "Name a moon."}\n')
    settings = {
        "file": {"dataset": "prompts.jsonl", "api.type": "completion"},
        "shared_prefix": {"data.type": "shared_prefix", "data.shared_prefix": {"num_groups": 1, "seed": 5}},
    }[data]
    flags = ("--concurrency", 1, "--requests", 5, "--max", 2, "--slo", "error_rate < 1%")
    with mock_server() as server:
        result = search(server, *flags, settings=settings)
    assert answer(result)["outcome"] == "at_max"
    stages_by_start = {}
    for record, seen in zip(result.records, server.requests, strict=True):
        stages_by_start.setdefault(seen.body["prompt"][:40], set()).add(record["stage"])
    assert {len(stages) for stages in stages_by_start.values()} == {1}


@pytest.mark.parametrize("source", ["trace", "hashed trace", "dataset"])
def test_every_point_has_the_whole_files_mix_of_lengths(source: str, tmp_path: Path) -> None:
    count = 16 if source == "hashed trace" else 400
    rows: list[dict[str, Any]] = []
    for row in range(count):
        rows.append({"timestamp": row, "input_length": 16, "output_length": 3 if row < count / 2 else 9})
        rows[-1] |= {"hashed trace": {"hash_ids": [row]}, "dataset": {"prompt": f"Row {row}"}}.get(source, {})
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    data = (
        {"dataset": "rows.jsonl"}
        if source == "dataset"
        else {"data.type": "random", "data.trace.file": "rows.jsonl"}
    )
    flags = ("--concurrency", 2, "--requests", 64, "--max", 2, "--seed", 1, "--slo", "error_rate < 1%")
    with mock_server() as server:
        result = search(server, *flags, settings=data)
    assert [point["requests"] for point in answer(result)["points"]] == [64, 640]
    for stage in (0, 1):
        asked = result.report(f"stage_{stage}")["successes"]["token_counts"]["output"]["asked"]
        assert asked["mean"] == pytest.approx(6, abs=1 if source == "dataset" else 0)
    if source != "dataset":
        assert len({json.dumps(seen.body) for seen in server.requests}) == 704


def test_a_concurrency_that_the_ramp_never_reached_does_not_pass() -> None:
    flags = ("--concurrency", 2, "--requests", 10, "--load.ramp_up", 600, "--slo", "error_rate < 1%")
    with mock_server() as server:
        found = answer(search(server, *flags, code=3))
    assert (found["outcome"], found["best"]["value"]) == ("client_limited", 1)
    assert "concurrency 2 was never reached" in found["message"]


def test_a_point_whose_replies_outlast_the_grace_does_not_pass() -> None:
    flags = ("--concurrency", 1, "--duration", 0.5, "--load.stage_teardown_grace_seconds", 0.1)
    with mock_server(lambda reply: reply.hang() if reply.number % 3 == 2 else three_tokens(reply)) as server:
        result = search(server, *flags, "--max", 1, "--slo", "ttft.p95 < 10s", code=3)
    assert "took longer than load.stage_teardown_grace_seconds" in answer(result)["message"]


def test_a_saved_search_can_be_repeated_but_not_judged_anew() -> None:
    flags = ("--concurrency", 1, "--requests", 40, "--max", 2, "--slo", "error_rate < 1%")
    with mock_server() as server:
        first = search(server, *flags)
        again = run("search", "-c", first.folder / "config.yaml", "--max", 2)
    assert answer(again)["targets"] == ["error_rate < 1%"]
    assert "95% intervals" in (first.folder / "report.html").read_text()

    for flag, value in (("--slo", "ttft.p95 < 10s"), ("--from", "0s"), ("--to", "1h")):
        refusal = inferometer("report", first.folder, flag, value, code=2).stderr
        assert f"{flag} cannot be used on a search" in refusal
    inferometer("report", first.folder, "--out", "files")
    for base in (first.folder, "files", "files/summary_lifecycle_metrics.json"):
        assert "is a search" in inferometer("compare", base, "unread", code=1).stderr


def test_a_signal_leaves_the_points_so_far() -> None:
    with mock_server(lambda reply: three_tokens(reply) if reply.number < 5 else reply.hang()) as server:
        flags = ("--url", server.url, *NO_PAUSE, "--concurrency", 1, "--requests", 5)
        with running("search", *flags, "--slo", "error_rate < 1%") as (process, result):
            server.wait_for_requests(7)
            process.send_signal(signal.SIGINT)
    found = answer(result)
    assert process.returncode == 130
    assert (found["outcome"], found["best"]["value"], found["best"]["confirmed"]) == ("incomplete", 1, False)


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ((), 2, "search needs a target"),
        (("--slo", "ttft.p95 < 200"), 2, "not a time with a unit"),
        (("--slo", "ttft.p95 < 1s", "--api.streaming", "false"), 1, "set api.streaming"),
        (("--slo", "requests_per_sec > 5"), 2, "there is no highest"),
        (
            ("--slo", "ttft.p95 < 1s", "--concurrency", 4, "--duration", 1, "--load.ramp_up", 2),
            1,
            "over half",
        ),
        (("--slo", "ttft.p95 < 1s", "--max", 2), 2, "not between --min and --max"),
    ],
)
def test_a_search_that_cannot_work_is_refused(flags: tuple[object, ...], code: int, words: str) -> None:
    assert words in inferometer("search", "--server.type", "sim", *flags, code=code, env=OFFLINE).stderr
