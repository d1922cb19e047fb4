"""A model's state as the rows of the file.

The root's checksum covers the manifest, the manifest's cover the arrays and each table's directory, and a
directory's cover the pages. So a part that is missing, altered, misplaced or out of date is noticed.
"""

from __future__ import annotations

import itertools
import json
import math
import os
import re
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.errors import InputError, ModelFileError
from deciban.model import Model
from deciban.origin import TaughtMark
from deciban.statistics.counts import Storage
from deciban.store.database import Transaction
from deciban.store.failures import damaged
from deciban.store.pages import Pages, Rewrite, page_ids, write_whole
from deciban.store.provenance import record_visit
from deciban.store.state import State, model_from

#: An array of at most this many bytes lies in the manifest's row, not in a part of its own.
INLINE = 2048
TYPES = frozenset(["|b1", "|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "<u8", "<f4", "<f8"])
MOST_WIDTH = 16
_COPY_OF = re.compile(rb'\{"copy_of":"([0-9a-f ]*)"')


class Root(NamedTuple):
    #: A random number, drawn anew by each commit.
    revision: int
    #: Whether the counts have changed since the model was trained.
    learnt: bool
    manifest: bytes

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.manifest, zlib.crc32(b"%d %d " % (self.revision, self.learnt)))

    @property
    def mark(self) -> TaughtMark:
        """Without parsing the rest of the manifest. `copy_of` is its first key, if it is there at all."""
        found = _COPY_OF.match(self.manifest)
        return TaughtMark(self.learnt, tuple(found[1].decode().split()) if found else ())

    @staticmethod
    def read(transaction: Transaction) -> Root:
        revision, learnt, checksum, manifest = transaction.root("revision, learnt, checksum, manifest")
        if type(revision) is int and learnt in (0, 1) and type(manifest) is bytes:
            root = Root(revision, bool(learnt), manifest)
            if root.checksum == checksum:
                return root
        raise damaged(transaction.name, "its manifest does not match its checksum")


class Entry(NamedTuple):
    """How the manifest lists an array. Its parts have the ids from number x 2^32 on."""

    type: str
    shape: list[int]
    number: int
    checksum: int

    @property
    def size(self) -> int:
        return math.prod(self.shape) * int(self.type[2:])

    @staticmethod
    def parse(fields: list[Any]) -> Entry:
        entry = Entry(*fields)
        if entry.type not in TYPES or len(entry.shape) > 8 or not _are_indices(entry.number, *entry.shape):
            raise ValueError
        return entry


def _are_indices(*numbers: object) -> bool:
    return all(type(number) is int and 0 <= number < 1 << 31 for number in numbers)


class Contents:
    """What a transaction finds in the file. All is read and checked at once, except the pages."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.root = Root.read(transaction)
        #: The number of each array and table, under ("arrays" or "tables", its name).
        self.numbers: dict[tuple[str, str], int] = {}
        #: The bytes of each array that has a part, under its number.
        self.parts: dict[int, bytes] = {}
        try:
            self._parse()
        except ModelFileError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise damaged(transaction.name, "its manifest is malformed") from None

    def _parse(self) -> None:
        text, _, inline = self.root.manifest.partition(b"\0")
        manifest = json.loads(text)
        entries = {("arrays", name): Entry.parse(fields) for name, fields in manifest["arrays"].items()}
        entries |= {("tables", name): Entry.parse(fields[2:]) for name, fields in manifest["tables"].items()}
        self.numbers = {key: entry.number for key, entry in entries.items()}
        if len(set(self.numbers.values())) != len(entries):
            raise ValueError
        apart = sorted(entry.number for entry in entries.values() if entry.size > INLINE)
        self.parts = dict(zip(apart, self._transaction.read([number << 32 for number in apart]), strict=True))

        arrays, end = {}, 0
        for key, entry in entries.items():
            data = self.parts.get(entry.number)
            if data is None:
                data, end = inline[end : end + entry.size], end + entry.size
            if len(data) != entry.size or zlib.crc32(data) != entry.checksum:
                raise damaged(self._transaction.name, "an array does not match its checksum")
            arrays[key] = np.frombuffer(data, entry.type).reshape(entry.shape).astype(entry.type[1:])

        self.header: dict[str, Any] = manifest["header"]
        self.arrays: dict[str, NDArray[Any]] = {name: arrays["arrays", name] for name in manifest["arrays"]}
        self.tables: dict[str, Pages] = {}
        classes = len(self.header["labels"])
        for name, (width, features, _, _, number, _) in manifest["tables"].items():
            directory = arrays["tables", name]
            if not (_are_indices(width, features) and 1 <= width <= MOST_WIDTH):
                raise ValueError
            if directory.dtype != np.uint32 or directory.shape[1:] not in ((2,), (3,)) or not len(directory):
                raise ValueError
            self.tables[name] = Pages(self._transaction, number, width, features, directory, classes)

    def model(self, threads: int, storages: Mapping[str, Storage] | None = None) -> Model:
        """The model, with its counts on the file's pages, or in `storages` that hold the same cells."""
        try:
            model = model_from(
                self.header, self.arrays, self.tables if storages is None else storages, threads
            )
        except ModelFileError as error:
            raise ModelFileError(f"{self._transaction.name}: {error}") from None
        return record_visit(model, self._transaction.name, self.root.revision, self.root.mark)


class Draft:
    """The rows to write so that the file holds `state`: all of them, or those that differ from `old`."""

    def __init__(self, state: State, old: Contents | None = None, mark: TaughtMark | None = None) -> None:
        self.revision = int.from_bytes(os.urandom(8)) >> 1
        self.mark = mark = mark or TaughtMark()
        self._old = old
        self._deletions: list[tuple[int, int]] = []
        self._writes: list[tuple[list[int], list[bytes]]] = []
        self._inline: list[bytes] = []
        self._number_parts(state)
        arrays = {name: self._add_array(self._numbers["arrays", name], a) for name, a in state.arrays.items()}
        tables = {}
        for name, counts in state.tables.items():
            number = self._numbers["tables", name]
            pages = old.tables.get(name) if old else None
            if isinstance(counts.storage, Pages) and counts.storage.source is pages:
                rewrite = counts.storage.plan_rewrite(counts, self.revision)
            else:
                rewrite = write_whole(counts.whole(), self.revision)
                if pages is not None:
                    self._deletions.append(((number << 32) + 1, (number + 1 << 32) - 1))
            tables[name] = [rewrite.width, rewrite.features, *self._add_table(number, rewrite)]
        copy_of = {"copy_of": " ".join(mark.copy_of)} if mark.copy_of else {}
        try:
            text = json.dumps(
                {**copy_of, "header": state.header, "arrays": arrays, "tables": tables}, separators=(",", ":")
            )
            # One commit of a model that cannot be read back would lose all that the file has learnt.
            storages = {name: counts.storage for name, counts in state.tables.items()}
            model_from(json.loads(text)["header"], state.arrays, storages, 1)
        except (TypeError, ValueError) as error:
            cause = error.__cause__ or error
            raise InputError(
                f"The model holds a value that cannot be saved: {cause}. Nothing was changed."
            ) from None
        self._manifest = b"".join([text.encode(), b"\0", *self._inline])

    def _number_parts(self, state: State) -> None:
        """Keep the numbers of what stays, delete what has gone, and give free numbers to what is new."""
        before = self._old.numbers if self._old else {}
        taken = set(before.values())
        free = (number for number in itertools.count() if number not in taken)
        keys = [("arrays", name) for name in state.arrays] + [("tables", name) for name in state.tables]
        self._numbers = {key: before[key] if key in before else next(free) for key in keys}
        self._deletions += [
            (n << 32, (n + 1 << 32) - 1) for key, n in before.items() if key not in self._numbers
        ]

    def _add_array(self, number: int, array: NDArray[Any]) -> Entry:
        kind = array.dtype.newbyteorder("<").str
        if kind not in TYPES:
            raise TypeError(f"a model file cannot hold an array of {array.dtype}")
        data = array.astype(kind, copy=False).tobytes()
        before = self._old.parts.get(number) if self._old else None
        if len(data) <= INLINE:
            self._inline.append(data)
            if before is not None:
                self._deletions.append((number << 32, number << 32))
        elif data != before:
            self._writes.append(([number << 32], [data]))
        return Entry(kind, list(array.shape), number, zlib.crc32(data))

    def _add_table(self, number: int, rewrite: Rewrite) -> Entry:
        entry = self._add_array(number, rewrite.directory)
        self._deletions += [(id_, id_) for id_ in page_ids(number, rewrite.dropped)]
        self._writes.append((page_ids(number, rewrite.firsts), rewrite.pages))
        return entry

    @property
    def is_change(self) -> bool:
        return (
            self._old is None or self._manifest != self._old.root.manifest or any(i for i, _ in self._writes)
        )

    def commit(self, transaction: Transaction) -> None:
        if self._old is None:
            transaction.clear()
        for first, last in self._deletions:
            transaction.delete(first, last)
        transaction.write(
            [i for ids, _ in self._writes for i in ids], [p for _, parts in self._writes for p in parts]
        )
        root = Root(self.revision, self.mark.learnt, self._manifest)
        transaction.commit(root.revision, root.learnt, root.checksum, root.manifest)
