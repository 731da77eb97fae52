"""Delays, the prefix cache and the batching model, through HTTP. Times are the simulator's own deadlines."""

import json
import signal
import time
from statistics import median

import pytest
from support.program import inferometer
from support.runs import run
from support.sim import simulator
from support.sim_metrics import begin, eventually, metrics, post

H100 = ["--profile", "llama-3.1-8b-h100"]
PROMPT = list(range(300, 400))


def prefill_ms(entry):
    return (entry["first_token_due_ns"] - entry["admitted_ns"]) / 1e6


def cached(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def events(reply):
    with reply:
        return [json.loads(line[6:]) for line in reply if line.startswith(b"data: {")]


def test_a_prefill_costs_its_uncached_tokens_and_a_remote_one_its_transfer():
    flags = ["--prefill-overhead", "3ms", "--prefill-time-per-token", "100us", "--enable-kvcache"]
    with simulator(*flags, "--block-size", 32, "--kv-cache-transfer-latency", "7ms") as sim:
        hits = [cached(post(sim, prompt=PROMPT, **more)) for more in ({}, {"n": 2}, {"cache_salt": "mine"})]
        post(sim, prompt=PROMPT, kv_transfer_params={"do_remote_prefill": True})
        assert hits == [0, 96, 0]
        assert metrics(sim)["prefix_cache_queries_total"] == 500
        assert [prefill_ms(entry) for entry in sim.log()] == pytest.approx([13, 3.4, 13, 7])


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_is_turned_away_without_room_or_enough_hits(stream):
    with simulator("--enable-kvcache", "--kv-cache-size", 6, "--global-cache-hit-threshold", 0.5) as sim:
        with pytest.raises(OSError, match="500") as refused:
            begin(sim, prompt=PROMPT * 2, stream=stream, cache_hit_threshold=0)
        refused.value.close()
        [reply] = events(begin(sim, prompt=PROMPT, stream=True)) if stream else [post(sim, prompt=PROMPT)]
        assert (reply["choices"][0]["text"], reply["choices"][0]["finish_reason"]) == ("", "cache_threshold")
        post(sim, prompt=PROMPT, cache_hit_threshold=0)
        assert post(sim, prompt=PROMPT)["usage"]["completion_tokens"] == 16


@pytest.mark.parametrize("places", [1, 2])
def test_adapters_take_turns_for_their_places_and_share_no_blocks(places):
    flags = ["--lora-modules", "a=/a", "b=/b", "--max-loras", places]
    with simulator(*H100, *flags) as sim:
        with begin(sim, model="a", prompt=PROMPT, max_tokens=100_000, stream=True):
            other = begin(sim, model="b", prompt=PROMPT, max_tokens=100_000, stream=True)
            running, waiting = ("a", "b") if places == 1 else ("a,b", "")
            labels = (
                f'max_lora="{places}",running_lora_adapters="{running}",waiting_lora_adapters="{waiting}"'
            )
            eventually(lambda: f"lora_requests_info{{{labels}}}" in metrics(sim))
        with other:
            assert other.readline().startswith(b"data: {")
        assert [cached(post(sim, prompt=PROMPT, model=name)) for name in (sim.model, "a")] == [0, 96]


def test_a_conversations_next_turn_finds_the_last_reply_cached():
    messages = [{"role": "user", "content": "one two three four five"}]
    with simulator(*H100) as sim:
        first = post(sim, "/v1/chat/completions", messages=messages, max_tokens=45)
        messages += [first["choices"][0]["message"], {"role": "user", "content": "go on"}]
        assert [
            cached(first),
            cached(post(sim, "/v1/chat/completions", messages=messages, max_tokens=1)),
        ] == [0, 48]


def test_an_unsalted_warm_up_flatters_the_ttft_and_a_salted_one_does_not():
    def ttft_ms(settings):
        with simulator(*H100) as sim:
            load = ["--concurrency", 1, "--requests", 5, "--input-len", 4000, "--output-len", 2, "--seed", 1]
            result = run("--url", sim.url, *load, settings=settings)
            hits = [r["usage"]["cached_tokens"] for r in result.records if r["phase"] == "measure"]
            return median(map(prefill_ms, sim.log()[-5:])), min(hits)

    cold, _ = ttft_ms({})
    assert ttft_ms({"load.warmup.num_requests": 5}) == (cold, 0)
    flattered, hits = ttft_ms({"load.warmup.num_requests": 5, "load.warmup.salt": False})
    assert hits > 3900
    assert flattered < cold / 10


def test_too_little_memory_preempts_and_every_reply_still_ends():
    with simulator(*H100, "--kv-cache-size", 12) as sim:
        reply = post(sim, prompt=[[5] * 30, [6] * 30, [7] * 30], max_tokens=60)
        assert reply["usage"]["completion_tokens"] == 180
        assert metrics(sim)["num_preemptions_total"] > 0
        with pytest.raises(OSError, match="400") as refused:
            post(sim, prompt=PROMPT, max_tokens=100)
        with refused.value as reply:
            assert b"maximum context length is 192" in reply.read()


def test_speculation_sends_several_tokens_an_event():
    with simulator(*H100, "--draft-tokens", 3, "--draft-acceptance", 1) as sim:
        chunks = events(begin(sim, prompt="one", max_tokens=13, stream=True))
        assert [len(chunk["choices"][0]["text"].split()) for chunk in chunks] == [1, 4, 4, 4]
        assert metrics(sim)["spec_decode_num_accepted_tokens_total"] == 9


def test_it_says_so_when_it_falls_behind(capfd):
    with (
        simulator("--inter-token-latency", "1ms") as sim,
        begin(sim, prompt="a", max_tokens=50_000, stream=True),
    ):
        sim.process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        sim.process.send_signal(signal.SIGCONT)
        eventually(lambda: "falling behind" in capfd.readouterr().err)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ([*H100, "--inter-token-latency", "5ms"], 2, "--inter-token-latency does not apply with --profile"),
        ([*H100, "--max-model-len", 1_000_000], 1, "does not fit the profile's KV cache"),
        (["--profile", "h200"], 1, "the built-in ones are llama-3.1-8b-h100"),
        (["--time-to-first-token", 10, "--time-to-first-token-std-dev", 4], 2, "at most 30%"),
        (["--profile", "llama-3.2-1b-h100", "--bunch-tokens=false"], 2, "does not apply with --profile"),
        (["--time-factor-under-load", "nan"], 2, "not a number from 1"),
        (["--block-size", 24], 2, "8, 16, 32, 64 or 128"),
        (["--max-loras", 3, "--max-cpu-loras", 2], 2, "below --max-loras"),
        (["--draft-tokens", 2], 2, "need --profile"),
    ],
)
def test_flags_that_cannot_hold_are_refused(flags, code, message):
    assert message in inferometer("sim", "--model", "m", "--port", 0, *flags, code=code, timeout=20).stderr
