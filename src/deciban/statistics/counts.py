"""Counts by key and class: `Sums` for a few keys, and `Counts` for a vocabulary."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import NO_KEYS, Codes, Floats, Keys, Mask, Positions, distinct
from deciban.kernels import cells, counting
from deciban.statistics.base import Arrays, register
from deciban.statistics.clock import Scale
from deciban.statistics.table import BORN, SEEN, ShortfallError, Table

#: The tables in which a text's features are counted, in the order in which the tokeniser gives them.
VIEWS = ("words", "pairs", "gapped", "grams", "long_grams")

#: Below this many cells, rewriting a table costs less than keeping changes beside it.
SMALL = 20_000


class Labelled(NamedTuple):
    """Each row's class, and its weight (positive; None for all ones)."""

    codes: Codes
    weights: Floats | None
    classes: int

    def take(self, rows: Positions | slice) -> Labelled:
        return Labelled(self.codes[rows], None if self.weights is None else self.weights[rows], self.classes)

    def by_class(self) -> Positions:
        """The rows in order of class. NumPy sorts small integers in linear time."""
        return np.argsort(self.codes.astype(np.min_scalar_type(self.classes)), kind="stable")


class Storage(Protocol):
    """Where a table's cells are kept: in memory, or in the pages of a file."""

    @property
    def width(self) -> int: ...

    def covering(self, keys: Keys) -> Table:
        """A table with all the cells of these keys, which are in order, and perhaps more."""

    def whole(self) -> Table: ...

    def scaled(self, by: Scale) -> Storage: ...


@dataclass(frozen=True, eq=False)
class Scaled:
    """Other counts in other units. Only the cells that are asked for are worked out."""

    counts: Counts
    by: Scale

    @property
    def width(self) -> int:
        return self.counts.storage.width

    def covering(self, keys: Keys) -> Table:
        return self.counts.select(keys).scaled(self.by)

    @cached_property
    def _whole(self) -> Table:
        return self.counts.whole().scaled(self.by)

    def whole(self) -> Table:
        return self._whole

    def scaled(self, by: Scale) -> Table:
        return self.whole().scaled(by)


@register("sums")
@dataclass(frozen=True, eq=False)
class Sums:
    """A statistic small enough to be read and written whole."""

    table: Table

    @staticmethod
    def of_rows(codes: Codes, weights: Floats | None, types: NDArray[np.uint8] | None = None) -> Sums:
        """The weight of rows in each class, under their `types`, which are below 8, or else under key 0."""
        places = 8 * codes if types is None else 8 * codes + types
        if weights is None:
            rows = counting.occurrences(places)
            places = np.flatnonzero(rows).astype(np.int32)
            weights = rows[places].astype(np.float64)
        return Sums(Table.summed((places & 7).astype(np.uint64), places >> 3, weights.reshape(-1, 1)))

    def by_class(self, classes: int, value: int = 0, key: int | None = None) -> Floats:
        """The sum for each class, over all keys or for one."""
        table = self.table
        which = slice(None) if key is None else table.keys == key
        return np.bincount(table.classes[which], table.values[which, value], classes).astype(np.float64)

    def sum_keys(self, classes: int, keys: tuple[int, ...]) -> Floats:
        """The sum for each class, over some small keys."""
        wanted = np.zeros(8)
        wanted[list(keys)] = 1
        table = self.table
        return np.bincount(table.classes, table.values[:, 0] * wanted[table.keys], classes).astype(np.float64)

    def plus(self, other: Sums) -> Sums:
        return Sums(self.table.plus(other.table))

    def minus(self, other: Sums) -> Sums:
        return Sums(self.table.minus(other.table))

    def reclassed(self, codes: Codes) -> Sums:
        return Sums(self.table.reclassed(codes))

    def scaled(self, by: Scale) -> Sums:
        return Sums(self.table.scaled(by))

    def to_arrays(self) -> Arrays:
        table = self.table
        residues = {} if table.residues is None else {"residues": table.residues}
        return {"keys": table.keys, "classes": table.classes, "values": table.values, **residues}

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int) -> Sums:
        table = Table(
            *cells.summed(arrays["keys"], arrays["classes"], arrays["values"], arrays.get("residues"))
        )
        if not (((table.classes >= 0) & (table.classes < classes)).all() and (table.values > 0).all()):
            raise ValueError("impossible counts")
        return cls(table)


def _totals(table: Table) -> Sums:
    values, residues = cells.totals(table, int(table.classes.max(initial=-1)) + 1)
    odd, classes = found = np.nonzero(values.any(axis=2))
    exact = residues[found] if residues.any() else None
    return Sums(Table(odd.astype(np.uint64), classes.astype(np.int32), values[found], exact))


@register("counts")
@dataclass(frozen=True, eq=False)
class Counts:
    """Counts of features, of which a small update or query touches only the cells concerned.

    The cells are in `storage`, except those of the `touched` keys, which are in `recent`.
    `totals` (under keys 0 and 1) and `features` are kept apart for even keys and odd ones, which are a text's
    signs or a category's codes.
    """

    storage: Storage
    #: The totals, unless they are still to be worked out from a small table.
    summed: Sums | None
    features: NDArray[np.int64]
    recent: Table
    touched: Keys = field(default_factory=lambda: NO_KEYS)
    #: How often these counts have been pruned.
    epoch: int = 0

    @staticmethod
    def of(table: Table, epoch: int = 0, totals: Sums | None = None) -> Counts:
        totals = totals or (None if len(table) < SMALL else _totals(table))
        return Counts(table, totals, cells.features(table.keys), Table.empty(table.width), epoch=epoch)

    @cached_property
    def totals(self) -> Sums:
        """A table's categories each have several small counts of their words, whose totals are seldom needed."""
        return self.summed or _totals(self.whole())

    @property
    def resident(self) -> bool:
        """Whether `whole` costs nothing."""
        return (isinstance(self.storage, Table) and not len(self.touched)) or "_whole" in self.__dict__

    @property
    def nbytes(self) -> int:
        return self.recent.nbytes + (self.storage.nbytes if isinstance(self.storage, Table) else 0)

    def whole(self) -> Table:
        if not len(self.touched):
            return self.storage.whole()
        if "_whole" not in self.__dict__:
            self.__dict__["_whole"] = self.storage.whole().replaced(self.touched, self.recent)
        return self.__dict__["_whole"]

    def select(self, keys: Keys) -> Table:
        """The cells of these keys, which are in order."""
        table = self.storage.covering(keys).select(keys)
        if not len(self.touched):
            return table
        changed = self.touched[self.touched.searchsorted(keys).clip(max=len(self.touched) - 1)] == keys
        return table.replaced(keys[changed], self.recent.select(keys))

    def narrowed(self, keys: Keys) -> Counts:
        """A view for reading, in memory, that has the cells of these keys and the totals of all."""
        table = self.select(distinct(keys))
        return Counts(table, self.totals, self.features, Table.empty(table.width), epoch=self.epoch)

    def _is_small_beside(self, change: Table) -> bool:
        """Whether rewriting all cells costs less than picking out those that change."""
        changes = len(change) + len(self.touched)
        if isinstance(self.storage, Table):
            return len(self.storage) < max(SMALL, 16 * changes)
        return SMALL < changes > self.features.sum() / 8  # by then every page of a file has a change

    def _with(self, keys: Keys, old: Table, new: Table, totals: Sums) -> Counts:
        features = self.features + cells.features(new.keys) - cells.features(old.keys)
        touched = distinct(np.concatenate([self.touched, keys]))
        return Counts(self.storage, totals, features, self.recent.replaced(keys, new), touched, self.epoch)

    def plus(self, other: Counts, flat: bool = False) -> Counts:
        """With `flat`, the sum is one table however small the change, so that `whole` never needs a copy."""
        change, epochs = other.whole(), (self.epoch, other.epoch)
        if not (len(change) or any(epochs)) and (self.resident or not flat):
            return self
        if self.summed is None and other.summed is None:
            return Counts.of(self.whole().plus(change, epochs), max(epochs))
        totals = self.totals.plus(other.totals)
        if flat or other.epoch or self._is_small_beside(change):
            return Counts.of(self.whole().plus(change, epochs), max(epochs), totals)
        old = self.select(change.features)
        return self._with(change.features, old, old.plus(change, epochs), totals)

    def minus(self, other: Counts) -> Counts:
        change = other.whole()
        old = self.select(change.features)
        new = old.minus(change)
        if new.width == 2 and (new.values[:, 0] == 0).any():
            raise ShortfallError  # tokens are left, in no row
        left = self._with(change.features, old, new, self.totals.minus(other.totals))
        return Counts.of(left.whole(), self.epoch) if self._is_small_beside(change) else left

    def surviving(self, counted: Counts, epoch: int) -> Counts:
        """The part of `counted`, which was added in `epoch`, that no prune has dropped since."""
        if epoch >= self.epoch:
            return counted
        change = counted.whole()
        old = self.select(change.features)
        born = np.append(old.mark(BORN), np.int32(self.epoch))[old.find(change.keys, change.classes)]
        return Counts.of(change.take(born <= epoch))

    def pruned(self, kept_features: Mask, epoch: int) -> Counts:
        table = self.whole()
        return Counts.of(table.take(table.by_cell(kept_features)), epoch)

    def stamped(self, day: int) -> Counts:
        """These new counts, marked as seen on `day`."""
        marks = np.zeros((len(self.whole()), 2), np.int32)
        marks[:, SEEN] = day
        return replace(self, storage=replace(self.whole(), marks=marks))

    def unnamed(self, everywhere: bool) -> Counts:
        """The counts without the spelling of their features. Unless `everywhere`, the storage is known to have none."""
        if not everywhere and not self.resident:
            return replace(self, recent=replace(self.recent, names=None))
        table = self.whole()
        return self if table.names is None else Counts.of(replace(table, names=None), self.epoch, self.summed)

    def reclassed(self, codes: Codes) -> Counts:
        present = self.totals.table.classes
        if (codes[present] == present).all():
            return self
        return Counts.of(self.whole().reclassed(codes), self.epoch)

    def scaled(self, by: Scale) -> Counts:
        totals = self.summed and self.summed.scaled(by)
        if by.is_halving or (isinstance(self.storage, Table) and len(self.storage) < SMALL):
            return replace(
                self, storage=self.storage.scaled(by), summed=totals, recent=self.recent.scaled(by)
            )
        return Counts(
            Scaled(self, by), totals, self.features, Table.empty(self.recent.width), epoch=self.epoch
        )

    def to_arrays(self) -> Arrays:
        """All but the cells."""
        return {**self.totals.to_arrays(), "sizes": np.array([*self.features, self.epoch], np.int64)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int, storage: Storage | None = None) -> Counts:
        totals, (even, odd, epoch) = Sums.from_arrays(arrays, classes), arrays["sizes"].tolist()
        if (
            storage is None
            or storage.width != totals.table.width
            or min(even, odd, epoch) < 0
            or epoch >= 2**31
        ):
            raise ValueError("impossible counts")
        return cls(storage, totals, np.array([even, odd]), Table.empty(totals.table.width), epoch=epoch)


def count_keys(keys: Keys, labelled: Labelled, there: Mask) -> tuple[Table, Positions]:
    """Counts for a column of one key a row, in the rows that are `there`; and the first row with each key."""
    codes, weights, classes = labelled
    rows = slice(None) if there.all() else np.flatnonzero(there)
    keys, codes = keys[rows], codes[rows]
    firsts, numbers = counting.numbered(keys)
    if weights is None and len(firsts) * classes <= 4 * len(keys):
        numbers *= classes
        numbers += codes
        grid = np.bincount(numbers)
        values, owners = np.divmod(np.flatnonzero(grid), classes)
        table = Table.summed(
            keys[firsts[values]], owners.astype(np.int32), grid[grid > 0, None].astype(np.float64)
        )
    else:
        table = Table.summed(keys, codes, np.ones((len(keys), 1)), None if weights is None else weights[rows])
    return table, firsts if isinstance(rows, slice) else rows[firsts]
