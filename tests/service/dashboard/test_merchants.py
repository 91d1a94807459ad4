from datetime import UTC, datetime, timedelta

import pytest

from periscore.transactions import reading
from tests.service.dashboard.shops import TYPICAL, burst, flag, send, steady
from tests.service.dashboard.visitors import Visitor
from tests.support.ledger import ago, payment
from tests.support.service import App


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).date()


def payouts(site, shop):
    return site.http.get(f"/merchants/{shop}").json()["payouts"]


def test_an_alert_shows_a_sentence_the_money_and_the_transactions_behind_it(site, bob, shop):
    page = bob.open(f"/ui/alerts/{send(site, shop, steady, burst)['alert']}")
    for words in (
        "in the last hour, 75% declined",
        "Money at risk 460 EUR",
        "Top payers",
        "model bursts",
    ):
        assert words in page.text
    assert not {"imputed", "reference", "PSI"} & set(page.text.split())
    assert "Its flags" in page.text
    assert "regular" not in page.html
    behind = bob.follow(page, "Transactions")
    assert "40 transactions" in behind.text
    assert behind.text.count("Declined") == 30
    everything = bob.follow(behind, "All transactions")
    assert "51 transactions" in everything.text
    assert bob.follow(everything, "Next page").text.count(" 50.00 ") == 1


def test_a_rare_kind_behind_a_reason_is_found_among_many_later_payments(
    site, bob, shop, monkeypatch
):
    monkeypatch.setattr(reading, "MOST_READ", 10)
    send(site, shop, lambda _: [payment(shop, ago(days=2), type="dispute")], burst)
    page = bob.open("/ui/merchant/transactions", id=shop, feature="dispute_count_7d")
    assert "· 1 transaction " in page.text


def test_an_analyst_holds_and_releases_from_the_alert_with_a_note(site, ana, bob, shop):
    page = bob.open(f"/ui/alerts/{send(site, shop, burst)['alert']}", search=shop)
    assert "Write a note first" in bob.press(page, "Hold payouts").text
    assert payouts(site, shop) == "allow"
    held = bob.press(page, "Hold payouts", note="card testing")
    assert (held.address, payouts(site, shop)) == (page.address, "hold")
    assert shop in bob.open("/ui/holds").rows
    old = bob.follow(bob.open("/ui/holds"), "Over 3 days")
    assert (old.status, shop in old.rows, "frauds=false" in old.address) == (200, False, True)

    again = ana.press(ana.open(page.address), "Release payouts", note="their own test")
    assert payouts(site, shop) == "allow"
    ana.press(again, "Hold payouts", note="no, it was not")
    assert bob.press(held, "Release payouts", note="stale").status == 409
    assert payouts(site, shop) == "hold"
    log = bob.open("/ui/changes", target=shop).text
    assert log.index("no, it was not") < log.index("their own test") < log.index("card testing")


def test_an_unflagged_merchant_is_found_by_name_and_alerted_by_hand(site, bob, shop):
    send(site, shop, steady)
    site.http.put(
        f"/merchants/{shop}", json={"name": f"Café X{shop}", "attributes": {"city": "Nice"}}
    )
    page = bob.follow(bob.open("/ui/merchants", search=f"x{shop}"), f"Café X{shop}")
    for words in ("Money at risk 450", "not flagged", "City Nice", "Refunds in 30 days 1"):
        assert words in page.text
    alert = bob.press(page, "Open an alert", note="a tip from the bank")
    assert "opened this alert by hand" in alert.text
    assert "a tip from the bank" in bob.open("/", search=shop).text
    assert f"Marked Café X{shop} fraud." in bob.press(alert, "Fraud").text
    assert payouts(site, shop) == "hold"
    bob.press(bob.open(page.address), "Reinstate", note="new owners")
    assert payouts(site, shop) == "allow"


def test_a_stale_page_does_not_release_past_worse_evidence(site, bob, shop):
    page = bob.press(bob.open(f"/ui/alerts/{flag(site, shop)}"), "Hold payouts", note="odd")
    flag(site, shop, 90)
    assert bob.press(page, "Release payouts", note="fine after all").status == 409
    assert payouts(site, shop) == "hold"


def test_a_stale_page_does_not_reinstate_past_a_newer_finding(site, ana, bob, shop):
    bob.press(bob.open(f"/ui/alerts/{flag(site, shop)}"), "Fraud")
    stale = bob.open("/ui/merchant", id=shop)
    ana.press(ana.open(stale.address), "Save label", label="fraud", day=days_ago(0))
    assert bob.press(stale, "Reinstate", note="new owners").status == 409
    assert payouts(site, shop) == "hold"
    bob.press(bob.open(stale.address), "Reinstate", note="new owners")
    assert payouts(site, shop) == "allow"


def test_a_label_can_be_taken_back(site, bob, shop):
    flag(site, shop)
    page = bob.open("/ui/merchant", id=shop)
    assert "in the future" in bob.press(page, "Save label", label="fraud", day=days_ago(-5)).text
    page = bob.press(page, "Save label", label="fraud", day=days_ago(0))
    assert site.alerts(shop)[0]["status"] == "fraud"
    assert "Taken back by bob" in bob.press(page, "Take back").text
    assert site.alerts(shop)[0]["status"] == "open"


def test_the_page_says_why_a_merchant_was_not_flagged_on_a_day(site, bob, shop):
    items = steady(shop)
    as_of = send(site, shop, lambda _: items, burst)["as_of"]
    history = bob.open("/ui/merchant", id=shop, day=items[3]["time"][:10]).text
    assert "No score is on record for that day." in history
    assert "not flagged; threshold 2.33" in history
    assert (
        "no transaction and no request" in bob.open("/ui/merchant", id=shop, day=days_ago(20)).text
    )
    assert "It was flagged" in bob.open("/ui/merchant", id=shop, day=as_of[:10]).text


def test_a_user_of_score_alone_sees_what_there_is(site, bob, shop):
    for days in (4, 1):
        site.score({**TYPICAL, "txn_count_1h": 11}, shop, as_of=f"{days_ago(days)}T12:00:00Z")
    site.settle()
    assert bob.open("/ui/merchants", search=shop).rows == [shop]
    page = bob.open("/ui/merchant", id=shop, day=days_ago(4))
    assert "Its highest score was 1.00, under the threshold of 2.33." in page.text
    assert "Highest score by day" in page.text
    assert "Money" not in page.text
    assert bob.open("/ui/merchant", id=f"{shop}?").status == 404


@pytest.mark.parametrize("odd", ["<b>&id=", "../..", "a/b?c#d", "%41+é"])
def test_any_id_leads_to_its_own_page(site, bob, shop, odd):
    flag(site, shop + odd)
    page = bob.follow(bob.follow(bob.open("/", search=shop), shop + odd), "Merchant")
    assert f"Payouts to {shop}{odd} are held." in bob.press(page, "Hold payouts", note="x").text


def test_every_page_works_before_there_is_a_model(tmp_path, shop):
    with App(tmp_path) as app, app.client() as client:
        app.add_user("ana", "admin")
        ana = Visitor(client, "ana")
        send(app, shop, steady)
        queue = ana.open("/")
        assert "No model is live yet" in queue.text
        for name in ("Merchants", "Holds", "Audit", "Rules", "Monitoring", "Models", "Changes"):
            assert ana.follow(queue, name).status == 200
        page = ana.follow(ana.open("/ui/merchants"), shop)
        assert "Money at risk 450" in page.text
        assert ana.press(page, "Open an alert", note="odd").status == 200
        assert ana.open("/").rows == [shop]
