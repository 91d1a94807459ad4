"""Changes to what is served. Each is recorded, and every worker follows within seconds.

A change that has been made already does nothing, so a retry is safe. One that says what it
`replaces` is refused if somebody has put something else there.
"""

from functools import partial

from sqlalchemy import Connection

from periscore.changes import store as changes
from periscore.errors import ConflictError, PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.manifest import Manifest
from periscore.inference.scorer import Scorer
from periscore.registry import store
from periscore.registry.rollout import Rate, Rollout

# What a change expects to replace when it expects no model to be there.
NO_MODEL = "none"


def promote(
    connection: Connection,
    model_id: str,
    actor: str,
    *,
    replaces: str | None = None,
    rate: Rate | None = None,
) -> None:
    """Without a `rate`, the one in force is kept."""
    manifest = loaded(connection, model_id)
    old = store.locked_rollout(connection)
    if old.live != model_id:
        expect(connection, "live model", replaces, old.live)
    if rate is None:
        rate = old.rate if old.live == model_id else rate_after(connection, old, manifest)
    else:
        rate.check(manifest)
    if (new := old.promoting(model_id).at(rate)) != old:
        record(connection, old, new, "promote", actor)


def serve(connection: Connection, bundle: Bundle) -> None:
    """`periscore serve MODEL` makes MODEL live once, so a restart undoes no later promotion.

    It works at its own rate, unless one has been set that is not the live model's own.
    """
    store.add(connection, bundle)
    old = store.locked_rollout(connection)
    if store.last_served(connection) == bundle.id:
        return
    kept = old.rate != Rate() and old.live != bundle.id
    rate = rate_after(connection, old, bundle.manifest) if kept else old.rate
    record(connection, old, old.promoting(bundle.id).at(rate), "serve", "serve")


def roll_back(
    connection: Connection, actor: str, *, to: str | None = None, replaces: str | None = None
) -> None:
    """With neither `to` nor `replaces`, each call goes back one more model."""
    old = store.locked_rollout(connection)
    if to and to == old.live:
        return
    expect(connection, "live model", replaces, old.live)
    if not old.earlier:
        raise PeriscoreError("No model was live before this one, so there is none to roll back to.")
    expect(connection, "model before the live one", to, old.earlier[-1])
    rate = rate_after(connection, old, loaded(connection, old.earlier[-1]))
    record(connection, old, old.rolling_back().at(rate), "rollback", actor)


def shadow(
    connection: Connection, model_id: str | None, actor: str, *, replaces: str | None = None
) -> None:
    """A `model_id` of None stops the shadow."""
    if model_id:
        loaded(connection, model_id)
    old = store.locked_rollout(connection)
    if model_id and model_id == old.live:
        title = store.title(connection, model_id)
        raise PeriscoreError(f"Model {title} is live, so it cannot be the shadow.")
    if old.shadow != model_id:
        expect(connection, "shadow", replaces, old.shadow)
        record(connection, old, old.model_copy(update={"shadow": model_id}), "shadow", actor)


def set_rate(connection: Connection, rate: Rate, actor: str, *, seen: int | None = None) -> None:
    """`seen` is the id of the rollout that the rate was chosen for."""
    old = store.locked_rollout(connection)
    if old.live is None:
        raise PeriscoreError("No model is live yet, so there is no rate to set.")
    if old.rate == rate:
        return
    if seen not in (None, old.id):
        raise ConflictError(
            f"Nothing was changed, because someone made a change first. "
            f"{in_force(connection, old)} Reload the page."
        )
    rate.check(store.manifest(connection, old.live))
    record(connection, old, old.at(rate), "threshold", actor)


def rate_after(connection: Connection, rollout: Rollout, manifest: Manifest) -> Rate:
    """The rate that this model would work at if it were promoted now."""
    if rollout.live is None:
        return rollout.rate
    return rollout.rate.carried(store.manifest(connection, rollout.live), manifest)


def in_force(connection: Connection, rollout: Rollout) -> str:
    if rollout.live is None:
        return "No model is live."
    rate = rollout.rate.of(store.manifest(connection, rollout.live))
    return f"Model {store.title(connection, rollout.live)} is live, and flags {rate}."


def loaded(connection: Connection, model_id: str) -> Manifest:
    """Refuses a model that does not run."""
    return Scorer(store.bundle(connection, model_id)).manifest


def expect(connection: Connection, place: str, expected: str | None, found: str | None) -> None:
    if expected not in (None, found or NO_MODEL):
        wanted = store.title(connection, None if expected == NO_MODEL else expected)
        raise ConflictError(
            f"Nothing was changed: this expected {wanted} as the {place}, "
            f"and found {store.title(connection, found)}."
        )


def record(connection: Connection, old: Rollout, new: Rollout, action: str, actor: str) -> None:
    store.record(connection, new, action, actor)
    log = partial(changes.add, connection, actor)
    if new.live != old.live:
        verb = "rolled back" if action == "rollback" else "promoted"
        before = f" It replaces {store.title(connection, old.live)}." if old.live else ""
        log("model", verb, new.live, in_force(connection, new) + before)
    elif new.rate != old.rate:
        before = f" Before: {old.rate.of(store.manifest(connection, str(old.live)))}."
        log("threshold", "changed", new.live, in_force(connection, new) + before)
    elif new.shadow and new.shadow != old.shadow:
        log(
            "model", "shadowed", new.shadow, f"{store.title(connection, new.shadow)} is the shadow."
        )
    elif new.shadow != old.shadow:
        log(
            "model",
            "stopped",
            old.shadow,
            f"{store.title(connection, old.shadow)} is no shadow now.",
        )
