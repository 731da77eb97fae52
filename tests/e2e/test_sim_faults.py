"""Each of the simulator's faults, as bytes."""

import json
import socket
from collections import Counter
from http.client import HTTPConnection

import pytest
from support.program import inferometer
from support.sim import simulator


@pytest.fixture(scope="module")
def sim():
    with simulator("--retry-after", "1500ms", "--idle-timeout", "1s") as running:
        yield running


def request(fault, *headers, stream=True):
    body = {"prompt": "a", "max_tokens": 12, "ignore_eos": True, "stream": stream}
    text = json.dumps(body | ({"stream_options": {"include_usage": True}} if stream else {}))
    head = ["POST /v1/completions HTTP/1.1", f"Content-Length: {len(text)}", f"X-Return-Error: {fault}"]
    return "\r\n".join([*head, *headers, "", text]).encode()


def exchange(sim, fault, stream=True):
    """The reply's head, the rest of its bytes, and whether a reset ended them."""
    received, was_reset = b"", False
    with socket.create_connection(("127.0.0.1", sim.port), timeout=30) as connection:
        connection.sendall(request(fault, "Connection: close", stream=stream))
        try:
            while more := connection.recv(65536):
                received += more
        except ConnectionResetError:
            was_reset = True
    head, _, rest = received.partition(b"\r\n\r\n")
    return head.decode(), rest, was_reset


def http_chunks(rest):
    chunks = []
    while rest:
        size, _, rest = rest.partition(b"\r\n")
        chunks.append(rest[: int(size, 16)])
        rest = rest[int(size, 16) + 2 :]
    return chunks


def body_of(sim, fault):
    return b"".join(http_chunks(exchange(sim, fault)[1]))


def texts_of(body):
    events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {")]
    return [choice["text"] for event in events for choice in event.get("choices", [])]


def test_a_status_comes_with_an_error_and_429_with_its_wait(sim):
    head, body, _ = exchange(sim, 429)
    assert "retry-after: 2\r\nretry-after-ms: 1500" in head
    assert json.loads(body)["error"]["type"] == "RateLimitError"
    assert exchange(sim, 502)[0].startswith("HTTP/1.1 502")
    head, body, _ = exchange(sim, 200)
    assert head.startswith("HTTP/1.1 400")
    assert b"X-Return-Error" in body


@pytest.mark.parametrize("fault", ["reset", "stall", "early_end", "error_event"])
def test_a_breaking_fault_strikes_in_the_middle(sim, fault):
    _, rest, was_reset = exchange(sim, fault)
    chunks = http_chunks(rest)
    body = b"".join(chunks)
    assert 0 < len(texts_of(body)) < 12
    assert was_reset == (fault == "reset")
    assert (chunks[-1] == b"") == (fault in ("early_end", "error_event"))
    assert (b'data: {"error":' in body) == body.endswith(b"[DONE]\n\n") == (fault == "error_event")


def test_harmless_faults_keep_the_text(sim):
    bodies = {
        name: body_of(sim, name) for name in ["no_done", "crlf", "comments", "multi_token", "wrong_usage"]
    }
    assert len({"".join(texts_of(body)) for body in bodies.values()}) == 1
    assert b"[DONE]" not in bodies["no_done"]
    assert bodies["crlf"].count(b"\r\n") == bodies["crlf"].count(b"\n") == 28
    assert bodies["comments"].startswith(b": keep-alive\n\n")
    assert len(texts_of(bodies["multi_token"])) in (3, 4, 6)
    assert b'"completion_tokens":24' in bodies["wrong_usage"]


def test_a_character_is_split_between_writes(sim):
    first, *others = http_chunks(exchange(sim, "split_utf8")[1])
    with pytest.raises(UnicodeDecodeError, match="unexpected end"):
        first.decode()
    assert len(texts_of(first + b"".join(others))) == 12
    assert not json.loads(exchange(sim, "split_utf8", stream=False)[1])["choices"][0]["text"].isascii()


def test_an_idle_close_is_not_announced_and_loses_the_next_request(sim):
    with socket.create_connection(("127.0.0.1", sim.port), timeout=30) as connection:
        connection.sendall(request("idle_close", stream=False) + b"GET /health HTTP/1.1\r\n\r\n")
        with connection.makefile("rb") as stream:
            received = stream.read()
    assert received.count(b"HTTP/1.1 200") == 1
    assert b"connection: close" not in received


def statuses(prompts, *flags):
    with simulator(*flags) as sim:
        connection = HTTPConnection("127.0.0.1", sim.port, timeout=30)
        found = []
        for prompt in prompts:
            connection.request("POST", "/v1/completions", json.dumps({"prompt": prompt}))
            reply = connection.getresponse()
            reply.read()
            found.append(reply.status)
        connection.close()
    return found


def test_the_seed_and_the_body_fix_the_fault_whatever_the_order():
    prompts = [f"prompt {number}" for number in range(60)]
    first = statuses(prompts, "--faults", "500=30%,503=0.3")
    assert statuses(prompts[::-1], "--faults", "503=30%", "500=0.3")[::-1] == first
    assert statuses(prompts, "--faults", "500=30%,503=0.3", "--seed", 1) != first


def test_llm_d_failures_come_at_their_rate_even_for_one_body():
    flags = ["--failure-injection-rate", 50, "--failure-types", "invalid_api_key", "server_error"]
    assert Counter(statuses(["a"] * 400, *flags)) == pytest.approx({200: 200, 401: 100, 503: 100}, abs=30)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--faults", "resett=1%"], "did you mean reset?"),
        (["--faults", "200=1%"], "a status from 400 to 599"),
        (["--faults", "reset=5"], "reset=2%"),
        (["--faults", "reset"], "has no share"),
        (["--faults", "reset=nan"], "has no share"),
        (["--faults", "crlf=1%,crlf=2%"], "two shares"),
        (["--faults", "all=60%", "--failure-injection-rate", 50], "110%"),
        (["--failure-injection-rate", 101], "from 0 to 100"),
        (["--failure-types", "oops"], "rate_limit"),
        (["--mode", "parrot"], "random or echo"),
    ],
)
def test_bad_flags_say_what_to_write(flags, message):
    assert message in inferometer("sim", "--model", "m", "--port", 0, *flags, code=2).stderr
