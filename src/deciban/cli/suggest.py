"""`deciban suggest`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

import click
import pyarrow as pa

from deciban import store
from deciban.cli import console, data, manual, options
from deciban.display import plural
from deciban.errors import InputError
from deciban.model import Model
from deciban.readers.cells import stack_tables
from deciban.readers.options import Options
from deciban.readers.source import Source
from deciban.writers.tables import Writer

#: Rows times classes that are scored at once.
_MOST_PROBABILITIES = 20_000_000


@manual.verb("suggest", "tickets.model new_tickets.csv -n 5 -o to_label.csv")
@options.model_argument
@options.data_argument
@click.option(
    "-n", "count", type=options.POSITIVE_WHOLE, default=20, metavar="N", help="How many rows. Otherwise 20."
)
@click.option(
    "-o", "--output", metavar="FILE", type=options.PATH, help="Write the rows as CSV, JSON Lines or Parquet."
)
@click.option(
    "--label",
    type=options.NAME,
    metavar="COLUMN",
    help="The column to fill in, if it is not the model's or 'label'.",
)
@options.reading_options
def command(
    model_path: str, paths: Sequence[str], count: int, output: str | None, label: str | None, reading: Options
) -> None:
    """Pick the rows that are most worth labelling.

    Prints them as CSV, with a column for their labels. Fill that in, and give the file to 'deciban learn'.
    Learnt rows and near copies are passed over. MODEL need not exist yet. DATA may be larger than memory.
    """
    output = None if output == "-" else output
    if output and store.is_model(output):
        raise InputError(f"{output} is a model, and is never replaced by rows. Write to another file.")
    model = _load(model_path)
    label = label or model.settings.label_column or "label"
    with Writer(output, inputs=paths) as writer:
        rows = _pick(model, _open(model, paths, reading, label), label, count)
        if data.find_column(label, rows.column_names) is None:
            rows = rows.append_column(label, pa.nulls(len(rows), pa.string()))
        writer.write(rows)
    if len(rows) < count:
        console.note(f"Found only {plural(len(rows), 'row')}. Any others are learnt, empty or near copies.")
    if output and len(rows):
        option = "" if label == model.settings.label_column else f" --label {shlex.quote(label)}"
        console.aside(
            f"Wrote {plural(len(rows), 'row')} to {output}. Fill in '{label}', and run: "
            f"deciban learn {shlex.join([model_path, output])}{option}"
        )


def _load(path: str) -> Model:
    if os.path.exists(path):
        return store.load(path)
    console.note(f"There is no {path} yet, so these rows are for a new model.")
    return Model()


def _open(model: Model, paths: Sequence[str], reading: Options, label: str) -> Source:
    ids = [name] if (name := model.settings.id_column) else []
    if not model.classes:
        return Source(paths, reading, schema=model.schema, ignore=[label, *model.schema.skipped])
    return Source(paths, reading, schema=model.schema, purpose="score", only_known=True, optional_strings=ids)


def _pick(model: Model, source: Source, label: str, count: int) -> pa.Table:
    """The best rows as they were written. Each part of the data competes with the best so far."""
    best = written = pa.table({})
    step = max(_MOST_PROBABILITIES // max(len(model.classes), 1), 1)
    with data.read_chunks(source, "Scoring") as chunks:
        for chunk in chunks:
            table = chunk.table.drop_columns([label] if label in chunk.table.column_names else [])
            for start in range(0, max(len(chunk), 1), step):
                best = stack_tables([best, table.slice(start, step)])
                best = best.replace_schema_metadata(table.schema.metadata)
                written = stack_tables([written, chunk.raw.slice(start, step)])
                chosen = model.suggest(best, count, skip=_find_learnt_ids(model, best))
                best, written = best.take(chosen), written.take(chosen)
    return written


def _find_learnt_ids(model: Model, rows: pa.Table) -> list[int]:
    if (column := model.settings.id_column) not in rows.column_names:
        return []
    return [at for at, label in enumerate(model.labels_of(rows[column].fill_null(""))) if label is not None]
