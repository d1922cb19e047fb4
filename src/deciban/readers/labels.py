"""One class a row, or none, from a label column as exports write it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.readers import cells
from deciban.readers.blocks import Block, Mask, Request
from deciban.schema import names
from deciban.schema.distinct import blanks, has_byte
from deciban.schema.marks import NUMBER_MARKS

LABEL_STUDIO = (
    "Label Studio's full JSON export keeps the choices inside each annotation: "
    "export as JSON-MIN, which gives them a column."
)

_USUAL_NAMES = ("label", "class")
#: #N/A, #REF!, #DIV/0! and #NAME?, also as other languages' spreadsheets write them: #NV, #N/D, #BEZUG!.
_SPREADSHEET_ERROR = r"^\s*#(?:\p{Lu}/\p{Lu}|NV|[¡¿]?\p{Lu}[\p{Lu}/0]+[!?])\s*$"
#: A number or a date has a digit at one end or both, whatever its language: 5 kg, $5, March 5.
_FIGURE_ENDS = (r"^[^\pL\d]*\d", r"\d[^\pL\d]*$")
_SAMPLE_ROWS = 1000


@functools.lru_cache(maxsize=16)
def find_column(asked: str | bool | None, columns: tuple[str, ...]) -> str | None:
    """The one of `columns` that has the name that was asked for, or for True one of the usual names."""
    wanted = _USUAL_NAMES if asked is True else [asked] if asked else []
    return next((name for label in wanted for name in names.match([label], columns)), None)


def unnest(row: dict[str, Any], request: Request, place: str, prefix: str = "") -> None:
    """Replace a JSON row's label by its class or its tags, wherever in the row it is."""
    if column := find_column(asked := request.label, tuple([prefix + key for key in row])):
        key = column.removeprefix(prefix)
        row[key] = class_in(row[key], column, place, request.tags)
    elif isinstance(asked, str) and "." in asked:
        for key, value in row.items():
            if type(value) is dict:
                unnest(value, request, place, f"{prefix}{key}.")


def class_in(label: Any, column: str, place: str, as_tags: bool = False) -> Any:
    """The class that a label stands for: "bug" for ["bug"], and for {"bug": 1, "idea": 0}. Or all of them, as tags."""
    if isinstance(label, dict):
        found = _chosen_keys(label, column, place)
    elif isinstance(label, list):
        if any(isinstance(item, dict | list) for item in label):
            is_annotation = isinstance(label[0], dict) and "result" in label[0]
            advice = LABEL_STUDIO if is_annotation else "Give each row its class as a string or a number."
            raise InputError(f"{place}: {quoted(column)} holds a list of records, not a class. {advice}")
        found = list(dict.fromkeys(item for item in label if item is not None))
    else:
        return label
    if as_tags:
        return [cells.spell(tag) for tag in found]
    if len(found) > 1:
        raise several_labels(place, found)
    return found[0] if found else None


def _chosen_keys(label: dict[Any, Any], column: str, place: str) -> list[Any]:
    if list(label) == ["choices"] and isinstance(label["choices"], list):  # As Label Studio writes several.
        return list(dict.fromkeys(class_in([choice], column, place) for choice in label["choices"]))
    # A lone key with 0 is a field, such as {"id": 0}: there is no other class for the row to have.
    if list(label.values()) != [0] and all(value in (0, 1, None) for value in label.values()):
        return [key for key, value in label.items() if value]
    raise InputError(
        f"{place}: {quoted(column)} holds a record, and not a class, nor a 0 or 1 for each class. "
        f"Name the part that is the class with --label, as one of {listed(f'{column}.{key}' for key in label)}."
    )


def several_labels(place: str, found: Sequence[Any]) -> InputError:
    return InputError(
        f"{place}: this row has {len(found)} labels ({listed(found, 4)}), but one label a row is needed. "
        "To learn any number, train with --tags in place of --label."
    )


def clean_labels(block: Block, column: str | None, request: Request) -> Block:
    """`block`, with no label where its label `column` has only a mark, and without rows that are not data."""
    if (
        column is None
        or request.tags
        or not len(block)
        or (position := block.table.schema.get_field_index(column)) < 0
    ):
        return block
    labels = block.table.column(position)
    if block.origin.no_label is None and pa.types.is_integer(labels.type) and not labels.null_count:
        return block
    texts = cells.spell_column(labels.combine_chunks())
    marked = _find_marks(texts, block, request)
    if marked.any():
        labels = labels.take(pa.array(np.arange(len(block)), mask=marked))
        block = replace(block, table=block.table.set_column(position, column, labels))
    unlabelled = marked | blanks(texts)
    if request.label and unlabelled.any():
        block = _drop_unlabelled_totals(block, unlabelled, column, request)
    return block


def _find_marks(labels: pa.Array, block: Block, request: Request) -> Mask:
    marked = np.zeros(len(labels), bool)
    if has_byte(labels, b"#") and (marked := _matches(labels, _SPREADSHEET_ERROR)).any():
        row = int(marked.argmax())
        place = f"{block.place(row)}: {quoted(labels[row].as_py())}"
        request.notes.count("Read {n} spreadsheet error{s} as no label", place, int(marked.sum()))
    if block.origin.no_label is not None:
        marked = marked | pc.equal(labels, block.origin.no_label).fill_null(False).to_numpy(False)
    return marked


def _drop_unlabelled_totals(block: Block, unlabelled: Mask, label: str, request: Request) -> Block:
    """Skip unlabelled rows with a word where all labelled rows have a figure: totals, in any language.

    They would not be learnt, but they would turn a column of numbers or dates into one of words.
    """
    rows, sample = np.flatnonzero(unlabelled), np.flatnonzero(~unlabelled)[:_SAMPLE_ROWS]
    totals = np.zeros(len(block), bool)
    for name, column in zip(block.table.column_names, block.table.columns, strict=True):
        if name == label or name in block.origin.declared or not cells.is_string(column.type):
            continue
        others = column.take(sample).combine_chunks()
        others = others.filter(pa.array(_has_value(others, request)))
        for end in _FIGURE_ENDS:
            if len(others) > 1 and _matches(others[:2], end).all() and _matches(others, end).all():
                own = column.take(rows).combine_chunks()
                totals[rows] |= _has_value(own, request) & ~_matches(own, end)
                break
    # If such rows outnumber the labelled ones, they are data and not totals.
    if not 0 < totals.sum() <= len(block) - len(rows):
        return block
    template = "Skipped {n} row{s} with no label, and with words where the other rows have figures"
    request.notes.count(template, block.place(int(totals.argmax())), int(totals.sum()))
    return block.without(totals)


def _has_value(texts: pa.Array, request: Request) -> Mask:
    marks = pa.array([*NUMBER_MARKS, *map(str.lower, request.options.missing)])
    plain = pc.utf8_lower(pc.utf8_trim_whitespace(texts.cast(pa.string()).fill_null("")))
    return ~pc.is_in(plain, marks).to_numpy(False)


def _matches(texts: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(False)
