"""A Hugging Face hub on loopback, for models and datasets, with its storage on a second port."""

import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Reply:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None  # Closes the connection after this many bytes of the body.
    silent: bool = False  # Never answers.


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
                    self.wfile.write(reply.body[: reply.cut_after])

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
        self.tamper = lambda seen, reply: None
        self._repositories = {}
        self._blobs = {}
        self.server = MockServer(lambda seen: self._tampered(seen, self._resolve(seen)))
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

    def _resolve(self, seen):
        name, _, rest = urlsplit(seen.path).path[1:].partition("/resolve/")
        revision, _, path = map(unquote, rest.partition("/"))
        if name in self.renamed:
            return Reply(307, {"Location": f"/{self.renamed[name]}/resolve/{rest}"})
        repository = self._repositories.get(name)
        token = seen.headers.get("authorization", "").removeprefix("Bearer ")
        if repository is None or repository.token not in (None, token):
            if repository and repository.gated:
                return Reply(403 if token else 401, {"X-Error-Code": "GatedRepo"})
            return Reply(404, {"X-Error-Code": "RepoNotFound"}) if token else Reply(401)
        if revision not in (repository.revision, repository.commit):
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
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
