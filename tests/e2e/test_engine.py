import json
import os
import signal
import time

import pytest
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import OFFLINE, as_flags, run, running
from support.sim import simulator

pytestmark = pytest.mark.engine

ONE_AT_A_TIME = ("--concurrency", 1, "--requests")


def slow(seconds):
    def script(reply):
        time.sleep(seconds)
        three_tokens(reply)

    return script


def error_types(result):
    return [record.get("error", {}).get("type") for record in result.records]


@pytest.mark.parametrize("api", ["completion", "chat"])
@pytest.mark.parametrize("streaming", [True, False])
def test_each_api_is_measured_streamed_or_not(api, streaming):
    settings = {"server.type": "sim", "api.type": api, "api.streaming": streaming}
    result = run("--concurrency", 4, "--requests", 8, "--input-len", 20, "--output-len", 5, settings=settings)
    successes = result.summary["successes"]
    assert successes["count"] == 8
    assert (successes["prompt_tokens"]["total"], successes["output_tokens"]["total"]) == (160, 40)
    assert successes["latency"]["request_latency"]["min"] >= 0.09
    assert (successes["latency"]["time_to_first_token"] is not None) == streaming


def test_the_server_gets_the_key_the_headers_and_the_extra_fields_and_no_file_gets_the_key():
    def quote_the_key(reply):
        reply.whole({"error": {"message": f"bad key {reply.headers['Authorization']}"}}, status=401)

    settings = {
        "server.api_key": "sk-very-secret",
        "api.headers": {"X-Team": "perf"},
        "api.extra_body": {"min_tokens": 3, "ignore_eos": None},
        "report.request_lifecycle.per_request": True,
    }
    with mock_server(quote_the_key) as server:
        result = run("--url", server.url + "/base/v1/", *ONE_AT_A_TIME, 1, settings=settings, code=4)
    (request,) = server.requests
    assert request.path == "/base/v1/completions"
    assert (request.body["model"], request.body["min_tokens"]) == ("mock-model", 3)
    assert "ignore_eos" not in request.body
    for seen in (request, *server.lookups):
        assert (seen.headers["authorization"], seen.headers["x-team"]) == ("Bearer sk-very-secret", "perf")
    saved = [path.read_text() for path in result.folder.iterdir() if path.suffix != ".zst"]
    assert "bad key Bearer [redacted]" in result.said
    assert "sk-very-secret" not in "".join([*saved, json.dumps(result.records), result.stdout, result.stderr])


@pytest.mark.parametrize(
    ("flags", "sent"),
    [
        ([], "sk-variable"),
        (["--api-key", "sk-flag"], "sk-flag"),
        (["--server.api_key", "sk-key"], "sk-key"),
        (["--server", "{api_key: sk-block}"], "sk-block"),
    ],
)
def test_the_key_in_the_environment_overrides_a_file_and_gives_way_to_a_flag(tmp_path, flags, sent):
    config = tmp_path / "config.yaml"
    config.write_text("server: {api_key: sk-file}")
    with mock_server() as server:
        arguments = ["-c", config, "--url", server.url, *ONE_AT_A_TIME, 1, *flags]
        result = run(*arguments, env={"INFEROMETER_API_KEY": "sk-variable"})
    assert server.requests[0].headers["authorization"] == f"Bearer {sent}"
    assert "sk-" not in (result.folder / "config.yaml").read_text() + result.stdout + result.stderr


def test_a_bad_key_in_the_environment_is_refused_by_the_variables_name():
    result = run("--server.type", "sim", env={"INFEROMETER_API_KEY": "sk-one\ntwo"}, code=1)
    assert "INFEROMETER_API_KEY: error" in result.stderr
    assert "sk-one" not in result.stderr


@pytest.mark.parametrize("threads", [1, 3, 32])
def test_the_server_sees_exactly_the_concurrency_asked(threads):
    def wait_for_the_rest(reply):
        reply.server.wait_for_requests(32)
        three_tokens(reply)

    with mock_server(wait_for_the_rest) as server:
        run("--url", server.url, "--concurrency", 32, "--requests", 100, "--load.num_workers", threads)
    assert (server.peak, len(server.requests)) == (32, 100)
    assert len({request.client_port for request in server.requests}) == 32


def test_a_free_slot_refills_while_another_reply_is_slow():
    def first_is_slowest(reply):
        if reply.number == 0:
            reply.server.wait_for_requests(20)
        three_tokens(reply)

    with mock_server(first_is_slowest) as server:
        assert (
            run("--url", server.url, "--concurrency", 2, "--requests", 20).summary["successes"]["count"] == 20
        )


def test_an_open_loop_does_not_wait_for_the_server():
    def wait_for_all(reply):
        reply.server.wait_for_requests(150)
        three_tokens(reply)

    with mock_server(wait_for_all) as server:
        run("--url", server.url, "--rate", 300, "--duration", 0.5)
    assert server.peak == 150


def test_a_written_cap_holds_requests_back_and_latency_from_due_shows_it():
    settings = {"load.worker_max_concurrency": 1, "load.arrival": "even"}
    with mock_server(slow(0.1)) as server:
        result = run("--url", server.url, "--rate", 100, "--duration", 0.05, settings=settings)
    assert server.peak == 1
    assert result.summary["successes"]["latency_from_due"]["request_latency"]["max"] >= 0.46


def test_requests_are_those_of_the_plan_on_any_number_of_threads():
    flags = ["--model", "mock-model", "--rate", 500, "--duration", 0.2, "--seed", 5, "--cache", "keep"]
    sent = []
    for threads in (1, 3):
        with mock_server() as server:
            run("--url", server.url, *flags, "--load.num_workers", threads)
        sent.append(sorted(json.dumps(request.body) for request in server.requests))
    with mock_server() as server:
        lines = inferometer("plan", "--url", server.url, *flags, env=OFFLINE).stdout.splitlines()
    assert (server.requests, server.lookups) == ([], [])
    assert sent[0] == sent[1] == sorted(json.dumps(json.loads(line)["body"]) for line in lines)
    assert len(set(sent[0])) == 100


def test_the_saved_config_repeats_the_run():
    with mock_server() as server:
        first = run("--url", server.url, *ONE_AT_A_TIME, 3, "--cache", "keep")
        run("-c", first.folder / "config.yaml")
    bodies = [request.body for request in server.requests]
    assert bodies[:3] == bodies[3:]


def test_stages_run_in_order_with_a_pause_and_share_their_connections():
    stages = [{"concurrency_level": 1, "num_requests": 2}, {"concurrency_level": 1, "num_requests": 3}]
    settings = {"load.type": "concurrent", "load.stages": stages, "load.interval": 0.3}
    with mock_server() as server:
        result = run("--url", server.url, settings=settings)
    assert [result.report(f"stage_{n}")["successes"]["count"] for n in (0, 1)] == [2, 3]
    assert server.requests[2].at - server.requests[1].at >= 0.3
    assert result.summary["client"]["connections_opened"] == 1


def test_a_ramp_spreads_the_first_requests_and_does_not_outlast_them():
    settings = {"server.type": "sim", "load.ramp_up": 600, "load.num_workers": 2}
    result = run("--concurrency", 2, "--requests", 2, "--output-len", 1, settings=settings)
    first, second = result.records
    assert second["due_ns"] == first["end_ns"]


def test_a_frozen_client_still_reports_when_the_reply_really_came():
    def reply_while_frozen(reply):
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)
        reply.start_stream()
        reply.token("a")
        reply.conclude(completion_tokens=1)
        written.append(time.monotonic())
        time.sleep(1)
        process.send_signal(signal.SIGCONT)

    written = []
    with (
        mock_server(reply_while_frozen) as server,
        running("--url", server.url, *ONE_AT_A_TIME, 1) as started,
    ):
        process, result = started
    (record,) = result.records
    assert record["kernel_timestamps"]
    assert record["read_lag_ns"] > 0.9e9
    server_took = written[0] - server.requests[0].at
    assert record["chunk_ns"][0] - record["sent_ns"] < (server_took + 0.5) * 1e9


def test_no_chunk_is_timed_before_the_server_wrote_it():
    with simulator("--time-to-first-token", "30ms", "--inter-token-latency", "5ms") as server:
        result = run("--url", server.url, "--concurrency", 8, "--requests", 32, "--output-len", 10)
    for record in result.records:
        assert len(record["chunk_ns"]) == 10
        assert all(at - record["sent_ns"] >= (29.9 + 5 * k) * 1e6 for k, at in enumerate(record["chunk_ns"]))


def test_each_way_of_failing_is_a_record_with_its_cause():
    def cut(reply):
        reply.start_stream()
        reply.token("a")
        reply.close_connection = True

    def stall(reply):
        reply.start_stream()
        reply.hang()

    scripts = [
        (lambda reply: reply.reset(), "ClientOSError"),
        (cut, "ClientPayloadError"),
        (lambda reply: reply.hang(), "TimeoutError"),
        (stall, "TimeoutError"),
        (lambda reply: reply.wfile.write(b"not HTTP\r\n\r\n"), "ClientResponseError"),
        (lambda reply: reply.whole(b"\x1f\x8b", headers={"Content-Encoding": "gzip"}), "ContentTypeError"),
        (lambda reply: reply.whole(b"busy", status=503), "HTTP Error 503"),
        (three_tokens, None),
    ]
    with mock_server(lambda reply: scripts[reply.number][0](reply)) as server:
        result = run("--url", server.url, *ONE_AT_A_TIME, len(scripts), "--load.request_timeout", 1, code=3)
    assert error_types(result) == [expected for _, expected in scripts]


def test_a_prompt_larger_than_the_socket_buffer_arrives_whole():
    with mock_server() as server:
        run("--url", server.url, *ONE_AT_A_TIME, 2, "--input-len", 1_500_000)
    assert [len(request.body["prompt"].split()) for request in server.requests] == [1_500_000] * 2


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_what_is_in_flight_and_writes_the_reports(how):
    with (
        mock_server(lambda reply: three_tokens(reply) if reply.number < 3 else reply.hang()) as server,
        running("--url", server.url, "--concurrency", 2, "--requests", 10) as (process, result),
    ):
        server.wait_for_requests(5)
        process.send_signal(how)
    summary = result.summary
    assert process.returncode == 128 + how
    assert summary["status"] == "interrupted"
    assert (summary["successes"]["count"], summary["load_summary"]["cancelled"]) == (3, 2)


def test_a_server_without_a_model_list_needs_only_the_models_name():
    with mock_server(models=None) as server:
        assert "--model" in run("--url", server.url, code=1).stderr
        run("--url", server.url, "--model", "m", *ONE_AT_A_TIME, 1)
    assert [request.body["model"] for request in server.requests] == ["m"]


def test_an_unreachable_server_is_named_before_any_load():
    with mock_server() as server:
        pass
    assert "cannot reach the server" in run("--url", server.url, "--model", "m", code=1).stderr
    unasked = run(
        "--url", server.url, "--model", "m", *ONE_AT_A_TIME, 2, "--server.discover", "false", code=4
    )
    assert error_types(unasked) == ["ClientConnectorError"] * 2


def test_requests_past_the_servers_context_length_are_refused_before_the_run():
    flags = [*ONE_AT_A_TIME, 2, "--input-len", 90, "--output-len", 20]
    with mock_server(models=[{"id": "m", "max_model_len": 100}]) as server:
        assert "data.overflow" in run("--url", server.url, *flags, code=1).stderr
        assert server.requests == []
        run("--url", server.url, *flags, *as_flags({"data.overflow": "clip"}))
    assert [len(r.body["prompt"].split()) + r.body["max_tokens"] for r in server.requests] == [100, 100]


def test_a_named_tokenizer_that_does_not_load_is_fatal():
    with mock_server() as server:
        assert "no-such-folder" in run("--url", server.url, "--tokenizer", "./no-such-folder", code=1).stderr
    assert server.requests == []
