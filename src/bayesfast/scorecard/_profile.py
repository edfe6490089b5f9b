"""A scorecard's record of its training columns, including those that get no table."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.dates import hours_of_week
from bayesfast._parameters.scorecard.features import Feature, Levels
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.columns import as_builtin_scalar
from bayesfast._statistics.histogram import Extent, Histogram
from bayesfast._statistics.profiles import Frequencies, TableProfile, WeekHours
from bayesfast._statistics.sample import BY_ROWS, BY_WEIGHT, RowSample
from bayesfast._typing import Codes, Floats
from bayesfast.scorecard._columns import Reading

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

    def add(self, column: Column, reading: Reading) -> None:
        found: Histogram | _DistinctValues | WeekHours | None = None
        if reading == "dates":
            found = WeekHours(self._counts(hours_of_week(column), 7 * 24).reshape(2, 7, 24))
        elif reading == "levels":
            codes, values = column.distinct
            counts = self._counts(codes, len(values))
            if "missing" in column.kinds:
                counts *= [kind != "missing" for kind in column.kinds]
            found = _DistinctValues(values, counts, "string" in column.kinds)
        elif reading == "numbers":
            numbers = column.numbers()
            found = Histogram.of(numbers, Extent.of(numbers), self._sample)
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
        least_weight = size.totals[BY_WEIGHT] * max(_LEAST_SHARE, _FEWEST_ROWS / size.effective_rows[BY_WEIGHT])
        is_common = (counts[BY_ROWS] >= fewest_rows) | (counts[BY_WEIGHT] > least_weight)
        positions = {
            as_builtin_scalar(values[i]): i
            for i in is_common.nonzero()[0].tolist()
            if isinstance(values[i], str) == holds_strings
        }
        listed = sorted(positions)
        kept = np.array([positions[value] for value in listed], np.intp)
        rest = counts.copy()
        rest[:, kept] = 0
        return Frequencies(listed, counts.take(kept, 1), holds_strings, fewest_rows, rest.sum(1), rest.max(1))
