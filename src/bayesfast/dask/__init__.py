"""Fitting and scoring on Dask arrays, dataframes and bags. Needs the `dask` extra.

Work runs on the current scheduler, such as the one that `dask.distributed.Client()` starts.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.learner import Learner
from bayesfast._core.state import Summary
from bayesfast._errors import TooLittleData
from bayesfast._typing import Array, Data
from bayesfast.scorecard import ScorecardClassifier

try:
    import dask
    import dask.array
except ImportError as error:
    raise ImportError(
        "bayesfast.dask needs Dask. Install it with: pip install 'dask[array,dataframe,distributed]'"
    ) from error

from bayesfast.dask._order import has_fixed_order, without_partition_fusion
from bayesfast.dask._pairing import paired_partitions
from bayesfast.dask._partitions import Partitions, n_rows, with_whole_rows

__all__ = ["fit", "predict", "predict_proba"]


def _summarise(learner: Learner[Any, Any], number: int, X: Data, y: Data, sample_weight: Data) -> Summary[Any] | None:
    if not n_rows(X) and (y is None or not n_rows(y)):
        return None
    try:
        return learner.summarise(X, y, sample_weight)
    except ValueError as error:
        raise ValueError(f"In partition {number}, counting from its first row: {error}") from error


def _merge(learner: Learner[Any, Any], first: Summary[Any] | None, second: Summary[Any] | None) -> Summary[Any] | None:
    return learner.merge(first, second) if first and second else first or second


def _finish(learner: Learner[Any, Any], summary: Summary[Any] | None) -> Any:
    if summary is None:
        raise TooLittleData("X has no rows in any partition. Give at least one.")
    return learner.model_with(learner.estimate(summary, is_all=True))


def fit(model: Any, X: Data, y: Data, sample_weight: Data = None, *, compute: bool = True) -> Any:
    """A fitted copy of the model: each partition is summarised, and the summaries are merged in a tree.

    Parameters
    ----------
    model : a bayesfast model that has `merge`
    X : Dask array, dataframe, series or bag
    y, sample_weight : Dask collection or array-like, with a value for each row
        A Dask or pandas series is aligned with a Dask dataframe or series by index; all else is paired by position.
        Partitions may be empty or lack classes, and need not be cut where X's are.
    compute : bool, default=True
        If False, return a `dask.delayed` model, for `client.compute` and `dask.distributed.progress`.

    Returns
    -------
    model or dask.delayed
        Equal to the model fitted on all rows at once.

    Raises
    ------
    ValueError
        If the rows cannot be paired for certain, as with a list of labels for a frame that is shuffled.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X = dask.array.from_array(np.array([[0.0], [1.0], [8.0], [9.0]]), chunks=2)
    >>> predict(fit(GaussianNB(), X, list("aabb")), X).compute().tolist()
    ['a', 'a', 'b', 'b']
    """
    if isinstance(model, ScorecardClassifier):
        raise TypeError(
            "A ScorecardClassifier cannot be fitted by partitions, since it passes over all its rows many times. "
            "Call its own fit on the computed frame, or on a sample; predict and predict_proba here take the result."
        )
    if not isinstance(model, BayesClassifier):
        raise TypeError(
            f"A {type(model).__name__} cannot be merged. Fit a bayesfast model here, "
            "and wrap it in FrozenEstimator for a rule."
        )
    learner = Learner(clone(model))
    learner.check_hyperparameters()
    if reason := learner.why_not_mergeable():
        raise ValueError(f"{type(model).__name__} cannot be fitted by partitions: {reason}")
    with without_partition_fusion():
        partitions = paired_partitions(X, y, sample_weight)
    delayed_learner = dask.delayed(learner, traverse=False)
    level = [
        dask.delayed(_summarise)(delayed_learner, number, *partition) for number, partition in enumerate(partitions)
    ]
    while len(level) > 1:
        merged = [dask.delayed(_merge)(delayed_learner, *pair) for pair in zip(level[::2], level[1::2], strict=False)]
        level = merged + level[2 * len(merged) :]
    if not compute:
        return dask.delayed(_finish)(delayed_learner, level[0])
    # Finish on the client. A worker would send the model back as a pickle, which drops the words below `min_df`.
    return _finish(learner, level[0].compute())


def _score(model: Any, method: str, X: Data, empty: Array) -> Array:
    return getattr(model, method)(X).astype(empty.dtype, copy=False) if n_rows(X) else empty


def _score_partitions(model: Any, method: str, X: Data, empty: Array) -> Any:
    X = with_whole_rows(X, "X")
    with without_partition_fusion():
        rows = Partitions.of(X)
        is_ordered = has_fixed_order(X)
    if not is_ordered:
        warnings.warn(
            "X goes through a shuffle (a merge or a sort needs one), so its rows come in another order each time it is "
            "computed, and these results will not line up with them. Call persist() on the frame first.",
            stacklevel=3,
        )
    delayed_model = dask.delayed(model, traverse=False)
    scored = [dask.delayed(_score)(delayed_model, method, part, empty) for part in rows.parts]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(part, (n, *empty.shape[1:]), meta=empty)
            for part, n in zip(scored, rows.declared_lengths, strict=True)
        ]
    )


def predict(model: Any, X: Data) -> Any:
    """A lazy Dask array of a fitted model's or rule's `predict`, partition by partition. See `fit` for an example.

    Parameters
    ----------
    model : a fitted model or rule
    X : Dask array, dataframe, series or bag
        If it needs a shuffle, as after `merge`, persist it first: otherwise its rows have no set order.

    Returns
    -------
    Dask array of shape (n_samples,)
        In the order of X's rows, with a chunk for each of its partitions.
    """
    check_is_fitted(model)
    return _score_partitions(model, "predict", X, getattr(model, "actions_", model.classes_)[:0])


def predict_proba(model: Any, X: Data) -> Any:
    """A lazy float64 Dask array of a fitted model's or rule's `predict_proba`, partition by partition.

    Parameters
    ----------
    model : a fitted model or rule
    X : Dask array, dataframe, series or bag
        If it needs a shuffle, as after `merge`, persist it first: otherwise its rows have no set order.

    Returns
    -------
    Dask array of shape (n_samples, n_classes)
        In the order of X's rows, with a chunk for each of its partitions.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB().fit([[0], [1], [8], [9]], list("aabb"))
    >>> predict_proba(model, dask.array.full((1, 1), 4.5)).compute().round(3).tolist()
    [[0.5, 0.5]]
    """
    check_is_fitted(model)
    return _score_partitions(model, "predict_proba", X, np.empty((0, len(model.classes_))))
