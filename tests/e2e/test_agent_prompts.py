"""The workload and the simulator prepare a conversation for its template as vLLM does."""

import json
import shutil
from pathlib import Path

import pytest
from support.chat_requests import call, parts, result, said
from support.program import ROOT, inferometer
from support.runs import run
from support.sim import simulator
from support.tokenizer_reference import download
from tokenizers import Tokenizer

ROW = {
    "messages": [
        said("user", parts("Cold?", "Or warm?")),
        said("assistant", None, tool_calls=[call('{"town":"Oslo","days":[1,2]}')]),
        result("-3"),
    ],
    "tools": [{"type": "function", "function": {"parameters": {"type": "object"}, "name": "weather"}}],
}
PROMPT = """\
<tool>{"type": "function", "function": {"name": "weather", "description": null, \
"parameters": {"type": "object"}}}</tool>
<|im_start|>user
<text>Cold?</text>
<text>Or warm?</text>
<|im_end|>
<|im_start|>assistant
weather.town="Oslo"
weather.days=[1, 2]
<|im_end|>
<|im_start|>tool
-3
<|im_end|>
<|im_start|>assistant"""


@pytest.fixture(autouse=True)
def model():
    Path("model").mkdir()
    shutil.copy(download("HuggingFaceTB/SmolLM2-135M-Instruct"), "model/tokenizer.json")
    shutil.copy(ROOT / "tests/fixtures/agent_chat.jinja", "model/chat_template.jinja")


def dataset(row):
    Path("rows.jsonl").write_text(json.dumps(row) + "\n")
    return [
        "--dataset",
        "rows.jsonl",
        "--tokenizer",
        "model",
        "--concurrency",
        1,
        "--requests",
        1,
        "--cache",
        "keep",
    ]


@pytest.mark.parametrize(
    ("columns", "extra_body", "ending"),
    [
        ({}, {}, ""),
        ({"reasoning_effort": "none"}, {}, " <think></think>"),
        ({"chat_template_kwargs": {"enable_thinking": False}}, {}, " <think></think>"),
        ({"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": True}}, ""),
    ],
)
def test_a_completion_is_the_prompt_that_a_chat_would_be(columns, extra_body, ending):
    flags = [
        "--api.type",
        "completion",
        "--data.use_chat_template",
        "true",
        "--api.extra_body",
        json.dumps(extra_body),
    ]
    body = json.loads(inferometer("plan", "--server.type", "sim", *flags, *dataset(ROW | columns)).stdout)[
        "body"
    ]
    assert body["prompt"] == PROMPT + ending
    assert not {"tools", *columns} & (body.keys() - extra_body.keys())


@pytest.mark.parametrize("api", ["chat", "anthropic_messages", "responses"])
def test_the_simulator_counts_that_prompt_on_every_route(api):
    with simulator("--tokenizer", "model") as sim:
        run("--url", sim.url, "--api.type", api, *dataset(ROW))
        [served] = sim.log()
    # On this route a tool is strict unless it says otherwise, so the request does.
    prompt = PROMPT.replace("}}}", '}, "strict": false}}') if api == "responses" else PROMPT
    assert served["prompt_tokens"] == len(Tokenizer.from_file("model/tokenizer.json").encode(prompt))
