"""What the decision rules and the calibrator share: an inner estimator, and steps after its scores."""

import numbers
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags  # _safe_indexing is documented API, despite its name

from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, show_labels
from bayesfast._input.options import ESTIMATOR, Option, integer_from, require_option
from bayesfast._kernels.labels import recode
from bayesfast._model.fitted import own_copy, read_only, unless
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._rows import count_rows, in_memory
from bayesfast.decision._scores import given_priors_of, has_probabilities, priors_of, source_of, thawed
from bayesfast.decision._training import Training, weight_argument

FOLDS = integer_from(2) | Option(
    "a splitter, or a list of (train, test) positions",
    lambda value: (
        not isinstance(value, str | numbers.Number) and (hasattr(value, "split") or hasattr(value, "__iter__"))
    ),
)


def codes_among(classes: Array, y: Data) -> Codes:
    """Each label's position among a fitted model's classes."""
    present, codes = read_labels(y, warn=True)
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise ValueError(
            f"y has the labels {show_labels(present[positions < 0])}, "
            f"but the model's classes are {show_labels(classes)}. "
            "Check their spelling and their type."
        )
    recode(codes, positions)
    return codes


def _rule_within(value: Any) -> Any:
    """A rule that an estimator is, or holds where it gives the estimator's answers. None if there is none."""
    value = thawed(value)
    if isinstance(value, Wrapper) and value._is_rule:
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


def _refuse_inner_rule(wrapper: str, estimator: Any) -> None:
    if (rule := _rule_within(estimator)) is not None:
        name = type(rule).__name__
        raise ValueError(
            f"{wrapper} cannot wrap the rule {name}: it would use only the probabilities, and drop that rule's "
            f"decisions. Give {wrapper} the rule's own estimator. A CalibratedClassifier goes inside a rule."
        )


class _Built(NamedTuple):
    source: Callable[[], Predictor]
    inner: Predictor
    posterior: Predictor
    decider: Predictor


class Wrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A wrapper supplies `_learn`, and the steps that turn the inner scores into its posterior and its decision."""

    estimator: Any
    estimator_: Any
    classes_: Array

    _options: ClassVar[dict[str, Option]] = {}
    _needs_probabilities: ClassVar[bool] = True
    _is_rule: ClassVar[bool] = True  # whether it decides other than by the largest probability
    _built: _Built | None = None

    def _learn(self, training: Training) -> dict[str, Any]:
        """The fitted attributes, `estimator_` among them."""
        raise NotImplementedError

    def _posterior(self, inner: Predictor) -> Predictor:
        return inner

    def _decider(self, posterior: Predictor) -> Predictor:
        return posterior

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit a clone of the estimator, unless it is frozen, and then the rule. A refused call changes nothing.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        """
        name, estimator = type(self).__name__, self.estimator
        for option, accepted in {"estimator": ESTIMATOR, **self._options}.items():
            require_option(name, option, getattr(self, option), accepted)
        _refuse_inner_rule(name, estimator)
        if not has_probabilities(estimator) and (
            self._needs_probabilities or not hasattr(estimator, "decision_function")
        ):
            raise TypeError(
                f"{name} needs a classifier with predict_proba, which {type(estimator).__name__} lacks. "
                "If it has decision_function, wrap it in CalibratedClassifier."
            )
        if y is None:
            raise ValueError(f"This {name} estimator requires y to be passed, but the target y is None.")
        if isinstance(estimator, FrozenEstimator):
            classes = source_of(estimator.fit(X, y))().labels
            codes = codes_among(classes, y)
        else:
            classes, codes = read_labels(y, warn=True)
        X = in_memory(X)
        require_same_length(X=count_rows(X), y=len(codes))
        if len(classes) < 2:
            raise ValueError(f"{name} needs at least two classes to decide between, but y has {len(classes)} class.")
        training = Training(estimator, X, classes, codes, read_weights(sample_weight, len(codes)))
        if sample_weight is not None and not training.is_frozen and not weight_argument(estimator):
            warnings.warn(
                f"{type(estimator).__name__}.fit takes no sample_weight, so it is fitted without.",
                UserWarning,
                stacklevel=2,
            )
        return self._adopt({"classes_": classes} | self._learn(training))

    def _adopt(self, attributes: dict[str, Any]) -> Self:
        """Build on a twin and swap in at once, so that a reader sees the old rule or the new one."""
        twin = object.__new__(type(self))
        outdated = [name for name in self.__dict__ if name.endswith("_") and name not in attributes]
        kept = {name: value for name, value in self.__dict__.items() if name not in outdated}
        twin.__dict__.update(kept | {name: read_only(value) for name, value in attributes.items()})
        twin._build(source_of(twin.estimator_))
        self.__dict__.update(twin.__dict__)
        for name in outdated:
            del self.__dict__[name]
        return self

    def _build(self, source: Callable[[], Predictor]) -> _Built:
        inner = source()
        posterior = self._posterior(replace(inner, single_precision=False))
        built = self.__dict__["_built"] = _Built(source, inner, posterior, self._decider(posterior))
        return built

    def _current(self) -> _Built:
        """A frozen model may go on learning, so the rule follows the model's present tables."""
        built = self._built
        if built is not None and built.source() is built.inner:
            return built
        if "estimator_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it.")
        return self._build(source_of(self.estimator_))

    def _predictor(self) -> Predictor:
        return self._current().posterior

    def _given_priors(self) -> Floats | None:
        return None if given_priors_of(self.estimator_) is None else self.class_prior_

    def _why_no_probabilities(self) -> str | None:
        return None

    def predict(self, X: Data) -> Array:
        """The decision for each row."""
        decider = self._current().decider
        return decider.run(X, "likeliest" if decider.loss is None else "least_risk")

    @unless("_why_no_probabilities")
    def predict_proba(self, X: Data) -> Floats:
        """P(class | x), of shape (n_samples, n_classes), with columns in the order of `classes_`."""
        return self._current().posterior.run(X, "proba")

    @unless("_why_no_probabilities")
    def predict_log_proba(self, X: Data) -> Floats:
        """log P(class | x)."""
        return self._current().posterior.run(X, "log_proba")

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows, by weight, whose class is predicted."""
        labels, codes = read_labels(y)  # scikit-learn would read a masked label as its value
        return float(super().score(X, labels[codes], read_weights(sample_weight, len(codes))))

    @property
    def class_prior_(self) -> Floats | None:
        """The priors that `predict_proba` assumes, or None if the estimator does not tell."""
        return priors_of(self.estimator_)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("_") and not name.startswith("_"):
            super().__setattr__(name, read_only(own_copy(value, self.__dict__.get(name))))
            self.__dict__["_built"] = None
        else:
            super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_built"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: read_only(value) if name.endswith("_") else value for name, value in state.items()})
        with suppress(NotFittedError):
            self._current()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags = replace(inner.input_tags)
            tags.classifier_tags.poor_score = bool(inner.classifier_tags and inner.classifier_tags.poor_score)
        return tags
