"""Our prompts against those that vLLM's own code makes of the same requests.

CHAT_TEMPLATES may name a folder of further *.jinja files, such as real models'; -s shows the counts.
"""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from support.chat_requests import REQUESTS
from support.chat_templates import render
from support.program import ROOT
from support.runs import run
from support.servers import QUIET, installed, tokenizer_folder
from support.sim import simulator
from support.vllm import vllm_server

SHOW_ALL = "{{ messages | tojson }}{{ tools | tojson }}{{ enable_thinking, reasoning_effort, thinking }}"
EACH = "{% for m in messages %}{% endfor %}"
# Never run: they only decide the form in which messages arrive.
CLUES = [
    "",
    "{{ 'developer' }}",
    EACH + "{% for p in m.content %}{% endfor %}{{ 'developer' }}",
    EACH + "{% for p in m['content'][1:] | list %}{% endfor %}",
    EACH + "{% for p in m.get('content') %}{% endfor %}",
    EACH + "{% for a, b in m.content %}{% endfor %}",
    EACH + "{% set c = m.content %}{% for p in c %}{% endfor %}",
    EACH + "{% macro f(a, b) %}{% for p in b %}{% endfor %}{% endmacro %}{{ f(1, m.content) | trim }}",
    EACH + "{% macro f(a, b) %}{% for p in b %}{% endfor %}{% endmacro %}{{ f(m.content, 1) }}",
    EACH + "{% macro f(a, b) %}{% for p in b %}{% endfor %}{% endmacro %}{{ f(b=m.content) }}",
    "{% macro f(content) %}{% for p in content %}{% endfor %}{% endmacro %}",
    "{% for p in content %}{% endfor %}",
    "{% for p in content | list %}{% endfor %}",
    "{% for p in messages[0].content %}{% endfor %}",
    "{% for a, b in messages %}{% endfor %}{% for p in content %}{% endfor %}",
    *(
        copy + "{% for m in " + name + " %}{% for p in m.content %}{% endfor %}{% endfor %}"
        for copy, name in [
            ("{% set b = a | list %}{% set a = messages[1:] %}", "b"),
            ("{% set a = messages + [] %}", "a"),
            ("{% set n = namespace(rest=messages) %}", "n.rest"),
            ("{% set n.rest = messages %}", "n.rest"),
            ("{% set n.rest = messages %}", "n.other"),
        ]
    ),
]


def templates():
    found = {clue: SHOW_ALL + "{% if false %}" + clue + "{% endif %}" for clue in CLUES}
    folders = [ROOT / "tests/fixtures/fuzz/jinja", *filter(None, [os.environ.get("CHAT_TEMPLATES")])]
    found |= {path.name: path.read_text() for folder in folders for path in Path(folder).glob("*.jinja")}
    # The two sides render at different times.
    return {name: text.replace("%H:%M:%S", "noon") for name, text in found.items()}


def vllm_prompts(texts, requests):
    job = {"tokenizer": str(tokenizer_folder()), "templates": texts, "requests": requests}
    command = [installed("vllm/bin/python"), "-P", ROOT / "tests/support/vllm_prompts.py", "prompts.json"]
    subprocess.run(command, input=json.dumps(job), text=True, env=os.environ | QUIET, check=True)
    return json.loads(Path("prompts.json").read_text())


def test_requests_give_the_prompts_that_vllm_makes():
    config = json.loads((tokenizer_folder() / "tokenizer_config.json").read_text())
    tokens = {name: config[name] for name in ("bos_token", "eos_token", "unk_token", "pad_token")}
    kinds, requests = zip(*((kind, body) for kind, some in REQUESTS.items() for body in some), strict=True)
    with_tokens = [
        body | {"chat_template_kwargs": tokens | body.get("chat_template_kwargs", {})} for body in requests
    ]
    named = templates() | {"the model's": config["chat_template"]}
    counts, different = Counter(), []
    for (name, text), prompts in zip(named.items(), vllm_prompts([*named.values()], requests), strict=True):
        results = render((text, body) for body in with_tokens)
        for kind, body, ours, theirs in zip(kinds, requests, results, prompts, strict=True):
            assert theirs is not None or name not in CLUES
            counts[kind, "refused by vLLM" if theirs is None else "rendered"] += 1
            if ours.get("text") != theirs:
                different.append((name, body, ours, theirs))
    print(*sorted(counts.items()), sep="\n")
    assert different == []


def test_a_running_vllm_counts_agent_traffic_as_the_simulator_does():
    shutil.copytree(tokenizer_folder(), "model")
    template = Path(
        shutil.copy(ROOT / "tests/fixtures/agent_chat.jinja", "model/chat_template.jinja")
    ).absolute()
    rows = [*REQUESTS["tools"][:1], *REQUESTS["tool results"], *REQUESTS["text parts"][:2]]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--dataset", "rows.jsonl", "--tokenizer", "model", "--concurrency", 1, "--requests", len(rows)]
    flags += ["--output-len", 2, "--cache", "keep", "--load.base_seed", 1, "--no-strict"]
    tools = ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    with vllm_server("--chat-template", template, *tools) as vllm:
        for api in ("chat", "anthropic_messages", "responses"):
            vllm.reset()
            run("--url", vllm.url, "--api.type", api, *flags)
            with simulator("--tokenizer", "model") as sim:
                run("--url", sim.url, "--api.type", api, *flags)
                ours = [entry["prompt_tokens"] for entry in sim.log()]
            assert len(ours) == len(rows)
            assert ours == [request.prompt_tokens for request in vllm.served()], api
