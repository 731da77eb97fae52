"""Each API and each kind of server, against a mock that answers in that API's own form."""

import json

import pytest
from support.mock_server import mock_server, three_tokens
from support.program import ROOT
from support.runs import run

WORDS = [" one", " two", " three"]
ROUTES = {
    "anthropic_messages": "/v1/messages",
    "responses": "/v1/responses",
    "sglang_generate": "/generate",
    "embeddings": "/v1/embeddings",
}
TWO = ("--concurrency", 1, "--requests", 2)
FILES = ROOT / "examples/data"
LENGTHS = {
    "input_distribution": {"type": "fixed", "mean": 20},
    "output_distribution": {"type": "fixed", "mean": 3},
}
DATA = {
    "mock": {},
    "random": LENGTHS,
    "synthetic": LENGTHS,
    "shared_prefix": {"shared_prefix": {"num_groups": 2}},
    "file": {"path": str(FILES / "prompts.jsonl")},
    "shareGPT": {"path": str(FILES / "sharegpt.json")},
    "cnn_dailymail": {"path": str(FILES / "articles.jsonl")},
    "billsum_conversations": {"path": str(FILES / "bills.jsonl")},
    "infinity_instruct": {"path": str(FILES / "instructions.jsonl")},
}


def anthropic_forms():
    usage = {"input_tokens": 7, "output_tokens": 3}
    content = [{"type": "text", "text": "".join(WORDS)}]
    return {"type": "message", "content": content, "stop_reason": "max_tokens", "usage": usage}, [
        {"type": "message_start", "message": {"usage": {**usage, "output_tokens": 1}}},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": word}} for word in WORDS),
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 3}},
        {"type": "message_stop"},
    ]


def responses_forms():
    whole = {
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "".join(WORDS)}]}],
        "usage": {"input_tokens": 7, "output_tokens": 3},
    }
    deltas = [{"type": "response.output_text.delta", "delta": word} for word in WORDS]
    return whole, [{"type": "response.created"}, *deltas, {"type": "response.incomplete", "response": whole}]


def sglang_forms():
    def after(count):
        finish = {"type": "length"} if count == 3 else None
        meta = {"prompt_tokens": 7, "completion_tokens": count, "finish_reason": finish}
        return {"text": "".join(WORDS[:count]), "output_ids": list(range(count)), "meta_info": meta}

    return after(3), [after(1), after(2), after(3), "[DONE]"]


FORMS = {
    "/v1/messages": anthropic_forms(),
    "/v1/responses": responses_forms(),
    "/generate": sglang_forms(),
    "/v1/embeddings": ({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 7}}, []),
}


def answer(reply):
    whole, events = FORMS[reply.path]
    if not reply.body.get("stream"):
        return reply.whole(whole)
    reply.start_stream()
    for event in events:
        reply.event(event)
    return reply.end_stream()


@pytest.mark.parametrize("api", ["anthropic_messages", "responses", "sglang_generate"])
@pytest.mark.parametrize("streaming", [True, False])
def test_an_api_that_generates_is_measured_streamed_or_not(api, streaming):
    with mock_server(answer) as server:
        result = run(
            "--url",
            server.url,
            *TWO,
            "--input-len",
            7,
            settings={"api.type": api, "api.streaming": streaming},
        )
    assert [request.path for request in server.requests] == [ROUTES[api]] * 2
    successes = result.summary["successes"]
    assert (successes["prompt_tokens"]["total"], successes["output_tokens"]["total"]) == (14, 6)
    for record in result.records:
        assert (len(record.get("chunk_ns", [])), record["finish_reason"]) == (3 * streaming, "length")


@pytest.mark.parametrize("api", ROUTES)
def test_every_data_type_goes_to_each_api(api):
    mix = [{"label": name, "type": name, **keys} for name, keys in DATA.items()]
    with mock_server(answer) as server:
        flags = ["--url", server.url, "--concurrency", 2, "--requests", 10 * len(mix), "--seed", 1]
        # The replies claim 7 prompt tokens, whatever was sent.
        result = run(*flags, "--no-strict", settings={"api.type": api, "data.mix": mix})
    assert {record["outcome"] for record in result.records} == {"success"}
    assert {record["tags"]["label"] for record in result.records} == set(DATA)
    key = {"anthropic_messages": "messages", "sglang_generate": "text"}.get(api, "input")
    assert all(request.body[key] for request in server.requests)


@pytest.mark.parametrize(("api", "part"), [("anthropic_messages", "image"), ("responses", "input_image")])
def test_images_go_to_the_apis_that_take_messages(api, part):
    settings = {"api.type": api, "data.type": "visionarena", "data.path": FILES / "visionarena.jsonl"}
    with mock_server(answer) as server:
        run("--url", server.url, *TWO, settings=settings)
    assert all(f'"type": "{part}"' in json.dumps(request.body) for request in server.requests)


def test_embeddings_may_fill_the_context_and_report_no_output(tmp_path):
    trace = tmp_path / "trace.csv"
    trace.write_text("timestamp_s,input_length,output_length\n0,100,50\n0.01,100,50\n")
    for load in ([*TWO, "--input-len", 100], ["--trace", trace]):
        with mock_server(answer, models=[{"id": "m", "max_model_len": 100}]) as server:
            result = run("--url", server.url, "--api.type", "embeddings", *load, "--no-strict")
        assert [set(request.body) for request in server.requests] == [{"model", "input"}] * 2
        assert [len(request.body["input"].split()) for request in server.requests] == [100, 100]
        assert [record["usage"] for record in result.records] == [{"prompt_tokens": 7}] * 2
        assert "replies" not in result.stdout


def strict(accepted):
    def script(reply):
        if unknown := sorted(set(reply.body) - {"model", "messages", "stream", "stream_options", *accepted}):
            reply.whole({"error": {"message": f"Unsupported parameter: '{unknown[0]}'"}}, status=400)
        else:
            three_tokens(reply)

    return script


@pytest.mark.parametrize(
    ("accepted", "first", "advice", "then"),
    [
        (["max_tokens"], {}, "server.ignore_eos: false", {"server.ignore_eos": False}),
        (["max_completion_tokens"], {"server.type": "tgi"}, "server.type: openai", {"server.type": "openai"}),
    ],
)
def test_a_refused_field_is_told_once_with_a_setting_that_works(accepted, first, advice, then):
    with mock_server(strict(accepted)) as server:
        flags = ["--url", server.url, "--api.type", "chat", *TWO]
        assert run(*flags, settings=first, code=4).stderr.count(advice) == 1
        run(*flags, settings=then)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, True), ({"server.type": "ollama"}, False), ({"api.extra_body": {"ignore_eos": None}}, False)],
)
def test_a_run_remembers_whether_its_bodies_asked_for_the_full_length(settings, expected):
    with mock_server() as server:
        result = run("--url", server.url, *TWO, settings=settings)
    assert json.loads((result.folder / "run.json").read_text())["ignore_eos"] == expected
    assert ("ignore_eos" in server.requests[0].body) == expected


def test_a_limit_in_the_extra_body_is_the_one_recorded():
    with mock_server() as server:
        result = run("--url", server.url, *TWO, "--output-len", 50, "--api.extra_body", "{max_tokens: 3}")
    assert server.requests[0].body["max_tokens"] == result.records[0]["max_tokens"] == 3
    assert "shorter than asked" not in result.said


def test_a_server_that_looks_like_another_type_is_pointed_out():
    with mock_server(models=[{"id": "m", "owned_by": "library"}]) as server:
        assert "the server is Ollama" in run("--url", server.url, *TWO, "--server.type", "vllm").stderr
        assert "the server is" not in run("--url", server.url, *TWO).stderr
