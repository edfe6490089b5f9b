"""Reading one column of new rows, and comparing it with training."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesfast._drift.categories import NewCategories, NewDates, against_frequencies, against_week_hours
from bayesfast._drift.numbers import against_histogram, against_moments, histogram_rows
from bayesfast._drift.report import ColumnDrift
from bayesfast._drift.shares import Samples, Shape, percent
from bayesfast._drift.training import Flags, MeanAndDeviation, TrainingColumn
from bayesfast._input.columns import Column
from bayesfast._input.dates import holds_dates
from bayesfast._input.frames import Frame
from bayesfast._statistics.histogram import Histogram
from bayesfast._statistics.profiles import Frequencies, WeekHours
from bayesfast._statistics.sample import BY_ROWS, VIEWS, SampleSize
from bayesfast._typing import Floats

_NEGLIGIBLE_SHARE = 1e-12  # as of cells that decay has all but removed


class _NewColumn(NamedTuple):
    n_present: float
    compare: Callable[..., Shape]  # takes `view` and `samples`


def compare_column(frame: Frame, name: Any, trained: TrainingColumn, size: SampleSize, n_columns: int) -> ColumnDrift:
    """With weights, the column is compared with whichever view of the training rows it is closer to."""
    old_present = np.minimum(_present_totals(trained) / size.totals, 1)
    unread = partial(ColumnDrift, np.nan, float(1 - old_present[BY_ROWS]), np.nan, np.nan, np.nan)
    if not frame.is_records and name not in frame.names:
        return unread(("the column is absent",))._replace(missing=1.0)
    try:
        new = _read(frame.column(name), trained, size)
    except ValueError as error:
        return unread((f"the type has changed: {error}",))
    missing = float(1 - new.n_present / frame.n_rows)

    def in_view(view: int) -> ColumnDrift:
        n_rows, old_missing = size.effective_rows[view], float(1 - old_present[view])
        rows = Samples(n_rows, frame.n_rows, n_columns)
        shape = Shape()
        if new.n_present and not old_present[view] < _NEGLIGIBLE_SHARE:
            n_rows = histogram_rows(n_rows) if isinstance(trained, Histogram) else n_rows
            n_values = n_rows if np.isnan(old_missing) else n_rows * old_present[view]
            shape = new.compare(view=view, samples=Samples(n_values, new.n_present, n_columns))
        findings = shape.findings
        if np.isnan(old_missing):  # a kernel column of version 1
            findings = findings if new.n_present else ("every row is missing",)
        elif rows.fault_differs(old_missing, missing):
            findings = (
                f"{percent(missing)} of rows are missing, against {percent(old_missing)} in training",
                *findings,
            )
        return ColumnDrift(missing, old_missing, shape.unseen, shape.out_of_range, shape.stability_index, findings)

    by_view = map(in_view, VIEWS if size.is_weighted else [BY_ROWS])
    return min(by_view, key=lambda each: (bool(each.findings), each.stability_index))


def _present_totals(trained: TrainingColumn) -> Floats:
    """The count of the training cells that were not missing, in each view."""
    match trained:
        case Histogram() | WeekHours():
            return np.array([counts.sum() for counts in trained.counts])
        case Frequencies():
            return trained.counts.sum(axis=1) + trained.unlisted_total
        case Flags():
            return _present_totals(trained.frequencies)
        case MeanAndDeviation():
            return np.full(2, trained.weight)
    return np.zeros(2)


def _read(column: Column, trained: TrainingColumn, size: SampleSize) -> _NewColumn:
    """Raises a ValueError if the cells are not of the type that training had."""
    if trained is None:
        return _NewColumn(_count_present(column), lambda **_: Shape())
    if isinstance(trained, WeekHours):
        dates = NewDates.of(column)
        return _NewColumn(float(dates.counts.sum()), partial(against_week_hours, dates, trained))
    if isinstance(trained, Frequencies):
        found = NewCategories.of(column, trained)
        return _NewColumn(float(found.counts.sum()), partial(against_frequencies, found, trained, size=size))
    values = np.ascontiguousarray(column.numbers(), np.float64)
    if (is_missing := np.isnan(values)).any():
        values = values[~is_missing]
    if isinstance(trained, Histogram):
        return _NewColumn(len(values), partial(against_histogram, values, trained))
    if isinstance(trained, Flags):
        found = NewCategories([False, True], np.bincount(values > 0, minlength=2).astype(np.float64))
        return _NewColumn(len(values), partial(against_frequencies, found, trained.frequencies, size=size))
    return _NewColumn(len(values), lambda view, samples: against_moments(values, trained, samples))


def _count_present(column: Column) -> float:
    """For cells of any type."""
    if holds_dates(column):
        return float(NewDates.of(column).counts.sum())
    if column.is_numeric_array:
        return int(np.count_nonzero(column.data == column.data))
    is_present = np.array([kind != "missing" for kind in (*column.kinds, "missing")])  # the last for code -1
    return int(np.count_nonzero(is_present[column.distinct[0]]))
