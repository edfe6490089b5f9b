"""The action with the least expected loss."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np

from bayesfast._input.labels import read_weights, require_same_length
from bayesfast._input.options import BOOLEAN, Option, one_of
from bayesfast._scoring.predictor import Predictor
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._auto_calibration import N_FOLDS, calibration_if_needed
from bayesfast.decision._calibration import counted, fit_sigmoid
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._labelled import LossFrame, named_actions, named_classes, plain_loss, require_aligned_costs
from bayesfast.decision._loss import Loss
from bayesfast.decision._training import Training
from bayesfast.decision._wrapper import Wrapper, codes_among


class LossRule(Wrapper):
    """A rule that takes the least risk under its posterior."""

    loss: Data
    actions_: Array
    loss_: Floats

    def _decider(self, posterior: Predictor) -> Predictor:
        return self._loss(None).applied_to(posterior)

    def _loss(self, loss: Data) -> Loss:
        """The fitted loss, or another one for a single call."""
        if loss is None:
            return Loss.read(self.loss_, self.classes_, self.actions_)
        loss = plain_loss(loss)
        named = named_actions(loss)
        has_other_actions = named is not None and set(named) != set(self.actions_.tolist())
        return Loss.read(loss, self.classes_, None if has_other_actions else self.actions_, per_row=True)

    def _with_loss(self, X: Data, loss: Data) -> Predictor:
        built = self._current()
        if loss is None:
            return built.decider
        require_aligned_costs(X, loss)
        return self._loss(loss).applied_to(built.posterior)

    def _decide(self, X: Data, loss: Data) -> tuple[Loss, Codes]:
        """The loss in force, and the position of each row's action in it."""
        require_aligned_costs(X, loss)
        posterior, chosen = self._current().posterior, self._loss(loss)
        numbered = replace(chosen, actions=np.arange(len(chosen.actions), dtype=np.int32))
        return chosen, numbered.applied_to(posterior).run(X, "least_risk")

    def risk(self, X: Data, loss: Data = None) -> Floats:
        """The expected loss of each action, of shape (n_samples, n_actions), in the order of `actions_`."""
        return self._with_loss(X, loss).run(X, "risk")

    def _incurred(self, X: Data, y: Data, loss: Data) -> tuple[Floats, Codes]:
        chosen, actions = self._decide(X, loss)
        true_classes = codes_among(self.classes_, y)
        require_same_length(X=len(actions), y=len(true_classes))
        return chosen.incurred(actions, true_classes), true_classes

    def _table(self) -> TextTable | None:
        if "loss_" in self.__dict__:
            return Loss(self.actions_, self.loss_).table(self.classes_)
        try:
            loss = plain_loss(self.loss)
            rows = loss.rows if isinstance(loss, LossFrame) else loss
            classes = np.fromiter(named_classes(loss) or [f"class {k}" for k in range(len(rows[0]))], object)
            return Loss.read(loss, classes, getattr(self, "actions", None)).table(classes)
        except (ValueError, TypeError, LookupError):  # fit will say what is wrong
            return None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "loss_" and not isinstance(value, np.ndarray | list | tuple):  # it may have labels
            value = Loss.read(value, self.classes_, self.actions_).matrix
        super().__setattr__(name, value)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        table = self._table() if self.loss is not None else None
        return super().__repr__(N_CHAR_MAX) + (f"\n{table}" if table is not None and len(table.rows) <= 30 else "")


class MinimumRiskClassifier(LossRule):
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

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> rule = MinimumRiskClassifier(GaussianNB(), {"allow": {"fraud": 8}, "block": {"ok": 1}})
    >>> rule.fit([[0], [2], [3], [5]], ["ok", "ok", "fraud", "fraud"]).predict([[1], [2.2]]).tolist()
    ['allow', 'block']
    """

    calibration_: SoftmaxMap | None

    _options: ClassVar[dict[str, Option]] = {"calibrate": one_of("auto") | BOOLEAN}

    def __init__(
        self, estimator: Any, loss: Data, *, actions: Data = None, calibrate: bool | Literal["auto"] = "auto"
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.actions = actions
        self.calibrate = calibrate

    @property
    def class_prior_(self) -> Floats | None:
        """The priors that `predict_proba` assumes, or None if the estimator does not tell."""
        return super().class_prior_ if self.calibration_ is None else self.calibration_.priors

    def _learn(self, training: Training) -> dict[str, Any]:
        loss = Loss.read(self.loss, training.classes, self.actions)
        model = training.fitted()
        calibration = None
        if self.calibrate == "auto":
            calibration = calibration_if_needed(training, model)
        elif self.calibrate:
            calibration = fit_sigmoid(counted(training.out_of_fold(N_FOLDS), model), model)
        return {"estimator_": model, "calibration_": calibration, "actions_": loss.actions, "loss_": loss.matrix}

    def _posterior(self, inner: Predictor) -> Predictor:
        return inner if self.calibration_ is None else self.calibration_.applied_to(inner)

    def predict(self, X: Data, loss: Data = None) -> Array:
        """The action for each row. `loss` replaces the fitted one, and a cost in it may have a value for each row."""
        return self._with_loss(X, loss).run(X, "least_risk")

    def score(self, X: Data, y: Data, sample_weight: Data = None, loss: Data = None) -> float:
        """Minus the mean loss of the decisions, so that higher is better."""
        costs, _ = self._incurred(X, y, loss)
        return 0.0 - float(np.average(costs, weights=read_weights(sample_weight, len(costs))))
