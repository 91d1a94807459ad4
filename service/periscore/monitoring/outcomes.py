"""What became of alerts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from periscore.monitoring.store import Outcome
from periscore.rules.store import ByStatus


@dataclass
class Outcomes(ByStatus):
    """Those by status count the model's episodes. These count the alerts of every source."""

    backlog: int = 0
    judged: int = 0
    seconds_open: float = 0.0

    @property
    def seconds_to_verdict(self) -> float | None:
        return self.seconds_open / self.judged if self.judged else None

    def add(self, row: Outcome) -> None:
        if row.source == "model":
            setattr(self, row.status, getattr(self, row.status) + row.episodes)
        self.backlog += row.alerts if row.status == "open" else 0
        self.judged += row.judged
        self.seconds_open += row.seconds_open


def summed(rows: Iterable[Outcome]) -> Outcomes:
    total = Outcomes()
    for row in rows:
        total.add(row)
    return total


def grouped[K](rows: Iterable[Outcome], key: Callable[[Outcome], K]) -> dict[K, Outcomes]:
    groups: dict[K, Outcomes] = defaultdict(Outcomes)
    for row in rows:
        groups[key(row)].add(row)
    return groups
