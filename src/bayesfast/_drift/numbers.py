"""New numbers against the training column's histogram, or against its moments."""

import numpy as np

from bayesfast._drift.shares import Samples, Shape, largest_change, percent
from bayesfast._drift.training import MeanAndDeviation
from bayesfast._kernels.fit.binning import group_evenly
from bayesfast._statistics.histogram import Histogram
from bayesfast._statistics.sample import PICKED_ROWS
from bayesfast._typing import Floats

_BINS = 10
_REPEATS = 10  # so many training rows in a bin beside a gap show that values repeat, and that the gap is real
_NEAR = 0.01  # of a gap: enough to allow for rounding
_FLOAT32_ROUNDING = 2.0**-23
_LEAST_MEAN_SHIFT = 0.35  # in standard deviations
_FAR = 3  # standard deviations, beyond which Chebyshev's inequality allows a ninth of any sample


def _shown(numbers: Floats) -> list[str]:
    """With the fewest digits, from three up, that tell them apart."""
    numbers = np.where(np.abs(numbers) < 1e-300, 0, numbers)
    for digits in range(3, 18):
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        if len(set(rounded)) == len(set(numbers.tolist())):
            break
    return [repr(number).removesuffix(".0") for number in rounded]


def _constant(values: Floats) -> tuple[str, ...]:
    return (f"every value is {values[0]:.10g}",) if len(values) > 1 and values.min() == values.max() else ()


def _range(histogram: Histogram) -> Floats:
    """The least and the greatest training value, rounded outward by at least what float32 would lose."""
    lower, upper = histogram.edges()
    ends = np.array([lower[0], upper[-1]])
    with np.errstate(over="ignore"):
        return ends if histogram.dropped_bits else ends + np.abs(ends) * [-_FLOAT32_ROUNDING, _FLOAT32_ROUNDING]


def _cuts(histogram: Histogram, shares: Floats, n_rows: float) -> tuple[Floats, Floats]:
    """The numbers that divide training into about ten bins of equal weight, and the share below each.

    A cut lies halfway across any gap. Beside a repeated value, such as 0, the gap is a bin of its own.
    """
    lower, upper = histogram.edges()
    lasts = np.flatnonzero(np.diff(group_evenly(shares, _BINS)))
    before, after = upper[lasts], lower[lasts + 1]
    is_repeated = shares * n_rows >= _REPEATS
    places = np.array([np.where(is_repeated[lasts], _NEAR, 0.5), np.where(is_repeated[lasts + 1], 1 - _NEAR, 0.5)])
    cuts, firsts = np.unique(
        (before * (1 - places) + after * places).clip(np.nextafter(before, after), after), return_index=True
    )
    return cuts, np.tile(shares.cumsum()[lasts], 2)[firsts]


def against_histogram(values: Floats, histogram: Histogram, view: int, samples: Samples) -> Shape:
    """Compare the shares below each cut, and those between one cut and the next."""
    cuts, old_below = _cuts(histogram, histogram.counts[view] / histogram.counts[view].sum(), samples.old)
    new_below = np.array([np.count_nonzero(values < cut) for cut in cuts]) / len(values)
    old, new = (np.diff(below, prepend=0, append=1) for below in (old_below, new_below))
    index = samples.stability_index(old, new)

    def describe(position: int) -> str:
        shown = _shown(cuts)
        if position < len(cuts):
            return f"below {shown[position]}"
        return f"from {shown[position - len(cuts)]} to {shown[position - len(cuts) + 1]}"

    old, new = np.append(old_below, old[1:-1]), np.append(new_below, new[1:-1])
    constant = _constant(values)
    findings = largest_change(old, new, samples.beyond_chance(old, new), index, describe, is_constant=bool(constant))
    ends = _range(histogram)
    beyond = float(np.count_nonzero(values < ends[0]) + np.count_nonzero(values > ends[1])) / len(values)
    natural = 2 / (samples.old + 1)  # the chance that a new row is the least or the greatest so far
    if beyond > natural and samples.fault_differs(natural, beyond):
        low, high = _shown(ends)
        findings = (f"{percent(beyond)} of values are outside the training range, about {low} to {high}", *findings)
    return Shape(index, findings and (constant or findings), out_of_range=beyond)


def histogram_rows(effective_rows: float) -> float:
    """A histogram of many rows rests on those that were picked."""
    return min(effective_rows, PICKED_ROWS)


@np.errstate(all="ignore")
def against_moments(values: Floats, trained: MeanAndDeviation, samples: Samples) -> Shape:
    """Nothing is assumed about the training column's shape. The index is that of a normal whose mean has moved."""
    if np.isnan(trained.mean):
        return Shape()
    gaps = (np.log(values) if trained.is_of_logs else values) - trained.mean
    deviation = max(trained.deviation, abs(trained.mean) * _FLOAT32_ROUNDING, 1e-150)
    gaps = np.nan_to_num(gaps / deviation, nan=-np.inf).clip(-1e100, 1e100)
    shift, far = float(gaps.mean()), float(np.mean(np.abs(gaps) > _FAR))
    # A heavy tail may show in one sample alone, so the wider of the two sets the error.
    squared_error = max(float(gaps.var()), 1) * (1 / samples.old + 1 / samples.new)
    centre = np.exp(trained.mean) if trained.is_of_logs else trained.mean
    findings: tuple[str, ...] = ()
    if far > _FAR**-2 and samples.fault_differs(_FAR**-2, far):
        findings = (f"{percent(far)} of values lie far from the training mean, {centre:.4g}",)
    elif abs(shift) >= _LEAST_MEAN_SHIFT and shift**2 > squared_error * samples.critical_value():
        findings = (f"the mean has {'risen' if shift > 0 else 'fallen'} from {centre:.4g}",)
    elif _constant(values) and not np.isnan(trained.weight):
        most = 1 / (1 + shift**2)  # of the training values can have been this one, by Cantelli's inequality
        findings = _constant(values) if samples.beyond_chance(np.array([most]), np.ones(1))[0] else ()
    return Shape(max(shift**2 - squared_error, 0.0), findings and (_constant(values) or findings))
