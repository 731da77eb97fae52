"""Made-up run folders with a day's stages and labels, written in seconds."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import zstandard

SECOND = 10**9
# Every piece is one text with two blanks, for its number and its stage. A piece's number leads its times.
PIECE, STAGE = "@", "#"
PIECE_NS = 1000 * SECOND
PIECE_REQUESTS = 500
FIRST_PIECE = 40  # Times have as many digits as in most of a day.
TEMPLATES = 10


@dataclass(frozen=True)
class Soak:
    stages: int
    pieces: int  # In each stage.
    labels: int = 0
    tokens: int = 20
    turns: int = 0  # Of each conversation, if it has them. It divides the requests of a piece.

    @property
    def requests(self) -> int:
        return self.stages * self.pieces * PIECE_REQUESTS


def template(rng: random.Random, soak: Soak, number: int) -> bytes:
    def time(nanoseconds: int) -> str:
        return f"{PIECE}{nanoseconds:012}"

    labels, tokens, turns = soak.labels, soak.tokens, soak.turns
    lines = []
    for index in range(PIECE_REQUESTS):
        due = index * PIECE_NS // PIECE_REQUESTS
        start = due + rng.randrange(20_000, 80_000)
        chunks = [start + round(rng.lognormvariate(17.5, 0.3))]
        while len(chunks) < tokens:
            chunks.append(chunks[-1] + round(rng.lognormvariate(16, 0.1)))
        label = (number * PIECE_REQUESTS + index) % (labels or 1)
        tags = f'"tags":{{"label":"team-{label}"}},' if labels else ""
        first = index - index % (turns or 1)
        if turns:
            tags += f'"turn":{{"session":{PIECE}{first:03},"index":{index - first}}},'
        lines.append(
            f'{{"phase":"measure","stage":{STAGE},"index":{PIECE}{index:03},"outcome":"success",'
            f'"due_ns":{time(due)},"start_ns":{time(start)},"sent_ns":{time(start + rng.randrange(9000))},'
            f'"first_answer_ns":{time(chunks[0])},"end_ns":{time(chunks[-1])},'
            f'"read_lag_ns":{rng.randrange(10**5)},"loop_lag_ns":{rng.randrange(10**5)},'
            f'"kernel_timestamps":true,{tags}"request_bytes":{rng.randrange(500, 5000)},'
            f'"max_tokens":{tokens},'
            f'"usage":{{"prompt_tokens":{rng.randrange(100, 1000)},"completion_tokens":{tokens}}},'
            f'"paced_from":0,"chunk_ns":[{",".join(map(time, chunks))}],'
            f'"chunk_tokens":[{",".join("1" * tokens)}]}}\n'
        )
        if index + 1 == first + turns:
            lines.append(
                f'{{"phase":"session","session":{{"phase":"measure","stage":{STAGE},"number":{PIECE}{first:03},'
                f'"outcome":"success","started":true,"start_ns":{time(first * PIECE_NS // PIECE_REQUESTS)},'
                f'"end_ns":{time(chunks[-1])},"turns":{json.dumps(["completed"] * turns)}}}}}\n'
            )
    return "".join(lines).encode()


def write_run(folder: Path, soak: Soak, seed: int = 0, shards: int = 0) -> Path:
    """With `shards`, it is the one of them whose rank is the seed."""
    stage_ns = soak.pieces * PIECE_NS
    load = {
        "type": "constant",
        "arrival": "even",
        "stages": [{"rate": max(shards, 1) * PIECE_REQUESTS * SECOND / PIECE_NS}] * soak.stages,
        "shard": {"rank": seed, "count": shards} if shards else None,
    }
    shard = {"joined": True, "host": "h", "clock_offset_ns": 0, "clock_error_ns": 0}
    ended = {"status": "completed", "cpu_ns": 0, "threads": 1, "peak_in_flight": 1}
    starts = [FIRST_PIECE * PIECE_NS + stage * stage_ns for stage in range(soak.stages)]
    report = {"summary": True, "per_stage": True, "per_request": False, "max_error_messages": 100}
    run = {
        **{"format_version": 1, "definitions_version": 1, "inferometer_version": "0", "anchor_unix_ns": 0},
        **{"seed": 1, "server_type": "vllm", "model": "m", "api": "completion", "streaming": True},
        "has_sessions": soak.turns > 0,
        "load": load,
        "report": {**report, "percentiles": [0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9]},
        "sharding": {"run": 1, "shards": [shard] * shards} if shards else None,
        "results": [
            {"stage": stage, "start_ns": start, "end_ns": start + stage_ns, **ended}
            for stage, start in enumerate(starts)
        ],
        "record_counts": [soak.pieces * PIECE_REQUESTS] * soak.stages,
    }
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(run))
    rng = random.Random(seed)
    templates = [template(rng, soak, number) for number in range(TEMPLATES)]
    with zstandard.open(folder / "records.jsonl.zst", "wb", zstandard.ZstdCompressor(level=-1)) as log:
        for piece in range(soak.stages * soak.pieces):
            text = templates[piece % TEMPLATES].replace(STAGE.encode(), b"%d" % (piece // soak.pieces))
            log.write(text.replace(PIECE.encode(), b"%d" % (FIRST_PIECE + piece)))
    return folder
