"""The training rows in the order that fitting uses: a sample for screening, other rows to learn from, held-out rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesfast._statistics.batch import LabelledBatch
from bayesfast._typing import Array, Floats, Positions

_HOLD_OUT_ONE_IN = 5
_FEWEST_TO_HOLD_OUT = 64  # a fifth of fewer rows can tell nothing
_MOST_COPIES = 200_000
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15
_SCREENING_ROWS = 12_000
_SCREENING_MINORITY = 3_000  # rows outside the largest class


@dataclass(frozen=True)
class TrainingRows:
    positions: Positions  # in X, of the rows with positive weight
    labels: Array  # uint16
    given_weights: Floats | None
    weights: Floats | None  # float32, in the units of the prior: one row of unweighted data
    n_screening: int  # the first rows are a random sample
    n_learning: int  # the rest are held out

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def has_held_out(self) -> bool:
        return self.n_learning < len(self)

    @classmethod
    def of(cls, batch: LabelledBatch[Any], seed: int) -> Self:
        used = batch.used_rows()
        weights = None if batch.weights is None else batch.weights[used]
        return cls._split(used, batch.codes[used].astype(np.uint16), weights, seed)

    @classmethod
    def _split(cls, used: Positions, labels: Array, weights: Floats | None, seed: int) -> Self:
        """Hold out a fifth of each class. Each part keeps the order of X, so that reading a column stays cheap."""
        shuffled = np.random.default_rng(seed).permutation(len(used))
        minority = len(used) - np.bincount(labels).max()
        sample_size = max(_SCREENING_ROWS, _SCREENING_MINORITY * len(used) // max(minority, 1))
        parts = np.ones(len(used), np.uint8)
        parts[shuffled[:sample_size]] = 0
        if len(used) >= _FEWEST_TO_HOLD_OUT:
            by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
            parts[by_class[_HOLD_OUT_ONE_IN - 1 :: _HOLD_OUT_ONE_IN]] = 2
        order = np.argsort(parts, kind="stable")
        n_screening, n_others, _ = np.bincount(parts, minlength=3).tolist()
        given = None if weights is None else weights[order]
        return cls(used[order], labels[order], given, _in_row_units(given), n_screening, n_screening + n_others)

    def collapsed(self, codes: list[Array]) -> Self:
        """One row for all those with the same class and codes, in sorted order, with their total weight."""
        _, firsts, copies = np.unique(
            np.column_stack([self.labels, *codes]), axis=0, return_index=True, return_inverse=True
        )
        totals = np.bincount(copies.ravel(), self.given_weights).astype(np.float64)
        n_rows = len(firsts)
        return type(self)(
            self.positions[firsts], self.labels[firsts], totals, totals.astype(np.float32), n_rows, n_rows
        )

    @property
    def are_few_counts(self) -> bool:
        """Whether the weights count a few rows, none of them held out. A weight of 2 is then exactly the row twice."""
        weights = self.given_weights
        if weights is None:
            return len(self) < _FEWEST_TO_HOLD_OUT
        return bool(weights.min() >= 1 and weights.sum() < _FEWEST_TO_HOLD_OUT)

    def are_frequencies(self, codes: list[Array]) -> bool:
        """Whether X is a frequency table, with one row for each class that a combination of values has had.

        Holding out such a row would take a whole class away from its combination.
        """
        weights = self.given_weights
        if weights is None or weights.mean() < 2 or (weights != np.rint(weights)).any():
            return False
        keys = np.zeros(len(self), np.uint64)
        for own in codes:
            keys = keys * np.uint64(_HASH_MULTIPLIER) + own.astype(np.uint64)
        _, combinations, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        has_repeats = len(np.unique(combinations << 16 | self.labels)) < len(self)
        return not has_repeats and bool(weights[sizes[combinations] > 1].sum() > weights.sum() / 4)

    def repeated(self, seed: int) -> Self:
        """Each row as many times as its weight says. If those are too many, a copy stands for several."""
        weights = np.asarray(self.given_weights)
        copies = np.ceil(weights / max(weights.sum() / _MOST_COPIES, 1)).astype(np.intp)
        rows = np.repeat(np.arange(len(self)), copies)
        return self._split(self.positions[rows], self.labels[rows], (weights / copies)[rows], seed)


def _in_row_units(weights: Floats | None) -> Floats | None:
    """Scaled to sum to Kish's effective number of rows, so that the weights' unit does not change the smoothing."""
    if weights is None:
        return None
    weights = weights / weights.max()
    scaled = weights * (weights.sum() / np.square(weights).sum())
    return np.maximum(scaled, 1e-12).astype(np.float32)  # smaller ones would make slow subnormal products
