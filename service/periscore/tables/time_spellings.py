"""Reading dates and times in their usual spellings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from periscore.inference.frames import fold, parse_numbers, refuse, to_categories

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DATE = (
    rf"^{WEEKDAY}(?<a>\d{{1,4}}|{MONTH})(?<mark>[-/. ])\s*(?<b>\d{{1,2}}|{MONTH})"
    r"[-/., ]+(?<c>\d{1,4})"
)
CLOCK = (
    r"(?<h>\d{1,2}):(?<m>\d\d)(?::(?<s>\d\d)(?<fraction>[.,]\d+)?)?\s*(?:(?<half>[ap])\.?m\b\.?)?"
)
ZONE = r"(?<zone>[a-z+(\[-].{0,60})?"
MOMENT = rf"{DATE}(?:[t, ]+{CLOCK}\s*{ZONE})?$"
YEAR_LAST = r"^\s*(?<a>\d{1,2})[-/ ](?<b>\d{1,2})[-/ ]\d{2}"
# Each with the zone of what it reads.
ISO_FORMATS = {
    "%Y-%m-%d %H:%M:%S%.f": None,
    "%Y-%m-%dT%H:%M:%S%.f": None,
    "%Y-%m-%d %H:%M": None,
    "%Y-%m-%d": None,
    "%Y-%m-%d %H:%M:%S%.f UTC": "utc",
    "%Y-%m-%dT%H:%M:%S%.f%#z": "utc",
    "%Y-%m-%d %H:%M:%S%.f%#z": "utc",
}
FIRST_YEAR, LAST_YEAR = 1970, 2200
# The span of each kind of number, and the microseconds in its unit.
EPOCHS = ((3e8, 5e9, 1e6), (3e11, 5e12, 1e3), (3e14, 5e15, 1.0), (3e17, 5e18, 1e-3))
SPREADSHEET_1970 = 25_569
DAY_SECONDS = 86_400
MICROS = pl.Datetime("us")


class Written(NamedTuple):
    """Times as a file has them: null where unreadable, with any zone, and whether with an hour."""

    times: pl.Series
    zones: pl.Series
    timed: pl.Series


def alike(times: pl.Series, zone: str | None, *, timed: bool) -> Written:
    zones = pl.repeat(zone, len(times), dtype=pl.String, eager=True)
    return Written(times, zones, pl.repeat(timed, len(times), eager=True))


def looks_like_dates(cells: pl.Series) -> bool:
    text = cells.drop_nulls().head(1000).str.strip_chars().str.to_lowercase()
    return 2 * int(text.str.contains(DATE + r"($|[t, ]+\d{1,2}:)").sum()) > len(text)


def parse(cells: pl.Series, day_first: Callable[[], bool]) -> Written:
    if cells.dtype == pl.Date:
        return alike(cells.cast(MICROS), None, timed=False)
    if isinstance(cells.dtype, pl.Datetime):
        times = cells.dt.cast_time_unit("us").to_physical().cast(MICROS)
        return alike(times, "utc" if cells.dtype.time_zone else None, timed=True)
    if cells.dtype == pl.String:
        for form, zone in ISO_FORMATS.items():
            if cells.head(1).str.to_datetime(form, strict=False).null_count():
                continue
            times = cells.str.to_datetime(form, strict=False, time_unit="us", cache=False)
            if (times.dt.year() >= FIRST_YEAR).sum() == len(cells):
                return alike(times.to_physical().cast(MICROS), zone, timed="H" in form)
    numbers, stray = parse_numbers(cells)
    if not stray.any():
        return from_numbers(numbers.cast(pl.Float64))
    return from_text(cells.cast(pl.String), day_first)


def from_numbers(numbers: pl.Series) -> Written:
    """Unix times, spreadsheet serial days, and dates such as 20270131 or 20270131140500."""
    n = pl.first()
    unix = pl.coalesce(
        pl.when(n.is_between(low, high)).then(n * unit) for low, high, unit in EPOCHS
    )
    serial = pl.when(n.is_between(32_874, 73_050)).then(
        ((n - SPREADSHEET_1970) * DAY_SECONDS).round() * 1e6
    )
    digits = pl.when(unix.is_null()).then(n).cast(pl.Int64, strict=False).cast(pl.String)
    compact = digits.str.extract(r"^(\d{8}|\d{14})$").str.pad_end(14, "0")
    compact = compact.str.to_datetime("%Y%m%d%H%M%S", strict=False, time_unit="us")
    micros = pl.coalesce(unix, serial).cast(pl.Int64).cast(MICROS)
    return Written(
        *numbers.to_frame().select(
            times=pl.coalesce(micros, compact),
            zones=pl.when(unix.is_not_null()).then(pl.lit("utc")),
            timed=compact.is_null() | (n > 1e8),
        )
    )


def tidy(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def time_of_day() -> pl.Expr:
    """From the groups of `CLOCK`. It is null where they are absent or out of range."""
    h, m, s = (pl.col(name).cast(pl.Int64) for name in "hms")
    hour = pl.coalesce(h % 12 + 12 * (pl.col("half") == "p"), h)
    fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0").cast(pl.Int64)
    micros = ((hour * 60 + m) * 60 + s.fill_null(0)) * 1_000_000 + fraction.fill_null(0)
    fits = (h < 24) & (m < 60) & (s.fill_null(0) <= 60)
    return pl.when(fits).then(micros).cast(pl.Duration("us"))


def from_text(cells: pl.Series, day_first: Callable[[], bool]) -> Written:
    text = tidy(cells)
    parts = text.str.extract_groups(MOMENT).struct.unnest()
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")

    def number(name: str) -> pl.Expr:
        named = pl.col(name).str.head(3).replace_strict(MONTHS, range(1, 13), default=None)
        return pl.col(name).cast(pl.Int32, strict=False).fill_null(named)

    year_first = a.str.contains(r"^\d{4}$")
    month_first = a.str.contains("[a-z]")
    if text.str.contains(YEAR_LAST).any() and not day_first():
        month_first |= b.str.contains(r"\d") & (pl.col("mark") != ".")
    year = pl.when(year_first).then(a).otherwise(c).str.replace(r"^(\d\d)$", "20${1}")
    month = pl.when(month_first & ~year_first).then(number("a")).otherwise(number("b"))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    midnight = pl.format("{}-{}-{}", year, month, day).str.to_datetime(
        "%Y-%m-%d", strict=False, time_unit="us"
    )
    timed = pl.col("h").is_not_null()
    times = pl.when(timed).then(midnight + time_of_day()).otherwise(midnight)
    return Written(*parts.select(times=times, zones="zone", timed=timed))


def joined(columns: Sequence[pl.Series], day_first: Callable[[], bool]) -> Written:
    """A date in one column or in three, then any time of day, then any zone."""
    by_name = {fold(cells.name).removesuffix("s"): cells for cells in columns}

    def together(units: Sequence[str], mark: str) -> pl.Series:
        parts = [to_categories(by_name[unit]).str.zfill(2) for unit in units if unit in by_name]
        return pl.select(pl.concat_str(parts, separator=mark)).to_series()

    date_units, clock_units = ("year", "month", "day"), ("hour", "minute", "second")
    if by_name.keys() >= set(date_units):
        dates = together(date_units, "-").str.replace(r"^(\d\d-)", "20${1}")
        rest = [cells for name, cells in by_name.items() if name not in date_units]
    else:
        dates, *rest = columns
    if "hour" in by_name:
        clock = together(clock_units, ":").str.replace(r"^(\d\d)$", "${1}:00")
        rest = [clock, *(c for c in rest if fold(c.name).removesuffix("s") not in clock_units)]
    written = parse(dates, day_first)
    if not rest:
        return written
    after = pl.select(pl.concat_str(map(as_text, rest), separator=" ", ignore_nulls=True))
    text = tidy(after.to_series())
    parts = text.str.extract_groups(rf"^(?:{CLOCK})?\s*{ZONE}$").struct.unnest()
    clock, zones = parts.select(time_of_day(), "zone")
    unread = clock.is_null() & (parts["h"].is_not_null() | (zones.is_null() & (text != "")))
    refuse(after.to_series(), unread, "is not a time of day. Write it as 14:05:00.")
    timed = clock.is_not_null()
    times = (written.times.dt.truncate("1d") + clock).zip_with(timed, written.times)
    return Written(times, written.zones.fill_null(zones), timed | written.timed)


def as_text(cells: pl.Series) -> pl.Series:
    """A column of times of day or of zones. A number is a share of the day, or is like 140500."""
    numbers, stray = parse_numbers(cells.cast(pl.String))
    if stray.any() or cells.cast(pl.String).str.contains(r"^\s*[+-]").any():
        return cells.cast(pl.String)
    if (numbers < 1).all():
        seconds = (numbers * DAY_SECONDS).round().clip(0, DAY_SECONDS - 1).cast(pl.Int64)
        return (seconds * 10**9).cast(pl.Time).cast(pl.String)
    # 1405 could be five past two, or fourteen minutes past midnight.
    digits = to_categories(cells)
    if (digits.str.len_chars() > 4).any():
        return digits.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "${1}:${2}:${3}")
    return digits
