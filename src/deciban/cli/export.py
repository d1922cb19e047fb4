"""`deciban export`."""

from __future__ import annotations

import click

from deciban import export, store
from deciban.cli import console, manual, options
from deciban.cli.progress import Progress


@manual.verb(
    "export",
    "tickets.model --to js -o tickets.mjs",
    "loans.model --to sql --dialect postgresql --table applications -o loans.sql",
    "loans.model --to scorecard -o loans.html",
)
@options.model_argument
@click.option(
    "--to",
    type=click.Choice(export.FORMS),
    required=True,
    help="An ES module, its data alone, one SELECT, or a table of points as CSV or HTML.",
)
@click.option("--dialect", type=click.Choice(export.DIALECTS), help="The database for SQL. Default: sqlite.")
@click.option("--table", metavar="NAME", help="The table or view that the SQL scores. Default: rows.")
@click.option("-o", "--output", required=True, metavar="FILE", type=options.PATH, help="The file to write.")
def command(model_path: str, to: str, dialect: str | None, table: str | None, output: str) -> None:
    """Write a model in a form that needs no Python.

    An export reveals the words and values that the model file does, so only its owner can read it.
    """
    if to != "sql" and (dialect, table) != (None, None):
        raise click.UsageError("--dialect and --table go with --to sql.")
    with Progress("Exporting"):
        model = store.load(model_path)
        notes = export.write(model, output, to, dialect or "sqlite", "rows" if table is None else table)
    console.say(f"Wrote {output}. It reveals what the model file does, so only you can read it.")
    console.notes(notes)
