"""JSON and JSON Lines: one object a row, in a sequence, in an array, or under a key."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from deciban.data.inputs import flattened
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.readers import cells, labels, limits
from deciban.readers.blocks import Block, FileInfo, Request, by_line, by_row
from deciban.readers.formats import quoting
from deciban.readers.streams import Text, count_lines
from deciban.schema import names

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_LONG = "Write large data as JSON Lines, or as one array of rows."
#: Rows with different keys are spread out in full, so a block is bounded by its cells too.
_BLOCK_CELLS = 2_000_000


def read(text: Text, request: Request) -> Iterator[Block]:
    origin = FileInfo(text.name, by_line(text.name), loose=True)
    scanner, guard, schema, started = _Scanner(text), _SparsityGuard(), None, False
    while True:
        block = _by_arrow(text, schema, origin) if schema is not None else None
        if block is not None:
            yield block
        elif values := scanner.values():
            single = not started and len(values) == 1 and scanner.finished and not scanner.array
            if single and (rows := _unwrap_rows(values[0][1], text.name, request)) is not None:
                values = list(enumerate(rows, 1))
                origin = replace(origin, where=by_row(text.name))
            started = True
            for block in _blocks(values, origin, guard, request):
                yield block
                flat = not any(pa.types.is_nested(kind) for kind in block.table.schema.types)
                schema = block.table.schema if flat and not scanner.array else None
        if text.ended and not text.data:
            scanner.check_closed()
            return
        if not text.ended:
            text.more("this JSON value", _LONG)


def _by_arrow(text: Text, schema: pa.Schema, origin: FileInfo) -> Block | None:
    """The quick way, for lines that are just like the ones before. Arrow refuses any that are not."""
    size = len(text.data) if text.ended else text.data.rfind(b"\n") + 1
    start = 1 if text.data.startswith(b"\n") else 2 if text.data.startswith(b"\r\n") else 0
    # Older versions of Arrow take a line that says null for a row.
    if size <= start or re.match(rb"\s*n", text.data) or re.search(rb"\n[ \t\r]*n", text.data):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(text.data).slice(0, size)),
            pyarrow.json.ReadOptions(use_threads=False, block_size=size + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    scan = quoting.scan(text.data, size, ",", False, True)
    if scan is None or table.num_rows != scan.lines - bool(start):
        return None
    block = Block(table, text.line + scan.starts[bool(start) :], origin)
    text.consume(size, scan.lines)
    return block


class _Scanner:
    """Takes whole values from the start of a text. The elements of an outermost array count as values."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.array: bool | None = None
        self._open = self._after_value = False

    @property
    def finished(self) -> bool:
        return self.text.ended and not self.text.data

    def values(self) -> list[tuple[int, Any]]:
        """Each with the line that it starts on."""
        text = self.text
        piece = text.data.decode()
        if "\r" in piece:
            piece = piece.replace("\r\n", " \n")
            piece = piece[:-1].replace("\r", "\n") + piece[-1]
        found, line, at, counted = [], text.line, 0, 0
        while True:
            start = _SPACE.match(piece, at).end()  # type: ignore[union-attr]
            if start == len(piece):
                at = start - (not text.ended and piece.endswith("\r"))
                break
            line, counted = line + piece.count("\n", counted, start), start
            if self._punctuation(piece[start], line):
                at = start + 1
                continue
            try:
                value, end = _DECODER.raw_decode(piece, start)
            except RecursionError:
                raise _too_deep(by_line(text.name)(line)) from None
            except ValueError as error:
                position = getattr(error, "pos", start)
                cut = len(piece) - position < 16 or "Unterminated" in str(error)
                if cut and not text.ended:
                    break
                # A row that lacks its closing brace shows only on the next line.
                inside = line + piece.count("\n", start, position)
                raise self._invalid(inside, getattr(error, "msg", "a number is too long"), line) from None
            if end == len(piece) and not text.ended:
                break
            found.append((line, value))
            at, self._after_value = end, True
        size = len(text.data) - len(piece[at:].encode())
        text.consume(size, count_lines(text.data[:size]))
        return found

    def check_closed(self) -> None:
        if self._open:
            raise self._invalid(self.text.line, "the array never closes, so the file may be cut short")

    def _punctuation(self, character: str, line: int) -> bool:
        """Whether a character belongs to the outermost array, rather than to a value."""
        if self.array is None:
            self.array = character == "["
        if not self.array:
            return False
        if not self._open:
            if character != "[":
                raise self._invalid(line, "there is more after the end of the array")
            self._open = True
        elif character == "]":
            self._open = False
        elif (character == ",") != self._after_value:
            raise self._invalid(line, "the rows of an array need one comma between them")
        elif character != ",":
            return False
        self._after_value = False
        return True

    def _invalid(self, line: int, cause: str, start: int | None = None) -> InputError:
        row = f", in the value that starts on line {start}" if start not in (None, line) else ""
        cause = cause.removesuffix(" at").removesuffix(" starting")
        return InputError(
            f"{self.text.name}, line {line}: this is not valid JSON ({cause}{row}). Correct it."
        )


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: the JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels.")


def _unwrap_rows(whole: Any, name: str, request: Request) -> list[Any] | None:
    """The rows of a file that is a single object, unless that object is itself a row."""
    if not isinstance(whole, dict) or not whole:
        return None
    columns, data = whole.get("columns"), whole.get("data")
    if _all_are(columns, str) and _all_are(data, list) and {*map(len, data)} == {len(columns)}:  # type: ignore[arg-type]
        return [dict(zip(columns, row, strict=True)) for row in data]  # type: ignore[arg-type, union-attr]
    parts = list(whole.values())
    if _all_are(parts, list) and len({*map(len, parts)}) == 1 and not _all_are(parts[0], dict):
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if _all_are(parts, dict):
        # pandas writes {column: {index: cell}} by default, and {index: {column: cell}} on request.
        if all(key.isdigit() for key in whole) and not names.match(request.expected, whole):
            return parts
        if all(key.isdigit() for key in parts[0]) or names.match(request.expected, whole):
            index = dict.fromkeys(key for part in parts for key in part)
            return [{column: part.get(key) for column, part in whole.items()} for key in index]
    if names.match(request.expected, whole):
        return None
    tables = [key for key, value in whole.items() if _all_are(value, dict)]
    if len(tables) > 1:
        tables = [key for key in tables if names.match(request.expected, whole[key][0])] or tables
    if len(tables) > 1:
        raise InputError(
            f"{name} has rows under each of the keys {listed(tables)}. Save each in its own file."
        )
    if tables:
        request.notes.say(f"Read the rows under the key {quoted(tables[0])} of {name}.")
    return whole[tables[0]] if tables else None


def _all_are(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


class _SparsityGuard:
    """Refuses keys that are data, such as ids. Each is a column of every row, so the work would be quadratic."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._rows = self._cells = 0

    def add(self, rows: list[dict[str, Any]], keys_of_rows: Iterable[str], place: str) -> None:
        self._keys.update(keys_of_rows)
        self._rows += len(rows)
        self._cells += sum(map(len, rows))
        keys = len(self._keys)
        if keys > limits.MAX_SPARSE_KEYS and self._cells < limits.MIN_FILLED_SHARE * keys * self._rows:
            raise InputError(
                f"{place}: the rows so far have {keys:,} different keys, and each key is a column. "
                f"Past the limit of {limits.MAX_SPARSE_KEYS:,} keys, rows must fill {limits.MIN_FILLED_SHARE:.0%} "
                'of them. Write ids and words as values, as in {"id": "a1", "words": ["late", "again"]}.'
            )


def _blocks(
    values: list[tuple[int, Any]], origin: FileInfo, guard: _SparsityGuard, request: Request
) -> Iterator[Block]:
    rows: list[dict[str, Any]] = []
    keys: dict[str, Any] = {}
    for position, (number, value) in enumerate(values, 1):
        if type(value) is str:
            value = {request.text_column or "text": value}
        elif type(value) is not dict:
            _check_depth(value, 1, origin.where(number))
            raise InputError(
                f'{origin.where(number)}: a row must be an object, like {{"text": ...}}, or a string, '
                f"not {quoted(json.dumps(value))}."
            )
        elif not {dict, list}.isdisjoint(map(type, value.values())):
            _check_depth(value, 1, place := origin.where(number))
            if request.label:
                labels.unnest(value, request, place)
            value = flattened(value)
        rows.append(value)
        keys.update(value)
        if position == len(values) or len(rows) * len(keys) > _BLOCK_CELLS:
            limits.check_width(origin.where(number), len(keys))
            guard.add(rows, keys, origin.where(number))
            columns = [
                cells.column_of([row.get(key) for row in rows], request.options.decimal) for key in keys
            ]
            titles = names.distinct([key.strip() for key in cells.strings(list(keys)).to_pylist()])
            table = pa.table(columns or [pa.nulls(len(rows))], names=titles or ["1"])
            numbers = np.array([number for number, _ in values[position - len(rows) : position]])
            yield Block(table, numbers, origin)
            rows, keys = [], {}


def _check_depth(value: Any, depth: int, place: str) -> None:
    if isinstance(value, dict | list):
        if depth > limits.MAX_JSON_DEPTH:
            raise _too_deep(place)
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) in (dict, list):
                _check_depth(item, depth + 1, place)
