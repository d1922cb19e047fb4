"""Rows and labels as JSON gives them, checked and put into the model's terms."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import WithJsonSchema
from starlette.exceptions import HTTPException

from deciban.data.conversion import spelled
from deciban.data.inputs import check_parents, flattened, parents_in
from deciban.data.labels import Label
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.model import Model
from deciban.schema import names
from deciban.web import limits

_TOKENS = {"type": "array", "items": {"type": "string"}}
_VECTOR = {"type": "array", "items": {"type": "number"}}
_CELL = {"anyOf": [*({"type": name} for name in ("string", "number", "boolean", "null")), _TOKENS, _VECTOR]}
_NESTED = {"type": "object", "description": "More cells: age within user is the column user.age."}
_ROW = {
    "description": "A text, an object of cells, or a list: tokens, or cells in the order of training.",
    "anyOf": [
        {"type": "string"},
        {"type": "object", "additionalProperties": {"anyOf": [*_CELL["anyOf"], _NESTED]}},
        {"type": "array", "items": _CELL},
        {"type": "null"},
    ],
}
# These are checked below, because pydantic would report a failure once for each member of the union.
Row = Annotated[Any, WithJsonSchema(_ROW)]
_LABELS = [{"type": name} for name in ("string", "number", "boolean")]
AnyLabel = Annotated[Any, WithJsonSchema({"anyOf": _LABELS})]
LabelOrTags = Annotated[
    Any, WithJsonSchema({"anyOf": [*_LABELS, {"type": "array", "items": {"anyOf": _LABELS}}]})
]


def parse_label(model: Model, given: Any, place: str) -> Label:
    """The class that `given` means. JSON's 1 and "1" are one class, whichever type the model has."""
    classes = model.classes
    if isinstance(given, str) and (given.strip() or given in classes):
        return given if given in classes else model.parse_label(given.strip())
    if not isinstance(given, int | float) or not abs(given) <= sys.float_info.max:
        raise InputError(
            f"{place} is {quoted(given)}, but a label is a number, a boolean or a string of text."
        )
    if not classes or not isinstance(classes[0], str):
        return given
    return next((name for name in (str(given), str(given).upper()) if name in classes), spelled(given))


def parse_labels(model: Model, given: Sequence[Any]) -> list[Any]:
    """A class for each row, or for a model of tags a list of them."""
    found: dict[str, Label] = {}

    def parse(label: Any, at: int) -> Label:
        if repr(label) not in found:
            found[repr(label)] = parse_label(model, label, f"labels[{at}]")
        return found[repr(label)]

    if not model.settings.tags:
        return [parse(label, at) for at, label in enumerate(given)]
    for at, tags in enumerate(given):
        if not isinstance(tags, list):
            raise InputError(
                f"labels[{at}] is {quoted(tags)}, but this model takes a list of tags for each row."
            )
    if (count := sum(map(len, given))) > limits.TAGS:
        raise HTTPException(413, f"The rows have {count:,} tags in all, but the limit is {limits.TAGS:,}.")
    # Sets are never taken for the rows of a 0/1 matrix.
    return [{parse(tag, at) for tag in tags} for at, tags in enumerate(given)]


def check_size(rows: Sequence[Any], classes: int) -> None:
    """An answer holds a probability for each row and class."""
    most = max(limits.PROBABILITIES // max(classes, 1), 1)
    if len(rows) > most:
        raise HTTPException(
            413, f"With {classes:,} classes the limit is {most:,} rows, but there are {len(rows):,}."
        )


def check_length(row: Any, classes: int) -> None:
    """An explanation holds a number for each feature and class."""
    most = min(limits.EXPLAINED_CHARACTERS, limits.EXPLAINED_CELLS // max(classes, 1))
    cells = row.values() if isinstance(row, dict) else [row]
    if sum(len(cell if isinstance(cell, str) else str(cell)) for cell in cells) > most:
        raise HTTPException(413, f"This model explains rows of up to {most:,} characters. Shorten the text.")


def _is_flat(cell: list[Any]) -> bool:
    sorts = set(map(type, cell))
    return sorts <= {str} or sorts <= {int, float}


def _check_cell(cell: Any, place: str) -> None:
    if isinstance(cell, dict) or (isinstance(cell, list) and not _is_flat(cell)):
        raise InputError(
            f"{place} is nested. A cell is a string, a number, a boolean, null, a list of tokens or a vector."
        )
    if isinstance(cell, int | float) and abs(cell) > sys.float_info.max:
        raise InputError(f"{place} is too large a number.")


def parse_rows(model: Model, rows: list[Any], learning: bool = False, place: str = "rows[{}]") -> list[Any]:
    """`rows` in a form that the model takes. Columns that it has no use for are dropped unread."""
    forms, kinds = set(map(type, rows)), model.kinds()
    if forms == {str} and list(kinds.values()) == ["text"]:
        return rows
    if forms == {list}:
        for at, row in enumerate(rows):
            for cell in row:
                if not isinstance(cell, str):
                    _check_cell(cell, f"A cell of {place.format(at)}")
        return rows
    # Rows from the training file carry their label and id, which must never become evidence.
    skipped = set(model.schema.skipped)
    column = model.schema.text_column if str in forms and kinds else "text"
    if column is None:
        raise InputError(
            f"The model has no text column, so a row must be an object. Its columns are {listed(kinds, 30)}."
        )
    expected = [*kinds, *({*skipped, *model.settings.set_aside} - kinds.keys())]
    # Each row may spell the names its own way, whereas the model matches one spelling for a whole batch.
    meant: dict[tuple[str, ...], dict[str, str]] = {}
    records, new = [], set()
    for at, row in enumerate(rows):
        if not isinstance(row, str | dict | None):
            raise InputError(
                f"{place.format(at)} is {quoted(row)}. A row is a string or an object, or all are lists."
            )
        cells = {column: row} if isinstance(row, str) else row or {}
        if parents := parents_in([cells]):
            check_parents(parents, kinds)
            cells = dict(flattened(cells))
        if not cells.keys() <= kinds.keys():
            if (given := tuple(cells)) not in meant:
                meant[given] = {theirs: ours for ours, theirs in names.match(given, expected).items()}
            cells = {meant[given].get(name, name): cell for name, cell in cells.items()}
        record = {
            name: cell for name, cell in cells.items() if name in kinds or (learning and name not in skipped)
        }
        for name, cell in record.items():
            if not isinstance(cell, str):
                _check_cell(cell, f"In {place.format(at)}, the column {quoted(name)}")
        new |= record.keys() - kinds.keys()
        records.append(record)
    if len(new) > limits.NEW_COLUMNS:
        raise HTTPException(
            413, f"A request may add {limits.NEW_COLUMNS} columns, but this one has {len(new):,} new ones."
        )
    return records
