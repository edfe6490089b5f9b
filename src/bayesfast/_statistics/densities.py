"""Kernel density estimates of one column, as tables. They need all the rows, so they cannot be merged."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesfast._input.tables import Table
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Array, Floats

N_KNOTS = 1025
_REACH = 8  # bandwidths, beyond which a kernel adds nothing that the floor does not hide


def knot_places(z: Array) -> Floats:
    """Knots lie evenly in z / (1 + |z|), which is fine near the centre and reaches every value."""
    return (z / (1 + np.abs(z)) + 1) * ((N_KNOTS - 1) / 2)


def _knots() -> Floats:
    warped = np.linspace(-1, 1, N_KNOTS).clip(-1 + 0.5 / N_KNOTS, 1 - 0.5 / N_KNOTS)
    return warped / (1 - np.abs(warped))


def _bandwidths(masses: Floats, deviations: Floats, knots: Floats) -> Floats:
    """Silverman's rule in each class. A class with a single value takes the others' mean."""
    weight, below = masses.sum(axis=1), masses.cumsum(axis=1) - masses / 2
    quartiles = np.array(
        [np.interp([0.25 * total, 0.75 * total], shares, knots) for shares, total in zip(below, weight, strict=True)]
    )
    widths = 0.9 * np.minimum(deviations, np.diff(quartiles)[:, 0] / 1.34) * np.maximum(weight, 1) ** -0.2
    typical = weight @ widths / weight.sum()
    return np.where(widths > 0, widths, typical or 0.9 * max(weight.sum(), 1) ** -0.2)


@dataclass(frozen=True)
class Densities:
    centre: float
    scale: float  # 0 for a column that never varies
    log_densities: Floats  # [class, knot]

    @classmethod
    def of(cls, sample: Sample[Table]) -> Self:
        moments, rows = Moments.of(sample), sample.used_rows()
        if not len(rows) or not moments.overall_variance().any():
            return cls(0.0, 0.0, np.zeros((sample.n_classes, N_KNOTS)))
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
        centre = float(moments.between_classes()[0][0])
        gaps = sample.X.values[0][rows].astype(np.float64) - centre
        scale, knots = float(np.average(np.abs(gaps), weights=weights)), _knots()

        # Share each row between its two knots, and then spread the knots' masses.
        places = knot_places(gaps / scale)
        lower = np.minimum(places.astype(np.intp), N_KNOTS - 2)
        cells, upper_share, size = (
            sample.codes[rows].astype(np.intp) * N_KNOTS + lower,
            places - lower,
            sample.n_classes * N_KNOTS,
        )
        masses: Array = np.bincount(cells, weights * (1 - upper_share), size) + np.bincount(
            cells + 1, weights * upper_share, size
        )
        masses = masses.reshape(-1, N_KNOTS)
        seen = moments.weight > 0
        widths = _bandwidths(masses[seen], np.sqrt(moments.variance[seen, 0]) / scale, knots)
        densities, spacing = np.zeros(masses.shape), np.gradient(knots)
        for k, width in zip(np.flatnonzero(seen), widths, strict=True):
            sources = np.flatnonzero(masses[k])
            spreads = np.maximum(width, spacing[sources])
            first, last = (np.searchsorted(knots, knots[sources] + side * _REACH * spreads) for side in (-1, 1))
            owner = np.repeat(np.arange(len(sources)), last - first)
            reached = np.arange(len(owner)) - ((last - first).cumsum() - last)[owner]
            heights = masses[k, sources] / (moments.weight[k] * spreads * np.sqrt(2 * np.pi))
            bumps = np.exp(-(((knots[reached] - knots[sources][owner]) / spreads[owner]) ** 2) / 2)
            densities[k] = np.bincount(reached, heights[owner] * bumps, N_KNOTS)
        densities[~seen] = moments.weight @ densities / moments.weight.sum()
        # One row's worth of a very wide density, the same for all classes: far from the data, the column says nothing.
        floor = 1 / (max(moments.weight.sum(), len(rows)) + 1)
        return cls(
            centre, scale, np.log((1 - floor) * densities + floor / (2 * (1 + np.abs(knots)) ** 2)) - np.log(scale)
        )
