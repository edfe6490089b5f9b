"""One column of a mixed table, as numbers or as categories. Python works on distinct values, never on cells."""

import numbers
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import narwhals as nw
import numpy as np

from bayesfast._input.arrow import INTEGERS, null_mask, part_of
from bayesfast._kernels.arrow import Chunk, chunks_of
from bayesfast._kernels.batches import is_readable
from bayesfast._kernels.labels import factorize, first_rows
from bayesfast._kernels.vocabulary import Vocabulary
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes

Kind = Literal["missing", "number", "boolean", "string", "other"]

_BLOCK_ROWS = 8192
_PLAIN_NUMBERS = {float, int, bool, type(None)}


def kind_of(value: Any) -> Kind:
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, np.timedelta64):
        return "number" if value == value else "missing"
    return "missing" if value is None or type(value).__name__ in ("NAType", "NaTType") else "other"


def _arrow_codes(chunk: Chunk, strings: Vocabulary) -> Codes | None:
    """Numbers in `strings`, with -1 for null, or None unless the chunk holds strings or a dictionary of them."""
    if chunk.dictionary is not None:
        inner = _arrow_codes(chunk.dictionary, strings) if chunk.dictionary.length else np.zeros(0, np.int32)
        indices = chunk.buffer(1, INTEGERS[chunk.format], chunk.offset + chunk.length)[chunk.offset :]
        codes = None if inner is None else np.append(inner, np.int32(-1)).take(indices, mode="clip")
    elif chunk.format in ("u", "U", "vu") and (part := part_of(chunk, decode=False)) is not None:
        blocks, tally = row_blocks(part.n_rows, _BLOCK_ROWS), np.zeros(2, np.int64)
        codes = np.concatenate([strings.add_rows(part.batch(slice(*block), 0, tally)) for block in blocks])
    else:
        return None
    if codes is not None and (nulls := null_mask(chunk)) is not None:
        codes[nulls] = -1
    return codes


class Column:
    """`data` is a NumPy array or a frame's own column, and holds the rows of X from `first_row` on."""

    def __init__(self, name: Any, data: Any, first_row: int = 0) -> None:
        self.name, self.first_row = name, first_row
        self.is_categorical_dtype = False
        if nw.dependencies.is_pandas_series(data):
            self.is_categorical_dtype = data.dtype.name == "category" or "dictionary" in data.dtype.name
            if isinstance(data.dtype, np.dtype):
                data = data.to_numpy()
            elif data.dtype.kind in "iuf":
                data = data.to_numpy(
                    np.float64 if data.dtype.kind == "f" or data.hasnans else data.dtype.numpy_dtype,
                    na_value=np.nan if data.hasnans else 0,
                )
        elif not isinstance(data, np.ndarray):
            dtype = (series := nw.from_native(data, series_only=True)).dtype
            self.is_categorical_dtype = dtype in (nw.Categorical, nw.Enum)
            if dtype.is_nested() or dtype.is_temporal():
                raise self.refusal(0, f"a value of type {dtype}")
            if dtype.is_numeric():
                data = series.to_numpy()
        self.data = data

    def refusal(
        self, row: int, what: str, remedy: str = "Turn the column into numbers or strings, or drop it."
    ) -> ValueError:
        return ValueError(f"Column {self.name!r} of X has {what} in row {self.first_row + row}. {remedy}")

    def refuse_value(self, position: int, why: str, remedy: str) -> ValueError:
        """About the first row that has one of the `distinct` values."""
        codes, values = self.distinct
        return self.refusal(int(np.argmax(codes == position)), f"{values[position]!r:.40}", f"{why}. {remedy}")

    @property
    def is_numeric_array(self) -> bool:
        return isinstance(self.data, np.ndarray) and self.data.dtype.kind in "biuf"

    def _in_arrow(self) -> tuple[Codes, list[Any]] | None:
        data, strings = self.data, Vocabulary()
        if nw.dependencies.is_pandas_series(data):
            if getattr(data.dtype, "storage", None) != "pyarrow":
                codes, values = (
                    (data.array.codes, data.array.categories) if self.is_categorical_dtype else data.factorize()
                )
                return codes.astype(np.int32), values.tolist()
            data = data.array.__arrow_array__()
        parts = [_arrow_codes(chunk, strings) for chunk in chunks_of(data)]
        if any(part is None for part in parts):
            return None
        return parts[0] if len(parts) == 1 else np.concatenate(parts), [strings[i] for i in range(len(strings))]  # type: ignore[return-value, arg-type]

    @cached_property
    def distinct(self) -> tuple[Codes, list[Any]]:
        """A code for each row, and each code's value. Code -1 is missing, and some values may have no row."""
        data = self.data
        if not isinstance(data, np.ndarray):
            if (found := self._in_arrow()) is not None:
                return found
            data = nw.from_native(data, series_only=True).to_numpy()
        if data.dtype.kind in "mMcV" or data.ndim != 1:
            raise self.refusal(0, f"a value of type {data.dtype}")
        try:
            codes, firsts = factorize(data.astype(object) if data.dtype.kind == "T" else data)
        except TypeError:  # a list or another value that cannot be hashed
            row = next(row for row, value in enumerate(data) if kind_of(value) == "other")
            raise self.refusal(row, f"{data[row]!r:.40}") from None
        return codes, data[firsts].tolist()

    @cached_property
    def kinds(self) -> list[Kind]:
        """Of the `distinct` values. One that no row has counts as missing."""
        codes, values = self.distinct
        kinds = [kind_of(value) for value in values]
        if not isinstance(self.data, np.ndarray):
            used = first_rows(codes, None, len(values)) >= 0
            kinds = [kind if is_used else "missing" for kind, is_used in zip(kinds, used.tolist(), strict=True)]
        if "other" in kinds:
            raise self.refuse_value(
                kinds.index("other"),
                "Dates and nested values have no distribution",
                "Turn the column into numbers or strings, or drop it.",
            )
        return kinds

    def suggested_distribution(self) -> str | None:
        """What the dtype calls for, or None if every cell is missing."""
        if self.is_numeric_array:
            is_empty = self.data.dtype.kind == "f" and np.isnan(self.data).all()
            return None if is_empty else "categorical" if self.data.dtype.kind == "b" else "gaussian"
        found = set(self.kinds) - {"missing"}
        return (
            None if not found else "gaussian" if "number" in found and not self.is_categorical_dtype else "categorical"
        )

    def numbers(self) -> Array:
        """A readable array, with NaN where a cell is missing."""
        if self.is_numeric_array:
            return self.data if is_readable(self.data) else self.data.astype(np.float64)
        if (
            isinstance(self.data, np.ndarray)
            and self.data.dtype == object
            and set(map(type, self.data)) <= _PLAIN_NUMBERS
        ):
            return self.data.astype(np.float64)
        if "string" in self.kinds:
            remedy = "Convert it to a number or to a missing value; or make the column all strings, to be categorical."
            raise self.refuse_value(self.kinds.index("string"), "The column is numeric", remedy)
        codes, values = self.distinct
        return np.array(
            [np.nan if kind == "missing" else value for value, kind in zip(values, self.kinds, strict=True)] + [np.nan],
            np.float64,
        )[codes]
