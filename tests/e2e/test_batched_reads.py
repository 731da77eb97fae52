"""Under a load that is read in batches, each token keeps its own time, through io_uring and without it."""

import ctypes
import errno
import itertools
import platform
import statistics
import sys

import pytest
from support.program import ROOT
from support.runs import run
from support.sim import simulator

pytestmark = pytest.mark.engine

WITHOUT_IO_URING = (sys.executable, ROOT / "tools/without_io_uring.py")
REQUESTS, TOKENS = 200, 60


def has_io_uring():
    ctypes.CDLL(None, use_errno=True).syscall(425, 1, None)  # io_uring_setup, with no parameters to read.
    version = tuple(map(int, platform.release().split(".")[:2]))
    return ctypes.get_errno() == errno.EFAULT and version >= (6, 1)


def gaps(times):
    return [later - earlier for earlier, later in itertools.pairwise(times)]


@pytest.mark.parametrize("backend", ["io_uring", "epoll"])
@pytest.mark.parametrize("load", [("--rate", 200), ("--concurrency", 100)], ids=["open", "closed"])
def test_each_token_keeps_its_time(backend, load):
    if backend == "io_uring" and not has_io_uring():
        pytest.skip("this system does not allow io_uring")
    with simulator("--inter-token-latency", "10ms", "--max-num-seqs", "1000") as server:
        result = run(
            *("--url", server.url, *load, "--requests", REQUESTS, "--input-len", 8, "--output-len", TOKENS),
            "--no-strict",
            prefix=WITHOUT_IO_URING * (backend == "epoll"),
        )
        served = sorted(server.log(at_least=REQUESTS), key=lambda entry: entry["arrival_ns"])
    assert result.summary["client"]["io_backend"] == backend
    records = sorted(result.records, key=lambda record: record["sent_ns"])
    assert [len(record["chunk_ns"]) for record in records] == [TOKENS] * REQUESTS
    errors = [
        abs(ours - true)
        for record, entry in zip(records, served, strict=True)
        for ours, true in zip(gaps(record["chunk_ns"]), gaps(entry["token_ns"]), strict=True)
    ]
    # Times taken at the read would be wrong by a third of the pause, some 300,000 ns.
    assert statistics.median(errors) < 50_000
