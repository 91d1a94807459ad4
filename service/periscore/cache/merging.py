"""Merging requests with the cached values, atomically."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

from periscore.cache.packing import CachedFeatures, Doubt, Layout
from periscore.cache.store import ANY_OLDER, Swap
from periscore.inference.rows import Row

FEATURES_KEY, REQUEST_KEY = "periscore:features:", "periscore:request:"
# How long a retry is known for one.
RETRY_SECONDS = 900
TIME = struct.Struct(">d")


@dataclass(slots=True)
class SentFeatures:
    """A request's values as of a time. It reads values no newer than `reads_until`."""

    merchant_id: str
    sent: Row
    as_of: float
    reads_until: float
    received: float
    # Set if a retry would come with a later `as_of`, and must be put back to the first one's.
    retry_key: str | None = field(default=None, kw_only=True)

    @property
    def cached_as_of(self) -> float:
        """A sender's clock may be fast. Values dated ahead would hide, and outlast, later ones."""
        return min(self.as_of, self.received)


@dataclass
class Merged:
    """Each request's row, completed, and what is in doubt about some of them."""

    rows: list[Row]
    doubts: dict[int, Doubt | None]


class Merge:
    """One batch's rounds of compare-and-swap. Send `swaps`, and `take` the replies, until none."""

    def __init__(
        self, layout: Layout, requests: Sequence[SentFeatures], window: float, last_loss: float
    ) -> None:
        self._layout, self._requests = layout, requests
        self._window, self._last_loss = window, last_loss
        self._places: dict[str, list[int]] = {}
        self._retries: dict[str, list[SentFeatures]] = {}
        for i, request in enumerate(requests):
            self._places.setdefault(FEATURES_KEY + request.merchant_id, []).append(i)
            if request.retry_key and request.sent.named is not None:
                self._retries.setdefault(REQUEST_KEY + request.retry_key, []).append(request)
        self.merged = Merged([request.sent for request in requests], {})
        self.swaps = [
            Swap(key, b"", TIME.pack(tries[0].as_of), RETRY_SECONDS)
            for key, tries in self._retries.items()
        ]
        self.swaps += map(self._first_swap, self._places)

    def _swap(self, key: str, expected: bytes, new: bytes) -> Swap:
        return Swap(key, expected, new, int(self._window) + 1)

    def _first_swap(self, key: str) -> Swap:
        """Full rows need nothing from the cache, so they can be written unseen. Others read."""
        newest = self._requests[self._places[key][0]]
        for i in self._places[key]:
            if (request := self._requests[i]).sent.named is not None:
                return self._swap(key, b"", b"")
            if request.cached_as_of >= newest.cached_as_of:
                newest = request
        whole = self._layout.pack_whole(newest.sent, newest.cached_as_of, self._last_loss)
        return self._swap(key, ANY_OLDER, whole)

    def take(self, replies: Sequence[bytes | int]) -> None:
        sent, self.swaps = self.swaps, []
        for swap, current in zip(sent, replies, strict=True):
            if isinstance(current, int):
                continue
            if swap.key in self._retries:
                for retry in self._retries[swap.key]:
                    retry.as_of = retry.reads_until = TIME.unpack(current)[0]
            elif new := self._apply(swap.key, current):
                self.swaps.append(self._swap(swap.key, current, new))

    def _apply(self, key: str, current: bytes) -> bytes | None:
        """Complete a merchant's rows in order, and give its new value if that has changed."""
        cached = CachedFeatures(self._layout, current, self._window, self._last_loss)
        changed = False
        for i in self._places[key]:
            request = self._requests[i]
            self.merged.rows[i], self.merged.doubts[i] = cached.complete(
                request.sent, request.as_of - self._window, request.reads_until
            )
            changed |= cached.write(request.sent, request.cached_as_of)
        return cached.pack() if changed else None
