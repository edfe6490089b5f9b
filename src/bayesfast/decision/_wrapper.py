"""What the decision rules and the calibrator share: an inner estimator, and steps after its scores."""

import copy
import numbers
import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from sklearn.base import MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from bayesfast._core.attributes import FittedAttribute, Hyperparameter
from bayesfast._core.estimator import Estimator
from bayesfast._core.explanation import Explanation
from bayesfast._core.locks import writing
from bayesfast._core.read_only import read_only
from bayesfast._core.state import FittedState, Schema
from bayesfast._input.constraints import ESTIMATOR, Constraint, integer_from
from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, show_labels
from bayesfast._kernels.input.labels import recode
from bayesfast._records import Record
from bayesfast._scoring.predictor import Predictor
from bayesfast._sklearn_compat import unless
from bayesfast._typing import Array, Codes, Data, Floats, Output
from bayesfast.decision._explanations import WrapperExplainer
from bayesfast.decision._groups import group_codes, group_labels
from bayesfast.decision._inner import refuse_inner_rule, snapshot
from bayesfast.decision._metadata import fit_argument, route
from bayesfast.decision._rows import count_rows, in_memory
from bayesfast.decision._scores import chosen_priors_of, has_probabilities, predictor_getter, priors_of, unfrozen
from bayesfast.decision._training import TrainingSet

FOLDS = integer_from(2) | Constraint(
    "a splitter, or a list of (train, test) positions",
    lambda value: (
        not isinstance(value, str | numbers.Number) and (hasattr(value, "split") or hasattr(value, "__iter__"))
    ),
)


def unknown_labels_error(labels: Array, classes: Array) -> ValueError:
    return ValueError(
        f"y has the labels {show_labels(labels)}, but the model's classes are {show_labels(classes)}. "
        "Check their spelling and their type."
    )


def codes_among(classes: Array, y: Data) -> Codes:
    """Each label's position among a fitted model's classes."""
    present, codes = read_labels(y, warn=True)
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise unknown_labels_error(present[positions < 0], classes)
    recode(codes, positions)
    return codes


class Decider(Protocol):
    """A `Predictor`, or what runs like one."""

    def run(self, X: Data, output: Output) -> Array: ...


@dataclass(frozen=True)
class WrapperParameters(Record):
    """The fitted estimator, and the steps that turn its scores into the wrapper's posterior and decision."""

    estimator: Any

    def inner_getter(self, classes: Array) -> Callable[[], Predictor]:
        """A function that gives the present predictor of the scores that the steps start from."""
        return predictor_getter(self.estimator)

    def posterior(self, inner: Predictor) -> Predictor:
        return inner

    def decider(self, posterior: Predictor) -> Decider:
        return posterior

    @property
    def assumed_priors(self) -> Floats | None:
        """The priors that the posterior assumes, or None if the estimator does not tell."""
        return priors_of(self.estimator)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, estimator=copy.deepcopy(self.estimator, memo))  # the one field that can change


class Predictors(NamedTuple):
    get_inner: Callable[[], Predictor]  # gives the estimator's present predictor
    inner: Predictor  # the estimator's predictor from which the next two were made
    posterior: Predictor
    decider: Decider


class Wrapper[P: WrapperParameters](MetaEstimatorMixin, Estimator[None, P]):  # type: ignore[misc]
    """A wrapper supplies `_learn`, and declares its hyperparameters and fitted attributes."""

    estimator = Hyperparameter(ESTIMATOR)

    estimator_ = FittedAttribute[Any]("estimator", convert=lambda estimator: estimator)

    _wraps_estimator = True
    _is_rule = True
    _needs_probabilities: ClassVar[bool] = True
    _decision: ClassVar[Output] = "likeliest"  # the output of the decider that `predict` gives
    # A wrapper that silently went without these would break its guarantees, so it asks for them by default.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"sample_weight": True, "groups": True}

    @abstractmethod
    def _learn(self, training: TrainingSet) -> P: ...

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None, **params: Any) -> Self:
        """Fit a clone of the estimator, and then the wrapper. A refused call changes nothing.

        A frozen estimator is not fitted. If it is a model of bayesfast's, the wrapper keeps it as it stands.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        groups : array-like of shape (n_samples,), optional
            A label that rows share if they belong together, such as a patient's number. A group's rows stay on one
            side of every split, also in an inner wrapper.
        **params
            With scikit-learn's metadata routing enabled, whatever the estimator or the splitter has requested.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups, params)

    def _fit(self, X: Data, y: Data, sample_weight: Data, groups: Data, params: dict[str, Any]) -> Self:
        with writing(self):
            training = self._training(X, y, sample_weight, groups, params)
            return self._publish(FittedState(Schema(training.classes), self._learn(training)))

    def get_metadata_routing(self) -> MetadataRouter:
        """Where scikit-learn's metadata routing sends the arguments of `fit`.

        Returns
        -------
        MetadataRouter
            The wrapper asks for `sample_weight` and `groups`. Its estimator and its splitter get what they request.
        """
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
            .add(splitter=getattr(self, "cv", None), method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def _training(self, X: Data, y: Data, sample_weight: Data, groups: Data, params: dict[str, Any]) -> TrainingSet:
        name = type(self).__name__
        estimator = self.estimator
        self._check_hyperparameters()
        refuse_inner_rule(name, estimator)
        can_rank = estimator is None or hasattr(estimator, "decision_function")
        if not has_probabilities(estimator) and (self._needs_probabilities or not can_rank):
            raise TypeError(
                f"{name} needs a classifier with predict_proba, which {type(estimator).__name__} lacks. "
                "If it has decision_function, wrap it in CalibratedClassifier."
            )
        if y is None:
            raise ValueError(f"This {name} estimator requires y to be passed, but the target y is None.")
        if isinstance(estimator, FrozenEstimator):
            estimator = snapshot(estimator.fit(X, y))  # whose `fit` only checks that the model is fitted
            classes = predictor_getter(estimator)().labels
            codes = codes_among(classes, y)
        else:
            classes, codes = read_labels(y, warn=True)
        X = in_memory(X)
        require_same_length(X=count_rows(X), y=len(codes))
        if len(classes) < 2:
            raise ValueError(f"{name} needs at least two classes to decide between, but y has {len(classes)} class.")
        weights = read_weights(sample_weight, len(codes))
        labels = None if groups is None else group_labels(groups, len(codes))
        metadata = route(self, {"sample_weight": weights, "groups": labels}, params)
        numbered_groups = None if labels is None else group_codes(labels)
        training = TrainingSet(estimator, X, classes, codes, weights, numbered_groups, metadata)
        is_weighted = "sample_weight" in metadata.for_estimator or fit_argument(estimator, "sample_weight")
        if weights is not None and not training.is_frozen and not is_weighted:
            warnings.warn(
                f"{type(estimator).__name__}.fit takes no sample_weight, so it is fitted without.",
                UserWarning,
                stacklevel=4,
            )
        return training

    def _predictors(self, state: FittedState[None, P] | None = None) -> Predictors:
        """The cached predictors. They are made again if a user has assigned to an attribute of `estimator_`."""
        cached: Predictors | None = (state or self._state).predictors.get("wrapper")
        if cached is not None and cached.get_inner() is cached.inner:
            return cached
        state = state or self._fitted_state()
        parameters = state.usable_parameters
        get_inner = parameters.inner_getter(state.schema.classes)
        inner = get_inner()
        posterior = parameters.posterior(replace(inner, single_precision=False))
        cached = state.predictors["wrapper"] = Predictors(get_inner, inner, posterior, parameters.decider(posterior))
        return cached

    def _predictor(self) -> Predictor:
        return self._predictors().posterior

    def _predictor_of(self, state: FittedState[None, P]) -> Predictor:
        return self._predictors(state).posterior

    def _assumed_priors(self) -> Floats | None:
        return self._fitted_state().usable_parameters.assumed_priors

    def _chosen_priors(self) -> Floats | None:
        return None if chosen_priors_of(self.estimator_) is None else self._assumed_priors()

    @property
    def _has_loss(self) -> bool:
        """Whether the fitted wrapper predicts the actions of a loss, and so has `_decide`."""
        return False

    def _why_no_probabilities(self) -> str | None:
        return None

    def predict(self, X: Data) -> Array:
        """The decision for each row.

        Parameters
        ----------
        X : whatever the estimator takes

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predictors().decider.run(X, self._decision)

    @unless("_why_no_probabilities")
    def predict_proba(self, X: Data) -> Floats:
        """P(class | x).

        Parameters
        ----------
        X : whatever the estimator takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            With columns in the order of `classes_`.
        """
        return self._predictors().posterior.run(X, "proba")

    @unless("_why_no_probabilities")
    def predict_log_proba(self, X: Data) -> Floats:
        """log P(class | x), exact even where the probability rounds to 0 or 1.

        Parameters
        ----------
        X : whatever the estimator takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predictors().posterior.run(X, "log_proba")

    def explain(self, X: Data, target: Any = None, versus: Any = None) -> Explanation:
        """Split each row's log-odds, as `predict_log_proba` has them, among its columns, words or positions.

        The estimator must be a model of bayesfast's. Calibration scales a row's contributions by one positive factor,
        and the rest goes to the baseline.

        Parameters
        ----------
        X : whatever the estimator takes
        target, versus : label or array-like of shape (n_samples,), optional
            By default, the class that `predict` gives and its best rival.

        Returns
        -------
        Explanation
        """
        return WrapperExplainer.of(self).explain(X, target, versus)

    @property
    def class_prior_(self) -> Floats | None:
        """The priors that `predict_proba` assumes, or None if the estimator does not tell."""
        return read_only(self._assumed_priors())

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    @feature_names_in_.setter
    def feature_names_in_(self, names: Array | None) -> None:
        """Set the names on a copy of the estimator, since a shallow copy of this wrapper shares the original."""
        with writing(self):
            estimator = snapshot(self.estimator_)
            if not isinstance(model := unfrozen(estimator), Estimator):
                raise AttributeError("feature_names_in_ belongs to the estimator. Assign it there.")
            model.feature_names_in_ = names
            self.estimator_ = estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags = replace(inner.input_tags)
            tags.classifier_tags.poor_score = bool(inner.classifier_tags and inner.classifier_tags.poor_score)
        return tags
