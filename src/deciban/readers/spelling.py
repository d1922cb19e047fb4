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
    """With "large": whether the column's numbers are mostly too large to be shares of a whole."""
    column = model.tally.columns.get(name)
    pooled = column.statistics["moments"].pooled if column and "moments" in column.statistics else None
    large = pooled is None or math.hypot(pooled.means[0, 0], pooled.deviations[0, 0]) > 1
    return {**model.meta.get("spellings", {}).get(name, {}), "large": large}


def in_points(spelling: Mapping[str, Any]) -> bool:
    """Whether 40% stands for 40 in a model's column."""
    return spelling.get("large", False) and not spelling.get("percent")


def check_bare(number: float, spelling: Mapping[str, Any], place: str) -> None:
    """A column of shares that was learnt as 40% must not be given 40."""
    if spelling.get("percent") and spelling.get("large") is False and abs(number) > 2:
        raise InputError(
            f"{place}: the model learnt this column as percentages, but {number:g} has no percent sign. "
            f"Write {number:g}% or {number / 100:g}."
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
            return float(bare) / (1 if in_points(spelling) else 100)
        check_bare(float(cell), spelling, "The row")
    if kind is None and _NUMBER.fullmatch(cell):
        return float(cell)
    return spelling.get("learnt", {}).get(cell, cell)
