"""Exact operating points of a score, from one sort."""

import bisect
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.options import FRACTION, NON_NEGATIVE, require_option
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
    """Every threshold of a score. `sweep` makes one."""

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

    def _fpr(self, at: int) -> float:
        return float(self._fps[at] / self._fps[-1])

    def _tpr(self, at: int) -> float:
        return float(self._tps[at] / self._tps[-1])

    def _point(self, at: int) -> OperatingPoint:
        if at == 0:
            return OperatingPoint(np.nan if self._thresholds[1] == np.inf else np.inf, 0.0, 0.0, 1.0)
        precision = float(self._tps[at] / (self._tps[at] + self._fps[at]))
        return OperatingPoint(self._thresholds[at].item(), self._fpr(at), self._tpr(at), precision)

    def _without_idle_alarms(self, at: int) -> int:
        return int(np.searchsorted(self._tps, self._tps[at]))

    def _with_free_finds(self, at: int) -> int:
        return int(np.searchsorted(self._fps, self._fps[at], "right")) - 1

    def at_fpr(self, limit: float) -> OperatingPoint:
        """The highest true positive rate with a false positive rate of at most `limit`, on this sample."""
        require_option("at_fpr", "limit", limit, FRACTION)
        return self._point(
            self._without_idle_alarms(bisect.bisect_right(range(len(self._fps)), limit, key=self._fpr) - 1)
        )

    def at_tpr(self, floor: float) -> OperatingPoint:
        """The lowest false positive rate with a true positive rate of at least `floor`."""
        require_option("at_tpr", "floor", floor, FRACTION)
        return self._point(self._with_free_finds(bisect.bisect_left(range(len(self._tps)), floor, key=self._tpr)))

    def min_cost(self, false_positive: float, false_negative: float) -> OperatingPoint:
        """The least total cost, given what each error costs. Of equal costs, the highest threshold wins."""
        require_option("min_cost", "false_positive", false_positive, NON_NEGATIVE)
        require_option("min_cost", "false_negative", false_negative, NON_NEGATIVE)
        best = []
        for start, stop in row_blocks(len(self._fps), _BLOCK_POINTS):
            costs = false_positive * self._fps[start:stop] + false_negative * (self._tps[-1] - self._tps[start:stop])
            best.append((costs[at := int(costs.argmin())], start + at))
        return self._point(min(best)[1])

    def minimax(self) -> OperatingPoint:
        """The least of the worse of the false positive and false negative rates."""
        return self._point(self._least_worst((0, 1), (1, 0)))

    def _least_worst(self, negatives: tuple[float, float], positives: tuple[float, float]) -> int:
        """Each class's (cost if passed, cost if flagged). One risk rises along the curve and the other falls."""

        def risks(at: int) -> tuple[float, float]:
            return (
                negatives[0] + (negatives[1] - negatives[0]) * self._fpr(at),
                positives[1] + (positives[0] - positives[1]) * (1 - self._tpr(at)),
            )

        last = len(self._fps) - 1
        crossing = bisect.bisect_left(range(last), True, key=lambda at: risks(at)[0] >= risks(at)[1])
        candidates = self._without_idle_alarms(max(crossing - 1, 0)), self._with_free_finds(crossing)
        return min(candidates, key=lambda at: sorted(risks(at), reverse=True))

    def minimax_gap(self, negatives: tuple[float, float], positives: tuple[float, float]) -> tuple[float, float]:
        """The scores just below and just above the cut with the least worst-class risk, or NaN beyond the ends.

        Each argument is a class's (cost if passed, cost if flagged).
        """
        at = self._least_worst(negatives, positives)
        below, above = (float(self._thresholds[i]) if 0 < i < len(self._thresholds) else np.nan for i in (at + 1, at))
        return below, above

    def __repr__(self) -> str:
        return f"<Sweep: {len(self._fps) - 1} thresholds, AUC {self.auc:.4f}>"


def sweep(y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None) -> Sweep:
    """Sort the scores once, to read off the areas and any number of exact operating points.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_curve`.

    Examples
    --------
    >>> sweep([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).min_cost(false_positive=1, false_negative=8)
    OperatingPoint(threshold=0.2, fpr=0.5, tpr=1.0, precision=0.6666666666666666)
    """
    return Sweep(Ranking.read(y_true, y_score, pos_label, sample_weight))
