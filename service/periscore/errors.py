"""Errors that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class PeriscoreError(Exception):
    """A mistake in a user's file, option or setting. Its message is shown without a traceback."""


class NotFoundError(PeriscoreError):
    """Nothing has the id that was asked for."""


class ConflictError(PeriscoreError):
    """Someone else made a change first."""


class UnavailableError(PeriscoreError):
    """Something that this needs is away for now, so the same request may work later."""


class FieldError(PeriscoreError):
    """A bad value, and the path of the field that holds it."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known name, or nothing if none is near."""
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold()[:256], folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
