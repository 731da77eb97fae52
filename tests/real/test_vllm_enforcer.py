"""Our enforcer as the back end of real vLLM, whose worker picks at random from what each mask allows."""

import json
import re
from array import array
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import openai
import pytest
from inferometer.enforcer import Constraint, Matcher, TokenIndex
from jsonschema import validate
from support.paced import END
from support.servers import MODEL, tokenizer_folder
from support.vllm import vllm_server

ONE = 33  # The token "1".
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 20},
        "age": {"type": "integer", "minimum": 18, "maximum": 99},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 1, "maxItems": 3},
    },
    "required": ["name", "age", "tags"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def running_server():
    with vllm_server(env={"INFEROMETER_ENFORCER": 1}) as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.reset()
    running_server.pace(step=0, per_token=0)
    return running_server


def chat(server, seed=0, max_tokens=500, **body):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0) as client:
        messages = [{"role": "user", "content": "Describe a person."}]
        asked = {"model": MODEL, "messages": messages, "max_tokens": max_tokens, "seed": seed}
        return client.chat.completions.create(**asked, extra_body=body).choices[0]


def masks_that_are_ours(server):
    """For each step of the one request, whether the worker got the mask that we make here."""
    index = TokenIndex.from_file(tokenizer_folder(), [END])
    matcher, mask = Matcher(index, Constraint.json_schema(SCHEMA)), array("i", [0] * index.mask_words)
    for step in server.masks():
        matcher.fill_mask(mask)
        yield sha256(mask).hexdigest() == step["mask"]
        matcher.accept(step["token"])


def test_the_worker_samples_under_our_masks_in_another_process(server):
    reply = chat(server, structured_outputs={"json": SCHEMA})
    validate(json.loads(reply.message.content), SCHEMA)
    assert reply.finish_reason == "stop"
    assert set(masks_that_are_ours(server)) == {True}
    log = (server.folder / "server.log").read_text()
    assert re.search(r"EngineCore.*enforced by inferometer", log)


def test_unasked_vllm_keeps_its_own(vllm):
    chat(vllm, max_tokens=20, structured_outputs={"json": SCHEMA})
    assert False in masks_that_are_ours(vllm)


def test_requests_of_one_batch_each_fit(server):
    form = {"type": "json_schema", "json_schema": {"name": "person", "schema": SCHEMA}}
    with ThreadPoolExecutor(8) as pool:
        free = pool.submit(chat, server, max_tokens=50)
        replies = set(
            pool.map(lambda seed: chat(server, seed, response_format=form).message.content, range(16))
        )
    assert len(replies) == 16
    for reply in replies:
        validate(json.loads(reply), SCHEMA)
    assert free.result().message.content == " the" * 50


@pytest.mark.parametrize(
    ("asked", "pattern"),
    [
        ({"regex": r"\d{3}-[a-f]{4}"}, r"\d{3}-[a-f]{4}"),
        ({"choice": ["yes", "não"]}, "yes|não"),
        ({"grammar": 'root ::= "(" root ")" | "x"'}, r"\(*x\)*"),
        ({"json_object": True}, r"(?s)\s*\{.*"),
    ],
)
def test_the_other_kinds(server, asked, pattern):
    assert re.fullmatch(pattern, chat(server, max_tokens=60, structured_outputs=asked).message.content)


def test_a_requests_stop_token_waits_for_the_end(server):
    reply = chat(server, structured_outputs={"regex": "[01]{30}"}, stop_token_ids=[ONE])
    assert reply.message.content == "0" * 30
    with pytest.raises(openai.BadRequestError, match="stop_token_ids"):
        chat(server, structured_outputs={"regex": "a1b"}, stop_token_ids=[ONE])


def test_a_dead_end_fails_only_its_request(server):
    def outcome(seed):
        try:
            return chat(server, seed, structured_outputs={"regex": "1\x04|2"}).message.content
        except openai.InternalServerError:
            return "failed"

    assert set(map(outcome, range(12))) == {"2", "failed"}
    assert chat(server, structured_outputs={"choice": ["alive"]}).message.content == "alive"


@pytest.mark.parametrize("option", [{"disable_any_whitespace": True}, {"whitespace_pattern": ""}, {}])
def test_a_request_may_rule_out_whitespace(server, option):
    reply = chat(server, structured_outputs={"json": {"const": [1, [2], 3]}} | option)
    assert (reply.message.content == "[1,[2],3]") == bool(option)


def test_a_request_may_rule_out_additional_properties(server):
    schema = {
        "type": "object",
        "properties": {"a": {}},
        "required": ["b"],
        "allOf": [{"properties": {"b": {}}}],
    }
    chat(server, max_tokens=2, structured_outputs={"json": schema})
    with pytest.raises(openai.BadRequestError, match="inferometer cannot enforce"):
        chat(server, structured_outputs={"json": schema, "disable_additional_properties": True})
    asked = {"json": SCHEMA, "disable_additional_properties": True}
    validate(json.loads(chat(server, structured_outputs=asked).message.content), SCHEMA)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"json": {"$ref": "#/missing"}}, "missing"),
        ({"json": "{"}, "JSON"),
        ({"regex": r"(a)\1"}, "reference"),
        ({"regex": "a\x04b"}, "cannot spell"),
        ({"json": SCHEMA, "whitespace_pattern": " ?"}, "whitespace_pattern"),
    ],
)
def test_a_refusal_is_that_requests_400(server, asked, cause):
    with pytest.raises(openai.BadRequestError, match=f"inferometer cannot enforce.*{cause}"):
        chat(server, structured_outputs=asked)
    assert chat(server, structured_outputs={"choice": ["alive"]}).message.content == "alive"
