"""Sending a merchant table through the batch API."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import polars as pl

from periscore.client.connection import Service
from periscore.clock import now
from periscore.inference.frames import ARROW_STREAM, match, to_values
from periscore.progress import Report, silent
from periscore.tables.cells import to_merchants
from periscore.tables.reader import Table
from periscore.tables.roles import ID, TIME
from periscore.zones import to_instants, zone_named

MAX_ROWS, MAX_VALUES = 1000, 200_000
MAX_PROBLEMS_SHOWN = 5
# A daily job's window slides, so the last row of a merchant that has stopped trading changes as it
# loses its past. Older than this, it is no correction.
CORRECTED_WITHIN = timedelta(days=2)


@dataclass(frozen=True)
class PushOptions:
    """`timezone` is where the table's days end: by default what `features` noted, else UTC."""

    id: str | None = None
    time: str | None = None
    timezone: str | None = None
    all_days: bool = False
    cache_only: bool = False
    allow_absent: bool = False


@dataclass
class Pushed:
    rows: int = 0
    flagged: int = 0
    degraded: int = 0
    skipped: int = 0
    refused: int = 0
    problems: list[str] = field(default_factory=list)

    def count(self, merchant_id: str, answer: dict[str, Any]) -> None:
        self.rows += 1
        self.flagged += answer.get("flagged", False)
        self.skipped += answer.get("skipped", False)
        self.degraded += bool(answer.get("degraded"))
        if "detail" in answer:
            self.refused += 1
            if len(self.problems) < MAX_PROBLEMS_SHOWN:
                self.problems.append(f"merchant {merchant_id!r}: {answer['detail']}")


def instants(clock: pl.Series, zone: str) -> pl.Series:
    micros, _ = to_instants(clock.cast(pl.Int64).to_numpy(), zone)
    return pl.Series(micros).cast(pl.Datetime("us", "UTC"))


def envelopes(rows: pl.DataFrame, zone: str, options: PushOptions) -> pl.DataFrame:
    """For each row, the fields of its request that make a rerun the same decision."""
    times = rows["time"]
    if times.has_nulls():
        return rows.drop("time").with_columns(request_id=pl.lit("push"))
    if (times != times.dt.truncate("1d")).any():
        return rows.drop("time").with_columns(
            as_of=instants(times, zone), request_id=pl.lit("push")
        )
    # A date stands for its day's end. A day that is not over yet is sent as of now.
    end = instants(times + timedelta(days=1), zone) - timedelta(seconds=1)
    running = (end > now()) & (instants(times, zone) <= now())
    old = pl.col("day") < pl.col("day").max() - CORRECTED_WITHIN
    dated = rows.drop("time").with_columns(as_of=pl.when(~running).then(end), day=times.dt.date())
    return dated.with_columns(replace=~old | options.all_days)


def requests(
    table: Table, found: dict[str, str], categories: set[str], options: PushOptions
) -> tuple[int, Iterator[tuple[pl.DataFrame, pl.DataFrame]]]:
    """The number of requests, and their envelopes and values. A first pass finds the latest rows."""
    zone = options.timezone or (table.recipe.timezone if table.recipe else "UTC")
    zone_named(zone)
    merchant = table.require(options.id or ID)
    time_column = table.choose(options.time, TIME, *["time"] * bool(table.recipe))
    keys = [merchant, time_column] if time_column else [merchant]

    def key_of(batch: pl.DataFrame) -> pl.DataFrame:
        none = pl.repeat(None, len(batch), dtype=pl.Datetime("us"), eager=True)
        times = table.times(batch[time_column], zone) if time_column else none
        return pl.DataFrame({"merchant_id": to_merchants(batch[merchant]), "time": times})

    rows = pl.concat(table.map(key_of, keys, [merchant])).with_row_index()
    if not options.all_days:
        rows = rows.sort("time", "index").unique("merchant_id", keep="last").sort("index")
    rows, done = envelopes(rows, zone, options), 0

    def chosen(batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        nonlocal done
        first, last = rows["index"].search_sorted(pl.Series([done, done + len(batch)]))
        own = rows[first:last]
        values = to_values(batch, found, categories)[own["index"] - done]
        done += len(batch)
        return own.drop("index"), values

    return len(rows), table.map(chosen, [*keys, *found.values()], [merchant])


def body(envelope: pl.DataFrame, values: pl.DataFrame) -> bytes:
    return envelope.with_columns(features=values.to_struct()).write_ipc_stream(None).getvalue()


def push(table: Table, service: Service, options: PushOptions, report: Report = silent) -> Pushed:
    features = service.call("GET", "/model")["features"]
    with table.blamed():
        names = [feature["name"] for feature in features]
        found = match(names, table.columns, allow_absent=options.allow_absent)
    categories = {feature["name"] for feature in features if feature["kind"] == "category"}
    total, batches = requests(table, found, categories, options)
    pushed, size = Pushed(), min(MAX_ROWS, MAX_VALUES // len(features) + 1)
    path = "/score/batch" + "?cache_only=true" * options.cache_only
    for envelope, values in batches:
        for own, rows in zip(envelope.iter_slices(size), values.iter_slices(size), strict=True):
            answers = service.call("POST", path, body(own, rows), ARROW_STREAM)["items"]
            for merchant_id, answer in zip(own["merchant_id"], answers, strict=True):
                pushed.count(merchant_id, answer)
            report("Sending", pushed.rows, total)
    return pushed
