"""`./dev serve`: runs a real server until it is interrupted, and prints its URL when it is ready."""

import signal
import sys

from support.dynamo import dynamo_server
from support.llama_cpp import llama_server
from support.ollama import ollama_server
from support.paced import PacedServer
from support.sglang import sglang_server
from support.vllm import vllm_server

SERVERS = {
    "vllm": vllm_server,
    "llama.cpp": llama_server,
    "ollama": ollama_server,
    "sglang": sglang_server,
    "dynamo": dynamo_server,
}


def main(name, *flags):
    for ending in signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, lambda *_: sys.exit())
    with SERVERS[name](*flags) as server:
        if isinstance(server, PacedServer):
            print(f"The worker's pace.json and steps.jsonl are in {server.folder}", file=sys.stderr)
        print(getattr(server, "url", server), flush=True)
        signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
