"""Values that users assign to fitted attributes, read by their labels if they have any."""

from typing import Any

from bayesfast._input.labelled import Axis, in_order, labels_of
from bayesfast._model.fitted import Attributes

_SHARES = ("class_prior_", "priors_", "class_count_")
_AXES = {
    **dict.fromkeys([*_SHARES, "class_log_prior_", "intercept_"], ("classes",)),
    **dict.fromkeys(["xbar_", "within_class_std_dev_", "feature_all_"], ("columns",)),
    **dict.fromkeys(
        ["theta_", "var_", "means_", "centroids_", "coef_", "feature_count_", "feature_log_prob_"],
        ("classes", "columns"),
    ),
    "covariance_": ("classes", "columns", "columns"),
}


def in_model_order(name: str, value: Any, attributes: Attributes) -> Any:
    """The value without labels, in the order of the model's classes and columns."""
    if name not in _AXES or (name == "feature_log_prob_" and "n_categories_" in attributes):  # a list by column
        return value
    labels = {
        meaning: list(attributes[source]) if source in attributes else None
        for meaning, source in [("classes", "classes_"), ("columns", "feature_names_in_")]
    }
    if labels["classes"] is None and "classes" in _AXES[name] and labels_of(value) is not None:
        raise ValueError(f"The value for {name} has labels, but the model has no classes yet. Assign classes_ first.")
    if name in ("coef_", "intercept_") and len(labels["classes"] or ()) == 2:  # one row stands for both classes
        labels["classes"] = None
    axes = [Axis(meaning, labels[meaning]) for meaning in _AXES[name]]
    return in_order(value, name, *axes, ignore_zeros=name in _SHARES)
