"""Packed values in Redis."""

import time
from collections.abc import Sequence
from hashlib import sha1
from typing import Any

import hiredis
from redis.asyncio import ConnectionPool
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoPermissionError, NoScriptError, RedisError

from periscore.cache.store import CacheUnavailableError, ReopenError, Swap, Work
from periscore.errors import PeriscoreError

STATE_KEY = "periscore:state"
# Another run of the server, after a restart or a failover, may hold older values than it took.
OPEN = b"""
local run, loss = unpack(redis.call('HMGET', KEYS[1], 'run', 'loss'))
local flushed = not loss and ARGV[3] ~= ''
if ARGV[4] == '1' or flushed or (run and run ~= ARGV[1]) then loss = ARGV[2] end
redis.call('HSET', KEYS[1], 'run', ARGV[1], 'loss', loss or '0')
return loss or '0'
"""
SWAP = b"""
if redis.call('HGET', KEYS[1], 'loss') ~= ARGV[1] then return false end
local replies = {}
for i = 1, #KEYS - 1 do
  local key, expected, new = KEYS[i + 1], ARGV[3 * i - 1], ARGV[3 * i]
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
    redis.call('SET', key, new, 'EX', ARGV[3 * i + 1])
    replies[i] = 1
  end
end
return replies
"""
SWAP_DIGEST = sha1(SWAP, usedforsecurity=False).hexdigest()


class RedisStore:
    """One connection of its own: a batch is one command, so a pool would only add waiting."""

    def __init__(self, url: str) -> None:
        try:
            pool = ConnectionPool.from_url(url, socket_timeout=None, protocol=2)
            self._connection = pool.make_connection()  # type: ignore[no-untyped-call]
        except ValueError, TypeError, RedisError:
            reason = "must look like redis://host:6379/0 or rediss://host:6379/0"
            raise PeriscoreError(f"PERISCORE_REDIS_URL {reason}") from None
        self._run = self._last_loss = b""

    async def open(self, *, lost: bool) -> float:
        if not self._connection.is_connected:
            self._run = await self._run_id()
        arguments = (self._run, time.time(), self._last_loss, int(lost))
        self._last_loss = await self._call(("EVAL", OPEN, 1, STATE_KEY, *arguments))
        return float(self._last_loss)

    async def _run_id(self) -> bytes:
        try:
            info: bytes = await self._call(("INFO", "server"))
        except CacheUnavailableError as error:
            if not isinstance(error.__cause__, NoPermissionError):
                raise
            return b""
        return info.partition(b"run_id:")[2].partition(b"\r")[0]

    async def swap(self, swaps: Sequence[Swap], meanwhile: Work = None) -> list[bytes | int]:
        if not self._connection.is_connected:
            raise ReopenError
        arguments = (
            len(swaps) + 1,
            STATE_KEY,
            *[swap.key for swap in swaps],
            self._last_loss,
            *[value for swap in swaps for value in swap[1:]],
        )
        try:
            replies = await self._call(("EVALSHA", SWAP_DIGEST, *arguments), meanwhile)
        except NoScriptError:
            replies = await self._call(("EVAL", SWAP, *arguments))
        if replies is None:
            raise ReopenError
        return list(replies)

    async def delete(self, key: str) -> None:
        if not self._connection.is_connected:
            raise ReopenError
        await self._call(("DEL", key))

    async def _call(self, command: Any, meanwhile: Work = None) -> Any:
        """Whatever interrupts a call ends the connection, so its reply reaches no other request.

        After a failover, a new connection is also what finds the new primary.
        """
        was_connected = self._connection.is_connected
        try:
            await self._connection.send_packed_command(hiredis.pack_command(command), False)
            if meanwhile:
                meanwhile()
            return await self._connection.read_response()
        except NoScriptError:
            raise
        except BaseException as error:
            await self._connection.disconnect(nowait=True)
            if was_connected and isinstance(error, RedisConnectionError):
                raise ReopenError from error
            if isinstance(error, RedisError | OSError):
                raise CacheUnavailableError from error
            raise

    async def close(self) -> None:
        await self._connection.disconnect(nowait=True)
