"""Rows that two stray quotes have made into one cell.

One text starts with a quote, and a later one ends with one, as `15"` does. The file is still well formed, so
only the look of the lines between the two can tell that they are rows.
"""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.errors import InputError
from deciban.kernels.lines import find_lines
from deciban.readers.blocks import Block, Numbers, Request

#: Two or three lines may have the table's values by chance.
_LINES_PAST_CHANCE = 4
_ENCLOSED = re.compile(rb'"([^"]*)"')


def check(block: Block, data: bytes, separator: str, request: Request) -> None:
    """Refuse a block in which a quoted cell holds rows. `data` is the text that the block was read from."""
    ends, _, separators, _ = find_lines(data, ord(separator))
    firsts = block.numbers - block.numbers[0]
    heights = np.diff(firsts, append=len(ends))
    # Row r is data[bounds[r] : bounds[r + 1]].
    bounds = np.append(0, ends + 1)[np.append(firsts, len(ends))]
    suspects = _find_rows_of_full_lines(
        data, ends, firsts, np.diff(separators, prepend=0), block.table.num_columns
    )
    if not _is_padded(data, bounds, np.flatnonzero(heights == 1), separator):
        suspects = [row for row in suspects if not _is_prose(_quoted_text(data, bounds, row), separator)]
    # Where many cells have several lines, some look like rows by chance, and it takes more to refuse one.
    are_usual = 2 * len(suspects) < np.count_nonzero(heights > 1)
    for row in suspects:
        written = data[bounds[row] : bounds[row + 1]].decode()
        if not _doubles_a_quote(written, separator) and (
            not are_usual or _repeats_values(written, block, separator)
        ):
            raise InputError(
                f"{block.place(row)}: a quote opens here and closes on line "
                f"{block.numbers[row] + heights[row] - 1}, but the lines look like rows of the table. If "
                "they are, mend the two quotation marks or pass --no-quotes. If they are one cell, pass --quotes."
            )
    if suspects:
        request.notes.count(
            "Read {n} quoted cell{s} whose lines look like rows of the table. If they are rows, "
            "mend the stray quotation marks or pass --no-quotes",
            block.place(suspects[0]),
            len(suspects),
        )


def _find_rows_of_full_lines(
    data: bytes, ends: Numbers, firsts: Numbers, separators: Numbers, width: int
) -> list[int]:
    """The rows of several lines in which most lines have `width` cells. Rows start on the lines `firsts`, and
    `separators` has each line's number of them."""
    codes, starts = np.frombuffer(data, np.uint8), np.append(0, ends[:-1] + 1)
    is_filler = (separators == 0) & np.isin(codes[starts], list(b"#\r\n"))
    full = np.add.reduceat(separators == width - 1, firsts)
    return np.flatnonzero((full > 1) & (full >= 0.75 * np.add.reduceat(~is_filler, firsts))).tolist()


def _doubles_a_quote(row: str, separator: str) -> bool:
    """A doubled quote shows that a program quoted the cell on purpose. Between separators, "" is an empty cell."""
    inside = rf'[^"\r\n{re.escape(separator)}]'
    return re.search(f'{inside}""|""{inside}', row) is not None


def _repeats_values(row: str, block: Block, separator: str) -> bool:
    """Whether, in some column, most lines of a long row have values that the table has in that column."""
    lines = [line.split(separator) for line in row.splitlines()]
    lines = [cells for cells in lines if len(cells) == block.table.num_columns]
    columns = (pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*lines, strict=True))
    return len(lines) >= _LINES_PAST_CHANCE and any(
        2 * pc.is_in(cells, known.combine_chunks()).true_count > len(lines)
        for cells, known in zip(columns, block.table.columns, strict=True)
    )


def _quoted_text(data: bytes, bounds: Numbers, row: int) -> bytes:
    return b"".join(_ENCLOSED.findall(data, bounds[row], bounds[row + 1]))


def _is_prose(text: bytes, separator: str) -> bool:
    """In prose, a space or the end of the line follows a comma. In a table, the next cell does."""
    mark = separator.encode()
    spaced = sum(text.count(mark + space) for space in (b" ", b"\r", b"\n"))
    return 2 * spaced > text.count(mark)


def _is_padded(data: bytes, bounds: Numbers, plain_rows: Numbers, separator: str) -> bool:
    """Whether the table's own separators are spaced as in prose, so that spacing tells nothing."""
    sample = (_ENCLOSED.sub(b"x", data[bounds[row] : bounds[row + 1]]) for row in plain_rows[:20])
    return _is_prose(b"".join(sample), separator)
