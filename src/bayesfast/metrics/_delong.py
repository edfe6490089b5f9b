"""The sampling error of AUC, by DeLong, DeLong and Clarke-Pearson (1988), in O(n log n)."""

import math
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from bayesfast._input.constraints import OPEN_FRACTION, one_of, require_valid
from bayesfast._kernels.roc import sorting
from bayesfast._typing import Data, Floats
from bayesfast.metrics._ranking import read_binary, refuse_nan, sortable
from bayesfast.metrics._wilson import critical_value

# DeLong's variance is estimated from the smaller class's misranked rows, and near an AUC of 1 there are few.
# With this many, the estimate gets the same weight as Hanley and McNeil's formula.
_ENOUGH_MISRANKED_ROWS = 5
_ENOUGH_ROWS = 30  # in the smaller class, for a difference of areas to be normal
_BISECTIONS = 45


class AucInterval(NamedTuple):
    """An area under the ROC curve, its confidence interval, and DeLong's estimate of its variance."""

    auc: float
    low: float
    high: float
    variance: float


class _Test(NamedTuple):
    statistic: float
    pvalue: float


class AucComparison(_Test):
    """A test, which unpacks as `(statistic, pvalue)`, with the `difference` of the areas and its interval."""

    difference: float
    low: float
    high: float

    def __new__(cls, statistic: float, pvalue: float, difference: float, low: float, high: float) -> Self:
        self = super().__new__(cls, statistic, pvalue)
        self.difference = difference
        self.low, self.high = low, high
        return self

    def __getnewargs__(self) -> tuple[float, ...]:
        return (*self, self.difference, self.low, self.high)

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def __repr__(self) -> str:
        return f"AucComparison({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"


def _placements(y_true: Data, y_score: Data, pos_label: Any, name: str) -> tuple[Floats, Floats]:
    """DeLong's placement values: for each negative and each positive, the share of the other class that scores lower.

    Ties count half. The values stay in row order, so those of two scores on the same rows can be subtracted.
    """
    scores, codes, positive = read_binary(y_true, y_score, pos_label, name)
    refuse_nan(scores, name)
    negatives, positives = sorting.split(sortable(scores), codes, positive)
    if min(len(negatives), len(positives)) < 2:
        raise ValueError(
            f"A variance needs at least 2 rows of each class, but y_true has {len(negatives)} negative and "
            f"{len(positives)} positive."
        )
    by_class = [sorting.sort_with_order(own) for own in (negatives, positives)]
    shares = np.empty(len(negatives)), np.empty(len(positives))
    for share, (own, order), (other, _) in zip(shares, by_class, by_class[::-1], strict=True):
        share[order] = (other.searchsorted(own, "left") + other.searchsorted(own, "right")) / (2 * len(other))
    return shares


def _bisect(holds: Callable[[float], bool], start: float, end: float) -> float:
    """Find where `holds` turns false on the way from `start` to `end`. Return `end` if it is true there."""
    if holds(end):
        return end
    for _ in range(_BISECTIONS):
        middle = (start + end) / 2
        start, end = (middle, end) if holds(middle) else (start, middle)
    return start


class _AucEstimate(NamedTuple):
    """An AUC, or a difference of two, with DeLong's variance."""

    value: float
    variance: float
    n_minority: int  # rows in the smaller class
    n_majority: int

    @classmethod
    def of(cls, negatives: Floats, positives: Floats) -> Self:
        variance = negatives.var(ddof=1) / len(negatives) + positives.var(ddof=1) / len(positives)
        return cls(float(positives.mean()), float(variance), *sorted((len(negatives), len(positives))))

    @property
    def n_misranked(self) -> float:
        return self.n_minority * min(self.value, 1 - self.value)

    def model_variance(self, area: float) -> float:
        """Hanley and McNeil's variance for a true AUC of `area`, in Newcombe's symmetric form."""
        shared_pairs = ((self.n_minority + self.n_majority) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return area * (1 - area) * (1 + shared_pairs) / (self.n_minority * self.n_majority)

    def score_interval(self, z: float) -> tuple[float, float]:
        """Newcombe's score interval: every true AUC that lies within z of its own standard errors of the estimate.

        It has a width even where DeLong's variance is 0. The standard errors come from `model_variance`, rescaled.
        With many misranked rows, the scale makes it match DeLong's variance. With few, the scale is 1 to 1.5, growing
        with the imbalance, which covers a rare class whose scores are the more spread out.
        """
        imbalance = (self.n_majority - self.n_minority) / (self.n_majority + self.n_minority)
        assumed = 1 + imbalance * abs(self.value - 0.5)
        observed = self.variance / self.model_variance(self.value) if self.n_misranked else 0.0
        observed_weight = self.n_misranked / (self.n_misranked + _ENOUGH_MISRANKED_ROWS)
        scale = observed_weight * observed + (1 - observed_weight) * assumed

        def is_plausible(area: float) -> bool:
            return (area - self.value) ** 2 <= z * z * scale * self.model_variance(area)

        return _bisect(is_plausible, self.value, 0.0), _bisect(is_plausible, self.value, 1.0)

    def logit_interval(self, z: float) -> tuple[float, float]:
        """The normal interval of the area's log-odds."""
        area = self.value
        if not self.n_misranked:
            return area, area
        odds_ratio = math.exp(min(z * math.sqrt(self.variance) / (area * (1 - area)), 700))
        return area / (area + (1 - area) * odds_ratio), area / (area + (1 - area) / odds_ratio)

    def interval(self, z: float) -> tuple[float, float]:
        """The union of the score and logit intervals. Each alone covers too rarely on some kinds of data."""
        lows, highs = zip(self.score_interval(z), self.logit_interval(z), strict=True)
        return min(lows), max(highs)


def auc_interval(
    y_true: Data,
    y_score: Data,
    confidence: float = 0.95,
    *,
    pos_label: Any = None,
    method: Literal["auto", "wald"] = "auto",
) -> AucInterval:
    """The area under the ROC curve, with a confidence interval.

    Parameters
    ----------
    y_true, y_score, pos_label
        As in `roc_curve`.
    confidence : float, default=0.95
        How often the interval should hold the true value.
    method : {"auto", "wald"}, default="auto"
        "auto" joins DeLong's interval on the logit scale with a score interval, and keeps its coverage in small samples
        and near 0 or 1. "wald" is the area ± z standard errors, cut to [0, 1], as in R's pROC.

    Returns
    -------
    AucInterval
        `auc`, `low`, `high` and DeLong's `variance`.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
    Hanley and McNeil (1982), Radiology 143, 29-36.
    Newcombe (2006), Statistics in Medicine 25, 559-573.

    Examples
    --------
    >>> auc_interval([0, 1, 0, 1], [1, 2, 3, 4]).variance
    0.125
    """
    require_valid("auc_interval", "confidence", confidence, OPEN_FRACTION)
    require_valid("auc_interval", "method", method, one_of("auto", "wald"))
    area = _AucEstimate.of(*_placements(y_true, y_score, pos_label, "y_score"))
    z = critical_value(1 - confidence)
    margin = z * math.sqrt(area.variance)
    low, high = area.interval(z) if method == "auto" else (area.value - margin, area.value + margin)
    return AucInterval(area.value, max(low, 0.0), min(high, 1.0), area.variance)


def _small_sample_margins(
    first: _AucEstimate, second: _AucEstimate, difference: _AucEstimate, z: float
) -> tuple[float, float]:
    """The margins below and above a difference of areas, worked out from the two areas' own intervals.

    The margins add in squares, as if the areas were independent, and are then scaled by the ratio of DeLong's paired
    variance to the unpaired one. One pseudo-row on which the scores are independent keeps that ratio above 0.
    """
    n_rows = first.n_minority + first.n_majority
    unpaired = first.variance + second.variance
    share = (n_rows * difference.variance / unpaired + 1) / (n_rows + 1) if unpaired else 1.0
    first_low, first_high = first.interval(z)
    second_low, second_high = second.interval(z)
    down = math.hypot(first.value - first_low, second_high - second.value) * math.sqrt(share)
    up = math.hypot(first_high - first.value, second.value - second_low) * math.sqrt(share)
    return down, up


def compare_auc(
    y_true: Data, score_a: Data, score_b: Data, *, pos_label: Any = None, confidence: float = 0.95
) -> AucComparison:
    """The two-sided test of whether two scores of the same rows have the same AUC, and an interval for the difference.

    This is DeLong's paired test, as in R's pROC, where the smaller class has at least 30 rows and its size times each
    score's min(AUC, 1 - AUC) is at least 5. Elsewhere DeLong's variance is often far too small, so the interval widens
    as `auc_interval`'s does, and the p-value is the level at which it reaches 0. With m rows in the smaller class, no
    p-value is below 2 / 2**m, the chance that all of them favour the same score by luck.

    Parameters
    ----------
    y_true, pos_label
        As in `roc_curve`.
    score_a, score_b : array-like of shape (n_samples,)
        The statistic and the difference are positive where `score_a` has the larger area.
    confidence : float, default=0.95
        How often the interval should hold the true value.

    Returns
    -------
    AucComparison
        It unpacks as `(statistic, pvalue)`, and also has the `difference` of the areas with its `low` and `high`.
        The statistic is DeLong's z. Where DeLong's variance is 0, it is the z that corresponds to the p-value.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

    Examples
    --------
    >>> statistic, pvalue = compare_auc([0, 1, 0, 1], [1, 2, 3, 4], [2, 4, 6, 8])
    >>> statistic, pvalue
    (0.0, 1.0)
    """
    require_valid("compare_auc", "confidence", confidence, OPEN_FRACTION)
    negatives_a, positives_a = _placements(y_true, score_a, pos_label, "score_a")
    negatives_b, positives_b = _placements(y_true, score_b, pos_label, "score_b")
    first = _AucEstimate.of(negatives_a, positives_a)
    second = _AucEstimate.of(negatives_b, positives_b)
    difference = _AucEstimate.of(negatives_a - negatives_b, positives_a - positives_b)
    gap = abs(difference.value)
    error = math.sqrt(difference.variance)
    has_variance = error > 1e-12 * gap  # anything smaller is rounding error
    is_normal = (
        first.n_minority >= _ENOUGH_ROWS
        and min(first.n_misranked, second.n_misranked) >= _ENOUGH_MISRANKED_ROWS
        and (has_variance or not gap)
    )

    def interval(z: float) -> tuple[float, float]:
        down, up = (0.0, 0.0) if is_normal else _small_sample_margins(first, second, difference, z)
        return difference.value - max(down, z * error), difference.value + max(up, z * error)

    def excludes_zero(z: float) -> bool:
        low, high = interval(z)
        return low > 0 or high < 0

    least_p = max(2.0 ** (1 - first.n_minority), sys.float_info.min)
    z_of_p = _bisect(excludes_zero, 0.0, critical_value(least_p))
    pvalue = max(math.erfc(z_of_p / math.sqrt(2)), least_p)
    statistic = difference.value / error if has_variance else math.copysign(z_of_p, difference.value)
    low, high = interval(critical_value(1 - confidence))
    if least_p >= 1 - confidence:
        low, high = min(low, 0.0), max(high, 0.0)
    return AucComparison(statistic, pvalue, difference.value, max(low, -1.0), min(high, 1.0))
