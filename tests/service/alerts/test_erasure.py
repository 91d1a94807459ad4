from sqlalchemy import select

from periscore.alerts import search
from periscore.alerts.erasure import erase
from periscore.database.tables import metadata
from periscore.labels import audits
from periscore.merchants import store as merchants
from tests.support.stories import Story


def test_the_id_is_left_nowhere_and_the_counts_are_of_the_others(connection):
    gone, other = Story(connection, "gone"), Story(connection, "other")
    for shop in (gone, other):
        merchants.describe(connection, shop.id, f"{shop.id} Ltd")
        audits.add(connection, [shop.record(0, flagged=False)])
        shop.flag(0)
        shop.do("hold", 1, note=f"Call {shop.id}.")
        shop.take_back(3, shop.label(2, "fraud").label)
    assert erase(connection, "gone")
    gone.flag(4)  # it waited in a spool
    tables = metadata.tables.values()
    left = [t.name for t in tables for row in connection.execute(select(t)) if "gone" in str(row)]
    assert (left, merchants.get(connection, "gone")) == ([], None)
    assert search.counts(connection, search.Filters()).by_status == {"open": 1}
    assert (gone.standing, other.standing) == (("clear", "allow"), ("review", "hold"))
    assert not erase(connection, "gone")
