"""Packed values in this process."""

from collections import OrderedDict, defaultdict
from collections.abc import Sequence

from periscore.cache.packing import HEADER
from periscore.cache.store import ANY_OLDER, Swap, Work

ENTRY_OVERHEAD_BYTES = 200


def cost(key: str, value: bytes) -> int:
    return len(key) + len(value) + ENTRY_OVERHEAD_BYTES if value else 0


class MemoryStore:
    """When it is full it forgets what has the shortest life, and of that the oldest."""

    def __init__(self, max_bytes: int) -> None:
        self._by_life: dict[int, OrderedDict[str, bytes]] = defaultdict(OrderedDict)
        self._room = max_bytes

    async def open(self, *, lost: bool) -> float:
        return 0.0

    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        return [self._swap(*swap) for swap in swaps]

    def _swap(self, key: str, expected: bytes, new: bytes, seconds: int) -> bytes | int:
        values = self._by_life[seconds]
        current = values.get(key, b"")
        if expected == ANY_OLDER:
            tag, time = HEADER.unpack_from(new)
            current_tag, current_time = HEADER.unpack_from(current or new)
            write = tag == current_tag and current_time <= time
        else:
            write = bool(new) and current == expected
        if not write:
            return current
        values[key] = new
        values.move_to_end(key)
        self._room -= cost(key, new) - cost(key, current)
        while self._room < 0:
            shortest = min(life for life, kept in self._by_life.items() if kept)
            self._room += cost(*self._by_life[shortest].popitem(last=False))
        return 1

    async def delete(self, key: str) -> None:
        for values in self._by_life.values():
            self._room += cost(key, values.pop(key, b""))

    async def close(self) -> None:
        self._by_life.clear()
