"""Listing alerts, a page at a time, at the same speed however many there are."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, model_validator
from sqlalchemy import ColumnElement, Connection, func, literal, select, tuple_

from periscore.alerts.alert import Alert, Status
from periscore.alerts.store import SELECT
from periscore.clock import start_of
from periscore.database.tables.alerts import alerts
from periscore.fields import Text

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]
CURSOR = r"^-?[0-9]{1,3}(\.[0-9]{1,25})?(e-[0-9]{1,3})?_[0-9]{1,18}$"
LAST_CHARACTER = "\U0010ffff"


class Filters(BaseModel):
    status: Status | Literal["closed", "all"] = "all"
    merchant_id: Text | None = None
    search: Text | None = Field(None, description="The start of a merchant id, in any case.")
    assignee: Text | None = Field(None, description="A user's name, or `-` for nobody.")
    min_score: FiniteFloat | None = None
    since: Day | None = Field(None, description="Opened on or after this day (UTC).")
    until: Day | None = Field(None, description="Opened on or before this day (UTC).")
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=CURSOR, description="`next` from the page before.")

    @model_validator(mode="before")
    @classmethod
    def blank_is_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}


def cursor_after(alert: Alert) -> str:
    return f"{alert.score!r}_{alert.id}"


def conditions(filters: Filters) -> list[ColumnElement[bool]]:
    found = []
    if filters.status == "closed":
        found.append(alerts.c.status != "open")
    elif filters.status != "all":
        found.append(alerts.c.status == filters.status)
    if filters.merchant_id:
        found.append(alerts.c.merchant_id == filters.merchant_id)
    if filters.search:
        # Both databases fold only ASCII letters in this column.
        prefix = filters.search.strip().encode().lower().decode()
        found.append(func.lower(alerts.c.merchant_id).between(prefix, prefix + LAST_CHARACTER))
    if filters.assignee:
        found.append(alerts.c.assignee == (None if filters.assignee == "-" else filters.assignee))
    if filters.min_score is not None:
        found.append(alerts.c.score >= filters.min_score)
    if filters.since:
        found.append(alerts.c.opened_at >= start_of(filters.since))
    if filters.until:
        found.append(alerts.c.opened_at < start_of(filters.until + timedelta(days=1)))
    if filters.cursor:
        score, id_ = filters.cursor.split("_")
        place = tuple_(literal(float(score)), literal(int(id_), alerts.c.id.type))
        found.append(tuple_(alerts.c.score, alerts.c.id) < place)
    return found


def page(connection: Connection, filters: Filters) -> tuple[list[Alert], str | None]:
    """Matching alerts, worst first, and the cursor of the next page if there is one."""
    query = SELECT.where(*conditions(filters)).order_by(alerts.c.score.desc(), alerts.c.id.desc())
    found = [Alert(*row) for row in connection.execute(query.limit(filters.limit + 1))]
    shown = found[: filters.limit]
    return shown, cursor_after(shown[-1]) if len(found) > len(shown) else None


def oldest_open(connection: Connection) -> datetime | None:
    # As a range, so that Postgres takes the index on both columns and not every closed alert.
    query = select(alerts.c.opened_at).where(alerts.c.status.between("open", "open"))
    return connection.scalars(query.order_by(alerts.c.status, alerts.c.opened_at).limit(1)).first()
