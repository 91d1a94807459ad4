"""Listing and counting alerts, at the same speed however many there are."""

from datetime import date, datetime, timedelta
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, FiniteFloat
from sqlalchemy import ColumnElement, Connection, exists, func, literal, select, tuple_

from periscore.alerts import counts as stored_counts
from periscore.alerts.alert import Alert, Source, Status
from periscore.alerts.store import SELECT
from periscore.clock import start_of
from periscore.database.tables.alerts import LOWEST, alerts
from periscore.database.tables.merchants import merchant_terms
from periscore.fields import Text
from periscore.merchants import store as merchants
from periscore.paging import PageFilters

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]
Order = Literal["score", "money"]
Where = list[ColumnElement[bool]]

CURSOR = r"^-?[0-9]{1,17}(\.[0-9]{1,25})?(e-?[0-9]{1,3})?_[0-9]{1,18}$"
SORTED_BY = {"score": "score", "money": "money_at_risk"}
# Up to this many merchants' alerts are fetched and sorted. More are soon met in the list's order.
FEW_MERCHANTS = 5000
MOST_COUNTED = 10_000


class Filters(PageFilters):
    status: Status | Literal["closed", "all"] = "all"
    source: Source | None = None
    merchant_id: Text | None = None
    search: Text | None = Field(
        None, description="The start of a merchant's id or of a word of its name, in any case."
    )
    assignee: Text | None = Field(None, description="A user's name, or `-` for nobody.")
    min_score: FiniteFloat | None = None
    since: Day | None = Field(None, description="Opened on or after this day (UTC).")
    until: Day | None = Field(None, description="Opened on or before this day (UTC).")
    order: Order = Field("score", description="Highest first: the score, or the money at risk.")
    cursor: str | None = Field(None, pattern=CURSOR, description="`next` from the page before.")


class Counts(NamedTuple):
    """Unless `exact`, there are at least so many."""

    by_status: dict[str, int]
    exact: bool


def cursor_after(alert: Alert, order: Order = "score") -> str:
    value = getattr(alert, SORTED_BY[order])
    return f"{LOWEST if value is None else value!r}_{alert.id}".replace("+", "")


def named(connection: Connection, text: str) -> ColumnElement[bool]:
    ids = merchants.matching_ids(connection, text, FEW_MERCHANTS)
    if len(ids) < FEW_MERCHANTS:
        return alerts.c.merchant_id.in_(set(ids))
    own = merchant_terms.c.merchant_id == alerts.c.merchant_id
    return exists().where(own, merchants.starts_with(text))


def matching(connection: Connection, filters: Filters) -> Where:
    """The conditions of every filter but the status."""
    found = []
    if filters.source:
        found.append(alerts.c.source == filters.source)
    if filters.merchant_id:
        found.append(alerts.c.merchant_id == filters.merchant_id)
    if filters.search:
        found.append(named(connection, filters.search))
    if filters.assignee == "-":
        found.append(alerts.c.assignee.is_(None))
    elif filters.assignee:
        found.append(alerts.c.assignee == filters.assignee)
    if filters.min_score is not None:
        found.append(alerts.c.score >= filters.min_score)
    if filters.since:
        found.append(alerts.c.opened_at >= start_of(filters.since))
    if filters.until:
        found.append(alerts.c.opened_at < start_of(filters.until + timedelta(days=1)))
    return found


def page(
    connection: Connection, filters: Filters, *also: ColumnElement[bool]
) -> tuple[list[Alert], str | None]:
    """Matching alerts, worst first, and the cursor of the next page if there is one."""
    key = alerts.c[SORTED_BY[filters.order]]
    query = SELECT.where(*matching(connection, filters), *also)
    if filters.status == "closed":
        query = query.where(alerts.c.status != "open")
    elif filters.status != "all":
        query = query.where(alerts.c.status == filters.status)
    if filters.cursor:
        value, id_ = filters.cursor.split("_")
        place = tuple_(literal(float(value)), literal(int(id_), alerts.c.id.type))
        query = query.where(tuple_(key, alerts.c.id) < place)
    query = query.order_by(key.desc(), alerts.c.id.desc()).limit(filters.limit + 1)
    found = [Alert(*row) for row in connection.execute(query)]
    shown = found[: filters.limit]
    return shown, cursor_after(shown[-1], filters.order) if len(found) > len(shown) else None


def counts(connection: Connection, filters: Filters) -> Counts:
    """How many alerts of each status the other filters match."""
    narrow = filters.merchant_id or filters.search or filters.assignee
    if not narrow and filters.min_score is None:
        kept = stored_counts.by_status(connection, filters.source, filters.since, filters.until)
        return Counts(kept, exact=True)
    some = select(alerts.c.status).where(*matching(connection, filters))
    status = some.limit(MOST_COUNTED + 1).subquery().c.status
    found = {s: n for s, n in connection.execute(select(status, func.count()).group_by(status))}  # noqa: C416
    return Counts(found, exact=sum(found.values()) <= MOST_COUNTED)


def oldest_open(connection: Connection) -> datetime | None:
    # As a range, so that Postgres takes the index on both columns and not every closed alert.
    query = select(alerts.c.opened_at).where(alerts.c.status.between("open", "open"))
    return connection.scalars(query.order_by(alerts.c.status, alerts.c.opened_at).limit(1)).first()
