"""Naive Bayes with a normal distribution for each column."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from bayesfast._input.options import NON_NEGATIVE, NONE, PRIORS, Option
from bayesfast._input.priors import read_priors
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables, log_priors, without_empty_classes
from bayesfast._model.explanation import Pair, Parts, dense_parts
from bayesfast._model.fitted import Attributes, Fitted
from bayesfast._model.gaussian import LOG_TWO_PI, GaussianClassifier, parameter_array
from bayesfast._scoring import scorers
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Codes, Data, Floats


class GaussianNB(GaussianClassifier[Moments]):
    """Naive Bayes for continuous columns, each normal within a class.

    Parameters
    ----------
    priors : array-like of shape (n_classes,) or mapping, optional
        Class probabilities that sum to 1. By default, the classes' shares of the data.
    var_smoothing : float, default=1e-9
        This fraction of the largest column variance is added to every variance.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (n_classes, n_features)
        Each column's mean and smoothed variance in each class.
    class_prior_, class_count_ : ndarray of shape (n_classes,)
        The priors, and the total weight of each class.
    epsilon_ : float
        What was added to the variances.

    Examples
    --------
    >>> model = GaussianNB().fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[2.5], [7.0]]).tolist()
    ['low', 'high']
    """

    theta_: Floats
    var_: Floats
    class_prior_: Floats
    class_count_: Floats
    epsilon_: float

    _options: ClassVar[dict[str, Option]] = {"priors": PRIORS | NONE, "var_smoothing": NON_NEGATIVE}
    _single_precision_attributes = ("theta_", "var_", "class_prior_", "class_count_", "epsilon_")
    _single_precision_output = True

    def __init__(self, *, priors: Data = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _collect(self, sample: Sample[Table]) -> Moments:
        return Moments.of(sample)

    def _estimate(self, statistics: Moments, known: Attributes) -> Attributes:
        priors = statistics.weight / statistics.weight.sum()
        if self.priors is not None:
            priors = read_priors(self.priors, known["classes_"], subject="Priors")
            if not np.isclose(priors.sum(), 1):
                raise ValueError(f"The sum of the priors should be 1, not {priors.sum()}. Divide them by their sum.")
        epsilon = self.var_smoothing * statistics.require_measurable(every_column=False).max()
        return {
            "theta_": statistics.mean,
            "var_": statistics.variance + epsilon,
            "epsilon_": epsilon,
            "class_prior_": priors,
            "class_count_": statistics.weight,
        }

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        """log p(x, c) = log P(c) - sum(log(2π σ²) + (x - μ)² / σ²) / 2."""
        means, variances, seen = _normals(attributes)
        if purpose == "distance":
            return Tables(
                scorers.diagonal(means, 1 / variances, without_empty_classes(np.zeros(len(means)), attributes))
            )
        counted = np.ones(means.shape[1], bool)
        if purpose == "posterior":  # a column that no class tells apart could only drown out the others
            first = seen.argmax()
            counted = ((means != means[first]) | (variances != variances[first]))[seen].any(axis=0)
        bias = (
            log_priors(attributes["class_prior_"], attributes)
            - ((np.log(variances) + LOG_TWO_PI) * counted).sum(axis=1) / 2
        )
        return Tables(scorers.diagonal(means, counted / variances, bias))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        means, variances, _ = _normals(attributes)
        baseline, log_variances = pair.gap(log_priors(attributes["class_prior_"], attributes)), np.log(variances)
        return dense_parts(
            rows, pair, baseline, lambda X, k: -((X - means[k]) ** 2 / variances[k] + log_variances[k]) / 2
        )

    def _given(self, means: Floats, covariances: Any, order: Codes, priors: Floats) -> Attributes:
        variances = parameter_array(covariances, "covariances (the variances)", means.shape)[order]
        if (variances <= 0).any():
            raise ValueError(f"Variances must be positive; got {variances.min()}.")
        return {"theta_": means, "var_": variances, "class_prior_": priors, "epsilon_": 0.0}

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        """`partial_fit` goes on from assigned means, variances and counts."""
        old, moments = fitted.attributes, fitted.statistics
        if name == "epsilon_":
            fitted = fitted.with_(var_=old["var_"] - old["epsilon_"] + value)
        elif moments is not None and np.shape(value) == np.shape(old.get(name, ())):
            if name == "theta_":
                moments = replace(moments, origin=value.astype(np.float64), offset=np.zeros(value.shape))
            elif name == "var_":
                moments = replace(moments, variance=np.maximum(value.astype(np.float64) - old["epsilon_"], 0))
            elif name == "class_count_":
                moments = replace(moments, weight=read_priors(value, old["classes_"], subject=name))
                shares = value / value.sum() if self.priors is None else old["class_prior_"]
                fitted = fitted.with_(class_prior_=shares, has_rows=value > 0)
        return replace(fitted.with_(**{name: value}), statistics=moments)


def _normals(attributes: Attributes) -> tuple[Floats, Floats, Any]:
    """The means, the variances, and which classes have had rows."""
    means = np.asarray(attributes["theta_"], np.float64)
    seen = np.full(len(means), attributes.get("has_rows", True))
    return means, _without_point_masses(means, np.asarray(attributes["var_"], np.float64), seen), seen


def _without_point_masses(means: Floats, variances: Floats, seen: Any) -> Floats:
    """Replace variances of 0 by the column's rounding error, or by 1 where the column never varies."""
    if variances.shape != means.shape or not (least := variances.min()) >= 0:
        raise ValueError(f"var_ must be non-negative numbers of shape {means.shape}, like theta_.")
    if least > 1e-300:
        return variances
    spread = variances[seen].max(axis=0) + np.ptp(means[seen], axis=0) ** 2
    floor = np.where(spread > 0, np.maximum(spread * np.finfo(np.float64).eps ** 2, 1e-300), 1)
    return np.where(variances > 1e-300, variances, floor)
