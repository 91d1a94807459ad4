"""SQL for labels: truth about a merchant at a time. One that was taken back counts nowhere."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, insert, select, update

from periscore.database.tables.labels import labels
from periscore.errors import NotFoundError

Truth = Literal["fraud", "legitimate"]
# `shadow` is an audit of a merchant that only the shadow model flagged.
Source = Literal["late", "audit", "shadow"]

# A daily row is dated at its day's end, so what happened in the morning precedes it.
SAME_DAY = timedelta(days=1)


@dataclass
class Label:
    """`decision_id` is the decision that an audit was about.

    A fraud label that is `reinstated_at` stays true of its time, and no longer sets the standing.
    """

    merchant_id: str
    label: Truth
    as_of: datetime
    source: Source
    actor: str
    received_at: datetime
    note: str | None = None
    decision_id: str | None = None
    id: int = 0
    taken_back_at: datetime | None = None
    taken_back_by: str | None = None
    reinstated_at: datetime | None = None

    @property
    def dated(self) -> bool:
        """A label that came without a time is as of its receipt, and about the merchant as such."""
        return self.as_of != self.received_at

    def covers(self, first: datetime, last: datetime, window: timedelta) -> bool:
        """Whether the label speaks of a merchant's behaviour between two times.

        Fraud taints the window on both sides of it. A clean bill says nothing of what came later.
        """
        if self.label == "fraud":
            return first - window <= self.as_of <= last + window
        return last - SAME_DAY < self.as_of <= first + window


SELECT = select(*(labels.c[field.name] for field in fields(Label))).order_by(labels.c.id)


def add(connection: Connection, label: Label) -> None:
    """Insert the label and give it its id."""
    values = {name: value for name, value in vars(label).items() if name != "id"}
    label.id = connection.scalars(insert(labels).returning(labels.c.id), values).one()


def save(connection: Connection, changed: Sequence[Label]) -> None:
    for label in changed:
        connection.execute(update(labels).where(labels.c.id == label.id), vars(label))


def get(connection: Connection, label_id: int) -> Label:
    if (row := connection.execute(SELECT.where(labels.c.id == label_id)).first()) is None:
        raise NotFoundError(f"There is no label {label_id}.")
    return Label(*row)


def find(
    connection: Connection, merchant_id: str | None = None, *, taken_back: bool = False
) -> list[Label]:
    """Oldest first. With `taken_back`, those too."""
    query = SELECT if taken_back else SELECT.where(labels.c.taken_back_at.is_(None))
    if merchant_id:
        query = query.where(labels.c.merchant_id == merchant_id)
    return [Label(*row) for row in connection.execute(query)]


def of_merchants(connection: Connection, merchant_ids: Collection[str]) -> list[Label]:
    """Oldest first, with those that were taken back."""
    query = SELECT.where(labels.c.merchant_id.in_(merchant_ids))
    return [Label(*row) for row in connection.execute(query)]
