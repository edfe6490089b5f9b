"""A histogram of one numeric column, whose bins need no range in advance and merge with any other's.

A number's key is its float64 bits, read as an integer that rises with it. A bin holds the keys that differ only in
their last few bits. So bins are fine near zero and wide in the tails, an outlier costs only a bin of its own, and
dropping one more bit joins neighbouring bins.
"""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from bayesfast._kernels.fit.histogram_bins import join_keys
from bayesfast._records import Record, Shape
from bayesfast._statistics.batch import per_weight, scaled_sums
from bayesfast._statistics.sample import RowSample
from bayesfast._typing import Array, Floats

_EXTREME_SHARE = 1e-9  # of the least and the greatest value, which only mark the range if they were not picked
_MAGNITUDE = np.int64(2**63 - 1)
_LARGEST_KEY = np.float64(np.finfo(np.float64).max).view(np.int64)


def _flip_negatives(bits: Array) -> Array:
    """From a float's bits to its key, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


class Extent(NamedTuple):
    """A column's least and greatest number, which are NaN if it has none, and which of its cells are NaN, if any."""

    low: float
    high: float
    is_missing: Array | None

    @classmethod
    def of(cls, values: Array) -> Self:
        if not len(values):
            return cls(np.nan, np.nan, None)
        if (low := values.min()) == low:
            return cls(low, values.max(), None)
        return cls(float(np.fmin.reduce(values)), float(np.fmax.reduce(values)), np.isnan(values))


@dataclass(frozen=True)
class Histogram(Record, record="histogram"):
    dropped_bits: int
    keys: Annotated[Array, Shape("bins", kinds="i")]  # rising, without the dropped bits; only of bins that have rows
    counts: Annotated[Floats, Shape(2, "bins", non_negative=True)]  # by view

    def check(self) -> None:
        keys = self.keys
        if not 0 <= self.dropped_bits < 64 or keys.dtype != np.int64 or (keys[1:] <= keys[:-1]).any():
            raise ValueError("a histogram's bins are out of order")

    @classmethod
    def of(cls, values: Array, extent: Extent, sample: RowSample) -> Self:
        """The range and the totals are those of all the cells that are not NaN, and the shape that of the picked."""
        low, high, _ = extent if sample.is_used is None else Extent.of(values[sample.is_used])
        if low != low:
            return cls.of_values(np.zeros(0), np.zeros((2, 0)))
        totals, picked, weights = sample.size.totals, values[sample.picked], sample.picked_weights
        if extent.is_missing is not None:
            totals, is_present = sample.totals_without(extent.is_missing), picked == picked
            picked, weights = picked[is_present], None if weights is None else weights[:, is_present]
        ordered = np.empty(len(picked) + 2)
        counts = np.ones((2, len(ordered)))
        if weights is None:
            ordered[1:-1] = picked
            ordered[1:-1].sort()
        else:
            order = picked.argsort()
            ordered[1:-1] = picked.take(order)
            counts[:, 1:-1] = per_weight(weights, weights.sum(axis=1)).take(order, axis=1)
        ordered[0], ordered[-1] = low, high
        counts[:, 0] = counts[:, -1] = _EXTREME_SHARE
        shape = cls.of_values(ordered, counts)
        return cls(shape.dropped_bits, shape.keys, per_weight(shape.counts, shape.counts.sum(axis=1)) * totals[:, None])

    @classmethod
    def of_values(cls, ordered: Floats, counts: Floats) -> Self:
        return cls._of_keys(0, _flip_negatives((ordered + 0.0).view(np.int64)), counts)  # -0.0 + 0.0 is 0.0

    @classmethod
    def _of_keys(cls, dropped_bits: int, keys: Array, counts: Floats) -> Self:
        """From sorted keys, which may repeat."""
        if not len(keys):
            return cls(0, keys, counts)
        more_bits, keys, counts = join_keys(keys, np.ascontiguousarray(counts, np.float64), not dropped_bits)
        return cls(dropped_bits + more_bits, keys, counts)

    def merge(self, other: Self) -> Self:
        dropped_bits = max(self.dropped_bits, other.dropped_bits)
        keys = np.concatenate([side.keys >> (dropped_bits - side.dropped_bits) for side in (self, other)])
        order = keys.argsort(kind="stable")
        return self._of_keys(dropped_bits, keys[order], np.concatenate((self.counts, other.counts), 1).take(order, 1))

    def scaled(self, factor: float) -> Self:
        return replace(self, counts=scaled_sums(self.counts, factor))

    def edges(self) -> tuple[Floats, Floats]:
        """The least and the greatest number of each bin."""
        first = self.keys << self.dropped_bits
        bounds = np.array([first, first | ((1 << self.dropped_bits) - 1)]).clip(~_LARGEST_KEY, _LARGEST_KEY)
        lower, upper = _flip_negatives(bounds).view(np.float64)
        return lower, upper
