"""The action with the least expected loss."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesfast._input.labels import read_weights, require_same_length
from bayesfast._scoring.predictor import Predictor
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._loss import Loss, as_mapping
from bayesfast.decision._wrapper import Training, Wrapper, codes_among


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
        loss = as_mapping(loss)
        has_other_actions = isinstance(loss, Mapping) and set(loss) != set(self.actions_.tolist())
        return Loss.read(loss, self.classes_, None if has_other_actions else self.actions_, per_row=True)

    def _with_loss(self, loss: Data) -> Predictor:
        built = self._current()
        return built.decider if loss is None else self._loss(loss).applied_to(built.posterior)

    def _decide(self, X: Data, loss: Data) -> tuple[Loss, Codes]:
        """The loss in force, and the position of each row's action in it."""
        posterior, chosen = self._current().posterior, self._loss(loss)
        numbered = replace(chosen, actions=np.arange(len(chosen.actions), dtype=np.int32))
        return chosen, numbered.applied_to(posterior).run(X, "least_risk")

    def risk(self, X: Data, loss: Data = None) -> Floats:
        """The expected loss of each action, of shape (n_samples, n_actions), in the order of `actions_`."""
        return self._with_loss(loss).run(X, "risk")

    def _incurred(self, X: Data, y: Data, loss: Data) -> tuple[Floats, Codes]:
        chosen, actions = self._decide(X, loss)
        true_classes = codes_among(self.classes_, y)
        require_same_length(X=len(actions), y=len(true_classes))
        return chosen.incurred(actions, true_classes), true_classes

    def _table(self) -> TextTable | None:
        if "loss_" in self.__dict__:
            return Loss(self.actions_, self.loss_).table(self.classes_)
        try:
            loss = as_mapping(self.loss)
            if isinstance(loss, Mapping):
                names = [label for costs in loss.values() for label in costs]
                classes = np.fromiter(dict.fromkeys(names), object)
            else:
                classes = np.array([f"class {k}" for k in range(len(loss[0]))])
            return Loss.read(loss, classes, getattr(self, "actions", None)).table(classes)
        except (ValueError, TypeError, LookupError):  # fit will say what is wrong
            return None

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        table = self._table() if self.loss is not None else None
        return super().__repr__(N_CHAR_MAX) + (f"\n{table}" if table is not None and len(table.rows) <= 30 else "")


class MinimumRiskClassifier(LossRule):
    """Take the action whose expected loss is least. Ties go to the first action.

    Parameters
    ----------
    estimator : classifier with probabilities
        It is cloned and fitted; wrap a fitted one in `sklearn.frozen.FrozenEstimator` to keep it.
    loss : mapping or array-like
        `{action: {true class: cost}}`, or an array indexed [action, true class]. With two classes a missing
        cost is 0; with more, only an action's cost on its own class may be left out.
    actions : list, optional
        The names of an array's rows. By default they are the classes.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
    loss_ : ndarray of shape (n_actions, n_classes)
    estimator_ : the fitted estimator

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> rule = MinimumRiskClassifier(GaussianNB(), {"allow": {"fraud": 8}, "block": {"ok": 1}})
    >>> rule.fit([[0], [2], [3], [5]], ["ok", "ok", "fraud", "fraud"]).predict([[1], [2.2]]).tolist()
    ['allow', 'block']
    """

    def __init__(self, estimator: Any, loss: Data, *, actions: Data = None) -> None:
        self.estimator = estimator
        self.loss = loss
        self.actions = actions

    def _learn(self, training: Training) -> dict[str, Any]:
        loss = Loss.read(self.loss, training.classes, self.actions)
        return {"estimator_": training.fitted(), "actions_": loss.actions, "loss_": loss.matrix}

    def predict(self, X: Data, loss: Data = None) -> Array:
        """The action for each row. `loss` replaces the fitted one, and a cost in it may have a value for each row."""
        return self._with_loss(loss).run(X, "least_risk")

    def score(self, X: Data, y: Data, sample_weight: Data = None, loss: Data = None) -> float:
        """Minus the mean loss of the decisions, so that higher is better."""
        costs, _ = self._incurred(X, y, loss)
        return 0.0 - float(np.average(costs, weights=read_weights(sample_weight, len(costs))))
