"""Where packed values live: Redis, or this process.

Both offer one operation, a batch of compare-and-swaps, so that merging is written once.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from hashlib import sha1
from typing import Any, NamedTuple, Protocol

import hiredis
from redis.asyncio import ConnectionPool
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoScriptError, RedisError

from periscore.cache.packing import HEADER
from periscore.errors import PeriscoreError

Work = Callable[[], None] | None

# As `expected`: replace any value that has the same layout and nothing newer.
ANY_OLDER = b"*"

SWAP = b"""
local replies = {}
for i, key in ipairs(KEYS) do
  local expected, new = ARGV[2 * i], ARGV[2 * i + 1]
  local write = false
  if expected == '*' then
    local head = redis.call('GETRANGE', key, 0, 15)
    write = head == '' or (head:sub(1, 8) == new:sub(1, 8)
      and struct.unpack('>d', head, 9) <= struct.unpack('>d', new, 9))
  end
  if not write then
    replies[i] = redis.call('GET', key) or ''
    write = new ~= '' and replies[i] == expected
  end
  if write then
    redis.call('SET', key, new, 'EX', ARGV[1])
    replies[i] = 1
  end
end
return replies
"""
SWAP_DIGEST = sha1(SWAP, usedforsecurity=False).hexdigest()


class CacheUnavailableError(Exception):
    """The cache did not answer."""


class Swap(NamedTuple):
    """Store `new` if the merchant's value is `expected`. Empty bytes stand for no value."""

    merchant_id: str
    expected: bytes
    new: bytes


class Store(Protocol):
    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        """For each swap: 1 if it was written, else the value that is there. One call at a time.

        A store that waits for its answer may call `meanwhile` first.
        """

    async def close(self) -> None: ...


class RedisStore:
    """One connection of its own: a batch is one command, so a pool would only add waiting."""

    def __init__(self, url: str, expiry_seconds: int) -> None:
        try:
            pool = ConnectionPool.from_url(url, socket_timeout=None, protocol=2)
            self._connection = pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, RedisError):
            reason = "must look like redis://host:6379/0 or rediss://host:6379/0"
            raise PeriscoreError(f"PERISCORE_REDIS_URL {reason}") from None
        self._expiry = expiry_seconds

    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        arguments: tuple[str | bytes | int, ...] = (
            len(swaps),
            *["periscore:features:" + swap.merchant_id for swap in swaps],
            self._expiry,
            *[value for swap in swaps for value in swap[1:]],
        )
        try:
            try:
                return await self._call(("EVALSHA", SWAP_DIGEST, *arguments), meanwhile)
            except (NoScriptError, RedisConnectionError):  # Redis has restarted
                return await self._call(("EVAL", SWAP, *arguments))
        except (RedisError, OSError) as error:
            raise CacheUnavailableError from error

    async def _call(self, command: Any, meanwhile: Work = None) -> list[bytes | int]:
        await self._connection.send_packed_command(hiredis.pack_command(command), False)
        if meanwhile:
            meanwhile()
        replies: list[bytes | int] = await self._connection.read_response()
        return replies

    async def close(self) -> None:
        await self._connection.disconnect(nowait=True)


class MemoryStore:
    """Forgets the merchants that were written longest ago when it is full."""

    def __init__(self, max_bytes: int) -> None:
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._room = max_bytes

    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        return [self._swap(*swap) for swap in swaps]

    def _swap(self, merchant_id: str, expected: bytes, new: bytes) -> bytes | int:
        current = self._values.get(merchant_id, b"")
        if expected == ANY_OLDER:
            tag, time = HEADER.unpack_from(new)
            current_tag, current_time = HEADER.unpack_from(current or new)
            write = tag == current_tag and current_time <= time
        else:
            write = bool(new) and current == expected
        if not write:
            return current
        self._values[merchant_id] = new
        self._values.move_to_end(merchant_id)
        self._room -= self._cost(merchant_id, new) - self._cost(merchant_id, current)
        while self._room < 0:
            self._room += self._cost(*self._values.popitem(last=False))
        return 1

    @staticmethod
    def _cost(merchant_id: str, value: bytes) -> int:
        overhead = 200
        return len(merchant_id) + len(value) + overhead if value else 0

    async def close(self) -> None:
        self._values.clear()
