"""The other reading of a string in the default mode: the words of a category, and the whole value of a text."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask, Positions
from deciban.data.cells import MISSING
from deciban.data.mixed import Mixed, select_words
from deciban.kernels.views.evidence import CHANNEL_NAMES
from deciban.likelihoods.base import Block, Held, Likelihood, Scores, Supplement, Working
from deciban.likelihoods.categorical import TunedCategorical
from deciban.likelihoods.description import Description, shorten_keys
from deciban.likelihoods.registry import choose_likelihood, register_supplement
from deciban.likelihoods.views import Views


@register_supplement
class WholeValue(Supplement, TunedCategorical):
    """A text that has come before, taken as a whole."""

    is_text = True

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        has_values = "values" in main.statistics and main.statistics["values"].features.any()
        return cls.beside(main, "category") if isinstance(main, Views) and has_values else None


@register_supplement
class UnseenValue(Supplement):
    """A value that a category has never had, such as "HARBOUR BAKERY 0140", read by its words.

    A known value has better evidence of its own, so most rows of most tables are never tokenised.
    """

    name = "words"
    # Training rows may all have known values, and so have nothing to say about this weight.
    earns_weight = False

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        settings = main.settings
        if (
            type(main) is not TunedCategorical
            or "words" not in main.statistics
            or settings.likelihood == main.name
        ):
            return None
        return (
            cls.beside(main, "category")
            if choose_likelihood(main.column, "text", settings) is Views
            else None
        )

    @cached_property
    def _values(self) -> TunedCategorical:
        return TunedCategorical.beside(self, "category")

    @property
    def stands_in_for(self) -> Block:
        return self._values.block

    @cached_property
    def _words(self) -> Likelihood:
        return replace(Views.beside(self, "text"), smoothing=self.smoothing).unless_constant()

    @cached_property
    def _weights(self) -> Floats:
        """Only words and their pairs count. Letters would relate any two names, such as Austria and Australia."""
        weights = 2 * self._words.first_weights(True)
        weights[2 * len(CHANNEL_NAMES) :] = 0
        return weights

    def ready_for(self, cells: Mixed) -> Self:
        if self.statistics["words"].resident and self.statistics["values"].resident:
            return self
        # A value that two classes have stays known when a row is left out.
        values = self._values.ready_for(cells)
        entries = np.flatnonzero(np.count_nonzero(values.look_up(cells), axis=1) < 2)
        ready = replace(self)
        ready.__dict__["_values"] = values
        if len(entries):
            ready.__dict__["_words"] = self._words.ready_for(cells.entry_words.take(entries))
        return ready

    def _find_unseen(self, cells: Mixed, held: Held | None) -> Positions:
        counts = self._values.look_up(cells).sum(axis=1)
        counts[cells.entry_types == MISSING] = np.inf
        left_out = 0 if held is None else held.copies * (1 + 1e-9)
        return np.flatnonzero(
            counts.take(cells.which) <= left_out if counts.min() <= np.max(left_out) else ()
        )

    def score(self, cells: Mixed, held: Held | None = None) -> Scores:
        scores = Scores(np.zeros((len(cells), self.classes)), np.zeros(len(cells), bool))
        if len(cells) and len(rows := self._find_unseen(cells, held)):
            texts, weights = select_words(cells.take(rows)), self._weights
            scores.logs[rows], scores.known[rows] = self._words.weighted(
                texts, weights, held and held.take(rows)
            )
        return scores

    def score_held_out(self, cells: Mixed, held: Held) -> Scores:
        return self.score(cells, held)

    def channels(self, cells: Mixed, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        channels, known = np.zeros((*candidates.shape, 1), np.float32), np.zeros(len(cells), bool)
        if len(rows := self._find_unseen(cells, held)):
            channels[rows], known[rows] = super().channels(
                cells.take(rows), held.take(rows), candidates[rows]
            )
        return channels, known

    def explain(self, cells: Mixed) -> Working:
        if not len(self._find_unseen(cells, None)):
            return Working([], [])
        return self._words.explain_weighted(select_words(cells), self._weights)

    def describe(self, weights: Floats) -> list[Description]:
        own = {"weight": weights[0], "unless": shorten_keys(self._values.table.features), "cover": None}
        return [term | own for term in self._words.describe(self._weights)]
