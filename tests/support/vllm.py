"""Runs vLLM on loopback. All of it is real but the worker, which sleeps in place of computing."""

import json
import tomllib

from support.paced import paced_server
from support.program import ROOT
from support.servers import MODEL, installed, tokenizer_folder

SMALL_BATCH = 4
ALIAS = "production"


def reasoning_model(folder):
    """Writes SmolLM2's files with two of its special tokens turned into the marks of reasoning."""
    for name in "config.json", "tokenizer.json", "tokenizer_config.json":
        text = (tokenizer_folder() / name).read_text()
        content = json.loads(text.replace("<reponame>", "<think>").replace("<file_sep>", "</think>"))
        added = [*content.get("added_tokens", []), *content.get("added_tokens_decoder", {}).values()]
        for token in added:
            token["special"] &= "think" not in token["content"]
        (folder / name).write_text(json.dumps(content))
    return folder


def vllm_server(*flags, model=None, names=(MODEL,), env=None):
    """It finds our plug-in as it would if the package were installed."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    plugin = project["entry-points"]["vllm.general_plugins"]["inferometer"]
    command = [installed("vllm/bin/vllm"), "serve", model or tokenizer_folder(), "--enforce-eager"]
    return paced_server(
        [*command, "--served-model-name", *names, *flags],
        "[vllm.platform_plugins]\npaced = paced_vllm:platform\n"
        f"[vllm.general_plugins]\ninferometer = {plugin}\n",
        {"VLLM_NO_USAGE_STATS": 1, "VLLM_HOST_IP": "127.0.0.1", **(env or {})},
    )
