"""What a case is given: a size, a folder, and ways to run the program that time it and check its work."""

import io
import json
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, redirect_stderr
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.clients import OFFLINE
from bench.processes import (
    BINARY,
    BUILT,
    CLIENT_CORE,
    MODEL,
    SERVER_CORE,
    Command,
    RunFailed,
    Usage,
    background,
    run_client,
    this_process_on,
    tokenizer_folder,
)
from bench.served import expect

Settings = dict[str, Any]  # Keys of the config, with dots between their parts.

TOKENS_IN, TOKENS_OUT, IN_FLIGHT = 128, 64, 32
# A command is run again, and its least cost taken, until it has had this long or this many runs.
ENOUGH_S, MOST_RUNS = 0.8, 3
LIBRARY_S = 0.05


def fixed(value: float) -> Settings:
    return {"type": "fixed", "mean": value}


def closed_loop(requests: int) -> Settings:
    return {
        "load.type": "concurrent",
        "load.stages": [{"concurrency_level": IN_FLIGHT, "num_requests": requests}],
    }


def session_load(sessions: int) -> Settings:
    stage = {"concurrent_sessions": IN_FLIGHT, "num_sessions": sessions}
    return {"api.type": "chat", "load.type": "trace_session_replay", "load.stages": [stage]}


def real_tokenizer() -> Settings:
    return {"tokenizer.pretrained_model_name_or_path": tokenizer_folder()}


def require(holds: object, what: str) -> None:
    if not holds:
        raise RunFailed(f"it did other work: expected {what}")


def summary_in(folder: Path) -> Any:
    return json.loads((folder / "summary_lifecycle_metrics.json").read_text())


class Shared(ExitStack):
    """What outlasts a case."""

    def __init__(self, folder: Path, quick: bool) -> None:
        super().__init__()
        self.folder, self.quick = folder, quick

    @cached_property
    def url(self) -> str:
        """Of a simulator that answers at once."""
        command: Command = [BUILT, "sim", "--port", 0, "--model", MODEL]
        process = self.enter_context(background(command, SERVER_CORE))
        assert process.stdout
        return process.stdout.readline().strip()


@dataclass
class Trial:
    folder: Path
    size: int
    shared: Shared
    with_peer: bool
    cpu_s: float = 0
    wall_s: float = 0
    peer: str = ""  # Its name, as the row shows it.
    peer_s: float = 0  # For one unit.

    @property
    def out(self) -> Path:
        return self.folder / "out"

    def write(self, name: str, lines: Iterable[str]) -> str:
        with (self.folder / name).open("w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)
        return str(self.folder / name)

    def config(self, settings: Settings) -> str:
        tree: Settings = {}
        for key, value in ({"load.base_seed": 1, "load.interval": 0} | settings).items():
            *blocks, last = key.split(".")
            block = tree
            for name in blocks:
                block = block.setdefault(name, {})
            block[last] = value
        return self.write("config.json", [json.dumps(tree)])

    def run_once(self, command: Command) -> Usage:
        printed = self.folder / "printed"
        printed.unlink(missing_ok=True)
        shutil.rmtree(self.out, ignore_errors=True)
        with redirect_stderr(io.StringIO()):
            return run_client(command, self.folder, environment=OFFLINE, stdout=printed)

    def least_cost(self, command: Command) -> tuple[float, float]:
        """CPU time and the time waited."""
        runs = [self.run_once(command)]
        while not self.shared.quick and len(runs) < MOST_RUNS and sum(run.cpu_s for run in runs) < ENOUGH_S:
            runs.append(self.run_once(command))
        return min(run.cpu_s for run in runs), min(run.ended_ns - run.started_ns for run in runs) / 1e9

    def time(self, *arguments: str | int | Path, exits_with: int = 0) -> bytes:
        """Makes this command's cost the trial's, and returns what it printed."""
        shell = ["sh", "-c", f'"$@"; test $? = {exits_with}', "sh"] if exits_with else []
        self.cpu_s, self.wall_s = self.least_cost([*shell, BINARY, *arguments])
        return (self.folder / "printed").read_bytes()

    def plan(self, settings: Settings, requests: int | None = None) -> Any:
        """Times `plan`, and returns its last line. Without a load it is asked for `size` requests."""
        load = {} if "load.type" in settings else closed_loop(requests or self.size)
        printed = self.time("plan", "-c", self.config({"server.type": "sim"} | load | settings))
        expect("planned requests", printed.count(b"\n"), requests or self.size)
        return json.loads(printed[printed.rfind(b"\n", 0, -1) + 1 :])

    def live_config(self, settings: Settings) -> str:
        server = {"server.type": "vllm", "server.base_url": self.shared.url, "server.model_name": MODEL}
        load = {} if "load.type" in settings else closed_loop(self.size)
        return self.config(server | real_tokenizer() | {"api.streaming": True} | load | settings)

    def send(self, settings: Settings, requests: int | None = None) -> Any:
        """Times a run against the simulator, and returns its summary."""
        self.time("-c", self.live_config(settings), "--out", self.out, "--no-strict")
        summary = summary_in(self.out)
        expect("successes", summary["successes"]["count"], requests or self.size)
        return summary

    def beside_library(self, name: str, step: Callable[[], object]) -> None:
        """`step` does a unit's work."""
        if not self.with_peer:
            return
        with this_process_on(CLIENT_CORE):
            step()
            steps, started = 0, time.thread_time()
            while (took := time.thread_time() - started) < LIBRARY_S:
                steps += len([step() for _ in range(1 + steps)])
        self.peer, self.peer_s = f"; beside {name}", took / steps

    def beside_program(self, name: str, command: Command) -> None:
        if not Path(str(command[0])).exists():
            raise RunFailed(f"{name} is not installed")
        self.peer, self.peer_s = f"; beside {name}", self.least_cost(command)[1]


@dataclass(frozen=True)
class Case:
    name: str
    unit: str  # Empty for a command of one size, which is timed by the clock.
    usual: int
    run: Callable[[Trial], object]


CASES: dict[str, Case] = {}


def case(name: str, unit: str = "", usual: int = 1, **given: Any) -> Callable[[Callable[..., None]], Any]:
    """Declares a case, and may be stacked. `usual` units should take about 50 ms. `given` is passed on."""

    def declare(function: Callable[..., None]) -> Any:
        CASES[name] = Case(name, unit, usual, lambda trial: function(trial, **given))
        return function

    return declare
