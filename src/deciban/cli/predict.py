"""`deciban predict`."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from deciban import store
from deciban.cli import console, data, decision_rule, inline, manual, options, predictions
from deciban.display import plural
from deciban.errors import InputError
from deciban.model import Model
from deciban.readers.options import Options
from deciban.scoring.decisions import STATUSES

#: Rows times classes that are scored at once. With thousands of classes a whole chunk would not fit.
_MOST_PROBABILITIES = 2_000_000
#: Each reason takes two columns, whether or not any row has so many.
_MOST_REASONS = 100


@manual.verb(
    "predict",
    'tickets.model --text "I was charged twice"',
    "tickets.model new_tickets.csv --threshold 0.9 -o sorted.csv",
    "loans.model --set income=25000 --set paid_late=yes --costs costs.csv",
)
@options.model_argument
@options.optional_data_argument
@inline.row_options
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.PATH,
    help="Write a file, in the format of its extension: .csv, .tsv, .jsonl, .json or .parquet.",
)
@click.option("--probabilities", "every_class", is_flag=True, help="Add a column P(CLASS) for every class.")
@click.option(
    "--top",
    type=options.POSITIVE_WHOLE,
    metavar="K",
    help="Add the K likeliest classes, with their probabilities.",
)
@click.option(
    "--reasons",
    type=click.IntRange(1, _MOST_REASONS),
    metavar="K",
    help="Add the K strongest words or cells, with their decibans for the answer.",
)
@decision_rule.rule_options
@decision_rule.familiarity_option
@options.adjusting_options
@click.option("--json", "as_json", is_flag=True, help="Give one decision a line, as JSON, without the input.")
@options.reading_options
def command(
    model_path: str,
    paths: Sequence[str],
    texts: Sequence[str],
    cells: dict[str, str],
    output: str | None,
    every_class: bool,
    top: int | None,
    reasons: int | None,
    threshold: Any,
    costs_path: str | None,
    min_familiarity: float | None,
    alpha: float | None,
    priors: Any,
    as_json: bool,
    reading: Options,
) -> None:
    """Give each row a class and a probability.

    Prints CSV: the input's columns, then predicted, probability and status. The status is ok, unsure (below
    the threshold), unfamiliar (unlike the training rows), tie, no_evidence (nothing in the row is known) or
    undefined (alpha 0 ruled out every class). DATA may also be plain lines of text, or mail.

    A model of tags gives the columns predicted, with any number of tags, and status. --threshold then takes
    the place of its cut-offs.
    """
    if not (paths or texts or cells) and _is_piped():
        paths = ["-"]
    inline.check_given(paths, texts, cells)
    output = None if output == "-" else output
    if output and store.is_model(output):
        raise InputError(f"{output} is a model, and is never replaced by predictions. Write to another file.")
    inputs = [*paths, *filter(None, [costs_path])]
    extras = predictions.Extras(every_class, min_familiarity is not None, reasons or 0)
    if as_json:
        sink = predictions.as_json(output, inputs)
    elif not (paths or output):
        sink = predictions.as_printed_rows(extras)
    else:
        sink = predictions.as_table(output, inputs, extras)
    statuses = np.zeros(len(STATUSES), int)

    def decide(model: Model, rule: dict[str, Any], rows: Any, written: Any) -> None:
        decisions = model.decide(rows, **rule, top=top, min_familiarity=min_familiarity)
        write(written, decisions, model.reasons(rows, reasons, decisions) if reasons else None)
        statuses[:] += np.bincount(decisions.statuses, minlength=len(STATUSES))

    with sink as write:
        if not paths:
            with store.ModelFile(model_path) as file, file.reading() as stored:
                model = options.adjust(stored, alpha, priors)
                rows = inline.make_rows(model, texts, cells)
                decide(model, decision_rule.build(model, threshold, costs_path), rows, rows)
        else:
            model = options.adjust(store.load(model_path), alpha, priors)
            rule = decision_rule.build(model, threshold, costs_path)
            source = data.open_for_model(model, paths, reading, labelled=False)
            step = max(1, _MOST_PROBABILITIES // max(1, len(model.classes)))
            # Rows printed to the terminal would garble the progress bar.
            with data.read_chunks(
                source, "Predicting", shown=bool(output) or not sys.stdout.isatty()
            ) as chunks:
                for chunk in chunks:
                    for start in range(0, max(1, len(chunk)), step):
                        decide(model, rule, chunk.table.slice(start, step), chunk.raw.slice(start, step))
    if output:
        odd = [f"{n:,} {name}" for name, n in zip(STATUSES, statuses, strict=True) if n and name != "ok"]
        remark = f" ({', '.join(odd)})" if odd else ""
        console.aside(f"Wrote {plural(statuses.sum(), 'row')} to {output}{remark}.")


def _is_piped() -> bool:
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (OSError, ValueError, AttributeError):
        return False
