"""What any fitted model, rule or pipeline decides for some rows, in the form that reports and plots count."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bayesfast._core.estimator import Estimator
from bayesfast._input.labels import read_weights, require_same_length
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._labelled_costs import require_aligned_costs
from bayesfast.decision._loss import Loss
from bayesfast.decision._rows import count_rows, in_memory, score_in_blocks
from bayesfast.decision._scores import posterior_of, unfrozen
from bayesfast.decision._wrapper import Wrapper, codes_among


def is_rule(model: Any) -> bool:
    """Whether it decides by something other than the likeliest class."""
    if isinstance(model, Estimator):
        return model._is_rule
    return isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV)


def has_own_loss(model: Any) -> bool:
    return isinstance(model, Wrapper) and model._has_loss


def last_step(model: Any, X: Data) -> tuple[Any, Data]:
    """The model that gives the answers of a frozen estimator, a pipeline or a search, and X as it reaches that."""
    model = unfrozen(model)
    if isinstance(model, Pipeline):
        return last_step(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return last_step(model.best_estimator_, X) if hasattr(model, "best_estimator_") else (model, X)


def _right_actions(costs: Loss, classes: Array, weights: Floats | None) -> Codes:
    """`Loss.right_actions`, with a cost that varies by row averaged under the weights."""
    if weights is not None:
        shares = weights / weights.sum()
        costs = replace(costs, row_costs=tuple((a, k, (shares @ by_row)[None]) for a, k, by_row in costs.row_costs))
    return costs.right_actions(classes)


class Decisions(NamedTuple):
    """Actions are given by their positions in the loss or, without one, among the classes."""

    model: Any  # this and X are from `last_step`
    X: Data
    loss: Loss | None
    actions: Codes  # of each row
    right_actions: Array  # of each class

    @classmethod
    def of(cls, model: Any, X: Data, loss: Data = None, sample_weight: Data = None) -> Self:
        check_is_fitted(unfrozen(model))
        require_aligned_costs(X, loss)
        X = in_memory(X)
        model, rows = last_step(model, X)
        classes = np.asarray(model.classes_)
        weights = read_weights(sample_weight, count_rows(X))
        if has_own_loss(model):
            costs, actions = model._decide(rows, loss)
            return cls(model, rows, costs, actions, _right_actions(costs, classes, weights))
        predicted = codes_among(classes, np.concatenate(list(score_in_blocks(model.predict, rows, len(classes)))))
        if loss is None:
            return cls(model, rows, None, predicted, np.arange(len(classes)))
        costs = Loss.read(loss, classes, per_row=True, X=X).for_rows(X)  # from X as given, before a pipeline's steps
        for *_, by_row in costs.row_costs:
            require_same_length(**{"X": len(predicted), "a cost in the loss": len(by_row)})
        right = _right_actions(costs, classes, weights)
        return cls(model, rows, costs, right[predicted], right)


def least_risk_actions(model: Any, X: Data, costs: Loss) -> Codes:
    """What `MinimumRiskClassifier` would decide around the frozen model, as positions among the actions."""
    posterior = posterior_of(model)
    numbered = costs.numbered()
    start = 0

    def decide(rows: Data) -> Codes:
        nonlocal start
        positions = np.arange(start, start := start + count_rows(rows))
        return numbered.take(positions).applied_to(posterior).run(rows, "least_risk")

    return np.concatenate(list(score_in_blocks(decide, X, len(posterior.labels))))
