"""Numeric columns whose log-likelihood is read off a table of knots: kernel densities, and two-valued numbers."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from bayesfast._parameters.columns.base import Alpha, Distribution, Line
from bayesfast._parameters.columns.categorical import Categorical, probability_lines
from bayesfast._records import Shape
from bayesfast._statistics.columns import TWO_VALUED, Categories
from bayesfast._statistics.densities import Densities
from bayesfast._typing import Array, Floats


class Curve(NamedTuple):
    """Straight from each knot to the next, and flat beyond the first and the last. `MixedScorer` has the formula."""

    knots: Floats  # (knots,)
    values: Floats  # (classes, knots)
    slopes: Floats  # (classes, knots)
    centre: float = 0.0
    softness: float = 0.0


class Piecewise(Distribution):
    @abstractmethod
    def curve(self) -> Curve: ...


@dataclass(frozen=True)
class KernelDensity(Piecewise, record="kernel_column"):
    name = "kernel"

    densities: Densities

    @classmethod
    def estimate(cls, statistics: Densities, alpha: Alpha) -> Self | None:
        return cls(statistics) if len(statistics.knots) > 1 else None

    def curve(self) -> Curve:
        knots, log_ratios = self.densities.knots, self.densities.log_ratios
        slopes = np.zeros(log_ratios.shape)
        slopes[:, :-1] = np.diff(log_ratios) / np.diff(knots)
        return Curve(knots, log_ratios, slopes, self.densities.centre, self.densities.softness)

    def listed(self) -> Iterator[Line]:
        knots, overall = self.densities.knots, self.densities.overall
        cells = self.densities.centre + knots / (1 - np.abs(knots) * self.densities.softness)
        densities = np.exp(self.densities.log_ratios) * (1 if overall is None else overall)
        for cell, values in zip(cells.tolist(), densities.T, strict=True):
            yield "density", cell, values

    def log_shared(self, cells: Array) -> Floats | None:
        """Beyond the knots p(x) falls with the square of the distance, so that it integrates to 1."""
        knots, overall = self.densities.knots, self.densities.overall
        if overall is None:
            return None
        x = cells.astype(np.float64)
        beyond = np.maximum(knots[0] - x, x - knots[-1]).clip(0)
        last_gap = np.where(x < knots[0], knots[1] - knots[0], knots[-1] - knots[-2])
        within = np.maximum(np.interp(x, knots, overall), np.finfo(np.float64).tiny)
        return np.where(x == x, np.log(within) - 2 * (np.log(beyond + last_gap) - np.log(last_gap)), 0)


@dataclass(frozen=True)
class TwoValued(Piecewise, record="two_valued_column"):
    """Numbers that took only two values are two categories. Any other number counts as the nearer one."""

    name = TWO_VALUED

    values: Annotated[Floats, Shape(2)]  # rising
    log_probabilities: Annotated[Floats, Shape("classes", 2)]

    @classmethod
    def estimate(cls, statistics: Categories, alpha: Alpha) -> Self | None:
        if len(statistics.values) < 2 or (categories := Categorical.estimate(statistics, alpha)) is None:
            return None
        return cls(np.array(categories.values, np.float64), categories.log_probabilities)

    def curve(self) -> Curve:
        """The step lies just past the midpoint, so that a number halfway counts as the lower in any unit."""
        low, high = self.values
        step = np.clip(low / 2 + high / 2 + (high / 2 - low / 2) * 1e-9, np.nextafter(low, high), high)
        return Curve(np.array([low, step]), self.log_probabilities, np.zeros(self.log_probabilities.shape))

    def listed(self) -> Iterator[Line]:
        return probability_lines(self.values.tolist(), self.log_probabilities)
