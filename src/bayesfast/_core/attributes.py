"""A model's public attributes, as descriptors over its state. Any other attribute belongs to the user."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from bayesfast._core.locks import writing
from bayesfast._core.read_only import read_only
from bayesfast._core.state import Draft, FittedState, Schema
from bayesfast._input.alignment import Axis, in_order, labels_of
from bayesfast._input.cells import as_array
from bayesfast._input.constraints import Constraint
from bayesfast._input.priors import read_priors
from bayesfast._input.scalars import plain_value
from bayesfast._parameters.priors import Priors
from bayesfast._typing import Array, Floats

if TYPE_CHECKING:
    from bayesfast._core.estimator import Estimator

type Model = "Estimator[Any, Any]"
type State = FittedState[Any, Any]
type AxisName = Literal["classes", "columns"]
# (model, its state, the value in the model's order) -> the new state
type Assignment = Callable[[Any, Any, Any], State]

BY_CLASS: tuple[AxisName, ...] = ("classes",)
BY_COLUMN: tuple[AxisName, ...] = ("columns",)
BY_CLASS_AND_COLUMN: tuple[AxisName, ...] = ("classes", "columns")
COVARIANCES: tuple[AxisName, ...] = ("classes", "columns", "columns")


class Hyperparameter:
    """A constructor parameter. `fit` checks it against the constraint, and setting it waits for other writers.

    With `field`, scoring depends on it too, so setting it on a fitted model also sets that field of the parameters.
    """

    def __init__(self, constraint: Constraint | None = None, *, field: str | None = None) -> None:
        self.constraint = constraint
        self.field = field

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    if TYPE_CHECKING:  # without a __get__, Python reads the value straight from the model's own dict

        def __get__(self, model: Any, owner: type) -> Any: ...

    def __set__(self, model: Model, value: Any) -> None:
        with writing(model):
            model.__dict__[self.name] = value
            state = model._state
            if self.field is None or not (self.constraint is None or self.constraint.accepts(value)):
                return
            if isinstance(state, Draft) and state.attributes:
                model._swap(replace(state))  # which drops its packed tables
            elif isinstance(state, FittedState) and state.parameters is not None:
                model._swap(state.with_fields(**{self.field: value}))


def as_numbers(value: Any) -> Any:
    """A float64 copy of an assigned value, safe from later edits by its owner."""
    numbers = np.array(as_array(value), np.float64)
    return numbers if numbers.ndim else float(numbers)


def as_labels(value: Any) -> Array:
    if isinstance(value, list | tuple):
        value = [plain_value(label) if isinstance(label, str) else label for label in value]
    return np.array(value)


def as_list_of_numbers(value: Any) -> list[Floats]:
    return [as_numbers(item) for item in value]


class FittedAttribute[T]:
    """Shows a field or property of the parameters, read-only.

    A model lacks the attribute where that is None, unless it `may_be_none`.
    `source` may be a dotted path. Assigning replaces the field, unless a method is registered with `on_assignment`.
    A pandas value is read by its labels along `axes`, and then goes through `convert`.
    """

    _allows_unused_labels = False

    def __init__(
        self,
        source: str,
        axes: tuple[AxisName, ...] = (),
        convert: Callable[[Any], Any] = as_numbers,
        *,
        may_be_none: bool = False,
    ) -> None:
        self.may_be_none = may_be_none
        self.source = source
        self.axes = axes
        self.convert = convert
        self._assignment: Assignment | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def on_assignment[Method: Assignment](self, method: Method) -> Method:
        """Let a method of the model give the state after an assignment."""
        self._assignment = method
        return method

    def read(self, state: State) -> Any:
        return None if state.parameters is None else attrgetter(self.source)(state.parameters)

    def assigned(self, model: Model, state: State, value: Any) -> State:
        return state.with_parameters(with_field(state.usable_parameters, tuple(self.source.split(".")), value))

    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: Model, owner: type) -> T: ...
    def __get__(self, model: Model | None, owner: type) -> Any:
        if model is None:
            return self
        state = model._state
        if isinstance(state, Draft):
            value = read_only(state.attributes.get(self.name))
        elif (value := state.shown_attributes.get(self.name)) is None:
            as_float32 = state.schema.single_precision and self.name in model._compat.float32_attributes
            value = state.shown_attributes[self.name] = read_only(self.read(state), as_float32)
        if value is None and (isinstance(state, Draft) or not self.may_be_none):
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self.name!r}")
        return value

    def __set__(self, model: Model, value: Any) -> None:
        with writing(model):
            state = model._state
            value = self.convert(self._in_model_order(model, value))
            if isinstance(state, Draft):
                model._swap(Draft({**state.attributes, self.name: value}))
            else:
                model._swap((self._assignment or self.assigned)(model, state, value))

    def __delete__(self, model: Model) -> None:
        raise AttributeError(f"{self.name} cannot be deleted. For an unfitted model, use sklearn.base.clone.")

    def _in_model_order(self, model: Model, value: Any) -> Any:
        labels = {"classes": getattr(model, "classes_", None), "columns": getattr(model, "feature_names_in_", None)}
        if labels["classes"] is None and "classes" in self.axes and labels_of(value) is not None:
            raise ValueError(
                f"The value for {self.name} has labels, but the model has no classes yet. Assign classes_ first."
            )
        axes = [Axis(name, self._labels_along(name, labels[name])) for name in self.axes]
        return in_order(value, self.name, *axes, ignore_zeros=self._allows_unused_labels) if axes else value

    def _labels_along(self, axis: AxisName, labels: Array | None) -> list[Any] | None:
        return None if labels is None else labels.tolist()


def with_field(record: Any, path: tuple[str, ...], value: Any) -> Any:
    """A copy of a record with another value at the end of a path of nested fields."""
    return replace(record, **{path[0]: with_field(getattr(record, path[0]), path[1:], value)}) if path else value


class FixedAttribute[T](FittedAttribute[T]):
    """An attribute that the statistics refer to, so that it cannot be assigned."""

    def __init__(self, source: str, remedy: str) -> None:
        super().__init__(source)
        self.remedy = remedy

    def __set__(self, model: Model, value: Any) -> None:
        raise ValueError(f"{self.name} cannot be assigned, since the statistics refer to it. {self.remedy}")


class StatisticAttribute[T](FittedAttribute[T]):
    """Shows a field of the statistics. Assigning replaces it, and the parameters are estimated again."""

    _allows_unused_labels = True

    def read(self, state: State) -> Any:
        return None if state.statistics is None or state.parameters is None else getattr(state.statistics, self.source)

    def assigned(self, model: Any, state: State, value: Any) -> State:
        if (old := self.read(state)) is None:
            raise ValueError(f"This {type(model).__name__} has no {self.name} to replace. Call fit first.")
        if isinstance(old, list):  # of tables, each of which may gain or lose categories
            is_alike = len(value) == len(old) and all(new.ndim == 2 and len(new) == len(old[0]) for new in value)
        else:
            is_alike = np.shape(value) == old.shape
        if not is_alike or not all(np.all((part >= 0) & (part < np.inf)) for part in value):
            raise ValueError(f"{self.name} must be finite, non-negative counts, shaped as before.")
        return model._estimated_from(state, with_field(state.statistics, (self.source,), value))


class PriorAttribute(FittedAttribute[Floats]):
    """Shows the class priors, or their logarithms. Assigned priors count as chosen by the user."""

    def __init__(self, source: str = "priors", *, logs: bool = False) -> None:
        super().__init__(source, BY_CLASS)
        self.logs = logs
        self._allows_unused_labels = not logs

    def read(self, state: State) -> Any:
        priors = super().read(state)
        return priors and (priors.logs if self.logs else priors.probabilities)

    def priors_from(self, value: Floats, classes: Array, has_rows: Array) -> Priors:
        if not self.logs:
            return Priors.of(read_priors(value, classes), has_rows, are_chosen=True)
        if np.shape(value) != classes.shape or not -np.inf < value.max() < np.inf:
            raise ValueError(f"{self.name} must be the logarithms of {len(classes)} priors, one for each class.")
        return Priors.from_logs(value, has_rows, are_chosen=True)

    def of_draft(self, draft: Draft) -> Priors:
        return self.priors_from(draft.require(self.name), draft.require("classes_"), draft.has_rows)

    def assigned(self, model: Model, state: State, value: Any) -> State:
        priors = self.priors_from(value, state.schema.classes, state.usable_parameters.priors.has_rows)
        return super().assigned(model, state, priors)


class SchemaAttribute[T](FittedAttribute[T]):
    """Shows a field of the schema. It lives in the model's own dict, where `Estimator` refreshes it on each swap."""

    def __init__(self, source: str, convert: Callable[[Any], Any]) -> None:
        super().__init__(source, (), lambda value: None if value is None else convert(value))

    def read(self, state: State | Draft) -> Any:
        return state.attributes.get(self.name) if isinstance(state, Draft) else getattr(state.schema, self.source)

    def assigned(self, model: Model, state: State, value: Any) -> State:
        if self.source == "classes" and np.shape(value) != state.schema.classes.shape:
            raise ValueError(f"classes_ must have one label for each of the {len(state.schema.classes)} classes.")
        return state.with_schema(**{self.source: value})

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        if (value := model.__dict__.get(self.name, self)) is self:
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self.name!r}")
        return value

    def __set__(self, model: Model, value: Any) -> None:
        with writing(model):
            super().__set__(model, value)
            if value is None:  # as shap assigns it, to score arrays without a warning
                model.__dict__[self.name] = None

    def __delete__(self, model: Model) -> None:
        with writing(model):
            self.__get__(model, type(model))
            super().__set__(model, None)


class ColumnNamesAttribute(SchemaAttribute[Array]):
    """The feature names of a model that finds its columns by name. They can be dropped, but not changed."""

    def __init__(self) -> None:
        super().__init__("feature_names", list)

    def assigned(self, model: Model, state: State, value: Any) -> State:
        if value is not None:
            raise ValueError(f"{self.name} cannot be assigned, since columns are found by name. Call fit again.")
        return super().assigned(model, state, None)


def schema_of(draft: Draft) -> Schema:
    attributes = draft.attributes
    return Schema(draft.require("classes_"), attributes.get("n_features_in_"), attributes.get("feature_names_in_"))
