"""One column of a mixed table, as numbers or as categories. Python works on distinct values, never on cells."""

import sys
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from bayesfast._input.cells import CodedCells, PlainCells, cells_of, objects, on_local_clock
from bayesfast._input.scalars import Kind, kind_of, plain_value
from bayesfast._kernels.input.batches import is_readable
from bayesfast._kernels.input.labels import first_rows
from bayesfast._typing import Array, Codes

_PLAIN_NUMBERS = {float, int, bool, type(None)}


class Column:
    """`data` is a NumPy array or a frame's own column, and holds the rows of X from `first_row` on."""

    def __init__(self, name: Any, data: Any, first_row: int = 0) -> None:
        self.name, self.first_row = name, first_row
        self.cells = cells_of(on_local_clock(data))
        self.is_categorical_dtype = isinstance(self.cells, CodedCells) and self.cells.is_categorical
        if self.cells.values.dtype.kind in "mcV" or self.cells.values.ndim != 1:
            raise self._type_refusal()

    def _type_refusal(self) -> ValueError:
        return self.refusal(0, f"a value of type {self.cells.values.dtype}")

    @cached_property
    def data(self) -> Array:
        """The cells as one array, with NaN or None where they are missing."""
        return self.cells.array()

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
        """Whether `data` holds plain numbers: no categories, and no integers that a NaN among them would round."""
        cells = self.cells
        return isinstance(cells, PlainCells) and cells.values.dtype.kind in "biuf" and self.data.dtype != object

    @cached_property
    def distinct(self) -> tuple[Codes, list[Any]]:
        """A code for each row, and each code's `plain_value`. Code -1 is missing, and some values may have no row."""
        if self.cells.values.dtype.kind == "M":  # only `dates` reads these
            raise self._type_refusal()
        try:
            coded = self.cells.coded()
        except TypeError:  # a list, a masked cell or another value that cannot be hashed
            cells = objects([plain_value(value) for value in self.data])
            for row, value in enumerate(cells):
                if kind_of(value) == "other":
                    raise self.refusal(row, f"{value!r:.40}") from None
            coded = PlainCells(cells).coded()
        values = coded.values.tolist()
        if coded.values.dtype == object and not set(map(type, values)) <= {str, *_PLAIN_NUMBERS}:
            values = [plain_value(value) for value in values]
        return coded.codes, values

    @cached_property
    def kinds(self) -> list[Kind]:
        """Of the `distinct` values. One that no row has counts as missing."""
        codes, values = self.distinct
        kinds = [kind_of(value) for value in values]
        if isinstance(self.cells, CodedCells):
            used = first_rows(codes, None, len(values)) >= 0
            kinds = [kind if is_used else "missing" for kind, is_used in zip(kinds, used.tolist(), strict=True)]
        if "other" in kinds:
            raise self.refuse_value(
                kinds.index("other"),
                "That is neither a number nor a string",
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
        if isinstance(self.cells, PlainCells) and set(map(type, self.data)) <= _PLAIN_NUMBERS:
            with suppress(OverflowError):  # worded below
                return self.data.astype(np.float64)
        if "string" in self.kinds:
            remedy = "Convert it to a number or to a missing value; or make the column all strings, to be categorical."
            raise self.refuse_value(self.kinds.index("string"), "The column is numeric", remedy)
        codes, values = self.distinct
        for position, value in enumerate(values):
            if type(value) is int and abs(value) > sys.float_info.max:
                raise self.refuse_value(position, "No float is that large", "Correct it, or make the column strings.")
        return np.array(
            [np.nan if kind == "missing" else value for value, kind in zip(values, self.kinds, strict=True)] + [np.nan],
            np.float64,
        )[codes]
