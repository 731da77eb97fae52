"""A Hugging Face hub on loopback, for models and datasets, with its storage on a second port."""

import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Reply:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None  # Closes the connection after this many bytes of the body.
    silent: bool = False  # Never answers.
    hold: tuple[int, threading.Event] | None = None  # After this many bytes, waits for the event.


@dataclass
class Seen:
    method: str
    path: str
    headers: dict  # Names are in lower case.


class MockServer:
    """Answers each request with the Reply that `answer(Seen)` gives. Use it in a `with` block."""

    def __init__(self, answer, tls=None):
        self.requests = []
        self._closing = closing = threading.Event()
        requests = self.requests

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
                requests.append(seen)
                reply = answer(seen)
                self.close_connection = reply.silent or reply.cut_after is not None
                if reply.silent:
                    closing.wait(30)
                    return
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command == "GET":
                    with suppress(ConnectionError):
                        self.send_body(reply.body[: reply.cut_after], reply.hold)

            def send_body(self, body, hold):
                if hold:
                    count, released = hold
                    self.wfile.write(body[:count])
                    body = body[count:]
                    while not (released.wait(0.01) or closing.is_set()):
                        pass
                self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()


@dataclass
class Repository:
    files: dict
    commit: str
    revision: str
    token: str | None
    gated: bool
    in_storage: bool


class MockHub:
    """`home` is the client's HF_HOME. Set `tamper(seen, reply)` to change replies in place."""

    def __init__(self, home):
        self.home = home
        self.renamed = {}
        self.page_size = 1000
        self.tamper = lambda seen, reply: None
        self._repositories = {}
        self._blobs = {}
        self.server = MockServer(lambda seen: self._tampered(seen, self._answer(seen)))
        self.storage = MockServer(lambda seen: self._tampered(seen, self._stored(seen)))

    def __enter__(self):
        self.server.__enter__()
        self.storage.__enter__()
        return self

    def __exit__(self, *_):
        self.server.__exit__()
        self.storage.__exit__()

    def add(self, name, files, *, revision="main", token=None, gated=False, in_storage=False):
        """Publishes {path: bytes} and returns the commit. A dataset's name starts with "datasets/"."""
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        self._repositories[name] = Repository(files, commit, revision, token, gated, in_storage)
        return commit

    def env(self, **changes):
        """Variables that point a client here, and hide the settings of whoever runs the tests."""
        unset = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"]
        unset += ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]
        ours = {"HF_ENDPOINT": self.server.url, "HF_HOME": str(self.home), "no_proxy": "127.0.0.1,localhost"}
        ours["HF_HUB_DISABLE_TELEMETRY"] = "1"
        return {**dict.fromkeys(unset, ""), **ours, **changes}

    def _tampered(self, seen, reply):
        self.tamper(seen, reply)
        return reply

    def _answer(self, seen):
        target = urlsplit(seen.path).path[1:]
        is_api = target.startswith("api/")
        route = "/resolve/" if not is_api else "/tree/" if "/tree/" in target else "/revision/"
        name, _, rest = target.removeprefix("api/").removeprefix("models/").partition(route)
        revision, _, path = map(unquote, rest.partition("/"))
        if name in self.renamed:
            return Reply(307, {"Location": seen.path.replace(name, self.renamed[name], 1)})
        repository = self._repositories.get(name)
        token = seen.headers.get("authorization", "").removeprefix("Bearer ")
        if repository is None or repository.token not in (None, token):
            if not (repository and repository.gated):
                return Reply(404, {"X-Error-Code": "RepoNotFound"}) if token else Reply(401)
            if not is_api:  # Anyone may list a gated repository.
                return Reply(403 if token else 401, {"X-Error-Code": "GatedRepo"})
        if revision not in (repository.revision, repository.commit):
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if route == "/revision/":
            return Reply(body=json.dumps({"id": name, "sha": repository.commit}).encode())
        return self._tree(seen, repository) if is_api else self._file(seen, repository, path)

    def _tree(self, seen, repository):
        folders = sorted({path.rpartition("/")[0] for path in repository.files} - {""})
        entries = [{"type": "directory", "path": path, "size": 0, "oid": "0" * 40} for path in folders]
        for path, content in repository.files.items():
            entry = {
                "type": "file",
                "path": path,
                "size": len(content),
                "oid": hashlib.sha1(content).hexdigest(),
            }
            if repository.in_storage:
                entry["lfs"] = {
                    "oid": hashlib.sha256(content).hexdigest(),
                    "size": len(content),
                    "pointerSize": 130,
                }
            entries.append(entry)
        url = urlsplit(seen.path)
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        end = start + self.page_size
        link = {"Link": f'<{self.server.url}{url.path}?recursive=true&cursor={end}>; rel="next"'}
        return Reply(200, link if end < len(entries) else {}, json.dumps(entries[start:end]).encode())

    def _file(self, seen, repository, path):
        headers = {"X-Repo-Commit": repository.commit}
        if path not in repository.files:
            return Reply(404, {**headers, "X-Error-Code": "EntryNotFound"})
        content = repository.files[path]
        if not repository.in_storage:
            return _content(seen, content, {**headers, "ETag": f'W/"{hashlib.sha1(content).hexdigest()}"'})
        digest = hashlib.sha256(content).hexdigest()
        self._blobs[digest] = content
        # By another name, as Python's client tells storage from the hub by the host alone.
        storage = self.storage.url.replace("127.0.0.1", "localhost")
        headers["Location"] = f"{storage}/{digest}?signature=s1gned"
        return Reply(302, {**headers, "X-Linked-Etag": f'"{digest}"', "X-Linked-Size": len(content)})

    def _stored(self, seen):
        return _content(seen, self._blobs[urlsplit(seen.path).path[1:]], {})


def _content(seen, content, headers):
    if "range" not in seen.headers:
        return Reply(200, headers, content)
    start = int(seen.headers["range"].removeprefix("bytes=").partition("-")[0])
    if start >= len(content):
        return Reply(416)
    return Reply(
        206, {**headers, "Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}, content[start:]
    )
