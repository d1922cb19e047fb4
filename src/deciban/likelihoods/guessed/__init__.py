"""A text read by the counts of unlabelled rows, under the classes that were guessed for them.

Those counts lie beside a column's taught ones, under names of their own, so they follow its classes through a
relabel or a merge, and learning and forgetting never touch them. `training.few_labels.guessing` makes them.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.data.batch import Batch
from deciban.likelihoods.base import Held, Likelihood, Scores, Supplement, Term, Word, Working
from deciban.likelihoods.description import Description
from deciban.likelihoods.registry import register_supplement
from deciban.likelihoods.views import Views
from deciban.statistics.counts import VIEWS, Counts, Sums
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally

#: The name of the guessed statistic for each taught one.
GUESSED = {name: f"guessed {name}" for name in (*VIEWS, "texts")}
#: The labelled rows helped to make the guesses, which would vouch for them. So this holds, under the hash of each
#: one's text, the likelihoods that it got from guesses made without it.
HELD_OUT = "guessed held out"
#: A class's held-out likelihood is kept if it is at least this share of the best one's.
FAINTEST = 1e-9
#: The guessed counts are read with this share of the general weights, times one fitted weight that starts at 1.
TRUST = 0.5
#: The pile's share of each class, as so many rows. They count towards the priors like taught ones.
SHARES, PRIOR_ROWS = "guessed shares", 100


def count_guessed_rows(tally: Tally, name: str = GUESSED["texts"]) -> Floats:
    """The weight of the guessed rows in each class."""
    rows = np.zeros(len(tally.labels))
    for column in tally.columns.values():
        if name in column.statistics:
            rows = np.maximum(rows, column.statistics[name].by_class(len(rows)))
    return rows


def estimate_shares(tally: Tally, unit: float) -> Floats:
    """The share of each class. The pile has a say, since people label as many rows of a rare class as of any."""
    shares, pile = tally.class_rows / tally.class_rows.sum(), unit * count_guessed_rows(tally, SHARES)
    # A class that came later keeps the share that it was taught.
    if (known := pile > 0).any():
        rows = (tally.class_rows + pile)[known]
        shares[known] = shares[known].sum() * rows / rows.sum()
    return shares


@register_supplement
class Guessed(Supplement):
    name = "guessed"
    is_text = True
    earns_weight = False

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        rows = main.statistics.get(GUESSED["texts"])
        return cls.beside(main, "text") if isinstance(main, Views) and rows and len(rows.table) else None

    @cached_property
    def _views(self) -> Views:
        none = Sums(Table.empty())
        statistics: dict[str, Any] = {
            view: Counts.of(self.statistics.get(GUESSED[view], none).table) for view in VIEWS
        }
        statistics["texts"] = self.statistics[GUESSED["texts"]]
        views = replace(Views.beside(self, "text"), statistics=statistics)
        return replace(views, smoothing=views.choose_smoothing(1.0))

    @cached_property
    def _has_guesses(self) -> Mask:
        return self.statistics[GUESSED["texts"]].by_class(self.classes) > 0

    def _fill(self, logs: Floats) -> Floats:
        """A class without guesses, such as a new one, ties with the best of the others. Taught counts then decide."""
        if self._has_guesses.all():
            return logs
        return np.where(self._has_guesses, logs, logs[:, self._has_guesses].max(axis=1, keepdims=True))

    def first_weights(self, fitting: bool) -> Floats:
        return np.ones(1)

    def ready_for(self, cells: Any) -> Self:
        self._views.prepare()
        return self

    def score(self, cells: Any) -> Scores:
        logs, known = self._views.weighted(cells, TRUST * self._views.first_weights(True))
        return Scores(self._fill(logs), known)

    def score_held_out(self, cells: Any, held: Held) -> Scores:
        """Rows that were learnt after the guessing had no part in it, and are scored as they are."""
        logs, known = self.score(cells)
        kept = self.statistics[HELD_OUT].table.dense(cells.hashes(), self.classes)
        if len(rows := np.flatnonzero(kept.any(axis=1))):
            shares = kept[rows] / kept[rows].max(axis=1, keepdims=True)
            logs[rows] = self._fill(np.log(shares.clip(FAINTEST)))
        return Scores(logs, known)

    def describe(self, weights: Floats) -> list[Description]:
        own = {"weight": weights[0], "cover": None, "tied": np.flatnonzero(~self._has_guesses)}
        return [term | own for term in self._views.describe(TRUST * self._views.first_weights(True))]

    def explain(self, cells: Any) -> Working:
        terms, words = self._views.explain_weighted(cells, TRUST * self._views.first_weights(True))
        best = np.where(self._has_guesses, self.score(cells).logs[0], -np.inf).argmax()
        filled = [np.where(self._has_guesses, term.logs, term.logs[best]) for term in terms]
        return Working(
            [
                Term(self.column, f"{term.feature} (guessed)", self.name, logs, covers=term.covers)
                for term, logs in zip(terms, filled, strict=True)
            ],
            words,
        )

    def explain_among(self, batch: Batch, weights: Floats, words: list[Word]) -> list[Term]:
        """It reads the same words as the taught counts do, so each term keeps to its own, which becomes known."""
        if (given := self.take_from(batch)) is None:
            return []
        terms, own = self.explain_weighted(given[0], weights)
        if len(own) != len(words):
            return super().explain_among(batch, weights, words)
        words[:] = [ours if ours.known else taught for ours, taught in zip(own, words, strict=True)]
        return [term for term in terms if term.logs.any()]
