"""The action with the least expected loss."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from bayesfast._core.attributes import FittedAttribute, Hyperparameter
from bayesfast._core.explanation import Explanation
from bayesfast._core.state import FittedState
from bayesfast._input.constraints import BOOLEAN, one_of
from bayesfast._input.labels import read_weights, require_same_length
from bayesfast._input.priors import normalised
from bayesfast._records import ClassWeights
from bayesfast._scoring.predictor import Predictor
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats, Output
from bayesfast.decision._auto_calibration import N_FOLDS, calibration_if_needed
from bayesfast.decision._calibration import calibration_rows, fit_sigmoid
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._capacity import actions_within, read_capacity
from bayesfast.decision._deciders import decider_of
from bayesfast.decision._explanations import WrapperExplainer
from bayesfast.decision._given_priors import GivenPriorParameters, GivenPriorWrapper
from bayesfast.decision._labelled_costs import (
    LossFrame,
    named_actions,
    named_classes,
    plain_loss,
    require_aligned_costs,
)
from bayesfast.decision._loss import Actions, Loss, LossMatrix
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import final_model
from bayesfast.decision._training import TrainingSet
from bayesfast.decision._wrapper import Decider, Wrapper, WrapperParameters, codes_among


@dataclass(frozen=True)
class LossParameters(WrapperParameters):
    actions: Actions
    loss: LossMatrix
    column_costs: tuple[tuple[int, int, str], ...] = field(default=(), kw_only=True)  # as in `Loss`

    def check(self) -> None:
        self.costs.check()

    @property
    def costs(self) -> Loss:
        return Loss(self.actions, self.loss, column_costs=self.column_costs)

    @property
    def shown_loss(self) -> Array:
        return self.costs.as_array()

    def decider(self, posterior: Predictor) -> Decider:
        checked = Loss.read(self.loss, posterior.labels, self.actions)
        return decider_of(replace(checked, column_costs=self.column_costs), posterior)


class LossRule[P: LossParameters](Wrapper[P]):
    """A rule that takes the least risk under its posterior."""

    loss = Hyperparameter()

    actions_ = FittedAttribute[Array]("actions", convert=np.array)
    loss_ = FittedAttribute[Array]("shown_loss", convert=lambda loss: loss)

    _decision = "least_risk"

    @loss_.on_assignment
    def _assign_loss(self, state: FittedState[None, P], loss: Data) -> FittedState[None, P]:
        costs = Loss.read(loss, state.schema.classes, state.usable_parameters.actions)
        return state.with_fields(loss=costs.matrix, column_costs=costs.column_costs)

    @property
    def _has_loss(self) -> bool:
        return True

    def _loss_for(self, X: Data, loss: Data) -> tuple[Loss, Predictor]:
        """The fitted loss or another one for a single call, with the costs of X's rows, and the posterior.

        X is `in_memory`.
        """
        state = self._fitted_state()
        parameters = state.usable_parameters
        classes = state.schema.classes
        if loss is None:
            return parameters.costs.for_rows(X), self._predictor_of(state)
        require_aligned_costs(X, loss)
        loss = plain_loss(loss)
        named = named_actions(loss)
        has_other_actions = named is not None and set(named) != set(parameters.actions.tolist())
        chosen = Loss.read(loss, classes, None if has_other_actions else parameters.actions, per_row=True, X=X)
        return chosen.for_rows(X), self._predictor_of(state)

    def _run(self, X: Data, loss: Data, output: Output) -> Array:
        if loss is None:
            return self._predictors().decider.run(X, output)
        X = in_memory(X)
        chosen, posterior = self._loss_for(X, loss)
        return chosen.applied_to(posterior).run(X, output)

    def _decide(self, X: Data, loss: Data, capacity: Data = None) -> tuple[Loss, Codes]:
        """The loss in force, with the costs of X's rows, and the position of each row's action in it."""
        X = in_memory(X)
        chosen, posterior = self._loss_for(X, loss)
        if (limit := read_capacity(capacity, chosen.actions)) is not None:
            return chosen, actions_within(limit, chosen, posterior, X)
        return chosen, chosen.numbered().applied_to(posterior).run(X, "least_risk")

    def risk(self, X: Data, loss: Data = None) -> Floats:
        """The expected loss of each action.

        Parameters
        ----------
        X : whatever the estimator takes
        loss : mapping, frame or array-like, optional
            In place of the fitted one. A cost in it may name a column, or have a value for each row.

        Returns
        -------
        ndarray of shape (n_samples, n_actions)
            With columns in the order of `actions_`.
        """
        return self._run(X, loss, "risk")

    def explain(
        self, X: Data, target: Any = None, versus: Any = None, *, loss: Data = None, capacity: Data = None
    ) -> Explanation:
        """Why each row gets its action: its log-odds, as `predict_log_proba` has them, split among its parts.

        The estimator must be a model of bayesfast's. Calibration scales a row's contributions by one positive factor,
        and the rest goes to the baseline.

        Parameters
        ----------
        X : whatever the estimator takes
        target, versus : label or array-like of shape (n_samples,), optional
            Classes, not actions. By default, the one that most favours the row's action over the next best, and the
            one that most favours the next best. With a `target`, the default `versus` is the likeliest other class.
        loss, capacity
            As in `MinimumRiskClassifier.predict`, so that the actions explained are those that were taken.

        Returns
        -------
        Explanation
        """
        explainer = WrapperExplainer.of(self)
        if loss is None and capacity is None and (explanation := explainer.explain_record(X, target, versus)):
            return explanation
        X = in_memory(X)
        return explainer.explain(X, target, versus, *self._decide(X, loss, capacity))

    def _incurred(self, X: Data, y: Data, loss: Data, capacity: Data = None) -> tuple[Floats, Codes]:
        chosen, actions = self._decide(X, loss, capacity)
        true_classes = codes_among(self.classes_, y)
        require_same_length(X=len(actions), y=len(true_classes))
        return chosen.incurred(actions, true_classes), true_classes

    def _table(self) -> TextTable | None:
        if hasattr(self, "loss_"):
            return self._fitted_state().usable_parameters.costs.table(self.classes_)
        try:
            loss = plain_loss(self.loss)
            rows = loss.rows if isinstance(loss, LossFrame) else loss
            classes = np.fromiter(named_classes(loss) or [f"class {k}" for k in range(len(rows[0]))], object)
            return Loss.read(loss, classes, getattr(self, "actions", None)).table(classes)
        except ValueError, TypeError, LookupError:  # fit will say what is wrong
            return None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        table = self._table() if self.loss is not None else None
        return super().__repr__(N_CHAR_MAX) + (f"\n{table}" if table is not None and len(table.rows) <= 30 else "")


@dataclass(frozen=True)
class MinimumRiskParameters(LossParameters, GivenPriorParameters, record="minimum_risk_parameters"):
    calibration: SoftmaxMap | None
    training_shares: ClassWeights | None = None  # the priors of an estimator that does not tell them

    def fitted_posterior(self, inner: Predictor) -> Predictor:
        return inner if self.calibration is None else self.calibration.applied_to(inner)

    @property
    def fitted_priors(self) -> Floats | None:
        if self.calibration is not None:
            return self.calibration.priors
        told = super().fitted_priors
        return self.training_shares if told is None else told


def _training_shares(training: TrainingSet, model: Any) -> Floats | None:
    """The classes' shares of the rows that the model learnt from, unless it learnt from others or reweighted them."""
    if training.is_frozen or getattr(final_model(model), "class_weight", None) is not None:
        return None
    is_weighted = any(name.endswith("sample_weight") for name in training.metadata.for_estimator)
    return normalised((training if is_weighted else replace(training, weights=None)).class_weights())


class MinimumRiskClassifier(LossRule[MinimumRiskParameters], GivenPriorWrapper[MinimumRiskParameters]):
    """Take the action whose expected loss is least. Ties go to the first action.

    Parameters
    ----------
    estimator : classifier with probabilities
        It is cloned and fitted; wrap a fitted one in `sklearn.frozen.FrozenEstimator` to keep it.
    loss : mapping, frame or array-like
        `{action: {true class: cost}}`, a frame with a row for each action and a column for each class, which is
        read by its labels, or an array indexed [action, true class]. With two classes a missing cost is 0; with
        more, only an action's cost on its own class may be left out. A cost may be the name of a column of X.
    actions : list, optional
        The names of an array's rows. By default they are the classes.
    calibrate : "auto" or bool, default="auto"
        "auto" calibrates a generative model of bayesfast's, bare or at the end of a pipeline, if its out-of-fold
        scores are clearly miscalibrated. It leaves a frozen model alone. True calibrates any estimator, as
        `CalibratedClassifier` does by default. False trusts the estimator's probabilities: the textbook rule.
    priors : array-like of shape (n_classes,) or mapping, optional
        The classes' shares where the model will be used. As in `with_priors`, they replace the fitted ones.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
    loss_ : ndarray of shape (n_actions, n_classes)
        Of objects, if costs name columns.
    estimator_ : the fitted estimator, uncalibrated
    calibration_ : object or None
        The calibration that `predict_proba`, `risk` and `predict` apply, or None if there is none. Its fields, such
        as `slope`, are the attributes of `CalibratedClassifier`.

    References
    ----------
    Duda, Hart and Stork (2001), "Pattern classification", 2nd edition, section 2.2.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> rule = MinimumRiskClassifier(GaussianNB(), {"allow": {"fraud": 8}, "block": {"ok": 1}})
    >>> rule.fit([[0], [2], [3], [5]], ["ok", "ok", "fraud", "fraud"]).predict([[1], [2.2]]).tolist()
    ['allow', 'block']
    """

    actions = Hyperparameter()
    calibrate = Hyperparameter(one_of("auto") | BOOLEAN)

    calibration_ = FittedAttribute[SoftmaxMap | None]("calibration", convert=lambda given: given, may_be_none=True)

    def __init__(
        self,
        estimator: Any,
        loss: Data,
        *,
        actions: Data = None,
        calibrate: bool | Literal["auto"] = "auto",
        priors: Data = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.actions = actions
        self.calibrate = calibrate
        self.priors = priors

    def _learn(self, training: TrainingSet) -> MinimumRiskParameters:
        loss = Loss.read(self.loss, training.classes, self.actions, X=training.X)
        loss.check_columns(training.X)
        priors = self._read_priors(training.classes)
        model = training.fit_estimator()
        calibration = None
        if self.calibrate == "auto":
            calibration = calibration_if_needed(training, model)
        elif self.calibrate:
            calibration = fit_sigmoid(calibration_rows(training.out_of_fold(N_FOLDS), model), model)
        return MinimumRiskParameters(
            model,
            loss.actions,
            loss.matrix,
            calibration,
            _training_shares(training, model),
            column_costs=loss.column_costs,
            given_priors=priors,
        )

    def predict(self, X: Data, loss: Data = None, capacity: Data = None) -> Array:
        """The action of least risk for each row.

        Parameters
        ----------
        X, loss
            As in `risk`.
        capacity : mapping, optional
            `{action: n}` gives that action to at most n rows of X, at the least total risk. It goes to the rows where
            it saves the most over their next best action, which the others take. Earlier rows win ties.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if capacity is not None:
            chosen, actions = self._decide(X, loss, capacity)
            return chosen.actions.take(actions)
        if loss is None:
            return self._predictors().decider.run(X, "least_risk")
        return self._run(X, loss, "least_risk")

    def score(self, X: Data, y: Data, sample_weight: Data = None, loss: Data = None, capacity: Data = None) -> float:
        """Minus the mean loss of the decisions, so that higher is better.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        loss, capacity
            As in `predict`.

        Returns
        -------
        float
        """
        costs, _ = self._incurred(X, y, loss, capacity)
        return 0.0 - float(np.average(costs, weights=read_weights(sample_weight, len(costs))))
