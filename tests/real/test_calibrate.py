"""`calibrate` on real engines, whose steps take a known time."""

from pathlib import Path

import pytest
import yaml
from support.llama_cpp import llama_server
from support.program import inferometer
from support.runs import OFFLINE, run
from support.servers import MODEL, tokenizer_folder
from support.sglang import sglang_server
from support.vllm import vllm_server

STEP, PER_TOKEN = 0.04, 0.0002


def calibrate(url, *flags):
    text = ["--model", MODEL, "--tokenizer", tokenizer_folder()]
    done = inferometer("calibrate", "--url", url, *text, *flags, "--out", "p.yaml", env=OFFLINE, timeout=600)
    print(done.stderr, done.stdout)
    return yaml.safe_load(Path("p.yaml").read_text())["engine"]


def test_a_profile_of_vllm_has_its_limits_and_predicts_an_open_loop():
    limits = ["--max-num-seqs", 16, "--max-num-batched-tokens", 512, "--max-model-len", 2048]
    with vllm_server(*limits, "--num-gpu-blocks-override", 3000) as server:
        server.pace(STEP, PER_TOKEN)
        engine = calibrate(
            server.url, "--duration", "150s", "--input-len", 256, "--output-len", 32, "--concurrency", 64
        )
        load = ["--rate", 5, "--requests", 150, "--input-len", 300, "--output-len", 30, "--seed", 1]
        load += ["--model", MODEL, "--tokenizer", tokenizer_folder(), "--no-strict"]
        real = run("--url", server.url, *load).summary["successes"]["latency"]
    assert (engine["kv_blocks"], engine["max_num_seqs"], engine["max_model_len"]) == (2999, 16, 2048)
    assert engine["max_num_batched_tokens"] == 512
    ours = run("predict", "--profile", "p.yaml", *load).summary["successes"]["latency"]
    for metric, within in (("time_to_first_token", 0.1), ("time_per_output_token", 0.05)):
        print(metric, real[metric]["mean"], ours[metric]["mean"])
        assert ours[metric]["mean"] == pytest.approx(real[metric]["mean"], rel=within)


BRIEF = ["--duration", "20s", "--input-len", 32, "--output-len", 8, "--concurrency", 4, "--no-strict"]


def test_sglang_shows_its_limits():
    limits = ["--max-running-requests", 12, "--chunked-prefill-size", 256, "--max-total-tokens", 8000]
    with sglang_server(*limits) as server:
        engine = calibrate(server.url, *BRIEF)
    assert (engine["kv_blocks"], engine["max_num_seqs"], engine["max_num_batched_tokens"]) == (500, 12, 256)


def test_llama_cpp_shows_its_slots():
    with llama_server(slots=3) as url:
        assert calibrate(url, *BRIEF)["max_num_seqs"] == 3
