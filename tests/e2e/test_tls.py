import ssl
import subprocess

import pytest
from support.mock_server import mock_server
from support.runs import run

pytestmark = pytest.mark.engine

LOAD = ("--model", "mock-model", "--concurrency", 2, "--requests", 6)


def self_signed(folder, name, address="127.0.0.1"):
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name}"
    names = ["-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(
        ["openssl", *request.split(), *names, "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key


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
    cert, key = self_signed(tmp_path, "server", address)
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
