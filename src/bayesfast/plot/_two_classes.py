"""A model's scores for the plots that set a positive class against a negative one."""

from typing import Any

import numpy as np

from bayesfast._input.labels import require_same_length, show_labels
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._scores import final_model, has_probabilities, posterior_of
from bayesfast.decision._wrapper import codes_among
from bayesfast.metrics._ranking import positive_code


def require_probabilities(model: Any) -> None:
    if not has_probabilities(model):
        raise TypeError(
            f"This plot needs a classifier with predict_proba, which this {type(model).__name__} lacks. "
            "If it has decision_function, wrap it in CalibratedClassifier."
        )


def positive_class(model: Any, pos_label: Any) -> int:
    """Its position among the model's classes. A rule that was told which one is positive need not be told again."""
    classes = np.asarray(model.classes_)
    if len(classes) != 2:
        raise ValueError(
            f"This plot needs two classes, but the model has {show_labels(classes)}. Compare one with the rest."
        )
    return positive_code(classes, getattr(final_model(model), "pos_label_", None) if pos_label is None else pos_label)


def labels_and_log_odds(model: Any, X: Data, y: Data, pos_label: Any) -> tuple[Array, Floats]:
    """Which rows are positive, and the model's log-odds for that."""
    predictor = posterior_of(model)
    positive = positive_class(model, pos_label)
    log_odds = predictor.run(X, "log_odds")
    is_positive = codes_among(predictor.labels, y) == positive
    require_same_length(X=len(log_odds), y=len(is_positive))
    return is_positive, log_odds if positive else -log_odds
