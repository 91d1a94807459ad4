import pytest

from tests.service.dashboard.shops import burst, flag, send, steady


def statuses(site, shop):
    alerts = site.http.get("/alerts", params={"search": shop}).json()["items"]
    return [alert["status"] for alert in alerts]


def flag_several(site, shop, number):
    return [flag(site, f"{shop}-{i}", 70 - i / 4) for i in range(number)]


def test_the_queue_shows_reason_and_money_and_orders_by_either(site, ana, shop):
    send(site, f"{shop}-rich", steady, burst)
    send(site, f"{shop}-odd", burst, burst)
    page = ana.open("/", search=shop)
    assert page.rows == [f"{shop}-odd", f"{shop}-rich"]
    assert "in the last hour, 75% declined" in page.text
    assert " 460 " in page.text
    assert ana.open("/", search=shop, order="money").rows == page.rows[::-1]


def test_verdicts_skip_and_the_way_back_stay_within_the_filter(site, ana, shop):
    flag_several(site, f"{shop}-in", 3)
    outside = flag(site, f"{shop}-out", 30)
    queue = ana.open("/", search=f"{shop}-in")
    page = ana.follow(queue, f"{shop}-in-0")
    assert page.links["Queue"] == page.links["Alerts"] == queue.address
    page = ana.press(ana.follow(page, "Skip"), "Legitimate")
    assert f"Marked {shop}-in-1 legitimate." in page.text
    page = ana.press(page, "Legitimate")
    assert (page.address, page.rows) == (queue.address, [f"{shop}-in-0"])
    assert "No open alert further down this list" in page.text
    assert site.http.get(f"/alerts/{outside}").json()["status"] == "open"


def test_skip_chooses_when_pressed_and_says_when_the_list_ends(site, ana, shop):
    first, second, third = flag_several(site, shop, 3)
    page = ana.open(f"/ui/alerts/{first}", search=shop)
    site.http.post(f"/alerts/{second}/verdict", json={"verdict": "fraud"})
    page = ana.follow(page, "Skip")
    assert page.address == f"/ui/alerts/{third}?search={shop}"
    page = ana.follow(page, "Skip")
    assert page.address == f"/?search={shop}"
    assert "No open alert further down this list" in page.text


def test_two_analysts_are_sent_to_different_alerts(site, ana, bob, shop):
    ids = flag_several(site, shop, 4)
    pages = [
        who.open(f"/ui/alerts/{id_}", search=shop)
        for who, id_ in zip((ana, bob), ids[:2], strict=True)
    ]
    sent = [who.press(page, "Unsure").address for who, page in zip((ana, bob), pages, strict=True)]
    assert sent == [f"/ui/alerts/{id_}?search={shop}" for id_ in ids[2:]]


def test_a_stale_page_neither_closes_nor_unclaims_a_colleagues_alert(site, ana, bob, shop):
    address = f"/ui/alerts/{flag(site, shop)}"
    unclaimed = ana.open(address)
    mine = ana.press(unclaimed, "Claim")
    bob.press(bob.press(bob.open(address), "Unclaim"), "Claim")
    for page, button in ((unclaimed, "Legitimate"), (mine, "Legitimate"), (mine, "Unclaim")):
        refused = ana.press(page, button)
        assert refused.status == 409
        assert "bob" in refused.text
        assert "Nothing was saved" in refused.text
    assert [(a["status"], a["assignee"]) for a in site.alerts(shop)] == [("open", "bob")]


def test_a_note_is_saved_with_a_claim_and_an_empty_one_is_refused_in_words(site, ana, shop):
    page = ana.press(ana.open(f"/ui/alerts/{flag(site, shop)}"), "Claim", note="ringing them")
    assert "ringing them" in page.text
    assert "Write the note first." in ana.press(page, "Save note", note=" ").text


def test_a_verdict_can_be_undone(site, ana, shop):
    alert_id = flag(site, shop)
    page = ana.press(ana.press(ana.open(f"/ui/alerts/{alert_id}"), "Fraud"), "Undo")
    assert page.address == f"/ui/alerts/{alert_id}"
    assert statuses(site, shop) == ["open"]
    assert "Took back the verdict" in page.text
    assert "Took back the verdict" not in ana.open(page.address).text


def test_a_bulk_verdict_leaves_a_colleagues_work_and_says_what_it_did(site, ana, bob, shop):
    ids = flag_several(site, shop, 5)
    bob.press(bob.open(f"/ui/alerts/{ids[0]}"), "Fraud")
    page = ana.open("/", search=shop, status="all")
    bob.press(bob.open(f"/ui/alerts/{ids[1]}"), "Fraud")
    bob.press(bob.open(f"/ui/alerts/{ids[2]}"), "Claim")
    result = ana.press(page, "Legitimate")
    assert result.address == page.address
    assert "Marked 2 alerts legitimate." in result.text
    assert f"Left 2 alerts unchanged. Alert {ids[1]} is already marked fraud." in result.text
    assert statuses(site, shop) == ["fraud", "fraud", "open", "legitimate", "legitimate"]
    ana.press(result, "Undo")
    assert statuses(site, shop) == ["fraud", "fraud", "open", "open", "open"]


def test_a_bulk_action_returns_to_its_page(site, ana, shop):
    flag_several(site, shop, 3)
    second = ana.follow(ana.open("/", search=shop, limit=2), "Next page")
    result = ana.press(second, "Claim")
    assert (result.address, result.rows) == (second.address, [f"{shop}-2"])


def test_tabs_count_the_filter_and_lead_to_a_judged_merchant(site, ana, shop):
    ids = flag_several(site, shop, 3)
    site.http.post(f"/alerts/{ids[0]}/verdict", json={"verdict": "fraud"})
    assert "Open 2 Fraud 1 Legitimate 0 Unsure 0 All 3" in ana.open("/", search=shop).text
    page = ana.open("/", search=f"{shop}-0")
    assert ana.follow(page, "Show the 1 matching alert on other tabs").rows == [f"{shop}-0"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"since": "20270-01-01"}, "“Opened from” needs a date"),
        ({"since": "2027-02-01", "until": "2027-01-01"}, "“Opened until” is before"),
        ({"min_score": "high"}, "“Score from” needs a number"),
    ],
)
def test_a_bad_filter_is_explained_beside_the_form(site, ana, shop, typed, words):
    flag(site, shop)
    page = ana.open("/", search=shop, **typed)
    assert (page.status, page.rows) == (422, [])
    assert words in page.text
    assert f'value="{shop}"' in page.html
    assert words in ana.follow(page, "Export CSV").text


def test_a_validators_message_is_put_in_plain_words(ana):
    page = ana.open("/ui/merchant", id="m", day="31/12")
    assert "“Day” should be a valid date" in page.text
    assert "Input" not in page.text
