"""Time, for a model with a half-life: a row's weight is 2^-(its age / the half-life).

Multiplying counts by an arbitrary number rounds them, and a row could then never be taken out exactly. So a tally
keeps its counts in units that change only by powers of two: each time that its clock enters another half-life, they
are all halved. What a row has added then depends on nothing but its own time and the clock's.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats

#: A row stops fading after so many half-lives. In a tally's units it then weighs 1, so no count ever rounds to zero.
SPAN = 192
#: From so many half-lives, a row may be rounded away beside newer ones. From so many, its own weight is rounded.
FAINT_AGE, EXACT_AGE = 50, 130
#: After so many halvings, any count has come down to 1.
MOST_HALVINGS = 900
#: A weight has so many significant bits. Sums of rows of one time are then exact, and all machines agree on it.
_BITS = 40


class Scale(NamedTuple):
    """What counts are divided by: a power of two, to keep them, or else any number, to read them."""

    divisor: float
    is_halving: bool = False

    @staticmethod
    def halving(times: int) -> Scale:
        return Scale(2.0 ** min(times, MOST_HALVINGS), True)

    @property
    def halvings(self) -> int:
        return math.frexp(self.divisor)[1] - 1


class Clock(NamedTuple):
    """Times are in days since 1970."""

    half_life: float
    #: The time of the newest row that was ever learnt.
    now: float
    #: The time of the oldest, and the most that any row weighs now.
    since: float
    heaviest: float
    #: The order of day, month and year in the column of times, once some cell has shown it.
    dates: str | None = None

    @staticmethod
    def of(half_life: float, times: Floats, weights: Floats, dates: str | None) -> Clock:
        clock = Clock(half_life, float(times.max()), float(times.min()), 1.0, dates)
        return clock._replace(heaviest=float(clock.weigh(times, weights).max()) / clock.unit)

    @property
    def tick(self) -> int:
        """The number of whole half-lives since 1970."""
        return math.floor(self.now / self.half_life)

    @property
    def unit(self) -> float:
        """What a row of the newest time weighs in a tally's units."""
        return float(self.weigh(np.array([self.now]))[0])

    @property
    def is_history(self) -> bool:
        """Whether the rows are spread over enough time for their ages to matter."""
        return self.now - self.since >= self.half_life / 4

    def weigh(self, times: Floats, weights: Floats | float = 1.0) -> Floats:
        """In a tally's units, the weights of rows that are no newer than the clock."""
        ticks, parts = np.divmod(times / self.half_life, 1)
        digits = np.rint(np.exp2(parts + _BITS))
        return np.ceil(
            np.ldexp(digits * weights, (ticks - self.tick + SPAN - _BITS).clip(-MOST_HALVINGS).astype(int))
        )

    def find_share(self, earlier: Clock | None) -> float:
        """The share of their weight that rows have kept since an earlier state of this clock."""
        if earlier is None or earlier.now == self.now:
            return 1.0
        return float(self.weigh(np.array([earlier.now]))[0]) / self.unit

    def join(self, other: Clock | None) -> Clock:
        if other is None:
            return self
        now, since = max(self.now, other.now), min(self.since, other.since)
        both = self._replace(now=now, since=since, dates=self.dates or other.dates)
        return both._replace(heaviest=max(side.heaviest * both.find_share(side) for side in (self, other)))

    @staticmethod
    def from_json(fields: list[Any]) -> Clock:
        """Raises `ValueError` or `TypeError` if they are not those of a clock."""
        clock = Clock(*fields)
        if not (
            -1e6 < clock.since <= clock.now < 1e6
            and 0 < clock.heaviest < math.inf
            and clock.dates in (None, "dmy", "mdy", "ymd")
        ):
            raise ValueError("an impossible clock")
        return clock
