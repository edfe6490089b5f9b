"""A raw marker: one column of scores, such as a concentration, which needs no model."""

from typing import Any

import numpy as np

from bayesfast._input.cells import as_array
from bayesfast._input.frames import require_known
from bayesfast._input.labels import show_labels
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._cost_columns import named_columns, numbers_of
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import HUGE, predictor_of_function

_ONE_COLUMN = "With estimator=None, X must be one column of scores"


def _only_one(names: list[Any]) -> Any:
    if len(names) != 1:
        raise ValueError(f"{_ONE_COLUMN}, but it has {show_labels(names)}. Select one, or give an estimator.")
    return names[0]


def marker_name(X: Data, cost_columns: list[str]) -> str | None:
    """The name of X's one column apart from those of costs, if it has a name."""
    if (frame := named_columns(X)) is None:
        return None
    name = _only_one([name for name in frame.names if name not in cost_columns] or frame.names)
    return name if isinstance(name, str) else None


def _cells(X: Data, name: str | None) -> Data:
    if (frame := named_columns(X)) is not None:
        if name is not None:
            require_known(name, frame.names, "The rule")
        return frame.data(_only_one(frame.names) if name is None else name)
    cells = as_array(X)
    if cells.ndim not in (1, 2) or cells.shape[1:] not in ((), (1,)):
        raise ValueError(f"{_ONE_COLUMN}, but it has shape {cells.shape}. Select one, or give an estimator.")
    return cells.reshape(-1)


def read_marker(X: Data, name: str | None) -> Floats:
    """Each row's score. Infinite ones become ±HUGE."""
    scores = numbers_of(_cells(in_memory(X), name), name, "The marker")
    if np.isnan(scores).any():
        raise ValueError(f"The marker is missing in row {np.argmax(np.isnan(scores))} of X. Drop or fill in that row.")
    return np.clip(scores, -HUGE, HUGE)


def marker_predictor(name: str | None, classes: Array, positive: int) -> Predictor:
    """A predictor that takes the marker for the positive class's log-odds."""

    def scores(X: Data) -> Floats:
        marker = read_marker(X, name)
        by_class = np.zeros((2, len(marker)))
        by_class[positive] = marker
        return by_class.T

    return predictor_of_function(scores, classes)
