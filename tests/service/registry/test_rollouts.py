"""Changes to what is served, in the database and through the commands."""

import re

import pytest
from sqlalchemy import update

from periscore.changes import store as changes
from periscore.database.tables.registry import models
from periscore.errors import ConflictError, PeriscoreError
from periscore.registry import rollouts, store
from periscore.registry.rollout import Rate
from tests.support.service import cli
from tests.support.traffic import CURVE, ON_SQLITE, plain_bundle

A, B, C = (plain_bundle(fpr=fpr) for fpr in (0.005, 0.01, 0.02))
DAILY = plain_bundle(fpr=0.001, alert_curve=CURVE)
STEEPER = CURVE.model_copy(update={"fpr": [0.00001, 0.0001, 0.001]})
PER_MERCHANT = plain_bundle(fpr=0.00001, alert_rate=0.002, alert_curve=STEEPER)


def promote(connection, *bundles, **options):
    for bundle in bundles:
        store.add(connection, bundle)
        rollouts.promote(connection, bundle.id, "ana", **options)


def in_force(connection):
    rollout = store.rollout(connection)
    return rollout.live, pytest.approx(rollout.fpr_of(store.manifest(connection, rollout.live)))


def log(connection):
    return [change.action for change in changes.page(connection, changes.Filters())[0]][::-1]


@ON_SQLITE
def test_a_promotion_and_a_rollback_keep_the_rate_in_force_unless_told_otherwise(connection):
    promote(connection, A, B)
    assert in_force(connection) == (B.id, 0.005)
    promote(connection, C, rate=Rate())
    assert in_force(connection) == (C.id, 0.02)
    rollouts.set_rate(connection, Rate(0.03), "ana")
    rollouts.roll_back(connection, "ana")
    assert in_force(connection) == (B.id, 0.03)
    assert log(connection) == ["promoted"] * 3 + ["changed", "rolled back"]


@pytest.mark.parametrize(
    ("old", "new", "fpr"),
    [
        (DAILY, PER_MERCHANT, 0.0001),
        (PER_MERCHANT, DAILY, 0.0001),
        (A, PER_MERCHANT, 0.00001),
        (PER_MERCHANT, A, 0.005),
        (A, DAILY, 0.005),
    ],
)
def test_with_a_promise_per_merchant_only_the_alert_rate_carries_over(old, new, fpr):
    assert Rate().carried(old.manifest, new.manifest).fpr_of(new.manifest) == pytest.approx(fpr)


def test_every_change_is_safe_to_repeat(connection):
    promote(connection, A, B)
    for _ in range(2):
        promote(connection, C, replaces=B.id)
    for _ in range(2):
        rollouts.roll_back(connection, "ana", to=B.id, replaces=C.id)
    for shadow, replaces in [(A.id, rollouts.NO_MODEL)] * 2 + [(None, A.id)] * 2:
        rollouts.shadow(connection, shadow, "ana", replaces=replaces)
    seen = store.rollout(connection).id
    for _ in range(2):
        rollouts.set_rate(connection, Rate(0.03), "ana", seen=seen)
    assert in_force(connection) == (B.id, 0.03)
    assert log(connection)[3:] == ["rolled back", "shadowed", "stopped", "changed"]


@ON_SQLITE
def test_a_change_that_expects_something_else_is_refused(connection):
    promote(connection, A, B)
    store.add(connection, C)
    rollouts.shadow(connection, C.id, "ana")
    before = store.rollout(connection)
    for stale in (
        lambda: rollouts.promote(connection, C.id, "bo", replaces=A.id),
        lambda: rollouts.roll_back(connection, "bo", to=C.id),
        lambda: rollouts.roll_back(connection, "bo", to=A.id, replaces=C.id),
        lambda: rollouts.shadow(connection, None, "bo", replaces=A.id),
        lambda: rollouts.shadow(connection, A.id, "bo", replaces=rollouts.NO_MODEL),
        lambda: rollouts.set_rate(connection, Rate(0.03), "bo", seen=before.id - 1),
    ):
        with pytest.raises(ConflictError, match="Nothing was changed"):
            stale()
    assert store.rollout(connection) == before


@pytest.mark.parametrize("promoted_first", [False, True])
@ON_SQLITE
def test_serve_makes_its_model_live_once(connection, promoted_first):
    promote(connection, *[A] * promoted_first)
    rollouts.serve(connection, A)
    promote(connection, B)
    rollouts.serve(connection, A)
    assert in_force(connection) == (B.id, 0.005)
    rollouts.roll_back(connection, "ana")
    assert store.rollout(connection).earlier == []
    rollouts.serve(connection, C)
    assert in_force(connection) == (C.id, 0.02)
    rollouts.set_rate(connection, Rate(0.03), "ana")
    rollouts.serve(connection, A)
    assert in_force(connection) == (A.id, 0.03)


@ON_SQLITE
def test_a_model_that_does_not_load_and_a_rate_that_cannot_be_kept_are_refused(connection):
    promote(connection, A, DAILY)
    connection.execute(update(models).where(models.c.id == A.id), {"graph": b"rot"})
    for change, message in (
        (lambda: rollouts.promote(connection, A.id, "ana"), "checksum"),
        (lambda: rollouts.roll_back(connection, "ana"), "checksum"),
        (lambda: rollouts.shadow(connection, DAILY.id, "ana"), "cannot be the shadow"),
        (lambda: rollouts.set_rate(connection, Rate(0.0), "ana"), "above 0"),
        (lambda: rollouts.set_rate(connection, Rate(alert_rate=0.5), "ana"), "at most 20%"),
        (lambda: promote(connection, B, rate=Rate(alert_rate=0.02)), "cannot tell its alert rate"),
    ):
        with pytest.raises(PeriscoreError, match=message):
            change()


def test_the_commands_take_names_and_say_what_is_in_force(tmp_path):
    def models_command(*arguments, **options):
        return cli("models", *arguments, data_dir=tmp_path / "data", **options).strip()

    for bundle, folder in ((A, "march"), (B, "model"), (C, "next/model")):
        (tmp_path / folder).parent.mkdir(exist_ok=True)
        bundle.write(tmp_path / folder)
        assert models_command("add", tmp_path / folder, "--promote") == bundle.id
    assert f"{B.id} or {C.id}" in models_command("promote", "model", ok=False)
    models_command("add", tmp_path / "model", "--name", "april")
    assert re.search(rf"{B.id} .* april\n{C.id} +live .* model", models_command("list"))
    for _ in range(2):
        assert models_command("rollback", "april") == f"{B.id} is live"
    assert "found april" in models_command("promote", C.id, "--from", "march", ok=False)
    assert "only one" in models_command("promote", C.id, "--fpr", 0.1, "--own-rate", ok=False)
    models_command("shadow", C.id)
    assert "Nothing was changed" in models_command("shadow", "march", "--off", ok=False)
    assert models_command("shadow", "--off") == "There is no shadow now"
    assert models_command("rollback") == f"{A.id} is live"
    assert "none to roll back to" in models_command("rollback", ok=False)
    assert "no model 'may'" in models_command("promote", "may", ok=False)
