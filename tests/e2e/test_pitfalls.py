"""Situations in which other benchmark tools have reported wrong figures, or none."""

import json
import time

import pytest
from support.few_ports import PORTS, has_namespaces, run_with_few_ports
from support.mock_server import mock_server, three_tokens
from support.plans import planned
from support.program import inferometer
from support.runs import run
from tokenizers import Tokenizer, models, pre_tokenizers, processors

ONE_AT_A_TIME = ("--concurrency", 1, "--requests")
PAUSE = 0.2

needs_namespaces = pytest.mark.skipif(not has_namespaces(), reason="needs a network namespace of its own")


def measure(script, *flags, requests=1, **options):
    with mock_server(script) as server:
        return run("--url", server.url, "--api.type", "chat", *ONE_AT_A_TIME, requests, *flags, **options)


def latency(result, name):
    return result.summary["successes"]["latency"][name]["mean"]


def delta(**members):
    return {"choices": [{"delta": members}]}


@pytest.fixture
def with_bos(tmp_path):
    """A tokenizer of whole words that puts a special token first."""
    words = ["<s>", "<unk>", "one", "two", "three", *(a + b for a in "bcdfghklmnprstvw" for b in "aeiou")]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(words[:2])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return tmp_path / "tokenizer.json"


def test_the_asked_and_the_servers_prompt_lengths_are_both_reported(with_bos):
    def count_otherwise(reply):
        reply.start_stream()
        reply.token(" one")
        reply.conclude(prompt_tokens=46, completion_tokens=1)

    with mock_server(count_otherwise) as server:
        result = run("--url", server.url, *ONE_AT_A_TIME, 1, "--tokenizer", with_bos, "--input-len", 40)
    (record,) = result.records
    assert len(Tokenizer.from_file(str(with_bos)).encode(server.requests[0].body["prompt"])) == 40
    assert (record["client_prompt_tokens"], record["usage"]["prompt_tokens"]) == (40, 46)
    assert "1 of 1 prompts have another length by the server's count" in result.said


def test_a_prompt_that_would_hold_only_bos_is_refused_with_the_minimum(with_bos):
    with mock_server() as server:
        result = run(
            "--url", server.url, *ONE_AT_A_TIME, 1, "--tokenizer", with_bos, "--input-len", 1, code=1
        )
    assert "the minimum is 2" in result.stderr
    assert server.requests == []


def test_a_reply_that_stops_early_has_its_own_length_and_not_the_one_asked():
    def stop_at_ten(reply):
        reply.start_stream()
        reply.token(" word" * 10)
        reply.event({"choices": [{"text": "", "finish_reason": "stop"}], "usage": {"completion_tokens": 10}})
        reply.end_stream()

    result = measure(stop_at_ten, "--output-len", 100)
    assert result.summary["successes"]["output_tokens"]["total"] == 10
    assert "1 of 1 replies were shorter than asked" in result.said


def test_extra_fields_keep_their_types_and_the_exact_body_can_be_seen():
    flags = ["--model", "m", "--api.extra_body", "{min_tokens: 1024, ignore_eos: true}", *ONE_AT_A_TIME, 1]
    with mock_server() as server:
        result = run("--url", server.url, *flags, "--report.request_lifecycle.per_request", "true")
    sent = result.records[0]["bodies"]["request"]
    assert json.loads(sent) == server.requests[0].body
    for body in (sent, json.dumps(planned(*flags)[0]["body"])):
        assert '"min_tokens": 1024' in body
        assert '"ignore_eos": true' in body


def test_each_count_of_output_says_where_it_came_from(with_bos):
    def without_usage(reply):
        reply.start_stream()
        reply.token(" one two")
        reply.conclude()

    by_server = measure(three_tokens)
    by_client = measure(without_usage, "--tokenizer", with_bos)
    by_nobody = measure(without_usage)
    assert "Output (server's count)" in by_server.stdout
    assert "Output (server's count)" not in by_client.stdout
    assert by_client.summary["successes"]["output_tokens"]["total"] == 2
    fallbacks = [r.summary["successes"]["client_fallback_requests"]["output"] for r in (by_server, by_client)]
    assert fallbacks == [0, 1]
    assert "1 of 1 replies have no token count" in by_nobody.said


@pytest.mark.parametrize(("discover", "asked"), [("true", ["/v1/models", "/metrics"]), ("false", [])])
def test_no_optional_route_is_a_precondition(discover, asked):
    with mock_server(models=None) as server:
        run("--url", server.url, "--model", "m", *ONE_AT_A_TIME, 1, "--server.discover", discover)
    assert [seen.path for seen in server.lookups] == asked


def test_ignore_eos_can_be_left_out_while_the_limit_stays():
    with mock_server() as server:
        result = run(
            "--url", server.url, *ONE_AT_A_TIME, 1, "--output-len", 7, "--server.ignore_eos", "false"
        )
    assert "ignore_eos" not in server.requests[0].body
    assert server.requests[0].body["max_tokens"] == result.records[0]["max_tokens"] == 7


def test_figures_of_a_few_survivors_stand_beside_the_failure_rate_and_their_number():
    result = measure(
        lambda r: r.whole(b"busy", status=503) if r.number % 10 else three_tokens(r), requests=20, code=3
    )
    assert "2 succeeded, 18 failed (90.0%)" in result.said
    assert result.summary["samples"]["time_to_first_token"]["count"] == 2
    (row,) = (line for line in result.stdout.splitlines() if line.startswith("Time to first token"))
    assert row.split()[-1] == "2"


def test_help_and_validate_fetch_nothing():
    with mock_server() as server:
        flags = ["--url", server.url, "--tokenizer", "acme/model", "--data.type", "shareGPT", "--rate", 1]
        assert "--url" in inferometer(*flags, "--help", env={"HF_ENDPOINT": server.url}).stdout
        inferometer("validate", *flags, env={"HF_ENDPOINT": server.url})
    assert (server.lookups, server.requests) == ([], [])


def test_only_events_with_output_are_timed():
    def padded(reply):
        reply.start_stream()
        reply.event(delta(role="assistant", content=""))
        reply.raw(b":\n\n: keep-alive\n\n")
        time.sleep(PAUSE)
        reply.token(" one")
        reply.token(" two")
        time.sleep(PAUSE)
        reply.conclude(prompt_tokens=7, completion_tokens=2)

    result = measure(padded, "--input-len", 7)
    (record,) = result.records
    first, last = record["chunk_ns"]
    assert latency(result, "time_to_first_token") >= PAUSE
    assert latency(result, "time_per_output_token") == pytest.approx((last - first) / 1e9)
    assert result.summary["samples"]["inter_token_latency"]["count"] == 1
    assert record["end_ns"] - last >= PAUSE * 1e9 - record["loop_lag_ns"]
    assert record["usage"] == {"prompt_tokens": 7, "completion_tokens": 2}


def test_reasoning_starts_the_clock_and_the_answer_has_a_metric_of_its_own():
    def think_first(reply):
        reply.start_stream()
        reply.event(delta(reasoning="hm"))
        time.sleep(PAUSE)
        reply.token(" one")
        reply.conclude(completion_tokens=2)

    result = measure(think_first)
    (record,) = result.records
    thought, answered = ((at - record["start_ns"]) / 1e9 for at in record["chunk_ns"])
    assert latency(result, "time_to_first_token") == pytest.approx(thought)
    assert latency(result, "time_to_first_answer_token") == pytest.approx(answered)
    assert answered >= PAUSE


def test_tpot_divides_by_tokens_and_not_by_chunks():
    def eight_a_chunk(reply):
        reply.start_stream()
        for chunk in range(1000):
            reply.token(" word" * 8)
            time.sleep(PAUSE if chunk == 500 else 0)
        reply.conclude(completion_tokens=8000)

    result = measure(eight_a_chunk)
    times = result.records[0]["chunk_ns"]
    span = (times[-1] - times[0]) / 1e9
    assert latency(result, "time_per_output_token") == pytest.approx(span / 7992)  # Without the first 8.
    assert latency(result, "inter_chunk_latency") == pytest.approx(span / 999)


def test_an_event_of_a_megabyte_and_one_cut_inside_a_character_are_read_whole():
    def awkward(reply):
        reply.start_stream()
        reply.token("x" * 1_000_000)
        for byte in 'data: {"choices": [{"text": "é你"}]}\r\n\r\n'.encode():
            reply.raw(bytes([byte]))
            time.sleep(0.001)
        reply.conclude(completion_tokens=2)

    (record,) = measure(awkward, "--report.request_lifecycle.per_request", "true").records
    large, cut = map(json.loads, record["bodies"]["chunk_events"])
    assert (large, cut) == (delta(content="x" * 1_000_000), {"choices": [{"text": "é你"}]})


def test_an_error_event_adds_no_latency_and_no_tokens():
    def fail_the_first(reply):
        if reply.number > 0:
            return three_tokens(reply)
        reply.start_stream()
        reply.token(" one")
        reply.event({"error": {"message": "the engine died"}})
        reply.event("[DONE]")
        return reply.end_stream()

    result = measure(fail_the_first, requests=2, code=3)
    summary = result.summary
    assert "the engine died" in result.records[0]["error"]["message"]
    assert (summary["failures"]["count"], summary["successes"]["output_tokens"]["total"]) == (1, 3)
    assert [summary["samples"][name]["count"] for name in ("time_to_first_token", "request_latency")] == [
        1,
        1,
    ]


@pytest.mark.parametrize("page", [b"", b"<html>502 Bad Gateway</html>"])
def test_a_stream_that_breaks_off_keeps_its_cause_and_its_last_bytes(page):
    def break_off(reply):
        reply.start_stream()
        for word in [" word"] * 200 + [" last"]:
            reply.token(word)
        if page:
            reply.raw(page)
            reply.end_stream()
        reply.close_connection = True

    (record,) = measure(break_off, code=4).records
    assert record["error"]["type"] == "ClientPayloadError"
    assert page.decode() in record["error"]["message"]
    assert record["received"].endswith('" last"}}]}\n\n' + page.decode())
    assert (len(record["chunk_ns"]), len(record["received"])) == (201, 2048)


def test_a_close_before_any_header_is_resent_only_on_a_reused_connection():
    def close_some(reply):
        if reply.number in (0, 2):
            reply.close_connection = True
        else:
            three_tokens(reply)

    records = measure(close_some, requests=3, code=3).records
    outcomes = [(record.get("error", {}).get("type"), record.get("resends", 0)) for record in records]
    assert outcomes == [("ServerDisconnectedError", 0), (None, 0), (None, 1)]


@needs_namespaces
def test_a_burst_past_the_port_range_waits_and_loses_no_request():
    records = run_with_few_ports(PAUSE, "--concurrency", 3 * PORTS, "--requests", 3 * PORTS).records
    assert [record["outcome"] for record in records] == ["success"] * 3 * PORTS
    waited = [record for record in records if record.get("lacked_socket")]
    assert len(waited) >= PORTS
    assert max(record["sent_ns"] - record["due_ns"] for record in waited) >= PAUSE * 1e9


@needs_namespaces
def test_streams_past_the_port_range_fail_as_the_clients_limit():
    flags = ["--concurrency", 2 * PORTS, "--requests", 2 * PORTS, "--load.connect_timeout", 0.2]
    result = run_with_few_ports(1.5, *flags)
    errors = [record["error"] for record in result.records if "error" in record]
    assert {error["type"] for error in errors} == {"ClientLimitError"}
    assert all("ports" in error["message"] for error in errors)


def test_a_reply_without_a_choice_is_a_failure():
    with mock_server(lambda reply: reply.whole({"choices": []})) as server:
        (record,) = run("--url", server.url, "--concurrency", 1, "--requests", 1, code=4).records
    assert record["error"]["type"] == "ContentTypeError"


def test_usage_of_zero_beside_text_is_no_count():
    body = {"choices": [{"text": "Hi"}], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    with mock_server(lambda reply: reply.whole(body)) as server:
        (record,) = run("--url", server.url, "--concurrency", 1, "--requests", 1).records
    assert record.get("usage", {}) == {}


def test_a_redirect_names_where_it_leads():
    headers = {"Location": "/v2/completions?token=private"}
    with mock_server(lambda reply: reply.whole({}, status=307, headers=headers)) as server:
        (record,) = run("--url", server.url, "--concurrency", 1, "--requests", 1, code=4).records
    assert record["error"] == {
        "type": "HTTP Error 307",
        "message": "the server redirects to /v2/completions {}",
    }
