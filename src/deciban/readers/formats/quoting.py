"""Where the rows and cells of separated text end, given its quotation marks.

Arrow's parser is fast, but it counts no lines and lets a stray quote swallow the rows after it. So `scan`
proves that a piece is well formed before Arrow sees it, and `split` reads the pieces that are not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from deciban.kernels.lines import find_lines
from deciban.readers import limits
from deciban.readers.blocks import Numbers

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_ESCAPE = re.compile(r'\\(["\\])')


class RowBounds(NamedTuple):
    #: The length of the whole rows, and the number of lines that they take.
    size: int
    lines: int
    #: The line that each row starts on, from 0.
    starts: Numbers
    longest: int = 0


def scan(data: bytes, size: int, separator: str, quotes: bool, final: bool) -> RowBounds | None:
    """The rows in the whole lines `data[:size]`, or None if a quote is out of place."""
    ends, marks, _, in_place = find_lines(memoryview(data)[:size], ord(separator))
    if quotes and (not in_place or (final and marks[-1] % 2)):
        return None
    closing = np.flatnonzero(marks & 1 == 0) if quotes else np.arange(len(ends))
    if not len(closing):
        return RowBounds(0, 0, closing)
    stops = ends[closing] + 1
    longest = int(np.diff(stops, prepend=0).max())
    return RowBounds(int(stops[-1]), int(closing[-1]) + 1, np.append(0, closing[:-1] + 1), longest)


class Row(NamedTuple):
    cells: list[str]
    #: The line that the row starts on, from 0, and the number of lines that it takes.
    line: int
    lines: int
    #: The row is `text[start:end]`.
    start: int
    end: int
    #: Whether a cell starts with a quote that does not enclose it, and is kept as text.
    stray: bool = False


def split(text: str, separator: str, quotes: bool, final: bool) -> Iterator[Row]:
    """The rows in whole lines of text. Unless it is `final`, stops before a cell that may close later."""
    mark = re.escape(separator)
    pad = "[ \t]*+".replace(separator, "") if separator in " \t" else "[ \t]*+"
    open_cell = re.compile(rf'{pad}"(?:[^"]++|"")*+\Z')
    cell = re.compile(
        rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|{pad}"((?:[^"\\\r\n]++|\\[^\r\n])*+)"{pad}|([^{mark}\r\n]*+))'
        rf"({mark}|\r\n|\r|\n|\Z)"
    )
    start = line = 0
    while start < len(text) and (physical := _LINE.match(text, start)):
        if not quotes or '"' not in physical[1]:
            row = Row(physical[1].split(separator, limits.MAX_COLUMNS), line, 1, start, physical.end())
        else:
            cells, end, lines, stray = [], start, 1, False
            while found := cell.match(text, end):
                doubled, escaped, bare, ending = found.groups()
                if doubled is not None:
                    cells.append(doubled.replace('""', '"'))
                    lines += doubled.count("\n") + doubled.count("\r") - doubled.count("\r\n")
                elif not final and open_cell.match(text, end):
                    return
                elif escaped is not None:
                    cells.append(_ESCAPE.sub(r"\1", escaped))
                else:
                    stray = stray or bare.lstrip(" \t").startswith('"')
                    cells.append(bare)
                end = found.end()
                if ending != separator or len(cells) > limits.MAX_COLUMNS:
                    break
            row = Row(cells, line, lines, start, end, stray)
        yield row
        start, line = row.end, line + row.lines


def quotes_enclose(text: str, separator: str, width: int, final: bool) -> bool | None:
    """Whether quotes enclose cells or are plain text, as in much tab-separated text. None: no telling yet.

    They enclose cells if some row has the right width only when they do.
    """
    verdict = None
    for row in split(text, separator, True, final):
        if row.lines == 1 and not row.stray and text.count(separator, row.start, row.end) < len(row.cells):
            continue
        lines = [line for line in _LINE.findall(text, row.start, row.end) if line.strip()]
        if all(line.count(separator) == width - 1 for line in lines) and (row.stray or len(lines) > 1):
            verdict = False
        elif len(row.cells) == width and not row.stray:
            return True
    return verdict
