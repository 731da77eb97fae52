"""A small run for a cluster to share, and what it must then have done."""

import json
import re
from pathlib import Path

from support.runs import run
from support.shards import reasons_of
from support.sim import MODEL, simulator

REQUESTS = 60
SIM_FLAGS = ("--time-to-first-token", "5ms", "--inter-token-latency", "1ms")


def small_config(url, seconds=1, **load):
    return {
        "server": {"base_url": url, "model_name": MODEL},
        "api": {"streaming": True},
        "data": {
            "type": "random",
            "input_distribution": {"type": "uniform", "min": 8, "max": 64},
            "output_distribution": {"type": "uniform", "min": 2, "max": 16},
        },
        "load": {
            "base_seed": 7,
            "cache": "keep",
            "stages": [{"rate": REQUESTS / 2, "duration": seconds}] * 2,
            **load,
        },
    }


def _outcome(sim, summary):
    bodies = sorted(entry["body_crc32"] for entry in sim.log())
    successes = summary["successes"]
    return bodies, successes["count"], summary["failures"]["count"], successes["output_len"]


def assert_same_as_one_process(sim, summary):
    """Of the bodies that `sim` got from small_config, and of the merged counts."""
    with simulator(*SIM_FLAGS) as alone:
        Path("alone.yaml").write_text(json.dumps(small_config(alone.url)))
        expected = _outcome(alone, run("-c", "alone.yaml").summary)
    assert len(set(expected[0])) == expected[1] == REQUESTS
    assert _outcome(sim, summary) == expected


def assert_lost_shard(summary, shard):
    assert summary["validity"]["verdict"] == "invalid"
    assert re.search(rf"shard {shard} \(on .*\) did not finish", reasons_of(summary)["shard_missing"])
    assert summary["successes"]["count"] > 0
