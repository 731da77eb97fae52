"""The simulator's API, as OpenAI's own client sees it."""

import json
import signal
import subprocess
import time
import urllib.request
import zlib
from concurrent.futures import ThreadPoolExecutor
from ssl import create_default_context

import openai
import pytest
from support.program import inferometer
from support.sim import MODEL, simulator

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The client's, about completions.

EXACT = {"ignore_eos": True}
MESSAGES = [{"role": "user", "content": "one two three"}]
MS = 1_000_000


def client_of(sim):
    return openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0, timeout=30)


def complete(client, tokens, prompt="one two", **options):
    return client.completions.create(
        model=MODEL, prompt=prompt, max_tokens=tokens, extra_body=EXACT, **options
    )


@pytest.fixture(scope="module")
def client():
    with simulator("--max-model-len", 50_000, "--served-model-name", MODEL, "alias", model="hidden") as sim:
        yield client_of(sim)


def test_models_lists_the_served_names_and_the_context_length(client):
    assert [(m.id, m.max_model_len) for m in client.models.list()] == [(MODEL, 50_000), ("alias", 50_000)]


def test_a_streamed_completion_has_a_chunk_a_token_and_the_text_of_a_whole_one(client):
    *chunks, last = complete(client, 5, stream=True, stream_options={"include_usage": True})
    whole = complete(client, 5)
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * 4 + ["length"]
    assert [chunk.choices[0].text for chunk in chunks] == [" " + w for w in whole.choices[0].text.split()]
    assert last.choices == []
    assert last.usage.to_dict() == {"prompt_tokens": 2, "completion_tokens": 5, "total_tokens": 7}
    assert whole.usage == last.usage


def test_a_chat_opens_with_its_role_and_can_count_as_it_goes(client):
    request = {"model": MODEL, "messages": MESSAGES, "max_completion_tokens": 3, "extra_body": EXACT}
    usage = {"include_usage": True, "continuous_usage_stats": True}
    chunks = list(client.chat.completions.create(**request, stream=True, stream_options=usage))
    whole = client.chat.completions.create(**request)
    assert chunks[0].choices[0].delta.to_dict() == {"role": "assistant", "content": ""}
    assert [chunk.usage.completion_tokens for chunk in chunks] == [0, 1, 2, 3, 3]
    assert (
        "".join(chunk.choices[0].delta.content for chunk in chunks[:-1]) == whole.choices[0].message.content
    )
    assert (whole.object, chunks[0].object) == ("chat.completion", "chat.completion.chunk")
    assert whole.usage.prompt_tokens == 3


def test_usage_is_streamed_only_when_asked_for(client):
    assert [chunk.usage for chunk in complete(client, 2, stream=True)] == [None, None]


@pytest.mark.engine
@pytest.mark.parametrize("words", [3_000, 40_000])
def test_long_prompts_are_counted(client, words):
    assert complete(client, 1, " word" * words).usage.prompt_tokens == words


def test_errors_reach_the_client_with_their_field(client):
    with pytest.raises(openai.NotFoundError, match="`hidden` does not exist"):
        client.completions.create(model="hidden", prompt="a")
    with pytest.raises(openai.BadRequestError, match="maximum context length is 50000"):
        complete(client, 49_999, stream=True)
    with pytest.raises(openai.BadRequestError) as caught:
        complete(client, 1, logprobs=2)
    assert caught.value.param == "logprobs"


def test_the_seed_and_the_prompt_fix_the_text(client):
    text = complete(client, 9).choices[0].text
    assert complete(client, 9, "other").choices[0].text != text
    for seed, same in [(0, True), (1, False)]:
        with simulator("--seed", seed) as sim:
            assert (complete(client_of(sim), 9).choices[0].text == text) == same


@pytest.mark.engine
def test_the_log_shows_that_no_token_is_early_and_that_waiters_start_as_the_slot_frees():
    flags = ["--time-to-first-token", "50", "--inter-token-latency", "2500us", "--max-num-seqs", 1]
    with simulator(*flags) as sim, ThreadPoolExecutor(3) as pool:
        client = client_of(sim)
        before = time.monotonic_ns()
        ids = set(pool.map(lambda _: list(complete(client, 5, stream=True))[0].id, range(3)))
        after = time.monotonic_ns()
        log = sim.log()
    assert {entry["id"] for entry in log} == ids
    free = before
    for entry in log:
        assert before < entry["arrival_ns"]
        assert entry["admitted_ns"] == max(free, entry["arrival_ns"])
        assert entry["first_token_due_ns"] == entry["admitted_ns"] + 50 * MS
        assert len(entry["token_ns"]) == entry["output_tokens"] == 5
        for index, written in enumerate(entry["token_ns"]):
            assert entry["first_token_due_ns"] + index * 2_500_000 <= written < after
        free = entry["admitted_ns"] + 60 * MS


def test_a_full_queue_gives_503_until_a_disconnect_frees_the_slot():
    with simulator(
        "--inter-token-latency", "1m", "--max-num-seqs", 1, "--max-waiting-queue-length", 0
    ) as sim:
        client = client_of(sim)
        with complete(client, 2, stream=True) as stream:
            next(stream)
            with pytest.raises(openai.InternalServerError, match="503"):
                complete(client, 1)
        sim.log(at_least=2)
        complete(client, 1)
        outcomes = [(entry["status"], entry["aborted"], entry["output_tokens"]) for entry in sim.log()]
    assert outcomes == [(503, False, 0), (200, True, 1), (200, False, 1)]


def test_headers_come_before_the_first_token_and_an_interrupt_logs_the_open_request():
    body = json.dumps({"prompt": "a", "stream": True}).encode()
    with simulator("--time-to-first-token", "1h") as sim:
        request = urllib.request.Request(sim.url + "/v1/completions", body, {"X-Request-Id": "mine"})
        with urllib.request.urlopen(request, timeout=30) as reply:
            assert reply.headers.get_content_type() == "text/event-stream"
            sim.stop(signal.SIGINT)
        (entry,) = sim.log()
    assert (entry["request_id"], entry["body_crc32"], entry["aborted"]) == ("mine", zlib.crc32(body), True)


def test_https_on_localhost():
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    )
    subprocess.run([*make.split(), "-subj", "/CN=localhost"], check=True, capture_output=True)
    body = json.dumps({"prompt": " a" * 30_000, "max_tokens": 2000, "stream": True, **EXACT}).encode()
    with simulator("--ssl-certfile", "cert.pem", "--ssl-keyfile", "key.pem") as sim:
        url = sim.url.replace("127.0.0.1", "localhost") + "/v1/completions"
        with urllib.request.urlopen(
            url, body, 30, context=create_default_context(cafile="cert.pem")
        ) as reply:
            assert reply.read().count(b"data: ") == 2001


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--inter-token-latency", "fast"], 2, "250us, 12ms or 2s"),
        (["--max-num-seqs", 0], 2, "from 1 to"),
        (["--ssl-keyfile", "key.pem"], 2, "needs --ssl-certfile"),
        (["--ssl-certfile", "absent.pem"], 1, "absent.pem"),
        (["--token-log", "absent/log"], 1, "absent/log"),
    ],
)
def test_bad_flags_stop_it_before_it_prints_a_url(flags, code, message):
    result = inferometer("sim", "--model", "m", "--port", 0, *flags, code=code)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_port_in_use_is_named():
    with simulator() as sim:
        assert f":{sim.port}" in inferometer("sim", "--model", "m", "--port", sim.port, code=1).stderr


def test_a_log_that_cannot_be_written_fails_the_exit():
    with simulator("--token-log", "/dev/full") as sim:
        complete(client_of(sim), 1)
        sim.stop(code=1)
