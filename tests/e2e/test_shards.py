"""Shards that all live to the end: together they are one process."""

import json
import time
from collections import Counter
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.otlp import receiver
from support.plans import planned
from support.program import inferometer
from support.runs import OFFLINE, Run, as_flags, run
from support.shards import reasons_of, run_shards, shards, shards_of, wait_until, with_clock_set_back
from support.sim import simulator

pytestmark = pytest.mark.engine

SHORT = ("--input-len", 12, "--output-len", 3)
CONVERSATIONS = {
    "api": {"type": "chat", "streaming": True},
    "data": {
        "type": "conversation_replay",
        "conversation_replay": {
            "num_conversations": 5,
            "shared_system_prompt_len": 8,
            "turns_per_conversation": {"type": "uniform", "min": 1, "max": 3},
            "input_tokens_per_turn": {"type": "fixed", "mean": 10, "min": 1},
            "output_tokens_per_turn": {"type": "fixed", "mean": 3, "min": 1},
        },
    },
}


def closed(*stages, **more):
    return {"load": {"type": "concurrent", "interval": 0, "stages": list(stages), **more}}


LOADS = {
    "rate": {
        "load": {
            "type": "poisson",
            "interval": 0,
            "warmup": {"num_requests": 5},
            "stages": [{"rate": 100, "duration": 0.3}, {"rate": 50, "duration": 0.2}],
        }
    },
    "concurrency": closed(
        {"concurrency_level": 4, "num_requests": 22}, {"concurrency_level": 1, "num_requests": 4}
    ),
    "sessions": {
        **CONVERSATIONS,
        "load": {
            "type": "trace_session_replay",
            "warmup": {"num_requests": 4},
            "stages": [{"concurrent_sessions": 2, "num_sessions": 7}],
        },
    },
    "turns": {
        **CONVERSATIONS,
        **closed({"concurrency_level": 4, "num_requests": 17}, {"concurrency_level": 2, "num_requests": 9}),
    },
}


def config_file(settings):
    Path("config.json").write_text(json.dumps(settings))
    return "-c", "config.json"


def bodies(server):
    return Counter(json.dumps(seen.body, sort_keys=True) for seen in server.requests)


def test_shards_agree_on_a_salt_that_is_new_in_each_run():
    salts = []
    for _ in range(2):
        with mock_server(models=[{"id": "m", "owned_by": "vllm"}]) as server:
            run_shards(3, "--url", server.url, "--seed", 1, "--concurrency", 3, "--requests", 9, *SHORT)
        salts.append({seen.body["cache_salt"] for seen in server.requests})
    assert [len(of_run) for of_run in salts] == [1, 1]
    assert salts[0] != salts[1]


def slowly(reply):
    time.sleep(0.15)
    three_tokens(reply)


@pytest.mark.parametrize("load", LOADS)
def test_shards_agree_on_a_seed_and_send_and_count_what_one_process_does(load):
    flags = [*config_file(LOADS[load]), "--cache", "keep", *([] if "data" in LOADS[load] else SHORT)]
    with mock_server() as shared:
        merged = run_shards(3, "--url", shared.url, *flags)
    with mock_server() as own:
        single = run("-c", merged.folder / "config.yaml", "--url", own.url)
    assert bodies(shared) == bodies(own)
    for key in ("count", "prompt_tokens", "output_len"):
        assert merged.summary["successes"][key] == single.summary["successes"][key]
    ids = [sorted((r["phase"], r["stage"], r["index"]) for r in done.records) for done in (merged, single)]
    assert ids[0] == ids[1]
    assert sorted(s["id"] for s in merged.sessions) == sorted(s["id"] for s in single.sessions)
    assert {p.name for p in merged.folder.glob("*.*")} == {p.name for p in single.folder.iterdir()}
    assert merged.summary["status"] == "completed"
    assert merged.stdout.count("=== START_SUMMARY ===") == 1


@pytest.mark.parametrize("load", LOADS)
def test_the_plans_of_the_shards_make_up_the_whole_plan(load):
    flags = config_file(LOADS[load])
    parts = [planned(*flags, "--shard", f"{rank}/3") for rank in range(3)]
    assert sorted(json.dumps(line) for part in parts for line in part) == sorted(
        map(json.dumps, planned(*flags))
    )
    if load == "rate":
        assert [{line["index"] % 3 for line in part} for part in parts] == [{0}, {1}, {2}]
    owners = {(line["phase"], line.get("session"), rank) for rank, part in enumerate(parts) for line in part}
    assert load in ("rate", "concurrency") or len(owners) == len({owner[:2] for owner in owners})


@pytest.mark.parametrize(
    ("load", "peak"),
    [
        (closed({"concurrency_level": 5, "num_requests": 20}), 5),
        (closed({"concurrency_level": 2, "num_requests": 6}), 2),
        ({"load": {"stages": [{"rate": 200, "duration": 0.04}], "worker_max_concurrency": 2}}, 2),
    ],
    ids=["uneven", "fewer than the shards", "cap"],
)
def test_the_server_sees_the_concurrency_that_was_asked(load, peak):
    with mock_server(slowly) as server:
        merged = run_shards(3, "--url", server.url, *SHORT, *config_file(load))
    assert server.peak == merged.summary["load_summary"]["peak_in_flight"] == peak


def test_a_late_shard_and_a_skewed_clock_keep_the_one_schedule():
    load = {"load": {"arrival": "even", "interval": 0, "stages": [{"rate": 20, "duration": 0.6}] * 2}}
    skew = with_clock_set_back(3600)
    with mock_server() as server, shards(2, "--url", server.url, *SHORT, *config_file(load)) as team:
        team.start(1, env=skew)
        time.sleep(1)
        assert not server.requests
        team.start(0)
        merged = team.finish()
    skewed = shards_of(merged)[1]
    assert abs(skewed["clock_offset_ns"] + 3600e9) <= skewed["clock_error_ns"] + 20e6 < 1e9
    for stage in (0, 1):
        due = [record["due_ns"] for record in merged.records if record["stage"] == stage]
        assert [moment - due[0] for moment in due] == [50_000_000 * index for index in range(12)]
    # The server's one clock bears out the times of both.
    sent = sorted(record["sent_ns"] / 1e9 for record in merged.records)
    seen = sorted(request.at for request in server.requests)
    assert [t - sent[0] for t in sent] == pytest.approx([t - seen[0] for t in seen], abs=0.5)
    assert "apart, matched within" in merged.stdout


def test_timed_stages_ramp_up_as_one_and_go_on_through_a_dataset_without_repeats():
    Path("rows.jsonl").write_text("".join(json.dumps({"prompt": f"row {n}"}) + "\n" for n in range(500)))
    stage = {"concurrency_level": 4, "duration": 0.7}
    flags = config_file({**closed(stage, stage, ramp_up=0.4), "data": {"type": "file", "path": "rows.jsonl"}})
    with mock_server(slowly) as server:
        merged = run_shards(3, "--url", server.url, *flags)
    assert server.peak <= 4
    assert max(Counter(seen.body["prompt"] for seen in server.requests).values()) == 1
    second = {r["index"]: r["due_ns"] for r in merged.records if r["stage"] == 1}
    assert [second[index] - second[0] for index in (1, 2)] == [100_000_000, 200_000_000]
    assert second[0] >= max(r["end_ns"] for r in merged.records if r["stage"] == 0)


def test_merge_report_and_compare_take_what_shards_leave():
    with simulator() as sim:
        flags = ["--url", sim.url, *SHORT, "--rate", 200, "--duration", 0.3, "--metrics.type", "scrape"]
        merged = run_shards(2, *flags, "--report.thresholds", '["ttft.p50 < 1us"]', code=3)
    parts = [Run(merged.folder / f"shard-{rank}") for rank in (0, 1)]
    assert "one_shard" in reasons_of(parts[0].summary)
    latencies = sorted((r["end_ns"] - r["start_ns"]) / 1e9 for part in parts for r in part.records)
    median = merged.summary["successes"]["latency"]["request_latency"]["median"]
    assert median == pytest.approx((latencies[29] + latencies[30]) / 2)
    prometheus = json.loads((merged.folder / "summary_prometheus_metrics.json").read_text())
    assert prometheus["successes"]["count"] == 60

    inferometer("merge", merged.folder, "--out", "above", code=3)
    inferometer("merge", parts[1].folder, parts[0].folder, "--out", "named", code=3)
    inferometer("report", merged.folder, "--out", "rebuilt")
    assert all(Run(Path(name)).summary == merged.summary for name in ("above", "named", "rebuilt"))
    inferometer("compare", merged.folder, "named")
    assert "both shard 0" in inferometer("merge", merged.folder, parts[0].folder, "--out", "x", code=1).stderr
    assert "not a shard" in inferometer("merge", "named", "--out", "x", code=1).stderr
    assert "own folder" in inferometer("merge", merged.folder, "--out", parts[0].folder, code=1).stderr


def test_a_stage_is_one_trace():
    with receiver() as collector, mock_server() as server:
        with shards(2, "--url", server.url, *SHORT, "--concurrency", 2, "--requests", 6) as team:
            for rank in (0, 1):
                team.start(rank, env={**collector.env, "OTEL_TRACE_PER_STAGE": "true"})
            team.finish()
        wait_until(lambda: len(collector.spans) == 7, "the spans of six requests and a stage")
    assert len({span.trace_id for span in collector.spans}) == 1
    assert len({span.span_id for span in collector.spans}) == 7


@pytest.mark.parametrize(
    ("env", "rank"),
    [
        ({"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "4", "SLURM_NTASKS": "9"}, 2),
        ({"PMI_RANK": "1", "PMI_SIZE": "4", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, 1),
        ({"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4", "JOB_COMPLETION_INDEX": "0"}, 3),
        ({"JOB_COMPLETION_INDEX": "0", "INFEROMETER_SHARDS": "4"}, 0),
    ],
)
def test_auto_asks_the_innermost_launcher(env, rank):
    flags = ["--server.type", "sim", "--rate", 8, "--duration", 1, "--seed", 1, "--shard", "auto"]
    lines = inferometer("plan", *flags, env={**OFFLINE, **env}).stdout.splitlines()
    assert [json.loads(line)["index"] for line in lines] == [rank, rank + 4]


@pytest.mark.parametrize(
    ("flags", "env", "code", "message"),
    [
        (["--shard", "3/3"], {}, 2, "ranks go from 0 to 2"),
        (["--shard", "1"], {}, 2, "give K/N"),
        (["--shard", "0/1000"], {}, 2, "1 to 256"),
        (["--shard", "auto"], {}, 2, "no launcher"),
        (["--shard", "auto"], {"JOB_COMPLETION_INDEX": "1"}, 2, "INFEROMETER_SHARDS"),
        (["--shard", "auto"], {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "3"}, 2, "srun"),
        (["--shard", "0/2"], {}, 1, "a place to meet"),
        (["--shard", "0/2", "--out", "a-{timestamp}"], {}, 1, "a place to meet"),
        (["--shard", "0/2", "--load.on_overload", "stop_run"], {}, 1, "load.on_overload cannot"),
        (["--shard", "0/2", *as_flags({"load.sweep": {"type": "linear"}})], {}, 1, "load.sweep cannot"),
        (
            ["--shard", "0/2", *as_flags({"load.until_precise": {"figure": "latency.p50", "within": 0.1}})],
            {},
            1,
            "load.until_precise cannot",
        ),
        (["search", "--shard", "0/2"], {}, 2, "a search steers"),
    ],
)
def test_what_cannot_work_is_refused_before_any_wait(flags, env, code, message):
    load = [] if "--load.sweep" in flags else ["--rate", 5]
    assert (
        message in inferometer(*flags, "--server.type", "sim", *load, env=env, code=code, timeout=30).stderr
    )
    assert not list(Path().iterdir())
