"""What a model stores about how to read each column, and what the parser is told of its counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

#: "auto": each cell is what it looks like. "strings": the same, but none is a number or a date. "id": never counted.
#: Any other role counts every cell as that kind alone.
ROLES = ("auto", "strings", "text", "category", "number", "date", "counts", "vector", "id")
DECIMAL_MARKS, DATE_ORDERS = (".", ","), ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ColumnSpec:
    """How the cells of a column are written. A field is None until some cell depends on it, and then stays."""

    name: str
    role: str = "auto"
    decimal: str | None = None
    #: The order of day, month and year in a date such as 01/02/03.
    dates: str | None = None
    #: What follows each number, as "kg" does in "12 kg".
    unit: str | None = None
    #: In a column of percentages, the largest number that can pass for a share without the sign.
    percent: float | None = None
    #: The strings that stand for no value.
    missing: tuple[str, ...] = ()
    #: The separator of the file that showed the decimal mark. A file with another may have another mark.
    separator: str | None = None
    #: "number" or "date", in a column from format 1 that counted such cells as plain strings: $1,200 as "1200".
    respelt: str | None = None
    #: For counts: their number in a row, and the input's columns that hold them, unless the whole input does.
    #: For vectors: their length.
    width: int = 0
    sources: tuple[str, ...] = ()

    def adopt(self, other: ColumnSpec) -> ColumnSpec:
        """This specification, with what it leaves open taken from another."""
        if other == self:
            return self
        found = {name: value for name, value in vars(other).items() if getattr(self, name) is None}
        found["width"] = self.width or other.width
        return replace(self, **found, missing=tuple(sorted({*self.missing, *other.missing})))

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name == "name"}

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> ColumnSpec:
        """Raises `ValueError` or `TypeError` for fields that `to_json` cannot have given."""
        spec = ColumnSpec(**fields)
        texts = (spec.name, spec.unit or "", spec.separator or "", *spec.missing, *spec.sources)
        if not (
            spec.role in ROLES
            and spec.decimal in (None, *DECIMAL_MARKS)
            and spec.dates in (None, *DATE_ORDERS)
            and spec.respelt in (None, "number", "date")
            and 0 < (spec.percent or 1) < math.inf
            and all(isinstance(text, str) for text in texts)
        ):
            raise ValueError("a column's specification")
        return replace(spec, missing=tuple(spec.missing), sources=tuple(spec.sources), width=int(spec.width))


class Seen(NamedTuple):
    """The weight of the cells of each sort that a column has had. Marks such as NA are not among the `words`."""

    numbers: float = 0
    dates: float = 0
    words: float = 0
    marks: float = 0
    #: The numbers and dates together, whatever their rows' weights.
    figures: float = 0
    #: Gives the typical size of the numbers, which tells whether 40% is meant as 40 or as 0.4.
    size: Callable[[], float] = float

    @property
    def filled(self) -> float:
        return self.numbers + self.dates + self.words + self.marks

    @property
    def marks_are_gaps(self) -> bool:
        """NA among numbers or dates is a gap. Among words it may be North America."""
        return not self.words and bool(self.numbers or self.dates)

    def plus(self, other: Seen) -> Seen:
        sums = (float(ours) + float(theirs) for ours, theirs in zip(self[:5], other[:5], strict=True))
        return Seen._make([*sums, self.size if self.numbers else other.size])


def role_for_scoring(spec: ColumnSpec, seen: Seen) -> str:
    """A column that has only ever had one sort of cell has evidence for no other, so it reads all as that sort."""
    if spec.role != "auto" or sum(map(bool, (seen.numbers, seen.dates, seen.words))) > 1:
        return spec.role
    return "number" if seen.numbers else "date" if seen.dates else "strings"
