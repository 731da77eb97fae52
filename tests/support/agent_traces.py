"""Writes recorded agent sessions, and answers them as a model with tools would."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

EPOCH = datetime(2025, 3, 1, 10, tzinfo=UTC)
SCHEMA = {
    "type": "object",
    "title": "Query",
    "properties": {"q": {"anyOf": [{"type": "string"}], "default": ""}, "more": {"type": "object"}},
}
TOOLS = [{"type": "function", "name": n, "description": n, "parameters": SCHEMA} for n in ("find", "read")]


def said(role, text):
    return {"role": role, "content": text}


def user(text):
    return said("user", text)


def assistant(text):
    return said("assistant", text)


def calls(*pairs):
    """An assistant's message with a tool call for each (id, name)."""
    parts = [{"type": "tool_call", "id": i, "name": name, "arguments": {"q": i}} for i, name in pairs]
    return {"role": "assistant", "parts": parts}


def results(*ids):
    parts = [{"type": "tool_call_response", "id": i, "result": f"result of {i}"} for i in ids]
    return {"role": "user", "parts": parts}


def span(name, start, end, messages, output, tools=None, **attributes):
    """Times are in seconds. `output` is text or a message. In a keyword, `_` stands for a dot."""
    if isinstance(output, str):
        reply = {"gen_ai.output.text": output}
    else:
        reply = {"gen_ai.output.messages": json.dumps([output])}
    return {
        "span_id": name,
        "name": "chat m",
        "start_time": (EPOCH + timedelta(seconds=start)).isoformat(),
        "end_time": (EPOCH + timedelta(seconds=end)).isoformat(),
        "status": {"code": 1},
        "attributes": {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "recorded",
            "gen_ai.input.messages": json.dumps(messages),
            "gen_ai.usage.input_tokens": 10 * len(messages),
            "gen_ai.usage.output_tokens": 5,
            **reply,
            **({"gen_ai.tool.definitions": json.dumps(tools)} if tools else {}),
            **{key.replace("_", "."): value for key, value in attributes.items()},
        },
    }


def chain(turns, topic="t"):
    messages, spans = [], []
    for turn in range(turns):
        messages = [*messages, user(f"question {turn} of {topic}")]
        spans.append(span(f"s{turn}", turn / 50, turn / 50 + 0.01, messages, f"answer {turn} of {topic}"))
        messages.append(assistant(f"answer {turn} of {topic}"))
    return spans


def save(name, spans, **members):
    path = Path("traces") / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"trace_id": name, "spans": spans, **members}))
    return path


def replay(kind="otel", **keys):
    if not {"trace_files", "hf_dataset_path"} & set(keys):
        keys = {"trace_directory": "traces", **keys}
    return {
        "api.type": "chat",
        "data.type": f"{kind}_trace_replay",
        f"data.{kind}_trace_replay": keys,
        "load.type": "trace_session_replay",
        "load.stages": [{"concurrent_sessions": 4}],
    }


def live_message(body):
    """Depends on the prompt alone, so two clients that send the same get the same."""
    gist = [[m["role"], m.get("content") or "", m.get("tool_call_id")] for m in body["messages"]]
    mark = hashlib.sha256(json.dumps(gist).encode()).hexdigest()[:8]
    choice = body.get("tool_choice", "none")
    if choice == "none":
        return assistant(f"live {mark}")
    names = ["read", "find"] if choice == "required" else [choice["function"]["name"]]
    made = [
        {"id": f"live_{name}_{mark}", "type": "function", "function": {"name": name, "arguments": "{}"}}
        for name in names
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


def answer(reply):
    choice = {"index": 0, "message": live_message(reply.body), "finish_reason": "stop"}
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    reply.whole({"choices": [choice], "usage": usage}, headers={"Content-Type": "application/json"})
