"""Rows typed on the command line, with --text and --set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from deciban.cli import console, data, options
from deciban.display import listed
from deciban.errors import InputError
from deciban.model import Model


def _parse_cells(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for pair in given:
        column, equals, value = pair.partition("=")
        if not equals or not column.strip():
            raise click.BadParameter(f"{pair!r} is not COLUMN=VALUE, such as age=30.")
        if data.find_column(column, cells) is not None:
            raise click.BadParameter(f"the column {column!r} is given twice.")
        cells[column.strip()] = value.strip()
    return cells


#: Gives `texts` and `cells`; see `make_rows`.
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
        callback=_parse_cells,
        help="One cell of a row, in place of a file. Repeat for more columns.",
    ),
)


def check_given(paths: Sequence[str], texts: Sequence[str], cells: dict[str, str]) -> None:
    if paths and (texts or cells):
        raise click.UsageError("Give either files or --text and --set, not both.")
    if not (paths or texts or cells):
        raise click.UsageError("Give the rows: a file, - for standard input, --text or --set.")


def make_rows(
    model: Model, texts: Sequence[str], cells: dict[str, str], new_columns: bool = False
) -> list[dict[str, Any]]:
    """One row for each text, or else one, with the columns spelt as `model` spells them."""
    kinds, schema = model.kinds(), model.schema
    roles = model.settings.label_column, model.settings.id_column
    known = [*schema.list_inputs(), *schema.skipped, *model.settings.set_aside]
    row: dict[str, Any] = {}
    for name, value in cells.items():
        column = data.find_column(name, known)
        if column is None and not new_columns:
            raise InputError(f"--set: the model has no column '{name}'. Its columns are {listed(kinds, 30)}.")
        if new_columns and column and column not in kinds and column in roles:
            raise InputError(
                f"--set: '{column}' is no evidence. Give the class with --as, and an id with --id."
            )
        row[column or name] = value or None
    if not texts:
        return [row]
    column = _text_column(model, row)
    return [{column: text, **row} for text in texts]


def _text_column(model: Model, taken: dict[str, Any]) -> str:
    kinds = model.kinds()
    column = "text" if not kinds or "text" in kinds else model.schema.text_column
    if column is None:
        raise InputError(
            "--text: the model has no text column. "
            f"Give cells with --set COLUMN=VALUE; its columns are {listed(kinds, 30)}."
        )
    if column in taken:
        raise InputError(f"--text and --set both give the column '{column}'.")
    if column != "text" and any(
        kind == "text" and name not in (column, *taken) for name, kind in kinds.items()
    ):
        console.note(
            f"--text fills the column '{column}'. Use --set COLUMN=VALUE for the other text columns."
        )
    return column
