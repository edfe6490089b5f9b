"""Naive Bayes for a whole table, with a distribution for each column."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bayesfast._parameters.base import Parameters
from bayesfast._parameters.columns.base import Distribution
from bayesfast._parameters.columns.scorer import MixedReader, MixedRows, MixedScorer, in_kernel_order
from bayesfast._parameters.contributions import ClassPair, Contributions, difference
from bayesfast._records import Length, OwnSizes
from bayesfast._scoring.predictor import Scoring
from bayesfast._threads import row_blocks
from bayesfast._typing import Floats


@dataclass(frozen=True)
class TableParameters(Parameters, record="table_parameters"):
    distribution_names: Annotated[dict[Any, str], Length("features")]  # of every column, in the order of training
    distributions: dict[Any, Annotated[Distribution, OwnSizes(features=1)]]  # of the columns that say something

    def check(self) -> None:
        if not self.distributions.keys() <= self.distribution_names.keys():
            raise ValueError("a distribution is for no column")

    def reader(self, *, expects_names: bool) -> MixedReader:
        ignored = frozenset(name for name, distribution in self.distribution_names.items() if distribution == "ignore")
        return MixedReader(tuple(self.distribution_names), ignored, in_kernel_order(self.distributions), expects_names)

    def posterior_scoring(self) -> Scoring:
        return Scoring(MixedScorer(self.reader(expects_names=False), self.priors.bias))

    def joint_scoring(self) -> Scoring:
        return self.posterior_scoring()._replace(shared_term=self._log_shared)

    def _log_shared(self, rows: MixedRows) -> Floats:
        total = np.zeros(rows.n_rows)
        for name, distribution in self.distributions.items():
            for start, stop in row_blocks(rows.n_rows, rows.max_block_rows):
                if (shared := distribution.log_shared(rows.cells(name, start, stop))) is None:
                    break
                total[start:stop] += shared
        return total

    def contributions(self, rows: MixedRows, pair: ClassPair) -> Contributions:
        names = list(self.distribution_names)
        if not rows.frame.is_records and set(rows.frame.names) <= set(names):  # shaped like X, in its own order
            names = rows.frame.names
        values = np.zeros((rows.n_rows, len(names)))
        for j, name in enumerate(names if rows.n_rows else ()):
            if distribution := self.distributions.get(name):
                cells = rows.cells(name)
                values[:, j] = difference(*(distribution.log_likelihoods(cells, classes) for classes in pair))
        return Contributions(pair.gap(self.priors.bias), values, names)
