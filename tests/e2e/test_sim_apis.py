"""The simulator's other APIs and modes, as seen by their makers' clients, which check each reply."""

import json
import math
import urllib.request

import anthropic
import openai
import pytest
from support.sim import MODEL, simulator

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

EXACT = {"ignore_eos": True}
STRICT = {"api_key": "none", "max_retries": 0, "timeout": 30, "_strict_response_validation": True}
PICTURE = "data:image/png;base64,AAAA"


@pytest.fixture(scope="module")
def sim():
    with simulator("--default-embedding-dimensions", 12) as running:
        yield running


@pytest.fixture(scope="module")
def gpt(sim):
    return openai.OpenAI(base_url=sim.url + "/v1", **STRICT)


@pytest.fixture(scope="module")
def claude(sim):
    return anthropic.Anthropic(base_url=sim.url, **STRICT)


def post(sim, path, body):
    with urllib.request.urlopen(sim.url + path, json.dumps(body).encode(), 30) as reply:
        return reply.read().decode()


def test_anthropic_messages_streamed_and_whole(claude):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    messages = [{"role": "user", "content": [picture, {"type": "text", "text": "one two"}]}]
    request = {"model": MODEL, "system": "zero", "messages": messages, "max_tokens": 4, "extra_body": EXACT}
    whole = claude.messages.create(**request)
    with claude.messages.stream(**request) as stream:
        texts = list(stream.text_stream)
        streamed = stream.get_final_message()
    assert len(texts) == 4
    for message in whole, streamed:
        assert [block.text for block in message.content] == ["".join(texts)]
        assert (message.stop_reason, message.usage.input_tokens, message.usage.output_tokens) == (
            "max_tokens",
            3,
            4,
        )


def test_anthropic_takes_a_history_of_tool_use(claude):
    messages = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "one two"}]},
    ]
    tools = [{"name": "f", "input_schema": {"type": "object"}}]
    reply = claude.messages.create(
        model=MODEL, messages=messages, tools=tools, max_tokens=10, extra_body=EXACT
    )
    assert (reply.stop_reason, reply.usage.input_tokens) == ("max_tokens", 3)


def test_anthropic_errors_have_its_shape(claude):
    request = {"messages": [{"role": "user", "content": "a"}], "max_tokens": 4}
    with pytest.raises(anthropic.NotFoundError) as caught:
        claude.messages.create(model="other", **request)
    assert caught.value.body["error"]["type"] == "not_found_error"
    fault = {"X-Return-Error": "error_event"}
    with pytest.raises(anthropic.APIStatusError, match="simulated"):
        list(claude.messages.create(model=MODEL, **request, stream=True, extra_headers=fault))


@pytest.mark.parametrize(("extra", "status"), [(EXACT, "incomplete"), ({}, "completed")])
def test_responses_streamed_and_whole(gpt, extra, status):
    content = [{"type": "input_text", "text": "one two"}, {"type": "input_image", "image_url": PICTURE}]
    request = {"model": MODEL, "instructions": "zero", "input": [{"role": "user", "content": content}]}
    request |= {"max_output_tokens": 30, "extra_body": extra}
    whole = gpt.responses.create(**request)
    with gpt.responses.stream(**request) as stream:
        events = list(stream)
        streamed = stream.get_final_response()
    texts = [event.delta for event in events if event.type == "response.output_text.delta"]
    assert [event.sequence_number for event in events] == list(range(len(texts) + 8))
    for response in whole, streamed:
        assert (response.status, response.output_text) == (status, "".join(texts))
        assert (response.usage.input_tokens, response.usage.output_tokens) == (3, len(texts))


def test_embeddings_are_unit_vectors_that_follow_from_their_input(gpt):
    floats = gpt.embeddings.create(
        model=MODEL, input=["one two", "three", "one two"], encoding_format="float"
    )
    first, second, third = (item.embedding for item in floats.data)
    assert first == third != second
    assert (len(first), math.hypot(*first), floats.usage.prompt_tokens) == (12, pytest.approx(1), 5)
    lenient = openai.OpenAI(base_url=gpt.base_url, api_key="none")  # Its own schema has no base64.
    assert lenient.embeddings.create(model=MODEL, input="three").data[0].embedding == pytest.approx(second)
    assert len(lenient.embeddings.create(model=MODEL, input=[5, 6], dimensions=3).data[0].embedding) == 3


def test_sglang_events_are_cumulative(sim):
    request = {"text": "one two", "sampling_params": {"max_new_tokens": 3, **EXACT}}
    whole = json.loads(post(sim, "/generate", request))
    *events, done, _ = post(sim, "/generate", {**request, "stream": True}).split("\n\n")
    assert done == "data: [DONE]"
    for count, event in enumerate((json.loads(event.removeprefix("data: ")) for event in events), 1):
        assert event["text"].split() == whole["text"].split()[:count]
        assert event["output_ids"] == whole["output_ids"][:count]
        assert (event["meta_info"]["prompt_tokens"], event["meta_info"]["completion_tokens"]) == (2, count)
        assert event["meta_info"]["finish_reason"] == (
            {"type": "length", "length": 3} if count == 3 else None
        )
    assert len(events) == 3


def test_chat_takes_media_and_counts_the_text(gpt):
    media = [
        {"type": "image_url", "image_url": {"url": PICTURE}},
        {"type": "video_url", "video_url": {"url": "data:video/mp4;base64,AAAA"}},
        {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
    ]
    for content, tokens in [([*media, {"type": "text", "text": "one two"}], 2), (media, 1)]:
        reply = gpt.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": content}])
        assert reply.usage.prompt_tokens == tokens


def test_each_prompt_gets_n_choices_which_take_a_slot_each():
    with simulator("--max-num-seqs", 2, "--max-waiting-queue-length", 2, "--inter-token-latency", 1) as sim:
        client = openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0)
        request = {"model": MODEL, "prompt": ["one", "two three"], "max_tokens": 5, "extra_body": EXACT}
        whole = client.completions.create(**request, n=2)
        *chunks, last = client.completions.create(
            **request, n=2, stream=True, stream_options={"include_usage": True}
        )
        with pytest.raises(openai.InternalServerError, match="503"):
            client.completions.create(**request, n=3)
        assert len(client.completions.create(**request, n=2).choices) == 4
    texts = [""] * 4
    for chunk in chunks:
        texts[chunk.choices[0].index] += chunk.choices[0].text
    assert texts == [choice.text for choice in whole.choices]
    assert len(set(texts)) == 4
    assert {chunk.choices[0].index for chunk in chunks[:10]} == {0, 1}
    assert last.usage == whole.usage
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens) == (3, 20)


def test_echo_repeats_the_prompt_whatever_the_limit():
    text = 'Zqxj said:  "größer 你好 🙂"\n\n12 times'
    with simulator("--mode", "echo") as sim:
        client = openai.OpenAI(base_url=sim.url + "/v1", api_key="none")
        whole = client.completions.create(model=MODEL, prompt=text, max_tokens=2)
        messages = [{"role": "system", "content": "no"}, {"role": "user", "content": text}]
        _, *chunks = client.chat.completions.create(model=MODEL, messages=messages, stream=True)
        assert client.completions.create(model=MODEL, prompt=[5, 6]).choices[0].text == "5,6"
    assert whole.choices[0].text == "".join(chunk.choices[0].delta.content for chunk in chunks) == text
    assert whole.usage.prompt_tokens == whole.usage.completion_tokens == len(chunks)
    assert (whole.choices[0].finish_reason, chunks[-1].choices[0].finish_reason) == ("length", "stop")
