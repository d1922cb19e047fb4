"""One text a line: bare, or after a label in fastText's `__label__` form."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from deciban.readers.blocks import Block, FileInfo, Request, by_line
from deciban.readers.labels import several_labels
from deciban.readers.streams import Text

PREFIX = "__label__"

# fastText splits at ASCII spaces only, so a label may hold a no-break space.
_LABEL = re.compile(rf"(?:^|(?<=\s)){PREFIX}(\S+)\s?", re.ASCII)


def read_plain(text: Text, request: Request) -> Iterator[Block]:
    """A blank line between texts is an empty text, so that line N of the input gets decision N."""
    column = request.text_column or "text"
    origin = FileInfo(text.name, by_line(text.name), declared={column: "text"})
    given = request.options.skip or 0
    for first, lines in text.lines():
        filled = next((row for row in reversed(range(len(lines))) if lines[row].strip()), None)
        if filled is None or first + filled <= given:
            continue
        # Blank lines are held back until a text follows them.
        texts = [""] * (first - 1 - given) + lines[max(0, given - first + 1) : filled + 1]
        yield Block(
            pa.table({column: pa.array(texts, pa.string())}), np.arange(given, first + filled) + 1, origin
        )
        given = first + filled


def read_fasttext(text: Text, request: Request) -> Iterator[Block]:
    column = request.text_column or "text"
    origin = FileInfo(text.name, by_line(text.name), declared={column: "text"}, label="label")
    for first, lines in text.lines():
        texts: list[str] = []
        labels: list[list[str] | str | None] = []
        numbers = []
        for number, line in enumerate(lines, first):
            if number <= (request.options.skip or 0):
                continue
            if not line or line.isspace():
                request.notes.count("Skipped {n} blank row{s}", origin.where(number))
                continue
            word, _, rest = line.partition(" ")
            if word.startswith(PREFIX) and word.isprintable() and PREFIX not in rest:
                found, rest = [word[len(PREFIX) :]], rest.lstrip()
            else:
                found, rest = list(dict.fromkeys(_LABEL.findall(line))), _LABEL.sub("", line)
            if len(found) > 1 and request.label and not request.tags:
                raise several_labels(origin.where(number), found)
            texts.append(rest)
            labels.append(found if request.tags else " ".join(found) or None)
            numbers.append(number)
        kind = pa.list_(pa.string()) if request.tags else pa.string()
        table = pa.table({column: pa.array(texts, pa.string()), "label": pa.array(labels, kind)})
        yield Block(table, np.array(numbers, np.int64), origin)
