"""Explanations through wrappers: a model's contributions, scaled to the wrapper's log-odds and aimed at its action."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline

from bayesfast._core.estimator import Estimator
from bayesfast._core.explanation import Explanation
from bayesfast._core.posterior import PosteriorClassifier
from bayesfast._kernels.explain.class_pairs import calibration_terms, choose_for_actions, choose_likeliest
from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._typing import Data, Floats
from bayesfast.decision._calibration_maps import IsotonicMap
from bayesfast.decision._loss import Loss
from bayesfast.decision._scores import HUGE, predictor_getter, predictor_of_scores, unfrozen

# In nats. A smooth curve needs just enough to avoid 0 / 0. An isotonic one has flats and cliffs, so a row's factor is
# taken over a stretch of it, or a row on a cliff would have its contributions blown up.
_SMOOTH = 1e-9
_STEPPED = 1.0
_EDGE = 1e-6  # of a probability, so that its log-odds are finite


class Curve(NamedTuple):
    """What wrappers do to a model's log-odds: they give slope × damping × (log-odds - before) + after.

    `before` and `after` are by class, and a row takes the gap between its two. The damping is 1 until a step bends the
    curve. From then on each row has its own, which `calibration_terms` measures.
    """

    before: Floats
    after: Floats
    slope: float = 1.0
    softness: float = 0.0
    most_damping: float = 1.0

    def then_line(self, slope: float, shift: Floats) -> Self:
        return self._replace(
            slope=self.slope * slope, after=slope * self.after + np.where(np.isfinite(shift), shift, 0)
        )

    def then_bend(self, softness: float) -> Self:
        """A step that bends the log-odds, and keeps those of 0 where they are."""
        before = self.before - self.after / self.slope
        return self._replace(before=before, after=np.zeros(len(before)), softness=max(self.softness, softness))

    def then_rescaling(self, step: Floats) -> Self:
        slope, floor, scale = step[:3].tolist()
        is_line = scale == np.inf and floor >= HUGE / max(slope, 1)
        return (self if is_line else self.then_bend(_SMOOTH)).then_line(slope, step[3:])

    def then_isotonic(self, calibration: IsotonicMap) -> Self:
        """With two classes, it bends about the point where the probability equals the prior."""
        pivot, level = np.zeros((2, len(self.before)))
        if len(calibration.curves) == 1:
            margins, probabilities = calibration.curves[0]
            probability = np.clip(calibration.priors[1], probabilities[0], probabilities[-1]).clip(_EDGE, 1 - _EDGE)
            pivot[1] = np.interp(probability, probabilities, margins)
            level[1] = np.log(probability / (1 - probability))
        bent = self.then_line(1, calibration.offsets - pivot).then_bend(_STEPPED)
        return bent.then_line(1, level)._replace(most_damping=np.inf)


def _answering(estimator: Any) -> Any:
    """The estimator behind a frozen one or a fitted search."""
    estimator = unfrozen(estimator)
    return _answering(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def _inner_of(wrapper: Any, parameters: Any) -> Any:
    """The model or wrapper of ours that gives this wrapper its scores."""
    inner = _answering(parameters.estimator)
    if isinstance(inner, Estimator) and hasattr(inner, "explain") and predictor_getter(inner) == inner._predictor:
        return inner
    cause = f"its estimator is a {type(inner).__name__}. Wrap a model such as ScorecardClassifier or NaiveBayes."
    if isinstance(inner, Pipeline):
        cause = (
            "its estimator is a Pipeline, whose last step does not see the columns of X. "
            f"Make the {type(wrapper).__name__} the last step of the pipeline, and explain the transformed rows."
        )
    elif inner is None:
        cause = "it has no estimator: the one column of X is all the evidence."
    raise TypeError(f"{type(wrapper).__name__} can explain only the scores of a bayesfast model, but {cause}")


class WrapperExplainer:
    """The model's explainer, and the steps of the wrappers round it. Those take the model's scores as their rows."""

    def __init__(self, wrapper: Any, parameters: Any) -> None:
        layers = [parameters]
        self._inner = model = _inner_of(wrapper, parameters)
        self._inner_predictor = model._predictor()
        while not isinstance(model, PosteriorClassifier):
            layers.append(model._fitted_state().usable_parameters)
            model = _inner_of(wrapper, layers[-1])
        self._model = model._explainer()
        classes = self._model.classes
        posterior = plain = replace(predictor_of_scores(np.empty((0, len(classes)))), labels=classes)
        curve = Curve(*np.zeros((2, len(classes))))
        for layer in reversed(layers):
            n_earlier_steps = len(posterior.rescalings)
            posterior = layer.posterior(posterior)
            if isinstance(calibration := getattr(layer, "calibration", None), IsotonicMap):
                curve, n_earlier_steps = curve.then_isotonic(calibration), 0
            for step in posterior.rescalings[n_earlier_steps:]:
                curve = curve.then_rescaling(step)
        self._posterior = None if posterior is plain else posterior
        self._curve = (np.array([curve.before, curve.after]), curve.slope, curve.softness, curve.most_damping)
        self._at_threshold = parameters.at_threshold(posterior) if hasattr(parameters, "at_threshold") else None
        if wrapper._decision == "least_risk":
            self._loss: Loss = parameters.costs
            self._column_costs = list(self._loss.column_costs)
            self._finisher = plain.scorer
            numbered = replace(plain, labels=np.arange(len(self._loss.actions)), loss=self._loss.matrix)
            self._least_risk = numbered.plan_for("least_risk")

    @classmethod
    def of(cls, wrapper: Any) -> WrapperExplainer:
        """Made on first use, and again if a user has assigned to an attribute of `estimator_`."""
        cached: WrapperExplainer | None = wrapper._state.predictors.get("explainer")
        if cached is None or cached._inner._predictor() is not cached._inner_predictor:
            state = wrapper._fitted_state()
            cached = state.predictors["explainer"] = cls(wrapper, state.usable_parameters)
        return cached

    def explain(self, X: Data, target: Any, versus: Any, loss: Loss | None = None, actions: Any = None) -> Explanation:
        """A rule with a loss gives the one in force, and the position of each row's action in it."""
        aim = None
        if loss is not None:
            row_costs = [(action, k, np.ascontiguousarray(costs, np.float64)) for action, k, costs in loss.row_costs]
            aim = (actions.astype(np.intp), np.ascontiguousarray(loss.matrix, np.float64), row_costs)
        explanation: Explanation = self._model.read(X).run_checked(
            lambda rows: self._explained(rows, target, versus, aim)
        )
        return explanation

    def explain_record(self, X: Data, target: Any, versus: Any) -> Explanation | None:
        """For one dict under a rule's own loss, which takes its action from the same scores. None for any other X."""
        record = X[0] if type(X) is list and len(X) == 1 else X
        if type(record) is not dict or (rows := self._model.few_records(record)) is None:
            return None
        plan, matrix = self._least_risk, np.array(self._loss.matrix, np.float64, order="C")
        if self._column_costs:
            if (with_costs := plan.with_costs_of(record, self._column_costs)) is None:
                return None
            plan = with_costs
            for action, k, name in self._column_costs:
                matrix[action, k] = record[name]
        own = rows.scores if self._posterior is None else self._posterior.run(rows.scores, "scores")
        actions = self._finisher.score_plain(own, plan, False)
        return None if actions is None else self._explained(rows, target, versus, (actions, matrix, ()), own)

    def _explained(self, rows: Any, target: Any, versus: Any, aim: Any, known: Floats | None = None) -> Explanation:
        """`aim` is the rest of the arguments of `choose_for_actions`. `known` is the wrapper's scores of one block."""
        posterior, at_threshold = self._posterior, self._at_threshold
        terms = np.empty((2, rows.n_rows))
        infinite_rows: list[tuple[int, float]] = []

        def choose(scores: Floats, pair: ClassPair, start: int) -> None:
            own = scores if posterior is None else posterior.run(scores, "scores") if known is None else known
            if aim is not None:
                choose_for_actions(own, pair, start, *aim)
            choose_likeliest(own if at_threshold is None else at_threshold.run(scores, "scores"), pair, start)
            if posterior is not None:
                infinite_rows.extend(calibration_terms(scores, own, pair, start, *self._curve, terms))

        parts, pair = self._model.split(rows, target, versus, choose)
        if posterior is not None:
            parts.scale(terms)
            for row, log_odds in infinite_rows:
                _match_infinities(parts, row, log_odds)
        return Explanation(parts, pair, self._model.classes)


def _match_infinities(parts: Contributions, row: int, log_odds: float) -> None:
    """Make a row add up to the wrapper's log-odds, where those or the model's are infinite.

    Calibration takes back a model's certainty. A cell that was decisive alone then just outweighs all the others.
    """
    values = parts.values[row]
    is_finite = np.isfinite(values)
    if np.isfinite(log_odds):
        values[~is_finite] = np.sign(values[~is_finite]) * (abs(log_odds) + np.abs(values[is_finite]).sum() + 1)
        parts.baseline[row] = log_odds - values.sum()
    else:
        parts.baseline[row] = log_odds if is_finite.all() else 0
