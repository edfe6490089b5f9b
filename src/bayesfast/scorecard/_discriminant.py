"""Fitting the scorecard's discriminant, whose scores are where the tables start."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input import batches, dense_tiles
from bayesfast._parameters.contributions import ClassPair
from bayesfast._parameters.scorecard.discriminant import Discriminant, Scaling
from bayesfast._parameters.scorecard.table import spread_of
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._threads import map_all, map_in_waves, row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions
from bayesfast.scorecard._discriminant_blend import Blend, fit_blend
from bayesfast.scorecard._discriminant_columns import most_relevant, relevance, scaling_of
from bayesfast.scorecard._discriminant_densities import DEGREES_OF_FREEDOM, Densities, LeaveOneOut

MAX_CLASSES = 256
MAX_COLUMNS = 128
_MAX_MATRIX_CELLS = 1 << 18  # classes × columns², which sets the size of the model and the cost of a row
# The mean and the scatter of one row or two would give those rows away, and say little about their class.
_FEWEST_ROWS = 2.5
_LEAST_GAIN = 2.0  # in log-likelihood: one for each of the blend's weights, as in Akaike's criterion
_SAMPLE_ROWS = 1 << 13
_SAMPLE_SCORES = 1 << 20
_EXPLAINED_ROWS = 1 << 10
_BLOCK_CELLS = 1 << 16


class _Sample(NamedTuple):
    """About as many rows from each class, in the order of the classes."""

    rows: Positions
    codes: Codes
    weights: Floats  # positive; they give each class its share of all the rows' weight


class _ScaledRows(NamedTuple):
    """The chosen columns of the training rows."""

    cells: batches.Batch
    scaling: Scaling
    weights: Floats  # (rows,): what each row counts for in its class's density

    def read(self, rows: Positions) -> Floats:
        return self.scaling.apply(dense_tiles.read_rows(self.cells, rows))

    def blocks(self, rows: Positions, n_classes: int) -> list[Positions]:
        width = len(self.scaling.fills) + 2 * n_classes
        return [rows[start:stop] for start, stop in row_blocks(len(rows), _BLOCK_CELLS / width)]


def fit_discriminant(
    names: list[Any], columns: list[Array], batch: LabelledBatch[Any], seed: int
) -> tuple[Discriminant, Array] | None:
    """The discriminant, and the float32 (rows, classes) that it adds to each training row's scores without that row.

    The scores are to be added to the logarithms of the classes' shares of the weight. The result is None past
    `MAX_CLASSES`, or if the columns predict no better than those shares.
    """
    if not columns or batch.n_classes > MAX_CLASSES:
        return None
    members = batch.rows_by_class()
    weights = _weights_within_classes(batch, members)
    if sum(bool(weights[rows].any()) for rows in members) < 2:
        return None
    sample = _draw_sample(batch, members, seed)
    scalings = _choose_columns(columns, sample, batch.n_classes)
    if not scalings:
        return None
    cells = batches.from_columns(tuple(columns[j] for j in scalings), len(batch.codes))
    table = _ScaledRows(cells, Scaling.joined(list(scalings.values())), weights)
    densities = _fit_densities(table, members, table.read(sample.rows).var(axis=0))

    drawn = [sample.rows[sample.codes == k] for k in range(batch.n_classes)]
    sampled = np.concatenate([scores for _, scores in _left_out(table, densities, drawn)], axis=1)
    blend = fit_blend(sampled, sample.codes, sample.weights)
    if blend.gain < _LEAST_GAIN:
        return None
    discriminant = _record([names[j] for j in scalings], table.scaling, densities, blend)
    spreads = _spread(blend.scores(sampled), sample) * _column_shares(discriminant, table, sample, seed)

    if batch.weights is not None:  # rows without weight get scores too
        members = replace(batch, weights=None).rows_by_class()
    offsets = np.empty((len(batch.codes), batch.n_classes), np.float32)
    for rows, scores in _left_out(table, densities, members):
        offsets[rows] = blend.scores(scores)
    return replace(discriminant, spreads=spreads), offsets


def _as_effective_rows(weights: Floats) -> Floats:
    """Weights scaled to sum to the number of equal rows that would be as informative (Kish's effective size)."""
    relative = weights / weights.max()
    return relative * (relative.sum() / (relative**2).sum())


def _weights_within_classes(batch: LabelledBatch[Any], members: list[Positions]) -> Floats:
    """Each class's weights as effective rows, or as 0 if there are too few of those."""
    weights = np.zeros(len(batch.codes))
    for rows in filter(len, members):
        own = np.ones(len(rows)) if batch.weights is None else _as_effective_rows(batch.weights[rows])
        if own.sum() >= _FEWEST_ROWS:
            weights[rows] = own
    return weights


def _draw_sample(batch: LabelledBatch[Any], members: list[Positions], seed: int) -> _Sample:
    random = np.random.default_rng(seed)
    quota = min(_SAMPLE_ROWS, _SAMPLE_SCORES // batch.n_classes) // sum(map(bool, map(len, members)))
    drawn = [np.sort(random.choice(rows, quota, replace=False)) if len(rows) > quota else rows for rows in members]
    rows = np.concatenate(drawn)
    codes = batch.codes[rows]
    all_weights = None if batch.weights is None else _as_effective_rows(batch.weights)
    weights = np.ones(len(rows)) if all_weights is None else np.maximum(all_weights[rows], 1e-100)
    totals = np.maximum(np.bincount(batch.codes, all_weights), 1e-100)
    return _Sample(rows, codes, weights / np.bincount(codes, weights)[codes] * totals[codes])


def _choose_columns(columns: list[Array], sample: _Sample, n_classes: int) -> dict[int, Scaling]:
    """The scalings of the columns to use, by position."""

    def cells_of(j: int) -> Floats:
        return columns[j][sample.rows].astype(np.float64)

    found = map_all(lambda j: scaling_of(cells_of(j), sample.weights), range(len(columns)))
    scalings = {j: scaling for j, scaling in enumerate(found) if scaling is not None}
    most = min(MAX_COLUMNS, math.isqrt(_MAX_MATRIX_CELLS // n_classes))
    if len(scalings) <= most:
        return scalings
    varying = list(scalings)
    relevances = map_all(lambda j: relevance(scalings[j].apply(cells_of(j)[:, None])[:, 0], sample.codes), varying)
    return {varying[at]: scalings[varying[at]] for at in most_relevant(np.array(relevances), sample.codes, most)}


def _fit_densities(table: _ScaledRows, members: list[Positions], variances: Floats) -> Densities:
    origin = table.scaling.fills

    def sums_of(rows: Positions) -> list[Floats]:
        scaled = batches.from_matrix(table.read(rows))
        return class_sums.sum_moments(scaled, np.zeros(len(rows), np.int32), table.weights[rows], origin[None], 1)

    sizes = np.zeros(len(members))
    sums = np.zeros((len(members), len(origin)))
    products = np.zeros((len(members), len(origin), len(origin)))
    for k, rows in enumerate(members):
        for size, first, _, outer in map_in_waves(sums_of, table.blocks(rows, 1)):
            sizes[k] += size[0]
            sums[k] += first[0]
            products[k] += np.tril(outer[0])
    return Densities.of(sizes, origin, sums, products, variances)


def _left_out(table: _ScaledRows, densities: Densities, members: list[Positions]) -> Iterator[tuple[Positions, Floats]]:
    """Blocks of these rows of each class, each with its leave-one-out log-densities."""

    def score(scorer: LeaveOneOut, block: Positions) -> tuple[Positions, Floats]:
        return block, scorer.log_densities(table.read(block), table.weights[block])

    for k, rows in enumerate(members):
        if len(rows):
            yield from map_in_waves(partial(score, LeaveOneOut(densities, k)), table.blocks(rows, len(members)))


def _record(names: list[Any], scaling: Scaling, densities: Densities, blend: Blend) -> Discriminant:
    pooled_weight, class_weight = blend.weights.tolist()
    return Discriminant(
        names,
        scaling,
        densities.means,
        densities.whitenings[-1],
        densities.whitenings[:-1],
        DEGREES_OF_FREEDOM,
        pooled_weight,
        class_weight,
        blend.bias - class_weight * densities.log_determinants / 2,
        spreads=np.zeros(len(names)),
    )


def _spread(scores: Floats, sample: _Sample) -> float:
    """On the scale of a table's, which with two classes is that of the log-odds."""
    return spread_of(np.diff(scores) if scores.shape[1] == 2 else scores, sample.weights)


def _column_shares(discriminant: Discriminant, table: _ScaledRows, sample: _Sample, seed: int) -> Floats:
    """Each column's share of the evidence for a row's own class against another, drawn at random.

    The size of a column's contributions would be no guide: those of correlated columns can be large and cancel.
    """
    some = slice(None, None, math.ceil(len(sample.rows) / _EXPLAINED_ROWS))
    classes, own = np.unique(sample.codes.astype(np.intp), return_inverse=True)
    other = (own + np.random.default_rng(seed).integers(1, len(classes), len(own))) % len(classes)
    pair = ClassPair(classes[own], classes[other]).of_rows(some)
    evidence = np.maximum(discriminant.contributions(table.read(sample.rows[some]), pair).sum(axis=0), 0)
    return evidence / (evidence.sum() or 1)
