"""The count models' tables of (classes, features), worked out from sparse counts wherever they are read.

No cell of such a table is zero. But where the count is zero, the cell follows from a number for its class and one for
its feature. So a row's score is a few products of those, plus a sparse correction for the cells that have counts.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from bayesfast._input.priors import log_of
from bayesfast._kernels.score import sparse_linear
from bayesfast._parameters.class_sizes import ClassSizes
from bayesfast._parameters.smoothing import LEAST_LOG_SHARE, log_of_totals
from bayesfast._records import ClassWeights, Record, Shape
from bayesfast._scoring.scorers import Scorer
from bayesfast._statistics.count_tables import SparseCounts
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Floats

_BLOCK_CELLS = 1 << 16
_NEARLY_ALL = 0.75  # the share of a sum above which taking a part from it could cancel

# (a number for each class, one for each feature or None for ones). A plain number is the same for all classes.
type Product = tuple[Floats | float, Floats | None]
# One pseudo-count for all features, or one for each.
type Alpha = Annotated[Floats, Shape(non_negative=True)] | Annotated[Floats, Shape("features", non_negative=True)]


def without_impossible(logs: Floats) -> Floats:
    """With 0 in place of log 0. What a zero probability rules out is counted apart, since 0 × log 0 would be NaN."""
    return np.where(logs == -np.inf, 0, logs)


@dataclass(frozen=True)
class SmoothedTable(Record, ABC):
    counts: SparseCounts
    alpha: Alpha

    @abstractmethod
    def values_for(self, counts: Floats, classes: Array, features: Array) -> Floats:
        """What these cells would hold with these counts. The arguments broadcast."""

    def check(self) -> None:
        self.counts.require_positive()

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    def at(self, classes: Array, features: Array) -> Floats:
        """dense()[classes, features]."""
        return self.values_for(self.counts.at(classes, features), classes, features)

    def dense(self) -> Floats:
        table = np.empty(self.shape)
        n_classes, n_features = self.shape
        all_classes = np.arange(n_classes)[:, None]
        all_features = np.arange(n_features)
        for start, stop in row_blocks(n_classes, 16 * _BLOCK_CELLS / n_features):
            table[start:stop] = self.values_for(np.zeros(()), all_classes[start:stop], all_features)
        for _, counts, classes, features in self.counts.cell_blocks():
            table[classes, features] = self.values_for(counts, classes, features)
        return table

    def alpha_of(self, features: Array) -> Floats:
        return self.alpha[features] if self.alpha.ndim else self.alpha

    @property
    def alpha_sum(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.broadcast_to(self.alpha, self.shape[1]).sum())

    def _allowed_classes(self) -> Any:
        """A feature without smoothing is possible only in the classes that have had it."""
        if self.alpha.all():
            return None
        return self.counts.with_values(np.ones(len(self.counts.values))).packed(), self.alpha == 0


@dataclass(frozen=True)
class WeightTable(SmoothedTable):
    """One whose cells are the weights of a linear model."""

    @abstractmethod
    def _products(self) -> list[Product]:
        """They add up to the cells without counts, except that 0 stands for any log α that is -inf."""

    def scorer(self, bias: Floats, *, relative: bool) -> Scorer:
        """bias + table @ x. If `relative`, up to a term that is the same for all classes."""
        products = self._products()

        def corrections(counts: Floats, classes: Array, features: Array) -> Floats:
            remainders = self.values_for(counts, classes, features)
            for by_class, by_feature in products:
                factor = by_class[classes] if isinstance(by_class, np.ndarray) else by_class
                remainders -= factor if by_feature is None else factor * by_feature[features]
            return remainders

        return sparse_linear.SparseLinearScorer(
            self.counts.mapped(corrections).packed(),
            [product for product in products if np.ndim(product[0]) or not relative],
            bias,
            allowed=self._allowed_classes(),
        )


@dataclass(frozen=True)
class MultinomialTable(WeightTable, record="multinomial_table"):
    """log (count + α) / (the class's counts + the sum of α)."""

    @cached_property
    def log_totals(self) -> Floats:
        with np.errstate(over="ignore"):
            return log_of_totals(self.counts.class_totals() + self.alpha_sum)

    def values_for(self, counts: Floats, classes: Array, features: Array) -> Floats:
        return log_of(counts + self.alpha_of(features)) - self.log_totals[classes]

    def _products(self) -> list[Product]:
        log_alpha = without_impossible(log_of(self.alpha))
        if self.alpha.ndim:
            return [(-self.log_totals, None), (1.0, log_alpha)]
        return [(log_alpha - self.log_totals, None)]


def _minor_parts(parts: Floats, whole: Floats) -> Floats:
    return np.where(parts > _NEARLY_ALL * whole, 0, parts)


class _Sums(NamedTuple):
    """Sums from which one part can be taken away without cancelling."""

    whole: Floats
    minor: Floats  # without any part that is nearly all of the whole

    def without(self, parts: Floats, positions: Any) -> Floats:
        whole = self.whole[positions]
        return np.where(parts > _NEARLY_ALL * whole, self.minor[positions], whole - parts)


@dataclass(frozen=True)
class ComplementTable(WeightTable, record="complement_table"):
    """-log θ, where θ is a feature's smoothed share in all the other classes. With `norm`, a class's weights sum to 1.

    Without smoothing, θ = 0 counts as the least positive number, and a class whose θ are all 0 gets equal ones.
    """

    norm: bool

    @cached_property
    def feature_sums(self) -> _Sums:
        whole = self.counts.feature_totals()
        minor = self.counts.sums_by_feature(lambda counts, _, features: _minor_parts(counts, whole[features]))
        return _Sums(whole, minor)

    @cached_property
    def _totals(self) -> Floats:
        """For each class, the smoothed sum of the other classes' counts."""
        own = self.counts.class_totals()
        with np.errstate(over="ignore", invalid="ignore"):
            whole = own.sum(keepdims=True)
            return _Sums(whole, _minor_parts(own, whole).sum(keepdims=True)).without(own, 0) + self.alpha_sum

    @cached_property
    def _log_totals(self) -> Floats:
        return log_of_totals(self._totals)

    def _log_shares(self, counts: Floats, classes: Array, features: Array) -> Floats:
        logs = log_of(self.feature_sums.without(counts, features) + self.alpha_of(features)) - self._log_totals[classes]
        if self._is_smoothed:
            return logs
        logs = np.where(logs == -np.inf, LEAST_LOG_SHARE, logs)
        return np.where(self._totals[classes] > 0, logs, -np.log(self.shape[1]))

    @cached_property
    def _is_smoothed(self) -> bool:
        return bool(self.alpha.all())

    def _log_share_products(self) -> list[Product]:
        logs = log_of(self.feature_sums.whole + self.alpha)
        if self._is_smoothed:
            return [(-self._log_totals, None), (1.0, logs)]
        occurs = logs > -np.inf
        has_others = self._totals > 0
        return [
            (-self._log_totals, occurs.astype(np.float64)),
            (has_others.astype(np.float64), np.where(occurs, logs, LEAST_LOG_SHARE)),
            (np.where(has_others, 0, -np.log(self.shape[1])), None),
        ]

    @cached_property
    def _scales(self) -> Floats:
        """With `norm`, what each class's log θ are multiplied by."""
        sums = self.counts.sums_by_class(
            lambda counts, *cells: self._log_shares(counts, *cells) - self._log_shares(np.zeros(()), *cells)
        )
        for by_class, by_feature in self._log_share_products():
            sums += by_class * (self.shape[1] if by_feature is None else by_feature.sum())
        return 1 / np.where(sums == 0, 1, sums)

    def values_for(self, counts: Floats, classes: Array, features: Array) -> Floats:
        return self._log_shares(counts, classes, features) * (self._scales[classes] if self.norm else -1.0)

    def _products(self) -> list[Product]:
        scales = self._scales if self.norm else -1.0
        return [(by_class * scales, by_feature) for by_class, by_feature in self._log_share_products()]

    def _allowed_classes(self) -> None:
        """Every weight is finite."""


@dataclass(frozen=True)
class BernoulliTable(SmoothedTable, record="bernoulli_table"):
    """log P(present) = log (count + α) / (the class's weight + 2α)."""

    weight: ClassWeights

    def values_for(self, counts: Floats, classes: Array, features: Array) -> Floats:
        return _log_chance(counts, self.weight[classes], self.alpha_of(features))

    def log_absent(self, counts: Floats, classes: Array, features: Array) -> Floats:
        weight = self.weight[classes]
        return _log_chance(np.maximum(weight - counts, 0), weight, self.alpha_of(features))

    def presence_gains(self, classes: Array, features: Array) -> Floats:
        """What a feature's presence adds to the score of a row without it."""
        cells = self.counts.at(classes, features), classes, features
        return self.values_for(*cells) - without_impossible(self.log_absent(*cells))

    @cached_property
    def sizes(self) -> ClassSizes:
        return ClassSizes.of(self.weight)

    def by_weight_and_alpha(self) -> Iterator[tuple[Floats, Floats, Array]]:
        """Blocks of (the nodes of `sizes` as a column, some distinct α, how many features have each of those)."""
        weights = self.sizes.nodes[:, None]
        alphas, repeats = np.unique(self.alpha, return_counts=True)
        repeats = repeats if self.alpha.ndim else np.array([self.shape[1]])
        for start, stop in row_blocks(len(alphas), _BLOCK_CELLS / len(weights)):
            yield weights, alphas[start:stop], repeats[start:stop]

    @cached_property
    def all_absent(self) -> Floats:
        """For each class, the sum of log P(absent) over the features that it does not always have."""
        by_weight = sum(
            without_impossible(_log_chance(weights, weights, alphas)) @ repeats
            for weights, alphas, repeats in self.by_weight_and_alpha()
        )
        return self.sizes.blends @ by_weight + self.counts.sums_by_class(self._absence_corrections)

    def _absence_corrections(self, counts: Floats, classes: Array, features: Array) -> Floats:
        """What these counts add to log P(absent), or 0 where they make absence impossible."""
        weight = self.weight[classes]
        alpha = self.alpha_of(features)
        return without_impossible(log_of(np.maximum(weight - counts, 0) + alpha) - log_of(weight + alpha))

    def _certain_cells(self) -> SparseTable | None:
        """Ones where, without smoothing, a class always has a feature. None if there is no such cell."""
        if self.alpha.all():
            return None
        is_certain = self.counts.mapped(lambda *cells: self.log_absent(*cells) == -np.inf)
        return SparseTable.of(is_certain.to_scipy()) if is_certain.values.any() else None

    def lack_counter(self, threshold: float | None) -> Scorer | None:
        """It scores below 0 where a row lacks a feature that the class always has. None if no class has one."""
        if (certain := self._certain_cells()) is None:
            return None
        return sparse_linear.SparseLinearScorer(
            certain.packed(), [(0.0, None)], -certain.class_totals(), threshold=threshold
        )

    def scorer(self, bias: Floats, threshold: float | None) -> Scorer:
        """Without a count, presence adds log α - log(the class's weight + α)."""
        bias = bias + self.all_absent
        log_alpha = without_impossible(log_of(self.alpha))
        weight = np.where(self.weight > 0, self.weight, 1)  # the bias rules out a class without rows

        def corrections(counts: Floats, classes: Array, features: Array) -> Floats:
            presence = np.log(counts + self.alpha_of(features)) - (log_alpha[features] if log_alpha.ndim else log_alpha)
            return presence - self._absence_corrections(counts, classes, features)

        certain = self._certain_cells()
        return sparse_linear.SparseLinearScorer(
            self.counts.mapped(corrections).packed(),
            [(1.0, log_alpha) if self.alpha.ndim else (log_alpha - np.log(weight + self.alpha), None)],
            bias,
            threshold=threshold,
            log_sums=(weight, self.alpha) if self.alpha.ndim else None,
            allowed=self._allowed_classes(),
            required=None if certain is None else (certain.packed(), certain.class_totals()),
        )


def _log_chance(counts: Floats, weight: Floats, alpha: Floats) -> Floats:
    """The smoothed log-probability of an outcome, one of two, that `counts` of the `weight` had."""
    with np.errstate(over="ignore"):
        return log_of(counts + alpha) - log_of_totals(weight + 2 * alpha)
