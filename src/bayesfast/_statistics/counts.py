"""Column sums and category counts by class."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._kernels.fit import class_sums
from bayesfast._records import ClassWeights, Length, Shape
from bayesfast._statistics.batch import (
    LabelledBatch,
    Statistics,
    among_classes,
    require_finite,
    scaled_sums,
    sum_blocks,
)
from bayesfast._statistics.count_tables import (
    CountTable,
    as_dense,
    in_best_form,
    in_form_for,
    is_summed_sparsely,
    most_sparse_cells,
    stored_values,
    sum_of,
    sum_sparsely,
    sums_by,
)
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions

MAX_CATEGORY_CELLS = 1 << 28
# In the stacked table, each column's categories are followed by a row for larger codes and a row for invalid values.
SPARE_ROWS = 2
_BLOCK_CELLS = 1 << 16
_SAMPLED_CELLS = 1 << 16  # read to guess the number of categories, or the share of zeros

# For each column, a table of shape (classes, categories).
type CategoryTables = Annotated[list[Annotated[Floats, Shape("classes", None)]], Length("features")]


@dataclass(frozen=True)
class Counts(Statistics, record="counts"):
    weight: ClassWeights
    per_class: CountTable  # the weighted sum of each column

    def check(self) -> None:
        if isinstance(self.per_class, SparseTable):
            self.per_class.require_positive()

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows], threshold: float | None = None) -> Self:
        """Sum the columns, binarised at `threshold` if there is one."""
        X = batch.X
        shape = (batch.n_classes, X.n_columns)
        sums: CountTable
        if most_sparse_cells(shape) >= 0 and is_summed_sparsely(shape, _estimated_entries(X, threshold), X.size):
            weight = sums_by(batch.codes, batch.weights, batch.n_classes)
            sums = X.run_checked(lambda X: sum_sparsely(X.batch, batch.codes, batch.weights, threshold, shape, X.size))
        else:
            weight, sums = sum_blocks(
                X,
                lambda rows: class_sums.sum_counts(rows, batch.codes, batch.weights, batch.n_classes, threshold),
                batch.n_classes * X.n_columns,
            )
        require_finite(stored_values(sums), X, non_negative=threshold is None)
        return cls(weight, in_best_form(sums))

    def dense(self) -> Floats:
        """`per_class` as an array."""
        return as_dense(self.per_class)

    def merge(self, other: Self) -> Self:
        return type(self)(self.weight + other.weight, sum_of(self.per_class, other.per_class))

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        table = in_form_for(self.per_class, (n_classes, self.per_class.shape[1]))
        weight = among_classes(self.weight, positions, n_classes)
        if isinstance(table, SparseTable):
            return type(self)(weight, table.expanded(positions, n_classes))
        return type(self)(weight, among_classes(table, positions, n_classes))

    def scaled(self, factor: float) -> Self:
        table = self.per_class
        table = table.scaled(factor) if isinstance(table, SparseTable) else scaled_sums(table, factor)
        return type(self)(scaled_sums(self.weight, factor), table)

    def selected(self, columns: Positions) -> Self:
        """Only the columns at these positions, in that order."""
        table = self.per_class
        table = table.selected(columns) if isinstance(table, SparseTable) else table.take(columns, axis=1)
        return type(self)(self.weight, in_best_form(table))

    def widened(self, n_columns: int) -> Self:
        """With empty columns added at the end."""
        table = in_form_for(self.per_class, (len(self.weight), n_columns))
        table = table.widened(n_columns) if isinstance(table, SparseTable) else padded(table, n_columns)
        return type(self)(self.weight, table)

    def among_columns(self, positions: Positions, n_columns: int) -> Self:
        """With column j moved to positions[j], among empty columns."""
        table = in_form_for(self.per_class, (len(self.weight), n_columns))
        if isinstance(table, SparseTable):
            return type(self)(self.weight, table.among_features(positions, n_columns))
        sums = np.zeros((len(self.weight), n_columns))
        sums[:, positions] = table
        return type(self)(self.weight, sums)


def _estimated_entries(X: NumericRows, threshold: float | None) -> float:
    """How many cells of X add to a sum. For dense rows, it is a guess from some of them."""
    if X.is_sparse:
        return X.size
    sample = X.dense_rows(np.arange(0, X.n_rows, max(1, X.size // _SAMPLED_CELLS)))
    return X.size * float(np.mean(sample > (threshold or 0)))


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
    """The counts, with columns of zeros added up to `n_categories`."""
    missing = n_categories - counts.shape[1]
    return np.hstack([counts, np.zeros((len(counts), missing))]) if missing > 0 else counts


def _categories_needed(batch: LabelledBatch[NumericRows], rows: Array) -> Floats:
    """For each column, one more than its highest code in these rows."""
    highest = np.zeros(batch.X.n_columns)
    for start, stop in row_blocks(len(rows), _BLOCK_CELLS / batch.X.n_columns):
        highest = np.maximum(highest, batch.X.dense_rows(rows[start:stop]).max(axis=0))
    require_finite(highest, batch.X, non_negative=True)
    return np.floor(highest) + 1


@dataclass(frozen=True)
class CategoryCounts(Statistics, record="category_counts"):
    weight: ClassWeights
    per_column: CategoryTables  # each up to the highest category that has any weight

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows]) -> Self:
        """Guess the tables' sizes from rows spread over X, and count again only if a code did not fit."""
        X = batch.X
        sampled_rows = np.arange(0, X.n_rows, max(1, X.size // _SAMPLED_CELLS))
        if batch.weights is not None:
            sampled_rows = sampled_rows[batch.weights[sampled_rows] > 0]
        sizes = _categories_needed(batch, sampled_rows)
        if len(sampled_rows) < X.n_rows:
            sizes += np.minimum(sizes, 1024)  # room for codes that only the other rows have
        while True:
            starts = column_starts(sizes, batch.n_classes)
            weight, counts = sum_blocks(
                X,
                partial(
                    class_sums.sum_categories,
                    codes=batch.codes,
                    weights=batch.weights,
                    n_classes=batch.n_classes,
                    starts=starts,
                ),
                batch.n_classes * int(starts[-1]),
            )
            require_finite(counts, X, non_negative=True)
            if not counts[:, starts[1:] - SPARE_ROWS].any():
                break
            sizes = _categories_needed(batch, batch.used_rows())
        # Cut each column's table after its last category that has any weight.
        used = np.where(counts.any(axis=0), np.arange(1, starts[-1] + 1), 0)
        ends = np.maximum(np.maximum.reduceat(used, starts[:-1]), starts[:-1] + 1)
        return cls(
            weight, [counts[:, start:end] for start, end in zip(starts[:-1].tolist(), ends.tolist(), strict=True)]
        )

    def merge(self, other: Self) -> Self:
        pairs = zip(self.per_column, other.per_column, strict=True)
        return type(self)(self.weight + other.weight, [padded(a, b.shape[1]) + padded(b, a.shape[1]) for a, b in pairs])

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        columns = [among_classes(counts, positions, n_classes) for counts in self.per_column]
        return type(self)(among_classes(self.weight, positions, n_classes), columns)

    def scaled(self, factor: float) -> Self:
        return type(self)(scaled_sums(self.weight, factor), [scaled_sums(counts, factor) for counts in self.per_column])
