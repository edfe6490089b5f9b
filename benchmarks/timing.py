"""Fair timing of calls that are compared with each other."""

import math
import time
from collections.abc import Callable
from typing import Any


def _best_of_round(call: Callable[[], Any], seconds: float) -> float:
    best, end = math.inf, time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or best == math.inf:
        call()
        best = min(best, time.perf_counter() - start)
    return best


def best_times(*calls: Callable[[], Any], rounds: int = 3, seconds: float = 0.05) -> list[float]:
    """Each call's best time. They take turns, so that a slow spell of the machine falls on all alike."""
    times = [[_best_of_round(call, seconds) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]
