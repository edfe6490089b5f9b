"""From joint scores to posteriors."""

import numpy as np

from bayesfast._typing import Floats


def log_softmax(scores: Floats) -> Floats:
    """Log-posteriors from joint scores.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Joint log-probabilities. A constant added to a row makes no difference.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log P(class | x).
    """
    gaps = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(gaps - np.log(np.exp(gaps).sum(axis=1, keepdims=True)))


def softmax(scores: Floats) -> Floats:
    """Posteriors from joint scores.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Joint log-probabilities. A constant added to a row makes no difference.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        P(class | x). Each row sums to 1.
    """
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
