"""Bayes' rule and the formulas of risk, on plain numbers. Classes lie along the last axis."""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from bayesfast._input.labels import show_labels
from bayesfast._input.libraries import frame_library
from bayesfast._input.priors import log_of
from bayesfast._typing import Data, Floats
from bayesfast.decision._labelled_costs import (
    LossFrame,
    as_floats,
    match_spelling,
    named_actions,
    named_classes,
    plain_loss,
    require_aligned_costs,
    require_same_index,
    split_labels,
)
from bayesfast.decision._loss import Loss


def _non_negative(values: Data, name: str, *, min_ndim: int = 1) -> Floats:
    array = as_floats(values)
    if array.ndim < min_ndim:
        raise ValueError(f"{name} must have one value for each class, not the single number {array}.")
    if (faults := ~((array >= 0) & (array < np.inf))).any():
        where = np.argwhere(faults)[0].tolist()
        raise ValueError(f"{name} must be non-negative and finite, but {name}{where or ''} is {array[tuple(where)]}.")
    return array


def _probabilities(proba: Data) -> Floats:
    array = _non_negative(proba, "proba")
    if (faults := np.abs(np.atleast_1d(array.sum(axis=-1)) - 1) > 1e-4).any():
        raise ValueError(
            f"Row {np.argwhere(faults)[0, 0]} of proba does not sum to 1. Give a probability for every class."
        )
    return array


def _reordered(values: Floats, labels: list[Any], wanted: list[Any], subjects: str) -> Floats:
    """`values`, whose last axis has `labels`, in the order of `wanted`."""
    found, sought = ([str(label) for label in each] for each in (labels, wanted))
    if set(labels) == set(wanted):
        found, sought = labels, wanted
    if set(found) != set(sought):
        raise ValueError(
            f"{subjects} name different classes: {show_labels(labels)} and {show_labels(wanted)}. "
            "Give both the same labels, or pass arrays to match them by position."
        )
    return values[..., [found.index(label) for label in sought]]


def log_posterior(priors: Data, likelihoods: Data) -> Floats:
    """Bayes' theorem in logarithms, for posteriors too small for a float.

    Parameters
    ----------
    priors, likelihoods
        As in `posterior`. They are not logarithms.

    Returns
    -------
    ndarray of shape (n_classes,) or (n_samples, n_classes)
        log P(class | x).

    Examples
    --------
    >>> log_posterior([1e-200, 1], [1e-200, 1]).round(1).tolist()
    [-921.0, 0.0]
    """
    prior_labels, priors = split_labels(priors, "priors")
    classes, likelihoods = split_labels(likelihoods, "likelihoods")
    first, second = _non_negative(priors, "priors"), _non_negative(likelihoods, "likelihoods")
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(
            f"There are {first.shape[-1]} priors but {second.shape[-1]} likelihoods. Give one of each for every class."
        )
    numbers = list(range(first.shape[-1]))
    if prior_labels is not None and classes is not None:
        first = _reordered(first, prior_labels, classes, "priors and likelihoods")
    elif set(prior_labels or classes or ()) == set(numbers):  # the side without labels has the classes 0, 1, 2, ...
        first = _reordered(first, prior_labels or numbers, classes or numbers, "priors and likelihoods")
    joint = log_of(first) + log_of(second)
    if (impossible := np.atleast_1d(np.isneginf(joint).all(axis=-1))).any():
        raise ValueError(
            f"Row {np.argwhere(impossible)[0, 0]} is impossible under every class: each prior × likelihood is 0."
        )
    return log_softmax(joint, axis=-1) + 0.0


def posterior(priors: Data, likelihoods: Data) -> Floats:
    """P(class | x), proportional to prior × likelihood.

    Parameters
    ----------
    priors : array-like of shape (n_classes,)
    likelihoods : array-like of shape (n_classes,) or (n_samples, n_classes)
        Series, frames and mappings are matched by their labels.

    Returns
    -------
    ndarray
        With the classes in the order of `likelihoods`.

    Examples
    --------
    >>> posterior([0.008, 0.992], [0.98, 0.03]).round(4).tolist()
    [0.2085, 0.7915]
    """
    return np.exp(log_posterior(priors, likelihoods))


def _by_class(proba: Data, classes: Data, in_loss: list[Any]) -> tuple[Floats, list[Any]]:
    """The probabilities, and the class of each column. Column names such as "p0" are ignored."""
    labels, proba = split_labels(proba, "proba")
    probabilities = _probabilities(proba)
    known = in_loss if classes is None else list(classes)
    labels = match_spelling(labels or [], known)
    has_labels = bool(set(labels) & set(known))
    if classes is None:
        numbers = list(range(probabilities.shape[-1]))
        return probabilities, labels if has_labels or set(labels) == set(numbers) else numbers
    if len(known) != probabilities.shape[-1]:
        raise ValueError(
            f"proba has {probabilities.shape[-1]} columns but classes has {len(known)} labels. Give one for each."
        )
    return _reordered(probabilities, labels, known, "proba and classes") if has_labels else probabilities, known


def conditional_risk(proba: Data, loss: Data, *, classes: Data = None) -> Floats:
    """The expected loss of each action.

    Parameters
    ----------
    proba : array-like of shape (n_classes,) or (n_samples, n_classes)
    loss : array-like indexed [action, true class], or mapping
        As in `MinimumRiskClassifier.predict`.
    classes : array-like, optional
        The labels of the columns of `proba`, for a loss with labels. By default those of a Series or frame,
        and otherwise 0, 1, 2, ...

    Returns
    -------
    ndarray of shape (n_actions,) or (n_samples, n_actions)
        With the actions in the order of the loss.

    Examples
    --------
    >>> conditional_risk([0.82, 0.18], [[0, 8], [1, 0]]).round(2).tolist()
    [1.44, 0.82]
    """
    if frame_library(proba):
        require_aligned_costs(proba, loss, "proba")
    loss = plain_loss(loss)
    probabilities, labels = _by_class(proba, classes, named_classes(loss))
    rows = loss.rows if isinstance(loss, LossFrame) else loss
    actions = range(len(rows)) if named_actions(loss) is None and hasattr(rows, "__len__") else None
    costs = Loss.read(loss, np.fromiter(labels, object), actions, per_row=probabilities.ndim == 2)
    costs.require_numbers()
    risk = probabilities @ costs.matrix.T
    for action, true_class, by_row in costs.row_costs:
        if len(by_row) != len(risk):
            raise ValueError(
                f"A cost in the loss has {len(by_row)} values, but proba has {len(risk)} rows. Give one for each."
            )
        risk[:, action] += by_row * probabilities[:, true_class]
    return risk


def error_probability(proba: Data) -> Any:
    """The chance that the most probable class is wrong, for one row or for each.

    Parameters
    ----------
    proba : array-like of shape (n_classes,) or (n_samples, n_classes)
        Posterior probabilities. Each row sums to 1.

    Returns
    -------
    float or ndarray of shape (n_samples,)
        The sum of all but the largest probability. Unlike 1 - max, it stays accurate when the error is tiny.

    Examples
    --------
    >>> error_probability([[0.25, 0.75], [1.0, 1e-30]]).tolist()
    [0.25, 1e-30]
    """
    return np.sort(_probabilities(split_labels(proba, "proba")[1]), axis=-1)[..., :-1].sum(axis=-1)


def cost_threshold(false_positive: Data, false_negative: Data) -> Any:
    """The probability of the positive class above which flagging a row costs less than passing it.

    Parameters
    ----------
    false_positive, false_negative : float or array-like
        The cost of each kind of error, for all rows or for each. Right decisions cost nothing.

    Returns
    -------
    float or ndarray
        false_positive / (false_positive + false_negative).

    References
    ----------
    Elkan (2001), "The foundations of cost-sensitive learning".

    Examples
    --------
    >>> float(cost_threshold(false_positive=1, false_negative=8)) == 1 / 9
    True
    """
    require_same_index(false_positive, false_negative, "false_positive")
    false_positive_cost = _non_negative(false_positive, "false_positive", min_ndim=0)
    total = false_positive_cost + _non_negative(false_negative, "false_negative", min_ndim=0)
    if not total.all():
        raise ValueError("Both errors cost 0, so every threshold is as good as another. Give one a positive cost.")
    return false_positive_cost / total
