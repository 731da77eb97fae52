"""The configs that `init` writes for a named job."""

from pathlib import Path

import pytest
from support.program import inferometer
from support.runs import run

# What makes each job end in a few seconds.
SHORTER = {
    "chat": ["--duration", 1, "--data.multi_turn.think_time", '{"mean": "10ms", "max": "20ms"}'],
    "rag": ["--requests", 2],
    "agents": ["--data.synthetic_agentic.num_sessions", 2],
    "trace-replay": ["--load.trace.speed", 100],
    "ci-gate": ["--requests", 20],
}
FAST_SIMULATOR = ["--server.type", "sim", "--server.sim.inter_token_latency", "1ms"]


@pytest.mark.parametrize("job", SHORTER)
def test_the_config_is_short_and_runs_as_init_says(job: str) -> None:
    assert f"inferometer -c {job}.yaml --server.type sim" in inferometer("init", job).stdout
    lines = Path(f"{job}.yaml").read_text().splitlines()
    assert lines[0].startswith("#")
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 80
    assert inferometer("validate", "-c", f"{job}.yaml").stderr == ""

    result = run("-c", f"{job}.yaml", *FAST_SIMULATOR, *SHORTER[job])
    assert result.summary["successes"]["count"] == result.summary["load_summary"]["count"] > 0
    assert result.stdout.startswith("\nVerdict")


def test_an_edited_config_is_never_replaced() -> None:
    inferometer("init", "chat")
    inferometer("init", "chat")
    Path("chat.yaml").write_text("mine")
    assert "this file exists" in inferometer("init", "chat", code=1).stderr
    assert Path("chat.yaml").read_text() == "mine"


def test_an_unknown_kind_is_answered_with_ours_and_the_replaced_tools() -> None:
    errors = inferometer("init", "chats", code=2).stderr
    assert "ci-gate" in errors
    assert "offline" in errors
