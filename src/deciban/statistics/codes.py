"""Notices whether a column's codes repeat, without keeping any of them beside a class.

Codes that all differ, such as order numbers, predict nothing and would tie each person to a class. So a model
drops them. It keeps this sketch, because product codes also differ at first and are worth counting later.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from deciban.data.arrays import Codes, Keys, Positions
from deciban.kernels.strings import mixed
from deciban.statistics.base import Arrays, register
from deciban.statistics.clock import Scale

#: The sketch holds the lowest so many hashes, and judges once it has had so many codes.
SIZE, ENOUGH_CODES = 512, 100
#: Fewer repeats than this share are taken for rows that were entered twice.
LEAST_REPEATS = 0.02
_ALL_HASHES = 1 << 48


@register("codes")
@dataclass(frozen=True, eq=False)
class CodeSketch:
    """A random sample of the distinct codes: the short hashes below `limit`, with how often each has come."""

    hashes: Keys
    times: Positions
    #: How many codes there have been in all, repeats included.
    total: int
    limit: int = _ALL_HASHES
    #: Whether any code's count has been dropped, and whether the model has ever found that they repeat.
    dropped: bool = False
    repeating: bool = False

    @staticmethod
    def of(keys: Keys, times: Positions) -> CodeSketch:
        """From the keys of codes, in any order and with repeats."""
        return CodeSketch(mixed(keys, keys) >> np.uint64(16), times, int(times.sum()))._trim()

    def _trim(self) -> CodeSketch:
        hashes, places = np.unique(self.hashes, return_inverse=True)
        times = np.bincount(places, self.times, len(hashes)).astype(np.int64)
        kept = np.flatnonzero((times > 0) & (hashes < self.limit))
        limit = int(hashes[kept[SIZE]]) if len(kept) > SIZE else self.limit if self.total else _ALL_HASHES
        return replace(self, hashes=hashes[kept[:SIZE]], times=times[kept[:SIZE]], limit=limit)

    @property
    def repeats(self) -> bool:
        """The sample may miss a few very common codes. It then has fewer hashes than if all codes differed."""
        sampled, expected = int(self.times.sum()), self.total * self.limit / _ALL_HASHES
        return (
            self.repeating
            or (sampled >= ENOUGH_CODES and len(self.hashes) <= (1 - LEAST_REPEATS) * sampled)
            or (self.total >= ENOUGH_CODES and len(self.hashes) < expected - 5 * expected**0.5)
        )

    @property
    def withholds(self) -> bool:
        """Whether the codes must not be kept."""
        return not self.repeats and (self.dropped or self.total >= ENOUGH_CODES)

    def plus(self, other: CodeSketch) -> CodeSketch:
        return CodeSketch(
            np.append(self.hashes, other.hashes),
            np.append(self.times, other.times),
            max(self.total + other.total, 0),
            min(self.limit, other.limit),
            self.dropped or other.dropped,
            self.repeating or other.repeating,
        )._trim()

    def minus(self, other: CodeSketch) -> CodeSketch:
        return self.plus(replace(other, times=-other.times, total=-other.total))

    def reclassed(self, codes: Codes) -> CodeSketch:
        return self

    def scaled(self, by: Scale) -> CodeSketch:
        return self

    def to_arrays(self) -> Arrays:
        facts = np.array([self.total, self.limit, self.dropped, self.repeating], np.int64)
        return {"hashes": self.hashes, "times": self.times, "facts": facts}

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int) -> CodeSketch:
        hashes, times = arrays["hashes"], arrays["times"]
        total, limit, dropped, repeating = map(int, arrays["facts"])
        is_typed = hashes.dtype == np.uint64 and times.dtype == np.int64
        if not (is_typed and hashes.shape == times.shape == (len(times),) and total >= 0 < limit):
            raise ValueError("an impossible sketch of codes")
        return cls(hashes, times, total, limit, bool(dropped), bool(repeating))
