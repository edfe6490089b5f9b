"""A batch of training rows, the base class of all statistics, and the helpers that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._kernels.input.batches import Batch
from bayesfast._records import Record
from bayesfast._threads import map_in_waves, row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions

# Blocks never depend on the number of threads, so neither does the rounding of their sums.
_BLOCK_CELLS = 1 << 21
_BLOCK_ROWS = 1 << 18
_CELLS_PER_SUM = 16  # a block has at least this many cells for each sum, so that adding up the blocks is cheap

_LEAST_SCALED_SUM = 1e-250


class Statistics(Record, ABC):
    """A summary of training rows that holds no smoothing and no priors. `weight` is each class's total weight."""

    if TYPE_CHECKING:  # a field in some subclasses, and a property in others

        @property
        def weight(self) -> Floats: ...

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """The statistics of both sets of rows, which have the same classes."""

    @abstractmethod
    def expanded(self, positions: Codes, n_classes: int) -> Self:
        """The same statistics with class k moved to positions[k], among empty classes."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """The statistics of the same rows, with each weight multiplied by a factor from 0 to 1."""


@dataclass(frozen=True)
class LabelledBatch[Input]:
    X: Input
    codes: Codes  # (rows,): each row's class, as a position
    weights: Floats | None  # (rows,)
    n_classes: int

    def as_one_class(self) -> Self:
        return replace(self, codes=np.zeros_like(self.codes), n_classes=1)

    def used_rows(self) -> Positions:
        """The rows of positive weight."""
        return np.arange(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)

    def rows_by_class(self) -> list[Positions]:
        """The rows of positive weight in each class."""
        rows = self.used_rows()
        codes = self.codes[rows].astype(np.min_scalar_type(self.n_classes))  # NumPy radix-sorts narrow integers
        return np.split(
            rows[np.argsort(codes, kind="stable")], np.bincount(codes, minlength=self.n_classes).cumsum()[:-1]
        )


def sum_blocks(X: NumericRows, kernel: Callable[[Batch], list[Floats]], n_sums: int) -> list[Floats]:
    """Run the kernel on each block of rows, and add up its results. These hold `n_sums` numbers in all."""

    def sum_of(X: NumericRows) -> list[Floats]:
        cells_per_row = max(X.size / X.n_rows, 1)
        block_rows = max(min(_BLOCK_CELLS / cells_per_row, _BLOCK_ROWS), _CELLS_PER_SUM * n_sums / cells_per_row)
        parts = map_in_waves(lambda block: kernel(X.rows(*block)), row_blocks(X.n_rows, block_rows))
        sums = next(parts)
        for part in parts:
            for running, array in zip(sums, part, strict=True):
                running += array
        return sums

    with np.errstate(over="ignore", invalid="ignore"):
        return X.run_checked(sum_of)


def require_finite(sums: Floats, X: NumericRows, *, non_negative: bool = False) -> None:
    """A kernel makes a sum NaN or infinite if it meets a bad value. In that case, find the value and raise."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(sums.sum()):
            return
    X.require_valid_values(0, X.n_rows, non_negative=non_negative)
    raise ValueError("X has values so large that their sums overflow float64. Divide X by a constant.")


def among_classes(by_class: Array, positions: Codes, n_classes: int) -> Array:
    """An array with a row for each of `n_classes`: row k moves to positions[k], and the others are zeros."""
    result = np.zeros((n_classes, *by_class.shape[1:]), by_class.dtype)
    result[positions] = by_class
    return result


def scaled_sums(sums: Floats, factor: float) -> Floats:
    """Sums of weights times a factor from 0 to 1.

    A positive sum stops shrinking well before it would underflow, so that what has been seen never becomes unseen.
    """
    with np.errstate(under="ignore"):
        return np.maximum(sums * factor, np.minimum(sums, _LEAST_SCALED_SUM))


def per_weight(sums: Floats, weight: Floats, out: Floats | None = None) -> Floats:
    """Each class's sums divided by its weight. A class of weight 0 keeps its sums, which are 0."""
    return np.divide(sums, np.where(weight > 0, weight, 1).reshape(-1, *[1] * (sums.ndim - 1)), out=out)
