"""The pool of connections: taking turns, and opening them ahead."""

import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support.endpoints import against, benchmark, numbered_rows
from support.few_ports import has_namespaces
from support.mock_server import mock_server, three_tokens
from support.program import BINARY, environment
from support.runs import OFFLINE, run, running
from support.shards import run_shards

pytestmark = pytest.mark.engine

# A hosted API has no metrics page to read, so every connection is the load's.
UNASKED = ("--model", "mock-model", "--server.discover", "false", "--server.type", "openai")


def one_at_a_time(requests):
    return {"concurrency_level": 1, "num_requests": requests}


def ports(requests):
    return sorted({request.client_port for request in requests})


def test_idle_connections_take_turns():
    def wait_for_the_rest(reply):
        reply.server.wait_for_requests(4)
        three_tokens(reply)

    stages = [{"concurrency_level": 4, "num_requests": 4}, one_at_a_time(4)]
    settings = {"load.type": "concurrent", "load.stages": stages, "load.interval": 0, "load.num_workers": 1}
    with mock_server(wait_for_the_rest) as server:
        run("--url", server.url, settings=settings)
    assert ports(server.requests[4:]) == ports(server.requests[:4])


@pytest.mark.parametrize("threads", [1, 3])
def test_no_request_waits_for_a_connection_that_was_opened_ahead(threads):
    settings = {"load.open_connections": 40, "load.num_workers": threads}
    with mock_server() as server:
        result = run("--url", server.url, *UNASKED, "--concurrency", 30, "--requests", 60, settings=settings)
    assert server.accepted == 40
    assert result.summary["client"]["connections_opened"] == 0
    assert "0 connections besides those opened ahead" in result.said


def test_a_later_stage_opens_only_what_is_missing():
    def hang_up_after_two(reply):
        three_tokens(reply)
        reply.close_connection = reply.number < 2

    settings = {"load.type": "concurrent", "load.stages": [one_at_a_time(2), one_at_a_time(9)]}
    settings |= {"load.interval": 0.5, "load.num_workers": 1, "load.open_connections": 5}
    with mock_server(hang_up_after_two) as server:
        run("--url", server.url, *UNASKED, settings=settings)
    assert (server.accepted, len(ports(server.requests[2:]))) == (7, 5)


def test_a_connection_that_is_about_to_be_too_old_is_replaced_ahead():
    settings = {"load.type": "concurrent", "load.stages": [one_at_a_time(1)] * 2}
    settings |= {"load.interval": 2.1, "load.num_workers": 1, "load.open_connections": 1}
    with mock_server() as server:
        result = run("--url", server.url, *UNASKED, settings=settings)
    assert (len(ports(server.requests)), result.summary["client"]["connections_opened"]) == (2, 0)


def test_no_more_are_opened_than_a_cap_allows():
    settings = {"load.open_connections": 50, "load.worker_max_tcp_connections": 2, "load.num_workers": 1}
    with mock_server() as server:
        run("--url", server.url, *UNASKED, "--concurrency", 2, "--requests", 4, settings=settings)
    assert server.accepted == 2


def test_shards_share_the_connections_to_open():
    with mock_server() as server:
        load = ("--concurrency", 2, "--requests", 4, "--load.open_connections", 7)
        run_shards(2, "--url", server.url, *UNASKED, *load)
    assert server.accepted == 7


def test_endpoints_warmup_connections_are_opened_and_are_not_stale_before_their_first_use():
    load = ["--load-pattern", "concurrency", "--concurrency", 1, "--num-samples", 3]
    client = ["--client.warmup-connections", 24, "--client.max-idle-time", 0.000001]
    with mock_server() as server:
        result = benchmark("online", *against(server, numbered_rows(3)), *load, *client)
    assert (len(ports(server.requests)), result.summary["client"]["connections_opened"]) == (3, 0)


def test_a_refusal_is_a_warning_and_the_requests_then_fail_as_usual():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        load = ("--concurrency", 1, "--requests", 2, "--load.open_connections", 100)
        result = run("--url", url, *UNASKED, *load, code=4)
    assert result.stderr.count("not all connections could be opened ahead: cannot connect") == 1
    assert result.summary["failures"]["count"] == 2


def test_a_signal_ends_the_wait_for_handshakes():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        settings = {"load.open_connections": 2, "load.connect_timeout": 600}
        with running("--url", url, *UNASKED, settings=settings) as (process, result):
            held, _ = silent.accept()
            process.send_signal(signal.SIGINT)
        held.close()
    assert (process.returncode, result.records) == (130, [])


def test_more_than_the_open_file_limit_is_refused():
    result = run("--server.type", "sim", "--load.open_connections", 1_000_000, code=1)
    assert "opening 1,000,000 connections ahead needs more open files" in result.stderr


@pytest.mark.parametrize("seconds", [0.09, 0.5])
def test_a_request_that_the_server_worked_on_and_dropped_is_not_resent(seconds):
    def drop_the_second(reply):
        if reply.number == 1:
            time.sleep(seconds)
            reply.close_connection = True
        else:
            three_tokens(reply)

    with mock_server(drop_the_second) as server:
        result = run("--url", server.url, *UNASKED, "--concurrency", 1, "--requests", 3, "--no-strict")
    errors = [record.get("error", {}).get("type") for record in result.records]
    assert (errors, len(server.requests)) == ([None, "ServerDisconnectedError", None], 3)


@pytest.mark.skipif(not has_namespaces(), reason="needs user namespaces")
@pytest.mark.parametrize("concurrency", [1, 5])
def test_the_load_is_spread_over_the_addresses_that_take_connections(concurrency):
    # Nothing listens on the first.
    Path("hosts").write_text("".join(f"127.0.0.{last} replicas.invalid\n" for last in (4, 2, 3, 3)))
    with (
        mock_server(address=("127.0.0.2", 0)) as one,
        mock_server(address=("127.0.0.3", one.server_port)) as other,
    ):
        own_hosts = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        own_hosts += ['mount --bind hosts /etc/hosts && exec "$@"', "sh"]
        flags = ["--url", f"http://replicas.invalid:{one.server_port}", *UNASKED]
        flags += ["--concurrency", str(concurrency), "--requests", "40"]
        subprocess.run([*own_hosts, BINARY, *flags], env=environment(OFFLINE), check=True, timeout=60)
    assert (len(one.requests), len(other.requests)) == (20, 20)
