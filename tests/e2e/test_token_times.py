"""TTFT, TPOT and ITL where a stream does not show every token, and where we ourselves wait."""

import json
import time

import pytest
import zstandard
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import run

pytestmark = pytest.mark.engine

STEP = 0.04
LOAD = ("--model", "mock-model", "--concurrency", 3, "--requests", 3, "--input-len", 8)


def paced(texts, **usage):
    """A token each step. One whose text is None is not sent."""

    def script(reply):
        reply.start_stream()
        start = time.monotonic()
        for number, text in enumerate(texts, 1):
            time.sleep(max(start + number * STEP - time.monotonic(), 0))
            if text is not None:
                reply.token(text)
        reply.conclude(completion_tokens=len(texts), **usage)

    return script


def measure(script, *flags, tokens=21, **options):
    with mock_server(script) as server:
        return run("--url", server.url, *LOAD, "--output-len", tokens, *flags, **options)


def latency(result, name, statistic="median"):
    stats = result.summary["successes"]["latency"][name]
    return stats and stats[statistic]


def reasons(result):
    return {reason["code"]: reason["message"] for reason in result.summary["validity"]["reasons"]}


@pytest.mark.parametrize("api", ["completion", "chat"])
def test_tokens_with_empty_text_are_timed(api):
    result = measure(paced([""] * 5 + [" the", "", ""] * 2 + [""] * 10), "--api.type", api)
    assert latency(result, "time_per_output_token") == pytest.approx(STEP, rel=0.15)
    assert latency(result, "inter_token_latency") == pytest.approx(STEP, rel=0.25)
    assert latency(result, "time_to_first_token") < 4 * STEP
    assert all(record["chunk_tokens"] == [1] * 21 for record in result.records)


def test_a_log_whose_chunks_are_only_those_with_text_is_corrected():
    result = measure(paced([" the"] * 3 + [""] * 18))
    live = latency(result, "time_per_output_token")
    records = result.records
    for record in records:
        del record["paced_from"], record["textless_chunks"]
        record["blank_chunk_ns"] = record["chunk_ns"][3:] + record["blank_chunk_ns"]
        record |= {"chunk_ns": record["chunk_ns"][:3], "chunk_tokens": [7, 7, 7]}
    lines = "".join(json.dumps(record) + "\n" for record in records)
    (result.folder / "records.jsonl.zst").write_bytes(zstandard.compress(lines.encode()))
    (result.folder / "summary_lifecycle_metrics.json").unlink()
    inferometer("report", result.folder)
    assert latency(result, "time_per_output_token") == live == pytest.approx(STEP, rel=0.15)


def test_hidden_reasoning_counts_as_output_and_is_left_out_of_the_pace():
    result = measure(paced([None] * 10 + [" the"] * 11, completion_tokens_details={"reasoning_tokens": 10}))
    assert result.summary["successes"]["output_tokens"]["mean"] == 21
    assert latency(result, "time_per_output_token") == pytest.approx(STEP, rel=0.15)
    assert latency(result, "inter_token_latency", "mean") == pytest.approx(STEP, rel=0.15)
    assert not {"chunks_buffered", "tokens_unseen"} & set(reasons(result))


def test_tokens_that_may_have_come_at_any_time_give_no_pace():
    result = measure(paced([None] * 15 + [" the"] * 6))
    assert latency(result, "time_per_output_token") is latency(result, "inter_token_latency") is None
    assert latency(result, "inter_chunk_latency") == pytest.approx(STEP, rel=0.3)
    assert "3 of 3 requests" in reasons(result)["tokens_unseen"]


def test_a_reply_that_a_buffer_held_back_meets_no_target_on_its_pace():
    def held_back(reply):
        time.sleep(0.3)
        event = b'data: {"choices": [{"text": " the"}]}\n\n'
        reply.whole(event * 21 + b'data: {"usage": {"completion_tokens": 21}}\n\ndata: [DONE]\n\n')

    result = measure(held_back, settings={"report.thresholds": ["tpot.p50 < 10ms"]}, code=3)
    assert latency(result, "time_per_output_token") is latency(result, "inter_token_latency") is None
    assert "chunks_buffered" in reasons(result)


@pytest.mark.parametrize(("status", "server_type"), [(429, "vllm"), (503, "vllm"), (529, "dynamo")])
def test_waits_after_a_refusal_are_reported_apart(status, server_type):
    def refuse_at_first(reply):
        if reply.number < 3:
            reply.whole({"error": "busy"}, status=status, headers={"Retry-After": 1})
        else:
            three_tokens(reply)

    result = measure(refuse_at_first, "--load.rate_limit_retries", 1, "--server.type", server_type, tokens=3)
    assert latency(result, "time_to_first_token", "max") <= latency(result, "request_latency", "max") < 0.8
    assert result.summary["client"]["retry_wait"]["min"] >= 1
    assert result.summary["load_summary"]["throttled_requests"] == 3
    assert "The run was throttled" in reasons(result)["throttled"]
    assert all(record["end_ns"] - record["due_ns"] >= 1e9 for record in result.records)


def test_a_short_stage_that_one_retry_draws_out_has_its_whole_run_rate():
    def refuse_the_first(reply):
        if reply.number == 0:
            reply.whole({"error": "busy"}, status=429, headers={"Retry-After": 1})
        else:
            three_tokens(reply)

    summary = measure(refuse_the_first, "--load.rate_limit_retries", 1, tokens=3).summary
    assert summary["throughput"]["requests_per_sec"] == pytest.approx(3 / summary["benchmark_time_seconds"])


@pytest.mark.parametrize(("tokens_first", "retries"), [(0, 1), (1, 0)])
def test_a_refusal_inside_a_stream_is_retried_unless_output_had_begun(tokens_first, retries):
    def refuse_inside(reply):
        if reply.number >= 3:
            return three_tokens(reply)
        reply.start_stream()
        for _ in range(tokens_first):
            reply.token(" one")
        reply.event({"error": {"message": "The request queue is full.", "code": 503}})
        return reply.end_stream()

    result = measure(refuse_inside, "--load.rate_limit_retries", 1, tokens=3, code=0 if retries else 4)
    assert [record.get("retries", 0) for record in result.records] == [retries] * 3


def test_a_total_that_puts_the_output_over_its_limit_is_named():
    result = measure(paced([" the"] * 5, prompt_tokens=8, total_tokens=33), tokens=5)
    assert result.summary["successes"]["output_tokens"]["mean"] == 25
    assert "long_outputs" in reasons(result)


def test_another_error_status_is_not_retried_as_overload():
    result = measure(lambda reply: reply.whole({}, status=500), "--load.rate_limit_retries", 1, code=4)
    assert [record.get("retries", 0) for record in result.records] == [0] * 3


@pytest.mark.parametrize("ping", [b": ping\n\n", b'event: ping\ndata: {"type": "ping"}\n\n', b"\n"])
def test_a_stream_of_pings_stalls(ping):
    def only_ping(reply):
        reply.start_stream()
        while not reply.server.stopping.wait(0.05):
            reply.raw(ping)

    result = measure(only_ping, "--load.stall_timeout", 0.5, code=4)
    assert {record["error"]["type"] for record in result.records} == {"TimeoutError"}


def test_an_endless_stream_is_cut_off():
    def endless(reply):
        reply.start_stream()
        while True:
            reply.token(" more")

    result = measure(endless, tokens=16, code=4)
    assert {record["error"]["type"] for record in result.records} == {"ReplyTooLarge"}
    assert max(len(record["chunk_ns"]) for record in result.records) < 5000
