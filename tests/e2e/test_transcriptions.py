"""The transcriptions API, from the client's side and the simulator's."""

import base64
import io
import json
import wave

import openai
import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import as_flags, run
from support.sim import MODEL, simulator

TWO = ("--concurrency", 1, "--requests", 2, "--no-strict")
API = ("--api.type", "transcriptions")


def silence(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as clip:
        clip.setparams((1, 2, 16000, 0, "NONE", ""))
        clip.writeframes(bytes(32000 * seconds))
    return file.getvalue()


def says_hello(reply):
    reply.whole({"text": "hello"})


def test_the_route_alone_is_enough_and_the_counts_are_the_servers():
    with simulator() as sim:
        result = run("--url", sim.url + "/v1/audio/transcriptions", *TWO)
        served = [(entry["prompt_tokens"], entry["output_tokens"]) for entry in sim.log()]
    usages = [record["usage"] for record in result.records]
    assert [(usage["prompt_tokens"], usage["completion_tokens"]) for usage in usages] == served
    assert [prompt for prompt, _ in served] == [500, 500]
    assert result.summary["successes"]["latency"]["time_to_first_token"]["min"] > 0
    assert "shorter than asked" not in result.said


def test_a_whole_reply_has_no_prompt_count_and_a_saved_config_runs_again():
    with simulator() as sim:
        settings = {"api.streaming": False, "report.request_lifecycle.per_request": True}
        first = run("--url", sim.url, *API, *TWO, settings=settings)
        again = run("-c", first.folder / "config.yaml", "--no-strict")
    for result in first, again:
        assert [record["outcome"] for record in result.records] == ["success"] * 2
        assert not any('prompt_tokens"' in json.dumps(record) for record in result.records)
        assert result.summary["successes"]["latency"]["time_to_first_token"] is None


def test_each_request_is_a_form_with_a_clip_of_its_own():
    with mock_server(says_hello) as server:
        run("--url", server.url, *API, *TWO, "--api.extra_body", '{"language": "en"}')
    clips = [request.body.pop("file") for request in server.requests]
    assert clips[0] != clips[1]
    with wave.open(io.BytesIO(clips[0])) as clip:
        assert clip.getnframes() == 10 * clip.getframerate()
    flags = dict.fromkeys(["stream", "stream_include_usage", "stream_continuous_usage_stats"], b"true")
    fields = {"model": b"mock-model", "max_completion_tokens": b"64", "language": b"en"}
    assert server.requests[0].body == fields | flags


def test_a_datasets_clip_is_sent_as_it_is_only_under_keep(tmp_path):
    audio = {"data": base64.b64encode(silence(1)).decode(), "format": "wav"}
    row = {"messages": [{"role": "user", "content": [{"type": "input_audio", "input_audio": audio}]}]}
    (tmp_path / "clips.jsonl").write_text(json.dumps(row) + "\n")
    with mock_server(says_hello) as server:
        for cache in "keep", "fresh":
            run("--url", server.url, *API, *TWO, "--dataset", tmp_path / "clips.jsonl", "--cache", cache)
    clips = [request.body["file"] for request in server.requests]
    assert clips[:2] == [silence(1)] * 2
    assert len({*clips}) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input-len": 10}, "data.input_distribution does not apply to api.type transcriptions"),
        ({"data.multimodal.image.count": 1}, "data.multimodal.image does not apply"),
        ({"data.multimodal.audio.count": 2}, "data.multimodal.audio.count must be 1"),
        ({"data.type": "mock"}, "data.type has no audio"),
        ({"data.salt": True}, "data.salt does not apply"),
        ({"api.response_format.type": "json_object"}, "does not apply to transcriptions"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(settings, message):
    assert (
        message in inferometer("validate", "--server.type", "sim", *API, *as_flags(settings), code=1).stderr
    )


def test_the_simulator_answers_openais_client():
    with simulator() as sim:
        client = openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0)
        reply = client.audio.transcriptions.create(model=MODEL, file=("a.wav", silence(2)))
        with pytest.raises(openai.BadRequestError, match="must be a WAV file"):
            client.audio.transcriptions.create(model=MODEL, file=("a.mp3", b"ID3"))
    assert reply.text
    assert reply.usage.seconds == 2
