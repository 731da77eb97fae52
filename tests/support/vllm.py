"""Runs vLLM on loopback. All of it is real but the worker, which sleeps in place of computing."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from support.servers import MODEL, free_port, installed, scratch_folder, serving, tokenizer_folder

STEP, PER_TOKEN = 0.02, 0.0001
THE = 260  # " the"


@dataclass
class Served:
    """What the worker did for one request. Times are Unix nanoseconds."""

    id: str
    prompt_tokens: int
    cached_tokens: int
    admitted_ns: int
    token_ns: list[int] = field(default_factory=list)


class Vllm:
    def __init__(self, url, folder):
        self.url = url
        self.folder = folder
        self.reset()

    def pace(self, step=STEP, per_token=PER_TOKEN, tokens=(THE,)):
        """A step takes `step` s, and `per_token` for each token in it. Replies cycle through `tokens`."""
        settings = {"step": step, "per_token": per_token, "tokens": tokens}
        (self.folder / "pace.json").write_text(json.dumps(settings))

    def reset(self):
        """Restores the pace and empties the log. The prefix cache stays as it is."""
        self.pace()
        (self.folder / "steps.jsonl").write_text("")

    def served(self):
        """The requests since the last reset, in the order of their first steps."""
        requests = {}
        for step in map(json.loads, (self.folder / "steps.jsonl").read_text().split("\n")[:-1]):
            for name, tokens in step["admitted"].items():
                requests[name] = Served(name, tokens["prompt"], tokens["cached"], step["began_ns"])
            for name in requests.keys() & step["sampled"]:
                requests[name].token_ns.append(step["ns"])
        return list(requests.values())


def register_plugin(folder):
    """vLLM finds a platform by the entry point of an installed package."""
    package = folder / "paced_vllm-0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: paced-vllm\nVersion: 0\n")
    (package / "entry_points.txt").write_text("[vllm.platform_plugins]\npaced = paced_vllm:platform\n")


@contextmanager
def vllm_server(*flags, names=(MODEL,), port=None):
    port = port or free_port()
    command = [installed("vllm/bin/vllm"), "serve", tokenizer_folder(), "--served-model-name", *names]
    command += ["--host", "127.0.0.1", "--port", port, "--enforce-eager", *flags]
    with scratch_folder() as folder:
        register_plugin(folder)
        server = Vllm(f"http://127.0.0.1:{port}", folder)
        environment = {
            "PACED_FOLDER": folder,
            "PYTHONPATH": f"{Path(__file__).parent / 'paced_vllm'}:{folder}",
            "VLLM_NO_USAGE_STATS": 1,
            "VLLM_HOST_IP": "127.0.0.1",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        with serving(command, server.url + "/health", environment):
            yield server
