"""The merchant-days of one day that drift and the shadow are measured on.

They are those with the lowest lots, so all workers choose the same ones, in any order.
"""

from periscore.decisions.decision import Decision

SAMPLE_SIZE = 5000


def rank(decision: Decision) -> tuple[float, str]:
    """The decision that ranks highest stands for its merchant-day in drift.

    That is the latest daily row, or else one that is as good as random, and that no retry changes.
    """
    return decision.received if decision.day else 0.0, decision.id


class DaySample:
    """Decisions by their merchant-day's lot. Those above `cutoff` are out of the sample."""

    def __init__(self, cutoff: float) -> None:
        self.cutoff = cutoff
        self.for_drift: dict[float, Decision] = {}
        self.for_shadow: dict[float, Decision] = {}

    def __len__(self) -> int:
        return len(self.for_drift) + len(self.for_shadow)

    def add_for_drift(self, lot: float, decision: Decision) -> None:
        known = self.for_drift.get(lot)
        if known is None or rank(decision) > rank(known):
            self.for_drift[lot] = decision
            if len(self.for_drift) > 2 * SAMPLE_SIZE:
                self.narrow()

    def add_for_shadow(self, lot: float, decision: Decision) -> None:
        """The shadow also scores every merchant-day that the live model flags."""
        known = self.for_shadow.get(lot)
        if known and known.flagged and not decision.day:
            return
        if decision.flagged or lot <= self.cutoff:
            self.for_shadow[lot] = decision
        elif known:
            del self.for_shadow[lot]

    def absorb(self, later: DaySample) -> None:
        self.narrow(later.cutoff)
        for lot, decision in later.for_drift.items():
            self.add_for_drift(lot, decision)
        for lot, decision in later.for_shadow.items():
            self.add_for_shadow(lot, decision)

    def narrow(self, cutoff: float = 1.0) -> None:
        if len(self.for_drift) > SAMPLE_SIZE:
            cutoff = min(cutoff, sorted(self.for_drift)[SAMPLE_SIZE - 1])
        self.cutoff = cutoff = min(cutoff, self.cutoff)
        self.for_drift = {lot: d for lot, d in self.for_drift.items() if lot <= cutoff}
        self.for_shadow = {
            lot: d for lot, d in self.for_shadow.items() if lot <= cutoff or d.flagged
        }
