"""Counts the new cells of one column as training counted its own, and sets the two side by side as traits."""

from __future__ import annotations

from typing import Any

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.cells import DATE, MARK, MISSING, NUMBER, STRING_TYPES, Cells, Dates, Numbers
from deciban.data.mixed import select_figures
from deciban.data.vectors import Vectors
from deciban.drift.features import FeatureWatch
from deciban.drift.numbers import HistogramWatch, MomentWatch, NumberWatch
from deciban.drift.traits import Traits
from deciban.drift.vectors import VectorWatch
from deciban.schema.settings import Settings
from deciban.statistics.counts import Labelled
from deciban.statistics.tally import Tally
from deciban.training.counting import count_column

#: The seconds after which each part of a date recurs. A day's rows all have one weekday and one month, so a part
#: is compared only if the new dates span two of its cycles.
CYCLES = {"hour": 86_400, "weekday": 7 * 86_400, "month": 365 * 86_400}
#: Of a text, only the words are compared.
_WORDS_ALONE = Settings(ngrams=1, characters=False)


class ColumnWatch:
    def __init__(self, tally: Tally, name: str, unit: float) -> None:
        self.name, self.kind, self._class_rows = name, tally.kinds[name], tally.class_rows
        self._column = column = tally.columns[name]
        statistics, classes = column.statistics, len(tally.labels)
        self._gaps = (MISSING, MARK) if column.seen.marks_are_gaps else (MISSING,)
        self._strings = tuple(each for each in STRING_TYPES if each not in self._gaps)
        #: The new cells of each type, and the first and last of their dates.
        self._types, self._span = np.zeros(len(column.cells)), (np.inf, -np.inf)

        self.numbers: NumberWatch | None = None
        if column.seen.numbers and "moments" in statistics:
            self.numbers = (HistogramWatch if "bins" in statistics else MomentWatch)(statistics, classes)
        self._vectors = VectorWatch(statistics["vectors"], classes) if self.kind == "vector" else None
        #: Under the names of their statistics.
        self.features: dict[str, FeatureWatch] = {}
        if (strings := self._sum_learnt(self._strings)).any():
            view = "values" if name in tally.spelt else "words"
            # Columns that are read as counts go by their numbers.
            spell = (lambda at: column.spec.sources[int(at)]) if column.spec.sources else str
            if view in statistics:
                self.features[view] = FeatureWatch(statistics[view], strings, unit, view == "words", spell)
        for part in CYCLES if column.seen.dates else ():
            self.features[part] = FeatureWatch(statistics[part], self._sum_learnt((DATE,)), unit, False)

    def _sum_learnt(self, types: tuple[int, ...]) -> Floats:
        return self._column.statistics["cells"].sum_keys(len(self._class_rows), types)

    def add(self, cells: Cells) -> None:
        types = np.bincount(cells.types(), minlength=len(self._types))
        self._types += types
        if self.numbers:
            self.numbers.add(select_figures(cells, Numbers).values)
        if self._vectors and isinstance(cells, Vectors):
            self._vectors.add(cells)
        if types[DATE]:
            dates = select_figures(cells, Dates).values
            self._span = min(self._span[0], np.nanmin(dates)), max(self._span[1], np.nanmax(dates))
        if self.features:
            rows = Labelled(np.zeros(len(cells), np.int32), None, 1)
            counted = count_column(self._column.spec, cells, rows, _WORDS_ALONE).statistics
            for view in self.features.keys() & counted.keys():
                self.features[view].add(
                    counted[view], types[DATE if view in CYCLES else [*self._strings]].sum()
                )

    def _list_types(self, rows: int) -> list[Traits]:
        sorts = {"numbers": (NUMBER,), "dates": (DATE,), "strings": self._strings}
        counts = np.array([self._sum_learnt(types) for types in sorts.values()])
        found = np.array([self._types[[*types]].sum() for types in sorts.values()])
        filled, now = counts.sum(axis=0), found.sum(keepdims=True)
        # Training rows that left the column out count as gaps for the first, and not at all for the second. So
        # neither a column that came late nor another way to write a gap looks like a shift.
        return [
            Traits(["missing"], (self._class_rows - filled)[None], self._class_rows, rows - now, rows, True),
            Traits(["not missing"], filled[None], filled + self._sum_learnt(self._gaps), now, rows, True),
            Traits(list(sorts), counts, filled, found, now[0], True),
        ]

    def list_traits(self, rows: int) -> list[Traits]:
        """After so many new rows, of which some may have left the column out."""
        found = self._list_types(rows)
        if self.numbers and self._types[NUMBER]:
            found += self.numbers.list_traits()
        found += self._vectors.list_traits() if self._vectors else []
        for view, watch in self.features.items():
            if view not in CYCLES or self._span[1] - self._span[0] >= 2 * CYCLES[view]:
                found += watch.list_traits()
        return [traits for traits in found if traits.cells and traits.names]

    def list_new(self, count: int) -> list[tuple[str, float]]:
        watch: Any = self.features.get("words") or self.features.get("values")
        return watch.list_new(count) if watch else []
