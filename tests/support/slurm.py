"""Debian's Slurm, run from the folder that ./dev unpacks it in, on machines that are network namespaces."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.daemons import daemon, wait_for

USR = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "slurm/usr"

# KillOnBadExit and WaitTime are as unkind to the surviving shards as a cluster can be.
_CONFIG = """\
ClusterName=test
SlurmctldHost={head.name}({head.address})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MailProg=/bin/true
MessageTimeout=60
KillOnBadExit=1
WaitTime=1
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, head, env):
        self.head, self.env = head, env

    def command(self, program, *arguments, env=None, on=None):
        command = [*(on or self.head).prefix, USR / "bin" / program, *map(str, arguments)]
        env = {**self.env, **(env or {})}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)

    def ask(self, program, *arguments, env=None, on=None):
        result = self.command(program, *arguments, env=env, on=on)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def ending(self, job):
        """Waits for the job's last state."""

        def ended():
            state = self.ask("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")
            return state not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING") and state

        return wait_for(ended, f"job {job}")

    def cancel_all(self):
        self.command("scancel", "--full", "--signal=KILL", "--partition=all")
        self.command("scancel", "--partition=all")
        wait_for(lambda: not self.ask("squeue", "--noheader"), "the jobs' end")


@contextmanager
def slurm_cluster(network):
    """Yields a Slurm whose controller is on the network's hub."""
    head, nodes = network.hub, network.nodes
    with ExitStack() as stack:
        # munged wants a socket that all users can reach, which one in pytest's folder is not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        (plugins,) = USR.glob("lib/*/slurm-wlm")
        config = _CONFIG.format(head=head, folder=folder, plugins=plugins)
        config += "".join(f"NodeName={node.name} NodeAddr={node.address} CPUs=4\n" for node in nodes)
        (folder / "slurm.conf").write_text(config)
        # No cgroup is used, but the plugin for version 2 would ask systemd for one as it loads.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        env = {
            "PATH": f"{USR}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "LD_LIBRARY_PATH": str(plugins),
            "SLURM_CONF": str(folder / "slurm.conf"),
        }

        def start(name, *command):
            stack.enter_context(daemon(command, folder / f"{name}.log", env=env, cwd=folder))

        subprocess.run([USR / "sbin/mungekey", f"--keyfile={folder}/munge.key-file"], check=True)
        files = (
            f"--{name}={folder}/munge.{name}" for name in ("socket", "key-file", "pid-file", "seed-file")
        )
        start("munged", USR / "sbin/munged", "--foreground", *files)
        wait_for((folder / "munge.socket").exists, "munged")
        start("slurmctld", *head.prefix, USR / "sbin/slurmctld-wlm", "-D")
        for node in nodes:
            start(node.name, *node.prefix, USR / "sbin/slurmd-wlm", "-D", "-d", USR / "sbin/slurmstepd-wlm")
        slurm = Slurm(head, env)
        idle = f"idle {len(nodes)}\n"
        wait_for(
            lambda: slurm.command("sinfo", "--noheader", "--format=%T %D").stdout == idle, "the nodes", 90
        )
        stack.callback(slurm.cancel_all)
        yield slurm
