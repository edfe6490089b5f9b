"""Dates give the same weekdays and hours in every container."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesfast._input.dates import holds_dates, weekdays_and_hours
from bayesfast._input.frames import Frame


def read(values):
    column = Frame({"when": values}).column("when")
    assert holds_dates(column)
    weekdays, hours = weekdays_and_hours(column)
    assert weekdays.dtype == hours.dtype == np.int32
    return list(zip(weekdays.tolist(), hours.tolist(), strict=True))


def containers(values, arrow_type):
    arrow = pa.array(values, arrow_type)
    series = pd.Series(pd.to_datetime(values))
    return [
        values,
        list(arrow),
        arrow,
        pa.chunked_array([arrow[:1], arrow[1:]]),
        arrow.dictionary_encode(),
        pl.Series(arrow),
        series,
        list(series),
        series.astype("category"),
        pd.Series(arrow, dtype=pd.ArrowDtype(arrow_type)),
    ]


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata", "America/New_York"])
def test_datetimes_are_read_on_the_local_clock(zone):
    times = [(2024, 1, 1, 0, 10), (2024, 7, 7, 23, 50), (1969, 12, 31, 23, 59)]
    values = [None, *(datetime.datetime(*time, tzinfo=zone and ZoneInfo(zone)) for time in times)]
    for container in containers(values, pa.timestamp("us", zone)):
        assert read(container) == [(-1, -1), (0, 0), (6, 23), (2, 23)]


@pytest.mark.parametrize("arrow_type", [pa.date32(), pa.date64()])
def test_plain_dates_have_hour_zero(arrow_type):
    for container in containers([datetime.date(2024, 2, 29), None, datetime.date(1900, 1, 1)], arrow_type):
        assert read(container) == [(3, 0), (-1, -1), (0, 0)]


@given(st.datetimes(datetime.datetime(1700, 1, 1), datetime.datetime(2200, 1, 1)))
def test_numpy_units_agree_with_the_calendar(time):
    for unit in ("h", "m", "10s", "ms", "ns"):
        values = np.array([time, None], f"M8[{unit}]")
        assert read(values) == read(list(values)) == [(time.weekday(), time.hour), (-1, -1)]
    assert read(np.array([time], "M8[M]")) == [(time.replace(day=1).weekday(), 0)]


def test_the_finest_units_and_masks_are_read():
    assert read(np.array([-1, 1], "M8[as]")) == [(2, 23), (3, 0)]
    assert read(np.ma.array(np.array([0, 1], "M8[D]"), mask=[True, False])) == [(-1, -1), (4, 0)]


def test_one_instant_in_two_zones_has_two_hours():
    noon = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    assert read([noon, noon.astimezone(ZoneInfo("Asia/Tokyo"))]) == [(0, 12), (0, 21)]


@pytest.mark.parametrize("value", ["2024-01-01", 20240101, datetime.time(12), datetime.timedelta(1)])
def test_what_is_no_date_is_refused_by_row(value):
    assert not holds_dates(Frame({"when": [None, value]}).column("when"))
    with pytest.raises(ValueError, match=r"'when' of X has .* in row 1\. The column holds dates"):
        read([datetime.date(2024, 1, 1), value])


def test_a_column_without_values_is_missing_whatever_its_type():
    for values in (np.full(2, np.nan), [None, pd.NaT], pa.nulls(2), pd.Series([None, None], dtype="string")):
        np.testing.assert_array_equal(weekdays_and_hours(Frame({"when": values}).column("when")), -1)
