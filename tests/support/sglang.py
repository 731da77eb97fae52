"""Runs SGLang on loopback. All of it is real but the forward pass, which sleeps in place of computing."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
from safetensors.numpy import save_file

from support.paced import paced_server
from support.servers import MODEL, installed, scratch_folder, tokenizer_folder

ADAPTER = "pirate"
WIDTH, RANK = 64, 4


def save_zeros(path, shapes):
    save_file({name: np.zeros(shape, np.float32) for name, shape in shapes.items()}, path)


def write_model(folder):
    """SmolLM2's tokenizer, and one narrow layer, as SGLang makes room for weights that are never used."""
    for name in "tokenizer.json", "tokenizer_config.json":
        shutil.copy(tokenizer_folder() / name, folder)
    config = json.loads((tokenizer_folder() / "config.json").read_text())
    config |= dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1)
    config |= dict.fromkeys(["hidden_size", "intermediate_size", "head_dim"], WIDTH)
    (folder / "config.json").write_text(json.dumps(config))
    save_zeros(folder / "model.safetensors", {"model.norm.weight": WIDTH})


def write_adapter(folder):
    config = {"peft_type": "LORA", "r": RANK, "lora_alpha": RANK, "target_modules": ["o_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    layer = "base_model.model.model.layers.0.self_attn.o_proj"
    shapes = {f"{layer}.lora_A.weight": (RANK, WIDTH), f"{layer}.lora_B.weight": (WIDTH, RANK)}
    save_zeros(folder / "adapter_model.safetensors", shapes)


@contextmanager
def sglang_server(*flags):
    environment = {"SGLANG_USE_CPU_ENGINE": 1, "SGLANG_HOST_IP": "127.0.0.1", "TORCHDYNAMO_DISABLE": 1}
    with scratch_folder() as model, scratch_folder() as adapter:
        write_model(model)
        write_adapter(adapter)
        # The default store would listen on every address.
        environment["SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE"] = f"file://{model}/store"
        command = [installed("sglang/bin/python"), "-m", "sglang.launch_server", "--model-path", model]
        command += ["--served-model-name", MODEL, "--device", "cpu", "--attention-backend", "torch_native"]
        command += ["--enable-lora", "--lora-backend", "torch_native", "--lora-paths", f"{ADAPTER}={adapter}"]
        command += ["--max-total-tokens", 100_000, "--disable-overlap-schedule", "--sleep-on-idle"]
        entry_point = "[sglang.srt.plugins]\npaced = paced_sglang:register\n"
        with paced_server([*command, "--enable-metrics", *flags], entry_point, environment) as server:
            yield server
