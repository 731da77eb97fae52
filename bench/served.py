"""What the server saw: whether a client did the work, and how far its figures are from the truth."""

import itertools
import json
import statistics
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer  # type: ignore[import-untyped]

from bench.client_reports import Ttfts
from bench.processes import MODEL, CannedServer, RunFailed, tokenizer_folder
from bench.work import Work

Log = list[dict[str, Any]]


def expect(what: str, found: float, wanted: float, tolerance: float = 0) -> None:
    if abs(found - wanted) > wanted * tolerance:
        raise RunFailed(f"it did other work: {what} came to {found:,.0f}, not {wanted:,.0f}")


def reference_tokenizer(model: str = MODEL) -> Any:
    return Tokenizer.from_file(str(Path(tokenizer_folder(model)) / "tokenizer.json"))


def check_log(log: Log, work: Work, repeats_one_body: bool = False) -> None:
    whole = [entry for entry in log if entry["ending"] == "completed"]
    if not whole:
        raise RunFailed("the server completed no request")
    if not repeats_one_body:
        expect("completed requests", len(whole), work.requests)
        # vLLM's prompts count up from a random id, so some repeat.
        expect("distinct requests", len({entry["body_crc32"] for entry in whole}), work.requests, 0.25)
    expect(
        "replies of the asked length", sum(e["output_tokens"] == work.tokens_out for e in whole), len(whole)
    )
    # The peers' prompts are only near the asked length.
    expect("the mean prompt", statistics.fmean(e["prompt_tokens"] for e in whole), work.tokens_in, 0.05)


def check_canned(server: CannedServer, work: Work, repeats_one_body: bool = False) -> None:
    """The server parses no body, so the last one stands for all."""
    if not server.requests:
        raise RunFailed("the server got no request")
    if not repeats_one_body:
        expect("requests", server.requests, work.requests)
    body = json.loads(server.last_body)
    if not body.get("stream"):
        raise RunFailed("it did not ask for a stream")
    expect("the output limit", body.get("max_tokens", 0), work.tokens_out)
    prompt = body["prompt"]
    if isinstance(prompt, list) and isinstance(prompt[0], str):
        (prompt,) = prompt
    ids = reference_tokenizer().encode(prompt).ids if isinstance(prompt, str) else prompt
    expect("the last prompt", len(ids), work.tokens_in, 0.5)


def steady_rate(log: Log) -> float:
    """Tokens a second, from the first reply's end to the last request's arrival."""
    start: int = min(entry["token_ns"][-1] for entry in log if entry["ending"] == "completed")
    end: int = max(entry["arrival_ns"] for entry in log)
    return sum(start <= at < end for entry in log for at in entry["token_ns"]) / (end - start) * 1e9


def peak_streams(log: Log) -> int:
    spans = [(entry["arrival_ns"], entry["token_ns"][-1]) for entry in log if entry["token_ns"]]
    changes = sorted(change for start, end in spans for change in ((start, 1), (end, -1)))
    return max(itertools.accumulate(step for _, step in changes))


def centiles(values: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(values, n=100, method="inclusive")
    return {"p50": cuts[49], "p99": cuts[98]}


def ttft_errors_ms(reported: Ttfts, log: Log) -> dict[str, float]:
    true_s = {e[reported.key]: (e["token_ns"][0] - e["arrival_ns"]) / 1e9 for e in log if e["token_ns"]}
    errors = [abs(ttft - true_s[name]) * 1e3 for name, ttft in reported.seconds.items() if name in true_s]
    expect("requests with a TTFT on both sides", len(errors), len(true_s))
    return centiles(errors)
