import json
import os
import ssl
import subprocess

import pytest
from support.drivers import driver
from support.mock_hub import MockServer, Reply

ONE_MODEL = {"/v1/models": {"data": [{"id": "m", "max_model_len": 8192}]}}


def serve(routes, tls=None):
    def answer(seen):
        found = routes.get(seen.path, Reply(404))
        return found if isinstance(found, Reply) else Reply(body=json.dumps(found).encode())

    return MockServer(answer, tls)


def discover(server, env=None, **options):
    command = [driver("remote_driver"), "discover", server.url, *(f"{k}={v}" for k, v in options.items())]
    return json.loads(subprocess.check_output(command, env={**os.environ, **(env or {})}, timeout=30))


@pytest.mark.parametrize(
    ("server_type", "routes", "expected"),
    [
        (
            "vllm",
            {"/v1/models": {"data": [{"id": "m", "max_model_len": 8192}, {"id": "lora", "parent": "m"}]}},
            {"m": 8192, "lora": 8192},
        ),
        ("vllm", {"/v1/models": {"data": [{"id": "m", "max_model_len": None}, 7, {"id": 7}]}}, {"m": None}),
        ("vllm", {"/v1/models": {"object": "list", "data": None}}, {}),
        ("tgi", {"/v1/models": {"data": [{"id": "m"}]}, "/info": {"max_total_tokens": 2048}}, {"m": 2048}),
        (
            "tgi",
            {"/v1/models": Reply(404), "/info": {"model_id": "m", "max_total_tokens": 2048}},
            {"m": 2048},
        ),
        (
            "vllm",
            {
                "/v1/models": {
                    "data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 9}}]
                },
                "/props": {"default_generation_settings": {"n_ctx": 4096}},
            },
            {"a.gguf": 4096},
        ),
    ],
)
def test_models_and_their_lengths(server_type, routes, expected):
    with serve(routes) as server:
        found = discover(server, type=server_type, api_key="k3y-0123")
    assert (found["outcome"], found["models"]) == ("listed", expected)
    asked = [(seen.path, seen.headers["authorization"]) for seen in server.requests]
    assert asked == [(route, "Bearer k3y-0123") for route in routes]


@pytest.mark.parametrize(
    ("reply", "outcome", "problem"),
    [
        (Reply(404), "not_supported", "HTTP 404"),
        (Reply(body=b"<html>"), "not_supported", "not a list of models"),
        (Reply(body=b"[" * 200_000), "not_supported", "not a list of models"),
        (Reply(body=b" " * 5_000_000), "not_supported", "over the limit"),
        (
            Reply(401, body=b'{"error": {"message": "bad key k3y-0123"}}'),
            "http_error",
            "HTTP 401: bad key [redacted]",
        ),
        (Reply(503, body=b"loading\n"), "http_error", "HTTP 503: loading"),
        (Reply(body=b"{}  ", cut_after=2), "no_answer", "GET /v1/models"),
        (Reply(silent=True), "no_answer", "timed out"),
    ],
)
def test_failures_are_told_apart(reply, outcome, problem):
    with serve({"/v1/models": reply}) as server:
        found = discover(server, api_key="k3y-0123", timeout="1s" if reply.silent else "20s")
    assert found["outcome"] == outcome
    assert problem in found["problem"]


def test_no_proxy_is_used_and_a_closed_port_is_unreachable():
    with serve(ONE_MODEL) as proxy:
        with serve(ONE_MODEL) as closed:
            pass
        found = discover(closed, env={"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""})
    assert (found["outcome"], proxy.requests) == ("unreachable", [])


def test_certificates(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    tls.load_verify_locations(cert)
    with serve(ONE_MODEL, tls) as server:
        assert discover(server)["outcome"] == "tls_failure"
        assert discover(server, ca=cert)["outcome"] == "listed"
        assert discover(server, verify="false")["outcome"] == "listed"
        assert discover(server, env={"SSL_CERT_FILE": str(cert)})["outcome"] == "listed"
        for unknown_to_the_load in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            env = {"SSL_CERT_FILE": "", unknown_to_the_load: str(cert)}
            assert discover(server, env=env)["outcome"] == "tls_failure"
        name = subprocess.check_output(["openssl", "x509", "-hash", "-noout", "-in", cert], text=True)
        (tmp_path / f"{name.strip()}.0").symlink_to(cert)
        env = {"SSL_CERT_FILE": str(tmp_path / "gone.pem"), "SSL_CERT_DIR": f"{tmp_path / 'gone'}:{tmp_path}"}
        assert discover(server, env=env)["outcome"] == "listed"
        tls.verify_mode = ssl.CERT_REQUIRED
        assert discover(server, ca=cert, cert=cert, key=key)["outcome"] == "listed"
        # The refusal's alert can be lost to the reset that follows it.
        assert discover(server, ca=cert)["outcome"] in ("tls_failure", "no_answer")
