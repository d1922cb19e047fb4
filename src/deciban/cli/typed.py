"""Rows typed on the command line, with --text and --set."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from deciban.cli import console, data, options
from deciban.errors import InputError
from deciban.readers.marks import NUMBER_MARKS

if TYPE_CHECKING:
    from deciban.core.model import Model


def _cells(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for pair in given:
        column, equals, value = pair.partition("=")
        if not equals or not column.strip():
            raise click.BadParameter(f"{pair!r} is not COLUMN=VALUE, such as age=30.")
        if data.matching(column, cells) is not None:
            raise click.BadParameter(f"the column {column!r} is given twice.")
        cells[column.strip()] = value.strip()
    return cells


#: Gives `texts` and `cells`; see `rows`.
row_options = options.together(
    click.option(
        "--text",
        "texts",
        multiple=True,
        metavar="TEXT",
        type=options.TEXT,
        help="A text, in place of a file. Repeat for more rows.",
    ),
    click.option(
        "--set",
        "cells",
        multiple=True,
        metavar="COLUMN=VALUE",
        type=options.TEXT,
        callback=_cells,
        help="One cell of a row, in place of a file. Repeat for more columns.",
    ),
)


def given(paths: Sequence[str], texts: Sequence[str], cells: dict[str, str]) -> bool:
    """Whether the rows are typed. Otherwise there are files."""
    if paths and (texts or cells):
        raise click.UsageError("Give either files or --text and --set, not both.")
    if not (paths or texts or cells):
        raise click.UsageError("Give the rows: a file, - for standard input, --text or --set.")
    return not paths


def rows(
    model: Model, texts: Sequence[str], cells: dict[str, str], new_columns: bool = False
) -> list[dict[str, str | None]]:
    """One row for each text, or else one, with the columns spelt as `model` spells them."""
    kinds = model.kinds()
    known = [*kinds, *model.settings.ignore]
    row: dict[str, str | None] = {}
    for name, value in cells.items():
        column = data.matching(name, known)
        if column is None and not new_columns:
            raise InputError(
                f"--set: the model has no column '{name}'. Its columns are {console.listed(kinds, 30)}."
            )
        column = column or name
        row[column] = _as_read(value, kinds.get(column), model.meta.get("spellings", {}).get(column, {}))
    if not texts:
        return [row]
    column = _text_column(model, row)
    return [{column: text, **row} for text in texts]


def _as_read(value: str, kind: str | None, spelling: dict[str, Any]) -> str | None:
    """A cell as the readers would give it, so that a value copied from the training file means the same."""
    if not value or value in spelling.get("missing", ()):
        return None
    if kind in ("number", "date") and value.lower() in NUMBER_MARKS:
        return None
    if kind == "category" and "missing" not in spelling and value.lower() in ("true", "false"):
        return value.lower()
    return unicodedata.normalize("NFC", value)


def _text_column(model: Model, taken: dict[str, str | None]) -> str:
    kinds = {name: kind for name, kind in model.kinds().items() if kind != "identifier"}
    columns = [name for name, kind in kinds.items() if kind == "text"]
    if not kinds:
        columns = ["text"]
    elif not columns:
        # A few short texts that repeat look like a category.
        columns = [n for n, kind in kinds.items() if kind == "category" and (len(kinds) == 1 or n == "text")]
    if not columns:
        raise InputError(
            "--text: the model has no text column. "
            f"Give cells with --set COLUMN=VALUE; its columns are {console.listed(kinds, 30)}."
        )
    free = [name for name in columns if name not in taken]
    if not free:
        raise InputError(f"--text and --set both give the column '{columns[0]}'.")
    if len(free) == 1:
        return free[0]
    sizes = model.summary()["column_features"]
    column = data.matching("text", free) or max(free, key=lambda name: sizes.get(name, 0))
    console.note(f"--text fills the column '{column}'. Use --set COLUMN=VALUE for the other text columns.")
    return column
