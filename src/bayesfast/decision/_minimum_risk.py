"""The action with the least expected loss."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar

import numpy as np

from bayesfast._core.attributes import FittedAttribute, Hyperparameter
from bayesfast._core.state import FittedState
from bayesfast._input.constraints import BOOLEAN, one_of
from bayesfast._input.labels import read_weights, require_same_length
from bayesfast._records import Length, Shape
from bayesfast._scoring.predictor import Predictor
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._auto_calibration import N_FOLDS, calibration_if_needed
from bayesfast.decision._calibration import calibration_rows, fit_sigmoid
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._labelled_costs import (
    LossFrame,
    named_actions,
    named_classes,
    plain_loss,
    require_aligned_costs,
)
from bayesfast.decision._loss import Loss
from bayesfast.decision._training import TrainingSet
from bayesfast.decision._wrapper import Wrapper, WrapperParameters, codes_among


@dataclass(frozen=True)
class LossParameters(WrapperParameters):
    actions: Annotated[Array, Shape("actions", kinds="biufmMSUO"), Length("actions", distinct=True)]
    loss: Annotated[Floats, Shape("actions", "classes")]

    def decider(self, posterior: Predictor) -> Predictor:
        return Loss.read(self.loss, posterior.labels, self.actions).applied_to(posterior)


P = TypeVar("P", bound=LossParameters)


class LossRule(Wrapper[P]):
    """A rule that takes the least risk under its posterior."""

    loss = Hyperparameter()

    actions_ = FittedAttribute[Array]("actions", convert=np.array)
    loss_ = FittedAttribute[Floats]("loss", convert=lambda loss: loss)

    @loss_.on_assignment
    def _assign_loss(self, state: FittedState[None, P], loss: Data) -> FittedState[None, P]:
        return state.with_fields(loss=Loss.read(loss, state.schema.classes, state.usable_parameters.actions).matrix)

    def _loss_for(self, X: Data, loss: Data) -> tuple[Loss, Predictor]:
        """The fitted loss or another one for a single call, and the posterior that it applies to."""
        state = self._fitted_state()
        parameters = state.usable_parameters
        classes = state.schema.classes
        if loss is None:
            return Loss(parameters.actions, parameters.loss), self._predictor_of(state)
        require_aligned_costs(X, loss)
        loss = plain_loss(loss)
        named = named_actions(loss)
        has_other_actions = named is not None and set(named) != set(parameters.actions.tolist())
        chosen = Loss.read(loss, classes, None if has_other_actions else parameters.actions, per_row=True)
        return chosen, self._predictor_of(state)

    def _decider_for(self, X: Data, loss: Data) -> Predictor:
        if loss is None:
            return self._predictors().decider
        chosen, posterior = self._loss_for(X, loss)
        return chosen.applied_to(posterior)

    def _decide(self, X: Data, loss: Data) -> tuple[Loss, Codes]:
        """The loss in force, and the position of each row's action in it."""
        chosen, posterior = self._loss_for(X, loss)
        numbered = replace(chosen, actions=np.arange(len(chosen.actions), dtype=np.int32))
        return chosen, numbered.applied_to(posterior).run(X, "least_risk")

    def risk(self, X: Data, loss: Data = None) -> Floats:
        """The expected loss of each action.

        Parameters
        ----------
        X : whatever the estimator takes
        loss : mapping, frame or array-like, optional
            In place of the fitted one. A cost in it may have a value for each row.

        Returns
        -------
        ndarray of shape (n_samples, n_actions)
            With columns in the order of `actions_`.
        """
        return self._decider_for(X, loss).run(X, "risk")

    def _incurred(self, X: Data, y: Data, loss: Data) -> tuple[Floats, Codes]:
        chosen, actions = self._decide(X, loss)
        true_classes = codes_among(self.classes_, y)
        require_same_length(X=len(actions), y=len(true_classes))
        return chosen.incurred(actions, true_classes), true_classes

    def _table(self) -> TextTable | None:
        if hasattr(self, "loss_"):
            return Loss(self.actions_, self.loss_).table(self.classes_)
        try:
            loss = plain_loss(self.loss)
            rows = loss.rows if isinstance(loss, LossFrame) else loss
            classes = np.fromiter(named_classes(loss) or [f"class {k}" for k in range(len(rows[0]))], object)
            return Loss.read(loss, classes, getattr(self, "actions", None)).table(classes)
        except (ValueError, TypeError, LookupError):  # fit will say what is wrong
            return None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        table = self._table() if self.loss is not None else None
        return super().__repr__(N_CHAR_MAX) + (f"\n{table}" if table is not None and len(table.rows) <= 30 else "")


@dataclass(frozen=True)
class MinimumRiskParameters(LossParameters, record="minimum_risk_parameters"):
    calibration: SoftmaxMap | None

    def posterior(self, inner: Predictor) -> Predictor:
        return inner if self.calibration is None else self.calibration.applied_to(inner)

    @property
    def assumed_priors(self) -> Floats | None:
        return super().assumed_priors if self.calibration is None else self.calibration.priors


class MinimumRiskClassifier(LossRule[MinimumRiskParameters]):
    """Take the action whose expected loss is least. Ties go to the first action.

    Parameters
    ----------
    estimator : classifier with probabilities
        It is cloned and fitted; wrap a fitted one in `sklearn.frozen.FrozenEstimator` to keep it.
    loss : mapping, frame or array-like
        `{action: {true class: cost}}`, a frame with a row for each action and a column for each class, which is
        read by its labels, or an array indexed [action, true class]. With two classes a missing cost is 0; with
        more, only an action's cost on its own class may be left out.
    actions : list, optional
        The names of an array's rows. By default they are the classes.
    calibrate : "auto" or bool, default="auto"
        "auto" calibrates a generative model of bayesfast's, bare or at the end of a pipeline, if its out-of-fold
        scores are clearly miscalibrated. It leaves a frozen model alone. True calibrates any estimator, as
        `CalibratedClassifier` does by default. False trusts the estimator's probabilities: the textbook rule.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
    loss_ : ndarray of shape (n_actions, n_classes)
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
        self, estimator: Any, loss: Data, *, actions: Data = None, calibrate: bool | Literal["auto"] = "auto"
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.actions = actions
        self.calibrate = calibrate

    def _learn(self, training: TrainingSet) -> MinimumRiskParameters:
        loss = Loss.read(self.loss, training.classes, self.actions)
        model = training.fit_estimator()
        calibration = None
        if self.calibrate == "auto":
            calibration = calibration_if_needed(training, model)
        elif self.calibrate:
            calibration = fit_sigmoid(calibration_rows(training.out_of_fold(N_FOLDS), model), model)
        return MinimumRiskParameters(model, loss.actions, loss.matrix, calibration)

    def predict(self, X: Data, loss: Data = None) -> Array:
        """The action of least risk for each row.

        Parameters
        ----------
        X, loss
            As in `risk`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._decider_for(X, loss).run(X, "least_risk")

    def score(self, X: Data, y: Data, sample_weight: Data = None, loss: Data = None) -> float:
        """Minus the mean loss of the decisions, so that higher is better.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        loss
            As in `risk`.

        Returns
        -------
        float
        """
        costs, _ = self._incurred(X, y, loss)
        return 0.0 - float(np.average(costs, weights=read_weights(sample_weight, len(costs))))
