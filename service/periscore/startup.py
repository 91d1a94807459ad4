"""What is done once, before any worker starts."""

import logging
from dataclasses import dataclass
from pathlib import Path

from periscore.access import keys
from periscore.cache.merging import FeatureCache
from periscore.database.engine import Database, DatabaseUnavailableError, database_url
from periscore.database.migrate import migrate
from periscore.decisions import spool
from periscore.engine.follower import read_snapshot, save_snapshot, saved_snapshot, snapshot_path
from periscore.errors import PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.scorer import Scorer
from periscore.registry import store as registry
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings

log = logging.getLogger(__name__)


@dataclass
class Prepared:
    pinned: str | None
    first_key: str | None


def check_settings(settings: Settings, workers: int) -> None:
    if workers > 1 and not settings.redis_url:
        raise PeriscoreError(
            "--workers above 1 needs PERISCORE_REDIS_URL, so that they share a cache."
        )
    FeatureCache(settings)
    if settings.webhook_secret:
        from periscore.webhooks.sender import signer

        signer(settings.webhook_secret.get_secret_value())


def prepare(settings: Settings, model: Path | None) -> Prepared:
    """Check the model, migrate, and leave on disk all that a worker needs to score."""
    bundle = Scorer(Bundle.read(model)).bundle if model else None
    first_key = None
    with Database(database_url(settings)) as database, spool.Spool(settings.data_path(spool.FILE)):
        path = snapshot_path(settings, database)
        try:
            with database.transaction() as connection:
                migrate(connection)
                if bundle:
                    registry.add(connection, bundle)
                elif not registry.rollout(connection).live:
                    raise PeriscoreError(
                        "No model is live. Run `periscore serve MODEL`, or first "
                        "`periscore models add MODEL --promote`."
                    )
                if not settings.api_key:
                    first_key = keys.create_first(connection)
                snapshot = read_snapshot(connection)
                save_snapshot(path, snapshot)
        except DatabaseUnavailableError:
            if (saved := saved_snapshot(path)) is None:
                raise
            log.warning("The database is unavailable; starting from the last snapshot")
            snapshot, first_key = saved, None
        library = LoadedModels(settings, database)
        if bundle:
            library.keep(bundle)
        library.load(bundle.id if bundle else snapshot.rollout.live or "")
    return Prepared(bundle.id if bundle else None, first_key)
