"""Runs Debian's Prometheus on loopback for the length of a test."""

import json
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from support.servers import free_port

INTERVAL = 0.25


def query(url, expression):
    with urllib.request.urlopen(
        f"{url}/api/v1/query?{urlencode({'query': expression})}", timeout=10
    ) as reply:
        return [float(series["value"][1]) for series in json.load(reply)["data"]["result"]]


def targets_up(url):
    try:
        return sum(query(url, "up"))
    except OSError:
        return 0


@contextmanager
def prometheus(*flags, **pods):
    """Scrapes each URL under its name as the label `pod`, and yields its own URL once it has."""
    address = f"127.0.0.1:{free_port()}"
    targets = [
        {"targets": [url.removeprefix("http://")], "labels": {"pod": pod}} for pod, url in pods.items()
    ]
    job = {"job_name": "servers", "scrape_interval": f"{INTERVAL * 1000:.0f}ms", "static_configs": targets}
    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(folder) / "config.yaml", Path(folder) / "log"
        config.write_text(json.dumps({"scrape_configs": [job]}))
        command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={folder}/data"]
        command += [f"--web.listen-address={address}", *flags]
        with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as process:
            try:
                deadline = time.monotonic() + 60
                while targets_up(f"http://{address}") < len(pods):
                    assert process.poll() is None, log.read_text()
                    assert time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
                yield f"http://{address}"
            finally:
                process.kill()
