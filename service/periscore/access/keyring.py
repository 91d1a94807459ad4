"""The API keys that a worker accepts, held in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from periscore.access.principal import Principal, Scope, digest
from periscore.errors import PeriscoreError
from periscore.settings import Settings

# An unknown key is looked up at once, but a flood of them makes at most this many reads a second.
LOOKUPS_A_SECOND = 10
LOOKUP_PATIENCE_SECONDS = 1


class Keyring:
    """`refresh` reads the database again, and so leads to `replace`."""

    def __init__(self, settings: Settings, refresh: Callable[[], Awaitable[None]]) -> None:
        own = settings.api_key and digest(settings.api_key.get_secret_value().encode())
        self._own = {own: ("environment", [Scope.ADMIN])} if own else {}
        self._refresh = refresh
        self._principals: dict[str, Principal] = {}
        self._lookup: asyncio.Task[None] | None = None
        self._last_lookup = 0.0

    def replace(self, keys: Mapping[str, tuple[str, list[Scope]]]) -> None:
        self._principals = {
            hashed: Principal(f"key:{name}", frozenset(scopes))
            for hashed, (name, scopes) in {**keys, **self._own}.items()
        }

    def principal(self, key: bytes) -> Principal | None:
        return self._principals.get(digest(key))

    async def look_up(self, key: bytes) -> Principal | None:
        """A key that may be newer than the last refresh."""
        if self._lookup is None:
            self._lookup = asyncio.create_task(self._refresh_soon())
        await asyncio.wait([self._lookup], timeout=LOOKUP_PATIENCE_SECONDS)
        return self.principal(key)

    async def _refresh_soon(self) -> None:
        await asyncio.sleep(self._last_lookup + 1 / LOOKUPS_A_SECOND - time.monotonic())
        self._lookup, self._last_lookup = None, time.monotonic()
        with suppress(PeriscoreError):
            await self._refresh()
