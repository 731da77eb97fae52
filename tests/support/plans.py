"""Reads what `inferometer plan` would send."""

import json

from support.program import inferometer
from support.runs import OFFLINE, as_flags


def planned(*flags, settings=None):
    result = inferometer(
        "plan", "--server.type", "sim", "--seed", 1, *flags, *as_flags(settings), env=OFFLINE
    )
    return [json.loads(line) for line in result.stdout.splitlines()]


def in_phase(requests, phase):
    return [request for request in requests if request["phase"] == phase]
