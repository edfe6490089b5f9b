"""Fair timing of calls that are compared with each other."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def _best_of_round(call: Callable[[], Any], seconds: float) -> float:
    best = math.inf
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or best == math.inf:
        call()
        best = min(best, time.perf_counter() - start)
    return best


def best_times(*calls: Callable[[], Any], rounds: int = 3, seconds: float = 0.05) -> list[float]:
    """Each call's best time. The calls take turns, so that a busy machine slows them all equally."""
    times = [[_best_of_round(call, seconds) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def require_same(ours: Any, theirs: Any, what: str, tolerance: float = 1e-9) -> None:
    """Raise AssertionError unless two results, or two tuples of results, agree to within `tolerance`."""
    for got, expected in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
        if np.asarray(got).dtype.kind == "U":
            np.testing.assert_array_equal(got, expected, err_msg=what)
        else:
            np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, err_msg=what)
