"""What the package raises, and warns of."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inferometer._results import Result, Study


class _ShownAsMessage:
    def _render_traceback_(self) -> list[str]:
        """What IPython shows, in place of this package's frames."""
        return [f"inferometer.{type(self).__name__}: {self}"]


class Error(_ShownAsMessage, Exception):
    """The program refused or failed. The message is its own."""

    __module__ = "inferometer"

    exit_code: int | None = None
    result: Result | Study | None = None
    """What it had measured by then, if anything."""


class Failed(Error):
    """The load ran, but the run is invalid, missed a target, or had no success."""

    __module__ = "inferometer"

    result: Result | Study


class Interrupted(_ShownAsMessage, KeyboardInterrupt):
    """The run was stopped, and has written its reports."""

    __module__ = "inferometer"

    result: Result | Study | None = None
    """None if it had not begun."""


class ResultWarning(UserWarning):
    """A result is invalid, has lost records, or was measured by an earlier call."""

    __module__ = "inferometer"
