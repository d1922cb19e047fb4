"""Categories: each cell is one value from a set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Positions
from deciban.data.cells import MISSING
from deciban.data.mixed import Mixed
from deciban.likelihoods.base import Held, Likelihood, Profile, Score, Scores, Term, Word, Working
from deciban.likelihoods.counts import Amount, Fraction, smooth
from deciban.likelihoods.description import RULED_OUT, Description, shorten_keys
from deciban.likelihoods.discrete import Discrete
from deciban.likelihoods.registry import register
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import SMALL, Counts, Labelled, count_keys
from deciban.statistics.table import Names, Table


@register("category")
class Categorical(Likelihood):
    """The textbook form. A gap, and a value that was never seen, are skipped."""

    name = "categorical"

    @staticmethod
    def fraction(counts: Amount, totals: Amount, alpha: float, values: Amount) -> Fraction:
        """P(v | c) = (n_vc + alpha) / (N_c + alpha d), over d values. A class with no value favours none."""
        own = alpha or np.less_equal(totals, 0).astype(np.float64)
        return smooth(counts, totals, own, own * np.maximum(values, 1))

    @classmethod
    def count(cls, cells: Mixed, rows: Labelled, settings: Settings, column: str) -> Statistics:
        table, firsts = count_keys(cells.keys.take(cells.which), rows, cells.has_value.take(cells.which))
        entries = cells.which[firsts]
        names = (
            Names.spelling(cells.keys[entries], cells.strings.strings.take(entries)) if len(firsts) else None
        )
        return {"values": Counts.of(replace(table, names=names))}

    @property
    def values(self) -> Counts:
        return self.statistics["values"]

    @cached_property
    def table(self) -> Table:
        return self.values.whole()

    def ready_for(self, cells: Mixed) -> Self:
        if "table" in self.__dict__ or self.values.resident or self.values.features.sum() < SMALL // 100:
            _ = self.table
            return self
        return replace(self, statistics={**self.statistics, "values": self.values.narrowed(cells.keys)})

    def look_up(self, cells: Mixed) -> Floats:
        """The counts of each entry, as [entries, classes]."""
        if self._grid is None:
            return self.table.dense(cells.keys, self.classes)
        keys, counts = self._grid
        at = keys[:-1].searchsorted(cells.keys)
        return counts.take(at, 0) * (keys.take(at) == cells.keys)[:, None]

    @cached_property
    def _grid(self) -> tuple[Keys, Floats] | None:
        """All the values and their counts, if they are few, and then one that no class has."""
        keys = np.append(self.table.features, ~np.uint64(0))
        return (keys, self.table.dense(keys, self.classes)) if len(keys) * self.classes < SMALL else None

    def counts_of(self, cells: Mixed) -> tuple[Floats, Positions]:
        """A column with only one value has no counts that are evidence."""
        return self.look_up(cells) * (self.values.features.sum() > 1), cells.which

    def _fraction(self, counts: Floats) -> Fraction:
        totals = self.values.totals.by_class(self.classes)
        return self.fraction(counts, totals, self.settings.smoothing, int(self.values.features.sum()))

    def score(self, cells: Mixed) -> Scores:
        counts, which = self.counts_of(cells)
        known = counts.sum(axis=1) > 0
        with np.errstate(divide="ignore"):
            logs = np.where(known[:, None], np.log(np.divide(*self._fraction(counts))), 0)
        return Scores(logs.take(which, 0), known[which])

    def explain(self, cells: Mixed) -> Working:
        entry, (logs, known) = cells.which[0], self.score(cells)
        value = None if cells.missing()[0] else cells.strings.strings[entry]
        if not known[0]:
            return Working([], [Word(value, bool(self.look_up(cells)[entry].any()))] if value else [])
        counts, which = self.counts_of(cells)
        fraction = None if isinstance(self, Discrete) else self._fraction(counts[which[0]])
        name = value or "(missing)"
        term = Term(self.column, name, "values", logs[0], counts[which[0]], fraction, (0,))
        return Working([term], [Word(name, True)])

    def chance(self, cells: Mixed, codes: Codes) -> Floats:
        filled = self.values.totals.by_class(self.classes)[codes]
        return np.where(
            cells.missing(), 1.0, self.look_up(cells)[cells.which, codes] / np.maximum(filled, 1e-300)
        )

    def profile(self, limit: int) -> Profile:
        table = self.table
        keys = table.features[np.argsort(-table.by_feature(table.values[:, 0]), kind="stable")[:limit]]
        names = [(table.names and table.names.of(key)) or "(unnamed)" for key in keys]
        return Profile(names, np.divide(*self._fraction(table.dense(keys, self.classes))))

    def describe(self, weights: Floats) -> list[Description]:
        return self.tabulate(partial(self.weighted, weights=weights))

    def tabulate(self, score: Score) -> list[Description]:
        """A term that lists what some function gives for each value."""
        table = self.table
        names = [table.names and table.names.of(key) for key in table.features]
        return [self.tabulate_values("value", shorten_keys(table.features), names, table.features, score)]

    def tabulate_names(self, read: str, names: Sequence[str], score: Score) -> Description:
        """The same for values that Deciban has named, such as weekdays. Their places are their keys."""
        keys = np.arange(len(names))
        return self.tabulate_values(read, keys, names, Mixed.of_values(names, keys).keys[:-1], score)

    def tabulate_values(
        self, read: str, keys: Any, names: Sequence[Any], stored: Keys, score: Score
    ) -> Description:
        """The lines are for the values that are counted under `stored`, then for any other, and then for a gap."""
        cells = Mixed.of_values(["?"] * (len(stored) + 1), np.arange(len(stored) + 2))
        cells.__dict__["keys"] = np.append(stored, np.zeros(2, np.uint64))
        logs, known = score(cells)
        logs = np.maximum(logs, RULED_OUT)
        return self.describe_term(
            "values", read=read, keys=keys, names=names, logs=logs, known=known, **self.describe_counts(cells)
        )

    def describe_counts(self, cells: Mixed) -> Description:
        return {"rows": self.look_up(cells).sum(axis=1), "surprise": None}


@register("category", plain=False)
class TunedCategorical(Categorical, Discrete):
    """Categories in the default mode."""

    def counts_of(self, cells: Mixed) -> tuple[Floats, Positions]:
        if not self.missing.any():
            return super().counts_of(cells)
        return np.where(
            (cells.entry_types == MISSING)[:, None], self.missing, self.look_up(cells)
        ), cells.which

    def score(self, cells: Mixed) -> Scores:
        return Discrete.score(self, cells)

    @cached_property
    def even_counts(self) -> Floats:
        return self.totals / max(self.values.features.sum(), 1)

    def measure_surprise(self, cells: Mixed, best: Codes, held: Held | None) -> Floats | None:
        return super().measure_surprise(cells, best, held) if self.values.features.sum() > 1 else None

    def describe_counts(self, cells: Mixed) -> Description:
        counts = self.counts_of(cells)[0]
        surprise = self.describe_surprise(counts) if self.values.features.sum() > 1 else None
        return {"rows": counts.sum(axis=1), "surprise": surprise}

    def fewest_mistakes(self) -> float:
        return self.mistakes_beside(self.table.by_feature(self.table.values[:, 0], np.maximum))
