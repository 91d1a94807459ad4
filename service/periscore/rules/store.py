"""SQL for rules and their outcomes."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from periscore.changes import store as changes
from periscore.clock import now
from periscore.database.engine import lock
from periscore.database.tables.rules import rule_counts, rules
from periscore.errors import ConflictError, NotFoundError
from periscore.inference.manifest import Estimate
from periscore.intervals import wilson
from periscore.rules.rule import Draft, Rule

MAX_RULES = 200
SELECT = select(*rules.c[tuple(Rule.model_fields)]).order_by(rules.c.id)
ACTIVE = SELECT.where(rules.c.removed_at.is_(None))


@dataclass
class ByStatus:
    """Episodes, such as those in which a rule was met."""

    open: int = 0
    fraud: int = 0
    legitimate: int = 0
    unsure: int = 0

    @property
    def precision(self) -> Estimate | None:
        decided = self.fraud + self.legitimate
        return wilson(self.fraud / decided, decided) if decided else None


def active(connection: Connection) -> list[Rule]:
    return [Rule(**row) for row in connection.execute(ACTIVE).mappings()]


def names(connection: Connection) -> dict[int, str]:
    """Of every rule that there has been."""
    return {rule.id: rule.name for rule in connection.execute(SELECT)}


def add(connection: Connection, draft: Draft, *, actor: str) -> Rule:
    """Adding the same rule again changes nothing."""
    lock(connection, ["rules"])
    existing = active(connection)
    for rule in existing:
        if rule.name == draft.name:
            if (rule.when, rule.then) != (draft.when, draft.then):
                raise ConflictError(f"Another rule is named {rule.name!r}. Remove it, or rename.")
            return rule
    if len(existing) >= MAX_RULES:
        raise ConflictError(f"There are {MAX_RULES} rules, which is the limit. Remove one first.")
    values = {**draft.model_dump(), "created_at": now(), "created_by": actor}
    rule_id = connection.scalars(insert(rules).returning(rules.c.id), values).one()
    changes.add(connection, actor, "rule", "added", draft.name, draft.in_words())
    return Rule(id=rule_id, **values)


def remove(connection: Connection, rule_id: int, *, actor: str) -> None:
    """Its alerts and holds stay. Removing it again changes nothing."""
    row = connection.execute(SELECT.where(rules.c.id == rule_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no rule {rule_id}.")
    statement = update(rules).where(rules.c.id == rule_id, rules.c.removed_at.is_(None))
    if connection.execute(statement, {"removed_at": now()}).rowcount:
        changes.add(connection, actor, "rule", "removed", row["name"], Rule(**row).in_words())


def outcomes(connection: Connection) -> dict[int, ByStatus]:
    """Any rule's id may be looked up in the result."""
    found: dict[int, ByStatus] = defaultdict(ByStatus)
    query = select(rule_counts).where(rule_counts.c.status != "withdrawn")
    for rule_id, status, episodes in connection.execute(query):
        setattr(found[rule_id], status, episodes)
    return found
