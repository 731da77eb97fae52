"""`report` on the files and folders of other benchmarks."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest
from support.made_up_runs import save_run, timings, vllm_result
from support.program import ROOT, inferometer


def result(concurrency=4, ttft=50.0, **more):
    figures = {"model_id": "m", "num_prompts": 200, "request_rate": "inf", "max_concurrency": concurrency}
    figures |= {"duration": 20, "completed": 200, "total_input_tokens": 25600, "total_output_tokens": 6400}
    figures |= {"request_throughput": 10, "output_throughput": 320, "median_tpot_ms": 7}
    return figures | {"mean_ttft_ms": ttft, "median_ttft_ms": ttft, "p99_ttft_ms": 2 * ttft} | more


def report(*arguments, code=0):
    done = inferometer("report", *arguments, code=code)
    return " ".join((done.stderr if code else done.stdout).split())


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content, indent=4))
    return path


def test_one_result_is_printed_and_gets_a_page_beside_it():
    text = report(save("my_run.json", result(label="<b>fp8", tp="2", api_key="hush-hush")), "--gpus", 2)
    assert "Measured by vllm bench serve" in text
    assert "Load asked 4 in flight Settings tp=2 Requests 200 succeeded, 0 failed in 20.0 s" in text
    assert "128.0 prompt and 32.0 output tokens" in text
    assert "Per GPU 160.0 output tokens/s" in text
    assert "Time to first token 50.0 50.0 100.0 Time per output token - 7.00 -" in text
    page = Path("my_run.report.html").read_text()
    assert "&lt;b&gt;fp8" in page
    assert "hush-hush" not in page + text


def test_the_curve_of_a_detailed_result_comes_from_its_requests():
    for name, detailed in (("plain", False), ("detailed", True)):
        report(save(f"{name}.json", vllm_result(timings(1), detailed)), "--out", name)
    plain, detailed = (Path(name, "report.html").read_text() for name in ("plain", "detailed"))
    assert (plain.count("[75,"), detailed.count("[75,")) == (0, 2)  # TTFT and TPOT.


def test_each_tool_is_told_by_its_keys():
    sglang = {"completed": 9, "output_throughput": 1, "request_rate": math.inf, "mean_e2e_latency_ms": 80}
    sglang["server_info"] = {"model_path": "org/m", "tp_size": 8, "api_key": "hush-hush"}
    text = report(save("s.jsonl", json.dumps(sglang) + "\n"))
    assert "SGLang's bench_serving" in text
    assert "Model org/m Load asked no stated rate Settings tp_size=8 Requests 9 succeeded" in text
    text = report(save("x.json", result(completed=100, benchmark_start_time_unix=1e9, input_lens=[1])))
    assert "InferenceX's benchmark_serving" in text
    assert "100 succeeded, 100 failed" in text
    assert "Invalid: [many_failures]" in text


def rows(path):
    """In flight, and the median TTFT."""
    found = re.findall(
        r"^\d+ +(\d+) +- +10.0 +320.0 +0% +(\S+)", inferometer("report", path).stdout, re.MULTILINE
    )
    return [(int(load), float(ttft)) for load, ttft in found]


@pytest.mark.parametrize("between", ["\n", "\r\n\r\n", "", "\n# later\n"])
def test_every_appended_result_is_read(between):
    save("all.json", between.join(json.dumps(result(load, load * 10)) for load in (1, 8)))
    assert rows("all.json") == [(1, 10), (8, 80)]


def test_a_single_result_is_compared_with_the_one_at_its_load():
    save("both.jsonl", "\n".join(json.dumps(result(load, load * 10)) for load in (2, 16)))
    save("one.jsonl", result(16, 160))
    found = json.loads(inferometer("compare", "one.jsonl", "both.jsonl", "--json").stdout)
    assert {change["point"] for change in found["changes"]} == {"concurrency=16"}
    assert all(change["base"] == change["new"] for change in found["changes"])
    assert "NEW lacks concurrency=2" in inferometer("compare", "both.jsonl", "one.jsonl", code=3).stdout


def test_a_sweep_counts_each_run_once_and_not_its_warm_up():
    for load in (16, 4):
        runs = [result(load, load + number, run_number=number) for number in range(2)]
        folder = f"sweep/BENCH--max_concurrency={load}"
        for number, run in enumerate(runs):
            save(f"{folder}/run={number}.json", run)
        save(f"{folder}/summary.json", runs)
        save(f"{folder}/warmup.json", result(load, 999))
        save(f"{folder}/run=2.failure.json", {"bench_overrides": {"num_prompts": 1}})
    save("sweep/params.json", [{"num_prompts": 5}])
    save_run(Path("sweep/ours"), timings(1))
    assert rows("sweep") == [(4, 4), (4, 5), (16, 16), (16, 17)]
    assert rows("sweep/BENCH--max_concurrency=4/summary.json") == [(4, 4), (4, 5)]


def test_inference_perfs_folder_has_a_result_for_each_stage():
    shutil.copytree(ROOT / "tests/fixtures/inference-perf-0.7.0", "old")
    for name in ("stage_1", "adapter_a_stage_0"):
        shutil.copy("old/stage_0_lifecycle_metrics.json", f"old/{name}_lifecycle_metrics.json")
    assert re.findall(r"Result \d (\S+)_lifecycle", report("old")) == ["stage_0", "stage_1"]


def test_what_cannot_be_done_is_refused_by_name():
    save("cut.json", json.dumps(result()) + "\n" + json.dumps(result())[:40])
    assert "cut.json:2: error: not valid JSON" in report("cut.json", code=1)
    assert "--slo" in report(save("a.json", result()), "--slo", "ttft.p99 < 1s", code=2)
    ours = save_run(Path("ours"), timings(1))
    assert "holds a run" in report("a.json", "--out", ours, code=1)
