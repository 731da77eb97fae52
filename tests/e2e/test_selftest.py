import os
import re
import signal
import subprocess

import pytest
from support.program import BINARY, inferometer


@pytest.mark.engine
def test_it_measures_each_load_against_the_simulators_clock_and_writes_nothing(tmp_path):
    text = inferometer("selftest", cwd=tmp_path).stdout
    rows = [line.split() for line in text.splitlines() if re.match(r"[\d,]+ ", line)]
    threads = int(re.search(r"(\d+) I/O thread", text)[1])
    assert rows[0][:2] == [f"{5000 * threads:,}", f"{50 * threads:,}"]
    for row in rows:
        _, error_p50, error_p99, late_p50, late_p99 = (float(cell.replace(",", "")) for cell in row[2:7])
        assert 0 < error_p50 <= error_p99
        assert 0 < late_p50 <= late_p99
    assert all(row[7] == "held" for row in rows[:-1])
    assert re.search(r"At least [1-9][\d,.]* one-token requests", text)
    assert not list(tmp_path.iterdir())


def test_a_load_that_the_machine_cannot_hold_is_not_claimed():
    command = [
        "prlimit",
        "--nofile=48",
        "taskset",
        "-c",
        str(min(os.sched_getaffinity(0))),
        BINARY,
        "selftest",
    ]
    text = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "1 CPU, 1 I/O thread, up to 32 open sockets" in text
    assert "Even the lightest load did not hold" in text
    assert "Raise ulimit -n" in text
    assert "Stop other work" not in text


def test_a_signal_ends_it_without_figures():
    command = [BINARY, "selftest", "--duration", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "Trying" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == ""
    assert process.returncode == 130
