"""A scorecard: scores that are a sum of weights, each looked up in a table of one feature or two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score import scorecard
from bayesfast._parameters.base import PosteriorParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, table_contributions
from bayesfast._parameters.scorecard.discriminant import Discriminant
from bayesfast._parameters.scorecard.features import NUMBERS, Feature, n_bins
from bayesfast._parameters.scorecard.table import Table
from bayesfast._records import ByClass, Length, OwnSizes, Shape, as_key
from bayesfast._scoring.frames import FewRecords, FrameReader, FrameRows, FrameScorer, KernelColumn
from bayesfast._scoring.predictor import Scoring
from bayesfast._typing import Codes, Floats, Positions


@dataclass(frozen=True)
class ScorecardParameters(PosteriorParameters, record="scorecard_parameters"):
    """score[class] = priors.bias[class] + intercept[class] + the weight of one cell of each table.

    The tables' cells lie one after another in `weights` and `cell_rows`, in the order of `terms`. A table of one
    feature has a cell for each of its `single_bins`. A table of two has the cell a × (bins of the second) + b for their
    `pair_bins` a and b. A discriminant, if there is one, adds its scores to those.
    """

    columns: Annotated[list[Any], Length("features", distinct=True)]  # every name, in the order of training
    ignored: list[Any]  # the columns that X may lack
    features: list[Annotated[Feature, OwnSizes()]]  # a column may have none, one or two
    terms: Annotated[Codes, Shape("terms", 2, kinds="i")]  # positions in `features`; the second is -1 in a table of one
    # With two classes there is one output, which goes to the second class's score. Otherwise each class has its own.
    weights: Annotated[Floats, Shape("cells", "outputs")]
    cell_rows: Annotated[Floats, Shape("cells", non_negative=True)]  # the total weight of the training rows
    intercept: ByClass
    discriminant: Discriminant | None = None

    def check(self) -> None:
        """The kernel checks that the terms, the bins and the weights suit each other."""
        if not {*self.ignored, *(feature.column for feature in self.features)} <= set(self.columns):
            raise ValueError("a feature, or a name to ignore, is of no column")
        if any(feature.column in self.ignored for feature in self.features):
            raise ValueError("an ignored column has a feature")
        if not (np.isfinite(self.weights).all() and np.isfinite(self.intercept).all()):
            raise ValueError("a weight is infinite")
        if not ((self.terms >= -1) & (self.terms < len(self.features))).all():
            raise ValueError("a term is of no feature")
        usable = set(map(as_key, self.columns)) - set(map(as_key, self.ignored))
        if not {column.name for column in self._discriminant_columns} <= usable:
            raise ValueError("a column of the discriminant is unknown or ignored")

    @property
    def _discriminant_columns(self) -> list[KernelColumn]:
        names = [] if self.discriminant is None else self.discriminant.columns
        return [KernelColumn(as_key(name), NUMBERS) for name in names]

    @property
    def bias(self) -> Floats:
        """Each class's score before any table."""
        return self.priors.bias + self.intercept

    @cached_property
    def reader(self) -> FrameReader:
        names = tuple(map(as_key, self.columns))
        columns = tuple(dict.fromkeys([*map(_kernel_column, self.features), *self._discriminant_columns]))
        return FrameReader("ScorecardClassifier", names, frozenset(map(as_key, self.ignored)), columns)

    @cached_property
    def _kernels(self) -> tuple[Any, Any, Positions]:
        """That of the tables, that of the whole model, and where the discriminant's columns are in their input."""
        positions = {column: position for position, column in enumerate(self.reader.columns)}
        features = [
            (positions[_kernel_column(each)], each.knots, each.by_slot(each.single_bins), each.by_slot(each.pair_bins))
            for each in self.features
        ]
        terms = np.asarray(self.terms, np.int32)
        weights = np.asarray(self.weights, np.float64)
        tables = scorecard.ScorecardScorer(len(positions), features, terms, weights, self.bias)
        numeric = [positions[column] for column in self._discriminant_columns]
        whole = tables if self.discriminant is None else self.discriminant.added_to(tables, numeric)
        return tables, whole, np.array(numeric, np.intp)

    @cached_property
    def _whole_bias(self) -> Floats:
        return self.bias if self.discriminant is None else self.bias + self.discriminant.bias

    def posterior_scoring(self) -> Scoring:
        return Scoring(FrameScorer(self.reader, self._kernels[1]))

    def tables(self) -> Iterator[Table]:
        """The table of each term."""
        pair_sizes = [n_bins(feature.pair_bins) for feature in self.features]
        start = 0
        for first, second in self.terms.tolist():
            features: tuple[Feature, ...] = (self.features[first],)
            if second < 0:
                shape = [n_bins(features[0].single_bins)]
            else:
                features += (self.features[second],)
                shape = [pair_sizes[first], pair_sizes[second]]
            cells = slice(start, start + math.prod(shape))
            weights = self.weights[cells].reshape(*shape, self.weights.shape[1])
            yield Table(features, weights, self.cell_rows[cells].reshape(shape))
            start = cells.stop

    @property
    def importances(self) -> Floats:
        """Each column's share of the terms' spreads. Without any, all but the ignored columns share alike."""
        totals = dict.fromkeys(self.reader.names or (), 0.0)
        for table in self.tables():
            share = table.spread / len(table.features)
            for feature in table.features:
                totals[as_key(feature.column)] += share
        if self.discriminant is not None:
            for name, spread in zip(self.discriminant.columns, self.discriminant.spreads, strict=True):
                totals[as_key(name)] += spread
        spreads = np.array(list(totals.values()))
        if not spreads.any():
            is_used = np.array([name not in self.reader.ignored for name in totals])
            spreads += is_used if is_used.any() else 1
        return spreads / spreads.sum()

    def contributions(self, rows: FrameRows | FewRecords, pair: ClassPair) -> Contributions:
        tables, whole, numeric = self._kernels
        discriminant = self.discriminant
        if discriminant is None:
            return table_contributions(rows, pair, self._whole_bias, tables, tables.contributions)

        def contribute(batch: Batch, pair: ClassPair, places: Positions, out: Floats) -> None:
            tables.contributions(batch, pair, places, out)
            discriminant.shares.add(whole.scaled(batch), pair, batch.start, places[numeric], out)

        return table_contributions(rows, pair, self._whole_bias, whole, contribute)


def _kernel_column(feature: Feature) -> KernelColumn:
    return KernelColumn(as_key(feature.column), feature.cell_reader)
