"""Kernel density estimates of one column, as tables. They need all the rows, so they cannot be merged."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.special import ndtr

from bayesfast._input.numeric import NumericRows
from bayesfast._records import Record, Shape
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._typing import Array, Floats

_KNOTS_BY_RANK = 256
_SMALLEST_GAP = 1e-300  # between knots; a density over less would overflow
_CLASS_BALANCED_QUANTILES = (np.arange(24) + 0.382) / 24  # not round fractions, which often fall between two rows
_DECILES_AND_QUARTILES = np.append(np.arange(1, 10) / 10, [0.25, 0.75])
_NORMAL_INTERQUARTILE_RANGE = 1.34
_NARROW_DECILE_GAP = 0.2  # three quarters of the typical gap between a standard normal's deciles
_SPREAD_PSEUDO_ROWS = 2  # of the median spread, added to each class so that a small one gets a usual bandwidth
_KNOT_PSEUDO_ROWS = 4  # added at each knot, and shared between the classes like the rows nearest in rank
_TAIL_RATIO = 100  # a kernel may not reach into a tail that has this many times fewer rows than its own
_KERNEL_REACH = 4  # in bandwidths
_KERNEL_WIDTH = 2 * np.sqrt(np.pi)  # in bandwidths: that of a flat kernel whose estimates vary as much as a Gaussian's


def _quantiles(sorted_values: Floats, weights: Floats, shares: Floats) -> Floats:
    cumulative = weights.cumsum()
    return sorted_values[np.searchsorted(cumulative, shares * (1 - 1e-9) * cumulative[-1])]


def _knots(sorted_values: Floats, balanced_weights: Floats) -> Floats:
    """The points at which densities are tabulated.

    They are spaced by the ranks of the distinct values, so that no outlier can stretch the grid, and are denser at
    both ends. More are added at the quantiles under `balanced_weights`, so that a small class has some of its own.
    Each lies a quarter of the way from one value to its neighbour. So both sides of a wide gap have a knot, and no
    knot is a training value.
    """
    distinct = sorted_values[np.append(True, sorted_values[1:] != sorted_values[:-1])]
    last = 2 * len(distinct) - 3  # places 2i and 2i + 1 lie between distinct[i] and distinct[i + 1]
    places: Array = np.arange(last + 1)
    if last > _KNOTS_BY_RANK:
        by_rank = np.rint(last * np.sin(np.linspace(0, np.pi / 2, _KNOTS_BY_RANK) * (1 - 1e-9)) ** 2).astype(np.intp)
        above = 2 * np.searchsorted(distinct, _quantiles(sorted_values, balanced_weights, _CLASS_BALANCED_QUANTILES))
        places = np.concatenate([by_rank, above - 1, above]).clip(0, last)
    lower, upper = distinct[places // 2], distinct[places // 2 + 1]
    knots = np.unique(lower + (upper - lower) * np.where(places % 2, 0.75, 0.25))
    return knots[np.append(True, np.diff(knots) > _SMALLEST_GAP)]


def _spread(sorted_values: Floats, weights: Floats) -> float:
    """The spread in Silverman's rule: the smaller of the standard deviation and the scaled interquartile range.

    Both are too large for clusters that lie far apart, such as measurements and a code for "missing". So the median
    gap between deciles gives a third estimate, and the smallest of the three is used.
    """
    *deciles, lower_quartile, upper_quartile = _quantiles(sorted_values, weights, _DECILES_AND_QUARTILES)
    gaps = np.diff(deciles)
    gaps = np.sort(gaps[gaps > 0])
    if not len(gaps):
        return 0.0
    shares = weights / weights.sum()
    with np.errstate(over="ignore"):
        deviation = np.sqrt(shares @ (sorted_values - shares @ sorted_values) ** 2)
    interquartile = (upper_quartile - lower_quartile) / _NORMAL_INTERQUARTILE_RANGE
    return float(min(deviation, interquartile, gaps[(len(gaps) - 1) // 2] / _NARROW_DECILE_GAP))


def _bandwidths(spreads: Floats, class_weights: Floats) -> Floats:
    """Silverman's rule for each class, with its spread shrunk toward the median over the classes."""
    order = np.argsort(spreads)
    typical = _quantiles(spreads[order], class_weights[order], np.array([0.5]))[0]
    spreads = typical + (spreads - typical) * (class_weights / (class_weights + _SPREAD_PSEUDO_ROWS))
    return 0.9 * spreads * np.maximum(class_weights, 1) ** -0.2


def _widest_bandwidths(masses: Floats, knots: Floats) -> Floats:
    """At each knot, the bandwidth beyond which a kernel would spill into a tail where rows are far rarer.

    Without this limit, in a skewed column the wide kernels of large values would outweigh the real rows near zero.
    """
    below = masses.cumsum() - masses / 2
    total = masses.sum()
    lower, upper = (
        np.interp(ranks, below, knots) for ranks in (below / _TAIL_RATIO, total - (total - below) / _TAIL_RATIO)
    )
    return np.minimum(knots - lower, upper - knots).clip(0) / _KERNEL_REACH


def _binned(values: Floats, weights: Floats, knots: Floats) -> Array:
    """The weight at each knot, when each row is shared between the two around it."""
    places = np.interp(values, knots, np.arange(len(knots)))
    lower = np.minimum(places.astype(np.intp), len(knots) - 2)
    upper_weights = weights * (places - lower)
    return np.bincount(lower, weights - upper_weights, len(knots)) + np.bincount(lower + 1, upper_weights, len(knots))


def _smoothed(masses: Floats, knots: Floats, bandwidths: Floats) -> Floats:
    """The Gaussian kernels' mass in each knot's cell, which reaches halfway to its neighbours.

    The kernels' heights at the knots would be simpler, but at a repeated value they favour the narrower kernel.
    """
    sources = np.flatnonzero((masses > 0) & (bandwidths > 0))
    borders = knots[:-1] + np.diff(knots) / 2
    with np.errstate(over="ignore"):
        below = masses[sources] @ ndtr((borders - knots[sources, None]) / bandwidths[sources, None])
    smoothed = masses.copy()
    smoothed[sources] = 0
    return smoothed + np.maximum(np.diff(below, prepend=0, append=masses[sources].sum()), 0)


def _shares_among_neighbours(masses: Floats) -> Floats:
    """Each class's share of the rows nearest in rank to each knot, smoothed by one pseudo-row of the overall shares."""
    cumulative = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
    ranks = cumulative.sum(axis=0)
    total = ranks[-1]
    window = min(2 * np.cbrt(total), total / 3)
    starts = np.clip((ranks[:-1] + ranks[1:] - window) / 2, 0, total - window)
    within = np.array([np.interp(starts + window, ranks, own) - np.interp(starts, ranks, own) for own in cumulative])
    return (np.maximum(within, 0) + cumulative[:, -1:] / total) / (window + 1)


@dataclass(frozen=True)
class Densities(Record, record="densities"):
    """log p(x | class) = log p(x) + a log-ratio.

    Both terms are interpolated between the knots. Beyond the outer knots, the ratio keeps its last value.
    """

    knots: Annotated[Floats, Shape("knots")]  # rising; none for a column that never varies
    log_ratios: Annotated[Floats, Shape("classes", "knots")]
    overall: Annotated[Floats, Shape("knots")] | None  # p(x). None where the ratios are the densities themselves
    # The knots are values of (x - centre) / (1 + |x - centre| * softness). That is x, except in files of version 1.
    centre: float = 0.0
    softness: float = 0.0

    @classmethod
    def of(cls, batch: LabelledBatch[NumericRows]) -> Self:
        rows = batch.used_rows()
        rows = rows[np.argsort(batch.X.values[0][rows])]
        values = batch.X.values[0][rows].astype(np.float64)
        codes = batch.codes[rows]
        constant = cls(np.zeros(0), np.zeros((batch.n_classes, 0)), None)
        if not len(rows) or values[0] == values[-1]:
            return constant
        if max(-values[0], values[-1]) > 1e300:
            raise ValueError("X has values so large that their differences overflow float64. Divide X by a constant.")
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        all_weights: Array = np.bincount(codes, weights, batch.n_classes)
        class_weights = all_weights[all_weights > 0]
        members = [own for own in LabelledBatch(None, codes, None, batch.n_classes).rows_by_class() if len(own)]

        if len(knots := _knots(values, weights / all_weights[codes])) < 2:
            return constant
        masses = np.array([_binned(values[own], weights[own], knots) for own in members])
        bandwidths = _bandwidths(np.array([_spread(values[own], weights[own]) for own in members]), class_weights)
        bandwidths = np.minimum(bandwidths[:, None], _widest_bandwidths(masses.sum(axis=0), knots))
        smoothed = np.array([_smoothed(own, knots, widths) for own, widths in zip(masses, bandwidths, strict=True)])

        priors = class_weights / class_weights.sum()
        cell_masses = smoothed.sum(axis=0)
        gaps = np.diff(knots)
        # The first and last cells reach into the tails.
        cell_widths = np.append(gaps[0], gaps / 2) + np.append(gaps / 2, gaps[-1])

        # Where a kernel reaches few rows, as at the edges, pseudo-rows keep a single row from setting the ratios.
        cells_reached = np.maximum(1, _KERNEL_WIDTH * (priors @ bandwidths) / cell_widths)
        pseudo_rows = min(_KNOT_PSEUDO_ROWS, class_weights.sum() / 10)
        shares = smoothed * cells_reached + pseudo_rows * _shares_among_neighbours(masses)
        ratios = shares / shares.sum(axis=0) / priors[:, None]
        # Each class gets one pseudo-row distributed like the whole column, so no ratio is below 1 / (its size + 1).
        log_ratios = np.zeros((batch.n_classes, len(knots)))
        log_ratios[all_weights > 0] = np.log1p(class_weights[:, None] * ratios) - np.log1p(class_weights)[:, None]
        return cls(knots, log_ratios, cell_masses / class_weights.sum() / cell_widths)
