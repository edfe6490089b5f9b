"""Columns of categories, and flags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.scalars import interval_spelling, kind_of
from bayesfast._kernels.input.labels import recode
from bayesfast._parameters.columns.base import Alpha, Distribution
from bayesfast._parameters.smoothing import log_shares, shrunken_log_shares
from bayesfast._records import Shape
from bayesfast._statistics.columns import Categories, CategoryValues, binarised, require_one_kind
from bayesfast._typing import Array, Floats, Positions


def _loose_spelling(category: str) -> str:
    return interval_spelling(category.strip()).casefold()


@dataclass(frozen=True)
class Categorical(Distribution, record="categorical_column"):
    name = "categorical"

    values: CategoryValues
    log_probabilities: Annotated[Floats, Shape("classes", "categories")]

    @classmethod
    def estimate(cls, statistics: Categories, alpha: Alpha) -> Self | None:
        counts = statistics.counts
        if not (seen := counts.sum(axis=1) > 0).any():
            return None
        if alpha == "auto":
            return cls(statistics.values, shrunken_log_shares(counts))
        return cls(statistics.values, log_shares(np.where(seen[:, None], counts, counts.sum(axis=0)), alpha))

    def check(self) -> None:
        require_one_kind(self.values)
        if not self.values:
            raise ValueError("a column has no categories")

    @property
    def holds_strings(self) -> bool:
        return isinstance(self.values[0], str)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _codes_but_for_case(self) -> dict[str, int]:
        """Where two categories differ only in case or outer spaces, a third spelling is neither."""
        codes: dict[str, int] = {}
        for code, value in enumerate(self.values):
            key = _loose_spelling(value)
            codes[key] = len(self.values) if key in codes else code
        return codes

    def _code_of_number(self, value: Any) -> int | None:
        return self.codes.get(value if isinstance(value, int | np.integer) else float(value), len(self.values))

    def code_of(self, value: Any) -> int | None:
        """One past the last code for a missing or unseen value, and None for one of the wrong type."""
        kind = kind_of(value)
        if kind == "missing":
            return len(self.values)
        if kind == "other" or (kind == "string") != self.holds_strings:
            return None
        if kind != "string":
            return self._code_of_number(value)
        code = self.codes.get(value)
        return self._codes_but_for_case.get(_loose_spelling(value), len(self.values)) if code is None else code

    def read(self, column: Column) -> Array:
        codes, values = column.distinct
        mapped = [self.code_of(value) for value in values]
        for position in (i for i, code in enumerate(mapped) if code is None and (codes == i).any()):
            raise column.refuse_value(
                position, f"Its categories are like {self.values[0]!r:.40}", "Convert the column to their type."
            )
        codes += 1
        recode(codes, np.array([len(self.values), *(code or 0 for code in mapped)], np.int32))
        return codes

    def log_likelihoods(self, cells: Array, classes: Positions) -> Floats:
        return np.pad(self.log_probabilities, ((0, 0), (0, 1)))[classes, cells]


@dataclass(frozen=True)
class Bernoulli(Categorical, record="bernoulli_column"):
    """Two strings, or numbers of which any above 0 is true."""

    name = "bernoulli"

    @classmethod
    def estimate(cls, statistics: Categories, alpha: Alpha) -> Self | None:
        if len(statistics.values) > 2:
            raise ValueError(f"it has {len(statistics.values)} values, too many for bernoulli. Use categorical.")
        return super().estimate(statistics, alpha)

    def _code_of_number(self, value: Any) -> int | None:
        return None if value in (np.inf, -np.inf) else int(value > 0)

    def read(self, column: Column) -> Array:
        if not self.holds_strings and column.is_numeric_array and not np.isinf(column.data).any():
            return binarised(column.data)
        return super().read(column)
