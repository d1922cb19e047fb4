"""The distinct rows with the lowest hashes: a sample that depends on neither order nor batching."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Keys
from deciban.data.batch import Batch, Examples, salt_hashes
from deciban.data.cells import Texts
from deciban.data.mixed import Mixed, select_words
from deciban.data.parallel import mapped, shares
from deciban.kernels.cells import first_of_each
from deciban.kernels.parsing import hash_wording
from deciban.schema.matching import Schema
from deciban.statistics.sketch import NO_LIMIT, SAMPLE_ROWS, Sketch
from deciban.training.fingerprints import hash_as_written

#: A text's wording is told by at least so many letters, and by at most so many from each end.
WORDING_LETTERS = 12, 120
#: Rows of one wording have up to 2^8 hashes, so that no template can fill the sample.
VARIANT_BITS = np.uint64(8)


def hash_rows(batch: Batch, schema: Schema) -> Keys:
    """A hash of what the model sees of each row, so that rows which it cannot tell apart are copies.

    Where a row has a text, all but the lowest bits come from its wording alone. So near copies, which differ in a
    number or in another column, lie side by side and are sampled together.
    """

    def as_seen(name: str, cells: Mixed) -> Mixed:
        if name in schema.withheld:
            return cells.blank_codes()
        return cells.blank_marks() if name in schema.seen and schema.seen[name].marks_are_gaps else cells

    unused = {name for name in schema.withheld if schema.kinds.get(name) == "identifier"}
    used = [name for name, spec in schema.specs.items() if spec.role != "id" and name not in unused]
    exact = (batch := batch.map(as_seen)).hashes(used)
    # Rows with times are each left out by themselves, and those of one wording would soon share its few hashes.
    if schema.settings.format_1 or (schema.settings.half_life and schema.settings.time):
        return exact
    wording = hash_texts(
        batch, [name for name in used if "text" in (schema.specs[name].role, schema.kinds.get(name))]
    )
    return np.where(wording > 0, wording << VARIANT_BITS | exact >> (np.uint64(64) - VARIANT_BITS), exact)


def _hash_on_threads(batch: Batch, schema: Schema, threads: int | None) -> Keys:
    """Only texts take long enough to repay a thread."""
    has_texts = any(isinstance(cells, Texts) for cells in batch.columns.values())
    if not has_texts or len(runs := shares(batch.work(), threads, sys.maxsize)) < 2:
        return hash_rows(batch, schema)
    return np.concatenate(mapped(lambda run: hash_rows(batch.take(run), schema), runs, threads))


def _list_former_hashes(batch: Batch, schema: Schema) -> Iterator[Keys]:
    """A row's hash depends on the format, and on which columns had shown themselves to be text."""
    if schema.settings.format_1:
        yield hash_as_written(
            Batch(batch.size, {n: c for n, c in batch.columns.items() if schema.specs[n].role != "id"})
        )
        return
    wordy = [
        name for name, seen in schema.seen.items() if seen.words and schema.kinds.get(name) != "identifier"
    ]
    for kind in ("text", "category"):
        if any((schema.kinds.get(name) == "text") != (kind == "text") for name in wordy):
            yield hash_rows(batch, replace(schema, kinds={**schema.kinds, **dict.fromkeys(wordy, kind)}))


def hash_texts(batch: Batch, columns: Collection[str]) -> Keys:
    """A hash of the wording of each row's texts in these columns, or 0 if they are too short to tell rows apart."""
    total = np.zeros(batch.size, np.uint64)
    for name in batch.columns.keys() & set(columns):
        if isinstance(texts := select_words(batch.columns[name]), Texts):
            wording = hash_wording(texts.strings, *WORDING_LETTERS)
            total += salt_hashes(wording, name) * (wording > 0)
    return total


class Part(NamedTuple):
    batch: Batch
    hashes: Keys


@dataclass(frozen=True, eq=False)
class Sample:
    """A sketch, with the rows themselves. They are held only until the weights are fitted."""

    sketch: Sketch = field(default_factory=Sketch)
    parts: tuple[Part, ...] = ()

    @staticmethod
    def of(rows: Examples, schema: Schema, limit: np.uint64 = NO_LIMIT, threads: int | None = 1) -> Sample:
        hashes = _hash_on_threads(rows.batch, schema, threads)
        sketch = Sketch.of(hashes, rows, limit).cut()
        return Sample(sketch, (Part(rows.batch, hashes),))._gather(copy=False)

    @staticmethod
    def find(rows: Examples, schema: Schema, sketch: Sketch) -> Sample:
        """Rows that were learnt, each under the hash that it was given then."""
        hashes = hash_rows(rows.batch, schema)
        for former in _list_former_hashes(rows.batch, schema):
            is_former = (sketch.copies(hashes, rows.codes) == 0) & (sketch.copies(former, rows.codes) > 0)
            hashes = np.where(is_former, former, hashes)
        return Sample(Sketch.of(hashes, rows, sketch.limit).cut(), (Part(rows.batch, hashes),))._gather(
            copy=False
        )

    def _gather(self, copy: bool) -> Sample:
        """With one part, in which row i has the hash of the sketch's cell i."""
        keys, parts = self.sketch.table.keys, self.parts
        if not parts or (not copy and len(parts) == 1 and np.array_equal(parts[0].hashes, keys)):
            return self
        if copy or len(parts) > 1:
            wanted = [(part, np.flatnonzero(part.hashes <= self.sketch.limit)) for part in parts]
            batch = Batch.joined([part.batch.take(rows) for part, rows in wanted])
            parts = (Part(batch, np.concatenate([part.hashes[rows] for part, rows in wanted])),)
        batch, hashes = parts[0]
        within = np.flatnonzero(hashes <= self.sketch.limit)
        firsts = within[first_of_each(hashes[within])]
        return Sample(self.sketch, (Part(batch.take(firsts[hashes[firsts].searchsorted(keys)]), keys),))

    def detach(self) -> Sample:
        """In memory of its own, so that the batches that the rows came in can go."""
        return self._gather(copy=True)

    def plus(self, other: Sample) -> Sample:
        both = Sample(self.sketch.plus(other.sketch), self.parts + other.parts)
        return (
            both.detach()
            if sum(part.batch.size for part in both.parts) > 2 * SAMPLE_ROWS or len(both.parts) > 64
            else both
        )

    @cached_property
    def nbytes(self) -> int:
        return sum(int(part.batch.work().sum()) for part in self.parts)

    def shrink(self, size: float, rows: float = SAMPLE_ROWS) -> Sample:
        """The rows of the lowest hashes that fit in `size` bytes, but never fewer than two."""
        if self.nbytes <= size and len(self.sketch.table) <= rows:
            return self
        whole, keys = self._gather(copy=False), self.sketch.table.keys
        fitting = int(np.cumsum(whole.parts[0].batch.work()).searchsorted(size, "right"))
        kept = max(int(min(fitting, rows)), 2)
        if kept >= len(keys) or not keys[kept]:
            return whole
        return Sample(self.sketch.cut(keys[kept] - np.uint64(1)), whole.parts).detach()

    def minus(self, other: Sample) -> Sample:
        return Sample(self.sketch.minus(other.sketch), self.parts)

    def faded(self, share: float) -> Sample:
        return self if share == 1 else Sample(self.sketch.faded(share), self.parts)

    def reclassed(self, codes: Codes) -> Sample:
        return Sample(self.sketch.reclassed(codes), self.parts)

    def rows(self) -> Examples:
        """One row for each cell of the sketch, with its copies as its weight."""
        batch = self._gather(copy=False).parts[0].batch if self.parts else Batch(0, {})
        return Examples(batch, self.sketch.table.classes, self.sketch.table.values[:, 0].copy())
