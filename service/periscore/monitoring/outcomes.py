"""What became of alerts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from periscore.inference.manifest import Estimate
from periscore.intervals import wilson
from periscore.monitoring.store import Outcome

K = TypeVar("K")


@dataclass
class Outcomes:
    """The first four count the model's episodes. The rest count the alerts of every source."""

    open: int = 0
    fraud: int = 0
    legitimate: int = 0
    unsure: int = 0
    backlog: int = 0
    judged: int = 0
    seconds_open: float = 0.0

    @property
    def precision(self) -> Estimate | None:
        decided = self.fraud + self.legitimate
        return wilson(self.fraud / decided, decided) if decided else None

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


def grouped(rows: Iterable[Outcome], key: Callable[[Outcome], K]) -> dict[K, Outcomes]:
    groups: dict[K, Outcomes] = defaultdict(Outcomes)
    for row in rows:
        groups[key(row)].add(row)
    return groups
