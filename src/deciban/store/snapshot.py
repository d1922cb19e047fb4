"""A model in memory that follows its file, at a cost that depends on what changed and not on its size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import NO_KEYS, Keys, distinct
from deciban.statistics.clock import Scale
from deciban.statistics.counts import SMALL
from deciban.statistics.table import Table
from deciban.store.pages import Directory, Pages
from deciban.store.paging import Indices, Paging


@dataclass(frozen=True, eq=False)
class Patched:
    """Storage in memory: the cells of `base`, except those of the `touched` keys, which are in `recent`."""

    base: Table
    touched: Keys
    recent: Table

    @property
    def width(self) -> int:
        return self.base.width

    def covering(self, keys: Keys) -> Table:
        return self.base.select(keys).replaced(self.touched, self.recent.select(keys))

    @cached_property
    def _whole(self) -> Table:
        return self.base.replaced(self.touched, self.recent)

    def whole(self) -> Table:
        return self._whole

    def scaled(self, by: Scale) -> Table:
        return self._whole.scaled(by)


class Mirror(NamedTuple):
    """One table in memory, and the directory of the pages that it equals."""

    storage: Table | Patched
    directory: Directory

    def flatten(self) -> Mirror:
        return Mirror(self.storage.whole(), self.directory)


def update_mirror(pages: Pages, old: Mirror | None) -> Mirror:
    """The table that `pages` holds, reading only the pages that `old` lacks."""
    if old is None or (old.storage.width, old.directory.shape[1]) != (pages.width, pages.directory.shape[1]):
        return Mirror(pages.whole(), pages.directory)
    changed = _changed_pages(pages, old.directory)
    if not len(changed):
        return Mirror(old.storage, pages.directory)
    patched = (
        old.storage
        if isinstance(old.storage, Patched)
        else Patched(old.storage, NO_KEYS, Table.empty(pages.width))
    )
    if len(patched.base) < SMALL or 3 * len(changed) > pages.paging.count:
        return Mirror(pages.whole(), pages.directory)

    cells = pages.read(changed)
    different = _different_keys(pages.paging.within(patched.base, changed), cells)
    is_changed = np.zeros(pages.paging.count, bool)
    is_changed[changed] = True
    outdated = is_changed[pages.paging.page_of(patched.touched)]
    touched = distinct(np.concatenate([patched.touched[~outdated], different]))
    recent = patched.recent.replaced(patched.touched[outdated], cells.select(different))
    mirror = Mirror(Patched(patched.base, touched, recent), pages.directory)
    return mirror.flatten() if 16 * len(touched) > len(patched.base) else mirror


def _changed_pages(pages: Pages, directory: Directory) -> Indices:
    """The pages whose range, checksum or revision is not in the older `directory`."""
    old, new = Paging(len(directory)), pages.paging
    at = old.page_of(new.firsts)
    same_range = (old.firsts[at] == new.firsts) & (old.lasts[at] == new.lasts)
    return np.flatnonzero(~same_range | (directory[at] != pages.directory).any(axis=1))


def _different_keys(old: Table, new: Table) -> Keys:
    """The features whose cells or names are not the same in the two tables."""
    at = old.find(new.keys, new.classes)
    found = np.flatnonzero(at >= 0)
    at = at[found]
    equal = np.ones(len(found), bool)
    for before, after in ((old.values, new.values), (old.residues, new.residues), (old.marks, new.marks)):
        if before is not None or after is not None:
            for column in np.transpose(
                (0 if before is None else before[at]) == (0 if after is None else after[found])
            ):
                equal &= column
    # A name follows from its key, so only whether there is one can change.
    named = [NO_KEYS if table.names is None else table.names.keys for table in (old, new)]
    odd = np.setxor1d(*named, assume_unique=True)  # type: ignore[call-overload]
    return distinct(np.concatenate([np.delete(old.keys, at[equal]), np.delete(new.keys, found[equal]), odd]))
