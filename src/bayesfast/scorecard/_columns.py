"""From the columns of X to features, with each training row's bins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import exp
from typing import Any, Literal, NamedTuple

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.dates import holds_dates, weekdays_and_hours
from bayesfast._kernels.fit import table_sweeps
from bayesfast._kernels.fit.binning import count_distinct, group_evenly, write_bins
from bayesfast._kernels.input.labels import factorize, recode
from bayesfast._parameters.scorecard.features import ExactNumbers, Feature, Hour, Intervals, Levels, Weekday, just_above
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.columns import Categories
from bayesfast._typing import Array, Codes, Floats
from bayesfast.scorecard._rows import TrainingRows

MAX_BINS = 255
# The prior correlation of two bins is exp(-distance / length), where the distance is a share of all the bins.
_SINGLE_LENGTH = 1.0
_PAIR_LENGTH = 0.3
_SORTED_ROWS = 40_000  # the most that the edges are found from
_MANY_VALUES = 32
_ROWS_PER_LEVEL = 20  # many levels with fewer rows than this make an identifier

type Reading = Literal["dates", "nothing", "levels", "numbers"]


class Request(NamedTuple):
    """What the hyperparameters say about one column."""

    is_categorical: bool
    direction: int  # as in `monotone`, or 0
    max_bins: int


@dataclass(eq=False)
class BinnedFeature:
    feature: Feature
    single: table_sweeps.Axis
    paired: table_sweeps.Axis
    is_ordered: bool
    direction: int
    # An identifier has so many levels that its table must earn its place alone.
    is_identifier: bool = False
    # The same bins without smoothing, if each holds one number. A number may have a meaning of its own.
    unsmoothed: table_sweeps.Axis | None = None
    may_be_codes: bool = False  # whole numbers, too many to have a bin each

    @property
    def has_many_levels(self) -> bool:
        return not self.is_ordered and self.single.size > _MANY_VALUES


def reading_of(column: Column, request: Request) -> Reading:
    """What the column's cells are read as."""
    if holds_dates(column):
        if request.direction:
            raise ValueError(
                f"monotone names {column.name!r}, which holds dates. Turn it into a number, such as an age."
            )
        return "dates"
    if (kind := column.suggested_distribution()) is None:
        return "nothing"
    if request.direction and kind == "categorical" and "string" in column.kinds:
        raise ValueError(f"monotone names {column.name!r}, which holds strings. Turn them into numbers in their order.")
    return "levels" if request.is_categorical or (kind == "categorical" and not request.direction) else "numbers"


def features_of(
    column: Column, reading: Reading, request: Request, rows: TrainingRows, batch: LabelledBatch[Any]
) -> list[BinnedFeature]:
    """The features of one column that are not constant."""
    found = []
    if reading == "dates":
        weekdays, hours = weekdays_and_hours(column)
        found = [
            _coded(partial(Weekday, column.name), weekdays[rows.positions], 7, rows),
            _coded(partial(Hour, column.name), hours[rows.positions], 24, rows, is_ordered=True),
        ]
    elif reading == "levels":
        found = [_levels(column, rows, batch)]
    elif reading == "numbers":
        found = [_intervals(column, request, rows)]
    return [feature for feature in found if feature is not None]


def finite_numbers(column: Column) -> Array:
    numbers = column.numbers()
    if numbers.dtype.kind == "f" and (is_infinite := np.isinf(numbers)).any():
        raise column.refusal(int(is_infinite.argmax()), "infinity", "Correct it, or make it missing.")
    return numbers


def exact_numbers(column: Column, rows: TrainingRows) -> BinnedFeature | None:
    """A column of whole numbers, read as codes."""
    numbers = column.numbers()[rows.positions] + 0.0  # which also makes -0.0 into 0.0
    codes, firsts = factorize(numbers)
    if len(firsts) > 0.9 * len(codes):
        return None
    distinct = numbers[firsts].astype(np.float64)
    values, ranks = np.unique(distinct, return_inverse=True)
    recode(codes, np.where(np.isnan(distinct), -1, ranks).astype(np.int32))
    values = values[~np.isnan(values)]
    return _coded(partial(ExactNumbers, column.name, values=values), codes, len(values), rows)


def _intervals(column: Column, request: Request, rows: TrainingRows) -> BinnedFeature | None:
    numbers = finite_numbers(column)[rows.positions].astype(np.float64, copy=False)
    sample = numbers
    if len(numbers) > _SORTED_ROWS:
        # The extremes keep a rare flag from looking constant. A prime stride misses the usual periods of data.
        picked = np.arange(_SORTED_ROWS) * 1_000_003 % len(numbers)
        sample = np.append(numbers[picked], [np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    values, counts = count_distinct(np.sort(sample))
    edges = _edges_between(values, group_evenly(_with_heavier_tails(counts, request.max_bins), request.max_bins))
    codes = np.empty(len(numbers), np.uint8)
    write_bins(numbers, just_above(edges), codes)
    n_values = len(edges) + 1
    has_missing = bool(codes.max() == n_values)
    if not len(values) or n_values + has_missing < 2:
        return None
    make = partial(Intervals, column.name, edges=edges)
    binned = _binned(make, codes, n_values, has_missing, rows, is_ordered=True, direction=request.direction)
    if len(values) > _MANY_VALUES and request.max_bins == MAX_BINS and not request.direction:
        if len(values) == n_values:
            binned.unsmoothed = table_sweeps.Axis(codes, binned.single.size)
        else:
            repeats = 1 - len(values) / counts.sum()  # in a sample, they are rarer by the sample's share
            binned.may_be_codes = bool(repeats > 0.1 * len(sample) / len(numbers) and (values == np.rint(values)).all())
    return binned


def _with_heavier_tails(counts: Floats, max_bins: int) -> Floats:
    """Counts that give finer bins toward both ends, where rare classes tend to lie. A few bins stay of equal size."""
    if len(counts) <= max_bins or max_bins <= _MANY_VALUES:
        return counts
    below = counts.cumsum()
    quantiles = (below - counts / 2) / below[-1]
    return counts / np.sqrt(quantiles * (1 - quantiles) + 1e-4)


def _edges_between(values: Floats, bins: Codes) -> Floats:
    """Halfway between the last value of each bin and the first of the next, so that no edge is a training value."""
    lasts = (bins[1:] != bins[:-1]).nonzero()[0]
    lower, upper = values[lasts], values[lasts + 1]
    middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)  # neighbouring floats have no halfway


def _levels(column: Column, rows: TrainingRows, batch: LabelledBatch[Any]) -> BinnedFeature | None:
    codes, distinct = column.distinct
    if len(distinct) > MAX_BINS:
        counts = np.bincount(codes + 1)
        if np.count_nonzero(counts == 1) > 0.98 * len(codes) and counts.max() < 10:
            return None  # a key: new rows will hardly ever have a known value
    values = Categories.of(batch.as_one_class(), column).values
    position = {value: code for code, value in enumerate(values)}
    new_codes = np.array([*(position.get(value, -1) for value in distinct), -1], np.int32)
    return _coded(partial(Levels, column.name, values=values), new_codes[codes[rows.positions]], len(values), rows)


def _coded(
    make: Callable[..., Feature], codes: Codes, n_values: int, rows: TrainingRows, *, is_ordered: bool = False
) -> BinnedFeature | None:
    """A feature from its codes, of which -1 is missing."""
    lowest = codes.min()
    if lowest == codes.max():
        return None
    has_missing = bool(lowest < 0)
    if has_missing:
        codes = np.where(codes < 0, np.int32(n_values), codes)
    if n_values <= MAX_BINS:
        codes = codes.astype(np.uint8)
    binned = _binned(make, codes, n_values, has_missing, rows, is_ordered=is_ordered)
    binned.is_identifier = n_values > MAX_BINS or n_values > max(_MANY_VALUES, len(rows) / _ROWS_PER_LEVEL)
    return binned


def _most_pair_bins(n_rows: int, *, is_ordered: bool) -> int:
    """More rows can fill finer tables. Solving one of ordered bins costs bins^4, which so keeps step with the rows."""
    return min(max(int(1.3 * n_rows**0.25), 8), 16) if is_ordered else min(max(n_rows // 150, 16), 64)


def _binned(
    make: Callable[..., Feature],
    codes: Array,
    n_values: int,
    has_missing: bool,
    rows: TrainingRows,
    *,
    is_ordered: bool,
    direction: int = 0,
) -> BinnedFeature:
    """Add the coarser bins that tables of two features use."""
    most = _most_pair_bins(len(rows), is_ordered=is_ordered)
    pair_bins = np.arange(n_values + has_missing, dtype=np.int32)
    pair_codes = codes
    if n_values > most:
        totals = np.bincount(codes, rows.weights, n_values)[:n_values].astype(np.float64)
        if is_ordered:
            pair_bins[:n_values] = group_evenly(totals, most)
        else:  # the commonest levels have a bin each, and the rest share the last
            pair_bins[:n_values] = most - 1
            pair_bins[np.sort(np.argsort(-totals, kind="stable")[: most - 1])] = np.arange(most - 1)
        pair_bins[n_values:] = pair_bins[:n_values].max() + 1
        pair_codes = pair_bins.astype(np.uint8).take(codes)
    n_pair_values = int(pair_bins[:n_values].max()) + 1

    def axis(own_codes: Array, size: int, length: float) -> table_sweeps.Axis:
        correlation = exp(-1 / (size * length)) if size > 2 else 0
        prior = (size, correlation, direction) if is_ordered else ()
        return table_sweeps.Axis(own_codes, size + has_missing, *prior)

    single = axis(codes, n_values, _SINGLE_LENGTH)
    paired = axis(pair_codes, n_pair_values, _PAIR_LENGTH)
    return BinnedFeature(make(has_missing, pair_bins), single, paired, is_ordered, direction)
