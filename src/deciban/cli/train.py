"""`deciban train`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from deciban import store
from deciban.cli import console, data, manual, options, pile, similar_classes, summary, tags
from deciban.cli.console import Styled
from deciban.cli.progress import Progress
from deciban.display import percent, plural
from deciban.model import Budget, Model, Trainer
from deciban.readers.options import Options
from deciban.schema.settings import Settings
from deciban.tagging.model import TagModel, make_model


@manual.verb(
    "train",
    "tickets.csv --label label -o tickets.model",
    "loans.csv --label repaid --id loan --likelihood age=gaussian -o loans.model",
    "articles.csv --tags topics --tag-separator , -o topics.model",
    "- --label label --max-memory 2GB -o big.model < big.csv",
)
@options.data_argument
@options.label_or_tags_options
@options.output_model_options
@click.option(
    "--id", "id_column", metavar="COLUMN", help="A column that names each row, for later corrections."
)
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="DATA",
    type=options.PATH,
    help="More rows of text, without labels, to learn from too. May be repeated.",
)
@options.max_memory_option
@options.distinct_labels_option
@options.json_option
@options.lasting_settings_options
@options.reading_options
def command(
    paths: Sequence[str],
    label: str | None,
    tags_column: str | None,
    output: str,
    force: bool,
    id_column: str | None,
    unlabelled: Sequence[str],
    max_memory: int | None,
    distinct_labels: bool,
    as_json: bool,
    settings: Settings,
    reading: Options,
) -> None:
    """Train a model on labelled rows.

    DATA is one or more tables, a folder with a subfolder for each class, or - for standard input. Text,
    categories, numbers and dates are told apart for you. The data is read once and may be larger than memory.
    """
    stamp = store.check_target(output, force)
    label, settings = data.choose_labels(label, tags_column, settings, reading)
    source, settings = data.open_for_training(
        paths, reading, label, settings, [id_column] if id_column else []
    )
    model = make_model(settings)
    trainer = model.trainer(Budget(max_memory, owns_process=True))
    trainer.samples_all = True
    source.limit_chunks(trainer.budget.for_chunk)
    with data.read_chunks(source, "Counting") as chunks:
        for chunk in chunks:
            trainer.add(chunk.table, chunk.labels, ids=data.get_ids(chunk, id_column))
    learnt = data.train(model, trainer, source, distinct_labels)
    model.name_columns(source.label, id_column)
    guessing = pile.learn(model, trainer, unlabelled, reading) if unlabelled else None
    with Progress("Saving"):
        store.save(model, output, force, since=stamp)

    console.notes(learnt.notes)
    similar_classes.point_out(output, model.class_rows)
    if isinstance(model, TagModel):
        tags.show_training(
            model, trainer, [*source.notes, *learnt.notes], data.name_of(paths), output, as_json
        )
    elif as_json:
        facts = {
            "rows_read": trainer.rows_read,
            "unlabelled": trainer.unlabelled,
            "pruned_features": trainer.counts.pruned_features,
            "expected_accuracy": model.accuracy.share,
            "expected_accuracy_interval": model.accuracy.interval,
            "near_copies": _count_copies(model),
            "baseline_accuracy": max(model.class_rows.values()) / model.rows,
            **({"guessing": guessing.to_dict()} if guessing else {}),
            "notes": [*source.notes, *learnt.notes],
        }
        console.say_json(model.summary() | facts)
    else:
        _report(model, trainer, data.name_of(paths))
        pile.report(model, trainer, guessing, paths)
        summary.show_saved(model, output)


def _count_copies(model: Model) -> int:
    """The share is an estimate, which cannot tell under one row in a hundred from none."""
    share = model.accuracy.share_copied
    return round(share * model.rows) if share >= 0.01 else 0


def _report(model: Model, trainer: Trainer, origin: str) -> None:
    console.paragraph(
        f"Read {plural(trainer.rows_read, 'row')} from {origin}, "
        f"with their classes in '{model.settings.label_column}'."
    )
    if trainer.unlabelled:
        console.paragraph(f"Skipped {plural(trainer.unlabelled, 'row')} with no label.")
    if repeats := trainer.repeated + trainer.moved:
        console.paragraph(f"Passed over {plural(repeats, 'row')} whose id came again.")
    if (days := model.settings.half_life) and model.settings.time:
        console.paragraph(
            f"With a half-life of {plural(days, 'day')}, they weigh as much as {plural(model.rows, 'row')} "
            f"from {model.summary()['newest']}."
        )
    summary.show_columns(model)
    summary.show_classes(model)
    guess = summary.rank_classes(model)[0]
    baseline = f"Always guessing '{guess}' gives {percent(model.class_rows[guess] / model.rows)}."
    console.say()
    if model.accuracy.share is None or (interval := model.accuracy.interval) is None:
        console.paragraph(f"There are too few rows to estimate the accuracy. {baseline}")
    else:
        accuracy = Styled(percent(model.accuracy.share), bold=True)
        console.say(
            "Expected accuracy: ",
            accuracy,
            f" (95% interval: {percent(interval[0])} to {percent(interval[1])}).",
        )
        console.say(baseline)
        if copies := _count_copies(model):
            console.paragraph(
                f"Found about {plural(copies, 'copy or near copy', 'copies or near copies')} of other rows. "
                "The accuracy is for rows that are new."
            )
