"""The simulator's routes for adapters, token ids and readiness."""

import json
import time
import urllib.error
import urllib.request

import anthropic
import openai
import pytest
from support.sim import MODEL, simulator

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CHAT = [{"role": "user", "content": "one two"}, {"role": "assistant", "content": "three"}]


@pytest.fixture(scope="module")
def sim():
    with simulator("--max-model-len", 500, "--lora-modules", '{"name": "sql"}', "law=/law") as running:
        yield running


def send(sim, path, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    try:
        reply = urllib.request.urlopen(
            urllib.request.Request(sim.url + path, data, headers or {}), timeout=30
        )
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode(), reply.headers


def call(sim, path, body=None, status=200):
    got, text, _ = send(sim, path, body)
    assert got == status, text
    return json.loads(text)


def test_adapters_are_listed_served_loaded_and_unloaded(sim):
    client = openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0)

    def listed():
        return [(model.id, model.root, model.parent) for model in client.models.list()]

    assert listed() == [(MODEL, MODEL, None), ("sql", "sql", MODEL), ("law", "/law", MODEL)]
    for path in "/old", "/new":
        call(sim, "/v1/load_lora_adapter", {"lora_name": 'a"b', "lora_path": path})
    assert listed()[3:] == [('a"b', "/new", MODEL)]
    assert client.completions.create(model="sql", prompt="a").model == "sql"
    assert {chunk.model for chunk in client.completions.create(model='a"b', prompt="a", stream=True)} == {
        'a"b'
    }
    call(sim, "/v1/unload_lora_adapter", {"lora_name": 'a"b'})
    with pytest.raises(openai.NotFoundError):
        client.completions.create(model='a"b', prompt="a")
    assert len(listed()) == 3


def test_a_request_outlives_its_adapter():
    with simulator("--lora-modules", "sql=/sql", "--inter-token-latency", 20) as sim:
        client = openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0)
        stream = client.completions.create(
            model="sql", prompt="a", stream=True, extra_body={"ignore_eos": True}
        )
        call(sim, "/v1/unload_lora_adapter", {"lora_name": "sql"})
        assert len(list(stream)) == 16


@pytest.mark.parametrize("text", ["one two\n", "one two " * 5000], ids=["short", "long"])
def test_text_goes_to_ids_and_back(sim, text):
    reply = call(sim, "/tokenize", {"model": "sql", "prompt": text})
    assert (reply["count"], reply["max_model_len"], reply["token_strs"]) == (len(reply["tokens"]), 500, None)
    assert call(sim, "/detokenize", {"tokens": reply["tokens"]}) == {"prompt": text}
    rendered = call(sim, "/v1/completions/render", {"prompt": [text, [5, 6]]})
    assert rendered == [{"token_ids": reply["tokens"]}, {"token_ids": [5, 6]}]


def test_every_route_counts_a_chat_as_generation_does(sim):
    count = call(sim, "/v1/chat/completions", {"messages": CHAT})["usage"]["prompt_tokens"]
    reply = call(sim, "/tokenize", {"messages": CHAT, "return_token_strs": True})
    assert (reply["count"], reply["token_strs"]) == (count, ["one", " two", "three"])
    assert call(sim, "/v1/chat/completions/render", {"messages": CHAT}) == {"token_ids": reply["tokens"]}
    claude = anthropic.Anthropic(base_url=sim.url, api_key="none", max_retries=0)
    assert claude.messages.count_tokens(model=MODEL, messages=CHAT).input_tokens == count


def test_ids_in_give_the_ids_of_the_text_that_a_completion_gives(sim):
    request = {"token_ids": [5, 6], "sampling_params": {"max_tokens": 3}, "ignore_eos": True}
    whole = call(sim, "/inference/v1/generate", request)
    (choice,) = whole["choices"]
    completion = call(sim, "/v1/completions", {"prompt": [5, 6], "max_tokens": 3, "ignore_eos": True})
    assert (
        call(sim, "/detokenize", {"tokens": choice["token_ids"]})["prompt"]
        == completion["choices"][0]["text"]
    )
    assert (choice["finish_reason"], whole["usage"]["total_tokens"]) == ("length", 5)
    streamed = {**request, "stream": True, "stream_options": {"include_usage": True}}
    *events, done, _ = send(sim, "/inference/v1/generate", streamed)[1].split("\n\n")
    *chunks, last = (json.loads(event.removeprefix("data: ")) for event in events)
    assert [chunk["choices"][0]["token_ids"] for chunk in chunks] == [[id] for id in choice["token_ids"]]
    assert (last["usage"], done) == (whole["usage"], "data: [DONE]")


@pytest.mark.parametrize("path", ["/v1/completions", "/v1/chat/completions", "/inference/v1/generate"])
def test_a_prefill_hands_over_to_a_decode(sim, path):
    request = {"prompt": "a", "messages": CHAT, "token_ids": [5]}
    prefill = {**request, "kv_transfer_params": {"do_remote_decode": True}}
    handover = call(sim, path, prefill)["kv_transfer_params"]
    assert handover["do_remote_prefill"]
    assert "kv_transfer_params" not in call(sim, path, {**request, "kv_transfer_params": handover})
    assert call(sim, path, {**prefill, "stream": True}, 400)["error"]["param"] == "do_remote_decode"


def test_echo_gives_ids_back():
    with simulator("--mode", "echo") as sim:
        assert call(sim, "/inference/v1/generate", {"token_ids": [5, 66]})["choices"][0]["token_ids"] == [
            5,
            66,
        ]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/v1/load_lora_adapter", {}, 400, "`lora_name` is required"),
        ("/v1/load_lora_adapter", {"lora_name": ""}, 400, "cannot be empty"),
        ("/v1/load_lora_adapter", {"lora_name": MODEL}, 400, "the model itself"),
        ("/v1/load_lora_adapter", {"lora_name": "a" * 2000}, 400, "1024 bytes"),
        ("/v1/load_lora_adapter", {"lora_name": "a" * 70_000}, 413, "65,536 bytes"),
        ("/v1/unload_lora_adapter", {"lora_name": "absent"}, 404, "`absent` is not loaded"),
        ("/tokenize", [], 400, "a JSON object"),
        ("/tokenize", {"prompt": ["a", "b"]}, 400, "`prompt` must be a string"),
        ("/tokenize", {"prompt": "a", "messages": CHAT}, 400, "cannot come with"),
        ("/tokenize", {"messages": CHAT, "chat_template": "x"}, 400, "`chat_template`"),
        ("/tokenize", {"prompt": "a", "model": "absent"}, 404, "does not exist"),
        ("/detokenize", {"tokens": [10**9]}, 400, "out of vocabulary"),
        ("/inference/v1/generate", {"token_ids": "a"}, 400, "a list of token ids"),
        ("/inference/v1/generate", {"token_ids": []}, 400, "cannot be empty"),
    ],
)
def test_a_bad_request_is_told_why(sim, path, body, status, message):
    assert message in call(sim, path, body, status)["error"]["message"]


def test_it_is_healthy_at_once_and_ready_after_the_startup_duration():
    with simulator("--startup-duration", "1h") as sim:
        assert [send(sim, path)[0] for path in ("/health", "/health/ready", "/ready")] == [200, 503, 503]
    with simulator("--startup-duration", "100ms") as sim:
        time.sleep(0.1)
        assert send(sim, "/health/ready")[0] == 200


def test_replies_name_their_request_and_pod_when_asked(sim):
    names = ["x-request-id", "x-inference-pod", "x-inference-namespace", "x-inference-port"]
    pod = ["env", "POD_NAME=pod-1", "POD_NAMESPACE=test"]
    with simulator("--enable-request-id-headers", prefix=pod) as named:
        for body in {"prompt": "a"}, {"prompt": "a", "stream": True}, {}:
            headers = send(named, "/v1/completions", body, {"X-Request-Id": "r1"})[2]
            assert [headers[name] for name in names] == ["r1", "pod-1", "test", str(named.port)]
        assert len({send(named, "/health")[2]["x-request-id"] for _ in range(2)}) == 2
    assert "x-request-id" not in send(sim, "/health", None, {"X-Request-Id": "r1"})[2]
