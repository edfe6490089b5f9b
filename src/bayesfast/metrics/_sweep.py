"""Exact operating points of a score, from one sort."""

import bisect
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.constraints import FRACTION, NON_NEGATIVE, require_valid
from bayesfast._threads import row_blocks
from bayesfast._typing import Data
from bayesfast.metrics._ranking import Ranking

_BLOCK_POINTS = 1 << 14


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
        best = []
        for start, stop in row_blocks(len(self._fps), _BLOCK_POINTS):
            costs = false_positive * self._fps[start:stop] + false_negative * (self._tps[-1] - self._tps[start:stop])
            index = int(costs.argmin())
            best.append((costs[index], start + index))
        return self._point(min(best)[1])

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
        Its `at_fpr`, `at_tpr`, `min_cost` and `minimax` choose a threshold without sorting again.

    Examples
    --------
    >>> sweep([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).min_cost(false_positive=1, false_negative=8)
    OperatingPoint(threshold=0.2, fpr=0.5, tpr=1.0, precision=0.6666666666666666)
    """
    return Sweep(Ranking.read(y_true, y_score, pos_label, sample_weight))
