"""The counts of a training, kept within a budget."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats
from deciban.statistics.clock import Clock
from deciban.statistics.tally import Tally
from deciban.training import pruning
from deciban.training.memory import WORKING, Budget

#: Features are ranked by their rows, in this many steps for each doubling.
_STEPS = 8
#: Rows are taken for a fair draw of the classes if at most this share of them is in the wrong ones.
_CHANCE = 0.15


class _Prune(NamedTuple):
    #: The fewest rows of a feature that it kept, and the rows that had been counted.
    least: float
    class_rows: Floats
    clock: Clock | None


class Accumulator:
    """Tallies of falling size. Adding each batch to one large tally would take quadratic time."""

    def __init__(self, budget: Budget, threads: int | None) -> None:
        self.tallies: list[Tally] = []
        self.budget, self.threads, self.pruned_features = budget, threads, 0
        self._last_prune: _Prune | None = None

    @property
    def nbytes(self) -> int:
        return sum(map(_measure, self.tallies))

    @property
    def epoch(self) -> int:
        return max((tally.epoch for tally in self.tallies), default=0)

    def total(self) -> Tally:
        while len(self.tallies) > 1:
            self._join()
        return self.tallies[0] if self.tallies else Tally()

    def add(self, tally: Tally) -> None:
        self.tallies.append(tally)
        while len(self.tallies) > 1 and self.tallies[-2].nbytes <= 2 * self.tallies[-1].nbytes + (1 << 16):
            self._join()
        if (
            self.budget.limit
            and self.nbytes > self.budget.for_counts
            and _measure(self.total()) > 0.75 * self.budget.for_counts
        ):
            self._prune()

    def _join(self) -> None:
        self.budget.check(WORKING * (self.tallies[-2].nbytes + self.tallies[-1].nbytes))
        self.tallies[-2:] = [self.tallies[-2].plus(self.tallies[-1], self.threads, flat=True)]

    def _prune(self) -> None:
        """Down to half of the budget, so that a feature has time to recur before the next prune."""
        tally = self.total()
        self.budget.check(WORKING * tally.nbytes)
        self.budget.check_kept(3 * tally.ids.nbytes // 2)
        least = _least_rows(
            tally.present, (self.budget.for_counts - tally.ids.nbytes) / 2 * tally.nbytes / _measure(tally)
        )
        self._drop(least)
        self._last_prune = _Prune(least, tally.class_rows, tally.clock)

    def _drop(self, least: float) -> None:
        before = self.total().features
        self.tallies = [pruning.prune(self.total(), least)]
        self.pruned_features += before - self.total().features

    def finish(self) -> Tally:
        """All the counts, pruned alike in every class.

        The rows since the last prune still have their rare features. In a file sorted by label those are
        all of the last class, and would swell its total, which makes every word less likely in it.
        """
        tally, last, self._last_prune = self.total(), self._last_prune, None
        if last is not None:
            halvings = tally.clock.tick - last.clock.tick if tally.clock and last.clock else 0
            earlier = np.pad(last.class_rows, (0, len(tally.labels) - len(last.class_rows)))
            since = tally.class_rows - earlier * 0.5**halvings
            expected = tally.class_rows * (since.sum() / tally.class_rows.sum())
            if np.abs(since - expected).sum() / 2 > _CHANCE * since.sum():
                self._drop(last.least)
        return self.total()


def _measure(tally: Tally) -> int:
    """Combinations count twice, since they are often given new keys before they are added."""
    return tally.nbytes + tally.combinations.table.nbytes


def _least_rows(tally: Tally, size: float) -> float:
    """The lowest count at which the features of at least that many rows fit in `size` bytes."""
    sizes = np.zeros(2 * 1100 * _STEPS)  # a double lies between 2^-1100 and 2^1100
    for counts in tally.list_counts():
        if len(table := counts.whole()):
            ranks = np.log2(table.by_feature(table.values[:, 0])) * _STEPS + len(sizes) // 2
            cells = np.bincount(ranks.astype(np.intp), np.diff(table.starts), len(sizes))
            sizes += cells * (table.nbytes / len(table))
    fitting = np.count_nonzero(np.cumsum(sizes[::-1]) <= size)
    return 2.0 ** max((len(sizes) // 2 - fitting) / _STEPS, -1000)
