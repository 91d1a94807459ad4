"""One score of a merchant, and what an analyst is shown of why."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import RowMapping

from periscore.decisions.decision import Decision
from periscore.engine.explainer import Explainer
from periscore.features import descriptions
from periscore.features.catalogue import WINDOWED
from periscore.inference.manifest import Feature
from periscore.inference.reasons import Reason
from periscore.inference.scorer import Scorer, threshold
from periscore.inference.values import Value
from periscore.registry.loaded import LoadedModels
from periscore.web.dashboard.phrases import definition, rank


@dataclass
class Reading:
    """One feature's value. `cached` says that it came from an earlier request."""

    feature: Feature
    value: Value | None
    cached: bool

    @property
    def definition(self) -> str:
        return definition(self.feature)

    @property
    def position(self) -> str:
        """Where the value lies against the usual range, if outside it."""
        if not (isinstance(self.value, int | float) and (usual := self.feature.usual_range)):
            return ""
        return "above" if self.value > usual[1] else "below" if self.value < usual[0] else ""


@dataclass(kw_only=True)
class Evidence:
    """`fpr` is the rate that was in force, where that was recorded."""

    scorer: Scorer
    as_of: datetime
    score: float
    p_value: float
    flagged: bool
    fpr: float | None
    degraded: Collection[str]
    reasons: list[Reason]
    values: Mapping[str, Value]
    cached: Collection[str] = ()

    @property
    def rank(self) -> str:
        return rank(self.score, self.p_value, self.scorer.manifest)

    @property
    def threshold(self) -> float | None:
        return threshold(self.fpr) if self.fpr else None

    def has_transactions(self, feature: str) -> bool:
        """None are behind a reason such as "no sales in the last 3 days"."""
        if descriptions.evidence(feature) is None:
            return False
        plain = replace(WINDOWED[feature], form="value")
        return plain.measure.kind != "total" or self.values.get(plain.name) != 0

    @property
    def readings(self) -> dict[str, Reading]:
        return {
            f.name: Reading(f, self.values.get(f.name), f.name in self.cached)
            for f in self.scorer.manifest.features
        }


async def stored_evidence(row: RowMapping, models: LoadedModels, explainer: Explainer) -> Evidence:
    return Evidence(
        scorer=await models.get(row["model"]),
        reasons=await explainer.of_stored(row),
        values=row["features"],
        cached=set(row["cached"]),
        **{name: row[name] for name in ("as_of", "score", "p_value", "flagged", "fpr", "degraded")},
    )


async def fresh_evidence(decision: Decision, explainer: Explainer) -> Evidence:
    record = decision.record()
    return Evidence(
        scorer=decision.scorer,
        reasons=await explainer.of_row(decision.scorer, decision.row),
        values=record.features,
        **record.model_dump(include={"as_of", "score", "p_value", "flagged", "fpr", "degraded"}),
    )
