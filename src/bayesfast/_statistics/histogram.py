"""A histogram of one numeric column, whose bins need no range in advance and merge with any other's.

A number's key is its float64 bits, read as an integer that rises with it. A bin holds the keys that differ only in
their last few bits. So bins are fine near zero and wide in the tails, an outlier costs only a bin of its own, and
dropping one more bit joins neighbouring bins.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from bayesfast._records import Record, Shape
from bayesfast._statistics.batch import per_weight, scaled_sums
from bayesfast._statistics.sample import RowSample
from bayesfast._typing import Array, Floats

_MAX_BINS = 256
# Bins are widened until the densest half of the distinct values spans about 2^5 of them, so that a small sample's
# values are not kept. That stops at 32 bins to each doubling, or about two significant digits.
_BITS_FOR_HALF = 5
_MOST_ROUNDED_BITS = 47
_EXTREME_SHARE = 1e-9  # of the least and the greatest value, which only mark the range if they were not picked
_MAGNITUDE = np.int64(2**63 - 1)
_LARGEST_KEY = np.float64(np.finfo(np.float64).max).view(np.int64)


def _flip_negatives(bits: Array) -> Array:
    """From a float's bits to its key, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


def _bits_to_round(keys: Array) -> int:
    """For sorted, distinct keys. One or two values stay exact, as their mean and variance would give them anyway."""
    half = (len(keys) - 1) // 2
    if half < 1:
        return 0
    span = int((keys[half:] - keys[:-half]).view(np.uint64).min())
    return min(max(span.bit_length() - _BITS_FOR_HALF, 0), _MOST_ROUNDED_BITS)


def _run_starts(keys: Array) -> Array:
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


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
    def of(cls, values: Array, sample: RowSample) -> Self:
        """The range and the totals are those of all the cells that are not NaN, and the shape that of the picked."""
        used = values if sample.is_used is None else values[sample.is_used]
        totals, picked, weights = sample.size.totals, values[sample.picked], sample.picked_weights
        if not len(used):
            return cls.of_values(used, np.zeros((2, 0)))
        if (low := used.min()) != low:
            totals, low = sample.totals_without(np.isnan(values)), np.fmin.reduce(used)
            if low != low:
                return cls.of_values(used[:0], np.zeros((2, 0)))
            is_present = picked == picked
            picked, weights = picked[is_present], None if weights is None else weights[:, is_present]
        if weights is None:
            picked.sort()
            counts = np.ones((1, len(picked) + 2))
        else:
            order = picked.argsort()
            picked = picked[order]
            counts = np.ones((2, len(picked) + 2))
            counts[:, 1:-1] = per_weight(weights, weights.sum(axis=1)).take(order, axis=1)
        counts[:, 0] = counts[:, -1] = _EXTREME_SHARE
        shape = cls.of_values(np.concatenate(([low], picked, [np.fmax.reduce(used)])), counts)
        return replace(shape, counts=shape.counts * (totals / shape.counts.sum(axis=1))[:, None])

    @classmethod
    def of_values(cls, ordered: Array, counts: Floats) -> Self:
        numbers = np.add(ordered, 0.0, dtype=np.float64)  # which also makes -0.0 into 0.0
        return cls._of_keys(0, _flip_negatives(numbers.view(np.int64)), counts)

    @classmethod
    def _of_keys(cls, dropped_bits: int, keys: Array, counts: Floats) -> Self:
        """From sorted keys, which may repeat."""
        if not len(keys):
            return cls(0, keys, counts)
        if not dropped_bits:
            dropped_bits = _bits_to_round(keys[_run_starts(keys)])
            keys = keys >> dropped_bits
        starts = _run_starts(keys)
        keys = keys[starts]
        if len(keys) > _MAX_BINS:
            # Two neighbours share a bin once the highest bit in which they differ is dropped.
            more = int(np.sort((keys[1:] ^ keys[:-1]).view(np.uint64))[-_MAX_BINS]).bit_length()
            kept = _run_starts(keys >> more)
            dropped_bits, keys, starts = dropped_bits + more, keys[kept] >> more, starts[kept]
        return cls(dropped_bits, keys, np.add.reduceat(counts, starts, axis=1))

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
