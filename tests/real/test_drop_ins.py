"""Our front ends beside the tools that they replace, on paced engines. With -s, prints both sides."""

import csv
import json
import os
import shlex
import statistics
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from support.drop_ins import SGLANG, VLLM, block_lines, conversations, strict_json, words, write_lines
from support.program import BINARY, inferometer
from support.servers import MODEL, QUIET, free_port, installed, tokenizer_folder
from support.sglang import sglang_server

CHAT = "--backend openai-chat --endpoint /v1/chat/completions"
RESPONSES = "--backend openai-responses --endpoint /v1/responses"
SHORT = "--random-input-len 200 --random-output-len 16"
RECIPES = {
    "closed-loop": f"{SHORT} --num-prompts 24 --max-concurrency 4 --ignore-eos",
    "alone": "--random-input 1000 --random-output 8 --num-prompt 12 --max-concurrency=1 --num-warmups 2",
    "poisson": f"{SHORT} --num-prompts 24 --request-rate 6 --seed 7 --goodput ttft:2000 tpot:100",
    "bursts": f"{SHORT} --num-prompts 24 --request-rate 6 --burstiness 0.4 --random-range-ratio 0.5",
    "ramp": f"{SHORT} --num-prompts 24 --ramp-up-strategy linear --ramp-up-start-rps 3 --ramp-up-end-rps 9",
    "chat": f"{CHAT} {SHORT} --num-prompts 24 --request-rate 6 --burstiness 3 --max-concurrency 8",
    "responses": f"{RESPONSES} {SHORT} --num-prompts 12 --max-concurrency 1 --temperature 0",
    "sharegpt": "--dataset-name sharegpt --dataset-path rows.json --num-prompts 20 --request-rate 5 --seed 3",
    "custom": "--dataset-name custom --dataset-path rows.jsonl --custom-output-len 12 --num-prompts -1 "
    "--max-concurrency 1 --metadata tp=1",
    "prefixes": "--dataset-name prefix_repetition --prefix-repetition-num-prefixes 2 --num-prompts 12 "
    "--prefix-repetition-suffix-len 64 --prefix-repetition-output-len 8 --max-concurrency 1",
}
METRICS = "ttft,tpot,itl,e2el,client_queue_time,e2el_including_client_queue"
# The tool takes long to import, so one process runs it for each line of arguments.
RUN_EACH = """
import sys, shlex
from vllm.benchmarks.serve import add_cli_args, main
from vllm.utils.argparse_utils import FlexibleArgumentParser
print("OVER", flush=True)
for line in sys.stdin:
    parser = FlexibleArgumentParser()
    add_cli_args(parser)
    main(parser.parse_args(shlex.split(line)))
    print("OVER", flush=True)
"""
# It imports the package `datasets` for data that no test here uses.
RUN_SGLANGS = """
import sys, types, transformers
sys.modules["datasets"] = types.SimpleNamespace(load_dataset=None, __spec__=transformers.__spec__)
from sglang.benchmark.server_traffic import cli_main
cli_main()
"""
OFFLINE = QUIET | {"VLLM_NO_USAGE_STATS": "1"}


@pytest.fixture(scope="module")
def real_bench():
    command = [installed("vllm/bin/python"), "-c", RUN_EACH]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | OFFLINE, **pipes) as process:

        def output():
            lines = []
            while (line := process.stdout.readline()) != "OVER\n":
                assert line, "vllm bench serve ended"
                lines.append(line)
            return "".join(lines)

        def run(arguments):
            print(shlex.join(map(str, arguments)), file=process.stdin, flush=True)
            return output()

        output()
        yield run
        process.stdin.close()


def workers_medians(served):
    """In ms. Its TTFT and E2EL start when it admits a request, so a client's can only be longer."""
    samples = {
        "ttft": [one.token_ns[0] - one.admitted_ns for one in served],
        "tpot": [1e9 * one.tpot for one in served],
        "itl": [after - before for one in served for before, after in pairwise(one.token_ns)],
        "e2el": [one.token_ns[-1] - one.admitted_ns for one in served],
    }
    return {metric: statistics.median(values) / 1e6 for metric, values in samples.items()}


def arrivals(result):
    times = [start - wait for start, wait in zip(result["start_times"], result["queue_times"], strict=True)]
    return [time - statistics.median(times) for time in times]


def missed_medians(vllm, real_bench, name, salt):
    """Runs both sides once, and checks all that no chance can change."""
    folder = Path.cwd()
    Path("rows.json").write_text(json.dumps(conversations(40)))
    write_lines("rows.jsonl", [{"prompt": words(20 + 30 * row, row)} for row in range(11)])
    flags = [folder / word if word.startswith("rows.") else word for word in RECIPES[name].split()]
    flags += ["--base-url", vllm.url, "--model", MODEL, "--tokenizer", tokenizer_folder(), "--disable-tqdm"]
    flags += ["--percentile-metrics", METRICS, "--metric-percentiles", "50,99.9"]
    flags += ["--save-result", "--save-detailed", "--result-filename", folder / "result.json"]

    def measured(console):
        result = strict_json(Path("result.json").read_text())
        truth = workers_medians(vllm.served()[-result["completed"] :])
        vllm.reset()
        return block_lines(console), result, truth

    # Without a salt, the tool's prompts would meet those of its earlier recipes in the cache.
    their_lines, theirs, their_truth = measured(real_bench([*flags, "--extra-body.cache_salt", salt]))
    our_lines, ours, our_truth = measured(inferometer(*VLLM, *flags, env=OFFLINE).stdout)

    assert our_lines == their_lines
    assert sorted(ours) == sorted(theirs)
    same = "backend model_id tokenizer_id num_prompts request_rate burstiness max_concurrency completed"
    for key in [*same.split(), "output_lens"]:
        assert ours[key] == theirs[key], key
    # The tool's made-up text does not always keep its length.
    assert ours["input_lens"] == pytest.approx(theirs["input_lens"], abs=0 if "rows." in RECIPES[name] else 3)
    if "--request-rate" in flags or "--ramp-up-strategy" in flags:
        gaps = [abs(our - their) for our, their in zip(arrivals(ours), arrivals(theirs), strict=True)]
        assert statistics.median(gaps) < 0.01

    misses = []
    for metric in our_truth:
        our, their = ours[f"median_{metric}_ms"], theirs[f"median_{metric}_ms"]
        tolerance = max(0.02 * their, 1)
        excess, their_excess = our - our_truth[metric], their - their_truth[metric]
        agrees, is_truer = abs(our - their) <= tolerance, abs(excess) <= abs(their_excess) + tolerance
        verdict = "agree" if agrees else "the log is on our side" if is_truer else "MISS"
        print(f"{name} {metric}: {our:.2f} (log {excess:+.2f}), {their:.2f} ({their_excess:+.2f}): {verdict}")
        if not agrees and not is_truer:
            misses.append(metric)
    return misses


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_what_vllms_own_client_gives(vllm, real_bench, name):
    """The server's own time before admission varies by milliseconds between runs, so a miss must recur."""
    misses = set(missed_medians(vllm, real_bench, name, name))
    for attempt in range(2):
        if misses:
            misses &= set(missed_medians(vllm, real_bench, name, f"{name}-{attempt}"))
    assert not misses


def vllm_command(*arguments):
    command = [installed("vllm/bin/vllm"), "bench", "sweep", *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | OFFLINE, timeout=600)


def test_vllms_sweep_runs_our_command_and_its_scripts_read_the_results():
    port = free_port()
    Path("loads.json").write_text(json.dumps([{"max_concurrency": level} for level in (1, 4)]))
    vllm_command(
        *(
            "serve",
            "--serve-cmd",
            f"{BINARY} sim --model m --host 127.0.0.1 --port {port} --inter-token-latency 2ms",
        ),
        *("--bench-cmd", f"{BINARY} vllm bench serve --port {port} {SHORT} --num-prompts 8"),
        *("--after-bench-cmd", "true", "--bench-params", "loads.json", "--num-runs", 2),
        *("--output-dir", ".", "--experiment-name", "sweep"),
    )
    with Path("sweep/summary.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [(row["max_concurrency"], row["completed"]) for row in rows] == [("1", "8")] * 2 + [("4", "8")] * 2
    assert all(float(row["median_e2el_ms"]) > float(row["median_ttft_ms"]) > 0 for row in rows)
    vllm_command("plot", "sweep", "--var-x", "max_concurrency", "--var-y", "p99_ttft_ms")
    assert list(Path("sweep").rglob("*.png"))


def test_sglangs_own_client_gives_the_same_on_its_server():
    Path("rows.json").write_text(json.dumps(conversations(40)))
    recipes = [
        f"--dataset-name random-ids {SHORT} --random-range-ratio 0.5 --num-prompts 8 --goodput ttft:900",
        f"--dataset-name random --dataset-path rows.json {SHORT} --num-prompts 8 --tokenize-prompt",
        "--backend sglang-oai-chat --dataset-path rows.json --num-prompts 8 --cache-report",
    ]
    with sglang_server() as server:
        for recipe in recipes:
            flags = [*recipe.split(), "--base-url", server.url, "--tokenizer", tokenizer_folder()]
            flags += [
                "--max-concurrency",
                "1",
                "--flush-cache",
                "--output-details",
                "--output-file",
                "all.jsonl",
            ]
            command = [installed("sglang/bin/python"), "-c", RUN_SGLANGS, *flags]
            their_console = subprocess.check_output(command, text=True, env=os.environ | OFFLINE)
            our_console = inferometer(*SGLANG, *flags, env=OFFLINE).stdout
            theirs, ours = map(json.loads, Path("all.jsonl").read_text().splitlines()[-2:])
            # We do not split cached tokens by the tier that held them, which it shows in indented rows.
            assert block_lines(our_console) == [line for line in block_lines(their_console) if line[0] != " "]
            assert set(theirs) - set(ours) <= {"cached_tokens_details"}
            assert set(ours) <= set(theirs)
            assert ours["output_lens"] == theirs["output_lens"]
            assert ours["total_input_tokens"] == theirs["total_input_tokens"]
            if "chat" in recipe:
                assert ours["input_lens"] == theirs["input_lens"]
            for metric in "ttft", "tpot", "itl", "e2e_latency":
                print(metric, ours[f"median_{metric}_ms"], theirs[f"median_{metric}_ms"])
            assert ours["median_itl_ms"] == pytest.approx(theirs["median_itl_ms"], rel=0.02, abs=1)
