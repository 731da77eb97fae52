"""Starts the program, and hears from it until it ends. src/cli/python is the other side."""

from __future__ import annotations

import os
import re
import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from inferometer import _program_path
from inferometer._errors import Error
from inferometer._flags import CONFIG_FROM_INPUT, Request

Listener = Callable[[str, str], None]  # Takes a message's kind and text, or "quiet" while there is none.

# As for the program, an interrupt that follows another this soon is the same one.
SAME_INTERRUPT_S = 1


class Call:
    """One process, which has ended by the time that `wait` returns or raises."""

    def __init__(self, request: Request, listener: Listener) -> None:
        self.output = bytearray()
        self.errors: list[str] = []
        self.saved: Path | None = None  # A run's run.json, or a study's folder.
        self.resumed = 0  # Runs of a study that had finished earlier.
        self.interrupted = False
        self.exit_code = 0
        self._request, self._listener = request, listener
        self._directory = Path()
        with suppress(FileNotFoundError):  # Full paths work without it.
            self._directory = Path.cwd()
        self._unread = b""
        self._stray = bytearray()  # Standard error, which only a crash writes to.

    def wait(self) -> None:
        self._socket, theirs = socket.socketpair()
        with self._socket, selectors.DefaultSelector() as self._selector:
            with theirs:
                process = self._start(theirs.fileno())
            with process:
                try:
                    self._follow(process)
                except BaseException:
                    self._listener = lambda kind, text: None
                    self._stop()
                    self._follow(process)
                    raise
                finally:
                    process.kill()
        self.exit_code = process.returncode

    def error(self) -> Error:
        lines = [*self.errors, self._stray.decode(errors="replace").strip()]
        if self.exit_code < 0 or self.exit_code > 128:
            lines.append(f"inferometer was stopped: {signal.strsignal(abs(self.exit_code) % 128)}")
        error = Error("\n".join(filter(None, lines)) or f"inferometer exited with {self.exit_code}")
        error.exit_code = self.exit_code
        return error

    def _start(self, descriptor: int) -> subprocess.Popen[bytes]:
        program, pipe = _program_path("inferometer"), subprocess.PIPE
        try:
            # It stays in our process group, so that Ctrl-C reaches a run that another thread waits for.
            process = subprocess.Popen(
                [str(program), "package-call", str(descriptor)],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                pass_fds=[descriptor],
            )
        except OSError as error:
            raise Error(f"error: cannot start {program}: {error.strerror}") from None
        assert process.stdout
        assert process.stderr
        self._selector.register(self._socket, selectors.EVENT_READ, self._hear)
        self._selector.register(process.stdout, selectors.EVENT_READ, self.output.extend)
        self._selector.register(process.stderr, selectors.EVENT_READ, self._stray.extend)
        return process

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        """The first interrupt lets it write its reports, and a later one does not."""
        interrupted_at = None
        while True:
            try:
                if interrupted_at is not None:
                    self._stop()
                    self._listener("info", "Stopping, and writing the reports. Interrupt again to skip that.")
                self._send(process)
                self._read_all()
                process.wait()
                return
            except KeyboardInterrupt:
                self.interrupted = True
                interrupted_at = interrupted_at or time.monotonic()
                if time.monotonic() - interrupted_at > SAME_INTERRUPT_S:
                    process.kill()

    def _send(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        if process.stdin.closed:
            return
        # If it has ended already, it has said why.
        with suppress(ConnectionError), process.stdin:
            self._socket.sendall(os.fsencode("\0".join([*self._request.words, "\0"])))
            process.stdin.write(self._request.input)

    def _stop(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _read_all(self) -> None:
        while self._selector.get_map():
            ready = self._selector.select(0.1)
            if not ready:
                self._listener("quiet", "")
            for key, _ in ready:
                try:
                    block = os.read(key.fd, 1 << 16)
                except ConnectionError:
                    block = b""
                key.data(block) if block else self._selector.unregister(key.fileobj)

    def _hear(self, block: bytes) -> None:
        *messages, self._unread = (self._unread + block).split(b"\0")
        for message in messages:
            kind, _, text = os.fsdecode(message).partition(" ")
            if kind in ("run", "study"):
                if kind == "study" or self._request.command != "study":
                    self.saved = self._directory / text
                continue
            if kind == "resumed":
                self.resumed += 1
                continue
            if self._request.input:
                text = re.sub(rf"{CONFIG_FROM_INPUT}(:\d+)?", "config", text)
            if kind == "error":
                self.errors.append(text)
            self._listener(kind, text)
