"""Counting decisions as they are made, and handing them to the observer in bulk."""

from collections.abc import Sequence

from periscore.decisions.decision import Decision
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer

# Observing is cheapest in bulk, but holds the event loop: this many decisions at a time.
AT_ONCE = 256


class Intake:
    def __init__(self, observer: Observer, counters: Counters) -> None:
        self.observer, self._counters = observer, counters
        self._waiting: list[Decision] = []
        self._shadowing = False

    def add(self, decisions: Sequence[Decision], *, shadowing: bool) -> None:
        """The decisions, of which there is at least one, share a model."""
        waiting = self._waiting
        if len(waiting) >= AT_ONCE or (waiting and waiting[0].scorer is not decisions[0].scorer):
            self.hand_over()
        self._waiting += decisions
        self._shadowing = shadowing
        self._count(decisions)

    def hand_over(self) -> None:
        decisions, self._waiting = self._waiting, []
        if decisions:
            self.observer.observe(decisions, shadowing=self._shadowing)

    def _count(self, decisions: Sequence[Decision]) -> None:
        width = len(decisions[0].scorer.columns.names)
        counters = self._counters
        flagged = unassessed = known = cached = 0
        for decision in decisions:
            flagged += decision.flagged
            unassessed += not decision.known
            known += decision.known
            cached += decision.cached
            if decision.row.named is not None:
                counters.lookups["hit" if decision.cached else "miss"].inc()
            for cause in decision.degraded:
                counters.degraded[cause].inc()
        for counter, amount in (
            (counters.scores["flagged"], flagged),
            (counters.scores["unassessed"], unassessed),
            (counters.scores["clear"], len(decisions) - flagged - unassessed),
            (counters.values["sent"], known - cached),
            (counters.values["cached"], cached),
            (counters.values["imputed"], len(decisions) * width - known),
        ):
            if amount:
                counter.inc(amount)
