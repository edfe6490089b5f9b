"""Column sums and category counts by class."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from bayesfast import _kernels
from bayesfast._input.tables import Table
from bayesfast._statistics.sample import Sample, require_finite, spread, sum_blocks
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats

MAX_CATEGORY_CELLS = 1 << 28
# After a column's categories come one table row for all larger codes and one for invalid values.
SPARE_ROWS = 2
_GLIMPSE_CELLS = 1 << 16


@dataclass(frozen=True)
class Counts:
    weight: Floats
    per_class: Floats

    @classmethod
    def of(cls, sample: Sample[Table], threshold: float | None = None) -> Self:
        """Sum the columns, binarised at `threshold` if there is one."""
        weight, sums = sum_blocks(
            sample.X,
            lambda rows: _kernels.summing.sum_counts(rows, sample.codes, sample.weights, sample.n_classes, threshold),
            sample.n_classes * sample.X.n_columns,
        )
        require_finite(sums, sample.X, non_negative=threshold is None)
        return cls(weight, sums)

    def merge(self, other: Self) -> Self:
        return type(self)(self.weight + other.weight, self.per_class + other.per_class)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return type(self)(spread(self.weight, positions, n_classes), spread(self.per_class, positions, n_classes))


def column_starts(n_categories: Array, n_classes: int) -> Codes:
    """Where each column begins in the stacked table, and where the last one ends."""
    if (cells := (np.sum(n_categories, dtype=float) + SPARE_ROWS * len(n_categories)) * n_classes) > MAX_CATEGORY_CELLS:
        column = int(np.argmax(n_categories))
        raise ValueError(
            f"Column {column} of X has categories up to {n_categories[column] - 1:.0f}, so the model would need "
            f"{cells:.3g} counts, above the limit of {MAX_CATEGORY_CELLS}. Number the categories from 0, "
            "as OrdinalEncoder does."
        )
    return np.concatenate([[0], np.cumsum(n_categories + SPARE_ROWS)]).astype(np.int32)


def padded(counts: Floats, n_categories: int) -> Floats:
    missing = n_categories - counts.shape[1]
    return np.hstack([counts, np.zeros((len(counts), missing))]) if missing > 0 else counts


def _categories_needed(sample: Sample[Table], rows: Array) -> Floats:
    highest = np.zeros(sample.X.n_columns)
    for start, stop in row_blocks(len(rows), _GLIMPSE_CELLS / sample.X.n_columns):
        highest = np.maximum(highest, sample.X.dense_rows(rows[start:stop]).max(axis=0))
    require_finite(highest, sample.X, non_negative=True)
    return np.floor(highest) + 1


@dataclass(frozen=True)
class CategoryCounts:
    weight: Floats
    per_column: list[Floats]  # [class, category], up to the highest category that has any weight

    @classmethod
    def of(cls, sample: Sample[Table]) -> Self:
        """Guess the tables' sizes from rows spread over X, and count again only if a code did not fit."""
        table = sample.X
        glimpse = np.arange(0, table.n_rows, max(1, table.size // _GLIMPSE_CELLS))
        if sample.weights is not None:
            glimpse = glimpse[sample.weights[glimpse] > 0]
        sizes = _categories_needed(sample, glimpse)
        sizes += np.minimum(sizes, 1024) if len(glimpse) < table.n_rows else 0
        while True:
            starts = column_starts(sizes, sample.n_classes)
            weight, counts = sum_blocks(
                table,
                partial(
                    _kernels.summing.sum_categories,
                    codes=sample.codes,
                    weights=sample.weights,
                    n_classes=sample.n_classes,
                    starts=starts,
                ),
                sample.n_classes * int(starts[-1]),
            )
            require_finite(counts, table, non_negative=True)
            if not counts[:, starts[1:] - SPARE_ROWS].any():
                break
            sizes = _categories_needed(sample, sample.used_rows())
        used = np.where(counts.any(axis=0), np.arange(1, starts[-1] + 1), 0)
        ends = np.maximum(np.maximum.reduceat(used, starts[:-1]), starts[:-1] + 1)
        return cls(
            weight, [counts[:, start:end] for start, end in zip(starts[:-1].tolist(), ends.tolist(), strict=True)]
        )

    def merge(self, other: Self) -> Self:
        pairs = zip(self.per_column, other.per_column, strict=True)
        return type(self)(self.weight + other.weight, [padded(a, b.shape[1]) + padded(b, a.shape[1]) for a, b in pairs])

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        columns = [spread(counts, positions, n_classes) for counts in self.per_column]
        return type(self)(spread(self.weight, positions, n_classes), columns)
