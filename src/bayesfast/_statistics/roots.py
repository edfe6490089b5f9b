"""Covariance matrices held as roots: R with R.T @ R = Σ, and at most as many rows as columns.

Forming Σ squares the condition number. A root keeps the data's own, and stays small for wide data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.linalg import eigh, lapack, svd

from bayesfast._records import Record, Shape
from bayesfast._typing import Floats

EPSILON = float(np.finfo(np.float64).eps)
# Below this reciprocal condition number, a covariance matrix's rounding would show in probabilities at 1e-9.
_TRUSTED_RCOND = 1e-6

type Root = Annotated[Floats, Shape(None, "features")]


def _qr_triangle(rows: Floats) -> Floats:
    """R of a QR factorisation; dgeqrt is LAPACK's fastest on tall matrices."""
    return np.triu(lapack.dgeqrt(min(32, *rows.shape), rows)[0][: rows.shape[1]])


def add_roots(*roots: Floats) -> Floats:
    """The root of the sum of the matrices."""
    rows = np.vstack(roots)
    return _qr_triangle(rows) if len(rows) > rows.shape[1] else rows


def canonical_root(root: Floats) -> Floats:
    """A root that depends on the covariance alone, so that no training row can be read from it.

    An invertible triangle is such a root. With too few rows, or a constant or collinear column, QR can leave training
    rows as they were, so the rows are rotated onto the principal axes of the standardised columns.
    """
    norms = column_norms(root)
    if len(root) < 2 or (len(root) == len(norms) and _is_invertible_triangle(root, norms)):
        return root
    standardised = root / np.where(norms > 0, norms, 1)
    return eigh(standardised @ standardised.T, driver="evd", check_finite=False)[1].T @ root


def _is_invertible_triangle(root: Floats, norms: Floats) -> bool:
    return bool((np.abs(root.diagonal()) > 1e-12 * norms).all()) and not np.tril(root, -1).any()


def _to_correlations(covariances: Floats) -> Floats:
    """Turn a stack of covariance matrices into correlations in place, and return the standard deviations.

    A constant column gets 1 on the diagonal and 0 elsewhere.
    """
    diagonals = np.einsum("kii->ki", covariances)
    deviations = np.sqrt(np.maximum(diagonals, 0))
    scale = 1 / np.where(deviations > 0, deviations, np.inf)
    covariances *= scale[:, None]
    covariances *= scale[:, :, None]
    diagonals[deviations == 0] = 1
    return deviations


def trusted_roots(covariances: Floats) -> list[Floats | None]:
    """The Cholesky root of each covariance matrix, or None where it is too ill-conditioned to be accurate.

    Only the lower triangles are read, and the matrices are overwritten.
    """
    deviations = _to_correlations(covariances)
    roots = []
    all_vary = deviations.all()
    for correlation, deviation in zip(covariances, deviations, strict=True):
        root, failed = lapack.dpotrf(correlation.T)
        is_trusted = not failed and lapack.dpocon(root, 1.0)[0] >= _TRUSTED_RCOND
        roots.append((root if all_vary else root[deviation > 0]) * deviation if is_trusted else None)
    return roots


def root_of(covariance: Floats, name: str) -> Floats:
    """The root of a matrix that a user supplied. Directions lost in its rounding are dropped."""
    if not np.isfinite(covariance).all() or (covariance.diagonal() < 0).any():
        raise ValueError(f"{name} must be finite, with no negative variance.")
    correlation = covariance.copy()
    deviation = _to_correlations(correlation[None])[0]
    correlation[deviation == 0] = 0
    values, vectors = eigh(correlation)
    if (
        not np.allclose(correlation, correlation.T, atol=1e-6)
        or (values < -1e-6).any()
        or covariance[deviation == 0].any()
    ):
        raise ValueError(f"{name} must be symmetric and positive semi-definite.")
    kept = values > 4 * len(values) * EPSILON
    return (vectors[:, kept] * np.sqrt(values[kept])).T * deviation


def column_norms(root: Floats) -> Floats:
    return np.sqrt(np.einsum("...ij,...ij->...j", root, root))


@dataclass(frozen=True)
class Whitening(Record, record="whitening"):
    # (features, directions), with matrix.T @ Σ @ matrix = I. It is upper triangular at full rank.
    matrix: Annotated[Floats, Shape("features", None)]
    log_determinant: float  # over the directions kept

    @property
    def rank(self) -> int:
        return self.matrix.shape[1]


def _rounding_error(scale: Floats, magnitude: Floats, precision: float) -> Floats:
    """Each column's rounding error, in standard deviations."""
    return 2 * precision * magnitude / scale + 64 * EPSILON * scale.shape[-1] ** 0.5


def whitenings_of(roots: list[Floats], magnitudes: Floats, precision: float) -> Iterator[Whitening]:
    """The `whitening_of` each root.

    Triangles that are clearly invertible are handled together, since for small matrices the calls cost the most.
    """
    is_invertible = np.zeros(len(roots), bool)
    if all(len(root) == root.shape[1] for root in roots):
        matrices = np.array(roots)
        scale = column_norms(matrices)
        with np.errstate(all="ignore"):
            log_determinants = 2 * np.log(np.abs(matrices.diagonal(0, 1, 2))).sum(axis=1)
            is_invertible = np.isfinite(log_determinants) & ~np.tril(matrices, -1).any(axis=(1, 2))
            matrices /= scale[:, None]
            for matrix in matrices:
                matrix[:] = lapack.dtrtri(matrix)[0]
            is_invertible &= (
                np.linalg.norm(matrices, axis=(1, 2)) * _rounding_error(scale, magnitudes, precision).max(axis=1) < 1
            )
            matrices /= scale[:, :, None]
    for k, root in enumerate(roots):
        yield (
            Whitening(matrices[k], float(log_determinants[k]))
            if is_invertible[k]
            else whitening_of(root, magnitudes[k], precision)
        )


def whitening_of(root: Floats, magnitude: Floats, precision: float, tol: float = 0.0) -> Whitening:
    """Invert a covariance over the directions in which the data really varies.

    Columns are scaled to unit variance first, so that units do not matter. A direction is dropped if its
    standard deviation is within `tol`, or within the rounding of values of this magnitude and precision.
    """
    deviation = column_norms(root)
    varies = deviation > 2 * precision * magnitude
    scale = deviation[varies]
    scaled: Floats = (root if varies.all() else root[:, varies]) / scale
    rounding = _rounding_error(scale, magnitude[varies], precision)
    inverse: Floats = scaled[:0].T
    singular_values: Floats = np.zeros(0)
    if len(scaled) >= len(scale) > 0:
        if len(scaled) > len(scale) or np.tril(scaled, -1).any():
            scaled = _qr_triangle(scaled)
        triangular_inverse, failed = lapack.dtrtri(scaled)
        if not failed:
            inverse = triangular_inverse
            singular_values = np.abs(scaled.diagonal())  # not the true ones, but only their product is needed
    # The inverse's norm bounds the smallest singular value, which usually saves the SVD.
    with np.errstate(over="ignore", invalid="ignore"):
        is_invertible = inverse.size and np.linalg.norm(inverse) * max(tol, rounding.max()) < 1
    if scaled.size and not is_invertible:
        directions, values, _ = svd(scaled.T, full_matrices=False, check_finite=False)  # LAPACK prefers tall to wide
        kept = values > np.maximum(tol, column_norms(directions * rounding[:, None]))
        if not (kept.all() and inverse.size):
            singular_values = values[kept]
            inverse = directions[:, kept] / singular_values
    matrix = np.zeros((len(deviation), inverse.shape[1]))
    matrix[varies] = inverse / scale[:, None]
    return Whitening(matrix, 2 * float(np.log(singular_values).sum() + np.log(scale).sum()))
