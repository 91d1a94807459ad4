"""Sending a file's transactions to a service."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import orjson
import polars as pl

from periscore.client.connection import Service
from periscore.errors import PeriscoreError
from periscore.features.onboarding import Onboarding
from periscore.features.record import RECORD
from periscore.progress import Report, counted
from periscore.tables.roles import ID
from periscore.zones import offsets_at

COLUMNS = [name for name in RECORD if name != "timed"]
ROWS_A_REQUEST = 5000
# The service takes 16 MiB, and JSON may write a byte as six.
BYTES_A_REQUEST = 2 * 2**20
SHOWN_PROBLEMS = 5


@dataclass
class Ingested:
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    problems: list[str] = field(default_factory=list)
    notice: str | None = None

    def add(self, rows: pl.DataFrame, receipt: dict[str, Any]) -> None:
        self.accepted += receipt["accepted"]
        self.duplicates += receipt["duplicates"]
        self.rejected += len(receipt["rejected"])
        self.notice = receipt["notice"]
        for problem in receipt["rejected"][: SHOWN_PROBLEMS - len(self.problems)]:
            row = rows.row(problem["index"], named=True)
            self.problems.append(f"{row['id']!r} of {row['merchant_id']!r}: {problem['detail']}")


def as_sent(records: pl.DataFrame, zone: str) -> pl.DataFrame:
    instants = records["time"].to_physical().to_numpy()
    dates = pl.Series(instants + offsets_at(instants, zone)).cast(pl.Datetime("us")).dt.date()
    moments = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    sent = records.with_columns(
        time=pl.when("timed").then(moments).otherwise(dates.cast(pl.String))
    )
    return sent.select(name for name in COLUMNS if name == "amount" or sent[name].count())


def requests(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for part in rows.iter_slices(ROWS_A_REQUEST):
        size = part.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes().sum())).item()
        yield from part.iter_slices(max(len(part) * BYTES_A_REQUEST // size, 1))


def ingest(batches: Iterable[pl.DataFrame], zone: str, service: Service) -> Ingested:
    """The next request is made ready while one is under way, but is sent only after it, so that a
    merchant's past is there before what follows it.
    """
    ingested = Ingested()

    def send(rows: pl.DataFrame, body: bytes) -> None:
        ingested.add(rows, service.call("POST", "/transactions", body))

    with ThreadPoolExecutor(1) as sender:
        under_way: Future[None] = sender.submit(lambda: None)
        for rows in (part for batch in batches for part in requests(as_sent(batch, zone))):
            body = orjson.dumps({"columns": rows.columns, "rows": rows.rows()})
            under_way.result()
            under_way = sender.submit(send, rows, body)
        under_way.result()
    return ingested


def describe(onboarding: Onboarding, service: Service, report: Report) -> int:
    """Send each merchant's onboarding columns. One called `name` is also its name."""
    rows = onboarding.rows
    for row in counted(rows.iter_rows(named=True), "Sending merchants", len(rows), report):
        merchant_id, name = row.pop(ID), row.get("name")
        path = "/merchants/" + quote(merchant_id, safe="").replace(".", "%2E")
        body = {"name": name if isinstance(name, str) and name else None, "attributes": row}
        try:
            service.call("PUT", path, orjson.dumps(body, default=str))
        except PeriscoreError as error:
            raise PeriscoreError(f"{onboarding.table.name}: {merchant_id!r}: {error}") from None
    return len(rows)
