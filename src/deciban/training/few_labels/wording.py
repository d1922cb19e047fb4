"""How much wording the texts of some rows share: with each other, and with the classes of a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.batch import Batch
from deciban.data.mixed import select_words
from deciban.kernels.scan import Recipe
from deciban.likelihoods.features.text import count_features
from deciban.schema.matching import Schema
from deciban.scoring.scorer import refusing_long_texts
from deciban.statistics.counts import VIEWS, Labelled
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally


@dataclass(frozen=True, eq=False)
class Wording:
    #: For each text column and view, a table in which each row stands as a class of its own.
    tables: dict[tuple[str, str], Table]
    #: How many words and pairs each row has.
    sizes: Floats

    @staticmethod
    def of(batch: Batch, schema: Schema) -> Wording:
        rows, settings = Labelled(np.arange(batch.size, dtype=np.int32), None, batch.size), schema.settings
        recipe = Recipe(not settings.plain, settings.longest_run)
        tables: dict[tuple[str, str], Table] = {}
        for name, cells in batch.columns.items():
            if schema.kinds.get(name) == "text" and batch.size:
                with refusing_long_texts():
                    views = count_features(select_words(cells).rows(), rows, recipe, (1, 1))
                tables |= {(name, view): counts.whole() for view, counts in zip(VIEWS, views, strict=False)}
        sizes = sum(
            (np.bincount(t.classes, minlength=batch.size) for t in tables.values()), np.zeros(batch.size)
        )
        return Wording(tables, sizes.astype(float))

    def compare(self, row: int) -> Floats:
        """The cosine of each row with this one."""
        shared = np.zeros(len(self.sizes))
        for table in self.tables.values():
            has = table.by_cell(table.by_feature((table.classes == row).astype(float))) > 0
            shared += np.bincount(table.classes[has], minlength=len(shared))
        return shared / np.sqrt(self.sizes * self.sizes[row]).clip(1)

    def find_learnt(self, tally: Tally) -> Floats:
        """For each row, the largest share of its words and pairs that one class has met."""
        met = np.zeros((len(self.sizes), max(len(tally.labels), 1)))
        for (name, view), table in self.tables.items():
            if name in tally.columns and (counts := tally.columns[name].statistics.get(view)) is not None:
                known = counts.select(table.features)
                first, last = (known.keys.searchsorted(table.keys, side) for side in ("left", "right"))
                lengths = last - first
                cells = np.arange(lengths.sum()) + np.repeat(last - lengths.cumsum(), lengths)
                np.add.at(met, (np.repeat(table.classes, lengths), known.classes[cells]), 1)
        return met.max(axis=1) / self.sizes.clip(1)
