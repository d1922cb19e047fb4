"""Moments of a stream of small batches. Exact sums cost much for each class and column, so rows wait for more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.statistics.moments import Moments

#: Rows wait until there are so many for each class, or so many values.
MOST_ROWS, MOST_VALUES = 32, 2_000_000


@dataclass(frozen=True, eq=False)
class Backlog:
    summed: Moments
    #: The values, classes and weights of the batches that are not yet in the sums.
    waiting: tuple[tuple[Any, Codes, Floats | None], ...] = ()
    rows: int = 0
    threads: int = 1

    def add(
        self, X: Any, codes: Codes, weights: Floats | None, threads: int, names: Sequence[object] | None
    ) -> Backlog:
        """`names` are for the error that an infinite value raises."""
        if "total" in self.__dict__:
            return Backlog(self.total).add(X, codes, weights, threads, names)
        classes, columns = self.summed.shape
        most = min(MOST_ROWS * classes, MOST_VALUES / columns)
        if len(X) >= most or np.isinf(X).any():
            return Backlog(self.total.plus(Moments.of(X, codes, classes, weights, threads, names)))
        batch = np.array(X, np.float64), codes, None if weights is None else weights.copy()
        more = Backlog(self.summed, (*self.waiting, batch), self.rows + len(X), threads)
        return more if more.rows < most else Backlog(more.total)

    @cached_property
    def total(self) -> Moments:
        if not self.waiting:
            return self.summed
        values, codes, given = zip(*self.waiting, strict=True)
        weights = None
        if any(each is not None for each in given):
            weights = np.concatenate([np.ones(len(c)) if w is None else w for _, c, w in self.waiting])
        classes = self.summed.shape[0]
        return self.summed.plus(
            Moments.of(np.vstack(values), np.concatenate(codes), classes, weights, self.threads)
        )

    def __reduce__(self) -> tuple[type[Backlog], tuple[Moments]]:
        """A pickle holds no rows."""
        return Backlog, (self.total,)
