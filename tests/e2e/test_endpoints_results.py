"""mlcommons/endpoints' result files, and its output-caching audit."""

import json
import math
import re
import shutil
import signal
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest
import yaml
from support.endpoints import against, benchmark, events_of, numbered_rows, result_summary, write_rows
from support.mock_server import Reply, mock_server, three_tokens
from support.program import BINARY, ROOT, environment, inferometer
from support.runs import OFFLINE, Run
from support.sim import simulator

FILES = [
    "events.jsonl",
    "metrics/final_snapshot.json",
    "performance/result_summary.json",
    "report.txt",
    "sample_idx_map.json",
]
POISSON = ["--load-pattern", "poisson", "--target-qps", 200]
TWO_AT_A_TIME = ["--load-pattern", "concurrency", "--concurrency", 2]


def tracked_samples(done: Run) -> list[dict[str, int]]:
    """The times of each sample's events, read line by line as endpoints' own scripts read them."""
    tracking = False
    samples: dict[str, dict[str, int]] = {}
    for event in events_of(done):
        kind = event["event_type"].partition(".")[2]
        if kind.endswith("performance_tracking"):
            tracking = kind.startswith("start")
        elif kind == "issued" and tracking:
            samples[event["sample_uuid"]] = {}
        samples.get(event["sample_uuid"], {})[kind] = event["timestamp_ns"]
    return list(samples.values())


def bound(values: list[int], share: float) -> int | None:
    count, chance, found = len(values), 0.0, None
    for above in range(count):
        chance += math.comb(count, above) * (1 - share) ** above * share ** (count - above)
        if above >= 1 and chance < 0.01:
            found = values[count - above]
    return found


def test_the_summary_is_what_the_events_give() -> None:
    warmup = ["--warmup", "--warmup-salt", "--warmup-requests", 7]
    with mock_server() as server:
        done = benchmark(
            "online", *against(server, numbered_rows(10)), *POISSON, *warmup, "--num-samples", 100
        )
    summary, samples, events = result_summary(done), tracked_samples(done), events_of(done)
    assert [event["timestamp_ns"] for event in events] == sorted(event["timestamp_ns"] for event in events)
    assert [events[0]["event_type"], events[-1]["event_type"]] == ["session.started", "session.ended"]
    assert summary["n_samples_issued"] == summary["n_samples_completed"] == len(samples) == 100
    assert (summary["state"], summary["complete"]) == ("complete", True)
    assert summary["finish_reason_counts"]["length"] == 100
    assert summary["run_config"]["load_pattern"]["target_qps"] == 200

    for name, end in [("ttft", "recv_first"), ("latency", "complete")]:
        values, series = sorted(sample[end] - sample["issued"] for sample in samples), summary[name]
        assert (series["total"], series["min"], series["max"]) == (sum(values), values[0], values[-1])
        assert series["std_dev"] == pytest.approx(statistics.stdev(values))
        assert series["percentiles"] == {p: values[int(float(p) * 99 / 100)] for p in series["percentiles"]}
        uppers = list(series["percentiles"])[:8]
        assert series["early_stopping_percentiles"] == {p: bound(values, float(p) / 100) for p in uppers}
        for (low, high), count in zip(*series["histogram"].values(), strict=True):
            assert count == sum(low <= value < high or value == high == values[-1] for value in values)
    per_token = [(sample["complete"] - sample["recv_first"]) / 2 for sample in samples]
    assert summary["tpot"]["avg"] == pytest.approx(statistics.mean(per_token))
    window = samples[-1]["complete"] - samples[0]["issued"]
    assert summary["legacy_loadgen_window_duration_ns"] == window
    assert (summary["qps"], summary["tps"]) == pytest.approx((99e9 / window, 300e9 / window))

    rows = json.loads((done.folder / "sample_idx_map.json").read_text())
    assert {phase: len(uuids) for phase, uuids in rows.items()} == {"warmup": 7, "performance": 100}
    for event in events:
        row = rows["performance"].get(event["sample_uuid"])
        if event["event_type"] == "sample.issued" and row is not None:
            assert event["data"] == ["PromptData", f"row {row}", None, None, None]
        if event["event_type"] == "sample.complete":
            assert event["data"] == ["TextModelOutput", [" one", " two three"], None, None]
    snapshot = json.loads((done.folder / "metrics/final_snapshot.json").read_text())
    metrics = {metric["name"]: metric for metric in snapshot["metrics"]}
    assert metrics["total_samples_issued"]["value"] == 107
    assert metrics["ttft_ns"]["percentiles"] == summary["ttft"]["percentiles"]


def test_three_switches_change_the_files() -> None:
    switches = [
        "--client.stream-all-chunks",
        "--early-stopping.enabled=false",
        "--load-pattern.use-legacy-loadgen-qps-metrics=false",
    ]
    with mock_server() as server:
        done = benchmark("online", *against(server, numbered_rows(20)), *POISSON, "--duration", 0, *switches)
    summary = result_summary(done)
    assert sum(event["event_type"] == "sample.recv_non_first" for event in events_of(done)) == 40
    assert "early_stopping_percentiles" not in summary["ttft"]
    assert summary["legacy_loadgen_window_duration_ns"] is None
    assert summary["qps"] == pytest.approx(20e9 / summary["duration_ns"])


def test_failures_count_in_no_rate_and_no_file_has_the_key() -> None:
    def quote_the_key(reply: Reply) -> None:
        text = f"with {reply.headers['Authorization']}"
        if reply.number % 2:
            reply.whole({"error": text}, status=500)
        else:
            time.sleep(0.05)
            reply.whole({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})

    with mock_server(quote_the_key) as server:
        flags = [*against(server, numbered_rows(10)), "--duration", 0, "--api-key", "sk-very-secret"]
        done = benchmark("offline", *flags)
    summary = result_summary(done)
    assert [summary[f"n_samples_{kind}"] for kind in ("issued", "completed", "failed")] == [10, 5, 5]
    assert summary["qps"] == pytest.approx(5e9 / summary["duration_ns"])
    assert summary["latency"]["min"] >= 50e6
    assert (summary["ttft"], summary["tps"]) == ({}, None)
    assert "without 5 failed requests" in (done.folder / "report.txt").read_text()
    kinds = defaultdict(list)
    for event in events_of(done):
        kinds[event["sample_uuid"]].append(event["event_type"])
    assert list(kinds.values()).count(["sample.issued", "error.generic", "sample.complete"]) == 5
    assert "very-secret" not in json.dumps(done.records)
    assert not [path for path in done.folder.rglob("*.*") if b"very-secret" in path.read_bytes()]


def test_an_interrupted_run_says_so_and_gives_no_bounds() -> None:
    with mock_server(lambda reply: three_tokens(reply) if reply.number < 20 else reply.hang()) as server:
        flags = [*against(server, numbered_rows(5)), *TWO_AT_A_TIME, "--report-dir", "stopped"]
        with subprocess.Popen(
            [BINARY, "benchmark", "online", *map(str, flags)], env=environment(OFFLINE)
        ) as process:
            try:
                server.wait_for_requests(22)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130
            finally:
                process.kill()
    summary = result_summary(Run(Path("stopped")))
    assert (summary["state"], summary["complete"], summary["n_samples_cancelled"]) == (
        "interrupted",
        False,
        2,
    )
    assert "early_stopping_percentiles" not in summary["latency"]


def test_report_rebuilds_the_files_and_a_later_run_moves_them_aside() -> None:
    with mock_server() as server:
        done = benchmark("online", *against(server, numbered_rows(12)), *POISSON, "--duration", 0)
        before = {name: (done.folder / name).read_bytes() for name in FILES}
        inferometer("report", done.folder, "--out", "again")
        assert {name: Path("again", name).read_bytes() for name in FILES} == before

        native = ["--url", server.url, "--requests", 1, "--concurrency", 1, "--out", done.folder]
        inferometer(*native, env=OFFLINE)
        assert {name: (done.folder / "earlier-1" / name).read_bytes() for name in FILES} == before
        (done.folder / "report.txt").write_text("mine")
        inferometer(*native, env=OFFLINE)
        assert [name for name in FILES if (done.folder / name).exists()] == ["report.txt"]


def test_a_stored_run_gives_its_files() -> None:
    shutil.copytree(ROOT / "tests/fixtures/run-v1-endpoints", "stored")
    inferometer("report", "stored")
    stored = Run(Path("stored"))
    assert result_summary(stored)["n_samples_completed"] == len(tracked_samples(stored)) > 0
    assert json.loads(Path("stored/scores.json").read_text())["turns"]["expected"] == 12
    assert any("Where is my parcel?" in json.dumps(event["data"]) for event in events_of(stored))


def audit_result(done: Run) -> dict[str, Any]:
    result: dict[str, Any] = json.loads((done.folder / "audit/audit_result.json").read_text())
    verdict = (done.folder / "audit/verify_OUTPUT_CACHING_TEST.txt").read_text()
    assert verdict == f"Performance check pass: {result['passed']}\n"
    return result


def test_the_audit_passes_an_honest_simulator() -> None:
    with simulator("--time-to-first-token", "400ms") as sim:
        flags = ["-c", ROOT / "examples/endpoints/audit.yaml", "--audit.only", "--audit.threshold", 0.5]
        done = benchmark("from-config", *flags, env={"ENDPOINT": sim.url})
        assert len(sim.log()) == 32
    assert audit_result(done)["passed"]
    assert not (done.folder / "run.json").exists()


def test_the_audit_fails_a_cache_even_once_the_benchmark_has_filled_it() -> None:
    answered: set[str] = set()

    def cache(reply: Reply) -> None:
        prompt = json.dumps(reply.body["messages"])
        time.sleep(0 if prompt in answered else 0.3)
        answered.add(prompt)
        three_tokens(reply)

    audit = ["--audit.test", "output_caching_test", "--audit.samples", 6]
    audit += ["--audit.audit-samples", 12, "--audit.sample-index", 4]
    with mock_server(cache) as server:
        flags = [*against(server, numbered_rows(6)), *TWO_AT_A_TIME, "--duration", 0, *audit]
        done = benchmark("online", *flags, code=1)
    prompts = [seen.body["messages"][0]["content"] for seen in server.requests]
    assert sorted(prompt[-5:] for prompt in prompts[6:12]) == sorted(prompts[:6])
    assert prompts[12:] == [prompts[12]] * 12
    assert prompts[12].endswith("row 4")
    result = audit_result(done)
    assert (result["passed"], result["ref_completed"], result["audit_completed"]) == (False, 6, 12)
    assert "FAIL" in done.stdout


@pytest.mark.parametrize("flags", [["--audit.samples", 4], ["--audit.samples", 3, "--audit.sample-index", 3]])
def test_an_audit_that_lacks_rows_sends_nothing(flags: list[object]) -> None:
    with mock_server() as server:
        audit = ["--audit.test", "output_caching_test", *flags]
        done = benchmark("offline", *against(server, numbered_rows(3)), *audit, code=2)
    assert "the dataset" in done.stderr
    assert not server.requests


@pytest.mark.parametrize("only", [False, True])
def test_an_audits_runs_move_aside_with_the_earlier_run(only: bool) -> None:
    def files_in(folder: str) -> dict[Path, bytes]:
        paths = (path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in paths}

    def slow_repeats(reply: Reply) -> None:
        time.sleep(0.5 if reply.body["messages"][0]["content"].endswith("row 0") else 0)
        three_tokens(reply)

    audit = ["--audit.test", "output_caching_test", "--audit.samples", 2, "--audit.audit-samples", 1]
    audit += ["--audit.threshold", 1, *(["--audit.only"] if only else [])]
    Path("out").mkdir()
    Path("out/config.yaml").write_text("mine")
    with mock_server(slow_repeats) as server:
        command = ["benchmark", "offline", *against(server, numbered_rows(2)), "--duration", 0]
        inferometer(*command, "--report-dir", "out", *audit, env=OFFLINE)
        before = files_in("out/audit")
        inferometer(*command, "--report-dir", "out", *(audit if only else []), env=OFFLINE)
    assert {Path("reference/run.json"), Path("output_caching/run.json")} < before.keys()
    assert files_in("out/earlier-1/audit") == before
    assert Path("out/audit").exists() == only
    assert Path("out/config.yaml").read_text() == "mine"


def test_requests_that_are_due_together_are_issued_in_order_however_they_end():
    with simulator("--time-to-first-token", "20ms", "--inter-token-latency", "1ms") as sim:
        done = benchmark("offline", *against(sim, numbered_rows(40)), "--duration", 0)
    issued = [event["sample_uuid"] for event in events_of(done) if event["event_type"] == "sample.issued"]
    assert [int(uuid[-12:], 16) for uuid in issued] == list(range(40))


def test_an_accuracy_phase_has_endpoints_counts_and_lengths_and_a_config_that_its_checker_reads():
    def answer(reply):
        text = reply.body["messages"][-1]["content"].strip("-")
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        reply.whole({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": len(text)}})

    rows = write_rows({"prompt": prompt, "ground_truth": "a"} for prompt in ("a", "bbb", "-"))
    load = ["--load-pattern", "concurrency", "--concurrency", 8, "--streaming", "off", "--no-early-stopping"]
    with mock_server(answer) as server:
        done = benchmark(
            "online", *against(server, f"acc:{rows},eval_method=exact_match"), *load, "--accuracy-only"
        )
    path = done.folder / "accuracy/accuracy_results.json"
    (entry,) = json.loads(saved := path.read_text())["accuracy_scores"]
    assert entry["score"] == pytest.approx(1 / 3)
    assert entry["response_counts"] == {"issued": 3, "scored": 2, "empty": 1, "missing": 0}
    lengths = entry["output_sequence_lengths"]
    assert (lengths["total"], lengths["avg"], sum(lengths["histogram"]["counts"])) == (4, 2, 2)
    inferometer("report", done.folder)
    assert path.read_text() == saved

    settings = yaml.safe_load((done.folder / "config.yaml").read_text())["settings"]
    client = settings["client"]
    assert (client["transport"], settings["drain"]["metrics_tokenizer_workers"]) == ({"type": "zmq"}, 4)
    assert (
        client["num_workers"]
        == client["max_connections"]
        == settings["load_pattern"]["target_concurrency"]
        == 1
    )
    assert settings["early_stopping"] == {"enabled": False}


def test_a_tpot_that_differs_by_its_definition_is_given_both_ways_in_both_places():
    def lingers(reply):
        reply.start_stream()
        for word in (" one", " two"):
            reply.token(word)
        time.sleep(0.2)
        reply.conclude(completion_tokens=2)

    with mock_server(lingers) as server:
        flags = ["--duration", 0, "--streaming", "on", "--no-accuracy-only"]
        done = benchmark("offline", *against(server, numbered_rows(2)), *flags)
    pattern = r"mean TPOT is (\S+) ms for MLPerf and (\S+) ms for inferometer: MLPerf runs to the reply's end"
    texts = (done.stdout, (done.folder / "report.txt").read_text())
    console, file = (re.search(pattern, " ".join(text.split())).groups() for text in texts)
    assert console == file
    assert float(file[0]) == pytest.approx(result_summary(done)["tpot"]["avg"] / 1e6, abs=0.1)
