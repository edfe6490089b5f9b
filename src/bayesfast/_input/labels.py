"""Class labels and sample weights. Needs scikit-learn only for unusual input."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesfast._kernels.labels import are_plain_weights, factorize, own_codes, recode
from bayesfast._typing import Array, Codes, Data, Floats

_SHOWN_LABELS = 10
_SMALL_CODES = np.arange(64)


def show_labels(labels: Array | Sequence[Any]) -> str:
    """A list of labels, short enough for a message."""
    shown = [repr(label.item() if isinstance(label, np.generic) else label) for label in labels[:_SHOWN_LABELS]]
    return f"[{', '.join(shown)}{', ...' if len(labels) > _SHOWN_LABELS else ''}]"


def as_column(values: Data, name: str, *, warn: bool = False) -> Array:
    """A 1-D array, from that or from a single column."""
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    if values is None or isinstance(values, str | bytes | dict | set):
        raise ValueError(f"Expected array-like (array or non-string sequence) for {name}, got {values!r:.60}.")
    if hasattr(values, "tocsr"):
        raise TypeError(f"Sparse data was passed for {name}, but dense data is required. Call .toarray() on it.")
    # NumPy would turn a stray NaN or number among strings into a string.
    is_text = isinstance(values, list | tuple) and len(values) > 0 and isinstance(values[0], str)
    array = np.asarray(values, dtype=object if is_text else None)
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


def _distinct_values(y: Data, name: str, warn: bool) -> tuple[Codes, Array]:
    """A code for each row and the value of each code, in no particular order."""
    library = type(y).__module__.partition(".")[0]
    # Strings and categories that a frame holds in its own buffers are coded there, without making objects.
    if library == "pandas" and getattr(y, "ndim", 0) == 1 and not isinstance(y.dtype, np.dtype):
        codes, values = y.factorize(use_na_sentinel=False)
        return codes.astype(np.int32), np.asarray(values)
    if library == "polars" and len(y.shape) == 1 and not y.dtype.is_numeric() and not y.null_count() and len(y) > 1000:
        import polars

        if y.dtype in (polars.String, polars.Categorical, polars.Enum):
            codes, firsts = factorize(
                y.cast(polars.Categorical if y.dtype == polars.String else y.dtype).to_physical().to_numpy()
            )
            return codes, y.gather(firsts).to_numpy()
    array = as_column(y, name, warn=warn)
    if array.dtype.kind == "T":
        array = array.astype(object)
    try:
        codes, firsts = factorize(array)
    except TypeError as error:
        raise ValueError(f"Unknown label type: {name} must hold one number or string for each row.") from error
    return codes, array[firsts]


def _plain_labels(values: Array, codes: Codes, name: str) -> Array:
    """Refuse what cannot be a class, and give objects their natural dtype unless they are strings."""

    def refuse(position: int, problem: str) -> ValueError:
        return ValueError(
            problem.format(where=f"{name} has {values[position]!r} in row {np.argmax(codes == position)}")
        )

    if values.dtype.kind == "S" or (values.dtype == object and len(values) and isinstance(values[0], bytes)):
        raise TypeError(f"Support for labels represented as bytes is not supported. Decode {name} to strings.")
    missing = f"Input {name} contains NaN or another missing label: {{where}}. Drop or label that row."
    if values.dtype == object:
        is_text = [isinstance(value, str) for value in values]
        for position, value in enumerate(values):
            if not is_text[position] and not (isinstance(value, numbers.Real | np.bool_) and value == value):
                raise refuse(
                    position, missing if _is_missing(value) else "Unknown label type: {where}. Use numbers or strings."
                )
        if any(is_text) and not all(is_text):
            raise refuse(is_text.index(False), "Mix of label input types (string and number): {where}. Use one type.")
        if not any(is_text):
            values = np.array(values.tolist())
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}. Use whole numbers or strings as labels.")
    if values.dtype.kind in "fmM" and np.isnan(values).any():
        raise refuse(int(np.argmax(np.isnan(values))), missing)
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise refuse(int(np.argmax(np.isinf(values))), f"Input {name} contains infinity: {{where}}. Relabel it.")
        if (fractional := values != np.trunc(values)).any():
            problem = "Unknown label type: continuous format is not supported. {where}; use whole numbers or strings."
            raise refuse(int(np.argmax(fractional)), problem)
    return values


def _is_missing(value: Any) -> bool:
    return value is None or isinstance(value, numbers.Real) or type(value).__name__ in ("NAType", "NaTType")


def read_labels(y: Data, name: str = "y", *, warn: bool = False) -> tuple[Array, Codes]:
    """The sorted distinct labels, and each row's position among them."""
    if isinstance(y, np.ndarray) and y.ndim == 1 and (simple := own_codes(y)):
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
    """Where each label stands in `classes`, or -1."""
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
        return np.array(sorted({*first.tolist(), *second.tolist()}))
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
