"""Columns of dates, as weekdays and hours. A value with a time zone is read as the clocks there show it."""

import datetime
from typing import Any

import numpy as np

from bayesfast._input.cells import CodedCells
from bayesfast._input.columns import Column
from bayesfast._input.scalars import kind_of, plain_value
from bayesfast._typing import Array, Codes

_NO_DATES = {str, float, int, bool, type(None)}
_FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday
_MISSING = -1
_NOT_A_DATE = -2


def holds_dates(column: Column) -> bool:
    """Whether the column's dtype is one of dates, or any of its values is a date."""
    values = column.cells.values
    if values.dtype != object:
        return values.dtype.kind == "M"
    return not set(map(type, values)) <= _NO_DATES and any(_hour_of_week(value) >= 0 for value in values)


def weekdays_and_hours(column: Column) -> tuple[Codes, Codes]:
    """Each row's weekday, with Monday as 0, and its hour, which is 0 for a plain date. Both are -1 where missing."""
    hours = hours_of_week(column)
    weekdays = hours // 24
    return weekdays, np.where(hours < 0, hours, hours - 24 * weekdays)


def hours_of_week(column: Column) -> Codes:
    """The whole hours since Monday began, or -1 where the cell is missing."""
    cells = column.cells
    if cells.values.dtype.kind == "M":
        hours = _hours_of_week(cells.values)
    else:  # not by `distinct` values: one instant in two time zones is one value, but two hours
        hours = np.fromiter(map(_hour_of_week, cells.values), np.int32, len(cells.values))
    if isinstance(cells, CodedCells):
        hours = np.append(hours, np.int32(_MISSING))[cells.codes]
    elif cells.missing is not None:
        hours[cells.missing] = _MISSING
    if (faults := hours == _NOT_A_DATE).any():
        row = int(np.argmax(faults))
        remedy = "The column holds dates. Convert it to a date or a datetime, or make it missing."
        raise column.refusal(row, f"{plain_value(column.data[row])!r:.40}", remedy)
    return hours


def hour_of_week(value: Any) -> int | None:
    """`hours_of_week` for one value. None if it is neither a date nor missing."""
    hour = _hour_of_week(value)
    return None if hour == _NOT_A_DATE else hour


def _hours_of_week(times: Array) -> Codes:
    if np.datetime_data(times.dtype)[0] in ("ps", "fs", "as"):  # NumPy cannot count so many to the hour
        times = times.astype("M8[ns]")
    hours = (times.astype("M8[h]").view(np.int64) + 24 * _FIRST_WEEKDAY) % (24 * 7)
    return np.where(np.isnat(times), _MISSING, hours).astype(np.int32)


def _hour_of_week(value: Any) -> int:
    if isinstance(value, np.datetime64):
        return int(_hours_of_week(np.array([value]))[0])
    if type(value) not in (datetime.datetime, datetime.date):
        value = plain_value(value)
    if isinstance(value, datetime.date):
        return 24 * value.weekday() + (value.hour if isinstance(value, datetime.datetime) else 0)
    return _MISSING if kind_of(value) == "missing" else _NOT_A_DATE
