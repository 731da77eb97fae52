"""Fits a profile to llama.cpp at some concurrency levels, and predicts its means at others."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

from bench.contest import Options
from bench.processes import BINARY, MODEL, run_client, tokenizer_folder
from bench.table import OURS, Row, Table

# Seconds at each level. The second and the fourth are held out.
STAGES = {1: 14, 2: 22, 4: 24, 6: 34, 8: 30}
HELD_OUT = re.compile(r"(\d+) at once +\S+ +(\S+) +(\S+) +(\S+)% +(\S+) +(\S+) +(\S+)%")


def write_config(folder: Path, url: str) -> Path:
    # Lengths vary, as real ones do; equal ones would keep the requests in step. Prompts are over 32 tokens:
    # llama.cpp gives a smaller batch to a kernel several times slower, and a profile has no such cliff.
    config = {
        "api": {"type": "completion", "streaming": True, "extra_body": {"temperature": 0}},
        "data": {
            "type": "synthetic",
            "input_distribution": {"type": "uniform", "min": 33, "max": 64},
            "output_distribution": {"type": "uniform", "min": 4, "max": 16},
        },
        "load": {
            "type": "concurrent",
            "stages": [{"concurrency_level": level, "duration": time} for level, time in STAGES.items()],
            "warmup": {"num_requests": 2},
            "ramp_up": 3,  # Requests that arrive together race for the first batch.
            "base_seed": 1,
            "interval": 0,
        },
        "server": {"type": "llamacpp", "base_url": url, "model_name": MODEL},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer_folder()},
        "storage": {"local_storage": {"path": str(folder / "reports")}},
    }
    path = folder / "config.yaml"
    path.write_text(json.dumps(config))
    return path


def measure(folder: Path, _options: Options) -> Table:
    sys.path.append(str(BINARY.parent.parent / "tests"))
    llama_server = importlib.import_module("support.llama_cpp").llama_server
    # One cache for all slots lets it run them as one batch. Saving idle slots would make it pause.
    with llama_server("--kv-unified", "--cache-ram", 0, slots=max(STAGES)) as url:
        run_client([BINARY, "-c", write_config(folder, url)], folder)
    printed = subprocess.check_output(
        [BINARY, "sim", "fit", folder / "reports", "--hold-out", "1", "3"], text=True
    )
    print(printed, file=sys.stderr)
    held_out = HELD_OUT.findall(printed.partition("Held out")[2])
    if len(held_out) != 2:
        sys.exit("bench: llama.cpp answered too few requests to fit on")
    rows = []
    for level, *cells in held_out:
        for name, (measured, predicted, error) in (("TTFT", cells[:3]), ("TPOT", cells[3:])):
            label = f"{name} at {level}: {measured} ms, predicted {predicted}"
            rows.append(Row(label, "% off", {OURS: abs(float(error))}, at_most=15))
    title = "Means of llama.cpp (SmolLM2-135M, one thread), predicted from 1, 4 and 8 requests at once"
    return Table(title, [OURS], rows)
