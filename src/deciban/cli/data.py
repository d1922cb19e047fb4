"""Opening data for a command, and walking through it with a progress bar.

The readers load on first use, so that a command on one text never imports pyarrow.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from deciban.cli import console
from deciban.cli.progress import Progress
from deciban.display import listed, plural
from deciban.errors import InputError
from deciban.model import Learnt, Model, Trainer
from deciban.readers.options import Options
from deciban.schema import names
from deciban.schema.settings import Settings

if TYPE_CHECKING:
    from deciban.readers.source import Chunk, Source


def open_for_training(
    paths: Sequence[str],
    reading: Options,
    label: str | None,
    settings: Settings,
    strings: Sequence[str] = (),
) -> tuple[Source, Settings]:
    """Labelled rows for a new model, and the settings to train it with.

    The columns in `strings` (ids, groups, times) are read as written and are not features.
    """
    from deciban.readers.source import Source

    schema = Model(settings).schema
    source = Source(paths, reading, label or True, strings=strings, schema=schema, ignore=settings.ignore)
    check_ignored(source, settings.ignore)
    check_time(source, settings)
    if source.is_mail:
        settings = adapt_to_mail(settings)
    return source, dataclasses.replace(settings, ignore=tuple(dict.fromkeys([*settings.ignore, *strings])))


def choose_labels(
    label: str | None, tags: str | None, settings: Settings, reading: Options
) -> tuple[str | None, Settings]:
    """The column that --label or --tags names, and the settings of a new model for it."""
    if label is not None and tags is not None:
        raise click.UsageError("Give either --label or --tags, not both.")
    if tags is None:
        return label, settings
    return tags, dataclasses.replace(settings, tags=True, tag_separator=reading.tag_separator)


def check_ignored(source: Source, ignore: Iterable[str]) -> None:
    """A misspelt --ignore would train on the very column that was to be kept out."""
    for name in ignore:
        if find_column(name, source.columns) is None:
            raise InputError(
                f"--ignore: there is no column '{name}' in {name_of(source.paths)}. "
                f"The columns are {listed(source.columns, 30)}."
            )


def check_time(source: Source, settings: Settings) -> None:
    if settings.time is not None and find_column(settings.time, source.columns) in (None, source.label):
        others = [name for name in source.columns if name != source.label]
        raise InputError(
            f"--time: '{settings.time}' is not one of the columns of {name_of(source.paths)}: {listed(others, 30)}."
        )


def adapt_to_mail(settings: Settings) -> Settings:
    """Runs of characters add nothing to the words of mail."""
    from deciban.readers.mail import MAIL_KINDS

    # Naming a likelihood keeps a column text. Senders and subjects repeat, and would pass for categories.
    used = [column for column in MAIL_KINDS if column not in names.match(settings.ignore, MAIL_KINDS)]
    named = {column: Model(settings).likelihood_for(column, "text") for column in used}
    return dataclasses.replace(settings, likelihood=named, characters=False)


def open_for_model(
    model: Model, paths: Sequence[str], reading: Options, label: str | None = None, labelled: bool = True
) -> Source:
    """Rows typed as `model` expects them. The label column is the one it was trained with, unless given."""
    from deciban.readers.source import Source

    return Source(
        paths,
        reading,
        label=(label or model.settings.label_column or True) if labelled else None,
        schema=model.schema,
        purpose="score",
        only_known=True,
    )


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The one of `columns` that `name` means, whatever its case and padding."""
    return next(iter(names.match([name], dict.fromkeys(columns))), None)


def parse_labels(model: Model, chunk: Chunk) -> Any:
    """A chunk's labels as `model`'s classes. Files give text; a model from Python may have int classes."""
    if chunk.labels is None or all(isinstance(label, str) for label in model.classes):
        return chunk.labels
    texts = chunk.labels.to_pylist()
    if model.settings.tags:
        return [[*map(model.parse_label, own)] for own in texts]
    named = {text: model.parse_label(text) for text in set(texts) if text}
    return [named.get(text) for text in texts]


def get_ids(chunk: Chunk, column: str | None) -> Any:
    if column is None:
        return None
    if column not in chunk.table.column_names:
        raise InputError(f"--id: '{column}' is the label column. Name the one that tells rows apart.")
    ids = chunk.table[column]
    if ids.null_count:
        place = chunk.place(ids.to_pylist().index(None))
        raise InputError(f"{place}: the row has no id in '{column}'. Give every row one.")
    return ids


def train(model: Model, trainer: Trainer, source: Source, distinct_labels: bool = False) -> Learnt:
    with Progress("Fitting weights"):
        try:
            return model.train(trainer, distinct_labels)
        except InputError as error:
            raise InputError(f"{name_of(source.paths)}, column '{source.label}': {error}") from None


def name_of(paths: Sequence[str]) -> str:
    if len(paths) > 1:
        return f"{len(paths):,} files"
    return "standard input" if paths[0] == "-" else paths[0]


@contextmanager
def read_chunks(source: Source, title: str = "Reading", shown: bool = True) -> Iterator[Iterator[Chunk]]:
    """Gives the chunks of `source` under a progress bar, and prints the reader's notes afterwards."""

    def walk() -> Iterator[Chunk]:
        rows = 0
        for chunk in source:
            yield chunk
            rows += len(chunk)
            progress.update(source.bytes_read, source.bytes_total, plural(rows, "row"))

    with Progress(title, shown=shown) as progress:
        yield walk()
    console.notes(source.notes)
