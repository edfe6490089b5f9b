"""One column of values, with None for a missing one, in every container that can hold it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


class ArrowStream:
    """A library that offers nothing but Arrow's C interface."""

    def __init__(self, data):
        self.data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return self.data.__arrow_c_stream__(requested_schema)


def filled(values):
    """With a value of the column itself where one is missing, so that reading it would go unnoticed."""
    filler = next((value for value in values if value is not None), 0)
    return [filler if value is None else value for value in values]


def masked(values):
    return np.ma.array(filled(values), mask=[value is None for value in values])


def arrow(values):
    return pa.array(values, pa.array(filled(values)).type)


def sliced(values):
    return arrow([None, *filled(values)[:1] * 2, *values, None])[3:-1]


def chunked(values):
    half = len(values) // 2
    return pa.chunked_array([sliced(values)[:half], arrow(values)[:0], arrow(values)[half:]])


def dictionaries(values):
    """Each chunk has its own dictionary, and the second has its nulls there."""
    half = len(values) // 2
    whole = arrow(values)
    return pa.chunked_array([whole[:half].dictionary_encode(), whole[half:].dictionary_encode("encode")])


def categorical(values):
    """With the categories unsorted."""
    categories = sorted(set(filled(values)), reverse=True)
    codes = {value: code for code, value in enumerate(categories)}
    return pd.Categorical.from_codes([codes.get(value, -1) for value in values], categories)


def sparse(values):
    dtype = pd.SparseDtype(np.array(filled(values)).dtype, np.nan if None in values else values[0])
    return pd.Series(np.array([np.nan if value is None else value for value in values], object), dtype=dtype)


def nullable(values):
    array = pd.array(filled(values))
    array[np.array([value is None for value in values])] = None
    return array


def arrow_backed(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def shuffled_index(values):
    return pd.Series(nullable(values), index=range(len(values), 0, -1))


ANY_VALUES = {
    "list": list,
    "objects": lambda values: np.array(values, object),
    "masked": masked,
    "masked objects": lambda values: masked(values).astype(object),
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas nullable": shuffled_index,
    "pandas array": nullable,
    "pandas index": lambda values: pd.Index(nullable(values)),
    "pandas categorical array": categorical,
    "pandas categorical": lambda values: pd.Series(categorical(values)),
    "pandas arrow": lambda values: arrow_backed(chunked(values)),
    "pandas arrow dictionary": lambda values: arrow_backed(dictionaries(values)),
    "polars": lambda values: pl.Series(arrow(values)),
    "polars chunked": lambda values: pl.concat([pl.Series(part) for part in chunked(values).chunks], rechunk=False),
    "arrow": arrow,
    "arrow sliced": sliced,
    "arrow chunked": chunked,
    "arrow null indices": lambda values: arrow(values).dictionary_encode(),
    "arrow null entries": lambda values: arrow(values).dictionary_encode("encode"),
    "arrow dictionaries": dictionaries,
    "arrow stream": lambda values: ArrowStream(chunked(values)),
}
NUMBERS = ANY_VALUES | {"pandas sparse": sparse}
INTEGERS = NUMBERS | {
    "polars Int128": lambda values: pl.Series(values, dtype=pl.Int128),
    "polars decimal": lambda values: pl.Series(values, dtype=pl.Int64).cast(pl.Decimal(38, 0)),
    "arrow decimal": lambda values: pa.array(
        [None if value is None else Decimal(value) for value in values], pa.decimal128(38)
    ),
}
STRINGS = ANY_VALUES | {
    "numpy strings": lambda values: np.array(values, np.dtypes.StringDType(na_object=None)),
    "pandas python strings": lambda values: pd.Series(values, dtype="string[python]"),
    "pandas sparse": lambda values: pd.Series(pd.arrays.SparseArray(np.array(values, object))),
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars enum": lambda values: pl.Series(values, dtype=pl.Enum(["unused", *sorted(set(values) - {None})])),
    "arrow large": lambda values: pa.array(values, pa.large_string()),
    "arrow views": lambda values: pa.array(values, pa.string_view()),
}


def frames_of(**columns):
    """The frames of the library that the first column belongs to, or none."""
    first = next(iter(columns.values()))
    if isinstance(first, pd.Series):
        return [pd.DataFrame(columns)]
    if isinstance(first, pl.Series):
        return [pl.DataFrame(columns), pl.LazyFrame(columns)]
    if isinstance(first, pa.Array):
        return [pa.table(columns), pa.record_batch(columns), ArrowStream(pa.table(columns))]
    return [pa.table(columns)] if isinstance(first, pa.ChunkedArray) else []
