"""`deciban train --unlabelled`: reading the pile, and saying what came of it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from deciban.cli import console, data
from deciban.cli.progress import Progress
from deciban.model import Guessing, Model, Trainer
from deciban.readers.options import Options

#: The option is mentioned if at least so many rows had no label, and they are at least this share of all.
MANY_ROWS, MANY_SHARE = 20, 0.25


def learn(model: Model, trainer: Trainer, paths: Sequence[str], reading: Options) -> Guessing:
    source = data.open_for_model(model, paths, reading, labelled=False)
    with Progress("Guessing the unlabelled rows"):
        guessing = model.guess(trainer, (chunk.table for chunk in source))
    console.notes(source.notes)
    return guessing


def report(model: Model, trainer: Trainer, guessing: Guessing | None, paths: Sequence[str]) -> None:
    """What the pile did, or else that the rows which were skipped could be one."""
    could_guess = model.settings.fits_weights and "text" in model.kinds().values()
    if guessing:
        console.paragraph(guessing.describe())
    elif could_guess and trainer.unlabelled >= max(MANY_ROWS, MANY_SHARE * trainer.rows_read):
        again = shlex.quote(paths[0]) if len(paths) == 1 and paths[0] != "-" else "DATA"
        console.paragraph(f"To learn from the rows with no label too, add --unlabelled {again}")
