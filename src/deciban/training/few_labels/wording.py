"""The words and pairs of some rows as a sparse matrix, to compare rows with each other and with a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deciban.data.arrays import Floats, Keys
from deciban.data.batch import Batch
from deciban.data.mixed import select_words
from deciban.kernels.scan import Recipe
from deciban.likelihoods.features.text import count_features
from deciban.schema.matching import Schema
from deciban.scoring.scorer import refusing_long_texts
from deciban.statistics.counts import VIEWS, Labelled
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally


def _to_matrix(table: Table, width: int) -> sparse.csr_array:
    """As [features, classes]."""
    return sparse.csr_array((table.values[:, 0], table.classes, table.starts), (len(table.features), width))


@dataclass(frozen=True, eq=False)
class Wording:
    #: [rows, features], with a 1 where a row has a feature.
    matrix: sparse.csr_array
    #: The keys of the features, in order, for each text column and view.
    keys: dict[tuple[str, str], Keys]

    @staticmethod
    def of(batch: Batch, schema: Schema) -> Wording:
        # Each row is counted as a class of its own.
        rows = Labelled(np.arange(batch.size, dtype=np.int32), None, batch.size)
        recipe = Recipe(not schema.settings.plain, schema.settings.longest_run)
        tables: dict[tuple[str, str], Table] = {}
        for name, cells in batch.columns.items():
            if schema.kinds.get(name) == "text" and batch.size:
                with refusing_long_texts():
                    views = count_features(select_words(cells).rows(), rows, recipe, (1, 1))
                tables |= {(name, view): counts.whole() for view, counts in zip(VIEWS, views, strict=False)}
        parts = [_to_matrix(table, batch.size) for table in (Table.empty(), *tables.values())]
        return Wording(sparse.vstack(parts).T.tocsr(), {key: table.features for key, table in tables.items()})

    @property
    def sizes(self) -> Floats:
        """How many features each row has, and at least 1."""
        return np.diff(self.matrix.indptr).clip(1).astype(float)

    def look_up(self, tally: Tally) -> sparse.csr_array:
        """A tally's counts of these features, as [features, classes]."""
        width = max(len(tally.labels), 1)
        parts = [sparse.csr_array((0, width))]
        for (name, view), keys in self.keys.items():
            counts = tally.columns[name].statistics.get(view) if name in tally.columns else None
            table = Table.empty() if counts is None else counts.select(keys)
            cells = keys.searchsorted(table.keys), table.classes
            parts.append(sparse.csr_array((table.values[:, 0], cells), (len(keys), width)))
        return sparse.vstack(parts, "csr")
