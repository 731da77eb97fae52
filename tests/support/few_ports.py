"""Runs a benchmark and its mock server in a network namespace of their own, which has only a few ports."""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from support.mock_server import mock_server, three_tokens
from support.program import ROOT, environment
from support.runs import Run, run

PORTS = 10
UNSHARE = ["unshare", "--map-root-user", "--net"]


def has_namespaces():
    probe = [*UNSHARE, "test", "-w", "/proc/sys/net/ipv4/ip_local_port_range"]
    return shutil.which("unshare") and subprocess.run(probe, capture_output=True, check=False).returncode == 0


def run_with_few_ports(reply_seconds, *flags):
    command = [*UNSHARE, sys.executable, "-m", "support.few_ports", str(reply_seconds), *map(str, flags)]
    env = environment(
        {"PYTHONPATH": str(ROOT / "tests"), "OUTER_NAMESPACE": os.readlink("/proc/self/ns/net")}
    )
    folder, stdout, stderr = json.loads(subprocess.check_output(command, env=env, timeout=120))
    return Run(Path(folder), stdout, stderr)


def narrow_this_namespace():
    assert os.readlink("/proc/self/ns/net") != os.environ["OUTER_NAMESPACE"]
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sh22x", b"lo", up))
    Path("/proc/sys/net/ipv4/ip_local_port_range").write_text(f"40000 {40000 + PORTS - 1}")


def main(reply_seconds, *flags):
    def slow(reply):
        time.sleep(float(reply_seconds))
        three_tokens(reply)

    narrow_this_namespace()
    with mock_server(slow) as server:
        result = run("--url", server.url, *flags, "--no-strict")
    print(json.dumps([str(result.folder), result.stdout, result.stderr]))


if __name__ == "__main__":
    main(*sys.argv[1:])
