"""Sending a merchant table through the batch API."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import httpx
import orjson
import polars as pl

from periscore.clock import now
from periscore.errors import PeriscoreError
from periscore.features.table import TIMEZONE_NOTE
from periscore.inference.frames import match, to_values
from periscore.progress import Report, silent
from periscore.tables.cells import to_merchants
from periscore.tables.reader import Table
from periscore.tables.roles import ID, TIME
from periscore.tables.times import check_zone
from periscore.tables.writer import note_of

MAX_ROWS, MAX_VALUES = 1000, 100_000
PASSING = {408, 429, 500, 502, 503, 504}
LONGEST_WAIT_SECONDS = 15
TIMEOUT_SECONDS = 60
MAX_PROBLEMS_SHOWN = 5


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
    refused: int = 0
    problems: list[str] = field(default_factory=list)

    def count(self, merchant_id: str, answer: dict[str, Any]) -> None:
        self.rows += 1
        self.flagged += answer.get("flagged", False)
        self.degraded += bool(answer.get("degraded"))
        if "detail" in answer:
            self.refused += 1
            if len(self.problems) < MAX_PROBLEMS_SHOWN:
                self.problems.append(f"merchant {merchant_id!r}: {answer['detail']}")


class Service(httpx.Client):
    """A client that tries again, waiting longer each time, when a failure may pass."""

    def __init__(self, url: str, key: str, retries: int) -> None:
        headers = {"authorization": f"Bearer {key.strip()}", "content-type": "application/json"}
        try:
            super().__init__(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS)
        except (httpx.InvalidURL, UnicodeError):
            raise PeriscoreError("--url or --key has characters that it cannot have.") from None
        self._retries = retries

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        for attempt in range(self._retries + 1):
            time.sleep(min(0.25 * (2**attempt - 1), LONGEST_WAIT_SECONDS))
            try:
                response = self.request(method, path, content=body)
            except httpx.UnsupportedProtocol:
                raise PeriscoreError("--url must start with http:// or https://") from None
            except httpx.TransportError as error:
                failure = f"cannot be reached ({type(error).__name__})"
                continue
            is_json = "json" in response.headers.get("content-type", "")
            if response.status_code == HTTPStatus.OK and is_json:
                return orjson.loads(response.content)
            detail = (
                response.json().get("detail", "") if is_json else "Is this a Periscore service?"
            )
            failure = f"answered {response.status_code}. {detail}"
            if response.status_code not in PASSING:
                break
        raise PeriscoreError(f"{self.base_url.copy_with(userinfo=b'')} {failure}")


def as_of(times: pl.Series, zone: str, *, dates: bool) -> pl.Series:
    """A date stands for its day's end. A day that is not over yet is sent as of now."""
    moment = pl.first() + timedelta(days=1, seconds=-1) if dates else pl.first()
    utc = moment.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    earlier = (moment - timedelta(hours=1)).dt.replace_time_zone(
        zone, ambiguous="latest", non_existent="null"
    )
    utc = utc.fill_null(earlier).dt.convert_time_zone("UTC")
    running = (utc > now()) & (utc - timedelta(days=1) < now()) & dates
    return times.to_frame().select(pl.when(~running).then(utc)).to_series()


def requests(
    table: Table, features: list[dict[str, Any]], options: PushOptions
) -> tuple[int, Iterator[pl.DataFrame]]:
    """The number of requests, and frames of them. A first pass finds each merchant's latest row."""
    zone = options.timezone or note_of(table.path, TIMEZONE_NOTE) or "UTC"
    check_zone(zone)
    merchant, time_column = table.require(options.id or ID), table.choose(options.time, TIME)
    with table.blamed():
        found = match(
            [f["name"] for f in features], table.columns, allow_absent=options.allow_absent
        )
    categories = {f["name"] for f in features if f["kind"] == "category"}
    keys = [merchant, time_column] if time_column else [merchant]

    def key_of(batch: pl.DataFrame) -> pl.DataFrame:
        none = pl.repeat(None, len(batch), dtype=pl.Datetime("us"), eager=True)
        times = table.times(batch[time_column], zone) if time_column else none
        return pl.DataFrame({"merchant_id": to_merchants(batch[merchant]), "time": times})

    rows = pl.concat(table.map(key_of, keys, [merchant])).with_row_index()
    if not options.all_days:
        rows = rows.sort("time", "index").unique("merchant_id", keep="last").sort("index")
    dates = bool((rows["time"] == rows["time"].dt.truncate("1d")).all())
    # Without a time column, rerunning on the same day is the same request.
    stamp = pl.col("time").dt.to_string("%FT%T").fill_null(f"{now():%F}")
    rows = rows.with_columns(
        as_of=as_of(rows["time"], zone, dates=dates), request_id="push-" + stamp
    )
    done = 0

    def chosen(batch: pl.DataFrame) -> pl.DataFrame:
        nonlocal done
        first, last = rows["index"].search_sorted(pl.Series([done, done + len(batch)]))
        own = rows[first:last]
        values = to_values(batch, found, categories)[own["index"] - done]
        done += len(batch)
        return own.select("merchant_id", "as_of", "request_id").with_columns(
            features=values.to_struct()
        )

    return len(rows), table.map(chosen, [*keys, *found.values()], [merchant])


def push(table: Table, service: Service, options: PushOptions, report: Report = silent) -> Pushed:
    features = service.call("GET", "/model")["features"]
    total, frames = requests(table, features, options)
    pushed = Pushed()
    for frame in frames:
        for batch in frame.iter_slices(min(MAX_ROWS, MAX_VALUES // len(features) + 1)):
            flag = orjson.dumps(options.cache_only)
            body = b'{"cache_only":%b,"items":%b}' % (flag, batch.write_json().encode())
            answers = service.call("POST", "/score/batch", body)["items"]
            for merchant_id, answer in zip(batch["merchant_id"], answers, strict=True):
                pushed.count(merchant_id, answer)
            report("Sending", pushed.rows, total)
    return pushed
