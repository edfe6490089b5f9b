"""The rule whose worst class fares best, whatever the priors turn out to be."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from bayesfast._core.attributes import BY_CLASS, FittedAttribute, Hyperparameter
from bayesfast._core.state import FittedState
from bayesfast._input.labels import read_weights
from bayesfast._input.priors import log_of, read_priors
from bayesfast._records import ByClass, ClassWeights
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Data, Floats
from bayesfast.decision._loss import Loss
from bayesfast.decision._minimum_risk import LossParameters, LossRule
from bayesfast.decision._scores import HUGE, predictor_of_scores, priors_of
from bayesfast.decision._training import ScoredRows, TrainingSet
from bayesfast.decision._wrapper import FOLDS
from bayesfast.metrics import sweep

_ROUNDS = 4  # each starts again from the best point, with half the first step of the round before
_MAX_STEPS = 300
_GROWTH = 1.2
_SHRINKAGE = 0.5
_SMALLEST_STEP = 1e-4
_LARGEST_STEP = 1e12


def _class_risks(scored: ScoredRows, loss: Loss, shift: Floats) -> Floats:
    """Each class's mean loss when `shift` is added to the scores."""
    posterior = _shifted(predictor_of_scores(scored.scores), shift)
    actions = loss.numbered().applied_to(posterior).run(scored.scores, "least_risk")
    return np.bincount(scored.codes, scored.weights * loss.incurred(actions, scored.codes)) / scored.class_weights()


def _shifted(posterior: Predictor, shift: Floats) -> Predictor:
    return posterior.rescaled(rescaling(shift, floor=HUGE))


def _threshold_between(below: float, above: float) -> float:
    """A threshold between two neighbouring log-odds. Either may be ±HUGE, or NaN if there is no such neighbour."""
    if abs(below) < HUGE and abs(above) < HUGE:
        return (below + above) / 2
    if below >= HUGE:
        return 2 * below
    if above <= -HUGE:
        return 2 * above
    if abs(below) < HUGE:
        return below + 1 + abs(below) / 1e6
    if abs(above) < HUGE:
        return above - 1 - abs(above) / 1e6
    return 0.0


def _shift_by_sweep(scored: ScoredRows, matrix: Floats) -> Floats | None:
    """The exact minimax shift for two classes and two actions, or None if one action is always best."""
    negative_action, positive_action = matrix[np.argsort(matrix[:, 0])]
    false_positive_cost = positive_action[0] - negative_action[0]
    false_negative_cost = negative_action[1] - positive_action[1]
    if false_positive_cost <= 0 or false_negative_cost <= 0:
        return None
    log_odds = np.clip(scored.scores[:, 1] - scored.scores[:, 0], -HUGE, HUGE)
    thresholds = sweep(scored.codes, log_odds, sample_weight=scored.weights)
    below, above = thresholds.minimax_gap(
        (negative_action[0], positive_action[0]), (negative_action[1], positive_action[1])
    )
    return np.array([0, np.log(false_positive_cost / false_negative_cost) - _threshold_between(below, above)])


def _shift_by_search(scored: ScoredRows, loss: Loss, log_prior: Floats) -> Floats:
    """Raise the prior of each class whose risk is above the Bayes risk, and lower the others.

    That ascends the Bayes risk, which is concave in the priors and peaks at the least favourable ones.
    Each class has its own step, which grows while its direction holds and halves when it turns (Rprop),
    so overconfident scores of any scale converge. The best point seen is the result.
    """
    best_shift = -log_prior
    best_risks = [np.inf]
    for round_ in range(_ROUNDS):
        shift = best_shift.copy()
        steps = np.full(len(log_prior), 0.5 ** (round_ + 1))
        last_direction = np.zeros(len(log_prior))
        for _ in range(_MAX_STEPS):
            risks = _class_risks(scored, loss, shift)
            if (ranked := sorted(risks.tolist(), reverse=True)) < best_risks:
                best_shift = shift.copy()
                best_risks = ranked
            excess = risks - softmax(log_prior + shift) @ risks
            direction = np.sign(excess) * (np.abs(excess) > 1e-12 * np.abs(risks).max())
            agreement = direction * last_direction
            steps *= np.where(agreement < 0, _SHRINKAGE, np.where(agreement > 0, _GROWTH, 1))
            shift += direction * np.minimum(steps, _LARGEST_STEP)
            last_direction = direction
            if not (np.abs(direction) * steps > _SMALLEST_STEP).any():
                break
    return best_shift


@dataclass(frozen=True)
class MinimaxParameters(LossParameters, record="minimax_parameters"):
    base_priors: ClassWeights  # those that the estimator assumes
    log_prior_ratios: ByClass  # of the least favourable priors to those; the priors themselves can underflow
    class_risks: ByClass

    def posterior(self, inner: Predictor) -> Predictor:
        return _shifted(inner, self.log_prior_ratios)

    @property
    def assumed_priors(self) -> Floats:
        return softmax(np.log(self.base_priors) + self.log_prior_ratios)


class MinimaxClassifier(LossRule[MinimaxParameters]):
    """Make the worst class's risk as low as possible, for when the priors are unknown or will change.

    The rule is the minimum-risk one under the least favourable priors, found from out-of-fold scores.

    Parameters
    ----------
    estimator : classifier with probabilities
        It is cloned and fitted. With `FrozenEstimator(model)` there are no folds, so pass `fit` rows that the
        model has not seen.
    loss : mapping or array-like, optional
        As in `MinimumRiskClassifier`. By default every error costs 1.
    cv : int, splitter or list of (train, test), default=5
        An int gives that many stratified folds, shuffled with a fixed seed. They keep any `groups` whole.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
        The least favourable priors, which `predict_proba` assumes.
    class_risks_ : ndarray of shape (n_classes,)
        Each class's out-of-fold risk. They differ where ties make equal risks unreachable, or where a class
        fares better than the worst at no cost to it.
    actions_, loss_, estimator_
        As in `MinimumRiskClassifier`.

    References
    ----------
    Duda, Hart and Stork (2001), "Pattern classification", 2nd edition, section 2.3.1.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> y = (np.arange(5000) % 10 == 0).astype(int)
    >>> X = np.random.default_rng(0).normal(2 * y)[:, None]
    >>> MinimaxClassifier(GaussianNB()).fit(X, y).class_risks_.round(1).tolist()
    [0.2, 0.2]
    """

    cv = Hyperparameter(FOLDS)

    priors_ = FittedAttribute[Floats]("assumed_priors", convert=lambda priors: priors)
    class_risks_ = FittedAttribute[Floats]("class_risks", BY_CLASS)
    base_priors_ = FittedAttribute[Floats]("base_priors", BY_CLASS)
    log_prior_ratio_ = FittedAttribute[Floats]("log_prior_ratios", BY_CLASS)

    def __init__(self, estimator: Any, loss: Data = None, *, cv: Any = 5) -> None:
        self.estimator = estimator
        self.loss = loss
        self.cv = cv

    @priors_.on_assignment
    def _assign_priors(
        self, state: FittedState[None, MinimaxParameters], priors: Data
    ) -> FittedState[None, MinimaxParameters]:
        ratios = read_priors(priors, state.schema.classes) / state.usable_parameters.base_priors
        return state.with_fields(log_prior_ratios=log_of(ratios))

    def _learn(self, training: TrainingSet) -> MinimaxParameters:
        classes = training.classes
        given = Loss.zero_one(classes) if self.loss is None else Loss.read(self.loss, classes, X=training.X)
        loss = given.for_rows(training.X)
        scored = training.out_of_fold(self.cv)
        loss = loss.take(scored.positions)
        model = training.fit_estimator()
        base = priors_of(model)
        base = scored.class_shares() if base is None else base
        if not base.all():
            raise ValueError(
                "The estimator gives a class a prior of 0, so no rule can help that class. Give it a positive one."
            )
        shift = _shift_by_sweep(scored, loss.matrix) if loss.matrix.shape == (2, 2) and not loss.row_costs else None
        shift = _shift_by_search(scored, loss, np.log(base)) if shift is None else shift
        risks = _class_risks(scored, loss, shift)
        return MinimaxParameters(model, loss.actions, loss.matrix, base, shift, risks, column_costs=given.column_costs)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Minus the worst class's mean loss, so that higher is better.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
        """
        costs, true_classes = self._incurred(X, y, None)
        weights = read_weights(sample_weight, len(costs))
        totals = np.bincount(true_classes, weights)
        spent = np.bincount(true_classes, costs if weights is None else costs * weights)
        return 0.0 - float((spent[totals > 0] / totals[totals > 0]).max())
