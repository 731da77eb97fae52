"""Runs Ollama with SmolLM2-135M-Instruct on loopback, in a home of its own and without its cloud."""

import os
import subprocess
from contextlib import contextmanager

from support.llama_cpp import model_file
from support.servers import free_port, installed, scratch_folder, serving

NAME = "smollm2:latest"
CONTEXT = 512


@contextmanager
def ollama_server(log=None):
    """Yields the URL of a server with one thread and one slot. The model is loaded by the first request."""
    program, address = installed("ollama/bin/ollama"), f"127.0.0.1:{free_port()}"
    with scratch_folder() as home:
        environment = {
            "HOME": str(home),
            "OLLAMA_MODELS": str(home / "models"),
            "OLLAMA_HOST": address,
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
            "OLLAMA_NUM_PARALLEL": "1",
        }
        (home / "Modelfile").write_text(f"FROM {model_file()}\nPARAMETER num_thread 1\n")
        with serving([program, "serve"], f"http://{address}/api/version", environment, log):
            create = [program, "create", NAME, "--file", home / "Modelfile"]
            subprocess.run(create, env=os.environ | environment, capture_output=True, check=True)
            yield f"http://{address}"
