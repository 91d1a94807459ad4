import pytest

from periscore.alerts import reservations, search
from periscore.alerts.search import Filters
from periscore.merchants import store as merchants
from tests.support.stories import Story, day


@pytest.fixture
def shops(connection):
    found = {who: Story(connection, who) for who in ["Alpha", "alps", "al%", "ÉCOLE-1"]}
    for i, shop in enumerate(found.values()):
        shop.flag(i, 3 + i, money_at_risk=[1e16, -5.0, None, 20.5][i])
    return found


def listed(connection, **filters):
    return [alert.merchant_id for alert in search.page(connection, Filters(**filters))[0]]


@pytest.mark.parametrize("few", [1, 100])
def test_each_filter_narrows_the_list(connection, shops, monkeypatch, few):
    monkeypatch.setattr(search, "FEW_ALERTS", few)
    monkeypatch.setattr(search, "FEW_MERCHANTS", few)
    monkeypatch.setattr(search, "SAMPLED", few)
    shops["alps"].act("claim", 5)
    shops["ÉCOLE-1"].judge(5, "fraud")
    merchants.describe(connection, "alps", "The Straße Bakery")

    def found(**filters):
        return listed(connection, **filters)

    assert found(search="ALP") == ["alps", "Alpha"]
    assert found(search="al%") == ["al%"]
    assert found(search="école") == found(search="Ecole") == ["ÉCOLE-1"]
    assert found(search="bak") == found(search=" strasse  b") == found(assignee="ana") == ["alps"]
    assert found(assignee="-", status="open") == ["al%", "Alpha"]
    assert found(status="closed") == found(min_score=5.5) == ["ÉCOLE-1"]
    assert found(since=day(1).date(), until=day(2).date()) == ["al%", "alps"]


def test_counts_follow_the_filters_but_not_the_status(connection, shops, monkeypatch):
    shops["alps"].judge(5, "fraud")

    def counted(**filters):
        return search.counts(connection, Filters(status="open", **filters))

    assert counted() == ({"open": 3, "fraud": 1}, True)
    assert counted(search="alp") == counted(until=day(1).date()) == ({"open": 1, "fraud": 1}, True)
    monkeypatch.setattr(search, "FEW_MERCHANTS", 1)
    monkeypatch.setattr(search, "SAMPLED", 99)
    assert counted(search="alp") == ({"open": 1, "fraud": 1}, True)
    monkeypatch.setattr(search, "SAMPLED", 3)
    assert counted(search="alp") == ({"fraud": 1}, False)
    monkeypatch.setattr(search, "MOST_COUNTED", 2)
    assert not counted(assignee="-").exact


def test_a_search_finds_the_one_alert_among_many_merchants(connection, shops, monkeypatch):
    monkeypatch.setattr(search, "FEW_MERCHANTS", 2)
    merchants.remember(connection, [f"alp {i}" for i in range(5)])
    assert not search.is_broad(connection, Filters(search="alp"))
    assert listed(connection, search="alp") == ["alps", "Alpha"]
    assert search.counts(connection, Filters(search="alp")) == ({"open": 2}, True)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("score", ["ÉCOLE-1", "al%", "alps", "Alpha", "by hand"]),
        ("money", ["Alpha", "ÉCOLE-1", "alps", "by hand", "al%"]),
    ],
)
def test_pages_follow_either_order_with_the_unknown_last(connection, shops, order, expected):
    Story(connection, "by hand").do("open_by_hand", 5)
    found, cursor = [], ""
    while cursor is not None:
        alerts, cursor = search.page(connection, Filters(order=order, limit=1, cursor=cursor))
        found += [alert.merchant_id for alert in alerts]
    assert found == expected


def test_analysts_are_sent_to_different_alerts_within_their_filter(connection, shops):
    ids = {who: shop.latest.id for who, shop in shops.items()}
    shops["al%"].act("claim", 5, actor="cy")

    def next_for(actor, after=None):
        return reservations.next_alert(connection, actor, Filters(search="al"), after)

    assert [next_for(actor) for actor in ("ana", "bo", "di")] == [ids["alps"], ids["Alpha"], None]
    assert next_for("bo", after=ids["Alpha"]) is None
    assert reservations.reserve(connection, "di", "alert", ids["alps"]) == "ana"


def test_a_new_name_replaces_the_old_one_in_searches(connection):
    merchants.remember(connection, ["m-1", "m-2"])
    merchants.describe(connection, "m-1", "Old Mill", {"mcc": "5812"})
    merchants.describe(connection, "m-1", "Mill Mania")
    assert merchants.find(connection, "old", 5) == []
    assert [(m.id, m.attributes) for m in merchants.find(connection, "M", 5)] == [
        ("m-1", {"mcc": "5812"}),
        ("m-2", {}),
    ]
