"""Loaded models by id, from the registry or from this machine's copy of it."""

from functools import lru_cache

import anyio

from periscore.database.engine import Database
from periscore.inference.bundle import Bundle, BundleError
from periscore.inference.scorer import Scorer
from periscore.registry import store
from periscore.settings import Settings

# The live model, the shadow, and two older ones whose alerts analysts still open.
LOADED_MODELS = 4


class LoadedModels:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._folder, self._database = settings.data_path("models"), database
        self._cached = lru_cache(LOADED_MODELS)(self._load)
        self._not_kept: set[str] = set()

    def keep(self, bundle: Bundle) -> None:
        """Copy a bundle to local disk, so that a restart needs no database."""
        try:
            bundle.write(self._folder / bundle.id)
        except OSError, BundleError:
            # Another worker may have won the race. Otherwise the disk is full, which must not
            # stop a rollout.
            self._not_kept.add(bundle.id)
        else:
            self._not_kept.discard(bundle.id)

    def load(self, model_id: str) -> Scorer:
        scorer = self._cached(model_id)
        if model_id in self._not_kept:
            self.keep(scorer.bundle)
        return scorer

    def _load(self, model_id: str) -> Scorer:
        try:
            scorer = Scorer(Bundle.read(self._folder / model_id))
        except BundleError:
            with self._database.transaction(write=False) as connection:
                scorer = Scorer(store.bundle(connection, model_id))
            self._not_kept.add(model_id)
        _ = scorer.responses  # built here, so that no request waits for it
        return scorer

    async def get(self, model_id: str) -> Scorer:
        return await anyio.to_thread.run_sync(self.load, model_id, abandon_on_cancel=True)
