"""Opening data for a command, and walking through it with a progress bar."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from deciban.cli import console
from deciban.cli.progress import Progress

if TYPE_CHECKING:
    from deciban.core.model import Model
    from deciban.core.settings import Settings
    from deciban.readers import Options, Source


def for_training(
    paths: Sequence[str], reading: Options, label: str | None, settings: Settings, strings: Sequence[str] = ()
) -> tuple[Source, Settings]:
    """Labelled rows for a new model, and the settings to train it with.

    The columns in `strings` (ids, groups, times) are read as written and are not features.
    """
    from deciban.readers import Source

    source = Source(paths, reading, label=label, strings=strings)
    return source, dataclasses.replace(settings, ignore=(*settings.ignore, *strings))


def for_model(
    model: Model, paths: Sequence[str], reading: Options, label: str | None = None, labelled: bool = True
) -> Source:
    """Rows typed as `model` expects them. The label column is the one it was trained with, unless given."""
    from deciban.readers import Source

    label = (label or model.meta.get("label") or "label") if labelled else None
    return Source(paths, reading, label=label, kinds=model.kinds())


def labels_for(model: Model, chunk: Any) -> Any:
    """A chunk's labels as `model`'s classes. Files give text; a model from Python may have int classes."""
    if all(isinstance(label, str) for label in model.classes):
        return chunk.labels
    texts = chunk.labels.to_pylist()
    named = {text: model.named(text) for text in set(texts) if text}
    return [named.get(text) for text in texts]


@contextmanager
def chunks(source: Source, title: str = "Reading") -> Iterator[Iterator[Any]]:
    """Gives the chunks of `source` under a progress bar, and prints the reader's notes afterwards."""

    def walk() -> Iterator[Any]:
        rows = 0
        for chunk in source:
            yield chunk
            rows += chunk.raw.num_rows
            progress.update(source.bytes_read, source.bytes_total, console.counted(rows, "row"))

    with Progress(title) as progress:
        yield walk()
    console.notes(source.notes)
