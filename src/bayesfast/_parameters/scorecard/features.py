"""Features: the ways in which a scorecard reads a column.

A feature gives each cell a code. Codes from 0 to `n_values - 1` stand for values. The next one stands for a missing
cell, if training had any. Any other cell adds nothing to any table of that feature.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bayesfast._records import Record, Shape
from bayesfast._statistics.columns import CategoryValues
from bayesfast._typing import Codes, Floats


@dataclass(frozen=True)
class Feature(Record, ABC):
    column: Any  # its name
    has_missing: bool
    pair_bins: Annotated[Codes, Shape("codes", kinds="i")]  # each code's bin in a table of two features

    @property
    @abstractmethod
    def n_values(self) -> int:
        """The number of codes that stand for values."""

    @property
    def n_codes(self) -> int:
        return self.n_values + self.has_missing

    @property
    def single_bins(self) -> Codes:
        """Each code's bin in the feature's own table."""
        return np.arange(self.n_codes, dtype=np.int32)


@dataclass(frozen=True)
class Intervals(Feature, record="interval_feature"):
    """Numbers. Code i holds edges[i - 1] < x <= edges[i], and the first and last codes have no outer limit."""

    edges: Annotated[Floats, Shape("edges")]  # rising

    @property
    def n_values(self) -> int:
        return len(self.edges) + 1


@dataclass(frozen=True)
class ExactNumbers(Feature, record="exact_number_feature"):
    """Numbers that are read as codes, such as those of shops. Code i holds x == values[i]."""

    values: Annotated[Floats, Shape("numbers")]  # rising

    @property
    def n_values(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Levels(Feature, record="level_feature"):
    """Categories. Code i holds values[i], under the same rules for spellings as in `NaiveBayes`."""

    values: CategoryValues
    merged_bins: Annotated[Codes, Shape("codes", kinds="i")] | None = None  # where `max_bins` makes codes share bins

    @property
    def n_values(self) -> int:
        return len(self.values)

    @property
    def single_bins(self) -> Codes:
        return super().single_bins if self.merged_bins is None else self.merged_bins


@dataclass(frozen=True)
class Weekday(Feature, record="weekday_feature"):
    """The weekday of a date, from Monday."""

    @property
    def n_values(self) -> int:
        return 7


@dataclass(frozen=True)
class Hour(Feature, record="hour_feature"):
    """The hour that the local clock shows."""

    @property
    def n_values(self) -> int:
        return 24
