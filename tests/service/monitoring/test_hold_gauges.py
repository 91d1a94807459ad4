from tests.support.rows import FRAUD
from tests.support.service import App


def test_holds_are_counted_until_the_merchant_is_a_confirmed_fraud(bundle, tmp_path):
    with App(tmp_path, bundle) as app:
        app.score(FRAUD, "m")
        app.http.post("/merchants/m/hold", json={"note": "Asked for invoices."})
        assert (app.metric("holds"), app.metric("oldest_hold_seconds") > 0) == (1, True)
        app.http.post("/alerts/1/verdict", json={"verdict": "fraud"})
        assert (app.metric("holds"), app.metric("oldest_hold_seconds")) == (0, 0)
