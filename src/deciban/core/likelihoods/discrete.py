"""The default mode for a column of one value a row: for a value held by k_c rows of class c and k in all,

    p_c = (k_c + m s_c) / (k + m)        evidence = log(p_c / s_c)

where s_c is the class's share of the column. A missing value is a value like any other, if training saw some.
"""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from deciban.core.likelihoods.base import Held, Likelihood, Scores
from deciban.core.table import Codes, Floats, Positions

#: The keys of a column's "cells" statistic.
FILLED, MISSING = 0, 1
M_CHOICES = np.array([0.5, 1, 2, 4, 8, 16, 32, 64, 256])


def log_ratios(counts: Floats, totals: Floats, m: float) -> Floats:
    """log(p_c / s_c) for counts of [values, classes]."""
    shares = totals + 0.5
    shares /= shares.sum(axis=-1, keepdims=True)
    return np.log((counts / shares + m) / (counts.sum(axis=1, keepdims=True) + m))


class Discrete(Likelihood):
    @abstractmethod
    def counts_of(self, cells: Any) -> tuple[Floats, Positions]:
        """The counts of some values as [values, classes], and which of them each cell has."""

    @cached_property
    def missing(self) -> Floats:
        return self.statistics["cells"].by_class(self.classes, key=MISSING)

    @cached_property
    def totals(self) -> Floats:
        return self.statistics["cells"].by_class(self.classes)

    @property
    def m(self) -> float:
        return float(self.smoothing.get("m", 1.0)) * max(self.settings.smoothing, 1e-6)

    def score(self, cells: Any) -> Scores:
        counts, which = self.counts_of(cells)
        return Scores(log_ratios(counts, self.totals, self.m).take(which, 0), counts.any(axis=1)[which])

    def weighted(self, cells: Any, weights: Floats, held: Held | None = None) -> Scores:
        if held is None:
            return super().weighted(cells, weights)
        counts, which = self.counts_of(cells)
        # Classes run down, so that the sums over them are of long rows.
        counts, own = counts.T.take(which, 1), (held.codes, np.arange(len(which)))
        totals = np.repeat(self.totals[:, None], len(which), axis=1)
        counts[own] = np.maximum(counts[own] - held.copies, 0)
        totals[own] = np.maximum(totals[own] - held.copies, 0)
        known = counts.sum(axis=0) > 1e-9 * held.copies
        return Scores((log_ratios(counts.T, totals.T, self.m).T * (weights[0] * known)).T, known)

    def left_out_losses(
        self, rows: Floats, codes: Codes, own: Floats, everyone: Floats, copies: float
    ) -> Floats:
        """The leave-one-out log loss of this column alone, for each choice of m, and for each row of `own`.

        Each (value, class) cell has `rows` rows, and the counts `own` in its class and `everyone` in all.
        """
        left = np.minimum(rows, copies)
        share = (self.totals[codes] - left + 0.5) / (self.totals.sum() - left + 0.5 * self.classes)
        m = (copies * M_CHOICES)[:, None]
        own, everyone = np.maximum(own - left, 0)[..., None, :], np.maximum(everyone - left, 0)[..., None, :]
        return -(np.log((own + m * share) / (everyone + m)) * rows).sum(axis=-1)
