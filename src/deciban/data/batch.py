"""Rows in the form that a model counts and scores."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.data.cells import Cells, Texts, Tokens
from deciban.data.mixed import Mixed
from deciban.data.vectors import Vectors
from deciban.display import quoted
from deciban.errors import InputError
from deciban.kernels import strings


def salt_hashes(hashes: Keys, column: str) -> Keys:
    """Hashes of cells, made to differ from those of the same cells in any other column."""
    return strings.mixed(hashes, np.broadcast_to(strings.from_objects([column]).hashes(), len(hashes)))


def _join_cells(name: str, parts: Sequence[Cells | None], sizes: Sequence[int]) -> Cells:
    given = [cells for cells in parts if cells is not None]
    forms = {type(cells) for cells in given if not cells.missing().all()} or {type(given[0])}
    if len(forms) > 1 and Tokens in forms:
        raise InputError(f"Column {quoted(name)} has strings in some batches and lists of tokens in others.")
    if len(forms) > 1:
        parts, forms = [cells and Mixed.of(cells) for cells in parts], {Mixed}
    form = forms.pop()
    return form.joined([c if type(c) is form else form.gaps(n) for c, n in zip(parts, sizes, strict=True)])


@dataclass(frozen=True, eq=False)
class Batch:
    size: int
    columns: Mapping[str, Cells]
    #: The rows that leave each column out. Such a cell is skipped, where a missing one may be evidence.
    absent: Mapping[str, Mask] = field(default_factory=dict)
    #: What an encoder has made of the texts of some columns. It is filled in when first needed.
    vectors: dict[str, Vectors] = field(default_factory=dict, init=False)

    def take(self, rows: Positions) -> Batch:
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        absent = {name: mask[rows] for name, mask in self.absent.items()}
        taken = Batch(len(rows), columns, absent)
        taken.vectors.update({name: vectors.take(rows) for name, vectors in self.vectors.items()})
        return taken

    def given(self, name: str) -> tuple[Cells, Positions | slice] | None:
        """A column's cells in the rows that give it, and those rows. None if no row does."""
        if name not in self.absent:
            return (self.columns[name], slice(None)) if name in self.columns else None
        rows = np.flatnonzero(~self.absent[name])
        return (self.columns[name].take(rows), rows) if len(rows) else None

    def work(self) -> Positions:
        work = np.ones(self.size, np.int64)
        for cells in (*self.columns.values(), *self.vectors.values()):
            work += cells.work()
        return work

    def map(self, change: Callable[[str, Mixed], Cells]) -> Batch:
        """The batch with each parsed column changed by a function of its name and its cells."""
        columns = {name: change(name, c) if isinstance(c, Mixed) else c for name, c in self.columns.items()}
        return Batch(self.size, columns, self.absent)

    def hashes(self, names: Collection[str]) -> Keys:
        """A hash of each row's filled cells in these columns, whatever their order."""
        total = np.zeros(self.size, np.uint64)
        for name in self.columns.keys() & set(names):
            total += salt_hashes(self.columns[name].hashes(), name) * ~self.columns[name].missing()
        return total

    @staticmethod
    def joined(parts: Sequence[Batch]) -> Batch:
        """The parts end to end, in memory of their own."""
        columns, absent = {}, {}
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            given = [part.columns.get(name) for part in parts]
            columns[name] = _join_cells(name, given, [part.size for part in parts])
            masks = [
                p.absent.get(name, np.full(p.size, c is None)) for c, p in zip(given, parts, strict=True)
            ]
            if (mask := np.concatenate(masks)).any():
                absent[name] = mask
        joined = Batch(sum(part.size for part in parts), columns, absent)
        for name in columns:
            if all(name in part.vectors for part in parts):
                joined.vectors[name] = Vectors.joined([part.vectors[name] for part in parts])
        return joined


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with their class codes, their weights (positive; None for all ones), and their ids."""

    batch: Batch
    codes: Codes
    weights: Floats | None = None
    ids: Texts | None = None
    #: For a model with a half-life: in days since 1970. The weights do not allow for them yet.
    times: Floats | None = None

    def __len__(self) -> int:
        return self.batch.size

    @property
    def amounts(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Positions) -> Examples:
        weights = None if self.weights is None else self.weights[rows]
        return Examples(
            self.batch.take(rows),
            self.codes[rows],
            weights,
            None if self.ids is None else self.ids.take(rows),
            None if self.times is None else self.times[rows],
        )
