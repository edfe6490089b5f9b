"""Keeping a table of categories within `max_bins`, by merging those whose fitted weights are alike."""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import vq

from bayesfast._parameters.scorecard.features import Intervals, n_bins
from bayesfast._typing import Codes, Floats
from bayesfast.scorecard._assembly import Card

_ROUNDS = 20


def merge_bins(card: Card, max_bins: int) -> Card:
    """Categories have no order to merge them by before fitting. Intervals do, so they are within the limit already."""
    features = list(card.features)
    weights = []
    cell_rows = []
    start = 0
    for position, feature in enumerate(card.features):
        own_weights = card.weights[start : start + feature.n_codes]
        own_rows = card.cell_rows[start : start + feature.n_codes]
        start += feature.n_codes
        if feature.n_values > max_bins and not isinstance(feature, Intervals):
            bins = _clusters(own_weights[: feature.n_values], own_rows[: feature.n_values], max_bins)
            if feature.has_missing:
                bins = np.append(bins, np.int32(n_bins(bins)))
            features[position] = replace(feature, merged_bins=bins)
            own_weights = _means(own_weights, own_rows, bins)
            own_rows = np.bincount(bins, own_rows).astype(np.float64)
        weights.append(own_weights)
        cell_rows.append(own_rows)
    return card._replace(
        features=features,
        weights=np.concatenate([*weights, card.weights[start:]]),
        cell_rows=np.concatenate([*cell_rows, card.cell_rows[start:]]),
    )


def _clusters(weights: Floats, rows: Floats, most: int) -> Codes:
    """Weighted k-means. It starts from even groups along the class whose weights vary most, and keeps their order."""
    order = np.argsort(weights[:, weights.var(axis=0).argmax()], kind="stable")
    bins = np.empty(len(rows), np.int32)
    bins[order] = np.arange(len(rows)) * most // len(rows)
    for _ in range(_ROUNDS):
        nearest, _ = vq(weights, _means(weights, rows, bins))
        bins = np.unique(nearest, return_inverse=True)[1].astype(np.int32)
    return bins


def _means(weights: Floats, rows: Floats, bins: Codes) -> Floats:
    """The mean weights of each bin, over its rows. Its categories count alike if it has none."""
    shares = np.maximum(rows / rows.max(), 1e-100)
    return (
        np.column_stack([np.bincount(bins, shares * each) for each in weights.T]) / np.bincount(bins, shares)[:, None]
    )
