"""A table of (classes, features) that holds only its non-zero cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import coo_array, csc_array

from bayesfast._kernels.score.sparse_table import PackedTable, look_up
from bayesfast._records import Length, Record, Shape
from bayesfast._statistics.batch import scaled_sums
from bayesfast._typing import Array, Codes, Floats, Positions

_BLOCK_CELLS = 1 << 15

# From some cells' values, classes and features to a number for each.
type CellFunction = Callable[[Floats, Positions, Positions], Array]


@dataclass(frozen=True)
class SparseTable(Record, record="sparse_table"):
    """Stored by feature, like SciPy's CSC: the cells of feature j are at starts[j]:starts[j + 1], by rising class.

    The record that holds a table checks its number of features, and what its values may be.
    """

    starts: Annotated[Array, Shape(None, kinds="i")]  # (features + 1,)
    classes: Annotated[Array, Shape(None, kinds="i")]  # (cells,)
    values: Annotated[Floats, Shape(None, kinds="f")]  # (cells,)
    n_classes: Annotated[int, Length("classes")]

    def check(self) -> None:
        starts = self.starts
        classes = self.classes
        if not len(starts) or starts[0] != 0 or starts[-1] != len(classes) or (starts[1:] < starts[:-1]).any():
            raise ValueError("a sparse table's features do not divide its cells among them")
        if len(self.values) != len(classes) or self.values.dtype != np.float64:
            raise ValueError("a sparse table does not have one float64 for each cell")
        if classes.min(initial=0) < 0 or classes.max(initial=-1) >= self.n_classes:
            raise ValueError("a sparse table names a class that does not exist")
        may_fall = np.zeros(len(classes) + 1, bool)
        may_fall[starts] = True
        if ((classes[1:] <= classes[:-1]) & ~may_fall[1:-1]).any():
            raise ValueError("a sparse table's classes are not in order")

    def require_positive(self) -> None:
        """For the `check` of a record whose table holds counts."""
        if not 0 < self.values.min(initial=1) <= self.values.max(initial=1) < np.inf:
            raise ValueError("a sparse table's counts are not positive and finite")

    @classmethod
    def of(cls, table: Any) -> Self:
        """From a NumPy array or a SciPy sparse array of (classes, features). Repeated cells are added up."""
        matrix = csc_array(table, dtype=np.float64)
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()  # it may share the caller's arrays
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        starts = matrix.indptr.astype(np.int32 if matrix.nnz < 2**31 else np.int64, copy=False)
        return cls(starts, matrix.indices.astype(np.int32, copy=False), matrix.data, int(matrix.shape[0]))

    @classmethod
    def of_cells(cls, classes: Array, features: Array, values: Array, shape: tuple[int, int]) -> Self:
        """From cells in any order. Repeated cells are added up."""
        return cls.of(coo_array((values, (classes, features)), shape=shape, dtype=np.float64))

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_classes, self.n_features

    def to_scipy(self) -> csc_array:
        """It shares this table's arrays, so it must not be changed."""
        return csc_array((self.values, self.classes, self.starts), shape=self.shape)

    def dense(self) -> Floats:
        return self.to_scipy().toarray(order="C")

    def packed(self) -> PackedTable:
        """The form that scorers read."""
        return PackedTable(self.starts, self.classes, self.values, self.n_classes)

    def with_values(self, values: Floats) -> Self:
        """The same cells, with a new value for each."""
        return replace(self, values=values)

    def for_each_cell(self, by_feature: Array) -> Array:
        """Each stored cell's entry in an array of (features,). For an array of (classes,), index it by `classes`."""
        return np.repeat(by_feature, np.diff(self.starts))

    def features(self) -> Codes:
        """Each stored cell's feature."""
        return self.for_each_cell(np.arange(self.n_features, dtype=np.int32))

    def cell_blocks(self) -> Iterator[tuple[slice, Floats, Positions, Positions]]:
        """Blocks of stored cells, to keep scratch small: (which they are, their values, classes and features)."""
        for first in range(0, len(self.values), _BLOCK_CELLS):
            stop = min(first + _BLOCK_CELLS, len(self.values))
            ends: Array = np.array([first, stop - 1], self.starts.dtype)
            lowest, highest = self.starts.searchsorted(ends, "right") - 1
            sizes = np.diff(self.starts[lowest : highest + 2].clip(first, stop))
            block = slice(first, stop)
            classes = self.classes[block].astype(np.intp)
            yield block, self.values[block], classes, np.arange(lowest, highest + 1).repeat(sizes)

    def sums_by_feature(self, term: CellFunction) -> Floats:
        """For each feature, the sum of a term over its stored cells."""
        sums = np.zeros(self.n_features)
        for _, values, classes, features in self.cell_blocks():
            sums[features[0] : features[-1] + 1] += np.bincount(features - features[0], term(values, classes, features))
        return sums

    def sums_by_class(self, term: CellFunction) -> Floats:
        """For each class, the sum of a term over its stored cells."""
        sums = np.zeros(self.n_classes)
        for _, values, classes, features in self.cell_blocks():
            sums += np.bincount(classes, term(values, classes, features), self.n_classes)
        return sums

    def mapped(self, function: CellFunction) -> Self:
        """The same cells, with the values that a function gives them."""
        mapped = np.empty(len(self.values))
        for block, values, classes, features in self.cell_blocks():
            mapped[block] = function(values, classes, features)
        return self.with_values(mapped)

    def class_totals(self) -> Floats:
        return self.to_scipy() @ np.ones(self.n_features)

    def feature_totals(self) -> Floats:
        return self.to_scipy().T @ np.ones(self.n_classes)

    def at(self, classes: Array, features: Array) -> Floats:
        """dense()[classes, features], for positions that are not negative."""
        classes, features = np.broadcast_arrays(classes, features)
        starts = self.starts[features].ravel().astype(np.intp)
        stops = self.starts[1:][features].ravel().astype(np.intp)
        wanted = classes.ravel().astype(np.intp, copy=False)
        found = look_up(self.classes.astype(np.int32, copy=False), self.values, starts, stops, wanted)
        return found.reshape(classes.shape)

    def merge(self, other: Self) -> Self:
        """The sum of two tables of one shape."""
        return self.of(self.to_scipy() + other.to_scipy())

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        """The same table with class k moved to positions[k], among empty classes."""
        moved = np.asarray(positions, np.int32)[self.classes]
        return self.of(csc_array((self.values, moved, self.starts), shape=(n_classes, self.n_features)))

    def scaled(self, factor: float) -> Self:
        """The same cells of a table of counts, times a factor from 0 to 1."""
        return self.with_values(scaled_sums(self.values, factor))

    def selected(self, features: Array) -> Self:
        """Only the features at these positions, in that order."""
        return self.of(self.to_scipy()[:, features])

    def widened(self, n_features: int) -> Self:
        """The same table with empty features added at its end."""
        return replace(self, starts=np.pad(self.starts, (0, n_features - self.n_features), mode="edge"))

    def among_features(self, positions: Array, n_features: int) -> Self:
        """The same table with feature j moved to positions[j], among empty features. The positions are distinct."""
        sources = np.full(n_features, self.n_features)  # one past the last, where an empty feature is put
        sources[positions] = np.arange(self.n_features)
        return self.widened(self.n_features + 1).selected(sources)
