import json
import signal
import subprocess
import time

import grpc
import pytest
from support.mock_server import mock_server
from support.otlp import CONTENT, PROTOCOLS, Refusal, attributes, from_json, receiver, spans_in, to_json
from support.runs import run, running

pytestmark = pytest.mark.engine

LOAD = ("--concurrency", 2, "--requests", 6, "--input-len", 12, "--output-len", 3)
CONVERSATIONS = {
    "api": {"type": "chat", "streaming": True},
    "data": {
        "type": "conversation_replay",
        "conversation_replay": {
            "num_conversations": 2,
            "shared_system_prompt_len": 8,
            "turns_per_conversation": {"type": "fixed", "mean": 3},
            "input_tokens_per_turn": {"type": "fixed", "mean": 10, "min": 1},
            "output_tokens_per_turn": {"type": "fixed", "mean": 3, "min": 1},
        },
    },
    "load": {"type": "trace_session_replay", "stages": [{"concurrent_sessions": 2, "num_sessions": 2}]},
}


def traced(collector, *flags, env=None, script=None, **options):
    with mock_server(*([script] if script else [])) as server:
        return run("--url", server.url, *flags, env={**collector.env, **(env or {})}, **options), server


def uneven_chunks(reply):
    reply.start_stream()
    for text in (" one", " two three four", " five"):
        time.sleep(0.1)
        reply.token(text)
    reply.conclude(prompt_tokens=12, completion_tokens=5, prompt_tokens_details={"cached_tokens": 4})


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_official_protos_decode_spans_that_agree_with_the_records_and_the_server(protocol, compression):
    env = {
        "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2",
        "OTEL_SERVICE_NAME": "bench",
        "OTEL_RESOURCE_ATTRIBUTES": "team=a%2Cb",
    }
    with receiver(protocol) as collector:
        done, server = traced(collector, *LOAD, env=env, script=uneven_chunks)
    assert "Exported 6 spans" in done.stderr
    assert len(collector.batches) >= 3
    assert attributes(collector.batches[0].resource_spans[0].resource) == {
        "service.name": "bench",
        "team": "a,b",
    }
    spans = {span.span_id.hex(): span for span in collector.spans}
    assert {seen.headers["traceparent"] for seen in server.requests} == {
        f"00-{span.trace_id.hex()}-{span_id}-01" for span_id, span in spans.items()
    }
    assert len({span.trace_id for span in spans.values()}) == 6
    anchor = json.loads((done.folder / "run.json").read_text())["anchor_unix_ns"]
    for record in done.records:
        span = spans[record["span_id"]]
        assert (span.name, span.kind, span.status.code, span.parent_span_id) == ("llm.completions", 3, 1, b"")
        assert (span.start_time_unix_nano, span.end_time_unix_nano) == (
            anchor + record["start_ns"],
            anchor + record["end_ns"],
        )
        expected = {
            "gen_ai.operation.name": "text_completion",
            "gen_ai.request.model": "mock-model",
            "gen_ai.request.max_tokens": 3,
            "llm.is_streaming": True,
            "gen_ai.usage.input_tokens": 12,
            "gen_ai.usage.completion_tokens": 5,
            "gen_ai.usage.cache_read.input_tokens": 4,
            "llm.usage.total_tokens": 17,
            "gen_ai.response.finish_reasons": ["length"],
            "inferometer.index": record["index"],
        }
        assert expected.items() <= attributes(span).items()


def test_a_spans_time_per_token_is_the_reports_and_not_per_chunk():
    with receiver() as collector:
        done, _ = traced(collector, "--concurrency", 1, "--requests", 1, "--no-strict", script=uneven_chunks)
    span, latency = attributes(collector.spans[0]), done.summary["successes"]["latency"]
    first, _, last = done.records[0]["chunk_ns"]
    assert span["gen_ai.response.time_per_output_token"] == pytest.approx((last - first) / 4e9)
    for name in ("time_per_output_token", "time_to_first_token"):
        assert span[f"gen_ai.response.{name}"] == pytest.approx(latency[name]["mean"])


def test_prompts_and_replies_are_exported_only_on_request():
    with receiver() as plain, receiver() as full:
        _, server = traced(plain, *LOAD)
        words = server.requests[0].body["prompt"]
        _, server = traced(full, *LOAD, env=CONTENT)
    exported = b"".join(batch.SerializeToString() for batch in plain.batches)
    assert len(plain.spans) == 6
    assert words.encode() not in exported
    assert b"one two" not in exported
    spans = [attributes(span) for span in full.spans]
    assert {span["gen_ai.prompt"] for span in spans} == {seen.body["prompt"] for seen in server.requests}
    assert {span["gen_ai.output.text"] for span in spans} == {" one two three"}


def test_nothing_is_traced_unless_asked_for():
    with receiver() as collector:
        _, server = traced(collector, *LOAD, env={"OTEL_TRACES_ENABLED": ""})
    assert not collector.headers
    assert not any("traceparent" in seen.headers for seen in server.requests)


def test_without_an_endpoint_spans_go_to_standard_output_with_new_ids_for_the_same_seed():
    def trace_ids():
        with mock_server() as server:
            done = run(
                "--url",
                server.url,
                *LOAD,
                settings={"load.base_seed": 1},
                env={"OTEL_TRACES_ENABLED": "TRUE"},
            )
        lines = [line for line in done.stdout.splitlines() if line.startswith('{"resourceSpans"')]
        return {span.trace_id for span in spans_in(map(from_json, lines))}

    assert len(trace_ids() | trace_ids()) == 12


def test_a_sample_is_of_whole_traces_and_the_server_is_told():
    env = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    with receiver() as collector:
        _, server = traced(collector, "--concurrency", 4, "--requests", 60, "--input-len", 8, env=env)
    parents = [seen.headers["traceparent"].split("-") for seen in server.requests]
    assert {span.trace_id.hex() for span in collector.spans} == {p[1] for p in parents if p[3] == "01"}
    assert all((int(trace[16:], 16) < 2**63) == (flags == "01") for _, trace, _, flags in parents)


def test_a_failure_is_an_error_span_whose_message_is_valid_text_without_the_key():
    def refuse(reply):
        reply.whole(b"bad \xff key sk-model-secret", status=401)

    with receiver() as collector:
        traced(collector, *LOAD, script=refuse, settings={"server.api_key": "sk-model-secret"}, code=4)
    assert {(span.status.code, span.status.message) for span in collector.spans} == {
        (2, "bad \ufffd key [redacted]")
    }
    assert attributes(collector.spans[0])["error.type"] == "HTTP Error 401"


def test_the_last_spans_are_flushed_after_a_signal(monkeypatch):
    with receiver() as collector, mock_server(lambda reply: reply.hang()) as server:
        for name, value in {**collector.env, "OTEL_BSP_SCHEDULE_DELAY": "3600000"}.items():
            monkeypatch.setenv(name, value)
        with running("--url", server.url, *LOAD) as (process, _):
            server.wait_for_requests(2)
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 143
    assert [attributes(span)["error.type"] for span in collector.spans] == ["CancelledError"] * 2


@pytest.mark.parametrize("protocol", PROTOCOLS[:2])
def test_headers_reach_the_collector_and_no_log_or_file(protocol):
    def refuse(*_):
        raise Refusal(401, grpc.StatusCode.UNAUTHENTICATED, "unknown key tok-3141/x")

    env = {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20tok-3141%2Fx, x-tenant = blue"}
    with receiver(protocol, refuse) as collector:
        done, server = traced(collector, *LOAD, "--log-level", "DEBUG", env=env)
    assert {"authorization": "Bearer tok-3141/x", "x-tenant": "blue"}.items() <= collector.headers[0].items()
    assert "authorization" not in server.requests[0].headers
    assert ("status 16: unknown key [redacted]" if protocol == "grpc" else "status 401") in done.stderr
    assert "6 of 6 spans did not reach" in done.stderr
    assert "tok-3141" not in done.stdout + done.stderr
    assert not any(b"tok-3141" in path.read_bytes() for path in done.folder.iterdir())


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_busy_collector_is_asked_again_and_spans_that_it_rejects_are_counted(protocol):
    def answer(collector, _):
        if len(collector.headers) == 1:
            raise Refusal(503, grpc.StatusCode.UNAVAILABLE)
        return {"partial_success": {"rejected_spans": 2, "error_message": "too old"}}

    with receiver(protocol, answer) as collector:
        done, _ = traced(collector, *LOAD, env={"OTEL_BSP_SCHEDULE_DELAY": "3600000"})
    assert len(collector.spans) == 6
    assert "rejected spans: too old" in done.stderr
    assert "2 of 6 spans did not reach" in done.stderr


@pytest.mark.parametrize("protocol", PROTOCOLS[:2])
def test_a_collector_that_throttles_is_left_alone_for_as_long_as_it_asks(protocol):
    times = []

    def answer(*_):
        times.append(time.monotonic())
        if len(times) == 1:
            raise Refusal(429, grpc.StatusCode.RESOURCE_EXHAUSTED, wait_seconds=3)

    env = {"OTEL_BSP_SCHEDULE_DELAY": "3600000", "OTEL_EXPORTER_OTLP_TIMEOUT": "2000"}
    with receiver(protocol, answer) as collector:
        done, _ = traced(collector, *LOAD, env=env)
    assert (len(times), len(collector.spans)) == (2, 6)
    assert times[1] - times[0] >= 3
    assert "did not reach" not in done.stderr


def test_a_collector_that_asks_for_an_hour_does_not_hold_up_the_exit():
    def answer(*_):
        raise Refusal(429, None, wait_seconds=3600)

    with receiver("http/protobuf", answer) as collector:
        done, _ = traced(collector, *LOAD, env={"OTEL_BSP_SCHEDULE_DELAY": "3600000"}, timeout=30)
    assert len(collector.headers) == 1
    assert "HTTP status 429, and it asks to wait" in done.stderr
    assert "6 of 6 spans did not reach" in done.stderr


def test_a_collector_that_hangs_holds_up_neither_the_load_nor_the_exit():
    def hang(collector, _):
        collector.stopping.wait(60)

    env = {"OTEL_BSP_MAX_QUEUE_SIZE": "4", "OTEL_EXPORTER_OTLP_TIMEOUT": "1000"}
    with receiver(answer=hang) as collector:
        done, _ = traced(
            collector, "--concurrency", 4, "--requests", 200, "--input-len", 8, env=env, timeout=30
        )
    assert done.summary["successes"]["count"] == 200
    assert "200 of 200 spans did not reach" in done.stderr
    assert "found the queue full" in done.stderr


def test_grpc_to_an_http_receiver_says_which_variable_to_set():
    with receiver("http/protobuf") as collector:
        done, _ = traced(collector, *LOAD, env={"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"})
    assert "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf" in done.stderr


def test_grpc_over_tls_needs_a_trusted_certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=collector"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    env = {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(cert), "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "2"}
    with receiver(tls=(cert, key)) as collector:
        assert "certificate" in traced(collector, *LOAD)[0].stderr
        assert not collector.spans
        traced(collector, *LOAD, env=env)
    assert len(collector.spans) == 6


def test_a_bad_variable_stops_the_run_before_its_first_request():
    with receiver() as collector:
        done, server = traced(collector, *LOAD, env={"OTEL_TRACES_SAMPLER": "xray"}, code=1)
    assert 'OTEL_TRACES_SAMPLER is "xray"' in done.stderr
    assert not server.requests


@pytest.mark.parametrize("per_stage", [False, True])
def test_a_session_is_the_parent_of_its_turns(per_stage):
    with receiver() as collector:
        traced(collector, settings=CONVERSATIONS, env={"OTEL_TRACE_PER_STAGE": str(per_stage)})
    names = {span.span_id: span.name for span in collector.spans}
    families = sorted((names.get(span.parent_span_id, ""), span.name) for span in collector.spans)
    sessions = ["session.conv_0", "session.conv_1"]
    assert families == sorted(
        [(session, "llm.chat.completions") for session in sessions * 3]
        + [("stage.0" if per_stage else "", session) for session in sessions]
        + [("", "stage.0")] * per_stage
    )
    assert len({span.trace_id for span in collector.spans}) == (1 if per_stage else 2)


def test_each_point_of_a_search_is_its_own_trace():
    search = ("--concurrency", 1, "--requests", 4, "--input-len", 8, "--slo", "error_rate < 50%", "--max", 2)
    with receiver() as collector, mock_server() as server:
        run(
            "search",
            "--url",
            server.url,
            *search,
            env={**collector.env, "OTEL_TRACE_PER_STAGE": "true"},
            code=None,
        )
    stages = {
        span.span_id: attributes(span)["stage.id"] for span in collector.spans if not span.parent_span_id
    }
    assert len(stages) >= 2
    for span in (span for span in collector.spans if span.parent_span_id):
        assert stages[span.parent_span_id] == attributes(span)["stage.id"]


def numbered(reply):
    """Odd requests get a tool call, and even ones text."""
    reply.start_stream()
    if reply.number % 2:
        function = {"name": "look_up", "arguments": json.dumps({"n": reply.number})}
        call = {"index": 0, "id": f"call_{reply.number}", "type": "function", "function": function}
        reply.event({"choices": [{"delta": {"tool_calls": [call]}}]})
    else:
        reply.token(f"answer {reply.number}")
    reply.conclude(completion_tokens=3)


@pytest.mark.parametrize("script", [None, numbered])
def test_exported_spans_replay_as_the_same_conversations(tmp_path, script):
    with receiver() as collector:
        _, first = traced(collector, settings=CONVERSATIONS, env=CONTENT, script=script)
    (tmp_path / "spans.json").write_text("\n".join(map(to_json, collector.batches)))
    replay = {"trace_files": ["spans.json"], "disable_output_substitution": True}
    with mock_server() as second:
        data = {"type": "otel_trace_replay", "otel_trace_replay": replay}
        again = run("--url", second.url, "--cache", "keep", settings={**CONVERSATIONS, "data": data})

    def sent(server):
        def essence(message):
            return message["role"], message.get("content") or "", json.dumps(message.get("tool_calls"))

        return sorted([essence(message) for message in seen.body["messages"]] for seen in server.requests)

    assert sent(second) == sent(first)
    assert [session["turns"] for session in again.sessions] == [["completed"] * 3] * 2


def test_the_spans_of_two_runs_replay_apart_and_without_their_warm_up(tmp_path):
    with receiver() as collector:
        for _ in range(2):
            traced(collector, settings={**CONVERSATIONS, "load.warmup.num_requests": 2}, env=CONTENT)
    (tmp_path / "spans.json").write_text("\n".join(map(to_json, collector.batches)))
    data = {"type": "otel_trace_replay", "otel_trace_replay": {"trace_files": ["spans.json"]}}
    with mock_server() as server:
        stages = [{"concurrent_sessions": 2}]
        again = run("--url", server.url, settings={**CONVERSATIONS, "data": data, "load.stages": stages})
    assert [session["turns"] for session in again.sessions] == [["completed"] * 3] * 4
