"""What the textbook likelihoods for counts share, whether the counts are a text's words or a matrix's columns.

Each is a fraction whose arguments broadcast, so that it also serves the dense grids of the scikit-learn classes.
Here it is turned into terms, such that the log likelihood of a row with the count v_f of each feature f is

    sum over f of v_f (cell_fc + shared_f + each_c), all times scale_c, plus offset_c

where cell_fc is zero for a class that lacks the feature. So scoring costs only the row's own non-zero cells.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Positions
from deciban.kernels.lookup import Lexicon
from deciban.kernels.scan import Recipe
from deciban.likelihoods.base import Scores, Term, Working
from deciban.likelihoods.description import Description, describe_recipe, describe_table, shorten_keys
from deciban.likelihoods.features.base import FeatureLikelihood
from deciban.schema.settings import Settings
from deciban.statistics.counts import VIEWS
from deciban.statistics.table import Table

Amount = Floats | float
Fraction = tuple[Floats, Floats]
Log = Callable[[Amount], Floats]


class Cells(NamedTuple):
    """A table's non-zero counts, grouped by feature."""

    keys: Keys
    #: The first cell of each feature, and then the number of cells.
    starts: Positions
    classes: Codes
    counts: Floats
    #: For each cell, the rows of its class in which the feature was missing, and so neither there nor absent.
    gaps: Amount = 0.0


class Terms(NamedTuple):
    cell: Floats
    each: Floats
    shared: Floats | None = None
    scale: Floats | None = None
    offset: Floats | None = None
    #: The shared term of a feature that no class has.
    unseen: float = 0.0


def finite_log(x: Amount) -> Floats:
    """The log, with log 0 taken as 0."""
    return np.log(np.where(np.greater(x, 0), x, 1.0))


def count_zeros(x: Amount) -> Floats:
    """1 where the log is minus infinity.

    The terms are sums of logs, so with this in place of the log they count the factors that are zero.
    That tells which classes are ruled out when alpha is 0, with no infinity to cancel.
    """
    return np.less_equal(x, 0).astype(np.float64)


def smooth(counts: Amount, totals: Amount, alpha: Amount, alphas: Amount) -> Fraction:
    """(counts + alpha) / (totals + alphas), with 0 / 0 taken as 0."""
    bottoms = np.add(totals, alphas)
    return np.add(counts, alpha), np.where(bottoms > 0, bottoms, 1.0)


def log_of(fraction: Fraction, log: Log = np.log) -> Floats:
    return log(fraction[0]) - log(fraction[1])


class Lookup:
    """Some terms, laid out so that a row's features find them quickly."""

    def __init__(self, cells: Cells, terms: Terms) -> None:
        sums = np.add.reduceat(cells.counts, cells.starts[:-1]) if len(cells.counts) else cells.counts
        self.terms, common, features = terms, sums > sums.sum() / 50_000, len(cells.keys)
        self.cells = Lexicon(cells.keys, cells.starts, cells.classes, terms.cell, common, len(terms.each))
        self.shared = None
        if terms.shared is not None:
            starts, owners = np.arange(features + 1), np.zeros(features, np.int32)
            self.shared = Lexicon(cells.keys, starts, owners, terms.shared, common, 1)

    def add_up(
        self, add: Callable[[Lexicon], tuple[Floats, Floats]], amounts: Floats | None
    ) -> tuple[Floats, Floats]:
        """The sum of each row's terms but the offset, and how much of the row they stand for.

        `add` sums a lexicon over the rows. Unknown features are skipped, unless `amounts` has each row's total.
        """
        logs, known = add(self.cells)
        amounts = known if amounts is None else amounts
        logs += amounts[:, None] * self.terms.each
        if self.shared is not None:
            logs += add(self.shared)[0] + (amounts - known)[:, None] * self.terms.unseen
        return logs if self.terms.scale is None else logs * self.terms.scale, amounts


class CountLikelihood(FeatureLikelihood):
    #: Whether a feature counts once in a row, however often it stands there.
    once: ClassVar[bool] = False
    #: Whether the terms depend on every cell of the table.
    needs_all: ClassVar[bool] = False

    @abstractmethod
    def derive_terms(self, cells: Cells, log: Log) -> Terms: ...

    def explain_fraction(self, counts: Floats, key: Keys) -> Fraction | None:
        """P(feature | class) for one feature, where people can follow it as a fraction."""
        return None

    @classmethod
    def recipe_for(cls, settings: Settings) -> Recipe:
        return Recipe(longest_run=settings.longest_run)

    @classmethod
    def widths(cls, settings: Settings) -> tuple[int, ...]:
        return (2, 2) if settings.longest_run > 1 else (2,)

    @property
    def alpha(self) -> float:
        return self.settings.smoothing

    @cached_property
    def totals(self) -> Floats:
        """N_c: each class's sum over all features."""
        return np.sum(
            [view.totals.by_class(self.classes, 0 if self.once else 1, key=0) for view in self.views], 0
        )

    @cached_property
    def vocabulary(self) -> int:
        """V: the number of features."""
        return self.source.fixed_vocabulary(self.statistics) or sum(
            int(view.features[0]) for view in self.views
        )

    @cached_property
    def table(self) -> Table:
        tables = [replace(table, names=None, marks=None, residues=None) for table in self.tables]
        if self.views[0].features[1]:
            tables[0] = tables[0].take(tables[0].keys % 2 == 0)  # the default mode's signs are not words
        return Table.joined(tables) if len(tables) > 1 else tables[0]

    @cached_property
    def cells(self) -> Cells:
        counts = np.ascontiguousarray(self.table.values[:, 0 if self.once else 1])
        return Cells(self.table.features, self.table.starts, self.table.classes, counts)

    @cached_property
    def logs(self) -> list[Log]:
        """The log, and without smoothing also the count of factors that are zero."""
        return [finite_log] if self.alpha else [finite_log, count_zeros]

    @cached_property
    def lookups(self) -> list[Lookup]:
        return [Lookup(self.cells, self.derive_terms(self.cells, log)) for log in self.logs]

    def prepare(self) -> Self:
        _ = self.lookups
        return self

    def ready_for(self, cells: Any) -> Self:
        return self.prepare() if self.needs_all else super().ready_for(cells)

    @cached_property
    def counts_unseen(self) -> bool:
        """Whether a feature that no class has is smoothed like any other. Without smoothing it would rule all out."""
        return bool(self.source.fixed_vocabulary(self.statistics) and self.alpha)

    def add_terms(self, cells: Any, source: Any = None) -> tuple[list[Floats], Floats]:
        """The sums under each of `logs`, and how much of each row they stand for."""
        source = source or self.source
        amounts = source.total(cells, self.once) if self.counts_unseen else None
        # However small a count is, it rules out a class that lacks its feature.
        found = [
            lookup.add_up(source.summer(cells, self.recipe, self.once or at > 0), amounts)
            for at, lookup in enumerate(self.lookups)
        ]
        return [logs for logs, _ in found], found[0][1]

    def score(self, cells: Any) -> Scores:
        sums, amounts = self.add_terms(cells)
        return Scores(rule_out(*sums), amounts > 0)

    def explain(self, cells: Any) -> Working:
        reading, terms = self.source.read(cells, self.recipe), []
        for view, table in enumerate(self.tables):
            keys, features = reading.keys(view), reading.views[view].values()
            times = np.array([1 if self.once else feature.times for feature in features], float)
            sums, amounts = self.add_terms((keys, times), SingleFeatures)
            logs, counts = rule_out(*sums), table.dense(keys, self.classes, 0 if self.once else 1)
            for at, (name, _, covers) in enumerate(features):
                if amounts[at]:
                    fraction = self.explain_fraction(counts[at], keys[at : at + 1])
                    often = int(times[at]) if times[at].is_integer() else float(times[at])
                    terms.append(
                        Term(
                            self.column,
                            name,
                            VIEWS[view],
                            logs[at],
                            counts[at],
                            fraction,
                            tuple(covers),
                            often,
                        )
                    )
        working = Working(terms, self.list_words(reading, self.counts_unseen))
        return self.add_rest(working, reading, lambda: CountLikelihood.score(self, cells))

    def describe(self, weights: Floats) -> list[Description]:
        self.check_is_text()
        cells, sums = self.cells, []
        keys = shorten_keys(cells.keys)
        for at, log in enumerate(self.logs):
            terms = self.derive_terms(cells, log)
            sums.append(
                {
                    "once": self.once or at > 0,
                    "table": describe_table(keys, cells.starts, cells.classes, terms.cell),
                    "shared": None if terms.shared is None else terms.shared[np.argsort(keys, kind="stable")],
                    "each": terms.each,
                    "scale": terms.scale,
                    "offset": terms.offset,
                }
            )
        recipe = describe_recipe(self.recipe)
        return [self.describe_term("words", weight=weights[0], recipe=recipe, sums=sums)] * bool(len(keys))


class SingleFeatures:
    """Rows of one feature each, given as (keys, counts)."""

    @staticmethod
    def total(cells: tuple[Keys, Floats], once: bool) -> Floats:
        return cells[1]

    @staticmethod
    def summer(
        cells: tuple[Keys, Floats], recipe: Recipe, once: bool
    ) -> Callable[[Lexicon], tuple[Floats, Floats]]:
        keys, counts = cells
        return lambda lexicon: lexicon.dot(
            np.arange(len(keys) + 1), keys, np.ones(len(keys)) if once else counts
        )


def rule_out(logs: Floats, zeros: Floats | None = None) -> Floats:
    if zeros is not None:
        logs[zeros > 0.5] = -np.inf
    return logs
