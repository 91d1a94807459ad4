import pytest

from tests.service.dashboard.shops import flag, send
from tests.support.ledger import ago, payment

RULE = {"feature": ["volume_24h", "decline_rate_1h"], "op": [">", "<"], "then": "hold"}


def large_sale(merchant_id):
    return [payment(merchant_id, ago(minutes=1), amount=9e6)]


def test_a_rule_is_previewed_saved_measured_and_removed(site, ana, bob, shop):
    send(site, f"{shop}-earlier", large_sale)
    preview = ana.open(
        "/ui/rules/new", name=shop, value=["8000000", "1.5%"], step="preview", **RULE
    )
    assert (
        "When the sum of sales in the last 24 hours is above 8,000,000 and the share of "
        "transactions that were declined in the last hour is below 1.5%"
    ) in preview.text
    assert "Merchants 1 " in preview.text
    assert f"{shop}-earlier" in preview.links
    assert site.http.get("/rules").text.count(shop) == 0
    assert "is in force" in ana.press(preview, "Save the rule").text

    standing = send(site, shop, large_sale)
    assert standing["payouts"] == "hold"
    alert = bob.open(f"/ui/alerts/{standing['alert']}")
    assert f"It met the rule {shop}." in alert.text
    bob.press(alert, "Fraud")
    assert " 1 0 100% " in bob.open("/ui/rules").text
    assert "Remove" not in bob.open("/ui/rules").text
    assert "No rules yet" in ana.press(ana.open("/ui/rules"), "Remove").text
    assert "Rule removed" in ana.open("/ui/changes", subject="rule").text


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("", ["1", "2"], "Give the rule a name."),
        ("a", ["1", ""], "Condition 2 needs both a feature and a value."),
        ("a", ["a lot", "2"], "In condition 1, the value must be a number"),
    ],
)
def test_a_mistake_in_a_rule_is_explained_and_the_form_kept(ana, name, values, words):
    page = ana.open("/ui/rules/new", name=name, value=values, step="preview", **RULE)
    assert words in page.text
    assert f'value="{values[0]}"' in page.html
    assert "Save the rule" not in page.text


def test_a_starter_opens_in_the_builder_for_admins_only(ana, bob):
    address = ana.open("/ui/rules").links["Preview"]
    assert "Save the rule" in ana.open(address).text
    assert bob.open(address).status == 403


def test_an_admin_sets_the_rate_past_which_a_score_holds(site, ana, shop):
    page = ana.open("/ui/holds")
    assert "in the rarest 0.001%" in (changed := ana.press(page, "Apply", percent="0.001")).text
    assert ana.press(page, "Apply", percent="0.5").status == 409
    flag(site, f"{shop}-rare", 60)
    flag(site, f"{shop}-mild", 30)
    assert [row for row in ana.open("/ui/holds").rows if shop in row] == [f"{shop}-rare"]
    assert "no longer holds" in ana.press(changed, "Apply", percent="").text
