"""Columns of categories, and flags."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._input.cell_readers import CategoryCoder
from bayesfast._input.columns import Column
from bayesfast._parameters.columns.base import Alpha, Distribution, Line
from bayesfast._parameters.smoothing import log_shares, shrunken_log_shares
from bayesfast._records import Shape
from bayesfast._statistics.columns import Categories, CategoryValues, binarised, require_one_kind
from bayesfast._typing import Array, Floats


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

    @cached_property
    def cell_reader(self) -> CategoryCoder:
        return CategoryCoder(self.values)

    def listed(self) -> Iterator[Line]:
        return probability_lines(self.values, self.log_probabilities)


def probability_lines(values: Iterable[Any], log_probabilities: Floats) -> Iterator[Line]:
    for value, logs in zip(values, log_probabilities.T, strict=True):
        yield "probability", value, np.exp(logs)


@dataclass(frozen=True)
class Bernoulli(Categorical, record="bernoulli_column"):
    """Two strings, or numbers of which any above 0 is true."""

    name = "bernoulli"

    @classmethod
    def estimate(cls, statistics: Categories, alpha: Alpha) -> Self | None:
        if len(statistics.values) > 2:
            raise ValueError(f"it has {len(statistics.values)} values, too many for bernoulli. Use categorical.")
        return super().estimate(statistics, alpha)

    @cached_property
    def cell_reader(self) -> CategoryCoder:
        return CategoryCoder(self.values) if isinstance(self.values[0], str) else _SignCoder(self.values)


class _SignCoder(CategoryCoder):
    """Any number above 0 is true."""

    def _code_of_number(self, value: Any) -> int | None:
        return None if value in (np.inf, -np.inf) else int(value > 0)

    def read(self, column: Column) -> Array:
        if column.is_numeric_array and not np.isinf(column.data).any():
            return binarised(column.data)
        return super().read(column)
