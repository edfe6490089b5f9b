"""Thresholds that few rows of a guarded class exceed. Scores here rise toward the other class."""

import bisect
import math

import numpy as np
from scipy.special import bdtr

from bayesfast._typing import Floats
from bayesfast.decision._scores import HUGE

# How far the threshold lies above the order statistic, as a share of it. That exceeds even float32's rounding.
_MARGIN = 1e-6


def allowed_errors(n_rows: int, max_rate: float, confidence: float | None) -> int:
    """How many held-out rows may score above the threshold, or -1 if there are too few for any guarantee.

    The true rate exceeds the limit only if at most that many fell in the top `max_rate` of their
    distribution, which has a binomial probability (Tong, Feng and Li, 2018).
    """
    counts = range(n_rows)
    if confidence is None:
        return bisect.bisect_right(counts, max_rate, key=lambda count: count / n_rows) - 1
    return bisect.bisect_right(counts, 1 - confidence, key=lambda count: bdtr(count, n_rows, max_rate)) - 1


def rows_needed(max_rate: float, confidence: float | None) -> int:
    """The fewest held-out rows for which `allowed_errors` gives a guarantee."""
    return 1 if confidence is None else math.ceil(math.log1p(-confidence) / math.log1p(-max_rate))


def just_above(score: float, scores: Floats) -> float:
    """A threshold that neither a tie with this one of the `scores` nor its rounding reaches."""
    score = max(score, -HUGE)
    return score + _MARGIN * max(abs(score), min(1, float(np.median(np.abs(scores))) or 1))


def short_of_next(threshold: float, score: float, scores: Floats) -> float:
    """`just_above` a score, but at most halfway to the next. A marker's values may be tiny, or close for their size."""
    following = float(scores.min(where=scores > score, initial=np.inf))
    return max(min(threshold, score / 2 + following / 2), math.nextafter(score, np.inf))


def cheapest_threshold(lowest: float, scores: Floats, extra_costs: Floats) -> float:
    """The threshold from `lowest` up with the least sum of the `extra_costs` of the rows above it."""
    scores = np.clip(scores, -HUGE, HUGE)
    is_open = scores > lowest
    values, codes = np.unique(scores[is_open], return_inverse=True)
    totals = np.append(np.bincount(codes, extra_costs[is_open], len(values))[::-1].cumsum()[::-1], 0)
    n_below = int(np.argmin(totals))
    if not n_below:
        return lowest
    below, above = float(values[n_below - 1]), float(values[n_below]) if n_below < len(values) else HUGE
    return below / 2 + above / 2 if below > -HUGE and above < HUGE else just_above(below, scores)
