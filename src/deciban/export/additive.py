"""Which models are a plain sum over their columns, as SQL and a scorecard need, and how to train one."""

from __future__ import annotations

import shlex

from deciban.display import listed, printable
from deciban.errors import InputError
from deciban.likelihoods.description import Description
from deciban.schema.settings import Settings

#: The forms of term that read one whole cell.
FORMS = ("values", "ranks", "parabola")


def check_additive(description: Description, settings: Settings, what: str) -> None:
    others = [term for term in description["terms"] if term["form"] not in FORMS or term["types"]]
    if not others:
        return
    own = [term for term in others if "column" in term]
    if vectors := [term["column"] for term in own if term["form"] == "vector"]:
        raise InputError(
            f"{what} cannot read the vectors in {listed(vectors)}. Train with --ignore, or export --to js."
        )
    mixed = dict.fromkeys(term["column"] for term in own if term["types"])
    worded = dict.fromkeys(term["column"] for term in own if term["column"] not in mixed)
    reasons = [
        *[f"reads the words in {listed(worded)}"] * bool(worded),
        *[f"has several sorts of cell in {listed(mixed)}"] * bool(mixed),
        *["weighs columns in combination"] * (len(own) < len(others)),
    ]
    # The name for all columns covers categories, whose words are read only in a value that is new.
    covers_all = (
        settings.likelihood is None and not mixed and all(term.get("unless") is not None for term in own)
    )
    named = ["categorical"] if own and covers_all else [f"{name}=categorical" for name in (*worded, *mixed)]
    options = ["--no-interactions"] * settings.combines + [
        f"--likelihood {shlex.quote(name)}" for name in named
    ]
    leave_out = " A column of free text is better left out, with --ignore." * (bool(own) and not covers_all)
    raise InputError(
        f"{what} takes categories, numbers and dates, each by itself, but this model {', and '.join(reasons)}. "
        f"Train it with: {printable(' '.join(options))}.{leave_out} Or export it --to js."
    )
