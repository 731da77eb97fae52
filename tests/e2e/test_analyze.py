"""--analyze and -u, on inference-perf's reports and on ours."""

import json
import shutil
from pathlib import Path

from PIL import Image
from support.program import ROOT, inferometer
from support.runs import run

THEIRS = ROOT / "tests/fixtures/inference-perf-0.7.0"
STAGE = "stage_0_lifecycle_metrics.json"
BY_RATE = {"latency_vs_qps": 3, "throughput_vs_qps": 3, "goodput_vs_qps": 2, "throughput_vs_latency": 3}
BY_LEVEL = {"latency_vs_concurrency": 3, "throughput_vs_concurrency": 3, "throughput_vs_latency": 3}


def panels(folder: Path | str) -> dict[str, float]:
    found = {}
    for path in Path(folder).glob("*.png"):
        with Image.open(path) as image:
            assert image.height == 600
            assert (0x25, 0x63, 0xEB) in {rgb for _, rgb in image.convert("RGB").getcolors(1 << 24) or []}
            found[path.stem] = image.width / 700
    return found


def test_charts_of_each_folder_and_of_all_together() -> None:
    theirs = shutil.copytree(THEIRS, "it's `theirs`")
    flags = ("--server.type", "sim", "--concurrency", 2, "--requests", 4, "--output-len", 3)
    ours = run(*flags, "--api.streaming", "true").folder
    printed = inferometer("--analyze", theirs, ours, "-u", "all").stdout
    assert panels(theirs) == BY_RATE
    assert panels(ours) == BY_LEVEL
    assert {path.stem for path in Path("all").glob("*.png")} == {*BY_RATE, *BY_LEVEL}
    legend = json.loads(Path("all/analyzed_reports_legend.json").read_text())
    assert legend == {"Report 1": theirs, "Report 2": str(ours)}
    assert "all/latency_vs_qps.png\n" in printed


def test_prefixes_are_runs_but_adapters_are_not() -> None:
    report = json.loads((THEIRS / STAGE).read_text())
    report["successes"] = {"latency": report["successes"]["latency"]}
    for name in ("a-" + STAGE, "a-adapter_x_" + STAGE, "a-stage_0_session_lifecycle_metrics.json"):
        Path(name).write_text(json.dumps(report), encoding="utf-16")
    assert inferometer("-a", ".").stdout == "./a-latency_vs_qps.png\n"


def test_a_bad_file_or_folder_does_not_stop_the_rest() -> None:
    shutil.copytree(THEIRS, "good")
    Path("good/stage_1_lifecycle_metrics.json").write_text("[" * 100_000)
    Path("good/stage_2_lifecycle_metrics.json").write_text('{"successes": {}}')
    Path("empty").mkdir()
    errors = inferometer("-a", "empty", "missing", "good", code=1).stderr
    assert "stage_1_lifecycle_metrics.json: warning: left out of the charts: not valid JSON" in errors
    assert 'has no "load_summary.achieved_rate"' in errors
    assert "empty: error: holds no usable stage_N_lifecycle_metrics.json" in errors
    assert "missing: error: cannot read the folder" in errors
    assert panels("good") == BY_RATE


def test_without_gnuplot_it_says_what_to_install() -> None:
    shutil.copytree(THEIRS, "theirs")
    assert "gnuplot-nox" in inferometer("-a", "theirs", code=1, env={"PATH": "/nonexistent"}).stderr


def test_without_a_folder_it_runs_the_benchmark() -> None:
    flags = ("--server.type", "sim", "--concurrency", 1, "--requests", 1)
    assert run("-a", *flags).summary["successes"]["count"] == 1
