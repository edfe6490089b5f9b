"""Probabilities that match observed frequencies, learnt from out-of-fold log-odds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from bayesfast._core.attributes import BY_CLASS, FittedAttribute, Hyperparameter, as_list_of_numbers
from bayesfast._input.constraints import one_of
from bayesfast._input.priors import normalised
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._calibration_maps import IsotonicMap, SoftmaxMap
from bayesfast.decision._compression import fit_softmax_map
from bayesfast.decision._given_priors import GivenPriorParameters, GivenPriorWrapper, log_ratios
from bayesfast.decision._scores import HUGE, TINY, chosen_priors_of, finite_limit, margins, priors_of, top_classes
from bayesfast.decision._training import ScoredRows, TrainingSet
from bayesfast.decision._wrapper import FOLDS


def _fit_isotonic_map(scored: ScoredRows) -> IsotonicMap:
    """For each class (or only the second of two), a rising curve from its margin to its frequency."""
    by_class = margins(scored.scores)
    n_classes = by_class.shape[1]
    curves = []
    for k in [1] if n_classes == 2 else range(n_classes):
        limit = finite_limit(by_class[:, k])
        finite = np.clip(by_class[:, k], -limit, limit)
        # Interpolation divides by the distance between knots, so they are kept about TINY apart at least.
        is_small = np.abs(finite) < TINY / np.finfo(np.float64).eps
        finite[is_small] = np.round(finite[is_small] / TINY) * TINY
        knots, groups = np.unique(finite, return_inverse=True)
        weights = np.bincount(groups, scored.weights)
        frequencies = np.bincount(groups, scored.weights * (scored.codes == k)) / weights
        levels = isotonic_regression(frequencies, weights=weights).x
        changes = np.diff(levels) != 0
        is_corner = np.append(True, changes) | np.append(changes, True)
        curves.append(np.array([knots[is_corner], levels[is_corner]]))
    return IsotonicMap(scored.class_shares(), np.zeros(n_classes), curves, np.zeros(n_classes))


def _fit_under_priors[Map: (SoftmaxMap, IsotonicMap)](
    fit: Callable[[ScoredRows], Map], scored: ScoredRows, priors: Floats
) -> Map:
    """Replace the model's priors with the rows' class shares, calibrate, and then put the priors back."""
    log_ratio = log_ratios(priors, scored.class_shares())
    offsets = np.where(np.isfinite(log_ratio), -log_ratio, 0)
    fitted = fit(scored._replace(scores=scored.scores + offsets))
    return replace(fitted, priors=priors, offsets=fitted.offsets + offsets, intercepts=fitted.intercepts + log_ratio)


def reweighted_to(scored: ScoredRows, shares: Floats) -> ScoredRows:
    """The same rows and total weight, reweighted so that the classes that have rows are in these proportions."""
    present = scored.class_shares()
    factors = normalised(shares * (present > 0))[scored.codes] / present[scored.codes]
    return scored._replace(weights=scored.weights * factors)


def calibration_rows(scored: ScoredRows, model: Any) -> ScoredRows:
    """The rows that calibration learns from. Weights count as repeats, so they are scaled up to a mean of 1 or more.

    A class with a prior of 0 is never predicted, so its rows say nothing of the others' probabilities.
    """
    chosen_priors = chosen_priors_of(model)
    if chosen_priors is not None and not chosen_priors.all():
        scored = scored.take(chosen_priors[scored.codes] > 0)
    return scored._replace(weights=scored.weights / min(float(scored.weights.mean()), 1))


def fit_sigmoid(scored: ScoredRows, model: Any) -> SoftmaxMap:
    """Platt's scaling of this model's `calibration_rows`. Any priors that its user chose are kept."""
    chosen_priors = chosen_priors_of(model)
    if chosen_priors is None and not (shares := scored.class_shares()).all():
        chosen_priors = shares  # a class without rows stays impossible
    fit = partial(fit_softmax_map, with_intercepts=True)
    fitted = fit(scored) if chosen_priors is None else _fit_under_priors(fit, scored, chosen_priors)
    if fitted.scale == np.inf and fitted.floor >= HUGE / max(fitted.slope, 1):
        # The map is linear, so the kernel needs no step for the offsets.
        intercepts = fitted.intercepts + fitted.slope * fitted.offsets
        return replace(fitted, offsets=np.zeros(len(intercepts)), intercepts=intercepts)
    return fitted


def fit_temperature(scored: ScoredRows, model: Any) -> SoftmaxMap:
    """Temperature scaling of this model's `calibration_rows`.

    It must not change the likeliest class, so it cannot shift the scores. Chosen priors reweight the rows instead.
    """
    chosen_priors = chosen_priors_of(model)
    fitted = fit_softmax_map(
        scored if chosen_priors is None else reweighted_to(scored, chosen_priors), with_intercepts=False
    )
    priors = priors_of(model)
    return fitted if priors is None else replace(fitted, priors=priors)


def _fit_isotonic(scored: ScoredRows, model: Any) -> IsotonicMap:
    chosen_priors = chosen_priors_of(model)
    return (
        _fit_isotonic_map(scored)
        if chosen_priors is None
        else _fit_under_priors(_fit_isotonic_map, scored, chosen_priors)
    )


_METHODS: dict[str, Callable[[ScoredRows, Any], SoftmaxMap | IsotonicMap]] = {
    "sigmoid": fit_sigmoid,
    "isotonic": _fit_isotonic,
    "temperature": fit_temperature,
}


@dataclass(frozen=True)
class CalibratedParameters(GivenPriorParameters, record="calibrated_parameters"):
    calibration: SoftmaxMap | IsotonicMap

    def fitted_posterior(self, inner: Predictor) -> Predictor:
        return self.calibration.applied_to(inner)

    @property
    def fitted_priors(self) -> Floats:
        return self.calibration.priors


class CalibratedClassifier(GivenPriorWrapper[CalibratedParameters]):
    """Correct a classifier's probabilities, using its out-of-fold log-odds. One final model does the scoring.

    Extreme scores have bounded influence, and a class's probability never falls as its score rises. Priors that
    the estimator was given are kept.

    Parameters
    ----------
    estimator : classifier with probabilities or a decision function
        It is cloned and fitted. With `FrozenEstimator(model)` there are no folds, so pass `fit` rows that the
        model has not seen.
    method : {"sigmoid", "isotonic", "temperature"}, default="sigmoid"
        "sigmoid" is Platt's scaling: a slope, and an intercept for each class. "temperature" has only the slope,
        and never changes a prediction. "isotonic" fits any rising curve, and needs about 1,000 rows.
    cv : int, splitter or list of (train, test), default=5
        An int gives that many stratified folds, shuffled with a fixed seed. They keep any `groups` whole.
    priors : array-like of shape (n_classes,) or mapping, optional
        The classes' shares where the model will be used. As in `with_priors`, they replace the fitted ones.

    Attributes
    ----------
    offsets_, intercepts_ : ndarray of shape (n_classes,)
        Added to the scores before the curve, and after it.
    slope_, floor_, scale_ : float
        With gap = max(score - top score, -floor_), the curve is slope_ × scale_ × asinh(gap / scale_), or
        slope_ × gap if scale_ is infinite. The slope is positive. Not for "isotonic".
    curves_ : list of ndarray of shape (2, n_knots)
        For "isotonic": each class's margins over its best rival, and its probabilities there.
    estimator_ : the fitted estimator

    References
    ----------
    Platt (1999), "Probabilistic outputs for support vector machines and comparisons to regularized likelihood
    methods". Zadrozny and Elkan (2002), "Transforming classifier scores into accurate multiclass probability
    estimates". Guo, Pleiss, Sun and Weinberger (2017), "On calibration of modern neural networks".

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> y = np.arange(4000) % 2
    >>> X = np.random.default_rng(0).normal(y)[:, None].repeat(4, axis=1)  # evidence counted four times
    >>> round(CalibratedClassifier(GaussianNB()).fit(X, y).slope_, 2)
    0.25
    """

    method = Hyperparameter(one_of(*_METHODS))
    cv = Hyperparameter(FOLDS)

    slope_ = FittedAttribute[float]("calibration.slope")
    floor_ = FittedAttribute[float]("calibration.floor")
    scale_ = FittedAttribute[float]("calibration.scale")
    offsets_ = FittedAttribute[Floats]("calibration.offsets", BY_CLASS)
    intercepts_ = FittedAttribute[Floats]("calibration.intercepts", BY_CLASS)
    curves_ = FittedAttribute[list[Floats]]("calibration.curves", convert=as_list_of_numbers)
    calibration_priors_ = FittedAttribute[Floats]("calibration.priors", BY_CLASS)

    _needs_probabilities = False
    _is_rule = False

    def __init__(self, estimator: Any, *, method: str = "sigmoid", cv: Any = 5, priors: Data = None) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.priors = priors

    def predict_top(self, X: Data, k: int = 5) -> tuple[Array, Floats]:
        """Each row's k most probable classes, without the memory that `predict_proba` needs for them all.

        Parameters
        ----------
        X : whatever the estimator takes
        k : int, default=5
            From 1 up. A k above the number of classes gives them all.

        Returns
        -------
        labels : ndarray of shape (n_samples, min(k, n_classes))
            The most probable first. Exact ties go to the first class.
        probabilities : ndarray of the same shape
            Calibrated, as in `predict_proba`.
        """
        return top_classes(self._predictor(), X, k)

    def _learn(self, training: TrainingSet) -> CalibratedParameters:
        priors = self._read_priors(training.classes)
        scored = training.out_of_fold(self.cv)
        model = training.fit_estimator()
        calibration = _METHODS[self.method](calibration_rows(scored, model), model)
        return CalibratedParameters(model, calibration, given_priors=priors)
