"""A table of counts: the non-zero (feature, class) cells, in order of the feature's key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import NO_KEYS, Codes, Floats, Keys, Mask, Positions, positions_of, ranges
from deciban.kernels import cells
from deciban.kernels.index import Index
from deciban.kernels.strings import Strings
from deciban.statistics.clock import Scale

#: The two marks of a cell: the epoch (number of prunes) when it began, and the day it was last learnt.
BORN, SEEN = 0, 1
#: A model file gives a name's length in one byte.
LONGEST_NAME = 255


class ShortfallError(Exception):
    """More was subtracted than had been counted."""


@dataclass(frozen=True, eq=False)
class Names:
    """The spelling of features: name i is the UTF-8 in data[ends[i - 1]:ends[i]]. Keys are in order."""

    keys: Keys
    ends: Positions
    data: NDArray[np.uint8]

    @staticmethod
    def _end_to_end(parts: Sequence[Names]) -> Names:
        shifts = np.cumsum([0, *(len(part.data) for part in parts)])
        return Names(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.ends + shift for part, shift in zip(parts, shifts, strict=False)]),
            np.concatenate([part.data for part in parts]),
        )

    @staticmethod
    def spelling(keys: Keys, spellings: Strings) -> Names:
        """Names for these keys, cut to the length that a table keeps."""
        data, offsets, _ = spellings.buffers()
        sizes = np.minimum(np.diff(offsets), LONGEST_NAME)
        return Names(keys, np.cumsum(sizes), data[ranges(offsets[:-1], offsets[:-1] + sizes)]).in_order()

    def in_order(self) -> Names:
        """From names whose keys are in any order, and may repeat."""
        return self.take(cells.first_of_each(self.keys))

    def take(self, which: Positions) -> Names:
        return Names(self.keys[which], *cells.taken_bytes(self.data, self.ends, which))

    def of(self, key: int | np.uint64) -> str | None:
        at = int(self.keys.searchsorted(np.uint64(key)))
        if at == len(self.keys) or self.keys[at] != key:
            return None
        return self.data[self.ends[at - 1] if at else 0 : self.ends[at]].tobytes().decode(errors="ignore")


def _all_names(tables: Sequence[Table]) -> Names | None:
    parts = [table.names for table in tables if table.names is not None]
    if len(parts) == 2:
        both = cells.union(parts[0].keys, parts[1].keys)
        return parts[0] if len(both) == len(parts[0].keys) else Names._end_to_end(parts).take(both)
    return Names._end_to_end(parts).in_order() if len(parts) > 2 else next(iter(parts), None)


@dataclass(frozen=True, eq=False)
class Table:
    """Immutable cells, sorted by key and then class.

    `values` has one row a cell. The exact count is `values + residues`; whole counts have no residues.
    """

    keys: Keys
    classes: Codes
    values: Floats
    residues: Floats | None = None
    marks: Codes | None = None
    names: Names | None = None

    @staticmethod
    @cache
    def empty(width: int = 1) -> Table:
        return Table(NO_KEYS, np.empty(0, np.int32), np.empty((0, width)))

    @staticmethod
    def summed(
        keys: Keys, classes: Codes, values: Floats, factors: Floats | None = None, names: Names | None = None
    ) -> Table:
        """A table from cells in any order, each times its factor. Values and factors must be positive."""
        if not len(keys):
            return Table.empty(values.shape[1])
        return Table(*cells.summed(keys, classes, values, None, factors), names=names)

    @staticmethod
    def joined(tables: Sequence[Table]) -> Table:
        """Tables one after the other. Each must have only keys beyond those of the one before."""

        def optional(arrays: list[Any], width: int, dtype: type) -> Any:
            if all(array is None for array in arrays):
                return None
            pairs = zip(arrays, tables, strict=True)
            return np.concatenate([np.zeros((len(t), width), dtype) if a is None else a for a, t in pairs])

        return Table(
            np.concatenate([table.keys for table in tables]),
            np.concatenate([table.classes for table in tables]),
            np.concatenate([table.values for table in tables]),
            optional([table.residues for table in tables], tables[0].width, np.float64),
            optional([table.marks for table in tables], 2, np.int32),
            _all_names(tables),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def nbytes(self) -> int:
        size = self.keys.nbytes + self.classes.nbytes + self.values.nbytes * (1 + (self.residues is not None))
        size += 0 if self.marks is None else self.marks.nbytes
        return size if self.names is None else size + 2 * self.names.keys.nbytes + self.names.data.nbytes

    @cached_property
    def starts(self) -> Positions:
        """The first cell of each feature, and then the number of cells."""
        changes = np.ones(len(self) + 1, bool)
        np.not_equal(self.keys[1:], self.keys[:-1], out=changes[1:-1])
        return np.flatnonzero(changes)

    @cached_property
    def index(self) -> Index:
        return Index(self.keys, self.classes, self.values)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def features(self) -> Keys:
        return self.keys[self.starts[:-1]]

    def by_feature(self, of_cells: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        """One number a feature from one number a cell."""
        return operation.reduceat(of_cells, self.starts[:-1]) if len(self) else of_cells

    def by_cell(self, of_features: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(of_features, np.diff(self.starts))

    def mark(self, which: int) -> Codes:
        return np.zeros(len(self), np.int32) if self.marks is None else self.marks[:, which]

    def dense(self, keys: Keys, classes: int, value: int = 0) -> Floats:
        """The counts of some features, as [keys, classes]."""
        starts, stops = self.keys.searchsorted(keys, "left"), self.keys.searchsorted(keys, "right")
        found = ranges(starts, stops)
        counts = np.zeros((len(keys), classes))
        counts[np.repeat(np.arange(len(keys)), stops - starts), self.classes[found]] = self.values[
            found, value
        ]
        return counts

    def find(self, keys: Keys, classes: Codes) -> Positions:
        """The position of each (key, class) cell, or -1."""
        if not len(self):
            return np.full(len(keys), -1)
        # Cells and queries are ranked alike by (first cell of the feature, class).
        span = max(int(self.classes.max()), int(classes.max(initial=0))) + 1
        ranked = self.by_cell(self.starts[:-1]) * span + self.classes
        at = ranked.searchsorted(self.keys.searchsorted(keys) * span + classes).clip(max=len(self) - 1)
        return np.where((self.keys[at] == keys) & (self.classes[at] == classes), at, -1)

    def take(self, which: Positions | Mask | slice) -> Table:
        """Some of the cells, in order, with the names of their features."""
        residues = None if self.residues is None else self.residues[which]
        marks = None if self.marks is None else self.marks[which]
        return Table(self.keys[which], self.classes[which], self.values[which], residues, marks)._named(
            self.names
        )

    def _named(self, names: Names | None) -> Table:
        return (
            self
            if names is None
            else replace(self, names=names.take(positions_of(names.keys, self.features)))
        )

    def select(self, keys: Keys) -> Table:
        """The cells of these keys, which are in order."""
        return self.take(positions_of(self.keys, keys))

    def replaced(self, keys: Keys, table: Table) -> Table:
        """This table with the cells of `keys` taken out, and those of `table` put in."""
        kept = np.ones(len(self), bool)
        kept[positions_of(self.keys, keys)] = False
        return self.take(kept).plus(table)

    def plus(self, other: Table, epochs: tuple[int, int] = (0, 0)) -> Table:
        if not any(epochs) and not (len(self) and len(other)):
            return self if len(self) else other
        keys, classes, values, residues, marks = cells.combined(self, other, 1, *epochs)
        return Table(keys, classes, values, residues, marks, _all_names([self, other]))

    def minus(self, other: Table) -> Table:
        left = cells.combined(self, other, -1)
        if left is None:
            raise ShortfallError
        return Table(*left)._named(self.names)

    def clip_to(self, other: Table, which: Mask | None = None) -> Table:
        """This table with no count above that of `other`: in all cells, or in the marked ones."""
        most = np.vstack([other.values, np.zeros(self.width)])[other.find(self.keys, self.classes)]
        # A cell that would lose one of its values goes whole.
        over: Any = (self.values >= most).any(axis=1) & (True if which is None else which)
        values = np.where(over[:, None], most, self.values)
        residues = None if self.residues is None else self.residues * ~over[:, None]
        return Table(self.keys, self.classes, values, residues).take(np.flatnonzero(values.all(axis=1)))

    def made_even(self) -> Table:
        """The same cells, with the lowest bit of each key cleared."""
        even = ~np.uint64(1)
        return replace(
            self, keys=self.keys & even, names=self.names and replace(self.names, keys=self.names.keys & even)
        )

    def rekeyed(self, keys: Keys, classes: Codes) -> Table:
        """The cells under new keys and classes, with those that meet added up. Marks and names are dropped."""
        return Table(*cells.summed(keys, classes, self.values, self.residues))

    def reclassed(self, codes: Codes) -> Table:
        """Class c becomes codes[c], or is dropped if that is -1."""
        kept = codes[self.classes] >= 0
        table = self if kept.all() else self.take(kept)
        classes = codes[table.classes]
        result = replace(table.rekeyed(table.keys, classes), names=table.names)
        if table.marks is None:
            return result
        marks = np.zeros((len(result), 2), np.int32)
        np.maximum.at(marks, result.find(table.keys, classes), table.marks)
        return replace(result, marks=marks)

    def scaled(self, by: Scale) -> Table:
        if by.is_halving:
            return self.halved(by.halvings)
        return replace(self, values=self.values / by.divisor, residues=None)

    def halved(self, times: Any) -> Table:
        """Exactly, except that no count falls below 1. `times` is one number, or a column with one for each cell."""
        values = self.values / 2.0**times
        residues = None if self.residues is None else self.residues / 2.0**times * (values > 1)
        return replace(self, values=np.maximum(values, 1), residues=residues)

    def covering(self, keys: Keys) -> Table:
        return self

    def whole(self) -> Table:
        return self
