"""Classes that are normal distributions."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from bayesfast._typing import Array, Floats

_LOG_TWO_PI = np.log(2 * np.pi)


def gaussian_diagonal(X: Array, means: Floats, variances: Floats, priors: Floats) -> Floats:
    """Gaussian naive Bayes: within a class, the columns are independent normals.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    variances : ndarray of shape (n_classes, n_features)
        Each class's variance in each column.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).
    """
    distances = np.stack(
        [np.square(X - mean) @ (1 / variance) for mean, variance in zip(means, variances, strict=True)], axis=1
    )
    return np.asarray(np.log(priors) - (distances + (np.log(variances) + _LOG_TWO_PI).sum(axis=1)) / 2)


def gaussian_linear(X: Array, means: Floats, covariance: Floats, priors: Floats) -> Floats:
    """Linear discriminant analysis: normal classes that share one covariance.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    covariance : ndarray of shape (n_features, n_features)
        The shared covariance.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class), less a term that is the same for every class. They are good only for posteriors.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 2nd edition, section 4.3.
    """
    centre = priors @ means
    weights = np.linalg.solve(covariance, (means - centre).T)
    return np.asarray((X - centre) @ weights + (np.log(priors) - np.einsum("kj,jk->k", means - centre, weights) / 2))


def gaussian_quadratic(X: Array, means: Floats, covariances: Sequence[Floats], priors: Floats) -> Floats:
    """Quadratic discriminant analysis: normal classes, each with its own covariance.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    covariances : sequence of ndarray of shape (n_features, n_features)
        Each class's covariance.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 2nd edition, section 4.3.
    """
    scores = np.empty((len(X), len(means)))
    for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        root = np.linalg.cholesky(covariance)
        whitened = (X - mean) @ solve_triangular(root, np.eye(len(mean)), lower=True).T
        scores[:, k] = -np.einsum("ij,ij->i", whitened, whitened) / 2 - np.log(root.diagonal()).sum()
    return np.asarray(scores + (np.log(priors) - X.shape[1] * _LOG_TWO_PI / 2))
