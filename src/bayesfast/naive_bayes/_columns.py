"""The fitted distribution of each kind of column. Each reads its column, and gives its log-likelihoods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.special import gammaln

from bayesfast._input.columns import Column, kind_of
from bayesfast._kernels.labels import recode
from bayesfast._model.gaussian import LOG_TWO_PI
from bayesfast._statistics.columns import Categories, binarised
from bayesfast._statistics.densities import N_KNOTS, Densities, knot_places
from bayesfast._statistics.moments import Moments
from bayesfast._typing import Array, Floats, Positions
from bayesfast.naive_bayes._discrete import log_shares

# The order in which the kernel takes the columns.
DISTRIBUTIONS = ("gaussian", "lognormal", "poisson", "kernel", "bernoulli", "categorical")

_VARIANCE_FLOOR = 1e-9  # of the column's own overall variance, so that its unit does not matter


@dataclass(frozen=True)
class Parametric:
    """log p(x | class) = constant + b (x - a)² for a normal, or constant + a x for a Poisson, plus `shared(x)`."""

    distribution: str
    a: Floats
    b: Floats
    constant: Floats

    def read(self, column: Column) -> Array:
        return column.numbers()

    def term(self, x: Array, classes: Positions) -> Floats:
        if self.distribution == "poisson":
            return np.where(x == x, self.constant[classes] + self.a[classes] * x, 0)
        x = np.log(x, dtype=np.float64) if self.distribution == "lognormal" else x
        return np.where(x == x, self.constant[classes] + self.b[classes] * (x - self.a[classes]) ** 2, 0)

    def shared(self, x: Array) -> Floats:
        """The part of the log-likelihood that is the same for all classes."""
        x = x.astype(np.float64)
        return np.where(x == x, -gammaln(x + 1) if self.distribution == "poisson" else -np.log(x), 0)


@dataclass(frozen=True)
class Curve:
    densities: Densities
    distribution: str = "kernel"

    def read(self, column: Column) -> Array:
        return column.numbers()

    def term(self, x: Array, classes: Positions) -> Floats:
        places = knot_places(np.nan_to_num(x.astype(np.float64) - self.densities.centre) / self.densities.scale)
        lower, table = np.minimum(places.astype(np.intp), N_KNOTS - 2), self.densities.log_densities
        return np.where(
            x == x, table[classes, lower] + (places - lower) * (table[classes, lower + 1] - table[classes, lower]), 0
        )


@dataclass(frozen=True)
class Discrete:
    distribution: str
    values: list[Any]
    log_probabilities: Floats  # [class, value]

    def __reduce__(self) -> tuple[Any, ...]:
        return Discrete, (self.distribution, self.values, self.log_probabilities)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _codes_but_for_case(self) -> dict[str, int]:
        """Where two categories differ only in case or outer spaces, a third spelling is neither."""
        codes: dict[str, int] = {}
        for code, value in enumerate(self.values):
            key = value.strip().casefold()
            codes[key] = len(self.values) if key in codes else code
        return codes

    @property
    def is_binarised(self) -> bool:
        return self.distribution == "bernoulli" and not isinstance(self.values[0], str)

    def code_of(self, value: Any) -> int | None:
        """One past the last code for a missing or unseen value, and None for one of the wrong type."""
        kind = kind_of(value)
        if kind == "missing":
            return len(self.values)
        if kind == "other" or (kind == "string") != isinstance(self.values[0], str):
            return None
        if self.is_binarised:
            return None if value in (np.inf, -np.inf) else int(value > 0)
        code = self.codes.get(value if kind != "number" or isinstance(value, int | np.integer) else float(value))
        if code is None and kind == "string":
            code = self._codes_but_for_case.get(value.strip().casefold())
        return len(self.values) if code is None else code

    def read(self, column: Column) -> Array:
        if self.is_binarised and column.is_numeric_array and not np.isinf(column.data).any():
            return binarised(column.data)
        codes, values = column.distinct
        mapped = [self.code_of(value) for value in values]
        for position in (i for i, code in enumerate(mapped) if code is None and (codes == i).any()):
            raise column.refuse_value(
                position, f"Its categories are like {self.values[0]!r:.40}", "Convert the column to their type."
            )
        codes += 1
        recode(codes, np.array([len(self.values), *(code or 0 for code in mapped)], np.int32))
        return codes

    def term(self, codes: Array, classes: Positions) -> Floats:
        return np.hstack([self.log_probabilities, np.zeros((len(self.log_probabilities), 1))])[classes, codes]


ColumnModel: TypeAlias = Parametric | Curve | Discrete


def _parametric(distribution: str, moments: Moments, alpha: float) -> Parametric | None:
    if not moments.weight.any():
        return None
    moments.require_measurable(every_column=True)
    seen, overall_mean, overall_variance = (
        moments.weight > 0,
        moments.between_classes()[0][0],
        moments.overall_variance()[0],
    )
    if not overall_variance:
        return None
    means = np.where(seen, moments.mean[:, 0], overall_mean)
    if distribution == "poisson":  # a class that had only zeros gets α / 2 of an event
        rates = np.where(
            means > 0, means, np.minimum(max(alpha, 1e-200) / 2 / np.maximum(moments.weight, 1), overall_mean)
        )
        return Parametric(distribution, np.log(rates), np.zeros(len(rates)), -rates)
    variances = np.where(seen, np.maximum(moments.variance[:, 0], _VARIANCE_FLOOR * overall_variance), overall_variance)
    return Parametric(distribution, means, -0.5 / variances, -(np.log(variances) + LOG_TWO_PI) / 2)


def _discrete(name: Any, distribution: str, categories: Categories, alpha: float) -> Discrete | None:
    counts, seen = categories.counts, categories.counts.sum(axis=1) > 0
    if distribution == "bernoulli" and len(categories.values) > 2:
        raise ValueError(
            f"Column {name!r} has {len(categories.values)} values, too many for bernoulli. Use categorical."
        )
    if not seen.any():
        return None
    return Discrete(
        distribution, categories.values, log_shares(np.where(seen[:, None], counts, counts.sum(axis=0)), alpha)
    )


def column_model(name: Any, distribution: str, summary: Any, alpha: float) -> ColumnModel | None:
    """None for a column that says nothing. A class that never had the column gets its distribution over all classes."""
    if isinstance(summary, Categories):
        return _discrete(name, distribution, summary, alpha)
    if isinstance(summary, Densities):
        return Curve(summary) if summary.scale else None
    return _parametric(distribution, summary, alpha)
