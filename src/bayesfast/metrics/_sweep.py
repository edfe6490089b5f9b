"""Exact operating points of a score, from one sort."""

import bisect
import math
import numbers
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.constraints import FRACTION, NON_NEGATIVE, OPEN_FRACTION, Constraint, require_valid
from bayesfast._threads import row_blocks
from bayesfast._typing import Data
from bayesfast.metrics._ranking import Ranking
from bayesfast.metrics._wilson import Interval, effective_rows, wilson_interval

_BLOCK_POINTS = 1 << 14
_THRESHOLD = Constraint("a number other than NaN", lambda value: isinstance(value, numbers.Real) and value == value)


class OperatingPoint(NamedTuple):
    """The rule "positive means score >= threshold", and its rates.

    The rule that flags nothing has precision 1, and a threshold of infinity (NaN if some score is infinite too).
    """

    threshold: float
    fpr: float
    tpr: float
    precision: float


class Sweep:
    """The error counts of a score at every threshold. Make one with `sweep`."""

    def __init__(self, ranking: Ranking) -> None:
        if not ranking.has_both_classes:
            raise ValueError(
                "Only one class is present in y_true, so there are no error rates to trade. Give rows of both."
            )
        self._ranking = ranking
        self._fps, self._tps, thresholds = ranking.curve()
        self._thresholds = ranking.as_scores(thresholds)

    @cached_property
    def _areas(self) -> tuple[float, float]:
        return self._ranking.area(), self._ranking.area(precision=True)

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return self._areas[0]

    @property
    def average_precision(self) -> float:
        """The mean precision, weighted by the recall that each threshold adds."""
        return self._areas[1]

    def _fpr(self, index: int) -> float:
        return float(self._fps[index] / self._fps[-1])

    def _tpr(self, index: int) -> float:
        return float(self._tps[index] / self._tps[-1])

    def _point(self, index: int) -> OperatingPoint:
        if index == 0:
            return OperatingPoint(np.nan if self._thresholds[1] == np.inf else np.inf, 0.0, 0.0, 1.0)
        precision = float(self._tps[index] / (self._tps[index] + self._fps[index]))
        return OperatingPoint(self._thresholds[index].item(), self._fpr(index), self._tpr(index), precision)

    def _first_with_same_tpr(self, index: int) -> int:
        return int(np.searchsorted(self._tps, self._tps[index]))

    def _last_with_same_fpr(self, index: int) -> int:
        return int(np.searchsorted(self._fps, self._fps[index], "right")) - 1

    def _index_at(self, threshold: float) -> int:
        """The last point that flags no score below the threshold. NaN flags nothing."""
        points = range(1, len(self._thresholds))
        return bisect.bisect_left(points, True, key=lambda index: not self._thresholds[index] >= threshold)

    def _cheapest_index(self, false_positive: float, false_negative: float) -> int:
        best = []
        for start, stop in row_blocks(len(self._fps), _BLOCK_POINTS):
            costs = false_positive * self._fps[start:stop] + false_negative * (self._tps[-1] - self._tps[start:stop])
            index = int(costs.argmin())
            best.append((costs[index], start + index))
        return min(best)[1]

    def at_threshold(self, threshold: float) -> OperatingPoint:
        """The rates of a threshold that was chosen elsewhere, such as a published cut-off.

        Parameters
        ----------
        threshold : float
            Scores from this one up are positive.

        Returns
        -------
        OperatingPoint
            That threshold and its rates on this sample.
        """
        require_valid("at_threshold", "threshold", threshold, _THRESHOLD)
        return self._point(self._index_at(threshold))._replace(threshold=threshold)

    def at_count(self, n: float) -> OperatingPoint:
        """The point that flags the most rows, but at most `n`. Tied scores are flagged together or not at all.

        Parameters
        ----------
        n : int or float
            The most rows to flag, 0 or more. With weights, it limits their sum.

        Returns
        -------
        OperatingPoint
            The threshold and its rates.
        """
        require_valid("at_count", "n", n, NON_NEGATIVE)
        return self._point(bisect.bisect_right(range(len(self._fps)), n, key=lambda i: self._fps[i] + self._tps[i]) - 1)

    def at_fpr(self, limit: float) -> OperatingPoint:
        """The highest true positive rate with a false positive rate of at most `limit`, on this sample.

        Parameters
        ----------
        limit : float
            The highest false positive rate to allow, from 0 to 1.

        Returns
        -------
        OperatingPoint
            The threshold and its rates. A tie goes to the point with fewer false positives.
        """
        require_valid("at_fpr", "limit", limit, FRACTION)
        return self._point(
            self._first_with_same_tpr(bisect.bisect_right(range(len(self._fps)), limit, key=self._fpr) - 1)
        )

    def at_tpr(self, floor: float) -> OperatingPoint:
        """The lowest false positive rate with a true positive rate of at least `floor`.

        Parameters
        ----------
        floor : float
            The lowest true positive rate to allow, from 0 to 1.

        Returns
        -------
        OperatingPoint
            The threshold and its rates. A tie goes to the point with more true positives.
        """
        require_valid("at_tpr", "floor", floor, FRACTION)
        return self._point(self._last_with_same_fpr(bisect.bisect_left(range(len(self._tps)), floor, key=self._tpr)))

    def min_cost(self, false_positive: float, false_negative: float) -> OperatingPoint:
        """The point with the least total cost on this sample.

        Parameters
        ----------
        false_positive, false_negative : float
            The cost of one error of each kind, 0 or more.

        Returns
        -------
        OperatingPoint
            The threshold and its rates. A tie goes to the higher threshold.
        """
        require_valid("min_cost", "false_positive", false_positive, NON_NEGATIVE)
        require_valid("min_cost", "false_negative", false_negative, NON_NEGATIVE)
        return self._point(self._cheapest_index(false_positive, false_negative))

    def youden(self) -> OperatingPoint:
        """The point with the largest sensitivity + specificity - 1, which is Youden's J.

        Returns
        -------
        OperatingPoint
            The threshold and its rates. A tie goes to the higher threshold.
        """
        # It has the least cost if an error costs the size of the other class. Unlike rates, those costs tie exactly,
        # and a power of two keeps them in range without rounding.
        negatives, positives = self._fps[-1], self._tps[-1]
        exponent = -math.frexp(max(negatives, positives))[1]
        return self._point(self._cheapest_index(math.ldexp(positives, exponent), math.ldexp(negatives, exponent)))

    def minimax(self) -> OperatingPoint:
        """The point at which the larger of the false positive and false negative rates is smallest.

        Returns
        -------
        OperatingPoint
            The threshold and its rates.
        """
        return self._point(self._minimax_index((0, 1), (1, 0)))

    def _minimax_index(self, negatives: tuple[float, float], positives: tuple[float, float]) -> int:
        """Bisect for the point where the two classes' risks cross: along the curve, one rises and the other falls."""

        def risks(index: int) -> tuple[float, float]:
            return (
                negatives[0] + (negatives[1] - negatives[0]) * self._fpr(index),
                positives[1] + (positives[0] - positives[1]) * (1 - self._tpr(index)),
            )

        last = len(self._fps) - 1
        crossing = bisect.bisect_left(range(last), True, key=lambda index: risks(index)[0] >= risks(index)[1])
        candidates = self._first_with_same_tpr(max(crossing - 1, 0)), self._last_with_same_fpr(crossing)
        return min(candidates, key=lambda index: sorted(risks(index), reverse=True))

    def minimax_gap(self, negatives: tuple[float, float], positives: tuple[float, float]) -> tuple[float, float]:
        """The range of thresholds that make the larger of the two classes' risks smallest.

        Parameters
        ----------
        negatives, positives : tuple of (float, float)
            What a row of that class costs if it is called negative, and if it is called positive.

        Returns
        -------
        below, above : float
            The highest score to call negative and the lowest to call positive. NaN where there is no such score.
        """
        index = self._minimax_index(negatives, positives)
        below, above = (
            float(self._thresholds[i]) if 0 < i < len(self._thresholds) else np.nan for i in (index + 1, index)
        )
        return below, above

    def intervals(self, point: OperatingPoint, confidence: float = 0.95) -> dict[str, Interval]:
        """Wilson's confidence intervals for the rates of an operating point.

        They take its threshold as given. A threshold that was chosen as the best on these rows looks better on them
        than it is, so for a fair figure use `at_threshold` on other rows.

        Weights that are all whole numbers count as repeated rows. Any others are sampling weights: their scale does
        not matter, and the intervals widen as they grow uneven.

        Parameters
        ----------
        point : OperatingPoint
            From one of this sweep's methods.
        confidence : float, default=0.95
            How often each interval should hold the true value.

        Returns
        -------
        dict
            From "fpr", "tpr" and "precision" to an `Interval` of `low` and `high`. If no row is flagged, the
            precision's runs from 0 to 1.

        References
        ----------
        Wilson (1927), Journal of the American Statistical Association 22, 209-212.

        Examples
        --------
        >>> found = sweep([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
        >>> np.round(found.intervals(found.at_tpr(1))["tpr"], 3).tolist()
        [0.342, 1.0]
        """
        require_valid("intervals", "confidence", confidence, OPEN_FRACTION)
        if not isinstance(point, OperatingPoint):
            raise TypeError(f"point must be an OperatingPoint, not {point!r:.40}. Get one from at_threshold or youden.")
        index = self._index_at(point.threshold)
        if not np.allclose(self._point(index)[1:], point[1:], rtol=1e-9, atol=0):
            raise ValueError(
                "The point's rates are not those of its threshold on these rows, so it comes from another sweep. "
                "Pass at_threshold(point.threshold)."
            )
        return {
            name: wilson_interval(getattr(point, name), n_rows, confidence)
            for name, n_rows in zip(("fpr", "tpr", "precision"), self._sample_sizes(index), strict=True)
        }

    @cached_property
    def _has_whole_weights(self) -> bool:
        both = self._ranking.negative_weights, self._ranking.positive_weights
        return all(weights is None or (weights == np.rint(weights)).all() for weights in both)

    def _sample_sizes(self, index: int) -> tuple[float, float, float]:
        """The rows behind a point's false positive rate, its true positive rate and its precision."""
        ranking = self._ranking
        negatives, positives = ranking.negative_weights, ranking.positive_weights
        if negatives is None or positives is None or self._has_whole_weights:
            return float(self._fps[-1]), float(self._tps[-1]), float(self._fps[index] + self._tps[index])
        n_negatives_below, n_positives_below = (
            ranking.as_scores(scores).searchsorted(self._thresholds[index]) if index else len(scores)
            for scores in (ranking.negatives, ranking.positives)
        )
        true_negatives, false_positives = np.split(negatives, [n_negatives_below])
        false_negatives, true_positives = np.split(positives, [n_positives_below])
        return (
            effective_rows(false_positives, true_negatives, negatives, negatives),
            effective_rows(true_positives, false_negatives, positives, positives),
            effective_rows(true_positives, false_positives, positives, negatives),
        )

    def __repr__(self) -> str:
        return f"<Sweep: {len(self._fps) - 1} thresholds, AUC {self.auc:.4f}>"


def sweep(y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None) -> Sweep:
    """Sort the scores once, to read off the areas and any number of exact operating points.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_curve`.

    Returns
    -------
    Sweep
        Its methods, such as `at_fpr`, `min_cost` and `youden`, choose a threshold without sorting again.

    Examples
    --------
    >>> sweep([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).min_cost(false_positive=1, false_negative=8)
    OperatingPoint(threshold=0.2, fpr=0.5, tpr=1.0, precision=0.6666666666666666)
    """
    return Sweep(Ranking.read(y_true, y_score, pos_label, sample_weight))
