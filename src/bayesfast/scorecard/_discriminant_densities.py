"""The discriminant's Student-t densities, and the scores that they give a training row without it.

Nothing here calls BLAS or LAPACK, whose rounding depends on their number of threads.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesfast._parameters.scorecard.discriminant import student_power
from bayesfast._scoring import scorers
from bayesfast._statistics.batch import per_weight
from bayesfast._typing import Floats

DEGREES_OF_FREEDOM = 5.0
# A class's covariance leans on the pooled one, and that on its own diagonal, by this many rows for each column.
PRIOR_ROWS = 0.5
RIDGE = 1e-3  # as a share of each column's variance


def inverse_roots(matrices: Floats) -> Floats:
    """For each positive definite Σ of a stack, the upper triangular W with W.T @ Σ @ W = I."""
    roots = np.zeros_like(matrices)
    for j in range(matrices.shape[1]):
        earlier = roots[:, :j, :j]
        overlaps = np.einsum("kij,ki->kj", earlier, matrices[:, j, :j])
        roots[:, :j, j] = -np.einsum("kij,kj->ki", earlier, overlaps)
        roots[:, j, j] = 1
        roots[:, : j + 1, j] /= np.sqrt(matrices[:, j, j] - (overlaps**2).sum(axis=1))[:, None]
    return roots


@dataclass(frozen=True)
class Densities:
    """Each class's mean, with the pooled covariance and its own. A covariance is a scatter matrix over a divisor."""

    sizes: Floats  # (classes,): the total weight of the rows, which is 0 or well above any one row's
    means: Floats  # (classes, columns)
    whitenings: Floats  # (classes + 1, columns, columns), with the pooled one last
    divisors: Floats  # (classes + 1,)

    @classmethod
    def of(cls, sizes: Floats, origin: Floats, sums: Floats, products: Floats, variances: Floats) -> Self:
        """From each class's weighted sums of z - origin and of its outer products, as lower triangles.

        A class without rows gets the origin and the pooled covariance. The `variances` scale the ridge.
        """
        offsets = per_weight(sums, sizes)
        scatters = np.tril(products - sums[:, :, None] * offsets[:, None, :])
        prior_rows = PRIOR_ROWS * len(origin)
        free_rows = np.maximum(sizes - 1, 0)
        divisors = np.append(free_rows, free_rows.sum()) + prior_rows
        total = scatters.sum(axis=0)
        pooled = total / divisors[-1]
        np.fill_diagonal(pooled, total.diagonal() / free_rows.sum() + RIDGE * variances)
        covariances = (scatters + prior_rows * pooled) / divisors[:-1, None, None]
        return cls(sizes, origin + offsets, inverse_roots(np.concatenate([covariances, [pooled]])), divisors)

    @cached_property
    def log_determinants(self) -> Floats:
        """Of the classes' own covariances."""
        return -2 * np.log(self.whitenings[:-1].diagonal(0, 1, 2)).sum(axis=1)


class LeaveOneOut:
    """Scores the training rows of one class, each as if it had added nothing to the means and the scatter matrices.

    Taking a row out lowers each covariance by a multiple of one outer product, that of its residual from its class's
    mean. The Sherman-Morrison formula then gives the new distances and determinants from the old ones.
    """

    def __init__(self, densities: Densities, own: int) -> None:
        self._densities = densities
        self._own = own
        means = densities.means
        whitenings = densities.whitenings
        n_classes = len(means)
        # Here and below, a first axis of two is for the pooled covariance and for the classes' own.
        both = (np.broadcast_to(whitenings[-1], whitenings[:-1].shape), whitenings[:-1])
        gaps = np.array([np.einsum("ki,kij->kj", means[own] - means, matrices) for matrices in both])
        directions = [np.einsum("kij,kj->ki", matrices, gap) for matrices, gap in zip(both, gaps, strict=True)]
        self._squared_gaps = (gaps**2).sum(axis=2)[:, None]
        self._along_gaps = scorers.linear(np.vstack(directions), np.zeros(2 * n_classes), centre=means[own])
        self._residuals = scorers.quadratic(
            np.tile(means[own], (n_classes + 1, 1)), list(whitenings), np.zeros(n_classes + 1)
        )

    def log_densities(self, rows: Floats, weights: Floats) -> Floats:
        """Of shape (2, rows, classes), up to a constant, for scaled rows and the weights that they were summed with."""
        densities = self._densities
        own = self._own
        n_classes, n_columns = densities.means.shape
        # Under each covariance: the residual's squared length, and its product with the gap to each class's mean.
        lengths = -2 * scorers.scores_of(self._residuals, rows)
        lengths = np.stack(np.broadcast_arrays(lengths[:, -1:], lengths[:, :-1]))
        along_gaps = scorers.scores_of(self._along_gaps, rows).reshape(-1, 2, n_classes).swapaxes(0, 1)
        products = lengths + along_gaps  # of the residual and the row's offset from each mean
        distances = np.maximum(products + along_gaps + self._squared_gaps, 0)

        size = densities.sizes[own] or 1.0
        stretch = size / (size - weights)  # the class's mean moves away from the row
        products[:, :, own] *= stretch
        distances[:, :, own] *= stretch**2

        # How much of the residual's outer product each covariance holds. A class's own also has some of the pooled one.
        in_pooled = 1 / densities.divisors[-1]
        in_class = (PRIOR_ROWS * n_columns * in_pooled + (np.arange(n_classes) == own)) / densities.divisors[:-1]
        held = np.array([np.full(n_classes, in_pooled), in_class])[:, None] * (weights * stretch)[:, None]
        shrinkage = np.maximum(1 - held * lengths, 1e-12)  # of the determinant; only rounding could reach the floor
        distances += held * products**2 / shrinkage
        log_determinants = densities.log_determinants + np.log(shrinkage[1])

        smaller_divisor = 1 - weights / densities.divisors[own]
        distances[1, :, own] *= smaller_divisor
        log_determinants[:, own] -= n_columns * np.log(smaller_divisor)

        log_densities = student_power(DEGREES_OF_FREEDOM, n_columns) * np.log1p(distances / DEGREES_OF_FREEDOM)
        log_densities[1] -= log_determinants / 2
        return log_densities
