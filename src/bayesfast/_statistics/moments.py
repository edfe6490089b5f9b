"""Weighted means and variances by class, accurate at any offset."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input.labels import first_rows
from bayesfast._records import ByClassAndFeature, ClassWeights
from bayesfast._statistics.batch import (
    LabelledBatch,
    Statistics,
    among_classes,
    per_weight,
    require_finite,
    scaled_sums,
    sum_blocks,
)
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats

# If the mean square is this many times the variance, subtracting loses 3 digits. Then sum again from a better origin.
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
        """The moments, and the lower triangles of `n_groups` covariance matrices: 0, 1 (pooled) or one for each class.

        One pass sums deviations from each class's first row. Rarely, that row is so far from its
        class's mean that the variance would cancel, and the pass is repeated from the mean.
        """
        X = batch.X
        weights = batch.weights
        weight_unit = 1.0  # a power of 2 that keeps extreme weights from overflowing or underflowing the sums
        if weights is not None and not 1e-30 < (heaviest := weights.max()) < 1e30 and heaviest > 0:
            weight_unit = 2.0 ** (np.frexp(heaviest)[1] - 1)
            weights = weights / weight_unit
        origin = np.zeros((batch.n_classes, X.n_columns))
        if not X.is_sparse:
            origin_rows = first_rows(batch.codes, weights, batch.n_classes)
            origin[origin_rows >= 0] = X.dense_rows(origin_rows[origin_rows >= 0])
        # A wide scatter matrix takes far longer to compute than to add up, so at most 32 of its columns count.
        n_sums = 2 * origin.size + n_groups * X.n_columns * min(X.n_columns, 32)
        for passes in range(1, _MAX_PASSES + 1):
            weight, sums, square_sums, *scatter_matrices = sum_blocks(
                X,
                partial(
                    class_sums.sum_moments,
                    codes=batch.codes,
                    weights=weights,
                    origin=origin,
                    n_scatter_matrices=n_groups,
                ),
                n_sums,
            )
            require_finite(square_sums, X)
            offset = per_weight(sums, weight)
            mean_squares = per_weight(square_sums, weight)
            variance = np.maximum(mean_squares - offset**2, 0)
            cancelled = mean_squares / _WORST_CANCELLATION > variance
            if passes == _MAX_PASSES or not (cancelled.any() and (origin + offset != origin)[cancelled].any()):
                break
            origin += offset
        moments = cls(weight * weight_unit, origin, offset, variance).recentred()
        if n_groups == 0:
            return moments, np.empty((0, X.n_columns, X.n_columns))
        covariances = scatter_matrices[0]
        if n_groups == 1:
            covariances -= sums.T @ offset
            covariances /= weight.sum() or 1
        else:
            per_weight(covariances, weight, out=covariances)
            for block in row_blocks(n_groups, _OUTER_CELLS / X.n_columns**2):
                block_offset = offset[slice(*block)]
                covariances[slice(*block)] -= block_offset[:, None] * block_offset[:, :, None]
        return moments, covariances

    def recentred(self) -> Self:
        """The same moments with the rounded mean as the origin, and its rounding error as the offset (Knuth's two-sum).

        Sums are taken around a training row, which must not stay in the model. Where the variance underflows, the
        offset stays as the only sign that the column varies.
        """
        origin = self.origin + np.where(self.variance < _SMALLEST_VARIANCE, 0, self.offset)
        moved = origin - self.origin
        offset = (self.origin - (origin - moved)) + (self.offset - moved)
        return type(self)(self.weight, origin, offset, self.variance)

    def mean_differences(self, other: Self) -> Floats:
        """The other means minus these."""
        return (other.origin - self.origin) + (other.offset - self.offset)

    def merge(self, other: Self) -> Self:
        """Chan, Golub and LeVeque's update, measured from the heavier side's origin."""
        weight = self.weight + other.weight
        own_share = per_weight(self.weight, weight)[:, None]
        other_share = per_weight(other.weight, weight)[:, None]
        difference = self.mean_differences(other)
        is_heavier = own_share >= other_share
        with np.errstate(over="ignore"):
            between = (own_share * difference) * (other_share * difference)
            variance = own_share * self.variance + other_share * other.variance + between
        offset = np.where(is_heavier, self.offset + other_share * difference, other.offset - own_share * difference)
        origin = np.where(is_heavier, self.origin, other.origin)
        return type(self)(weight, origin, offset, _finite_variance(variance)).recentred()

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        parts = (self.weight, self.origin, self.offset, self.variance)
        return type(self)(*(among_classes(part, positions, n_classes) for part in parts))

    def scaled(self, factor: float) -> Self:
        return replace(self, weight=scaled_sums(self.weight, factor))

    def by_column(self) -> list[Self]:
        """The moments of each column alone."""
        parts = (part.T[:, :, None].copy() for part in (self.origin, self.offset, self.variance))
        return [type(self)(self.weight, *own) for own in zip(*parts, strict=True)]

    def between_classes(self) -> tuple[Floats, Floats]:
        """The mean of all rows, and each class's mean minus it (0 for an empty class)."""
        heaviest = self.weight.argmax()
        origin, offset = self.origin[heaviest], self.offset[heaviest]
        differences = self.origin - origin
        differences += self.offset
        differences -= offset
        shift = self.weight / self.weight.sum() @ differences
        differences -= shift
        differences[self.weight == 0] = 0
        return origin + offset + shift, differences

    def overall_variance(self) -> Floats:
        """Each column's variance over all classes together."""
        with np.errstate(over="ignore"):
            return _finite_variance(self.weight / self.weight.sum() @ (self.variance + self.between_classes()[1] ** 2))

    def require_measurable(self, *, every_column: bool) -> Floats:
        """The overall variance of each column. Raise if a column varies, but by so little that its variance underflows.

        Without `every_column`, raise only if no column has a usable variance.
        """
        overall = self.overall_variance()
        underflows = overall < _SMALLEST_VARIANCE
        if underflows.any() and (every_column or underflows.all()):
            underflows &= self.offset.any(axis=0) | self.between_classes()[1].any(axis=0)
            if underflows.any():
                raise ValueError(
                    f"Column {np.argmax(underflows)} of X varies by less than 1e-145, "
                    "so its variance underflows float64. "
                    "Multiply it by a constant."
                )
        return overall


def _finite_variance(variance: Floats) -> Array:
    if not np.isfinite(variance).all():
        raise ValueError("X has values so large that their variance overflows float64. Divide X by a constant.")
    return variance
