"""Any number of files, folders and pipes as one stream of typed chunks."""

from __future__ import annotations

import bisect
import itertools
import json
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from deciban.data.inputs import SPECS_KEY
from deciban.display import quoted
from deciban.errors import InputError, InputTypeError
from deciban.readers import cells, detection, folders, limits, partitions, tags
from deciban.readers.alignment import Alignment
from deciban.readers.blocks import Block, FileInfo, Request
from deciban.readers.columns import ROLES, ColumnReader, Scene
from deciban.readers.labels import clean_labels
from deciban.readers.mail import MAIL_KINDS, starts_like_mail
from deciban.readers.options import Options
from deciban.readers.prefetch import prefetch
from deciban.readers.streams import STANDARD_INPUT, Stream, unreadable
from deciban.schema import words
from deciban.schema.distinct import trimmed
from deciban.schema.matching import Schema
from deciban.schema.notes import Notes
from deciban.schema.roles import is_named_as_id
from deciban.schema.spec import ColumnSpec, Seen

Path = str | os.PathLike[str]

#: An unnamed column with no more than this share of its cells filled is spill-over from its neighbour.
_SPILL_SHARE = 0.1


class Places:
    """Where each row of some consecutive blocks came from."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._parts = [(block.origin, block.numbers) for block in blocks]
        self._starts = [0, *itertools.accumulate(map(len, blocks))]

    def __call__(self, row: int) -> str:
        part = bisect.bisect_right(self._starts, row) - 1
        origin, numbers = self._parts[part]
        return origin.where(int(numbers[row - self._starts[part]]))


@dataclass(frozen=True)
class Chunk:
    #: The columns other than the label, typed. A missing cell is null.
    table: pa.Table
    #: Strings, null where a row has none; None if the input has no label column. Tags are lists of strings.
    labels: pa.Array | None
    #: Every column of the input, as written.
    raw: pa.Table
    #: `place(row)` names the file and the line.
    place: Places

    def __len__(self) -> int:
        return self.raw.num_rows


class Source:
    """The rows of `paths`, read in one pass and in bounded memory. "-" is standard input.

    `label` is the name of the label column, or True for the format's own. If the `schema` is that of a model of
    tags, or with `as_tags`, the column holds any number of labels a row.
    Columns that a model's `schema` uses are read as it reads them for a `purpose`: "learn", "forget" or "score".
    To "watch" for drift, a cell is read as what it is, whatever its column has held.
    They must be present, as must those in `kinds` and `strings`. With `only_known`, others are left out.
    Columns in `strings`, `optional_strings` and `ignore` are not parsed.
    """

    def __init__(
        self,
        paths: Path | Iterable[Path],
        options: Options | None = None,
        label: str | bool | None = None,
        kinds: Mapping[str, str] | None = None,
        strings: Iterable[str] = (),
        *,
        schema: Schema | None = None,
        purpose: str = "learn",
        ignore: Iterable[str] = (),
        optional_strings: Iterable[str] = (),
        only_known: bool = False,
        as_tags: bool = False,
    ) -> None:
        self.paths = _check_paths(paths)
        self.options = options or Options()
        self.rereadable = all(map(_is_stored, self.paths))
        self._asked_label, self._only_known = label, only_known
        # With a schema the rows are for a model, which will not count a column that is named as an id.
        self._has_schema = schema is not None
        self._schema, self._purpose = schema or Schema(), purpose
        self.has_tags = as_tags or self._schema.settings.tags
        if self.options.tag_separator and label and not self.has_tags:
            raise InputError(
                "--tag-separator splits cells into tags, so it needs --tags, or a model of tags."
            )
        self._specs = self._schema.list_input_specs()
        self._specs |= {name: ColumnSpec(name, ROLES[kind]) for name, kind in (kinds or {}).items()}
        #: The kind of each column that must be there.
        self._kinds = {**self._schema.list_needed(), **(kinds or {})}
        self._strings = [*strings]
        self._optional_strings = [*optional_strings]
        self._ignore = [*ignore]
        self._pipes: dict[str, Stream] = {}
        self._passes = 0
        self._chunk_bytes = limits.CHUNK_BYTES
        self._blocks: Iterator[Block]
        self._begin()

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed so far, for people."""
        return self._request.notes.sentences()

    @property
    def bytes_read(self) -> int:
        return self._request.bytes_read

    @cached_property
    def bytes_total(self) -> int | None:
        return sum(map(folders.size_of, self.paths)) if self.rereadable else None

    @property
    def columns(self) -> list[str]:
        """The input's column names. Before the first chunk, this reads the start of the input."""
        if not self._alignment.columns and (block := next(self._blocks, None)) is not None:
            self._blocks = itertools.chain([block], self._blocks)
        return list(self._alignment.columns)

    @property
    def label(self) -> str | None:
        """The label column, as the input spells it."""
        return self._alignment.label if self._asked_label and self.columns else None

    @cached_property
    def is_mail(self) -> bool:
        # News posts and the like have headers too, but a model of plain texts wants them as texts.
        if self.options.format or (self._only_known and not self._kinds.keys() <= MAIL_KINDS.keys()):
            return False
        path = self.paths[0]
        return folders.holds_mail(path) if _is_stored(path) else starts_like_mail(self._pipe(path).head)

    def limit_chunks(self, size: float) -> None:
        """Read in chunks of about `size` bytes, if that is less than usual."""
        if size < self._chunk_bytes:
            self._chunk_bytes = int(size)
            self._request.piece_bytes = min(limits.PIECE_BYTES, int(size) // 4)

    def __iter__(self) -> Iterator[Chunk]:
        if self._passes:
            if not self.rereadable:
                raise InputError("A pipe can be read only once. Save the data to a file first.")
            self._begin()
        self._passes += 1
        return prefetch(self._chunks())

    def _begin(self) -> None:
        label, kinds = self._asked_label, self._kinds
        needed = [
            name for name in [*kinds, *self._strings] if name not in self._ignore or name in self._strings
        ]
        lone = self._only_known and list(kinds.values()) in (["text"], ["category"])
        self._request = Request(
            self.options,
            expected=(*([label] if isinstance(label, str) else []), *needed),
            text_column=next(iter(kinds)) if lone else None,
            label=label,
            tags=self.has_tags,
        )
        optional = [
            *self._optional_strings,
            *self._ignore,
            *(name for name in self._specs if name not in kinds),
        ]
        self._alignment = Alignment(label, needed, optional, not self._only_known)
        self._columns: dict[str, ColumnReader] = {}
        self._left_out: dict[str, bool] = {}
        self._is_begun = False
        self._blocks = self._read_aligned(self._request, self._alignment)

    def _pipe(self, path: str) -> Stream:
        if path not in self._pipes:
            self._pipes[path] = Stream(path)
        return self._pipes[path]

    def _read(self, path: str, request: Request) -> Iterator[Block]:
        if not _is_stored(path):
            with closing(self._pipe(path)) as stream:
                yield from (folders.read_piped_mail if self.is_mail else detection.read)(stream, request)
        elif self.is_mail:
            yield from folders.read_mail(path, request)
        elif os.path.isdir(path):
            yield from folders.read_texts(path, request)
        else:
            with closing(Stream(path)) as stream:
                yield from detection.read(stream, request)

    def _read_aligned(self, request: Request, alignment: Alignment) -> Iterator[Block]:
        """The blocks of all files, under one set of names. Each file is checked for the needed columns."""
        empty = []
        parts = [part for path in self.paths for part in partitions.find_parts(path, request)]
        for path, keys in parts:
            present: dict[str, None] = {}
            origin, size, checked = None, 0, False
            for block in partitions.add_keys(self._read(path, request), keys):
                origin = block.origin
                table = alignment.align(block.table, origin)
                if not checked:
                    present |= dict.fromkeys(table.column_names)
                    # In JSON, the first rows may leave out a column that later ones have.
                    size += table.nbytes
                    checked = not origin.loose or size > limits.CHUNK_BYTES // 2
                    if checked:
                        alignment.check(list(present), origin)
                yield clean_labels(replace(block, table=table), alignment.label, request)
            if origin is None:
                empty.append("standard input" if path == STANDARD_INPUT else path)
            elif not checked:
                alignment.check(list(present), origin)
        if len(empty) == len(parts):
            raise InputError(f"{empty[0]} is empty: it has no rows.")
        for name in empty:
            request.notes.count("Skipped {n} empty file{s}", name)

    def _chunks(self) -> Generator[Chunk, None, None]:
        """Blocks gathered to a chunk's size, across files that are written alike."""
        held: list[Block] = []
        size, given, last = 0, False, None
        for last in self._blocks:
            if held and (size >= self._chunk_bytes or held[0].origin.dialect != last.origin.dialect):
                yield self._make_chunk(held)
                held, size, given = [], 0, True
            if len(last):
                held.append(last)
                size += last.table.nbytes
        if held:
            yield self._make_chunk(held)
        elif last is not None and not given:
            if self._request.label:
                raise InputError(f"{last.origin.name} has a header, but no rows under it.")
            yield self._make_chunk([last])

    def _make_chunk(self, blocks: list[Block]) -> Chunk:
        alignment, place, origin = self._alignment, Places(blocks), blocks[0].origin
        written = _join_blocks(blocks, alignment.columns)
        for name, column in written.items():
            _check_lengths(name, column, place)
        typed: dict[str, Any] = {}
        pending = {}
        for name, column in written.items():
            asked = alignment.asked.get(name, name)
            if name == alignment.label:
                continue
            if asked in self._strings or asked in self._optional_strings:
                typed[asked] = trimmed(cells.spell_column(column))
            elif asked in self._ignore or (not self._only_known and self._is_id(asked)):
                typed[asked] = column
            elif asked in self._kinds or not (self._only_known or self._leaves_out(name, column, origin)):
                typed[asked], pending[asked] = None, column
        declared = {alignment.asked.get(name, name): kind for name, kind in origin.declared.items()}
        scene = Scene(self._request, replace(origin, declared=declared), place, alone=len(pending) == 1)
        for name, column in pending.items():
            self._column(name).scan(column, scene)
        typed |= {name: self._columns[name].convert(scene) for name in pending}
        labels = None if alignment.label is None else self._read_labels(alignment.label, written)
        raw = pa.table(written)
        specs = json.dumps({name: self._columns[name].spec.to_json() for name in pending})
        return Chunk(
            pa.table(typed, metadata={SPECS_KEY: specs}) if typed else raw.select([]), labels, raw, place
        )

    def _read_labels(self, name: str, written: Mapping[str, pa.Array]) -> pa.Array:
        # What the labels look like is pointed out once, for the first chunk.
        notes, self._is_begun = Notes() if self._is_begun else self._request.notes, True
        if self.has_tags and self._asked_label:
            separator = self.options.tag_separator or self._schema.settings.tag_separator
            return tags.split_tags(written[name], separator, self.options.missing, notes)
        labels = words.cleaned(cells.spell_column(written[name]), self.options.missing)[0]
        if self._purpose == "learn":
            tags.point_out_several(labels, name, notes)
        return labels

    def _is_id(self, name: str) -> bool:
        if name in self._specs or not self._has_schema:
            return name in self._specs and self._specs[name].role == "id"
        return is_named_as_id(name) and self._schema.settings.named_for(name) is None

    def _column(self, name: str) -> ColumnReader:
        if name not in self._columns:
            spec, seen = self._specs.get(name, ColumnSpec(name)), self._schema.seen.get(name, Seen())
            self._columns[name] = ColumnReader(spec, seen, self._purpose)
        return self._columns[name]

    def _leaves_out(self, name: str, column: pa.Array, origin: FileInfo) -> bool:
        """Whether a column is no evidence: a file's path, a frame's index, or unnamed spill-over."""
        if name not in self._left_out:
            out = name in origin.non_features
            if name in origin.unnamed:
                filled = trimmed(cells.spell_column(column)).drop_null()
                index = name == "1" and len(pc.unique(filled)) == len(column) and _are_digits(filled)
                out = index or len(filled) <= _SPILL_SHARE * len(column)
                if out and len(filled):
                    kind = "row numbers in" if index else "the few cells of"
                    self._request.notes.column(f"Left out {kind} the unnamed", name)
            self._left_out[name] = out
        return self._left_out[name]


def _check_paths(paths: Path | Iterable[Path]) -> list[str]:
    try:
        found = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        raise InputTypeError(f"Give a path or a list of paths to read, not {type(paths).__name__}.") from None
    if not found:
        raise InputError("There is nothing to read: name a file, or - for standard input.")
    if found.count(STANDARD_INPUT) > 1:
        raise InputError("Standard input can be read only once, but - is given twice.")
    for path in found:
        try:
            if path != STANDARD_INPUT:
                os.stat(path)
        except OSError as error:
            raise unreadable(path, error) from None
    return found


def _is_stored(path: str) -> bool:
    return path != STANDARD_INPUT and (os.path.isfile(path) or os.path.isdir(path))


def _join_blocks(blocks: list[Block], names: Sequence[str]) -> dict[str, pa.Array]:
    """Each named column as one array. Empties `blocks`, so that their memory is free at once."""
    table = cells.stack_tables([block.table for block in blocks])
    blocks.clear()
    found = dict(zip(table.column_names, table.columns, strict=True))
    return {
        name: found[name].combine_chunks() if name in found else pa.nulls(table.num_rows) for name in names
    }


def _are_digits(values: pa.Array) -> bool:
    return bool(pc.all(pc.ascii_is_decimal(values)).as_py())


def _check_lengths(name: str, column: pa.Array, place: Places) -> None:
    if column.nbytes > limits.MAX_CELL_BYTES and cells.is_string(column.type):
        lengths = pc.binary_length(column.cast(pa.large_string()))
        if (row := pc.index(pc.greater(lengths, limits.MAX_CELL_BYTES), True).as_py()) >= 0:
            raise limits.too_long(place(row), f"the cell in column {quoted(name)}")
