"""Models to JSON values and back. Only the types named here are ever constructed."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import sklearn.covariance
import sklearn.model_selection
from sklearn.frozen import FrozenEstimator

import bayesfast
from bayesfast._files.schema import RECORDS, check_model, check_rule
from bayesfast._input.cells import as_array
from bayesfast._input.labelled import as_builtin
from bayesfast._input.libraries import column_library
from bayesfast._kernels.trie import Trie, from_edges
from bayesfast._kernels.vocabulary import Vocabulary
from bayesfast._model.base import BayesClassifier
from bayesfast._model.fitted import Fitted, SingularCovariance, TooLittleData
from bayesfast._typing import Array
from bayesfast.decision._labelled import plain_loss
from bayesfast.decision._wrapper import Wrapper

_MODELS = {
    name: kind
    for name in bayesfast.__all__
    if name[0].isupper() and issubclass(kind := getattr(bayesfast, name), BayesClassifier | Wrapper)
}
# Parameters only: these take part in fitting, and are never fitted themselves.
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
                "KFold",
                "LeaveOneOut",
                "PredefinedSplit",
                "ShuffleSplit",
                "StratifiedKFold",
                "StratifiedShuffleSplit",
                "TimeSeriesSplit",
            ),
        ),
    ]
    for name in names
}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SHORTFALLS = {"too_little_data": TooLittleData, "singular_covariance": SingularCovariance}
_RECORD_NAMES = {record.kind: name for name, record in RECORDS.items()}


class Encoder:
    """JSON's own values stand for themselves; any other is {its kind: its content}."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.models: list[Any] = []  # each after those that it holds
        self._written: dict[int, tuple[Any, Any]] = {}  # by id, with the object to keep that id taken

    def model(self, model: Any) -> Any:
        if _MODELS.get(type(model).__name__) is not type(model):
            raise TypeError(
                f"A model file holds bayesfast's own estimators, not a {type(model).__name__}. Use pickle for that."
            )
        if id(model) not in self._written:
            parameters = model.get_params(deep=False)
            if "loss" in parameters:
                parameters["loss"] = plain_loss(parameters["loss"])
            entry: dict[str, Any] = {"class": type(model).__name__, "parameters": self._named(parameters)}
            if isinstance(model, Wrapper):
                attributes = {name: value for name, value in vars(model).copy().items() if name.endswith("_")}
                check_rule(attributes)
                entry["attributes"] = self._named(attributes)
            else:
                fitted = model._fitted
                check_model(fitted)
                entry |= {"attributes": self._named(fitted.attributes), "statistics": self.value(fitted.statistics)}
                entry["shortfall"] = self.value(fitted.shortfall)
                entry["transform_output"] = getattr(model, "_sklearn_output_config", {}).get("transform")
            self.models.append(entry)
            self._written[id(model)] = model, {"model": len(self.models) - 1}
        return self._written[id(model)][1]

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def _array(self, array: Array) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": [self.value(item) for item in array.ravel().tolist()], "shape": list(array.shape)}
        if array.dtype.kind not in "biufSUmM":
            raise TypeError(f"A model file cannot hold an array of {array.dtype}.")
        if id(array) not in self._written:
            self.arrays.append(np.asarray(array))
            self._written[id(array)] = array, {"array": len(self.arrays) - 1}
        return self._written[id(array)][1]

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
        if kind in _RECORD_NAMES:
            fields = RECORDS[_RECORD_NAMES[kind]].fields
            return {
                "record": _RECORD_NAMES[kind],
                "fields": self._named({name: getattr(value, name) for name in fields}),
            }
        if isinstance(value, list | range):
            return [self.value(item) for item in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: [self.value(item) for item in (value if kind is tuple else sorted(value, key=repr))]}
        if isinstance(value, Mapping):
            return {"dict": [[self.value(key), self.value(item)] for key, item in value.items()]}
        return self._rare_value(value)

    def _rare_value(self, value: Any) -> Any:
        kind = type(value)
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is Vocabulary:
            return {"vocabulary": list(value)}
        if kind is Trie:
            return {"trie": value.order, "edges": self._array(np.ascontiguousarray(value.nodes[:, :2].T))}
        if kind in _SHORTFALLS.values():
            return {
                "shortfall": next(name for name, each in _SHORTFALLS.items() if each is kind),
                "message": str(value),
            }
        if kind is FrozenEstimator:
            return {"frozen": self.model(value.estimator)}
        if kind is np.random.RandomState:
            return {"random_state": self.value(value.get_state())}
        if _HELPERS.get(kind.__name__) is kind:
            return {
                "helper": kind.__name__,
                "parameters": self._named({name: getattr(value, name) for name in inspect.signature(kind).parameters}),
            }
        if (labelled := as_builtin(value)) is not value:
            return self.value(labelled)
        if nw.dependencies.is_into_dataframe(value) or column_library(value):
            return self.value(as_array(value))
        return self.model(value)


class Decoder:
    def __init__(self, arrays: list[Array]) -> None:
        self._arrays = dict(enumerate(arrays))
        self._models: dict[int, Any] = {}

    def last_of(self, entries: list[Any]) -> Any:
        for number, entry in enumerate(entries):
            self._models[number] = self._model(entry)
        return self._models[len(entries) - 1]

    def _model(self, entry: dict[str, Any]) -> Any:
        model, attributes = (
            _MODELS[entry["class"]](**self._named(entry["parameters"])),
            self._named(entry["attributes"]),
        )
        if isinstance(model, Wrapper):
            check_rule(attributes)
            return model._adopt(attributes) if attributes else model
        fitted = Fitted(attributes, self.value(entry["statistics"]), self.value(entry["shortfall"]))
        check_model(fitted)
        if entry["transform_output"] is not None:
            model.set_output(transform=entry["transform_output"])
        if attributes:
            model._check_options()
            model._publish(fitted)
        return model

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def value(self, value: Any) -> Any:
        match value:
            case list():
                return [self.value(item) for item in value]
            case {"array": number}:
                return self._arrays[number]
            case {"model": number}:
                return self._models[number]
            case {"objects": items, "shape": shape}:
                return np.fromiter(map(self.value, items), object, len(items)).reshape(shape)
            case {"scalar": item, "dtype": str(dtype)} if dtype[1] in "biufmM" or (
                dtype[1] in "SU" and int(dtype[2:]) <= len(item)
            ):
                return np.array(self.value(item), dtype)[()]
            case {"float": text}:
                return float(text)
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case {"dict": pairs}:
                return {self.value(key): self.value(item) for key, item in pairs}
            case {"record": name, "fields": fields}:
                return RECORDS[name].kind(**self._named(fields))
            case {"vocabulary": words} if len(vocabulary := Vocabulary(words)) == len(words):
                return vocabulary
            case {"trie": order, "edges": edges}:
                return from_edges(order, *self.value(edges))
            case {"shortfall": name, "message": str(message)}:
                return _SHORTFALLS[name](message)
            case {"frozen": {"model": number}}:
                return FrozenEstimator(self._models[number])
            case {"helper": name, "parameters": parameters}:
                return _HELPERS[name](**self._named(parameters))
            case {"random_state": state} if 0 <= (state := self.value(state))[2] <= len(state[1]):
                random = np.random.RandomState()
                random.set_state(state)
                return random
            case dict():
                ((name, items),) = value.items()
                return _COLLECTIONS[name](map(self.value, items))
        return value
