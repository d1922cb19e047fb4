"""Cells that are each a vector: a list of numbers, equally long in every row."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Keys, Mask, Positions
from deciban.data.cells import Texts, Types
from deciban.display import quoted
from deciban.errors import InputError, InputTypeError
from deciban.kernels import strings

#: A model keeps a sum for every two places of a vector, so its size is quadratic in their number.
WIDEST = 4096
#: Squares of larger numbers, times their rows' weights, could overflow.
LARGEST = 1e30
_LIST_OF_FLOATS = re.compile(r"\s*\[[-+\d\seE,]*\.[-+\d\seE,.]*\]\s*")


@dataclass(frozen=True, eq=False)
class Vectors:
    """Row i holds `entries[which[i]]`, or a gap if that place is -1. So taking rows copies no vector."""

    entries: NDArray[np.floating[Any]]
    which: Positions

    @staticmethod
    def of(entries: NDArray[Any], given: Mask, column: str) -> Vectors:
        """One entry for each row that is `given`. A vector of nothing but NaN is a gap too."""
        if (width := entries.shape[1]) > WIDEST:
            raise InputError(
                f"Column {quoted(column)} has vectors of {width:,} numbers, but the limit is {WIDEST:,}."
            )
        entries = np.array(entries, np.float32 if entries.dtype == np.float32 else np.float64, order="C")
        rows, which = np.flatnonzero(given), np.full(len(given), -1)
        which[rows] = np.arange(len(rows))
        odd = np.flatnonzero(~(np.abs(entries).max(axis=1, initial=0) <= LARGEST))
        if len(bad := odd[~np.isnan(entries[odd]).all(axis=1)]):
            raise InputError(
                f"Column {quoted(column)} has a vector in row {rows[bad[0]] + 1:,} with a number that is missing, "
                f"infinite or beyond {LARGEST:g}. Mend it, or leave the whole cell empty."
            )
        which[rows[odd]], entries[odd] = -1, 0
        return Vectors(entries, which)

    @staticmethod
    def of_lists(cells: Sequence[Any], column: str) -> Vectors:
        """None and an empty list are gaps."""
        given = np.array([cell is not None and len(cell) > 0 for cell in cells], bool)
        if not (rows := np.flatnonzero(given).tolist()):
            return Vectors.gaps(len(cells))
        width = len(cells[rows[0]])
        if (odd := next((row for row in rows if len(cells[row]) != width), None)) is not None:
            raise InputTypeError(
                f"Column {quoted(column)} holds lists of numbers, which must be equally long to be vectors: "
                f"row {rows[0] + 1:,} has {width:,} and row {odd + 1:,} has {len(cells[odd]):,}. "
                "If they are tokens, make each a string."
            )
        try:
            entries = np.array([cells[row] for row in rows])
        except ValueError:
            entries = np.empty(0)
        if entries.ndim != 2 or entries.dtype.kind not in "iuf":
            raise InputTypeError(
                f"Column {quoted(column)} holds lists, which must be all numbers (vectors) or all strings (tokens)."
            )
        return Vectors.of(entries, given, column)

    @staticmethod
    def of_texts(cells: Texts, column: str) -> Vectors:
        """Vectors as a CSV file or a command line has them: [0.1, -0.2]."""
        lists = []
        for row in range(len(cells)):
            text = (cells.strings[row] or "").strip()
            try:
                lists.append(json.loads(text or "[]"))
            except (ValueError, RecursionError):
                lists.append(None)
            if not isinstance(lists[-1], list):
                raise InputError(
                    f"Column {quoted(column)} holds vectors, such as [0.1, -0.2], "
                    f"but row {row + 1:,} has {quoted(text)}."
                )
        return Vectors.of_lists(lists, column)

    @property
    def width(self) -> int:
        return self.entries.shape[1]

    def __len__(self) -> int:
        return len(self.which)

    def to_array(self) -> NDArray[np.floating[Any]]:
        """A copy as [rows, width], with zeros for a gap."""
        if not len(self.entries):
            return np.zeros((len(self), self.width))
        values = self.entries[self.which]
        values[self.missing()] = 0
        return values

    def take(self, rows: Positions | slice) -> Vectors:
        return Vectors(self.entries, self.which[rows])

    def missing(self) -> Mask:
        return self.which < 0

    def types(self) -> Types:
        return self.missing().view(np.uint8)

    def hashes(self) -> Keys:
        """In single precision, so that a vector is the same row whichever precision it came in."""
        values = self.to_array().astype(np.float32, copy=False) + np.float32(0)
        offsets = np.arange(len(self) + 1) * 4 * self.width
        return strings.from_buffers(values.view(np.uint8).ravel(), offsets).hashes()

    def work(self) -> int:
        return 4 + self.width * self.entries.itemsize

    @classmethod
    def joined(cls, parts: Sequence[Vectors]) -> Vectors:
        given = np.concatenate([~part.missing() for part in parts])
        filled = [part.entries[part.which[part.which >= 0]] for part in parts if not part.missing().all()]
        if not filled:
            return cls.gaps(len(given))
        return cls(np.concatenate(filled), np.where(given, np.cumsum(given) - 1, -1))

    @classmethod
    def gaps(cls, size: int) -> Vectors:
        return cls(np.empty((0, 0)), np.full(size, -1))


def are_spelt_vectors(cells: Texts) -> bool:
    """Whether the first strings are all lists of numbers with decimals, and equally long."""
    widths = set()
    for row in np.flatnonzero(~cells.missing())[:100].tolist():
        if not _LIST_OF_FLOATS.fullmatch(text := cells.strings[row] or ""):
            return False
        widths.add(text.count(",") + 1)
    return len(widths) == 1 and widths.pop() > 1
