"""Receivers of spans on loopback, built on OpenTelemetry's own protos and on gRPC's own server."""

import base64
import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf import json_format
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

PROTOCOLS = ("grpc", "http/protobuf", "http/json")
CONTENT = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}


class Refusal(Exception):
    """Raised by a receiver's `answer`."""

    def __init__(self, http_status, grpc_code, message="", wait_seconds=None):
        self.http_status, self.grpc_code, self.message = http_status, grpc_code, message
        self.wait_seconds = wait_seconds

    def grpc_status(self):
        status = status_pb2.Status(code=self.grpc_code.value[0], message=self.message)
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": self.wait_seconds}))
        return status.SerializeToString()


@dataclass
class Receiver:
    answer: object  # Called with the receiver and each batch. It may return the fields of the response.
    env: dict = field(default_factory=dict)
    batches: list = field(default_factory=list)
    headers: list = field(default_factory=list)  # Of each attempt.
    stopping: threading.Event = field(default_factory=threading.Event)

    def take(self, batch, headers):
        self.headers.append(headers)
        response = ExportTraceServiceResponse(**(self.answer(self, batch) or {}))
        self.batches.append(batch)
        return response

    @property
    def spans(self):
        return spans_in(self.batches)


def spans_in(batches):
    resources = (resource for batch in batches for resource in batch.resource_spans)
    spans = (span for resource in resources for scope in resource.scope_spans for span in scope.spans)
    return sorted(spans, key=lambda span: span.start_time_unix_nano)


def attributes(message):
    def plain(value):
        if value.HasField("array_value"):
            return [plain(item) for item in value.array_value.values]
        return getattr(value, value.WhichOneof("value"))

    return {pair.key: plain(pair.value) for pair in message.attributes}


def _recode_ids(document, recode):
    """OTLP's JSON has ids in hexadecimal, where protobuf's own has base64."""
    for resource in document["resourceSpans"]:
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[key] = recode(span[key])
    return document


def from_json(text):
    document = _recode_ids(json.loads(text), lambda digits: base64.b64encode(bytes.fromhex(digits)).decode())
    return json_format.ParseDict(document, ExportTraceServiceRequest())


def to_json(batch):
    """A line as the OpenTelemetry Collector's file exporter writes it."""
    document = json_format.MessageToDict(batch, use_integers_for_enums=True)
    return json.dumps(_recode_ids(document, lambda text: base64.b64decode(text).hex()))


@contextmanager
def _grpc_server(receiver, tls):
    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            try:
                return receiver.take(request, dict(context.invocation_metadata()))
            except Refusal as refusal:
                if refusal.wait_seconds:
                    context.set_trailing_metadata([("grpc-status-details-bin", refusal.grpc_status())])
                return context.abort(refusal.grpc_code, refusal.message)

    server = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    if tls:
        cert, key = (path.read_bytes() for path in tls)
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(key, cert)]))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield port
    finally:
        server.stop(0).wait()


@contextmanager
def _http_server(receiver):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            wait_seconds = None
            try:
                status, reply = (200, self._export(body)) if self.path == "/v1/traces" else (404, b"")
            except Refusal as refusal:
                status, reply = refusal.http_status, refusal.message.encode()
                wait_seconds = refusal.wait_seconds
            self.send_response(status)
            if wait_seconds:
                self.send_header("Retry-After", str(wait_seconds))
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def _export(self, body):
            headers = {name.lower(): value for name, value in self.headers.items()}
            if headers.get("content-encoding") == "gzip":
                body = gzip.decompress(body)
            if headers["content-type"] == "application/json":
                return json_format.MessageToJson(receiver.take(from_json(body), headers)).encode()
            assert headers["content-type"] == "application/x-protobuf"
            return receiver.take(ExportTraceServiceRequest.FromString(body), headers).SerializeToString()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def receiver(protocol="grpc", answer=lambda *_: None, tls=None):
    """Its `env` points a run at it. `tls` is the paths of a certificate and its key, for gRPC."""
    running = Receiver(answer)
    with _grpc_server(running, tls) if protocol == "grpc" else _http_server(running) as port:
        running.env = {
            "OTEL_TRACES_ENABLED": "true",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{'https' if tls else 'http'}://127.0.0.1:{port}",
            "no_proxy": "127.0.0.1",
            **({} if protocol == "grpc" else {"OTEL_EXPORTER_OTLP_PROTOCOL": protocol}),
        }
        try:
            yield running
        finally:
            running.stopping.set()
