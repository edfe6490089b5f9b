"""One term of a scorecard, as people read it."""

from dataclasses import dataclass

import numpy as np

from bayesfast._parameters.scorecard.features import Feature
from bayesfast._typing import Codes, Floats


@dataclass(frozen=True)
class Table:
    """The weights of one feature or of a pair. There is an axis for each feature."""

    features: tuple[Feature, ...]
    weights: Floats  # (bins[, bins], outputs)
    rows: Floats  # (bins[, bins]): the total weight of the training rows

    @property
    def name(self) -> str:
        return " × ".join(feature.name for feature in self.features)

    @property
    def bins(self) -> list[Codes]:
        """For each axis, the bin of each of its feature's codes."""
        return [each.single_bins if len(self.features) == 1 else each.pair_bins for each in self.features]

    @property
    def labels(self) -> list[list[str]]:
        """For each axis, the names of its bins."""
        if len(self.features) == 2:
            return [list(feature.pair_labels) for feature in self.features]
        return [feature.bin_labels(feature.single_bins) for feature in self.features]

    @property
    def spread(self) -> float:
        """The standard deviation of the weights over the training rows, less what all classes share."""
        if not self.rows.any():
            return 0.0
        return spread_of(self.weights.reshape(self.rows.size, -1), self.rows.ravel())


def spread_of(scores: Floats, row_weights: Floats) -> float:
    """The standard deviation of scores of shape (rows, outputs), less what several outputs share."""
    shares = (row_weights / row_weights.sum())[:, None]
    if scores.shape[1] > 1:
        scores = scores - scores.mean(axis=1, keepdims=True)
    return float(np.sqrt((shares * (scores - (shares * scores).sum(axis=0)) ** 2).sum()))
