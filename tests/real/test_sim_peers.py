"""Other benchmarks against the simulator: what they report must be what it served."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from support.program import inferometer
from support.sim import simulator

CACHE = Path(os.environ["INFEROMETER_DEV_CACHE"])
REQUESTS, PROMPT, OUTPUT = 12, 64, 20


@pytest.fixture(scope="module")
def tokenizer():
    return snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*token*.json", "config.json"]
    )


@pytest.fixture
def sim(tokenizer):
    delays = ["--time-to-first-token", "100ms", "--inter-token-latency", "10ms"]
    with simulator("--tokenizer", tokenizer, *delays, model=tokenizer) as running:
        yield running


def run(*command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def served(sim):
    log = sim.log()
    assert [entry["ending"] for entry in log] == ["completed"] * REQUESTS
    return [sum(entry[key] for entry in log) for key in ("prompt_tokens", "output_tokens")]


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/v1/completions", "/v1/responses"])
def test_guidellm(sim, tmp_path, route):
    flags = {
        "--backend": f"kind=openai_http,target={sim.url},request_format={route}",
        "--profile": "kind=concurrent,streams=2",
        "--constraint": f"kind=max_requests,count={REQUESTS}",
        "--data": f"kind=synthetic_text,prompt_tokens={PROMPT},output_tokens={OUTPUT}",
        "--output": "kind=json,path=report.json",
    }
    run(CACHE / "guidellm/bin/guidellm", "run", *map("=".join, flags.items()), folder=tmp_path)
    (benchmark,) = json.loads((tmp_path / "report.json").read_text())["benchmarks"]
    metrics = benchmark["metrics"]
    assert (metrics["request_totals"]["successful"], metrics["request_totals"]["errored"]) == (REQUESTS, 0)
    totals = [metrics[f"{side}_token_count"]["successful"]["total_sum"] for side in ("prompt", "output")]
    assert totals == served(sim)
    assert totals[1] == REQUESTS * OUTPUT
    assert metrics["time_to_first_token_ms"]["successful"]["min"] >= 100
    assert "Load asked  2 in flight" in inferometer("report", tmp_path / "report.json").stdout


@pytest.mark.parametrize(("api", "streaming"), [("completion", False), ("chat", True)])
def test_inference_perf(sim, tmp_path, api, streaming):
    lengths = {"system_prompt_len": PROMPT, "question_len": 8, "output_len": OUTPUT}
    stage = {"concurrency_level": 2, "num_requests": REQUESTS}
    config = {
        "api": {"type": api, "streaming": streaming},
        "data": {"type": "shared_prefix", "shared_prefix": {"num_groups": 2, **lengths}},
        "load": {"type": "concurrent", "stages": [stage], "num_workers": 1},
        "server": {"type": "vllm", "base_url": sim.url, "model_name": sim.model, "ignore_eos": True},
        "tokenizer": {"pretrained_model_name_or_path": sim.model},
        "storage": {"local_storage": {"path": "out"}},
    }
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    run(CACHE / "inference-perf/bin/inference-perf", "-c", "run.yaml", folder=tmp_path)
    successes = json.loads((tmp_path / "out/summary_lifecycle_metrics.json").read_text())["successes"]
    assert successes["count"] == REQUESTS
    assert [successes[key]["total"] for key in ("prompt_tokens", "output_tokens")] == served(sim)
