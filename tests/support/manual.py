"""Reads the manual's pages, and follows their commands as a reader would."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from support.program import BINARY, ROOT

ADDRESS = re.compile(r"https?://[\w.-]+(?::\d+)?")


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    text: str

    def commands(self) -> Iterator[str]:
        lines = (line.strip() for line in re.sub(r"\s*\\\n\s*", " ", self.text).splitlines())
        return (line for line in lines if line and not line.startswith("#"))


def blocks(page: Path) -> list[Block]:
    found = re.findall(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', page.read_text(), re.M | re.S)
    assert 2 * len(found) == len(re.findall(r"^ *```", page.read_text(), re.M)), "a fence was not understood"
    return [Block(language, title or None, text) for language, title, text in found]


def inline_code(page: Path) -> list[str]:
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


class Terminal(ExitStack):
    """A shell in which each address of the manual leads to a server of the test's."""

    def __init__(self) -> None:
        super().__init__()
        self.addresses: dict[str, str] = {}
        self.variables = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HF_HUB_OFFLINE": "1"}
        self.printed = ""
        self._background: list[subprocess.Popen[str]] = []
        for folder in ("examples", "deploy"):
            Path(folder).symlink_to(ROOT / folder)
        Path("model-folder").mkdir()
        words = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0}}
        Path("model-folder/tokenizer.json").write_text(json.dumps({"model": words}))

    def local(self, text: str) -> str:
        """An address that has no stand-in is an error, so that no command reaches another server."""
        return ADDRESS.sub(lambda address: self.addresses[address[0]], text)

    def _start(self, command: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", self.local(command)],
            env={**os.environ, **self.variables, "ENDPOINT": self.addresses["http://localhost:8000"]},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def run(self, command: str, codes: tuple[int, ...] = (0,)) -> None:
        if command.startswith("export "):
            self.variables.update([shlex.split(command)[1].split("=", 1)])
        elif port := re.fullmatch(r"inferometer sim .*--port (\d+).*&", command):
            server = self._start(f"exec {command.removesuffix('&')} --port 0")
            assert server.stdout
            url = server.stdout.readline().strip()
            assert url.startswith("http"), f"{command}\n{server.communicate()[1]}"
            self.addresses[f"http://localhost:{port[1]}"] = url
        elif command.endswith("&"):
            self._background.append(self._start(f"exec {command.removesuffix('&')}"))
        else:
            for process in [self._start(command), *self._background]:
                output, log = process.communicate(timeout=120)
                self.printed += output
                assert process.returncode in codes, (
                    f"{command}\nexit code {process.returncode}\n{output}{log}"
                )
            self._background.clear()
