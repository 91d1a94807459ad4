"""Gathering what monitoring needs from each decision, to be written off the scoring path."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from periscore.clock import from_seconds
from periscore.decisions.decision import Decision
from periscore.decisions.sampling import chances, lot
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix
from periscore.monitoring.drift import BINS, bin_counts, edge_table, references
from periscore.monitoring.metrics import Counters
from periscore.monitoring.store import DailyHigh, Tally
from periscore.registry import shadow

DAY = 86_400
# Bounds on what waits while the database is away.
MAX_HIGHS, MAX_SAMPLES, MAX_SHADOWED = 100_000, 5_000, 2_000
# Highs already written, remembered so that a merchant scored all day costs few writes.
MAX_REMEMBERED = 50_000


@lru_cache(1024)
def day_of(number: int) -> date:
    return from_seconds(number * DAY).date()


@lru_cache(2)
def edges_of(scorer: Scorer) -> Matrix:
    return edge_table([histogram.edges for histogram in references(scorer.manifest)])


@dataclass
class Gathered:
    tallies: list[dict[str, Any]]
    highs: dict[tuple[str, date], DailyHigh]
    samples: list[tuple[Decision, float]]
    shadowed: list[tuple[Decision, float]]


class Observer:
    """Not thread-safe: a worker uses it from its event loop."""

    def __init__(self, audit_sample: float, counters: Counters) -> None:
        self._audit_sample, self._dropped = audit_sample, counters.dropped
        self._tallies: dict[tuple[date, str], Tally] = {}
        self._changed: set[tuple[date, str]] = set()
        self._remembered: dict[tuple[str, int], tuple[float, bool]] = {}
        self._gathered = Gathered([], {}, [], [])

    def observe(self, decisions: Sequence[Decision], fpr: float, *, shadowing: bool) -> None:
        for (scorer, day), group in groupby(
            decisions, lambda d: (d.scorer, int(d.received // DAY))
        ):
            self._tally(scorer, day_of(day), list(group), fpr)
        assessed = [decision for decision in decisions if decision.known]
        odds = chances(np.array([decision.p_value for decision in assessed]), self._audit_sample)
        for decision, chance in zip(assessed, odds.tolist(), strict=True):
            day = int(decision.as_of // DAY)
            self._note_high(decision, day, chance)
            if not decision.flagged and lot(decision.merchant_id, day) < chance:
                self._gathered.samples.append((decision, chance))
        if shadowing:
            self._gathered.shadowed += shadow.sample(assessed)
        self._trim()

    def _tally(self, scorer: Scorer, day: date, group: list[Decision], fpr: float) -> None:
        edges = edges_of(scorer)
        if (tally := self._tallies.get((day, scorer.id))) is None:
            empty = np.zeros((edges.shape[1], BINS), np.int64)
            tally = self._tallies[day, scorer.id] = Tally(day, scorer.id, empty)
        scores = np.array([decision.score for decision in group], np.float32)
        rows = scorer.columns.stack([decision.row for decision in group])
        unassessed = int(np.isnan(scores).sum())
        tally.bins += bin_counts(edges, np.column_stack([rows, scores]))
        tally.scored += len(group)
        tally.flagged += sum(decision.flagged for decision in group)
        tally.unassessed += unassessed
        tally.promised += fpr * (len(group) - unassessed)
        self._changed.add((day, scorer.id))

    def _note_high(self, decision: Decision, day: int, chance: float) -> None:
        score, flagged = decision.score, decision.flagged
        known = self._remembered.get((decision.merchant_id, day))
        if known and score <= known[0] and flagged <= known[1]:
            return
        if known:
            score, flagged = max(score, known[0]), flagged or known[1]
        elif len(self._remembered) >= MAX_REMEMBERED:
            self._remembered.clear()
        self._remembered[decision.merchant_id, day] = score, flagged
        self._raise((decision.merchant_id, day_of(day)), DailyHigh(score, flagged, chance))

    def _raise(self, key: tuple[str, date], high: DailyHigh) -> None:
        highs = self._gathered.highs
        if key in highs:
            highs[key] = DailyHigh._make(map(max, highs[key], high))
        elif len(highs) < MAX_HIGHS:
            highs[key] = high
        else:
            self._dropped["score"].inc()

    def _trim(self) -> None:
        for kind, waiting, limit in (
            ("sample", self._gathered.samples, MAX_SAMPLES),
            ("shadow", self._gathered.shadowed, MAX_SHADOWED),
        ):
            if len(waiting) > limit:
                self._dropped[kind].inc(len(waiting) - limit)
                del waiting[limit:]

    def take(self) -> Gathered:
        """Everything since the last call. What cannot be written goes to `put_back`."""
        taken, self._gathered = self._gathered, Gathered([], {}, [], [])
        taken.tallies = [self._tallies[key].row() for key in self._changed]
        # A finished day's totals are dropped once they have gone a round without changing.
        latest = max((day for day, _ in self._tallies), default=None)
        self._tallies = {
            key: tally
            for key, tally in self._tallies.items()
            if key in self._changed or key[0] == latest
        }
        self._changed = set()
        return taken

    def put_back(self, taken: Gathered) -> None:
        """The shadow's sample is not kept: its counts are sums, and may have been written."""
        self._changed |= {(row["day"], row["model"]) for row in taken.tallies}
        for key, high in taken.highs.items():
            self._raise(key, high)
        self._gathered.samples += taken.samples
        self._trim()
