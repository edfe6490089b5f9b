"""How far to trust each of the discriminant's two densities: a softmax regression on their leave-one-out scores."""

from typing import NamedTuple

import numpy as np

from bayesfast._typing import Codes, Floats
from bayesfast.scorecard._discriminant_densities import inverse_roots

_MAX_STEPS = 30
_MAX_HALVINGS = 20
_TOLERANCE = 1e-7  # on the gain that a step promises, as a share of the loss
_FIRST_WEIGHT = 0.25


class Blend(NamedTuple):
    weights: Floats  # (2,), neither negative
    bias: Floats  # (classes,)
    gain: float  # in penalised log-likelihood, over the class shares alone

    def scores(self, log_densities: Floats) -> Floats:
        """Of shape (rows, classes), without the class shares."""
        return self.weights[0] * log_densities[0] + self.weights[1] * log_densities[1] + self.bias


def fit_blend(log_densities: Floats, codes: Codes, row_weights: Floats) -> Blend:
    """Newton's method for softmax(log(class shares) + bias + weights @ log_densities), with standard normal priors.

    `log_densities` has shape (2, rows, classes). A class without weight gets a bias of 0.
    """
    n_classes = log_densities.shape[2]
    class_totals = np.bincount(codes, row_weights, n_classes).astype(np.float64)
    with np.errstate(divide="ignore"):
        log_shares = np.log(class_totals) - np.log(class_totals.sum())
    rows = np.arange(len(codes))
    gaps = log_densities - log_densities[:, rows, codes][:, :, None]  # from each row's own class

    def evaluate(point: Floats) -> tuple[float, Floats]:
        scores = point[0] * gaps[0] + point[1] * gaps[1] + (point[2:] + log_shares)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1)
        loss = (row_weights * (np.log(totals) - scores[rows, codes])).sum() + (point**2).sum() / 2
        return float(loss), odds / totals[:, None]

    point = np.zeros(2 + n_classes)
    base_loss = evaluate(point)[0]
    point[:2] = _FIRST_WEIGHT
    loss, proba = evaluate(point)
    for _ in range(_MAX_STEPS):
        gradient, hessian = _derivatives(gaps, proba, row_weights, class_totals)
        gradient += point
        hessian += np.eye(len(point))
        step = _newton_step(point, gradient, hessian)
        if -(gradient * step).sum() < _TOLERANCE * loss:
            break
        for _ in range(_MAX_HALVINGS):
            trial_loss, trial_proba = evaluate(point + step)
            if trial_loss < loss:
                break
            step /= 2
        else:
            break
        point += step
        loss = trial_loss
        proba = trial_proba
    return Blend(point[:2], point[2:], base_loss - loss)


def _derivatives(gaps: Floats, proba: Floats, row_weights: Floats, class_totals: Floats) -> tuple[Floats, Floats]:
    """The gradient and the Hessian of the cross-entropy, in the two weights and then the biases."""
    weighted = proba * row_weights[:, None]
    expected_totals = weighted.sum(axis=0)
    expected_gaps = np.einsum("tik,ik->ti", gaps, proba)
    spreads = gaps - expected_gaps[:, :, None]
    weighted_spreads = spreads * weighted
    mixed = weighted_spreads.sum(axis=1)
    among_weights = np.einsum("tik,uik->tu", weighted_spreads, spreads)
    among_biases = np.diag(expected_totals) - np.einsum("ik,il->kl", weighted, proba)
    gradient = np.append((expected_gaps * row_weights).sum(axis=1), expected_totals - class_totals)
    return gradient, np.block([[among_weights, mixed], [mixed.T, among_biases]])


def _newton_step(point: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """The step to the least of the quadratic model that leaves neither weight negative."""
    steps = []
    for zeroed in ([], [0], [1], [0, 1]):
        step = np.zeros(len(point))
        step[zeroed] = -point[zeroed]
        free = np.delete(np.arange(len(point)), zeroed)
        root = inverse_roots(hessian[np.ix_(free, free)][None])[0]
        slopes = gradient + np.einsum("ij,j->i", hessian, step)
        step[free] = -np.einsum("ij,j->i", root, np.einsum("ij,i->j", root, slopes[free]))
        if (point[:2] + step[:2] >= 0).all():
            if not zeroed:
                return step
            steps.append(step)
    return min(steps, key=lambda step: (step * (gradient + np.einsum("ij,j->i", hessian, step) / 2)).sum())
