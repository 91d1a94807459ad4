"""The stretches of time over which a merchant is measured. Each is counted back from a moment."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

MINUTES_A_DAY = 24 * 60


@dataclass(frozen=True)
class Days:
    """`length` local days that end `ago` days before the moment's. Today ends at the moment."""

    length: int
    ago: int = 0

    @property
    def days_back(self) -> int:
        """How many days before the moment's the window starts."""
        return self.ago + self.length - 1


@dataclass(frozen=True)
class Minutes:
    """`length` minutes that end with the moment's step, so that older steps can be summed."""

    length: int
    step: int
    # It may start on the day before.
    days_back: ClassVar[int] = 1

    def first_minute[Minute: (int, NDArray[np.int64])](self, minute: Minute) -> Minute:
        """Minutes are counted from 1970."""
        return (minute // self.step + 1) * self.step - self.length


Window = Days | Minutes

HOUR, DAY = Minutes(60, step=1), Minutes(MINUTES_A_DAY, step=15)
ROLLING = {"1h": HOUR, "24h": DAY}
LAST_HOURS = tuple(ROLLING)
CALENDAR = {"1d": Days(1), "3d": Days(3), "7d": Days(7), "30d": Days(30)}

# `_vs_past` compares these windows with the 30 days before each, once a week of them is known.
COMPARED = ("1d", "7d", "30d")
PAST_DAYS, MIN_PAST_DAYS = 30, 7
PASTS = {f"before_{name}": Days(PAST_DAYS, ago=CALENDAR[name].length) for name in COMPARED}

# `_surprise` compares these with what is usual. That ends well before today, so that a fraud
# which has run for some days is not yet the merchant's habit.
SURPRISED = ("24h", "3d", "7d")
USUAL = Days(50, ago=10)

WINDOWS: dict[str, Window] = {**ROLLING, **CALENDAR, **PASTS, "usual": USUAL}
REACH_DAYS = 60

# A payer, channel or country is new if it has not been seen for this long. A longer memory would
# make a row depend on how much history the file happens to hold.
MEMORY_DAYS = 30
HISTORY_DAYS = REACH_DAYS + MEMORY_DAYS

# Capped, or age would drift for as long as the data goes on.
OLDEST_DAYS = 30
# A merchant first seen within this many days of the data's start was already trading.
OPENING_DAYS = 7
