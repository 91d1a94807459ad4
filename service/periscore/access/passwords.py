"""Argon2id password hashes."""

import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from periscore.errors import PeriscoreError

MIN_LENGTH = 12
# OWASP's 19 MiB profile, so that a sign-in does not take a scoring worker's memory.
HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def generate() -> str:
    return secrets.token_urlsafe(15)


def hash_password(password: str) -> str:
    if len(password) < MIN_LENGTH:
        raise PeriscoreError(f"A password needs at least {MIN_LENGTH} characters.")
    return HASHER.hash(password)


@cache
def decoy() -> str:
    return hash_password(generate())


def matches(password: str, stored: str | None) -> bool:
    """An unknown user takes as long as a wrong password, so the time does not tell them apart."""
    try:
        return HASHER.verify(stored or decoy(), password) and stored is not None
    except VerificationError:
        return False
