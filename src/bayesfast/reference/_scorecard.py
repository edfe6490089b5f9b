"""The scorecard's tables and its discriminant."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesfast._typing import Array, Floats


def interval_codes(x: Array, edges: Floats, has_missing: bool) -> Array:
    """A scorecard's codes for a numeric column.

    Parameters
    ----------
    x : ndarray of shape (n_samples,)
        Numbers, with NaN where they are missing.
    edges : ndarray of shape (n_edges,)
        Code i is for edges[i - 1] < x <= edges[i].
    has_missing : bool
        Whether a missing cell has a code, which is then the last.

    Returns
    -------
    ndarray of shape (n_samples,)
        With -1 for a cell that has no code.
    """
    return np.where(np.isnan(x), len(edges) + 1 if has_missing else -1, np.searchsorted(edges, x))


class ScorecardTerm(NamedTuple):
    """A table of weights, with an axis for each of one or two features."""

    features: Sequence[int]  # their positions
    bins: Sequence[Array]  # for each of them, the bin of each code
    weights: Floats  # (n_classes, n_bins[, n_bins])


def scorecard(codes: Array, terms: Sequence[ScorecardTerm], bias: Floats) -> Floats:
    """A sum of weights of evidence.

    Parameters
    ----------
    codes : ndarray of shape (n_samples, n_features)
        Each feature's code. A term adds nothing to a row in which one of its features has -1.
    terms : sequence of ScorecardTerm
        The tables.
    bias : ndarray of shape (n_classes,)
        Each class's log-prior plus its intercept.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log P(class | x), up to a constant in each row.
    """
    scores = np.tile(bias, (len(codes), 1))
    for features, bins, weights in terms:
        own_codes = codes[:, list(features)]
        known = (own_codes >= 0).all(axis=1)
        cells = [own_bins[column] for own_bins, column in zip(bins, own_codes[known].T, strict=True)]
        scores[known] += weights[:, *cells].T
    return scores


def scaled_cells(X: Array, scaling: Any) -> Floats:
    """The numbers that a scorecard's discriminant works on.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The discriminant's columns, with NaN where a cell is missing.
    scaling : object
        Its `units`, `centres`, `slopes`, `is_skewed` and `fills` have a value for each column. Its `limits` and
        `sentinels` have a low and a high one.

    Returns
    -------
    ndarray of shape (n_samples, n_features)
        Finite numbers without a unit.
    """
    with np.errstate(over="ignore"):
        Z = np.clip((X * scaling.units - scaling.centres) * scaling.slopes, *scaling.limits.T)
    is_missing = np.isnan(X) | (X[:, :, None] == scaling.sentinels).any(axis=2)
    return np.where(is_missing, scaling.fills, np.where(scaling.is_skewed, np.arcsinh(Z), Z))


def student_t(Z: Floats, means: Floats, whitenings: Sequence[Floats], degrees_of_freedom: float) -> Floats:
    """Student-t log-densities. A scorecard's discriminant is a bias plus a weighted sum of two such arrays.

    Parameters
    ----------
    Z : ndarray of shape (n_samples, n_features)
        The rows.
    means : ndarray of shape (n_classes, n_features)
        The centre of each class.
    whitenings : sequence of ndarray of shape (n_features, n_features)
        For each class, a W such that W @ W.T is the inverse of its scale matrix.
    degrees_of_freedom : float
        The fewer, the heavier the tails.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The log-density of each row, less that of the class's centre.
    """
    distances = [(((Z - mean) @ matrix) ** 2).sum(axis=1) for mean, matrix in zip(means, whitenings, strict=True)]
    return np.asarray(-(degrees_of_freedom + Z.shape[1]) / 2 * np.log1p(np.transpose(distances) / degrees_of_freedom))
