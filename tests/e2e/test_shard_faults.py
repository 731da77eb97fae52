"""Shards that differ, die, hang, come late or find another run's files."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.program import ROOT, inferometer
from support.runs import Run
from support.shards import has_saved_records, reasons_of, run_shards, shards, shards_of, wait_until

pytestmark = pytest.mark.engine

SHORT = ("--input-len", 12, "--output-len", 3)
QUICK = (*SHORT, "--rate", 60, "--duration", 0.2)
LONG = (*SHORT, "--rate", 30, "--duration", 60)
TWO_STAGES = {
    "load.stages": [{"rate": 30, "duration": 2.5}, {"rate": 30, "duration": 0.2}],
    "load.interval": 0,
    "load.shard_silence_timeout": 2,
}


@pytest.fixture
def server():
    with mock_server() as running:
        yield running


def assert_lacks(report, text):
    assert report["validity"]["verdict"] == "invalid"
    assert report["status"] == "interrupted"
    assert text in reasons_of(report)["shard_missing"]


@pytest.mark.parametrize(("victim", "how"), [(0, signal.SIGKILL), (2, signal.SIGTERM)])
def test_the_others_finish_without_a_shard_that_dies_in_a_stage(server, victim, how):
    with shards(3, "--url", server.url, *SHORT, settings=TWO_STAGES) as team:
        team.start_all()
        wait_until(lambda: has_saved_records(team.part(victim).folder), "the first records")
        team.processes[victim].send_signal(how)
        merged = team.finish({0: 3, 1: 3, 2: 3, victim: -9 if how == signal.SIGKILL else 143})
    for report in (merged.summary, merged.report("stage_0"), merged.report("stage_1")):
        assert_lacks(report, f"shard {victim} (on ")
    counts = [sum(record["index"] % 3 == rank for record in merged.records) for rank in range(3)]
    assert 0 < counts.pop(victim) == len(team.part(victim).records) < 25
    assert counts == [27, 27]
    inferometer("report", merged.folder, "--out", "again")
    assert Run(Path("again")).summary == merged.summary


def test_a_shard_that_was_given_up_stays_out_when_it_wakes(server):
    with shards(2, "--url", server.url, *SHORT, settings=TWO_STAGES) as team:
        team.start_all()
        server.wait_for_requests(4)
        team.processes[0].send_signal(signal.SIGSTOP)
        assert team.processes[1].wait(timeout=60) == 3
        before = Run(team.folder).summary
        team.processes[0].send_signal(signal.SIGCONT)
        merged = team.finish({0: 1, 1: 3})
    assert "went on without it" in merged.stderr
    assert merged.summary == before


def test_the_files_of_an_earlier_run_stand_in_for_no_shard(server):
    first = run_shards(3, "--url", server.url, *QUICK, "--seed", 1)
    with shards(3, "--url", server.url, *QUICK, "--seed", 1, folder=first.folder) as team:
        for rank in (1, 2):
            team.start(rank, "--load.shard_join_timeout", 2)
        second = team.finish(3)
    assert_lacks(second.summary, "shard 0 never started")
    assert second.summary["successes"]["count"] == 8
    assert Run(first.folder / "earlier-1").summary["successes"]["count"] == 12
    assert "of an earlier run" in inferometer("merge", first.folder, "--out", "by-hand", code=3).stderr
    assert Run(Path("by-hand")).summary == second.summary
    assert (
        "different runs" in inferometer("merge", *first.folder.glob("shard-*"), "--out", "x", code=1).stderr
    )


def test_a_killed_run_can_be_merged_by_hand_and_does_not_disturb_the_next(server):
    with shards(2, "--url", server.url, *LONG) as team:
        team.start_all()
        wait_until(lambda: all(has_saved_records(team.part(rank).folder) for rank in (0, 1)), "records")
        with shards(2, "--url", server.url, *LONG, folder=team.folder) as again:
            again.start(1)
            assert "earlier-" not in again.finish(1).stderr
    inferometer("merge", team.folder, "--out", "killed", code=3)
    assert_lacks(Run(Path("killed")).summary, "shard 1")
    merged = run_shards(2, "--url", server.url, *QUICK, folder=team.folder)
    assert merged.summary["successes"]["count"] == 12
    assert "shard_missing" not in reasons_of(merged.summary)


def test_a_signal_to_all_gives_the_report_of_an_interrupted_run(server):
    with shards(2, "--url", server.url, *LONG) as team:
        team.start_all()
        server.wait_for_requests(6)
        for process in team.processes.values():
            process.send_signal(signal.SIGINT)
        merged = team.finish(130)
    inferometer("merge", merged.folder, "--out", "by-hand", code=3)
    assert "cut_short" in reasons_of(merged.summary)
    assert "shard_missing" not in reasons_of(merged.summary)


def test_one_shards_breaker_stops_all():
    def fails_once(reply):
        reply.whole({}, status=500) if reply.number == 5 else three_tokens(reply)

    trigger = {"type": "consecutive", "threshold": 1}
    breaker = {"name": "errors", "metrics": {"matches": ["@"], "rules": ["error"]}, "triggers": [trigger]}
    settings = {"circuit_breakers": [breaker], "load.circuit_breakers": ["errors"]}
    with mock_server(fails_once) as server:
        merged = run_shards(2, "--url", server.url, *LONG, settings=settings, code=3)
    assert merged.summary["status"] == "breaker_open"
    inferometer("merge", merged.folder, "--out", "by-hand", code=3)
    assert len(server.requests) < 300
    assert "shard_missing" not in reasons_of(merged.summary)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rate", 61], "load.stages[0].rate is 60.0 for shard 0 and 61.0 for shard 1"),
        (["--seed", 5], "load.base_seed is unset for shard 0 and 5 for shard 1"),
        (["--no-strict"], "--no-strict is unset for shard 0 and set for shard 1"),
        (["--shard", "1/3"], "the number of shards is 2 for shard 0 and 3 for shard 1"),
    ],
)
def test_shards_that_differ_send_nothing_and_name_the_difference(server, flags, message):
    with shards(2, "--url", server.url, *QUICK) as team:
        team.start(0, "--server.api_key", "sesame-one")
        team.start(1, "--server.api_key", "sesame-two", *flags)
        done = team.finish(1)
    assert done.stderr.count(message) == 2
    assert not server.requests
    assert "sesame" not in done.stderr + "".join(path.read_text() for path in done.folder.glob("*/*"))


def test_shards_that_find_other_data_send_nothing(server, monkeypatch):
    folder = Path("out").absolute()
    with shards(2, "--url", server.url, "--dataset", "rows.jsonl", "--rate", 9, folder=folder) as team:
        for rank in (0, 1):
            home = folder.parent / f"machine-{rank}"
            home.mkdir()
            (home / "rows.jsonl").write_text('{"prompt": "a"}\n' * 5 + f'{{"prompt": "b{rank}"}}\n')
            monkeypatch.chdir(home)
            team.start(rank)
        assert "the shards differ" in team.finish(1).stderr
    assert not server.requests


def test_nobody_waits_for_a_shard_whose_set_up_fails(server):
    with shards(2, "--url", server.url, *QUICK, "--load.shard_silence_timeout", 600) as team:
        team.start(
            0,
            env={
                "OTEL_TRACES_ENABLED": "true",
                "OTEL_EXPORTER_OTLP_PROTOCOL": "pigeon",
                "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
            },
        )
        team.start(1)
        merged = team.finish({0: 1, 1: 3})
    assert "shard 0 failed" in merged.stderr
    assert_lacks(merged.summary, "shard 0")


def test_merge_fails_a_run_that_was_stopped_between_its_stages():
    shutil.copytree(ROOT / "tests/fixtures/shards-v1", "run")
    for path in Path("run").glob("shard-*/run.json"):
        saved = json.loads(path.read_text())
        saved["load"]["stages"] *= 2
        path.write_text(json.dumps(saved))
    assert "cut_short" in inferometer("merge", "run", "--out", "merged", code=3).stdout


def test_shards_of_the_first_format_merge_and_a_short_log_is_noticed():
    shutil.copytree(ROOT / "tests/fixtures/shards-v1", "run")
    inferometer("merge", "run", "--out", "whole")
    assert Run(Path("whole")).summary["successes"]["count"] == 24
    assert [shard["joined"] for shard in shards_of(Run(Path("whole")))] == [True, True]
    half = inferometer("merge", "run/shard-0", "--out", "half", code=3)
    assert re.search(r"shard 1 \(on .*its records are not here", half.stderr)
    log = Path("run/shard-1/records.jsonl.zst")
    log.write_bytes(log.read_bytes()[:-40])
    inferometer("merge", "run", "--out", "short", code=3)
    assert_lacks(Run(Path("short")).summary, "shard 1")
