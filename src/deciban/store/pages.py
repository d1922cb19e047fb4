"""A table of counts as pages of the file: read as far as a batch needs, rewritten as far as an update reaches."""

from __future__ import annotations

import threading
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import NO_KEYS, Keys
from deciban.kernels import pages as codec
from deciban.statistics.clock import MOST_HALVINGS, Scale
from deciban.statistics.counts import Counts
from deciban.statistics.table import Names, Table
from deciban.store.database import Transaction
from deciban.store.failures import damaged
from deciban.store.paging import Indices, Paging, page_count

#: For each page, its CRC-32 and the low half of the revision that wrote it. In a model with a half-life, a third
#: number says how often its counts have been halved since, so that time can pass without a page being written.
Directory = NDArray[np.uint32]

_NO_NAMES = Names(NO_KEYS, np.empty(0, np.int64), np.empty(0, np.uint8))


def page_ids(number: int, firsts: Keys) -> list[int]:
    """The ids of a table's pages among the parts. A page that is split or joined keeps its id."""
    return ((firsts >> np.uint64(33)) + np.uint64((number << 32) + 1)).tolist()


class Rewrite(NamedTuple):
    """What a table becomes: its whole directory, the pages to write, and the first keys of those to delete."""

    width: int
    features: int
    directory: Directory
    firsts: Keys
    pages: list[bytes]
    dropped: Keys = NO_KEYS


def _encode(table: Table, firsts: Keys, revision: int) -> tuple[list[bytes], Directory]:
    names = table.names or _NO_NAMES
    columns = (table.keys, table.classes, table.values, table.residues, table.marks)
    packed = [
        None if a is None else np.ascontiguousarray(a) for a in (*columns, names.keys, names.ends, names.data)
    ]
    pages = codec.encode(firsts, *packed)  # type: ignore[arg-type]
    entries = np.full((len(pages), 2), revision & 0xFFFFFFFF, np.uint32)
    entries[:, 0] = list(map(zlib.crc32, pages))
    return pages, entries


def _features_in(keys: Keys) -> int:
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))


def write_whole(table: Table, revision: int) -> Rewrite:
    features = _features_in(table.keys)
    firsts = Paging(page_count(features)).firsts
    pages, directory = _encode(table, firsts, revision)
    return Rewrite(table.width, features, directory, firsts, pages)


class Pages:
    """The storage of one table in an open transaction. Any thread may use it."""

    def __init__(
        self,
        transaction: Transaction,
        number: int,
        width: int,
        features: int,
        directory: Directory,
        classes: int,
    ) -> None:
        self.number = number
        self.width = width
        self.features = features
        self.directory = directory
        self.paging = Paging(len(directory))
        self._transaction = transaction
        self._classes = classes
        self._mutex = threading.RLock()
        # One update asks for the same keys several times, so the last answer is kept.
        self._held = np.zeros(len(directory), bool)
        self._table = Table.empty(width)
        self._pages_read = 0
        # Never these pages themselves: a cycle would keep their counts in memory until the collector ran.
        self._source: Pages | None = None

    @property
    def source(self) -> Pages:
        """The pages as the file has them, before any halving in this transaction."""
        return self if self._source is None else self._source

    def scaled(self, by: Scale) -> Pages:
        assert by.is_halving
        directory = np.pad(self.directory, ((0, 0), (0, 3 - self.directory.shape[1])))
        directory[:, 2] = np.minimum(directory[:, 2] + by.halvings, MOST_HALVINGS)
        pages = Pages(self._transaction, self.number, self.width, self.features, directory, self._classes)
        pages._source = self.source
        return pages

    def read(self, which: Indices) -> Table:
        """The cells of exactly these pages."""
        firsts, lasts = self.paging.firsts[which], self.paging.lasts[which]
        pages = self._transaction.read(page_ids(self.number, firsts))
        if list(map(zlib.crc32, pages)) != self.directory[which, 0].tolist():
            raise damaged(self._transaction.name, "a page of counts does not match its checksum")
        try:
            decoded = codec.decode(pages, firsts, lasts, self.width, self._classes)
        except ValueError as error:
            raise damaged(self._transaction.name, error) from None
        keys, classes, values, residues, marks, named, ends, data = decoded
        # The comparisons are false for NaN too.
        if len(keys) and not 0 <= values.min() <= values.max() < np.inf:
            raise damaged(self._transaction.name, "a page holds a count that is impossible")
        table = Table(
            keys, classes, values, residues, marks, Names(named, ends, data) if len(named) else None
        )
        if not self.directory[which, 2:].any():
            return table
        return table.halved(self.directory[self.paging.page_of(keys), 2:].clip(max=MOST_HALVINGS))

    def _fetch(self, which: Indices) -> Table:
        with self._mutex:
            if not self._held[which].all():
                self._pages_read += len(which)
                # Once batches have cost as much as the whole table, the whole table is the cheaper way on.
                if self._pages_read > self.paging.count:
                    which = np.arange(self.paging.count)
                self._table = self.read(which)
                self._held[:] = False
                self._held[which] = True
            return self._table

    def covering(self, keys: Keys) -> Table:
        return self._fetch(self.paging.find_pages(keys))

    def whole(self) -> Table:
        return self._fetch(np.arange(self.paging.count))

    def plan_rewrite(self, counts: Counts, revision: int) -> Rewrite:
        """The pages that change when the recent cells of `counts`, whose storage this is, are put in."""
        touched, recent = counts.touched, counts.recent
        if not len(touched):
            return Rewrite(self.width, self.features, self.directory, NO_KEYS, [])
        present = self.covering(touched).keys
        known = np.count_nonzero(present.searchsorted(touched, "right") != present.searchsorted(touched))
        features = max(self.features - int(known), 0) + _features_in(recent.keys)

        old, new = self.paging, Paging(page_count(features, self.paging.count))
        recut = old.recut(new)
        stale, fresh = old.find_pages(touched, recut), new.find_pages(touched, recut)
        table = old.within(self._fetch(stale), stale).replaced(touched, recent)
        pages, entries = _encode(table, new.firsts[fresh], revision)

        directory = np.zeros((new.count, self.directory.shape[1]), np.uint32)
        kept = np.ones(new.count, bool)
        kept[fresh] = False
        directory[kept] = np.delete(self.directory, stale, axis=0)
        directory[fresh, :2] = entries
        firsts = old.firsts[stale]
        dropped = firsts[new.firsts[new.page_of(firsts)] != firsts]
        return Rewrite(self.width, features, directory, new.firsts[fresh], pages, dropped)
