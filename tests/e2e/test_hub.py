import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.drivers import driver
from support.mock_hub import MockHub, MockServer, Reply

CONTENT = bytes(range(256)) * 40
TOKEN = "hf_s3cretT0ken"


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path / "home") as running:
        running.add("acme/tiny", {"a.json": CONTENT, "b.json": b"b"})
        yield running


def run(hub, command, **env):
    variables = {name: value for name, value in {**os.environ, **hub.env(**env)}.items() if value}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60, check=False)


def call(hub, files, name="acme/tiny", kind="model", revision="main", **env):
    return run(hub, [driver("remote_driver"), kind, name, revision, *files], **env)


def fetch(hub, *files, **options):
    """The content of each file, or None for one that is absent."""
    result = call(hub, files, **options)
    assert result.returncode == 0, result.stderr
    return [None if line == "absent" else Path(line).read_bytes() for line in result.stdout.splitlines()]


def refusal(hub, *files, **options):
    result = call(hub, files, **options)
    assert result.returncode == 1, result.stdout
    assert TOKEN not in result.stderr
    return result.stderr


def on(method, **changes):
    return lambda seen, reply: seen.method == method and vars(reply).update(changes)


def listing(folder):
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


PYTHON_CLIENT = """
from huggingface_hub import hf_hub_download, try_to_load_from_cache, _CACHED_NO_EXIST
from huggingface_hub.errors import EntryNotFoundError
where = dict(repo_type="dataset", revision="refs/convert/parquet")
print(len(open(hf_hub_download("acme/rows", "en/part 1.jsonl", **where), "rb").read()))
try:
    hf_hub_download("acme/rows", "gone.txt", **where)
except EntryNotFoundError:
    print(try_to_load_from_cache("acme/rows", "gone.txt", **where) is _CACHED_NO_EXIST)
"""


def test_cache_is_interchangeable_with_pythons(hub, tmp_path):
    revision = "refs/convert/parquet"
    hub.add("datasets/acme/rows", {"en/part 1.jsonl": CONTENT}, revision=revision, in_storage=True)
    where = {"name": "acme/rows", "kind": "dataset", "revision": revision}
    theirs = str(tmp_path / "theirs")

    assert fetch(hub, "en/part 1.jsonl", "gone.txt", **where) == [CONTENT, None]
    online = run(hub, [sys.executable, "-c", PYTHON_CLIENT], HF_HOME=theirs)
    assert online.stdout == "10240\nTrue\n", online.stderr
    folder = "hub/datasets--acme--rows"
    assert listing(hub.home / folder) == listing(Path(theirs) / folder)

    hub.server.requests.clear()
    assert run(hub, [sys.executable, "-c", PYTHON_CLIENT], HF_HUB_OFFLINE="1").stdout == "10240\nTrue\n"
    offline = {"HF_HOME": theirs, "HF_HUB_OFFLINE": "Yes"}
    assert fetch(hub, "en/part 1.jsonl", "gone.txt", **where, **offline) == [CONTENT, None]
    assert hub.server.requests == []


def test_a_warm_cache_costs_one_request(hub):
    files = ["a.json", "gone.json", "b.json"]
    fetch(hub, *files, HF_HUB_ETAG_TIMEOUT="1e30", HF_HUB_DOWNLOAD_TIMEOUT="1500000000")
    hub.server.requests.clear()
    assert fetch(hub, *files) == [CONTENT, None, b"b"]
    assert [seen.method for seen in hub.server.requests] == ["HEAD"]


def test_a_new_commit_is_fetched_and_unchanged_files_are_not(hub):
    fetch(hub, "a.json", "b.json", "c.json")
    commit = hub.add("acme/tiny", {"a.json": CONTENT, "b.json": b"new", "c.json": b""})
    hub.server.requests.clear()
    assert fetch(hub, "a.json", "b.json", "c.json") == [CONTENT, b"new", b""]
    downloads = [seen.path for seen in hub.server.requests if seen.method == "GET"]
    assert downloads == [f"/acme/tiny/resolve/{commit}/b.json"]


def test_token_follows_a_rename_but_does_not_reach_storage(hub):
    hub.add("acme/private", {"a.json": CONTENT}, token=TOKEN, in_storage=True)
    hub.renamed["old/name"] = "acme/private"
    hub.home.mkdir()
    (hub.home / "token").write_text(f"\ufeff{TOKEN}\r\n", encoding="utf-8")
    assert fetch(hub, "a.json", name="old/name") == [CONTENT]
    assert [(seen.method, seen.headers.get("authorization")) for seen in hub.storage.requests] == [
        ("GET", None)
    ]
    assert "is private" in refusal(hub, "a.json", name="acme/private", HF_HUB_DISABLE_IMPLICIT_TOKEN="1")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"name": "acme/gated"}, "is gated, and no token is set"),
        ({"name": "acme/gated", "HF_TOKEN": TOKEN}, "the token's account has no access"),
        ({"name": "acme/typo"}, "does not exist, or is private"),
        ({"name": "acme/typo", "HF_TOKEN": TOKEN}, "the token does not give access"),
        ({"revision": "v9"}, 'has no revision "v9"'),
        ({"revision": "../x"}, "is not a revision"),
        ({"name": "../x"}, "is not the name of a hub repository"),
        ({"TRANSFORMERS_OFFLINE": "on"}, "a.json is not in the cache, and offline mode is on"),
        ({"HF_TOKEN": f"{TOKEN}\nX: y"}, "line break"),
        ({"HF_ENDPOINT": "hub.example"}, "HF_ENDPOINT is not an http or https URL"),
        ({"HF_HUB_ETAG_TIMEOUT": "soon"}, 'HF_HUB_ETAG_TIMEOUT is "soon"'),
    ],
)
def test_errors_name_their_cause(hub, options, expected):
    hub.add("acme/gated", {"a.json": b"a"}, token="another", gated=True)
    assert expected in refusal(hub, "a.json", **options)


@pytest.mark.parametrize("fault", [{"status": 503}, {"status": 401}, {"status": 404}, {"silent": True}])
def test_a_failing_hub_is_asked_once_when_the_cache_has_the_files(hub, fault):
    fetch(hub, "a.json", "b.json")
    hub.server.requests.clear()
    hub.tamper = on("HEAD", **fault)
    assert fetch(hub, "a.json", "b.json", HF_HUB_ETAG_TIMEOUT="0.3") == [CONTENT, b"b"]
    assert len(hub.server.requests) <= 1


def test_an_unreachable_hub_serves_the_cache_and_names_what_is_missing(hub):
    fetch(hub, "a.json")
    with MockServer(None) as closed:
        pass
    assert fetch(hub, "a.json", HF_ENDPOINT=closed.url) == [CONTENT]
    expected = f"b.json is not in the cache, and {closed.url} is unreachable"
    assert expected in refusal(hub, "a.json", "b.json", HF_ENDPOINT=closed.url)


def test_retries_are_bounded_and_the_token_is_not_quoted(hub):
    hub.tamper = on(
        "HEAD", status=429, headers={"RateLimit": '"api";r=0;t=0', "X-Error-Message": f"slow {TOKEN}"}
    )
    assert "HTTP 429: slow [redacted]" in refusal(hub, "a.json", HF_TOKEN=TOKEN)
    assert len(hub.server.requests) == 4


def test_a_broken_download_resumes(hub):
    hub.tamper = on("GET", cut_after=4000)
    assert fetch(hub, "a.json") == [CONTENT]
    assert [seen.headers.get("range") for seen in hub.server.requests[1:]] == [
        None,
        "bytes=4000-",
        "bytes=8000-",
    ]


@pytest.mark.parametrize(
    "answer_to_range",
    [
        Reply(200, {}, CONTENT),
        Reply(416),
        Reply(206, {"Content-Range": "bytes 0-6239/10240"}, CONTENT[:6240]),
    ],
)
def test_a_range_that_is_not_honoured_restarts_the_download(hub, answer_to_range):
    def tamper(seen, reply):
        if len(hub.server.requests) == 2:
            reply.cut_after = 4000
        if "range" in seen.headers:
            vars(reply).update(vars(answer_to_range))

    hub.tamper = tamper
    assert fetch(hub, "a.json") == [CONTENT]


def test_a_failed_update_leaves_the_cache_as_it_was(hub):
    fetch(hub, "a.json")
    before = listing(hub.home)
    hub.add("acme/tiny", {"a.json": b"newer"}, in_storage=True)
    hub.tamper = on("GET", body=b"longer than announced")
    message = refusal(hub, "a.json")
    assert "does not have the size" in message
    assert "s1gned" not in message
    assert listing(hub.home) == before


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (200, {"ETag": '"../../../../escaped"'}),
        (200, {"X-Repo-Commit": "../../../../escaped"}),
        (302, {"Location": "file://{tmp}/local.txt"}),
        (307, {"Location": "/acme/tiny/resolve/main/a.json"}),
    ],
)
def test_bad_names_and_redirects_from_the_hub_write_nothing(hub, tmp_path, status, headers):
    (tmp_path / "local.txt").write_text("local")

    def tamper(_seen, reply):
        reply.status = status
        reply.headers |= {name: value.format(tmp=tmp_path) for name, value in headers.items()}

    hub.tamper = tamper
    refusal(hub, "a.json")
    assert listing(tmp_path) == {"local.txt": b"local"}


def test_the_hub_is_reached_through_a_proxy(hub):
    with MockServer(lambda seen: Reply(404, {"X-Error-Code": "EntryNotFound"})) as proxy:
        assert fetch(hub, "a.json", http_proxy=proxy.url, no_proxy="", NO_PROXY="") == [None]
    assert [seen.path for seen in proxy.requests] == [f"{hub.server.url}/acme/tiny/resolve/main/a.json"]
