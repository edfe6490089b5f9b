"""Values to JSON and back. Only records, and the types named here, are ever constructed."""

import inspect
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import narwhals as nw
import numpy as np
import sklearn.covariance
import sklearn.model_selection
from sklearn.frozen import FrozenEstimator

from bayesfast._errors import SingularCovariance, TooLittleData
from bayesfast._input.alignment import as_builtin
from bayesfast._input.cells import as_array
from bayesfast._input.libraries import column_library
from bayesfast._input.scalars import plain_value
from bayesfast._kernels.strings import vocabulary
from bayesfast._kernels.strings.trie import Trie, from_edges
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._records import RECORD_TYPES, Record
from bayesfast._typing import Array

# These can be hyperparameters: they take part in fitting, and are never fitted themselves.
_HELPERS = {
    name: getattr(module, name)
    for module, names in [
        (
            sklearn.covariance,
            (
                "EmpiricalCovariance",
                "GraphicalLasso",
                "GraphicalLassoCV",
                "LedoitWolf",
                "MinCovDet",
                "OAS",
                "ShrunkCovariance",
            ),
        ),
        (
            sklearn.model_selection,
            (
                "GroupKFold",
                "GroupShuffleSplit",
                "KFold",
                "LeaveOneGroupOut",
                "LeaveOneOut",
                "LeavePGroupsOut",
                "PredefinedSplit",
                "RepeatedKFold",
                "RepeatedStratifiedKFold",
                "ShuffleSplit",
                "StratifiedGroupKFold",
                "StratifiedKFold",
                "StratifiedShuffleSplit",
                "TimeSeriesSplit",
            ),
        ),
    ]
    for name in names
}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_ERRORS = {"too_little_data": TooLittleData, "singular_covariance": SingularCovariance}
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "SFC64", "Philox")}
_NARROWED_TYPES = ("float64", "int64", "int32")
_FEWEST_NARROWED = 1024  # numbers; a shorter array would save too little


def _narrowed(array: Array) -> Array | None:
    """A large array of whole numbers, such as counts, in the narrowest unsigned type. None if nothing is gained."""
    if array.size < _FEWEST_NARROWED or array.dtype.name not in _NARROWED_TYPES:
        return None
    if not 0 <= array.min() <= (highest := array.max()) < 2**32:
        return None
    narrow = array.astype(np.min_scalar_type(int(highest)))
    is_exact = np.array_equal(narrow, array) and not (array.dtype.kind == "f" and np.signbit(array).any())
    return narrow if is_exact and narrow.itemsize < array.itemsize else None


def _random_state(state: Any) -> np.random.RandomState:
    """NumPy trusts the position in a generator's buffer, so it is checked here."""
    if isinstance(state, tuple):
        name, position, buffer = state[0], state[2], state[1]
    elif (name := state["bit_generator"]) == "MT19937":
        position, buffer = state["state"]["pos"], state["state"]["key"]
    else:
        position, buffer = state.get("buffer_pos", 0), state.get("buffer", ())
    random = np.random.RandomState(_BIT_GENERATORS[name]())
    if not 0 <= position <= min(len(buffer), 4 if name == "Philox" else 624):
        raise ValueError("a random state's position is outside its buffer")
    random.set_state(state)
    return random


def _interval(left: Any, right: Any, closed: Any) -> Any:
    import pandas as pd  # only a model that was fitted on pandas' bins needs it

    left, right = (pd.Timestamp(bound) if isinstance(bound, datetime) else bound for bound in (left, right))
    return pd.Interval(left, right, closed)


class Encoder(ABC):
    """JSON's own values stand for themselves. Any other is {its kind: its content}."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        # What loading builds from an array, by its number, where that is a large copy of something held already.
        self.originals: dict[int, Array | Vocabulary] = {}
        self.entries: list[Any] = []  # a model comes after those that it holds
        self._written: dict[int, tuple[Any, Any]] = {}  # by id, with the object to keep that id taken

    @abstractmethod
    def entry(self, model: Any) -> dict[str, Any]:
        """A model's entry. Raise a TypeError for anything that is no model."""

    def model(self, model: Any) -> Any:
        if id(model) not in self._written:
            self.entries.append(self.entry(model))
            self._written[id(model)] = model, {"model": len(self.entries) - 1}
        return self._written[id(model)][1]

    def named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def _array(self, array: Array) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": [self.value(item) for item in array.ravel().tolist()], "shape": list(array.shape)}
        if array.dtype.kind not in "biufSUmM":
            raise TypeError(f"A model file cannot hold an array of {array.dtype}.")
        if id(array) not in self._written:
            number = len(self.arrays)
            narrow = _narrowed(np.asarray(array))
            if narrow is None:
                self.arrays.append(np.asarray(array))
                self._written[id(array)] = array, {"array": number}
            else:
                self.arrays.append(narrow)
                self.originals[number] = np.asarray(array)
                self._written[id(array)] = array, {"whole_numbers": number, "dtype": array.dtype.name}
        return self._written[id(array)][1]

    def _vocabulary(self, words: Vocabulary) -> Any:
        if id(words) not in self._written:
            number = len(self.arrays)
            text, lengths = words.to_arrays()
            self.arrays += [text, lengths.astype(np.min_scalar_type(lengths.max(initial=0)))]
            self.originals[number] = words
            self._written[id(words)] = words, {"words": number, "lengths": number + 1}
        return self._written[id(words)][1]

    def value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.generic):
            return {"scalar": self.value(value.item()), "dtype": value.dtype.str}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Record) and RECORD_TYPES.get(value.record_name or "") is kind:
            return {"record": value.record_name, "fields": self.named(value.field_values())}
        if isinstance(value, list | range):
            return [self.value(item) for item in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: [self.value(item) for item in (value if kind is tuple else sorted(value, key=repr))]}
        if isinstance(value, Mapping):
            return {"dict": [[self.value(key), self.value(item)] for key, item in value.items()]}
        return self._rare_value(value)

    def _rare_value(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, str | numbers.Real):  # a member of an enumeration, or a fraction
            return self.value(plain_value(value))
        if kind is bytes:
            return {"bytes": value.hex()}
        if isinstance(value, date) and not getattr(value, "nanosecond", 0):  # a pandas Timestamp equals its datetime
            return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
        if kind.__name__ == "Interval" and kind.__module__.startswith("pandas"):
            return {"interval": self.value([value.left, value.right, value.closed])}
        if kind is Vocabulary:
            return self._vocabulary(value)
        if kind is Trie:
            return {"trie": value.order, "edges": self._array(np.ascontiguousarray(value.nodes[:, :2].T))}
        if kind in _ERRORS.values():
            return {"error": next(name for name, each in _ERRORS.items() if each is kind), "message": str(value)}
        if kind is FrozenEstimator:
            return {"frozen": self.model(value.estimator)}
        if kind is np.random.RandomState:
            return {"random_state": self.value(value.get_state(legacy=False))}
        if _HELPERS.get(kind.__name__) is kind:
            held = vars(value) | getattr(value, "cvargs", {})  # where a repeated splitter keeps n_splits
            return {
                "helper": kind.__name__,
                "parameters": self.named({name: held[name] for name in inspect.signature(kind).parameters}),
            }
        if (labelled := as_builtin(value)) is not value:
            return self.value(labelled)
        if nw.dependencies.is_into_dataframe(value) or column_library(value):
            return self.value(as_array(value))
        return self.model(value)


class Decoder(ABC):
    def __init__(self, arrays: list[Array], originals: Mapping[int, Array | Vocabulary] | None = None) -> None:
        """With an encoder's `originals`, a trial load needs no second copy of them."""
        self._built = dict(originals or {})  # each is built once, however often it is named
        self._arrays = dict(enumerate(arrays))  # so that a negative number finds nothing
        self._models: dict[int, Any] = {}

    @abstractmethod
    def model(self, entry: dict[str, Any]) -> Any: ...

    def last_model(self, entries: list[Any]) -> Any:
        for number, entry in enumerate(entries):
            self._models[number] = self.model(entry)
        return self._models[len(entries) - 1]

    def record(self, name: str, fields: dict[str, Any]) -> Any:
        """Unchecked: its sizes make sense only within a whole model."""
        return RECORD_TYPES[name](**fields)

    def named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def value(self, value: Any) -> Any:
        match value:
            case list():
                return [self.value(item) for item in value]
            case {"array": number}:
                return self._arrays[number]
            case {"whole_numbers": number, "dtype": dtype} if dtype in _NARROWED_TYPES:
                if number not in self._built:
                    self._built[number] = self._arrays[number].astype(dtype, casting="same_kind")
                return self._built[number]
            case {"model": number}:
                return self._models[number]
            case {"objects": items, "shape": shape}:
                return np.fromiter(map(self.value, items), object, len(items)).reshape(shape)
            case {"scalar": item, "dtype": str(dtype)} if dtype[1] in "biufmM" or (
                dtype[1] in "SU" and int(dtype[2:]) <= len(item)
            ):
                return np.array(self.value(item), dtype)[()]
            case {"float": text}:
                return np.nan if text == "nan" else float(text)  # one object, since a NaN may name a column
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case {"date": text}:
                return date.fromisoformat(text)
            case {"datetime": text}:
                return datetime.fromisoformat(text)
            case {"interval": bounds}:
                return _interval(*self.value(bounds))
            case {"dict": pairs}:
                return {self.value(key): self.value(item) for key, item in pairs}
            case {"record": name, "fields": fields}:
                return self.record(name, self.named(fields))
            case {"words": number, "lengths": other}:
                if number not in self._built:
                    lengths = self._arrays[other].astype(np.int64, casting="safe")
                    self._built[number] = vocabulary.from_arrays(self._arrays[number], lengths)
                return self._built[number]
            case {"trie": order, "edges": edges}:
                return from_edges(order, *self.value(edges))
            case {"error": name, "message": str(message)}:
                return _ERRORS[name](message)
            case {"frozen": {"model": number}}:
                return FrozenEstimator(self._models[number])
            case {"helper": name, "parameters": parameters}:
                return _HELPERS[name](**self.named(parameters))
            case {"random_state": state}:
                return _random_state(self.value(state))
            case dict():
                ((name, items),) = value.items()
                return _COLLECTIONS[name](map(self.value, items))
        return value
