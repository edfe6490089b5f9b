"""The ROC curve and its area."""

import numpy as np

from bayesfast._typing import Array, Floats


def roc_curve(is_positive: Array, scores: Array, weights: Floats | None = None) -> tuple[Floats, Floats, Array]:
    """The ROC curve, with a point for each distinct score.

    Parameters
    ----------
    is_positive : ndarray of shape (n_samples,)
        True or 1 for the positive rows.
    scores : ndarray of shape (n_samples,)
        Higher means more likely positive.
    weights : ndarray of shape (n_samples,), optional
        What each row counts for, in place of 1.

    Returns
    -------
    fpr, tpr : ndarray of shape (n_thresholds + 1,)
        The false and true positive rates, starting from (0, 0).
    thresholds : ndarray of shape (n_thresholds,)
        The distinct scores, falling. The point (0, 0) has none.
    """
    order = np.argsort(scores)[::-1]
    scores, is_positive = scores[order], is_positive[order].astype(bool)
    amounts = 1.0 if weights is None else weights[order]
    last_of_ties = np.append(scores[1:] != scores[:-1], True)
    fps, tps = (
        np.append(0, np.cumsum(side * amounts, dtype=np.float64)[last_of_ties]) for side in (~is_positive, is_positive)
    )
    return fps / fps[-1], tps / tps[-1], scores[last_of_ties]


def roc_auc(is_positive: Array, scores: Array, weights: Floats | None = None) -> float:
    """The area under the ROC curve.

    Parameters
    ----------
    is_positive, scores, weights
        As in `roc_curve`.

    Returns
    -------
    float
        The area, by the trapezoid rule.
    """
    fpr, tpr, _ = roc_curve(is_positive, scores, weights)
    return float(np.trapezoid(tpr, fpr))
