"""Predictions against real vLLM, whose scheduler runs over steps of a known length."""

import itertools
import json
import random
import re
import shlex
import statistics
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.gateways import vllm_router
from support.program import inferometer
from support.runs import OFFLINE, run
from support.servers import MODEL, tokenizer_folder
from support.vllm import vllm_server

# Long, so that a busy machine's delays are a small part of a step.
STEP, PER_TOKEN = 0.08, 0.0004
SLOTS, BUDGET, BLOCKS, CONTEXT = 16, 512, 300, 2048
LIMITS = ["--max-num-seqs", SLOTS, "--max-num-batched-tokens", BUDGET, "--max-model-len", CONTEXT]


def same_text():
    return ["--model", MODEL, "--tokenizer", tokenizer_folder(), "--seed", 1]


def write_trace(count, rate, prompts, replies, groups=0):
    """With groups, each prompt starts with the 512 tokens of one of them."""
    rng = random.Random(count)
    times = itertools.accumulate(rng.expovariate(rate / 1000) for _ in range(count))
    with open("trace.jsonl", "w") as file:
        for number, time in enumerate(times):
            row = {"timestamp": round(time), "input_length": rng.randint(*prompts)}
            row["output_length"] = rng.randint(*replies)
            if groups:
                row["hash_ids"] = [rng.randrange(groups), groups + number]
            print(json.dumps(row), file=file)
    return ["--trace", "trace.jsonl", "--load.trace.time_unit", "ms"]


def preemptions(server):
    with urllib.request.urlopen(server.url + "/metrics") as page:
        return float(re.search(r"^vllm:num_preemptions_total\S* (\S+)", page.read().decode(), re.M)[1])


def overheads(server, lone):
    """What vLLM takes between steps, by the worker's log, and around a request that is alone."""
    steps = [json.loads(line) for line in (server.folder / "steps.jsonl").read_text().splitlines()]
    gaps = [(after["began_ns"] - before["ns"]) / 1e9 for before, after in itertools.pairwise(steps)]
    between = statistics.fmean(gap for gap in gaps if gap < STEP / 2)
    ttft = lone.summary["successes"]["latency"]["time_to_first_token"]["median"]
    return between, max(ttft - STEP - between - BUDGET * PER_TOKEN, 0)


def write_profile(between_steps, around_request):
    step = {"overhead": STEP + between_steps, "per_prefill_token": PER_TOKEN, "per_decode_token": PER_TOKEN}
    engine = {"max_num_seqs": SLOTS, "max_num_batched_tokens": BUDGET, "max_model_len": CONTEXT}
    engine |= {"kv_blocks": BLOCKS - 1, "prefix_cache": True}  # vLLM sets one block aside.
    engine |= {"request_overhead": around_request}
    Path("paced.yaml").write_text(json.dumps({"version": 1, "step": step, "engine": engine}))
    return ["--profile", "paced.yaml"]


@pytest.fixture(scope="module")
def cramped_vllm():
    with vllm_server(*LIMITS, "--num-gpu-blocks-override", BLOCKS) as server:
        yield server


LOADS = {
    "chunked prompts": ({"count": 100, "rate": 1.6, "prompts": (300, 1200), "replies": (5, 20)}, False),
    "full batch": ({"count": 100, "rate": 10, "prompts": (50, 150), "replies": (10, 50)}, False),
    "preemption": ({"count": 50, "rate": 4, "prompts": (200, 400), "replies": (60, 140)}, True),
    "prefix hits": ({"count": 80, "rate": 8, "prompts": (540, 700), "replies": (10, 50), "groups": 8}, True),
}


@pytest.mark.parametrize("name", LOADS)
def test_the_model_schedules_as_vllm_does(cramped_vllm, name):
    shape, preempts = LOADS[name]
    url = ["--url", cramped_vllm.url]
    cramped_vllm.reset()
    cramped_vllm.pace(STEP, PER_TOKEN)
    lone = run(
        *url, *same_text(), "--concurrency", 1, "--requests", 7, "--input-len", BUDGET, "--output-len", 1
    )
    load = [*write_trace(**shape), *same_text(), "--no-strict"]
    before = preemptions(cramped_vllm)
    real = run(*url, *load).summary
    predicted = run("predict", *write_profile(*overheads(cramped_vllm, lone)), *load).summary

    errors = {}
    for metric, figure in itertools.product(
        ("time_to_first_token", "time_per_output_token"), ("mean", "p99")
    ):
        ours, theirs = (side["successes"]["latency"][metric][figure] for side in (predicted, real))
        errors[metric, figure] = ours / theirs - 1
        print(f"{name}: {metric}.{figure} is {1000 * theirs:.1f} ms, predicted {ours / theirs - 1:+.1%}")
    preempted = preemptions(cramped_vllm) - before
    hits = [side["prefix_cache"]["hit_rate"] for side in (predicted, real)]
    print(f"{name}: {preempted:.0f} preemptions; hit rate {hits[1]:.3f}, predicted {hits[0]:.3f}")
    assert preempted > 0 or not preempts
    assert hits[0] == pytest.approx(hits[1], abs=0.03)
    assert (hits[1] > 0.2) == ("groups" in shape)
    assert max(map(abs, errors.values())) <= 0.03, errors


def test_a_real_fleet_confirms_the_size_and_one_replica_fewer_fails():
    with ExitStack() as stack:

        def replica():
            server = stack.enter_context(vllm_server(*LIMITS))
            server.pace(0.03, 0.0002)
            return server.url

        urls = [replica()]
        like_the_trace = ["--input-len", 400, "--output-len", 35, "--concurrency", 32, "--duration", "2m"]
        calibrate = ["calibrate", "--url", urls[0], *same_text(), *like_the_trace, "--out", "paced.yaml"]
        print(inferometer(*calibrate, env=OFFLINE, timeout=900).stdout)
        load = [*write_trace(500, 16, (100, 700), (10, 60)), *same_text(), "--slo", "ttft.p99 < 1s"]
        sized = run("size", "--profile", "paced.yaml", *load)
        print(sized.stdout)
        answer = json.loads((sized.folder / "size.json").read_text())
        assert 2 <= answer["best"]["replicas"] <= 4
        urls += [replica() for _ in range(answer["best"]["replicas"] - 1)]
        for workers, code in ((urls, 0), (urls[:-1], 3)):
            with vllm_router(*workers) as router:
                command = shlex.split(answer["confirm"].replace("http://ROUTER:PORT", router))
                real = inferometer(*command[1:], "--json", code=code, env=OFFLINE, timeout=300)
            [target] = json.loads(real.stdout)["thresholds"]["results"]
            print(f"{len(workers)} real replicas: ttft.p99 is {1000 * target['value']:.0f} ms")
            assert (target["value"] < 1) == (code == 0)
