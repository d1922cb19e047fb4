"""What all likelihoods over the features of a text or a matrix share: counting them, and finding their counts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from deciban.data.cells import Matrix
from deciban.display import quoted
from deciban.errors import InputError
from deciban.kernels.scan import Recipe, Scanner
from deciban.likelihoods.base import Likelihood, Scores, Term, Word, Working
from deciban.likelihoods.constant import Constant, is_constant
from deciban.likelihoods.features import matrix, text
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import VIEWS, Counts, Labelled
from deciban.statistics.table import Table

#: Picking out a batch's own features costs about as much as preparing this many features, plus one a byte.
NARROWING_COST = 20_000


class FeatureLikelihood(Likelihood):
    is_text = True

    @classmethod
    @abstractmethod
    def recipe_for(cls, settings: Settings) -> Recipe: ...

    @classmethod
    @abstractmethod
    def widths(cls, settings: Settings) -> tuple[int, ...]:
        """The number of values in a cell of each view that is counted."""

    @abstractmethod
    def prepare(self) -> Self:
        """Build the look-up tables that threads will share."""

    @classmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        if isinstance(cells, Matrix):
            matrix.refuse_negatives(cells, column)
            return matrix.count(cells, rows, column)
        return text.count(cells, rows, cls.recipe_for(settings), cls.widths(settings))

    @cached_property
    def source(self) -> Any:
        """The module that finds a row's features. Both have the same functions."""
        return matrix if self.kind == "counts" else text

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe() if self.kind == "counts" else self.recipe_for(self.settings)

    @cached_property
    def views(self) -> list[Counts]:
        return [
            self.statistics[view]
            for view in VIEWS[: 1 if self.kind == "counts" else len(self.widths(self.settings))]
            if view in self.statistics
        ]

    @cached_property
    def tables(self) -> list[Table]:
        return [view.whole() for view in self.views]

    def unless_constant(self) -> Likelihood:
        return (
            replace(Constant.beside(self, self.kind), gap_types=self.gap_types)
            if is_constant(self.statistics)
            else self
        )

    @cached_property
    def _budget(self) -> list[int]:
        """The work that small batches may do on their own features before preparing all of them is cheaper."""
        return [sum(int(view.features.sum()) for view in self.views)]

    def ready_for(self, cells: Any) -> Self:
        if self._budget[0] > 0:
            self._budget[0] -= NARROWING_COST + int(np.sum(cells.work()))
        if self._budget[0] <= 0:
            return self.prepare()
        keys = Scanner(self.source.rows(cells), self.recipe).all_keys()
        narrowed = {
            name: view.narrowed(found) for name, view, found in zip(VIEWS, self.views, keys, strict=False)
        }
        return replace(self, statistics={**self.statistics, **narrowed}).prepare()

    def check_is_text(self) -> None:
        if self.kind != "text":
            raise InputError(
                f"Column {quoted(self.column)} is a matrix of counts, which an export cannot read. Train on the texts "
                "themselves, or on the numbers with the histogram or the poisson likelihood."
            )

    def list_words(self, reading: text.Reading, all_known: bool = False) -> list[Word]:
        keys = reading.keys(0)
        known = set(keys[self.tables[0].dense(keys, self.classes).any(axis=1)].tolist())
        return [
            Word(word, all_known or key in known or key % 2 == 1, span) for word, key, span in reading.tokens
        ]

    def add_rest(self, working: Working, reading: text.Reading, score: Callable[[], Scores]) -> Working:
        """With one more term for all that lies beyond the part of a huge cell that was read word by word."""
        if reading.is_whole:
            return working
        with np.errstate(invalid="ignore"):
            rest = score().logs[0] - np.sum([term.logs for term in working.terms], axis=0)
        rest[np.isnan(rest)] = 0
        return Working([*working.terms, Term(self.column, "(the rest)", "rest", rest)], working.words)
