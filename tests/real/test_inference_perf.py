"""One config, run by inference-perf and by us against the same simulator."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from huggingface_hub import snapshot_download
from support.program import inferometer
from support.sim import simulator

INFERENCE_PERF = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "inference-perf/bin/inference-perf"
FILES = ["summary", "stage_0", "stage_1", "per_request"]
LOADS = {
    "constant": [{"rate": 10, "duration": 5}, {"rate": 20, "duration": 5}],
    "concurrent": [
        {"concurrency_level": 2, "num_requests": 30},
        {"concurrency_level": 4, "num_requests": 60},
    ],
}
# Its own checks of its files, on ours.
VALIDATE = """
import json, pathlib, sys, yaml
from inference_perf.reportgen.validation import ValidationReport, default_validators, run_validators
from inference_perf.utils import ReportFile
folder = pathlib.Path(sys.argv[1])
files = [ReportFile(path.stem, json.loads(path.read_text())) for path in folder.glob("*_metrics.json")]
files += [ReportFile(path.stem, yaml.safe_load(path.read_text()), "yaml") for path in folder.glob("*.yaml")]
found = run_validators(default_validators(), files)
assert "inference-perf.partial.stage_1.yaml" in found.reports
assert not found.all_errors(), found.all_errors()
assert not ValidationReport.model_validate_json((folder / "validation.json").read_text()).all_errors()
"""


def fixed(length):
    return {"type": "fixed", "min": length, "max": length, "mean": length, "std_dev": 0}


@pytest.fixture(scope="module", params=LOADS)
def reports(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    tokenizer = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*token*.json", "config.json"]
    )
    delays = ["--time-to-first-token", "100ms", "--inter-token-latency", "10ms"]
    with simulator("--tokenizer", tokenizer, *delays) as server:
        config = {
            "api": {"type": "completion", "streaming": True},
            "data": {"type": "random", "input_distribution": fixed(128), "output_distribution": fixed(20)},
            "load": {"type": request.param, "stages": LOADS[request.param], "num_workers": 1},
            "server": {"type": "vllm", "base_url": server.url, "model_name": server.model},
            "tokenizer": {"pretrained_model_name_or_path": tokenizer},
            "report": {"request_lifecycle": {"per_request": True}, "goodput": {"constraints": {"ttft": 0.5}}},
        }
        (folder / "run.yaml").write_text(json.dumps(config))
        flags = ["-c", folder / "run.yaml", "--storage.local_storage.path"]
        subprocess.run(
            [INFERENCE_PERF, *flags, folder / "theirs"], check=True, capture_output=True, timeout=300
        )
        inferometer(*flags, folder / "ours")
    subprocess.run([INFERENCE_PERF.with_name("python"), "-c", VALIDATE, folder / "ours"], check=True)
    return [
        {name: json.loads((folder / tool / f"{name}_lifecycle_metrics.json").read_text()) for name in FILES}
        | {"partial": yaml.safe_load((folder / tool / "inference-perf.partial.stage_1.yaml").read_text())}
        for tool in ("theirs", "ours")
    ]


def leaves(value, path=""):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return leaves(value[0], path)
    if not isinstance(value, dict):
        return {path: value}
    return {name: leaf for key, item in value.items() for name, leaf in leaves(item, f"{path}/{key}").items()}


def test_we_write_every_key_that_it_writes(reports):
    theirs, ours = map(leaves, reports)
    assert len(theirs) > 500
    assert {key for key in set(theirs) - set(ours) if not key.endswith("/stddev")} == set()


@pytest.mark.parametrize("stage", ["stage_0", "stage_1"])
def test_values_agree_at_a_light_load(reports, stage):
    theirs, ours = (leaves(report[stage]) for report in reports)
    tolerances = {
        "/load_summary/count": 0,
        "/successes/count": 0,
        "/successes/prompt_tokens/total": 0,
        "/successes/output_tokens/total": 0,
        "/successes/output_len/mean": 0,
        "/successes/token_count_mismatches": 0,
        "/successes/goodput_metrics/goodput_percentage": 0,
        "/successes/latency/request_latency/median": 0.03,
        "/successes/latency/time_to_first_token/median": 0.03,
        "/successes/latency/time_per_output_token/median": 0.03,
        "/successes/latency/normalized_time_per_output_token/median": 0.03,
        "/successes/latency/inter_token_latency/median": 0.03,
        # Its first request comes at a random time, and its window starts there.
        "/successes/throughput/output_tokens_per_sec": 0.1,
    }
    for key, tolerance in tolerances.items():
        print(f"{stage}{key}: theirs {theirs[key]:.5g}, ours {ours[key]:.5g}")
        assert ours[key] == pytest.approx(theirs[key], rel=tolerance), key
