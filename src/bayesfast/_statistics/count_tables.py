"""Tables of counts by class and feature, which are dense or sparse, and the choice between the two."""

from typing import Annotated, Protocol

import numpy as np
from scipy.sparse import csr_array

from bayesfast._kernels.fit import sparse_sums
from bayesfast._kernels.input.batches import Batch
from bayesfast._records import ByClassAndFeature, Shape
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._threads import get_num_threads, map_all
from bayesfast._typing import Array, Codes, Floats

type SparseCounts = Annotated[SparseTable, Shape("classes", "features")]
type CountTable = ByClassAndFeature | SparseCounts

_SMALL_TABLE = 1 << 19  # cells; a smaller table is dense
_LARGE_TABLE = 1 << 24  # cells; a smaller table is dense if it has few classes, since it then scores faster
_LARGEST_TRIAL = 1 << 22  # cells that may be summed densely, only to find that most are zero
_FEW_CLASSES = 64
_MANY_CLASSES = 256  # from here on, even a fairly full table scores faster in its sparse form
_FEWEST_FEATURES = 16  # a sparse table's class terms alone cost as much as a few dense columns
_ENTRIES_PER_THREAD = 1 << 20


def most_sparse_cells(shape: tuple[int, ...]) -> float:
    """The most non-zero cells with which a table of this shape is sparse. It is negative if none is."""
    n_classes, n_features = shape
    size = n_classes * n_features
    if size < (_LARGE_TABLE if n_classes < _FEW_CLASSES else _SMALL_TABLE) or n_features < _FEWEST_FEATURES:
        return -1
    return size / (8 if n_classes < _MANY_CLASSES else 3)


def is_summed_sparsely(shape: tuple[int, int], n_entries: float, n_values: int) -> bool:
    """Whether the sums are sure to be sparse, or an array of them might outgrow X.

    X stores `n_values`, of which about `n_entries` are not zero. Each of the others may take as little as a byte.
    """
    most = most_sparse_cells(shape)
    return most >= 0 and (n_entries <= most or shape[0] * shape[1] > max(n_entries, n_values / 8, _LARGEST_TRIAL))


def in_form_for(table: CountTable, shape: tuple[int, ...]) -> CountTable:
    """The table in the form that suits it once empty classes or features have brought it to this shape."""
    most = most_sparse_cells(shape)
    if isinstance(table, SparseTable):
        return table if len(table.values) <= most else table.dense()
    return SparseTable.of(table) if most >= 0 and np.count_nonzero(table != 0) <= most else table


def in_best_form(table: CountTable) -> CountTable:
    """The same counts: sparse if the table is large and mostly zeros, and otherwise dense."""
    return in_form_for(table, table.shape)


class _BuildsArray(Protocol):
    def dense(self) -> Floats: ...


def as_dense(table: Floats | _BuildsArray) -> Floats:
    return table if isinstance(table, np.ndarray) else table.dense()


def stored_values(table: CountTable) -> Floats:
    return table.values if isinstance(table, SparseTable) else table


def class_totals(table: CountTable) -> Floats:
    return table.class_totals() if isinstance(table, SparseTable) else table.sum(axis=1)


def sum_of(first: CountTable, second: CountTable) -> CountTable:
    """The sum of two tables of one shape. Adding never empties a cell, so it is dense if either is."""
    if not isinstance(first, SparseTable):
        if not isinstance(second, SparseTable):
            return first + second
        first, second = second, first
    if isinstance(second, SparseTable):
        return in_best_form(first.merge(second))
    total = second.copy()
    total[first.classes, first.features()] += first.values
    return total


def sums_by(positions: Array, values: Floats | None, n_sums: int = 0) -> Floats:
    """The sum of the values, or of ones, at each position. `np.bincount` alone can give integers."""
    return np.bincount(positions, values, n_sums).astype(np.float64, copy=False)


def sum_sparsely(
    rows: Batch, codes: Codes, weights: Floats | None, threshold: float | None, shape: tuple[int, int], n_entries: int
) -> SparseTable:
    """Each class's weighted column sums. `codes` are those of the batch's rows, and `weights` those of all rows.

    One thread adds up all of a class's rows, so the sums do not depend on the number of threads.
    """
    order = np.argsort(codes.astype(np.min_scalar_type(shape[0])), kind="stable") + rows.start
    sizes = np.bincount(codes, minlength=shape[0])
    row_starts = np.append(0, sizes.cumsum())
    n_parts = min(get_num_threads(), 1 + n_entries // _ENTRIES_PER_THREAD)
    bounds = [*np.searchsorted(row_starts, np.arange(n_parts) * len(codes) // n_parts).tolist(), shape[0]]

    def sum_part(part: int) -> tuple[Floats, Codes, Array]:
        first, stop = bounds[part : part + 2]
        own_rows = order[row_starts[first] : row_starts[stop]]
        return sparse_sums.sum_sparse_counts(rows, own_rows, sizes[first:stop], weights, threshold)

    parts = map_all(sum_part, range(n_parts))
    values, columns, n_cells = parts[0] if n_parts == 1 else map(np.concatenate, zip(*parts, strict=True))
    # SciPy would widen the columns to the type of the starts.
    starts = np.append(0, n_cells.cumsum()).astype(np.int32 if len(values) < 2**31 else np.int64)
    return SparseTable.of(csr_array((values, columns, starts), shape=shape))
