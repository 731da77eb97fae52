"""Refits the built-in profiles that have measurements: ./dev refit DATA_DIR

The folder is the one that `./dev bench measured` takes. data/README.md says where its files come from.
"""

import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.measured import output_of, read_sweeps, write_csv
from bench.processes import ROOT

INFERNO = (
    "llm-inferno/model-trainer, by Asser Tantawi, Vishakha Ramani and the llm-inferno project (Apache-2.0)"
)
INFERENCEX = "SemiAnalysis InferenceX, as republished in NVIDIA's ai-dynamo/aiconfigurator (Apache-2.0)"
NVIDIA = "ai-dynamo/aiconfigurator, by NVIDIA Corporation (Apache-2.0)"
LLM_D = "llm-d/llm-d-benchmark, by the llm-d authors (Apache-2.0)"


@dataclass
class Shipped:
    series: str
    deployment: str
    credit: str
    kv_blocks: int | None = None  # Where no measurement filled the cache.


def blocks_in(gpus: int, memory_gb: float, weights_gb: float, bytes_a_token: int) -> int:
    """As for a profile from data sheets."""
    return int((gpus * (0.9 * memory_gb - 2) - weights_gb) * 1e9 / bytes_a_token / 16)


def llama_70b(gpu: str, memory_gb: int) -> Shipped:
    series, deployment = f"llama-3.3-70b_fp8_{gpu.lower()}_vllm_tp2", f"Llama 3.3 70B in FP8 on two {gpu}"
    return Shipped(series, f"{deployment}, vLLM 0.10", INFERENCEX, blocks_in(2, memory_gb, 72.7, 163_840))


SHIPPED = {
    "llama-3.1-8b-h100": Shipped(
        "llama-3.1-8b_vllm_guidellm",
        "Llama 3.1 8B on vLLM, at the pace of one H100 (its GPU is not stated)",
        INFERNO,
    ),
    "llama-3.1-70b-2xa100": Shipped(
        "llama-3.1-70b_a100_vllm_tp2", "Llama 3.1 70B in BF16 on two A100, vLLM", LLM_D
    ),
    "llama-3.3-70b-fp8-2xh200": llama_70b("H200", 141),
    "llama-3.3-70b-fp8-2xb200": llama_70b("B200", 180),
    "gpt-oss-120b-2xh100": Shipped(
        "gpt-oss-120b_fp4_h100_vllm_tp2",
        "gpt-oss-120b on two H100, vLLM 0.18",
        INFERENCEX,
        blocks_in(2, 80, 65, 36_864),
    ),
    "qwen3-32b-4xh100": Shipped(
        "qwen3-32b_h100_vllm_tp4",
        "Qwen3 32B on four H100, vLLM 0.12",
        NVIDIA,
        blocks_in(4, 80, 65.5, 262_144),
    ),
}


def refit(name: str, shipped: Shipped, data: Path, folder: Path) -> None:
    logs = sorted(data.glob(f"requests/{shipped.series}/*.csv"))
    files = logs or [write_csv(folder / "points.csv", read_sweeps(data)[shipped.series])]
    cache = ["--kv-cache-size", shipped.kv_blocks] if shipped.kv_blocks else []
    fitted = folder / "profile.yaml"
    print(output_of("sim", "fit", *files, *cache, "--enable-prefix-caching", "--out", fitted))
    found = re.search(r'^source: "Fitted to (\d+ loads).*; (.*)"$', fitted.read_text(), re.M)
    assert found
    source = f"{shipped.deployment}, fitted to {found[1]}; {found[2]}"
    if cache:
        source += "; the KV cache's size is from data sheets"
    head = f"source: {json.dumps(source)}\ncredit: {json.dumps(shipped.credit)}"
    # The habits of the client that measured it are not those of a user's.
    text = re.sub(r"^client: .*\n", "", fitted.read_text(), flags=re.M)
    (ROOT / f"data/profiles/{name}.yaml").write_text(text.replace(found[0], head))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for each in SHIPPED.items():
            refit(*each, Path(sys.argv[1]), Path(scratch))
