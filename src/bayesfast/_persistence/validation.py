"""Checks a loaded record against the annotations of its fields, before any kernel sees it."""

import functools
import numbers
import typing
from typing import Annotated, Any, Literal, Union

import numpy as np

from bayesfast._records import Length, OwnSizes, Record, Shape
from bayesfast._statistics.sparse_table import SparseTable

type Sizes = dict[str, int]  # the named sizes met so far

_SCALAR_TYPES: dict[type, Any] = {bool: bool | np.bool_, int: numbers.Integral, float: numbers.Real}


def validate(record: Record, sizes: Sizes) -> None:
    """Raise a ValueError that names the first field that does not suit its annotation."""
    annotations = _annotations(type(record))  # type: ignore[arg-type]
    for name, value in record.field_values().items():
        if not _suits(value, annotations[name], sizes):
            raise ValueError(f"{name} has the wrong type, shape or values, given the sizes {sizes}")
    record.check()


@functools.cache
def _annotations(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, include_extras=True)


def _suits(value: Any, annotation: Any, sizes: Sizes) -> bool:
    if isinstance(annotation, typing.TypeAliasType):
        return _suits(value, annotation.__value__, sizes)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        if isinstance(value, Record):
            validate(value, sizes)
        return True
    if origin is Annotated:
        return _suits_marked(value, arguments[0], arguments[1:], sizes)
    if origin is Union:
        return any(_suits(value, option, sizes) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if not isinstance(value, origin or _SCALAR_TYPES.get(annotation, annotation)):
        return False
    if origin is dict:
        return all(_suits(item, arguments[1], sizes) for item in value.values())
    if origin is tuple and arguments[-1] is not ...:
        return len(value) == len(arguments) and all(_suits(*pair, sizes) for pair in zip(value, arguments, strict=True))
    if origin in (list, tuple):
        return arguments[0] is Any or all(_suits(item, arguments[0], sizes) for item in value)
    if isinstance(value, Record):
        validate(value, sizes)
    return annotation is not float or value == value


def _suits_marked(value: Any, annotation: Any, markers: tuple[Any, ...], sizes: Sizes) -> bool:
    first = markers[0]
    if isinstance(first, OwnSizes):
        sizes = {"classes": sizes["classes"]} | ({} if first.features is None else {"features": first.features})
    if not isinstance(first, Shape):
        suits = _suits(value, annotation, sizes)
    elif annotation is SparseTable:
        suits = _suits(value, annotation, sizes) and all(
            map(_has_size, first.axes, value.shape, [sizes] * 2, strict=True)
        )
    else:
        suits = _has_shape(value, first, sizes)
    if not suits:
        return False
    return all(_has_length(value, marker, sizes) for marker in markers if isinstance(marker, Length))


def _has_size(axis: str | int | None, size: int, sizes: Sizes) -> bool:
    return axis is None or size == (axis if isinstance(axis, int) else sizes.setdefault(axis, size))


def _has_shape(value: Any, shape: Shape, sizes: Sizes) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in shape.kinds or value.ndim != len(shape.axes):
        return False
    if value.dtype.kind == "f" and np.isnan(value.min(initial=0)):
        return False
    if shape.non_negative and not ((value >= 0) & (value < np.inf)).all():
        return False
    return all(_has_size(axis, size, sizes) for axis, size in zip(shape.axes, value.shape, strict=True))


def _has_length(value: Any, length: Length, sizes: Sizes) -> bool:
    """An integer stands for a length itself."""
    size = int(value) if isinstance(value, numbers.Integral) else len(value)
    if length.distinct and len(set(value.tolist() if isinstance(value, np.ndarray) else value)) != size:
        return False
    return _has_size(length.size, size, sizes)
