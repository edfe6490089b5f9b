"""The estimator inside a wrapper: what it may be, and how a frozen one is kept."""

import copy
from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from bayesfast._core.estimator import Estimator
from bayesfast.decision._scores import unfrozen


def _rule_within(value: Any) -> Any:
    """The decision rule that gives this estimator's answers, looking inside pipelines and searches, or None."""
    value = unfrozen(value)
    if isinstance(value, Estimator) and value._is_rule:
        return value
    if isinstance(value, Pipeline):
        parts = [step for _, step in value.steps[-1:]]
    elif isinstance(value, Mapping):  # a search's grid
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif isinstance(value, BaseEstimator):
        parts = [
            getattr(value, name, None) for name in ("estimator", "best_estimator_", "param_grid", "param_distributions")
        ]
    else:
        return None
    return next((rule for rule in map(_rule_within, parts) if rule is not None), None)


def refuse_inner_rule(wrapper: str, estimator: Any) -> None:
    if (rule := _rule_within(estimator)) is not None:
        name = type(rule).__name__
        raise ValueError(
            f"{wrapper} cannot wrap the rule {name}: it would use only the probabilities, and drop that rule's "
            f"decisions. Give {wrapper} the rule's own estimator. A CalibratedClassifier goes inside a rule."
        )


def snapshot(estimator: Any) -> Any:
    """The estimator, with each model of ours in it replaced by a copy that its owner's later changes cannot reach.

    A threshold or a calibration belongs to the scores that it was fitted to. A copy shares the model's state, which
    never changes, and so costs nothing.
    """
    if isinstance(estimator, FrozenEstimator):
        inner = snapshot(estimator.estimator)
        return estimator if inner is estimator.estimator else FrozenEstimator(inner)
    if isinstance(estimator, Pipeline):
        pipeline = copy.copy(estimator)
        pipeline.steps = [(name, snapshot(step)) for name, step in estimator.steps]
        return pipeline
    if hasattr(estimator, "best_estimator_"):
        search = copy.copy(estimator)
        search.best_estimator_ = snapshot(estimator.best_estimator_)
        return search
    if not isinstance(estimator, Estimator):
        return estimator
    duplicate = copy.copy(estimator)
    if duplicate._wraps_estimator and duplicate.__sklearn_is_fitted__():
        duplicate.estimator_ = snapshot(duplicate.estimator_)
    return duplicate
