"""Weighted means and variances by class, accurate at any offset."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input.labels import first_rows
from bayesfast._records import ByClassAndFeature, ClassWeights
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes, per_weight, require_finite, sum_blocks
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats

# Sum again from a better origin when squared sums are this many times the variance: 3 digits lost.
_WORST_CANCELLATION = 1024
_MAX_PASSES = 6
_OUTER_CELLS = 1 << 15  # of outer products made at once
_SMALLEST_VARIANCE = 1e-290


@dataclass(frozen=True)
class Moments(Statistics, record="moments"):
    """A mean is kept as origin + offset, so that means near 1e9 still differ by exact small amounts."""

    weight: ClassWeights
    origin: ByClassAndFeature
    offset: ByClassAndFeature
    variance: ByClassAndFeature

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows]) -> Self:
        return cls.with_covariances(batch, 0)[0]

    @classmethod
    def with_covariances(cls, batch: LabelledBatch[NumericRows], n_groups: int) -> tuple[Self, Floats]:
        """Also the lower triangles of 0, 1 (pooled) or n_classes covariance matrices.

        One pass sums deviations from each class's first row. Rarely, that row is so far from its
        class's mean that the variance would cancel, and the pass is repeated from the mean.
        """
        table, weights, unit = batch.X, batch.weights, 1.0
        if weights is not None and not 1e-30 < (heaviest := weights.max()) < 1e30 and heaviest > 0:
            unit = 2.0 ** (np.frexp(heaviest)[1] - 1)
            weights = weights / unit
        origin = np.zeros((batch.n_classes, table.n_columns))
        if not table.is_sparse:
            firsts = first_rows(batch.codes, weights, batch.n_classes)
            origin[firsts >= 0] = table.dense_rows(firsts[firsts >= 0])
        for passes in range(1, _MAX_PASSES + 1):
            weight, first, second, *grams = sum_blocks(
                table,
                partial(
                    class_sums.sum_moments,
                    codes=batch.codes,
                    weights=weights,
                    origin=origin,
                    n_scatter_matrices=n_groups,
                ),
                2 * origin.size
                + n_groups * table.n_columns * min(table.n_columns, 32),  # a wide matrix's arithmetic dwarfs its sums
            )
            require_finite(second, table)
            offset, squares = per_weight(first, weight), per_weight(second, weight)
            variance = np.maximum(squares - offset**2, 0)
            cancelled = squares / _WORST_CANCELLATION > variance
            if passes == _MAX_PASSES or not (cancelled.any() and (origin + offset != origin)[cancelled].any()):
                break
            origin += offset
        moments = cls(weight * unit, origin, offset, variance).recentred()
        if n_groups == 0:
            return moments, np.empty((0, table.n_columns, table.n_columns))
        covariances = grams[0]
        if n_groups == 1:
            covariances -= first.T @ offset
            covariances /= weight.sum() or 1
        else:
            per_weight(covariances, weight, out=covariances)
            for block in row_blocks(n_groups, _OUTER_CELLS / table.n_columns**2):
                some = offset[slice(*block)]
                covariances[slice(*block)] -= some[:, None] * some[:, :, None]
        return moments, covariances

    def recentred(self) -> Self:
        """With the rounded mean as the origin, and its rounding error as the offset (Knuth's two-sum).

        Sums are taken around a training row, which must not stay in the model. Where the variance underflows, the
        offset stays as the only sign that the column varies.
        """
        origin = self.origin + np.where(self.variance < _SMALLEST_VARIANCE, 0, self.offset)
        moved = origin - self.origin
        return replace(self, origin=origin, offset=(self.origin - (origin - moved)) + (self.offset - moved))

    def gap_to(self, other: Self) -> Floats:
        """The other means minus these."""
        return (other.origin - self.origin) + (other.offset - self.offset)

    def merge(self, other: Self) -> Self:
        """Chan, Golub and LeVeque's update, measured from the heavier side's origin."""
        weight = self.weight + other.weight
        mine, theirs = per_weight(self.weight, weight)[:, None], per_weight(other.weight, weight)[:, None]
        gap, keep = self.gap_to(other), mine >= theirs
        with np.errstate(over="ignore"):
            variance = mine * self.variance + theirs * other.variance + (mine * gap) * (theirs * gap)
        offset = np.where(keep, self.offset + theirs * gap, other.offset - mine * gap)
        return type(self)(
            weight, np.where(keep, self.origin, other.origin), offset, _representable(variance)
        ).recentred()

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        parts = (self.weight, self.origin, self.offset, self.variance)
        return type(self)(*(among_classes(part, positions, n_classes) for part in parts))

    def between_classes(self) -> tuple[Floats, Floats]:
        """The mean of all rows, and each class's mean minus it (0 for an empty class)."""
        heaviest = self.weight.argmax()
        origin, offset = self.origin[heaviest], self.offset[heaviest]
        gaps = self.origin - origin
        gaps += self.offset
        gaps -= offset
        shift = self.weight / self.weight.sum() @ gaps
        gaps -= shift
        gaps[self.weight == 0] = 0
        return origin + offset + shift, gaps

    def overall_variance(self) -> Floats:
        """Each column's variance over all classes together."""
        with np.errstate(over="ignore"):
            return _representable(self.weight / self.weight.sum() @ (self.variance + self.between_classes()[1] ** 2))

    def require_measurable(self, *, every_column: bool) -> Floats:
        """The overall variance. Refuse data that varies by too little for its squares to exist, as if constant."""
        overall = self.overall_variance()
        vanished = overall < _SMALLEST_VARIANCE
        if vanished.any() and (every_column or vanished.all()):
            vanished &= self.offset.any(axis=0) | self.between_classes()[1].any(axis=0)
            if vanished.any():
                raise ValueError(
                    f"Column {np.argmax(vanished)} of X varies by less than 1e-145, "
                    "so its variance underflows float64. "
                    "Multiply it by a constant."
                )
        return overall


def _representable(variance: Floats) -> Array:
    if not np.isfinite(variance).all():
        raise ValueError("X has values so large that their variance overflows float64. Divide X by a constant.")
    return variance
