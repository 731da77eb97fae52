"""The commands of mlcommons/endpoints: load, order, exit codes."""

import itertools
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.endpoints import against, benchmark, numbered_rows
from support.mock_server import mock_server, three_tokens
from support.program import BINARY, ROOT, environment, inferometer
from support.runs import OFFLINE, Run
from support.runs import run as run_natively
from support.sim import simulator

ONE_BY_ONE = ["--load-pattern", "concurrency", "--concurrency", 1]


def python_order(seed, rows, count):
    generator, order, drawn = random.Random(seed), list(range(rows)), []
    while len(drawn) < count:
        generator.shuffle(order)
        drawn += order
    return drawn[:count]


def in_phase(run, phase):
    return [record for record in run.records if record["phase"] == phase]


def test_an_offline_run_has_every_request_due_at_once():
    with simulator() as sim:
        run = benchmark(
            "offline", *against(sim, numbered_rows(8)), "--duration", "1s", "--max-output-tokens", 4
        )
    assert [record["row"] for record in run.records] == [3, 4, 6, 7, 2, 5, 0, 1, 7, 1, 6, 3, 2, 0, 5, 4]
    assert len({record["due_ns"] for record in run.records}) == 1
    assert run.summary["successes"]["count"] == 16
    assert "16 requests at once" in run.stdout
    assert "16 requests at once" in inferometer("report", run.folder).stdout


def test_max_connections_makes_an_offline_runs_requests_wait():
    def slow(reply):
        time.sleep(0.05)
        three_tokens(reply)

    with mock_server(slow) as server:
        run = benchmark(
            "offline", *against(server, numbered_rows(12)), "--duration", 0, "--max-connections", 2
        )
    assert server.peak <= 2
    assert max(record["start_ns"] - record["due_ns"] for record in run.records) > 0.2e9
    assert "capped" not in [reason["code"] for reason in run.summary["validity"]["reasons"]]


@pytest.mark.parametrize("seed", [0, 42, 2**32 - 1, 2**32, 18209322760996052031])
def test_times_order_and_salts_are_those_of_pythons_generator(seed):
    rate, rows, count = 700.5, 37, 90
    flags = ["--load-pattern", "poisson", "--target-qps", rate, "--num-samples", count]
    flags += ["--runtime.scheduler-random-seed", seed, "--runtime.dataloader-random-seed", seed + 5]
    flags += [
        "--warmup",
        "--warmup-salt",
        "--warmup-drain",
        "--warmup-seed",
        seed + 9,
        "--warmup-requests",
        40,
    ]
    with mock_server() as server:
        run = benchmark("online", *against(server, numbered_rows(rows)), *flags)

    for phase, size, times, order in [("warmup", 40, 9, 10), ("measure", count, 0, 5)]:
        records = in_phase(run, phase)
        assert [record["row"] for record in records] == python_order(seed + order, rows, size)
        generator = random.Random(seed + times)
        gaps = [max(1, int(generator.expovariate(rate / 1e9))) for _ in range(size)]
        assert [b["due_ns"] - a["due_ns"] for a, b in itertools.pairwise(records)] == gaps[1:]
    salts = random.Random(seed + 11)
    salted = [f"[{salts.randbytes(8).hex()}] row {row}" for row in python_order(seed + 10, rows, 40)]
    prompts = [request.body["messages"][0]["content"] for request in server.requests]
    assert sorted(prompts[:40]) == sorted(salted)
    assert sorted(prompts[40:]) == sorted(f"row {row}" for row in python_order(seed + 5, rows, count))


def test_a_salted_warm_up_leaves_the_simulators_cache_cold():
    words = " ".join(f"word{number}" for number in range(60))
    Path("long.csv").write_text("prompt\n" + "".join(f"{row} {words}\n" for row in "abcd"))

    def cached(*salt):
        flags = [*ONE_BY_ONE, "--duration", 0, "--max-output-tokens", 2, "--warmup", "--warmup-drain", *salt]
        with simulator("--enable-kvcache") as sim:
            run = benchmark("online", *against(sim, "long.csv"), *flags)
        return sum(record["usage"].get("cached_tokens", 0) for record in in_phase(run, "measure"))

    assert cached() == 0 < cached("--no-warmup-salt")


def hang_on(*numbers):
    return lambda reply: reply.hang() if reply.number in numbers else three_tokens(reply)


@pytest.mark.parametrize("drain", [[], ["--warmup-drain", "--warmup-drain-timeout", 0.2]])
def test_a_warm_up_request_that_is_left_over_holds_no_slot(drain):
    flags = [*ONE_BY_ONE, "--duration", 0, "--warmup", "--warmup-requests", 1, *drain]
    with mock_server(hang_on(0)) as server:
        run = benchmark("online", *against(server, numbered_rows(3)), *flags)
    assert run.summary["successes"]["count"] == 3
    assert ("did not end in time" in run.stderr) == bool(drain)


@pytest.mark.parametrize(
    ("limit", "sent"),
    [(["--performance-drain-timeout", 0.3], 3), (["--runtime.max-duration-ms", "2s", "--num-samples", 9], 3)],
)
def test_a_limit_cuts_the_measured_phase_off(limit, sent):
    with mock_server(hang_on(2)) as server:
        run = benchmark("online", *against(server, numbered_rows(3)), *ONE_BY_ONE, "--duration", 0, *limit)
    assert [record["outcome"] for record in run.records] == ["success"] * (sent - 1) + ["cancelled"]
    assert run.summary["status"] == "timed_out"


def test_the_profiler_runs_around_the_measured_phase_alone():
    flags = [
        *ONE_BY_ONE,
        "--duration",
        0,
        "--warmup",
        "--warmup-drain",
        "--profile",
        "vllm",
        "--api-key",
        "s3cr3t-k",
    ]
    with mock_server() as server:
        benchmark("online", *against(server, numbered_rows(1)), *flags)
    chat = "/v1/chat/completions"
    assert [request.path for request in server.requests] == [chat, "/start_profile", chat, "/stop_profile"]
    assert all("authorization" in request.headers for request in server.requests)


def test_a_profiler_that_does_not_start_is_not_stopped():
    with mock_server() as server, mock_server(lambda reply: reply.whole({}, status=404)) as admin:
        flags = ["--duration", 0, "--profile", "vllm", "--profile-urls", admin.url + "/v1"]
        run = benchmark("offline", *against(server, numbered_rows(1)), *flags)
    assert [request.path for request in admin.requests] == ["/start_profile"]
    assert "status 404" in run.stderr


def test_a_config_takes_variables_and_its_saved_copy_repeats_it_without_the_key():
    Path("run.yaml").write_text(f"""
type: online
model_params: {{name: "${{MODEL:-mock-model}}", streaming: off, temperature: 0}}
datasets: [{{path: {numbered_rows(5)}}}]
settings:
  runtime: {{min_duration_ms: 0}}
  load_pattern: {{type: concurrency, target_concurrency: 1}}
endpoint_config: {{endpoints: [$URL], api_key: $KEY}}
""")
    with mock_server() as server:
        run = benchmark("from-config", "-c", "run.yaml", env={"URL": server.url, "KEY": "s3cr3t-key"})
        saved = run.folder / "config.yaml"
        assert "--api-key" in benchmark("from-config", "-c", saved, code=2).stderr
        benchmark("from-config", "-c", saved, "--api-key", "s3cr3t-key")
    sent = [(request.body, request.headers["authorization"]) for request in server.requests]
    assert sent[:5] == sent[5:]
    assert sent[0][1] == "Bearer s3cr3t-key"
    assert not [path for path in run.folder.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_reports_go_to_the_temporary_folder_by_default(tmp_path):
    with mock_server() as server:
        flags = [*against(server, numbered_rows(1)), "--duration", 0]
        result = inferometer("-v", "benchmark", "offline", *flags, env={**OFFLINE, "TMPDIR": str(tmp_path)})
    (folder,) = tmp_path.glob("reports_*_*")
    assert str(folder) in result.stdout + result.stderr


def test_exit_codes_tell_input_from_set_up_from_execution():
    rows = numbered_rows(2)
    with mock_server(lambda reply: reply.whole({}, status=500)) as server:
        benchmark("offline", *against(server, "missing.jsonl"), code=2)
        benchmark("offline", *against(server, rows), "--num-samples", "many", code=2)
        benchmark("sideways", code=2)
        benchmark("offline", *against(server, rows), "--tokenizer", "./missing.json", code=3)
        assert not server.requests
        benchmark("offline", *against(server, rows), "--duration", 0, code=4)


def test_an_interrupt_exits_with_130_and_leaves_reports():
    with mock_server(hang_on(1)) as server:
        flags = [*against(server, numbered_rows(3)), *ONE_BY_ONE, "--report-dir", "out"]
        with subprocess.Popen(
            [BINARY, "benchmark", "online", *map(str, flags)], env=environment(OFFLINE)
        ) as process:
            server.wait_for_requests(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
    assert Run(Path("out")).summary["status"] == "interrupted"


@pytest.mark.parametrize(("failures", "code"), [(0, 0), (2, 0), (3, 4)])
def test_probe_fails_when_fewer_than_half_succeed(failures, code):
    def answer(reply):
        if reply.number < failures:
            reply.whole({"error": {"message": "no s3cr3t-key"}}, status=503)
        else:
            reply.whole({"choices": [{"message": {"content": "ha\x1b[2Jha"}, "finish_reason": "stop"}]})

    with mock_server(answer) as server:
        flags = [
            "--endpoints",
            server.url,
            "--model",
            "m",
            "--requests",
            4,
            "--prompt",
            "hi",
            "--api-key",
            "s3cr3t-key",
        ]
        shown = inferometer("probe", *flags, code=code).stdout
    messages = [{"role": "user", "content": "hi"}]
    body = {"model": "m", "messages": messages, "max_completion_tokens": 50, "stream": False}
    assert [request.body for request in server.requests] == [body] * 4
    assert f"{4 - failures} of 4 requests succeeded" in shown
    assert shown.count("2Jha") == 4 - failures
    assert "\x1b" not in shown
    assert "s3cr3t" not in shown


@pytest.mark.parametrize("kind", ["offline", "online", "concurrency", "eval", "submission"])
def test_init_writes_a_valid_config_and_keeps_an_edited_one(kind):
    inferometer("init", kind)
    file = Path(f"{kind}_template.yaml")
    assert "is valid" in inferometer("validate-yaml", "-c", file).stdout
    file.write_text("edited: yes\n")
    inferometer("init", kind, code=3)
    assert 'unknown key "edited"' in inferometer("validate-yaml", "--config", file, code=2).stderr


def test_a_config_of_the_other_schema_names_its_command():
    ours, theirs = ROOT / "examples/random.yaml", ROOT / "examples/endpoints/online.yaml"
    assert "benchmark from-config -c FILE" in inferometer("-c", theirs, code=1).stderr
    assert "inferometer -c FILE" in benchmark("from-config", "-c", ours, code=2).stderr


def test_a_native_run_records_the_row_of_each_request():
    flags = [
        "--dataset",
        numbered_rows(3),
        "--concurrency",
        1,
        "--requests",
        6,
        "--data.shuffle",
        "true",
        "--cache",
        "keep",
    ]
    with mock_server() as server:
        records = run_natively("--url", server.url, "--api.type", "completion", *flags).records
    assert [f"row {record['row']}" for record in records] == [seen.body["prompt"] for seen in server.requests]


def test_info_names_the_version():
    assert inferometer("--version").stdout.split()[1] in inferometer("info").stdout


def test_the_example_runs_against_the_simulator(tmp_path):
    with simulator() as sim:
        flags = ["-c", "examples/endpoints/online.yaml", "--report-dir", tmp_path / "out"]
        inferometer("benchmark", "from-config", *flags, cwd=ROOT, env={**OFFLINE, "ENDPOINT": sim.url})
    summary = Run(tmp_path / "out").summary
    assert summary["successes"]["count"] == summary["load_summary"]["count"] > 0
