"""Rows that repeat, and weights that count rows. Either would mislead a plain hold-out."""

from dataclasses import replace

import numpy as np

from bayesfast._typing import Array
from bayesfast.scorecard._columns import BinnedFeature
from bayesfast.scorecard._rows import FEWEST_TO_HOLD_OUT, TrainingRows

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MOST_REPEATED_ROWS = 200_000


def recount(rows: TrainingRows, features: list[BinnedFeature], seed: int) -> TrainingRows:
    """The same data with copies joined into weights, or with counts spread into rows, if either is called for."""
    patterns = np.zeros(len(rows), np.uint64)  # a hash of each row's bins
    for feature in features:
        np.add(patterns, feature.single.codes, out=patterns, dtype=np.uint64, casting="unsafe")
        patterns *= _HASH_MULTIPLIER
    keys = patterns + rows.labels
    weights = rows.given_weights
    if len(rows) < FEWEST_TO_HOLD_OUT and (
        weights is None or (weights.min() >= 1 and weights.sum() < FEWEST_TO_HOLD_OUT)
    ):
        # Nothing is held out from so few rows, so a weight of 2 can be exactly the row twice.
        joined = _joined(rows, keys, seed)
        return replace(joined, weights=np.asarray(joined.given_weights, np.float32))
    n_patterns = _count_distinct(patterns)
    if n_patterns > 0.95 * len(rows):
        return rows
    n_keys = _count_distinct(keys)
    if n_keys - n_patterns < 0.02 * (len(rows) - n_keys) and _are_unlikely_to_repeat(rows, features, n_patterns):
        return _joined(rows, keys, seed)  # copies, as from oversampling, would be on both sides of the hold-out
    if n_keys == len(rows) and weights is not None and weights.mean() >= 2 and (weights == np.rint(weights)).all():
        return _spread(rows, seed)  # holding out a line of a frequency table would take a class from its pattern
    return rows


def _count_distinct(keys: Array) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _are_unlikely_to_repeat(rows: TrainingRows, features: list[BinnedFeature], n_patterns: int) -> bool:
    """Whether rows would seldom share a pattern by chance, or merely by sharing an identifier."""
    if any(not feature.is_ordered and feature.single.size >= n_patterns for feature in features):
        return False
    shares = [np.bincount(feature.single.codes) / len(rows) for feature in features]
    chance_of_a_match = np.prod([np.square(own).sum() for own in shares])
    return bool(n_patterns * chance_of_a_match < 0.01)


def _joined(rows: TrainingRows, keys: Array, seed: int) -> TrainingRows:
    """One row for each key, in the order of the keys, with the total weight of its copies."""
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(copies, rows.given_weights).astype(np.float64)
    return TrainingRows.split(rows.positions[firsts], rows.labels[firsts], totals, seed)


def _spread(rows: TrainingRows, seed: int) -> TrainingRows:
    """Each row as many times as its weight says. If those are too many, a copy stands for several."""
    weights = np.asarray(rows.given_weights)
    copies = np.ceil(weights / max(weights.sum() / _MOST_REPEATED_ROWS, 1)).astype(np.intp)
    picked = np.repeat(np.arange(len(rows)), copies)
    return TrainingRows.split(rows.positions[picked], rows.labels[picked], (weights / copies)[picked], seed)
