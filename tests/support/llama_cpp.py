"""Runs llama.cpp's server with SmolLM2-135M-Instruct on loopback."""

import subprocess
import sys
from contextlib import contextmanager

from support.program import ROOT
from support.servers import MODEL, free_port, installed, serving

CONTEXT = 2048


def model_file():
    script = [sys.executable, ROOT / "tools/smollm_gguf.py"]
    return subprocess.run(script, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@contextmanager
def llama_server(*flags, slots=1):
    """Yields the URL of a server with one thread. Each slot has CONTEXT tokens."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [installed("conda/bin/llama-server")]
    command += ["--model", model_file(), "--alias", MODEL, "--host", "127.0.0.1", "--port", port]
    command += ["--threads", 1, "--parallel", slots, "--ctx-size", CONTEXT * slots, "--seed", 1, *flags]
    with serving(command, url + "/health"):
        yield url
