"""`report --as guidellm` against guidellm's own weighted statistics, on the same requests."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.program import inferometer
from support.runs import run

PYTHON = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "guidellm/bin/python"
SUMMARIZE = """
import json, sys
from guidellm.schemas import DistributionSummary
print(DistributionSummary.from_values([tuple(pair) for pair in json.load(sys.stdin)]).model_dump_json())
"""


def test_time_per_output_token() -> None:
    lengths = {"type": "uniform", "min": 2, "max": 40}
    settings = {"data.type": "random", "data.output_distribution": lengths, "api.streaming": True}
    load = ("--concurrency", 50, "--requests", 300, "--input-len", 16)
    result = run("--server.type", "sim", *load, settings=settings)
    inferometer("report", result.folder, "--as", "guidellm")
    ours = json.loads((result.folder / "summary_as_guidellm.json").read_text())["latency_ms"]

    pairs = []
    for record in result.records:
        tokens = record["usage"]["completion_tokens"]
        pairs.append(((record["chunk_ns"][-1] - record["start_ns"]) / 1e6 / tokens, tokens))
    printed = subprocess.check_output([PYTHON, "-c", SUMMARIZE], input=json.dumps(pairs), text=True)
    theirs = json.loads(printed)
    assert ours["time_per_output_token"]["mean"] == pytest.approx(theirs["mean"])
    for our_key, their_key in {
        "p1": "p01",
        "p25": "p25",
        "p50": "p50",
        "p95": "p95",
        "p99.9": "p999",
    }.items():
        assert ours["time_per_output_token"][our_key] == pytest.approx(theirs["percentiles"][their_key])
