"""Naive Bayes for counts, flags and categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfast._typing import Array, Floats


def multinomial(X: Any, log_probabilities: Floats, priors: Floats) -> Floats:
    """Multinomial naive Bayes.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n_samples, n_features)
        Counts.
    log_probabilities : ndarray of shape (n_classes, n_features)
        log P(feature | class).
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class), without the multinomial coefficient.

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.
    """
    return np.asarray(X @ log_probabilities.T + np.log(priors))


def bernoulli(X: Any, log_probabilities: Floats, priors: Floats, threshold: float = 0.0) -> Floats:
    """Bernoulli naive Bayes: each feature is present or absent.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n_samples, n_features)
        The rows to score.
    log_probabilities : ndarray of shape (n_classes, n_features)
        log P(feature is present | class).
    priors : ndarray of shape (n_classes,)
        Each class's probability.
    threshold : float, default=0.0
        A value above this counts as present.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.
    """
    log_absent = np.log(-np.expm1(log_probabilities))
    is_present = (threshold < X).astype(np.float64)
    return multinomial(is_present, log_probabilities - log_absent, priors) + log_absent.sum(axis=1)


def categorical(X: Array, log_probabilities: Sequence[Floats], priors: Floats) -> Floats:
    """Categorical naive Bayes.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Category codes, from 0. A code beyond its column's table is skipped.
    log_probabilities : sequence of ndarray of shape (n_classes, n_categories)
        log P(category | class), with one table for each column.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).
    """
    scores = np.tile(np.log(priors), (len(X), 1))
    for codes, table in zip(X.T.astype(np.intp), log_probabilities, strict=True):
        scores += np.vstack([table.T, np.zeros(len(table))]).take(codes, axis=0, mode="clip")
    return scores
