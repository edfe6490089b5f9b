"""Probabilities that match observed frequencies, learnt from out-of-fold log-odds."""

from typing import Any, ClassVar

import numpy as np
from scipy.optimize import isotonic_regression

from bayesfast._input.options import Option, one_of
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Data, Floats
from bayesfast.decision._scores import HUGE, computed, margins, priors_of, run_on
from bayesfast.decision._wrapper import FOLDS, Scored, Training, Wrapper

_MAX_NEWTON_STEPS = 100
_FLOOR_QUANTILES = (0.99, 0.9, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01)
_BEYOND_FINITE = 1.25  # infinite log-odds count as this many times the largest finite ones
_LEAST_PROBABILITY = 1e-12  # isotonic regression would call some outcomes impossible


def _largest_finite(values: Floats) -> float:
    return float(np.abs(values[np.abs(values) < HUGE]).max(initial=0)) or 1.0


def _targets(scored: Scored, *, smoothed: bool) -> Floats:
    """Platt's targets: a row's own class gets (N + 1) / (N + 2), which keeps the optimum finite."""
    n_rows, n_classes = scored.scores.shape
    doubt = 1 / (scored.class_weights()[scored.codes] + 2) if smoothed else np.zeros(n_rows)
    targets = np.repeat(doubt[:, None] / (n_classes - 1), n_classes, axis=1)
    targets[np.arange(n_rows), scored.codes] = 1 - doubt
    return targets


def _fit_softmax(gaps: Floats, targets: Floats, weights: Floats, *, with_shifts: bool) -> tuple[float, float, Floats]:
    """(cross-entropy, slope, shifts) that minimise it for softmax(slope × gaps + shifts), by Newton's method.

    The gaps are standardised first, so that an affine change of the scores changes nothing.
    """
    shares, n_classes = weights / weights.sum(), gaps.shape[1]
    centre = shares @ gaps if with_shifts else np.zeros(n_classes)
    features = gaps - centre
    features -= np.einsum("ik->i", features)[:, None] / n_classes
    scale = float(np.abs(features).max()) or 1.0
    features /= scale
    finishing = run_on(features)

    def evaluate(point: Floats) -> tuple[float, Floats]:
        log_proba = finishing.run(point[0] * features + point[1:], "log_proba")
        return -float(shares @ np.einsum("ik,ik->i", targets, log_proba)), log_proba

    point = np.zeros(n_classes + 1)
    value, log_proba = evaluate(point)
    free = slice(n_classes if with_shifts else 1)  # the last shift stays 0
    for _ in range(_MAX_NEWTON_STEPS):
        proba = np.exp(log_proba)
        spread = features - np.einsum("ik,ik->i", proba, features)[:, None]
        weighted, errors = proba * shares[:, None], proba - targets
        gradient = np.append(shares @ np.einsum("ik,ik->i", errors, features), shares @ errors)
        hessian = np.empty((n_classes + 1, n_classes + 1))
        hessian[0, 0] = np.einsum("ik,ik,ik->", weighted, spread, spread)
        hessian[0, 1:] = hessian[1:, 0] = np.einsum("ik,ik->k", weighted, spread)
        hessian[1:, 1:] = np.diag(shares @ proba) - weighted.T @ proba
        units = np.sqrt(np.maximum(hessian.diagonal()[free], 1e-300))
        step = np.zeros(n_classes + 1)
        step[free] = np.linalg.lstsq(hessian[free, free] / units / units[:, None], gradient[free] / units)[0] / units
        gain = gradient @ step
        while (trial := evaluate(point - step))[0] > value - 1e-4 * gradient @ step and gradient @ step > 1e-15:
            step /= 2
        point, (value, log_proba) = point - step, trial
        if gain < 1e-15:
            break
    slope = float(point[0] / scale)
    return value, slope, point[1:] - slope * centre


def _parametric(scored: Scored, method: str) -> dict[str, Any]:
    gaps = scored.scores - scored.scores.max(axis=1, keepdims=True)
    has_infinite = gaps.min() <= -HUGE
    floors = [_BEYOND_FINITE * _largest_finite(gaps) if has_infinite else HUGE]
    if method == "sigmoid" and gaps.shape[1] > 2 and len(finite := -gaps[(gaps < 0) & (gaps > -HUGE)]):
        # Far classes can trail by millions, which would flatten the slope for the near ones that matter.
        order = np.argsort(finite)
        below = np.broadcast_to(scored.weights[:, None], gaps.shape)[(gaps < 0) & (gaps > -HUGE)][order].cumsum()
        floors += sorted(
            {finite[order[np.searchsorted(below, share * below[-1] * (1 - 1e-9))]] for share in _FLOOR_QUANTILES}
        )[::-1]
    is_separable = (gaps[np.arange(len(gaps)), scored.codes] == 0).all()
    targets = _targets(scored, smoothed=method == "sigmoid" or is_separable)
    fits = [
        _fit_softmax(np.maximum(gaps, -floor), targets, scored.weights, with_shifts=method == "sigmoid")
        for floor in floors
    ]
    # A floor is one more parameter, so it must pay for itself (Akaike's criterion).
    best = int(np.argmin([value + (i > 0) / scored.weights.sum() for i, (value, _, _) in enumerate(fits)]))
    _, slope, shifts = fits[best]
    if method == "temperature":  # it never changes the winner
        slope = max(slope, 1e-6 / _largest_finite(gaps))
    return {"slope_": slope, "intercepts_": shifts, "floor_": min(floors[best], HUGE / max(abs(slope), 1))}


def _isotonic(scored: Scored) -> dict[str, Any]:
    """For each class (or only the second of two), a rising curve from its margin to its frequency."""
    by_class, curves = margins(scored.scores), []
    for k in range(by_class.shape[1])[by_class.shape[1] == 2 :]:
        limit = _BEYOND_FINITE * _largest_finite(by_class[:, k])
        knots, groups = np.unique(np.clip(by_class[:, k], -limit, limit), return_inverse=True)
        weights = np.bincount(groups, scored.weights)
        levels = isotonic_regression(
            np.bincount(groups, scored.weights * (scored.codes == k)) / weights, weights=weights
        ).x
        changes = np.diff(levels) != 0
        is_corner = np.append(True, changes) | np.append(changes, True)
        curves.append(np.array([knots[is_corner], levels[is_corner]]))
    return {"curves_": curves}


class CalibratedClassifier(Wrapper):
    """Correct a classifier's probabilities, using its out-of-fold log-odds. One final model does the scoring.

    Parameters
    ----------
    estimator : classifier with probabilities or a decision function
        It is cloned and fitted. With `FrozenEstimator(model)` there are no folds, so pass `fit` rows that the
        model has not seen.
    method : {"sigmoid", "isotonic", "temperature"}, default="sigmoid"
        "sigmoid" is Platt's scaling: a slope, and an intercept for each class. "temperature" has only the slope,
        and never changes a prediction. "isotonic" fits any rising curve, and needs about 1,000 rows.
    cv : int, splitter or list of (train, test), default=5

    Attributes
    ----------
    slope_, intercepts_, floor_ : float, ndarray of shape (n_classes,), float
        The result is softmax(slope_ × max(score - top score, -floor_) + intercepts_). Not for "isotonic".
    curves_ : list of ndarray of shape (2, n_knots)
        For "isotonic": each class's margins over its best rival, and its probabilities there.
    estimator_ : the fitted estimator

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> y = np.arange(4000) % 2
    >>> X = np.random.default_rng(0).normal(y)[:, None].repeat(4, axis=1)  # evidence counted four times
    >>> round(CalibratedClassifier(GaussianNB()).fit(X, y).slope_, 2)
    0.25
    """

    slope_: float
    intercepts_: Floats
    floor_: float
    curves_: list[Floats]
    calibration_priors_: Floats

    _options: ClassVar[dict[str, Option]] = {"method": one_of("sigmoid", "isotonic", "temperature"), "cv": FOLDS}
    _needs_probabilities = False

    def __init__(self, estimator: Any, *, method: str = "sigmoid", cv: Any = 5) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv

    @property
    def class_prior_(self) -> Floats:
        return self.calibration_priors_

    def _learn(self, training: Training) -> dict[str, Any]:
        scored, model = training.out_of_fold(self.cv), training.fitted()
        priors = priors_of(model) if self.method == "temperature" else None
        return {
            "estimator_": model,
            "calibration_priors_": scored.class_weights() / scored.weights.sum() if priors is None else priors,
            **(_isotonic(scored) if self.method == "isotonic" else _parametric(scored, self.method)),
        }

    def _posterior(self, inner: Predictor) -> Predictor:
        if "curves_" not in self.__dict__:
            return inner.rescaled(rescaling(self.intercepts_, self.slope_, self.floor_))
        curves = self.curves_

        def log_proba(X: Data) -> Floats:
            scores = inner.run(X, "log_odds")[:, None] if len(curves) == 1 else margins(inner.run(X, "scores"))
            proba = np.column_stack([np.interp(column, *curve) for column, curve in zip(scores.T, curves, strict=True)])
            proba = np.column_stack([1 - proba, proba]) if len(curves) == 1 else proba
            return np.log(np.maximum(proba, _LEAST_PROBABILITY))

        return computed(log_proba, inner.labels)
