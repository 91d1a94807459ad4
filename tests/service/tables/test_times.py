from datetime import UTC, date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from periscore.errors import PeriscoreError
from periscore.tables.reader import Conventions, Table
from periscore.tables.times import to_clock, to_moments


def times(values, zone="UTC", clock=None, **conventions):
    table = Table(pl.DataFrame({"t": values}), Conventions(**conventions))
    return next(table.map(lambda batch: table.times(batch["t"], zone, clock))).to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "2026-03-31 14:05:00",
            "2026-03-31T14:05:00Z",
            "2026-03-31T16:05:00.000+02:00",
            "2026-03-31 08:35 -0530",
        ),
        *("31/03/2026 14:05", "3/31/26 2:05 PM", "31.03.2026 14:05:00", "2026/03/31 14:05 UTC"),
        *("31-Mar-2026 14:05", "March 31, 2026 2:05pm", "Tue, 31 Mar 2026 14:05:00 GMT"),
        *(1774965900, "1774965900000", 46112.58680555556, datetime(2026, 3, 31, 14, 5, tzinfo=UTC)),
    ],
)
def test_the_usual_spellings_of_a_time(spelling):
    assert times([spelling]) == [datetime(2026, 3, 31, 14, 5)]


def test_day_and_month_are_told_apart_by_the_whole_column_or_by_the_user():
    assert times(["01/02/2026", "01/13/2026"])[0] == datetime(2026, 1, 2)
    assert times(["01/02/2026"], day_first=True) == times([20260201]) == [datetime(2026, 2, 1)]
    with pytest.raises(PeriscoreError, match="--day-first"):
        times(["01/02/2026"])
    with pytest.raises(PeriscoreError, match="'2026-02-30' is not a date"):
        times(["2026-02-28", "2026-02-30"])


def test_zones_move_times_but_not_dates():
    assert times(["2026-07-01T23:30:00Z", "2026-07-01 23:30"], "Europe/Berlin") == [
        datetime(2026, 7, 2, 1, 30),
        datetime(2026, 7, 1, 23, 30),
    ]
    assert times(["2026-07-01 23:30"], "Asia/Tokyo", "UTC") == [datetime(2026, 7, 2, 8, 30)]
    assert times([date(2026, 7, 1)], "America/Lima", "UTC") == [datetime(2026, 7, 1)]


def moment(source, zone="UTC", clock=None):
    """The first row's time on the clocks of `zone`, and whether it has an hour."""
    table = Table(pl.DataFrame(source) if isinstance(source, dict) else source)
    first = table.time_column(table.columns[0])
    found = next(table.map(lambda batch: to_moments(batch.get_columns(), first, zone, clock)))
    return to_clock(found.instants, zone)[0], found.timed[0]


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "2026-03-31 14:05:00.000000 UTC",
            "2026-03-31 07:05:00.000 -0700",
            "2026-03-31 16:05:00+02",
        ),
        *("2026-03-31 14:05:00 +0000 UTC", "2026-03-31 16:05 GMT+2", "2026-03-31 14:05:00.000 Z"),
        *("2026-03-31 16:05:00.000 Europe/Berlin", "2026-03-31T16:05+02:00[Europe/Berlin]"),
        *("2026-03-31 10:05 America/New_York", "31/03/2026 16:05 CEST", "3/31/26 7:05 AM PDT"),
    ],
)
def test_zones_as_warehouses_write_them(spelling):
    assert times([spelling], "Asia/Tokyo") == [datetime(2026, 3, 31, 23, 5)]


def test_an_abbreviation_with_several_meanings_needs_its_zone():
    with pytest.raises(PeriscoreError, match="--times-in"):
        times(["2026-01-15 12:00 CST"])
    assert times(["2026-01-15 12:00 CST"], clock="Asia/Shanghai") == [datetime(2026, 1, 15, 4)]
    assert times(["2026-01-15 12:00 CST"], clock="America/Chicago") == [datetime(2026, 1, 15, 18)]


def test_a_header_may_say_utc():
    found = moment({"Created (UTC)": ["2026-03-31 14:05"]}, "Asia/Tokyo")
    assert found == (datetime(2026, 3, 31, 23, 5), True)


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": ["03/31/2026"], "Time": ["2:05 PM"]},
        {"Date": [date(2026, 3, 31)], "Time": [time(14, 5)]},
        {"Date": [datetime(2026, 3, 31)], "Time": ["16:05:00+02:00"]},
        {"Date": [20260331], "Time": [140500]},
        {"Date": [46112], "Time": [0.58680555556]},
        {"Date": ["2026-03-31"], "Time": ["07:05:00"], "Zone": ["PDT"]},
        {"Booked": ["2026-03-31 19:35:00"], "Zone": ["+05:30"]},
        {"Year": [2026], "Month": [3], "Day": [31], "Time": ["14:05"]},
        {"Day": ["31"], "Month": ["Mar"], "Year": ["26"], "Hour": [14], "Minute": [5]},
    ],
)
def test_columns_are_joined(columns):
    assert moment(columns) == (datetime(2026, 3, 31, 14, 5), True)


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"Time": ["14:05"]}, "has no date"),
        ({"Date": ["2026-03-31"], "Time": ["25:05"]}, "'25:05' is not a time of day"),
        ({"Date": ["2026-03-31"], "Time": [1405]}, "'1405' is not a time of day"),
        (
            {"Date": ["2026-03-31"], "Time": ["noon"]},
            "'2026-03-31 noon' is in a zone that is unknown",
        ),
        ({"Year": [2026], "Month": [2], "Day": [30]}, "is not a date"),
    ],
)
def test_a_time_is_not_guessed(columns, said):
    with pytest.raises(PeriscoreError, match=said):
        moment(columns)


def workbook(path, values):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.add_worksheet().write_column(0, 0, ["t", *values])
    return path


def test_a_plain_date_stays_on_its_day_in_every_spelling(tmp_path):
    book = workbook(tmp_path / "t.xlsx", [date(2026, 3, 31)])
    gap = {"Date": ["2026-03-31"], "Time": [None]}
    for source in (*({"t": [value]} for value in ("2026-03-31", 46112, 20260331)), book, gap):
        assert moment(source, "America/Lima", "UTC") == (datetime(2026, 3, 31), False)


def test_a_midnight_among_times_moves_in_every_spelling(tmp_path):
    both = [datetime(2026, 3, 31), datetime(2026, 3, 31, 12)]
    book = workbook(tmp_path / "t.xlsx", both)
    for source in ({"t": both}, {"t": list(map(str, both))}, {"t": [46112.0, 46112.5]}, book):
        assert moment(source, "America/Lima", "UTC") == (datetime(2026, 3, 30, 19), True)
