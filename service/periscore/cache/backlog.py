"""Values that were sent while the cache was away, kept to be written when it is back."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from uuid import uuid4

from periscore.cache.merging import SentFeatures
from periscore.cache.packing import Layout
from periscore.settings import Settings

MARKER = "cache-backlog-"
REQUEST_OVERHEAD_BYTES = 600
MERCHANTS_AT_ONCE = 200
Entry = tuple[Layout, SentFeatures]


def cost(entries: list[Entry]) -> int:
    return sum(len(request.sent.values) + REQUEST_OVERHEAD_BYTES for _, request in entries)


class Backlog:
    """`lost` says that some could not be kept, here or by a process that has ended.

    A file in the data folder outlives this process to say so.
    """

    def __init__(self, settings: Settings) -> None:
        self._by_merchant: dict[str, list[Entry]] = {}
        self._room = settings.memory_cache_mib * 2**20
        self._marker = settings.data_dir / f"{MARKER}{uuid4().hex}"
        self._markers = set(settings.data_dir.glob(f"{MARKER}*"))
        self.lost = bool(self._markers)

    def add(self, layout: Layout, request: SentFeatures) -> None:
        if self._marker not in self._markers:
            self._markers.add(self._marker)
            with suppress(OSError):
                self._marker.touch()
        earlier = self._by_merchant.get(request.merchant_id, [])
        if request.sent.named is None and all(r.as_of <= request.as_of for _, r in earlier):
            self.forget(request.merchant_id)
        if self._room < 0:
            self.lost = True
        else:
            self._by_merchant.setdefault(request.merchant_id, []).append((layout, request))
            self._room -= cost([(layout, request)])

    def forget(self, merchant_id: str) -> None:
        self._room += cost(self._by_merchant.pop(merchant_id, []))

    def batches(self) -> Iterator[tuple[Layout, list[SentFeatures]]]:
        """Until none is left. The caller adds a batch again if it cannot write it."""
        while self._by_merchant:
            layout, requests = next(iter(self._by_merchant.values()))[0][0], []
            for merchant_id in list(islice(self._by_merchant, MERCHANTS_AT_ONCE)):
                entries = self._by_merchant[merchant_id]
                self.forget(merchant_id)
                for own_layout, request in entries:
                    if own_layout is layout:
                        requests.append(request)
                    else:
                        self.add(own_layout, request)
            yield layout, requests

    def settle(self) -> None:
        """The cache has everything, or knows what it lacks."""
        while self._markers:
            self._markers.pop().unlink(missing_ok=True)
