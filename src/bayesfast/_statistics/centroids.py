"""What a nearest-centroid model learns from: moments, a count of the rows, and perhaps medians."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._records import ByClassAndFeature
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._statistics.moments import Moments
from bayesfast._threads import row_blocks
from bayesfast._typing import Codes, Floats, Positions

_BLOCK_CELLS = 1 << 16


def _medians(values: Floats, weights: Floats | None) -> Floats:
    """The median of each row of `values`, as if every entry were repeated by its weight. May sort in place."""
    if weights is None:
        values.sort(axis=1)  # vectorised, and so faster than a selection
        low, high = values[:, (values.shape[1] - 1) // 2], values[:, values.shape[1] // 2]
    else:
        order = values.argsort(axis=1)
        cumulative = weights[order].cumsum(axis=1)
        half = cumulative[:, -1:] / 2
        every = np.arange(len(values))
        # The two differ only where some value brings the cumulative weight to exactly a half.
        low, high = (
            values[every, order[every, np.argmax(cumulative > half * slack, axis=1)]]
            for slack in (1 - 1e-12, 1 + 1e-12)
        )
    return low + (high - low) / 2


def _class_medians(X: NumericRows, rows: Positions, weights: Floats | None) -> Floats:
    """The median of each column over one class's rows."""
    medians = np.zeros(X.n_columns)
    columns = np.arange(X.n_columns)
    values = X.values
    if X.is_sparse:
        values = values[rows].tocsc()
        stored = values.copy()
        stored.data = np.ones(len(stored.data))
        shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
        columns = np.flatnonzero(shares @ stored > 0.49)  # the others are mostly zeros, so their median is 0
    for start, stop in row_blocks(len(columns), _BLOCK_CELLS / len(rows)):
        if X.is_sparse:
            block = values[:, columns[start:stop]].astype(np.float64).toarray().T
        else:
            block = (
                [column[rows] for column in values[start:stop]]
                if isinstance(values, tuple)
                else values[rows, start:stop].T
            )
        medians[columns[start:stop]] = _medians(np.array(block, np.float64, order="C"), weights)
    return medians


@dataclass(frozen=True)
class CentroidStatistics(Statistics, record="centroid_statistics"):
    moments: Moments
    n_rows: int | None  # of positive weight; None if some rows were never counted
    medians: ByClassAndFeature | None  # None after a merge, since medians need all the rows

    @property
    def weight(self) -> Floats:
        return self.moments.weight

    @property
    def class_sizes(self) -> Floats:
        """Each class's number of rows, counting weights as repeats. Weights are scaled up to a mean of 1 or more."""
        total = self.weight.sum()
        return self.weight / total * self.n_rows if self.n_rows and total < self.n_rows else self.weight

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows], *, with_medians: bool) -> Self:
        moments = Moments.of(batch)
        n_rows = len(batch.codes) if batch.weights is None else int(np.count_nonzero(batch.weights))
        if not with_medians:
            return cls(moments, n_rows, None)
        medians = np.zeros_like(moments.variance)
        for k, rows in enumerate(batch.rows_by_class()):
            if len(rows):
                medians[k] = _class_medians(batch.X, rows, None if batch.weights is None else batch.weights[rows])
        return cls(moments, n_rows, medians)

    def merge(self, other: Self) -> Self:
        n_rows = None if self.n_rows is None or other.n_rows is None else self.n_rows + other.n_rows
        return type(self)(self.moments.merge(other.moments), n_rows, None)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, moments=self.moments.expanded(positions, n_classes), medians=None)

    def scaled(self, factor: float) -> Self:
        return replace(self, moments=self.moments.scaled(factor), medians=None)
