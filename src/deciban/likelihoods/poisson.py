"""Numbers that count events, which happen at a rate of their own in each class."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.cells import Numbers
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.base import Held, Profile, Scores
from deciban.likelihoods.description import RULED_OUT, Description
from deciban.likelihoods.parametric import LEAST_SHARED, Parametric
from deciban.likelihoods.registry import register
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import Labelled

#: Counts above this are taken as this, so that their logs and factorials stay finite.
_MOST = 1e290


def _refuse_negatives(cells: Numbers, column: str) -> None:
    if (negative := cells.values < 0).any():
        raise InputError(
            f"Column {quoted(column)} holds {cells.values[negative][0]:g}, but the poisson likelihood is for "
            "counts, which can't be negative. Use histogram or gaussian for it."
        )


@register("number")
class Poisson(Parametric):
    """P(x | c) = rate_c^x exp(-rate_c) / x!"""

    name = "poisson"

    @classmethod
    def count(cls, cells: Numbers, rows: Labelled, settings: Settings, column: str) -> Statistics:
        _refuse_negatives(cells, column)
        return super().count(cells, rows, settings, column)

    @cached_property
    def overall(self) -> float:
        return min(max(float(self.moments.pooled.means[0, 0]), 1 / _MOST), _MOST)

    def _rates(self, weights: Floats, means: Floats) -> Floats:
        """Each class's mean, after adding alpha rows at the whole column's."""
        own = np.divide(weights, weights + self.settings.smoothing, np.zeros_like(weights), where=weights > 0)
        return own * np.clip(np.nan_to_num(means), 0, _MOST) + (1 - own) * self.overall

    @cached_property
    def rates(self) -> Floats:
        return self._rates(self.moments.weights[:, 0], self.moments.means[:, 0])

    def _against_overall(self, values: Floats, rates: Floats) -> Floats:
        """log P(x | rate) - log P(x | overall rate), which keeps its precision for large counts."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(values > 0, values * np.log(rates / self.overall), 0) - (rates - self.overall)

    def _at_overall(self, values: Floats) -> Floats:
        distinct, places = np.unique(values, return_inverse=True)
        factorials = np.array([math.lgamma(value + 1) for value in distinct.tolist()])
        return (distinct * math.log(self.overall) - self.overall - factorials)[places]

    def log_likelihoods(self, values: Floats, held: Held | None = None) -> Floats:
        values = np.minimum(values, _MOST)
        logs = self._against_overall(values[:, None], self.rates)
        if held is not None:
            rates = self._rates(*self.means_without(values, held))
            logs[np.arange(len(values)), held.codes] = self._against_overall(values, rates)
        best = np.maximum(logs.max(axis=1), -1e300)
        return logs - best[:, None] + np.clip(best + self._at_overall(values), LEAST_SHARED, 0)[:, None]

    def score(self, cells: Numbers, held: Held | None = None) -> Scores:
        _refuse_negatives(cells, self.column)
        return super().score(cells, held)

    def profile(self, limit: int) -> Profile | None:
        if not self.moments.pooled.deviations[0, 0] > 0:
            return None
        reach = 4 * np.sqrt(self.rates) + 1
        grid = np.unique(
            np.linspace(max((self.rates - reach).min(), 0), (self.rates + reach).max(), limit).round()
        )
        return Profile(grid.tolist(), np.exp(self.log_likelihoods(grid)))

    def describe(self, weights: Floats) -> list[Description]:
        with np.errstate(divide="ignore"):
            slopes = np.maximum(np.log(self.rates / self.overall), RULED_OUT)
        return self.describe_parabola(
            weights[0], levels=self.overall - self.rates, slopes=slopes, counts=True
        )
