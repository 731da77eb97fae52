"""The simulator's constrained replies and tool calls, as real clients see them."""

import json
import re
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import anthropic
import openai
import pytest
from huggingface_hub import hf_hub_download
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field
from support.sim import MODEL, simulator
from tokenizers import Tokenizer

STRICT = {"api_key": "none", "max_retries": 0, "timeout": 120, "_strict_response_validation": True}
HELLO = [{"role": "user", "content": "hello"}]


class Person(BaseModel):
    first_name: str
    last_name: str
    city: str
    profession: str
    motto: str


class Part(BaseModel):
    kind: Literal["bolt", "nut", "frame"]
    weight: float = Field(gt=0, le=50)
    code: str = Field(pattern=r"^[A-Z]{2}-\d{3}$")
    note: str | None = Field(max_length=12)
    parts: list["Part"]


PART = Part.model_json_schema()
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}


@pytest.fixture(scope="module")
def sim():
    with simulator() as running:
        yield running


@pytest.fixture(scope="module")
def gpt(sim):
    return openai.OpenAI(base_url=sim.url + "/v1", **STRICT)


def post(sim, path, body):
    try:
        with urllib.request.urlopen(sim.url + path, json.dumps(body).encode(), 120) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        return json.load(error)


def complete(sim, **fields):
    return post(sim, "/v1/completions", {"prompt": "hello", "max_tokens": 300, **fields})


def texts(reply):
    assert {choice["finish_reason"] for choice in reply["choices"]} == {"stop"}
    return [choice["text"] for choice in reply["choices"]]


@pytest.mark.parametrize(
    "item", [{"type": "string"}, {"type": "integer"}, {"type": "string", "format": "date"}]
)
def test_a_long_set_has_no_repeats(sim, item):
    schema = {"type": "array", "uniqueItems": True, "items": item, "minItems": 150}
    for text in texts(complete(sim, guided_json=schema, max_tokens=1500)):
        Draft202012Validator(schema).validate(json.loads(text))


def test_a_thousand_replies_to_the_openai_client_all_validate(gpt):
    guided = {"guided_json": Person.model_json_schema(), "guided_decoding_backend": "lm-format-enforcer"}

    def ask(number):
        messages = [{"role": "user", "content": f"Describe person {number}."}]
        return gpt.chat.completions.create(model=MODEL, messages=messages, extra_body=guided).choices[0]

    with ThreadPoolExecutor(4) as pool:
        choices = list(pool.map(ask, range(1000)))
    people = [Person.model_validate_json(choice.message.content) for choice in choices]
    assert {choice.finish_reason for choice in choices} == {"stop"}
    assert len({person.model_dump_json() for person in people}) == 1000


@pytest.mark.parametrize(
    "fields",
    [
        {"guided_json": PART},
        {"guided_json": json.dumps(PART), "ignore_eos": True},
        {"structured_outputs": {"json": PART}},
        {"json_schema": PART},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "part", "schema": PART}}},
        {"response_format": {"type": "json_object", "schema": PART}},
        {"response_format": {"type": "json", "value": PART}},
        {"response_format": {"type": "json_schema", "value": {"name": "part", "schema": PART}}},
    ],
)
def test_each_spelling_of_a_schema(sim, fields):
    parts = [Part.model_validate_json(text) for text in texts(complete(sim, n=40, **fields))]
    assert {part.kind for part in parts} == {"bolt", "nut", "frame"}
    assert {part.note is None for part in parts} == {bool(part.parts) for part in parts} == {False, True}


def test_any_object_a_regex_and_a_choice(sim):
    for fields in {"response_format": {"type": "json_object"}}, {"structured_outputs": {"json_object": True}}:
        objects = [json.loads(text) for text in texts(complete(sim, n=50, **fields))]
        assert all(isinstance(one, dict) for one in objects)
        assert len(set(map(str, objects))) > 30
    regex = r"[а-я]{2,5} \d{3}(-\w+)?"
    for fields in {"guided_regex": regex}, {"regex": regex}, {"structured_outputs": {"regex": regex}}:
        found = texts(complete(sim, n=50, **fields))
        assert all(re.fullmatch(regex, text) for text in found)
        assert len(set(found)) == 50
    choices = ["yes", "yes, but", "no", "日本", " maybe"]
    for fields in {"guided_choice": choices}, {"structured_outputs": {"choice": choices}}:
        assert set(texts(complete(sim, n=600, **fields))) == set(choices)
    assert texts(complete(sim, guided_choice=[""])) == [""]


def test_the_other_apis(sim, gpt):
    assert (
        gpt.chat.completions.parse(model=MODEL, messages=HELLO, response_format=Part)
        .choices[0]
        .message.parsed
    )
    assert gpt.responses.parse(model=MODEL, input="hello", text_format=Part).output_parsed
    shape = {"format": {"type": "json_schema", "schema": PART}}
    message = post(sim, "/v1/messages", {"messages": HELLO, "max_tokens": 300, "output_config": shape})
    Part.model_validate_json(message["content"][0]["text"])
    generated = post(
        sim, "/generate", {"text": "hello", "sampling_params": {"json_schema": json.dumps(PART)}}
    )
    Part.model_validate_json(generated["text"])


def test_a_stream_is_the_whole_reply_a_token_at_a_time(gpt):
    request = {"model": MODEL, "messages": HELLO, "extra_body": {"guided_json": PART}}
    whole = gpt.chat.completions.create(**request)
    pieces = [chunk.choices[0].delta.content for chunk in gpt.chat.completions.create(**request, stream=True)]
    assert "".join(pieces) == whole.choices[0].message.content
    assert len(pieces) - 1 == whole.usage.completion_tokens


def test_a_real_vocabulary_finishes_within_any_limit_that_leaves_room():
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    tokenizer = Tokenizer.from_file(path)
    shortest = len(
        tokenizer.encode(json.dumps(dict.fromkeys(Person.model_fields, ""), separators=(",", ":")))
    )
    with simulator("--tokenizer", path) as sim:
        for limit in [*range(shortest, shortest + 20), 500]:
            reply = complete(sim, guided_json=Person.model_json_schema(), max_tokens=limit, seed=limit)
            Person.model_validate_json(texts(reply)[0])
            assert reply["usage"]["completion_tokens"] <= limit
        assert reply["usage"]["completion_tokens"] == len(tokenizer.encode(texts(reply)[0]))
        cut = complete(sim, guided_json=Person.model_json_schema(), max_tokens=5)
        assert (cut["choices"][0]["finish_reason"], cut["usage"]["completion_tokens"]) == ("length", 5)
        only = complete(sim, guided_choice=["xqzj", "information"], max_tokens=1, n=20)
        assert set(texts(only)) == {"information"}


def test_chat_tool_calls(gpt):
    schemas = {"weather": CITY, "build": PART, "ping": {"const": {}}}
    tools = [
        {"type": "function", "function": {"name": n, "parameters": schemas[n]}} for n in ("weather", "build")
    ]
    tools.append({"type": "function", "function": {"name": "ping"}})

    def called(**fields):
        reply = gpt.chat.completions.create(model=MODEL, messages=HELLO, tools=tools, n=60, **fields)
        names = set()
        for choice in reply.choices:
            call = choice.message.tool_calls[0].function if choice.finish_reason == "tool_calls" else None
            if call:
                Draft202012Validator(schemas[call.name]).validate(json.loads(call.arguments))
            names.add(call and call.name)
        return names

    assert called(tool_choice="required") == set(schemas)
    assert called(tool_choice={"type": "function", "function": {"name": "build"}}) == {"build"}
    assert called() == {None, *schemas}
    assert called(tool_choice="none") == called(max_tokens=50, extra_body={"ignore_eos": True}) == {None}
    strict = [openai.pydantic_function_tool(Part)]
    with gpt.chat.completions.stream(
        model=MODEL, messages=HELLO, tools=strict, tool_choice="required"
    ) as stream:
        (call,) = stream.get_final_completion().choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Part)


def test_anthropic_and_responses_tool_calls(sim, gpt):
    claude = anthropic.Anthropic(base_url=sim.url, **STRICT)
    request = {"model": MODEL, "messages": HELLO, "max_tokens": 300, "tool_choice": {"type": "any"}}
    request["tools"] = [{"name": "build", "input_schema": PART}]
    with claude.messages.stream(**request) as stream:
        messages = [stream.get_final_message(), claude.messages.create(**request)]
    for message in messages:
        assert (message.stop_reason, message.content[0].name) == ("tool_use", "build")
        Part.model_validate(message.content[0].input)

    request = {"model": MODEL, "input": "hello", "tool_choice": {"type": "function", "name": "build"}}
    request["tools"] = [{"type": "web_search"}, {"type": "function", "name": "build", "parameters": PART}]
    events = list(gpt.responses.create(**request, stream=True))
    streamed = "".join(e.delta for e in events if e.type == "response.function_call_arguments.delta")
    for response in events[-1].response, gpt.responses.create(**request):
        assert (response.output[0].name, response.output[0].arguments) == ("build", streamed)
    Part.model_validate_json(streamed)


UNIQUE = [
    {
        "type": "function",
        "function": {"name": "f", "parameters": {"properties": {"a": {"uniqueItems": True}}}},
    }
]


@pytest.mark.parametrize(
    ("fields", "param", "cause"),
    [
        ({"guided_json": "{"}, "guided_json", "the schema is not JSON"),
        ({"guided_json": 3}, "guided_json", "an object or a string"),
        ({"guided_json": {"type": "text"}}, "guided_json", 'not "text"'),
        ({"guided_json": {"items": {"uniqueItems": True}}}, "guided_json", '"uniqueItems" at #/items'),
        ({"guided_json": {"minLength": 60000, "type": "string"}, "n": 9}, "guided_json", "262,144 bytes"),
        ({"guided_regex": "(a|b)*a(a|b){30}"}, "guided_regex", "exceeds the limit"),
        ({"structured_outputs": {"regex": "(a"}}, "structured_outputs.regex", 'has no ")"'),
        ({"structured_outputs": {"grammar": "root ::= a"}}, "structured_outputs.grammar", "column 10"),
        (
            {"grammar": 'root ::= s{1500}\ns ::= s s s | "a" | "b"', "max_tokens": 3000},
            "grammar",
            "is refused",
        ),
        ({"structured_outputs": {"structural_tag": "{}"}}, "structured_outputs", "does not support"),
        ({"structured_outputs": {"json_schema": {}}}, "structured_outputs", "needs one of"),
        ({"grammar": "root ::= <think>"}, "grammar", "is not supported"),
        ({"functions": [{"name": "f"}]}, "functions", "does not support"),
        ({"guided_choice": []}, "guided_choice", "empty"),
        ({"guided_regex": "a", "guided_choice": ["a"]}, "guided_choice", "together with `guided_regex`"),
        ({"guided_regex": "a", "guided_decoding_backend": "x"}, "guided_decoding_backend", "xgrammar"),
        ({"response_format": {"type": "json_schema", "json_schema": {}}}, "response_format", "no `schema`"),
        ({"tool_choice": "required"}, "tool_choice", "no function"),
        ({"tools": UNIQUE, "tool_choice": "required"}, "tools", '"uniqueItems" at #/properties/a'),
    ],
)
def test_a_bad_constraint_gets_a_400_that_names_the_cause(sim, fields, param, cause):
    error = post(sim, "/v1/chat/completions", {"messages": HELLO, **fields})["error"]
    assert (error["code"], error["param"]) == (400, param)
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("fields", "text", "matched", "tokens"),
    [
        ({"stop": ";"}, "one two", ";", 3),
        ({"stop": ["four", "o; th"]}, "one tw", "o; th", 4),
        ({"stop": ";", "include_stop_str_in_output": True}, "one two;", ";", 3),
        ({"stop": ";", "min_tokens": 3}, "one two; three", ";", 5),
        ({"stop": "one"}, "", "one", 1),
        ({"stop": ["", "five"]}, "one two; three; four", None, 6),
    ],
)
def test_a_stop_string_ends_a_constrained_reply_streamed_or_not(sim, gpt, fields, text, matched, tokens):
    body = {"guided_choice": ["one two; three; four"], **fields}
    reply = post(sim, "/v1/chat/completions", {"messages": HELLO, **body})
    [choice] = reply["choices"]
    assert (choice["message"]["content"], choice["stop_reason"]) == (text, matched)
    assert (choice["finish_reason"], reply["usage"]["completion_tokens"]) == ("stop", tokens)
    chunks = gpt.chat.completions.create(model=sim.model, messages=HELLO, stream=True, extra_body=body)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == text


def test_the_messages_api_names_the_stop_sequence(sim):
    body = {"messages": HELLO, "max_tokens": 50, "tools": [{"name": "visit", "input_schema": CITY}]}
    reply = post(sim, "/v1/messages", {**body, "tool_choice": {"type": "any"}, "stop_sequences": [":"]})
    assert (reply["stop_reason"], reply["stop_sequence"]) == ("stop_sequence", ":")
    assert reply["content"][0]["input"] == {}


def test_a_tool_that_is_only_offered_need_not_be_enforceable(sim):
    reply = post(sim, "/v1/chat/completions", {"messages": HELLO, "tools": UNIQUE, "n": 10})
    assert all(choice["message"]["content"] for choice in reply["choices"])
