"""Servers that flatter themselves, under default settings."""

import itertools
import json
import time
from pathlib import Path

import pytest
from support.mock_server import Reply, mock_server, three_tokens
from support.program import inferometer
from support.runs import Run, run
from support.sim import simulator

FEW = ("--concurrency", 2, "--requests", 40, "--output-len", 3)


def codes(report: dict) -> list[str]:
    return [reason["code"] for reason in report["validity"]["reasons"]]


def test_throughput_and_cost_leave_out_the_ramp_and_the_drain() -> None:
    with simulator("--time-to-first-token", "100ms", "--inter-token-latency", "100ms") as sim:
        load = ("--rate", 20, "--duration", 4, "--output-len", 20, "--report.hourly_price", 1.44)
        result = run(
            "--url",
            sim.url,
            *load,
            "--load.arrival",
            "even",
            settings={"report.thresholds": ["requests_per_sec > 19"]},
        )
    summary = result.summary
    assert summary["throughput"]["basis"] == "sustained"
    assert summary["throughput"]["output_tokens_per_sec"] == pytest.approx(400, rel=0.05)
    assert summary["cost"]["per_million_output_tokens"] == pytest.approx(1, rel=0.05)
    assert summary["successes"]["throughput"]["requests_per_sec"] == pytest.approx(13.3, rel=0.1)
    assert "prompt tok/s, sustained" in result.said
    assert "Served, sustained" in (result.folder / "report.html").read_text()


def test_a_hosted_apis_cost_is_by_the_token() -> None:
    def script(reply: Reply) -> None:
        reply.start_stream()
        reply.token(" one")
        reply.conclude(prompt_tokens=100, completion_tokens=3, prompt_tokens_details={"cached_tokens": 10})

    prices = {"report.token_prices": {"input": 2, "cached_input": 0.5, "output": 10}}
    with mock_server(script) as server:
        result = run("--url", server.url, *FEW, "--input-len", 100, settings=prices)
        both = run("--url", server.url, *FEW, "--report.hourly_price", 1, settings=prices, code=1)
    assert result.summary["cost"]["per_million_requests"] == pytest.approx(90 * 2 + 10 * 0.5 + 3 * 10)
    assert "cannot go with report.hourly_price" in both.stderr
    inferometer("report", result.folder, "--out", "again")
    assert Run(Path("again")).summary["cost"] == result.summary["cost"]


def test_a_server_that_truncates_prompts_is_found_without_a_tokenizer() -> None:
    def script(reply: Reply) -> None:
        reply.start_stream()
        reply.token(" one")
        reply.conclude(prompt_tokens=512, completion_tokens=3)

    with mock_server(script) as server:
        assert "prompts_truncated" in codes(
            run("--url", server.url, *FEW, "--input-len", 2000, code=3).summary
        )
        assert "prompts_truncated" not in codes(run("--url", server.url, *FEW, "--input-len", 520).summary)


def test_japanese_prompts_are_not_taken_as_truncated_for_want_of_a_tokenizer(tmp_path: Path) -> None:
    def script(reply: Reply) -> None:
        reply.start_stream()
        reply.token(" one")
        reply.conclude(prompt_tokens=len(reply.body["prompt"]) // 3, completion_tokens=3)

    (tmp_path / "rows.jsonl").write_text(json.dumps({"prompt": "\u4eba\u5de5\u77e5\u80fd\u306f" * 200}))
    with mock_server(script) as server:
        result = run("--url", server.url, *FEW, "--dataset", "rows.jsonl", "--api.type", "completion")
    assert "prompts_truncated" not in codes(result.summary)


@pytest.mark.parametrize("streams", [True, False])
def test_empty_replies_pass_no_gate(streams: bool) -> None:
    def empty(reply: Reply) -> None:
        if not streams:
            return reply.whole({"choices": [{"text": "", "finish_reason": "stop"}]})
        reply.start_stream()
        return reply.conclude(completion_tokens=0)

    settings = {"report.thresholds": ["latency.p95 < 10s"], "api.streaming": streams}
    with mock_server(empty) as server:
        result = run("--url", server.url, *FEW, "--no-strict", settings=settings, code=3)
    assert codes(result.summary)[0] == "empty_replies"
    assert "in a run that is invalid" in result.said

    with mock_server() as server:
        base = run("--url", server.url, *FEW)
    found = json.loads(inferometer("compare", base.folder, result.folder, "--format", "json", code=3).stdout)
    assert found["invalid"] == ["NEW is invalid [empty_replies]."]
    if streams:
        assert [one["verdict"] for one in found["changes"] if one["figure"] == "output_tokens_per_sec"] == [
            "worse"
        ]


def test_compare_does_not_pass_a_server_that_has_stopped_streaming() -> None:
    def whole(reply: Reply) -> None:
        reply.whole(
            {"choices": [{"text": " a b c", "finish_reason": "length"}], "usage": {"completion_tokens": 3}}
        )

    with mock_server() as before, mock_server(whole) as after:
        base, new = (run("--url", server.url, *FEW).folder for server in (before, after))
    assert "NEW's replies came whole" in inferometer("compare", base, new, "--markdown", code=3).stdout


def test_one_failing_replica_makes_the_run_invalid() -> None:
    turns = itertools.count()

    def flaky(reply: Reply) -> None:
        reply.whole({"error": "busy"}, status=500) if next(turns) % 6 == 0 else three_tokens(reply)

    with mock_server() as sound, mock_server(flaky) as other:
        urls = {"url": f"{sound.url},{other.url}"}
        result = run("--concurrency", 2, "--requests", 120, "--output-len", 3, settings=urls, code=3)
    assert "many_failures" not in codes(result.report("url_0"))
    assert result.report("url_1")["validity"]["verdict"] == "invalid"
    assert result.summary["validity"]["reasons"][0]["message"].startswith(f"URL {other.url}: 10 of 60")


def test_one_request_that_hangs_does_not_set_the_rate() -> None:
    def script(reply: Reply) -> None:
        time.sleep(0.02)
        reply.hang() if reply.number == 90 else three_tokens(reply)

    with mock_server(script) as server:
        load = ("--rate", 100, "--duration", 1, "--load.arrival", "even", "--load.request_timeout", 3)
        summary = run("--url", server.url, *load, "--output-len", 3, "--no-strict").summary
    assert summary["throughput"]["requests_per_sec"] == pytest.approx(99, rel=0.15)
    assert summary["successes"]["throughput"]["requests_per_sec"] < 30
