"""The ways in which a fitted model reads a column: as numbers, as dates, or as the codes of its categories."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.dates import hour_of_week, hours_of_week
from bayesfast._input.scalars import interval_spelling, kind_of
from bayesfast._kernels.input.batches import is_readable
from bayesfast._kernels.input.labels import recode
from bayesfast._typing import Array, Codes, Data

_WRONG_TYPE = -1


class CellReader(ABC):
    """Turns cells into the numbers that a kernel takes."""

    @abstractmethod
    def read(self, column: Column) -> Array:
        """A readable array. A cell of the wrong type is refused."""

    def read_quickly(self, data: Data) -> Array | None:
        """The same from a frame's own column, if that is of a common type and needs no checks. Otherwise None."""
        return None

    @abstractmethod
    def read_value(self, value: Any) -> float | None:
        """The same for one cell. None leaves it to `read`."""

    def explain_refusal(self, column: Column) -> None:
        """Raise a ValueError if the column has a cell that the kernel refuses."""
        return


def require_no_infinity(column: Column, values: Array) -> None:
    if (faults := np.isinf(values)).any():
        raise column.refusal(int(np.argmax(faults)), "infinity", "Correct it, or make it missing.")


class NumberReader(CellReader):
    """Numbers, with NaN for a missing cell. `require_valid` words the error about those that the kernel refuses."""

    def __init__(self, require_valid: Callable[[Column, Array], None] = require_no_infinity) -> None:
        self._require_valid = require_valid

    def read(self, column: Column) -> Array:
        return column.numbers()

    def read_quickly(self, data: Data) -> Array | None:
        return data if type(data) is np.ndarray and data.ndim == 1 and is_readable(data) else None

    def read_value(self, value: Any) -> float | None:
        if value is None:
            return np.nan
        return value if isinstance(value, int | float) else None

    def explain_refusal(self, column: Column) -> None:
        self._require_valid(column, self.read(column))


class DateReader(CellReader):
    """The whole hours since Monday began, with -1 for a missing cell."""

    def read(self, column: Column) -> Codes:
        return hours_of_week(column)

    def read_value(self, value: Any) -> int | None:
        return hour_of_week(value)


def _loose_spelling(category: str) -> str:
    return interval_spelling(category.strip()).casefold()


class CategoryCoder(CellReader):
    """Each cell's position among `values`, which are all strings or all numbers; or else `unseen`, or `missing`."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values
        self.unseen = len(values)
        self.missing = len(values) + 1
        self.holds_strings = bool(values) and isinstance(values[0], str)
        # The categories of the last pandas column, and our code for each. Batch after batch has the same ones.
        self._last_categories: tuple[Any, Codes | None] = (None, None)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return dict(zip(self.values, range(len(self.values)), strict=True))

    @cached_property
    def _codes_but_for_case(self) -> dict[str, int]:
        """Where two categories differ only in case or outer spaces, a third spelling is neither."""
        codes: dict[str, int] = {}
        for code, value in enumerate(self.values):
            key = _loose_spelling(value)
            codes[key] = self.unseen if key in codes else code
        return codes

    def _code_of_number(self, value: Any) -> int | None:
        return self.codes.get(value if isinstance(value, int | np.integer) else float(value), self.unseen)

    def read_value(self, value: Any) -> int | None:
        """None for a value of the wrong type."""
        kind = kind_of(value)
        if kind == "missing":
            return self.missing
        if not self.values:
            return self.unseen
        if kind == "other" or (kind == "string") != self.holds_strings:
            return None
        if kind != "string":
            return self._code_of_number(value)
        code = self.codes.get(value)
        return self._codes_but_for_case.get(_loose_spelling(value), self.unseen) if code is None else code

    def _codes_of(self, values: list[Any]) -> list[Any]:
        codes = list(map(self.codes.get, values))
        if None in codes:
            for position in [position for position, code in enumerate(codes) if code is None]:
                code = self.read_value(values[position])
                codes[position] = _WRONG_TYPE if code is None else code
        return codes

    def read(self, column: Column) -> Array:
        codes, values = column.distinct
        own_codes = np.array([self.missing, *self._codes_of(values)], np.int32)
        if own_codes.min() == _WRONG_TYPE and (faults := own_codes[codes + 1] == _WRONG_TYPE).any():
            raise column.refuse_value(
                codes[np.argmax(faults)],
                f"Its categories are like {self.values[0]!r:.40}",
                "Convert the column to their type.",
            )
        codes += 1
        recode(codes, own_codes)
        return codes

    def read_quickly(self, data: Data) -> Array | None:
        if type(data) is not getattr(sys.modules.get("pandas"), "Categorical", None):
            return None
        categories = data.dtype.categories
        last, own_codes = self._last_categories
        if categories is not last:
            own_codes = self._codes_of_categories(data)
            self._last_categories = (categories, own_codes)
        return None if own_codes is None else own_codes.take(data.codes)

    def _codes_of_categories(self, data: Data) -> Codes | None:
        try:
            values = Column(None, data[:0]).distinct[1]
        except ValueError:  # `read` says so, with the column's name
            return None
        own_codes = np.array([*self._codes_of(values), self.missing], np.int32)
        return None if own_codes.min() == _WRONG_TYPE else own_codes
