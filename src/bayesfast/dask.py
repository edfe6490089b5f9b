"""Fitting and scoring on Dask arrays, dataframes and bags. Needs the `dask` extra.

Work runs on the current scheduler, such as the one that `dask.distributed.Client()` starts.
"""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from bayesfast._model.base import BayesClassifier
from bayesfast._model.fitted import TooLittleData
from bayesfast._typing import Array, Data

try:
    import dask
    import dask.array
except ImportError as error:
    raise ImportError(
        "bayesfast.dask needs Dask. Install it with: pip install 'dask[array,dataframe,distributed]'"
    ) from error

__all__ = ["fit", "predict", "predict_proba"]


def _whole_rows(X: Data) -> Data:
    if not dask.is_dask_collection(X) or not hasattr(X, "to_delayed"):
        raise TypeError(
            f"X must be a Dask array, dataframe or bag, not a {type(X).__name__}. Use the model's own methods for that."
        )
    return X.rechunk({1: -1}) if isinstance(X, dask.array.Array) and X.ndim == 2 else X


def _partitions(collection: Data) -> list[Any]:
    parts = collection.to_delayed()
    return parts.ravel().tolist() if isinstance(parts, np.ndarray) else list(parts)


def _n_rows(part: Any) -> int:
    return part.shape[0] if hasattr(part, "shape") else len(part)


def _partitions_like(X: Data, values: Data, name: str, n_partitions: int) -> list[Any]:
    """y or the weights, cut where X is."""
    if values is None:
        return [None] * n_partitions
    is_array = not dask.is_dask_collection(values) or (
        isinstance(values, dask.array.Array) and not np.isnan(values.shape[0])
    )
    if is_array:
        lengths = X.chunks[0] if isinstance(X, dask.array.Array) else (np.nan,)
        lengths = dask.compute(*map(dask.delayed(_n_rows), _partitions(X))) if np.isnan(lengths).any() else lengths
        values = values if dask.is_dask_collection(values) else np.asarray(values)
        if sum(lengths) != len(values):
            raise ValueError(f"X has {sum(lengths)} rows, but {name} has {len(values)}. Give one for each row.")
        ends = np.cumsum(lengths).tolist()
        return [dask.delayed(np.asarray)(values[end - length : end]) for end, length in zip(ends, lengths, strict=True)]
    if len(parts := _partitions(values)) != n_partitions:
        raise ValueError(f"X has {n_partitions} partitions, but {name} has {len(parts)}. Partition them alike.")
    return parts


def _summarise(model: Any, number: int, X: Data, y: Data, sample_weight: Data) -> Any:
    if not _n_rows(X) and not _n_rows(y):
        return None
    try:
        return model._summarise(X, y, sample_weight, {}, is_all=False)
    except ValueError as error:
        raise ValueError(f"In partition {number}, counting from its first row: {error}") from error


def _merge(model: Any, first: Any, second: Any) -> Any:
    return model._joined(first, second) if first and second else first or second


def _finish(model: Any, summary: Any) -> Any:
    if summary is None:
        raise TooLittleData("X has no rows in any partition. Give at least one.")
    fitted = clone(model)
    return fitted._publish(fitted._state_from(*summary, complete=True))


def fit(model: Any, X: Data, y: Data, sample_weight: Data = None, *, compute: bool = True) -> Any:
    """A fitted copy of the model: each partition is summarised, and the summaries are merged in a tree.

    Parameters
    ----------
    model : a bayesfast model that has `merge`
    X : Dask array, dataframe, series or bag
    y, sample_weight : Dask collection or array-like, with a value for each row
        Partitions may be empty or lack classes.
    compute : bool, default=True
        If False, return a `dask.delayed` model, for `client.compute` and `dask.distributed.progress`.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X = dask.array.from_array(np.array([[0.0], [1.0], [8.0], [9.0]]), chunks=2)
    >>> predict(fit(GaussianNB(), X, list("aabb")), X).compute().tolist()
    ['a', 'a', 'b', 'b']
    """
    if not isinstance(model, BayesClassifier):
        raise TypeError(
            f"A {type(model).__name__} cannot be merged. Fit a bayesfast model here, "
            "and wrap it in FrozenEstimator for a rule."
        )
    model._check_options()
    if reason := model._why_not_mergeable():
        raise ValueError(f"{type(model).__name__} cannot be fitted by partitions: {reason}")
    X, blank = _whole_rows(X), dask.delayed(clone(model), traverse=False)
    parts = _partitions(X)
    others = _partitions_like(X, y, "y", len(parts)), _partitions_like(X, sample_weight, "sample_weight", len(parts))
    level = [
        dask.delayed(_summarise)(blank, number, *each) for number, each in enumerate(zip(parts, *others, strict=True))
    ]
    while len(level) > 1:
        merged = [dask.delayed(_merge)(blank, *pair) for pair in zip(level[::2], level[1::2], strict=False)]
        level = merged + level[2 * len(merged) :]
    fitted = dask.delayed(_finish)(blank, level[0])
    return fitted.compute() if compute else fitted


def _score(model: Any, method: str, X: Data, empty: Array) -> Array:
    return getattr(model, method)(X).astype(empty.dtype, copy=False) if _n_rows(X) else empty


def _mapped(model: Any, method: str, X: Data, empty: Array) -> Any:
    X, shared = _whole_rows(X), dask.delayed(model, traverse=False)
    parts = _partitions(X)
    lengths = X.chunks[0] if isinstance(X, dask.array.Array) else [np.nan] * len(parts)
    scored = [dask.delayed(_score)(shared, method, part, empty) for part in parts]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(part, (n, *empty.shape[1:]), meta=empty)
            for part, n in zip(scored, lengths, strict=True)
        ]
    )


def predict(model: Any, X: Data) -> Any:
    """A lazy Dask array of a fitted model's or rule's `predict`, partition by partition. See `fit` for an example."""
    check_is_fitted(model)
    return _mapped(model, "predict", X, getattr(model, "actions_", model.classes_)[:0])


def predict_proba(model: Any, X: Data) -> Any:
    """A lazy float64 Dask array of a fitted model's or rule's `predict_proba`, partition by partition.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB().fit([[0], [1], [8], [9]], list("aabb"))
    >>> predict_proba(model, dask.array.full((1, 1), 4.5)).compute().round(3).tolist()
    [[0.5, 0.5]]
    """
    check_is_fitted(model)
    return _mapped(model, "predict_proba", X, np.empty((0, len(model.classes_))))
