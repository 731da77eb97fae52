import json
import shutil
import signal
from pathlib import Path

import pytest
import zstandard
from support.accuracy import replies, results, scores, sums, write_rows
from support.mock_server import mock_server
from support.program import ROOT, inferometer
from support.runs import Run, as_flags, run, running
from support.shards import run_shards
from support.sim import simulator

STAGE = ["--concurrency", 2, "--requests", 6, "--input-len", 8, "--output-len", 4]


@pytest.fixture(scope="module")
def echo():
    with simulator("--mode", "echo", "--max-model-len", 4096) as sim:
        yield sim.url


def asking(*datasets, **more):
    return {"api.type": "chat", "accuracy.datasets": list(datasets), **more}


def math(**keys):
    return {"path": sums(), "extractor": "boxed_math", **keys}


def say(reply, **message):
    reply.whole({"choices": [{"message": message, "finish_reason": "stop"}]})


def parrot(reply):
    say(reply, content=reply.body["messages"][-1]["content"])


def test_phases_follow_the_stages_and_stay_out_of_their_figures(echo):
    shop = write_rows("shop.jsonl", [{"prompt": '{"category": "a > b"}', "kind": "a > b > c"}])
    category = {"path": shop, "scorer": "category_f1", "ground_truth": "Kind"}
    result = run("--url", echo, *STAGE, settings=asking(math(repeats=2), category))
    assert result.summary["load_summary"]["count"] == 6
    assert result.summary["status"] == "completed"
    by_start = sorted(result.records, key=lambda record: record["start_ns"])
    expected = [("measure", 0)] * 6 + [("accuracy", 0)] * 40 + [("accuracy", 1)]
    assert [(record["phase"], record["stage"]) for record in by_start] == expected

    entry = scores(result.folder)["sums"]
    assert (entry["score"], entry["unit_samples"], entry["total_samples"], entry["complete"]) == (
        0.75,
        20,
        40,
        True,
    )
    assert results(result.folder)["average_accuracy"] == pytest.approx((0.75 + 0.8) / 2)
    assert "sums: 0.7500 by string_match over 40 samples (20 rows x 2)" in result.said
    assert "sums: 0.7500" in (result.folder / "report.html").read_text()

    Path("sums.jsonl").unlink()
    inferometer("report", result.folder, "--out", "again")
    for name in ("accuracy/accuracy_results.json", "accuracy/replies.jsonl", "report.html"):
        assert Path("again", name).read_text() == (result.folder / name).read_text()


def test_a_faster_server_that_drops_requests_scores_lower_and_fails_the_gate(echo):
    settings = asking(math(repeats=5, min_score=0.75))
    assert "pass  score >= 0.75" in run("--url", echo, "--strict", settings=settings).stdout
    with simulator("--mode", "echo", "--max-model-len", 4096, "--failure-injection-rate", 30) as sim:
        result = run("--url", sim.url, settings=settings, code=3)
        run("--url", sim.url, "--strict", settings=asking(math()), code=3)
    right = [r for r in result.records if r["outcome"] == "success" and r["index"] % 4 != 3]
    entry = scores(result.folder)["sums"]
    assert 0 < entry["score"] == pytest.approx(len(right) / 100)
    assert (entry["passed"], entry["complete"]) == (False, False)
    assert f"{entry['counts']['failed']} got no reply and scored 0" in result.said
    assert "Missed the minimum score on 1 dataset" in (result.folder / "report.html").read_text()


def test_samples_that_an_interrupt_leaves_unsent_score_zero():
    settings = asking(math(), math(name="later"), **{"accuracy.concurrency": 1})
    with (
        mock_server(lambda reply: parrot(reply) if reply.number < 3 else reply.hang()) as server,
        running("--url", server.url, settings=settings) as (process, result),
    ):
        server.wait_for_requests(4)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    first, later = scores(result.folder).values()
    assert (first["score"], first["counts"]["cancelled"], first["counts"]["not_sent"]) == (0.15, 1, 16)
    assert (later["score"], later["counts"]["not_sent"], later["duration_s"]) == (0, 20, None)
    outcomes = [line["outcome"] for line in replies(result.folder)]
    assert outcomes == ["not_sent"] * 20 + ["success"] * 3 + ["cancelled"] + ["not_sent"] * 16


@pytest.mark.parametrize("stage", [STAGE, []], ids=["after a stage", "alone"])
def test_shards_together_score_as_one_process_does(echo, stage):
    datasets = math(repeats=2, min_score=0.75), math(name="again", num_rows=7, scorer="rouge")
    settings = asking(*datasets, **{"accuracy.concurrency": 3})
    alone = run("--url", echo, settings=settings).folder
    merged = run_shards(2, "--url", echo, *stage, settings=settings).folder
    assert replies(merged) == replies(alone)
    assert [entry["score"] for entry in scores(merged).values()] == [0.75, scores(alone)["again"]["score"]]
    parts = [scores(merged / f"shard-{rank}")["sums"] for rank in (0, 1)]
    assert [(part["total_samples"], part["complete"]) for part in parts] == [(27, True), (13, True)]

    inferometer("merge", merged / "shard-0", "--out", "part", code=3)
    entry = scores(Path("part"))["sums"]
    assert entry["counts"]["not_sent"] == 13
    assert entry["score"] == pytest.approx(parts[0]["score"] * 27 / 40)

    # As if shard 1 had died while scoring.
    log = merged / "shard-1/records.jsonl.zst"
    kept = Run(log.parent)._log()[:-3]
    log.write_bytes(zstandard.compress("".join(json.dumps(line) + "\n" for line in kept).encode()))
    printed = " ".join(inferometer("merge", merged, "--out", "short", code=3).stdout.split())
    assert "[shard_missing] Of 2 shards, shard 1 (on " in printed
    assert "did not finish the accuracy phases" in printed


def test_rows_go_in_order_with_their_own_settings_and_without_their_truth():
    shared = {"temperature": 1, "top_p": 0.9, "top_k": 5, "min_tokens": 4, "ignore_eos": True}
    own = math(num_rows=3, repeats=2, max_tokens=77, extra_body={"temperature": 0, "top_k": None})
    settings = asking(own, **{"accuracy.concurrency": 1, "api.extra_body": shared, "api.streaming": False})
    with mock_server(parrot) as server:
        flags = ["--url", server.url, "--model", "mock-model", *STAGE]
        run(*flags, settings=settings)
    bodies = [request.body for request in server.requests]
    assert bodies[0].items() >= shared.items()
    fixed = {"model": "mock-model", "max_tokens": 77, "stream": False, "temperature": 0, "top_p": 0.9}
    prompts = [f"Twice {n} is \\boxed{{{2 * n}}}" for n in (0, 1, 2, 0, 1, 2)]
    assert bodies[6:] == [{**fixed, "messages": [{"role": "user", "content": text}]} for text in prompts]

    planned = inferometer("plan", *flags, *as_flags(settings), env={"HF_HUB_OFFLINE": "1"}).stdout
    lines = [json.loads(line) for line in planned.splitlines()]
    assert [line["body"] for line in lines if line["phase"] == "accuracy"] == bodies[6:]


def test_tool_calls_are_scored_reasoning_is_not_and_secrets_are_not_kept():
    def script(reply):
        call = {"type": "function", "function": {"name": "add", "arguments": '{"b": 2, "a": 1}'}}
        calls = [call] if reply.body["messages"][0]["content"] == "call" else []
        say(reply, content="key sk-very-secret", reasoning_content="add(a=1, b=2)", tool_calls=calls)

    path = write_rows(
        "calls.jsonl", ({"prompt": p, "ground_truth": "add(a=1, b=2)"} for p in ("call", "think"))
    )
    settings = asking({"path": path, "extractor": "function_call"}, **{"server.api_key": "sk-very-secret"})
    with mock_server(script) as server:
        result = run("--url", server.url, settings=settings)
    called, thought = replies(result.folder)
    assert (called["score"], called["tool_calls"][0]["name"], thought["score"]) == (1, "add", 0)
    assert scores(result.folder)["calls"]["counts"]["without_answer"] == 1
    assert "sk-very-secret" not in json.dumps([called, result.records])


def test_a_right_answer_that_is_also_a_secret_scores_as_right():
    rows = [{"prompt": answer, "ground_truth": "production"} for answer in ("production", "staging")]
    dataset = {"path": write_rows("stages.jsonl", rows)}
    with mock_server(parrot) as server:
        result = run(
            "--url", server.url, settings=asking(dataset, **{"api.headers": {"X-Env": "production"}})
        )
    assert [line["score"] for line in replies(result.folder)] == [1, 0]


def test_an_external_scorer_gets_the_replies_and_no_score(echo):
    path = write_rows("code.jsonl", [{"prompt": "So:\n```python\nprint(1)\n```", "question_id": "q7"}])
    dataset = {"path": path, "scorer": "external", "extractor": "python_code", "ground_truth": "question_id"}
    result = run("--url", echo, settings=asking(dataset))
    [line] = replies(result.folder)
    assert (line["answer"], line["ground_truth"], "score" in line) == ("print(1)", "q7", False)
    assert scores(result.folder)["code"]["score"] is results(result.folder)["average_accuracy"] is None
    assert "not scored here: give accuracy/replies.jsonl" in result.said


def test_a_saved_config_runs_again_and_moves_only_the_runs_own_files_aside(echo):
    folder = run("--url", echo, settings=asking(math())).folder
    (folder / "accuracy/notes.txt").write_text("mine")
    shutil.copy(folder / "config.yaml", "saved.yaml")
    assert "1 accuracy dataset" in inferometer("validate", "-c", "saved.yaml").stdout
    inferometer("-c", "saved.yaml", env={"HF_HUB_OFFLINE": "1"})
    assert scores(folder)["sums"]["score"] == scores(folder / "earlier-1")["sums"]["score"] == 0.75
    assert (folder / "accuracy/notes.txt").exists()


@pytest.mark.parametrize(
    ("last_row", "problem"),
    [
        ({"prompt": "a"}, 'no column "ground_truth"'),
        ({"prompt": "a", "ground_truth": None}, "is empty"),
        ({"other": "a", "ground_truth": "b"}, "no column holds a prompt"),
    ],
)
def test_a_bad_row_anywhere_stops_the_run_before_it_sends(last_row, problem):
    path = write_rows("long.jsonl", [{"prompt": "a", "ground_truth": "b"}] * 25_000 + [last_row])
    with mock_server() as server:
        result = run("--url", server.url, *STAGE, settings=asking({"path": path}), code=1)
    assert "long.jsonl:25001" in result.stderr
    assert problem in result.stderr
    assert not server.requests


@pytest.mark.parametrize(
    ("datasets", "more", "problem"),
    [
        ([{"path": "a", "min_score": 70}], {}, "the best string_match score is 1"),
        ([{"path": "a", "min_score": 1, "scorer": "external"}], {}, "cannot be checked"),
        ([{"path": "x/a.csv"}, {"path": "y/a.csv"}], {}, "has no name of its own"),
        ([{"path": "a", "extra_body": {"max_tokens": 5}}], {}, "write max_tokens beside its path"),
        ([{"path": "a", "extra_body": {"n": 2}}], {}, "must be 1"),
        ([{"path": "a"}], {"report.thresholds": ["error_rate < 1%"]}, "applies only to measured stages"),
        ([{"path": "a"}], {"api.type": "embeddings"}, "cannot score embeddings"),
    ],
)
def test_settings_that_cannot_work_are_refused(datasets, more, problem):
    flags = as_flags(asking(*datasets, **more))
    assert problem in inferometer("validate", "--server.type", "sim", *flags, code=1).stderr


def test_a_run_of_format_1_is_scored_again():
    inferometer("report", ROOT / "tests/fixtures/run-v1-accuracy", "--out", "again")
    assert results(Path("again")) == results(ROOT / "tests/fixtures/run-v1-accuracy")
    assert replies(Path("again")) == replies(ROOT / "tests/fixtures/run-v1-accuracy")
    assert scores(Path("again"))["sums"]["score"] == 0.75


def test_compare_finds_a_server_that_answers_worse():
    def scored(script, *flags, **keys):
        with mock_server(script) as server:
            settings = asking(math(name="a|b", **keys), **{"api.streaming": False})
            return run("--url", server.url, "--model", "mock-model", *flags, settings=settings).folder

    def broken(reply):
        say(reply, content="no idea")

    good, bad = scored(parrot), scored(broken)
    (change,) = json.loads(inferometer("compare", good, bad, "--format", "json", code=3).stdout)["changes"]
    assert (change["figure"], change["base"], change["new"]) == ("accuracy.a|b", 0.75, 0)
    # Newcombe's interval, from Wilson's for 15 of 20 (0.5313 to 0.8881) and for 0 of 20 (0 to 0.1611).
    assert (change["low"], change["high"]) == pytest.approx((-0.8881, -0.4783), abs=1e-3)
    assert "`accuracy.a/b`" in inferometer("compare", good, bad, "--markdown", code=3).stdout
    assert "better" in inferometer("compare", bad, good).stdout

    # A score does not stand in for a speed that was measured once, and scores of two kinds do not compare.
    measured = scored(parrot, *STAGE)
    assert "Nothing could be tested" in inferometer("compare", measured, good, code=1).stdout
    other = scored(parrot, *STAGE, scorer="rouge")
    assert "a|b is not compared" in inferometer("compare", measured, other, code=1).stdout
