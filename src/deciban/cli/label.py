"""`deciban label`: label rows in the browser."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deciban.cli import console, data, manual, options, serve
from deciban.cli.progress import Progress
from deciban.display import plural
from deciban.errors import DataWarning
from deciban.readers.options import Options
from deciban.schema.settings import Settings

if TYPE_CHECKING:
    from deciban.labelling import Labeller


@manual.verb(
    "label",
    "new_tickets.csv -o tickets.model",
    "new_tickets.csv -o tickets.model --export labelled.csv",
)
@options.data_argument
@click.option(
    "-o",
    "--output",
    "model_path",
    required=True,
    metavar="MODEL",
    type=click.Path(readable=False),
    help="The model to teach. It is made if there is none.",
)
@click.option("--label", metavar="COLUMN", help="A column with labels for some rows, to take as given.")
@click.option("--id", "ids", metavar="COLUMN", help="The column that names each row.")
@click.option("--export", metavar="FILE", type=options.PATH, help="Only write the labelled rows to a file.")
@click.option(
    "--predictions", is_flag=True, help="With --export: write all rows, and predict the unlabelled."
)
@serve.address_options
@options.settings_options
@options.reading_options
def command(
    paths: Sequence[str],
    model_path: str,
    label: str | None,
    ids: str | None,
    export: str | None,
    predictions: bool,
    address: serve.Address,
    settings: Settings,
    reading: Options,
) -> None:
    """Label rows in the browser, starting with those that teach the model most.

    Each label is saved at once, in MODEL.labels and then in MODEL. Run the same command again to go on.
    DATA is never changed.
    """
    from deciban.readers.source import Source

    if model_path == "-":
        raise click.UsageError("A model is a file, and cannot go through a pipe.")
    if predictions and export is None:
        raise click.UsageError("--predictions needs --export FILE.")
    if export is not None and not any(Path(model_path + ending).exists() for ending in ("", ".labels")):
        raise click.UsageError(f"There is no model {model_path}, and so no labels to export.")
    if not Path(model_path).exists() and (source := Source(paths, reading)).rereadable and source.is_mail:
        settings = data.adapt_to_mail(settings)
    given = {"label": label, "ids": ids, **vars(settings), **vars(reading)}
    if export is not None:
        with _open(paths, model_path, **given) as labeller:
            rows = labeller.export(export, predictions)
        console.aside(f"Wrote {plural(rows, 'row')} to {'standard output' if export == '-' else export}.")
        return

    # A port that is taken is found before the pile is read.
    with serve.Server(address) as server, _open(paths, model_path, background=True, **given) as labeller:
        from deciban.web.served import ServedModel

        done, name = labeller.progress(), data.name_of(paths)
        so_far = f"{done.labelled:,} of {plural(done.labelled + done.skipped + done.left, 'row')} done"
        with contextlib.closing(ServedModel(model_path)) as served:
            server.run(f"Labelling {name} for {model_path}: {so_far}.", served, labeller)
    console.say(f"{model_path} has learnt {plural(labeller.progress().labelled, 'label')} of these rows.")


def _open(paths: Sequence[str], model_path: str, **given: Any) -> Labeller:
    from deciban.labelling import Labeller

    with warnings.catch_warnings(record=True) as notes, Progress("Reading"):
        warnings.simplefilter("always", DataWarning)
        labeller = Labeller([Path(path) for path in paths], model_path, **given)
    console.notes(str(note.message) for note in notes if note.category is DataWarning)
    return labeller
