"""What the naive Bayes models of counts and categories share: smoothing and priors."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from bayesfast._input.labelled import by_column
from bayesfast._input.options import ARRAY, BOOLEAN, MAPPING, NON_NEGATIVE, NONE, PRIORS, Option
from bayesfast._input.priors import log_of, normalised, read_priors
from bayesfast._model.base import BayesClassifier, without_empty_classes
from bayesfast._model.fitted import Attributes, Fitted
from bayesfast._statistics.counts import CategoryCounts, Counts
from bayesfast._typing import Data, Floats

Stats = TypeVar("Stats", Counts, CategoryCounts)

_SMALLEST_UNFORCED_ALPHA = 1e-10


class DiscreteNB(BayesClassifier[Stats]):
    class_count_: Floats
    class_log_prior_: Floats

    _options: ClassVar[dict[str, Option]] = {
        "alpha": NON_NEGATIVE | ARRAY | MAPPING,
        "force_alpha": BOOLEAN,
        "fit_prior": BOOLEAN,
        "class_prior": PRIORS | NONE,
    }
    _prior_parameter = "class_prior"
    _count_attributes: ClassVar[dict[str, str]]  # attribute -> field of the statistics

    def __init__(
        self, *, alpha: Data = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Data = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _likelihoods(self, statistics: Stats, alpha: Floats, known: Attributes) -> Attributes:
        raise NotImplementedError

    def _estimate(self, statistics: Stats, known: Attributes) -> Attributes:
        weight = statistics.weight
        if self.class_prior is not None:
            log_prior = log_of(read_priors(self.class_prior, known["classes_"]))
        else:
            log_prior = (
                log_of(weight) - np.log(weight.sum()) if self.fit_prior else np.full(len(weight), -np.log(len(weight)))
            )
        likelihoods = self._likelihoods(statistics, self._smoothing(known), known)
        return {"class_count_": weight, "class_log_prior_": log_prior, **likelihoods}

    def _smoothing(self, known: Attributes) -> Floats:
        n_features = known["n_features_in_"]
        alpha = np.asarray(by_column(self.alpha, "alpha", known.get("feature_names_in_")), dtype=np.float64)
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
        warnings.warn(
            f"alpha too small will result in numeric errors, setting alpha = {_SMALLEST_UNFORCED_ALPHA:.1e}. "
            "With force_alpha=True it is used exactly.",
            UserWarning,
            stacklevel=5,
        )
        return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)

    def _bias(self, attributes: Attributes) -> Floats:
        return without_empty_classes(attributes["class_log_prior_"], attributes)

    def _priors(self) -> Floats:
        return normalised(np.exp(self._bias(self._usable_state().attributes)))

    def _default_priors(self, weight: Floats) -> Floats | None:
        return super()._default_priors(weight) if self.fit_prior else None

    def _reprioritised(self, fitted: Fitted, priors: Floats) -> Fitted:
        return fitted.with_(class_log_prior_=log_of(priors))

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        """Assigned counts replace the statistics, and the probabilities follow."""
        if name not in self._count_attributes:
            return fitted.with_(**{name: value})
        counts: Any = value if isinstance(value, list) else value.astype(np.float64)
        expected = fitted.attributes[name]
        parts = zip(counts, expected, strict=True) if isinstance(value, list) else [(counts, expected)]
        if not all(len(new) == len(old) and new.ndim == old.ndim and (new >= 0).all() for new, old in parts):
            raise ValueError(f"{name} must be non-negative counts, shaped as before.")
        statistics = replace(fitted.statistics, **{self._count_attributes[name]: counts})
        return self._state_from(statistics, self._kept_from(fitted), complete=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = True
        return tags
