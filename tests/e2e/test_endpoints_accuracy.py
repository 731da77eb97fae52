from pathlib import Path

import pytest
from support.accuracy import replies, scores, sums, write_rows
from support.endpoints import against, benchmark, numbered_rows
from support.mock_server import mock_server
from support.program import inferometer
from support.sim import simulator

MATH = "accuracy_config.eval_method=pass_at_1,accuracy_config.extractor=boxed_math_extractor"


def parrot(reply):
    reply.whole({"choices": [{"message": reply.body["messages"][-1], "finish_reason": "stop"}]})


@pytest.mark.parametrize(
    "load",
    [
        ["offline"],
        ["offline", "--api-type", "openai_completions"],
        ["online", "--load-pattern", "poisson", "--target-qps", 200, "--mode", "both"],
        ["online", "--load-pattern", "concurrency", "--concurrency", 3, "--warmup", "--warmup-salt"],
    ],
)
def test_an_accuracy_dataset_follows_the_measured_one_under_every_pattern(load):
    scored = f"acc:{sums(column='question')},{MATH},accuracy_config.num_repeats=2"
    with simulator("--mode", "echo", "--max-model-len", 4096) as sim:
        result = benchmark(*load, *against(sim, numbered_rows(5)), "--dataset", scored, "--duration", 0)
    assert result.summary["load_summary"]["count"] == 5
    expected = {
        "score": 0.75,
        "extractor": "BoxedMathExtractor",
        "ground_truth_column": "ground_truth",
        "unit_samples": 20,
        "num_repeats": 2,
        "total_samples": 40,
        "complete": True,
        "dataset_type": "accuracy",
    }
    assert scores(result.folder)["sums"].items() >= expected.items()


def test_mode_acc_sends_rows_in_order_one_at_a_time_with_their_own_settings():
    write_rows("quiz.jsonl", ({"q": f"Answer: {letter}", "right": "choice2"} for letter in "BCBA"))
    with mock_server(parrot) as server:
        Path("run.yaml").write_text(f"""
type: offline
model_params: {{name: mock-model, temperature: 1, top_p: 0.5}}
endpoint_config: {{endpoints: ["{server.url}"]}}
datasets:
  - {{path: not-read.jsonl}}
  - type: accuracy
    path: quiz.jsonl
    parser: {{prompt: q, ground_truth: right}}
    generation_config_override: {{temperature: 0, max_new_tokens: 9}}
    accuracy_config: {{eval_method: pass_at_1, extractor: abcd_extractor}}
""")
        result = benchmark("from-config", "-c", "run.yaml", "--accuracy-only")
    bodies = [request.body for request in server.requests]
    assert [body["messages"][0]["content"][-1] for body in bodies] == list("BCBA")
    assert (bodies[0]["temperature"], bodies[0]["top_p"], "ignore_eos" in bodies[0]) == (0, 0.5, False)
    assert bodies[0].get("max_completion_tokens", bodies[0].get("max_tokens")) == 9
    assert len({request.client_port for request in server.requests}) == server.peak == 1
    assert scores(result.folder)["quiz"]["score"] == 0.5


def test_a_small_offline_run_does_not_limit_the_accuracy_phase_and_its_drain_loses_samples():
    def script(reply):
        reply.hang() if "Twice" in reply.body["messages"][0]["content"] and reply.number > 1 else parrot(
            reply
        )

    with mock_server(script) as server:
        flags = [*against(server, numbered_rows(1)), "--dataset", f"acc:{sums(rows=3)},{MATH}"]
        result = benchmark("offline", *flags, "--duration", 0, "--accuracy-drain-timeout", 2)
    entry = scores(result.folder)["sums"]
    assert (entry["score"], entry["counts"]["cancelled"], entry["complete"]) == (
        pytest.approx(1 / 3),
        2,
        False,
    )


def test_a_mode_that_does_not_fit_the_datasets_is_named():
    with mock_server() as server:
        unscored = benchmark("offline", *against(server, numbered_rows(1)), "--mode", "both", "--duration", 0)
        unmeasured = benchmark("offline", *against(server, f"acc:{sums()},{MATH}"), code=2)
    assert "so nothing is scored" in unscored.stderr
    assert "add --mode acc" in unmeasured.stderr


def test_an_outside_evaluator_gets_the_replies():
    path = write_rows("code.jsonl", [{"prompt": "```python\npass\n```"}])
    with mock_server(parrot) as server:
        flags = against(server, f"acc:{path},accuracy_config.eval_method=code_bench_scorer")
        result = benchmark("offline", *flags, "--mode", "acc")
    assert "needs an outside evaluator" in result.stderr
    assert [line["answer"] for line in replies(result.folder)] == ["pass"]
    assert scores(result.folder)["code"]["score"] is None


@pytest.mark.parametrize(
    ("dataset", "problem"),
    [
        ("acc:sums.jsonl", "is needed for an accuracy dataset"),
        ("acc:sums.jsonl,accuracy_config.eval_method=vbench", "is vbench"),
        (f"acc:sums.jsonl,{MATH},accuracy_config.extras.speed=1", "is no setting of this eval_method"),
        (f"acc:sums.jsonl,{MATH},accuracy_config.ground_truth=gold", 'no column "gold"'),
        (f"sums.jsonl,{MATH}", "cannot score a performance dataset"),
        (f"acc:sums.jsonl,{MATH},name=performance", "give it another name"),
        ("sums.jsonl", "has no accuracy dataset"),
    ],
)
def test_what_cannot_be_scored_is_bad_input(dataset, problem):
    sums()
    with mock_server() as server:
        assert problem in benchmark("offline", *against(server, dataset), "--mode", "acc", code=2).stderr
    assert not server.requests


def test_the_saved_config_names_the_mode_that_repeats_the_run():
    with mock_server(parrot) as server:
        first = benchmark("offline", *against(server, f"acc:{sums()},{MATH}"), "--accuracy-only")
        saved = first.folder / "config.yaml"
        comment = saved.read_text().splitlines()[0]
        again = benchmark("from-config", "-c", saved, *comment.split()[-2:])
    assert comment.startswith("# ")
    assert comment.endswith("--mode acc")
    assert scores(again.folder)["sums"]["score"] == 0.75


def test_eval_names_a_command_that_gives_scores():
    words = inferometer("eval", "--dataset", "gpqa", code=2).stderr.partition("run benchmark ")[2].split()
    path = write_rows("echo.jsonl", [{"prompt": "yes", "ground_truth": "yes"}])
    with mock_server(parrot) as server:
        values = {"URL": server.url, "NAME": "mock-model"}
        result = benchmark(*(values.get(word, word.replace("PATH", path)) for word in words))
    assert scores(result.folder)["echo"]["score"] == 1
