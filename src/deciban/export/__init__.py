"""A model in a form that needs no Python: JavaScript, SQL or a scorecard."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from deciban.display import listed, quoted
from deciban.errors import FileError, InputError, UnsuitedError
from deciban.writers.target import Target

if TYPE_CHECKING:
    from deciban.model import Model

FORMS = ("js", "json", "sql", "scorecard")
DIALECTS = ("sqlite", "duckdb", "postgresql")
#: How a model file begins, as any SQLite database does.
_DATABASE = b"SQLite format 3\0"


def write(
    model: Model, path: str | os.PathLike[str], to: str = "js", dialect: str = "sqlite", table: str = "rows"
) -> list[str]:
    """Write an export that only its owner can read. Returns what a user should hear about it."""
    for name, value, choices in (("to", to, FORMS), ("dialect", dialect, DIALECTS)):
        if value not in choices:
            raise InputError(f"{name} must be one of {listed(choices)}; got {quoted(value)}.")
    target = Target(path, private=True)
    if os.path.isfile(path):
        with open(path, "rb") as old:
            if old.read(len(_DATABASE)) == _DATABASE:
                raise FileError(
                    f"{target.path} is a model or a database, and is never replaced. Name another file."
                )
    text, notes = _render(model, target.path, to, dialect, table)
    with target as file:
        try:
            file.write(text.encode())
        except OSError as error:
            raise target.failure(error) from None
    return notes


def _render(model: Model, path: str, to: str, dialect: str, table: str) -> tuple[str, list[str]]:
    from deciban.export import additive, description, javascript

    data = description.describe(model)
    if to in ("js", "json"):
        return javascript.to_module(data) if to == "js" else description.to_json(data), []
    if data["tags"]:
        raise UnsuitedError(
            "SQL and a scorecard give one label a row, and this is a model of tags. Export it --to js."
        )
    if to == "scorecard" and len(model.classes) != 2:
        raise InputError(
            f"A scorecard is for two classes, and this model has {len(model.classes):,}. "
            "Join some with relabel, or export it --to sql."
        )
    additive.check_additive(data, model.settings, "SQL" if to == "sql" else "A scorecard")
    if to == "sql":
        from deciban.export import sql

        return sql.to_select(data, dialect, table), []
    from deciban.export import printing, scorecard

    card = scorecard.make_card(model, data)
    to_text = printing.to_html if path.lower().endswith((".html", ".htm")) else printing.to_csv
    return to_text(card), [card.rounding]
