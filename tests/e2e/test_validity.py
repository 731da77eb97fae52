"""The verdict on real runs. A busy machine may add a reason of its own, so most tests look for only one."""

import re
import resource
import signal
import time

import pytest
from support.generated import train_byte_fallback_bpe
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import OFFLINE, Run, new_folder, run, running
from support.sim import simulator

FORTY = ("--concurrency", 8, "--requests", 40)
EVEN = ("--load.arrival", "even")


def reasons(result):
    return {reason["code"]: reason["message"] for reason in result.summary["validity"]["reasons"]}


def verdict(result):
    return result.summary["validity"]["verdict"]


def assert_flagged(result, code, words):
    """In the summary, in the stage's file, and beside the figures."""
    assert words in reasons(result)[code]
    assert result.report("stage_0")["validity"] == result.summary["validity"]
    assert verdict(result) != "valid"
    assert re.search(rf"Verdict {'Invalid' if verdict(result) == 'invalid' else 'Usable'}", result.said)
    assert f"[{code}] {reasons(result)[code]}" in result.said


def paced(tokens=3, **usage):
    def script(reply):
        reply.start_stream()
        for _ in range(tokens):
            time.sleep(0.01)
            reply.token(" word")
        reply.conclude(completion_tokens=tokens, **usage)

    return script


@pytest.mark.parametrize("load", [("--rate", 40, "--duration", 1), ("--concurrency", 8, "--requests", 32)])
def test_a_healthy_run_is_valid(load):
    # Beside so long a wait, the milliseconds that a busy machine adds are no reason for a warning.
    with simulator("--time-to-first-token", "500ms", "--inter-token-latency", "25ms") as server:
        result = run("--url", server.url, *load, "--output-len", 8, "--strict")
    assert result.summary["validity"] == {"verdict": "valid", "reasons": []}
    assert re.search(r"^Verdict +Valid:", result.stdout, re.MULTILINE)
    assert "from planned start" not in result.said


def test_a_client_frozen_for_a_second_is_invalid_and_latency_from_due_shows_it():
    flags = ("--rate", 50, "--duration", 2, "--output-len", 3, *EVEN, "--strict")
    with mock_server(paced()) as server, running("--url", server.url, *flags) as (process, result):
        server.wait_for_requests(5)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.05)
        process.send_signal(signal.SIGCONT)
    assert (process.returncode, verdict(result)) == (3, "invalid")
    assert_flagged(result, "client_late", "did not get the load asked for")
    assert "overloaded" not in reasons(result)
    successes = result.summary["successes"]
    assert successes["count"] == 100
    for metric in ("time_to_first_token", "request_latency"):
        assert successes["latency_from_due"][metric]["max"] >= 1
    assert successes["latency"]["time_to_first_token"]["p90"] < 1
    assert re.search(r"^Latency from planned start .* \d,\d{3} +100$", result.stdout, re.MULTILINE)


def test_a_cap_that_holds_requests_back_is_blamed():
    flags = ("--rate", 200, "--duration", 0.125, "--output-len", 3, "--load.worker_max_concurrency", 1, *EVEN)
    with mock_server(paced()) as server:
        result = run("--url", server.url, *flags, code=3)
    assert verdict(result) == "invalid"
    assert_flagged(result, "capped", "load.worker_max_concurrency")
    assert result.summary["load_summary"]["held"] >= 20
    assert "1 at most" in result.said


def test_a_client_without_descriptors_does_not_blame_the_server():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    result = Run(new_folder())
    flags = ("--rate", 1000, "--duration", 0.1, "--load.connect_timeout", 0.3, "--load.num_workers", 1)
    with simulator("--time-to-first-token", "1500ms") as server:
        flags += ("--url", server.url, "--output-len", 1, "--out", result.folder)
        result.stdout = inferometer(*flags, env=OFFLINE, preexec_fn=few_descriptors, code=3).stdout
    assert verdict(result) == "invalid"
    assert_flagged(result, "client_out_of_sockets", "ulimit -n")
    assert "many_failures" not in reasons(result)
    failures = result.summary["failures"]
    assert failures["by_label"]["Client Limit"]["count"] == failures["client_limit"] > 0
    assert result.summary["load_summary"]["lacked_socket"] >= failures["client_limit"]


@pytest.mark.parametrize(
    ("one_in", "strict", "expected", "code"),
    [(20, [], "warning", 0), (4, ["--no-strict"], "invalid", 0), (4, [], "invalid", 3)],
)
def test_failures_lower_the_verdict_and_strict_fails_only_an_invalid_run(one_in, strict, expected, code):
    def fail_some(reply):
        three_tokens(reply) if reply.number % one_in else reply.whole({"message": "no"}, status=500)

    with mock_server(fail_some) as server:
        result = run("--url", server.url, *FORTY, *strict, code=code)
    assert verdict(result) == expected
    assert_flagged(result, "many_failures", f"{40 // one_in} of 40 requests failed")


def test_too_few_samples_are_marked():
    with mock_server(paced()) as server:
        result = run("--url", server.url, "--concurrency", 5, "--requests", 5, "--output-len", 3)
    assert_flagged(result, "few_samples", "Only 5 requests")
    assert {"p95", "p99"} <= set(result.summary["samples"]["request_latency"]["thin_percentiles"])


def test_short_outputs_count_only_if_full_ones_were_asked_for():
    flags = (*FORTY, "--output-len", 12)
    with mock_server(paced()) as server:
        assert_flagged(run("--url", server.url, *flags), "short_outputs", "75% fewer tokens")
        assert "short_outputs" not in reasons(
            run("--url", server.url, *flags, "--server.ignore_eos", "false")
        )


def test_a_growing_queue_is_an_overload():
    with simulator("--max-num-seqs", 1, "--time-to-first-token", "40ms") as server:
        result = run("--url", server.url, "--rate", 80, "--duration", 0.5, "--output-len", 1, *EVEN)
    assert_flagged(result, "overloaded", "Lower the rate")


def test_a_stream_that_comes_all_at_once_is_buffered():
    def buffer(reply):
        time.sleep(0.2)
        reply.start_stream()
        reply.raw(b'data: {"choices": [{"text": " word"}]}\n\n' * 10)
        reply.conclude(completion_tokens=10)

    with mock_server(buffer) as server:
        result = run("--url", server.url, "--concurrency", 20, "--requests", 20, "--output-len", 10)
    assert_flagged(result, "chunks_buffered", "ITL says little")


def test_whole_replies_to_a_streaming_request_are_explained():
    whole = {"choices": [{"text": "a b c", "finish_reason": "length"}], "usage": {"completion_tokens": 3}}
    with mock_server(lambda reply: reply.whole(whole)) as server:
        result = run("--url", server.url, *FORTY, "--output-len", 3)
    assert_flagged(result, "not_streamed", "40 of 40 requests came whole")
    assert result.summary["successes"]["latency"]["time_to_first_token"] is None


def test_cache_hits_count_only_where_the_workload_does_not_imply_them(tmp_path):
    prompts = tmp_path / "prompts.txt"
    prompts.write_text("the same prompt again and again\n")
    same = tmp_path / "same.txt"
    same.write_text(prompts.read_text() * 40)
    with mock_server(paced(prompt_tokens=100, prompt_tokens_details={"cached_tokens": 82})) as server:
        flags = ("--url", server.url, *FORTY, "--output-len", 3, "--api.type", "completion")
        cold = run(*flags, "--input-len", 100, code=3)
        cycled = run(*flags, "--dataset", prompts, "--cache", "keep")
        shared = run(*flags, "--dataset", same)
    assert verdict(cold) == "invalid"
    assert_flagged(cold, "cache_hits", "82% of the prompt tokens where the workload implies 0%")
    assert (verdict(cycled), "cache_hits" in reasons(cycled)) == ("warning", True)
    assert "cache_hits" not in reasons(shared)
    assert cycled.summary["workload"]["repeated_prompts"] == {"count": 39, "percentage": 97.5, "exact": True}


def test_the_prefixes_that_a_trace_shares_are_meant_to_hit_the_cache(tmp_path):
    trace = tmp_path / "trace.jsonl"
    trace.write_text('{"timestamp": 0, "input_length": 100, "output_length": 3, "hash_ids": [1]}\n' * 3)
    with mock_server(paced(prompt_tokens=100, prompt_tokens_details={"cached_tokens": 82})) as server:
        assert "cache_hits" not in reasons(run("--url", server.url, "--trace", trace))


def test_counts_that_disagree_point_at_the_tokenizer(tmp_path):
    tokenizer = train_byte_fallback_bpe(tmp_path / "bpe.json", split_words=True)
    with mock_server(paced(prompt_tokens=150)) as server:
        result = run("--url", server.url, *FORTY, "--input-len", 100, "--tokenizer", tokenizer)
    assert_flagged(result, "token_count_mismatch", "of prompts differ by 48%")
