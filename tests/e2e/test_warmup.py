import json
import os
import time

import pytest
from support.mock_server import mock_server, three_tokens
from support.plans import in_phase, planned
from support.runs import run

PIXEL = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
LOADS = {
    "rate": ["--rate", 20, "--duration", 1],
    "closed": ["--concurrency", 2, "--requests", 20],
    "trace": ["--trace", "builtin:azure-conv", "--duration", 6],
}


@pytest.mark.parametrize("load", LOADS)
def test_the_measured_requests_are_the_same_with_a_warm_up(load):
    with_warmup = planned(*LOADS[load], "--load.warmup.num_requests", 30)
    assert [request["phase"] for request in with_warmup[:31]] == ["warmup"] * 30 + ["measure"]
    assert with_warmup[30:] == planned(*LOADS[load])


@pytest.mark.parametrize(("load", "least", "most"), [("rate", 300, 300), ("trace", 10, 15)])
def test_a_timed_warm_up_keeps_the_first_stages_pace(load, least, most):
    times = [r["due_s"] for r in in_phase(planned(*LOADS[load], "--load.warmup.duration", 15), "warmup")]
    assert least <= len(times) <= most
    assert times == sorted(times)
    assert 11 < times[-1] <= 15


def leading(body):
    """What a server's prefix cache sees first."""
    if "prompt" in body:
        return body["prompt"]
    content = body["messages"][0]["content"]
    return content if isinstance(content, str) else json.dumps(content[0].get("text", content[0]))


@pytest.mark.parametrize(
    ("api", "row"),
    [
        ("completion", {"prompt": "Name a moon of Jupiter, and say why you chose it."}),
        ("completion", {"input_tokens": list(range(300, 340))}),
        (
            "chat",
            {"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]},
        ),
        (
            "chat",
            {"messages": [{"role": "user", "content": [PIXEL, {"type": "text", "text": "What is it?"}]}]},
        ),
        ("chat", {"messages": [{"role": "user", "content": [PIXEL]}]}),
    ],
)
def test_salt_sets_every_shape_of_prompt_apart_from_its_start(tmp_path, api, row):
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    flags = ["--dataset", tmp_path / "rows.jsonl", "--api.type", api, *LOADS["closed"]]
    requests = planned(*flags, "--load.warmup.num_requests", 50)
    starts = sorted(leading(request["body"]) for request in requests[:51])
    assert all(len(os.path.commonprefix(pair)) < 6 for pair in zip(starts, starts[1:], strict=False))
    assert requests[50:] == planned(*flags)

    measured = [leading(request["body"])[:8] for request in planned(*flags, "--data.salt", "true")]
    assert len({str(start) for start in [*measured, *(start[:8] for start in starts)]}) == 71


def test_salted_token_ids_all_differ_without_the_models_tokenizer(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"input_tokens": [300, 301]}')
    flags = ["--dataset", tmp_path / "rows.jsonl", "--api.type", "completion", "--data.salt", "true"]
    requests = planned(*flags, "--concurrency", 1, "--requests", 2000)
    assert len({tuple(request["body"]["prompt"]) for request in requests}) == 2000


def test_a_bad_row_that_the_warm_up_meets_stops_the_run(tmp_path):
    # The check before the run reads only the first 200 rows.
    (tmp_path / "rows.jsonl").write_text('{"prompt": "Hello"}\n' * 250 + '{"prompt": 5]}\n')
    with mock_server() as server:
        flags = [
            "--url",
            server.url,
            "--dataset",
            tmp_path / "rows.jsonl",
            "--concurrency",
            2,
            "--requests",
            2,
        ]
        result = run(*flags, "--load.warmup.num_requests", 300, code=1)
    assert "rows.jsonl:251" in result.stderr


def test_without_salt_the_warm_up_sends_the_measured_prompts():
    requests = planned(*LOADS["closed"], settings={"load.warmup": {"num_requests": 5, "salt": False}})
    assert [r["body"] for r in requests[:5]] == [r["body"] for r in requests[5:10]]


def warmed(server, **warmup):
    return run("--url", server.url, "--concurrency", 2, "--requests", 4, settings={"load.warmup": warmup})


def phases(result):
    return [
        [record for record in result.records if record["phase"] == phase] for phase in ("warmup", "measure")
    ]


@pytest.mark.engine
def test_measuring_waits_for_the_warm_up_and_leaves_it_out_of_every_figure():
    def cold_at_first(reply):
        if reply.number < 3:
            time.sleep(1)
            reply.whole(b"loading", status=503)
        else:
            three_tokens(reply)

    with mock_server(cold_at_first) as server:
        result = warmed(server, num_requests=3)
    warmup, measured = phases(result)
    assert max(record["end_ns"] for record in warmup) < min(record["start_ns"] for record in measured)
    summary = result.summary
    assert (summary["load_summary"]["count"], summary["failures"]["count"]) == (4, 0)
    span_ns = max(r["end_ns"] for r in measured) - min(r["start_ns"] for r in measured)
    assert summary["benchmark_time_seconds"] == pytest.approx(span_ns / 1e9)


@pytest.mark.engine
@pytest.mark.parametrize("wait", [{"drain": False}, {"drain_timeout": 0.2}])
def test_replies_that_outlast_the_drain_hold_no_slot_and_enter_no_figure(wait):
    def first_two_are_late(reply):
        if reply.number == 0:
            reply.hang()
            return
        if reply.number == 1:
            reply.server.wait_for_requests(4)
        three_tokens(reply)

    with mock_server(first_two_are_late) as server:
        result = warmed(server, num_requests=2, **wait)
    assert len(phases(result)[0]) == 2
    assert "cancelled" in [record["outcome"] for record in phases(result)[0]]
    assert (result.summary["successes"]["count"], result.summary["load_summary"]["cancelled"]) == (4, 0)


@pytest.mark.engine
def test_a_timed_closed_loop_warm_up_ends():
    with mock_server() as server:
        warmup, measured = phases(warmed(server, duration=0.3))
    assert len(warmup) >= 2
    assert measured[0]["due_ns"] - warmup[0]["due_ns"] >= 0.3e9
