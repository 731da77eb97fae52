"""What a client is asked to do, in terms that every client can express."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Work:
    """Streamed completions of distinct random prompts: at random times if there is a `rate`."""

    requests: int
    tokens_in: int
    tokens_out: int
    rate: int = 0
    in_flight: int = 0
    flags: tuple[str, ...] = ()  # For inferometer alone.
    keep_times: bool = True  # Whether a peer saves each request's times. inferometer always does.


@dataclass(frozen=True)
class Job:
    work: Work
    url: str
    folder: Path
    certificate: Path | None = None
