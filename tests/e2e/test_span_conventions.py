"""One recorded agent, in each convention for spans, is replayed as the same calls."""

import json
from pathlib import Path

import pytest
from support.plans import planned
from support.program import inferometer
from support.runs import OFFLINE, as_flags

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
ARGUMENTS = '{"port": "Hull"}'
# Over ten, so that 10 must not sort before 2.
ASKED = [{"role": ("user", "assistant")[i % 2], "content": f"message {i}"} for i in range(11)]
SETTINGS = {
    "api.type": "chat",
    "data.type": "otel_trace_replay",
    "data.otel_trace_replay": {"trace_files": ["spans.json"], "override_tool_call_max_tokens": False},
    "load.type": "trace_session_replay",
    "load.cache": "keep",
    "load.stages": [{"concurrent_sessions": 1}],
}


def numbered(prefix, messages):
    return {f"{prefix.format(i)}.{k}": v for i, message in enumerate(messages) for k, v in message.items()}


def openinference():
    call = {"id": "c1", "function.name": "tide", "function.arguments": ARGUMENTS}
    reply = {"role": "assistant", **numbered("tool_calls.{}.tool_call", [call])}
    part = {"type": "text", "text": "Noon"}
    result = {"role": "tool", "tool_call_id": "c1", **numbered("contents.{}.message_content", [part])}
    tool = {"type": "function", "function": {"name": "tide", "parameters": SCHEMA}}
    return [
        {
            "openinference.span.kind": "LLM",
            "llm.tools.0.tool.json_schema": json.dumps(tool),
            "llm.token_count.completion": tokens,
            **numbered("llm.input_messages.{}.message", messages),
            **numbered("llm.output_messages.{}.message", [output]),
        }
        for messages, output, tokens in [(ASKED, reply, 7), ([*ASKED, reply, result], ASKED[1], 5)]
    ]


def openllmetry():
    reply = {
        "role": "assistant",
        **numbered("tool_calls.{}", [{"id": "c1", "name": "tide", "arguments": ARGUMENTS}]),
    }
    result = {"role": "tool", "tool_call_id": "c1", "content": "Noon"}
    return [
        {
            "llm.request.type": "chat",
            "gen_ai.usage.completion_tokens": tokens,
            **numbered("llm.request.functions.{}", [{"name": "tide", "parameters": json.dumps(SCHEMA)}]),
            **numbered("gen_ai.prompt.{}", messages),
            **numbered("gen_ai.completion.{}", [output]),
        }
        for messages, output, tokens in [(ASKED, reply, 7), ([*ASKED, reply, result], ASKED[1], 5)]
    ]


def vercel():
    call = {"type": "tool-call", "toolCallId": "c1", "toolName": "tide", "input": json.loads(ARGUMENTS)}
    result = {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "Noon"}}
    later = [*ASKED, {"role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}]
    return [
        {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.prompt.messages": json.dumps(messages),
            "ai.prompt.tools": [json.dumps({"type": "function", "name": "tide", "inputSchema": SCHEMA})],
            "ai.usage.outputTokens": tokens,
            **output,
        }
        for messages, output, tokens in [
            (ASKED, {"ai.response.toolCalls": json.dumps([call])}, 7),
            (later, {"ai.response.text": "At noon."}, 5),
        ]
    ]


def litellm():
    return [{**call, "llm.request.type": "acompletion"} for call in openllmetry()]


def events():
    calls = [{"id": "c1", "type": "function", "function": {"name": "tide", "arguments": ARGUMENTS}}]
    asked = [(f"gen_ai.{message['role']}.message", {"content": message["content"]}) for message in ASKED]
    later = [
        ("gen_ai.assistant.message", {"tool_calls": json.dumps(calls)}),
        ("gen_ai.tool.message", {"gen_ai.event.content": json.dumps({"id": "c1", "content": "Noon"})}),
    ]
    return [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.tool.definitions": json.dumps([{"name": "tide", "parameters": SCHEMA}]),
            "gen_ai.usage.output_tokens": tokens,
            "events": [*messages, ("gen_ai.choice", {"message": reply})],
        }
        for messages, reply, tokens in [
            (asked, json.dumps({"tool_calls": calls}), 7),
            (asked + later, "At noon.", 5),
        ]
    ]


def save(calls, changes=None):
    def wrapped(value):
        if isinstance(value, list):
            return {"arrayValue": {"values": [wrapped(item) for item in value]}}
        return {"intValue" if isinstance(value, int) else "stringValue": str(value)}

    def pairs(attributes):
        return [
            {"key": key, "value": wrapped(value)}
            for key, value in sorted(attributes.items())
            if key != "events"
        ]

    spans = [
        {
            "traceId": "ab" * 16,
            "spanId": f"{i:016x}",
            "name": "call",
            "startTimeUnixNano": str((1_750_000_000 + 2 * i) * 10**9),
            "endTimeUnixNano": str((1_750_000_001 + 2 * i) * 10**9),
            "attributes": pairs(call),
            "events": [{"name": name, "attributes": pairs(event)} for name, event in call.get("events", [])],
            **(changes or {}).get(i, {}),
        }
        for i, call in enumerate(calls)
    ]
    Path("spans.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))


@pytest.mark.parametrize("convention", [openinference, openllmetry, vercel, litellm, events])
def test_messages_tools_and_counts_are_read(convention):
    around = {"openinference.span.kind": "AGENT", **numbered("llm.input_messages.{}.message", ASKED)}
    save([around, *convention()])
    first, second = (turn["body"] for turn in planned(settings=SETTINGS))
    assert (first["messages"], first["max_tokens"], second["max_tokens"]) == (ASKED, 7, 5)
    assert first["tools"] == [{"type": "function", "function": {"name": "tide", "parameters": SCHEMA}}]
    assert first["tool_choice"]["function"] == {"name": "tide"}
    reply, result = second["messages"][len(ASKED) :]
    assert reply["tool_calls"][0]["function"] == {"name": "tide", "arguments": ARGUMENTS}
    assert result == {"role": "tool", "content": "Noon", "tool_call_id": "c1"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({k: v for k, v in openinference()[0].items() if ".3." not in k}, "some messages are missing"),
        ({"openinference.span.kind": "LLM", "llm.prompts": ["One", "Two"]}, "several prompts"),
        ({"gen_ai.operation.name": "chat", "events": [("gen_ai.user.message", {})]}, "without content"),
        ({"my.prompt": "Hi"}, "conventions of GenAI, OpenInference"),
    ],
)
def test_a_call_that_lost_messages_or_an_unknown_convention_is_refused(call, message):
    save([call])
    assert (
        message
        in inferometer("plan", "--server.type", "sim", *as_flags(SETTINGS), code=1, env=OFFLINE).stderr
    )


@pytest.mark.parametrize(
    "call",
    [
        {"llm.prompts.0.prompt.text": "Hi"},
        {"llm.prompts": ["Hi"]},
        {"events": [("gen_ai.content.prompt", {"gen_ai.prompt": "Hi"})]},
        {"events": [("gen_ai.content.prompt", {"gen_ai.prompt": '[{"content": "Hi", "role": "user"}]'})]},
    ],
)
def test_a_single_prompt_is_a_users_message(call):
    save([{"openinference.span.kind": "LLM", **call}])
    assert [turn["body"]["messages"] for turn in planned(settings=SETTINGS)] == [
        [{"role": "user", "content": "Hi"}]
    ]


@pytest.mark.parametrize(
    ("outer", "between", "parent", "sent"),
    [
        ({}, {}, 0, ["inner"]),
        ({}, {}, 1, ["inner"]),
        ({"session.id": "s"}, {}, 1, ["outer"]),
        ({}, {"openinference.span.kind": "TOOL"}, 1, ["outer", "inner"]),
        ({}, {}, 9, ["outer", "inner"]),
    ],
)
def test_a_call_that_is_recorded_inside_itself_is_replayed_once(outer, between, parent, sent):
    def call(text):
        return {"gen_ai.operation.name": "chat", "gen_ai.prompt": text}

    links = {
        0: {"endTimeUnixNano": str(1_750_000_006 * 10**9)},
        1: {"parentSpanId": f"{0:016x}"},
        2: {"parentSpanId": f"{parent:016x}"},
    }
    save([call("outer") | outer, between, call("inner")], links)
    assert [turn["body"]["messages"][0]["content"] for turn in planned(settings=SETTINGS)] == sent
