"""What revision 0001 counted still shows after the migration."""

from datetime import timedelta

import numpy as np
import pytest
from alembic import command
from sqlalchemy import MetaData, insert

from periscore.changes import store as changes
from periscore.clock import now
from periscore.database.engine import Database, database_url
from periscore.database.migrate import alembic_config, migrate
from periscore.inference.histograms import BINS, MISSING
from periscore.inference.scorer import Scorer
from periscore.monitoring.comparison import compare
from periscore.monitoring.overview import overview
from periscore.registry import store
from tests.support.rows import record
from tests.support.traffic import days_ago, plain_bundle

LIVE, SHADOW = plain_bundle("x"), plain_bundle("y")


def released_rows():
    at, day = now() - timedelta(days=1), days_ago(1)
    bins = np.zeros((3, BINS), "<i8")
    bins[0, 0], bins[1, [0, MISSING]], bins[2, :10] = 400, (300, 100), 40
    tally = {"day": day, "model": LIVE.id, "scored": 400, "flagged": 9, "unassessed": 0}
    model = {"columns": [], "added_at": at}
    change = {"at": at, "actor": "ana", "live": LIVE.id, "fpr": None, "earlier": []}
    counts = {"scored": 203, "total": 680, "both": 1, "only_live": 0, "only_shadow": 4}
    return {
        "models": [
            model | {"id": b.id, "manifest": b.manifest_json, "graph": b.graph}
            for b in (LIVE, SHADOW)
        ],
        "rollouts": [
            change | {"action": "promote", "shadow": None},
            change | {"action": "shadow", "shadow": SHADOW.id},
        ],
        "daily_scores": [
            {"merchant_id": f"m{i}", "day": days_ago(age), "score": 1, "chance": 0.01}
            | {"flagged": i < age}
            for i in range(50)
            for age in (1, 2)
        ],
        "traffic": [tally | {"writer": w, "promised": 4, "bins": bins.tobytes()} for w in "ab"],
        "decisions": [vars(record("m0", at, id="d", model=LIVE.id))],
        "shadow_counts": [counts | {"shadow": SHADOW.id, "live": LIVE.id}],
        "shadow_scores": [{"shadow": SHADOW.id, "decision_id": "d", "flagged": True, "at": at}],
    }


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
def test_rates_drift_the_shadow_and_the_changes_are_carried_over(database_settings):
    with (
        Database(database_url(database_settings)) as database,
        database.transaction() as connection,
    ):
        command.upgrade(alembic_config(connection), "0001")
        (schema := MetaData()).reflect(connection)
        for name, rows in released_rows().items():
            table = schema.tables[name]
            connection.execute(
                insert(table), [{k: v for k, v in row.items() if k in table.c} for row in rows]
            )
        models, rollout = store.listing(connection)
        assert ({model.id for model in models}, rollout.live) == ({LIVE.id, SHADOW.id}, LIVE.id)
        migrate(connection)
        view = overview(connection, database_settings, Scorer(LIVE), 7)
        assert (view.traffic.flag_rate, view.traffic.promised_rate) == pytest.approx((0.03, 0.01))
        assert (view.alert_rate.alerted, view.alert_rate.honest) == (2, 50)
        assert [drift.missing for drift in view.drift.features] == [0, 0.25]
        assert (view.drift.rows, view.drift.score.psi) == (800, pytest.approx(0))
        found = compare(connection, rollout.id)
        assert (found.total, found.shadow.overlap.value) == pytest.approx((680, 0.2))
        logged, _ = changes.page(connection, changes.Filters())
        assert [change.action for change in logged] == ["shadowed", "promoted"]
