"""What the naive Bayes models of counts and categories share: smoothing and priors."""

from typing import Any

import numpy as np

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    BY_CLASS,
    Hyperparameter,
    PriorAttribute,
    StatisticAttribute,
)
from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.state import Schema
from bayesfast._input.alignment import by_column
from bayesfast._input.constraints import (
    ARRAY,
    BOOLEAN,
    MAPPING,
    NON_NEGATIVE,
    NONE,
    PRIORS,
)
from bayesfast._parameters.base import Parameters
from bayesfast._sklearn_compat import warn
from bayesfast._statistics.batch import Statistics
from bayesfast._typing import Data, Floats

_SMALLEST_UNFORCED_ALPHA = 1e-10


class DiscreteNB[S: Statistics, P: Parameters](BayesClassifier[S, P]):
    alpha = Hyperparameter(NON_NEGATIVE | ARRAY | MAPPING)
    force_alpha = Hyperparameter(BOOLEAN)
    fit_prior = Hyperparameter(BOOLEAN)
    class_prior = Hyperparameter(PRIORS | NONE)

    class_count_ = StatisticAttribute[Floats]("weight", BY_CLASS)
    class_log_prior_ = PriorAttribute(logs=True)

    _compat = _sklearn_compat.DISCRETE_NB

    def __init__(
        self, *, alpha: Data = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Data = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _requested_priors(self) -> Data:
        if self.class_prior is not None:
            return self.class_prior
        return "empirical" if self.fit_prior else "uniform"

    def _smoothing(self, schema: Schema) -> Floats:
        """`alpha`, checked, as one number or as one for each column."""
        n_features = schema.n_features
        alpha = np.asarray(by_column(self.alpha, "alpha", schema.feature_names), dtype=np.float64)
        if alpha.ndim and alpha.shape != (n_features,):
            raise ValueError(
                f"When alpha is an array, it should contains `n_features` values: {n_features}, not {alpha.shape}."
            )
        if not ((alpha >= 0) & (alpha < np.inf)).all():
            raise ValueError(
                "All values in alpha must be greater than 0. Zero is allowed too, but not NaN or infinity."
            )
        if self.force_alpha or alpha.min() >= _SMALLEST_UNFORCED_ALPHA:
            return alpha
        warn(
            f"alpha too small will result in numeric errors, setting alpha = {_SMALLEST_UNFORCED_ALPHA:.1e}. "
            "With force_alpha=True it is used exactly."
        )
        return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = True
        return tags
