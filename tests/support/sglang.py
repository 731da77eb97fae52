"""Runs SGLang on loopback. All of it is real but the forward pass, which sleeps in place of computing."""

import json

from support.paced import paced_server
from support.servers import MODEL, installed, tokenizer_folder

# It makes up weights that it never uses, so there are few.
TINY = {"num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 64, "head_dim": 64}
TINY |= {"num_attention_heads": 1, "num_key_value_heads": 1}


def sglang_server(*flags):
    command = [
        installed("sglang/bin/python"),
        "-m",
        "sglang.launch_server",
        "--model-path",
        tokenizer_folder(),
    ]
    command += [
        "--served-model-name",
        MODEL,
        "--load-format",
        "dummy",
        "--json-model-override-args",
        json.dumps(TINY),
    ]
    command += ["--device", "cpu", "--attention-backend", "torch_native", "--max-total-tokens", 100_000]
    command += ["--disable-overlap-schedule", "--sleep-on-idle", "--enable-metrics", *flags]
    environment = {"SGLANG_USE_CPU_ENGINE": 1, "SGLANG_HOST_IP": "127.0.0.1", "TORCHDYNAMO_DISABLE": 1}
    # A file in its own folder, as the default store would listen on every address.
    environment["SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE"] = "file:///proc/self/cwd/store"
    return paced_server(command, "[sglang.srt.plugins]\npaced = paced_sglang:register\n", environment)
