"""Any number of labels a row: from lists, from lists that a cell spells, and from cells with a separator."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.display import quoted
from deciban.readers import cells
from deciban.schema import words
from deciban.schema.notes import Notes

#: What is looked for between labels when no separator was named.
_SEPARATORS = ",;|/ "
#: How Python and NumPy print a list of strings, which is what pandas writes into a CSV file.
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_PRINTED = re.compile(rf"\[\s*(?:(?:{_STRING})[,\s]*)*\]")
#: So many distinct labels are looked at for a separator, if none is longer than this.
_MOST_LABELS, _LONGEST = 20_000, 2000


def split_tags(column: pa.Array, separator: str | None, missing: Sequence[str], notes: Notes) -> pa.Array:
    """A list of strings for each row, cleaned as labels are. An empty cell has no tags."""
    if not cells.is_tokens(column.type):
        coded = pc.dictionary_encode(cells.spell_column(column).fill_null(""))
        texts = coded.dictionary.to_pylist()
        if separator is None and (found := _find_separator(texts)):
            notes.say(
                f"Each cell is read as one tag, but some look like several, such as {quoted(found[1])}. "
                f"To split them, pass --tag-separator {found[0]!r}."
            )
        lists = [_split_cell(text, separator) for text in texts]
        column = _as_lists([len(own) for own in lists], cells.strings([tag for own in lists for tag in own]))
        column = column.take(coded.indices)
    tags = words.cleaned(column.flatten().cast(pa.string()), missing)[0]
    rows = np.repeat(np.arange(len(column)), pc.list_value_length(column).fill_null(0).to_numpy())
    return _as_lists(
        np.bincount(rows[tags.is_valid().to_numpy(False)], minlength=len(column)), tags.drop_null()
    )


def _as_lists(sizes: Sequence[int] | np.ndarray, tags: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes)).astype(np.int32), tags)


def _parse_list(text: str) -> Sequence[str | None] | None:
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        if _PRINTED.fullmatch(text) and "'" in text:
            return [ast.literal_eval(tag) for tag in re.findall(_STRING, text)]
        return [cells.spell(tag) for tag in json.loads(text)]
    except (ValueError, SyntaxError, RecursionError):
        return text[1:-1].split() if re.fullmatch(r"\[[\d\s]+\]", text) else None


def _split_cell(text: str, separator: str | None) -> Sequence[str | None]:
    if (spelt := _parse_list(text.strip())) is not None:
        return spelt
    return text.split(separator) if separator else [text]


def _find_separator(labels: Sequence[str]) -> tuple[str, str] | None:
    """A separator and a label that has it, if most labels with it are made of parts that are labels too.

    So "bug, billing" is several labels beside "bug" and "billing", but "Smith, Jo" is one.
    """
    whole = {
        label for label in labels[:_MOST_LABELS] if len(label) <= _LONGEST and _parse_list(label) is None
    }
    for separator in _SEPARATORS:
        parts = {
            label: [part.strip() for part in label.split(separator)]
            for label in sorted(whole)
            if separator in label
        }
        several = [label for label, own in parts.items() if len(whole.intersection(own)) > 1]
        if separator in ",;|" and len({*map(len, parts.values())}) > 1:
            # Perhaps no label ever stands alone. Then the same parts come in lists of any length, and in any place.
            movers = {own[0] for own in parts.values()} & {part for own in parts.values() for part in own[1:]}
            several = [
                label
                for label, own in parts.items()
                if len(whole.intersection(own)) > 1 or movers.intersection(own)
            ]
        # Names often have a slash or a space in them, so those take more showing.
        if len(several) >= max(len(parts) / 3, 3 if separator in "/ " else 1):
            return separator, several[0]
    return None


def point_out_several(labels: pa.Array, column: str, notes: Notes) -> None:
    """Say so if a column that is read as one label a row plainly has several."""
    distinct = pc.unique(labels).drop_null().slice(0, _MOST_LABELS).to_pylist()
    if lists := [label for label in distinct if len(label) <= _LONGEST and len(_parse_list(label) or ()) > 1]:
        example, option = lists[0], ""
    elif found := _find_separator(distinct):
        example, option = found[1], f" --tag-separator {found[0]!r}"
    else:
        return
    notes.say(
        f"Column {quoted(column)} seems to hold several labels a row, such as {quoted(example)}, and each mix is "
        f"read as a class of its own. To learn each label by itself, train with --tags {quoted(column)}{option}."
    )
