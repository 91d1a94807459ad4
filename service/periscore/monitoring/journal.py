"""Writing what the observer has gathered."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial

from sqlalchemy import Connection

from periscore.clock import from_seconds
from periscore.database.engine import Database
from periscore.decisions.decision import Decision
from periscore.inference.scorer import Scorer
from periscore.labels import audits
from periscore.monitoring import daily_scores, drift_rows, shadow_days
from periscore.monitoring.day_sample import DaySample
from periscore.monitoring.erasure import begin_writing
from periscore.monitoring.intake import Intake
from periscore.monitoring.merchant_day import Key, Sighting
from periscore.monitoring.observer import Gathered
from periscore.registry import store as registry

Step = Callable[[Connection], None]
Samples = dict[str, tuple[Decision, float]]
# Short transactions, because SQLite makes flagged decisions wait for them.
AT_ONCE = 2000


class Journal:
    def __init__(self, database: Database, intake: Intake) -> None:
        self._database, self._intake, self._turn = database, intake, asyncio.Lock()

    async def flush(self, shadow: Scorer | None) -> None:
        async with self._turn:
            self._intake.hand_over()
            observer = self._intake.observer
            gathered = observer.take()
            try:
                for step in steps(gathered, shadow):
                    await self._database.write(step)
            except BaseException:
                observer.put_back(gathered)
                raise
            observer.written(gathered)


def write(connection: Connection, gathered: Gathered, shadow: Scorer | None = None) -> None:
    """All at once, for a caller that has a transaction."""
    for step in steps(gathered, shadow):
        step(connection)


def steps(gathered: Gathered, shadow: Scorer | None) -> Iterator[Step]:
    """Each is a transaction's work, is safe to repeat, and is done before the next is made."""
    samples = dict(gathered.samples)
    by_key = {key: [high] for key, high in gathered.highs.items()}
    for key, row in gathered.rows:
        by_key.setdefault(key, []).append(row)
    sightings = list(by_key.items())
    for start in range(0, len(sightings), AT_ONCE):
        yield partial(write_scores, sightings=sightings[start : start + AT_ONCE], samples=samples)
    for (scorer, day), sample in gathered.days.items():
        if sample:
            yield partial(write_drift, model=scorer.id, day=day, sample=sample)
        if shadow is None:
            continue
        chosen = list(sample.for_shadow.values())
        for start in range(0, len(chosen), AT_ONCE):
            batch = shadow_days.ShadowBatch(day, chosen[start : start + AT_ONCE], sample.cutoff)
            yield partial(write_shadow, shadow=shadow, batch=batch, samples=samples)
    drawn = list(samples.values())
    for start in range(0, len(drawn), AT_ONCE):
        yield partial(write_samples, drawn=drawn[start : start + AT_ONCE])


def write_scores(
    connection: Connection, sightings: Sequence[tuple[Key, list[Sighting]]], samples: Samples
) -> None:
    """A corrected row is drawn for the samples afresh, and a repeated one is not drawn again."""
    erased = begin_writing(connection, (merchant_id for (merchant_id, _), _ in sightings))
    kept = {
        key: later
        for key, own in sightings
        if (later := [sighting for sighting in own if sighting.received > erased[key[0]]])
    }
    corrections, repeats = daily_scores.add(connection, kept)
    for row in repeats:
        samples.pop(row.decision_id, None)
    if corrections:
        shadow_days.drop(connection, list(corrections))
        replaced = {row.decision_id: from_seconds(row.received) for row in corrections.values()}
        audits.drop(connection, replaced)


def write_drift(connection: Connection, model: str, day: date, sample: DaySample) -> None:
    erased = begin_writing(connection, (d.merchant_id for d in sample.for_drift.values()))
    sample.for_drift = {
        lot: d for lot, d in sample.for_drift.items() if d.received > erased[d.merchant_id]
    }
    drift_rows.add(connection, model, day, sample)


def write_shadow(
    connection: Connection, shadow: Scorer, batch: shadow_days.ShadowBatch, samples: Samples
) -> None:
    """What only the shadow flags goes to the audit list. In `samples` its chance rises to match."""
    rollout, live = registry.rollout(connection), batch.decisions[0].scorer
    if (rollout.live, rollout.shadow) != (live.id, shadow.id):
        return
    fpr = rollout.rate.carried(live.manifest, shadow.manifest).fpr_of(shadow.manifest)
    live_fpr, scored = rollout.fpr_of(live.manifest), shadow_days.score(shadow, fpr, batch)
    erased = begin_writing(connection, (decision.merchant_id for decision in batch.decisions))
    scored = [
        row
        for row in scored
        if row.decision.fpr == live_fpr and row.decision.received > erased[row.decision.merchant_id]
    ]
    changed, own = shadow_days.add(connection, rollout.id, scored), []
    for decision, _, flagged, chance in scored:
        # A merchant that is scored all day is listed once.
        if not flagged or decision.alerting or decision.merchant_id not in changed:
            continue
        if decision.id in samples:
            samples[decision.id] = decision, max(chance, samples[decision.id][1])
        else:
            own.append(decision.record(chance))
    audits.add(connection, own, source="shadow")


def write_samples(connection: Connection, drawn: Sequence[tuple[Decision, float]]) -> None:
    erased = begin_writing(connection, (decision.merchant_id for decision, _ in drawn))
    audits.add(connection, [d.record(p) for d, p in drawn if d.received > erased[d.merchant_id]])
