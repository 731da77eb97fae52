"""The simulator's HTTP, byte by byte."""

import json
import socket
from http.client import HTTPConnection, HTTPResponse

import pytest
from support.sim import simulator


@pytest.fixture(scope="module")
def sim():
    with simulator("--max-request-body-size-mb", 1, "--inter-token-latency", "10us") as running:
        yield running


def connect(sim):
    return socket.create_connection(("127.0.0.1", sim.port), timeout=30)


def completion(tokens, *headers, version="1.1", stream=True):
    body = json.dumps({"prompt": "a", "max_tokens": tokens, "ignore_eos": True, "stream": stream})
    head = [f"POST /v1/completions HTTP/{version}", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*head, "", body]).encode()


def read_reply(connection):
    reply = HTTPResponse(connection)
    reply.begin()
    return reply.status, reply.read()


def read_until_closed(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def test_one_connection_serves_many_requests_and_survives_errors(sim):
    connection = HTTPConnection("127.0.0.1", sim.port, timeout=30)
    connection.connect()
    first_socket = connection.sock
    for method, path, body, status in [
        ("GET", "/health?probe=1", None, 200),
        ("HEAD", "/v1/models", None, 200),
        ("GET", "/absent", None, 404),
        ("GET", "/v1/completions", None, 405),
        ("POST", "/v1/completions", b"", 400),
        ("POST", "/v1/completions", b'{"prompt": "\xff"}', 400),
        ("POST", "/v1/completions", iter([b'{"prompt": "a", ', b'"stream": true}']), 200),
        ("GET", "/v1/models", None, 200),
    ]:
        connection.request(method, path, body)
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status == status
        assert status == 200 or json.loads(text)["error"]["code"] == status
    assert connection.sock is first_socket
    connection.close()


def test_http_1_0_gets_bare_events_and_then_the_end_of_the_connection(sim):
    with connect(sim) as connection:
        connection.sendall(completion(3, "Connection: keep-alive", version="1.0"))
        events = read_until_closed(connection).partition(b"\r\n\r\n")[2].split(b"\n\n")
    assert [event[:7] for event in events] == [b"data: {"] * 3 + [b"data: [", b""]


def test_pipelined_requests_are_answered_in_order_until_one_asks_to_close(sim):
    with connect(sim) as connection:
        requests = [
            completion(9, stream=False),
            b"GET /health HTTP/1.1\r\n\r\n",
            completion(2, "Connection: close"),
        ]
        connection.sendall(b"".join(requests))
        _, whole, health, streamed = read_until_closed(connection).split(b"HTTP/1.1 200 OK\r\n")
    assert b'"completion_tokens":9' in whole
    assert b"content-length: 0" in health
    assert streamed.endswith(b"data: [DONE]\n\n\r\n0\r\n\r\n")


def test_a_client_that_expects_100_continue_gets_it(sim):
    head, blank, body = completion(1, "Expect: 100-continue").partition(b"\r\n\r\n")
    with connect(sim) as connection:
        connection.sendall(head + blank)
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert read_reply(connection)[0] == 200


POST = b"POST /v1/completions HTTP/1.1\r\n"


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (POST + b"Content-Length: 8000000\r\n\r\n" + b" " * 8_000_000, 413),
        (POST + b"Content-Length: 8000000\r\nExpect: 100-continue\r\n\r\n", 413),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n200000\r\n" + b" " * 0x200000, 413),
        (POST + b"Long: " + b"x" * 100_000, 400),
        (b"not http\r\n\r\n", 400),
    ],
    ids=["sized", "announced", "chunked", "header", "garbage"],
)
def test_what_cannot_be_read_still_gets_its_reason(sim, request_bytes, status):
    with connect(sim) as connection:
        connection.sendall(request_bytes)
        got, body = read_reply(connection)
    assert got == json.loads(body)["error"]["code"] == status


def test_a_reader_that_pauses_loses_nothing_and_holds_up_no_one():
    with simulator() as sim, connect(sim) as slow, connect(sim) as other:
        slow.sendall(completion(130_000))
        slow.recv(1, socket.MSG_PEEK)
        for _ in range(500):  # Each gives the long reply a turn, until the kernel takes no more of it.
            other.sendall(b"GET /health HTTP/1.1\r\n\r\n")
            assert read_reply(other)[0] == 200
        assert read_reply(slow)[1].count(b"data: ") == 130_001
        (entry,) = sim.log()
    assert (entry["output_tokens"], entry["aborted"]) == (130_000, False)


def test_idle_and_stalled_clients_are_dropped_but_not_one_that_waits_for_tokens():
    with (
        simulator("--idle-timeout", "500ms", "--time-to-first-token", "700ms") as sim,
        connect(sim) as silent,
        connect(sim) as stalled,
        connect(sim) as waiting,
    ):
        stalled.sendall(completion(130_000))
        waiting.sendall(completion(1))
        assert read_reply(waiting)[1].endswith(b"[DONE]\n\n")
        assert silent.recv(1) == b""
        dropped = sim.log(at_least=2)[1]
    assert dropped["aborted"]
    assert 0 < dropped["output_tokens"] < 130_000
