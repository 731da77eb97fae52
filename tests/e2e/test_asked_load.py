"""The load that goes out is the one that was asked for, with no default or file shape in its way."""

import json
import random
import statistics
from pathlib import Path

import pytest
from support.mock_server import mock_server
from support.plans import planned
from support.program import inferometer
from support.runs import OFFLINE, as_flags, run


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def refusal(*flags, settings=None):
    return inferometer(
        "plan", "--server.type", "sim", *flags, *as_flags(settings), code=1, env=OFFLINE
    ).stderr


def limits(requests):
    return [request["body"]["max_tokens"] for request in requests]


def test_a_file_with_only_a_server_and_a_load_sends_what_the_url_alone_does():
    with mock_server() as server:
        Path("a.yaml").write_text(
            f"server: {{base_url: '{server.url}'}}\nload: {{stages: [{{rate: 20, duration: 0.2}}]}}"
        )
        from_file = run("-c", "a.yaml", "--seed", 1, "--cache", "keep", "--no-strict")
        run(
            "--url",
            server.url,
            "--rate",
            20,
            "--duration",
            0.2,
            "--seed",
            1,
            "--cache",
            "keep",
            "--no-strict",
        )
    bodies = [json.dumps(request.body) for request in server.requests]
    assert sorted(bodies[:4]) == sorted(bodies[4:])
    first = server.requests[0].body
    assert (first["stream"], first["max_tokens"], len(first["prompt"].split())) == (True, 64, 128)
    assert (
        "random prompts of 128 tokens, 64 out; streamed, 20 a second, for about 0.2 s\n" in from_file.stderr
    )


@pytest.mark.parametrize(
    ("settings", "summary"),
    [
        (
            {"load.type": "concurrent", "load.stages": [{"concurrency_level": 2, "num_requests": 2}]},
            "; streamed, 2 at a time\n",
        ),
        (
            {
                "api.streaming": False,
                "load.interval": 0.1,
                "load.stages": [{"rate": 10, "duration": 0.1}, {"rate": 20, "duration": 0.2}],
            },
            "; not streamed, 10 to 20 a second in 2 stages, for about 0.4 s\n",
        ),
    ],
)
def test_a_run_starts_by_saying_its_load_and_length(settings, summary):
    assert summary in run("--server.type", "sim", "--output-len", 2, "--no-strict", settings=settings).stderr


@pytest.mark.parametrize(
    ("distribution", "mean"),
    [
        ({"mean": 4000}, 4000),
        ({"mean": 4000, "type": "poisson"}, 4000),
        ({"mean": 900, "std_dev": 600, "type": "lognormal"}, 900),
        ({"mean": 50}, 50),
        ({"mean": 4, "std_dev": 1}, 4),
        ({"min": 2000, "max": 4000}, 3000),
    ],
)
def test_no_default_moves_a_distributions_mean(distribution, mean):
    requests = planned(
        "--requests", 2000, "--input-len", 8, settings={"data.output_distribution": distribution}
    )
    assert statistics.mean(limits(requests)) == pytest.approx(mean, rel=0.04)


def test_a_dataset_is_filtered_only_by_the_bounds_that_are_written():
    rows = save("rows.jsonl", [{"prompt": "the " * n + "end", "max_tokens": n} for n in (2, 50, 3000)])
    flags = ("--dataset", rows, "--requests", 2)
    assert limits(planned(*flags, settings={"data.input_distribution.min": 20})) == [50, 3000]
    assert limits(planned(*flags, settings={"data.output_distribution.max": 100})) == [2, 50]


@pytest.mark.parametrize(
    ("reply", "tokens"),
    [("今天天气很好我们一起去公园散步", 15), ("きょうはいいてんきです", 11), ("Сегодня хорошая погода", 8)],
)
def test_without_a_tokenizer_a_reply_in_another_script_has_about_its_real_length(reply, tokens):
    rows = save("rows.jsonl", [{"prompt": "?", "reply": reply}])
    assert limits(planned("--dataset", rows, "--requests", 1)) == [tokens]


def write_log(layout, seconds):
    rows = [{"time_s": time, "prompt": f"at {time}", "max_tokens": 5} for time in seconds]
    texts = {
        "jsonl": "".join(json.dumps(row) + "\n" for row in rows),
        "json": json.dumps(rows),
        "csv": "time_s,prompt,max_tokens\n" + "".join(f'{time},"at\n{time}",5\n' for time in seconds),
    }
    Path(f"log.{layout}").write_text(texts[layout])
    return ("--dataset", f"log.{layout}", "--trace", f"./log.{layout}", "--cache", "keep")


def times_and_bodies(requests):
    return [(r["due_s"], int(r["body"]["messages"][0]["content"].split()[-1])) for r in requests]


@pytest.mark.parametrize("layout", ["jsonl", "json", "csv"])
def test_each_request_of_an_unsorted_log_goes_out_at_its_own_time(layout):
    flags = write_log(layout, random.Random(1).sample(range(30), 30))
    assert times_and_bodies(planned(*flags)) == [(time, time) for time in range(30)]
    window = {"load.trace.start": 10, "load.trace.duration": 3, "load.stages": [{}, {}]}
    assert times_and_bodies(planned(*flags, settings=window)) == [(0, 10), (1, 11), (2, 12)] * 2
    assert "other rows' times" in refusal(*flags, "--data.shuffle", "true")


def test_a_row_of_a_log_that_is_left_out_takes_its_time_with_it():
    rows = [{"time_s": time, "prompt": f"at {time}", "max_tokens": 5} for time in (4, 3, 2, 1, 0)]
    rows[1]["prompt"] = "the " * 500
    rows[3]["max_tokens"] = "many"
    log = save("log.jsonl", rows)
    settings = {"server.max_model_len": 100, "data.overflow": "skip", "data.bad_rows": "skip"}
    requests = planned("--dataset", log, "--trace", log, "--cache", "keep", settings=settings)
    assert times_and_bodies(requests) == [(0, 0), (2, 2), (4, 4)]


SKIPPING = {"server.max_model_len": 108, "data.overflow": "skip", "load.arrival": "even"}


def test_skipping_long_requests_keeps_the_rate():
    lengths = {"data.output_distribution": {"type": "uniform", "min": 1, "max": 400}}
    requests = planned("--rate", 200, "--duration", 1, "--input-len", 8, settings=SKIPPING | lengths)
    assert [request["due_s"] for request in requests] == pytest.approx([i / 200 for i in range(200)])
    assert max(limits(requests)) <= 100


def test_skipping_rows_of_a_trace_of_lengths_keeps_the_rate_and_repeats_none():
    trace = save("lengths.jsonl", [{"input_length": 8, "output_length": 10 * i} for i in range(40, 0, -1)])
    requests = planned("--rate", 200, "--requests", 40, "--data.trace.file", trace, settings=SKIPPING)
    assert [request["due_s"] for request in requests] == pytest.approx([i / 200 for i in range(10)])
    assert limits(requests) == list(range(100, 0, -10))


def test_a_trace_gives_the_lengths_that_no_flag_does():
    rows = [{"timestamp": 500 * i, "input_length": 20 + i, "hash_ids": [i]} for i in range(3)]
    rows[1]["output_length"] = 7
    trace = save("trace.jsonl", rows)

    def lengths(*flags):
        requests = planned("--trace", trace, "--cache", "keep", *flags)
        assert [request["due_s"] for request in requests] == [0, 0.5, 1]
        return [(len(r["body"]["prompt"].split()), r["body"]["max_tokens"]) for r in requests]

    assert lengths() == [(20, 256), (21, 7), (22, 256)]
    assert lengths("--output-len", 16) == [(20, 16), (21, 16), (22, 16)]
    assert lengths("--input-len", 8) == [(8, 256), (8, 7), (8, 256)]
    assert lengths("--input-len", 8, "--output-len", 16) == [(8, 16)] * 3


def test_a_column_that_could_be_the_output_length_is_not_passed_over():
    Path("trace.csv").write_text("time_s,input_length,gen\n0,20,900\n1,30,800\n")
    assert "no output_length column among: time_s, input_length, gen" in refusal("--trace", "trace.csv")
    assert limits(planned("--trace", "trace.csv", "--output-len", 16)) == [16, 16]
    Path("trace.csv").write_text("time_s,input_length,note\n0,20,checked\n")
    assert limits(planned("--trace", "trace.csv")) == [256]


def test_a_replay_with_a_gap_of_years_is_refused_at_that_row():
    Path("trace.csv").write_text("time,isl,osl\n2021-05-13 10:00:00,9,9\n2024-05-13 10:00:00,9,9\n")
    assert "trace.csv:3: error: the replay would wait 1,096 days" in refusal("--trace", "trace.csv")
    assert len(planned("--trace", "trace.csv", "--duration", 60)) == 1


@pytest.mark.parametrize(
    "drawn",
    [
        {"type": "fixed", "mean": 10**9},
        {"mean": 90_000, "std_dev": 20_000},
        {"type": "lognormal", "mean": 5000, "std_dev": 20_000},
    ],
)
def test_turns_that_can_pass_the_limit_are_refused(drawn):
    turns = {"turns_per_conversation": drawn}
    settings = {"data.type": "conversation_replay", "data.conversation_replay": turns}
    assert "over the limit of 100,000 turns" in refusal(settings=settings)
