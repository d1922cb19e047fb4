"""The traits of a column's numbers: from its histogram, or from its moments if that is all that the model keeps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Floats
from deciban.display import format_number
from deciban.drift.traits import Traits
from deciban.statistics.moments import Moments

#: A histogram is cut at so many of its values, and a chart of it has up to so many ranges between its ends.
EDGES, RANGES = 32, 8
#: Numbers that differ by less than this share are equal. A trip through 32-bit floats changes them by less.
ROUNDING = 2e-7
#: Without a histogram, the cuts are so many standard deviations from the mean.
DEVIATIONS = np.array([1.0, 1.5, 2, 3, 5, 10, 30, 100])
#: A mean's change counts at most so many times as much for the spread having changed too.
MOST_GAIN = 10


class NumberWatch(ABC):
    """Counts new numbers between some `cuts`, which are in order."""

    def __init__(self, statistics: Mapping[str, Any], classes: int, cuts: NDArray[Any]) -> None:
        self.learnt: Moments = statistics["moments"].resized(classes)
        self.moments, self.cuts, self.found = Moments.empty(1, 1), cuts, np.zeros(len(cuts) + 1)

    def add(self, values: Floats) -> None:
        values = values[~np.isnan(values)]
        self.moments = self.moments.plus(Moments.of(values, np.zeros(len(values), np.int32), 1))
        self.found += np.bincount(self._place(values), minlength=len(self.found))

    def _place(self, values: Floats) -> Any:
        return self.cuts.searchsorted(values)

    @property
    def means(self) -> tuple[float, float]:
        """In the training rows, and in the new ones."""
        return float(self.learnt.pooled.means[0, 0]), float(self.moments.means[0, 0])

    @abstractmethod
    def list_traits(self) -> list[Traits]: ...

    def list_ranges(self) -> Traits | None:
        """The distribution, for a chart."""
        return None


def _pick_evenly(weights: Floats, count: int) -> Any:
    """The first place, the last, and others that split the weights about equally."""
    if len(weights) <= count:
        return np.arange(len(weights))
    between = weights.cumsum().searchsorted(np.linspace(0, weights.sum(), count)[1:-1])
    return np.unique([0, *between, len(weights) - 1])


class HistogramWatch(NumberWatch):
    """Edge i has a slot of its own, 2i + 1. The even slots are for the numbers before, between and after them."""

    def __init__(self, statistics: Mapping[str, Any], classes: int) -> None:
        self._bins = statistics["bins"]
        table, values = self._bins.table, self._bins.edges
        # With roots, a value that most rows have leaves edges for the others.
        self._edges = values[_pick_evenly(np.sqrt(table.by_feature(table.values[:, 0])), EDGES)]
        room = 0 if self._bins.dropped else np.diff(self._edges / 4).min(initial=np.inf)
        slack = np.minimum(ROUNDING * np.abs(self._edges), room)
        with np.errstate(over="ignore"):
            lowest, highest = (self._bins.keys_of(self._edges + side * slack) for side in (-1, 1))
        # The cuts are keys of bins, since the bins may be coarser than the numbers.
        super().__init__(statistics, classes, np.column_stack([lowest - np.uint64(1), highest]).ravel())
        self._counts = np.zeros((len(self.found), classes))
        np.add.at(self._counts, (self.cuts.searchsorted(table.keys), table.classes), table.values[:, 0])

    def _place(self, values: Floats) -> Any:
        return self.cuts.searchsorted(self._bins.keys_of(values))

    def _sum_slots(self, runs: list[tuple[str, int, int]]) -> Traits:
        """A trait for each name, with the slots from its start up to its stop."""
        names, starts, stops = map(list, zip(*runs, strict=True))
        sums = np.vstack(
            [np.zeros(self._counts.shape[1] + 1), np.c_[self._counts, self.found].cumsum(axis=0)]
        )
        within = sums[stops] - sums[starts]
        return Traits(names, within[:, :-1], sums[-1, :-1], within[:, -1], sums[-1, -1])

    def _spell_edges(self) -> list[str]:
        """In as few digits as keep them apart."""
        for digits in range(4, 18):
            if len(set(names := [format_number(edge, digits) for edge in self._edges])) == len(names):
                break
        return names

    def list_traits(self) -> list[Traits]:
        names, runs = self._spell_edges(), []
        for at, name in enumerate(names):
            runs += [(f"under {name}", 0, 2 * at + 1), (f"over {name}", 2 * at + 2, len(self.found))]
        runs += [(f"exactly {name}", 2 * at + 1, 2 * at + 2) for at, name in enumerate(names)]
        for at, (low, high) in enumerate(pairwise(names)):
            runs.append((f"between {low} and {high}", 2 * at + 2, 2 * at + 3))
        return [self._sum_slots(runs)]

    def list_ranges(self) -> Traits:
        names, last = self._spell_edges(), len(self.found) - 1
        runs = [(f"under {names[0]}", 0, 1), (names[0], 1, 2)]
        for low, high in pairwise(_pick_evenly(np.ones(len(names)), RANGES).tolist()):
            is_one_value = not self._counts[2 * low + 2 : 2 * high + 1].any()
            runs.append((names[high] if is_one_value else f"up to {names[high]}", 2 * low + 2, 2 * high + 2))
        return self._sum_slots([*runs, (f"over {names[-1]}", last, last + 1)])


class MomentWatch(NumberWatch):
    """Assumes no shape, since few columns are bells."""

    def __init__(self, statistics: Mapping[str, Any], classes: int) -> None:
        pooled = statistics["moments"].pooled
        mean, deviation = pooled.means[0, 0], pooled.deviations[0, 0]
        with np.errstate(over="ignore"):
            steps = DEVIATIONS * deviation if deviation else np.full(1, ROUNDING * abs(mean) + 1e-300)
            super().__init__(statistics, classes, np.r_[mean - steps[::-1], mean + steps])

    def _list_tails(self) -> Traits:
        """By Cantelli's inequality, at most 1 / (1 + k^2) of any numbers are over k deviations above their mean."""
        totals, half = self.learnt.weights[:, 0], len(self.cuts) // 2
        sides = np.repeat([-1, 1], half)
        with np.errstate(all="ignore"):
            beyond = sides[:, None] * (self.cuts[:, None] - self.learnt.means.T) / self.learnt.deviations.T
            most = np.where(beyond > 0, 1 / (1 + beyond**2), 1)
        names = [
            f"{'under' if at < half else 'over'} {format_number(cut)}" for at, cut in enumerate(self.cuts)
        ]
        under, cells = self.found.cumsum()[:-1], self.found.sum()
        found = np.where(sides < 0, under, cells - under)
        return Traits(names, most * totals, totals, found, cells, is_ceiling=True, is_bound=True)

    def list_traits(self) -> list[Traits]:
        # Halves, since the difference of two numbers may overflow.
        learnt, centre = self.learnt, self.means[0] / 2
        before, now = learnt.means.T / 2 - centre, self.moments.means[0] / 2 - centre
        deviations = np.vstack([learnt.pooled.deviations, self.moments.deviations]) / 2
        mean = compare_means(before, learnt.weights[:, 0], now, self.found.sum(), deviations)
        return [self._list_tails(), mean]


def compare_means(before: Floats, totals: Floats, now: Floats, cells: float, deviations: Floats) -> Traits:
    """The means of some numbers as traits: 1/2 + x / (2 deviation) varies as a trait of half the rows does.

    Means are offsets from the training mean, with those `before` as [numbers, classes]. The `deviations` are those
    before and now. Surprise goes by the wider, which outliers cannot fool, and size by the narrower.
    """
    varies = deviations.min(axis=0) > 0
    narrow, wide = np.sort(deviations[:, varies], axis=0)
    counts = np.nan_to_num(0.5 + before[varies] / wide[:, None] / 2) * totals
    found, gain = (0.5 + now[varies] / wide / 2) * cells, wide / np.maximum(narrow, wide / MOST_GAIN)
    return Traits([None] * len(wide), counts, totals, found, cells, gain=gain)
