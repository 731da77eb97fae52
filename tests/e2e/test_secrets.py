"""No header value of the user's reaches a file or the terminal, however a server quotes it."""

import base64
import json
import stat
import time
from pathlib import Path

import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import OFFLINE, run

KEY = "q7Zr/81xKw+Lm3Vb09TyUc5e"


def all_output(headers, message, status=401):
    def refuse(reply):
        reply.whole(message.encode(), status=status)

    with mock_server(refuse) as server:
        settings = {"api.headers": headers, "report.request_lifecycle.per_request": True}
        result = run("--url", server.url, "--requests", 1, settings=settings, code=None)
    assert {name.lower(): value for name, value in headers.items()}.items() <= server.requests[
        0
    ].headers.items()
    files = [path.read_text() for path in result.folder.iterdir() if path.suffix != ".zst"]
    return "\n".join([result.stdout, result.stderr, json.dumps(result.records), *files])


def pieces_in(text):
    return [KEY[at : at + 8] for at in range(len(KEY) - 7) if KEY[at : at + 8] in text]


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": f"Api-Key {KEY}"},
        {"Authorization": f'Token token="{KEY}", realm=x'},
        {"Authorization": "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()},
        {"Cookie": f"theme=dark; sid={KEY}"},
        {"X-Token-V2": KEY},
        {"X-Whatever": KEY},
    ],
)
def test_a_key_that_a_server_quotes_alone_is_blanked_out(headers):
    output = all_output(headers, f"the key {KEY} is unknown")
    assert "the key [redacted] is unknown" in output
    assert not pieces_in(output)


@pytest.mark.parametrize("status", [401, 200])
@pytest.mark.parametrize(
    "message", ["x " * 4088 + KEY + " y" * 500, "x " * 50 + KEY + " y" * 1016], ids=["end", "tail"]
)
def test_a_key_that_straddles_a_cut_is_blanked_out(message, status):
    assert not pieces_in(all_output({"X-Token-V2": KEY}, message, status))


def test_a_short_value_is_not_saved_and_stays_legible_in_a_servers_text():
    output = all_output({"X-Stage": "prod", "anthropic-version": "2023-06-01"}, "prod is down")
    assert "prod is down" in output
    assert 'X-Stage: "<redacted>"' in output
    assert 'anthropic-version: "2023-06-01"' in output


@pytest.mark.parametrize(
    ("key", "quoted"),
    [
        ("q7Zr81xKwLm3Vb09", "q7Zr81xKwLm3Vb09"),
        ("abc%2FKwLm3%3D%3D", "abc/KwLm3=="),
        ("abc%2FKwLm3%3D%3D", "abc%2fKwLm3=="),
        ("abc+KwLm3%2B1", "abc KwLm3+1"),
        ("abc%20KwLm3", "abc+KwLm3"),
    ],
)
def test_a_key_in_a_urls_query_is_sent_and_appears_nowhere(key, quoted):
    with mock_server(lambda reply: reply.whole(f"{reply.path}: bad {quoted}".encode(), status=404)) as server:
        flags = (
            "--url",
            f"{server.url}/v1?code={key}",
            "--model",
            "m",
            "--requests",
            1,
            "--log-level",
            "DEBUG",
        )
        result = run(*flags, code=None)
        plan = inferometer("plan", *flags, env=OFFLINE)
    assert server.requests[0].path.endswith(f"?code={key}")
    files = [path.read_text() for path in result.folder.iterdir() if path.suffix != ".zst"]
    texts = [plan.stdout, plan.stderr, result.stdout, result.stderr, json.dumps(result.records), *files]
    assert "bad [redacted]" in json.dumps(result.records)
    assert [text for text in texts if "KwLm3" in text] == []


def test_endpoints_results_in_the_temporary_folder_are_private(tmp_path):
    Path("rows.jsonl").write_text('{"prompt": "confidential"}\n')
    shared = tmp_path / "shared"
    # As another user could have, knowing the name.
    taken = {
        shared / time.strftime("reports_%Y%m%d_%H%M%S", time.localtime(time.time() + s)) for s in range(60)
    }
    for folder in taken:
        folder.mkdir(parents=True)
    options = {"env": {**OFFLINE, "TMPDIR": str(shared)}, "umask": 0o022}
    with mock_server() as server:
        flags = ["benchmark", "offline", "--endpoints", server.url, "--model", "m", "--dataset", "rows.jsonl"]
        inferometer(*flags, "--num-samples", 1, **options)
        inferometer(*flags, "--num-samples", 1, "--report-dir", shared / "named", **options)
    made = set(shared.iterdir()) - taken
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in made] == [0o700, 0o700]
    assert all((folder / "config.yaml").exists() for folder in made)
    assert not any(list(folder.iterdir()) for folder in taken)
