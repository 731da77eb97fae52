"""`inferometer report` with new percentiles, limits and windows, as CSV, and by other tools' definitions."""

import csv
import json
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

import pytest
import zstandard
from support.mock_server import Reply, mock_server
from support.program import ROOT, inferometer
from support.runs import Run, run

MS = 1_000_000


def reply_at(second: int, ttft_ms: int = 100) -> dict[str, Any]:
    """A role at 20 ms; 1, 3 and 1 tokens; a finish reason 1 ms later, and the end after 4 more."""
    start = second * 1000 * MS
    first = start + ttft_ms * MS
    return {
        **{"phase": "measure", "stage": 0, "index": second, "outcome": "success", "request_bytes": 1},
        **{"due_ns": start, "start_ns": start, "end_ns": first + 85 * MS},
        **{"read_lag_ns": 0, "kernel_timestamps": True},
        "chunk_ns": [first, first + 60 * MS, first + 80 * MS],
        "chunk_tokens": [1, 3, 1],
        "blank_chunk_ns": [start + 20 * MS, first + 81 * MS],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }


def stored(records: list[dict[str, Any]]) -> Run:
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/run-v1", "run"))
    lines = "".join(json.dumps(record) + "\n" for record in records)
    (folder / "records.jsonl.zst").write_bytes(zstandard.compress(lines.encode()))
    counts = [sum(record["phase"] == "measure" for record in records)]
    (folder / "run.json").write_text(json.dumps(load(folder / "run.json") | {"record_counts": counts}))
    return Run(folder)


@pytest.fixture
def slowing() -> Run:
    """A request each second, whose TTFT is 100, 150, ... 550 ms."""
    return stored([reply_at(second, 100 + 50 * second) for second in range(10)])


def load(path: Path) -> Any:
    return json.loads(path.read_text())


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_new_percentiles_and_limits_need_no_rerun(slowing: Run) -> None:
    before = (slowing.folder / "run.json").read_bytes()
    inferometer("report", slowing.folder, "--percentiles", "p80, 97.5", "--goodput", "ttft=200ms,tpot=1s")
    successes = slowing.summary["successes"]
    expected = {"mean": 0.325, "min": 0.1, "max": 0.55, "p80": 0.46, "p97.5": 0.53875}
    assert successes["latency"]["time_to_first_token"] == pytest.approx(expected)
    assert successes["goodput_metrics"]["good_requests"] == 3
    assert (slowing.folder / "run.json").read_bytes() == before


def test_new_targets_set_the_exit_code(slowing: Run) -> None:
    whole = load(slowing.folder / "run.json")
    whole["results"][0]["status"] = "completed"  # No target passes in a run that was cut short.
    (slowing.folder / "run.json").write_text(json.dumps(whole))
    targets = ("--slo", "ttft.p80 < 450ms", "error_rate < 1%")
    assert (
        "FAIL  ttft.p80 < 450ms: 460.0 ms" in inferometer("report", slowing.folder, *targets, code=3).stdout
    )
    assert "Missed 1 of 2 targets" in (slowing.folder / "report.html").read_text()
    inferometer("report", slowing.folder, *targets, "--to", "5s", "--out", "early")
    assert Run(Path("early")).summary["thresholds"]["passed"]


def test_a_window_gets_a_folder_of_its_own(slowing: Run) -> None:
    printed = inferometer("report", slowing.folder, "--from", "2s", "--to", "5s", "--csv").stdout
    window = Run(slowing.folder / "window-2s-to-5s")
    assert window.summary["successes"]["latency"]["time_to_first_token"]["mean"] == pytest.approx(0.25)
    assert (window.summary["window"]["from_seconds"], window.summary["window"]["to_seconds"]) == (2, 5)
    assert [row["index"] for row in rows(window.folder / "per_request_metrics.csv")] == ["2", "3", "4"]
    assert "only requests that ended from 2 s" in printed
    assert "only requests that ended from 2 s" in (window.folder / "report.html").read_text()
    assert not list(slowing.folder.glob("*_metrics.*"))


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--percentiles", "50,101"], 2, '"101" is not a number from 0 to 100'),
        (["--percentiles", "nan"], 2, "is not a number"),
        (["--percentiles", "50,"], 2, "is not a number"),
        (["--goodput", "ttft=200"], 2, "give a unit"),
        (["--goodput", "e2e=1s"], 2, "the names are ttft"),
        (["--from", "5s", "--to", "5s"], 2, "--to must be later"),
        (["--from", "1h"], 1, "no request ended in that window"),
        (["--slo", "ttft < soon"], 2, "--slo: "),
        (["--slo", "error_rate < 1%", "--as", "vllm"], 2, "cannot go with --as"),
        (["--as", "wrk"], 2, "is not vllm, sglang, inferencex, guidellm"),
    ],
)
def test_a_wrong_flag_changes_nothing(slowing: Run, flags: list[str], code: int, message: str) -> None:
    assert message in inferometer("report", slowing.folder, *flags, code=code).stderr
    assert len(list(slowing.folder.iterdir())) == 2


def test_csv_agrees_with_the_json_and_holds_no_formula() -> None:
    error = {"type": "@type", "message": '=1+1,"x"\r\n+2;-3'}
    failure = {**reply_at(3), "outcome": "failure", "error": error, "tags": {"label": "=A1"}}
    result = stored([reply_at(0), reply_at(1, 300), reply_at(2), failure])
    inferometer("report", result.folder, "--csv")
    *successes, failed = rows(result.folder / "per_request_metrics.csv")
    stages = rows(result.folder / "per_stage_metrics.csv")
    ttft = result.summary["successes"]["latency"]["time_to_first_token"]
    assert statistics.mean(float(row["ttft_s"]) for row in successes) == pytest.approx(ttft["mean"])
    assert [(row["stage"], row["name"]) for row in stages] == [("0", ""), ("all", ""), ("all", "'=A1")]
    assert float(stages[1]["ttft_p50_s"]) == ttft["median"]
    assert (failed["ttft_s"], failed["output_tokens"], stages[2]["ttft_mean_s"]) == ("", "", "")
    assert (failed["error_type"], failed["label"]) == ("'@type", "'=A1")
    assert failed["error_message"].startswith('\'=1+1,"x"')
    assert failed["error_message"].endswith("+2;'-3")


@pytest.mark.parametrize(
    ("tool", "means"),
    [
        ("mlperf", {"ttft": 100, "tpot": 21.25, "latency": 185}),
        ("guidellm", {"time_per_output_token": 36, "inter_token_latency": 20, "request_latency": 185}),
        ("aiperf", {"inter_token_latency": 20, "inter_chunk_latency": 40, "request_latency": 180}),
    ],
)
def test_one_stream_has_many_answers(tool: str, means: dict[str, float]) -> None:
    folder = stored([reply_at(second) for second in range(3)]).folder
    lines = [line.split() for line in inferometer("report", folder, "--as", tool).stdout.splitlines()]
    saved = load(folder / f"summary_as_{tool}.json")
    assert (saved["format_version"], saved["definitions"]) == (1, tool)
    for name, mean in means.items():
        assert saved["latency_ms"][name]["mean"] == pytest.approx(mean)
        assert [name, f"{mean:.1f}"] in [line[:2] for line in lines]


def test_vllms_result_file() -> None:
    folder = stored([reply_at(second) for second in range(3)]).folder
    inferometer("report", folder, "--as", "vllm", "--goodput", "ttft=20ms,tpot=41ms", "--percentiles", "99.9")
    result = load(folder / "summary_as_vllm.json")
    expected = {
        **{"num_prompts": 3, "completed": 3, "failed": 0, "duration": 2.185},
        **{"total_input_tokens": 30, "total_output_tokens": 15, "output_throughput": 15 / 2.185},
        **{"request_goodput": 3 / 2.185, "max_output_tokens_per_s": 5, "max_concurrent_requests": 1},
        **{"mean_ttft_ms": 20, "median_tpot_ms": 40.25, "p99.9_itl_ms": 80, "p99_e2el_ms": 181},
        "std_itl_ms": statistics.pstdev([80, 60, 20, 1]),
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert result["latencies"] == pytest.approx([0.181] * 3)


def test_the_gap_to_vllm_bench_serve_is_explained_by_its_definitions() -> None:
    def role_first(reply: Reply) -> None:
        reply.start_stream()
        reply.event({"choices": [{"delta": {"role": "assistant", "content": ""}}]})
        time.sleep(0.05)
        reply.token("")
        time.sleep(0.3)
        for word in (" one", " two", " three"):
            reply.token(word)
        reply.conclude(completion_tokens=3)

    stages = [{"concurrency_level": level, "num_requests": 2} for level in (1, 2)]
    settings = {"api.type": "chat", "api.streaming": True, "load.type": "concurrent", "load.stages": stages}
    with mock_server(role_first) as server:
        result = run("--url", server.url, settings=settings)
    inferometer("report", result.folder, "--as", "vllm")
    theirs, ours = load(result.folder / "stage_1_as_vllm.json"), result.report("stage_1")["successes"]
    assert (theirs["request_rate"], theirs["max_concurrency"], theirs["backend"]) == ("inf", 2, "openai-chat")
    assert theirs["output_throughput"] == ours["throughput"]["output_tokens_per_sec"]
    assert [len(record["blank_chunk_ns"]) for record in result.records] == [3] * 4
    empty = [(record["empty_text_ns"][0] - record["start_ns"]) / MS for record in result.records[2:]]
    assert theirs["mean_ttft_ms"] == pytest.approx(statistics.mean(empty))
    assert theirs["mean_ttft_ms"] <= 1000 * ours["latency"]["time_to_first_token"]["mean"] >= 300
