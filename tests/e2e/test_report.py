"""`inferometer report`, on a stored run."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
import zstandard
from support.mock_server import mock_server
from support.program import BINARY, ROOT, inferometer
from support.runs import OFFLINE
from support.runs import run as run_load

SUMMARY = "summary_lifecycle_metrics.json"


@pytest.fixture
def run():
    return Path(shutil.copytree(ROOT / "tests/fixtures/run-v1", "run"))


def test_the_summary_is_saved_and_printed_between_markers(run):
    printed = inferometer("report", run).stdout
    block = printed.split("=== START_SUMMARY ===")[1].split("=== END_SUMMARY ===")[0]
    assert json.loads(block) == json.loads((run / SUMMARY).read_text())
    assert "1 x 429 - Rate Limit: slow down" in printed


def test_a_stored_run_gets_its_sustained_rate_and_cost():
    # 20 a second for 2 s, each of two tokens in 1 s, at 3.6 an hour.
    inferometer("report", ROOT / "tests/fixtures/run-v1-drain", "--out", "again")
    summary = json.loads(Path("again", SUMMARY).read_text())
    assert summary["throughput"]["basis"] == "sustained"
    assert summary["throughput"]["requests_per_sec"] == pytest.approx(20, rel=0.02)
    assert summary["cost"]["per_million_output_tokens"] == pytest.approx(25, rel=0.02)
    assert summary["successes"]["throughput"]["requests_per_sec"] == pytest.approx(40 / 2.95, rel=0.02)


def test_a_stored_search_without_a_long_run_keeps_its_answer_unconfirmed():
    inferometer("report", ROOT / "tests/fixtures/run-v1-search", "--out", "again")
    found = json.loads(Path("again/search.json").read_text())
    assert (found["outcome"], found["best"]["value"], found["best"]["confirmed"]) == ("at_max", 2, False)


def test_out_leaves_the_run_as_it_was(run):
    inferometer("report", run / "run.json", "--out", "copy")
    assert Path("copy", SUMMARY).exists()
    assert sorted(path.name for path in run.iterdir()) == ["records.jsonl.zst", "run.json"]


def test_a_torn_log_is_used_with_a_warning(run):
    log = run / "records.jsonl.zst"
    log.write_bytes(log.read_bytes()[:-20])
    warnings = inferometer("report", run).stderr
    assert "ends in the middle of a write" in warnings
    assert "holds 1 of stage 0's 3 records" in warnings


def test_a_doubled_log_is_refused(run):
    log = run / "records.jsonl.zst"
    log.write_bytes(log.read_bytes() * 2)
    for command in (["report", run], ["report", run, "--out", "copy"], ["compare", run, run]):
        assert "holds 6 records of stage 0, but the run wrote 3" in inferometer(*command, code=1).stderr


@pytest.mark.parametrize("fixture", ["run-v1", "run-v1-accuracy"])
def test_a_halved_log_does_not_replace_good_reports(fixture):
    run = Path(shutil.copytree(ROOT / "tests/fixtures" / fixture, "run"))
    inferometer("report", run)
    log = run / "records.jsonl.zst"
    lines = (
        zstandard.ZstdDecompressor()
        .stream_reader(log.read_bytes(), read_across_frames=True)
        .read()
        .splitlines(True)
    )
    log.write_bytes(zstandard.compress(b"".join(lines[: len(lines) // 2])))
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    assert "has lost records" in inferometer("report", run, code=1).stderr
    assert {path: path.read_bytes() for path in run.rglob("*.*")} == before
    inferometer("report", run, "--out", "rest")
    assert Path("rest/report.html").exists()


def test_a_page_of_several_runs_moves_the_users_own_aside(run):
    Path("both").mkdir()
    Path("both/report.html").write_text("mine")
    result = inferometer("report", run, shutil.copytree(run, "other"), "--out", "both")
    assert "moved report.html" in result.stderr
    assert Path("both/earlier-1/report.html").read_text() == "mine"


def test_a_servers_text_steers_no_terminal_from_any_output():
    hostile = "a\x9b31m\u202e\u200f\u2066\u2028\x7fz"

    def script(reply):
        if reply.number % 2:
            return reply.whole(json.dumps({"error": hostile}, ensure_ascii=False).encode(), status=500)
        reply.start_stream()
        reply.raw(
            f'data: {{"choices": [{{"text": "{hostile}", "finish_reason": "{hostile}"}}]}}\n\n'.encode()
        )
        return reply.conclude(completion_tokens=1, note=hostile)

    with mock_server(script, models=[{"id": hostile}]) as server:
        flags = ("--url", server.url, "--concurrency", 1, "--requests", 4)
        result = run_load(*flags, "--report.request_lifecycle.per_request", "true", code=None)
        texts = [result.stdout, result.stderr, inferometer("plan", *flags, env=OFFLINE).stdout]
    texts.append(inferometer("report", result.folder, "--csv", "--as", "vllm").stdout)
    texts.append(inferometer("compare", result.folder, result.folder, "--format", "json", code=None).stdout)
    texts += [path.read_text() for path in result.folder.iterdir() if path.suffix != ".zst"]
    assert not any((set(hostile) - set("a31mz")) & set(text) for text in texts)
    assert json.loads((result.folder / "run.json").read_text())["model"] == hostile


def test_a_newer_format_is_refused(run):
    (run / "run.json").write_text('{"format_version": 99}')
    assert "run/run.json: error: has format version 99" in inferometer("report", run, code=1).stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_tables_alone(run, no_color, coloured):
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([BINARY, "report", run], stdout=terminal, env=env, check=True, timeout=60)
    printed = b""
    while b"Reports" not in printed:
        printed += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"===" not in printed
    assert (b"\x1b[" in printed) == coloured
