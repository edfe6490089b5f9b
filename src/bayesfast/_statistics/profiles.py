"""What a table's columns were like in training, over all classes. `drift` compares new rows with this."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._records import OwnSizes, Record, Shape
from bayesfast._statistics.batch import Statistics
from bayesfast._statistics.columns import Categories, CategoryValues, require_one_kind
from bayesfast._statistics.histogram import Histogram
from bayesfast._statistics.sample import ByView, SampleSize
from bayesfast._typing import Floats


@dataclass(frozen=True)
class Frequencies(Record, record="frequencies"):
    """A column of categories. Rare ones may be left unlisted."""

    values: CategoryValues
    counts: Annotated[Floats, Shape(2, "categories", non_negative=True)]  # by view
    holds_strings: bool
    fewest_rows: int  # with which a category is sure to be listed
    unlisted_total: ByView
    largest_unlisted: ByView

    def check(self) -> None:
        require_one_kind(self.values)

    @classmethod
    def of_all(cls, categories: Categories) -> Self:
        values = categories.values
        holds_strings = bool(values) and isinstance(values[0], str)
        return cls(values, categories.by_view(), holds_strings, 1, np.zeros(2), np.zeros(2))


@dataclass(frozen=True)
class WeekHours(Record, record="week_hours"):
    """A column of dates."""

    counts: Annotated[Floats, Shape(2, 7, 24, non_negative=True)]  # by view, weekday and hour


# A model holds it in the place of statistics, although it has none of their methods, since it never merges.
@Statistics.register
@dataclass(frozen=True)
class TableProfile(Record, record="table_profile"):
    size: SampleSize
    # By name, without those that are ignored. None for a column that was missing throughout.
    columns: dict[Any, Annotated[Histogram | Frequencies | WeekHours | None, OwnSizes()]]
