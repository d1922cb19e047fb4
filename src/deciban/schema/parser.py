"""The one parser of cells, behind Python, files, the command line, HTTP and Spark.

A cell's value depends on that cell and on its column's `ColumnSpec`, never on its neighbours. Only where the
specification leaves a question open, as the decimal mark of 1,234, do the cells in hand settle it.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from deciban.data.arrays import Mask, Positions
from deciban.data.cells import (
    CODE,
    DATE,
    MARK,
    MISSING,
    NUMBER,
    PROSE,
    STRING,
    Cells,
    Dates,
    Mixture,
    Numbers,
    Texts,
    Tokens,
)
from deciban.data.conversion import cells_of
from deciban.data.mixed import Mixed
from deciban.data.vectors import Vectors
from deciban.display import quoted
from deciban.errors import InputError
from deciban.kernels import strings
from deciban.kernels.counting import numbered
from deciban.kernels.parsing import Shape, classify
from deciban.schema import checks, figures
from deciban.schema.checks import Place, by_row
from deciban.schema.marks import NUMBER_MARKS
from deciban.schema.notes import Notes
from deciban.schema.spec import ColumnSpec, Seen, role_for_scoring

#: A string of more bytes or words than these is prose, and is known by its words alone.
LONGEST_VALUE, MOST_WORDS = 100, 8
LONGEST_FIGURE = 48
_SHAPE, _UNTIDY, _HAS_FIGURE = 15, int(Shape.UNTIDY), int(Shape.HAS_FIGURE)
_WHOLE, _POINTED, _GROUPED, _DIGITS, _CODE, _PROSE = (
    int(Shape[name]) for name in ("WHOLE", "POINTED", "GROUPED", "DIGITS", "CODE", "PROSE")
)
#: The type of a cell of each `Shape`, unless it is read as a number or a date.
_TYPES = np.array([MISSING, STRING, STRING, STRING, CODE, MARK, STRING, CODE, PROSE], np.uint8)
_AS_STRINGS = ("text", "category", "id", "strings")
#: What each form of typed cells is called, and the roles that it suits.
_TYPED: dict[type, tuple[str, tuple[str, ...]]] = {
    Tokens: ("lists of tokens", ("auto", "text", "strings")),
    Dates: ("dates", ("auto", "date")),
    Numbers: ("numbers", ("auto", "number")),
    Vectors: ("vectors", ()),
}
#: So many cells show whether a column repeats itself enough to parse each distinct cell once.
_PROBE = 64
_WHOLE_FLOAT = re.compile(r"^(-?(?:0|[1-9]\d*))\.0$")


def parse_column(
    raw: Any, spec: ColumnSpec, seen: Seen, scoring: bool = False, notes: Notes | None = None
) -> tuple[Cells, ColumnSpec]:
    """A list, array or series as cells, and the specification with whatever these cells have settled."""
    role = role_for_scoring(spec, seen) if scoring else spec.role
    if (
        role == "strings"
        and type(raw) is list
        and len(raw) == 1
        and type(raw[0]) is str
        and len(raw[0]) < LONGEST_VALUE
    ):
        return _parse_one(raw[0], spec), spec
    cells = cells_of(raw, spec.name, as_strings=role in _AS_STRINGS and role != "id")
    if role == "vector":
        return _parse_vectors(cells, spec)
    if role == "date" and type(cells) is Numbers:
        cells = cells_of(cells.values, spec.name, as_strings=True)  # such as 20240131
    if not isinstance(cells, Texts):
        return check_typed(cells, spec, role), spec
    if spec.respelt:
        cells = _respell(cells, spec)
    if role == "text":
        return _blank_missing(cells, spec), spec
    scan = Scan(cells, spec, role)
    is_prose = bool(scan.readings) and scan.is_mostly_words(seen, scoring)
    parsed, spec = scan.resolve(spec, seen, notes or Notes(), is_prose)
    if "dates" in scan.readings:
        np.floor(parsed.figures, out=parsed.figures, where=parsed.entry_types == DATE)  # whole seconds
    return parsed, spec


@lru_cache(maxsize=4096)
def _parse_one(text: str, spec: ColumnSpec) -> Cells:
    """A service is asked about one row at a time, and about the same few categories."""
    return parse_column((text,), spec, Seen(), scoring=True)[0]


def _parse_vectors(cells: Cells, spec: ColumnSpec) -> tuple[Cells, ColumnSpec]:
    """The first vector settles the length of all."""
    if isinstance(cells, Texts):
        cells = Vectors.of_texts(_blank_missing(cells, spec), spec.name)
    if cells.missing().all():
        return Vectors.gaps(len(cells)), spec
    if not isinstance(cells, Vectors):
        return check_typed(cells, spec, "vector"), spec
    if spec.width not in (0, cells.width):
        raise InputError(
            f"Column {quoted(spec.name)} holds vectors of {spec.width:,} numbers, but these have {cells.width:,}."
        )
    return cells, replace(spec, width=cells.width)


def check_typed(cells: Cells, spec: ColumnSpec, role: str, place: Place = by_row) -> Cells:
    """Cells that their container has typed already, if they suit the role."""
    sort, suited = _TYPED[type(cells)]
    if role not in ("id", *suited):
        if cells.missing().all():
            return Mixed.gaps(len(cells))
        raise InputError(f"Column {quoted(spec.name)} is of the kind '{role}', but it holds {sort}.")
    if type(cells) is Numbers and role != "id":
        checks.check_numbers(cells.values, spec, place)
    return cells


def _respell(cells: Texts, spec: ColumnSpec) -> Texts:
    spec = replace(spec, percent=None)
    parsed = Scan(cells, spec, "auto").resolve(spec, Seen(), Notes(), is_prose=True)[0]
    rows = np.flatnonzero(parsed.types() == (NUMBER if spec.respelt == "number" else DATE))
    plain = [
        figures.respell(parsed.spell(row), parsed.figures[parsed.which[row]], spec) for row in rows.tolist()
    ]
    return cells.replace(rows, strings.from_objects(plain))


def _blank_missing(cells: Texts, spec: ColumnSpec) -> Texts:
    if not spec.missing or not len(marks := np.flatnonzero(_find_missing(cells, spec))):
        return cells
    return cells.replace(marks, Texts.gaps(len(marks)).strings)


def _find_missing(cells: Texts, spec: ColumnSpec) -> Mask:
    return (cells.hashes()[:, None] == strings.from_objects(spec.missing).hashes()).any(axis=1)


def _classify(texts: Texts) -> Any:
    return classify(texts.strings, NUMBER_MARKS, LONGEST_VALUE, MOST_WORDS, LONGEST_FIGURE)


def _tidy(text: str) -> str:
    """Without padding, with accents composed, with True and FALSE in lower case, and with 2.0 as 2."""
    text = unicodedata.normalize("NFC", text.strip())
    return text.lower() if text.lower() in ("true", "false") else _WHOLE_FLOAT.sub(r"\1", text)


def _may_repeat(cells: Texts) -> bool:
    if len(cells) <= _PROBE or isinstance(cells, Mixture):
        return False
    shapes = _classify(cells.take(np.arange(_PROBE) * (len(cells) // _PROBE)))[0] & _SHAPE
    return bool(
        2 * np.count_nonzero((shapes == _PROSE) | ((shapes >= _WHOLE) & (shapes <= _GROUPED))) < _PROBE
    )


class Scan:
    """The distinct strings of a column, each with every reading that it could have."""

    def __init__(self, cells: Texts, spec: ColumnSpec, role: str, place: Place = by_row) -> None:
        self.name, self.role, self.place, self._cells = spec.name, role, place, cells
        self.which, self.written = np.arange(len(cells)), cells
        if _may_repeat(cells):
            firsts, self.which = numbered(cells.hashes())
            self.written = cells.take(firsts)
        self.strings = self.written
        shapes, values = _classify(self.strings)
        untidy = shapes & _UNTIDY
        if role == "category":
            untidy |= shapes == _PROSE
        if role in ("category", "strings"):
            untidy |= (shapes == _POINTED) & (values % 1 == 0)
        if len(untidy := np.flatnonzero(untidy)):
            tidy = strings.from_objects([_tidy(self.written.strings[at] or "") for at in untidy.tolist()])
            self.strings = self.written.replace(untidy, tidy)
            shapes[untidy], values[untidy] = _classify(Texts(tidy))
        self.shapes = shapes & _SHAPE
        if spec.missing:
            self.shapes[_find_missing(self.strings, spec)] = 0
        #: {field of the specification: {its value: what each entry is then, or NaN}}
        self.readings: dict[str, figures.Readings] = {}
        self.signed = np.zeros(len(shapes), bool)
        if role not in _AS_STRINGS:
            self._read_figures(values, (shapes & _HAS_FIGURE > 0) & (self.shapes > 0), spec)

    def _read_figures(self, values: Any, formatted: Mask, spec: ColumnSpec) -> None:
        shapes, role = self.shapes, self.role
        plain = (shapes >= _WHOLE) & (shapes <= (_GROUPED if role == "auto" else _DIGITS))
        if role == "date":
            formatted |= plain
        elif plain.any():
            point = figures.read_plain(self.strings, values, plain)
            comma = np.where(
                shapes == _POINTED, np.nan, np.where(shapes == _GROUPED, np.round(point * 1000), point)
            )
            self.readings["decimal"] = {".": point, ",": comma}
        if len(entries := np.flatnonzero(formatted)):
            found, self.signed[entries] = figures.read_formatted(self.strings.take(entries), spec, role)
            for field, readings in found.items():
                for style, reading in readings.items():
                    whole = self.readings.setdefault(field, {}).setdefault(
                        style, np.full(len(shapes), np.nan)
                    )
                    whole[entries] = reading

    @cached_property
    def rows(self) -> Any:
        """How many rows hold each entry."""
        return np.bincount(self.which, minlength=len(self.shapes))

    @cached_property
    def types(self) -> Any:
        """The type of each entry, if every reading is allowed."""
        types = _TYPES[self.shapes]
        if self.role in ("category", "id"):
            # Ids may come as numbers another time, and a mark among those is a gap.
            is_gap = (types == MISSING) | ((types == MARK) & (self.role == "id"))
            return np.where(is_gap, MISSING, STRING).astype(np.uint8)
        for field, (first, second) in ((f, r.values()) for f, r in self.readings.items()):
            types[~(np.isnan(first) & np.isnan(second))] = NUMBER if field == "decimal" else DATE
        if isinstance(self._cells, Mixture):
            types = np.where(self._cells.figure_types == MISSING, types, self._cells.figure_types)
        return types

    def count_types(self) -> Seen:
        rows = np.bincount(self.types, self.rows, PROSE + 1).tolist()
        return Seen(
            rows[NUMBER],
            rows[DATE],
            rows[STRING] + rows[CODE] + rows[PROSE],
            rows[MARK],
            rows[NUMBER] + rows[DATE],
        )

    def is_mostly_words(self, seen: Seen, scoring: bool) -> bool:
        """Rows that are scored have no say, or a row's answer would depend on the rows beside it."""
        both = seen if scoring else seen.plus(self.count_types())
        return self.role == "auto" and both.words > both.numbers + both.dates

    def find_proofs(self, field: str) -> dict[str, Mask]:
        """For each decimal mark or date order, the entries that can be read in no other, if there are any."""
        (one, first), (other, second) = self.readings[field].items()
        only = {one: np.isnan(second) & ~np.isnan(first), other: np.isnan(first) & ~np.isnan(second)}
        return {style: entries for style, entries in only.items() if entries.any()}

    def find_doubts(self, field: str) -> Mask:
        """The entries that have two readings."""
        first, second = self.readings[field].values()
        doubts = np.abs(first - second) > 0
        return doubts & (self._cells.figure_types == MISSING) if isinstance(self._cells, Mixture) else doubts

    def are_digits(self, entries: Positions) -> bool:
        return bool(((self.shapes[entries] >= _WHOLE) & (self.shapes[entries] <= _DIGITS)).all())

    def list_strings(self, entries: Mask) -> list[str]:
        """The distinct strings of these entries."""
        found = self.strings.take(np.flatnonzero(entries))
        return [found.strings[at] or "" for at in numbered(found.hashes())[0].tolist()]

    def locate(self, entries: Mask) -> checks.Cell:
        """The first cell that holds one of these entries."""
        row = int(entries[self.which].argmax())
        return checks.Cell(self.place(row), self.name, self.strings.strings[self.which[row]] or "")

    def choose_style(
        self, field: str, hints: Collection[str] = (), separator: str | None = None
    ) -> str | None:
        """The decimal mark or date order that these cells show, or else the `hints`. None if they leave it open."""
        if len(proofs := self.find_proofs(field)) == 1:
            return next(iter(proofs))
        if not (doubts := self.find_doubts(field)).any():
            return None
        has_comma = "," in self.locate(doubts).text
        if field == "decimal" and separator is None and not has_comma:
            return "."
        if len(hinted := self.readings[field].keys() & set(hints)) == 1:
            return hinted.pop()
        if field == "dates":
            return None
        if not has_comma and separator != ";":
            return "."
        return figures.guess_mark(
            self.list_strings(doubts), self.list_strings((self.types == NUMBER) & ~doubts)
        )

    def resolve(
        self, spec: ColumnSpec, seen: Seen, notes: Notes, is_prose: bool = False, bare_percent: bool = True
    ) -> tuple[Mixed, ColumnSpec]:
        """The cells under a specification, and that specification with whatever they have settled.

        With `is_prose`, the column is mostly words, and settles nothing. Without `bare_percent`, 40% is always 0.4.
        """
        types, values = self.types.copy(), np.full(len(self.shapes), np.nan)
        for field, readings in self.readings.items():
            if getattr(spec, field) is None and not is_prose:
                spec = replace(spec, **{field: self.choose_style(field)})  # type: ignore[arg-type]
            style = getattr(spec, field)
            preferred, other = sorted(readings.items(), key=lambda pair: pair[0] != style)
            reading = np.where(np.isnan(preferred[1]), other[1], preferred[1])
            if (
                style not in readings
                and (doubts := self.find_doubts(field) & (self.shapes != _GROUPED)).any()
            ):
                if not is_prose:
                    raise checks.ambiguous(self.locate(doubts), field)
                # A stray 01/02/2024 among words is no reason to refuse them.
                types[doubts], reading[doubts] = _TYPES[self.shapes[doubts]], np.nan
            values = np.where(np.isnan(reading), values, reading)
        if self.signed.any():
            spec = self._scale_percentages(
                values, spec, seen.size if bare_percent else float, notes, is_prose
            )
        if isinstance(self._cells, Mixture):
            values = np.where(self._cells.figure_types == MISSING, values, self._cells.figures)
        if self.role in ("number", "date"):
            self._force(types, values)
        if spec.percent or isinstance(self._cells, Mixture):
            bare = np.where((types == NUMBER) & ~self.signed, values, np.nan)
            checks.check_numbers(bare[self.which], spec, self.place)
        return Mixed(self.which, types, values, self._blank_others(types), self.written), spec

    def _blank_others(self, types: Any) -> Texts:
        """The strings, with None for every number, date and gap."""
        others = np.flatnonzero((types == NUMBER) | (types == DATE) | (types == MISSING))
        return self.strings.replace(others, Texts.gaps(len(others)).strings) if len(others) else self.strings

    def _scale_percentages(
        self, values: Any, spec: ColumnSpec, size: Callable[[], float], notes: Notes, is_prose: bool
    ) -> ColumnSpec:
        """40% is 0.4, as in a spreadsheet, unless the column has plainly been learnt as numbers like 40."""
        usual = 0 if spec.percent or is_prose else size()
        if 1 < usual <= 3:
            raise checks.unclear_percentage(self.locate(self.signed))
        if usual:
            notes.column(f"Read 40% as {40 if usual > 3 else 0.4} in", self.name)
        elif not spec.percent and not is_prose:
            shown = np.abs(values[self.signed])
            spec = replace(
                spec, percent=max(float(f"{np.median(shown) / 25:.1g}"), float(shown.max()) / 100, 1.0)
            )
        values[self.signed] /= 1 if usual > 3 else 100
        return spec

    def _force(self, types: Any, values: Any) -> None:
        """In a column of numbers or dates, a mark is a gap, a boolean is 1 or 0, and a word is refused."""
        wanted = NUMBER if self.role == "number" else DATE
        types[types == MARK] = MISSING
        if self._cells.declared and wanted == NUMBER:
            for value, truth in enumerate(strings.from_objects(["false", "true"]).hashes()):
                types[found := self.strings.hashes() == truth], values[found] = NUMBER, value
        if (strays := (types != wanted) & (types != MISSING)).any():
            raise checks.stray(self.locate(strays), self.role, certain=True)
