"""Reports by label, adapter and URL, held against what the servers saw."""

import json
import re
import time
from collections import Counter
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import run

CLOSED_LOOP = ("--concurrency", 4, "--requests", 40)


def workload(label, weight, output):
    lengths = {"input_distribution": fixed(20), "output_distribution": fixed(output)}
    return {"label": label, "weight": weight, "type": "random", **lengths}


def fixed(tokens):
    return {"type": "fixed", "mean": tokens}


MIX = {"data.mix": [workload("short", 3, 2), workload("long", 1, 7)]}
ADAPTERS = {
    "load.lora_traffic_split": [{"name": "org/good", "split": 0.75}, {"name": "bad", "split": 0.25}],
    "server.model_name": "mock-model",
    "server.discover": False,
}


def as_asked(reply):
    if reply.body["model"] == "bad":
        reply.whole({"message": "no such adapter"}, status=500)
        return
    reply.start_stream()
    for _ in range(reply.body["max_tokens"]):
        reply.token(" word")
    reply.conclude(completion_tokens=reply.body["max_tokens"])


def table(result, heading):
    """The console's rows under a heading, as lists of cells."""
    rows = re.search(rf"^{heading} +Sent.*\n((?:\S.*\n)+)", result.stdout, re.MULTILINE)[1]
    return [row.split() for row in rows.splitlines()]


def test_each_label_has_its_own_figures():
    with mock_server(as_asked) as server:
        result = run("--url", server.url, *CLOSED_LOOP, settings=MIX)
    seen = Counter(request.body["max_tokens"] for request in server.requests)
    assert seen[2] > seen[7] > 0
    for label, tokens in (("short", 2), ("long", 7)):
        report = result.report(f"label_{label}")
        assert report["group"] == {"label": label}
        assert report["successes"]["count"] == seen[tokens]
        assert report["successes"]["output_tokens"]["total"] == tokens * seen[tokens]
    assert [row[:2] for row in table(result, "Workload")] == [["long", str(seen[7])], ["short", str(seen[2])]]


def test_an_adapters_files_hold_its_failures_and_its_share_of_the_rate():
    settings = {**ADAPTERS, "report.request_lifecycle.per_adapter_stage": True}
    with mock_server(as_asked) as server:
        result = run(
            "--url",
            server.url,
            "--rate",
            200,
            "--duration",
            0.2,
            "--output-len",
            2,
            settings=settings,
            code=3,
        )
    seen = Counter(request.body["model"] for request in server.requests)
    good, bad = result.report("adapter_org%2Fgood"), result.report("adapter_bad")
    assert (good["successes"]["count"], good["failures"]["count"]) == (seen["org/good"], 0)
    assert (bad["successes"]["count"], bad["failures"]["count"]) == (0, seen["bad"])
    assert result.report("adapter_bad_stage_0")["load_summary"]["requested_rate"] == pytest.approx(
        5 * seen["bad"]
    )
    assert [(row[0], row[4]) for row in table(result, "Adapter")] == [("bad", "100%"), ("org/good", "0%")]


def test_a_slow_url_shows_in_its_own_report():
    def slowly(reply):
        time.sleep(0.3)
        three_tokens(reply)

    with mock_server() as quick, mock_server(slowly) as slow:
        result = run("--url", f"{quick.url},{slow.url}", "--concurrency", 10, "--requests", 20)
    reports = [result.report("url_0"), result.report("url_1")]
    assert [report["group"]["url"] for report in reports] == [quick.url, slow.url]
    assert [report["successes"]["count"] for report in reports] == [len(quick.requests), len(slow.requests)]
    fastest = [report["successes"]["latency"]["time_to_first_token"]["min"] for report in reports]
    assert fastest[0] < 0.3 <= fastest[1]
    assert [row[0] for row in table(result, "URL")] == ["0", "1"]


def test_a_plain_run_has_no_groups():
    with mock_server() as server:
        result = run("--url", server.url, *CLOSED_LOOP)
    names = sorted(path.name.split("_")[0] for path in result.folder.glob("*_metrics.json"))
    assert names == ["stage", "summary"]


def test_the_warm_up_is_in_no_group_and_every_file_can_be_rebuilt():
    switches = {f"per_{kind}": True for kind in ("request", "label_stage", "adapter_stage", "url_stage")}
    settings = {**MIX, **ADAPTERS, "load.warmup.num_requests": 12, "report.request_lifecycle": switches}
    with mock_server(as_asked) as first, mock_server(as_asked) as second:
        result = run("--url", f"{first.url},{second.url}", *CLOSED_LOOP, settings=settings, code=3)
    assert len(first.requests) + len(second.requests) == 52
    assert result.summary["warmup"]["sent"] == 12
    assert len(result.report("per_request")) == 40
    for kind in ("label", "adapter", "url"):
        files = result.folder.glob(f"{kind}_*_stage_0_*")
        assert sum(json.loads(path.read_text())["load_summary"]["count"] for path in files) == 40

    inferometer("report", result.folder, "--out", "copy")
    live = {path.name: path.read_text() for path in result.folder.glob("*_metrics.json")}
    assert len(live) == 15
    assert {path.name: path.read_text() for path in Path("copy").glob("*_metrics.json")} == live
