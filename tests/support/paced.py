"""Real engines whose workers, in paced_workers, sleep in place of computing and log what they do."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from support.program import PACKAGE
from support.servers import free_port, scratch_folder, serving

STEP, PER_TOKEN = 0.02, 0.0001
# Token ids. The last two stand for others in the tokenizer that vllm.reasoning_model writes.
THE, END, SPECIAL, THINK, END_THINK = 260, 2, 3, 4, 5
ONE_CHARACTER = (180, 139, 242)


@dataclass
class Served:
    """What the worker did for one request. Times are Unix nanoseconds."""

    id: str
    prompt_tokens: int
    cached_tokens: int
    admitted_ns: int
    adapter: str | None  # The engine's own id of it.
    token_ns: list[int] = field(default_factory=list)

    @property
    def tpot(self):
        return (self.token_ns[-1] - self.token_ns[0]) / (len(self.token_ns) - 1) / 1e9


class PacedServer:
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
        (self.folder / "masks.jsonl").write_text("")

    def masks(self):
        """The tokens sampled under a mask since the last reset, each with its request and the mask's hash."""
        return [json.loads(line) for line in (self.folder / "masks.jsonl").read_text().splitlines()]

    def served(self):
        """The requests since the last reset, in the order of their first steps."""
        requests = {}
        for step in map(json.loads, (self.folder / "steps.jsonl").read_text().split("\n")[:-1]):
            for name, new in step["admitted"].items():
                requests[name] = Served(name, new["prompt"], new["cached"], step["began_ns"], new["adapter"])
            for name in requests.keys() & step["sampled"]:
                requests[name].token_ns.append(step["ns"])
        return list(requests.values())


@contextmanager
def paced_server(command, entry_point, env):
    """An engine finds its worker by the entry point of an installed package, so this makes one up."""
    port = free_port()
    with scratch_folder() as folder:
        package = folder / "paced-0.dist-info"
        package.mkdir()
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: paced\nVersion: 0\n")
        (package / "entry_points.txt").write_text(entry_point)
        server = PacedServer(f"http://127.0.0.1:{port}", folder)
        paths = f"{Path(__file__).parent / 'paced_workers'}:{folder}:{PACKAGE}"
        env = env | {"PACED_FOLDER": folder, "PYTHONPATH": paths, "GLOO_SOCKET_IFNAME": "lo"}
        with serving(
            [*command, "--host", "127.0.0.1", "--port", port],
            server.url + "/health",
            env,
            folder / "server.log",
        ):
            yield server
