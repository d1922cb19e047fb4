"""Labelled rows held in memory, with what decides their folds."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.data.labels import encode, is_missing
from deciban.display import plural
from deciban.errors import InputError
from deciban.evaluation import folds
from deciban.evaluation.folds import Fold
from deciban.evaluation.ranking import Ints
from deciban.evaluation.rows import UNLABELLED, to_list
from deciban.model import fit
from deciban.schema.settings import Settings

#: With more classes or columns than this, a comparison could take hours, so it draws a sample.
MANY = 200
#: A sample of classes has at least so many, and otherwise about so many rows times classes.
FEWEST_CLASSES, SAMPLED_SCORES = 100, 300_000
#: A sample of a wide table's rows has at least so many, and otherwise about so many cells.
FEWEST_ROWS, SAMPLED_CELLS = 1000, 2_000_000


class Dataset:
    """The rows of `table` that have a label. `truth` holds their positions in `classes`."""

    def __init__(self, table: pa.Table, y: Any, groups: Any = None, times: Any = None) -> None:
        if groups is not None and times is not None:
            raise InputError("Folds go either by group or by time, not both.")
        self.classes, found = encode(y)
        if len(found) != table.num_rows:
            raise InputError(f"There are {table.num_rows:,} rows but {len(found):,} labels.")
        kept = np.flatnonzero(found != UNLABELLED)
        self.truth = found[kept].astype(np.int64)
        self.table = table if len(kept) == len(found) else table.take(kept)
        self.notes = []
        if len(kept) < len(found):
            self.notes.append(f"Skipped {plural(len(found) - len(kept), 'row')} with no label.")
        self._copies: Ints | None = None
        self._groups = None if groups is None else _group_numbers(groups, len(found))[kept]
        self._ranks = None if times is None else _time_ranks(times, len(found), kept)

    def draw_sample(self) -> Dataset:
        """Itself, or with very many classes or columns some of its classes or rows, and a note that says so."""
        rows, classes, columns = len(self.truth), len(self.classes), self.table.num_columns
        draw, kept = np.random.default_rng(0), np.arange(rows)
        if classes > MANY:
            wanted = max(int((SAMPLED_SCORES * classes / rows) ** 0.5), FEWEST_CLASSES)
            kept = np.flatnonzero(draw.permutation(classes)[self.truth] < wanted)
        if columns > MANY:
            kept = np.sort(draw.permutation(kept)[: max(SAMPLED_CELLS // columns, FEWEST_ROWS)])
        if len(kept) == rows:
            return self
        sample = copy.copy(self)
        present, sample.truth = np.unique(self.truth[kept], return_inverse=True)
        sample.classes, sample.table = [self.classes[code] for code in present], self.table.take(kept)
        sample._groups, sample._ranks = (None if a is None else a[kept] for a in (self._groups, self._ranks))
        some = f" in {len(present):,} of the {classes:,} classes" if len(present) < classes else ""
        sample.notes = [
            *self.notes,
            f"To finish in good time, this compares on a random sample: {len(kept):,} of the {rows:,} rows{some}. "
            "Accuracy on all of them will differ. To use all, give --all (in Python, sample=False).",
        ]
        return sample

    def rows(self, positions: Ints) -> tuple[pa.Table, list[Any]]:
        return self.table.take(positions), [self.classes[c] for c in self.truth[positions].tolist()]

    def folds(self, count: int, kinds: Mapping[str, str], settings: Settings | None = None) -> list[Fold]:
        if self._groups is not None:
            return folds.by_group(self._groups, count)
        if self._ranks is not None:
            return folds.in_time_order(self._ranks, count)
        # A repeated text would be scored by a model that has learnt it. Equal rows of a table
        # also arise by chance, and will again in use, so those are split like any others.
        if "text" in kinds.values():
            X, y = self.rows(np.arange(len(self.truth)))
            copies = fit(X, y, replace(settings or Settings(), plain=False, alpha=None)).group_copies(X, y)
            if count <= (distinct := len(np.unique(copies))) < len(copies):
                self._copies = copies
                repeated = plural(len(copies) - distinct, "row")
                self.notes.append(f"Kept {repeated} in the same fold as an identical row or a near copy.")
        return folds.by_class(self.truth, count, self._copies)

    def inner_folds(self, train: Ints) -> list[Fold]:
        """The `train` rows split by the same rule, for choosing a setting. The latest period comes first."""
        if self._groups is not None and len(np.unique(self._groups[train])) > 1:
            inner = folds.by_group(self._groups[train], 5)
        elif self._ranks is not None and len(np.unique(self._ranks[train])) > 1:
            inner = folds.in_time_order(self._ranks[train], 4)[::-1]
        else:
            copies = None if self._copies is None else self._copies[train]
            inner = folds.by_class(self.truth[train], min(5, len(train)), copies)
        return [Fold(train[fold.train], train[fold.test]) for fold in inner]

    def subsample(self, fold: Fold, size: int) -> Fold:
        """`fold` with a random `size` of its training rows. Smaller draws lie within larger ones."""
        return Fold(np.sort(np.random.default_rng(fold.test[0]).permutation(fold.train)[:size]), fold.test)


def _group_numbers(groups: Any, rows: int) -> Ints:
    """A row with no group is a group of its own."""
    numbers = encode([None if is_missing(g) else str(g) for g in _one_each(groups, rows, "groups")])[1]
    return np.where(numbers == UNLABELLED, rows + np.arange(rows), numbers)


def _time_ranks(times: Any, rows: int, kept: Ints) -> Ints:
    try:
        values = pa.array(_one_each(times, rows, "times"), from_pandas=True).take(kept)
    except pa.ArrowException as error:
        raise InputError(f"The times must be all dates or all numbers: {error}") from error
    if pa.types.is_string(values.type):
        raise InputError("The times must be dates or numbers, but they are text.")
    if values.null_count:
        raise InputError(
            f"The time is missing in {plural(values.null_count, 'row')}. Fill it in, or remove them."
        )
    return pc.rank(values, tiebreaker="dense").to_numpy().astype(np.int64)


def _one_each(values: Any, rows: int, name: str) -> list[Any]:
    values = to_list(values)
    if len(values) != rows:
        raise InputError(f"There are {rows:,} rows but {len(values):,} {name}.")
    return values


def to_strings(column: Any) -> Any:
    if pa.types.is_nested(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), " ")
    return column.cast(pa.large_string()).fill_null("")


def to_timestamps(column: Any) -> Any:
    """Dates, or ISO strings of which the day and the time of day are used."""
    if not pa.types.is_date(column.type):
        column = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(to_strings(column)), 0, 16)
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column.cast(pa.timestamp("s"), safe=False)
