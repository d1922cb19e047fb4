"""The traits of a column's words or values: each one by itself, and being new to the model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from deciban.data.arrays import Floats, Keys, Mask
from deciban.drift.traits import Traits
from deciban.statistics.counts import Counts
from deciban.statistics.table import Table

#: Only the commonest features of the training rows, and of the new ones, can have moved far. So many of each are
#: tested, or fewer if their counts in every class would be more cells than the second.
MOST_TESTED, MOST_CELLS = 2000, 2_000_000
#: With more new features than this, the rarer half are dropped.
MOST_NEW = 200_000
#: So many of the commonest new ones are tested.
NEW_TESTED = 20


def _find_largest(values: Floats, count: int) -> np.ndarray:
    return np.argsort(-values, kind="stable")[:count]


class FeatureWatch:
    """`totals` are the training cells of each class that were counted, and `unit` is one row's weight.

    With `are_words`, a cell may have many features. Signs are left out, since plain mode does not count them.
    """

    def __init__(
        self, counts: Counts, totals: Floats, unit: float, are_words: bool, spell: Callable[[str], str] = str
    ) -> None:
        self._totals, self._unit, self._are_words, self._spell = totals, unit, are_words, spell
        self._is_pruned, self._learnt = counts.epoch > 0, self._drop_signs(counts.whole())
        self._rows = self._learnt.by_feature(self._learnt.values[:, 0])
        #: The new cells, those with each known feature, the features that are not known, and how often those came.
        self.cells, self._found = 0.0, np.zeros(len(self._rows))
        self._new, self._new_total = Table.empty(), 0.0

    def _drop_signs(self, table: Table) -> Table:
        return table.take(table.keys % 2 == 0) if self._are_words else table

    def add(self, counts: Counts, cells: float) -> None:
        """`counts` have one class."""
        table, known = self._drop_signs(counts.whole()), self._learnt.features
        places = known.searchsorted(table.keys)
        is_known: Mask = places < len(known)
        is_known[is_known] = known[places[is_known]] == table.keys[is_known]
        self._found[places[is_known]] += table.values[is_known, 0]
        new = table.take(~is_known)
        self._new = self._new.plus(Table(new.keys, new.classes, new.values[:, :1].copy(), names=new.names))
        if len(self._new) > MOST_NEW:
            self._new = self._new.take(np.sort(_find_largest(self._new.values[:, 0], MOST_NEW // 2)))
        self._new_total += float(new.values[:, 0].sum())
        self.cells += cells

    def _name(self, table: Table, keys: Keys) -> list[str]:
        names = (table.names and table.names.of(key) for key in keys)
        return [self._spell(name) if name else "(unnamed)" for name in names]

    def list_new(self, count: int) -> list[tuple[str, float]]:
        """The commonest features that the model does not know, each with the number of its rows."""
        places = _find_largest(self._new.values[:, 0], count)
        names = self._name(self._new, self._new.keys[places])
        return list(zip(names, self._new.values[places, 0].tolist(), strict=True))

    def _list_each(self) -> Traits:
        learnt, classes = self._learnt, len(self._totals)
        count = min(MOST_TESTED, MOST_CELLS // classes)
        places = np.union1d(_find_largest(self._rows, count), _find_largest(self._found, count))
        keys = learnt.features[places]
        # What a prune has dropped is unknown, but need not be new.
        new = [] if self._is_pruned else self.list_new(NEW_TESTED)
        return Traits(
            [f"'{name}'" for name in (*self._name(learnt, keys), *(name for name, _ in new))],
            np.vstack([learnt.dense(keys, classes), np.zeros((len(new), classes))]),
            self._totals,
            np.append(self._found[places], [rows for _, rows in new]),
            self.cells,
            overlap=False,
            candidates=len(self._rows) + len(self._new),
        )

    def _list_novelty(self) -> list[Traits]:
        """Good and Turing's estimate: features are new about as often as training had ones that came only once."""
        table, classes = self._learnt, len(self._totals)
        counted = np.bincount(table.classes, table.values[:, 0], classes)
        once = np.bincount(
            table.classes, table.values[:, 0] * table.by_cell(self._rows < 1.5 * self._unit), classes
        )
        if not self._are_words:
            # The values that are not there were pruned, or too long to keep.
            new, found = once + self._totals - counted, self.cells - self._found.sum()
            return [Traits(["new values"], new[None], self._totals, np.array([found]), self.cells, True)]
        words = self._new_total + self._found.sum()
        if self._is_pruned or not (words and counted.any()):
            return []
        # The words of one text are not independent, so the test counts them as one.
        size, found = counted.sum() / self._totals.sum(), self.cells * self._new_total / words
        return [Traits(["new words"], once[None] / size, counted / size, np.array([found]), self.cells, True)]

    def list_traits(self) -> list[Traits]:
        return [*self._list_novelty(), self._list_each()] if self.cells else []
