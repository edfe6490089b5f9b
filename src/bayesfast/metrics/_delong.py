"""The sampling error of AUC, by DeLong, DeLong and Clarke-Pearson (1988), in O(n log n)."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bayesfast import _kernels
from bayesfast._input.options import OPEN_FRACTION, require_option
from bayesfast._typing import Data, Floats
from bayesfast.metrics._ranking import read_binary, refuse_nan, sortable


class AucInterval(NamedTuple):
    auc: float
    low: float
    high: float
    variance: float


class AucComparison(NamedTuple):
    statistic: float
    pvalue: float


def _placements(y_true: Data, y_score: Data, pos_label: Any, name: str) -> tuple[Floats, Floats]:
    """For each negative and each positive, the share of the other class that scores lower, ties counting half.

    Their order depends on the labels alone, so those of two scores pair up.
    """
    scores, codes, positive = read_binary(y_true, y_score, pos_label, name)
    refuse_nan(scores, name)
    negatives, positives = _kernels.ranking.split(sortable(scores), codes, positive)
    if min(len(negatives), len(positives)) < 2:
        raise ValueError(
            f"A variance needs at least 2 rows of each class, but y_true has {len(negatives)} negative and "
            f"{len(positives)} positive."
        )
    halves = [_kernels.ranking.sort_with_order(half) for half in (negatives, positives)]
    shares = np.empty(len(negatives)), np.empty(len(positives))
    for share, (own, order), (other, _) in zip(shares, halves, halves[::-1], strict=True):
        share[order] = (other.searchsorted(own, "left") + other.searchsorted(own, "right")) / (2 * len(other))
    return shares


def _variance(negatives: Floats, positives: Floats) -> float:
    return float(negatives.var(ddof=1) / len(negatives) + positives.var(ddof=1) / len(positives))


def auc_interval(y_true: Data, y_score: Data, confidence: float = 0.95, *, pos_label: Any = None) -> AucInterval:
    """The area under the ROC curve, with a normal confidence interval cut to [0, 1].

    Parameters
    ----------
    y_true, y_score, pos_label
        As in `roc_curve`.
    confidence : float, default=0.95

    Examples
    --------
    >>> auc_interval([0, 1, 0, 1], [1, 2, 3, 4]).variance
    0.125
    """
    require_option("auc_interval", "confidence", confidence, OPEN_FRACTION)
    negatives, positives = _placements(y_true, y_score, pos_label, "y_score")
    area, variance = float(positives.mean()), _variance(negatives, positives)
    margin = -NormalDist().inv_cdf((1 - confidence) / 2) * math.sqrt(variance)
    return AucInterval(area, max(area - margin, 0.0), min(area + margin, 1.0), variance)


def compare_auc(y_true: Data, score_a: Data, score_b: Data, *, pos_label: Any = None) -> AucComparison:
    """The two-sided test of whether two scores of the same rows have the same AUC.

    Parameters
    ----------
    y_true, pos_label
        As in `roc_curve`.
    score_a, score_b : array-like of shape (n_samples,)
        The statistic is positive where `score_a` has the larger area.

    Examples
    --------
    >>> compare_auc([0, 1, 0, 1], [1, 2, 3, 4], [2, 4, 6, 8])
    AucComparison(statistic=0.0, pvalue=1.0)
    """
    first, second = (
        _placements(y_true, score_a, pos_label, "score_a"),
        _placements(y_true, score_b, pos_label, "score_b"),
    )
    negatives, positives = first[0] - second[0], first[1] - second[1]
    difference, error = float(positives.mean()), math.sqrt(_variance(negatives, positives))
    statistic = difference / error if error else math.copysign(math.inf, difference) if difference else 0.0
    return AucComparison(statistic, math.erfc(abs(statistic) / math.sqrt(2)))
