"""SQL for the log of changes. An entry is added in the transaction that makes the change."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, insert, select

from periscore.clock import now
from periscore.database.tables.rules import changes
from periscore.fields import Text
from periscore.paging import IdPageFilters

Subject = Literal["threshold", "model", "rule", "hold", "key", "user", "label", "merchant"]
# The target of these is a merchant's id.
ABOUT_A_MERCHANT: tuple[Subject, ...] = ("hold", "label", "merchant")


@dataclass
class Change:
    id: int
    at: datetime
    actor: str
    subject: Subject
    action: str
    target: str | None
    detail: str | None


class Filters(IdPageFilters):
    subject: Subject | None = None
    actor: Text | None = None
    target: Text | None = None


def add(
    connection: Connection,
    actor: str,
    subject: Subject,
    action: str,
    target: str | None = None,
    detail: str | None = None,
) -> None:
    """`action` is a word in the past tense, and `target` the name or id of what was changed."""
    entry = {"actor": actor, "subject": subject, "action": action, "target": target}
    connection.execute(insert(changes), {**entry, "at": now(), "detail": detail})


def page(connection: Connection, filters: Filters) -> tuple[list[Change], int | None]:
    """Matching changes, newest first, and the cursor of the next page if there is one."""
    wanted = filters.model_dump(include={"subject", "actor", "target"}, exclude_none=True)
    query = select(changes).filter_by(**wanted).order_by(changes.c.id.desc())
    if filters.cursor is not None:
        query = query.where(changes.c.id < filters.cursor)
    found = [Change(*row) for row in connection.execute(query.limit(filters.limit + 1))]
    shown = found[: filters.limit]
    return shown, shown[-1].id if len(found) > len(shown) else None
