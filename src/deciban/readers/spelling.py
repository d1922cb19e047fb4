"""How a model's columns were written, so that a cell means the same however it reaches the model."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from deciban.errors import InputError
from deciban.readers.marks import NUMBER_MARKS

if TYPE_CHECKING:
    from deciban.core.model import Model

_TRUTHS = ("true", "false")
#: What makes a new column one of numbers. 007 is a code, and so are more digits than a float holds.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def spellings_of(model: Model) -> dict[str, Any]:
    """For each column, its spelling in the training file, or else what its values show."""
    spellings = dict(model.meta.get("spellings", {}))
    for name, kind in model.kinds().items():
        if kind == "category" and name not in spellings:
            spellings[name] = {"learnt": _as_learnt(model, name)}
        elif kind == "number":
            spellings[name] = number_spelling(model, name)
    return spellings


def number_spelling(model: Model, name: str) -> dict[str, Any]:
    """With "size", the root mean square of the column's numbers. Without moments they are counts, so not small."""
    column = model.tally.columns.get(name)
    pooled = column.statistics["moments"].pooled if column and "moments" in column.statistics else None
    size = 100.0 if pooled is None else math.hypot(pooled.means[0, 0], pooled.deviations[0, 0])
    return {**model.meta.get("spellings", {}).get(name, {}), "size": size if math.isfinite(size) else 0.0}


def percent_divisor(spelling: Mapping[str, Any], place: str) -> int:
    """40% is 0.4, as in a spreadsheet, unless a model has plainly learnt the column as numbers like 40."""
    size = 0 if "percent" in spelling else spelling.get("size", 0)
    if 1 < size <= 3:
        raise InputError(
            f"{place} has a percent sign, but the model learnt the column without one, from numbers that could be "
            "shares or percentage points. Write it as it was in training."
        )
    return 1 if size > 3 else 100


def check_bare(number: float, spelling: Mapping[str, Any], place: str) -> None:
    """In a column of percentages, "percent" is the largest number that can pass for a share without the sign."""
    if abs(number) > spelling.get("percent", math.inf):
        raise InputError(
            f"{place} is {number:g}, with no percent sign, but the column is written in percent elsewhere. "
            f"Write {number:g}%, or {100 * number:g}% if that is meant."
        )


def _as_learnt(model: Model, column: str) -> dict[str, str]:
    """{a cell as it is read: the value that it means}, for values from Python, which no reader has tidied."""
    names = model.tally.columns[column].tables()["values"].whole().names
    values = {names.of(key) or "" for key in names.keys} if names else set()
    learnt = {}
    for value in sorted(values):
        cell = _tidied(value, booleans=True)
        if cell not in values or (cell == value and cell.lower() in NUMBER_MARKS):
            learnt[cell] = value
        # pandas writes the whole numbers of a column with gaps as 2.0.
        if value.removeprefix("-").isdigit() and f"{value}.0" not in values:
            learnt[f"{value}.0"] = value
    return learnt


def _tidied(cell: str, booleans: bool) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell.lower() if booleans and cell.lower() in _TRUTHS else cell


def as_read(cell: str, kind: str | None, spelling: Mapping[str, Any]) -> str | float | None:
    """One cell as it would be read from a file. `kind` is None for a column that the model lacks."""
    cell = _tidied(cell, kind in (None, "category") and spelling.get("booleans", "missing" not in spelling))
    if not cell or cell in spelling.get("missing", ()):
        return None
    if kind in ("number", "date") and cell.lower() in NUMBER_MARKS:
        return None
    if kind == "number" and _NUMBER.fullmatch(bare := cell.removesuffix("%").rstrip()):
        if bare != cell:
            return float(bare) / percent_divisor(spelling, f"The cell {cell}")
        check_bare(float(cell), spelling, "A cell")
    if kind is None and _NUMBER.fullmatch(cell):
        return float(cell)
    return spelling.get("learnt", {}).get(cell, cell)
