"""Reading dates and times in their usual spellings."""

from collections.abc import Callable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import parse_numbers, refuse

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DATE = (
    rf"^{WEEKDAY}(?<a>\d{{1,4}}|{MONTH})(?<mark>[-/. ])\s*(?<b>\d{{1,2}}|{MONTH})"
    r"[-/., ]+(?<c>\d{1,4})"
)
MOMENT = (
    DATE
    + r"(?:[t, ]+(?<h>\d{1,2}):(?<m>\d\d)(?::(?<s>\d\d)(?<fraction>[.,]\d+)?)?\s*(?<half>[ap]m)?"
    r"\s*(?<zone>z|utc|gmt)?(?:(?<sign>[+-])(?<zh>\d\d):?(?<zm>\d\d)?)?)?$"
)
YEAR_LAST = r"^\s*(?<a>\d{1,2})[-/ ](?<b>\d{1,2})[-/ ]\d{2}"
ISO_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d",
)
FIRST_YEAR, LAST_YEAR = 1970, 2200
NOT_A_TIME = "is not a date or time. Write it as 2027-01-31 or 2027-01-31 14:05:00."
# The span of each kind of number, and the microseconds in its unit.
EPOCHS = ((3e8, 5e9, 1e6), (3e11, 5e12, 1e3), (3e14, 5e15, 1.0), (3e17, 5e18, 1e-3))
SPREADSHEET_1970 = 25_569


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise PeriscoreError(
            f"{zone!r} is not a time zone. Use a name like Europe/Berlin."
        ) from None


def looks_like_dates(cells: pl.Series) -> bool:
    text = cells.drop_nulls().head(1000).str.strip_chars().str.to_lowercase()
    return 2 * int(text.str.contains(DATE + r"($|[t, ]+\d{1,2}:)").sum()) > len(text)


def find_day_first(column: pl.LazyFrame, name: str) -> bool:
    """Whether 01/02/2027 is in February, judging by the whole column."""
    parts = pl.col(name).str.extract_groups(YEAR_LAST).struct.unnest().cast(pl.Int8)
    first, second = column.select(parts).max().collect(engine="streaming").row(0)
    if (first > len(MONTHS)) != (second > len(MONTHS)):
        return bool(first > len(MONTHS))
    reason = "mixes" if first > len(MONTHS) else "could have"
    raise PeriscoreError(
        f"column {name!r} {reason} day/month and month/day dates. Say which with --day-first or "
        "--month-first, or write dates as 2027-01-31."
    )


def to_times(cells: pl.Series, zone: str, clock: str, day_first: Callable[[], bool]) -> pl.Series:
    """Wall-clock times in `zone`. Times without an offset are read as times in `clock`."""
    dated = cells.dtype == pl.Date
    if dated or isinstance(cells.dtype, pl.Datetime):
        times = cells.cast(pl.Datetime("us")) if dated else cells.dt.cast_time_unit("us")
        aware = pl.repeat(bool(getattr(times.dtype, "time_zone", None)), len(cells), eager=True)
        times = times.dt.cast_time_unit("us").cast(pl.Int64).cast(pl.Datetime("us"))
        timed = pl.repeat(not dated, len(cells), eager=True)
    else:
        times, aware, timed = parse(cells, day_first)
    refuse(cells, ~times.dt.year().is_between(FIRST_YEAR, LAST_YEAR).fill_null(False), NOT_A_TIME)

    def seen_from(origin: str, chosen: pl.Series) -> pl.Series:
        if origin == zone or not chosen.any():
            return times
        moved = times.dt.replace_time_zone(origin, ambiguous="earliest", non_existent="null")
        moved = moved.dt.convert_time_zone(zone).dt.replace_time_zone(None).zip_with(chosen, times)
        refuse(cells, moved.is_null(), f"is a time that the clocks of {origin} skipped.")
        return moved

    return (
        seen_from("UTC", aware).zip_with(aware, seen_from(clock, timed & ~aware)).alias(cells.name)
    )


def parse(
    cells: pl.Series, day_first: Callable[[], bool]
) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Times, null where unreadable; whether each is in UTC; and whether each has a time of day."""
    if cells.dtype == pl.String:
        for form in ISO_FORMATS:
            if cells.head(1).str.to_datetime(form, strict=False).null_count():
                continue
            times = cells.str.to_datetime(form, strict=False, time_unit="us", cache=False)
            if (times.dt.year() >= FIRST_YEAR).sum() == len(cells):
                aware, timed = (pl.repeat(c in form, len(cells), eager=True) for c in "zH")
                return times.dt.replace_time_zone(None), aware, timed
    numbers, stray = parse_numbers(cells)
    if not stray.any():
        return from_numbers(numbers.cast(pl.Float64))
    return from_text(cells.cast(pl.String), day_first)


def from_numbers(numbers: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Unix times, spreadsheet serial days, and dates such as 20270131."""
    n = pl.first()
    unix = pl.coalesce(
        pl.when(n.is_between(low, high)).then(n * unit) for low, high, unit in EPOCHS
    )
    serial = pl.when(n.is_between(32_874, 73_050)).then(
        ((n - SPREADSHEET_1970) * 86_400).round() * 1e6
    )
    digits = n.cast(pl.Int64, strict=False).cast(pl.String).str.extract(r"^(\d{8})$")
    compact = digits.str.to_datetime("%Y%m%d", strict=False, time_unit="us")
    micros = pl.coalesce(unix, serial).cast(pl.Int64).cast(pl.Datetime("us"))
    times, aware, timed = numbers.to_frame().select(
        times=pl.coalesce(micros, compact), aware=unix.is_not_null(), timed=compact.is_null()
    )
    return times, aware, timed


def from_text(
    cells: pl.Series, day_first: Callable[[], bool]
) -> tuple[pl.Series, pl.Series, pl.Series]:
    text = cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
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
    hour = pl.coalesce(number("h") % 12 + 12 * (pl.col("half") == "pm"), number("h"), 0)
    fraction = pl.col("fraction").str.replace(",", ".").fill_null("")
    spelled = pl.format(
        "{}-{}-{} {}:{}:{}{}",
        year,
        month,
        day,
        hour,
        *(pl.col(n).fill_null("00") for n in "ms"),
        fraction,
    )
    offset = (number("zh") * 60 + number("zm").fill_null(0)).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    times, aware, timed = parts.select(
        times=spelled.str.to_datetime(ISO_FORMATS[0], strict=False, time_unit="us")
        - pl.duration(minutes=offset, time_unit="us"),
        aware=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
        timed=pl.col("h").is_not_null(),
    )
    return times, aware, timed
