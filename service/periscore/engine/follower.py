"""Following the keys, the rollout and the rules that are in the database, and outlasting its absence."""

import asyncio
import logging
from functools import partial

from periscore.access.keyring import Keyring
from periscore.cache.packing import Layout
from periscore.database.engine import Database, DatabaseUnavailableError
from periscore.engine.live import Live, NoModelError
from periscore.engine.snapshot import Snapshot, SnapshotFile
from periscore.inference.bundle import BundleError
from periscore.inference.scorer import Scorer
from periscore.registry.loaded import LoadedModels
from periscore.rules.matching import Matcher
from periscore.settings import Settings

log = logging.getLogger(__name__)


class Follower:
    """`live` is None until a model has been promoted."""

    def __init__(self, settings: Settings, database: Database, models: LoadedModels) -> None:
        self._database, self._models = database, models
        self._deadline = settings.database_timeout_seconds
        self._file = SnapshotFile(settings)
        self._snapshot: Snapshot | None = None
        self._turn = asyncio.Lock()
        self.keyring = Keyring(settings, self._refresh_if_reachable)
        self.live: Live | None = None
        self.database_reachable = False

    def require_live(self) -> Live:
        if self.live is None:
            raise NoModelError
        return self.live

    async def start(self) -> None:
        try:
            await self.refresh()
        except DatabaseUnavailableError:
            if (snapshot := self._file.load()) is None:
                raise
            await self._adopt(snapshot)

    async def refresh(self) -> None:
        async with self._turn:
            try:
                read = partial(Snapshot.read, last=self._snapshot)
                snapshot = await self._database.read(read, self._deadline)
            except DatabaseUnavailableError:
                self.database_reachable = False
                raise
            self.database_reachable = True
            if snapshot != self._snapshot:
                await self._adopt(snapshot)
            self._file.save(snapshot)

    async def _refresh_if_reachable(self) -> None:
        if self.database_reachable:
            await self.refresh()

    async def _adopt(self, snapshot: Snapshot) -> None:
        self.keyring.replace(snapshot.keys)
        rollout = snapshot.rollout
        # The new model is loaded and checked before the old one goes, so no request waits or fails.
        scorer = await self._load(rollout.live) or (self.live.scorer if self.live else None)
        if scorer:
            shadow = await self._load(rollout.shadow if rollout.shadow != scorer.id else None)
            self.live = Live(
                scorer=scorer,
                layout=Layout(scorer.columns),
                fpr=rollout.fpr_of(scorer.manifest),
                tolerated=frozenset([*snapshot.columns, *scorer.manifest.training.columns]),
                shadow=shadow,
                rules=Matcher(snapshot.rules, scorer.columns),
            )
            log.info("Serving", extra={"model": scorer.id, "fpr": self.live.fpr})
        self._snapshot = snapshot

    async def _load(self, model_id: str | None) -> Scorer | None:
        try:
            return await self._models.get(model_id) if model_id else None
        except BundleError as error:
            log.error("A model does not load", extra={"reason": str(error)})
        except DatabaseUnavailableError:
            if self.database_reachable:
                raise  # the next round tries again
        return None
