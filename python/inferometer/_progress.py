"""Shows a run as it goes: in a notebook, on a terminal or in a log."""

from __future__ import annotations

import os
import sys
import time
from html import escape
from typing import Any

CLEAR_LINE = "\r\x1b[K"
LOG_INTERVAL_S = 10
# Jupyter drops the output of a kernel that sends too much.
UPDATE_INTERVAL_S = 0.1
NOTES_SHOWN, WARNINGS_SHOWN = 6, 20


class Progress:
    """Shows nothing."""

    def advance(self, share: float, line: str) -> None: ...

    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None:
        self.note(text)

    def catch_up(self) -> None: ...

    def end(self, last_words: str) -> None: ...


class LogProgress(Progress):
    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def advance(self, share: float, line: str) -> None:
        if time.monotonic() - self._shown_at >= LOG_INTERVAL_S:
            self._shown_at = time.monotonic()
            self.note(line)

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def end(self, last_words: str) -> None:
        if last_words:
            self.note(last_words)


class TerminalProgress(Progress):
    def advance(self, share: float, line: str) -> None:
        # A line that wrapped could not be erased.
        room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        self._write(f"[{'#' * int(8 * share):8}] {line}"[:room])

    def note(self, text: str) -> None:
        self._write(text + "\n")

    def end(self, last_words: str) -> None:
        self._write(last_words and last_words + "\n")

    def _write(self, text: str) -> None:
        print(CLEAR_LINE + text, end="", file=sys.stderr, flush=True)


def at_most(count: int, lines: list[str]) -> list[str]:
    return lines[:count] + [f"and {len(lines) - count} more"] * (len(lines) > count)


def preformatted(text: str) -> str:
    """The classes keep MathJax from reading dollar signs as formulas."""
    classes, style = (
        "tex2jax_ignore mathjax_ignore",
        "margin: 0; font: 13px/1.4 monospace; white-space: pre-wrap",
    )
    return f'<pre class="{classes}" style="{style}">{escape(text)}</pre>'


class NotebookProgress(Progress):
    """One display, of which the warnings and the last words remain."""

    def __init__(self, display: Any) -> None:
        self._warnings: list[str] = []
        self._notes: list[str] = []
        self._waiting: tuple[list[str], str] | None = None
        self._shown_at = 0.0
        self._handle = display({"text/plain": "Starting"}, raw=True, display_id=True)

    def advance(self, share: float, line: str) -> None:
        self._show([*self._notes, line], f'<progress value="{share}" style="width: 24em"></progress>')

    def note(self, text: str) -> None:
        self._notes = [*self._notes, text][-NOTES_SHOWN:]
        self._show(self._notes)

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.append(text)
        self._show(self._notes)

    def catch_up(self) -> None:
        if self._waiting:
            (lines, bar), self._waiting, self._shown_at = self._waiting, None, time.monotonic()
            text = "\n".join(at_most(WARNINGS_SHOWN, self._warnings) + lines)
            self._handle.update({"text/plain": text, "text/html": preformatted(text) + bar}, raw=True)

    def end(self, last_words: str) -> None:
        self._show([last_words])
        self.catch_up()

    def _show(self, lines: list[str], bar: str = "") -> None:
        self._waiting = lines, bar
        if time.monotonic() - self._shown_at >= UPDATE_INTERVAL_S:
            self.catch_up()


def choose_progress() -> Progress:
    # A kernel has imported IPython, so a script need not.
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return NotebookProgress(ipython.display.display)
    if sys.stderr is None:
        return Progress()
    return TerminalProgress() if sys.stderr.isatty() else LogProgress()
