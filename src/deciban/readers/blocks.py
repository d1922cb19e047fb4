"""What passes between `Source` and the reader of each format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deciban.readers.options import Options
from deciban.schema.notes import Notes

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass
class Request:
    """One pass over the input: what the caller wants, and the notes and progress so far."""

    options: Options
    #: The columns that the user or the model named. They show which row is the header.
    expected: tuple[str, ...] = ()
    #: The model's only column, if it holds strings: bare texts are given this name.
    text_column: str | None = None
    #: The name of the label column, True for the format's own, or None if no label is wanted.
    label: str | bool | None = None
    #: Whether a row may have any number of labels.
    tags: bool = False
    notes: Notes = field(default_factory=Notes)
    bytes_read: int = 0
    #: How much of a file to parse at a time, if less than usual.
    piece_bytes: int | None = None


@dataclass(frozen=True, eq=False)
class FileInfo:
    """What is true of all the rows of one file."""

    name: str
    #: Turns a row's number, which is its line in a text file, into words.
    where: Callable[[int], str]
    separator: str | None = None
    #: The kinds that the format itself states. Nothing is inferred about these columns.
    declared: Mapping[str, str] = field(default_factory=dict)
    #: The column that holds the label by the format's own rule.
    label: str | None = None
    #: What the format writes in that column for a row with no label.
    no_label: str | None = None
    unnamed: frozenset[str] = frozenset()
    #: Columns that say where a row came from, and are no evidence.
    non_features: frozenset[str] = frozenset()
    #: Whether a row may leave columns out and add new ones, as in JSON.
    loose: bool = False
    has_header: bool = False
    is_workbook: bool = False

    @property
    def dialect(self) -> tuple[object, ...]:
        """Files that agree in this can be parsed as one."""
        return self.separator, self.declared, self.unnamed


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one file, as written."""

    table: pa.Table
    numbers: Numbers
    origin: FileInfo

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return self.origin.where(int(self.numbers[row]))

    def slice(self, start: int, stop: int) -> Block:
        return replace(self, table=self.table.slice(start, stop - start), numbers=self.numbers[start:stop])

    def without(self, rows: Mask) -> Block:
        return replace(self, table=self.table.filter(pa.array(~rows)), numbers=self.numbers[~rows])


def by_line(name: str) -> Callable[[int], str]:
    return partial("{}, line {}".format, name)


def by_row(name: str) -> Callable[[int], str]:
    return partial("{}, row {}".format, name)
