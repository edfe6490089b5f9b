"""Features: the ways in which a scorecard reads a column.

A feature gives each cell a code. Codes from 0 to `n_values - 1` stand for values. The next one stands for a missing
cell, if training had any. Any other cell adds nothing to any table of that feature.

On its way to a code, a cell falls into a slot, which is all that the kernel knows: a stretch between two knots of a
numeric column, or else the whole number that the `cell_reader` gives. The last slot is for a missing cell.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from bayesfast._input.cell_readers import CategoryCoder, CellReader, DateReader, NumberReader
from bayesfast._parameters.scorecard import labels
from bayesfast._records import Record, Shape
from bayesfast._statistics.columns import CategoryValues, require_one_kind
from bayesfast._typing import Codes, Floats, Positions

NO_CODE = -1

# Features of one column that have the same reader share its cells.
NUMBERS = NumberReader()
DATES = DateReader()

_HOURS_OF_WEEK = np.arange(7 * 24)


@dataclass(frozen=True)
class Feature(Record, ABC):
    aspect: ClassVar[str] = ""  # what tells it from another feature of its column

    column: Any  # its name
    has_missing: bool
    pair_bins: Annotated[Codes, Shape("codes", kinds="i")]  # each code's bin in a table of two features
    # Each code's bin in the feature's own table, where `max_bins` makes some share one.
    merged_bins: Annotated[Codes, Shape("codes", kinds="i")] | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def n_values(self) -> int:
        """The number of codes that stand for values."""

    @property
    @abstractmethod
    def cell_reader(self) -> CellReader:
        """What turns the column into the numbers that the kernel puts in slots."""

    @abstractmethod
    def _value_codes(self) -> Positions:
        """The code of each slot but the last, or NO_CODE."""

    @abstractmethod
    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        """For each group of rising codes of values, the phrases that together name it."""

    @property
    def name(self) -> str:
        return f"{self.column} ({self.aspect})" if self.aspect else str(self.column)

    @property
    def n_codes(self) -> int:
        return self.n_values + self.has_missing

    @property
    def single_bins(self) -> Codes:
        """Each code's bin in the feature's own table."""
        return np.arange(self.n_codes, dtype=np.int32) if self.merged_bins is None else self.merged_bins

    @property
    def knots(self) -> Floats | None:
        """The least number of each slot but the first. None if the cells are slots already."""
        return None

    @cached_property
    def slot_codes(self) -> Positions:
        """Each slot's code, or NO_CODE."""
        return np.concatenate((self._value_codes(), [self.n_values if self.has_missing else NO_CODE]))

    def by_slot(self, bins: Codes) -> Codes:
        """Each slot's bin, given each code's. It is -1 for a slot that adds nothing."""
        return np.concatenate((bins, [-1]), dtype=np.int32).take(self.slot_codes)

    def bin_labels(self, bins: Codes) -> list[str]:
        """A readable name for each bin, given each code's bin."""
        groups: list[list[int]] = [[] for _ in range(n_bins(bins))]
        for code, position in enumerate(bins[: self.n_values].tolist()):
            groups[position].append(code)
        phrases = self._describe(groups)
        if self.has_missing:
            phrases[bins[-1]].append(labels.MISSING)
        return [", ".join(parts) for parts in phrases]

    @cached_property
    def pair_labels(self) -> tuple[str, ...]:
        """The names of the `pair_bins`, which all its pairs share."""
        return tuple(self.bin_labels(self.pair_bins))

    def check(self) -> None:
        for bins in (self.single_bins, self.pair_bins):
            if len(bins) != self.n_codes or not ((bins >= 0) & (bins < np.iinfo(np.int32).max - 1)).all():
                raise ValueError(f"the bins of {self.name} do not suit its values")


def n_bins(bins: Codes) -> int:
    """The length of a table's axis, given each code's bin."""
    return int(bins.max(initial=-1)) + 1


def _require_rising(numbers: Floats) -> None:
    if numbers.dtype != np.float64 or not np.isfinite(numbers).all() or (numbers[1:] <= numbers[:-1]).any():
        raise ValueError("a feature's numbers must be finite floats that rise")


@np.errstate(over="ignore", under="ignore")
def just_above(numbers: Floats) -> Floats:
    return np.nextafter(numbers, np.inf)


@dataclass(frozen=True)
class Intervals(Feature, record="interval_feature"):
    """Numbers. Code i holds edges[i - 1] < x <= edges[i], and the first and last codes have no outer limit."""

    edges: Annotated[Floats, Shape("edges")]  # rising

    @property
    def n_values(self) -> int:
        return len(self.edges) + 1

    @property
    def cell_reader(self) -> CellReader:
        return NUMBERS

    @property
    def knots(self) -> Floats:
        return just_above(self.edges)

    def _value_codes(self) -> Positions:
        return np.arange(self.n_values)

    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        return labels.intervals(self.edges, groups)

    def check(self) -> None:
        super().check()
        _require_rising(self.edges)


@dataclass(frozen=True)
class ExactNumbers(Feature, record="exact_number_feature"):
    """Numbers that are read as codes, such as those of shops. Code i holds x == values[i]."""

    aspect = "exact"

    values: Annotated[Floats, Shape("numbers")]  # rising

    @property
    def n_values(self) -> int:
        return len(self.values)

    @property
    def cell_reader(self) -> CellReader:
        return NUMBERS

    @property
    def knots(self) -> Floats:
        return np.column_stack((self.values, just_above(self.values))).ravel()

    def _value_codes(self) -> Positions:
        codes = np.full(2 * self.n_values + 1, NO_CODE)
        codes[1::2] = np.arange(self.n_values)
        return codes

    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        return labels.lists([labels.number(value) for value in self.values.tolist()], groups)

    def check(self) -> None:
        super().check()
        _require_rising(self.values)


@dataclass(frozen=True)
class Levels(Feature, record="level_feature"):
    """Categories. Code i holds values[i], under the same rules for spellings as in `NaiveBayes`."""

    values: CategoryValues

    @property
    def n_values(self) -> int:
        return len(self.values)

    @cached_property
    def cell_reader(self) -> CellReader:
        return CategoryCoder(self.values)

    def _value_codes(self) -> Positions:
        return np.concatenate((np.arange(self.n_values), [NO_CODE]))  # the last for an unseen category

    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        return labels.lists([labels.category(value) for value in self.values], groups)

    def check(self) -> None:
        super().check()
        require_one_kind(self.values)


@dataclass(frozen=True)
class Weekday(Feature, record="weekday_feature"):
    """The weekday of a date, from Monday."""

    aspect = "weekday"

    @property
    def n_values(self) -> int:
        return 7

    @property
    def cell_reader(self) -> CellReader:
        return DATES

    def _value_codes(self) -> Positions:
        return _HOURS_OF_WEEK // 24

    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        return labels.lists(labels.WEEKDAYS, groups)


@dataclass(frozen=True)
class Hour(Feature, record="hour_feature"):
    """The hour that the local clock shows."""

    aspect = "hour"

    @property
    def n_values(self) -> int:
        return 24

    @property
    def cell_reader(self) -> CellReader:
        return DATES

    def _value_codes(self) -> Positions:
        return _HOURS_OF_WEEK % 24

    def _describe(self, groups: list[list[int]]) -> list[list[str]]:
        return labels.hours(groups)
