"""Any classifier's scores as a `Predictor`, so that one finishing step applies every rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from bayesfast._core.estimator import Estimator
from bayesfast._input.numeric import NumericReader, NumericRows
from bayesfast._kernels.score import precomputed
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._labelled_costs import as_floats
from bayesfast.decision._rows import in_memory, score_in_blocks

# Stands for infinite log-odds wherever arithmetic on them must stay finite.
HUGE = 1e300
# Calibration treats scores closer than this as ties, since a slope that separated them would overflow.
TINY = float(np.finfo(np.float64).smallest_normal)
_BEYOND_FINITE = 1.25


def finite_limit(scores: Floats) -> float:
    """What infinite scores count as in calibration: a little more than the largest finite ones."""
    return _BEYOND_FINITE * (float(np.abs(scores[np.abs(scores) < HUGE]).max(initial=0)) or 1.0)


def unfrozen(estimator: Any) -> Any:
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    return estimator


def final_model(estimator: Any) -> Any:
    """The model that gives the answers of a frozen estimator, a pipeline or a fitted search."""
    estimator = unfrozen(estimator)
    if isinstance(estimator, Pipeline):
        return final_model(estimator[-1])
    return final_model(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


@dataclass(frozen=True)
class _ComputedScores:
    compute: Callable[[Data], Floats]
    n_classes: int
    takes_plain_arrays: bool = False

    def read(self, X: Data) -> NumericRows:
        scores = as_floats(self.compute(X))
        if scores.ndim != 2 or scores.shape[1] != self.n_classes:
            raise ValueError(
                f"The estimator gave scores of shape {scores.shape} for {self.n_classes} classes. "
                "It must give one for each."
            )
        if scores.size and not scores.max() < np.inf:
            raise ValueError(
                f"The estimator gave NaN or infinity for row {np.argwhere(~(scores < np.inf))[0, 0]} of X. "
                "Check its fit."
            )
        return NumericRows(NumericReader("the estimator"), scores, *scores.shape)


def predictor_of_function(compute: Callable[[Data], Floats], classes: Array) -> Predictor:
    """A predictor whose scores are `compute(X)`: log-posteriors, up to a constant in each row."""
    return Predictor(_ComputedScores(compute, len(classes)), precomputed.PrecomputedScorer(len(classes)), classes)


def top_classes(predictor: Predictor, X: Data, k: int) -> tuple[Array, Floats]:
    """`predictor.top`, also where a function computes the scores of all the rows that it is given."""
    if not isinstance(predictor.reader, _ComputedScores):
        return predictor.top(X, k)
    parts = score_in_blocks(lambda rows: predictor.top(rows, k), in_memory(X), len(predictor.labels))
    labels, probabilities = zip(*parts, strict=True)
    return np.concatenate(labels), np.concatenate(probabilities)


def has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "predict_log_proba")


def _is_ours(estimator: Any, method: str) -> bool:
    return getattr(type(estimator), method, print).__module__.startswith("bayesfast.")


def _can_use_log_proba(estimator: Any) -> bool:
    """Whether it has `predict_log_proba`. Ours does not count if a subclass overrides only `predict_proba`."""
    model = final_model(estimator)
    is_bypassed = _is_ours(model, "predict_log_proba") and not _is_ours(model, "predict_proba")
    return hasattr(estimator, "predict_log_proba") and not is_bypassed


def _foreign_scores(estimator: Any, X: Data, has_logs: bool) -> Floats:
    with np.errstate(divide="ignore"):
        if has_logs:
            return estimator.predict_log_proba(X)
        if hasattr(estimator, "predict_proba"):
            return np.log(as_floats(estimator.predict_proba(X)))
    scores = np.clip(as_floats(estimator.decision_function(X)), -HUGE, HUGE)
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def predictor_getter(estimator: Any) -> Callable[[], Predictor]:
    """A function that gives the fitted estimator's current predictor. Ours score inside their own kernels."""
    estimator = unfrozen(estimator)
    overridden = not (_is_ours(estimator, "predict_proba") and _is_ours(estimator, "predict_log_proba"))
    if isinstance(estimator, Estimator) and not overridden and has_probabilities(estimator):
        return estimator._predictor
    has_logs = _can_use_log_proba(estimator)
    predictor = predictor_of_function(lambda X: _foreign_scores(estimator, X, has_logs), np.asarray(estimator.classes_))
    return lambda: predictor


def posterior_of(estimator: Any) -> Predictor:
    return replace(predictor_getter(estimator)(), single_precision=False)


def predictor_of_scores(scores: Floats) -> Predictor:
    """A predictor whose input is the scores themselves, and whose labels are positions."""
    reader = NumericReader("the estimator", n_columns=scores.shape[1])
    return Predictor(reader, precomputed.PrecomputedScorer(scores.shape[1]), np.arange(scores.shape[1], dtype=np.int32))


def margins(scores: Floats) -> Floats:
    """Each class's score minus its best rival's. With two classes, that is its log-odds."""
    best, runner_up = np.partition(scores, -2, axis=1)[:, :-3:-1].T[:, :, None]
    return scores - np.where(scores == best, runner_up, best)


def priors_of(model: Any) -> Floats | None:
    """The priors that a fitted model's posteriors assume, or None if it does not expose them."""
    model = final_model(model)
    if isinstance(model, Estimator):
        return model._assumed_priors()
    if type(model).__name__ == "ComplementNB":
        return np.full(len(model.classes_), 1 / len(model.classes_))
    if hasattr(model, "class_log_prior_"):
        priors = np.exp(model.class_log_prior_)
    else:
        priors = getattr(model, "priors_", getattr(model, "class_prior_", None))
    return None if priors is None else np.asarray(priors, np.float64) / np.sum(priors, dtype=np.float64)


def chosen_priors_of(model: Any) -> Floats | None:
    """A fitted model's priors if its user chose them, and None if they come from its rows or by default."""
    model = final_model(model)
    if isinstance(model, Estimator):
        return model._chosen_priors()
    if type(model).__name__ == "ComplementNB":  # whose posterior ignores them
        return None
    priors = getattr(model, "priors", getattr(model, "class_prior", None))
    were_listed = priors is not None and not isinstance(priors, str)
    return priors_of(model) if were_listed or not getattr(model, "fit_prior", True) else None
