"""Choosing the discriminant's columns, and how to scale each, from a sample of the rows."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import fdtri, ndtri

from bayesfast._parameters.scorecard.discriminant import Scaling
from bayesfast._typing import Codes, Floats, Positions

_TAIL = 0.025  # the share of a column's cells on each side of its bulk
_REACH = 3.0  # cells count in full up to this many widths of the bulk beyond it
_SENTINEL_GAP = 3.0  # in ranges of the other cells
_LARGEST_EXPONENT = 1000  # of a unit

_QUANTILES = (np.arange(64) + 0.5) / 64
_NORMAL_QUANTILES = ndtri(_QUANTILES)
_ASINH_SLOPES = np.array([1.0, 3.0, 10.0, 30.0])  # for each standard deviation
# Bending a column spoils its linear relations with the others, so it must remove at least this share of the misfit.
_WORTH_BENDING = 0.5

_FALSE_CHOICE_RATE = 0.05


def scaling_of(cells: Floats, weights: Floats) -> Scaling | None:
    """The scaling of one column, or None if its cells do not vary. The weights are positive."""
    values = np.sort(cells[~np.isnan(cells)])
    if not len(values) or values[0] == values[-1]:
        return None
    sentinels = _sentinels(values)
    values = values[(values != sentinels[0]) & (values != sentinels[1])]
    bulk = _bulk(values)
    unit = 2.0 ** min(-int(np.frexp(np.abs(bulk).max())[1]), _LARGEST_EXPONENT)
    bulk *= unit
    limits = bulk + _REACH * (bulk[1] - bulk[0]) * np.array([-1, 1])
    with np.errstate(over="ignore"):
        centre, slope, is_skewed = _straightest(np.clip(values * unit, *limits))
    fields = (sentinels, unit, centre, slope, (limits - centre) * slope, is_skewed, np.nan)
    scaling = Scaling(*(np.array([field]) for field in fields))
    scaled = scaling.apply(cells[:, None])[:, 0]
    is_present = ~np.isnan(scaled)
    return replace(scaling, fills=np.array([np.average(scaled[is_present], weights=weights[is_present])]))


def _sentinels(values: Floats) -> Floats:
    """The least and the greatest of sorted values, each if it repeats and lies far from the rest, or else ±inf."""
    ends = values[[0, -1]]
    inner = values[(values > ends[0]) & (values < ends[1])]
    none = np.array([-np.inf, np.inf])
    if not len(inner) or inner[0] == inner[-1]:
        return none
    with np.errstate(over="ignore"):
        is_far = np.abs(ends - inner[[0, -1]]) > _SENTINEL_GAP * (inner[-1] - inner[0])
    return np.where(is_far & (values[[1, -2]] == ends), ends, none)


def _bulk(values: Floats) -> Floats:
    """The ends of sorted values without their tails. Where that leaves one value, the tails are shortened."""
    tail = math.ceil(_TAIL * (len(values) - 1) - 0.5)
    while values[tail] == values[-1 - tail]:
        tail //= 2
    return values[[tail, -1 - tail]]


def _straightest(values: Floats) -> tuple[float, float, bool]:
    """The centre, the slope and whether to take asinh, so that sorted values come closest to a normal distribution."""
    mean = values.mean()
    deviation = values.std()
    quantiles = np.interp(_QUANTILES * (len(values) - 1), np.arange(len(values)), values)
    if quantiles[0] < quantiles[-1]:
        centres = np.array([quantiles[0], mean, quantiles[-1]])  # for a long right tail, two long tails, or a left one
        slopes = _ASINH_SLOPES / deviation
        misfits = _misfit(np.arcsinh((quantiles - centres[:, None, None]) * slopes[:, None]))
        if misfits.min() < (1 - _WORTH_BENDING) * _misfit((quantiles - mean) / deviation):
            centre, slope = np.unravel_index(misfits.argmin(), misfits.shape)
            return centres[centre], slopes[slope], True
    return float(mean), float(1 / deviation), False


def _misfit(quantiles: Floats) -> Floats:
    """1 - r² of a normal quantile plot, along the last axis."""
    centred = quantiles - quantiles.mean(axis=-1, keepdims=True)
    variation = np.maximum((centred**2).sum(axis=-1), np.finfo(np.float64).tiny)
    return 1 - (centred * _NORMAL_QUANTILES).sum(axis=-1) ** 2 / variation / (_NORMAL_QUANTILES**2).sum()


def relevance(scaled: Floats, codes: Codes) -> float:
    """The larger F statistic of two: for the classes' means, and for their spreads (Levene's test)."""
    sizes = np.bincount(codes)
    n_classes = np.count_nonzero(sizes)
    statistics = []
    values = scaled
    for _ in range(2):
        class_means = (np.bincount(codes, values) / np.maximum(sizes, 1))[codes]
        between = class_means.var() / (n_classes - 1)
        values = np.abs(values - class_means)
        within = (values**2).mean() / (len(codes) - n_classes)
        statistics.append(between / (within + 1e-12 * scaled.var()))
    return float(max(statistics))


def most_relevant(relevances: Floats, codes: Codes, most: int) -> Positions:
    """The positions of up to `most` columns, in order.

    Leaving a row out does not undo its part in this choice, so the best of many useless columns would seem to predict.
    Only columns that are beyond chance, given how many were tested, are chosen.
    """
    n_classes = len(np.unique(codes))
    chance = fdtri(n_classes - 1, len(codes) - n_classes, 1 - _FALSE_CHOICE_RATE / (2 * len(relevances)))
    best = np.argsort(-relevances, kind="stable")[:most]
    return np.sort(best[relevances[best] > chance])
