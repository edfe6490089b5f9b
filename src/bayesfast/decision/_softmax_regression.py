"""The slope and intercepts of softmax(slope × gaps + intercepts) that have the least cross-entropy."""

from typing import NamedTuple

import numpy as np

from bayesfast._typing import Floats
from bayesfast.decision._scores import TINY, predictor_of_scores

_MAX_NEWTON_STEPS = 100
_MAX_SLOPE = 1e307
_RIDGE = 1e-13  # on a Hessian of unit diagonal, so that a flat direction has a solution


class Regression(NamedTuple):
    loss: float  # the mean cross-entropy
    slope: float  # 0 if no positive slope helps
    intercepts: Floats  # (classes,)


def fit_softmax_regression(
    gaps: Floats,
    targets: Floats,
    weights: Floats,
    *,
    with_intercepts: bool,
    tolerance: float = 1e-15,
    start: Regression | None = None,
) -> Regression:
    """Newton's method, until a step is expected to gain less than `tolerance`. The slope is never negative.

    `gaps` and `targets` have shape (rows, classes). The gaps are standardised first, so that an affine change
    of the scores changes nothing.
    """
    shares = weights / weights.sum()
    n_classes = gaps.shape[1]
    centre = shares @ gaps if with_intercepts else np.zeros(n_classes)
    features = gaps - centre
    features -= np.einsum("ik->i", features)[:, None] / n_classes
    unit = float(np.abs(features).max()) or 1.0
    features /= unit
    predictor = predictor_of_scores(features)

    def evaluate(point: Floats) -> tuple[float, Floats]:
        log_proba = predictor.run(point[0] * features + point[1:], "log_proba")
        return -float(shares @ np.einsum("ik,ik->i", targets, log_proba)), log_proba

    mean_targets = shares @ targets
    target_feature = shares @ np.einsum("ik,ik->i", targets, features)
    base_rates = mean_targets if with_intercepts else np.full(n_classes, 1 / n_classes)
    point = np.append(0, np.log(base_rates / base_rates[-1]))
    loss = -float(mean_targets @ np.log(base_rates))
    # The loss is convex, so if it does not fall from a slope of 0, no positive slope does better.
    if unit < TINY or target_feature - shares @ features @ base_rates < 1e-14:
        return Regression(loss, 0.0, point[1:])
    log_proba = np.broadcast_to(np.log(base_rates), gaps.shape)
    if start is not None and start.slope * unit < 1e6:  # beyond that, some row's logit would stall the steps
        guess = np.append(start.slope * unit, start.intercepts + start.slope * centre)
        if (trial := evaluate(guess))[0] < loss:
            point = guess
            loss, log_proba = trial

    free = slice(n_classes if with_intercepts else 1)  # the last intercept stays as it is
    for _ in range(_MAX_NEWTON_STEPS):
        proba = np.exp(log_proba)
        expected = np.einsum("ik,ik->i", proba, features)
        spread = features - expected[:, None]
        weighted = proba * shares[:, None]
        mean_proba = shares @ proba
        gradient = np.append(shares @ expected - target_feature, mean_proba - mean_targets)
        hessian = np.empty((n_classes + 1, n_classes + 1) if with_intercepts else (1, 1))
        hessian[0, 0] = np.einsum("ik,ik,ik->", weighted, spread, spread)
        if with_intercepts:
            hessian[0, 1:] = hessian[1:, 0] = np.einsum("ik,ik->k", weighted, spread)
            hessian[1:, 1:] = np.diag(mean_proba) - weighted.T @ proba
        step = np.zeros(n_classes + 1)
        step[free] = _solve(hessian[free, free], gradient[free])
        gain = gradient @ step
        while (trial := evaluate(point - step))[0] > loss - 1e-4 * gradient @ step and gradient @ step > 1e-15:
            step /= 2
        point = point - step
        loss, log_proba = trial
        if gain < tolerance:
            break
    slope = min(max(float(point[0]) / unit, 0.0), _MAX_SLOPE)
    return Regression(loss, slope, point[1:] - slope * centre)


def _solve(hessian: Floats, gradient: Floats) -> Floats:
    units = np.sqrt(np.maximum(hessian.diagonal(), 1e-100))
    scaled = hessian / units / units[:, None]
    np.fill_diagonal(scaled, 1 + _RIDGE)
    return np.linalg.solve(scaled, gradient / units) / units
