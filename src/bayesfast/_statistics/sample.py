"""How many rows a table's statistics rest on, and which rows of a large batch stand for the rest.

Weights may count repeated rows, or may only stress a class. New rows resemble the weighted rows in the first case, and
the unweighted ones in the second. So what `drift` reads is tallied in two views: by rows, and then by weight. Decay
scales both.
"""

import functools
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from bayesfast._records import Record, Shape
from bayesfast._statistics.batch import LabelledBatch, per_weight, scaled_sums
from bayesfast._typing import Array, Floats, Positions

BY_ROWS, BY_WEIGHT = VIEWS = range(2)
PICKED_ROWS = 2048  # of a batch that has over twice as many

type ByView = Annotated[Floats, Shape(2, non_negative=True)]


@dataclass(frozen=True)
class SampleSize(Record, record="sample_size"):
    totals: ByView
    effective_rows: ByView  # the number of equal rows that would give shares with the same sampling error
    newest_row: float  # what one of the latest rows counts for in the view by rows: 1, until decay
    is_weighted: bool  # if not, the two views are the same

    @classmethod
    def of_equal_rows(cls, n_rows: float) -> Self:
        return cls(np.full(2, float(n_rows)), np.full(2, float(n_rows)), 1.0, is_weighted=False)

    @classmethod
    def of(cls, batch: LabelledBatch[Any]) -> Self:
        weights = batch.weights
        if weights is None:
            return cls.of_equal_rows(len(batch.codes))
        n_rows = np.count_nonzero(weights)
        effective_rows = total = weights.sum()  # whole numbers count rows
        if (weights != np.rint(weights)).any():
            effective_rows = 1 / np.square(weights / total).sum()  # Kish's formula
        return cls(np.array([n_rows, total]), np.array([n_rows, min(effective_rows, 1e15)]), 1.0, is_weighted=True)

    def merge(self, other: Self) -> Self:
        totals = self.totals + other.totals
        mine, theirs = (per_weight(per_weight(side.totals, totals) ** 2, side.effective_rows) for side in (self, other))
        effective_rows = per_weight(np.sign(totals), mine + theirs)
        newest_row = max(self.newest_row, other.newest_row)
        return type(self)(totals, effective_rows, newest_row, self.is_weighted or other.is_weighted)

    def scaled(self, factor: float) -> Self:
        return replace(self, totals=scaled_sums(self.totals, factor), newest_row=self.newest_row * factor)


@functools.cache
def _spread_fractions() -> Floats:
    """One in each of equal stretches from 0 to 1. Even steps could keep time with a period of the data."""
    return (np.arange(PICKED_ROWS) + np.random.default_rng(0).random(PICKED_ROWS)) / PICKED_ROWS


class RowSample(NamedTuple):
    """A batch's size, and the rows that its histograms are made from."""

    size: SampleSize
    weights: Floats | None  # of all the rows
    is_used: Array | None  # of all the rows; None if no weight is 0
    picked: Positions
    picked_weights: Floats | None  # (views, picked rows)

    @classmethod
    def of(cls, batch: LabelledBatch[Any]) -> Self:
        size, weights = SampleSize.of(batch), batch.weights
        n_rows = int(size.totals[BY_ROWS])
        are_few = n_rows <= 2 * PICKED_ROWS
        picked = np.arange(n_rows) if are_few else (_spread_fractions() * n_rows).astype(np.intp)
        if weights is None:
            return cls(size, None, None, picked, None)
        is_used = None
        if n_rows < len(weights):
            is_used = weights > 0
            picked = np.flatnonzero(is_used)[picked]
        if are_few:
            return cls(size, weights, is_used, picked, np.array([np.ones(n_rows), weights[picked]]))
        cumulative = weights.cumsum()
        picked = np.append(picked, cumulative.searchsorted(_spread_fractions() * cumulative[-1]))
        return cls(size, weights, is_used, picked, np.eye(2).repeat(PICKED_ROWS, axis=1))

    def totals_without(self, is_missing: Array) -> Floats:
        """The totals of the other rows, in each view."""
        if self.weights is None:
            return self.size.totals - np.count_nonzero(is_missing)
        kept = self.weights * ~is_missing
        return np.array([np.count_nonzero(kept), kept.sum()])
