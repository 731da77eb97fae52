"""What the real servers of tests/real have in common. `./dev test-real` installs them."""

import os
import socket
import tempfile
import urllib.request
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download

from support.daemons import daemon, wait_for

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Nothing looks for a model or reports its use, and matrix libraries keep to one thread.
QUIET = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def installed(path):
    return Path(os.environ["INFEROMETER_DEV_CACHE"]) / path


@cache
def tokenizer_folder():
    """All of the model but its weights."""
    files = [
        hf_hub_download(MODEL, name) for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    ]
    return Path(files[0]).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(url):
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with without_proxy.open(url, timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def serving(command, health_url, env=None, log=None):
    """Runs a server for the length of the block, which starts once `health_url` answers."""
    environment = {**os.environ, **QUIET, **{name: str(value) for name, value in (env or {}).items()}}
    with (
        scratch_folder() as folder,
        daemon(
            command, log or folder / f"{Path(command[0]).name}.log", env=environment, cwd=folder
        ) as process,
    ):
        wait_for(lambda: process.poll() is not None or answers(health_url), health_url, seconds=600)
        assert process.poll() is None, "the server ended before it answered"
        yield process
