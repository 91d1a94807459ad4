"""Gathering what monitoring needs from each decision, to be written off the scoring path."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from periscore.clock import from_seconds
from periscore.decisions import sampling
from periscore.decisions.decision import Decision
from periscore.errors import PeriscoreError
from periscore.inference.scorer import Scorer
from periscore.monitoring.day_sample import DaySample
from periscore.monitoring.merchant_day import Key, Sighting
from periscore.monitoring.metrics import Counters
from periscore.zones import zone_named

# Every zone's days begin on a quarter of an hour.
QUARTER_HOUR = 900
DIGEST_LENGTH = 12
# Bounds on what waits while the database is away.
MAX_SIGHTINGS, MAX_SAMPLES, MAX_COMPARED = 300_000, 20_000, 50_000
# Merchant-days are remembered so that a merchant scored all day costs few writes.
MAX_REMEMBERED = 100_000


@lru_cache(4096)
def day_of(quarter: float, timezone: str) -> date:
    """An unknown zone must not stop scoring, so it counts as UTC."""
    moment = from_seconds(quarter * QUARTER_HOUR)
    with suppress(PeriscoreError, OverflowError):
        moment = moment.astimezone(zone_named(timezone))
    return moment.date()


@dataclass(slots=True)
class Remembered:
    """`drift_id` is the highest id offered for drift, and `drawn` counts the decisions sampled."""

    lot: float
    score: float = float("-inf")
    flagged: bool = False
    drift_id: str = ""
    drawn: int = 0


@dataclass
class Gathered:
    """`rows` has the daily rows, and `highs` the worst of the other decisions."""

    rows: list[tuple[Key, Sighting]] = field(default_factory=list)
    highs: dict[Key, Sighting] = field(default_factory=dict)
    samples: dict[str, tuple[Decision, float]] = field(default_factory=dict)
    days: dict[tuple[Scorer, date], DaySample] = field(default_factory=dict)


class Observer:
    """Not thread-safe: a worker uses it from its event loop."""

    def __init__(self, audit_sample: float, counters: Counters) -> None:
        self._scale, self._dropped = audit_sample, counters.dropped
        self._highest_chance = sampling.chance(0.0, audit_sample)
        self._remembered: dict[Key, Remembered] = {}
        self._scorer: Scorer | None = None
        self._cutoffs: dict[date, float] = {}
        self._gathered = Gathered()

    def observe(self, decisions: Sequence[Decision], *, shadowing: bool) -> None:
        """The decisions, of which there is at least one, share a model."""
        if decisions[0].scorer is not self._scorer:
            self._scorer, self._remembered, self._cutoffs = decisions[0].scorer, {}, {}
        elif len(self._remembered) > MAX_REMEMBERED:
            self._remembered = {}
        if full := sum(map(len, self._gathered.days.values())) > MAX_COMPARED:
            self._dropped["drift"].inc(len(decisions))
        recipe = decisions[0].scorer.manifest.recipe
        timezone = recipe.timezone if recipe else "UTC"
        sample, sample_day = None, None
        for decision in decisions:
            day = decision.day or day_of(decision.as_of // QUARTER_HOUR, timezone)
            key = decision.merchant_id, day
            if (known := self._remembered.get(key)) is None:
                known = self._remembered[key] = Remembered(sampling.lot(*key))
            if day != sample_day and not full:
                sample, sample_day = self._day_sample(decision.scorer, day), day
            if sample is not None:
                if known.lot <= sample.cutoff and (decision.day or decision.id > known.drift_id):
                    known.drift_id = decision.id
                    sample.add_for_drift(known.lot, decision)
                if shadowing and decision.known:
                    sample.add_for_shadow(known.lot, decision)
            if not decision.known:
                continue
            if decision.day or decision.score > known.score or decision.flagged > known.flagged:
                self._note_score(key, known, decision)
            if known.lot < self._highest_chance:
                self._draw(day, known, decision)

    def _day_sample(self, scorer: Scorer, day: date) -> DaySample:
        days = self._gathered.days
        if (scorer, day) not in days:
            days[scorer, day] = DaySample(self._cutoffs.get(day, 1.0))
        return days[scorer, day]

    def _note_score(self, key: Key, known: Remembered, decision: Decision) -> None:
        gathered = self._gathered
        if len(gathered.rows) + len(gathered.highs) >= MAX_SIGHTINGS:
            self._dropped["score"].inc()
            return
        flagged, score = decision.flagged, decision.score
        chance = sampling.chance(decision.p_value, self._scale)
        digest = decision.digest[:DIGEST_LENGTH] if decision.day else None
        new = Sighting(flagged, score, chance, decision.fpr, decision.received, decision.id, digest)
        if decision.day:
            gathered.rows.append((key, new))
            gathered.samples.pop(decision.id, None)
        else:
            gathered.highs[key] = max(new, gathered.highs.get(key, new))
            known.score, known.flagged = max(score, known.score), flagged or known.flagged

    def _draw(self, day: date, known: Remembered, decision: Decision) -> None:
        chance = sampling.chance(decision.p_value, self._scale)
        if decision.alerting or known.lot >= chance:
            return
        known.drawn += decision.day is None
        kept = sampling.KEPT_IN_FULL / max(known.drawn, sampling.KEPT_IN_FULL)
        if sampling.lot(decision.id, day) >= kept:
            return
        if len(self._gathered.samples) < MAX_SAMPLES:
            self._gathered.samples[decision.id] = decision, chance * kept
        else:
            self._dropped["sample"].inc()

    def take(self) -> Gathered:
        """Everything since the last call. Afterwards it goes to `written` or to `put_back`."""
        taken, self._gathered = self._gathered, Gathered()
        return taken

    def written(self, taken: Gathered) -> None:
        for (scorer, day), sample in taken.days.items():
            if scorer is self._scorer:
                self._cutoffs[day] = sample.cutoff

    def put_back(self, taken: Gathered) -> None:
        """All of it is safe to write twice."""
        later, self._gathered = self._gathered, taken
        taken.rows += later.rows
        for _, row in later.rows:
            taken.samples.pop(row.decision_id, None)
        for key, high in later.highs.items():
            taken.highs[key] = max(high, taken.highs.get(key, high))
        taken.samples |= later.samples
        for place, sample in later.days.items():
            taken.days.setdefault(place, DaySample(sample.cutoff)).absorb(sample)
