"""`deciban learn`."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable

import click

from deciban import store
from deciban.cli import console, data, manual, options, similar_classes, summary, updates
from deciban.display import listed, plural
from deciban.errors import InputError
from deciban.model import Budget, Learnt, Model, Trainer
from deciban.readers.options import Options
from deciban.schema.settings import Settings
from deciban.tagging.model import make_model


@manual.verb(
    "learn",
    'tickets.model --text "My parcel is late" --as delivery',
    "tickets.model new_tickets.csv --id id",
    'tickets.model --text "Is the setup fee refundable?" --as billing --id T-109',
)
@options.model_argument
@updates.update_options
@options.max_memory_option
@options.distinct_labels_option
@options.json_option
@options.lasting_settings_options
@options.reading_options
def command(
    model_path: str,
    update: updates.Update,
    max_memory: int | None,
    distinct_labels: bool,
    as_json: bool,
    settings: Settings,
    reading: Options,
) -> None:
    """Add labelled rows to a model, in place. A MODEL that does not exist is created.

    New words, values, classes and columns may arrive at any time. Either all rows are learnt or none is.
    A row with an id is learnt once: given again it changes nothing, and under another class it is moved.
    """
    if _is_new(model_path):
        settings = data.choose_labels(update.label, update.tags_column, settings, reading)[1]
    learner = _Learner(model_path, settings, distinct_labels)
    if update.paths:
        model = learner.learn_files(update, reading, max_memory)
    else:
        rows = update.read_inline(learner.before, learning=True)
        model = learner.commit(lambda model: updates.count_rows(model.trainer(), [rows]))
    learner.report(model, as_json)


def _is_new(path: str) -> bool:
    return not os.path.exists(path) or os.path.getsize(path) == 0


class _Learner:
    """One `learn`: the model as it was before, and what became of the rows."""

    def __init__(self, path: str, settings: Settings, distinct_labels: bool) -> None:
        self.path, self.distinct_labels = path, distinct_labels
        self.learnt = Learnt(0, 0, 0, 0, [])
        self.is_new = _is_new(path)
        if self.is_new:
            store.check_target(path, replace=True)
            self.before = make_model(settings)
        else:
            with store.ModelFile(path) as file:
                self.before = updates.load_without_counts(file)
            _check_settings(path, settings, self.before.settings)

    def learn_files(self, update: updates.Update, reading: Options, max_memory: int | None) -> Model:
        files = updates.Files(self.before, update, reading, learning=True)
        if self.is_new:
            data.check_ignored(files.source, self.before.settings.ignore)
            if files.source.is_mail:
                self.before = make_model(data.adapt_to_mail(self.before.settings))
        if files.id_column:
            if max_memory is not None:
                raise click.UsageError("--max-memory cannot be used on rows with ids.")
            # Whether a row is new or a correction depends on the model, so it cannot be counted ahead.
            with files.read_for_lock("Learning", repeatable=self.is_new) as batches:
                return self.commit(lambda model: updates.count_rows(model.trainer(), batches), files)
        # Counts are larger in memory than in the file.
        in_file = 0 if self.is_new else 3 * os.path.getsize(self.path)
        trainer = self.before.trainer(Budget(max_memory, in_file, owns_process=True))
        files.source.limit_chunks(trainer.budget.for_chunk)
        with files.read("Learning") as batches:
            updates.count_rows(trainer, batches)
            return self.commit(lambda model: trainer, files)

    def commit(self, count: Callable[[Model], Trainer], files: updates.Files | None = None) -> Model:
        """Add what `count` counts for the model to its file. A new file appears with its rows in it, or not at all."""
        if self.is_new:
            model = self.before.copy()
            self._add(model, count(model), files)
            if not model.rows:
                raise InputError("No row has a label, so there is nothing to make a model from.")
            if store.initialise(self.path, model):
                return model
        with store.ModelFile(self.path) as file, file.updating() as model:
            if self.is_new:
                # Another process got there first.
                _check_settings(self.path, self.before.settings, model.settings)
            self._add(model, count(model), files)
        return model

    def _add(self, model: Model, trainer: Trainer, files: updates.Files | None) -> None:
        found = []
        if files and files.source.label:
            try:
                found = trainer.check_labels(self.distinct_labels)
            except InputError as error:
                raise InputError(f"Column '{files.source.label}': {error}") from None
        learnt = model.commit(trainer)
        self.learnt = learnt._replace(notes=found + learnt.notes)
        if files:
            model.name_columns(files.source.label, files.id_column)

    def report(self, model: Model, as_json: bool) -> None:
        earlier, outcomes = self.before.classes, self.learnt._asdict()
        similar_classes.point_out(self.path, model.class_rows, earlier)
        console.notes(outcomes.pop("notes"))
        has_tags = model.settings.tags
        if model.classes and not model.can_predict:
            console.note("The model needs a second class before it can predict.")
        sentences = ["Created a new model."] if self.is_new else []
        for name, sentence in (
            ("added", "Learnt {}."),
            ("moved", "Changed the tags of {}." if has_tags else "Moved {} to another class."),
            ("repeated", "Passed over {} already learnt."),
            ("unlabelled", "Skipped {} with no label."),
        ):
            if outcomes[name]:
                sentences.append(sentence.format(plural(outcomes[name], "row")))
        if earlier:
            for one, many, old, now in (
                (*(("tag", "tags") if has_tags else ("class", "classes")), set(earlier), model.classes),
                ("column", "columns", {*self.before.kinds(), *self.before.schema.specs}, model.kinds()),
            ):
                if new := [name for name in now if name not in old]:
                    sentences.append(f"New {one if len(new) == 1 else many}: {listed(new)}.")
        summary.show_changed(model, self.path, " ".join(sentences), as_json, **outcomes)


def _check_settings(path: str, given: Settings, stored: Settings) -> None:
    """Settings may be repeated, so that a script can use one command line from the first row on."""
    given = dataclasses.replace(given, ignore=set(given.ignore) - set(stored.ignore))
    for name, default in vars(Settings()).items():
        if getattr(given, name) not in (default, getattr(stored, name)):
            option = {"priors": "prior", "interactions": "no-interactions"}.get(name, name.replace("_", "-"))
            raise InputError(
                f"{path} was made with another setting of --{option}. "
                "Leave the option out, or train a new model."
            )
