"""The models and the rate that are in force."""

from dataclasses import dataclass

from periscore.cache.packing import Layout
from periscore.errors import UnavailableError
from periscore.inference.scorer import Scorer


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
    shadow_fpr: float = 0.0
