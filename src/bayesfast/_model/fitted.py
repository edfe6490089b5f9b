"""A fitted model's state, replaced as a whole and never changed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, TypeAlias, TypeVar, overload

import numpy as np

from bayesfast._scoring.predictor import Predictor

# By name. Those that end in "_" are public; the others hold more exact or more convenient forms of them.
Attributes: TypeAlias = dict[str, Any]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class TooLittleData(ValueError):
    """The rows so far give no model. `fit` raises this; `partial_fit` and `merge` leave it to scoring."""


class SingularCovariance(TooLittleData, np.linalg.LinAlgError):
    pass


class Unavailable(AttributeError, ValueError):
    """A method that the model's options rule out: `hasattr` says no, and calling it says why."""


def _refuse_edit(*args: Any, **kwargs: Any) -> NoReturn:
    raise ValueError("This fitted attribute is read-only. Assign a changed copy to the attribute instead.")


class ReadOnlyList(list[Any]):
    """A list, as scikit-learn has, whose edits would otherwise never reach the packed tables."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_edit
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class ReadOnlyDict(dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def read_only(value: Any, single_precision: bool = False) -> Any:
    """How an attribute is shown: arrays cannot be edited in place, and are float32 if the data was."""
    if isinstance(value, dict):
        return ReadOnlyDict(value)
    if isinstance(value, list):
        return ReadOnlyList(read_only(item, single_precision) for item in value)
    if single_precision and isinstance(value, np.ndarray | np.floating):
        with np.errstate(over="ignore"):
            value = value.astype(np.float32)
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def own_copy(value: Any, like: Any = None) -> Any:
    """An assigned value, safe from later edits by its owner."""
    if isinstance(like, list) or (
        like is None and isinstance(value, list) and value and isinstance(value[0], np.ndarray)
    ):
        return [np.array(item, dtype=np.float64) for item in value]
    if isinstance(value, np.ndarray | list | tuple) or isinstance(like, np.ndarray):
        return np.array(value)
    return value


@dataclass(frozen=True)
class Fitted:
    attributes: Attributes
    statistics: Any = None  # None for a model made from parameters
    shortfall: TooLittleData | None = None  # why the statistics give no model yet
    predictors: dict[str, Predictor] = field(init=False, default_factory=dict)
    derived: dict[str, Any] = field(init=False, default_factory=dict)  # what is computed on first use

    def with_(self, **attributes: Any) -> "Fitted":
        return replace(self, attributes=self.attributes | attributes)

    def without(self, *names: str) -> "Fitted":
        return replace(self, attributes={name: value for name, value in self.attributes.items() if name not in names})

    def __reduce__(self) -> tuple[Any, ...]:
        # Packed tables belong to one instruction set, so they are rebuilt on loading.
        return Fitted, (self.attributes, self.statistics, self.shortfall)


class _Conditional(Generic[Arguments, Result]):
    def __init__(self, method: Callable[Concatenate[Any, Arguments], Result], obstacle: str) -> None:
        self.method, self.obstacle = method, obstacle

    @overload
    def __get__(self, model: None, owner: type) -> Callable[Concatenate[Any, Arguments], Result]: ...
    @overload
    def __get__(self, model: object, owner: type) -> Callable[Arguments, Result]: ...
    def __get__(self, model: object, owner: type) -> Any:
        if model is None:
            return self.method
        if reason := getattr(model, self.obstacle)():
            raise Unavailable(f"{type(model).__name__}.{self.method.__name__} is not available: {reason}")
        return self.method.__get__(model, owner)


def unless(obstacle: str) -> Callable[[Callable[Concatenate[Any, Arguments], Result]], _Conditional[Arguments, Result]]:
    """Hide a method whenever the model's method named `obstacle` returns a reason."""
    return lambda method: _Conditional(method, obstacle)
