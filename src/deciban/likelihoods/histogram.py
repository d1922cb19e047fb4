"""Numbers of any shape: a histogram over the ranks of the distinct values, smoothed over neighbouring ranks.

A value that many rows have may say something that its neighbours do not. So a value that no row has had is read
from a second smoothing, which is chosen for how well it predicts each value from the others.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask, Positions
from deciban.data.cells import Numbers
from deciban.kernels.columns.ranks import place
from deciban.likelihoods.base import Held, Likelihood, Profile, Score, Scores, Supplement, Term, Word, Working
from deciban.likelihoods.description import Description
from deciban.likelihoods.discrete import M_CHOICES, Discrete, log_ratios
from deciban.likelihoods.gaussian import Gaussian
from deciban.likelihoods.registry import register, register_supplement
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.bins import Bins
from deciban.statistics.counts import Labelled
from deciban.statistics.ranks import RANKS, Ranked
from deciban.statistics.table import Table

#: A column with no more values than this is profiled by their shares, and not by a curve.
FEW_VALUES = 15
#: Widths of the Gaussian that smooths, in 256ths of the range of ranks.
WIDTHS = (0, 1, 2, 4, 8, 16, 32, 64)
#: What each narrower width must gain, in nats. A width that won by luck would make noise look like evidence.
PRICES = 2.0 * np.arange(len(WIDTHS))[::-1, None]
#: Surprise is always read at this width, so that it means the same in a model of any size.
FAMILIAR_WIDTH = 8
#: Scales the surprise of a value outside the range, which is then 13 nats a whole range away.
BEYOND = 8.0
#: Bins are too coarse if one has this share of the rows, and so many of the sampled values.
CROWDED, CROWD = 1 / 64, 16


@register("number")
class Histogram(Discrete):
    name = "histogram"

    @classmethod
    def count(cls, cells: Numbers, rows: Labelled, settings: Settings, column: str) -> Statistics:
        # With the moments, the model can also give the plain answer.
        return {"bins": Bins.of(cells.values, rows), **Gaussian.count(cells, rows, settings, column)}

    @cached_property
    def table(self) -> Table:
        return self.statistics["bins"].table

    @cached_property
    def _edges(self) -> Floats:
        return self.statistics["bins"].edges

    @cached_property
    def _ranked(self) -> Ranked:
        return self.statistics["bins"].rank(self.classes)

    @property
    def _ranks(self) -> Positions:
        return self._ranked.ranks

    @property
    def _counts(self) -> Floats:
        return self._ranked.counts

    def _with_width(self, width: float) -> Histogram:
        other = replace(self, smoothing={**self.smoothing, "width": width})
        other.__dict__["_ranked"] = self._ranked
        return other

    @cached_property
    def missing(self) -> Floats:
        return super().missing * (not self.settings.plain)

    @cached_property
    def totals(self) -> Floats:
        return self._counts.sum(axis=0) + self.missing

    @cached_property
    def _rows(self) -> Floats:
        """Smoothed counts for each rank, then for a missing value. A constant column has none."""
        width = self.smoothing.get("width", 64 / math.sqrt(max(self.totals.sum(), 1)))
        return np.vstack([self._ranked.smooth(width), self.missing]) * (
            len(self._edges) + self.missing.any() > 1
        )

    @cached_property
    def _for_unseen(self) -> Histogram | None:
        """This histogram as it is smoothed for a value that it has never had, if that differs."""
        if (width := self.smoothing.get("unseen")) in (None, self.smoothing.get("width")):
            return None
        return self._with_width(width)

    @cached_property
    def for_familiarity(self) -> Histogram:
        return self._with_width(FAMILIAR_WIDTH)

    def _place(self, values: Floats) -> tuple[Floats, Mask]:
        """Each value's rank, and which lie in no bin. A missing value is past the last rank."""
        dropped = self.statistics["bins"].dropped
        return place(values, dropped, self._edges, self._ranks, len(self._counts))

    def _find_rows(self, cells: Numbers) -> Positions:
        bins = self.statistics["bins"]
        edges, ranks = bins.knots
        return np.rint(place(cells.values, bins.dropped, edges, ranks, len(self._counts))[0]).astype(np.int64)

    def counts_of(self, cells: Numbers) -> tuple[Floats, Positions]:
        return self._rows, self._find_rows(cells)

    @cached_property
    def _everyone(self) -> Floats:
        return self._rows.sum(axis=1)

    def sum_classes(self, counts: Floats) -> Floats:
        return self._everyone

    @cached_property
    def _logs(self) -> Floats:
        return log_ratios(self._rows, self.totals / self.unit, self.m) * self._rows.any(axis=1, keepdims=True)

    def score(self, cells: Numbers) -> Scores:
        places, unseen = self._place(cells.values)
        logs = self._interpolate(places)
        if self._for_unseen and unseen.any():
            logs[unseen] = self._for_unseen._interpolate(places[unseen])
        return Scores(logs, self._everyone[places.astype(np.int64)] > 0)

    def _interpolate(self, places: Floats) -> Floats:
        below = places.astype(np.int64)
        logs, between = self._logs.take(below, 0), np.flatnonzero(places > below)
        logs[between] += (places - below)[between, None] * (self._logs[below[between] + 1] - logs[between])
        return logs

    def explain(self, cells: Numbers) -> Working:
        source = self._for_unseen if self._place(cells.values)[1][0] else None
        (logs, known), (counts, which) = self.score(cells), (source or self).counts_of(cells)
        if not known[0]:
            return Working([], [])
        name = "(missing)" if cells.missing()[0] else f"{cells.values[0]:.15g}"
        return Working(
            [Term(self.column, name, "bins", logs[0], counts[which[0]], None, (0,))], [Word(name, True)]
        )

    def chance(self, cells: Numbers, codes: Codes) -> Floats:
        bins = np.maximum(np.bincount(self._ranks, minlength=len(self._counts)), 1)
        counts = np.vstack([self._counts / bins[:, None], self.missing])
        return counts[self._find_rows(cells), codes] / np.maximum(self.totals[codes], 1e-300)

    def fewest_mistakes(self) -> float:
        return self.mistakes_beside(self._counts.max(axis=1))

    def choose_smoothing(self, copies: float) -> Mapping[str, Any]:
        ranks, owners = np.nonzero(self._counts)
        gaps = np.flatnonzero(self.missing)
        ranks = np.append(ranks, np.full(len(gaps), len(self._counts)))
        codes = np.append(owners, gaps).astype(np.int32)
        own, everyone = np.empty((2, len(WIDTHS), len(ranks)))
        for at, each in enumerate(WIDTHS):
            smoothed = np.vstack([self._ranked.smooth(each), self.missing])
            own[at], everyone[at] = smoothed[ranks, codes], (smoothed @ np.ones(self.classes))[ranks]
            if each == FAMILIAR_WIDTH:
                usual = self.find_usual_surprise(
                    own[0], codes, own[at], everyone[at], smoothed.mean(axis=0), copies
                )
        losses = self.left_out_losses(own[0], codes, own, everyone, copies) + copies * PRICES
        width, m = np.unravel_index(losses.argmin(), losses.shape)
        chosen = {"width": WIDTHS[width], "m": float(copies * M_CHOICES[m]), "unit": copies, "usual": usual}
        if self.settings.format_1:
            return chosen
        losses = self._find_unseen_losses(own, everyone, codes, copies * M_CHOICES[m]) + copies * PRICES[:, 0]
        return {**chosen, "unseen": WIDTHS[width + losses[width:].argmin()]}

    def _find_unseen_losses(self, own: Floats, everyone: Floats, codes: Codes, m: float) -> Floats:
        """For each width, the log loss of the rows if their whole rank is left out. The first width smooths nothing.

        A new value gets the full weight of the ranks beside it, so what is left is scaled up to that.
        """
        others, shares = everyone - everyone[0], self.totals[codes] / self.totals.sum()
        is_lent = others > 1e-9 * everyone
        counts = np.where(is_lent, (own - own[0]).clip(0) / np.where(is_lent, others, 1), shares) * everyone
        losses = -np.log((counts + m * shares) / (everyone + m)) @ own[0]
        return np.where(is_lent.any(axis=1), losses, np.inf)

    @cached_property
    def even_counts(self) -> Floats:
        return self._rows.mean(axis=0)

    def measure_surprise(self, cells: Numbers, best: Codes, held: Held | None) -> Floats | None:
        """A value beyond all that training saw ranks with the last, so its distance is added."""
        if len(self._edges) < 2:
            return None
        if (surprise := Discrete.measure_surprise(self.for_familiarity, cells, best, held)) is None:
            return None
        (low, high), values = self._edges[[0, -1]] / 2, cells.values / 2
        with np.errstate(over="ignore"):
            beyond = np.maximum(low - values, values - high).clip(0) / (high - low)
        return surprise + BEYOND * np.log1p(4 * np.minimum(beyond, 1e9) ** 2)

    def profile(self, limit: int) -> Profile | None:
        if len(self._edges) < 2:
            return None
        table = self.table
        counts = table.dense(table.features, self.classes)
        rows = np.maximum(counts.sum(axis=0), 1e-300)
        if len(self._edges) <= min(FEW_VALUES, limit):
            return Profile(self._edges.tolist(), counts / rows)
        # The far tails are left out, or one outlier would squeeze the picture into a line.
        mass = np.cumsum(counts.sum(axis=1)) / counts.sum()
        low, high = self._edges[mass.searchsorted([0.002, 0.998])]
        low, high = (low, high) if low < high else self._edges[[0, -1]]
        grid = np.linspace(low / 2, high / 2, max(limit, 2)) * 2
        spacing = np.median(np.diff(self._edges / 2)) * 2
        bandwidth = max((high / 2 - low / 2) / 20, spacing / 2, 1e-300)
        with np.errstate(over="ignore"):
            kernel = np.exp(-0.5 * ((grid[:, None] - self._edges) / bandwidth) ** 2)
        return Profile(grid.tolist(), kernel @ (counts / rows) / (bandwidth * math.sqrt(2 * math.pi)))

    def describe(self, weights: Floats) -> list[Description]:
        if not len(edges := self._edges):
            return []
        knots, ranks = self.statistics["bins"].knots
        familiar = self.for_familiarity
        term = self.describe_term(
            "ranks",
            dropped=self.statistics["bins"].dropped,
            knots=knots,
            ranks=ranks,
            logs=weights[0] * self._logs,
            unseen=weights[0] * self._for_unseen._logs if self._for_unseen else None,
            bins=edges,
            known=self._rows.sum(axis=1) > 0,
            rows=np.append(self.table.by_feature(self.table.values[:, 0]), self.missing.sum()),
            surprise=familiar.describe_surprise(familiar._rows) if len(edges) > 1 else None,
            beyond=BEYOND,
            nearest=False,
        )
        return [term]

    def tabulate(self, score: Score) -> list[Description]:
        """A term that lists what some function gives for each rank, and takes a number's nearest."""
        terms = self.describe(np.ones(1))
        for term in terms:
            values = np.interp(np.arange(len(self._counts)), term["ranks"], term["knots"])
            logs, known = score(Numbers(np.append(values, np.nan)))
            term.update(logs=logs, known=known, unseen=None, surprise=None, nearest=True)
        return terms


@register_supplement
class ExactNumbers(Supplement, Discrete):
    """Whole numbers that repeat and are too many for a rank each. They may be codes, as postcodes are."""

    name = "exact"

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        if not isinstance(main, Histogram) or main.settings.plain or main.statistics["bins"].dropped:
            return None
        values = len(main._edges)
        if (
            RANKS < values <= main.table.values.sum() / main.table.values.min() / 2
            and not (main._edges % 1).any()
        ):
            return cls.beside(main, "number")
        return None

    @cached_property
    def table(self) -> Table:
        return self.statistics["bins"].table

    def counts_of(self, cells: Numbers) -> tuple[Floats, Positions]:
        keys, which = np.unique(self.statistics["bins"].keys_of(cells.values), return_inverse=True)
        return self.table.dense(keys, self.classes), which

    def explain(self, cells: Numbers) -> Working:
        (logs, known), counts = self.score(cells), self.counts_of(cells)[0]
        terms = [Term(self.column, f"exactly {cells.values[0]:.15g}", "bins", logs[0], counts[0])]
        return Working(terms * int(known[0]), [])

    def describe(self, weights: Floats) -> list[Description]:
        return self.tabulate(partial(self.weighted, weights=weights))

    def tabulate(self, score: Score) -> list[Description]:
        edges = self.statistics["bins"].edges
        logs, known = score(Numbers(np.append(edges, [np.nan, np.nan])))
        return [
            self.describe_term("values", read="number", keys=edges, logs=logs, known=known, surprise=None)
        ]


@register_supplement
class SampledNumbers(Supplement, Histogram):
    """A narrow bulk that a wide tail has crowded into a few bins, read from the exact values that were sampled."""

    name = "sampled"

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        if (
            not isinstance(main, Histogram)
            or main.settings.plain
            or not (bins := main.statistics["bins"]).dropped
        ):
            return None
        sampled = bins.sampled_by_bin
        if sampled.max(initial=0) < max(CROWD, CROWDED * sampled.sum()):
            return None
        return replace(
            cls.beside(main, "number"), statistics={**main.statistics, "bins": Bins(bins.sample), "all": bins}
        )

    def weighted(self, cells: Numbers, weights: Floats, held: Held | None = None) -> Scores:
        return super().weighted(cells, weights, held and self._hold_sampled(cells, held))

    def channels(self, cells: Numbers, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        return super().channels(cells, self._hold_sampled(cells, held), candidates)

    def _hold_sampled(self, cells: Numbers, held: Held) -> Held:
        """A row that was not sampled has nothing here to leave out."""
        return Held(held.codes, held.copies * self.statistics["all"].samples(cells.values))

    def explain(self, cells: Numbers) -> Working:
        return Working(
            [replace(term, feature=f"near {term.feature}") for term in super().explain(cells).terms], []
        )
