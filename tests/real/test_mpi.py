"""Open MPI starts three shards, each in a network namespace of its own, against one simulator."""

import os
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.namespaces import can_make_network, network
from support.program import BINARY, environment
from support.runs import OFFLINE, Run, as_flags
from support.shards import has_saved_records, reasons_of, shards_of, wait_until
from support.sim import simulator

pytestmark = pytest.mark.skipif(not can_make_network(), reason="this user may make no network namespaces")

OUT = Path("sharded")


@pytest.fixture(scope="module")
def net():
    with network(3) as made:
        yield made


def serve(net):
    return simulator("--host", net.hub.address, "--inter-token-latency", "2ms", prefix=net.hub.prefix)


def benchmark(sim, seconds):
    settings = {
        "load.stages": [{"rate": 60, "duration": seconds}, {"rate": 100, "duration": 1}],
        "load.warmup.num_requests": 10,
        "load.shard_silence_timeout": 3,
        "data.input_distribution": {"min": 10, "max": 200, "mean": 80, "std_dev": 40},
        "data.output_distribution": {"min": 2, "max": 30, "mean": 10, "std_dev": 5},
    }
    return [str(BINARY), "run", "--url", sim.url, "--seed", "7", *as_flags(settings)]


@contextmanager
def mpirun(net, command, *options):
    line = [*net.hub.prefix, "mpirun", "--allow-run-as-root", "--oversubscribe", *options]
    for node in net.nodes:
        # The hub's user namespace is the nodes' too, and cannot be entered twice.
        line += ["-n", "1", "nsenter", "--target", str(node.pid), "--net", "--uts"]
        line += [*command, "--out", str(OUT), "--shard", "auto", ":"]
    with subprocess.Popen(line[:-1], env=environment(OFFLINE), stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def child_on(launcher, node):
    children = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    pids = [int(pid) for path in children for pid in path.read_text().split()]
    (pid,) = [p for p in pids if os.readlink(f"/proc/{p}/ns/net") == os.readlink(f"/proc/{node.pid}/ns/net")]
    return pid


def requests_at(sim):
    return Counter((e["body_crc32"], e["prompt_tokens"], e["output_tokens"]) for e in sim.log())


def test_three_shards_send_and_count_what_one_process_does(net):
    same_bodies = ("--cache", "keep")
    with serve(net) as sim, mpirun(net, [*benchmark(sim, 2), *same_bodies]) as launcher:
        assert launcher.wait(timeout=90) == 0
        sharded = requests_at(sim)
    with serve(net) as sim:
        net.nodes[0].run(*benchmark(sim, 2), *same_bodies, "--out", "single", env=environment(OFFLINE))
        assert sharded == requests_at(sim)
    assert sharded.total() == 230
    merged, single = Run(OUT), Run(Path("single"))
    assert [shard["host"] for shard in shards_of(merged)] == ["node0", "node1", "node2"]
    for name in ("summary", "stage_0", "stage_1"):
        for key in ("count", "prompt_tokens", "output_len"):
            assert merged.report(name)["successes"][key] == single.report(name)["successes"][key]


@pytest.mark.parametrize("goes_on", [False, True], ids=["mpirun stops the rest", "the rest go on"])
@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_shard_is_named_in_an_invalid_report_of_the_rest(net, victim, goes_on):
    options = ["--enable-recovery"] if goes_on else []
    with serve(net) as sim, mpirun(net, benchmark(sim, 5), *options) as launcher:
        wait_until(lambda: len(sim.log(at_least=0)) > 110, "the first stage")
        assert has_saved_records(OUT / f"shard-{victim}")
        os.kill(child_on(launcher, net.nodes[victim]), signal.SIGKILL)
        assert launcher.wait(timeout=90) != 0 or goes_on
    merged = Run(OUT)
    assert merged.summary["validity"]["verdict"] == "invalid"
    assert (
        f"shard {victim} (on node{victim}) did not finish stage 0"
        in reasons_of(merged.summary)["shard_missing"]
    )
    counts = Counter(r["index"] % 3 for r in merged.records if (r["phase"], r["stage"]) == ("measure", 0))
    assert 0 < counts[victim] < counts[2]
    assert (counts[2] == 100) == goes_on
