"""`deciban tune`."""

from __future__ import annotations

from collections.abc import Sequence

from deciban import store
from deciban.cli import manual, options, summary, updates
from deciban.cli.progress import Progress
from deciban.display import plural
from deciban.readers.options import Options


@manual.verb("tune", "tickets.model tickets.csv")
@options.model_argument
@options.data_argument
@options.stored_label_option
@options.json_option
@options.reading_options
def command(
    model_path: str, paths: Sequence[str], label: str | None, as_json: bool, reading: Options
) -> None:
    """Refit a model's weights on rows that it has already learnt, in place. The counts do not change.

    Weights follow learn, forget and merge closely but not exactly. Given all the rows, this makes them those
    of a fresh train.
    """
    with store.ModelFile(model_path) as file:
        model = updates.load_without_counts(file)
        trainer = model.trainer(tuning=True)
        with updates.Files(model, updates.Update(paths, label), reading).read("Counting") as batches:
            for rows, labels, _ in batches:
                trainer.add(rows, labels)
        with Progress("Fitting weights"), file.updating() as model:
            model.retune(trainer)
    rows = trainer.rows_read
    if not model.settings.plain and model.settings.fixed is None:
        what = f"Refitted the weights on {plural(rows, 'row')}."
    else:
        what = "This model has no weights to fit, so nothing changed."
    summary.show_changed(model, model_path, what, as_json, tuned=rows)
