import select
import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager

import pytest
from support.certificates import self_signed
from support.endpoints import against, benchmark, numbered_rows
from support.mock_server import mock_server, three_tokens
from support.runs import run

pytestmark = pytest.mark.engine

LOAD = ("--model", "mock-model", "--concurrency", 2, "--requests", 6)


def server_context(cert, key, clients=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    if clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(clients)
    return context


def test_a_stream_over_tls_has_kernel_timestamps_and_sends_the_client_certificate(tmp_path):
    (cert, key), (client_cert, client_key) = self_signed(tmp_path, "server"), self_signed(tmp_path, "client")
    settings = {"server.ca_path": cert, "server.cert_path": client_cert, "server.key_path": client_key}
    settings["load.open_connections"] = 0
    with mock_server(tls=server_context(cert, key, clients=client_cert)) as server:
        summary = run("--url", server.url, *LOAD, "--input-len", 20_000, settings=settings).summary
        anonymous = {"server.ca_path": cert, "server.discover": False}
        assert run("--url", server.url, *LOAD, settings=anonymous, code=4).summary["failures"]["count"] == 6
    assert summary["successes"]["output_tokens"]["total"] == 18
    assert summary["client"]["timestamp_source"] == "kernel"
    assert summary["client"]["tls_time"]["min"] > 0


def test_handshakes_can_be_done_before_the_load(tmp_path):
    cert, key = self_signed(tmp_path, "server")
    settings = {"server.ca_path": cert, "load.open_connections": 4, "load.num_workers": 1}
    with mock_server(tls=server_context(cert, key)) as server:
        summary = run("--url", server.url, *LOAD, settings=settings).summary
    assert (summary["successes"]["count"], summary["client"]["connections_opened"]) == (6, 0)


@pytest.mark.parametrize(("address", "trusted"), [("127.0.0.1", False), ("127.0.0.2", True)])
def test_a_certificate_from_a_stranger_or_for_another_host_is_refused(tmp_path, address, trusted):
    cert, key = self_signed(tmp_path, "server", f"IP:{address}")
    settings = {"server.ca_path": cert} if trusted else {}
    with mock_server(tls=server_context(cert, key)) as server:
        assert "server.ca_path" in run("--url", server.url, *LOAD, settings=settings, code=1).stderr
        unasked = run("--url", server.url, *LOAD, settings={**settings, "server.discover": False}, code=4)
        assert "certificate verify failed" in unasked.records[0]["error"]["message"]
        assert server.requests == []
        run("--url", server.url, *LOAD, "--server.verify_tls", "false")


def test_a_key_of_another_certificate_is_named_before_the_run(tmp_path):
    (cert, key), (_, other_key) = self_signed(tmp_path, "one"), self_signed(tmp_path, "other")
    with mock_server(tls=server_context(cert, key)) as server:
        settings = {"server.cert_path": cert, "server.key_path": other_key}
        assert "other.key: error: cannot load" in run("--url", server.url, settings=settings, code=1).stderr


HANDSHAKE = 0.5
UNCHECKED = ("--model", "mock-model", "--server.discover", "false", "--server.verify_tls", "false")


@contextmanager
def distant_server(folder, script=three_tokens):
    context = server_context(*self_signed(folder, "server"))
    context.sni_callback = lambda *_: time.sleep(HANDSHAKE)
    with mock_server(script, tls=context) as server:
        yield server


def taking(seconds):
    def script(reply):
        time.sleep(seconds)
        three_tokens(reply)

    return script


@pytest.mark.parametrize(
    ("seconds", "load"),
    [
        (0.02, ("--concurrency", 8, "--requests", 24)),
        (3, ("--rate", 10, "--duration", 3.5, "--load.arrival", "even")),
    ],
)
def test_by_default_no_request_waits_for_a_handshake(tmp_path, seconds, load):
    with distant_server(tmp_path, taking(seconds)) as server:
        result = run("--url", server.url, *UNCHECKED, *load, "--no-strict")
    assert result.summary["failures"]["count"] == result.summary["client"]["connections_opened"] == 0


def test_connections_that_grow_old_between_requests_are_replaced_ahead(tmp_path):
    load = ("--load-pattern", "poisson", "--target-qps", 3, "--num-samples", 9)
    client = ("--client.max-idle-time", 0.05, "--insecure")
    with mock_server(tls=server_context(*self_signed(tmp_path, "server"))) as server:
        result = benchmark("online", *against(server, numbered_rows(9)), *load, *client)
    assert result.summary["client"]["connections_opened"] == 0


def test_a_handshake_that_a_request_waits_for_is_reported_apart(tmp_path):
    with distant_server(tmp_path) as server:
        load = ("--concurrency", 4, "--requests", 4, "--load.open_connections", 0)
        summary = run("--url", server.url, *UNCHECKED, *load).summary
    assert summary["client"]["tls_time"]["min"] >= HANDSHAKE
    assert summary["successes"]["latency"]["time_to_first_token"]["median"] < HANDSHAKE
    assert "slow_handshakes" in [reason["code"] for reason in summary["validity"]["reasons"]]


def test_the_points_of_a_search_share_their_connections(tmp_path):
    load = ("--concurrency", 2, "--requests", 20, "--max", 4, "--load.interval", 0)
    with mock_server(tls=server_context(*self_signed(tmp_path, "server"))) as server:
        result = run("search", "--url", server.url, *UNCHECKED, *load, "--slo", "ttft.p50 < 10s", code=None)
    assert len({record["stage"] for record in result.records}) > 1
    assert not any("connect" in record for record in result.records)
    assert server.accepted - len({seen.client_port for seen in server.lookups}) == 4


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_later_connections_resume_the_session(tmp_path, version):
    resumed = []

    def hang_up(reply):
        resumed.append(reply.connection.session_reused)
        reply.whole({"choices": [{"text": "a", "finish_reason": "length"}]}, headers={"Connection": "close"})

    context = server_context(*self_signed(tmp_path, "server"))
    context.maximum_version = version
    with mock_server(hang_up, tls=context) as server:
        load = ("--concurrency", 1, "--requests", 4, "--load.open_connections", 0, "--load.num_workers", 1)
        run("--url", server.url, *UNCHECKED, *load)
    assert resumed == [False, True, True, True]


class Tunnel(socketserver.StreamRequestHandler):
    """Leads to the test's own server, whatever host is asked for."""

    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n")).decode()
        self.server.heads.append(head)
        if "Basic YW5hOnBAc3N3b3Jk" not in head:
            self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            self.wfile.write(b"HTTP/1.0 200 Connection established\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


@contextmanager
def behind_proxy(folder, name="DNS:llm.invalid"):
    cert, key = self_signed(folder, "server", name)
    with (
        mock_server(tls=server_context(cert, key)) as server,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy,
    ):
        proxy.daemon_threads, proxy.heads, proxy.target = True, [], server.server_port
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield server, proxy, ("--server.ca_path", cert, *LOAD)
        finally:
            proxy.shutdown()


def through(proxy, login="ana:p%40ssword"):
    address = f"http://{login}@127.0.0.1:{proxy.server_address[1]}"
    return {"HTTPS_PROXY": address, "https_proxy": "", "NO_PROXY": "other.invalid", "no_proxy": ""}


def test_discovery_and_the_load_go_through_the_https_proxy(tmp_path):
    with behind_proxy(tmp_path) as (server, proxy, flags):
        result = run("--url", "https://llm.invalid", *flags, env=through(proxy))
    assert (result.summary["successes"]["count"], result.summary["client"]["connections_opened"]) == (6, 0)
    assert server.lookups[0].path == "/v1/models"
    assert all(head.startswith("CONNECT llm.invalid:443 ") for head in proxy.heads)
    assert not any("proxy-authorization" in seen.headers for seen in server.requests + server.lookups)
    assert "through the proxy 127.0.0.1" in result.stderr
    assert "ssword" not in result.stderr + result.stdout


def test_a_proxy_that_refuses_is_named(tmp_path):
    with behind_proxy(tmp_path) as (_, proxy, flags):
        env = through(proxy, "ana:wrong")
        assert "407" in run("--url", "https://llm.invalid", *flags, env=env, code=1).stderr
        result = run("--url", "https://llm.invalid", *flags, "--server.discover", "false", env=env, code=4)
    assert result.records[0]["error"]["type"] == "ClientHttpProxyError"
    assert "check the login in HTTPS_PROXY" in result.stderr


def test_loopback_is_reached_directly(tmp_path):
    with behind_proxy(tmp_path, "IP:127.0.0.1") as (server, proxy, flags):
        run("--url", server.url, *flags, env=through(proxy))
    assert (len(server.requests), proxy.heads) == (6, [])
