"""Losses, costs and probabilities that come with labels: Series, frames and mappings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesfast._input.alignment import as_builtin, column_labels_of, labelled_values, labels_of
from bayesfast._input.cells import as_array
from bayesfast._input.labels import show_labels
from bayesfast._input.libraries import as_frame, columns_of, frame_library, is_pandas_series, names_of
from bayesfast._records import Record
from bayesfast._typing import Data, Floats


def as_floats(values: Data) -> Floats:
    """A float64 array, with NaN where a value is missing."""
    return np.require(as_array(values), np.float64, ("A", "E"))


def _distinct(labels: list[Any], subject: str) -> list[Any]:
    if len(set(labels)) < len(labels):
        raise ValueError(f"{subject} has a label twice among {show_labels(labels)}. Name each once.")
    return labels


def _unless_default(names: list[Any] | None, subject: str) -> list[Any] | None:
    """A frame's column names, or None for those that polars makes up."""
    if names is None or names == [f"column_{number}" for number in range(len(names))]:
        return None
    return _distinct(names, subject)


def split_labels(values: Data, subject: str) -> tuple[list[Any] | None, Data]:
    """The labels of the last axis, or None if it has none, and the values."""
    values = as_frame(values)
    if (labelled := labelled_values(values)) is None:
        return _unless_default(column_labels_of(values), subject), values
    (labels, are_default), items = labelled
    return None if are_default else _distinct(labels, subject), as_floats(items).T


def match_spelling(labels: list[Any], known: list[Any]) -> list[Any]:
    """Replace a label such as "1" with the known label 1. Column names in polars and Arrow are always strings."""
    by_text = {str(label): label for label in known}
    return [label if label in known else by_text.get(label, label) for label in labels]


@dataclass(frozen=True)
class LossFrame(Record, record="loss_frame"):
    """A frame of costs that lacks the labels of its rows, or whose columns can be read only once classes are known."""

    actions: list[Any] | None
    classes: list[Any] | None
    rows: list[list[Any]]
    # Whether an axis without labels has pandas' default 0, 1, 2, ... Those are labels if they match the real ones.
    is_numbered: bool

    def resolved(self, classes: list[Any], actions: list[Any] | None) -> Data:
        """The loss as a mapping, or as rows in the order of `actions`. If that is None, the actions are the classes."""
        columns = (
            (self._numbers_among(classes) or classes) if self.classes is None else match_spelling(self.classes, classes)
        )
        if any(len(row) != len(columns) for row in self.rows):
            raise ValueError(f"The loss must have a column for each of the classes {show_labels(classes)}.")
        rows = [dict(zip(columns, row, strict=True)) for row in self.rows]
        names = self.actions or self._numbers_among(actions or classes)
        if names is None and actions is None and columns != classes:
            raise ValueError(
                f"The loss has the columns {show_labels(columns)}, but its rows have no labels, so their order is "
                'unclear. Name them with actions=, or in a column called "action".'
            )
        return dict(zip(names, rows, strict=True)) if names is not None and len(names) == len(rows) else rows

    def _numbers_among(self, labels: list[Any]) -> list[Any] | None:
        numbers = list(range(len(labels)))
        return numbers if self.is_numbered and set(numbers) == set(labels) else None


def _plain_frame(frame: Data) -> Data:
    if frame_library(frame) == "pandas":
        actions = _distinct(frame.index.tolist(), "The index of the loss")
        classes = _unless_default(column_labels_of(frame), "The loss")
        rows = as_array(frame).tolist()
        if classes is None:
            return LossFrame(labels_of(frame), None, rows, is_numbered=True)
        return {action: dict(zip(classes, row, strict=True)) for action, row in zip(actions, rows, strict=True)}
    names = _distinct(names_of(frame), "The loss")
    columns = {name: as_array(column).tolist() for name, column in zip(names, columns_of(frame), strict=True)}
    with_strings = [name for name in names if any(isinstance(cell, str) for cell in columns[name])]
    action_columns = ["action"] if "action" in names else with_strings
    action_names = None
    if action_columns:
        action_names = _distinct(columns.pop(action_columns[0]), f"Column {action_columns[0]!r} of the loss")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return LossFrame(action_names, _unless_default(list(columns), "The loss"), rows, is_numbered=False)


def _series_as_dict(values: Data) -> Data:
    """A Series as a dict. In a loss only labels make sense, so even a default index counts as labels."""
    return dict(as_builtin(values).items()) if is_pandas_series(values) else values


def plain_loss(loss: Data) -> Data:
    """The same loss with no frame or Series of classes in it: a mapping, rows or a `LossFrame`."""
    loss = as_frame(_series_as_dict(loss))
    if isinstance(loss, Mapping):
        return {action: _series_as_dict(costs) for action, costs in loss.items()}
    if isinstance(loss, list | tuple):
        return [as_builtin(row) for row in loss]
    return _plain_frame(loss) if frame_library(loss) else loss


def named_actions(loss: Data) -> list[Any] | None:
    """The actions that a `plain_loss` names, if it does."""
    return list(loss) if isinstance(loss, Mapping) else loss.actions if isinstance(loss, LossFrame) else None


def named_classes(loss: Data) -> list[Any]:
    """The classes that a `plain_loss` names."""
    if isinstance(loss, LossFrame):
        return loss.classes or []
    rows = loss.values() if isinstance(loss, Mapping) else loss if isinstance(loss, list | tuple) else ()
    return list(dict.fromkeys(label for row in rows if isinstance(row, Mapping) for label in row))


def _cells(table: Data) -> Iterator[Any]:
    if isinstance(table, Mapping):
        yield from table.values()
    elif isinstance(table, list | tuple) or (isinstance(table, np.ndarray) and table.dtype == object and table.ndim):
        yield from table


def require_same_index(rows: Data, costs: Data, subject: str) -> None:
    """Refuse costs in a Series if `rows` is a pandas object with another index."""
    is_pandas = frame_library(rows) == "pandas" or is_pandas_series(rows)
    if is_pandas and is_pandas_series(costs) and not costs.index.equals(rows.index):
        raise ValueError(
            f"A Series of costs has another index than {subject}, so rows would get other rows' costs. "
            f"Align it with costs.loc[{subject}.index], or pass costs.to_numpy() to match them by position."
        )


def require_aligned_costs(X: Data, loss: Data, subject: str = "X") -> None:
    """`require_same_index` for each cost in a loss."""
    for row in _cells(loss):
        for costs in _cells(row):
            for rows in X.values() if isinstance(X, dict) else [X]:
                require_same_index(rows, costs, subject)
