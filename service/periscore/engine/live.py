"""The models, the rate and the rules that are in force."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from periscore.cache.packing import Layout
from periscore.errors import UnavailableError
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.rules.matching import Matcher


class NoModelError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("No model is live yet. Run `periscore models add MODEL --promote`.")


@dataclass(frozen=True, slots=True)
class Live:
    """What requests are scored with. `tolerated` names are ignored, not taken for typing errors."""

    scorer: Scorer
    layout: Layout
    fpr: float
    tolerated: frozenset[str] = frozenset()
    shadow: Scorer | None = None
    rules: Matcher | None = None

    def bind(self, features: Mapping[str, Any]) -> tuple[Row, dict[str, Any]]:
        return self.scorer.columns.bind(features, self.tolerated)
