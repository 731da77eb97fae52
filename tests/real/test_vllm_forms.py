"""Our transcription requests, as vLLM's own request class reads them behind FastAPI."""

import subprocess

from support.mock_server import mock_server
from support.runs import run
from support.servers import installed

READER = """
import sys
from typing import Annotated
from fastapi import FastAPI, Form
from fastapi.testclient import TestClient
from vllm.entrypoints.speech_to_text.transcription.protocol import TranscriptionRequest

app = FastAPI()

@app.post("/")
async def read(request: Annotated[TranscriptionRequest, Form()]):
    usage = request.stream and request.stream_include_usage and request.stream_continuous_usage_stats
    return [len(await request.file.read()), request.max_completion_tokens, usage, request.model_extra]

print(TestClient(app).post("/", content=sys.stdin.buffer.read(), headers={"Content-Type": sys.argv[1]}).text)
"""


def test_vllm_knows_every_field_of_a_transcription():
    sent = []

    def answer(reply):
        sent.append((reply.headers["Content-Type"], reply.content))
        reply.whole({"text": "hello"})

    with mock_server(answer) as server:
        run("--url", server.url, "--api.type", "transcriptions", "--requests", 1, "--no-strict")
    ((content_type, content),) = sent
    command = [installed("vllm/bin/python"), "-c", READER, content_type]
    result = subprocess.run(command, input=content, stdout=subprocess.PIPE, check=True)
    assert result.stdout.splitlines()[-1] == b"[320044,64,true,{}]"
