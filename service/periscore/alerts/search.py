"""Listing and counting alerts, at the same speed however many there are."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, FiniteFloat
from sqlalchemy import (
    ColumnCollection,
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    func,
    literal,
    or_,
    select,
    true,
    tuple_,
)

from periscore.alerts import counts as stored_counts
from periscore.alerts import store
from periscore.alerts.alert import Alert, Source, Status
from periscore.clock import start_of
from periscore.database.tables.alerts import LOWEST, alerts
from periscore.database.tables.merchants import merchant_terms
from periscore.fields import Text
from periscore.merchants import store as merchants
from periscore.paging import PageFilters

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]
Order = Literal["score", "money"]
Columns = ColumnCollection[str, Any]
Where = list[ColumnElement[bool]]

CURSOR = r"^-?[0-9]{1,17}(\.[0-9]{1,25})?(e-?[0-9]{1,3})?_[0-9]{1,18}$"
SORTED_BY = {"score": "score", "money": "money_at_risk"}
FILTERED = ("id", "merchant_id", "status", "source", "assignee", "opened_at", *SORTED_BY.values())
FEW_ALERTS, FEW_MERCHANTS = 20_000, 3000
MOST_COUNTED = 10_000
# A search is broad if it matches a hundredth of so many alerts.
SAMPLED = 2000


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


def conditions(alert: Columns, filters: Filters) -> Where:
    """One for each filter but the status and the search. An index of `alerts` serves each."""
    found, opened = [], []
    if filters.merchant_id:
        found.append(alert.merchant_id == filters.merchant_id)
    if filters.assignee:
        found.append(alert.assignee == (None if filters.assignee == "-" else filters.assignee))
    if filters.source:
        found.append(alert.source == filters.source)
    if filters.min_score is not None:
        found.append(alert.score >= filters.min_score)
    if filters.since:
        opened.append(alert.opened_at >= start_of(filters.since))
    if filters.until:
        opened.append(alert.opened_at < start_of(filters.until + timedelta(days=1)))
    return [*found, and_(*opened)] if opened else found


def are_few(connection: Connection, query: Select[Any], limit: int) -> bool:
    count = select(func.count()).select_from(query.limit(limit).subquery())
    return connection.scalars(count).one() < limit


def named(filters: Filters) -> Select[str]:
    return select(merchant_terms.c.merchant_id).where(merchants.starts_with(filters.search or ""))


def is_named(merchant_id: ColumnElement[str], filters: Filters) -> ColumnElement[bool]:
    """As a look-up for each alert, which Postgres cannot turn into a scan of the merchants."""
    own = named(filters).where(merchant_terms.c.merchant_id == merchant_id)
    return own.limit(1).scalar_subquery().is_not(None)


def is_broad(connection: Connection, filters: Filters) -> bool:
    """Whether reading alerts in the list's order soon fills a page with the search's matches."""
    if not filters.search or are_few(connection, named(filters), FEW_MERCHANTS):
        return False
    first = select(alerts.c.merchant_id).order_by(alerts.c[SORTED_BY[filters.order]].desc())
    sample = first.limit(SAMPLED).subquery()
    matches = select(sample).where(is_named(sample.c.merchant_id, filters))
    return not are_few(connection, matches, SAMPLED // 100)


def candidates(connection: Connection, filters: Filters) -> tuple[FromClause, Where]:
    """Where to look, and the filters' conditions.

    If one filter leaves few alerts, those are fetched and sorted. Otherwise all are read in the
    list's order until a page is full. The databases often guess wrong, so the few are counted.
    """
    narrow: Iterator[ColumnElement[bool]] = (
        condition
        for condition in conditions(alerts.c, filters)
        if are_few(connection, select(alerts.c.id).where(condition), FEW_ALERTS)
    )
    searched = alerts.c.merchant_id.in_(named(filters))
    among: FromClause = alerts
    if (first := searched if filters.search else next(narrow, None)) is not None:
        among = select(*alerts.c[FILTERED]).where(first).cte().prefix_with("MATERIALIZED")
    # Written so that no index is taken for them.
    return among, [condition.is_(true()) for condition in conditions(among.c, filters)]


def in_order(connection: Connection, filters: Filters) -> Select[int, str | None]:
    """The id and the assignee of each matching alert."""
    if is_broad(connection, filters):
        among, found = candidates(connection, filters.model_copy(update={"search": None}))
        found.append(is_named(among.c.merchant_id, filters))
    else:
        among, found = candidates(connection, filters)
    alert, key = among.c, among.c[SORTED_BY[filters.order]]
    if filters.status == "closed":
        found.append(alert.status != "open")
    elif filters.status != "all":
        found.append(alert.status == filters.status)
    if filters.cursor:
        value, id_ = filters.cursor.split("_")
        place = tuple_(literal(float(value)), literal(int(id_), alerts.c.id.type))
        found.append(tuple_(key, alert.id) < place)
    return select(alert.id, alert.assignee).where(*found).order_by(key.desc(), alert.id.desc())


def page(connection: Connection, filters: Filters) -> tuple[list[Alert], str | None]:
    """Matching alerts, worst first, and the cursor of the next page if there is one."""
    ids = connection.scalars(in_order(connection, filters).limit(filters.limit + 1)).all()
    shown = store.get_many(connection, ids[: filters.limit])
    return shown, cursor_after(shown[-1], filters.order) if shown and ids[filters.limit :] else None


def first_free(
    connection: Connection, filters: Filters, actor: str, taken: Collection[int]
) -> int | None:
    """The first matching alert that is not `taken`, and not claimed by anyone but the actor."""
    query = in_order(connection, filters)
    id_, assignee = query.selected_columns
    query = query.where(id_.not_in(taken), or_(assignee.is_(None), assignee == actor))
    return connection.scalars(query.limit(1)).first()


def counts(connection: Connection, filters: Filters) -> Counts:
    """How many alerts of each status the other filters match; of the newest, for a broad search."""
    narrow = filters.merchant_id or filters.search or filters.assignee
    if not narrow and filters.min_score is None:
        kept = stored_counts.by_status(connection, filters.source, filters.since, filters.until)
        return Counts(kept, exact=True)
    among: FromClause
    if broad := is_broad(connection, filters):
        among = select(*alerts.c[FILTERED]).order_by(alerts.c.id.desc()).limit(SAMPLED).subquery()
        where = [*conditions(among.c, filters), is_named(among.c.merchant_id, filters)]
    else:
        among, where = candidates(connection, filters)
    some = select(among.c.status).where(*where)
    status = some.limit(MOST_COUNTED + 1).subquery().c.status
    found = {s: n for s, n in connection.execute(select(status, func.count()).group_by(status))}  # noqa: C416
    cut = broad and not are_few(connection, select(alerts.c.id), SAMPLED)
    return Counts(found, exact=not cut and sum(found.values()) <= MOST_COUNTED)


def oldest_open(connection: Connection) -> datetime | None:
    # As a range, so that Postgres takes the index on both columns and not every closed alert.
    query = select(alerts.c.opened_at).where(alerts.c.status.between("open", "open"))
    return connection.scalars(query.order_by(alerts.c.status, alerts.c.opened_at).limit(1)).first()
