"""Renders chat templates with our code and with transformers', to compare them."""

import json
import subprocess
from dataclasses import dataclass, field

from transformers.utils.chat_template_utils import render_jinja_template

from support.drivers import driver

REFUSED = "(refused)"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": "Tomorrow's <weather> & wind, in °C.",
            "parameters": {
                "type": "object",
                "properties": {
                    "town": {"type": "string", "description": 'Such as "Tromsø"'},
                    "unit": {"type": "string", "enum": ["C", "F"], "default": "C", "description": "Unit"},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "Days"},
                    "area": {"type": "object", "properties": {"km": {"type": "number", "minimum": 0.5}}},
                },
                "required": ["town"],
            },
        },
    }
]
_SYSTEM = {"role": "system", "content": " Be brief.\n"}
_USER = {"role": "user", "content": "Is it cold in 東京?  "}
_ARGUMENTS = {"town": "東京", "days": [1, 2], "area": {"km": 2.0}, "exact": True, "note": None}
_CALL = {"id": "abcdefghi", "type": "function", "function": {"name": "weather", "arguments": _ARGUMENTS}}
CONVERSATIONS = [
    [_USER],
    [_SYSTEM, _USER, {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nYes."}, _USER],
    [_USER, {"role": "assistant", "content": "Yes.", "reasoning_content": "Hm.", "thinking": "Hm."}],
    [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "What is this?"}]}],
    [
        _SYSTEM,
        _USER,
        {"role": "assistant", "content": "", "tool_calls": [_CALL]},
        {"role": "tool", "tool_call_id": "abcdefghi", "name": "weather", "content": '{"c": -3}'},
    ],
    [_USER, _USER],
]


@dataclass
class Case:
    template: str
    messages: list = field(default_factory=lambda: CONVERSATIONS[1])
    tools: list | None = None
    variables: dict = field(default_factory=dict)
    prompt: bool = True


def conversation_cases(template):
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    settings = [(None, {}, True), (TOOLS, {}, False), (TOOLS, {"enable_thinking": False}, True)]
    return [
        Case(template, messages, tools, tokens | variables, prompt)
        for messages in CONVERSATIONS
        for tools, variables, prompt in settings
    ]


def render(cases):
    """Each case is a template and a chat request. Each result has "text" or "error"."""
    names = ["messages", "tools", "chat_template_kwargs", "reasoning_effort"]
    fields = [
        part
        for template, request in cases
        for part in (
            template,
            *(json.dumps(request.get(name)) for name in names),
            json.dumps(request.get("add_generation_prompt", True)),
        )
    ]
    output = subprocess.check_output(driver("chat_template_driver"), input="\0".join([*fields, ""]).encode())
    return [json.loads(line) for line in output.splitlines()]


def _unprepared(case):
    """transformers renders messages as they are, so ours go around the preparation, as a variable."""
    variables = case.variables | {"given": [case.messages, case.tools]}
    request = {"messages": [], "chat_template_kwargs": variables, "add_generation_prompt": case.prompt}
    return "{% set messages, tools = given %}\n" + case.template, request


def _reference(case):
    try:
        texts, _ = render_jinja_template(
            [case.messages],
            tools=case.tools,
            chat_template=case.template,
            add_generation_prompt=case.prompt,
            **case.variables,
        )
    except Exception:  # A template can fail with any of Python's errors.
        return REFUSED
    return texts[0]


def compare(cases):
    """Returns the cases that differ, with both results, and how many the reference rendered."""
    rendered = render(map(_unprepared, cases))
    results = [(case, ours, _reference(case)) for case, ours in zip(cases, rendered, strict=True)]
    different = [result for result in results if result[1].get("text", REFUSED) != result[2]]
    return different, sum(theirs != REFUSED for _, _, theirs in results)
