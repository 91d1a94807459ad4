"""What a route can ask for. The worker puts each part in the lifespan's state, under its name."""

from typing import Annotated, Any

from fastapi import Depends, Request

from periscore.alerts.policy import AlertPolicy
from periscore.cache.feature_cache import FeatureCache
from periscore.database.engine import Database
from periscore.engine.engine import Engine
from periscore.engine.explainer import Explainer
from periscore.engine.follower import Follower
from periscore.engine.live import Live
from periscore.health import Health
from periscore.monitoring.metrics import Counters
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings
from periscore.transactions.service import Ledger


def part(name: str) -> Any:
    async def get(request: Request) -> Any:
        return getattr(request.state, name)

    return Depends(get)


async def live_model(request: Request) -> Live:
    follower: Follower = request.state.follower
    return follower.require_live()


AppSettings = Annotated[Settings, part("settings")]
AppCounters = Annotated[Counters, part("counters")]
AppDatabase = Annotated[Database, part("database")]
AppPolicy = Annotated[AlertPolicy, part("policy")]
AppModels = Annotated[LoadedModels, part("models")]
AppFollower = Annotated[Follower, part("follower")]
AppCache = Annotated[FeatureCache, part("cache")]
AppEngine = Annotated[Engine, part("engine")]
AppExplainer = Annotated[Explainer, part("explainer")]
AppHealth = Annotated[Health, part("health")]
AppLedger = Annotated[Ledger, part("ledger")]
# 503 while there is none. A route that can do without reads `AppFollower.live`.
LiveModel = Annotated[Live, Depends(live_model)]
