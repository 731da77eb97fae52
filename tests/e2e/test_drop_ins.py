"""The commands that stand in for `vllm bench serve`, SGLang's bench_serving and InferenceX's script."""

import io
import json
import random
import re
import shlex
import time
import wave
from pathlib import Path

import pytest
import yaml
from support.drop_ins import (
    INFERENCEX,
    SGLANG,
    VLLM,
    block_lines,
    block_values,
    conversations,
    strict_json,
    write_lines,
)
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.servers import tokenizer_folder
from support.sim import simulator
from tokenizers import Tokenizer

OFFLINE = {"HF_HUB_OFFLINE": "1", "OPENAI_API_KEY": "", "API_KEY": ""}
CHAT = "--backend openai-chat --endpoint /v1/chat/completions"
SMALL = "--random-input-len 20 --random-output-len 3"


def bench(tool, server, flags, code=0, env=None):
    address = ["--base-url", server.url, "--model", "org/mock-model", "--tokenizer", tokenizer_folder()]
    return inferometer(*tool, *address, *shlex.split(flags), code=code, env=OFFLINE | (env or {}))


def dry_run(tool, flags, code=0):
    return inferometer(*tool, "--model", "m", *shlex.split(flags), "--dry-run", code=code, env=OFFLINE)


def config(tool, flags):
    return yaml.safe_load(dry_run(tool, flags).stdout)


def result(name="result.json"):
    return strict_json(Path(name).read_text())


def bodies(server):
    """In the order of vLLM's request ids."""
    return [
        seen.body for seen in sorted(server.requests, key=lambda seen: int(seen.headers["x-request-id"][15:]))
    ]


def serving(script=three_tokens):
    return mock_server(script, models=[{"id": "org/mock-model"}])


def test_vllms_block_and_file():
    def paced(reply):
        time.sleep(0.02)
        three_tokens(reply)

    with serving(paced) as server:
        flags = (
            f"{SMALL} --num-prompts 6 --max-concurrency 2 --save-result --result-dir out/new --metadata tp=2"
        )
        console = bench(VLLM, server, f"{flags} --goodput e2el:60000 --metric-percentiles 99.9").stdout
    (file,) = Path("out/new").glob("*.json")
    assert re.fullmatch(r"openai-infqps-concurrency2-mock-model-\d{8}-\d{6}\.json", file.name)
    saved = result(file)
    assert list(saved)[:12] == [
        *("date", "endpoint_type", "backend", "label", "model_id", "tokenizer_id", "num_prompts", "tp"),
        *("request_rate", "burstiness", "max_concurrency", "duration"),
    ]
    expected = {"tp": "2", "request_rate": "inf", "completed": 6, "failed": 0, "total_output_tokens": 18}
    assert saved.items() >= (expected | {"total_input_tokens": 120, "max_concurrent_requests": 2}).items()
    assert saved["request_goodput"] == pytest.approx(6 / saved["duration"])
    assert saved["queue_times"][-1] > 0.04
    assert "mean_e2el_ms" not in saved
    assert server.peak == 2
    assert "Successful requests:                     6         \n" in console
    assert block_values(console)["P99.9 TTFT (ms):"] == f"{saved['p99.9_ttft_ms']:.2f}"
    assert "Verdict" in console
    assert Path(console.split()[-1]).parent.parent == file.parent
    assert Path(console.split()[-1]).exists()
    expected = {"max_tokens": 3, "ignore_eos": True, "repetition_penalty": 1, "stream": True}
    assert bodies(server)[5].items() >= expected.items()


def test_lengths_and_times_are_numpys_for_the_seed():
    """The values are from NumPy 2."""

    def planned(tool, flags):
        Path("equal.yaml").write_text(dry_run(tool, f"{flags} --tokenizer {tokenizer_folder()}").stdout)
        return [json.loads(line) for line in inferometer("plan", "-c", "equal.yaml").stdout.splitlines()]

    def column(rows, name):
        return [row[name] for row in rows]

    def prompt_lengths(rows):
        tokenizer = Tokenizer.from_file(str(tokenizer_folder() / "tokenizer.json"))
        return [len(tokenizer.encode(row["body"]["prompt"]).ids) for row in rows]

    lengths = (
        "--random-input-len 100 --random-output-len 40 --random-range-ratio 0.5 --num-prompts 4 --seed 5"
    )
    rows = planned(VLLM, f"{lengths} --request-rate 2 --burstiness 0.5")
    assert prompt_lengths(rows) == [117, 131, 52, 131]
    assert [row["body"]["max_tokens"] for row in rows] == [39, 41, 45, 31]
    assert column(rows, "due_s") == pytest.approx([0.089278, 0.166694, 0.598847, 2.0], abs=1e-5)
    ramp = "--ramp-up-strategy exponential --ramp-up-start-rps 1 --ramp-up-end-rps 8"
    assert column(planned(VLLM, f"{lengths} {ramp} --burstiness 3"), "due_s") == pytest.approx(
        [1.151343, 1.511681, 2.255965, 2.350791], abs=1e-5
    )
    rows = planned(INFERENCEX, f"{lengths} --request-rate 2")
    assert prompt_lengths(rows) == [85, 64, 97, 88]
    assert rows[0]["due_s"] == 0
    assert [row["body"]["max_tokens"] for row in rows] == [36, 29, 28, 24]


def test_argparses_habits():
    flags = (
        "--random-input 7 --random_output_len=9 --num-prompt 3 --num-prompts 5 --header a=1 --header b=2 c=3"
    )
    found = config(VLLM, f"{flags} --extra-body.a.b 4 --extra_body.snake_case x --endpoint-type vllm")
    assert (found["data"]["input_distribution"]["mean"], found["data"]["output_distribution"]["mean"]) == (
        7,
        9,
    )
    assert found["load"]["stages"][0]["num_requests"] == 5
    assert list(found["api"]["headers"]) == ["b", "c"]
    assert found["api"]["extra_body"].items() >= {"a": {"b": 4}, "snake_case": "x"}.items()
    assert config(VLLM, "--o 5")["data"]["output_distribution"]["mean"] == 5  # Our --out takes no prefix.


@pytest.mark.parametrize(
    "tool",
    [
        ["sglang.benchmark.serving"],
        ["python3", "python/sglang/bench_serving.py"],
        ["python3", "-m", "vllm.entrypoints.cli.main", "bench", "serve"],
        ["/opt/venv/bin/vllm", "bench", "serve"],
        ["python", "-m", "atom.benchmarks.benchmark_serving"],
        ["python3", "-m", "sglang.benchmark.server_traffic"],
        ["/usr/bin/python", "utils/bench_serving/benchmark_serving.py"],
    ],
)
def test_a_command_can_be_pasted_whole(tool):
    assert config(tool, "--dataset-name random --num-prompts 7")["load"]["stages"][0]["num_requests"] == 7


@pytest.mark.parametrize(
    ("tool", "old", "new"),
    [
        (VLLM, "--backend openai-chat --plot-timeline --plot-dataset-stats", CHAT),
        (
            VLLM,
            "--dataset custom --dataset-path d.jsonl --custom_skip_chat_template",
            "--dataset-name custom --dataset-path d.jsonl --skip-chat-template",
        ),
        (
            SGLANG,
            "--dataset-name random-image --random-image-num-images 3 --random-image-resolution=720p",
            "--dataset-name image --image-count 3 --image-resolution 720p",
        ),
        (
            SGLANG,
            "--dataset-name generated-shared-prefix --gen-num-groups 8 --gsp-ordered True --profile false",
            "--dataset-name generated-shared-prefix --gsp-num-groups 8 --gsp-ordered",
        ),
    ],
)
def test_older_spellings_mean_the_same(tool, old, new):
    assert config(tool, old) == config(tool, new)


@pytest.mark.parametrize(
    ("script", "serve"),
    [
        ("--dataset s.json --best-of 1", "--dataset-name sharegpt --dataset-path s.json"),
        ("--dataset_name=hf --dataset-path openai/gsm8k", "--dataset-name hf --dataset-path openai/gsm8k"),
        ("--dataset-name random --random-range-ratio 0 --dataset-path s.json", ""),
        ("--dataset-name random --random-range-ratio 1.0 --top-p 0.5 --backend sglang", "--top-p 0.5"),
    ],
)
def test_vllms_old_script_runs_as_its_command(script, serve):
    assert config(INFERENCEX, script) == config(VLLM, serve)


def test_a_range_of_rates_is_a_run_at_each():
    flags = f"--backend vllm --dataset-name random-ids {SMALL} --num-prompts 2 --output-file all.jsonl"
    with serving() as server:
        bench(SGLANG, server, f"{flags} --multi --request-rate-range 100,300,100")
    saved = [json.loads(line) for line in Path("all.jsonl").read_text().splitlines()]
    assert [(one["request_rate"], one["completed"]) for one in saved] == [(100, 2), (200, 2)]


def test_a_missed_target_of_ours_sets_the_exit_code():
    with serving() as server:
        bench(VLLM, server, f"{SMALL} --num-prompts 2 --slo 'ttft.mean < 60s'")
        console = bench(VLLM, server, f"{SMALL} --num-prompts 2 --slo 'ttft.mean > 60s'", code=3).stdout
    assert "Targets" in console


def test_sonnet_prompts_have_their_length_and_prefix():
    flags = "--dataset-name sonnet --dataset-path absent.txt --sonnet-input-len 60 --sonnet-prefix-len 40"
    with serving() as server:
        done = bench(VLLM, server, f"{flags} --sonnet-output-len 3 --num-prompts 2 --cache keep")
    assert "random words" in done.stderr
    tokenizer = Tokenizer.from_file(str(tokenizer_folder() / "tokenizer.json"))
    first, second = (tokenizer.encode(body["prompt"]).ids for body in bodies(server))
    assert (len(first), len(second), bodies(server)[0]["max_tokens"]) == (60, 60, 3)
    assert first[:40] == second[:40]
    assert first[40:] != second[40:]


def test_a_batch_to_embed_has_distinct_inputs_of_the_full_length():
    flags = "--backend openai-embeddings --random-input-len 30 --random-batch-size 3 --num-prompts 6"
    with serving(lambda reply: reply.whole({"data": [{"embedding": [0]}] * 3})) as server:
        console = bench(VLLM, server, flags).stdout
        refused = bench(VLLM, server, f"{flags} --data.send_token_ids true", code=1).stderr
    assert "needs random data, as text" in refused
    tokenizer = Tokenizer.from_file(str(tokenizer_folder() / "tokenizer.json"))
    batches = [body["input"] for body in bodies(server)]
    assert [[len(tokenizer.encode(text).ids) for text in batch] for batch in batches] == [[30] * 3] * 2
    assert len({*batches[0], *batches[1]}) == 6
    assert block_values(console)["Total input tokens:"] == "180"


@pytest.mark.parametrize(
    ("tool", "flags", "code", "words"),
    [
        (VLLM, "--random-mm 3", 2, "did you mean --random-mm-"),
        (VLLM, "--num-prompts many", 2, '--num-prompts: "many" is not a whole number'),
        (VLLM, "--probe-request-rate 1", 2, "run a second inferometer"),
        (VLLM, "--dataset-name burstgpt --dataset-path x", 2, "--dataset-name burstgpt is not supported"),
        (VLLM, "--dataset-name sonnet --sonnet-input-len 200", 1, "must be from 201"),
        (VLLM, "--random-batch-size 2", 2, "except to embed or rerank"),
        (SGLANG, "--multi --request-rate-range 4,2,1", 1, "--request-rate-range must give"),
        (INFERENCEX, "--dataset-name sonnet --dsv4", 2, "leave out its own flags"),
        (VLLM, "--random-range-ratio 1", 1, "0 gives fixed lengths"),
        (VLLM, "--backend openai-chat --endpoint /v1/completions", 1, "give --endpoint /v1/chat/completions"),
        (VLLM, "--metadata secret", 1, "--metadata has no ="),
        (VLLM, "--max-concurrency 0", 1, "--max-concurrency is 0"),
        (VLLM, "--dataset-path x.json", 1, "reads no --dataset-path"),
        (VLLM, """--extra-body '{"n": 2}'""", 1, "api.extra_body.n must be 1"),
        (
            VLLM,
            f"{CHAT} --dataset-name random-mm --random-mm-bucket-config '{{(1, 2): 1}}'",
            1,
            "cannot be read",
        ),
        (VLLM, "--load.nothing 1", 2, "no such setting"),
        (SGLANG, "--num_prompts 3", 2, "unknown flag"),
        (SGLANG, "--backend trt", 2, "--backend trt is not supported"),
        (INFERENCEX, "--best-of 2", 2, "--best-of above 1 is not supported"),
    ],
)
def test_what_is_refused(tool, flags, code, words):
    assert words in dry_run(tool, flags, code).stderr


def test_a_flag_without_effect_is_named():
    assert "change nothing: --sharegpt-output-len" in dry_run(VLLM, "--sharegpt-output-len 5").stderr


@pytest.mark.parametrize(
    ("tool", "flags"),
    [
        (VLLM, "--request-rate 3 --max-concurrency 2 --random-prefix-len 9 --lora-modules a b c --profile"),
        (VLLM, "--ramp-up-strategy linear --ramp-up-start-rps 0 --ramp-up-end-rps 5 --num-warmups 2"),
        (VLLM, f"{CHAT} --dataset-name random-mm --random-mm-bucket-config '{{(64, 32, 4): 1}}'"),
        (VLLM, "--dataset-name hf --dataset-path vdaita/edit_5k_char --tokenizer-mode deepseek_v4"),
        (VLLM, "--dataset-name timed_trace --dataset-path absent.jsonl --no-self-timed --request-rate 2"),
        (
            VLLM,
            '--dataset-name spec_bench --dataset-path no.jsonl --spec-bench-category "\'`" --num-prompts 0',
        ),
        (SGLANG, "--flush-cache --profile --profile-by-stage --prompt-suffix x --lora-name a b"),
        (SGLANG, "--dataset-name random --dataset-path absent.json --tokenize-prompt --return-logprob"),
        (
            SGLANG,
            "--dataset-name generated-shared-prefix --backend vllm-chat --gsp-num-turns 3 --request-rate 2",
        ),
        (SGLANG, "--dataset-name mmmu --num-prompts 100"),
        (SGLANG, "--dataset-name longbench_v2 --sharegpt-context-len 9000"),
        (INFERENCEX, "--random-range-ratio 0.8 --use-chat-template --dsv4 --max-concurrency 4"),
    ],
)
def test_the_dry_run_prints_a_config_of_ours_and_touches_nothing(tool, flags):
    printed = dry_run(tool, flags).stdout
    assert not list(Path().iterdir())
    Path("equal.yaml").write_text(printed)
    assert not inferometer("validate", "-c", "equal.yaml").stderr


def test_a_fixed_seed_meets_no_earlier_runs_cache_unless_asked():
    def first_words(flags):
        with serving() as server:
            bench(VLLM, server, f"--random-input-len 40 --num-prompts 1 --num-warmups 1 {flags}")
        warmup, measured = (seen.body["prompt"][:20] for seen in server.requests)
        assert warmup != measured
        return measured

    assert first_words("") != first_words("")
    assert first_words("--cache keep") == first_words("--cache keep")


def test_nor_do_its_images_though_their_sizes_follow_the_seed():
    def images(flags):
        sizes = "--random-mm-bucket-config '{(16, 16, 1): 1, (64, 64, 1): 1}'"
        with serving() as server:
            bench(VLLM, server, f"{CHAT} {SMALL} --dataset-name random-mm {sizes} --num-prompts 6 {flags}")
        return [body["messages"][0]["content"][-1]["image_url"]["url"] for body in bodies(server)]

    first, second = images(""), images("")
    assert not set(first) & set(second)
    assert [len(url) > 2000 for url in first] == [len(url) > 2000 for url in second]
    assert {len(url) > 2000 for url in first} == {True, False}
    assert images("--cache keep") == images("--cache keep")


def test_a_folder_of_results_is_compared_load_by_load_whatever_their_label():
    with serving() as server:
        for level in 1, 2:
            flags = f"{SMALL} --num-prompts 40 --max-concurrency {level}"
            bench(VLLM, server, f"{flags} --save-result --result-dir res --label a/b")
    assert [result(file)["label"] for file in Path("res").glob("a_b-*.json")] == ["a/b"] * 2
    changes = json.loads(inferometer("compare", "res", "res", "--json").stdout)["changes"]
    assert {change["point"] for change in changes} == {"concurrency=1", "concurrency=2"}


def test_a_broken_stream_fails_and_a_run_without_success_exits_with_an_error():
    def cut_short(reply):
        reply.start_stream()
        reply.token("one")
        reply.reset()

    with serving(cut_short) as server:
        flags = f"{SMALL} --num-prompts 2 --save-result --save-detailed --result-filename result.json"
        console = bench(VLLM, server, flags, code=4).stdout
    saved = result()
    assert (saved["completed"], saved["failed"], saved["output_lens"]) == (0, 2, [0, 0])
    assert all(saved["errors"])
    assert saved["mean_ttft_ms"] is None
    assert block_values(console)["Mean TTFT (ms):"] == "n/a"


def test_waiting_for_a_slot_shows_in_the_verdict():
    def slow(reply):
        time.sleep(0.05)
        three_tokens(reply)

    with serving(slow) as server:
        console = bench(
            VLLM, server, f"{SMALL} --num-prompts 8 --request-rate 1000 --max-concurrency 1"
        ).stdout
    assert "Raise --max-concurrency" in " ".join(console.split())


def test_results_are_appended_and_an_unwritable_file_stops_the_run_first():
    Path("folder").mkdir()
    with serving() as server:
        assert "cannot write" in bench(VLLM, server, "--save-result --result-filename folder", code=1).stderr
        assert not server.requests
        for label in "ab":
            bench(
                VLLM,
                server,
                f"{SMALL} --num-prompts 1 --append-result --result-filename all.json --label {label}",
            )
    assert [json.loads(line)["label"] for line in Path("all.json").read_text().split("\n")] == ["a", "b"]


def test_sharegpt_rows_are_those_that_vllm_takes():
    rows = conversations(20)
    Path("rows.json").write_text(json.dumps(rows))
    expected = [row for row in rows if len(row["conversations"]) > 1]
    random.Random(3).shuffle(expected)
    prompts = [row["conversations"][0]["value"] for row in expected if row["id"] not in (3, 6)]
    with serving() as server:
        flags = "--dataset-name sharegpt --dataset-path rows.json --seed 3 --no-oversample --num-prompts 50"
        assert "Status" not in bench(VLLM, server, f"{flags} --cache keep").stdout
    assert [body["prompt"] for body in bodies(server)] == prompts
    assert "ignore_eos" not in bodies(server)[0]


def test_rows_of_a_category_get_the_chat_template_and_their_adapters_in_turn():
    rows = [{"category": "ab"[row % 2], "turns": [f"Question {row}", "More"]} for row in range(6)]
    flags = f"--dataset-name spec_bench --dataset-path {write_lines('q.jsonl', rows)} --spec-bench-category b"
    with mock_server(models=[{"id": name} for name in ("org/mock-model", "x", "y")]) as server:
        flags += " --lora-modules x y --lora-assignment round-robin"
        bench(VLLM, server, f"{flags} --num-prompts 4 --disable-shuffle --cache keep")
    asked = [re.search(r"<\|im_start\|>user\nQuestion (\d)", body["prompt"])[1] for body in bodies(server)]
    assert asked == list("1351")
    assert [body["model"] for body in bodies(server)] == list("xyxy")


def test_a_timed_trace_sends_its_first_rows_as_ids():
    rows = [
        {"timestamp": 50 * n, "input_length": 32, "output_length": 3, "hash_ids": [0, n + 1]}
        for n in range(5)
    ]
    flags = f"--dataset-name timed_trace --dataset-path {write_lines('t.jsonl', rows)}"
    flags += " --num-prompts 3 --cache keep"
    with serving() as server:
        bench(VLLM, server, f"{flags} --timed-trace-sec-multiplier 0.001")
    first, _, last = (body["prompt"] for body in bodies(server))
    assert len(first) == len(last) == 32
    assert first[:16] == last[:16]
    assert first[16:] != last[16:]


def test_audio_files_are_transcribed():
    clip = io.BytesIO()
    with wave.open(clip, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 12_000))
    Path("clip.wav").write_bytes(clip.getvalue())
    flags = f"--dataset-name custom_audio --dataset-path {write_lines('a.jsonl', [{'audio': 'clip.wav'}])}"
    flags += " --backend openai-audio --endpoint /v1/audio/transcriptions --num-prompts 2"
    with simulator() as server:
        bench(
            VLLM,
            server,
            f"{flags} --served-model-name {server.model} --save-result --result-filename result.json",
        )
    assert result()["rtfx"] * result()["duration"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("flags", "requests"),
    [
        ("--backend openai-embeddings --endpoint /v1/embeddings", 10),
        ("--backend vllm-rerank --endpoint /v1/rerank --dataset-name random-rerank --random-batch-size 5", 2),
    ],
)
def test_pooling_has_figures_of_its_own(flags, requests):
    flags += " --random-input-len 40 --num-prompts 10 --save-result --result-filename result.json"
    with simulator(model="org/mock-model") as server:
        bench(VLLM, server, flags)
    assert (result()["completed"], result()["total_input_sequences"]) == (requests, 10)
    assert [key for key in result() if key.startswith("mean_")] == ["mean_e2el_ms"]


def test_speculation_is_what_the_counters_gained_during_the_measured_requests():
    def page(requests):
        counts = {"drafts_total": 10, "draft_tokens_total": 20, "accepted_tokens_total": 12}
        counts |= {f'accepted_tokens_per_pos_total{{position="{at}"}}': n for at, n in enumerate((8, 4))}
        return "".join(
            f"vllm:spec_decode_num_{name} {100 + requests * n}\n" for name, n in counts.items()
        ).encode()

    def drafting(reply):
        reply.server.pages["/metrics"] = page(reply.number + 1)
        three_tokens(reply)

    with serving(drafting) as server:
        server.pages["/metrics"] = page(0)
        flags = f"{SMALL} --num-prompts 3 --max-concurrency 1 --num-warmups 2"
        console = bench(VLLM, server, f"{flags} --save-result --result-filename result.json").stdout
    assert {key[12:]: value for key, value in result().items() if key.startswith("spec_")} == {
        **{"acceptance_rate": 60, "acceptance_length": 2.2, "num_drafts": 30, "draft_tokens": 60},
        **{"accepted_tokens": 36, "verified_tokens": 0, "per_position_acceptance_rates": [0.8, 0.4]},
    }
    assert block_values(console)["Position 1:"] == "40.00"


def test_sglangs_order_of_calls_and_its_keys_stay_out_of_files():
    def answer(reply):
        three_tokens(reply) if "completions" in reply.path else reply.whole({})

    with serving(answer) as server:
        states = [{"avg_spec_accept_length": 2}, {"avg_spec_accept_length": 3}]
        server.pages["/server_info"] = {"tp_size": 2, "api_key": "sk-server", "internal_states": states}
        server.pages["/server_info"] |= {"hf_token": "sk-server-hub", "max_total_tokens": 9}
        flags = "--backend sglang-oai --dataset-name random --random-input-len 30 --random-output-len 50"
        flags += " --random-range-ratio 1 --num-prompts 1 --flush-cache --admin-api-key sk-admin --profile"
        console = bench(SGLANG, server, flags, env={"OPENAI_API_KEY": "sk-user"}).stdout
    assert [
        (seen.path, seen.headers["authorization"][7:], (seen.body or {}).get("max_tokens"))
        for seen in server.requests
    ] == [
        ("/v1/completions", "sk-user", 32),
        ("/flush_cache?timeout=60", "sk-admin", None),
        ("/start_profile", "sk-user", None),
        ("/v1/completions", "sk-user", 50),
        ("/stop_profile", "sk-user", None),
    ]
    (file,) = Path().glob("sglang-oai_????_1_30_50.jsonl")
    assert result(file)["server_info"].items() >= {"tp_size": 2, "max_total_tokens": 9}.items()
    assert block_values(console)["Accept length:"] == "2.50"
    assert not [
        path for path in Path().rglob("*.*") if re.search(b"sk-(server|admin|user)", path.read_bytes())
    ]


@pytest.mark.parametrize(
    ("tiers", "hits", "shown"), [({"device": 6, "host": 4}, 20, "25.0%"), (None, None, "n/a")]
)
def test_sglangs_cache_report_and_adapters(tiers, hits, shown):
    def answer(reply):
        reply.start_stream()
        reply.token(" one")
        if tiers and reply.body["return_cached_tokens_details"]:
            reply.event({"choices": [], "sglext": {"cached_tokens_details": tiers}})
        reply.conclude(prompt_tokens=40, completion_tokens=1)

    flags = "--backend sglang-oai-chat --dataset-name random-ids --random-input-len 40 --random-range-ratio 1"
    flags += " --num-prompts 2 --warmup-requests 0 --cache-report --output-file result.json"
    with mock_server(answer, models=[{"id": name} for name in ("org/mock-model", "a", "b")]) as server:
        console = bench(
            SGLANG, server, f"{flags} --lora-name a b --lora-request-distribution distinct"
        ).stdout
    assert result()["cache_report"]["total_cached_tokens"] == hits
    assert result()["cache_report"]["cache_hit_rate_pct"] == (hits and 25)
    assert block_values(console)["Cache hit rate:"] == shown
    assert {(seen.body["model"], seen.body["lora_path"]) for seen in server.requests} == {
        ("a", "a"),
        ("b", "b"),
    }


def test_a_flush_that_fails_stops_the_run():
    with serving(lambda reply: reply.whole({}, status=404)) as server:
        flags = "--backend vllm --dataset-name random-ids --warmup-requests 0 --flush-cache"
        assert "cannot empty the cache" in bench(SGLANG, server, flags, code=1).stderr
    assert [seen.path for seen in server.requests] == ["/reset_prefix_cache"]


def test_sglangs_native_api_with_its_datasets():
    Path("rows.json").write_text(json.dumps(conversations(10)))
    shared = "--gsp-num-groups 2 --gsp-prompts-per-group 3 --gsp-system-prompt-len 64 --gsp-question-len 8"
    datasets = {
        f"generated-shared-prefix {shared} --gsp-output-len 4 --goodput ttft:9000 --cache-report": [72] * 6,
        "random --dataset-path rows.json --random-input 90 --random-output 2 --random-range-ratio 1 "
        "--num-prompts 3 --tokenize-prompt": [90] * 3,
    }
    with simulator("--tokenizer", tokenizer_folder(), model="org/mock-model") as server:
        for flags in datasets:
            console = bench(
                SGLANG, server, f"--dataset-name {flags} --output-details --output-file all.jsonl"
            ).stdout
        bench(SGLANG, server, "--dataset-path rows.json --sharegpt-output-len 4 --output-file all.jsonl")
    *detailed, sharegpt = map(strict_json, Path("all.jsonl").read_text().splitlines())
    assert [one["input_lens"] for one in detailed] == list(datasets.values())
    assert detailed[0]["slo_attainment"] == 1
    assert [len(gaps) for gaps in detailed[0]["itls"]] == [3] * 6
    assert (sharegpt["completed"], sharegpt["total_output_tokens"]) == (8, 32)
    assert block_lines(console)[1:4] == ["Backend:", "Traffic request rate:", "Max request concurrency:"]


def test_images_go_beside_a_rendered_prompt_on_the_native_api():
    template = (
        "{% for m in messages %}{% for part in m.content %}"
        "{{ '<img>' if part.type == 'image' else part.text }}{% endfor %}{% endfor %}<go>"
    )
    flags = (
        "--dataset-name image --image-count 2 --image-resolution 32x48 --num-prompts 1 --warmup-requests 0"
    )
    with serving(lambda reply: reply.whole({}, status=500)) as server:
        assert "no placeholder" in bench(SGLANG, server, flags, code=1).stderr
        bench(SGLANG, server, f"{flags} --tokenizer.chat_template {shlex.quote(template)}", code=4)
    (body,) = (seen.body for seen in server.requests)
    assert re.fullmatch("<img><img>[^<]+<go>", body["text"])
    assert [url[:23] for url in body["image_data"]] == ["data:image/jpeg;base64,"] * 2
    assert "image_data" not in body["sampling_params"]


def test_sglangs_shortest_prompts_can_be_made():
    with serving() as server:
        flags = "--backend vllm --random-input-len 5 --num-prompts 12 --output-file /dev/null"
        for name in "random", "random-ids":
            console = bench(
                SGLANG, server, f"{flags} --dataset-name {name} --tokenizer google-bert/bert-base-cased"
            )
            assert block_values(console.stdout)["Successful requests:"] == "12"


def test_a_shared_prefix_stays_in_the_users_message_and_groups_can_be_skewed():
    flags = "--backend vllm-chat --dataset-name generated-shared-prefix --gsp-num-groups 4"
    flags += " --gsp-prompts-per-group 10"
    flags += " --gsp-system-prompt-len 30 --gsp-question-len 5 --max-concurrency 1 --warmup-requests 0"

    def prefixes(more):
        with serving() as server:
            bench(SGLANG, server, f"{flags} {more}")
        assert {len(seen.body["messages"]) for seen in server.requests} == {1}
        return [seen.body["messages"][0]["content"][:80] for seen in server.requests]

    ordered = prefixes("--gsp-ordered")
    assert [len(set(ordered[at : at + 10])) for at in range(0, 40, 10)] == [1] * 4
    assert len(set(ordered)) == 4
    skewed = prefixes("--gsp-group-distribution zipf --gsp-zipf-alpha 3")
    assert max(map(skewed.count, skewed)) > 25


@pytest.mark.parametrize(("failures", "code"), [(1, 0), (2, 1)])
def test_inferencex_saves_and_then_fails_if_over_a_twentieth_did(failures, code):
    def mostly_well(reply):
        reply.whole({"error": "no"}, status=500) if reply.number < failures else three_tokens(reply)

    with serving(mostly_well) as server:
        flags = "--random-input-len 60 --num-prompts 20 --max-concurrency 2 --use-chat-template --dsv4"
        console = bench(
            INFERENCEX, server, f"{flags} --save-result --result-filename result.json", code=code
        ).stdout
    saved = result()
    assert saved["completed"] == 20 - failures
    assert saved["request_goodput:"] is None
    assert len(saved["input_lens"]) == 20
    assert saved["benchmark_end_time_unix"] == pytest.approx(time.time(), abs=60)
    assert all(value >= 0 for key, value in saved.items() if key.endswith("ms"))
    assert "p99.9_e2el_ms" in saved
    assert "Total Token throughput (tok/s):" in block_lines(console)
    prompt = server.requests[0].body["prompt"]
    assert "<｜User｜>" in prompt
    assert prompt.endswith("<｜Assistant｜><think>")
