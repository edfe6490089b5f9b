"""Areas under ROC and precision-recall curves, and their averages over classes or labels."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._input.cells import as_array
from bayesfast._input.constraints import FRACTION, NONE, Constraint, one_of, require_valid
from bayesfast._input.labels import as_column, positions_in, read_labels, read_weights, require_same_length, show_labels
from bayesfast._kernels.input.labels import recode
from bayesfast._kernels.roc import ranking as ranking_kernel
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.metrics._curves import NO_POSITIVES
from bayesfast.metrics._ranking import (
    THREADED_SORT,
    Ranking,
    positive_code,
    read_scores,
    refuse_nan,
    sortable,
    warn_undefined,
)

Metric = Callable[[Ranking], float]

_AVERAGE = one_of("micro", "macro", "samples", "weighted") | NONE
_MAX_FPR = Constraint("a number above 0 and up to 1", lambda value: FRACTION.accepts(value) and value > 0) | NONE
_MULTI_CLASS = one_of("raise", "ovr", "ovo")


def auc(x: Data, y: Data) -> float:
    """The area under a curve, by the trapezoid rule.

    Parameters
    ----------
    x, y : array-like of shape (n_points,)
        The curve's points. x must rise or fall throughout.

    Returns
    -------
    float
        The area, which has the same sign whichever way x runs.

    Examples
    --------
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    given = as_column(x, "x")
    xs, ys = given.astype(np.float64, copy=False), as_column(y, "y").astype(np.float64, copy=False)
    require_same_length(x=len(xs), y=len(ys))
    if len(xs) < 2:
        raise ValueError(f"At least 2 points are needed to compute area under curve, but x has {len(xs)}.")
    steps = np.diff(xs)
    falls = steps.min() < 0
    if falls and steps.max() > 0:
        raise ValueError(f"x is neither increasing nor decreasing : {given}. Sort the points by x.")
    area = float(np.einsum("i,i", steps, ys[1:]) + np.einsum("i,i", steps, ys[:-1])) / 2
    return -area if falls else area


def _roc_area(ranking: Ranking, max_fpr: float | None = None) -> float:
    if not ranking.has_both_classes:
        warn_undefined("Only one class is present in y_true. ROC AUC score is not defined in that case.")
        return np.nan
    if max_fpr is None or max_fpr == 1:
        return ranking.area()
    fps, tps, _ = ranking.curve()
    stop = min(int(np.searchsorted(fps, max_fpr * fps[-1], "right")), len(fps) - 1) + 1
    fpr, tpr = fps[:stop] / fps[-1], tps[:stop] / tps[-1]
    # Move the last point back along its segment, to max_fpr.
    tpr[-1] = np.interp(max_fpr, fpr[-2:], tpr[-2:])
    fpr[-1] = max(max_fpr, fpr[-2])
    chance = max_fpr**2 / 2
    return (1 + (auc(fpr, tpr) - chance) / (max_fpr - chance)) / 2  # McClish's scaling: 0.5 is chance and 1 perfect


def _average_precision(ranking: Ranking) -> float:
    if not len(ranking.positives):
        warnings.warn(NO_POSITIVES, UserWarning, stacklevel=3)
        return 0.0
    return ranking.area(precision=True)


def _read_indicators(y_true: Data) -> tuple[Array, Codes] | None:
    """Read a multilabel matrix as (its one or two values, each cell's code). Return None if y_true is one column."""
    if getattr(y_true, "ndim", None) == 1:
        return None
    is_nested = (
        isinstance(y_true, list | tuple)
        and len(y_true)
        and hasattr(y_true[0], "__len__")
        and not isinstance(y_true[0], str | bytes)
    )
    shape = np.shape(y_true) if is_nested else getattr(y_true, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    values, codes = read_labels(
        (y_true.toarray() if scipy.sparse.issparse(y_true) else as_array(y_true)).ravel(), "y_true"
    )
    if len(values) > 2 or values.dtype.kind not in "biuf":
        raise ValueError("multiclass-multioutput format is not supported. A 2-D y_true must hold only 0 and 1.")
    return values, codes.reshape(shape)


def _average_over_columns(
    metric: Metric, codes: Codes, positive: int, scores: Array, weights: Floats | None, average: str | None
) -> Any:
    """Apply `metric` to each column of `scores`, and average as `average` says.

    `codes` is either a matrix shaped like `scores`, in which `positive` marks the positives, or each row's class,
    in which case column k's positives are the rows of class k.
    """
    n_rows, n_columns = scores.shape
    if average in ("micro", "samples") and codes.ndim == 1:
        codes = (codes[:, None] == np.arange(n_columns)).astype(np.int32)
        positive = 1
    if average == "micro":
        refuse_nan(scores)
        return metric(
            Ranking.of(scores.ravel(), codes.ravel(), positive, None if weights is None else weights.repeat(n_columns))
        )
    if average == "samples":
        refuse_nan(scores)
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        values = [metric(Ranking.of(scores[row], codes[row], positive)) for row in rows]
        return float(np.average(values, weights=None if weights is None else weights[rows]))
    results = np.zeros(n_columns)
    support = np.zeros(n_columns)
    for k in range(n_columns):
        truth = (codes, k) if codes.ndim == 1 else (np.ascontiguousarray(codes[:, k]), positive)
        ranking = Ranking.of(scores[:, k], *truth, weights)
        results[k] = metric(ranking)
        support[k] = len(ranking.positives) if ranking.positive_weights is None else ranking.positive_weights.sum()
    if average == "weighted":
        return float(np.average(results[support > 0], weights=support[support > 0])) if support.any() else 0.0
    return results if average is None else float(results.mean())


def _multilabel_average(
    metric: Metric, codes: Codes, positive: int, scores: Array, sample_weight: Data, average: str | None
) -> Any:
    require_same_length(y_true=len(codes), y_score=len(scores))
    if scores.shape != codes.shape:
        raise ValueError(
            f"y_score must have the shape of y_true, {codes.shape}, with a column for each label; got {scores.shape}."
        )
    return _average_over_columns(metric, codes, positive, scores, read_weights(sample_weight, len(codes)), average)


def _require_column_per_class(scores: Array, n_classes: int | None = None) -> None:
    if scores.ndim != 2 or n_classes not in (None, scores.shape[1]):
        raise ValueError(
            f"`y_score` needs to be of shape `(n_samples, n_classes)` for more than two classes; got {scores.shape}."
        )


def _one_against_one(codes: Codes, scores: Array, average: str) -> float:
    """Hand and Till's mean AUC over pairs of classes. Each column is sorted once, and merged for each pair."""
    refuse_nan(scores)
    present, sizes = np.unique(codes, return_counts=True)
    if len(present) < 2:
        return _roc_area(Ranking.of(scores[:, 0], codes, int(present[0])))
    order = np.argsort(codes.astype(np.min_scalar_type(present[-1])), kind="stable")
    ends = sizes.cumsum()[:-1]
    areas = np.zeros((len(present), len(present)))
    for a, column in enumerate(present):
        groups = np.split(sortable(scores[:, column])[order], ends)
        for group in groups:
            group.sort()
        for b, group in enumerate(groups):
            if a != b:
                areas[a, b] = _roc_area(Ranking(group, groups[a], None, None, scores.dtype))
    first, second = np.array(list(combinations(range(len(present)), 2))).T
    shares = sizes[first] + sizes[second] if average == "weighted" else None
    return float(np.average((areas[first, second] + areas[second, first]) / 2, weights=shares))


def _column_codes(present: Array, codes: Codes, labels: Data, n_columns: int) -> Codes:
    """Renumber the class codes so that each is the position of its class's column in y_score."""
    if labels is None:
        if len(present) != n_columns:
            raise ValueError(
                f"Number of classes in y_true not equal to the number of columns in 'y_score': {len(present)} and "
                f"{n_columns}. Name the columns' classes with labels."
            )
        return codes
    classes, ranks = read_labels(labels, "labels")
    if len(classes) != len(ranks):
        raise ValueError("Parameter 'labels' must be unique. Name each column's class once.")
    if (np.diff(ranks) < 0).any():
        raise ValueError("Parameter 'labels' must be ordered. Sort it, and the columns of y_score with it.")
    if len(classes) != n_columns:
        raise ValueError(
            f"Number of given labels, {len(classes)}, not equal to the number of columns in 'y_score', {n_columns}."
        )
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise ValueError(f"'y_true' contains labels not in parameter 'labels': {show_labels(present[positions < 0])}.")
    recode(codes, positions)
    return codes


def _multiclass_auc(
    present: Array,
    codes: Codes,
    scores: Array,
    labels: Data,
    multi_class: str,
    average: str | None,
    sample_weight: Data,
) -> Any:
    if multi_class == "raise":
        raise ValueError("multi_class must be in ('ovo', 'ovr') for more than two classes. Choose one.")
    _require_column_per_class(scores)
    totals = np.einsum("ij->i", scores, dtype=np.float64)
    if not (np.abs(totals - 1) <= 1.001e-5).all():
        refuse_nan(scores)
        row = int(np.argmax(~(np.abs(totals - 1) <= 1.001e-5)))
        raise ValueError(
            f"Target scores need to be probabilities for multiclass roc_auc, but row {row} sums to {totals[row]}."
        )
    averages = ("macro", "weighted", None) if multi_class == "ovo" else ("micro", "macro", "weighted", None)
    if average not in averages:
        raise ValueError(f"average must be one of {averages} for multiclass problems.")
    if average is None and multi_class == "ovo":
        raise NotImplementedError("average=None is not implemented for multi_class='ovo'. Use 'macro' or 'weighted'.")
    codes = _column_codes(present, codes, labels, scores.shape[1])
    if multi_class == "ovr":
        return _average_over_columns(_roc_area, codes, 0, scores, read_weights(sample_weight, len(codes)), average)
    if sample_weight is not None:
        raise ValueError(
            "sample_weight is not supported for multiclass one-vs-one ROC AUC, "
            "'sample_weight' must be None in this case."
        )
    return _one_against_one(codes, scores, str(average))


def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive outscores a negative, with half credit for ties.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        The true classes, or a 0/1 column for each label. Of two classes, the greater is positive.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Scores; for more than two classes, probabilities in the sorted order of the classes.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        Average the columns equally or by their positives, pool all cells, or average the rows.
        None gives each column's area.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    max_fpr : float, optional
        Take the area only up to this false positive rate, scaled so that chance is still 0.5.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        Compare each class with the rest, or each pair of classes.
    labels : array-like of shape (n_classes,), optional
        The columns' classes, sorted, if y_true lacks some.

    Returns
    -------
    float or ndarray
        NaN, with a warning, if there is only one class.

    References
    ----------
    Hanley and McNeil (1982), Radiology 143, 29-36: the area as a probability.
    McClish (1989), Medical Decision Making 9, 190-195: the partial area.
    Hand and Till (2001), Machine Learning 45, 171-186: one class against another.

    Examples
    --------
    >>> roc_auc_score([0, 1, 0, 1], [1, 2, 3, 4])
    0.75
    """
    # The defaults are not validated, because that takes as long as ranking 100 scores.
    if (average, max_fpr, multi_class) != ("macro", None, "raise"):
        require_valid("roc_auc_score", "average", average, _AVERAGE)
        require_valid("roc_auc_score", "max_fpr", max_fpr, _MAX_FPR)
        require_valid("roc_auc_score", "multi_class", multi_class, _MULTI_CLASS)
    elif (area := ranking_kernel.plain_roc_area(y_true, y_score, sample_weight, THREADED_SORT)) >= 0:
        return area
    metric = partial(_roc_area, max_fpr=max_fpr)
    scores = read_scores(y_score)
    if (indicators := _read_indicators(y_true)) is not None:
        values, cells = indicators
        return _multilabel_average(metric, cells, len(values) - 1 if values[-1] else -1, scores, sample_weight, average)
    classes, codes = read_labels(y_true, "y_true")
    require_same_length(y_true=len(codes), y_score=len(scores))
    if len(classes) <= 2 and scores.shape[1:] <= (2,):
        return metric(Ranking.of(as_column(scores, "y_score"), codes, 1, read_weights(sample_weight, len(codes))))
    if max_fpr not in (None, 1):
        raise ValueError(
            "Partial AUC computation not available in multiclass setting, 'max_fpr' must be set to `None`, "
            f"received `max_fpr={max_fpr}` instead."
        )
    return _multiclass_auc(classes, codes, scores, labels, multi_class, average, sample_weight)


def average_precision_score(
    y_true: Data, y_score: Data, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Data = None
) -> Any:
    """The mean of the precision at each threshold, weighted by the recall that it adds.

    Parameters
    ----------
    y_true, y_score, average, sample_weight
        As in `roc_auc_score`. Several classes are each compared with the rest, and need not be probabilities.
    pos_label : label, default=1
        The positive one of two classes.

    Returns
    -------
    float or ndarray
        0, with a warning, if there are no positives.

    Examples
    --------
    >>> average_precision_score([1, 0, 0, 1], [1, 2, 3, 4])
    0.75
    """
    require_valid("average_precision_score", "average", average, _AVERAGE)
    scores = read_scores(y_score)
    indicators = _read_indicators(y_true)
    classes, codes = indicators or read_labels(y_true, "y_true")
    if pos_label != 1 and (indicators or len(classes) > 2):
        kind = "multilabel-indicator" if indicators else "multiclass"
        raise ValueError(
            f"Parameter pos_label is fixed to 1 for {kind} y_true. Do not set pos_label or set pos_label to 1."
        )
    if indicators:
        return _multilabel_average(_average_precision, codes, positive_code(classes, 1), scores, sample_weight, average)
    require_same_length(y_true=len(codes), y_score=len(scores))
    weights = read_weights(sample_weight, len(codes))
    if len(classes) <= 2:
        return _average_precision(
            Ranking.of(as_column(scores, "y_score"), codes, positive_code(classes, pos_label), weights)
        )
    _require_column_per_class(scores, len(classes))
    return _average_over_columns(_average_precision, codes, 0, scores, weights, average)
