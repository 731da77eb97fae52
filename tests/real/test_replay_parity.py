"""inference-perf and we replay the same OpenTelemetry files, to a server that answers by the prompt."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from support.agent_traces import TOOLS, answer, assistant, calls, results, said, save, span, user
from support.mock_server import mock_server
from support.plans import planned
from support.program import inferometer

PEER = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "inference-perf/bin"
SESSIONS = 40
THEIR_GRAPHS = """
import json, sys
from inference_perf.datagen.replay.otel_trace_to_replay_graph import build_graph, build_raw_calls
for path in sys.argv[1:]:
    trace = json.load(open(path))
    for name, event in build_graph(build_raw_calls(trace["spans"], True)[0]).events.items():
        print(json.dumps([trace["trace_id"], name, sorted(event.predecessor_event_ids), event.wait_ms]))
"""


class Recording:
    """An agent that talks, calls tools, and starts others that run side by side."""

    def __init__(self, name):
        self.name, self.rng, self.spans = name, random.Random(name), []

    def call(self, start, messages, output, tools=None):
        name = f"{self.name}-{len(self.spans)}"
        end = start + self.rng.randint(5, 40) / 1000
        self.spans.append(span(name, start, end, messages, output, tools, call=name))
        return end + self.rng.randint(0, 20) / 1000

    def tool_step(self, now, messages):
        pairs = [
            (f"c{len(self.spans)}{name}", name)
            for name in self.rng.sample(["find", "read"], self.rng.randint(1, 2))
        ]
        now = self.call(now, messages, calls(*pairs), TOOLS)
        if self.rng.random() < 0.5:
            return now, [calls(*pairs), *(results(i) for i, _ in pairs)]
        made = [
            {"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps({"q": i})}}
            for i, n in pairs
        ]
        answers = [{"role": "tool", "tool_call_id": i, "content": f"result of {i}"} for i, _ in pairs]
        return now, [{"role": "assistant", "content": None, "tool_calls": made}, *answers]

    def agent(self, now, depth):
        messages = [said(self.rng.choice(["system", "developer"]), f"rules {depth}")]
        for _ in range(self.rng.randint(1, 3)):
            question = f"question {len(self.spans)} of {self.name}, é"
            messages.append(user(self.rng.choice([question, [{"type": "text", "text": question}]])))
            while self.rng.random() < 0.4:
                now, more = self.tool_step(now, messages)
                messages += more
            if depth == 0 and self.rng.random() < 0.4:
                ends = [self.agent(now + n / 1000, 1) for n in range(self.rng.randint(2, 3))]
                now = max(end for end, _ in ends)
                messages += [m for _, text in ends for m in (assistant(text), user("go on"))]
            text = f"The answer of call {len(self.spans)} is this."
            now = self.call(now, messages, text)
            messages.append(assistant(text))
        return now, text


@pytest.fixture
def files():
    recordings = [Recording(f"r{n}") for n in range(SESSIONS)]
    for recording in recordings:
        recording.agent(0, 0)
    return [save(recording.name, recording.spans) for recording in recordings]


def their_graphs(files):
    lines = subprocess.run(
        [PEER / "python", "-c", THEIR_GRAPHS, *files], capture_output=True, check=True
    ).stdout
    return {(trace, name): (after, wait) for trace, name, after, wait in map(json.loads, lines.splitlines())}


def config(url, **keys):
    tokenizer = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*token*.json", "config.json"]
    )
    block = {"trace_directory": "traces", "attribute_to_header_map": {"call": "x-call"}, **keys}
    settings = {
        "api": {"type": "chat"},
        "data": {"type": "otel_trace_replay", "otel_trace_replay": block},
        "load": {"type": "trace_session_replay", "stages": [{"concurrent_sessions": 4}], "num_workers": 1},
        "server": {"type": "vllm", "base_url": url, "model_name": "mock-model"},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer},
    }
    Path("run.yaml").write_text(json.dumps(settings))
    return ["-c", "run.yaml"]


def test_the_graphs_are_the_same_but_for_the_offsets_of_roots(files):
    turns = planned(*config(None))
    names = {(turn["session"], turn["turn"]): turn["event_id"] for turn in turns}
    ours = {
        (turn["session"].split("_")[1], turn["event_id"]): (
            sorted(names[turn["session"], before] for before in turn["after"]),
            round(turn["wait_s"] * 1000) if turn["after"] else 0,
        )
        for turn in turns
    }
    assert sum(len(after) > 1 for after, _ in ours.values()) > 20
    assert ours == their_graphs(files)


def sent_by(client, **keys):
    """Each call's body, and when it came and was answered."""
    answered = {}

    def script(reply):
        time.sleep(0.005)
        answered[reply.headers["x-call"]] = time.monotonic()
        answer(reply)

    with mock_server(script) as server:
        client(*config(server.url, **keys))
    return {s.headers["x-call"]: (s.body, s.at, answered[s.headers["x-call"]]) for s in server.requests}


def theirs(*flags):
    subprocess.run([PEER / "inference-perf", *flags], check=True, capture_output=True, timeout=300)


def ours(*flags):
    """The mock counts nine tokens in every prompt, which makes the run invalid."""
    inferometer(*flags, "--cache", "keep", "--no-strict")


def gist(body):
    messages = [{key: value for key, value in message.items() if value} for message in body["messages"]]
    return messages, *(body.get(key) for key in ("model", "max_tokens", "tools", "tool_choice"))


@pytest.mark.parametrize("is_recorded", [False, True])
def test_the_same_messages_go_out_in_the_same_order(files, is_recorded):
    runs = [sent_by(client, disable_output_substitution=is_recorded) for client in (theirs, ours)]
    graphs = their_graphs(files)
    print(f"{len(graphs)} calls of {SESSIONS} sessions")
    for sent in runs:
        assert len(sent) == len(graphs) > 200
        for (_, name), (after, _) in graphs.items():
            assert all(sent[before.split("_")[2]][2] < sent[name.split("_")[2]][1] for before in after)
    for call, (body, _, _) in runs[0].items():
        assert gist(runs[1][call][0]) == gist(body), call
