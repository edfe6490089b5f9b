"""Confidence intervals for a share, by Wilson (1927)."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bayesfast._typing import Floats


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


def critical_value(two_sided_p: float) -> float:
    return -NormalDist().inv_cdf(two_sided_p / 2)


def wilson_interval(share: float, n_rows: float, confidence: float) -> Interval:
    """Every true share that lies within z of its own standard errors of the observed one."""
    if not n_rows:
        return Interval(0.0, 1.0)
    pseudo_rows = critical_value(1 - confidence) ** 2
    pull = pseudo_rows / (n_rows + pseudo_rows)  # towards one half
    centre = share + pull * (0.5 - share)
    margin = float(np.sqrt(pull * (1 - pull) * share * (1 - share) + pull**2 / 4))
    return Interval(centre - margin if share > 0 else 0.0, centre + margin if share < 1 else 1.0)


def effective_rows(hits: Floats, misses: Floats, like_hits: Floats, like_misses: Floats) -> float:
    """How many rows of equal weight would give the share of hits the variance that these sampling weights do.

    `hits` and `misses` are the weights on the two sides. A side may have few rows or none, and then the weight of
    its next row matters most. So each also gets one average row of `like_hits` or `like_misses`.
    """
    if not (total := hits.sum() + misses.sum()):
        return 0.0
    unit = max(like_hits.max(), like_misses.max())  # keeps the squares in range

    def typical_weight(own: Floats, similar: Floats) -> float:
        own, similar = own / unit, similar / unit
        return float((np.square(own).sum() + np.square(similar).mean()) / (own.sum() + similar.mean()))

    share = hits.sum() / total
    hit_weight, miss_weight = typical_weight(hits, like_hits), typical_weight(misses, like_misses)
    return float(total / unit / ((1 - share) * hit_weight + share * miss_weight))
