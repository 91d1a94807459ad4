"""What is done once, before any worker starts."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from periscore.access import keys
from periscore.cache.feature_cache import FeatureCache
from periscore.database.engine import Database, DatabaseUnavailableError, database_url
from periscore.database.migrate import migrate, revision
from periscore.engine.snapshot import Snapshot, SnapshotFile
from periscore.errors import PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.scorer import Scorer
from periscore.registry import rollouts
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings

log = logging.getLogger(__name__)
MIGRATION_SECONDS = 3600


@dataclass
class Prepared:
    """`deferred_model` is one that could not be registered, as the database was away."""

    live: str | None = None
    given: str | None = None
    deferred_model: str | None = None
    first_key: str | None = None


def check_settings(settings: Settings, workers: int) -> None:
    if workers > 1 and not settings.redis_url:
        raise PeriscoreError(
            "--workers above 1 needs PERISCORE_REDIS_URL, so that they share a cache."
        )
    FeatureCache(settings)


def set_up(connection: Connection, bundle: Bundle | None) -> None:
    migrate(connection)
    if bundle:
        rollouts.serve(connection, bundle)


def prepare(settings: Settings, model: Path | None) -> Prepared:
    """Check the model, migrate, and leave on disk all that a worker needs to score."""
    bundle = Scorer(Bundle.read(model)).bundle if model else None
    prepared, file = Prepared(given=bundle.id if bundle else None), SnapshotFile(settings)
    with Database(database_url(settings)) as database:
        try:
            with database.transaction() as connection:
                set_up(connection, bundle)
                first_key = None if settings.api_key else keys.create_first(connection)
                snapshot = Snapshot.read(connection)
            prepared.first_key = first_key
        except DatabaseUnavailableError:
            if (saved := file.load()) is None:
                raise
            log.warning("The database is unavailable; starting from the last snapshot")
            snapshot, prepared.deferred_model = saved, prepared.given
            if bundle and bundle.id not in snapshot.models:
                snapshot.rollout.live = bundle.id
        file.save(snapshot)
        models = LoadedModels(settings, database)
        if bundle:
            models.keep(bundle)
        if live := snapshot.rollout.live:
            prepared.live = models.load(live).id
    return prepared


class StartWhenReachable:
    """The service may have started while the database was away, and so be unprepared."""

    def __init__(self, database: Database, models: LoadedModels, deferred: str | None) -> None:
        self._database, self._models, self._deferred = database, models, deferred
        self._done = False

    async def finish(self) -> None:
        if not self._done:
            await self._database.read(revision)  # gives up soon if the database is still away
            bundle = (await self._models.get(self._deferred)).bundle if self._deferred else None
            await self._database.write(partial(set_up, bundle=bundle), MIGRATION_SECONDS)
            self._done = True
