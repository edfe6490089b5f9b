"""Naive Bayes for counts, for presence or absence, and for category codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._input.priors import log_of
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.contributions import (
    ClassPair,
    Contributions,
    cell_contributions,
    difference,
    linear_contributions,
    nonzero_contributions,
)
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.smoothed_tables import BernoulliTable, WeightTable
from bayesfast._records import ByClassAndFeature, ByFeature, Shape
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Predictor, Scoring
from bayesfast._scoring.scorers import Scorer
from bayesfast._statistics.counts import CategoryTables
from bayesfast._typing import Array, Floats, Positions


@dataclass(frozen=True)
class MultinomialParameters(Parameters, record="multinomial_parameters"):
    """log p(x | class) = x @ log_probabilities[class], without the multinomial coefficient, as in scikit-learn."""

    log_probabilities: ByClassAndFeature | WeightTable

    def posterior_scoring(self) -> Scoring:
        return self._scoring(relative=True)

    def joint_scoring(self) -> Scoring:
        return self._scoring(relative=False)

    def _scoring(self, *, relative: bool) -> Scoring:
        table = self.log_probabilities
        if isinstance(table, WeightTable):
            return Scoring(table.scorer(self.priors.bias, relative=relative))
        return Scoring(scorers.log_linear(table, self.priors.bias, relative=relative))

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        table = self.log_probabilities
        if isinstance(table, WeightTable):
            return nonzero_contributions(rows, pair, pair.gap(self.priors.bias), table.at, None)
        return linear_contributions(rows, pair, table, self.priors.bias)


@dataclass(frozen=True)
class ComplementParameters(MultinomialParameters, record="complement_parameters"):
    """Here `log_probabilities` holds weights, and `priors` adds nothing until `with_priors` is called."""

    nominal_priors: Priors  # what scikit-learn shows, and then ignores
    feature_totals: ByFeature | None

    @classmethod
    def ignoring(cls, priors: Priors, weights: Floats | WeightTable, feature_totals: Floats | None) -> Self:
        """As in scikit-learn, the priors count only where there is a single class."""
        ones = Priors.of(np.ones(len(priors.logs)), priors.has_rows, are_chosen=False)
        return cls(ones if len(priors.logs) > 1 else priors, weights, priors, feature_totals)

    def with_priors(self, priors: Priors) -> Self:
        """Scaled so that uniform priors add nothing to the scores."""
        scaled = Priors.of(priors.probabilities * len(priors.logs), priors.has_rows, are_chosen=True)
        return replace(self, priors=scaled, nominal_priors=priors)


@dataclass(frozen=True)
class BernoulliParameters(Parameters, record="bernoulli_parameters"):
    """Each column adds log P(present | class) if it is above the threshold, and otherwise log P(absent | class)."""

    log_probabilities: ByClassAndFeature | BernoulliTable  # of presence
    exact_log_absent: ByClassAndFeature | None  # from dense counts, where 1 - P(present) would cancel
    threshold: float | None  # None for rows that hold 0 and 1

    def log_absent(self, log_present: Floats) -> Floats:
        """The counterpart of dense `log_probabilities`."""
        return log_of(-np.expm1(log_present)) if self.exact_log_absent is None else self.exact_log_absent

    def posterior_scoring(self) -> Scoring:
        return self._scoring(relative=True)

    def joint_scoring(self) -> Scoring:
        return self._scoring(relative=False)

    def _scoring(self, *, relative: bool) -> Scoring:
        present, bias = self.log_probabilities, self.priors.bias
        if isinstance(present, BernoulliTable):
            return Scoring(present.scorer(bias, self.threshold))
        absent = self.log_absent(present)
        return Scoring(
            scorers.log_linear(present, bias, log_absent=absent, threshold=self.threshold, relative=relative)
        )

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        """A column contributes what its presence adds to a row that has nothing, so sparse rows stay sparse."""
        present = self.log_probabilities
        if isinstance(present, BernoulliTable):
            baseline = pair.gap(self.priors.bias + present.all_absent)
            parts = nonzero_contributions(rows, pair, baseline, present.presence_gains, self.threshold)
            counter = present.lack_counter(self.threshold)
        else:
            gains, empty_row_scores, counter = self._dense_terms
            parts = linear_contributions(rows, pair, gains, empty_row_scores, threshold=self.threshold)
        if counter is None:
            return parts
        # With alpha=0, lacking a column that a class always has rules that class out.
        lacks_one = Predictor(rows.reader, counter, np.arange(counter.n_classes)).score_rows(rows, "scores") < 0
        target, versus = (np.where(lacks_one[np.arange(rows.n_rows), side], -np.inf, 0) for side in pair)
        return parts._replace(baseline=parts.baseline + difference(target, versus))

    @cached_property
    def _dense_terms(self) -> tuple[Floats, Floats, Scorer | None]:
        """What presence adds, the scores of an empty row, and a scorer like `BernoulliTable.lack_counter`."""
        present = np.asarray(self.log_probabilities)
        absent = self.log_absent(present)
        is_certain = np.isneginf(absent)
        absent = np.where(is_certain, 0, absent)
        counter = None
        if is_certain.any():
            counter = scorers.linear(
                is_certain.astype(np.float64), -is_certain.sum(axis=1, dtype=np.float64), threshold=self.threshold
            )
        return present - absent, self.priors.bias + absent.sum(axis=1), counter


@dataclass(frozen=True)
class CategoricalParameters(Parameters, record="categorical_parameters"):
    """Column j adds log_probabilities[j][class, x[j]], or nothing for a code beyond its table."""

    log_probabilities: CategoryTables
    n_categories: Annotated[Array, Shape("features")] | None

    def posterior_scoring(self) -> Scoring:
        return self.joint_scoring()

    def joint_scoring(self) -> Scoring:
        return Scoring(scorers.categorical(self.log_probabilities, self.priors.bias))

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        tables = self.log_probabilities
        sizes = np.array([table.shape[1] for table in tables])
        starts = sizes.cumsum() - sizes
        stacked = np.hstack([*tables, np.zeros((len(tables[0]), 1))])  # the last entry is for unseen codes

        def log_probabilities(X: Floats, classes: Positions) -> Floats:
            return stacked[classes[:, None], np.where(sizes > X, starts + np.floor(X), -1).astype(np.intp)]

        return cell_contributions(rows, pair, pair.gap(self.priors.bias), log_probabilities)
