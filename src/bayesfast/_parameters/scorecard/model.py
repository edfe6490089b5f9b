"""A scorecard: scores that are a sum of weights, each looked up in a table of one feature or two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bayesfast._kernels.score import scorecard
from bayesfast._parameters.base import PosteriorParameters
from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._parameters.scorecard.discriminant import Discriminant
from bayesfast._parameters.scorecard.features import NUMBERS, Feature, n_bins
from bayesfast._parameters.scorecard.table import Table
from bayesfast._records import ByClass, Length, OwnSizes, Shape, as_key
from bayesfast._scoring.frames import FrameReader, FrameRows, FrameScorer, KernelColumn
from bayesfast._scoring.predictor import Scoring
from bayesfast._scoring.scorers import Scorer
from bayesfast._threads import row_blocks
from bayesfast._typing import Codes, Floats

_EXPLAINED_ROWS = 1 << 14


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

    def posterior_scoring(self) -> Scoring:
        positions = {column: position for position, column in enumerate(self.reader.columns)}
        features = [
            (positions[_kernel_column(each)], each.knots, each.by_slot(each.single_bins), each.by_slot(each.pair_bins))
            for each in self.features
        ]
        terms = np.asarray(self.terms, np.int32)
        weights = np.asarray(self.weights, np.float64)
        kernel: Scorer = scorecard.ScorecardScorer(len(positions), features, terms, weights, self.bias)
        if self.discriminant is not None:
            kernel = self.discriminant.added_to(kernel, [positions[column] for column in self._discriminant_columns])
        return Scoring(FrameScorer(self.reader, kernel))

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

    def contributions(self, rows: FrameRows, pair: ClassPair) -> Contributions:
        names = rows.shown_names()
        positions = {name: position for position, name in enumerate(names)}
        values = np.zeros((len(names), rows.n_rows))
        tables = list(self.tables())
        for start, stop in row_blocks(rows.n_rows, _EXPLAINED_ROWS):
            sides = pair.of_rows(slice(start, stop))
            for table, cells in zip(tables, self._table_cells(rows, start, stop), strict=True):
                share = self._gaps(table, cells, sides) / len(table.features)
                for feature in table.features:
                    values[positions[as_key(feature.column)], start:stop] += share
            if self.discriminant is not None:
                columns = self._discriminant_columns
                numbers = np.array([rows.cells(column, start, stop) for column in columns], np.float64).T
                shares = self.discriminant.contributions(self.discriminant.scaling.apply(numbers), sides)
                values[[positions[column.name] for column in columns], start:stop] += shares.T
        bias = self.bias if self.discriminant is None else self.bias + self.discriminant.bias
        return Contributions(pair.gap(bias), values.T, names)

    def _table_cells(self, rows: FrameRows, start: int, stop: int) -> Iterator[Codes]:
        """For each term, the cell of each row in its table, or -1 where the row adds nothing."""
        columns = {column: rows.cells(column, start, stop) for column in self.reader.columns}
        slots = [feature.slots(columns[_kernel_column(feature)]) for feature in self.features]
        pair_bins = [each.by_slot(each.pair_bins)[own] for each, own in zip(self.features, slots, strict=True)]
        for first, second in self.terms.tolist():
            if second < 0:
                yield self.features[first].by_slot(self.features[first].single_bins)[slots[first]]
            else:
                cells = pair_bins[first] * n_bins(self.features[second].pair_bins) + pair_bins[second]
                yield np.where((pair_bins[first] | pair_bins[second]) < 0, -1, cells)

    def _gaps(self, table: Table, cells: Codes, sides: ClassPair) -> Floats:
        """What a table adds to each row's log-odds."""
        weights = table.weights.reshape(-1, self.weights.shape[1])
        if not len(weights):
            return np.zeros(len(cells))
        if len(self.intercept) == 2:
            gaps = weights[:, 0].take(cells) * (sides.target - sides.versus)
        else:
            gaps = weights[cells, sides.target] - weights[cells, sides.versus]
        return np.where(cells < 0, 0.0, gaps)


def _kernel_column(feature: Feature) -> KernelColumn:
    return KernelColumn(as_key(feature.column), feature.cell_reader)
