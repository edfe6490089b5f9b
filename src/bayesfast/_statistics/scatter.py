"""Means and covariances by class, or with one covariance pooled over the classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._records import Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes, per_weight
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.roots import EPSILON, Root, add_roots, canonical_root, trusted_roots
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions

_BLOCK_CELLS = 1 << 16


def deviations(batch: LabelledBatch[NumericRows], moments: Moments, rows: Positions) -> Iterator[tuple[Floats, Floats]]:
    """Blocks of these rows minus their class means, each with its rows' shares of their total weight."""
    weights = np.broadcast_to(1.0, len(rows)) if batch.weights is None else batch.weights[rows]
    total = weights.sum()
    width = batch.X.n_columns
    for start, stop in row_blocks(len(rows), max(_BLOCK_CELLS // width, 4 * width)):
        block = batch.X.dense_rows(rows[start:stop])
        codes = batch.codes[rows[start:stop]]
        classes = codes[0] if (codes == codes[0]).all() else codes
        block -= moments.origin[classes]
        block -= moments.offset[classes]
        yield block, weights[start:stop] / total


def _root_by_qr(batch: LabelledBatch[NumericRows], moments: Moments, rows: Positions) -> Floats:
    root: Floats = np.empty((0, batch.X.n_columns))
    for block, shares in deviations(batch, moments, rows):
        block *= np.sqrt(shares)[:, None]
        root = add_roots(root, block)
    return canonical_root(root)


def _merged_root(first_share: float, first: Floats, second_share: float, second: Floats, between: Floats) -> Floats:
    """The root of one class's covariance over two sets of rows, either of which may be empty."""
    if not first_share:
        return second
    if not second_share:
        return first
    return canonical_root(add_roots(np.sqrt(first_share) * first, np.sqrt(second_share) * second, between))


@dataclass(frozen=True)
class Scatter(Statistics, record="scatter"):
    moments: Moments
    roots: list[Root]  # of each class's covariance, or of the one pooled covariance
    n_rows: Annotated[Array, Shape("classes", non_negative=True)]  # of positive weight
    precision: float  # the relative rounding of the data's dtype
    overall_root: Root | None = None  # set where the covariance of all rows does not follow from the classes'

    def check(self) -> None:
        if len(self.roots) not in (1, len(self.weight)):
            raise ValueError("there must be one root, or one for each class")

    @property
    def weight(self) -> Floats:
        return self.moments.weight

    @property
    def is_pooled(self) -> bool:
        return len(self.roots) == 1

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows], *, pooled: bool) -> Self:
        """Sum the covariances in one pass and factor them by Cholesky. Wide or ill-conditioned data is redone by QR."""
        X = batch.X
        n_groups = 1 if pooled else batch.n_classes
        is_tall = X.n_rows > n_groups * X.n_columns
        moments, covariances = Moments.with_covariances(batch, n_groups if is_tall else 0)
        roots = trusted_roots(covariances) if is_tall else [None] * n_groups
        members = []
        if any(root is None for root in roots):
            members = [batch.used_rows()] if pooled else batch.rows_by_class()
        used_codes = batch.codes if batch.weights is None else batch.codes[batch.weights > 0]
        return cls(
            moments,
            [_root_by_qr(batch, moments, members[k]) if root is None else root for k, root in enumerate(roots)],
            moments.weight if batch.weights is None else np.bincount(used_codes, minlength=batch.n_classes),
            float(np.finfo(np.float32).eps) if X.single_precision else EPSILON,
        )

    def pooled_root(self, shares: Floats | None = None) -> Floats:
        """The root of the classes' covariances averaged with these shares; by default, by their weight.

        If only the pooled covariance was kept, the shares have no effect.
        """
        if self.is_pooled:
            return self.roots[0]
        shares = self.weight / (self.weight.sum() or 1) if shares is None else shares
        return add_roots(*(np.sqrt(share) * root for share, root in zip(shares, self.roots, strict=True)))

    def total_root(self) -> Floats:
        """The root of the covariance of all rows, whatever their class."""
        if self.overall_root is not None:
            return self.overall_root
        shares = self.weight / self.weight.sum()
        return add_roots(self.pooled_root(), np.sqrt(shares)[:, None] * self.moments.between_classes()[1])

    def merge(self, other: Self) -> Self:
        moments = self.moments.merge(other.moments)
        own_shares = per_weight(self.weight, moments.weight)
        other_shares = per_weight(other.weight, moments.weight)
        # For each class, the root of the covariance that the difference of its two means adds.
        between = np.sqrt(own_shares * other_shares)[:, None] * self.moments.mean_differences(other.moments)
        if self.is_pooled or other.is_pooled:
            total = moments.weight.sum() or 1
            sides = (np.sqrt(side.weight.sum() / total) * side.pooled_root() for side in (self, other))
            roots = [canonical_root(add_roots(*sides, np.sqrt(moments.weight / total)[:, None] * between))]
        else:
            by_class = zip(own_shares, self.roots, other_shares, other.roots, between, strict=True)
            roots = [_merged_root(*parts) for parts in by_class]
        return type(self)(moments, roots, self.n_rows + other.n_rows, max(self.precision, other.precision))

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        roots = self.roots
        if len(roots) == len(positions):  # one class's own covariance is also the pooled one
            own = dict(zip(positions.tolist(), roots, strict=True))
            roots = [own.get(k, roots[0][:0]) for k in range(n_classes)]
        moments = self.moments.expanded(positions, n_classes)
        return replace(self, moments=moments, roots=roots, n_rows=among_classes(self.n_rows, positions, n_classes))

    def scaled(self, factor: float) -> Self:
        return replace(self, moments=self.moments.scaled(factor))
