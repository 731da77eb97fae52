"""The machine's own floor for any timing figure."""

import statistics
import time

from bench.processes import this_process_on

WAKES_A_SECOND = 5000


def sleeper_late_p99_ms(core: int, seconds: int) -> float:
    """How late a thread that does nothing else wakes."""
    late_ms = []
    with this_process_on(core):
        start = time.monotonic()
        for step in range(seconds * WAKES_A_SECOND):
            due = start + step / WAKES_A_SECOND
            time.sleep(max(due - time.monotonic(), 0))
            late_ms.append((time.monotonic() - due) * 1000)
    return statistics.quantiles(late_ms, n=100)[98]
