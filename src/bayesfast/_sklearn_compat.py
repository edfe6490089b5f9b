"""scikit-learn's quirks: what the models do only because their namesakes, or tools built on them, expect it."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, Concatenate, Literal, overload

import numpy as np

from bayesfast._typing import Array, Data

# Some tools look for these in `vars(model)`, where a descriptor's value would not show.
ATTRIBUTES_IN_VARS = ("classes_", "n_features_in_", "feature_names_in_")

_is_quiet: ContextVar[bool] = ContextVar("bayesfast_quiet", default=False)


@dataclass(frozen=True)
class SklearnCompat:
    """One model's quirks. The defaults are for a model that scikit-learn lacks."""

    prior_hyperparameter: str = "priors"
    priors_subject: str = "priors"  # how an error about them begins, which scikit-learn's tests match
    unnormalised_priors: Literal["scale", "keep", "refuse", "warn and scale"] = "scale"
    scaling_warning: str = ""
    uniform_priors_are_default: bool = False  # so that they do not count as chosen by the user
    keeps_object_labels: bool = False
    float32_attributes: tuple[str, ...] = ()  # shown as float32 after float32 data
    float32_output: bool = False  # from float32 rows, after float32 data
    svd_refusal: str = ""  # of a covariance estimator
    private_hooks: tuple[str, ...] = ()  # that scikit-learn calls on a subclass, and we never do

    def as_classes(self, labels: Array) -> Array:
        """Labels with the dtype that `classes_` has."""
        return labels if self.keeps_object_labels or labels.dtype != object else np.array(labels.tolist())

    def refuse_overridden_hooks(self, subclass: type) -> None:
        own_classes = [base for base in subclass.__mro__ if not base.__module__.startswith("sklearn.")]
        for name in self.private_hooks:
            if any(name in vars(base) for base in own_classes):
                raise TypeError(
                    f"{subclass.__name__} overrides {name}, a private hook of scikit-learn's that bayesfast never "
                    "calls, so it would have no effect. Override the public methods, or subclass scikit-learn's class."
                )


GAUSSIAN_NB = SklearnCompat(
    priors_subject="Priors",
    unnormalised_priors="refuse",
    float32_attributes=("theta_", "var_", "class_prior_", "class_count_", "epsilon_"),
    float32_output=True,
    private_hooks=("_joint_log_likelihood", "_check_X", "_update_mean_variance", "_partial_fit"),
)
DISCRETE_NB = SklearnCompat(
    prior_hyperparameter="class_prior",
    unnormalised_priors="keep",
    private_hooks=(
        "_joint_log_likelihood",
        "_check_X",
        "_check_X_y",
        "_check_alpha",
        "_count",
        "_init_counters",
        "_update_class_log_prior",
        "_update_feature_log_prob",
    ),
)
CATEGORICAL_NB = replace(DISCRETE_NB, private_hooks=(*DISCRETE_NB.private_hooks, "_validate_n_categories"))
LDA = SklearnCompat(
    unnormalised_priors="warn and scale",
    scaling_warning="The priors do not sum to 1. Renormalizing them.",
    float32_attributes=("coef_", "intercept_", "means_", "priors_", "scalings_", "xbar_", "explained_variance_ratio_"),
    float32_output=True,
    svd_refusal="covariance estimator is not supported with svd solver",
    private_hooks=("_solve_lstsq", "_solve_eigen", "_solve_svd", "_predict_proba_lr"),
)
QDA = SklearnCompat(
    unnormalised_priors="keep",
    keeps_object_labels=True,
    float32_attributes=("means_", "scalings_", "rotations_"),
    svd_refusal="covariance_estimator is not supported with solver='svd'",
    private_hooks=("_decision_function", "_solve_eigen", "_solve_svd"),
)
NEAREST_CENTROID = SklearnCompat(
    unnormalised_priors="warn and scale",
    scaling_warning="The priors do not sum to 1. Normalizing such that it sums to one.",
    uniform_priors_are_default=True,
    keeps_object_labels=True,
    private_hooks=("_decision_function", "_check_euclidean_metric"),
)


class InvalidParameterError(ValueError, TypeError):
    """Both kinds of error, like scikit-learn's of this name."""


class Unavailable(AttributeError, ValueError):
    """A method that the model's hyperparameters rule out. `hasattr` says no, and calling it says why."""


class _ConditionalMethod[**Arguments, Result]:
    def __init__(self, method: Callable[Concatenate[Any, Arguments], Result], reason_method: str) -> None:
        self.method = method
        self.reason_method = reason_method

    @overload
    def __get__(self, model: None, owner: type) -> Callable[Concatenate[Any, Arguments], Result]: ...
    @overload
    def __get__(self, model: object, owner: type) -> Callable[Arguments, Result]: ...
    def __get__(self, model: object, owner: type) -> Any:
        if model is None:
            return self.method
        if reason := getattr(model, self.reason_method)():
            raise Unavailable(f"{type(model).__name__}.{self.method.__name__} is not available: {reason}")
        return self.method.__get__(model, owner)


def unless[**Arguments, Result](
    reason_method: str,
) -> Callable[[Callable[Concatenate[Any, Arguments], Result]], _ConditionalMethod[Arguments, Result]]:
    """Hide a method whenever the model's method of this name returns a reason. Meta-estimators ask `hasattr`."""
    return lambda method: _ConditionalMethod(method, reason_method)


def warn(message: str) -> None:
    """Give one of the warnings that scikit-learn gives while fitting, at the line that called the library."""
    if _is_quiet.get():
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesfast."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, UserWarning, stacklevel=level)


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence `warn` on this thread. `warnings.catch_warnings` would silence every thread."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


@functools.cache
def _stand_in_class(model_name: str) -> Any:
    from sklearn.base import BaseEstimator  # the metrics use this module, and import without scikit-learn

    return type(model_name, (BaseEstimator,), {})


def check_feature_names(model_name: str, X: Data, fitted_names: tuple[str, ...] | None) -> None:
    """Warn or raise exactly as scikit-learn does about X's column names, without touching the model."""
    from sklearn.utils.validation import validate_data

    stand_in = _stand_in_class(model_name)()
    if fitted_names is not None:
        stand_in.feature_names_in_ = np.array(fitted_names, dtype=object)
    validate_data(stand_in, X, reset=False, skip_check_array=True)
