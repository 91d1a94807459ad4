from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.zones import HOUR, SECOND, offsets_at, to_instants, zone_named

ZONES = ["America/Vancouver", "Africa/Casablanca", "Australia/Lord_Howe", "America/Santiago"]


def micros(*parts):
    return np.array([int(datetime(*parts, tzinfo=UTC).timestamp()) * SECOND])


@given(st.sampled_from(ZONES), st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)))
def test_offsets_are_those_of_the_zone_table(zone, start):
    moments = [start.replace(tzinfo=UTC) + timedelta(hours=37 * step) for step in range(250)]
    instants = np.array([int(moment.timestamp()) * SECOND for moment in moments])
    expected = [m.astimezone(zone_named(zone)).utcoffset().total_seconds() for m in moments]
    offsets = offsets_at(instants, zone)
    assert (offsets / SECOND).tolist() == expected
    found, skipped = to_instants(instants + offsets, zone)
    assert not skipped.any()
    assert (found + offsets_at(found, zone) == instants + offsets).all()


def test_vancouver_stays_on_summer_time_from_2026():
    assert offsets_at(micros(2026, 12, 15), "America/Vancouver") == -7 * HOUR


def test_the_clocks_change_at_the_second():
    change = micros(2026, 3, 29, 1)
    assert offsets_at(np.append(change - 1, change), "Europe/Berlin").tolist() == [HOUR, 2 * HOUR]
    assert to_instants(micros(2026, 3, 29, 2, 30), "Europe/Berlin")[1].all()
    assert to_instants(micros(2026, 10, 25, 2, 30), "Europe/Berlin")[0] == micros(
        2026, 10, 25, 0, 30
    )


@pytest.mark.parametrize("name", ["Berlin", "../zones", "Europe", ""])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(PeriscoreError, match="not a time zone"):
        zone_named(name)
