"""Changes to what is served. Each is recorded, and every worker follows within seconds."""

from sqlalchemy import Connection

from periscore.errors import PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.manifest import MAX_FPR
from periscore.inference.scorer import Scorer
from periscore.registry import store


def check_loads(connection: Connection, model_id: str) -> None:
    Scorer(store.bundle(connection, model_id))


def promote(connection: Connection, model_id: str, actor: str) -> None:
    check_loads(connection, model_id)
    rollout = store.locked_rollout(connection)
    if rollout.live != model_id:
        rollout.earlier += [rollout.live] if rollout.live else []
        rollout.live = model_id
        rollout.shadow = None if rollout.shadow == model_id else rollout.shadow
        store.record(connection, rollout, "promote", actor)


def serve(connection: Connection, bundle: Bundle) -> None:
    """`periscore serve MODEL` makes MODEL live once, so a restart undoes no later promotion."""
    store.add(connection, bundle)
    rollout = store.locked_rollout(connection)
    if store.last_served(connection) != bundle.id:
        rollout.earlier += [rollout.live] if rollout.live not in (None, bundle.id) else []
        rollout.live = bundle.id
        rollout.shadow = None if rollout.shadow == bundle.id else rollout.shadow
        store.record(connection, rollout, "serve", "serve")


def roll_back(connection: Connection, actor: str) -> str:
    rollout = store.locked_rollout(connection)
    if not rollout.earlier:
        raise PeriscoreError("No model was live before this one, so there is none to roll back to.")
    rollout.live = rollout.earlier.pop()
    check_loads(connection, rollout.live)
    rollout.shadow = None if rollout.shadow == rollout.live else rollout.shadow
    store.record(connection, rollout, "rollback", actor)
    return rollout.live


def shadow(connection: Connection, model_id: str | None, actor: str) -> None:
    rollout = store.locked_rollout(connection)
    if model_id:
        check_loads(connection, model_id)
        if model_id == rollout.live:
            raise PeriscoreError(f"Model {model_id} is live, so it cannot be the shadow.")
    rollout.shadow = model_id
    store.record(connection, rollout, "shadow", actor)


def set_fpr(connection: Connection, fpr: float | None, actor: str) -> None:
    """Set the false-positive rate of whichever model is live, or go back to its own."""
    if fpr is not None and not 0 < fpr <= MAX_FPR:
        raise PeriscoreError(f"The false-positive rate must be above 0 and at most {MAX_FPR:.0%}.")
    rollout = store.locked_rollout(connection)
    rollout.fpr = fpr
    store.record(connection, rollout, "threshold", actor)
