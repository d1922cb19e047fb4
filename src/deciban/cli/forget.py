"""`deciban forget`."""

from __future__ import annotations

from contextlib import nullcontext

from deciban import store
from deciban.cli import manual, options, summary, updates
from deciban.display import plural
from deciban.readers.options import Options


@manual.verb(
    "forget",
    'tickets.model --text "My parcel is late" --as delivery',
    "tickets.model new_tickets.csv --id id",
)
@options.model_argument
@updates.update_options
@options.json_option
@options.reading_options
def command(model_path: str, update: updates.Update, as_json: bool, reading: Options) -> None:
    """Take rows that were learnt out of a model, in place.

    The model keeps counts and not rows, so give each row as it was learnt, with its class. If the model
    cannot have learnt one of them, nothing is forgotten.
    """
    with store.ModelFile(model_path) as file:
        model = updates.load_without_counts(file)
        if update.as_classes and not model.settings.tags:
            options.find_class(model, update.as_classes[0], "--as")
        files = updates.Files(model, update, reading) if update.paths else None
        given = files.read_for_lock("Forgetting") if files else nullcontext([update.read_inline(model)])
        with given as batches, file.updating() as model:
            forgotten = sum(model.forget(rows, labels, ids=ids) for rows, labels, ids in batches)
    summary.show_changed(
        model, model_path, f"Forgot {plural(forgotten, 'row')}.", as_json, forgotten=forgotten
    )
