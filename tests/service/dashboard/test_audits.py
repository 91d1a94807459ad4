from periscore.labels import audits
from tests.service.dashboard.shops import TYPICAL
from tests.support.rows import record


def test_an_audit_is_confirmed_goes_to_one_analyst_and_can_be_undone(site, ana, bob, shop):
    model = site.parts["follower"].live.scorer.id
    fields = {
        "model": model,
        "flagged": False,
        "p_value": 0.3,
        "chance": 0.002,
        "features": TYPICAL,
    }
    with site.database() as connection:
        records = [record(f"{shop}-{i}", score=0.5, id=f"{i:032}", **fields) for i in range(3)]
        audits.add(connection, records, source="sample")
    first, second = (who.follow(who.open("/ui/audit"), "Audit the next") for who in (ana, bob))
    assert first.address != second.address
    same = bob.open(first.address)
    assert "ana is looking at this audit too" in same.text
    bob.open(second.address)

    result = ana.press(first, "Fraud", note="a shell")
    assert "Recorded your audit of" in result.text
    assert result.address not in (first.address, second.address)
    assert bob.press(same, "Legitimate").status == 409
    assert "Taken back by ana" in ana.press(result, "Undo").text
