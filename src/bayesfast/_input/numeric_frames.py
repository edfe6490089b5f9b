"""Frames of numbers. A small one is copied whole and a large one is read in place, with the same result."""

import functools
import numbers
import sys
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from bayesfast._input.cells import cells_of
from bayesfast._input.libraries import Library, columns_of, frame_library, names_of
from bayesfast._input.scalars import plain_value
from bayesfast._input.sparse import as_csr
from bayesfast._kernels.input.batches import is_readable
from bayesfast._typing import Array, Data

# Copying a frame of up to this many cells is quicker than fetching its columns one by one.
_SMALL_FRAME = 1 << 18
_POLARS_NUMBERS = {"Boolean": np.dtype(bool)} | {
    name: np.dtype(name.lower())
    for name in ("Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64")
}


def _is_single_precision(dtypes: set[np.dtype[Any]]) -> bool:
    """Whether some columns are floats and float32 holds them all, which is when scikit-learn answers in float32."""
    return any(dtype.kind == "f" for dtype in dtypes) and all(np.can_cast(dtype, np.float32) for dtype in dtypes)


@functools.lru_cache(256)
def _polars_precision(types: frozenset[type]) -> type | None:
    """The float type for polars columns of these dtypes, or None unless all are plain numbers."""
    if not all(kind.__name__ in _POLARS_NUMBERS for kind in types):
        return None
    return np.float32 if _is_single_precision({_POLARS_NUMBERS[kind.__name__] for kind in types}) else np.float64


def _whole_polars_frame(frame: Data) -> Array | None:
    precision = _polars_precision(frozenset(map(type, frame.dtypes)))
    if precision is None:  # beside numbers, polars would turn dates into numbers too
        return None
    if frame.height == 1:
        return np.array([frame.row(0)], precision)
    values: Array = frame.to_numpy()
    return values.astype(precision, copy=False) if values.dtype.kind == "f" else values


@np.errstate(invalid="raise")
def _whole_pandas_frame(frame: Data) -> Array | None:
    # Beside integers or booleans, pandas casts the NaN of a categorical or sparse column to one of them.
    # The cast to an integer is flagged as invalid. The cast to a boolean is not.
    try:
        values: Array = frame.to_numpy()
    except FloatingPointError, ValueError, TypeError:
        return None
    if values.shape[1] == 1:  # a column converts itself, and a sparse one widens float32
        return values if _is_one_block(frame, values) else None
    if values.dtype.kind == "b" and not _is_one_block(frame, values):
        return None if np.isnan(frame.to_numpy(np.float64)).any() else values
    return values


def _is_one_block(frame: Data, values: Array) -> bool:
    """Whether the pandas frame is stored as one array, of which `values`, its `to_numpy()`, is then a view."""
    return np.may_share_memory(values, frame.to_numpy())


def whole_frame(frame: Data, library: Library) -> Array | None:
    """The frame as one array, by its library's own conversion. None where that could differ from its columns."""
    if library == "pandas":
        return _whole_pandas_frame(frame)
    return _whole_polars_frame(frame) if library == "polars" else None


def _is_sparse_frame(frame: Data) -> bool:
    """Whether all of a pandas frame's columns store numbers and leave out zeros."""
    return all(
        isinstance(dtype, sys.modules["pandas"].SparseDtype)
        and dtype.subtype.kind in "biuf"
        and isinstance(dtype.fill_value, numbers.Real | np.bool_)
        and dtype.fill_value == 0
        for dtype in frame.dtypes.to_numpy()
    )


def _sparse_matrix(frame: Data) -> Any:
    columns = [column.array for column in columns_of(frame)]
    data = np.concatenate(_in_one_precision([column.sp_values for column in columns]))
    rows = np.concatenate([column.sp_index.indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return as_csr(csc_array((data, rows, starts), shape=frame.shape))


def _numbers(name: Any, column: Data) -> Array:
    values = cells_of(column).array()
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in column {name!r} of X. Pass the real part or the magnitude.")
    if values.dtype.kind in "mM":
        raise ValueError(f"Column {name!r} of X holds dates or durations. Turn it into numbers, or drop it.")
    if not set(map(type, values)) <= {float, int, bool, type(None)}:
        values = np.fromiter(map(plain_value, values), object, len(values))
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"Column {name!r} of X is not numeric ({error}). Encode it, or drop it.") from error


def _in_one_precision(columns: list[Array]) -> tuple[Array, ...]:
    """Columns that kernels can read. All are float32 if the frame `_is_single_precision`."""
    if _is_single_precision({column.dtype for column in columns}):
        return tuple(np.require(column, np.float32, "A") for column in columns)
    return tuple(column if is_readable(column) else column.astype(np.float64) for column in columns)


def frame_values(frame: Data, accepts_sparse: bool) -> Any:
    """A frame that is not empty as a readable 2-D array, a tuple of readable columns or a CSR matrix."""
    library = frame_library(frame)
    if library == "pandas" and accepts_sparse and _is_sparse_frame(frame):
        return _sparse_matrix(frame)
    n_rows, n_columns = frame.shape
    is_cheap = n_rows * n_columns <= _SMALL_FRAME
    if library == "pandas" and not is_cheap:
        head = frame.iloc[:1]
        is_cheap = (first := _whole_pandas_frame(head)) is not None and _is_one_block(head, first)
    if library and is_cheap and (values := whole_frame(frame, library)) is not None and is_readable(values):
        return np.asarray(values)
    return _in_one_precision(list(map(_numbers, names_of(frame), columns_of(frame), strict=True)))
