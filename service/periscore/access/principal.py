"""A caller, and what they may do."""

from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256


class Scope(StrEnum):
    SCORE = "score"
    ALERTS = "alerts"
    LABELS = "labels"
    METRICS = "metrics"
    ADMIN = "admin"


class Role(StrEnum):
    ANALYST = "analyst"
    ADMIN = "admin"


ROLE_SCOPES = {
    Role.ANALYST: frozenset({Scope.ALERTS, Scope.LABELS, Scope.METRICS}),
    Role.ADMIN: frozenset({Scope.ADMIN}),
}


@dataclass(frozen=True, slots=True)
class Principal:
    """`csrf_token` is set for a browser session, whose changes must quote it."""

    name: str
    scopes: frozenset[Scope]
    csrf_token: str | None = None

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes


def digest(token: bytes) -> str:
    """Keys and session tokens are 256 random bits, so a fast hash keeps them safe."""
    return sha256(token).hexdigest()
