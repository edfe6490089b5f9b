"""Class labels and sample weights. Needs scikit-learn only for unusual input."""

import numbers
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._input.cells import EXACT_INTEGERS, CodedCells, PlainCells, as_array, cells_of, objects
from bayesfast._input.libraries import as_frame, column_library
from bayesfast._input.scalars import kind_of, plain_value
from bayesfast._kernels.input.labels import are_plain_weights, first_rows, own_codes, recode
from bayesfast._typing import Array, Codes, Data, Floats

_SHOWN_LABELS = 10
_SMALL_CODES = np.arange(64)


def show_labels(labels: Array | Sequence[Any]) -> str:
    """A list of labels, short enough for a message."""
    shown = [repr(label.item() if isinstance(label, np.generic) else label) for label in labels[:_SHOWN_LABELS]]
    return f"[{', '.join(shown)}{', ...' if len(labels) > _SHOWN_LABELS else ''}]"


def as_column(values: Data, name: str, *, warn: bool = False) -> Array:
    """A 1-D array, from that or from a single column. A missing cell is NaN or None."""
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    if values is None or isinstance(values, str | bytes | dict | set):
        raise ValueError(f"Expected array-like (array or non-string sequence) for {name}, got {values!r:.60}.")
    if scipy.sparse.issparse(values):
        raise TypeError(f"Sparse data was passed for {name}, but dense data is required. Call .toarray() on it.")
    # NumPy would turn a stray NaN or number among strings into a string.
    is_text = isinstance(values, list | tuple) and len(values) > 0 and isinstance(values[0], str)
    array = np.asarray(values, dtype=object) if is_text else as_array(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.asarray(values, dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        if warn:
            from sklearn.utils import column_or_1d

            column_or_1d(array[:1], warn=True)
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, got an array of shape {array.shape} instead.")
    return array


def _missing_label(name: str, shown: str, row: int) -> ValueError:
    return ValueError(
        f"Input {name} contains NaN or another missing label: {name} has {shown} in row {row}. Drop or label that row."
    )


def _label_cells(y: Data, name: str, warn: bool) -> PlainCells | CodedCells:
    y = as_frame(y)
    if column_library(y):  # its strings and categories are coded in its own buffers, without making objects
        return cells_of(y)
    array = as_column(y, name, warn=warn)
    if isinstance(y, list | tuple) and _may_be_rounded(array):
        array = np.asarray(y, dtype=object).ravel()
    return PlainCells(array)


def _may_be_rounded(array: Array) -> bool:
    """NumPy makes floats of a list of integers if one is a float, or if they need both int64 and uint64."""
    return array.dtype == np.float64 and bool((np.abs(array) >= EXACT_INTEGERS).any())


def _distinct_values(y: Data, name: str, warn: bool) -> tuple[Codes, Array]:
    """A code for each row and the value of each code, in no particular order."""
    cells = _label_cells(y, name, warn)
    try:
        codes, values, _ = cells.coded()
    except TypeError as error:
        for row, value in enumerate(cells.values):
            if kind_of(value) == "missing":
                raise _missing_label(name, repr(value), row) from None
        raise ValueError(f"Unknown label type: {name} must hold one number or string for each row.") from error
    if (isinstance(cells, CodedCells) or cells.missing is not None) and codes.min(initial=0) < 0:
        raise _missing_label(name, "a null", int(np.argmin(codes)))
    if isinstance(cells, CodedCells) and not (is_used := first_rows(codes, None, len(values)) >= 0).all():
        recode(codes, (is_used.cumsum() - 1).astype(np.int32))
        values = values[is_used]
    return codes, values


def _exact_numbers(labels: list[Any]) -> Array:
    """These numbers as an array. Its dtype is NumPy's choice, or an integer one if floats would round them."""
    array = np.array(labels)
    if not _may_be_rounded(array) or all(plain_value(label) == float(label) for label in labels):
        return array
    if all(label % 1 == 0 for label in labels):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array([int(label) for label in labels], dtype)
    raise ValueError(f"No one integer type holds all of the labels {show_labels(labels)}. Use strings.")


def _plain_labels(values: Array, codes: Codes, name: str) -> Array:
    """Refuse what cannot be a class, and give objects their natural dtype unless they are strings."""

    def refuse(position: int, problem: str) -> ValueError:
        return ValueError(
            problem.format(where=f"{name} has {values[position]!r} in row {np.argmax(codes == position)}")
        )

    def refuse_missing(position: int) -> ValueError:
        return _missing_label(name, repr(values[position]), int(np.argmax(codes == position)))

    if values.dtype.kind == "S" or (values.dtype == object and len(values) and isinstance(values[0], bytes)):
        raise TypeError(f"Support for labels represented as bytes is not supported. Decode {name} to strings.")
    if values.dtype == object:
        is_text = [isinstance(value, str) for value in values]
        for position, value in enumerate(values):
            if not is_text[position] and kind_of(value) == "missing":
                raise refuse_missing(position)
            if not is_text[position] and kind_of(value) == "other":
                raise refuse(position, "Unknown label type: {where}. Use numbers or strings.")
        if any(is_text) and not all(is_text):
            raise refuse(is_text.index(False), "Mix of label input types (string and number): {where}. Use one type.")
        if any(is_text):
            values = objects([plain_value(value) for value in values])
        else:
            values = _exact_numbers([plain_value(value) if isinstance(value, Decimal) else value for value in values])
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}. Use whole numbers or strings as labels.")
    if values.dtype.kind in "fmM" and np.isnan(values).any():
        raise refuse_missing(int(np.argmax(np.isnan(values))))
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise refuse(int(np.argmax(np.isinf(values))), f"Input {name} contains infinity: {{where}}. Relabel it.")
        if (fractional := values != np.trunc(values)).any():
            problem = "Unknown label type: continuous format is not supported. {where}; use whole numbers or strings."
            raise refuse(int(np.argmax(fractional)), problem)
    return values


def read_labels(y: Data, name: str = "y", *, warn: bool = False) -> tuple[Array, Codes]:
    """The sorted distinct labels, and each row's position among them."""
    if type(y) is np.ndarray and y.ndim == 1 and (simple := own_codes(y)):
        return np.array(_SMALL_CODES[: simple[1]], y.dtype), simple[0]
    codes, values = _distinct_values(y, name, warn)
    values = _plain_labels(values, codes, name)
    if len(values) > 1 and not (values[1:] > values[:-1]).all():
        values, ranks = np.unique(values, return_inverse=True)
        recode(codes, ranks.astype(np.int32))
    if values.dtype == object and isinstance(y, list | tuple):
        values = np.array(values.tolist())
    return values.astype(values.dtype.newbyteorder("="), copy=False), codes


def positions_in(classes: Array, labels: Array) -> Codes:
    """The position of each label in `classes`, or -1."""
    position = {label: i for i, label in enumerate(classes.tolist())}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.int32)


def union_of(first: Array, second: Array) -> Array:
    """The sorted labels of both sets."""
    if (first.dtype.kind in "OU") != (second.dtype.kind in "OU"):
        raise ValueError(
            f"Mix of label input types (string and number): {show_labels(first)} and {show_labels(second)}. "
            "Use one type for both."
        )
    if {first.dtype.kind, second.dtype.kind} == {"i", "u"}:  # NumPy would round both to float64
        return _exact_numbers(sorted({*first.tolist(), *second.tolist()}))
    return np.union1d(first, second)


def require_same_length(**lengths: int) -> None:
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {found}. Give one for each row.")


def read_weights(sample_weight: Data, n_rows: int, *, allow_all_zero: bool = False) -> Floats | None:
    """Finite, non-negative float64 weights, or None."""
    if sample_weight is None:
        return None
    if are_plain_weights(sample_weight, n_rows):
        return np.asarray(sample_weight)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    try:
        weights = np.require(as_column(sample_weight, "sample_weight"), np.float64, ("C", "A", "E"))
    except TypeError as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}") from error
    require_same_length(**{"the data": n_rows, "sample_weight": len(weights)})
    with np.errstate(over="ignore", invalid="ignore"):
        total = weights.sum()
    if not np.isfinite(total) or weights.min(initial=0) < 0:
        row = int(np.argmax(~np.isfinite(weights) | (weights < 0)))
        if 0 <= weights[row] < np.inf:
            raise ValueError("The sum of sample_weight overflows float64. Divide the weights by a constant.")
        raise ValueError(
            f"sample_weight has {weights[row]} in row {row}. Negative values, NaN and infinity are not weights; "
            "use 0 to leave a row out."
        )
    if total == 0 and not allow_all_zero:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights
