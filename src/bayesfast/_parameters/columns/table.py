"""Naive Bayes for a whole table, with a distribution for each column."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bayesfast._parameters.base import Parameters
from bayesfast._parameters.columns.base import Distribution
from bayesfast._parameters.columns.scorer import in_kernel_order, mixed_kernel
from bayesfast._parameters.contributions import ClassPair, Contributions, table_contributions
from bayesfast._records import Length, OwnSizes
from bayesfast._scoring.frames import FewRecords, FrameReader, FrameRows, FrameScorer, KernelColumn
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

    def reader(self) -> FrameReader:
        ignored = frozenset(name for name, distribution in self.distribution_names.items() if distribution == "ignore")
        columns = (KernelColumn(name, each.cell_reader) for name, each in in_kernel_order(self.distributions).items())
        why_no_score = "is impossible under every class, or so large that its scores overflow. Fit with alpha > 0."
        return FrameReader(
            "NaiveBayes", tuple(self.distribution_names), ignored, tuple(columns), why_no_score=why_no_score
        )

    @cached_property
    def _kernel(self) -> Any:
        return mixed_kernel(in_kernel_order(self.distributions).values(), self._bias)

    @cached_property
    def _bias(self) -> Floats:
        return self.priors.bias

    def posterior_scoring(self) -> Scoring:
        return Scoring(FrameScorer(self.reader(), self._kernel))

    def joint_scoring(self) -> Scoring:
        return self.posterior_scoring()._replace(shared_term=self._log_shared)

    def _log_shared(self, rows: FrameRows) -> Floats:
        total = np.zeros(rows.n_rows)
        for name, distribution in self.distributions.items():
            for start, stop in row_blocks(rows.n_rows, rows.max_block_rows):
                cells = rows.cells(KernelColumn(name, distribution.cell_reader), start, stop)
                if (shared := distribution.log_shared(cells)) is None:
                    break
                total[start:stop] += shared
        return total

    def contributions(self, rows: FrameRows | FewRecords, pair: ClassPair) -> Contributions:
        return table_contributions(rows, pair, self._bias, self._kernel, self._kernel.contributions)
