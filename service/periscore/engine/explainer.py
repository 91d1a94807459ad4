"""Reasons, worked out away from the event loop."""

from typing import Any

import anyio

from periscore.inference.reasons import Reason, explain, with_text
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.registry.loaded import LoadedModels


class Explainer:
    """It takes one thread, however many ask."""

    def __init__(self, models: LoadedModels) -> None:
        self._models, self._limiter = models, anyio.CapacityLimiter(1)

    async def of_row(self, scorer: Scorer, row: Row) -> list[Reason]:
        return await anyio.to_thread.run_sync(explain, scorer, row, limiter=self._limiter)

    async def of_stored(self, decision: Any) -> list[Reason]:
        """For a row of `decisions`. One that has none is explained by the model that scored it."""
        scorer = await self._models.get(decision["model"])
        if decision["reasons"] is not None:
            return with_text(scorer, decision["reasons"], decision["features"])
        return await self.of_row(scorer, scorer.columns.bind_stored(decision["features"]))
