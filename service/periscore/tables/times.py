"""From the times that a file writes to instants."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import refuse
from periscore.tables import time_spellings
from periscore.tables.time_spellings import (
    FIRST_YEAR,
    LAST_YEAR,
    MICROS,
    MONTHS,
    YEAR_LAST,
    Written,
)
from periscore.tables.written_zones import meaning_of
from periscore.zones import DAY, offsets_at, to_instants

NOT_A_TIME = "is not a date or time. Write it as 2027-01-31 or 2027-01-31 14:05:00."
NO_DATE = "has no date. Name the date's column too, as in --time Date --time Time."
UNKNOWN_ZONE = (
    "is in a zone that is unknown, or whose abbreviation has several meanings. "
    "Name it with --times-in, as in America/Chicago."
)
# As in "Created (UTC)" and "created_utc".
UTC_HEADER = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z]|\s*[+-])", re.IGNORECASE)


class TimeColumn:
    """What only a whole column can tell. `whole` reads it anew, and is called only when needed."""

    def __init__(
        self, name: str, whole: Callable[[], Iterator[pl.Series]], day_first: bool | None
    ) -> None:
        self.name, self._whole, self._day_first = name, whole, day_first

    def day_first(self) -> bool:
        """Whether 01/02/2027 is in February."""
        if self._day_first is None:
            first = second = False
            for cells in self._whole():
                parts = cells.cast(pl.String).str.extract_groups(YEAR_LAST).struct.unnest()
                is_day = parts.select((pl.all().cast(pl.Int8) > len(MONTHS)).any())
                first, second = first or is_day[0, 0], second or is_day[0, 1]
            if first == second:
                raise PeriscoreError(
                    f"column {self.name!r} {'mixes' if first else 'could have'} day/month and "
                    "month/day dates. Say which with --day-first or --month-first, or write dates "
                    "as 2027-01-31."
                )
            self._day_first = first
        return self._day_first

    @cached_property
    def only_midnights(self) -> bool:
        """Spreadsheets and pandas store a plain date as its midnight."""
        return all(at_midnight(time_spellings.parse(c, self.day_first)) for c in self._whole())


class ReadTimes(NamedTuple):
    """Times in UTC. Where `timed` is false only the date is known, and this is its start."""

    instants: pl.Series
    timed: pl.Series


def at_midnight(written: Written) -> bool:
    return written.zones.is_null().all() and (written.times.to_physical() % DAY == 0).all()


def usual_clock(headers: Sequence[str], zone: str) -> str:
    return "UTC" if any(map(UTC_HEADER.search, headers)) else zone


def to_moments(
    columns: Sequence[pl.Series], first: TimeColumn, zone: str, clock: str | None = None
) -> ReadTimes:
    """Times that name no zone are in `clock`, or else in `zone`. A plain date is a day in `zone`."""
    cells = columns[0]
    if columns[1:]:
        written = time_spellings.joined(columns, first.day_first)
        cells = pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()
    else:
        written = time_spellings.parse(cells, first.day_first)
    times, zones, timed = written
    unread = ~times.dt.year().is_between(FIRST_YEAR, LAST_YEAR).fill_null(False)
    if unread.any():
        refuse(cells, unread & cells.cast(pl.String).str.contains(r"^\s*\d\d?:\d\d"), NO_DATE)
        refuse(cells, unread, NOT_A_TIME)
    # Text that spells out its midnight, in a zone that the user named, is taken at its word.
    spelled_out = clock and (cells.dtype.is_temporal() or ":" in str(cells.first()))
    if not (columns[1:] or spelled_out) and timed.any() and at_midnight(written):
        timed = timed & (not first.only_midnights)
    clock = clock or usual_clock([cells.name for cells in columns], zone)

    readings = times.to_physical().to_numpy()
    instants = np.empty_like(readings)

    def place(chosen: pl.Series, origin: int | str) -> None:
        rows = chosen.to_numpy()
        if isinstance(origin, int):
            instants[rows] = readings[rows] - origin
            return
        skipped = np.zeros_like(rows)
        instants[rows], skipped[rows] = to_instants(readings[rows], origin)
        if origin != zone:
            refuse(cells, pl.Series(skipped), f"is a time that the clocks of {origin} skipped.")

    place(~timed, zone)
    place(timed & zones.is_null(), clock)
    for name in zones.drop_nulls().unique(maintain_order=True):
        chosen = zones.eq_missing(name)
        origin = meaning_of(name, clock, times[int(chosen.arg_max() or 0)].year)
        if origin is None:
            refuse(cells, chosen, UNKNOWN_ZONE)
        place(chosen & timed, origin or 0)
    return ReadTimes(pl.Series(instants).cast(pl.Datetime("us", "UTC")), timed)


def to_clock(instants: pl.Series, zone: str) -> pl.Series:
    """What the zone's clocks showed."""
    micros = instants.to_physical().to_numpy()
    return pl.Series(micros + offsets_at(micros, zone)).cast(MICROS)
