"""What the decision rules and the calibrator share: an inner estimator, and steps after its scores."""

import numbers
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable  # _safe_indexing is documented API, despite its name
from sklearn.utils.validation import has_fit_parameter

from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, show_labels
from bayesfast._input.options import ESTIMATOR, Option, integer_from, require_option
from bayesfast._kernels.labels import recode
from bayesfast._model.fitted import own_copy, read_only, unless
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._scores import has_probabilities, posterior_of, priors_of, source_of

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


def weight_argument(estimator: Any) -> str | None:
    """The name under which the estimator's `fit` takes weights, if it does."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    inner = weight_argument(last)
    return inner and ("sample_weight" if sklearn.get_config()["enable_metadata_routing"] else f"{name}__{inner}")


@dataclass(frozen=True)
class Training:
    """A wrapper's checked arguments to `fit`."""

    estimator: Any
    X: Data
    classes: Array
    codes: Codes
    weights: Floats | None

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, len(self.classes)).astype(np.float64)

    def take(self, rows: Positions) -> Self:
        is_arrow = type(self.X).__module__.startswith("pyarrow")  # which scikit-learn 1.6 would turn into a list
        X = self.X.take(rows) if is_arrow else _safe_indexing(indexable(self.X)[0], rows)
        return replace(self, X=X, codes=self.codes[rows], weights=None if self.weights is None else self.weights[rows])

    def fitted(self) -> Any:
        if self.is_frozen:
            return self.estimator
        name = None if self.weights is None else weight_argument(self.estimator)
        model = clone(self.estimator)
        model.fit(self.X, self.classes[self.codes], **({name: self.weights} if name else {}))
        return model

    def log_proba(self, model: Any) -> Floats:
        """A fitted model's scores of these rows, with a column for each class."""
        predictor = posterior_of(model)
        scores = predictor.run(self.X, "scores")
        require_same_length(X=len(scores), y=len(self.codes))
        columns = positions_in(predictor.labels, self.classes)
        if (columns < 0).any():
            raise ValueError(
                f"A training fold lacks the classes {show_labels(self.classes[columns < 0])}. "
                "Use a stratified splitter."
            )
        return scores[:, columns]

    def _folds(self, cv: Any) -> Any:
        if not isinstance(cv, numbers.Integral):
            return check_cv(cv, self.codes, classifier=True).split(self.X, self.classes[self.codes])
        used = np.arange(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)
        sizes = np.bincount(self.codes[used], minlength=len(self.classes))
        if sizes.min() < cv:
            raise ValueError(
                f"Class {self.classes.tolist()[sizes.argmin()]!r} has {sizes.min()} sample(s), "
                f"too few for cv={cv} folds. "
                "Lower cv (to 2 at least), add rows of that class, or pass a fitted model as FrozenEstimator(model)."
            )
        return ((used[train], used[test]) for train, test in StratifiedKFold(cv).split(used, self.codes[used]))

    def out_of_fold(self, cv: Any) -> "Scored":
        """Each row's scores from a model that was not fitted on it. A frozen model scores all the rows."""
        if self.is_frozen:
            scores, rows = self.log_proba(self.estimator), np.arange(len(self.codes))
        else:
            folds = [(self.take(test).log_proba(self.take(train).fitted()), test) for train, test in self._folds(cv)]
            if not folds:
                raise ValueError("cv gave no folds. Pass a list of splits rather than a used-up generator.")
            scores, rows = (np.concatenate(parts) for parts in zip(*folds, strict=True))
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        scored = Scored(scores[weights > 0], self.codes[rows][weights > 0], weights[weights > 0])
        if not (totals := scored.class_weights()).all():
            raise ValueError(
                f"No held-out row has the class {self.classes.tolist()[totals.argmin()]!r}. Give rows of every class."
            )
        return scored


class Scored(NamedTuple):
    scores: Floats
    codes: Codes
    weights: Floats

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.scores.shape[1]).astype(np.float64)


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
        if not hasattr(X, "shape") and not hasattr(X, "__len__"):
            X = np.asarray(X) if hasattr(X, "__array__") else list(X)
        require_same_length(X=X.shape[0] if hasattr(X, "shape") else len(X), y=len(codes))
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
