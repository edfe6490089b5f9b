"""The training rows in the order that fitting uses: a sample for screening, other rows to learn from, held-out rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesfast._statistics.batch import LabelledBatch
from bayesfast._typing import Array, Floats, Positions

_HOLD_OUT_ONE_IN = 5
FEWEST_TO_HOLD_OUT = 64  # a fifth of fewer rows can tell nothing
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
        return cls.split(used, batch.codes[used].astype(np.uint16), weights, seed)

    @classmethod
    def split(cls, used: Positions, labels: Array, weights: Floats | None, seed: int) -> Self:
        """Hold out a fifth of each class. Each part keeps the order of X, so that reading a column stays cheap."""
        shuffled = np.random.default_rng(seed).permutation(len(used))
        minority = len(used) - int(np.bincount(labels).max())
        sample_size = max(_SCREENING_ROWS, _SCREENING_MINORITY * len(used) // max(minority, 1))
        parts = np.ones(len(used), np.uint8)
        parts[shuffled[:sample_size]] = 0
        if len(used) >= FEWEST_TO_HOLD_OUT:
            by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
            parts[by_class[_HOLD_OUT_ONE_IN - 1 :: _HOLD_OUT_ONE_IN]] = 2
        order = np.argsort(parts, kind="stable")
        n_screening, n_others, _ = np.bincount(parts, minlength=3).tolist()
        given = None if weights is None else weights[order]
        return cls(used[order], labels[order], given, _in_row_units(given), n_screening, n_screening + n_others)

    def as_batch(self, batch: LabelledBatch[Any]) -> LabelledBatch[Any]:
        """The rows of X with the weight that each has here, where one may stand for its copies."""
        if self.given_weights is None:
            return batch
        weights = np.bincount(self.positions, self.given_weights, len(batch.codes))
        return replace(batch, weights=np.asarray(weights, np.float64))


def _in_row_units(weights: Floats | None) -> Floats | None:
    """Scaled to sum to Kish's effective number of rows, so that the weights' unit does not change the smoothing."""
    if weights is None:
        return None
    # A handful of very heavy rows would make all the others count for nothing, so they do not set the scale.
    rank = len(weights) - 1 - min(len(weights) // 100, 10)
    weights = weights / max(np.partition(weights, rank)[rank], weights.max() * 1e-9)
    usual = np.minimum(weights, 1)
    scaled = weights * (usual.sum() / np.square(usual).sum())
    return np.maximum(scaled, 1e-12).astype(np.float32)  # smaller ones would make slow subnormal products
