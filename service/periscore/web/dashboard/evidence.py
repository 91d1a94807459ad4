"""What an analyst sees of one decision and its merchant."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from markupsafe import Markup
from sqlalchemy import Connection, RowMapping

from periscore import charts
from periscore.alerts import store as alerts
from periscore.inference.manifest import Feature
from periscore.inference.reasons import Reason
from periscore.inference.scorer import Scorer, threshold
from periscore.inference.values import Value
from periscore.labels import store as labels
from periscore.monitoring.store import highs_of
from periscore.web.dashboard.phrases import rank

HISTORY_DAYS = 60


@dataclass
class Shown:
    feature: Feature
    value: Value | None
    source: str

    @property
    def position(self) -> str:
        """Where the value lies against the usual range, if outside it."""
        if not (isinstance(self.value, int | float) and (usual := self.feature.usual_range)):
            return ""
        return "above" if self.value > usual[1] else "below" if self.value < usual[0] else ""


def score_history(connection: Connection, merchant_id: str, fpr: float) -> Markup | None:
    highs = {row.day: row.score for row in highs_of(connection, merchant_id)}
    if len(highs) <= 1:
        return None
    span = min((max(highs) - min(highs)).days, HISTORY_DAYS - 1)
    days = [max(highs) - timedelta(days=ago) for ago in range(span, -1, -1)]
    series: dict[str, list[float | None]] = {
        "Score": [highs.get(day) for day in days],
        "Threshold": [threshold(fpr)] * len(days),
    }
    return charts.draw(
        "Line", series, "{:.3g}".format, [f"{day:%b %d}" for day in days], height=170
    )


def evidence(
    connection: Connection, decision: RowMapping, reasons: list[Reason], scorer: Scorer, fpr: float
) -> dict[str, Any]:
    """The context of the `evidence.html` template."""
    cached, known, merchant_id = (
        set(decision["cached"]),
        decision["features"],
        decision["merchant_id"],
    )
    values = {
        f.name: Shown(
            f,
            known.get(f.name),
            "cached" if f.name in cached else "sent" if f.name in known else "imputed",
        )
        for f in scorer.manifest.features
    }
    return {
        "decision": decision,
        "standing": rank(decision["score"], decision["p_value"], scorer.manifest),
        "reasons": reasons,
        "values": values,
        "sources": {
            "sent": len(known) - len(cached),
            "cached": len(cached),
            "imputed": len(values) - len(known),
        },
        "score_chart": score_history(connection, merchant_id, fpr),
        "merchant_alerts": alerts.of_merchant(connection, merchant_id),
        "labels": labels.find(connection, merchant_id),
    }
