"""From the fitted stages to tables that a person can read. No training row's score changes, except by `max_bins`."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesfast._kernels.fit import table_sweeps
from bayesfast._kernels.fit.main_effects import move_main_effects
from bayesfast._parameters.scorecard.features import Feature
from bayesfast._threads import map_all, row_blocks
from bayesfast._typing import Codes, Floats
from bayesfast.scorecard._columns import BinnedFeature
from bayesfast.scorecard._stages import Selection

_TALLY_BLOCK = 1 << 22  # rows × tables


class Card(NamedTuple):
    """As in `ScorecardParameters`. The first terms are the features' own tables."""

    features: list[Feature]
    terms: Codes
    weights: Floats
    cell_rows: Floats
    intercept: Floats


def assemble(selection: Selection, columns: list[object], n_classes: int) -> Card:
    """Each feature gets one table, with all that it does alone. Each table has mean 0 over the training rows."""
    rows = selection.refinement.rows
    n_outputs = 1 if n_classes == 2 else n_classes
    singles: dict[BinnedFeature, Floats] = {}
    pairs: list[list[BinnedFeature]] = []
    pair_weights = np.empty((0, n_outputs))
    for stage, features in zip(selection.refinement.stages, selection.features, strict=True):
        weights = stage.weights[:, :n_outputs].astype(np.float64)
        terms, starts = stage.tables.terms.tolist(), stage.tables.starts.tolist()
        if terms[0][1] >= 0:
            pairs = [[features[outer], features[inner]] for outer, inner in terms]
            pair_weights = weights
            continue
        for feature, (start, stop) in zip(features, pairwise(starts), strict=True):
            singles[feature] = singles[feature] + weights[start:stop] if feature in singles else weights[start:stop]
    for feature in dict.fromkeys(feature for pair in pairs for feature in pair if feature not in singles):
        singles[feature] = np.zeros((feature.single.size, n_outputs))

    column_position = {name: position for position, name in enumerate(columns)}
    features = sorted(singles, key=lambda feature: column_position[feature.feature.column])
    position = {feature: i for i, feature in enumerate(features)}
    listed = [[i, -1] for i in range(len(features))] + [[position[outer], position[inner]] for outer, inner in pairs]
    card_terms = np.array(listed, np.int32).reshape(-1, 2)
    axes = [feature.single for feature in features] + [feature.paired for feature in features]
    tables = table_sweeps.Tables(
        axes, np.where(card_terms[:, 1:] < 0, card_terms, card_terms + np.int32(len(features)))
    )
    cell_rows = np.zeros(tables.starts[-1])
    map_all(
        lambda block: tables.tally(*block, rows.given_weights, cell_rows),
        row_blocks(len(tables), _TALLY_BLOCK / len(rows)),
    )

    weights = np.concatenate([*(singles[feature] for feature in features), pair_weights])
    starts = tables.starts.tolist()
    cells = [slice(start, stop) for start, stop in pairwise(starts)]
    shares = cell_rows / cell_rows[cells[0]].sum() if cells else cell_rows
    for (outer, inner), own in zip(pairs, cells[len(features) :], strict=True):
        # A monotone pair stays whole: what is left of it would be monotone only up to rounding.
        if not (outer.direction or inner.direction):
            move_main_effects(
                weights[own],
                shares[own],
                weights[cells[position[outer]]],
                outer.feature.pair_bins,
                weights[cells[position[inner]]],
                inner.feature.pair_bins,
                inner.paired.size,
            )
    intercept = np.zeros(n_classes)
    if cells:
        means = np.add.reduceat(weights * shares[:, None], starts[:-1])
        weights -= np.repeat(means, np.diff(tables.starts), axis=0)
        intercept[-n_outputs:] = means.sum(axis=0)
    return Card([feature.feature for feature in features], card_terms, weights, cell_rows, intercept)
