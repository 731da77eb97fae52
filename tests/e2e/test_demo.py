import csv

from support.program import ROOT, shown_on_terminal
from support.runs import run

FAST = {"load.trace.speed": 200}


def test_the_demo_replays_every_row_with_its_lengths_and_prints_the_tables():
    result = run("demo", settings=FAST)
    with (ROOT / "data/azure_conv_1000.csv").open() as file:
        rows = [(int(row["ContextTokens"]), int(row["GeneratedTokens"])) for row in csv.DictReader(file)]
    assert [(r["usage"]["prompt_tokens"], len(r["chunk_ns"])) for r in result.records] == rows
    assert "CC BY 4.0" in result.stderr
    assert "Profile: An estimate" in result.stderr
    assert "TTFT" in result.stdout
    assert len(result.stdout.splitlines()) <= 50


def test_a_terminal_gets_a_progress_bar_and_no_json():
    flags = ("--server.type", "sim", "--concurrency", 1, "--requests", 1)
    shown = shown_on_terminal(*flags, with_stderr=True)
    assert b"] 0 s: 0 of 1 done, 1 in flight" in shown
    assert b"TTFT" in shown
    assert b"START_SUMMARY" not in shown
