"""What the likelihoods that rest on a column's moments have in common."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.cells import Numbers
from deciban.likelihoods.base import Held, Likelihood, Scores, Term, Word, Working
from deciban.likelihoods.description import Description
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import Labelled
from deciban.statistics.moments import Moments

#: The term that all classes share stops here. Any lower, and it would round away the other columns' evidence.
LEAST_SHARED = -1e6
#: An export takes no number to be more standard deviations than this from its column's mean, so nothing overflows.
FARTHEST = 1e12


class Parametric(Likelihood):
    """One number a row, from a distribution whose parameters follow from each class's mean and variance."""

    @classmethod
    def count(cls, cells: Numbers, rows: Labelled, settings: Settings, column: str) -> Statistics:
        return {"moments": Moments.of(cells.values, rows.codes, rows.classes, rows.weights, names=[column])}

    @cached_property
    def moments(self) -> Moments:
        return self.statistics["moments"].resized(self.classes)

    @abstractmethod
    def log_likelihoods(self, values: Floats, held: Held | None = None) -> Floats:
        """[rows, classes], for values that are all present, in a column that varies."""

    def score(self, cells: Numbers, held: Held | None = None) -> Scores:
        known = ~cells.missing() & (self.moments.pooled.deviations[0, 0] > 0)
        if len(cells) and known.all():
            logs = self.log_likelihoods(cells.values, held)
        else:
            logs = np.zeros((len(cells), self.classes))
            if known.any():
                own = None if held is None else Held(held.codes[known], held.copies[known])
                logs[known] = self.log_likelihoods(cells.values[known], own)
        if self.settings.plain:
            return Scores(logs, known)
        # Real tails are heavier than these, so the default mode lets n rows give odds of n to 1 at most.
        ratios = np.exp(logs - np.maximum(logs.max(axis=1, keepdims=True), -1e300))
        least = 1 / (1 + self.class_rows.sum())
        return Scores(np.log((ratios + least) / (1 + least)), known)

    def score_held_out(self, cells: Numbers, held: Held) -> Scores:
        return self.score(cells, held)

    def means_without(self, values: Floats, held: Held) -> tuple[Floats, Floats]:
        """The weight and mean of each row's class without it. With no weight left, the column's mean."""
        weights, means = self.moments.weights[held.codes, 0], self.moments.means[held.codes, 0]
        left = weights - held.copies
        left[left <= 1e-9 * weights] = 0
        moved = means + (means - values) * held.copies / np.where(left > 0, left, 1)
        return left, np.where(left > 0, moved, self.moments.pooled.means[0, 0])

    def explain(self, cells: Numbers) -> Working:
        if cells.missing()[0]:
            return Working([], [])
        logs, known = self.score(cells)
        text = f"{cells.values[0]:.15g}"
        terms = [Term(self.column, text, self.name, logs[0], covers=(0,))] if known[0] else []
        return Working(terms, [Word(text, bool(known[0]))])

    def describe_parabola(self, weight: float, **shape: Any) -> list[Description]:
        """The term for logs of levels + slopes x - ((x - means) inverses)^2 / 2. `shape` has what is not 0."""
        centre, spread = self.moments.pooled.means.item(), self.moments.pooled.deviations.item()
        if not spread > 0:
            return []
        flat = dict.fromkeys(("levels", "slopes", "means", "inverses"), np.zeros(self.classes))
        term = self.describe_term(
            "parabola",
            weight=weight,
            least=0 if self.settings.plain else 1 / (1 + self.class_rows.sum()),
            centre=centre,
            spread=spread,
            limits=[max(centre - FARTHEST * spread, -1e308), min(centre + FARTHEST * spread, 1e308)],
            **{**flat, "counts": False, **shape},
        )
        return [term]
