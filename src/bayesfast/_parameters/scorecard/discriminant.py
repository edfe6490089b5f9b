"""The scorecard's discriminant: heavy-tailed LDA and QDA scores of its numeric columns."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

import numpy as np

from bayesfast._records import ByClass, Length, Record, Shape
from bayesfast._typing import Array, Floats

# A size of its own, since the discriminant may read only some of the model's columns.
_COLUMNS = "discriminant_columns"
ByColumn: TypeAlias = Annotated[Floats, Shape(_COLUMNS)]
PairByColumn: TypeAlias = Annotated[Floats, Shape(_COLUMNS, 2)]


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


def log_student(distances: Floats, degrees_of_freedom: float, n_columns: int) -> Floats:
    """The part of a Student-t log-density that depends on the squared Mahalanobis distance."""
    return -(degrees_of_freedom + n_columns) / 2 * np.log1p(distances / degrees_of_freedom)


@dataclass(frozen=True)
class Discriminant(Record, record="scorecard_discriminant"):
    """With z the scaled cells of a row, and t for `log_student`, it adds to the score of class k::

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
