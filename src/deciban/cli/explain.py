"""`deciban explain`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from deciban import store
from deciban.cli import console, data, drawing, inline, manual, options, tags
from deciban.cli.console import Styled
from deciban.display import plural
from deciban.errors import InputError
from deciban.model import Model
from deciban.readers.options import Options
from deciban.tagging.model import TagModel


@manual.verb(
    "explain",
    'tickets.model --text "I was charged twice"',
    "loans.model --set income=25000 --set paid_late=yes",
    "tickets.model new_tickets.csv --row 3 --against bug",
)
@options.model_argument
@click.argument("path", metavar="[FILE]", required=False, type=options.PATH)
@inline.row_options
@click.option("--row", "number", type=options.POSITIVE_WHOLE, metavar="N", help="Which row of FILE, from 1.")
@click.option("--against", metavar="CLASS", help="The class to compare with, if not the runner-up.")
@click.option(
    "--tag",
    "named",
    multiple=True,
    metavar="TAG",
    help="For a model of tags: explain this one, and not those that the row gets.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Draw every word, in reading order, and every combination."
)
@options.adjusting_options
@options.json_option
@options.reading_options
def command(
    model_path: str,
    path: str | None,
    texts: Sequence[str],
    cells: dict[str, str],
    number: int | None,
    against: str | None,
    named: Sequence[str],
    everything: bool,
    alpha: float | None,
    priors: Any,
    as_json: bool,
    reading: Options,
) -> None:
    """Show the evidence behind the decision on a text, a row or a mail message.

    The odds start at the prior, and each word or cell multiplies them by its factor. Decibans are the same
    evidence on a scale that adds: +10 makes the odds ten times greater, and +3 doubles them.
    """
    inline.check_given([path] if path else [], texts, cells)
    if not path and number is not None:
        raise click.UsageError("--row picks a row of a FILE.")
    with store.ModelFile(model_path) as file, file.reading() as stored:
        model = options.adjust(stored, alpha, priors)
        rival = None if against is None else options.find_class(model, against, "--against")
        if path:
            place, row = _row_of(model, path, reading, number)
            rows = [row]
        else:
            place, rows = None, inline.make_rows(model, texts, cells)
        if named and not model.settings.tags:
            raise click.UsageError("--tag is for a model of tags. Use --against CLASS.")
        wanted = [options.find_class(model, name, "--tag") for name in named]
        found = [_explain(model, row, rival, wanted) for row in rows]
    for i, explanations in enumerate(found):
        if as_json:
            for explanation in explanations:
                console.say_json(explanation.to_dict())
            continue
        if place:
            console.say(Styled(place, dim=True))
        elif i:
            console.say()
        limit = None if everything else drawing.STEPS
        if model.settings.tags:
            tags.draw(explanations, limit)
        else:
            drawing.draw(explanations[0], limit)


def _explain(model: Model, row: Any, rival: Any, wanted: Sequence[Any]) -> list[Any]:
    """One explanation. Of tags, one for each that is wanted, or that the row gets, or else for the likeliest."""
    if isinstance(model, TagModel):
        wanted = wanted or model.explain(row, rival).labels
    return [model.explain(row, rival, label) for label in wanted or [None]]


def _row_of(model: Model, path: str, reading: Options, number: int | None) -> tuple[str, Any]:
    """Row `number` of a file, or else the first, with its place there."""
    source = data.open_for_model(model, [path], reading, labelled=False)
    wanted, passed = (number or 1) - 1, 0
    with data.read_chunks(source) as chunks:
        for chunk in chunks:
            if wanted < passed + len(chunk):
                break
            passed += len(chunk)
        else:
            name = data.name_of([path])
            raise InputError(f"There is no row {wanted + 1:,} in {name}: it has {plural(passed, 'row')}.")
    if number is None and len(chunk) > 1:
        console.note("This is the first row. --row N picks another.")
    return chunk.place(wanted - passed), chunk.table.slice(wanted - passed, 1)
