"""Error rates at every threshold."""

import warnings
from typing import Any

import numpy as np

from bayesfast._input.constraints import BOOLEAN, require_valid
from bayesfast._typing import Array, Data, Floats
from bayesfast.metrics._ranking import Ranking, warn_undefined

NO_POSITIVES = "No positive class found in y_true, so recall is taken as 1 at every threshold."


def _rates(counts: Floats, kind: str, rate: str) -> Floats:
    if counts[-1] == 0:
        warn_undefined(f"No {kind} samples in y_true, {rate} positive value should be meaningless")
        return np.full(len(counts), np.nan)
    counts /= counts[-1]
    return counts


def roc_curve(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = True
) -> tuple[Floats, Floats, Floats]:
    """The receiver operating characteristic: false and true positive rates at every threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true classes.
    y_score : array-like of shape (n_samples,)
        Higher means more likely positive. Infinite scores are ranked; NaN is refused.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    drop_intermediate : bool, default=True
        Leave out points that lie between two equal steps.

    Returns
    -------
    fpr, tpr, thresholds : ndarray
        The rates of the rule score >= threshold. Thresholds fall from infinity.

    References
    ----------
    Fawcett (2006), Pattern Recognition Letters 27, 861-874.

    Examples
    --------
    >>> [part.tolist() for part in roc_curve([0, 1, 0, 1], [1, 2, 3, 4])]
    [[0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0], [inf, 4.0, 3.0, 2.0, 1.0]]
    """
    require_valid("roc_curve", "drop_intermediate", drop_intermediate, BOOLEAN)
    ranking = Ranking.read(y_true, y_score, pos_label, sample_weight)
    curve = ranking.curve().without_intermediate(1, by_recall=False) if drop_intermediate else ranking.curve()
    return (
        _rates(curve.fps, "negative", "false"),
        _rates(curve.tps, "positive", "true"),
        ranking.float_thresholds(curve),
    )


def precision_recall_curve(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = False
) -> tuple[Floats, Floats, Array]:
    """Precision and recall at every threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_curve`.
    drop_intermediate : bool, default=False
        Leave out points whose neighbours on both sides have the same recall.

    Returns
    -------
    precision, recall, thresholds : ndarray
        Thresholds rise. The last point, precision 1 at recall 0, has none.

    Examples
    --------
    >>> [part.tolist() for part in precision_recall_curve([0, 1], [0.2, 0.7])]
    [[0.5, 1.0, 1.0], [1.0, 1.0, 0.0], [0.2, 0.7]]
    """
    require_valid("precision_recall_curve", "drop_intermediate", drop_intermediate, BOOLEAN)
    ranking = Ranking.read(y_true, y_score, pos_label, sample_weight)
    fps, tps, thresholds = (
        ranking.curve().without_intermediate(1, by_recall=True) if drop_intermediate else ranking.curve()
    )
    flagged = np.add(fps, tps, out=fps)
    flagged[0] = 1  # the origin flags nothing; this avoids 0 / 0
    precision = tps[::-1] / flagged[::-1]
    precision[-1] = 1
    if tps[-1] == 0:
        warnings.warn(NO_POSITIVES, UserWarning, stacklevel=2)
        tps[1:] = 1
    return precision, np.divide(tps[::-1], tps[-1], out=flagged), ranking.as_scores(thresholds[:0:-1])


def det_curve(
    y_true: Data, y_score: Data, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = False
) -> tuple[Floats, Floats, Floats]:
    """The detection error trade-off: false positive and false negative rates, where one trades against the other.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight, drop_intermediate
        As in `precision_recall_curve`.

    Returns
    -------
    fpr, fnr, thresholds : ndarray
        Thresholds rise.

    References
    ----------
    Martin, Doddington, Kamm, Ordowski and Przybocki (1997), Proceedings of Eurospeech, 1895-1898.

    Examples
    --------
    >>> [part.tolist() for part in det_curve([0, 1, 0, 1], [1, 2, 3, 4])]
    [[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [2.0, 3.0, 4.0]]
    """
    require_valid("det_curve", "drop_intermediate", drop_intermediate, BOOLEAN)
    ranking = Ranking.read(y_true, y_score, pos_label, sample_weight)
    if not ranking.has_both_classes:
        raise ValueError(
            "Only one class is present in y_true, so there is no trade-off between errors. Give rows of both."
        )
    curve = ranking.curve().without_intermediate(0, by_recall=True) if drop_intermediate else ranking.curve()
    fps, tps, _ = curve
    shown = slice(np.searchsorted(fps, 0, "right") - 1, np.searchsorted(tps, tps[-1]) + 1)
    return (
        fps[shown][::-1] / fps[-1],
        (tps[-1] - tps[shown][::-1]) / tps[-1],
        ranking.float_thresholds(curve)[shown][::-1],
    )


def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *positional: Any, pos_label: Any = None, sample_weight: Data = None
) -> tuple[Floats, Floats, Floats, Floats, Array]:
    """The four weighted counts of a binary confusion matrix at every threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `roc_curve`.
    *positional
        `pos_label` and `sample_weight`, if passed by position. That warns, as it does in scikit-learn.

    Returns
    -------
    tns, fps, fns, tps, thresholds : ndarray
        True negatives, false positives, false negatives and true positives, at falling thresholds.

    Examples
    --------
    >>> [part.tolist() for part in confusion_matrix_at_thresholds([0, 1], [0.2, 0.7])]
    [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0], [1.0, 1.0], [0.7, 0.2]]
    """
    if positional:
        warnings.warn(
            f"Pass pos_label={positional[0]} as keyword args, and sample_weight too.", FutureWarning, stacklevel=2
        )
        pos_label, sample_weight = positional if len(positional) > 1 else (positional[0], sample_weight)
    ranking = Ranking.read(y_true, y_score, pos_label, sample_weight)
    fps, tps, thresholds = (part[1:] for part in ranking.curve())
    return fps[-1] - fps, fps, tps[-1] - tps, tps, ranking.as_scores(thresholds)
