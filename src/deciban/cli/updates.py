"""The labelled rows that `learn`, `forget` and `tune` are given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import click

from deciban.cli import data, inline, options
from deciban.errors import InputError
from deciban.model import Model, Trainer
from deciban.readers.options import Options
from deciban.store import ModelFile

if TYPE_CHECKING:
    from deciban.readers.source import Chunk

#: A corrected copy of what `predict` wrote is a natural thing to learn from, and these would leak into it.
_ADDED_BY_PREDICT = re.compile(r"(predicted|probability|status|P\(.*\))(_\d+)?")

#: Rows, their labels, and their ids or None.
LabelledRows = tuple[Any, Any, Any]


@dataclass(frozen=True)
class Update:
    """The values of `update_options`. The rows are in `paths`, or else given with --text and --set."""

    paths: Sequence[str]
    label: str | None
    texts: Sequence[str] = ()
    cells: dict[str, str] = field(default_factory=dict)
    as_classes: Sequence[str] = ()
    row_id: str | None = None
    tags_column: str | None = None
    no_tags: bool = False

    def __post_init__(self) -> None:
        inline.check_given(self.paths, self.texts, self.cells)
        if not self.paths and not self.has_label:
            raise click.UsageError("--text and --set need --as CLASS, or for a row without tags --no-tags.")
        given = {
            "--as": self.as_classes,
            "--no-tags": self.no_tags,
            "--label": self.label,
            "--tags": self.tags_column,
        }
        if len(both := [name for name, value in given.items() if value]) > 1:
            raise click.UsageError(f"Give either {both[0]} or {both[1]}, not both.")

    @property
    def has_label(self) -> bool:
        """Whether the options themselves give every row its class, or its tags."""
        return bool(self.as_classes or self.no_tags)

    def parse_label(self, model: Model) -> Any:
        """That class, or that list of tags."""
        if not model.settings.tags:
            if len(self.as_classes) != 1:
                raise click.UsageError("This model has one label a row, so give one --as CLASS.")
            return model.parse_label(self.as_classes[0])
        separator = model.settings.tag_separator
        names = [
            name.strip()
            for given in self.as_classes
            for name in (given.split(separator) if separator else [given])
        ]
        return [model.parse_label(name) for name in names if name]

    def read_inline(self, model: Model, learning: bool = False) -> LabelledRows:
        rows = inline.make_rows(model, self.texts, self.cells, learning)
        if self.row_id is not None and len(rows) > 1:
            raise click.UsageError("--id names one row, so give one --text.")
        return rows, [self.parse_label(model)] * len(rows), self.row_id and [self.row_id]


update_options = options.bundle(
    "update",
    Update,
    options.optional_data_argument,
    inline.row_options,
    click.option(
        "--as",
        "as_classes",
        multiple=True,
        type=options.NAME,
        metavar="CLASS",
        help="The class of the typed row, or of every row in DATA. For a model of tags, repeat it for each.",
    ),
    click.option("--no-tags", is_flag=True, help="In place of --as, for rows that have no tags."),
    click.option(
        "--label", metavar="COLUMN", help="The column of classes, if it is not the one used in training."
    ),
    click.option("--tags", "tags_column", metavar="COLUMN", help="The same for a model of tags."),
    click.option(
        "--id",
        "row_id",
        type=options.NAME,
        metavar="COLUMN",
        help="The column that names each row, if it is not the one used before. "
        "With --text or --set, the id itself.",
    ),
)


def load_without_counts(file: ModelFile) -> Model:
    """The model without its counts, but with all that is needed to read and count rows for it."""
    with file.reading() as model:
        model.summary()  # This works out the columns' kinds while the counts can still be read.
    return model


def count_rows(trainer: Trainer, batches: Iterable[LabelledRows]) -> Trainer:
    for rows, labels, ids in batches:
        trainer.add(rows, labels, ids=ids)
    return trainer


class Files:
    """Labelled files, read as `model` expects them."""

    def __init__(self, model: Model, update: Update, reading: Options, learning: bool = False) -> None:
        from deciban.readers.source import Source

        if update.tags_column and not model.settings.tags:
            raise InputError(
                "--tags: this model has one label a row. Use --label, or train a new model with --tags."
            )
        kinds, known_id, column = model.kinds(), model.settings.id_column, update.label or update.tags_column
        self._model, self._update = model, update
        self._features = [name for name, kind in kinds.items() if kind != "identifier"]
        # Plain lines and folders name no column, so the reader must be told that the model's is the only one.
        is_text = list(kinds.values()) == ["text"]
        #: The column of ids, if the files have it.
        self.id_column: str | None = update.row_id and (
            data.find_column(update.row_id, kinds) or update.row_id
        )
        self.source = Source(
            update.paths,
            reading,
            label=None if update.has_label else column or model.settings.label_column or True,
            schema=model.schema,
            purpose="learn" if learning else "forget",
            strings=[self.id_column] if self.id_column else [],
            optional_strings=[known_id] if known_id and not self.id_column else [],
            ignore=model.schema.skipped,
            only_known=is_text and (update.has_label or all(map(os.path.isdir, update.paths))),
        )
        if not self.id_column and known_id and data.find_column(known_id, self.source.columns):
            self.id_column = known_id

    @contextmanager
    def read(self, title: str) -> Iterator[Iterator[LabelledRows]]:
        with data.read_chunks(self.source, title) as chunks:
            yield map(self._split, chunks)

    @contextmanager
    def read_for_lock(self, title: str, repeatable: bool = False) -> Iterator[Iterable[LabelledRows]]:
        """`read`, for rows that are used under the model's write lock: once, unless `repeatable`.

        A pipe can stall for any time, and would keep other writers out. So it is read to its end first.
        """
        from deciban.cli.spool import Spool

        with self.read(title) as batches:
            if self.source.rereadable and not repeatable:
                yield batches
                return
            with closing(Spool[LabelledRows]()) as spool:
                for batch in batches:
                    spool.add(batch)
                yield spool

    def _split(self, chunk: Chunk) -> LabelledRows:
        """The model skips the columns that it knows to be no evidence. Those that only the command knows go here."""
        others = [name for name in chunk.table.column_names if name not in self._features]
        left_out = {name for name in others if name == self.id_column}
        added = {"predicted", "status" if self._model.settings.tags else "probability"}
        if added <= {name.rstrip("_0123456789") for name in chunk.raw.column_names}:
            left_out.update(filter(_ADDED_BY_PREDICT.fullmatch, others))
        if not self._update.has_label:
            labels = data.parse_labels(self._model, chunk)
        else:
            labels = [self._update.parse_label(self._model)] * len(chunk)
            left_out.update(name for name in others if name.casefold() in ("label", "class"))
        return chunk.table.drop_columns(list(left_out)), labels, data.get_ids(chunk, self.id_column)
