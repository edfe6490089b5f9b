"""The confusion matrix."""

import warnings

import numpy as np

from bayesfast._input.cells import as_array
from bayesfast._input.constraints import NONE, one_of, require_valid
from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, union_of
from bayesfast._kernels.input.labels import recode, tally_pairs
from bayesfast._typing import Array, Codes, Data

MAX_LABELS = 1 << 15

_NORMALIZE = one_of("true", "pred", "all") | NONE


def counting_weights(sample_weight: Data, n_rows: int) -> Array:
    """What each row counts for: int64 if the weights are integers or there are none, and otherwise float64."""
    weights = read_weights(sample_weight, n_rows)
    if weights is None:
        return np.broadcast_to(np.int64(1), n_rows)
    if (given := as_array(sample_weight)).dtype.kind in "iub":
        return np.broadcast_to(given.astype(np.int64, copy=False).ravel(), n_rows)
    return weights


def cross_table(rows: Codes, columns: Codes, shape: tuple[int, int], sample_weight: Data = None) -> Array:
    """Sum the weights of each (row code, column code) pair, skipping code -1. Integer weights give int64 sums."""
    weights = counting_weights(sample_weight, len(rows))
    table = np.zeros(shape, weights.dtype)
    tally_pairs(rows, columns, weights, table)
    return table


def confusion_matrix(
    y_true: Data, y_pred: Data, *, labels: Data = None, sample_weight: Data = None, normalize: str | None = None
) -> Array:
    """How often each true class (row) was given each predicted class (column).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted class of each row.
    labels : array-like, optional
        The classes to show, in this order. By default, all that occur, sorted.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for, in place of 1.
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each row, of each column or of the whole matrix.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        Integers, unless the weights are floats or `normalize` is given.

    Examples
    --------
    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"]).tolist()
    [[1, 1], [0, 1]]
    """
    require_valid("confusion_matrix", "normalize", normalize, _NORMALIZE)
    true_classes, truth = read_labels(y_true, "y_true")
    predicted_classes, predicted = read_labels(y_pred, "y_pred")
    require_same_length(y_true=len(truth), y_pred=len(predicted))
    if not len(truth):
        raise ValueError("Found empty input array in y_true and y_pred, while a minimum of 1 sample is required.")
    shown = union_of(true_classes, predicted_classes)
    if labels is not None:
        distinct, order = read_labels(labels, "labels")
        shown = distinct[order]
        if not len(shown):
            raise ValueError("'labels' should contain at least one label.")
    if len(shown) > MAX_LABELS:
        raise ValueError(f"There are {len(shown)} labels, above the limit of {MAX_LABELS}. Choose some with labels.")
    for classes, codes in ((true_classes, truth), (predicted_classes, predicted)):
        positions = positions_in(shown, classes)
        if codes is truth and (positions < 0).all():
            raise ValueError("At least one label specified must be in y_true. Check their spelling and their type.")
        if not np.array_equal(positions, np.arange(len(classes))):
            recode(codes, positions)
    matrix = cross_table(truth, predicted, (len(shown), len(shown)), sample_weight)
    if normalize is not None:
        totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        matrix = matrix / np.where(totals == 0, 1, totals)
    if len(shown) == 1:
        warnings.warn(
            "A single label was found in 'y_true' and 'y_pred'. Pass labels to get a larger matrix.",
            UserWarning,
            stacklevel=2,
        )
    return matrix
