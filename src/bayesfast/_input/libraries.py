"""Which library's frame or column an object is.

The type decides, never an attribute: a pandas frame has an attribute for each column, whatever its name.
"""

import functools
import importlib.util
import sys
from typing import Any, Literal

import narwhals as nw
import numpy as np
import scipy.sparse

from bayesfast._typing import Data

Library = Literal["pandas", "polars", "arrow"]

_NEVER_FRAMES = (np.ndarray, list, tuple, dict, str, int, float, type(None))


def _is_one_of(kind: type, module: str, *names: str) -> bool:
    """Whether `kind` is one of a module's classes. A module that nobody has imported has made no objects."""
    return module in sys.modules and issubclass(kind, tuple(getattr(sys.modules[module], name) for name in names))


@functools.lru_cache(64)
def _libraries_of(kind: type) -> tuple[Library | None, Library | None]:
    """The library whose frame this type is, and the library whose column it is. At most one is not None."""
    if _is_one_of(kind, "pandas", "DataFrame"):
        return "pandas", None
    if _is_one_of(kind, "polars", "DataFrame"):
        return "polars", None
    if _is_one_of(kind, "pyarrow", "Table", "RecordBatch"):
        return "arrow", None
    if _is_one_of(kind, "pandas", "Series", "Index") or _is_one_of(kind, "pandas.api.extensions", "ExtensionArray"):
        return None, "pandas"
    if _is_one_of(kind, "polars", "Series"):
        return None, "polars"
    return None, "arrow" if hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__") else None


def frame_library(X: Data) -> Library | None:
    """The library whose frame X is, or None."""
    return _libraries_of(X.__class__)[0]


def column_library(X: Data) -> Library | None:
    """The library whose column X is, or None. Any other object that has Arrow's C interface counts as Arrow's."""
    return _libraries_of(X.__class__)[1]


def is_pandas_series(values: Data) -> bool:
    return _is_one_of(type(values), "pandas", "Series")


def in_pyarrow(X: Data) -> Data:
    """Convert an object that offers only Arrow's C interface to a pyarrow array, which can be sliced and read twice.

    Anything else is returned as it is.
    """
    kind = type(X)
    if column_library(X) != "arrow" or _is_one_of(kind, "pyarrow", "Array", "ChunkedArray"):
        return X
    if importlib.util.find_spec("pyarrow") is None:
        return X
    pyarrow = importlib.import_module("pyarrow")
    return pyarrow.chunked_array(X) if hasattr(kind, "__arrow_c_stream__") else pyarrow.array(X)


def as_frame(X: Data) -> Data:
    """Any table with named columns as a pandas, polars or Arrow frame, computed if it is lazy.

    Anything else is returned with the same values, though perhaps in another container.
    """
    kind = type(X)
    if isinstance(X, _NEVER_FRAMES):
        return X
    if _is_one_of(kind, "pyarrow", "RecordBatch"):  # scikit-learn sees no names in one
        return sys.modules["pyarrow"].Table.from_batches([X])
    if frame_library(X) or column_library(X) in ("pandas", "polars") or scipy.sparse.issparse(X):
        return X
    if _is_one_of(kind, "pyarrow", "Array", "ChunkedArray"):
        arrow = sys.modules["pyarrow"]
        return arrow.table(X.flatten(), [field.name for field in X.type]) if arrow.types.is_struct(X.type) else X
    if _is_one_of(kind, "pyarrow.dataset", "Dataset", "Scanner"):
        return X.to_table()
    if _is_one_of(kind, "dask.dataframe", "DataFrame", "Series"):
        return X.compute()
    if isinstance(X, nw.Series):
        return X.to_native()
    wrapped = nw.from_native(X, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        return native if frame_library(native := wrapped.to_native()) else wrapped.to_arrow()
    return X if (column := in_pyarrow(X)) is X else as_frame(column)


def names_of(frame: Data) -> list[Any]:
    """The names of a frame's columns."""
    library = frame_library(frame)
    if library != "pandas":
        return list(frame.columns if library == "polars" else frame.column_names)
    index = frame.columns
    if getattr(index.dtype, "storage", None) == "pyarrow":  # 3 times faster than `tolist`, which matters for one row
        return list(index.array.__arrow_array__().to_pylist())
    return list(index.tolist())


def columns_of(frame: Data) -> list[Any]:
    """A frame's columns, in its library's own type."""
    library = frame_library(frame)
    if library == "pandas":
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if library == "polars" else frame.columns)


def arrays_of(frame: Data) -> list[Any]:
    """`columns_of`, but a pandas frame gives its arrays. Making a Series of each takes longer than scoring 100 rows."""
    if frame_library(frame) == "pandas" and hasattr(type(frame), "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return columns_of(frame)
