"""A short hash of a row's content, kept with its id, so that no other row can be forgotten under that id.

Fingerprints lie above 2^31. Those from 1 to 2^31 were made by format 1, and a model keeps them for good.
"""

from __future__ import annotations

import contextlib
import datetime
import re

import numpy as np

from deciban.data.arrays import Floats, Keys, Mask
from deciban.data.batch import Batch, salt_hashes
from deciban.data.cells import Cells, Numbers, Texts
from deciban.data.conversion import cells_of
from deciban.data.mixed import Mixed
from deciban.kernels import strings
from deciban.schema.matching import Schema

FORMAT_1 = 2.0**31
#: The most fingerprints of format 1 that are tried for a row.
_MOST_TRIED = 4096
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[-+.:0-9TZ ]*")


def hash_content(batch: Batch) -> Keys:
    """A mark such as NA is left out, since it may be read as a gap."""
    return batch.map(lambda _, cells: cells.blank_marks()).hashes(batch.columns)


def fingerprint(batch: Batch, schema: Schema) -> Floats:
    """Columns of ids are left out. They are never counted, so nothing settles whether "7" in one is a number."""
    batch = Batch(batch.size, {n: c for n, c in batch.columns.items() if schema.specs[n].role != "id"})
    return FORMAT_1 + 1 + (hash_content(batch) % np.uint64(FORMAT_1 - 1)).astype(np.float64)


def match_fingerprints(batch: Batch, schema: Schema, stored: Floats, wanted: Mask) -> Floats:
    """The rows' fingerprints, or the `stored` one for each `wanted` row that had it in format 1."""
    prints = fingerprint(batch, schema)
    if len(old := np.flatnonzero(wanted & (stored <= FORMAT_1))):
        batch = batch.take(old)
        choices = [
            _list_old_terms(cells, name, schema.specs[name].missing) for name, cells in batch.columns.items()
        ]
        for at, row in enumerate(old.tolist()):
            sums = {0}
            for terms in choices:
                sums = {(total + term) % 2**64 for total in list(sums)[:_MOST_TRIED] for term in terms[at]}
            if stored[row] in {(total >> 33) + 1 for total in sums}:
                prints[row] = stored[row]
    return prints


def hash_as_written(batch: Batch) -> Keys:
    """Format 1's hash of each row."""
    terms = [_hash_old_cells(cells, name)[0] * ~cells.missing() for name, cells in batch.columns.items()]
    return sum(terms, np.zeros(batch.size, np.uint64))


def _hash_old_cells(cells: Cells, name: str) -> tuple[Keys, Keys]:
    """Format 1 hashed a string that spelt a number as that number. A fingerprint could add the string's own hash."""
    hashes = salt_hashes(cells.hashes(), name)
    if not isinstance(cells, Mixed | Texts):
        return hashes, hashes
    texts = cells.written.take(cells.which) if isinstance(cells, Mixed) else cells
    figures = Numbers(np.array([_read_old_figure(texts.strings[row] or "") for row in range(len(texts))]))
    hashes = salt_hashes(np.where(figures.missing(), texts.hashes(), figures.hashes()), name)
    return hashes, hashes + texts.hashes() * ~figures.missing()


def _list_old_terms(cells: Cells, name: str, marks: tuple[str, ...]) -> list[set[int]]:
    """All that each cell can have added to a row's fingerprint in format 1. That depended on its column's kind."""
    choices = np.column_stack([salt_hashes(cells.hashes(), name), *_hash_old_cells(cells, name)]).tolist()
    # A mark may have been learnt as a value before numbers made it a gap.
    as_marks = salt_hashes(strings.from_objects(marks).hashes(), name).tolist()
    return [
        {0, *own, *as_marks} if gap else set(own) for own, gap in zip(choices, cells.missing(), strict=True)
    ]


def _read_old_figure(text: str) -> float:
    if len(text) <= 48 and _NUMBER.fullmatch(text := text.strip(" ")):
        return float(text)
    if len(text) <= 48 and _DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return cells_of([datetime.datetime.fromisoformat(text)], "").values[0]  # type: ignore[attr-defined]
    return np.nan
