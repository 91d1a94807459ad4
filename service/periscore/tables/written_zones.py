"""The zone that a file writes after a time: an offset, a name or an abbreviation."""

import re
from datetime import datetime
from functools import cache

from periscore.zones import HOUR, SECOND, zone_named, zone_names

OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])([01]?\d):?([0-5]\d)?(?::00)?(?:\s*[a-z(\[].*)?")
# Hours from UTC. CST and IST are not here: each stands for several zones in wide use.
ABBREVIATIONS = {
    **dict.fromkeys(["z", "ut", "utc", "gmt", "wet"], 0),
    "bst": 1,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "sast": 2,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
    "brt": -3,
    "akdt": -8,
    "akst": -9,
    "hst": -10,
    "sgt": 8,
    "hkt": 8,
    "awst": 8,
    "jst": 9,
    "kst": 9,
    "acst": 9.5,
    "acdt": 10.5,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
}


@cache
def zones_in_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in zone_names()}


def meaning_of(written: str, clock: str, year: int) -> int | str | None:
    """An offset in microseconds, or a zone's name. `clock` decides among an abbreviation's uses."""
    written = written.strip("[]() ").removesuffix("[utc")
    if offset := OFFSET.fullmatch(written):
        minutes = int(offset[2]) * 60 + int(offset[3] or 0)
        return minutes * 60 * SECOND * (-1 if offset[1] == "-" else 1)
    for month in (1, 7):
        moment = datetime(year, month, 1, tzinfo=zone_named(clock))
        if moment.strftime("%Z").lower() == written and (shift := moment.utcoffset()) is not None:
            return int(shift.total_seconds()) * SECOND
    if written in ABBREVIATIONS:
        return int(ABBREVIATIONS[written] * HOUR)
    return zones_in_lower_case().get(written)
