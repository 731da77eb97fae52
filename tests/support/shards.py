"""Runs a benchmark as several plain processes."""

import json
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.program import BINARY, environment
from support.runs import OFFLINE, Run, as_flags, new_folder


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


# libfaketime would do, but it moves the deadlines of monotonic timers as well.
SKEWED_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec -= SECONDS;
  return result;
}
"""


def with_clock_set_back(seconds):
    """The environment of a process whose wall clock is wrong."""
    library = Path("skewed_clock.so").absolute()
    command = ["gcc", "-shared", "-fPIC", f"-DSECONDS={seconds}", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=SKEWED_CLOCK, text=True, check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def has_saved_records(folder):
    empty_frame_bytes = 13
    log = folder / "records.jsonl.zst"
    return log.exists() and log.stat().st_size > empty_frame_bytes


def reasons_of(report):
    return {reason["code"]: reason["message"] for reason in report["validity"]["reasons"]}


def shards_of(run):
    return json.loads((run.folder / "run.json").read_text())["sharding"]["shards"]


class Shards:
    def __init__(self, stack, count, flags, folder):
        self._stack, self._flags, self._outputs = stack, flags, {}
        self.count, self.folder, self.processes = count, folder, {}

    def start(self, rank, *flags, env=None, out=None):
        command = [
            BINARY,
            *self._flags,
            "--out",
            out or self.folder,
            "--shard",
            f"{rank}/{self.count}",
            *flags,
        ]
        files = [self._stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2)]  # noqa: SIM115
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=files[0],
            stderr=files[1],
            env=environment({**OFFLINE, **(env or {})}),
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        self.processes[rank], self._outputs[rank] = process, files
        return process

    def start_all(self):
        for rank in range(self.count):
            self.start(rank)

    def part(self, rank):
        return Run(self.folder / f"shard-{rank}")

    def output(self, stream, ranks=None):
        files = (self._outputs[rank][stream] for rank in ranks or sorted(self._outputs))
        return "".join(Path(f"/proc/self/fd/{file.fileno()}").read_text() for file in files)

    def finish(self, codes=0):
        """Returns the merged run, having checked the exit codes: one for all, or one for each rank."""
        found = {rank: process.wait(timeout=90) for rank, process in self.processes.items()}
        assert found == (codes if isinstance(codes, dict) else dict.fromkeys(found, codes)), self.output(1)
        return Run(self.folder, self.output(0), self.output(1))


@contextmanager
def shards(count, *flags, settings=None, folder=None):
    with ExitStack() as stack:
        yield Shards(stack, count, [*flags, *as_flags(settings)], folder or new_folder())


def run_shards(count, *flags, code=0, **options):
    with shards(count, *flags, **options) as team:
        team.start_all()
        return team.finish(code)
