from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from periscore.errors import PeriscoreError
from periscore.inference.frames import from_any, to_numbers


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_pandas_times_keep_their_instant(unit):
    times = pd.to_datetime(["2026-12-01 12:00", None]).as_unit(unit)
    frame = from_any(pd.DataFrame({"plain": times, "zoned": times.tz_localize("+05:30")}))
    assert frame.rows() == [
        (datetime(2026, 12, 1, 12), datetime(2026, 12, 1, 6, 30, tzinfo=UTC)),
        (None, None),
    ]
    with pytest.raises(PeriscoreError, match=r"column 'plain'.* is not a number"):
        to_numbers(frame["plain"])


@pytest.mark.parametrize(
    "cells",
    [
        pd.array([2, None], "Int64"),
        pd.array([2, pd.NA], object),
        pd.Categorical([2, None]),
        np.array([2, np.nan], np.longdouble),
    ],
)
def test_each_pandas_way_to_say_missing(cells):
    assert to_numbers(from_any(pd.DataFrame({"a": cells}))["a"]).to_list() == [2, None]


@pytest.mark.parametrize(
    "given", [pd.Series([1]), np.zeros((2, 2)), pd.DataFrame({"a": ["\ud800"]}, dtype=object)]
)
def test_what_is_no_table_is_a_periscore_error(given):
    with pytest.raises(PeriscoreError):
        from_any(given)
