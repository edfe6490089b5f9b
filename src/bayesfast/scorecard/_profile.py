"""A scorecard's record of its training columns, including those that get no table."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.dates import holds_dates, hours_of_week
from bayesfast._parameters.scorecard.features import Feature, Levels
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.columns import Categories, as_builtin_scalar
from bayesfast._statistics.histogram import Histogram
from bayesfast._statistics.profiles import Frequencies, TableProfile, WeekHours
from bayesfast._statistics.sample import BY_ROWS, BY_WEIGHT, RowSample
from bayesfast._typing import Codes, Floats
from bayesfast.scorecard._columns import Request

# Rare categories can identify people. Unless a table holds them anyway, one is listed only with so many rows, or with
# so large a share of the weight that it would stand for as many.
_FEWEST_ROWS = 5
_LEAST_SHARE = 0.01


class _DistinctValues(NamedTuple):
    values: list[Any]
    counts: Floats  # (views, values)
    holds_strings: bool


class Profiler:
    """Sees each column while it is being read for fitting."""

    def __init__(self, batch: LabelledBatch[Any]) -> None:
        self._sample = RowSample.of(batch)
        self._columns: dict[Any, Histogram | _DistinctValues | WeekHours | None] = {}

    def add(self, column: Column, request: Request) -> None:
        found: Histogram | _DistinctValues | WeekHours | None
        if holds_dates(column):
            found = WeekHours(self._counts(hours_of_week(column), 7 * 24).reshape(2, 7, 24))
        elif (kind := column.suggested_distribution()) is None:
            found = None
        elif request.is_categorical or (kind == "categorical" and not request.direction):
            codes, values = column.distinct
            counts = self._counts(codes, len(values)) * [each != "missing" for each in column.kinds]
            found = _DistinctValues(values, counts, "string" in column.kinds)
        else:
            found = Histogram.of(column.numbers(), self._sample)
        self._columns[column.name] = found

    def profile(self, names: list[Any], features: list[Feature]) -> TableProfile:
        """Of the columns seen, in the order of `names`. The model has tables of these features."""
        tabled = {feature.column for feature in features if isinstance(feature, Levels)}
        columns = {name: self._finished(name, tabled) for name in names if name in self._columns}
        return TableProfile(self._sample.size, columns)

    def _counts(self, codes: Codes, n_values: int) -> Floats:
        """In each view. A code of -1 is left out."""
        shifted, sample = codes + np.intp(1), self._sample
        rows = np.bincount(shifted, sample.is_used, n_values + 1)
        weights = rows if sample.weights is None else np.bincount(shifted, sample.weights, n_values + 1)
        return np.array([rows[1:], weights[1:]], np.float64)

    def _finished(self, name: Any, tabled: Container[Any]) -> Histogram | Frequencies | WeekHours | None:
        found, size = self._columns[name], self._sample.size
        if not isinstance(found, _DistinctValues):
            return found
        values, counts, holds_strings = found
        fewest_rows = 1 if name in tabled else _FEWEST_ROWS
        least_share = max(_LEAST_SHARE, _FEWEST_ROWS / size.effective_rows[BY_WEIGHT])
        is_listed = (counts[BY_ROWS] >= fewest_rows) | (counts[BY_WEIGHT] / size.totals[BY_WEIGHT] > least_share)
        kept = [i for i in np.flatnonzero(is_listed).tolist() if isinstance(values[i], str) == holds_strings]
        listed = Categories.from_unsorted([as_builtin_scalar(values[i]) for i in kept], counts[:, kept])
        rest = np.delete(counts, kept, axis=1)
        return Frequencies(
            listed.values, listed.counts, holds_strings, fewest_rows, rest.sum(axis=1), rest.max(axis=1, initial=0)
        )
