"""The tags of rows, in each form that they come in, and the classes that stand for them in a tally."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Floats, Mask, Positions, ranges
from deciban.data.batch import Examples
from deciban.data.containers import library_of
from deciban.data.labels import Label, as_label, check_one_type, is_missing
from deciban.display import quoted
from deciban.errors import InputError, InputTypeError

#: The label of the class that counts every row. A tag's class has the tag's JSON for a label, which this is not.
TOTAL = "*"
FORMS = ("lists", "matrix", "sparse", "frame")


def name_class(tag: Label) -> str:
    return json.dumps(tag, ensure_ascii=False)


def name_tag(label: Label) -> Label:
    """The tag that a class of the tally stands for."""
    return as_label(json.loads(str(label)))


class Form(NamedTuple):
    """How a model was given its tags, so that it can read more of them, and answer, in the same way."""

    kind: str = "lists"
    #: The tag of each column of a 0/1 matrix or frame.
    columns: tuple[Label, ...] = ()

    def join(self, other: Form) -> Form:
        """A matrix may gain columns."""
        columns = tuple(dict.fromkeys(self.columns + other.columns)) if self.kind != "lists" else ()
        return Form(self.kind, columns)


class TagLists(NamedTuple):
    """The distinct sets of tags among some rows, and which of them each row has."""

    sets: list[frozenset[Label]]
    which: Codes
    form: Form

    def to_matrix(self, tags: Sequence[Label]) -> Mask:
        """As [rows, tags]. Any other tag is left out."""
        present, which = np.unique(self.which, return_inverse=True)
        places, grid = {tag: at for at, tag in enumerate(tags)}, np.zeros((len(present), len(tags)), bool)
        for row, number in zip(grid, present.tolist(), strict=True):
            row[[places[tag] for tag in self.sets[number] if tag in places]] = True
        return grid[which]


def read_tags(y: Any, expected: Form | None = None) -> TagLists:
    """From a list of tags for each row, or from a matrix or a frame of 0s and 1s. A row with None has no tags."""
    library, form = library_of(y), Form()
    if len(getattr(y, "shape", ())) != 2:
        y = y.to_pylist() if library == "pyarrow" else y.to_list() if library == "polars" else y
        if isinstance(y, str | bytes | Mapping) or not isinstance(y, Iterable):
            raise InputTypeError(f"y must have a list of tags for each row; got {quoted(y)}.")
        y = list(y)
        if (expected is None or expected.kind != "lists") and _is_matrix(y):
            y = np.array(y)
    elif library is None and y.dtype.kind not in "biuf":
        y = y.tolist()
    if not isinstance(y, list):
        y, form = _read_matrix(y, library, expected)
    places: dict[Any, int] = {}
    try:
        which = [places.setdefault(_as_tuple(row), len(places)) for row in y]
    except TypeError as error:
        raise error if isinstance(error, InputTypeError) else _not_a_tag() from None
    tags = {given: _as_tag(given) for given in set(chain.from_iterable(places)) if not _is_blank(given)}
    check_one_type(tags.values())
    sets = [frozenset(tags[given] for given in own if given in tags) for own in places]
    return TagLists(sets, np.array(which, np.int32), form)


def _as_tag(given: Any) -> Label:
    """1.0 is the tag 1."""
    tag = as_label(given)
    return int(tag) if isinstance(tag, float) and tag.is_integer() else tag


def _not_a_tag() -> InputTypeError:
    return InputTypeError("Each tag must be a string or a number.")


def _is_blank(tag: Any) -> bool:
    return is_missing(tag) or tag == ""


def _as_tuple(row: Any) -> tuple[Any, ...]:
    if isinstance(row, list | tuple | set | frozenset):
        return tuple(row)
    if isinstance(row, np.ndarray):
        return tuple(row.tolist())
    if is_missing(row):
        return ()
    raise InputTypeError(
        f"y must have a list of tags for each row, but one row has {quoted(row)}. Split such a cell into a list, "
        "or use a Classifier for one label a row."
    )


def _is_matrix(rows: list[Any]) -> bool:
    """Whether they are lists of 0s and 1s, all of one length. Lists of one such number are tags."""
    width = len(rows[0]) if rows and isinstance(rows[0], list | tuple | np.ndarray) else 0
    return width > 1 and all(
        isinstance(row, list | tuple | np.ndarray)
        and len(row) == width
        and all(isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1) for cell in row)
        for row in rows
    )


def _read_matrix(y: Any, library: str | None, expected: Form | None) -> tuple[list[list[Label]], Form]:
    if library in (None, "scipy"):
        known = expected.columns if expected else ()
        columns = known if len(known) == y.shape[1] else tuple(range(y.shape[1]))
        form = Form("sparse" if library else "matrix", columns)
    else:
        form = Form("frame", tuple(map(_as_tag, y.column_names if library == "pyarrow" else y.columns)))
        y = np.asarray(y)
    if library == "scipy":
        y = y.tocsr().tocoo()
        rows, places, values = y.row[y.data != 0], y.col[y.data != 0], y.data[y.data != 0]
    else:
        try:
            rows, places = np.nonzero(y := np.asarray(y, np.float64))
        except (TypeError, ValueError):
            raise InputError("A frame of tags must hold only 0s and 1s.") from None
        values = y[rows, places]
    if (wrong := values != 1).any():
        raise InputError(
            f"A matrix of tags must hold only 0s and 1s, but row {rows[wrong][0] + 1} has {values[wrong][0]:g}."
        )
    tags: list[list[Label]] = [[] for _ in range(y.shape[0])]
    for row, place in zip(rows.tolist(), places.tolist(), strict=True):
        tags[row].append(form.columns[place])
    return tags, form


class ClassSets:
    """Numbers the distinct sets of classes that rows are counted in. Each set has class 0, the total."""

    def __init__(self, sets: Iterable[tuple[int, ...]] = ()) -> None:
        self.sets = list(sets)
        self._numbers = {codes: at for at, codes in enumerate(self.sets)}

    def number(self, codes: tuple[int, ...]) -> int:
        """The number of some codes, which are in order."""
        if codes not in self._numbers:
            self._numbers[codes] = len(self.sets)
            self.sets.append(codes)
        return self._numbers[codes]

    def list_classes(self, numbers: Codes) -> tuple[Positions, Codes]:
        """A place in `numbers` and a class, for each class of each of those sets."""
        present, which = np.unique(numbers, return_inverse=True)
        sets = [self.sets[number] for number in present.tolist()]
        sizes = np.array([len(codes) for codes in sets], np.int64)
        ends, codes = np.cumsum(sizes), np.fromiter(chain.from_iterable(sets), np.int32)
        return np.repeat(np.arange(len(numbers)), sizes[which]), codes[
            ranges((ends - sizes)[which], ends[which])
        ]

    def expand(self, rows: Examples) -> Examples:
        """Rows whose codes are numbers of sets, each once for each of its classes."""
        places, codes = self.list_classes(rows.codes)
        return replace(rows.take(places), codes=codes)

    def to_matrix(self, numbers: Codes, classes: int) -> Floats:
        """As [rows, classes]: 1 where a row is counted."""
        grid = np.zeros((len(numbers), classes))
        grid[self.list_classes(numbers)] = 1
        return grid
