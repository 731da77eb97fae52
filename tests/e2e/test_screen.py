"""What a run prints: one screen, every table, or JSON."""

import json
import re
from pathlib import Path

import pytest
from support.made_up_runs import save_run, timings
from support.program import inferometer, shown_on_terminal
from support.runs import run
from support.sim import simulator

SHORT = ("--concurrency", 10, "--requests", 20, "--output-len", 3)
SIMULATED = ("--server.type", "sim", *SHORT)
BLOCK = "=== START_SUMMARY ==="


def test_the_result_leads_with_the_verdict_and_is_the_same_on_a_terminal() -> None:
    result = run(*SIMULATED)
    labels = ["Verdict", "Workload", "Load sent", "Latency (ms)", "Throughput", "Per user", "Reports"]
    places = [result.stdout.index(f"\n{label} ") for label in labels]
    assert places == sorted(places)
    assert places[0] == 0

    shown = shown_on_terminal("report", result.folder)
    assert re.sub(r"\r|\x1b\[\d+m", "", shown.decode()) == result.stdout


def test_stages_show_the_rate_sent_when_chance_moves_it_far_from_the_one_asked() -> None:
    settings = {"load.type": "poisson", "load.stages": [{"rate": 4, "duration": 1}] * 2, "load.interval": 0}
    result = run("--server.type", "sim", "--output-len", 3, "--seed", 1, settings=settings)
    assert re.search(r"Asked +Sent +Served", result.stdout)


def test_what_one_screen_leaves_out_of_a_large_run_is_in_full(tmp_path: Path) -> None:
    folder = save_run(tmp_path / "run", *(timings(stage, count=30, failures=0.2) for stage in range(60)))
    flags = ["report", folder, "--gpus", 8, "--slo", *(f"ttft.p{p} < 1ms" for p in range(50, 70))]
    screen, full = (
        inferometer(*flags, *more, code=3).stdout.rpartition("===\n")[2] for more in ([], ["--full"])
    )
    assert len(screen.splitlines()) <= 50
    assert max(map(len, (screen + full).splitlines())) <= 80
    for label in (
        "Verdict",
        "Targets",
        "Failures",
        "Time to first token",
        "Throughput",
        "Per GPU",
        "Reports",
    ):
        assert f"\n{label} " in screen
    assert screen.endswith("--full\n")
    assert re.search(r"^\.\.\. \d+ more\n(.*\n)*59 ", screen, re.MULTILINE)
    assert all(f"\n{stage} " in full for stage in range(60))
    assert full.count("FAIL") == 20


def test_json_is_all_that_is_printed_and_keeps_the_exit_code() -> None:
    result = run(*SIMULATED, "--json", "--slo", "ttft.p50 < 1ms", "--report.log_blocks", "true", code=3)
    stages = [{**result.report("stage_0"), "stage": 0}]
    assert json.loads(result.stdout) == {**result.summary, "stages": stages, "folder": str(result.folder)}
    assert inferometer("report", result.folder, "--json").stdout == result.stdout


def test_a_search_prints_its_answer_as_json() -> None:
    result = run("search", *SIMULATED, "--slo", "error_rate < 50%", "--max", 10, "--json")
    assert json.loads(result.stdout)["search"] == json.loads((result.folder / "search.json").read_text())


@pytest.mark.parametrize(
    ("config", "flags", "has_blocks"),
    [
        (None, ["--url", "URL"], False),
        (None, ["--url", "URL", "--report.log_blocks", "true"], True),
        (None, ["--server.base_url", "URL"], True),
        (None, ["--server.type", "mock"], True),
        ({"server": {"type": "vllm"}}, ["--url", "URL"], True),
        ({"server": {"type": "mock"}}, [], True),
        ({"server": {"type": "sim"}}, [], False),
        ({"report": {"log_blocks": False}}, ["--url", "URL"], False),
    ],
)
def test_a_run_that_could_be_inference_perfs_keeps_its_blocks(
    config: object, flags: list[str], has_blocks: bool
) -> None:
    Path("given.yaml").write_text(json.dumps(config))
    with simulator() as server:
        flags = [server.url if flag == "URL" else flag for flag in flags]
        result = run(*(["-c", "given.yaml"] if config else []), *flags, *SHORT)
        again = run("-c", result.folder / "config.yaml")
    for printed in (result.stdout, again.stdout, inferometer("report", result.folder).stdout):
        assert printed.startswith(BLOCK if has_blocks else "\nVerdict")
