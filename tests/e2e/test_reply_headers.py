"""The reply headers that a run records, and the reports that it splits by them."""

import csv

import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import run

BODY = {"id": "cmpl-7", "choices": [{"text": "a", "finish_reason": "length"}]}


def run_with(headers, *flags, requests=6, **options):
    with mock_server(lambda reply: reply.whole(BODY, headers=headers(reply.number))) as server:
        load = ["--concurrency", 1, "--requests", requests, "--api.streaming", "false"]
        return run("--url", server.url, *load, "--no-strict", *flags, **options)


def test_the_usual_ones_need_no_option():
    result = run_with(
        lambda n: {"X-Served-By": "cdn", "X-Upstream-Addr": f"pod{n % 2}", "X-Request-Id": f"r{n}"}, "--csv"
    )
    found = [(r["tags"]["upstream"], r["request_id"], r["reply_id"]) for r in result.records]
    assert found == [(f"pod{n % 2}", f"r{n}", "cmpl-7") for n in range(6)]
    assert result.report("upstream_pod1")["successes"]["count"] == 3
    assert "pod1" in result.stdout
    with (result.folder / "per_request_metrics.csv").open(encoding="utf-8-sig") as file:
        assert [(r["upstream"], r["request_id"], r["reply_id"]) for r in csv.DictReader(file)] == found


def test_chosen_ones_replace_them():
    flags = ["--split-by", "x-zone", "--split-by", "x-gpu", "--api.request_id_header", "x-trace"]
    result = run_with(
        lambda _: {"X-Gpu": "h100", "X-Zone": "eu", "X-Trace": "t", "X-Pod": "p", "X-Request-Id": "r"}, *flags
    )
    assert {(r["tags"]["upstream"], r["request_id"]) for r in result.records} == {("eu h100", "t")}


def test_no_secret_is_recorded():
    headers = {
        "Set-Cookie": "id=hush-cookie",
        "X-Other": "hush-other",
        "X-Request-Id": "for sk-hush-0123456789",
    }
    headers["X-Litellm-Model-Api-Base"] = "http://me:hush-login@pod:1/v1?key=hush-query"
    result = run_with(lambda _: headers, "--csv", env={"INFEROMETER_API_KEY": "sk-hush-0123456789"})
    assert result.records[0]["tags"]["upstream"] == "http://pod:1/v1"
    assert "hush" not in str(result.records) + result.stdout + result.stderr
    assert not any(b"hush" in path.read_bytes() for path in result.folder.iterdir())


@pytest.mark.parametrize("name", ["Set-Cookie", "x-api-key", "x-session-token"])
def test_a_credential_cannot_be_chosen(name):
    refusal = inferometer("validate", "--url", "http://127.0.0.1:1", "--split-by", name, code=1)
    assert "never recorded" in refusal.stderr


def test_a_header_that_always_differs_makes_only_so_many_parts():
    result = run_with(lambda n: {"X-Pod": f"<b>{n}"}, requests=300)
    assert len(list(result.folder.glob("upstream_*"))) == 257
    assert result.report("upstream_%28others%29")["successes"]["count"] == 44
    assert "<b>1" not in (result.folder / "report.html").read_text()
