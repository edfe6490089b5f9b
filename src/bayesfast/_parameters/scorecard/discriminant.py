"""The scorecard's discriminant: heavy-tailed LDA and QDA scores of its numeric columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._kernels.explain import distances
from bayesfast._kernels.score import discriminant as kernel
from bayesfast._parameters.contributions import ClassPair
from bayesfast._records import ByClass, Length, Record, Shape
from bayesfast._scoring import scorers
from bayesfast._typing import Array, Floats

# A size of its own, since the discriminant may read only some of the model's columns.
_COLUMNS = "discriminant_columns"
type ByColumn = Annotated[Floats, Shape(_COLUMNS)]
type PairByColumn = Annotated[Floats, Shape(_COLUMNS, 2)]


@dataclass(frozen=True)
class Scaling(Record, record="discriminant_scaling"):
    """Makes any cell a modest number without a unit.

    The number is (cell × unit - centre) × slope, held within the limits, or the asinh of that in a skewed column.
    A missing cell, or a sentinel, gets the column's fill.
    """

    sentinels: PairByColumn  # a low and a high value that stand for a missing cell, such as -999; infinite for none
    units: ByColumn  # powers of two, which keep the other steps from overflowing
    centres: ByColumn
    slopes: ByColumn
    limits: PairByColumn
    is_skewed: Annotated[Array, Shape(_COLUMNS, kinds="b")]
    fills: ByColumn

    def check(self) -> None:
        if not all(
            np.isfinite(part).all() for part in (self.units, self.centres, self.slopes, self.limits, self.fills)
        ):
            raise ValueError("the scaling of a column is not finite")
        if (self.units <= 0).any() or (self.slopes <= 0).any() or (self.limits[:, 0] > self.limits[:, 1]).any():
            raise ValueError("the scaling of a column does not rise")

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The scaling of all the parts' columns, side by side."""
        fields = zip(*(part.field_values().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def apply(self, cells: Floats) -> Floats:
        """The numbers for float64 cells of shape (rows, columns)."""
        with np.errstate(over="ignore"):
            scaled = cells * self.units
            scaled -= self.centres
            scaled *= self.slopes
        np.clip(scaled, self.limits[:, 0], self.limits[:, 1], out=scaled)
        scaled[:, self.is_skewed] = np.arcsinh(scaled[:, self.is_skewed])
        is_missing = np.isnan(cells) | (cells == self.sentinels[:, 0]) | (cells == self.sentinels[:, 1])
        np.copyto(scaled, self.fills, where=is_missing)
        return scaled


def student_power(degrees_of_freedom: float, n_columns: int) -> float:
    """At a squared Mahalanobis distance q, a Student-t density goes as 1 + q / degrees_of_freedom to this power."""
    return -(degrees_of_freedom + n_columns) / 2


@dataclass(frozen=True)
class Discriminant(Record, record="scorecard_discriminant"):
    """With z the scaled cells of a row, and t(q) = power × log(1 + q / degrees_of_freedom), it adds to class k::

        bias[k] + pooled_weight × t(|(z - means[k]) @ pooled_whitening|²)
                + class_weight × t(|(z - means[k]) @ class_whitenings[k]|²)

    The whitenings are upper triangular, and the bias includes their determinants.
    """

    columns: Annotated[list[Any], Length(_COLUMNS, distinct=True)]  # their names
    scaling: Scaling
    means: Annotated[Floats, Shape("classes", _COLUMNS)]
    pooled_whitening: Annotated[Floats, Shape(_COLUMNS, _COLUMNS)]
    class_whitenings: Annotated[Floats, Shape("classes", _COLUMNS, _COLUMNS)]
    degrees_of_freedom: float
    pooled_weight: float
    class_weight: float
    bias: ByClass
    # The scores' standard deviation over the training rows, divided among the columns.
    spreads: Annotated[Floats, Shape(_COLUMNS, non_negative=True)]

    def check(self) -> None:
        if not self.columns:
            raise ValueError("the discriminant has no columns")
        numbers = np.array([self.degrees_of_freedom, self.pooled_weight, self.class_weight], np.float64)
        arrays = (numbers, self.means, self.pooled_whitening, self.class_whitenings, self.bias)
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("the discriminant is not finite")
        if self.degrees_of_freedom <= 0 or (numbers < 0).any():
            raise ValueError("the discriminant has a negative weight, or no degrees of freedom")
        if np.tril(self.pooled_whitening, -1).any() or np.tril(self.class_whitenings, -1).any():
            raise ValueError("a whitening is not upper triangular")

    def added_to(self, tables: Any, positions: list[int]) -> scorers.Scorer:
        """The tables' kernel with this term added. The positions are those of `columns` in its input."""
        centre = self.scaling.fills
        whitenings = [*self.class_whitenings, self.pooled_whitening]
        quadratic = scorers.quadratic(np.vstack([self.means, centre]), whitenings, np.zeros(len(whitenings)))
        with np.errstate(over="ignore", invalid="ignore"):  # a damaged file's rows are refused as they are scored
            gaps = np.einsum("ki,ij->kj", self.means - centre, self.pooled_whitening)
            directions = np.einsum("kj,ij->ki", gaps, self.pooled_whitening)
            linear = scorers.linear(directions, (gaps**2).sum(axis=1) / -2, centre=centre)
            return kernel.DiscriminantScorer(
                tables, positions, self.scaling, quadratic, linear, self._weights, self.degrees_of_freedom, self.bias
            )

    @property
    def _weights(self) -> list[float]:
        """Of log(1 + q / degrees_of_freedom), for the pooled distance and then for a class's own."""
        power = student_power(self.degrees_of_freedom, len(self.columns))
        return [power * self.pooled_weight, power * self.class_weight]

    @cached_property
    def shares(self) -> distances.StudentShares:
        """The kernel behind `contributions`."""
        whitenings = np.concatenate([self.class_whitenings, [self.pooled_whitening]], dtype=np.float64)
        precisions = np.einsum("kia,kja->kij", whitenings, whitenings)
        return distances.StudentShares(self.means, precisions, self._weights, self.degrees_of_freedom)

    def contributions(self, scaled: Floats, pair: ClassPair) -> Floats:
        """What each scaled cell adds to its row's log-odds. With the gap in `bias`, they sum to the whole term's.

        The columns share the gap between two squared distances as in QDA. A heavy tail shrinks that gap, and so all
        its shares by one factor. A column that favours neither class thus gets nothing, however odd its value.
        """
        values = np.zeros(scaled.shape[::-1])
        sides = (np.array(pair.target, np.intp), np.array(pair.versus, np.intp))
        self.shares.add(np.ascontiguousarray(scaled.T, np.float64), sides, 0, np.arange(len(values)), values)
        return values.T
