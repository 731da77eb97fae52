"""A scriptable LLM server on loopback, written apart from the product so that it can contradict it."""

import email
import json
import socket
import ssl
import struct
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    at: float
    client_port: int


def three_tokens(reply):
    reply.start_stream()
    for word in (" one", " two", " three"):
        reply.token(word)
    reply.conclude(completion_tokens=3)


class Reply(BaseHTTPRequestHandler):
    """What a script answers with. `body` is the request's JSON, or the fields of its form."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.lookups.append(self._seen(None))
        if self.path in self.server.pages:
            self.whole(self.server.pages[self.path])
        elif self.path.endswith("/v1/models") and self.server.models is not None:
            self.whole({"data": self.server.models})
        else:
            self.whole({"detail": "Not Found"}, status=404)

    def do_POST(self):
        self.content = self.rfile.read(int(self.headers["Content-Length"]))
        is_form = self.headers.get_content_type() == "multipart/form-data"
        self.body = self._form() if is_form else json.loads(self.content or "null")
        server = self.server
        with server.lock:
            self.number = len(server.requests)
            server.requests.append(self._seen(self.body))
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
        self._counted = True
        try:
            server.script(self)
        except OSError:
            self.close_connection = True
        self._uncount()

    def _form(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + self.content).get_payload()
        return {p.get_param("name", header="Content-Disposition"): p.get_payload(decode=True) for p in parts}

    def _seen(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Seen(self.path, headers, body, time.monotonic(), self.client_address[1])

    def _uncount(self):
        """Called before a reply's last bytes, since the client may send its next request at once."""
        with self.server.lock:
            self.server.in_flight -= getattr(self, "_counted", False)
            self._counted = False

    def whole(self, content, status=200, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self._uncount()
        self.end_headers()
        self.wfile.write(data)

    def start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def raw(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, content):
        self.raw(f"data: {content if isinstance(content, str) else json.dumps(content)}\n\n".encode())

    def token(self, text):
        self.event({"choices": [{"delta": {"content": text}} if "chat" in self.path else {"text": text}]})

    def conclude(self, **usage):
        self.event({"choices": [{"finish_reason": "length"}]})
        if usage:
            self.event({"choices": [], "usage": usage})
        self.event("[DONE]")
        self.end_stream()

    def end_stream(self):
        self._uncount()
        self.raw(b"")

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()
        self.close_connection = True

    def hang(self):
        self.server.stopping.wait(60)
        self.close_connection = True


class MockServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, script, models, tls, address=("127.0.0.1", 0)):
        super().__init__(address, Reply)
        self.script, self.models = script, models
        self.requests, self.lookups = [], []
        self.pages = {}  # What else a GET finds, by path.
        self.in_flight = self.peak = self.accepted = 0
        self.lock, self.stopping = threading.Lock(), threading.Event()
        self.url = f"{'https' if tls else 'http'}://{address[0]}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def verify_request(self, *_):
        self.accepted += 1
        return True

    def handle_error(self, *_):
        pass

    def wait_for_requests(self, count):
        deadline = time.monotonic() + 30
        while len(self.requests) < count:
            assert time.monotonic() < deadline, f"only {len(self.requests)} requests came"
            time.sleep(0.01)


@contextmanager
def mock_server(
    script=three_tokens,
    models=({"id": "mock-model"},),
    tls: ssl.SSLContext | None = None,
    address=("127.0.0.1", 0),
):
    """`models=None` answers the model list with 404."""
    server = MockServer(script, models, tls, address)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
    thread.start()
    try:
        yield server
    finally:
        server.stopping.set()
        server.shutdown()
        server.server_close()
        thread.join()
