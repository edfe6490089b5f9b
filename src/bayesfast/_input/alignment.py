"""Parameters that carry labels, such as a pandas Series of priors, put into the order that a model uses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.cells import as_array
from bayesfast._input.labels import read_labels, show_labels
from bayesfast._input.libraries import as_frame, column_library, columns_of, frame_library, is_pandas_series, names_of
from bayesfast._typing import Array, Data

# What pandas, polars and Arrow call the second column of their `value_counts`.
_COUNT_NAMES = ("count", "counts", "proportion", "len", "count_all")


class Axis(NamedTuple):
    """One dimension of a parameter, such as the classes or the columns."""

    meaning: str  # in the plural, such as "classes"
    labels: Sequence[Any] | None  # None for columns that have no names


class GivenLabels(NamedTuple):
    """The labels that came with some values."""

    labels: list[Any]
    are_default: bool = False  # pandas numbered the values itself, so they may be mere positions


def _index_labels(index: Any) -> GivenLabels:
    if type(index).__name__ == "RangeIndex" and index.start == 0 and index.step == 1:
        return GivenLabels(index.tolist(), are_default=True)
    return GivenLabels(as_array(index.get_level_values(0) if index.nlevels == 1 else index).tolist())


def labelled_values(values: Data) -> tuple[GivenLabels, list[Any]] | None:
    """The labels and the values of a mapping, a pandas Series or a frame from `value_counts`. Else None."""
    if isinstance(values, Mapping):
        return GivenLabels(list(values)), list(values.values())
    if is_pandas_series(values):
        return _index_labels(values.index), as_array(values).tolist()
    frame = as_frame(values)
    if frame_library(frame) and len(names := names_of(frame)) == 2 and names[1] in _COUNT_NAMES:
        labels, counts = (as_array(column).tolist() for column in columns_of(frame))
        return GivenLabels(labels), counts
    return None


def labels_of(values: Data) -> list[Any] | None:
    """The labels that someone gave to these values or to a pandas frame's rows, or None."""
    if (labelled := labelled_values(values)) is not None:
        found = labelled[0]
    elif frame_library(values) == "pandas":
        found = _index_labels(values.index)
    else:
        return None
    return None if found.are_default else found.labels


def column_labels_of(values: Data) -> list[Any] | None:
    """The names that someone gave to a frame's columns, or None."""
    library = frame_library(values)
    if library is None or (library == "pandas" and _index_labels(values.columns).are_default):
        return None
    return names_of(values)


def named_classes(classes: Data, priors: Data, by_class: Data = None) -> Array:
    """The classes of `from_parameters`, in the order of its arrays: as given, as labelled, or 0, 1, 2, ..."""
    if classes is None:
        classes = labels_of(priors) or labels_of(by_class) or list(range(len(priors)))
    labels, ranks = read_labels(classes, "classes")
    if len(labels) != len(ranks) or not len(labels):
        raise ValueError("classes must name each class once.")
    return labels[ranks]


def as_builtin(values: Data) -> Data:
    """Turn labelled values into a dict, which means the same to `in_order` and needs no library.

    Values without labels are returned as they are.
    """
    labelled = labelled_values(values)
    if labelled is None or labelled[0].are_default:
        return values
    given, items = labelled
    _require_distinct(given.labels, "a parameter")
    return dict(zip(given.labels, items, strict=True))


def _require_distinct(labels: list[Any], name: str) -> None:
    if len(set(labels)) < len(labels):
        raise ValueError(f"A label occurs twice in {name}: {show_labels(labels)}. Give one value for each.")


def _positions(given: GivenLabels, axis: Axis, name: str, may_be_extra: Sequence[Any] = ()) -> list[int]:
    """The position of each of the axis's labels among those given."""
    own_order = list(range(len(given.labels)))
    if axis.labels is None:
        if given.labels != own_order and set(given.labels) == set(own_order):
            raise ValueError(
                f"The labels of {name} are {show_labels(given.labels)}, which could be names or positions of the "
                f"{axis.meaning}. Give an array in their order."
            )
        return own_order
    _require_distinct(given.labels, name)
    position = dict(zip(given.labels, own_order, strict=True))
    if position.keys() >= set(axis.labels) and position.keys() <= {*axis.labels, *may_be_extra}:
        return [position[label] for label in axis.labels]
    if given.are_default:
        return own_order
    raise ValueError(
        f"The labels of {name} name {show_labels(given.labels)}, but the {axis.meaning} are "
        f"{show_labels(axis.labels)}. Give one for each, or an array in their order."
    )


def by_column(values: Data, name: str, names: Array | None) -> Data:
    """A parameter with a value for each column, in the order of the columns that have these `names`."""
    return in_order(values, name, Axis("columns", None if names is None else names.tolist()))


def in_order(values: Data, name: str, *axes: Axis, ignore_zeros: bool = False) -> Data:
    """`values` without labels, in the order of the axes. Unlabelled values are taken to be in that order.

    A frame has the last two axes. With `ignore_zeros`, a label that the axis lacks may have the value 0, as an unused
    category does in `value_counts`.
    """
    if isinstance(values, np.ndarray):
        return as_array(values)
    if not axes:
        return values
    values = as_frame(values)
    library = frame_library(values)
    if library and len(axes) > 1:
        if library == "pandas":
            rows = _positions(_index_labels(values.index), axes[-2], f"the rows of {name}")
            column_labels = _index_labels(values.columns)
        else:
            rows = list(range(len(values)))
            column_labels = GivenLabels(names_of(values))
        return as_array(values)[np.ix_(rows, _positions(column_labels, axes[-1], f"the columns of {name}"))]
    if (labelled := labelled_values(values)) is not None:
        given, items = labelled
        zeros = [
            label
            for label, item in zip(given.labels, items, strict=True)
            if ignore_zeros and not given.are_default and np.array_equal(item, 0)
        ]
        values = [items[at] for at in _positions(given, axes[0], name, zeros)]
    elif library:
        raise ValueError(
            f"{name} is a frame with the columns {show_labels(names_of(values))}. Give a dict or a pandas Series "
            f"with a value for each of the {axes[0].meaning}, or the two columns that value_counts returns."
        )
    elif column_library(values):
        return as_array(values)
    if len(axes) > 1 and isinstance(values, list | tuple):
        return [in_order(item, name, *axes[1:]) for item in values]
    return values
