import json
import math
import re
import shutil
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from support.made_up_runs import end_early, save_run, timings, vllm_result
from support.program import ROOT, inferometer
from support.runs import run

INFERENCE_PERF = ROOT / "tests/fixtures/inference-perf-0.7.0"


def compare(base: Path | str, new: Path | str, *flags: str, code: int | None) -> Any:
    return json.loads(inferometer("compare", base, new, "--json", *flags, code=code).stdout)


def change(found: Any, figure: str, stage: int | None = None) -> Any:
    return next(one for one in found["changes"] if (one["figure"], one["stage"]) == (figure, stage))


def test_of_100_pairs_it_flags_at_most_5_that_are_alike_and_at_least_95_that_differ_by_15_percent(
    tmp_path: Path,
) -> None:
    flagged = {1.0: 0, 1.15: 0}
    for trial in range(100):
        base = save_run(tmp_path / "base", timings(f"base {trial}", count=600))
        for slower in flagged:
            new = save_run(tmp_path / "new", timings(f"{slower} {trial}", slower, count=600))
            code = inferometer("compare", base, new, code=None).returncode
            assert code in (0, 3)
            flagged[slower] += code == 3
    print(flagged)
    assert flagged[1.0] <= 5
    assert flagged[1.15] >= 95


def test_a_regression_is_significant_beyond_the_tolerance_and_for_the_worse(tmp_path: Path) -> None:
    base, new = save_run(tmp_path / "base", timings(1)), save_run(tmp_path / "new", timings(2, 1.2))
    ttft = change(compare(base, new, code=3), "ttft.mean")
    assert ttft["verdict"] == "worse"
    assert 0 < ttft["low"] < 0.2 < ttft["high"]
    assert ttft["change"] == pytest.approx(ttft["new"] / ttft["base"] - 1)
    assert change(compare(new, base, code=0), "ttft.mean")["verdict"] == "better"
    assert not compare(base, new, "--tolerance", "40%", code=0)["regressed"]

    few = [save_run(tmp_path / f"few{seed}", timings(seed, seed / 3, 12, spread=1)) for seed in (3, 4)]
    assert change(compare(*few, "--tolerance", "30%", code=None), "ttft.mean")["verdict"] == "unclear"


def test_an_unclear_change_that_is_far_worse_does_not_pass_and_says_what_would_settle_it(
    tmp_path: Path,
) -> None:
    def pair(count: int) -> list[Path]:
        sides = [timings(seed, slower, count, spread=0.8) for seed, slower in ((1, 1), (2, 2))]
        return [save_run(tmp_path / f"side{number}", side) for number, side in enumerate(sides)]

    found = compare(*pair(60), code=3)
    assert (found["regressed"], found["passed"]) == (False, False)
    assert change(found, "ttft.mean")["requests_needed"] > 60
    assert change(found, "ttft.p99")["requests_needed"] is None
    assert f"About {found['requests_needed']:,} requests" in inferometer("compare", *pair(60), code=3).stdout
    assert compare(*pair(found["requests_needed"]), code=3)["regressed"]


def test_a_percentile_without_an_interval_is_shown_and_does_not_gate(tmp_path: Path) -> None:
    unlucky = timings(1, count=100)
    unlucky[40].ttft, unlucky[70].ttft = 0.25, 0.25
    base, new = save_run(tmp_path / "base", timings(1, count=100)), save_run(tmp_path / "new", unlucky)
    assert change(compare(base, new, code=0), "ttft.p99")["change"] > 0.5


def test_an_invalid_side_does_not_pass(tmp_path: Path) -> None:
    sound, broken = save_run(tmp_path / "a", timings(1)), save_run(tmp_path / "b", timings(1, failures=0.5))
    assert len(compare(broken, broken, code=3)["invalid"]) == 2
    assert "Invalid: BASE is invalid [many_failures]" in inferometer("compare", broken, sound, code=3).stdout
    inferometer("report", broken)
    assert compare(broken / "summary_lifecycle_metrics.json", sound, code=3)["invalid"]


def test_pauses_between_tokens_are_a_regression_at_the_same_tpot(tmp_path: Path) -> None:
    bursts = timings(2)
    for timing in bursts:
        timing.gaps = (0.5, 0.5, 0.5, 2.5)
    found = compare(save_run(tmp_path / "base", timings(1)), save_run(tmp_path / "new", bursts), code=3)
    assert {one["figure"] for one in found["changes"] if one["verdict"] == "worse"} == {"itl.p95"}
    assert change(found, "requests_per_sec")["rate_basis"] == "sustained"


def test_a_server_that_collapses_is_a_regression(tmp_path: Path) -> None:
    queued = timings(2, count=240)
    for index, timing in enumerate(queued):
        timing.ttft += index * 0.03
    base = save_run(tmp_path / "base", timings(1), timings(3, count=240))
    new = save_run(tmp_path / "new", timings(1), queued)
    found = compare(base, new, code=3)
    assert found["breakdowns"] == ["NEW was overloaded in stage 1, and BASE was not."]
    assert change(found, "ttft.mean", 1)["verdict"] == "worse"
    assert compare(base, new, "--tolerance", "99%", code=3)["regressed"]
    assert compare(new, new, code=0)["breakdowns"] == []


def test_a_run_that_was_cut_short_does_not_pass(tmp_path: Path) -> None:
    base = save_run(tmp_path / "base", timings(1))
    new = end_early(save_run(tmp_path / "new", timings(1)), "timed_out", "grace_expired")
    assert "Regression: NEW was cut short" in inferometer("compare", base, new, code=3).stdout


def test_runs_too_short_for_any_interval_do_not_pass(tmp_path: Path) -> None:
    few, slower = timings(1, count=9), timings(2, 3, count=9)
    base, new = save_run(tmp_path / "base", few), save_run(tmp_path / "new", slower)
    assert "Nothing could be tested" in inferometer("compare", base, new, code=1).stdout
    assert compare(base, new, code=1)["inconclusive"]

    base, new = save_run(base, few, timings(3)), save_run(new, slower, timings(3))
    assert "Stage 0 has too few successes" in compare(base, new, code=3)["warnings"][0]


@pytest.mark.parametrize("failures", [0.05, 1])
def test_more_failures_are_a_regression_however_fast_the_rest(failures: float, tmp_path: Path) -> None:
    base = save_run(tmp_path / "base", timings(1))
    new = save_run(tmp_path / "new", timings(2, 0.5, failures=failures))
    assert change(compare(base, new, code=3), "error_rate")["verdict"] == "worse"


def test_stages_are_compared_one_by_one_also_from_lifecycle_files_alone(tmp_path: Path) -> None:
    base = save_run(tmp_path / "base", timings(1), timings(2))
    new = save_run(tmp_path / "new", timings(3), timings(4, 1.3))
    found = compare(base, new, code=3)
    assert {one["stage"] for one in found["changes"] if one["verdict"] == "worse"} == {1}
    assert found["warnings"] == []

    inferometer("report", new, "--out", "files")
    from_files = change(compare(base, "files", code=3), "ttft.median", 1)
    assert from_files == pytest.approx(change(found, "ttft.median", 1))
    (tmp_path / "files/per_request_lifecycle_metrics.json").unlink()
    from_percentiles = compare(base, "files", code=3)
    assert "NEW lacks its single requests" in from_percentiles["warnings"][0]
    assert from_files["low"] < change(from_percentiles, "ttft.median", 1)["low"] < from_files["change"]


@pytest.mark.parametrize("detailed", [False, True])
def test_it_reads_vllms_results(detailed: bool, tmp_path: Path) -> None:
    (tmp_path / "base.json").write_text(vllm_result(timings(1), detailed), encoding="utf-16")
    appended = [vllm_result(timings(2), detailed), vllm_result(timings(3, 1.2), detailed)]
    (tmp_path / "new.json").write_text("\r\n".join(appended), encoding="utf-8-sig")
    found = compare("base.json", "new.json", code=3)
    assert change(found, "tpot.median")["verdict"] == "worse"
    assert bool(found["warnings"]) != detailed

    mixed = compare(save_run(tmp_path / "ours", timings(1)), "base.json", code=0)
    assert change(mixed, "ttft.p99")["change"] == pytest.approx(0, abs=1e-6)
    assert "The tool differs" in mixed["warnings"][0]


def sglang_result(ms: float) -> dict[str, Any]:
    result = {"duration": 100, "completed": 400, "output_throughput": 404, "request_rate": math.inf}
    for name, mean in {"e2e_latency": 100 * ms, "ttft": 50, "tpot": ms, "itl": ms}.items():
        result |= {f"mean_{name}_ms": mean, f"median_{name}_ms": mean, f"std_{name}_ms": mean / 10}
    return result


def aiperf_result(ms: float) -> dict[str, Any]:
    result: dict[str, Any] = {"request_count": {"avg": 400.0}, "request_throughput": {"avg": 4}}
    for name, mean in {"request_latency": 100 * ms, "inter_token_latency": ms}.items():
        result[name] = {"unit": "ms", "avg": mean, "p50": mean, "p99": 1.2 * mean, "std": mean / 10}
    return result


def guidellm_result(ms: float) -> dict[str, Any]:
    found: dict[str, Any] = {"request_totals": {"successful": 400, "errored": 0}}
    for name, mean in {
        "request_latency": ms / 10,
        "inter_token_latency_ms": ms,
        "requests_per_second": 4,
    }.items():
        spread = {"mean": mean, "median": mean, "std_dev": mean / 10, "percentiles": {"p99": 1.2 * mean}}
        found[name] = {"successful": spread}
    return {"benchmarks": [{"metrics": found}]}


@pytest.mark.parametrize("result", [sglang_result, aiperf_result, guidellm_result])
def test_it_reads_other_benchmarks_results(result: Any, tmp_path: Path) -> None:
    for name, ms in (("base", 10), ("new", 15)):
        (tmp_path / name).write_text(json.dumps(result(ms)) + "\n")
    found = compare("base", "new", code=3)
    for figure, base in (("request_latency.mean", 1), ("tpot.mean", 0.01)):
        assert (change(found, figure)["base"], change(found, figure)["verdict"]) == (
            pytest.approx(base),
            "worse",
        )
    assert (change(found, "requests_per_sec")["new"], change(found, "requests_per_sec")["rate_basis"]) == (
        4,
        "whole_run",
    )


def test_it_reads_inference_perfs_reports(tmp_path: Path) -> None:
    for path in INFERENCE_PERF.glob("*.json"):
        shutil.copy(path, tmp_path / f"old-{path.name}")
    summary = INFERENCE_PERF / "summary_lifecycle_metrics.json"
    found = compare(summary, tmp_path, code=3)  # A quarter failed.
    stated = json.loads(summary.read_text())["successes"]["latency"]["time_to_first_token"]["mean"]
    assert change(found, "ttft.mean")["new"] == stated
    assert change(found, "error_rate")["new"] == 0.25


def test_markdown_keeps_a_models_name_as_text(tmp_path: Path) -> None:
    base = save_run(tmp_path / "base", timings(1))
    new = save_run(tmp_path / "new", timings(2, 1.3), model="`@all\n| <b>")
    lines = inferometer("compare", base, new, "--markdown", code=3).stdout.splitlines()
    assert lines[0].startswith("**Regression")
    assert {line.count("|") for line in lines if line.startswith("|")} == {7}
    assert lines[-1].startswith("- Warning: `The model differs")
    assert lines[-1].count("`") == 2


def test_the_table_fits_80_columns_with_each_verdict_beside_its_metric(tmp_path: Path) -> None:
    base = save_run(tmp_path / "base", timings(1), timings(2))
    new = save_run(tmp_path / "new", timings(3), timings(4, 1.5))
    text = inferometer("compare", base, new, code=3).stdout
    assert max(map(len, text.splitlines())) <= 80
    first, second = text.split("\nStage ")[1:]
    assert re.search(r"^error_rate .* within 5%$", first, re.MULTILINE)
    assert re.search(r"^tokens_per_user.median .* WORSE$", second, re.MULTILINE)


def test_real_runs_show_a_slower_server_and_another_workload() -> None:
    flags = ("--server.type", "sim", "--concurrency", 20, "--requests", 100, "--output-len", 2)
    base = run(*flags, "--server.sim.time_to_first_token", "100ms")
    new = run(*flags, "--server.sim.time_to_first_token", "200ms", "--input-len", 256)
    text = " ".join(inferometer("compare", base.folder, new.folder, code=3).stdout.split())
    assert "prompts have 128.0 tokens on average in BASE, and 256.0 in NEW" in text
    assert "Result Regression" in text


@pytest.mark.parametrize(("content", "words"), [("{", "not valid JSON"), ("[1]", "holds no results")])
def test_a_file_that_is_no_result_is_named(content: str, words: str, tmp_path: Path) -> None:
    (tmp_path / "odd.json").write_text(content)
    assert f"odd.json: error: {words}" in inferometer("compare", INFERENCE_PERF, "odd.json", code=1).stderr


def repeats(name: str, slower: float, drifts: tuple[float, ...] = (0.97, 0.99, 1, 1.01, 1.03)) -> Path:
    Path(name).mkdir()
    for number, drift in enumerate(drifts):
        save_run(Path(name, str(number)), timings(f"{name} {number}", slower * drift, 200, 0, 0.02))
    return Path(name)


def test_several_runs_a_side_go_by_the_spread_between_them() -> None:
    base, new = repeats("base", 1), repeats("new", 1.1)
    found = compare(base, new, code=3)
    assert (found["base_runs"], change(found, "ttft.mean")["verdict"]) == (5, "worse")
    assert 0.03 < change(found, "ttft.mean")["low"] < 0.08
    listed = ("--base", *sorted(base.iterdir()), "--new", *sorted(new.iterdir()))
    assert json.loads(inferometer("compare", *listed, "--json", code=3).stdout) == found

    drifting = repeats("drifting", 1, (0.8, 0.9, 1.1, 1.25, 1.4))
    assert change(compare(base, drifting, code=0), "ttft.mean")["verdict"] == "unclear"
    assert "named twice" in inferometer("compare", "--base", base, base / "0", "--new", new, code=2).stderr
    save_run(new / "5", timings(1), model="other")
    assert "are not repeats" in inferometer("compare", base, new, code=1).stderr


def test_each_metric_has_its_tolerance_and_its_test_in_junit() -> None:
    base, new = repeats("base", 1), repeats("new", 1.1)
    Path("summary.md").write_text("Earlier step\n")
    flags = (
        "--tolerance",
        "20%,time_to_first_token=2%",
        "--tolerance",
        "ttft.p50=30%",
        "--junit",
        "out/gate.xml",
    )
    inferometer("compare", base, new, *flags, code=3, env={"GITHUB_STEP_SUMMARY": "summary.md"})
    suite = ElementTree.parse("out/gate.xml").getroot()[0]
    failed = [test.get("name") for test in suite if test.find("failure") is not None]
    assert failed == ["comparison", "ttft.mean", "ttft.p95", "ttft.p99"]
    assert (suite.get("failures"), suite.get("tests")) == ("4", str(len(suite)))
    assert Path("summary.md").read_text().startswith("Earlier step\n\n**Regression: 3 of")
    assert "is not compared" in inferometer("compare", base, new, "--tolerance", "ttft.p90=1%", code=2).stderr
