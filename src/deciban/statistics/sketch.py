"""The hashes of the sampled training rows, which is all that a model keeps of them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys
from deciban.data.batch import Examples
from deciban.statistics.clock import SPAN
from deciban.statistics.table import Table

SAMPLE_ROWS = 10_000
NO_LIMIT = np.uint64(2**64 - 1)


@dataclass(frozen=True, eq=False)
class Sketch:
    """How many copies of each row were learnt in each class, for the rows whose hash is at most `limit`."""

    table: Table = field(default_factory=Table.empty)
    limit: np.uint64 = NO_LIMIT

    @staticmethod
    def of(hashes: Keys, rows: Examples, limit: np.uint64 = NO_LIMIT) -> Sketch:
        within = hashes <= limit
        return Sketch(Table.summed(hashes[within], rows.codes[within], rows.amounts[within, None]), limit)

    def cut(self, limit: np.uint64 = NO_LIMIT) -> Sketch:
        keys = self.table.keys
        limit = min(self.limit, limit, keys[SAMPLE_ROWS - 1] if len(keys) > SAMPLE_ROWS else NO_LIMIT)
        return Sketch(self.table.take(keys <= limit) if len(keys) and keys[-1] > limit else self.table, limit)

    def plus(self, other: Sketch) -> Sketch:
        return Sketch(self.table.plus(other.table), self.limit).cut(other.limit)

    def copies(self, hashes: Keys, codes: Codes) -> Floats:
        return np.append(self.table.values[:, 0], 0)[self.table.find(hashes, codes)]

    def cover(self, other: Sketch) -> Sketch:
        """With at least the copies that another sketch has of each row, beyond any limit."""
        theirs = other.table
        more = theirs.values[:, 0] - self.copies(theirs.keys, theirs.classes)
        return Sketch(self.table.plus(Table(theirs.keys, theirs.classes, more[:, None]).take(more > 0)))

    def minus(self, other: Sketch) -> Sketch:
        """Rows that this sketch lacks are passed over: the counts, not the sketch, say what was learnt."""
        gone = other.table
        amounts, there = gone.values[:, 0], self.copies(gone.keys, gone.classes)
        # Fading rounds the weights, and that must leave no trace of a row.
        amounts = np.where(amounts > there * (1 - 1e-11), there, amounts)
        left = self.table.minus(Table(gone.keys, gone.classes, amounts[:, None]).take(amounts > 0))
        return Sketch(left, self.limit if len(left) else NO_LIMIT)

    def faded(self, share: float) -> Sketch:
        """With every row at this share of its weight."""
        values = np.maximum(self.table.values * share, 2.0**-SPAN)
        return self if share == 1 else Sketch(replace(self.table, values=values, residues=None), self.limit)

    def reclassed(self, codes: Codes) -> Sketch:
        return Sketch(self.table.reclassed(codes), self.limit)
