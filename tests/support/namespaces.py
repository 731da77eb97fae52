"""A private network of namespaces, which stand in for machines. It has no link to the host's network."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

HUB_ADDRESS = "10.77.0.1"
AS_ROOT = os.geteuid() == 0


@dataclass
class Machine:
    name: str
    address: str
    pid: int  # Of the process that holds its namespaces.

    @property
    def prefix(self):
        """Runs the command that follows on this machine, in the same folder and with the same pid."""
        user = [] if AS_ROOT else ["--user", "--preserve-credentials"]
        return ["nsenter", "--target", str(self.pid), *user, "--net", "--uts"]

    def run(self, *command, **options):
        return subprocess.run([*self.prefix, *map(str, command)], check=True, timeout=30, **options)

    def ip(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n", text=True)


@dataclass
class Network:
    hub: Machine  # Holds the bridge; servers and launchers go here.
    nodes: list[Machine]


def _unshare(*, maps_root):
    return ["unshare", *(["--map-root-user"] if maps_root else []), "--net", "--uts"]


def can_make_network():
    probe = [*_unshare(maps_root=not AS_ROOT), "ip", "link", "add", "type", "veth"]
    try:
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


@contextmanager
def _machine(command, name, address):
    # `cat` ends with its input, so the namespaces cannot outlive the test.
    holder = [*command, "sh", "-c", 'hostname "$0" && echo ready && exec cat', name]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n", f"could not make the namespaces of {name}"
        assert os.readlink(f"/proc/{process.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        yield Machine(name, address, process.pid)


@contextmanager
def network(nodes):
    """Yields a hub, and that many nodes on its bridge: node0, node1..."""
    with ExitStack() as stack:
        hub = stack.enter_context(_machine(_unshare(maps_root=not AS_ROOT), "hub", HUB_ADDRESS))
        hub.ip("link set lo up", "link add br0 up type bridge", f"addr add {HUB_ADDRESS}/24 dev br0")
        made = Network(hub, [])
        for number in range(nodes):
            command = [*hub.prefix, *_unshare(maps_root=False)]
            node = stack.enter_context(_machine(command, f"node{number}", f"10.77.0.{10 + number}"))
            hub.ip(f"link add {node.name} up master br0 type veth peer eth0 netns {node.pid}")
            node.ip("link set lo up", "link set eth0 up", f"addr add {node.address}/24 dev eth0")
            made.nodes.append(node)
        yield made
