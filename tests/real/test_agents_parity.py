"""inference-perf and we generate agents from one config in which no shape is drawn, and run them."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from support.plans import planned
from support.program import inferometer
from support.sim import simulator

PEER = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "inference-perf/bin"
THEIR_CALLS = """
import json, sys
from inference_perf.config.datagen.replay import SyntheticAgenticConfig
from inference_perf.datagen.synthetic_agentic import synthetic_agentic_datagen as agents

class Words:
    def count_tokens(self, text, **_):
        return len(text.split())

agents._untruncated_len = lambda tokenizer, text: tokenizer.count_tokens(text)
for block in json.load(sys.stdin):
    config = SyntheticAgenticConfig(**block)
    graph = agents.build_graph_for_session(config, agents.GENERIC_THEME, Words(), 0)
    print(json.dumps([
        [name, sorted(e.predecessor_event_ids), e.wait_ms, [m["role"] for m in e.call.messages],
         len(e.call.tool_definitions), len(e.call.expected_output_tool_names or [])]
        for name, e in graph.events.items()
    ]))
"""


def fixed(value):
    return {"type": "fixed", "mean": value}


def block(**keys):
    sizes = {"input_tokens_per_turn": fixed(400), "output_tokens_per_turn": fixed(30)}
    return {"num_sessions": 1, "shared_system_prompt_len": 600, **sizes, **keys}


def config(keys, **more):
    settings = {
        "api": {"type": "chat", "streaming": True},
        "data": {"type": "synthetic_agentic", "synthetic_agentic": keys},
        "load": {"type": "trace_session_replay", "stages": [{"concurrent_sessions": 4}], "num_workers": 1},
    }
    Path("run.yaml").write_text(json.dumps(settings | more))
    return ["-c", "run.yaml"]


def our_calls(keys):
    turns = planned(*config(keys))
    choices = {'"none"': 0, '"required"': 2, "null": 0}
    return [
        [
            turn["event_id"],
            sorted(turns[before]["event_id"] for before in turn["after"]),
            round(turn["wait_s"] * 1000),
            [message["role"] for message in turn["body"]["messages"]],
            len(turn["body"].get("tools", [])),
            choices.get(json.dumps(turn["body"].get("tool_choice")), 1),
        ]
        for turn in turns
    ]


def test_the_calls_are_the_same():
    blocks = [
        block(
            turns_per_session=fixed(2),
            tool_loop_depth=fixed(steps),
            tool_catalog_size_per_agent=fixed(tools),
            parallel_tool_calls_per_step=fixed(1 + steps % 2),
            fanout_probability=min(depth, 1),
            max_depth=depth,
            sub_agents_per_spawn=fixed(2),
            max_events_per_session=budget,
        )
        for steps, tools in [(0, 3), (1, 3), (2, 3), (3, 3), (2, 0)]
        for depth in (0, 1, 2)
        for budget in (2, 8, 15, 200)
    ]
    compaction = {"trigger_tokens": fixed(1300), "target_tokens": fixed(100)}
    plain = {"tool_catalog_size_per_agent": fixed(0), "turns_per_session": fixed(5)}
    blocks += [block(**plain, context_compaction=compaction), block(shared_system_prompt_len=0)]
    lines = subprocess.run(
        [PEER / "python", "-c", THEIR_CALLS],
        input=json.dumps(blocks),
        capture_output=True,
        check=True,
        text=True,
    ).stdout.splitlines()
    for keys, line in zip(blocks, lines, strict=True):
        assert our_calls(keys) == json.loads(line), keys


def test_both_report_like_sizes_and_first_user_tokens():
    tokenizer = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*token*.json", "config.json"]
    )
    keys = block(num_sessions=8, theme_mix={"generic": 1})
    reports = []
    with simulator("--tokenizer", tokenizer, "--max-model-len", "8192") as sim:
        for folder, command in (("theirs", [PEER / "inference-perf"]), ("ours", None)):
            flags = config(
                keys,
                server={"type": "vllm", "base_url": sim.url, "model_name": sim.model},
                tokenizer={"pretrained_model_name_or_path": tokenizer},
                storage={"local_storage": {"path": folder}},
                report={"session_lifecycle": {"per_session": True}},
            )
            if command:
                subprocess.run([*command, *flags], check=True, capture_output=True, timeout=300)
            else:
                inferometer(*flags)
            names = ("summary_session", "per_session")
            reports.append(
                [json.loads(Path(f"{folder}/{n}_lifecycle_metrics.json").read_text()) for n in names]
            )
    (theirs, their_sessions), (ours, our_sessions) = reports
    for key in ("num_sessions_succeeded", "total_events", "sessions_with_tfut", "tfut_none_reasons"):
        assert ours[key] == theirs[key], key
    for key in ("num_user_facing_events", "num_structured_output_excluded"):
        assert ours[key] == theirs[key], key
    assert ours["total_input_tokens"]["mean"] == pytest.approx(theirs["total_input_tokens"]["mean"], rel=0.1)
    # Two tool steps of a second each come first.
    assert 2 < ours["tfut_sec"]["min"] < ours["session_duration_sec"]["max"]
    assert 2 < theirs["tfut_sec"]["min"] < theirs["session_duration_sec"]["max"]
    assert set(their_sessions[0]) <= set(our_sessions[0])
    facing = [sorted(s["user_facing_event_ids"] for s in side) for side in (their_sessions, our_sessions)]
    assert facing[0] == facing[1]
