"""Learning and forgetting rows: once for each id, and never at the cost of another row's counts.

A tally's `ids` has a cell for each id, in the row's class, with its weight and a stamp: a fingerprint of its
content plus 2^32 times the epoch in which it was learnt. A row from an earlier epoch is subtracted only from
cells that no prune has dropped since. Rows without ids count as from the first epoch, unless `late` has them.
In a model with a half-life, the cell also has the row's time, and its weight is the one that was given.
"""

from __future__ import annotations

import contextlib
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
from deciban.statistics.clock import EXACT_AGE, FAINT_AGE
from deciban.statistics.counts import Counts
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.training.counting import count_joint, count_rows
from deciban.training.fingerprints import fingerprint, hash_as_written, hash_content, match_fingerprints
from deciban.training.times import recall_times, weigh_to_count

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
    #: NaN in a model without a half-life.
    times: Floats

    def otherwise(self, other: Entries) -> Entries:
        return Entries._make(np.where(self.codes >= 0, self[at], other[at]) for at in range(4))

    def as_learnt(self, rows: Examples, which: Positions) -> Learnt:
        times = None if np.isnan(self.times[which]).any() else self.times[which]
        return Learnt(
            replace(rows.take(which), codes=self.codes[which], weights=self.weights[which], times=times),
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
    weights, stamps, *parts = np.vstack([table.values, np.zeros(table.width)])[at].T.copy()
    codes = np.append(table.classes, np.int32(-1))[at]
    return Entries(codes, weights, stamps, parts[0] * (parts[1] - 2) if parts else np.full(len(keys), np.nan))


def _id_cells(rows: Examples, stamps: Floats) -> Counts:
    assert rows.ids is not None
    values = [rows.amounts, stamps]
    if rows.times is not None:
        # A cell's values must be positive, so a time is kept as its size, and its sign plus 2.
        values += [np.abs(rows.times) + (rows.times == 0), np.sign(rows.times) + 2]
    return Counts.of(Table.summed(rows.ids.hashes(), rows.codes, np.column_stack(values)))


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
    """Rows to forget. Those with ids get the weights that they were learnt with, and the times."""
    if rows.ids is None:
        return Learnt(recall_times(rows, schema.settings) if tally.clock else rows)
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
    return known.as_learnt(rows, np.arange(len(rows)))


def record(counted: Tally, rows: Examples, epoch: int, schema: Schema) -> Tally:
    """The counts of new rows, with the entries by which they can be found again."""
    if rows.ids is not None:
        return replace(counted, ids=_id_cells(rows, fingerprint(rows.batch, schema) + _EPOCH * epoch))
    if not epoch:
        return counted
    contents = _hash_counted(rows.batch, schema.specs, schema.withheld)
    return replace(
        counted, late=_late_cells(weigh_to_count(rows, counted.clock), _late_keys(contents, epoch))
    )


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


def _count_again(tally: Tally, rows: Examples, settings: Settings, threads: int | None) -> Tally:
    rows, specs = weigh_to_count(rows, tally.clock), {name: c.spec for name, c in tally.columns.items()}
    counted = count_rows(rows, tally.labels, specs, settings, threads)
    return count_joint(counted, rows, tally, threads) if settings.combines else counted


def _take_out(tally: Tally, rows: Examples, epoch: int, settings: Settings, threads: int | None) -> Tally:
    if not len(rows):
        return tally
    return tally.minus(_count_again(tally, rows, settings, threads), epoch, not settings.format_1)


def _take_out_by_age(
    tally: Tally, rows: Examples, epoch: int, settings: Settings, threads: int | None
) -> Tally:
    """Rounding may have taken some counts of very old rows. They have no effect, so only their features must go."""
    assert tally.clock is not None and rows.times is not None
    ages = (tally.clock.now - rows.times) / tally.clock.half_life
    tally = _take_out(tally, rows.take(np.flatnonzero(ages < FAINT_AGE)), epoch, settings, threads)
    left = ages >= FAINT_AGE
    with contextlib.suppress(InputError):
        tally = _take_out(
            tally, rows.take(np.flatnonzero(left & (ages < EXACT_AGE))), epoch, settings, threads
        )
        left = ages >= EXACT_AGE
    if not left.any():
        return tally
    gone = _count_again(tally, rows.take(np.flatnonzero(left)), settings, threads).columns
    return tally.map_columns(
        lambda column: column.erase(gone[column.name]) if column.name in gone else column
    )


def subtract(tally: Tally, learnt: Learnt, settings: Settings, threads: int | None) -> Tally:
    """The tally without these rows."""
    (given, stamps), specs = learnt, {name: column.spec for name, column in tally.columns.items()}
    rows = weigh_to_count(given, tally.clock)
    if stamps is None:
        epochs, keys = _find_late(tally, rows, specs)
        if len(late := np.flatnonzero(epochs)):
            tally = replace(tally, late=tally.late.minus(_late_cells(rows.take(late), keys[late])))
    else:
        epochs = (stamps // _EPOCH).astype(np.int64)
        tally = replace(tally, ids=tally.ids.minus(_id_cells(given, stamps)))
    for epoch in np.unique(epochs).tolist():
        part = np.flatnonzero(epochs == epoch)
        take_out = _take_out if tally.clock is None else _take_out_by_age
        tally = take_out(tally, given.take(part), epoch, settings, threads)
    if (
        stamps is None
        and tally.clock is None
        and (tally.ids.totals.by_class(len(tally.labels)) > tally.class_rows * (1 + 1e-9)).any()
    ):
        raise InputError(
            "These rows were learnt with ids, so give the ids to forget them. Nothing was changed."
        )
    return tally
