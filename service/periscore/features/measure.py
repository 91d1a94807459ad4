"""What a measure consists of. The measures themselves are in `definitions`."""

from dataclasses import dataclass
from typing import Literal

Party = Literal["payer", "channel", "country"]
PARTIES: tuple[Party, ...] = ("payer", "channel", "country")
# A card is tested with a payment of at most this much, in the currency of the volumes.
SMALL_AMOUNT = 5
QUICK_HOURS = 3

# A total grows with its window. Totals and sizes are compared with the past as ratios, and shares
# and spreads as differences.
Kind = Literal["total", "size", "share", "spread"]
Unit = Literal["count", "money", "percent", "minutes", "factor"]


@dataclass(frozen=True)
class Selection:
    """The transactions behind a measure. `notable` says which of them show it best."""

    types: tuple[str, ...] = ("payment", "refund")
    declined: bool | None = None
    notable: Literal["latest", "largest", "small", "round", "night"] | Party = "latest"


@dataclass(frozen=True)
class Measure:
    """The total `part`, divided by the total `whole` if there is one.

    It is a feature in each of `windows`. If `compared`, it is one in each window of `COMPARED` too,
    with its `_vs_past`; if `surprising`, in each of `SURPRISED`, with its `_surprise`, and as `_usual`.
    A table whose transactions lack the field `needs` leaves it out.

    `says` is its sentence: `{value}` is the measure, `{when}` the window, `{count}` the number of
    transactions in it, `{payments}` the word for them and `{small}` the `SMALL_AMOUNT`. Where the
    figure does not speak for itself, `higher` or `lower` leads with what it means. Reasons about
    measures with one `topic` are merged.
    """

    name: str
    definition: str
    says: str
    kind: Kind
    unit: Unit
    part: str
    whole: str = "one"
    needs: str | None = None
    windows: tuple[str, ...] = ()
    compared: bool = False
    surprising: bool = False
    topic: str | None = None
    higher: str | None = None
    lower: str | None = None
    behind: Selection = Selection()
