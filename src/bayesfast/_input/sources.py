"""Where strings and sequences lie: in lists, NumPy arrays or the columns of frames."""

import bisect
import functools
from itertools import accumulate
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._input.arrow import Part, arrow_parts
from bayesfast._input.cells import as_array, cells_of
from bayesfast._input.libraries import as_frame, column_library, columns_of, frame_library, is_pandas_series
from bayesfast._kernels.input import batches, sequence_views
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data

_SIZE_SAMPLE = 64
_BLOCK_SYMBOLS = 1 << 22
_NOT_EXPORTED = ("Categorical", "Enum", "Object")


def _refuse_non_sequences(X: Data) -> None:
    if isinstance(X, str | bytes):
        raise ValueError(f"X is a single string ({X!r:.40}), but a list of them is expected. Wrap it: [X].")
    if scipy.sparse.issparse(X) or isinstance(X, dict | set | frozenset) or not hasattr(X, "__iter__"):
        raise TypeError(
            f"X must be a list, an array or a column, with one entry for each row; got a {type(X).__name__}."
        )


def _out_of_frame(frame: Data) -> Data:
    """A frame's only column, or its rows as sequences with a column for each position."""
    columns = columns_of(frame)
    if len(columns) == 1 and cells_of(_head(columns[0])).values.dtype.kind not in "biuf":
        return columns[0]
    return _with_nulls_as_none(as_array(frame))


def _head(column: Data) -> Data:
    return column.iloc[:1] if is_pandas_series(column) else column[:1]


def _with_nulls_as_none(array: Array) -> Array:
    """Integers that NaN has turned into floats as objects, so that the missing one is refused as such."""
    if array.dtype.kind != "f" or not (missing := np.isnan(array)).any():
        return array
    cells = [None if value != value else int(value) if value % 1 == 0 else value for value in array.ravel().tolist()]
    return np.array(cells, object).reshape(missing.shape)


def _arrow_column(X: Data) -> Data | None:
    """What exports X's strings or lists through Arrow's C interface, if anything does."""
    library = column_library(X)
    if library == "pandas":
        array: Any = getattr(X, "array", X)
        return array.__arrow_array__() if getattr(X.dtype, "storage", None) == "pyarrow" else None
    if library == "polars":  # before 1.34 it cannot export categories, even inside lists
        is_exported = hasattr(X, "__arrow_c_stream__") and not any(name in str(X.dtype) for name in _NOT_EXPORTED)
        return X if is_exported else None
    return X if library else None


def _array_part(array: Array) -> Part | None:
    is_text = array.ndim == 1 and array.dtype.kind in "US"
    if not is_text and not (array.ndim == 2 and array.dtype.kind in "iub"):
        return None
    unit = np.dtype(np.uint32 if array.dtype.kind == "U" else np.uint8)

    def batch(rows: slice, first: int, tally: Array) -> batches.Batch:
        values = np.require(array[rows], array.dtype.newbyteorder("="), ("C", "A") if is_text else ("A",))
        return sequence_views.from_matrix(
            values.view(unit).reshape(len(values), -1) if is_text else values, is_text, first, tally
        )

    return Part(
        len(array),
        array.nbytes // unit.itemsize if is_text else array.size,
        batch,
        {"U": "text", "S": "bytes"}.get(array.dtype.kind, "integers"),
    )


def source_of(X: Data, *, only_text: bool = False) -> Any:
    """Parts that point into buffers, or else something whose items are the sequences.

    With `only_text`, parts are made of strings alone, and bytes and integers come as items.
    """
    if isinstance(X, list | tuple):
        return X
    X = as_frame(X)
    if frame_library(X):
        X = _out_of_frame(X)

    def are_wanted(parts: list[Part]) -> bool:
        return not only_text or all(part.holds == "text" for part in parts)

    if (exported := _arrow_column(X)) is not None:
        if (parts := arrow_parts(exported)) is not None and are_wanted(parts):
            return Chunks(parts)
        return exported.to_list() if column_library(exported) == "polars" else exported.to_pylist()
    if column_library(X) or isinstance(X, np.ma.MaskedArray):
        X = _with_nulls_as_none(as_array(X))
    if isinstance(X, np.ndarray):
        if X.ndim == 2 and X.shape[1] == 1 and X.dtype.kind in "OUST":
            X = X[:, 0]
        if X.ndim not in (1, 2) or (X.size and X.dtype.kind not in ("OUST" if X.ndim == 1 else "OUTiub")):
            raise ValueError(
                f"X is an array of shape {X.shape} and dtype {X.dtype}. Give a 1-D array of strings, or a 2-D array of "
                "integers or tokens with a sequence in each row."
            )
        part = _array_part(np.asarray(X))
        return Chunks([part]) if part is not None and are_wanted([part]) else np.asarray(X)
    _refuse_non_sequences(X)
    return list(X)


class Chunks(list[Part]):
    """Parts that follow each other."""

    @functools.cached_property
    def firsts(self) -> list[int]:
        return [0, *accumulate(part.n_rows for part in self)]

    def batch(self, start: int, stop: int, tally: Array) -> batches.Batch:
        pieces = []
        for number in range(bisect.bisect_right(self.firsts, start) - 1, bisect.bisect_left(self.firsts, stop)):
            first = self.firsts[number]
            pieces.append(self[number].batch(slice(max(start - first, 0), stop - first), max(start, first), tally))
        return sequence_views.joined(pieces)


def extent_of(source: Any) -> tuple[int, int]:
    """A source's rows, and about how many symbols they hold."""
    if isinstance(source, Chunks):
        return source.firsts[-1], sum(part.size for part in source)
    some = source[:: len(source) // _SIZE_SAMPLE + 1]
    return len(source), len(source) * sum(map(_length, some)) // max(len(some), 1)


def items_of(source: Any, start: int, stop: int) -> list[Any]:
    """A new list of some of a source's items."""
    items = source[start:stop]
    return items.tolist() if isinstance(items, np.ndarray) else items if type(items) is list else list(items)


def blocks_of(n_rows: int, size: int, max_rows: int) -> list[tuple[int, int]]:
    return row_blocks(n_rows, min(max_rows, _BLOCK_SYMBOLS * n_rows / max(size, 1)))


def _length(sequence: Any) -> int:
    try:
        return len(sequence)
    except TypeError:
        return 0
