"""A model's evidence apart from its priors, and the priors of new data."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesfast._input.priors import normalised, read_priors
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Data, Floats
from bayesfast.decision._scores import has_probabilities, posterior_of, priors_of, unfrozen

_MAX_ROUNDS = 2000
_TOLERANCE = 1e-11


def _without_priors(model: Any, priors: Data) -> Predictor:
    model = unfrozen(model)
    check_is_fitted(model)
    if not has_probabilities(model):
        raise TypeError(f"{type(model).__name__} has no probabilities. Wrap it in CalibratedClassifier.")
    assumed = priors_of(model) if priors is None else normalised(read_priors(priors, np.asarray(model.classes_)))
    if assumed is None:
        raise ValueError(
            f"{type(model).__name__} does not tell its priors. "
            "Pass the classes' shares of its training data as priors=."
        )
    if assumed.all():
        return posterior_of(model).rescaled(rescaling(-np.log(assumed)))
    if not hasattr(model, "with_priors"):
        raise ValueError(
            "The model gives a class a prior of 0, which hides its likelihood. Fit it with positive priors."
        )
    return posterior_of(model.with_priors(np.ones(len(assumed))))


def log_likelihood_ratio(model: Any, X: Data, *, priors: Data = None) -> Floats:
    """log p(x | second class) - log p(x | first class): the evidence alone, without the priors.

    Parameters
    ----------
    model : fitted classifier of two classes, with probabilities
    X : whatever the model takes
    priors : array-like or mapping, optional
        Those that the model assumes, if it does not tell them itself.

    Returns
    -------
    ndarray of shape (n_samples,)
        Positive where a row favours the second class.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB.from_parameters([[0], [2]], [[1], [1]], priors=[0.9, 0.1])
    >>> log_likelihood_ratio(model, [[2.0]]).round(6).tolist()
    [2.0]
    """
    evidence = _without_priors(model, priors)
    if len(evidence.labels) != 2:
        raise ValueError(
            f"A likelihood ratio needs two classes, but the model has {len(evidence.labels)}. "
            "Use predict_joint_log_proba."
        )
    return evidence.run(X, "log_odds")


def estimate_priors(model: Any, X: Data, *, priors: Data = None) -> Floats:
    """The classes' shares of unlabelled rows, by expectation-maximisation (Saerens et al., 2002).

    It assumes that only the priors have changed, and that the model is calibrated.

    Parameters
    ----------
    model, X, priors
        As in `log_likelihood_ratio`, but for any number of classes.

    Returns
    -------
    ndarray of shape (n_classes,)
        In the order of `classes_`, ready for `with_priors`.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB.from_parameters([[0], [20]], [[1], [1]], priors=[0.5, 0.5])
    >>> estimate_priors(model, [[0], [1], [-1], [19]]).round(6).tolist()
    [0.75, 0.25]
    """
    likelihoods = _without_priors(model, priors).run(X, "proba")
    if not len(likelihoods):
        raise ValueError("X has no rows to estimate priors from. Give at least one.")

    def update(shares: Floats) -> Floats:
        return normalised(shares * (1 / (likelihoods @ shares) @ likelihoods))

    start = priors_of(model) if priors is None else normalised(read_priors(priors, np.asarray(model.classes_)))
    shares = start if start is not None and start.all() else normalised(np.ones(likelihoods.shape[1]))
    for _ in range(_MAX_ROUNDS):
        # Plain EM is slow when classes overlap, so extrapolate from two of its steps (Varadhan and Roland's SQUAREM).
        once = update(shares)
        twice = update(once)
        step = once - shares
        curvature = twice - 2 * once + shares
        if np.abs(step).max() < _TOLERANCE:
            return twice
        length = np.linalg.norm(step) / (np.linalg.norm(curvature) or np.inf)
        log_likelihood = np.log(likelihoods @ twice).sum()
        while length > 1.5:
            extrapolated = shares + 2 * length * step + length**2 * curvature
            if ((extrapolated > 0) | (shares == 0)).all():
                extrapolated = update(extrapolated)
                if np.log(likelihoods @ extrapolated).sum() >= log_likelihood:
                    twice = extrapolated
                    break
            length /= 2
        shares = twice
    warnings.warn(
        "The priors had not settled: these rows hardly tell the classes apart.", ConvergenceWarning, stacklevel=2
    )
    return shares
