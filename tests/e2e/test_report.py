"""`inferometer report`, on a stored run."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from support.program import BINARY, ROOT, inferometer

SUMMARY = "summary_lifecycle_metrics.json"


@pytest.fixture
def run():
    return Path(shutil.copytree(ROOT / "tests/fixtures/run-v1", "run"))


def test_the_summary_is_saved_and_printed_between_markers(run):
    printed = inferometer("report", run).stdout
    block = printed.split("=== START_SUMMARY ===")[1].split("=== END_SUMMARY ===")[0]
    assert json.loads(block) == json.loads((run / SUMMARY).read_text())
    assert "1 x 429 - Rate Limit: slow down" in printed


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
