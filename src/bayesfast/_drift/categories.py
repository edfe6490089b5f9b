"""New categories and dates against their shares in training."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from bayesfast._drift.shares import Samples, Shape, largest_change, percent
from bayesfast._input.cell_readers import CategoryCoder
from bayesfast._input.columns import Column
from bayesfast._input.dates import hours_of_week
from bayesfast._input.scalars import plain_value
from bayesfast._parameters.scorecard.labels import WEEKDAYS
from bayesfast._statistics.profiles import Frequencies, WeekHours
from bayesfast._statistics.sample import BY_ROWS, SampleSize
from bayesfast._typing import Floats

_ROWS_FOR_A_BIN = 5  # expected in the smaller sample; rarer categories share one bin of the stability index


class NewCategories(NamedTuple):
    """The categories that training lists and then the others, with the number of new rows that have each."""

    values: list[Any]
    counts: Floats

    @classmethod
    def of(cls, column: Column, trained: Frequencies) -> Self:
        """Spellings are matched as in scoring. Raises a ValueError for a value of another type."""
        codes, values = column.distinct
        kinds = np.array(column.kinds, object)
        is_present = kinds != "missing"
        if (is_wrong := is_present & ((kinds == "string") != trained.holds_strings)).any():
            had = "strings" if trained.holds_strings else "numbers or booleans"
            raise column.refuse_value(int(is_wrong.argmax()), f"Training had {had}", "Convert the column to that.")
        coder = CategoryCoder(trained.values)
        positions = np.full(len(values), coder.unseen)
        if trained.values:
            positions[:] = [
                coder.codes[each] if each in coder.codes else coder.read_value(each) or 0 for each in values
            ]
        counts = np.bincount(codes + np.intp(1), minlength=len(values) + 1)[1:] * is_present
        listed = np.bincount(positions, counts, coder.unseen)[: coder.unseen]
        others = np.flatnonzero((positions == coder.unseen) & is_present)
        return cls(trained.values + [values[i] for i in others.tolist()], np.append(listed, counts[others]))


def _compare(old: Floats, counts: Floats, samples: Samples, describe: Callable[[int], str]) -> Shape:
    """Each category is tested alone. Choosing among them by the counts of one sample would find chance differences."""
    new = counts / counts.sum()
    differs = samples.beyond_chance(old, new)
    has_bin = differs | (samples.pooled(old, new) * min(samples.old, samples.new) >= _ROWS_FOR_A_BIN)
    index = samples.stability_index(*(np.append(each[has_bin], 1 - each[has_bin].sum()) for each in (old, new)))
    return Shape(index, largest_change(old, new, differs, index, describe, is_constant=np.count_nonzero(new) == 1))


def _natural_unseen_share(trained: Frequencies, view: int, size: SampleSize) -> tuple[float, float]:
    """The share of unlisted categories that fresh rows would have, and the number of rows that this estimate is worth.

    It is Good and Turing's: the share of training rows whose category would be unlisted without them.
    """
    counts, least = trained.counts[view], trained.fewest_rows
    rows = trained.counts[BY_ROWS] / max(size.newest_row, 1e-300) * (1 - 1e-9)
    total = counts.sum() + trained.unlisted_total[view]
    n_rows = size.effective_rows.min() * total / size.totals[view]
    share = (trained.unlisted_total[view] + counts[rows <= least].sum()) / total + least / n_rows
    # A category near the limit is listed or not by chance, and takes all its rows along.
    near_limit = counts[rows <= least + 1].sum() / total
    return min(share, 1), n_rows / (1 + least * near_limit / share)


def against_frequencies(
    found: NewCategories, trained: Frequencies, view: int, size: SampleSize, samples: Samples
) -> Shape:
    n_listed = len(trained.values)
    total = trained.counts[view].sum() + trained.unlisted_total[view]
    others = found.counts[n_listed:] / found.counts.sum()
    # An unlisted category gets the benefit of the doubt.
    old = np.append(trained.counts[view] / total, np.minimum(others, trained.largest_unlisted[view] / total))
    index, findings, *_ = _compare(old, found.counts, samples, lambda position: f"{found.values[position]!r:.40}")
    unseen = float(others.sum())
    natural, n_rows = _natural_unseen_share(trained, view, size)
    if unseen > natural and samples._replace(old=n_rows).fault_differs(natural, unseen):
        commonest = found.values[n_listed + int(others.argmax())]
        findings = (f"{percent(unseen)} of values are unseen, most often {commonest!r:.40}", *findings)
    return Shape(index, findings, unseen)


class NewDates(NamedTuple):
    counts: Floats  # (weekdays, hours)
    n_days: int  # that differ

    @classmethod
    def of(cls, column: Column) -> Self:
        """Raises a ValueError for a value that is no date."""
        counts = np.bincount(hours_of_week(column) + 1, minlength=7 * 24 + 1)[1:].reshape(7, 24).astype(np.float64)
        times = column.cells.values
        if times.dtype.kind == "M":
            return cls(counts, len(np.unique(times.astype("M8[D]").view(np.int64))))
        return cls(counts, len({str(plain_value(time))[:10] for time in times}))


def against_week_hours(found: NewDates, trained: WeekHours, view: int, samples: Samples) -> Shape:
    """The rows of one day share their weekday, so the days count as the sample: a daily batch has not drifted."""
    old = trained.counts[view] / trained.counts[view].sum()
    days = samples._replace(new=min(samples.new, found.n_days))
    by_day = _compare(old.sum(axis=1), found.counts.sum(axis=1), days, lambda day: f"on a {WEEKDAYS[day]}")
    by_hour = _compare(old.sum(axis=0), found.counts.sum(axis=0), samples, lambda hour: f"in the hour from {hour}:00")
    return Shape(max(by_day.stability_index, by_hour.stability_index), by_day.findings + by_hour.findings)
