"""Time zones, always from the `tzdata` package.

Polars and the operating system each have a zone table of their own, which may be older. A day must
begin at the same moment wherever features are made.
"""

from bisect import bisect_left
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from periscore.errors import PeriscoreError

Micros = NDArray[np.int64]

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
# Offsets are looked up, and kept, for spans of this many days.
SPAN_DAYS = 512


@cache
def zone_names() -> frozenset[str]:
    return frozenset(files("tzdata").joinpath("zones").read_text("ascii").split())


@cache
def zone_named(name: str) -> ZoneInfo:
    if name not in zone_names():
        raise PeriscoreError(f"{name!r} is not a time zone. Use a name like Europe/Berlin.")
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, name)


@lru_cache(maxsize=4096)
def offsets_in_span(zone: str, span: int) -> list[tuple[int, int]]:
    """The second from which each offset holds, and the offset in seconds."""

    def offset(second: int) -> int:
        local = datetime.fromtimestamp(second, UTC).astimezone(zone_named(zone))
        return int(local.replace(tzinfo=UTC).timestamp()) - second

    day = DAY // SECOND
    first = span * SPAN_DAYS * day
    found = [(first, offset(first))]
    for end in range(first + day, first + (SPAN_DAYS + 1) * day, day):
        if offset(end) != found[-1][1]:
            seconds = range(end - day, end + 1)
            change = bisect_left(seconds, True, key=lambda s: offset(s) != found[-1][1])
            found.append((seconds[change], offset(end)))
    return found


def offsets_at(instants: Micros, zone: str) -> Micros:
    """What to add to each instant, in microseconds since 1970, to get the zone's clock."""
    if zone == "UTC" or not len(instants):
        return np.zeros_like(instants)
    first, last = (int(end) // (SPAN_DAYS * DAY) for end in (instants.min(), instants.max()))
    changes = [change for span in range(first, last + 1) for change in offsets_in_span(zone, span)]
    starts, offsets = np.array(changes, np.int64).T * SECOND
    found: Micros = offsets[np.searchsorted(starts, instants, side="right") - 1]
    return found


def to_instants(clock: Micros, zone: str) -> tuple[Micros, NDArray[np.bool_]]:
    """The instants at which the zone's clocks showed these times, and whether they skipped each.

    A time that came twice is the first. A skipped one is read as if the clocks had not yet changed.
    """
    before, after = offsets_at(clock - DAY, zone), offsets_at(clock + DAY, zone)
    fits_before = offsets_at(clock - before, zone) == before
    fits_after = offsets_at(clock - after, zone) == after
    return clock - np.where(fits_after & ~fits_before, after, before), ~fits_before & ~fits_after
