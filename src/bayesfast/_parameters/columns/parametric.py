"""Columns that are normal, log-normal or Poisson within each class."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from bayesfast._parameters.columns.base import Alpha, Distribution, Line
from bayesfast._records import ByClass, ClassWeights
from bayesfast._statistics.moments import Moments
from bayesfast._typing import Array, Floats

_VARIANCE_FLOOR = 1e-9  # of the column's own overall variance, so that its unit does not matter
_ROWS_OF_TYPICAL_VARIANCE = 4  # added to each class by alpha="auto"
_MOST_OVER_MEDIAN = 100  # so that one class's outliers cannot pass for the typical variance
_NARROW = 1 / 4  # of the typical variance: a class below this gets a tail


class Terms(NamedTuple):
    """One column's entries, by class, in the arrays of these names that `MixedScorer` takes."""

    a: Floats
    b: Floats
    constants: Floats
    tail_slopes: Floats
    tail_offsets: Floats


class Parametric(Distribution):
    @abstractmethod
    def terms(self) -> Terms: ...


def _overall(moments: Moments) -> tuple[float, float] | None:
    """The column's mean and variance over all classes, or None if it never varies."""
    if not moments.weight.any() or not (variance := moments.require_measurable(every_column=True)[0]):
        return None
    return moments.between_classes()[0][0], variance


def _typical_variance(weight: Floats, variances: Floats, overall_variance: float) -> float:
    """The variance pooled over the classes that have any spread. Far-apart classes would inflate the overall one."""
    has_spread = variances > _VARIANCE_FLOOR * _VARIANCE_FLOOR * overall_variance
    if not has_spread.any():
        return overall_variance
    weight, variances = weight[has_spread], variances[has_spread]
    return min(weight / weight.sum() @ variances, _MOST_OVER_MEDIAN * np.sort(variances)[len(variances) // 2])


@dataclass(frozen=True)
class Gaussian(Parametric, record="gaussian_column"):
    """The density is the larger of N(mean, variance) and tail_share × N(mean, tail_variance).

    A class with little or no spread would otherwise be ruled out by one unusual cell, whatever its other columns say.
    Its tail is as if one more of its rows had the column's typical variance.
    """

    name = "gaussian"

    means: ByClass
    variances: ByClass
    tail_shares: ClassWeights  # 0 for no tail
    tail_variance: float

    @classmethod
    def estimate(cls, statistics: Moments, alpha: Alpha) -> Self | None:
        if (overall := _overall(statistics)) is None:
            return None
        overall_mean, overall_variance = overall
        weight, variances = statistics.weight, statistics.variance[:, 0]
        typical, tail_shares = overall_variance, np.zeros(len(weight))
        if alpha == "auto":
            typical = _typical_variance(weight, variances, overall_variance)
            borrowed = _ROWS_OF_TYPICAL_VARIANCE / (weight + _ROWS_OF_TYPICAL_VARIANCE)
            variances = (1 - borrowed) * variances + np.maximum(borrowed, _VARIANCE_FLOOR) * typical
            tail_shares = np.where(variances < _NARROW * (1 - 1e-9) * typical, 1 / (weight + 1), 0)
        else:
            variances = np.maximum(variances, _VARIANCE_FLOOR * overall_variance)
        means = np.where(weight > 0, statistics.mean[:, 0], overall_mean)
        return cls(means, np.where(weight > 0, variances, overall_variance), tail_shares, float(typical))

    def terms(self) -> Terms:
        has_tail = self.tail_shares > 0
        # Logarithms are taken apart, since 2π times a variance can overflow.
        log_variances = np.log(self.variances)
        tail_offsets = (np.log(self.tail_variance) - log_variances) / 2 - np.log(
            np.where(has_tail, self.tail_shares, 1)
        )
        return Terms(
            self.means,
            -0.5 / self.variances,
            -(log_variances + np.log(2 * np.pi)) / 2,
            np.where(has_tail, 0.5 / self.variances - 0.5 / self.tail_variance, 0),
            np.where(has_tail, tail_offsets, 0),
        )

    def listed(self) -> Iterator[Line]:
        yield "mean", None, self.means
        yield "standard deviation", None, np.sqrt(self.variances)
        if self.tail_shares.any():
            yield "tail share", None, self.tail_shares
            yield "tail standard deviation", None, np.full(len(self.means), np.sqrt(self.tail_variance))


@dataclass(frozen=True)
class LogNormal(Gaussian, record="lognormal_column"):
    """`Gaussian` in log x."""

    name = "lognormal"

    def listed(self) -> Iterator[Line]:
        for parameter, cell, values in super().listed():
            yield parameter if parameter == "tail share" else f"{parameter} of log", cell, values

    def log_shared(self, cells: Array) -> Floats:
        return np.where(cells == cells, -np.log(cells, dtype=np.float64), 0)


@dataclass(frozen=True)
class Poisson(Parametric, record="poisson_column"):
    name = "poisson"

    rates: ByClass

    @classmethod
    def estimate(cls, statistics: Moments, alpha: Alpha) -> Self | None:
        if (overall := _overall(statistics)) is None:
            return None
        weight, overall_rate = statistics.weight, overall[0]
        means = np.where(weight > 0, statistics.mean[:, 0], overall_rate)
        if alpha == "auto":  # one more event in each class, in the rows that the overall rate needs for one
            borrowed = 1 / (1 + weight * overall_rate)
            return cls((1 - borrowed) * means + borrowed * overall_rate)
        half_an_event = max(alpha, 1e-200) / 2 / np.maximum(weight, 1)
        return cls(np.where(means > 0, means, np.minimum(half_an_event, overall_rate)))

    def terms(self) -> Terms:
        zeros = np.zeros(len(self.rates))
        return Terms(np.log(self.rates), zeros, -self.rates, zeros, zeros)

    def listed(self) -> Iterator[Line]:
        yield "rate", None, self.rates

    def log_shared(self, cells: Array) -> Floats:
        return np.where(cells == cells, -gammaln(cells.astype(np.float64) + 1), 0)
