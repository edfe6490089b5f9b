"""The lifecycle that models and wrappers share: hyperparameters, the swap of the state, copies and pickles."""

import copy
import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from bayesfast._core.attributes import Hyperparameter, SchemaAttribute, as_labels, schema_of
from bayesfast._core.locks import writing
from bayesfast._core.read_only import read_only
from bayesfast._core.state import Draft, FittedState
from bayesfast._input.constraints import require_valid
from bayesfast._input.labels import read_labels, read_weights
from bayesfast._records import Record
from bayesfast._scoring.predictor import Predictor
from bayesfast._sklearn_compat import ATTRIBUTES_IN_VARS, SklearnCompat
from bayesfast._typing import Array, Data, Floats

# Entries of a model's dict that tie it to another object, and so stay out of copies and pickles.
_LINKS = ("_on_swap", "_linked_estimator")


class Estimator[S, P: Record](ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """S is the type of the statistics, and P that of the parameters."""

    classes_ = SchemaAttribute[Array]("classes", as_labels)
    n_features_in_ = SchemaAttribute[int]("n_features", operator.index)
    feature_names_in_ = SchemaAttribute[Array]("feature_names", lambda names: np.array(names, object))

    _compat: ClassVar[SklearnCompat] = SklearnCompat()
    _wraps_estimator: ClassVar[bool] = False  # whether `estimator_` gives its scores
    _is_rule: ClassVar[bool] = False  # whether it decides other than by the largest probability
    _state: FittedState[S, P] | Draft = Draft({})
    # Set on a model that is a part of another. It hears of each new state first, and may refuse it.
    _on_swap: Callable[[Any, Any], None] | None = None

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        cls._compat.refuse_overridden_hooks(cls)

    @abstractmethod
    def _predictor_of(self, state: FittedState[S, P]) -> Predictor:
        """What gives the posterior in this state. It is packed on first use, and kept in `state.predictors`."""

    @abstractmethod
    def _assumed_priors(self) -> Floats | None:
        """The priors that the posterior assumes, summing to 1. None if they are unknown."""

    @abstractmethod
    def _chosen_priors(self) -> Floats | None:
        """The same, but only if the user chose them: by a hyperparameter, `with_priors` or assignment."""

    def _assemble(self, draft: Draft) -> P:
        """The parameters of a model whose user has assigned its attributes one by one."""
        raise NotFittedError(f"This {type(self).__name__} cannot be put together from attributes. Call 'fit'.")

    def _state_to_store(self) -> FittedState[S, P] | Draft:
        """The state, less any training data that scoring and streaming can do without."""
        return self._state

    @classmethod
    @functools.cache
    def _hyperparameters(cls) -> dict[str, Hyperparameter]:
        members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
        return {name: member for name, member in members.items() if isinstance(member, Hyperparameter)}

    def _check_hyperparameters(self) -> None:
        for name, hyperparameter in self._hyperparameters().items():
            if hyperparameter.constraint is not None:
                require_valid(type(self).__name__, name, getattr(self, name), hyperparameter.constraint)

    def _predictor(self) -> Predictor:
        return self._predictor_of(self._fitted_state())

    def _fitted_state(self) -> FittedState[S, P]:
        state = self._state
        if not isinstance(state, Draft):
            return state
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it.")
        assembled = FittedState[S, P](schema_of(state), self._assemble(state))
        vars(assembled)["predictors"] = state.predictors  # so that the draft keeps what is packed
        return assembled

    def _publish(self, state: FittedState[S, P]) -> Self:
        """Swap in a state with its tables packed, so that no reader has to pack them and no error comes late."""
        if state.parameters is not None:
            self._predictor_of(state)
        self._swap(state)
        return self

    def _swap(self, state: FittedState[S, P] | Draft) -> None:
        """Replace the state at once: a reader sees the old model or the new one."""
        if self._on_swap is not None:
            self._on_swap(self._state, state)
        shown = {name: read_only(getattr(Estimator, name).read(state)) for name in ATTRIBUTES_IN_VARS}
        self.__dict__.update({name: value for name, value in shown.items() if value is not None}, _state=state)
        for name, value in shown.items():
            if value is None:
                self.__dict__.pop(name, None)

    def set_params(self, **params: Any) -> Self:
        """Set hyperparameters, as in scikit-learn. This waits for a `fit` or `partial_fit` in progress.

        Parameters
        ----------
        **params
            By name; `estimator__alpha` reaches into an inner estimator.

        Returns
        -------
        self
        """
        with writing(self):
            super().set_params(**params)
        return self

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The accuracy on labelled rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
            The share of the rows, by weight, whose class is predicted.
        """
        classes, codes = read_labels(y)  # scikit-learn would read a masked label as its value
        return float(super().score(X, self._as_predicted(classes)[codes], read_weights(sample_weight, len(codes))))

    def _as_predicted(self, labels: Array) -> Array:
        """These labels as `predict` spells them, for a model whose classes have several spellings."""
        return labels

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(_without(self.__dict__.copy(), _LINKS))
        if "_state" in twin.__dict__:  # a swap in progress may not have refreshed every entry yet
            twin._swap(twin._state)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = self.__copy__()
        twin.__dict__.update(copy.deepcopy(_without(twin.__dict__, ATTRIBUTES_IN_VARS), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        entries = _without(dict(super().__getstate__()), (*_LINKS, *ATTRIBUTES_IN_VARS))
        return entries | {"_state": self._state_to_store()} if "_state" in entries else entries

    def __setstate__(self, entries: dict[str, Any]) -> None:
        super().__setstate__(entries)
        if "_state" in entries:
            self._swap(self._state)
            with suppress(ValueError):  # attributes that are still being assigned, or too few rows so far
                self._predictor()

    def __sklearn_is_fitted__(self) -> bool:
        return not isinstance(self._state, Draft) or self._state.attributes.get("classes_") is not None


def _without(entries: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if name not in names}
