"""Times calls in turns, so that a noisy minute falls on all of them alike."""

import ctypes
import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Idle BLAS and OpenMP threads spin for a while, and would slow whoever comes next.
SETTLE_SECONDS = 0.2


@dataclass
class Timing:
    seconds: float = math.inf
    extra_bytes: int = 0
    answer: Any = None


def in_turns(
    calls: Mapping[str, Callable[[], Any]],
    rounds: int = 5,
    between: Callable[[], Any] = lambda: None,
    settle: float = SETTLE_SECONDS,
) -> dict[str, Timing]:
    """The best time of each call. A slow one, or one far behind, sits out the later rounds."""
    timings = {name: Timing() for name in calls}
    for turn in range(rounds):
        time.sleep(settle)
        between()
        for name, call in calls.items():
            timing = timings[name]
            leader = min(other.seconds for other in timings.values())
            if (turn > 0 and timing.seconds > 5) or (
                turn > 1 and timing.seconds > max(0.5, 8 * leader)
            ):
                continue
            repeats = 1 + int(0.02 / timing.seconds)
            before = _reset_peak_memory()
            time.sleep(settle)
            start = time.perf_counter()
            for _ in range(repeats):
                answer = call()
            timing.seconds = min(timing.seconds, (time.perf_counter() - start) / repeats)
            if repeats == 1:
                timing.extra_bytes = max(0, _resident("VmHWM") - before)
            timing.answer = answer
    return timings


def _resident(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return 1024 * int(found[1])


def _reset_peak_memory() -> int:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _resident("VmRSS")
