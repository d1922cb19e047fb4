"""What a file shows about how its columns are written: decimal marks, date orders, units and marks for missing.

The cells themselves are read by `deciban.schema.parser`. What is found here goes with them to the model.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deciban.data.cells import DATE, MARK, MISSING, NUMBER, Cells, Texts
from deciban.data.conversion import cells_of, spelled
from deciban.data.mixed import Mixed
from deciban.kernels import strings
from deciban.readers import cells as typed
from deciban.readers.blocks import FileInfo, Request
from deciban.schema import checks, dates, numbers, words
from deciban.schema.checks import Place
from deciban.schema.distinct import mean_length, trimmed
from deciban.schema.parser import LONGEST_VALUE, Scan, check_typed
from deciban.schema.spec import ColumnSpec, Seen, role_for_scoring

#: The role of a column of each kind that a user or a format can name.
ROLES = {"text": "text", "category": "strings", "number": "number", "date": "date"}


@dataclass
class Scene:
    """The chunk that some cells come from, and what all its columns have shown about the file."""

    request: Request
    origin: FileInfo
    place: Place
    #: Whether there is only one column.
    alone: bool
    #: The decimal marks and date orders that some cell has proved.
    styles: set[str] = field(default_factory=set)
    #: The marks for a missing cell that were found among numbers and dates.
    marks: set[str] = field(default_factory=set)


class ColumnReader:
    """One column of the input, a chunk at a time. All columns `scan` a chunk before any of them `convert`s it.

    `purpose` is "learn", "forget", "score" or "watch".
    """

    def __init__(self, stored: ColumnSpec, seen: Seen, purpose: str) -> None:
        self.name, self._stored, self._purpose = stored.name, stored, purpose
        narrow = role_for_scoring(stored, seen)
        self._role = (
            narrow if purpose == "score" or (purpose == "forget" and narrow != "strings") else stored.role
        )
        #: How the column is written here, which may differ from the file that a model was trained on.
        self.spec = replace(stored, decimal=None, dates=None, separator=None)
        self._learnt, self._seen, self._is_new = seen, seen, not seen.filled
        #: The fields of the specification on which some cell's value has depended.
        self._relied: set[str] = set()
        self._scan: Scan | None = None

    def scan(self, cells: pa.Array, scene: Scene) -> None:
        options, declared = scene.request.options, scene.origin.declared.get(self.name)
        if self._role == "auto" and self._is_new and declared in ROLES:
            self._role = ROLES[declared]
            self.spec = replace(self.spec, role=self._role)
        self.spec = replace(self.spec, decimal=options.decimal, dates=options.dates).adopt(self.spec)
        self._miss(options.missing)
        self._cells, self._scan = self._keep_type(cells), None
        if self._cells is not None:
            return
        self._cells = cells = typed.spell_column(cells)
        if declared == "strings" and self._role in ("auto", "strings"):
            return
        if self._role in ("number", "date") or (self._role == "auto" and mean_length(cells) <= LONGEST_VALUE):
            texts = cells_of(cells, self.name)
            assert isinstance(texts, Texts)
            scan = self._find_unit(Scan(texts, self.spec, self._role, scene.place), texts)
            self._scan = scan = self._find_digit_dates(scan, texts)
            if not self._is_mostly_words(scan):
                scene.styles.update(style for each in scan.readings for style in scan.find_proofs(each))
                if self._seen.plus(scan.count_types()).marks_are_gaps:
                    scene.marks.update(scan.list_strings(scan.types == MARK))

    def _is_mostly_words(self, scan: Scan) -> bool:
        scoring = self._purpose == "score"
        return scan.is_mostly_words(self._learnt if scoring else self._seen, scoring)

    def _miss(self, marks: tuple[str, ...] | list[str]) -> None:
        self.spec = replace(self.spec, missing=tuple(sorted({*self.spec.missing, *marks})))

    def _keep_type(self, cells: pa.Array) -> pa.Array | None:
        """Cells that their format has typed already. None: they must be read from their spelling."""
        kind, types, role = cells.type, pa.types, self._role
        if types.is_null(kind) or (typed.is_tokens(kind) and role != "number"):
            return cells
        if role in ("auto", "vector") and typed.holds_vectors(cells):
            return cells
        if types.is_dictionary(kind) and role not in ("number", "date", "text"):
            return cells
        if types.is_boolean(kind) and role in ("auto", "number"):
            return cells
        if role in ("auto", "number") and (
            types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)
        ):
            return cells if types.is_integer(kind) or types.is_float32(kind) else cells.cast(pa.float64())
        if role in ("auto", "date") and (types.is_timestamp(kind) or types.is_date(kind)):
            return cells.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        return None

    def _find_unit(self, scan: Scan, texts: Texts) -> Scan:
        """A column's first cells show its unit, if they all end with the same one."""
        filled = np.flatnonzero((scan.types != MISSING) & (scan.types != MARK))
        if self._seen.filled or not scan.count_types().words or self._role == "date" or len(filled) < 2:
            return scan
        if numbers.shared_unit(pc.unique(scan.strings.take(filled[:1000]).to_arrow())) is None:
            return scan
        spec = replace(self.spec, unit=numbers.shared_unit(pc.unique(scan.strings.take(filled).to_arrow())))
        with_unit = Scan(texts, spec, self._role, scan.place)
        if with_unit.count_types().words:
            return scan
        self.spec = spec
        return with_unit

    def _find_digit_dates(self, scan: Scan, texts: Texts) -> Scan:
        """20240131 is a number by itself. Only a column's first cells together can show that they are dates."""
        filled = np.flatnonzero((scan.types != MISSING) & (scan.types != MARK))
        if self._seen.filled or self._role != "auto" or not len(filled) or not scan.are_digits(filled):
            return scan
        if not all(
            dates.are_digit_dates(self.name, scan.strings.take(some).to_arrow())
            for some in (filled[:1000], filled)
        ):
            return scan
        self._role, self.spec = "date", replace(self.spec, role="date")
        return Scan(texts, self.spec, "date", scan.place)

    def convert(self, scene: Scene) -> pa.Array:
        """The scanned cells as floats, timestamps or booleans if they are all of that sort, and else as strings."""
        cells, scan, self._cells, self._scan = self._cells, self._scan, None, None
        assert cells is not None
        if not typed.is_string(cells.type):
            return self._note_typed(cells, scene)
        if scan is None:
            return self._convert_words(cells, scan, scene)
        has_figures = bool(scan.readings) or self._seen.marks_are_gaps
        if self._role == "auto" and (self._is_mostly_words(scan) or not has_figures):
            return self._convert_words(cells, scan, scene)
        return self._convert_figures(scan, scene)

    def _note_typed(self, cells: pa.Array, scene: Scene) -> pa.Array:
        filled, kind = len(cells) - cells.null_count, cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            check_typed(cells_of(cells, self.name), self.spec, "auto", scene.place)
            self._check_strays(cells_of(cells, self.name), scene)
            self._seen = self._seen.plus(Seen(numbers=filled, figures=filled))
        else:
            self._seen = self._seen.plus(
                Seen(dates=filled, figures=filled) if pa.types.is_timestamp(kind) else Seen(words=filled)
            )
        return cells

    def _convert_words(self, cells: pa.Array, scan: Scan | None, scene: Scene) -> pa.Array:
        found = Seen(words=len(cells)) if scan is None else scan.count_types()
        is_boolean = scan is not None and self._is_new and found.words and self._are_booleans(scan)
        is_free = self._role in ("auto", "strings", "category") and self.name not in scene.origin.declared
        if scan is not None and is_boolean:
            self._miss(scan.list_strings(scan.types == MARK))
        if is_free and not self._seen.words + self._seen.marks and self._purpose == "learn":
            self._miss(words.missing_marks(cells, scene.marks, scene.alone and self._role == "auto"))
        self._seen, self._is_new = (
            self._seen.plus(found),
            self._is_new and (bool(is_boolean) or not found.words),
        )
        if self._role == "text" and not self.spec.missing:
            return trimmed(cells)
        cells, met = words.cleaned(cells, self.spec.missing)
        for mark in met:
            scene.request.notes.column(f"Read {mark!r} as missing in", self.name)
        if cells.null_count == len(cells) and self._role == "auto":
            return pa.nulls(len(cells))
        return words.truths(cells) if is_boolean else cells

    @staticmethod
    def _are_booleans(scan: Scan) -> bool:
        entries = (scan.types != MISSING) & (scan.types != MARK)
        return bool(
            np.isin(scan.strings.hashes()[entries], strings.from_objects(["true", "false"]).hashes()).all()
        )

    def _check_strays(self, cells: Cells, scene: Scene) -> None:
        if self._role == "auto" and self._purpose == "learn":
            checks.check_strays(cells, self.name, self._seen, scene.request.notes, scene.place)

    def _convert_figures(self, scan: Scan, scene: Scene) -> pa.Array:
        notes, found = scene.request.notes, scan.count_types()
        for each in scan.readings:
            self._settle_style(scan, each, scene)
        cells, self.spec = scan.resolve(
            self.spec, self._seen, notes, bare_percent=not scene.origin.is_workbook
        )
        self._check_strays(cells, scene)
        types, values = cells.entry_types, cells.figures
        if not self._seen.numbers and found.numbers:
            probe = scan.strings.take(np.flatnonzero(types == NUMBER)[:200]).to_arrow()
            if dates.are_serials(self.name, probe):
                notes.column(
                    "Spreadsheet day numbers are read as plain numbers (format them as dates) in", self.name
                )
        largest = float(np.abs(values[types == NUMBER]).max(initial=0))
        self._seen = self._seen.plus(found._replace(size=partial(float, largest)))
        if self._seen.marks_are_gaps or self._role != "auto":
            self._miss(scan.list_strings(scan.types == MARK))
            cells = cells.blank_marks()
        for mark in filter(None, scan.list_strings(cells.entry_types == MISSING)):
            notes.column(f"Read {mark!r} as missing in", self.name)
        return self._to_arrow(cells, scan)

    def _to_arrow(self, cells: Mixed, scan: Scan) -> pa.Array:
        types, values = cells.entry_types, cells.figures
        sorts = set(np.flatnonzero(np.bincount(types)).tolist()) - {MISSING}
        sorts = sorts or {DATE if self._role == "date" or self._seen.dates > self._seen.numbers else NUMBER}
        if sorts == {NUMBER}:
            return pa.array(values[cells.which], mask=cells.missing())
        if sorts == {DATE}:
            micros = np.round(np.nan_to_num(values) * 1e6).astype(np.int64)
            return pa.array(micros[cells.which], dates.TYPE, mask=cells.missing())
        # A cell whose value depends on this file's style is written so that it depends on none.
        unclear = np.logical_or.reduce([scan.signed, *map(scan.find_doubts, scan.readings)]) & ~np.isnan(
            values
        )
        plain = [_write_plainly(values[at], types[at]) for at in np.flatnonzero(unclear).tolist()]
        texts = scan.strings.replace(np.flatnonzero(unclear), strings.from_objects(plain)).to_arrow()
        return trimmed(texts.take(pa.array(cells.which, mask=cells.missing())))

    def _settle_style(self, scan: Scan, each: str, scene: Scene) -> None:
        """Find the decimal mark or the date order, from this column, the file's others, or the training file."""
        options, separator = scene.request.options, scene.origin.separator
        proofs, doubts, style = scan.find_proofs(each), scan.find_doubts(each), getattr(self.spec, each)
        if doubts.any():
            self._relied.add(each)
        if each in self._relied and len({*proofs, style} - {None}) > 1 and not getattr(options, each):
            odd = next(other for other in reversed(proofs) if other != style)
            raise checks.ambiguous(
                scan.locate(proofs[odd]), each, "is not written as the rest of the column is"
            )
        if style is not None:
            return
        hints, stored = scene.styles & scan.readings[each].keys(), getattr(self._stored, each)
        # A decimal mark goes with a separator: a file that has another one was saved another way.
        if (
            stored
            and not hints
            and (each == "dates" or len({self._stored.separator, separator} - {None}) < 2)
        ):
            hints = {stored}
        style = scan.choose_style(each, hints, separator)
        if style is None and doubts.any() and each == "decimal" and separator == ",":
            scene.request.notes.column("Read commas as thousands marks (see --decimal) in", self.name)
            style = "."
        if style is None and doubts.any():
            raise checks.ambiguous(scan.locate(doubts), each)
        self.spec = replace(self.spec, **{each: style}, separator=separator if style else None)


def _write_plainly(value: float, cell_type: int) -> str:
    if cell_type == DATE:
        return str(np.datetime64(int(value // 1), "s"))
    text = spelled(float(value))
    # Three decimals could pass for thousands.
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
