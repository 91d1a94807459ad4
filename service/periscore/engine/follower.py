"""Following the keys and the rollout that are in the database, and outlasting its absence."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from periscore.access import keys
from periscore.access.principal import Principal, Scope, digest
from periscore.cache.packing import Layout
from periscore.database.engine import Database, DatabaseUnavailableError
from periscore.database.migrate import migrate
from periscore.errors import PeriscoreError
from periscore.files import replacing
from periscore.inference.bundle import BundleError
from periscore.inference.scorer import Scorer
from periscore.registry import store as registry
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings

log = logging.getLogger(__name__)

# An unknown key is looked up at once, but a flood of them makes at most this many reads a second.
LOOKUPS_A_SECOND = 10
LOOKUP_PATIENCE_SECONDS = 1


class Snapshot(BaseModel):
    """What a worker needs from the database. A copy on disk lets it restart during an outage."""

    keys: dict[str, tuple[str, list[Scope]]]
    rollout: registry.Rollout
    models: list[str]
    columns: list[str]


@dataclass(frozen=True, slots=True)
class Live:
    """What requests are scored with. `tolerated` names are ignored, not taken for typing errors."""

    scorer: Scorer
    layout: Layout
    fpr: float
    tolerated: frozenset[str]
    shadow: Scorer | None = None
    shadow_fpr: float = 0.0


def snapshot_path(settings: Settings, database: Database) -> Path:
    """Named for the database, so that one system's keys never open another."""
    url = database.url
    place = f"{url.host or url.query.get('host')}:{url.port}/{url.database}"
    return settings.data_path(f"snapshot-{sha256(place.encode()).hexdigest()[:12]}.json")


def saved_snapshot(path: Path) -> Snapshot | None:
    try:
        return Snapshot.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def save_snapshot(path: Path, snapshot: Snapshot) -> None:
    with replacing(path) as draft:
        draft.write_text(snapshot.model_dump_json(), "utf-8")


def read_snapshot(connection: Connection, last: Snapshot | None = None) -> Snapshot:
    models = registry.ids(connection)
    return Snapshot(
        keys=keys.active(connection),
        rollout=registry.rollout(connection),
        models=models,
        columns=last.columns
        if last and last.models == models
        else registry.column_names(connection),
    )


class Follower:
    """`pinned` is a model to serve whatever the registry says."""

    live: Live

    def __init__(
        self, settings: Settings, database: Database, library: LoadedModels, pinned: str | None
    ) -> None:
        self._settings, self._database, self._library = settings, database, library
        self.pinned, self._path = pinned, snapshot_path(settings, database)
        self._snapshot: Snapshot | None = None
        self._keys: dict[str, Principal] = {}
        self._lookup: asyncio.Task[None] | None = None
        self._last_lookup = 0.0
        self._turn = asyncio.Lock()
        self._migrated = False
        self.database_up = False

    async def start(self) -> None:
        try:
            await self.refresh()
        except DatabaseUnavailableError:
            if (snapshot := saved_snapshot(self._path)) is None:
                raise
            await self._adopt(snapshot)

    async def refresh(self) -> None:
        async with self._turn:
            deadline = self._settings.database_timeout_seconds
            try:
                if not self._migrated:
                    await self._database.write(self._prepare, deadline)
                    self._migrated = True
                last = self._snapshot
                snapshot = await self._database.read(lambda c: read_snapshot(c, last), deadline)
            except DatabaseUnavailableError:
                self.database_up = False
                raise
            self.database_up = True
            if snapshot != self._snapshot:
                await self._adopt(snapshot)
                with suppress(OSError):  # a full disk must not stop a key's revocation
                    save_snapshot(self._path, snapshot)

    def _prepare(self, connection: Connection) -> None:
        """The service may have started while the database was away."""
        migrate(connection)
        if self.pinned:
            registry.add(connection, self._library.load(self.pinned).bundle)

    async def _adopt(self, snapshot: Snapshot) -> None:
        known = dict(snapshot.keys)
        if own := self._settings.api_key:
            known[digest(own.get_secret_value().encode())] = "environment", [Scope.ADMIN]
        self._keys = {
            hashed: Principal(f"key:{name}", frozenset(scopes))
            for hashed, (name, scopes) in known.items()
        }
        rollout = snapshot.rollout
        # The new model is loaded and checked before the old one goes, so no request waits or fails.
        scorer = await self._load(self.pinned or rollout.live)
        if scorer is None and self._snapshot is None:
            raise PeriscoreError("The model to serve does not load.")
        scorer = scorer or self.live.scorer
        shadow = await self._load(rollout.shadow if rollout.shadow != scorer.id else None)
        self.live = Live(
            scorer=scorer,
            layout=Layout(scorer.columns),
            fpr=rollout.fpr or scorer.manifest.fpr,
            tolerated=frozenset([*snapshot.columns, *scorer.manifest.training.columns]),
            shadow=shadow,
            shadow_fpr=rollout.fpr or (shadow or scorer).manifest.fpr,
        )
        self._snapshot = snapshot
        log.info("Serving", extra={"model": scorer.id, "fpr": self.live.fpr})

    async def _load(self, model_id: str | None) -> Scorer | None:
        try:
            return await self._library.get(model_id) if model_id else None
        except BundleError as error:
            log.error("A model does not load", extra={"reason": str(error)})
        except DatabaseUnavailableError:
            if self._snapshot is not None:
                raise  # the next round tries again
        return None

    def principal(self, key: bytes) -> Principal | None:
        return self._keys.get(digest(key))

    async def look_up(self, key: bytes) -> Principal | None:
        """A key that may be newer than the last refresh."""
        if self.database_up:
            if self._lookup is None:
                self._lookup = asyncio.create_task(self._refresh_soon())
            await asyncio.wait([self._lookup], timeout=LOOKUP_PATIENCE_SECONDS)
        return self.principal(key)

    async def _refresh_soon(self) -> None:
        await asyncio.sleep(self._last_lookup + 1 / LOOKUPS_A_SECOND - time.monotonic())
        self._lookup, self._last_lookup = None, time.monotonic()
        with suppress(PeriscoreError):
            await self.refresh()
