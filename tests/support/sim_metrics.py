"""Sends plain requests to a simulator, and reads its /metrics."""

import json
import time
import urllib.request

_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with _without_proxy.open(url, timeout=30) as reply:
        return reply.read().decode()


def begin(sim, route="/v1/completions", **body):
    """Returns the open reply, once its headers have come."""
    return _without_proxy.open(sim.url + route, json.dumps({"ignore_eos": True, **body}).encode(), timeout=30)


def post(sim, route="/v1/completions", **body):
    with begin(sim, route, **body) as reply:
        return json.load(reply)


def metrics(sim):
    """By name and labels, less `vllm:` and the model's name."""
    text = (
        get(sim.url + "/metrics")
        .replace(f'model_name="{sim.model}"', "")
        .replace(",}", "}")
        .replace("{}", "")
    )
    samples = (line.removeprefix("vllm:").rpartition(" ") for line in text.splitlines() if line[0] != "#")
    return {name: float(value) for name, _, value in samples}


def eventually(read, seconds=30):
    """The first result of `read` that is true."""
    deadline = time.monotonic() + seconds
    while not (found := read()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found
