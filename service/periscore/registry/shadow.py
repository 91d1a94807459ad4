"""Scoring a sample with the shadow model, and comparing it with the live one."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from periscore.clock import now
from periscore.database.engine import add_to, upsert
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.database.tables.registry import shadow_counts, shadow_scores
from periscore.decisions.decision import Decision
from periscore.inference.scorer import Scorer

# Of each few thousand unflagged decisions. Light traffic is scored whole.
UNFLAGGED_SAMPLE = 100


@dataclass
class Comparison:
    """Counts of decisions, weighted up from the sample, and of judged alerts by status."""

    scored: int
    total: float
    both: float
    only_live: float
    only_shadow: float
    judged: dict[str, int]
    also_flagged: dict[str, int]


def sample(assessed: Sequence[Decision]) -> list[tuple[Decision, float]]:
    """Every flagged decision and some of the rest, each with the number that it stands for."""
    rest = [decision for decision in assessed if not decision.flagged]
    chosen = random.sample(rest, min(len(rest), UNFLAGGED_SAMPLE))
    flagged = [(decision, 1.0) for decision in assessed if decision.flagged]
    return flagged + [(decision, len(rest) / len(chosen)) for decision in chosen]


def score_and_store(
    connection: Connection, shadow: Scorer, fpr: float, weighted: Sequence[tuple[Decision, float]]
) -> None:
    rows = [
        shadow.columns.bind_stored(d.ignored | d.scorer.columns.by_name(d.row)) for d, _ in weighted
    ]
    flags = shadow.scores(shadow.columns.stack(rows)).flagged(fpr).tolist()
    counts: dict[str, dict[str, Any]] = {}
    on_alerts = []
    for (decision, weight), flagged in zip(weighted, flags, strict=True):
        key = {"shadow": shadow.id, "live": decision.scorer.id}
        row = counts.setdefault(decision.scorer.id, dict.fromkeys(shadow_counts.c.keys(), 0) | key)
        row["scored"] += 1
        row["total"] += weight
        if decision.flagged:
            row["both" if flagged else "only_live"] += weight
            on_alerts.append({"decision_id": decision.id, "flagged": flagged})
        elif flagged:
            row["only_shadow"] += weight
    if on_alerts:
        statement = upsert(connection, shadow_scores).values(shadow=shadow.id, at=now())
        connection.execute(statement.on_conflict_do_nothing(), on_alerts)
    add_to(connection, shadow_counts, list(counts.values()))


def compare(connection: Connection, shadow: str, live: str) -> Comparison | None:
    counts = connection.execute(
        select(*shadow_counts.c["scored", "total", "both", "only_live", "only_shadow"]).where(
            shadow_counts.c.shadow == shadow, shadow_counts.c.live == live
        )
    ).first()
    if counts is None:
        return None
    distinct = func.count(alerts.c.id.distinct())
    verdicts = connection.execute(
        select(alerts.c.status, distinct, distinct.filter(shadow_scores.c.flagged))
        .select_from(shadow_scores)
        .join(decisions, decisions.c.id == shadow_scores.c.decision_id)
        .join(alerts)
        .where(shadow_scores.c.shadow == shadow, decisions.c.model == live)
        .group_by(alerts.c.status)
    ).all()
    return Comparison(
        **counts._asdict(),
        judged={status: judged for status, judged, _ in verdicts},
        also_flagged={status: flagged for status, _, flagged in verdicts},
    )
