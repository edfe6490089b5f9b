"""Costs that name a column of X, in any container whose columns have names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesfast._input.cells import objects
from bayesfast._input.columns import Column
from bayesfast._input.frames import Frame, require_known
from bayesfast._input.libraries import frame_library
from bayesfast._input.scalars import kind_of, plain_value
from bayesfast._typing import Data, Floats
from bayesfast.decision._rows import is_dict


def _is_records(X: Data) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], Mapping)


def named_columns(X: Data) -> Frame | None:
    """X's columns by name, or None if they have no names. X is `in_memory`."""
    is_structured = isinstance(X, np.ndarray) and X.dtype.names is not None
    return Frame(X) if is_structured or frame_library(X) or is_dict(X) or _is_records(X) else None


def names_a_column(cost: Any, X: Data) -> bool:
    """A string does, unless it spells a number and X has no such column. A loss read from a CSV file has both kinds."""
    if not isinstance(cost, str):
        return False
    try:
        float(cost)
    except ValueError:
        return True
    return (frame := named_columns(X)) is not None and cost in frame.names


def _cells(X: Data, name: str) -> Data:
    if type(X) is list and _is_records(X) and name in X[0] and set(map(type, X)) == {dict}:
        return objects([record.get(name) for record in X])  # without a survey of every key
    if (frame := named_columns(X)) is None:
        raise ValueError(
            f"A cost in the loss is {name!r}, but X has no column names. "
            "Give a number, or pass X as a frame or as dicts."
        )
    require_known(name, frame.names, "A cost in the loss")
    return frame.data(name)


def numbers_of(cells: Data, name: Any, role: str = "The cost column") -> Floats:
    """A column's cells as numbers, with NaN where one is missing."""
    if type(cells) is np.ndarray and cells.ndim == 1 and cells.dtype.kind in "biuf":
        return np.require(cells, np.float64, "A")
    try:
        return np.require(Column(name, cells).numbers(), np.float64, "A")
    except ValueError as error:
        subject = role if name is None else f"{role} {name!r}"
        for row, cell in enumerate(map(plain_value, cells)):
            if kind_of(cell) in ("string", "other"):
                raise ValueError(
                    f"{subject} of X is not numeric: it has {cell!r:.40} in row {row}. Convert it to numbers."
                ) from None
        raise ValueError(f"{subject} of X is not numeric. {error}") from None


def check_cost_column(X: Data, name: str) -> None:
    """Refuse a column that X lacks, or that is not numeric. Missing cells pass, since no cost is needed yet."""
    numbers_of(_cells(X, name), name)


def read_cost_column(X: Data, name: str) -> Floats:
    """A finite cost for each row of X, which is `in_memory`."""
    costs = numbers_of(_cells(X, name), name)
    if not (is_finite := np.isfinite(costs)).all():
        row = int(np.argmin(is_finite))
        raise ValueError(
            f"The cost column {name!r} of X is {'missing' if np.isnan(costs[row]) else 'infinite'} in row {row}. "
            "The loss needs a finite number there: fill one in, or leave that row out."
        )
    return costs
