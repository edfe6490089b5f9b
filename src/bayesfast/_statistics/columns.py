"""Statistics of a mixed table, column by column, over the cells that are not missing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.labels import show_labels
from bayesfast._input.numeric import NumericReader, NumericRows
from bayesfast._kernels.input.labels import tally_pairs
from bayesfast._records import ClassWeights, Length, OwnSizes, Record, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes, per_weight, scaled_sums
from bayesfast._statistics.count_tables import sums_by
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.histogram import Extent, Histogram
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.sample import BY_ROWS, RowSample, SampleSize
from bayesfast._typing import Array, Codes, Floats

# The distribution of an undeclared numeric column until it has had a third value. Then it becomes Gaussian.
TWO_VALUED = "two-valued"

_FIRST_ROWS = 8  # these usually show a third value, which spares a pass over the column
_COLUMNS_PER_PASS = 8  # their moments take little longer than one column's; more would hold more converted copies
_RANGES = {"lognormal": ("above 0", np.less_equal), "poisson": ("from 0 up", np.less)}

# Sorted; all strings, or all numbers and booleans.
type CategoryValues = Annotated[list[Any], Length("categories", distinct=True)]


def require_in_range(column: Column, values: Array, distribution: str, extent: Extent | None = None) -> None:
    description, is_outside = _RANGES.get(distribution, ("that are finite", None))
    if extent and -np.inf < extent.low <= extent.high < np.inf and not (is_outside and is_outside(extent.low, 0)):
        return
    is_bad = np.isinf(values) if is_outside is None else np.isinf(values) | is_outside(values, 0)
    if is_bad.any():
        row = int(np.argmax(is_bad))
        remedy = (
            f"A {distribution} column takes values {description}: correct it, make it missing, "
            "or choose another distribution."
        )
        raise column.refusal(row, "infinity" if np.isinf(values[row]) else f"{values[row]}", remedy)


def _counts_by_class(batch: LabelledBatch[Any], codes: Codes, n_values: int) -> Floats:
    """The weight of each (class, code). Codes from `n_values` up are skipped."""
    counts = np.zeros((batch.n_classes, n_values))
    tally_pairs(
        batch.codes, codes, np.broadcast_to(1.0, len(codes)) if batch.weights is None else batch.weights, counts
    )
    return counts


def _rows_by_code(batch: LabelledBatch[Any], codes: Codes, n_values: int) -> Floats | None:
    """The number of rows of positive weight with each code, or None if there are no weights."""
    if batch.weights is None:
        return None
    return _counts_by_class(replace(batch, weights=np.sign(batch.weights)), codes, n_values).sum(axis=0)


def binarised(values: Array) -> Codes:
    """1 for a positive value, 0 for any other, and 2 for a missing one."""
    return np.where(values == values, values > 0, 2).astype(np.int32)


@dataclass(frozen=True)
class Categories(Record, record="categories"):
    values: CategoryValues
    counts: Annotated[Floats, Shape("classes", "categories")]
    # The view by rows that `sample` describes. None if every row was given a weight of 1.
    rows: Annotated[Floats, Shape("categories", non_negative=True)] | None = None

    @classmethod
    def of(cls, batch: LabelledBatch[Any], column: Column) -> Self:
        codes, values = column.distinct
        kinds = column.kinds
        if "string" in kinds and (others := [i for i, kind in enumerate(kinds) if kind in ("number", "boolean")]):
            raise column.refuse_value(others[0], "Other rows have strings", "Use one type for the whole column.")
        counts = _counts_by_class(batch, codes, len(values))
        kept = [i for i, has_weight in enumerate(counts.sum(axis=0).tolist()) if has_weight and kinds[i] != "missing"]
        rows = _rows_by_code(batch, codes, len(values))
        return cls.from_unsorted(
            [as_builtin_scalar(values[i]) for i in kept], counts[:, kept], None if rows is None else rows[kept]
        )

    @classmethod
    def from_unsorted(cls, values: list[Any], counts: Floats, rows: Floats | None = None) -> Self:
        """Sort the values, and add the counts of equal ones."""
        position = {value: i for i, value in enumerate(sorted(set(values)))}
        totals = np.zeros((len(position), len(counts)))
        positions = np.array([position[value] for value in values], np.intp)
        np.add.at(totals, positions, counts.T)
        return cls(list(position), totals.T, None if rows is None else sums_by(positions, rows))

    def by_view(self) -> Floats:
        """Each category's count over all classes, by rows and by weight."""
        weights = self.counts.sum(axis=0)
        return np.array([weights if self.rows is None else self.rows, weights])

    def merge(self, other: Self) -> Self:
        if self.values and other.values and isinstance(self.values[0], str) != isinstance(other.values[0], str):
            raise ValueError(
                f"it has had both {show_labels(self.values[:3])} and {show_labels(other.values[:3])}. Use one type."
            )
        rows = None
        if self.rows is not None or other.rows is not None:
            rows = np.append(self.by_view()[BY_ROWS], other.by_view()[BY_ROWS])
        return self.from_unsorted(self.values + other.values, np.hstack([self.counts, other.counts]), rows)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=among_classes(self.counts, positions, n_classes))

    def scaled(self, factor: float) -> Self:
        rows = None if self.rows is None else scaled_sums(self.rows, factor)
        return type(self)(self.values, scaled_sums(self.counts, factor), rows)

    def check(self) -> None:
        require_one_kind(self.values)

    def as_moments(self) -> Moments:
        """The moments of a column whose categories are numbers."""
        weight = self.counts.sum(axis=1)
        values = np.array(self.values or [0], np.float64)
        shares = per_weight(self.counts, weight) if self.values else np.zeros((len(weight), 1))
        origin = np.where(weight > 0, values[shares.argmax(axis=1)], 0)[:, None]
        with np.errstate(over="ignore", invalid="ignore"):  # merging and estimating refuse what overflows
            offset = (shares * (values - origin)).sum(axis=1, keepdims=True)
            variance = (shares * (values - origin - offset) ** 2).sum(axis=1, keepdims=True)
        return Moments(weight, origin, offset, variance)

    def as_histogram(self) -> Histogram:
        """The histogram of a column whose categories are numbers."""
        return Histogram.of_values(np.array(self.values, np.float64), self.by_view())


def require_one_kind(values: list[Any]) -> None:
    if not any(all(isinstance(value, kinds) for value in values) for kinds in (str, int | float)):
        raise ValueError("categories must be all strings or all numbers")


def as_builtin_scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else float(value)


def _two_values(batch: LabelledBatch[Any], values: Array) -> Categories | None:
    """The counts of a numeric column's values, or None if it has more than two."""
    used = values if batch.weights is None else values[batch.weights > 0]
    if len({value for value in used[:_FIRST_ROWS].tolist() if value == value}) > 2:
        return None
    low, high = (np.fmin.reduce(used), np.fmax.reduce(used)) if len(used) else (np.nan, np.nan)
    if ((used > low) & (used < high)).any():
        return None
    codes = (values != low).astype(np.int32)
    codes[values != values] = 2
    counts = _counts_by_class(batch, codes, 2)
    seen = counts.any(axis=0)
    rows = _rows_by_code(batch, codes, 2)
    return Categories.from_unsorted(
        np.array([low, high], np.float64)[seen].tolist(), counts[:, seen], None if rows is None else rows[seen]
    )


class _Numbers(NamedTuple):
    """A numeric column that has been read and checked, and awaits its moments or densities."""

    distribution: str
    values: Array  # their logarithms, in a log-normal column
    missing: Array | None
    histogram: Histogram

    @property
    def can_share_a_pass(self) -> bool:
        return self.missing is None and self.distribution != "kernel"


def _numeric_batch(batch: LabelledBatch[Any], columns: dict[Any, Array]) -> LabelledBatch[NumericRows]:
    reader = NumericReader("NaiveBayes", names=tuple(columns))
    return replace(batch, X=NumericRows(reader, tuple(columns.values()), len(batch.codes), len(columns)))


def _statistics_alone(batch: LabelledBatch[Any], name: Any, column: _Numbers) -> Moments | Densities:
    """A missing cell is left out by giving its row a weight of 0."""
    values = column.values
    if column.missing is not None:
        values = np.where(column.missing, 0, values)
        batch = replace(batch, weights=np.where(column.missing, 0.0, 1.0 if batch.weights is None else batch.weights))
    present = _numeric_batch(batch, {name: values})
    try:
        return Densities.of(present) if column.distribution == "kernel" else Moments.of(present)
    except ValueError as error:
        raise ValueError(f"Column {name!r}: {error}") from None


def _numeric_summaries(batch: LabelledBatch[Any], columns: dict[Any, _Numbers]) -> dict[Any, ColumnSummary]:
    complete = {name: column.values for name, column in columns.items() if column.can_share_a_pass}
    found = {}
    if len(complete) > 1:
        with suppress(ValueError):  # alone, the column at fault is named
            found = dict(zip(complete, Moments.of(_numeric_batch(batch, complete)).by_column(), strict=True))
    return {
        name: ColumnSummary(
            column.distribution, found.get(name) or _statistics_alone(batch, name, column), column.histogram
        )
        for name, column in columns.items()
    }


_STATISTICS_TYPES: dict[str | None, type] = {
    **dict.fromkeys([None, "ignore"], type(None)),
    **dict.fromkeys(["gaussian", "lognormal", "poisson"], Moments),
    **dict.fromkeys(["categorical", "bernoulli", TWO_VALUED], Categories),
    "kernel": Densities,
}


@dataclass(frozen=True)
class ColumnSummary(Record, record="column_summary"):
    distribution: str | None  # None while the column is undeclared and has been missing throughout
    statistics: Any  # of the type in _STATISTICS_TYPES
    histogram: Histogram | None = None  # of a column with moments or densities, unless a file of version 1 gave some

    def check(self) -> None:
        if not isinstance(self.statistics, _STATISTICS_TYPES[self.distribution]):
            raise ValueError(f"the statistics do not suit the distribution {self.distribution}")

    @classmethod
    def read(cls, batch: LabelledBatch[Any], name: Any, declared: str | None, sample: RowSample) -> Self | _Numbers:
        """The column's summary, or else its numbers, which are quicker to sum together with other columns'."""
        if declared == "ignore":
            return cls(declared, None)
        column = batch.X.frame.column(name)
        distribution = declared or column.suggested_distribution()
        if distribution is None:
            return cls(None, None)
        if distribution == "categorical" or (
            distribution == "bernoulli" and not column.is_numeric_array and "string" in column.kinds
        ):
            return cls(distribution, Categories.of(batch, column))
        values = column.numbers()
        extent = Extent.of(values)
        require_in_range(column, values, distribution, extent)
        if distribution == "bernoulli":
            codes = binarised(values)
            flags = Categories([False, True], _counts_by_class(batch, codes, 2), _rows_by_code(batch, codes, 2))
            return cls(distribution, flags)
        if declared is None and (two_values := _two_values(batch, values)) is not None:
            return cls(TWO_VALUED, two_values)
        histogram = Histogram.of(values, extent, sample)
        values = np.log(values, dtype=np.float64) if distribution == "lognormal" else values
        return _Numbers(distribution, values, extent.is_missing, histogram)

    @property
    def is_two_valued(self) -> bool:
        """Whether the column has had at most two numbers. Booleans count, since beside numbers they are 0 and 1."""
        return self.distribution == TWO_VALUED or (
            self.distribution == "categorical" and all(isinstance(value, bool) for value in self.statistics.values)
        )

    def as_gaussian(self) -> Self:
        if not self.is_two_valued:
            return self
        return type(self)("gaussian", self.statistics.as_moments(), self.statistics.as_histogram())

    def merge(self, other: Self) -> Self:
        if self.distribution is None or other.distribution is None:
            return self if self.distribution else other
        distributions = {self.distribution, other.distribution}
        if TWO_VALUED in distributions and self.is_two_valued and other.is_two_valued:
            merged = type(self)(TWO_VALUED, self.statistics.merge(other.statistics))
            return merged if len(merged.statistics.values) <= 2 else merged.as_gaussian()
        first, second = self, other
        if distributions & {"gaussian", TWO_VALUED}:
            first, second = self.as_gaussian(), other.as_gaussian()
        if first.distribution != second.distribution:
            raise ValueError(
                f"it was {first.distribution} and now is {second.distribution}. "
                "Use one dtype, or name it in distributions."
            )
        statistics = first.statistics and first.statistics.merge(second.statistics)
        histogram = first.histogram and second.histogram and first.histogram.merge(second.histogram)
        return type(self)(first.distribution, statistics, histogram)

    def scaled(self, factor: float) -> Self:
        if isinstance(self.statistics, Densities):
            raise ValueError("This model was fitted with a kernel density, which needs all the rows at once. Call fit.")
        statistics = self.statistics and self.statistics.scaled(factor)
        return type(self)(self.distribution, statistics, self.histogram and self.histogram.scaled(factor))


@dataclass(frozen=True)
class ColumnStatistics(Statistics, record="column_statistics"):
    weight: ClassWeights
    columns: Annotated[dict[Any, Annotated[ColumnSummary, OwnSizes(features=1)]], Length("features")]  # by name
    from_dicts: bool  # dicts may leave a column out, so later rows may bring new columns
    keeps_two_values: bool = True  # False in files of version 1, whose numeric columns all stay Gaussian
    recorded_size: SampleSize | None = None  # None in files of version 1

    @property
    def size(self) -> SampleSize:
        return self.recorded_size or SampleSize.of_equal_rows(float(self.weight.sum()))

    @classmethod
    def of(cls, batch: LabelledBatch[Any], declared: dict[Any, str | None]) -> Self:
        weight = np.bincount(batch.codes, batch.weights, batch.n_classes).astype(np.float64)
        sample = RowSample.of(batch)
        summaries: dict[Any, ColumnSummary] = {}
        waiting: dict[Any, _Numbers] = {}
        for name, distribution in declared.items():
            column = ColumnSummary.read(batch, name, distribution, sample)
            if isinstance(column, _Numbers):
                waiting[name] = column
            else:
                summaries[name] = column
            if len(waiting) == _COLUMNS_PER_PASS:
                summaries |= _numeric_summaries(batch, waiting)
                waiting = {}
        summaries |= _numeric_summaries(batch, waiting)
        columns = {name: summaries[name] for name in declared}
        return cls(weight, columns, batch.X.frame.is_records, recorded_size=sample.size)

    def merge(self, other: Self) -> Self:
        for one, another in ((self, other), (other, self)):
            lacking = [name for name in another.columns if name not in one.columns]
            if lacking and not one.from_dicts:
                raise ValueError(
                    f"Only one of the two sets of rows has the columns {show_labels(lacking)}. "
                    "Give both the same columns."
                )
        keeps_two_values = self.keeps_two_values and other.keeps_two_values
        missing = ColumnSummary(None, None)
        columns = {}
        for name in self.columns | other.columns:
            try:
                merged = self.columns.get(name, missing).merge(other.columns.get(name, missing))
            except ValueError as error:
                raise ValueError(f"Column {name!r} cannot be merged: {error}") from None
            if merged.distribution == TWO_VALUED and not keeps_two_values:
                merged = merged.as_gaussian()
            columns[name] = merged
        from_dicts = self.from_dicts and other.from_dicts
        size = self.size.merge(other.size)
        return type(self)(self.weight + other.weight, columns, from_dicts, keeps_two_values, size)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        columns = {
            name: replace(column, statistics=column.statistics and column.statistics.expanded(positions, n_classes))
            for name, column in self.columns.items()
        }
        return replace(self, weight=among_classes(self.weight, positions, n_classes), columns=columns)

    def scaled(self, factor: float) -> Self:
        columns = {name: column.scaled(factor) for name, column in self.columns.items()}
        weight = scaled_sums(self.weight, factor)
        return replace(self, weight=weight, columns=columns, recorded_size=self.size.scaled(factor))
