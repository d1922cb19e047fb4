"""Learning and forgetting rows: once for each id, and never at the cost of another row's counts.

A tally's `ids` has a cell for each id, in the row's class, with its weight and a stamp: a fingerprint of its
content plus 2^32 times the epoch in which it was learnt. A row from an earlier epoch is subtracted only from
cells that no prune has dropped since. Rows without ids count as from the first epoch, unless `late` has them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions, distinct
from deciban.data.batch import Batch, Examples
from deciban.display import quoted
from deciban.errors import InputError
from deciban.kernels import strings
from deciban.schema.matching import Schema
from deciban.schema.settings import Settings
from deciban.schema.spec import ColumnSpec
from deciban.statistics.counts import Counts
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.training.counting import count_joint, count_rows
from deciban.training.fingerprints import fingerprint, hash_as_written, hash_content, match_fingerprints

_EPOCH = 2.0**32


class Learnt(NamedTuple):
    """Rows as they were once learnt, with their stamps if they have ids."""

    rows: Examples
    stamps: Floats | None = None


class Entries(NamedTuple):
    """What a tally has for some ids. The code of an unknown one is -1."""

    codes: Codes
    weights: Floats
    stamps: Floats

    def otherwise(self, other: Entries) -> Entries:
        return Entries._make(np.where(self.codes >= 0, self[at], other[at]) for at in range(3))

    def as_learnt(self, rows: Examples, which: Positions) -> Learnt:
        return Learnt(
            replace(rows.take(which), codes=self.codes[which], weights=self.weights[which]),
            self.stamps[which],
        )

    def match(self, rows: Examples, schema: Schema, wanted: Mask) -> Floats:
        return match_fingerprints(rows.batch, schema, self.stamps % _EPOCH, wanted)


class Change(NamedTuple):
    """Which rows to add, and which of those to take out of another class first."""

    added: Positions
    moved: Positions


def look_up(tallies: Sequence[Tally], keys: Keys) -> Entries:
    wanted = distinct(keys)
    table = reduce(Table.plus, [tally.ids.select(wanted) for tally in tallies], Table.empty(2))
    at = table.keys.searchsorted(keys)
    at[np.append(table.keys, np.uint64(0))[at] != keys] = len(table)
    weights, stamps = np.vstack([table.values, [0, 0]])[at].T
    return Entries(np.append(table.classes, np.int32(-1))[at], weights.copy(), stamps.copy())


def _id_cells(rows: Examples, stamps: Floats) -> Counts:
    assert rows.ids is not None
    return Counts.of(Table.summed(rows.ids.hashes(), rows.codes, np.column_stack([rows.amounts, stamps])))


def _late_keys(contents: Keys, epoch: int) -> Keys:
    return strings.mixed(contents, np.full(len(contents), epoch, np.uint64))


def _late_cells(rows: Examples, keys: Keys) -> Counts:
    return Counts.of(Table.summed(keys, rows.codes, rows.amounts[:, None]))


def _hash_counted(batch: Batch, specs: Mapping[str, ColumnSpec], withheld: Collection[str]) -> Keys:
    """These hashes are kept with a class, so they leave out ids and the codes that are dropped."""
    columns = {name: cells for name, cells in batch.columns.items() if specs[name].role != "id"}
    return hash_content(Batch(batch.size, columns).map(lambda n, c: c.blank_codes() if n in withheld else c))


def _refuse(rows: Examples, row: int, cause: str) -> InputError:
    assert rows.ids is not None
    return InputError(f"The id {quoted(rows.ids.strings[row])} {cause}. Nothing was changed.")


def plan(known: Entries, rows: Examples, schema: Schema) -> Change:
    """Learning an id again does nothing, and under another label moves it: as if row by row."""
    assert rows.ids is not None
    prints = known.match(rows, schema, (known.codes >= 0) & (known.codes != rows.codes))
    _, first, group, sizes = np.unique(
        rows.ids.hashes(), return_index=True, return_inverse=True, return_counts=True
    )
    codes = known.codes[first]
    contents = np.where(codes < 0, prints[first], known.stamps[first] % _EPOCH)
    last = np.where((codes < 0) & (sizes == 1), first, -1)
    codes[last >= 0] = rows.codes[last[last >= 0]]
    for row in np.flatnonzero((known.codes >= 0) | (sizes[group] > 1)).tolist():
        if rows.codes[row] != codes[group[row]]:
            if prints[row] != contents[group[row]]:
                raise _refuse(rows, row, "was learnt with other content, so it cannot move to another class")
            codes[group[row]], last[group[row]] = rows.codes[row], row
    changed = np.sort(last[codes != known.codes[first]])
    return Change(changed, changed[known.codes[changed] >= 0])


def recall(tally: Tally, rows: Examples, schema: Schema) -> Learnt:
    """Rows to forget. Those with ids get the weights that they were learnt with."""
    if rows.ids is None:
        return Learnt(rows)
    keys = rows.ids.hashes()
    known, again = look_up([tally], keys), np.ones(len(rows), bool)
    again[np.unique(keys, return_index=True)[1]] = False
    for wrong, cause in (
        (known.codes < 0, "is not one that the model has learnt"),
        (again, "is given more than once"),
        (known.codes != rows.codes, "was learnt under another label"),
        (
            known.stamps % _EPOCH != known.match(rows, schema, known.codes >= 0),
            "was learnt with other content",
        ),
    ):
        if wrong.any():
            raise _refuse(rows, int(wrong.argmax()), cause)
    return Learnt(replace(rows, weights=known.weights), known.stamps)


def record(counted: Tally, rows: Examples, epoch: int, schema: Schema) -> Tally:
    """The counts of new rows, with the entries by which they can be found again."""
    if rows.ids is not None:
        return replace(counted, ids=_id_cells(rows, fingerprint(rows.batch) + _EPOCH * epoch))
    if not epoch:
        return counted
    contents = _hash_counted(rows.batch, schema.specs, schema.withheld)
    return replace(counted, late=_late_cells(rows, _late_keys(contents, epoch)))


def _find_late(tally: Tally, rows: Examples, specs: Mapping[str, ColumnSpec]) -> tuple[Positions, Keys]:
    """The epoch of each row that has no id, and its key in `late`. Of equal rows, the newest are taken first."""
    epochs, found, amounts = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.uint64), rows.amounts
    if not tally.late.features.any():
        return epochs, found
    # A row was entered with its codes, or while they were being dropped, or by format 1.
    dropped = [name for name, column in tally.columns.items() if column.has_dropped_codes]
    hashes = [
        *(_hash_counted(rows.batch, specs, names) for names in ((), dropped)),
        hash_as_written(rows.batch),
    ]
    for epoch in range(tally.epoch, 0, -1):
        choices = [_late_keys(contents, epoch) for contents in hashes]
        table = tally.late.select(distinct(np.concatenate(choices)))
        left = table.values[:, 0].copy()
        for keys in choices:
            at = table.find(keys, rows.codes)
            for row in np.flatnonzero((at >= 0) & (epochs == 0)).tolist():
                if left[at[row]] >= amounts[row] * (1 - 1e-13):
                    left[at[row]] -= amounts[row]
                    epochs[row], found[row] = epoch, keys[row]
    return epochs, found


def subtract(tally: Tally, learnt: Learnt, settings: Settings, threads: int | None) -> Tally:
    """The tally without these rows."""
    (rows, stamps), specs = learnt, {name: column.spec for name, column in tally.columns.items()}
    if stamps is None:
        epochs, keys = _find_late(tally, rows, specs)
        if len(late := np.flatnonzero(epochs)):
            tally = replace(tally, late=tally.late.minus(_late_cells(rows.take(late), keys[late])))
    else:
        epochs = (stamps // _EPOCH).astype(np.int64)
        tally = replace(tally, ids=tally.ids.minus(_id_cells(rows, stamps)))
    for epoch in np.unique(epochs).tolist():
        part = rows.take(np.flatnonzero(epochs == epoch))
        counted = count_rows(part, tally.labels, specs, settings, threads)
        counted = count_joint(counted, part, tally, threads) if settings.combines else counted
        tally = tally.minus(counted, epoch, not settings.format_1)
    if (
        stamps is None
        and (tally.ids.totals.by_class(len(tally.labels)) > tally.class_rows * (1 + 1e-9)).any()
    ):
        raise InputError(
            "These rows were learnt with ids, so give the ids to forget them. Nothing was changed."
        )
    return tally
