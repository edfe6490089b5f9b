"""Naive Bayes with a normal distribution for each column."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    BY_CLASS,
    BY_CLASS_AND_COLUMN,
    FittedAttribute,
    Hyperparameter,
    PriorAttribute,
    StatisticAttribute,
)
from bayesfast._core.gaussian import GaussianClassifier, parameter_array
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._input.constraints import (
    NON_NEGATIVE,
    NONE,
    PRIORS,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._input.priors import read_priors
from bayesfast._parameters.gaussian import GaussianParameters
from bayesfast._parameters.priors import Priors
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.moments import Moments
from bayesfast._typing import Data, Floats, Positions
from bayesfast.naive_bayes._importances import ImportanceAttribute, gaussian_information

_State = FittedState[Moments, GaussianParameters]


class GaussianNB(GaussianClassifier[Moments, GaussianParameters]):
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
    feature_importances_ : ndarray of shape (n_features,)
        How much each column alone says about the class. They sum to 1.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), "The elements of statistical learning", 2nd edition, section 6.6.3.

    Examples
    --------
    >>> model = GaussianNB().fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[2.5], [7.0]]).tolist()
    ['low', 'high']
    """

    priors = Hyperparameter(PRIORS | NONE)
    var_smoothing = Hyperparameter(NON_NEGATIVE)

    theta_ = FittedAttribute[Floats]("means", BY_CLASS_AND_COLUMN)
    var_ = FittedAttribute[Floats]("variances", BY_CLASS_AND_COLUMN)
    epsilon_ = FittedAttribute[float]("added_variance")
    class_prior_ = PriorAttribute()
    class_count_ = StatisticAttribute[Floats]("weight", BY_CLASS)
    feature_importances_ = ImportanceAttribute(gaussian_information)

    _compat = _sklearn_compat.GAUSSIAN_NB

    def __init__(self, *, priors: Data = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Moments:
        return Moments.of(batch)

    def _estimate(self, summary: Summary[Moments], priors: Priors) -> GaussianParameters:
        moments = summary.statistics
        epsilon = self.var_smoothing * moments.require_measurable(every_column=False).max()
        return GaussianParameters(priors, moments.mean, moments.variance + epsilon, epsilon)

    def _known_parameters(
        self, means: Floats, covariances: Any, order: Positions, priors: Priors
    ) -> GaussianParameters:
        variances = parameter_array(covariances, "covariances (the variances)", means.shape)[order]
        if (variances <= 0).any():
            raise ValueError(f"Variances must be positive; got {variances.min()}.")
        return GaussianParameters(priors, means, variances, 0.0)

    def _assemble(self, draft: Draft) -> GaussianParameters:
        means, variances = draft.require("theta_"), draft.require("var_")
        return GaussianParameters(GaussianNB.class_prior_.of_draft(draft), means, variances, 0.0)

    @theta_.on_assignment
    def _assign_means(self, state: _State, means: Floats) -> _State:
        return _streaming_from(state.with_fields(means=means), origin=means, offset=np.zeros(np.shape(means)))

    @var_.on_assignment
    def _assign_variances(self, state: _State, variances: Floats) -> _State:
        unsmoothed = np.maximum(variances - state.usable_parameters.added_variance, 0)
        return _streaming_from(state.with_fields(variances=variances), variance=unsmoothed)

    @epsilon_.on_assignment
    def _assign_smoothing(self, state: _State, epsilon: float) -> _State:
        old = state.usable_parameters
        return state.with_fields(variances=old.variances - old.added_variance + epsilon, added_variance=epsilon)

    @class_count_.on_assignment
    def _assign_counts(self, state: _State, counts: Floats) -> _State:
        """The priors follow unless the hyperparameter sets them. Assigned means and variances stay."""
        if state.statistics is None:
            raise ValueError("This GaussianNB has no class_count_ to replace. Assign class_prior_ instead.")
        counts = read_priors(counts, state.schema.classes, subject="class_count_")
        priors = replace(state.usable_parameters.priors, has_rows=counts > 0)
        if self.priors is None:
            priors = Priors.of(counts / counts.sum(), counts > 0, are_chosen=False)
        return state.with_fields(priors=priors).with_statistics(replace(state.statistics, weight=counts))


def _streaming_from(state: _State, **moments: Floats) -> _State:
    """Let `partial_fit` go on from assigned moments. It cannot if they are for other columns."""
    old = state.statistics
    if old is None or any(np.shape(value) != old.variance.shape for value in moments.values()):
        return state.with_statistics(None)
    return state.with_statistics(replace(old, **moments))
