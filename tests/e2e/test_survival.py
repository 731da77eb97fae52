"""Runs that meet a kill, a full disk or a failing server keep what they measured."""

import json
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.program import BINARY, environment, inferometer
from support.runs import OFFLINE, run, running
from support.sim import simulator

pytestmark = pytest.mark.engine

SHORT = ("--input-len", 8, "--output-len", 3)
ONE_AT_A_TIME = (*SHORT, "--concurrency", 1, "--requests")


def hang(reply):
    reply.hang()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def outcomes(result):
    return [record.get("error", {}).get("type", record["outcome"]) for record in result.records]


def test_a_stage_is_reported_while_the_next_one_runs():
    stages = [{"concurrency_level": 1, "num_requests": 2}] * 2
    with mock_server(lambda reply: three_tokens(reply) if reply.number < 2 else reply.hang()) as server:
        settings = {"load.type": "concurrent", "load.stages": stages, "load.interval": 0}
        with running("--url", server.url, *SHORT, settings=settings) as (process, result):
            wait_until((result.folder / "stage_0_lifecycle_metrics.json").exists)
            assert result.report("stage_0")["successes"]["count"] == 2
            server.wait_for_requests(3)
            process.terminate()
    assert [result.report(f"stage_{n}")["status"] for n in (0, 1)] == ["completed", "interrupted"]


def test_after_a_kill_all_but_the_last_two_seconds_are_rebuilt():
    with mock_server() as server:
        with running("--url", server.url, *SHORT, "--rate", 50, "--duration", 60) as (process, result):
            server.wait_for_requests(160)
            process.kill()
            killed_at = time.monotonic()
        old_enough = sum(request.at < killed_at - 2 for request in server.requests)
    inferometer("report", result.folder)
    assert result.summary["status"] == "interrupted"
    assert result.summary["successes"]["count"] >= old_enough > 20


def test_a_folder_that_cannot_be_written_is_found_before_the_load():
    Path("a-file").touch()
    with mock_server() as server:
        result = inferometer("--url", server.url, "--out", "a-file/run", code=1, env=OFFLINE)
    assert "a-file/run" in result.stderr
    assert server.requests == []


def test_a_limit_on_file_size_stops_the_load_and_still_shows_the_figures():
    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    flags = ("--server.type", "sim", *SHORT, "--rate", 500, "--duration", 100, "--out", "run")
    result = inferometer(*flags, code=1, env=OFFLINE, timeout=50, preexec_fn=allow_small_files)
    assert "records.jsonl.zst" in result.stderr
    assert "ulimit -f" in result.stderr
    assert "p99" in result.stdout
    inferometer("report", "run", "--out", "rebuilt")
    assert json.loads(Path("rebuilt/summary_lifecycle_metrics.json").read_text())["successes"]["count"] > 0


@pytest.mark.parametrize(("stop", "words"), [(signal.SIGHUP, "SIGHUP"), (signal.SIGXCPU, "CPU time")])
def test_a_signal_that_the_user_did_not_send_is_named_and_leaves_the_reports(stop, words):
    load = (*SHORT, "--rate", 50, "--duration", 60)
    with mock_server() as server, running("--url", server.url, *load) as (process, result):
        server.wait_for_requests(5)
        process.send_signal(stop)
    assert (process.returncode, result.summary["status"]) == (128 + stop, "interrupted")
    assert words in result.stderr


def test_under_nohup_a_run_outlasts_its_terminal():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    load = (*SHORT, "--rate", 50, "--duration", 1)
    try:
        with mock_server() as server, running("--url", server.url, *load) as (process, result):
            server.wait_for_requests(1)
            process.send_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert (process.returncode, result.summary["successes"]["count"]) == (0, 50)


def hoard(reply):
    """After ten replies, streams that never end, and so stay in the client's memory."""
    if reply.number < 10:
        return three_tokens(reply)
    reply.start_stream()
    for _ in range(500):
        reply.token("x" * 2000)
    return reply.hang()


HOARDING = ("--input-len", 8, "--output-len", 100_000, "--rate", 40, "--duration", 20)


def flood(reply):
    """The same in one stream, whose next doubling is more than any reserve."""
    if reply.number != 10:
        return three_tokens(reply) if reply.number < 10 else reply.hang()
    reply.start_stream()
    for _ in range(2000):
        reply.token("x" * 100_000)
    return reply.hang()


@pytest.mark.parametrize("script", [hoard, flood])
def test_running_out_of_memory_stops_the_load_and_leaves_the_reports(script):
    with mock_server(script) as server, running("--url", server.url, *HOARDING) as (process, result):
        server.wait_for_requests(5)
        used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024
        if used > 2**36:
            pytest.skip("a sanitizer has taken the addresses")
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (used + 2**24,) * 2)
    assert "error: out of memory" in result.stderr
    assert process.returncode == 1
    assert (result.summary["status"], result.summary["successes"]["count"]) == ("interrupted", 10)


def test_a_run_stops_short_of_its_containers_memory_limit():
    script = 'mount -t tmpfs none /sys/fs/cgroup && echo 100000000 > /sys/fs/cgroup/memory.max && exec "$@"'
    own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]
    with mock_server(hoard) as server:
        command = [*own_mounts, BINARY, "--url", server.url, *map(str, HOARDING), "--out", "run"]
        result = subprocess.run(
            command, env=environment(OFFLINE), capture_output=True, text=True, check=False
        )
    assert "error: out of memory" in result.stderr
    assert json.loads(Path("run/summary_lifecycle_metrics.json").read_text())["status"] == "interrupted"


def test_a_server_that_dies_ends_the_run_with_what_was_measured():
    with simulator() as sim:
        flags = ("--url", sim.url, *SHORT, "--rate", 50, "--duration", 100)
        with running(*flags, settings={"load.give_up_after": 0.5}) as (process, result):
            sim.log(at_least=5)
            sim.stop(signal.SIGKILL, code=-signal.SIGKILL)
    assert "has taken no connection" in result.stderr
    assert process.returncode == 3
    assert result.summary["status"] == "interrupted"
    assert result.summary["validity"]["verdict"] == "invalid"
    assert {"success", "ClientConnectorError"} <= set(outcomes(result))


def test_a_server_that_never_answers_shows_in_the_progress_and_times_out():
    with mock_server(hang) as server:
        result = run("--url", server.url, *ONE_AT_A_TIME, 1, settings={"load.stall_timeout": 6}, code=4)
    assert "nothing received for" in result.stderr
    assert outcomes(result) == ["TimeoutError"]


def test_a_stalled_stream_keeps_its_chunks_and_the_bytes_received():
    def stall(reply):
        reply.start_stream()
        reply.token(" last words")
        reply.hang()

    with mock_server(stall) as server:
        result = run("--url", server.url, *ONE_AT_A_TIME, 1, settings={"load.stall_timeout": 0.5}, code=4)
    (record,) = result.records
    assert record["error"]["type"] == "TimeoutError"
    assert " last words" in record["received"]


@pytest.mark.parametrize(
    ("allowed", "outcome"), [(0, "HTTP Error 429"), (1, "HTTP Error 429"), (5, "success")]
)
def test_a_429_is_retried_only_as_often_as_asked_and_after_the_wait_it_names(allowed, outcome):
    def busy_twice(reply):
        if reply.number >= 2:
            return three_tokens(reply)
        return reply.whole({"error": "busy"}, status=429, headers={"retry-after-ms": 200})

    with mock_server(busy_twice) as server:
        settings = {"load.rate_limit_retries": allowed}
        result = run("--url", server.url, *ONE_AT_A_TIME, 1, settings=settings, code=None)
    retries = min(allowed, 2)
    assert outcomes(result) == [outcome]
    assert result.records[0].get("retries", 0) == len(server.requests) - 1 == retries
    assert server.requests[-1].at - server.requests[0].at >= 0.2 * retries


def test_only_a_reused_connection_that_closes_unanswered_earns_a_resend():
    # Request 1 meets a reset on a reused connection and is resent; 2 meets that, and then one on a new one.
    def script(reply):
        return reply.reset() if reply.number in (1, 3, 4) else three_tokens(reply)

    with mock_server(script) as server:
        result = run("--url", server.url, *ONE_AT_A_TIME, 3, code=3)
    assert outcomes(result) == ["success", "success", "ClientOSError"]
    assert [record.get("resends", 0) for record in result.records] == [0, 1, 1]


def test_the_same_share_is_cancelled_on_each_run_and_counts_as_neither_outcome():
    def cancelled(threads):
        settings = {
            "server.type": "sim",
            "load.base_seed": 7,
            "load.num_workers": threads,
            "load.cancellation": {"share": 0.25, "after": "1ms"},
        }
        result = run("--concurrency", 100, "--requests", 200, "--output-len", 40, settings=settings)
        indices = [record["index"] for record in result.records if record["outcome"] == "cancelled"]
        summary = result.summary
        assert summary["load_summary"]["cancelled"] == len(indices) == 200 - summary["successes"]["count"]
        assert summary["failures"]["count"] == 0
        return indices

    indices = cancelled(1)
    assert 30 < len(indices) < 70
    assert cancelled(2) == indices


def test_too_few_descriptors_to_connect_are_named():
    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (14, 14))

    with simulator() as sim:
        result = inferometer("--url", sim.url, "--rate", 10, env=OFFLINE, preexec_fn=allow_few_files, code=1)
    assert "too few open files to connect" in result.stderr


def test_running_out_of_descriptors_loses_no_request_and_blames_the_client():
    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    with simulator("--time-to-first-token", "500ms") as sim:
        flags = ("--url", sim.url, *SHORT, "--rate", 400, "--duration", 0.5, "--out", "run")
        inferometer(*flags, env=OFFLINE, preexec_fn=allow_few_files, code=3)
    summary = json.loads(Path("run/summary_lifecycle_metrics.json").read_text())
    assert summary["successes"]["count"] == 200
    assert "client_out_of_sockets" in [reason["code"] for reason in summary["validity"]["reasons"]]


def breaker(matches, rules=()):
    definition = {
        "name": "guard",
        "metrics": {"matches": [matches], "rules": list(rules)},
        "triggers": [{"type": "consecutive", "threshold": 3}],
    }
    return {"circuit_breakers": [definition], "load.circuit_breakers": ["guard"]}


@pytest.mark.parametrize(
    "settings",
    [breaker("error.error_type == 'HTTP Error 503'"), breaker("@", ["contains(response_data, 'on fire')"])],
    ids=["error", "body"],
)
def test_an_open_breaker_ends_the_run_with_its_reports(settings):
    def fail_later(reply):
        return three_tokens(reply) if reply.number < 4 else reply.whole({"error": "on fire"}, status=503)

    stages = [{"rate": 20, "duration": 100}] * 2
    with mock_server(fail_later) as server:
        result = run("--url", server.url, *SHORT, settings={**settings, "load.stages": stages}, code=3)
    assert 'circuit breaker "guard" opened after 3 hits in a row' in result.stderr
    assert result.summary["status"] == "breaker_open"
    assert result.summary["successes"]["count"] == 4
    assert {record["stage"] for record in result.records} == {0}
    assert not any("bodies" in record for record in result.records)
