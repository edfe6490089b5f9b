"""Statistics of a mixed table, column by column, over the cells that are not missing."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.labels import show_labels
from bayesfast._input.tables import Table, TableReader
from bayesfast._kernels.labels import tally_pairs
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.sample import Sample, spread
from bayesfast._typing import Array, Codes, Floats

_RANGES = {"lognormal": ("above 0", np.less_equal), "poisson": ("from 0 up", np.less)}


def require_in_range(column: Column, values: Array, distribution: str) -> None:
    description, is_outside = _RANGES.get(distribution, ("that are finite", None))
    faults = np.isinf(values) if is_outside is None else np.isinf(values) | is_outside(values, 0)
    if faults.any():
        row = int(np.argmax(faults))
        remedy = (
            f"A {distribution} column takes values {description}: correct it, make it missing, "
            "or choose another distribution."
        )
        raise column.refusal(row, "infinity" if np.isinf(values[row]) else f"{values[row]}", remedy)


def _tallies(sample: Sample[Any], codes: Codes, n_values: int) -> Floats:
    counts = np.zeros((sample.n_classes, n_values))
    tally_pairs(
        sample.codes, codes, np.broadcast_to(1.0, len(codes)) if sample.weights is None else sample.weights, counts
    )
    return counts


def binarised(values: Array) -> Codes:
    """0, 1, or 2 where missing."""
    return np.where(values == values, values > 0, 2).astype(np.int32)


@dataclass(frozen=True)
class Categories:
    values: list[Any]  # sorted; all strings, or all numbers and booleans
    counts: Floats  # [class, value]

    @classmethod
    def of(cls, sample: Sample[Any], column: Column) -> Self:
        (codes, values), kinds = column.distinct, column.kinds
        if "string" in kinds and (others := [i for i, kind in enumerate(kinds) if kind in ("number", "boolean")]):
            raise column.refuse_value(others[0], "Other rows have strings", "Use one type for the whole column.")
        counts = _tallies(sample, codes, len(values))
        kept = [i for i, has_weight in enumerate(counts.sum(axis=0).tolist()) if has_weight and kinds[i] != "missing"]
        return cls._collected([_plain(values[i]) for i in kept], counts[:, kept])

    @classmethod
    def _collected(cls, values: list[Any], counts: Floats) -> Self:
        """Sort the values, and add the counts of equal ones."""
        position = {value: i for i, value in enumerate(sorted(set(values)))}
        totals = np.zeros((len(position), len(counts)))
        np.add.at(totals, np.array([position[value] for value in values], np.intp), counts.T)
        return cls(list(position), totals.T)

    def merge(self, other: Self) -> Self:
        if self.values and other.values and isinstance(self.values[0], str) != isinstance(other.values[0], str):
            raise ValueError(
                f"it has had both {show_labels(self.values[:3])} and {show_labels(other.values[:3])}. Use one type."
            )
        return self._collected(self.values + other.values, np.hstack([self.counts, other.counts]))

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=spread(self.counts, positions, n_classes))


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else float(value)


def _summary(sample: Sample[Any], column: Column, distribution: str) -> Any:
    if distribution == "categorical" or (
        distribution == "bernoulli" and not column.is_numeric_array and "string" in column.kinds
    ):
        return Categories.of(sample, column)
    values = column.numbers()
    require_in_range(column, values, distribution)
    if distribution == "bernoulli":
        return Categories([False, True], _tallies(sample, binarised(values), 2))
    values, weights = np.log(values, dtype=np.float64) if distribution == "lognormal" else values, sample.weights
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        values, weights = np.where(missing, 0, values), np.where(missing, 0.0, 1.0 if weights is None else weights)
    table = Table(TableReader("NaiveBayes", names=(column.name,)), (values,), len(values), 1)
    present = Sample(table, sample.codes, weights, sample.n_classes)
    try:
        return Densities.of(present) if distribution == "kernel" else Moments.of(present)
    except ValueError as error:
        raise ValueError(f"Column {column.name!r}: {error}") from None


@dataclass(frozen=True)
class ColumnStatistics:
    weight: Floats
    # By name. A column that has been missing throughout, with no distribution declared, has None for both.
    distributions: dict[Any, str | None]
    summaries: dict[Any, Any]

    @classmethod
    def of(cls, sample: Sample[Any], declared: dict[Any, str | None]) -> Self:
        distributions, summaries = {}, {}
        for name, chosen in declared.items():
            column = sample.X.frame.column(name)
            distribution = distributions[name] = chosen or column.suggested_distribution()
            summaries[name] = distribution and _summary(sample, column, distribution)
        return cls(
            np.bincount(sample.codes, sample.weights, sample.n_classes).astype(np.float64), distributions, summaries
        )

    def merge(self, other: Self) -> Self:
        if self.summaries.keys() != other.summaries.keys():
            odd = [
                name
                for name in (*self.summaries, *other.summaries)
                if (name in self.summaries) != (name in other.summaries)
            ]
            raise ValueError(
                f"Only one of the two sets of rows has the columns {show_labels(odd)}. Give both the same columns."
            )
        distributions, summaries = {}, {}
        for name, mine in self.summaries.items():
            first, second, theirs = self.distributions[name], other.distributions[name], other.summaries[name]
            try:
                if first and second and first != second:
                    raise ValueError(f"it was {first} and now is {second}. Use one dtype, or name it in distributions.")
                distributions[name], summaries[name] = (
                    first or second,
                    mine.merge(theirs) if first and second else mine or theirs,
                )
            except ValueError as error:
                raise ValueError(f"Column {name!r} cannot be merged: {error}") from None
        return type(self)(self.weight + other.weight, distributions, summaries)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        summaries = {
            name: summary and summary.expanded(positions, n_classes) for name, summary in self.summaries.items()
        }
        return replace(self, weight=spread(self.weight, positions, n_classes), summaries=summaries)
