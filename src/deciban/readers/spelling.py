"""How a model's columns were written, so that a cell means the same however it reaches the model."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from deciban.core import settling
from deciban.core.display import quoted
from deciban.core.figures import CELLS, NUMBER, Written, value_of
from deciban.errors import InputError
from deciban.readers.marks import NUMBER_MARKS

if TYPE_CHECKING:
    from deciban.core.model import Model

_TRUTHS = ("true", "false")


def spellings_of(model: Model) -> dict[str, Any]:
    """For each column, its spelling in the training file, or else what its values show."""
    spellings = dict(model.meta.get("spellings", {}))
    for name, kind in model.kinds().items():
        if kind == "category" and name not in spellings:
            spellings[name] = {"learnt": _as_learnt(model, name)}
        elif kind == "number":
            spellings[name] = number_spelling(model, name)
    return spellings


def young_columns(model: Model) -> dict[str, tuple[int, int]]:
    """The distinct values and the cells of each column of numbers or dates that may yet turn to words."""
    columns = model.tally.columns.items()
    return {name: (c.values, c.given) for name, c in columns if c.open and not c.counts_words}


def only_marks(model: Model) -> list[str]:
    """The open columns whose values, such as "unknown", would all be missing if numbers or dates stood beside them."""
    return [
        name
        for name, column in model.tally.columns.items()
        if column.open
        and column.kind == "category"
        and 0 < column.values <= len(NUMBER_MARKS)
        and all(value and value.lower() in NUMBER_MARKS for value in settling.spellings(column))
    ]


def _formatted(cell: str, kind: str, spelling: Mapping[str, Any]) -> str | None:
    """The plain spelling of a number or a date that is written otherwise, as $5 and 1/31/2024 are."""
    if not any(map(str.isdigit, cell)) or not math.isnan(value_of(cell)):
        return None
    import pyarrow as pa

    from deciban.readers.young import respellings

    return respellings(pa.array([cell]), kind, spelling).get(cell)


def check_plain(cell: object, column: str, model: Model) -> None:
    """Such a number or date must not pass for the word that turns a young column to strings."""
    found = model.tally.columns.get(column)
    if not (isinstance(cell, str) and found and found.open and (kind := found.kind or "") in CELLS):
        return
    if _formatted(cell, kind, model.meta.get("spellings", {}).get(column, {})):
        form = "2024-03-31" if kind == "date" else "1234.5"
        raise InputError(f"Column {quoted(column)} has {quoted(cell)}. Write a {kind} plainly, as in {form}.")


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


def as_read(cell: str, kind: str | None, spelling: Mapping[str, Any]) -> str | float | Written | None:
    """One cell as it would be read from a file. `kind` is None for a column that the model lacks."""
    cell = _tidied(cell, kind in (None, "category") and spelling.get("booleans", "missing" not in spelling))
    if not cell or cell in spelling.get("missing", ()):
        return None
    if kind in ("number", "date") and cell.lower() in NUMBER_MARKS:
        return None
    if kind == "number" and NUMBER.fullmatch(bare := cell.removesuffix("%").rstrip()):
        if bare != cell:
            return float(bare) / percent_divisor(spelling, f"The cell {cell}")
        check_bare(float(cell), spelling, "A cell")
    if kind is None and NUMBER.fullmatch(cell):
        return Written(float(cell), cell)
    if kind not in CELLS and "formatted" in spelling:
        cell = _formatted(cell, spelling["formatted"], spelling) or cell
    return spelling.get("learnt", {}).get(cell, cell)
