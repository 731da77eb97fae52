"""Runs llama.cpp's server with SmolLM2-135M-Instruct on loopback. `./dev test-real` installs it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support.program import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 2048


def model_file():
    script = [sys.executable, ROOT / "tools/smollm_gguf.py"]
    return subprocess.run(script, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_ready(url):
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with without_proxy.open(url + "/health", timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def llama_server(*flags, slots=1):
    """Yields the URL of a server with one thread. Each slot has CONTEXT tokens."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [Path(os.environ["INFEROMETER_DEV_CACHE"]) / "conda/bin/llama-server"]
    command += ["--model", model_file(), "--alias", MODEL, "--host", "127.0.0.1", "--port", port]
    command += ["--threads", 1, "--parallel", slots, "--ctx-size", CONTEXT * slots, "--seed", 1, *flags]
    # Its matrix library has threads of its own.
    environment = {**os.environ, "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready(url):
                starting = process.poll() is None and time.monotonic() < deadline
                assert starting, Path(log.name).read_text(errors="replace")[-2000:]
                time.sleep(0.1)
            yield url
        finally:
            process.kill()
