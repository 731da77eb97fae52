"""Many live conversations with think time, on one core: how late their turns go out, and the memory used."""

import json
import subprocess
import time
from pathlib import Path

from bench.contest import Options
from bench.datasets import limited, peak_megabytes
from bench.processes import BINARY, MODEL, simulator, tokenizer_folder
from bench.table import OURS, Row, Table

USERS, TURNS = 20_000, 3
# No conversation can end before the last has started, so all are live at once.
RAMP_S, THINK_S = 12, (8, 12)


def write_config(folder: Path, url: str, tokenizer: str) -> Path:
    def fixed(value: int) -> dict[str, str | int]:
        return {"type": "fixed", "mean": value}

    config = {
        "server": {"type": "vllm", "base_url": url, "model_name": MODEL},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer},
        "api": {"type": "chat", "streaming": True},
        "data": {
            "type": "conversation_replay",
            "conversation_replay": {
                "shared_system_prompt_len": 200,
                "turns_per_conversation": fixed(TURNS),
                "input_tokens_per_turn": fixed(50),
                "output_tokens_per_turn": fixed(4),
            },
            "multi_turn": {"think_time": {"type": "uniform", "min": THINK_S[0], "max": THINK_S[1]}},
        },
        "load": {
            "type": "trace_session_replay",
            "ramp_up": RAMP_S,
            "stages": [{"concurrent_sessions": USERS, "num_sessions": USERS}],
        },
    }
    path = folder / "sessions.json"
    path.write_text(json.dumps(config))
    return path


def measure(folder: Path, _options: Options) -> Table:
    tokenizer = tokenizer_folder()
    out, log = folder / "out", folder / "client.log"
    delays = ["--time-to-first-token", "20ms", "--inter-token-latency", "10ms", "--max-num-seqs", "100000"]
    with simulator(folder, ["--tokenizer", tokenizer, *delays]) as server, log.open("wb") as file:
        command = limited([BINARY, "-c", write_config(folder, server.url, tokenizer), "--out", out])
        started = time.monotonic()
        memory = peak_megabytes(subprocess.Popen(command, stdout=file, stderr=file), log)
        elapsed = time.monotonic() - started
    summary = json.loads((out / "summary_lifecycle_metrics.json").read_text())
    late = summary["load_summary"]["schedule_delay"]
    live = json.loads((out / "run.json").read_text())["results"][0]["peak_sessions"]
    rows = [
        Row("Conversations short of all being live at once", "", {OURS: USERS - live}, 0),
        Row("Turns that did not succeed", "", {OURS: USERS * TURNS - summary["successes"]["count"]}, 0),
        Row("A turn starts late by, median", "ms", {OURS: 1000 * late["median"]}, 1),
        Row("A turn starts late by, p99", "ms", {OURS: 1000 * late["p99"]}, 10),
        Row("Peak memory", "MB", {OURS: memory}),
        Row("Length of the run", "s", {OURS: elapsed}),
    ]
    title = f"{USERS:,} conversations of {TURNS} turns, with {THINK_S[0]}-{THINK_S[1]} s of think time"
    return Table(title, [OURS], rows)
