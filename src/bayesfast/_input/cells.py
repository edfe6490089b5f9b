"""Any library's column as NumPy arrays. A missing cell stays missing, and changes no other cell.

The libraries' own conversions promise neither: they drop masks, fill in the nulls of dictionaries, and turn
integers into floats as soon as one is missing.
"""

import importlib
import sys
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.arrow import NUMBERS, bits_of, null_mask, sequences_of_chunk
from bayesfast._input.libraries import as_frame, column_library, columns_of, frame_library
from bayesfast._kernels.input.arrow import Chunk, chunks_of
from bayesfast._kernels.input.labels import factorize, first_rows
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Data

EXACT_INTEGERS = 1 << 53  # float64 holds every integer up to here

_BLOCK_ROWS = 8192


def objects(values: Any) -> Array:
    """A 1-D array of objects that holds these items as they are, even if they are lists."""
    return np.fromiter(values, object, len(values))


class PlainCells(NamedTuple):
    """A value for each cell. Where `missing` is true, the value is arbitrary."""

    values: Array
    missing: Array | None = None

    def array(self) -> Array:
        """One array. A missing cell is NaN or NaT if that rounds no other cell, and otherwise None among objects."""
        values, missing = self
        if missing is None or not missing.any():
            return values
        if values.dtype.kind in "iu":
            present = np.where(missing, 0, values)
            if int(present.min()) >= -EXACT_INTEGERS and int(present.max()) <= EXACT_INTEGERS:
                return np.where(missing, np.nan, present)
        if values.dtype.kind in "fcmM":
            return np.where(missing, np.array("NaT" if values.dtype.kind in "mM" else np.nan, values.dtype), values)
        result = values.astype(object)
        result[missing] = None
        return result

    def coded(self) -> CodedCells:
        """The same cells as codes of distinct values. Raises a TypeError for a value that cannot be hashed."""
        values = self.values.astype(object) if self.values.dtype.kind == "T" else self.values
        if self.missing is None:
            codes, firsts = factorize(values)
            return CodedCells(codes, values[firsts])
        is_present = ~self.missing
        present = PlainCells(values[is_present]).coded()
        codes = np.full(len(values), -1, np.int32)
        codes[is_present] = present.codes
        return CodedCells(codes, present.values)


class CodedCells(NamedTuple):
    """Cell i is `values[codes[i]]`, or missing if its code is -1. Some values may be unused."""

    codes: Codes  # never the user's memory, so the reader may overwrite them
    values: Array
    is_categorical: bool = False  # whether the column's dtype declares categories

    def array(self) -> Array:
        if not len(self.values):
            return np.full(len(self.codes), None)
        return PlainCells(self.values[self.codes], self.codes < 0).array()

    def coded(self) -> CodedCells:
        return self


type Cells = PlainCells | CodedCells


def cells_of(column: Data) -> Cells:
    """The cells of a NumPy array, masked or not, or of a pandas, polars or Arrow column."""
    if isinstance(column, np.ma.MaskedArray) and not column.dtype.names:
        return PlainCells(np.asarray(column), np.ma.getmaskarray(column) if np.ma.is_masked(column) else None)
    library = column_library(column)
    if library == "pandas":
        return _pandas_cells(column)
    if library == "polars":
        return _polars_cells(column)
    return _arrow_cells(column) if library == "arrow" else PlainCells(np.asarray(column))


def on_local_clock(column: Data) -> Data:
    """A column whose dtype has a time zone as the times that the clocks there show. Any other column as it is."""
    library = column_library(column)
    if library == "polars":
        return column.dt.replace_time_zone(None) if getattr(column.dtype, "time_zone", None) else column
    if library == "pandas":
        dtype = column.dtype
        if getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None:
            return sys.modules["pandas"].Series(column).dt.tz_localize(None)
    if library == "arrow" and getattr(getattr(column, "type", None), "tz", None) is not None:
        return importlib.import_module("pyarrow.compute").local_timestamp(column)
    return column


def as_array(values: Data) -> Array:
    """`np.asarray`, with missing cells as in `PlainCells.array`."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        return np.asarray(unmasked_rows(values))
    values = as_frame(values)
    if not frame_library(values):
        return cells_of(values).array()
    columns = [cells_of(column).array() for column in columns_of(values)]
    if len({column.dtype.kind in "biuf" for column in columns}) > 1:  # dates and numbers have no common dtype
        return np.array(columns, object).T
    return np.array(columns).T if columns else np.empty(values.shape)


def unmasked_rows(rows: Any) -> Any:
    """The rows, with their masked or null cells made NaN or None, since `np.asarray` of a list drops masks."""
    if not rows or isinstance(rows[0], int | float | str) or set(map(type, rows)) <= {list, tuple, np.ndarray}:
        return rows
    return [as_array(row) if isinstance(row, np.ma.MaskedArray) or column_library(row) else row for row in rows]


def _pandas_cells(column: Data) -> Cells:
    if isinstance(column.dtype, np.dtype):
        return PlainCells(column.to_numpy())
    pandas = sys.modules["pandas"]
    array = column.array if isinstance(column, pandas.Series | pandas.Index) else column
    if isinstance(array, pandas.Categorical):
        return CodedCells(array.codes.astype(np.int32), cells_of(array.categories).array(), is_categorical=True)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _arrow_cells(array.__arrow_array__())
    if isinstance(array, pandas.arrays.SparseArray):
        values = np.zeros(len(array), array.dtype.subtype)
        missing = None
        if pandas.isna(array.fill_value):
            missing = np.ones(len(array), bool)
            missing[array.sp_index.indices] = False
        else:
            values[:] = array.fill_value
        values[array.sp_index.indices] = array.sp_values
        return PlainCells(values, missing)
    if isinstance(array, pandas.arrays.IntegerArray | pandas.arrays.FloatingArray | pandas.arrays.BooleanArray):
        missing = array.isna()
        if not missing.any():
            return PlainCells(array.to_numpy(array.dtype.numpy_dtype))
        return PlainCells(array.to_numpy(array.dtype.numpy_dtype, na_value=0), missing)
    if isinstance(array, pandas.arrays.NumpyExtensionArray) and array.dtype.kind != "O":
        return PlainCells(array.to_numpy())
    codes, values = array.factorize()
    return CodedCells(codes.astype(np.int32), np.asarray(values))


def _polars_cells(column: Data) -> Cells:
    polars = sys.modules["polars"]
    dtype = column.dtype
    if dtype in (polars.Categorical, polars.Enum):
        # By their codes, since polars before 1.34 cannot export categories to Arrow.
        codes = _polars_cells(column.to_physical()).coded().codes
        firsts = first_rows(codes, None, int(codes.max(initial=-1)) + 1)
        return CodedCells(codes, objects(column.gather(firsts).to_list()), is_categorical=True)
    if dtype == polars.String and hasattr(column, "__arrow_c_stream__"):
        return _arrow_cells(column)
    if dtype.is_float() or dtype.is_temporal():
        return PlainCells(column.to_numpy())
    if dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        if not column.null_count():
            return PlainCells(column.to_numpy())
        return PlainCells(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())
    return PlainCells(objects(column.to_list()))


def _arrow_cells(column: Data) -> Cells:
    chunks = chunks_of(column)
    if not chunks:
        return PlainCells(np.empty(0))
    first = chunks[0]
    cells = _chunk_cells(chunks) if first.dictionary is None else _dictionary_cells(chunks)
    if cells is not None:
        return cells
    if first.format.startswith("t") and first.dictionary is None:  # dates, times and durations
        return PlainCells(np.asarray(column))
    return PlainCells(objects(column.to_pylist()))


def _chunk_cells(chunks: list[Chunk]) -> Cells | None:
    """The chunks' own buffers, one after another. None for a type other than numbers, booleans, strings and nulls."""
    layout = chunks[0].format
    if layout == "n":
        return CodedCells(np.full(sum(chunk.length for chunk in chunks), -1, np.int32), np.empty(0, object))
    masks = [null_mask(chunk) for chunk in chunks]
    missing = None
    if any(mask is not None for mask in masks):
        missing = _joined(
            [np.zeros(chunk.length, bool) if mask is None else mask for chunk, mask in zip(chunks, masks, strict=True)]
        )
    if layout == "b":
        return PlainCells(_joined([bits_of(chunk, 1) for chunk in chunks]), missing)
    if layout in NUMBERS:
        parts = [chunk.buffer(1, NUMBERS[layout], chunk.offset + chunk.length)[chunk.offset :] for chunk in chunks]
        return PlainCells(_joined(parts), missing)
    if layout not in ("u", "U", "vu"):
        return None
    strings = Vocabulary()
    symbol_counts = np.zeros(2, np.int64)
    blocks = []
    for chunk, mask in zip(chunks, masks, strict=True):
        if chunk.length and (sequences := sequences_of_chunk(chunk, decode=False, nulls=mask)) is not None:
            blocks += [
                strings.add_rows(sequences.batch(slice(*block), 0, symbol_counts))
                for block in row_blocks(sequences.n_rows, _BLOCK_ROWS)
            ]
    codes = _joined(blocks or [np.empty(0, np.int32)])
    if missing is not None:
        codes[missing] = -1
    return CodedCells(codes, objects([strings[number] for number in range(len(strings))]))


def _dictionary_cells(chunks: list[Chunk]) -> CodedCells | None:
    """Each chunk has a dictionary of its own. A cell is missing if its index or the entry that it points at is null."""
    dictionaries = [chunk.dictionary for chunk in chunks if chunk.dictionary is not None]
    entries = None if dictionaries[0].dictionary is not None else _chunk_cells(dictionaries)
    if entries is None:
        return None
    entry_codes, values, _ = entries.coded()
    ends = np.cumsum([dictionary.length for dictionary in dictionaries])
    parts = []
    for chunk, own_codes in zip(chunks, np.split(entry_codes, ends[:-1]), strict=True):
        indices = chunk.buffer(1, NUMBERS[chunk.format], chunk.offset + chunk.length)[chunk.offset :]
        codes = np.append(own_codes, np.int32(-1)).take(indices.astype(np.intp), mode="clip")
        if (nulls := null_mask(chunk)) is not None:
            codes[nulls] = -1
        parts.append(codes)
    return CodedCells(_joined(parts), values, is_categorical=True)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
