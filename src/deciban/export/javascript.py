"""A model as one ES module: the hand-written scorer, and then the data."""

from __future__ import annotations

from importlib.resources import files

from deciban.export.description import to_json
from deciban.likelihoods.description import Description

#: The files in `scorer/`. They are joined into one scope, so each may use what those before it define.
PARTS = ("header", "arithmetic", "hashes", "cells", "features", "text", "combinations", "forms", "decisions")


def to_module(description: Description) -> str:
    folder = files(__package__) / "scorer"
    scorer = "\n".join((folder / f"{part}.js").read_text(encoding="utf-8") for part in PARTS)
    # Engines parse a string of JSON faster than a literal. Without a "<", the module can stand inside a page.
    data = to_json(description).replace("\\", "\\\\").replace("'", "\\'").replace("<", "\\x3c")
    return f"{scorer}\nexport const model = JSON.parse('{data}');\nexport const decide = load(model);\n"
