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
    total, width = weights.sum(), batch.X.n_columns
    for start, stop in row_blocks(len(rows), max(_BLOCK_CELLS // width, 4 * width)):
        block, codes = batch.X.dense_rows(rows[start:stop]), batch.codes[rows[start:stop]]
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
        """Cholesky roots of one pass's sums. Wide or ill-conditioned groups take a second pass, by QR."""
        table, n_groups = batch.X, 1 if pooled else batch.n_classes
        is_tall = table.n_rows > n_groups * table.n_columns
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
            float(np.finfo(np.float32).eps) if table.single_precision else EPSILON,
        )

    def pooled_root(self, shares: Floats | None = None) -> Floats:
        """The root of the classes' covariances averaged with these shares; by default, by their weight.

        Classes that were pooled as they were summed cannot be weighed again, so they stay pooled by weight.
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
        mine, theirs = per_weight(self.weight, moments.weight), per_weight(other.weight, moments.weight)
        gaps = np.sqrt(mine * theirs)[:, None] * self.moments.gap_to(other.moments)
        if self.is_pooled or other.is_pooled:
            total = moments.weight.sum() or 1
            sides = (np.sqrt(side.weight.sum() / total) * side.pooled_root() for side in (self, other))
            roots = [canonical_root(add_roots(*sides, np.sqrt(moments.weight / total)[:, None] * gaps))]
        else:
            sides = zip(np.sqrt(mine), self.roots, np.sqrt(theirs), other.roots, gaps, strict=True)  # type: ignore[assignment]
            roots = [
                canonical_root(add_roots(a * first, b * second, gap)) if a and b else first if a else second
                for a, first, b, second, gap in sides
            ]
        return type(self)(moments, roots, self.n_rows + other.n_rows, max(self.precision, other.precision))

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        roots = self.roots
        if len(roots) == len(positions):  # one class's own covariance is also the pooled one
            own = dict(zip(positions.tolist(), roots, strict=True))
            roots = [own.get(k, roots[0][:0]) for k in range(n_classes)]
        moments = self.moments.expanded(positions, n_classes)
        return replace(self, moments=moments, roots=roots, n_rows=among_classes(self.n_rows, positions, n_classes))
