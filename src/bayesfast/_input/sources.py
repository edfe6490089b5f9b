"""Finding the strings or sequences in a list, a NumPy array or a column, without copying them where possible.

The result is called a source. It is either `ChunkedSequences`, which points into the user's buffers, or a list or
an array with an item for each sequence.
"""

import bisect
import functools
from itertools import accumulate
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._input.arrow import SequenceChunk, arrow_sequences
from bayesfast._input.cells import as_array, cells_of
from bayesfast._input.libraries import as_frame, column_library, columns_of, frame_library, is_pandas_series
from bayesfast._kernels.input import batches, sequence_views
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data

_SAMPLED_ROWS = 64  # measured to estimate the number of symbols
_BLOCK_SYMBOLS = 1 << 22
_NOT_EXPORTED = ("Categorical", "Enum", "Object")


def _refuse_non_sequences(X: Data) -> None:
    if isinstance(X, str | bytes):
        raise ValueError(f"X is a single string ({X!r:.40}), but a list of them is expected. Wrap it: [X].")
    if scipy.sparse.issparse(X) or isinstance(X, dict | set | frozenset) or not hasattr(X, "__iter__"):
        raise TypeError(
            f"X must be a list, an array or a column, with one entry for each row; got a {type(X).__name__}."
        )


def _sequences_in_frame(frame: Data) -> Data:
    """A frame's only column, or its rows as sequences with a column for each position."""
    columns = columns_of(frame)
    if len(columns) == 1 and cells_of(_head(columns[0])).values.dtype.kind not in "biuf":
        return columns[0]
    return _with_nulls_as_none(as_array(frame))


def _head(column: Data) -> Data:
    return column.iloc[:1] if is_pandas_series(column) else column[:1]


def _with_nulls_as_none(array: Array) -> Array:
    """Turn floats that include NaN back into integers and None.

    One missing code makes floats of a whole array. The error should name that cell, rather than the dtype.
    """
    if array.dtype.kind != "f" or not (missing := np.isnan(array)).any():
        return array
    cells = [None if value != value else int(value) if value % 1 == 0 else value for value in array.ravel().tolist()]
    return np.array(cells, object).reshape(missing.shape)


def _arrow_column(X: Data) -> Data | None:
    """X as an object that has Arrow's C interface, or None if it cannot be read that way."""
    library = column_library(X)
    if library == "pandas":
        array: Any = getattr(X, "array", X)
        return array.__arrow_array__() if getattr(X.dtype, "storage", None) == "pyarrow" else None
    if library == "polars":  # before 1.34 it cannot export categories, even inside lists
        is_exported = hasattr(X, "__arrow_c_stream__") and not any(name in str(X.dtype) for name in _NOT_EXPORTED)
        return X if is_exported else None
    return X if library else None


def _array_sequences(array: Array) -> SequenceChunk | None:
    is_text = array.ndim == 1 and array.dtype.kind in "US"
    if not is_text and not (array.ndim == 2 and array.dtype.kind in "iub"):
        return None
    unit = np.dtype(np.uint32 if array.dtype.kind == "U" else np.uint8)

    def batch(rows: slice, first: int, symbol_counts: Array) -> batches.Batch:
        values = np.require(array[rows], array.dtype.newbyteorder("="), ("C", "A") if is_text else ("A",))
        return sequence_views.from_matrix(
            values.view(unit).reshape(len(values), -1) if is_text else values, is_text, first, symbol_counts
        )

    return SequenceChunk(
        len(array),
        array.nbytes // unit.itemsize if is_text else array.size,
        batch,
        {"U": "text", "S": "bytes"}.get(array.dtype.kind, "integers"),
    )


def source_of(X: Data, *, only_text: bool = False) -> Any:
    """The source of X's sequences.

    With `only_text`, only strings are read in place. Bytes and integers come as items, for the caller to check.
    """
    if isinstance(X, list | tuple):
        return X
    X = as_frame(X)
    if frame_library(X):
        X = _sequences_in_frame(X)

    def can_read_in_place(chunks: list[SequenceChunk]) -> bool:
        return not only_text or all(chunk.content == "text" for chunk in chunks)

    if (exported := _arrow_column(X)) is not None:
        if (chunks := arrow_sequences(exported)) is not None and can_read_in_place(chunks):
            return ChunkedSequences(chunks)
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
        chunk = _array_sequences(np.asarray(X))
        return ChunkedSequences([chunk]) if chunk is not None and can_read_in_place([chunk]) else np.asarray(X)
    _refuse_non_sequences(X)
    return list(X)


class ChunkedSequences(list[SequenceChunk]):
    """The chunks that make up X, in order."""

    @functools.cached_property
    def row_offsets(self) -> list[int]:
        """The first row of each chunk, and then the number of rows."""
        return [0, *accumulate(chunk.n_rows for chunk in self)]

    def batch(self, start: int, stop: int, symbol_counts: Array) -> batches.Batch:
        pieces = []
        offsets = self.row_offsets
        for number in range(bisect.bisect_right(offsets, start) - 1, bisect.bisect_left(offsets, stop)):
            first = offsets[number]
            rows = slice(max(start - first, 0), stop - first)
            pieces.append(self[number].batch(rows, max(start, first), symbol_counts))
        return sequence_views.joined(pieces)


def extent_of(source: Any) -> tuple[int, int]:
    """A source's number of rows, and about how many symbols they hold."""
    if isinstance(source, ChunkedSequences):
        return source.row_offsets[-1], sum(chunk.size for chunk in source)
    sampled = source[:: len(source) // _SAMPLED_ROWS + 1]
    return len(source), len(source) * sum(map(_length, sampled)) // max(len(sampled), 1)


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
