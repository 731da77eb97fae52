"""Chat requests as clients send them, by what is special about them."""

import json

from support.chat_templates import TOOLS


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def call(arguments, name="weather", call_id="abcdefghi"):
    return {"type": "function", "id": call_id, "function": {"name": name, "arguments": arguments}}


def result(content, call_id="abcdefghi", **fields):
    return said("tool", content, tool_call_id=call_id, **fields)


def chat(*messages, **fields):
    return {"messages": list(messages), **fields}


SYSTEM = said("system", " Be brief.\n")
USER = said("user", "Is it cold in 東京?  ")
ANSWER = said("assistant", "Yes.")
ARGUMENTS = json.dumps(
    {"town": '東京 "<E>"\n', "days": [1, 2], "area": {"km": 2.0}, "exact": True, "note": None}
)
CALLS = said("assistant", None, tool_calls=[call(ARGUMENTS)])
TWO_CALLS = said("assistant", "Both.", tool_calls=[call('{"town":"Oslo"}'), call("{}", "time", "jklmnopqr")])
RESULT = result('{"c": -3}', name="weather")
BARE_TOOLS = [
    {
        "function": {
            "parameters": {"type": "object", "properties": {}},
            "strict": True,
            "name": "time",
            "x": 1,
        }
    },
    {"type": "function", "function": {"description": "Waits.", "name": "wait"}},
]
CACHED = {"cache_control": {"type": "ephemeral"}, "text": "Keep this.", "type": "text"}
BILLING = "x-anthropic-billing-header: cch=1;"

REQUESTS = {
    "plain chats": [
        chat(USER),
        chat(SYSTEM, USER, said("assistant", "<think>\nHm.\n</think>\n\nYes."), USER),
        chat(USER, ANSWER, add_generation_prompt=False),
        chat(said("system", ""), said("user", "", name="ann"), USER),
        chat(USER, said("assistant", None, refusal="No.", tool_calls=[]), USER),
        chat(said("developer", "Be kind."), USER),
        chat(SYSTEM, USER, ANSWER, said("developer", parts("Be", "kind.")), USER),
    ],
    "reasoning": [
        chat(USER, ANSWER | {"reasoning_content": "Hm.", "thinking": "Unseen."}, USER),
        chat(USER, CALLS | {"reasoning": "Ask."}, RESULT, tools=TOOLS),
        chat(USER, chat_template_kwargs={"enable_thinking": False, "thinking": None}),
        chat(USER, reasoning_effort="high"),
        chat(USER, reasoning_effort="none"),
    ],
    "tools": [chat(USER, tools=TOOLS), chat(SYSTEM, USER, tools=TOOLS + BARE_TOOLS), chat(USER, tools=[])],
    "string arguments": [
        chat(USER, CALLS, tools=TOOLS, add_generation_prompt=False),
        chat(USER, CALLS | {"content": ""}, RESULT),
        *(
            chat(USER, said("assistant", "", tool_calls=[call(arguments)]), RESULT, tools=TOOLS)
            for arguments in ["", '{"town": "Os', "[1]"]
        ),
    ],
    "tool results": [
        chat(SYSTEM, USER, CALLS, RESULT, tools=TOOLS),
        chat(USER, TWO_CALLS, result("-3"), result("", "jklmnopqr"), ANSWER, USER, tools=TOOLS),
        chat(USER, CALLS, result(parts("-3", "", "windy")), tools=TOOLS),
    ],
    "text parts": [
        chat(said("user", parts("One.", "", "Two. "))),
        chat(said("system", parts("Be", "brief.")), USER, said("assistant", parts("Yes", "No")), USER),
        chat(said("system", parts(BILLING, BILLING + "\nBe brief.")), said("user", [CACHED])),
        chat(USER, said("assistant", [{"type": "thinking", "thinking": "Hm."}, *parts("Yes.")]), USER),
    ],
}
