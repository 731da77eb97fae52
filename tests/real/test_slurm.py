"""The example script under Debian's Slurm, with each node in a network namespace of its own."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.cloud import CLOUD_VARIABLES
from support.cluster_runs import SIM_FLAGS, assert_lost_shard, assert_same_as_one_process, small_config
from support.namespaces import AS_ROOT, can_make_network, network
from support.program import BINARY, ROOT
from support.runs import OFFLINE, Run
from support.shards import shards_of
from support.sim import simulator
from support.slurm import slurm_cluster

pytestmark = pytest.mark.skipif(
    not (AS_ROOT and can_make_network()), reason="slurmd needs root and namespaces"
)


@pytest.fixture(scope="module")
def net():
    with network(3) as made:
        yield made


@pytest.fixture(scope="module")
def slurm(net):
    with slurm_cluster(net) as running:
        yield running


@pytest.fixture
def sim(net):
    with simulator("--host", net.hub.address, *SIM_FLAGS, prefix=net.hub.prefix) as running:
        yield running


def submit(slurm, config):
    Path("my run.yaml").write_text(json.dumps(config))
    Path("inferometer").symlink_to(BINARY)
    env = {name: value for name, value in os.environ.items() if name.startswith(CLOUD_VARIABLES)}
    env |= {**OFFLINE, "PATH": f"{Path.cwd()}:{slurm.env['PATH']}"}
    script = ROOT / "deploy/slurm/benchmark.sbatch"
    return slurm.ask("sbatch", "--parsable", script, "-c", "my run.yaml", env=env)


def result_of(slurm, job, ending):
    state = slurm.ending(job)
    output = Path(f"slurm-{job}.out").read_text()
    assert state == ending, output
    return Run(Path(f"reports-{job}"), output)


def test_three_nodes_send_and_count_what_one_process_does(slurm, sim):
    merged = result_of(slurm, submit(slurm, small_config(sim.url)), "COMPLETED")
    assert [shard["host"] for shard in shards_of(merged)] == ["node0", "node1", "node2"]
    assert_same_as_one_process(sim, merged.summary)


def test_the_others_outlive_a_killed_shard_and_name_it(slurm, sim, net):
    job = submit(slurm, small_config(sim.url, seconds=4, shard_silence_timeout=5))
    sim.log(at_least=10)
    node = net.nodes[1]
    rows = (row.split() for row in slurm.ask("scontrol", "listpids", f"{job}.0", on=node).splitlines()[1:])
    (task,) = (int(row[0]) for row in rows if row[-1] == "1")
    os.kill(task, signal.SIGKILL)
    merged = result_of(slurm, job, "FAILED")
    assert_lost_shard(merged.summary, 1)
    assert [len(Run(merged.folder / f"shard-{shard}").records) for shard in (0, 2)] == [80, 80]


def test_a_signal_to_the_step_as_before_the_time_limit_leaves_a_report(slurm, sim):
    job = submit(slurm, small_config(sim.url, seconds=60))
    sim.log(at_least=10)
    slurm.ask("scancel", "--signal=TERM", job)
    summary = result_of(slurm, job, "FAILED").summary
    assert summary["status"] == "interrupted"
    assert summary["successes"]["count"] > 0
