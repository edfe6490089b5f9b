"""Covariance matrices held as roots: R with R.T @ R = Σ, and at most as many rows as columns.

Forming Σ squares the condition number. A root keeps the data's own, and stays small for wide data.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack, svd

from bayesfast._typing import Floats

EPSILON = float(np.finfo(np.float64).eps)
# Below this reciprocal condition number, a covariance matrix's rounding would show in probabilities at 1e-9.
_TRUSTED_RCOND = 1e-6


def _triangle(rows: Floats) -> Floats:
    """R of a QR factorisation; dgeqrt is LAPACK's fastest on tall matrices."""
    return np.triu(lapack.dgeqrt(min(32, *rows.shape), rows)[0][: rows.shape[1]])


def add_roots(*roots: Floats) -> Floats:
    """The root of the sum of the matrices."""
    rows = np.vstack(roots)
    return _triangle(rows) if len(rows) > rows.shape[1] else rows


def _correlations(covariance: Floats) -> tuple[Floats, Floats]:
    """The correlations of the columns that vary, and all the standard deviations."""
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    if not deviation.all():
        covariance = covariance[np.ix_(deviation > 0, deviation > 0)]
    scale = 1 / deviation[deviation > 0]
    return covariance * scale * scale[:, None], deviation


def _in_units(root: Floats, deviation: Floats) -> Floats:
    if deviation.all():
        return root * deviation
    full = np.zeros((len(root), len(deviation)))
    full[:, deviation > 0] = root * deviation[deviation > 0]
    return full


def trusted_root(covariance: Floats) -> Floats | None:
    """The Cholesky root from a matrix's lower triangle, or None if rounding may have harmed the matrix."""
    correlation, deviation = _correlations(covariance)
    if not len(correlation):
        return _in_units(correlation, deviation)
    root, failed = lapack.dpotrf(correlation.T, overwrite_a=True)
    if failed or lapack.dpocon(root, 1.0)[0] < _TRUSTED_RCOND:
        return None
    return _in_units(root, deviation)


def root_of(covariance: Floats, name: str) -> Floats:
    """The root of a matrix that a user supplied. Directions lost in its rounding are dropped."""
    if not np.isfinite(covariance).all() or (covariance.diagonal() < 0).any():
        raise ValueError(f"{name} must be finite, with no negative variance.")
    correlation, deviation = _correlations(covariance)
    values, vectors = eigh(correlation) if len(correlation) else (np.empty(0), correlation)
    if (
        not np.allclose(correlation, correlation.T, atol=1e-6)
        or (values < -1e-6).any()
        or covariance[deviation == 0].any()
    ):
        raise ValueError(f"{name} must be symmetric and positive semi-definite.")
    kept = values > 4 * len(values) * EPSILON
    return _in_units((vectors[:, kept] * np.sqrt(values[kept])).T, deviation)


def column_norms(root: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", root, root))


class Whitening(NamedTuple):
    matrix: Floats  # [column, direction], with matrix.T @ Σ @ matrix = I; upper triangular at full rank
    log_determinant: float  # over the directions kept

    @property
    def rank(self) -> int:
        return self.matrix.shape[1]


def whitening_of(root: Floats, magnitude: Floats, precision: float, tol: float = 0.0) -> Whitening:
    """Invert a covariance over the directions in which the data really varies.

    Columns are scaled to unit variance first, so that units do not matter. A direction is dropped if its
    standard deviation is within `tol`, or within the rounding of values of this magnitude and precision.
    """
    deviation = column_norms(root)
    live = deviation > 2 * precision * magnitude
    scale = deviation[live]
    scaled: Floats = (root if live.all() else root[:, live]) / scale
    noise = 2 * precision * magnitude[live] / scale + 64 * EPSILON * np.sqrt(len(scale))
    inverse: Floats = scaled[:0].T
    singular_values: Floats = np.zeros(0)
    if len(scaled) >= len(scale) > 0:
        if len(scaled) > len(scale) or np.tril(scaled, -1).any():
            scaled = _triangle(scaled)
        triangular_inverse, failed = lapack.dtrtri(scaled)
        if not failed:
            inverse, singular_values = triangular_inverse, np.abs(scaled.diagonal())  # the same product
    # The inverse's norm bounds the smallest singular value, which usually saves the SVD.
    with np.errstate(over="ignore", invalid="ignore"):
        is_clear = inverse.size and np.linalg.norm(inverse) * max(tol, noise.max()) < 1
    if scaled.size and not is_clear:
        _, values, directions = svd(scaled, full_matrices=False, check_finite=False)
        kept = values > np.maximum(tol, column_norms((directions * noise).T))
        if not (kept.all() and inverse.size):
            inverse, singular_values = directions[kept].T / values[kept], values[kept]
    matrix = np.zeros((len(deviation), inverse.shape[1]))
    matrix[live] = inverse / scale[:, None]
    return Whitening(matrix, 2 * float(np.log(singular_values).sum() + np.log(scale).sum()))
