"""report.html, as headless Chromium shows it."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from support.browser import Browser, browser
from support.mock_server import Reply, mock_server, three_tokens
from support.program import ROOT, inferometer
from support.runs import run

HOSTILE = "</script></title></pre>'\"><img src=x onerror=alert(1)><script>alert(2)</script><!--&lt;"
LENGTHS = ("--input-len", 20, "--output-len", 4)
LOAD_CHARTS = [
    "Time to first token ms",
    "Time per output token ms",
    "Request latency ms",
    "Output for each user tokens/s",
]


@pytest.fixture(scope="module")
def page() -> Iterator[Browser]:
    with browser() as opened:
        yield opened


def show(page: Browser, folder: Path, **options: Any) -> None:
    path = folder / "report.html"
    page.open(path, **options)
    assert page.requests() == [path.resolve().as_uri()]
    assert page.complaints() == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    inked = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(byte => byte > 0)"
    assert page.evaluate(f"[...document.querySelectorAll('canvas')].every({inked})")


def drawn(page: Browser, section: str, number: int = 0) -> Any:
    """A chart's lines by name, as Chart.js holds them."""
    chart = f"Chart.getChart(document.querySelectorAll('#{section} canvas')[{number}])"
    return dict(page.evaluate(f"{chart}.data.datasets.map(line => [line.label, line.data])"))


def two_stages(*flags: Any) -> Any:
    stages = [{"concurrency_level": level, "num_requests": 24} for level in (4, 12)]
    settings = {"server.type": "sim", "load.type": "concurrent", "load.stages": stages}
    return run(*flags, "--api.streaming", "true", settings=settings)


def test_the_page_opens_offline_and_agrees_with_the_json(page: Browser) -> None:
    result = two_stages(*LENGTHS)
    show(page, result.folder)
    assert page.texts("h2") == [
        "Latency against throughput",
        "Percentiles",
        "Why is the tail slow?",
        "Timeline",
        "Lengths",
        "Setup",
    ]
    assert page.texts("#latency-against-throughput figcaption") == LOAD_CHARTS
    assert page.texts("section > :first-child")[0] == page.texts(".verdict")[0]
    assert "48 succeeded, 0 failed" in page.texts(".verdict")[0]
    for number, point in enumerate(drawn(page, "latency-against-throughput")["p50"]):
        stage = result.report(f"stage_{number}")
        assert point["x"] == pytest.approx(stage["throughput"]["output_tokens_per_sec"], rel=1e-4)
        ttft = stage["successes"]["latency"]["time_to_first_token"]
        assert point["y"] == pytest.approx(1000 * ttft["median"], rel=1e-4)
    assert list(drawn(page, "percentiles")) == ["4 in flight", "12 in flight"]
    assert list(drawn(page, "timeline")) == ["offered", "sent", "succeeded"]
    assert page.texts("#lengths dd") == ["each has 20 tokens", "each has 4 tokens"]
    assert page.texts("#setup pre") == [(result.folder / "config.yaml").read_text()]
    assert "Permission is hereby granted" in page.texts("footer")[0]
    show(page, result.folder, width=380, scheme="dark")


def test_hostile_text_stays_text(page: Browser) -> None:
    def script(reply: Reply) -> None:
        if reply.number % 2:
            three_tokens(reply)
        else:
            reply.whole(HOSTILE.encode() + b"\xff\x00\x1b[2J", status=500)

    mix = [{"label": label, "type": "mock", "weight": 1} for label in (HOSTILE, "plain")]
    with mock_server(script, models=[{"id": HOSTILE}]) as server:
        Path("mix.json").write_text(json.dumps({"api": {"streaming": True}, "data": {"mix": mix}}))
        flags = ("--url", server.url, "--concurrency", 1, "--requests", 16, "--api-key", "sk-SECRET-KEY")
        result = run("-c", "mix.json", *flags, code=3)
    assert "SECRET-KEY" not in (result.folder / "report.html").read_text()
    named = result.folder.rename(HOSTILE.replace("/", ""))
    inferometer("report", named, ROOT / "tests/fixtures/run-v1", "--out", "both")
    for folder in (Path("both"), named):
        show(page, folder)
        assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]
        assert page.texts("#errors pre")[0].startswith(HOSTILE)
    assert page.texts("h1") == [HOSTILE]
    assert page.evaluate("document.title") == HOSTILE + " - inferometer"
    assert HOSTILE in page.texts("td")
    assert page.texts(".verdict > p")[0].startswith("Invalid")
    assert "8 failed (50.0%)" in page.texts(".verdict")[0]


def test_a_long_label_costs_its_table_no_figure(page: Browser) -> None:
    label = "questions about the quarterly report, " * 3 + "with sources"
    mix = [{"label": name, "type": "mock", "weight": 1} for name in (label, "short")]
    result = run("--concurrency", 24, "--requests", 24, settings={"server.type": "sim", "data.mix": mix})
    show(page, result.folder)
    rows = "[...document.querySelectorAll('tr')].map(row => [...row.cells].map(cell => cell.textContent))"
    cells = {row[0]: row[1:] for row in page.evaluate(rows) if row}
    assert cells["Workload"][-1] == "Request p99 ms"
    assert len(cells[label]) == len(cells["Workload"])


def test_a_run_in_which_nothing_succeeded_shows_no_latency(page: Browser) -> None:
    with mock_server(lambda reply: reply.whole({"error": {"message": "no GPU"}}, status=503)) as server:
        result = run("--url", server.url, "--concurrency", 1, "--requests", 3, code=4)
    show(page, result.folder)
    assert page.texts(".verdict > p") == ["Invalid: no request succeeded"]
    assert page.texts("h2") == ["Timeline", "Errors", "Setup"]
    assert page.texts("#errors pre") == ["no GPU"]


def test_several_runs_are_overlaid(page: Browser) -> None:
    for name, length in (("old", 4), ("new", 6)):
        Path(name).mkdir()
        two_stages("--input-len", 20, "--output-len", length).folder.rename(f"{name}/run")
    assert inferometer("report", "old/run", "new/run", "--out", "both").stdout == "both/report.html\n"
    show(page, Path("both"))
    lines = drawn(page, "latency-against-throughput")
    assert list(lines) == ["old/run", "old/run p99", "new/run", "new/run p99"]
    stage = json.loads(Path("new/run/stage_1_lifecycle_metrics.json").read_text())["successes"]
    assert lines["new/run"][1]["x"] == pytest.approx(stage["throughput"]["output_tokens_per_sec"], rel=1e-4)
    assert [(bar["x"], bar["y"]) for bar in drawn(page, "lengths", 1)["new/run"]] == [(6, 100)]
    assert "different workloads" in page.texts(".verdict")[0]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["b"], 2, "add --out DIR"),
        (["b", "--out", "a"], 1, "whose own report.html would be replaced"),
        (["./a/", "--out", "both"], 2, "named twice"),
        (["b", "--csv", "--out", "both"], 2, "one run at a time"),
    ],
)
def test_a_wrong_overlay_is_refused(flags: list[str], code: int, message: str) -> None:
    for name in "ab":
        shutil.copytree(ROOT / "tests/fixtures/run-v1", name)
    assert message in inferometer("report", "a", *flags, code=code).stderr
    assert not list(Path().rglob("report.html"))


def test_a_search_leads_with_its_answer(page: Browser) -> None:
    with mock_server() as server:
        load = ("--concurrency", 2, "--requests", 8, "--max", 4, "--load.interval", 0)
        result = run("search", "--url", server.url, *load, "--slo", "error_rate < 1%")
    found = json.loads((result.folder / "search.json").read_text())
    show(page, result.folder)
    assert page.texts(".verdict > p") == [found["message"]]
    assert page.texts(".verdict + .note") == [f"At {found['best']['value']} in flight:"]
    assert page.texts("#points-tried td:nth-child(2)") == [str(point["value"]) for point in found["points"]]


def test_server_metrics_are_drawn_again_from_the_folder(page: Browser) -> None:
    result = run("-c", ROOT / "examples/server_metrics.yaml")
    inferometer("report", result.folder, "--out", "again")
    assert Path("again/report.html").read_bytes() == (result.folder / "report.html").read_bytes()
    show(page, Path("again"))
    gauges = json.loads((result.folder / "server_metrics.json").read_text())["gauges"]
    running = next(gauge["values"] for gauge in gauges if gauge["name"] == "num_requests_running")
    assert [point["y"] for point in drawn(page, "server-metrics")["Running"]] == running
    assert page.texts("#server-metrics td:first-child") == ["0", "1"]


def test_replies_that_break_their_constraint_stand_in_the_verdict(page: Browser) -> None:
    def script(reply: Reply) -> None:
        reply.start_stream()
        reply.token(HOSTILE if reply.number else "yes")
        reply.event({"choices": [{"finish_reason": "stop"}]})
        reply.end_stream()

    settings = {"api.structured_output": {"choice": ["yes", "no"], "style": "guided"}}
    with mock_server(script) as server:
        result = run("--url", server.url, "--concurrency", 1, "--requests", 4, settings=settings, code=3)
    show(page, result.folder)
    assert "4 constrained: 1 valid (25.0%), 3 invalid" in page.texts(".verdict")[0]
    assert HOSTILE[:40] in page.texts("#structured-output")[0]
