"""The merchant-day: what every figure counts, however many decisions were made about it."""

from datetime import date
from typing import NamedTuple

Key = tuple[str, date]


class Sighting(NamedTuple):
    """What monitoring keeps of a decision. Of two, the greater is the worse.

    `chance` is that of being in the audit sample. A daily row has a `digest` of its values.
    """

    flagged: bool
    score: float
    chance: float
    fpr: float
    received: float
    decision_id: str
    digest: str | None = None


class MerchantDay(NamedTuple):
    """A row of `daily_scores`, without its key."""

    flagged: bool
    score: float
    chance: float
    fpr: float | None
    row_received: float | None = None
    row_digest: str | None = None
    other_flagged: bool | None = None
    other_score: float | None = None


def including(known: MerchantDay | None, new: Sighting) -> MerchantDay:
    """The worst of the latest daily row and the other decisions, in whatever order they come.

    The same row again, under another model or rate, counts only if it adds a flag.
    """
    if known is None:
        daily = new.digest is not None
        own = (new.received, new.digest) if daily else (None, None, new.flagged, new.score)
        return MerchantDay(new.flagged, new.score, new.chance, new.fpr, *own)
    leading = known._replace(flagged=new.flagged, score=new.score, chance=new.chance, fpr=new.fpr)
    worst_other = known.other_score is None or (
        (new.flagged, new.score) > (bool(known.other_flagged), known.other_score)
    )
    if new.digest is None:
        known = leading if (new.flagged, new.score) > (known.flagged, known.score) else known
        if worst_other:
            return known._replace(other_flagged=new.flagged, other_score=new.score)
        return known
    received = max(new.received, known.row_received or 0)
    if new.digest == known.row_digest:
        return (leading if new.flagged > known.flagged else known)._replace(row_received=received)
    if new.received < received:
        return known
    if known.other_score is not None and not worst_other:
        leading = known._replace(flagged=bool(known.other_flagged), score=known.other_score)
    return leading._replace(row_received=received, row_digest=new.digest)
