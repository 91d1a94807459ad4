"""What the cache needs of a store: a batch of compare-and-swaps, so that merging is written once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

Work = Callable[[], None] | None
# As `expected`: replace any value that has the same layout and nothing newer.
ANY_OLDER = b"*"


class CacheUnavailableError(Exception):
    """The store did not answer, or refused to write."""


class ReopenError(Exception):
    """Nothing was done, as the store may have lost writes since it was opened."""


class Swap(NamedTuple):
    """Keep `new` for `seconds` if the key's value is `expected`. Empty bytes stand for no value."""

    key: str
    expected: bytes
    new: bytes
    seconds: int


class Store(Protocol):
    """One call at a time."""

    async def open(self, *, lost: bool) -> float:
        """Prove that it takes writes, and give the time at which it last lost any, or 0."""

    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        """For each swap: 1 if it was written, else the value that is there.

        A store that waits for its answer may call `meanwhile` first.
        """

    async def delete(self, key: str) -> None: ...

    async def close(self) -> None: ...
