"""Sleeps in place of computing. PACED_FOLDER has the settings, pace.json, and gets the log, steps.jsonl."""

import json
import os
import time
from pathlib import Path

FOLDER = Path(os.environ["PACED_FOLDER"])
END = 2


class Pacer:
    def __init__(self) -> None:
        self.log = (FOLDER / "steps.jsonl").open("a", buffering=1)

    def begin_step(self) -> None:
        self.began_ns = time.time_ns()
        self.admitted: dict[str, dict[str, object]] = {}
        self.sampled: list[str] = []

    def admit(self, request: str, prompt_tokens: int, cached_tokens: int, adapter: str | None = None) -> None:
        self.pace = json.loads((FOLDER / "pace.json").read_text())
        self.admitted[request] = {"prompt": prompt_tokens, "cached": cached_tokens, "adapter": adapter}

    def sample(self, request: str, made: int, min_tokens: int = 0) -> int:
        """The token after the `made` so far. Like a real sampler, it holds back an early end."""
        self.sampled.append(request)
        token = self.pace["tokens"][made % len(self.pace["tokens"])]
        return self.pace["tokens"][0] if token == END and made < min_tokens else token

    def end_step(self, tokens: int) -> None:
        seconds = self.pace["step"] + self.pace["per_token"] * tokens
        time.sleep(max(0, seconds - (time.time_ns() - self.began_ns) / 1e9))
        line = {
            "began_ns": self.began_ns,
            "ns": time.time_ns(),
            "admitted": self.admitted,
            "sampled": self.sampled,
        }
        self.log.write(json.dumps(line) + "\n")
