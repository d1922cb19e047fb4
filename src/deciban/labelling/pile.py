"""The rows to be labelled: as they were written, as a model takes them, and under ids that outlast their order."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.data.arrays import Positions
from deciban.display import listed, plural, quoted
from deciban.errors import InputError, InputTypeError
from deciban.model import Model
from deciban.readers import cells, labels
from deciban.readers.options import Options
from deciban.readers.source import Source
from deciban.schema import names, words
from deciban.schema.roles import is_named_as_id

#: What `predict` and an export add to a file. In a pile they would give the labels away.
PREDICTION_COLUMNS = ("predicted", "probability", "status")


class Pile:
    """All the rows, in memory. Equal rows have one id, and the first of them stands for all."""

    def __init__(
        self, given: Any, model: Model, label: str | None, ids: str | None, options: Options
    ) -> None:
        settings = model.settings
        self.notes: list[str] = []
        self.paths = _list_paths(given)
        self._missing = options.missing
        label_name, id_name = label or settings.label_column, ids or settings.id_column
        if self.paths:
            unparsed = [label_name or "label", *([id_name] if id_name else []), *model.schema.skipped]
            source = Source(self.paths, options, schema=model.schema, ignore=unparsed)
            chunks = list(source)
            #: Every column, as the input has it.
            self.written = cells.stack_tables([chunk.raw for chunk in chunks])
            typed = cells.stack_tables([chunk.table for chunk in chunks])
            typed = typed.replace_schema_metadata(chunks[-1].table.schema.metadata)
            self.notes += source.notes
        else:
            self.written = typed = _make_table(given, model)
        if not len(self.written):
            raise InputError("There are no rows to label.")

        columns = self.written.column_names
        for name in filter(None, (label, ids, settings.time, *(() if model.rows else settings.ignore))):
            if not names.match([name], columns):
                raise InputError(f"There is no column {quoted(name)}. The columns are {listed(columns, 30)}.")
        self.label_column = labels.find_column(label_name or True, tuple(columns))
        if label is None and self.label_column in names.match(settings.ignore, columns):
            self.label_column = None
        self.id_column = labels.find_column(id_name, tuple(columns))
        hidden = {self.label_column, *_find_predictions(columns)}
        #: The columns to show and to search, as strings.
        self.shown = {name: self._spell(name) for name in columns if name not in hidden}
        #: The columns that the model is given.
        self.table = self._select_evidence(typed, model, [*filter(None, [*hidden, self.id_column])])

        # What the reader leaves out, such as a file's path or a row's number, may differ from one time to the next.
        contents = _hash_rows(
            {name: self.shown[name] for name in names.match(typed.column_names, self.shown)}
        )
        self.ids = contents if self.id_column is None else self._read_ids(self.id_column, contents)
        #: The first position of each id.
        self.positions: dict[str, int] = {}
        for at, key in enumerate(self.ids):
            self.positions.setdefault(key, at)
        self.distinct = np.array(list(self.positions.values()))
        if copies := len(self.ids) - len(self.positions):
            self.notes.append(
                f"Found {plural(copies, 'copy', 'copies')} of earlier rows. Equal rows share a label."
            )

    def __len__(self) -> int:
        return len(self.ids)

    def _spell(self, column: str) -> pa.Array:
        written = self.written[column].combine_chunks()
        if not cells.holds_vectors(written):
            return cells.spell_column(written)
        # A vector's numbers mean nothing to a person. Their checksum tells the rows apart.
        vectors = [None if each is None else each.astype("<f4") for each in written.to_numpy(False)]
        return cells.strings(
            [
                None if each is None else f"({len(each):,} numbers, {_hash(each.tobytes())})"
                for each in vectors
            ]
        )

    def _select_evidence(self, typed: pa.Table, model: Model, left_out: list[str]) -> pa.Table:
        """A model that has columns gets no others, since every later file would then need them too."""
        unwanted = names.match([*left_out, *model.schema.skipped], typed.column_names)
        kept = [name for name in typed.column_names if name not in unwanted]
        known = model.schema.list_inputs()
        kept = [
            name
            for name in kept
            if name in known or model.settings.named_for(name) or not is_named_as_id(name)
        ]
        if known:
            matched = names.match([*known, *filter(None, [model.settings.time])], kept)
            if strangers := [name for name in kept if name not in matched]:
                self.notes.append(f"The model has no column {listed(strangers)}, so that is only shown.")
            kept = [name for name in kept if name in matched]
        if not kept:
            wanted = f"the model's: {listed(known)}" if known else "any to learn from"
            raise InputError(f"The columns are {listed(self.written.column_names)}, and none is {wanted}.")
        return typed.select(kept).combine_chunks()

    def _read_ids(self, column: str, contents: list[str]) -> list[str]:
        ids, seen = [(key or "").strip() for key in self.shown[column].to_pylist()], dict[str, str]()
        for at, (key, content) in enumerate(zip(ids, contents, strict=True)):
            if not key or seen.setdefault(key, content) != content:
                fault = f"the id {quoted(key)} of an earlier row" if key else "no id"
                raise InputError(f"Row {at + 1:,} has {fault} in {quoted(column)}. Give each row its own.")
        return ids

    def read_labels(self) -> dict[str, str]:
        """{id: label} for the rows that have one in the input."""
        if self.label_column is None:
            return {}
        given = words.cleaned(self._spell(self.label_column), self._missing)[0].to_pylist()
        return {key: label for key, label in zip(self.ids, given, strict=True) if label}

    def locate(self, ids: Sequence[str]) -> Positions:
        return np.array([self.positions[key] for key in ids], np.int64)

    def take(self, ids: Sequence[str]) -> pa.Table:
        return self.table.take(self.locate(ids))

    def read_cells(self, position: int) -> dict[str, str | None]:
        return {name: column[position].as_py() for name, column in self.shown.items()}

    def read_text(self, position: int, column: str) -> str | None:
        """A cell as the model is given it."""
        [name] = names.match([column], self.table.column_names)
        return cells.spell(self.table[name][position].as_py())

    @cached_property
    def _searched(self) -> pa.Array:
        columns = [column.cast(pa.large_string()).fill_null("") for column in self.shown.values()]
        return _fold(pc.binary_join_element_wise(*columns, pa.scalar("\n", pa.large_string())))

    def search(self, text: str) -> Positions:
        """The rows that hold each word of `text`, in any case and also within a longer word."""
        found = np.ones(len(self), bool)
        for word in _fold(cells.strings(text.split())).to_pylist():
            found &= pc.match_substring(self._searched, word).to_numpy(False)
        return self.distinct[found[self.distinct]]


def _fold(texts: pa.Array) -> pa.Array:
    """Without capitals, accents and Arabic vowel marks, which people leave out of a search."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return pc.ascii_lower(texts)
    marks = r"[\x{0300}-\x{036f}\x{064b}-\x{065f}\x{0670}]"
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), marks, "")


def _find_predictions(columns: list[str]) -> list[str]:
    """They were added last, and with a number if the input had a column of that name."""
    by_stem = {re.sub(r"[._][0-9]+$", "", name): name for name in columns}
    found = [by_stem[stem] for stem in PREDICTION_COLUMNS if stem in by_stem]
    return found if len(found) == len(PREDICTION_COLUMNS) else []


def _list_paths(given: Any) -> list[str]:
    """Several strings are texts, so several files must be path objects."""
    if isinstance(given, str | os.PathLike):
        return [os.fsdecode(given)]
    are_paths = isinstance(given, list | tuple) and all(isinstance(each, os.PathLike) for each in given)
    return [os.fsdecode(each) for each in given] if are_paths else []


def _make_table(rows: Any, model: Model) -> pa.Table:
    if hasattr(rows, "reset_index") and hasattr(rows, "columns"):
        rows = rows.reset_index(drop=True)  # Arrow would make a column of pandas's index.
    try:
        if hasattr(rows, "columns"):
            return pa.table(rows)
        rows = rows.to_pylist() if hasattr(rows, "to_pylist") else list(rows)
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"The pile must be a path, texts, dicts or a frame: {error}") from None
    if all(isinstance(row, str | None) for row in rows):
        return pa.table({model.schema.text_column or "text": cells.strings(rows)})
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputTypeError("The rows of a pile must be all texts or all dicts.")
    columns = dict.fromkeys(name for row in rows for name in row)
    return pa.table({str(name): _make_column([row.get(name) for row in rows]) for name in columns})


def _make_column(values: list[Any]) -> pa.Array:
    """Lists keep their type if they share one, so that vectors stay vectors."""
    if any(isinstance(value, list | np.ndarray) for value in values):
        with suppress(pa.ArrowException):
            return pa.array(values)
    return cells.column_of(values, None)


def _hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()


def _hash_rows(columns: Mapping[str, pa.Array]) -> list[str]:
    """The order of the columns and any empty cells make no difference. Journals hold these, so they never change."""
    ordered = sorted(columns)
    hashes = []
    for row in zip(*(columns[name].to_pylist() for name in ordered), strict=True):
        filled = [f"{name}\0{cell}\0" for name, cell in zip(ordered, row, strict=True) if cell]
        hashes.append(_hash("".join(filled).encode()))
    return hashes
