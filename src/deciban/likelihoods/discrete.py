"""The default mode for a column of one value a row: for a value held by k_c rows of class c and k in all,

    p_c = (k_c + m s_c) / (k + m)        evidence = log(p_c / s_c)

where s_c is the class's share of the column. A missing value is a value like any other, if training saw some.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask, Positions
from deciban.kernels.columns import left_out
from deciban.likelihoods.base import Held, Likelihood, Scores, Supplement
from deciban.statistics.table import Table

M_CHOICES = np.array([0.5, 1, 2, 4, 8, 16, 32, 64, 256])


def log_ratios(counts: Floats, totals: Floats, m: float) -> Floats:
    """log(p_c / s_c) for counts of [values, classes]."""
    shares = totals + 0.5
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.log((counts / shares + m) / (counts.sum(axis=1, keepdims=True) + m))


class Discrete(Likelihood):
    @cached_property
    @abstractmethod
    def table(self) -> Table:
        """The counts of all values."""

    @abstractmethod
    def counts_of(self, cells: Any) -> tuple[Floats, Positions]:
        """The counts of some values as [values, classes], and which of them each cell has."""

    @cached_property
    def missing(self) -> Floats:
        return self.statistics["cells"].sum_keys(self.classes, self.gap_types)

    @cached_property
    def totals(self) -> Floats:
        return self.statistics["cells"].sum_keys(self.classes, self.own_types + self.gap_types)

    @property
    def m(self) -> float:
        return float(self.smoothing.get("m", 1.0)) * max(self.settings.smoothing, 1e-6)

    def score(self, cells: Any) -> Scores:
        counts, which = self.counts_of(cells)
        return Scores(
            log_ratios(counts, self.totals / self.unit, self.m).take(which, 0), counts.sum(axis=1)[which] > 0
        )

    def sum_classes(self, counts: Floats) -> Floats:
        """For what `counts_of` gave, the rows of each value."""
        return counts.sum(axis=1)

    def _score_left_out(self, cells: Any, held: Held, candidates: Codes | None = None) -> Scores:
        counts, which = self.counts_of(cells)
        counted = np.ascontiguousarray(counts), self.sum_classes(counts), which, self.totals
        return Scores(*left_out.score(*counted, self.unit, self.m, held.codes, held.copies, candidates))

    def score_held_out(self, cells: Any, held: Held) -> Scores:
        return self._score_left_out(cells, held)

    def channels(self, cells: Any, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        logs, known = self._score_left_out(cells, held, candidates)
        return logs.astype(np.float32)[:, :, None], known

    def choose_smoothing(self, copies: float) -> Mapping[str, Any]:
        table, gaps = self.table, np.flatnonzero(self.missing)
        rows = np.append(table.values[:, 0], self.missing[gaps])
        everyone = np.append(
            table.by_cell(table.by_feature(table.values[:, 0])), [self.missing.sum()] * len(gaps)
        )
        losses = self.left_out_losses(rows, np.append(table.classes, gaps), rows, everyone, copies)
        usual = self.find_usual_surprise(
            rows, np.append(table.classes, gaps), rows, everyone, self.even_counts, copies
        )
        return {"m": float(copies * M_CHOICES[losses.argmin()]), "unit": copies, "usual": usual}

    @cached_property
    def even_counts(self) -> Floats:
        """The count that each class would have of every value, if all were equally common."""
        return self.totals / max(len(self.table.features), 1)

    def _find_surprise(self, own: Floats, everyone: Floats, even: Floats, unit: float) -> Floats:
        """A value that only other classes have is less strange than one that none has."""
        unit *= self.growth
        own, everyone = np.maximum(own, 0) / unit, np.maximum(everyone, 0) / unit
        return np.log((even / unit + 0.3) / (own + 0.01 + 0.3 * everyone / (everyone + 1)))

    def find_usual_surprise(
        self, rows: Floats, codes: Codes, own: Floats, everyone: Floats, even: Floats, copies: float
    ) -> float:
        """The mean over the training rows, each left out. The arguments are those of `left_out_losses`."""
        left = np.minimum(rows, copies)
        return float(
            self._find_surprise(own - left, everyone - left, even[codes], copies)
            @ rows
            / max(rows.sum(), 1e-300)
        )

    def measure_surprise(self, cells: Any, best: Codes, held: Held | None) -> Floats | None:
        if "usual" not in self.smoothing:
            return None
        counts, which = self.counts_of(cells)
        own, everyone = counts[which, best], self.sum_classes(counts)[which]
        if held is not None:
            own, everyone = own - held.copies * (best == held.codes), everyone - held.copies
        surprise = (
            self._find_surprise(own, everyone, self.even_counts[best], self.unit) - self.smoothing["usual"]
        )
        return np.where(cells.missing(), np.nan, surprise)

    def describe_surprise(self, counts: Floats) -> Floats | None:
        """`measure_surprise` for values with these counts and for each best class, as [values, classes]."""
        if "usual" not in self.smoothing or isinstance(self, Supplement):
            return None
        everyone = counts.sum(axis=1, keepdims=True)
        return self._find_surprise(counts, everyone, self.even_counts, self.unit) - self.smoothing["usual"]

    def mistakes_beside(self, commonest: Floats) -> float:
        """The share of rows outside the commonest class of their value, given its count for each value."""
        return float(1 - (commonest.sum() + self.missing.max()) / max(self.totals.sum(), 1e-300))

    def left_out_losses(
        self, rows: Floats, codes: Codes, own: Floats, everyone: Floats, copies: float
    ) -> Floats:
        """The leave-one-out log loss of this column alone, for each choice of m, and for each row of `own`.

        Each (value, class) cell has `rows` rows, and the counts `own` in its class and `everyone` in all.
        """
        left = np.minimum(rows, copies)
        share = (self.totals[codes] - left + copies / 2) / (
            self.totals.sum() - left + copies / 2 * self.classes
        )
        pairs = zip(np.atleast_2d(own - left).clip(0), np.atleast_2d(everyone - left).clip(0), strict=True)
        return np.array([left_out.sum_losses(rows, *pair, share, copies * M_CHOICES) for pair in pairs])
