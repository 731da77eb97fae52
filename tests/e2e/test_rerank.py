"""The rerank API, from the client's side and the simulator's."""

import json
import urllib.request

import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import as_flags, run
from support.sim import MODEL, simulator

TWO = ("--concurrency", 1, "--requests", 2)


def test_the_route_alone_is_enough_and_the_counts_are_the_servers():
    with simulator() as sim:
        result = run("--url", sim.url + "/v1/rerank", *TWO, "--no-strict")
        served = [entry["prompt_tokens"] for entry in sim.log()]
    assert [record["usage"] for record in result.records] == [{"prompt_tokens": count} for count in served]
    assert served == [8 * 128] * 2
    assert result.summary["successes"]["latency"]["time_to_first_token"] is None
    assert "another length" not in result.stdout


def test_a_reply_without_usage_has_no_count_and_one_without_results_fails():
    def answer(reply):
        reply.whole({"results": [{"index": 0, "relevance_score": 0.5}][: 1 - reply.number]})

    with mock_server(answer) as server:
        flags = ["--api.type", "rerank", "--api.documents", 3, "--input-len", 20, "--no-strict"]
        result = run("--url", server.url, *flags, *TWO)
    body = server.requests[0].body
    assert set(body) == {"model", "query", "documents"}
    assert [len(f"{body['query']} {text}".split()) for text in set(body["documents"])] == [20] * 3
    assert [record["outcome"] for record in result.records] == ["success", "failure"]
    assert not any("prompt_tokens" in json.dumps(record) for record in result.records)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"api.streaming": True}, "api.streaming does not apply to rankings"),
        ({"api.structured_output": {"regex": "a"}}, "api.structured_output does not apply to rankings"),
        ({"api.extra_body": {"documents": ["a"]}}, "documents would replace every prompt"),
        ({"data.use_chat_template": True}, "data.use_chat_template does not apply to rankings"),
        ({"data.type": "conversation_replay", "data.conversation_replay": {}}, "which rankings do not"),
        ({"api.type": "chat", "api.documents": 2}, "api.documents"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(settings, message):
    flags = as_flags({"server.type": "sim", "api.type": "rerank"} | settings)
    assert message in inferometer("validate", *flags, code=1).stderr


def test_the_simulator_returns_the_best_documents_first():
    def rank(**more):
        body = {"model": MODEL, "query": "the", "documents": ["one", "two", "three"], **more}
        with urllib.request.urlopen(sim.url + "/v1/rerank", json.dumps(body).encode()) as reply:
            return json.load(reply)["results"]

    with simulator() as sim:
        every, best = rank(), rank(top_n=1, return_documents=False)
    scores = [result["relevance_score"] for result in every]
    assert scores == sorted(scores, reverse=True)
    assert {result["index"]: result["document"]["text"] for result in every} == {
        0: "one",
        1: "two",
        2: "three",
    }
    assert best == [{"index": every[0]["index"], "relevance_score": scores[0]}]
