"""Teaching the filter: learn, forget and expire. Each message is known by its identity."""

from __future__ import annotations

import itertools
import math
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from deciban.errors import FileError
from deciban.mail.model import SETTINGS, require_filter
from deciban.readers.mail.columns import row_of
from deciban.readers.mail.message import Message
from deciban.store import ModelFile

#: The characters, or messages, in one transaction. It bounds memory, and how long other writers wait.
BATCH_TEXT = 32 << 20
BATCH_MESSAGES = 20_000
#: Features of this many messages are few, and without them a filter that was taught once would know nothing.
COMMON = 5


class Lesson(NamedTuple):
    identity: str
    row: dict[str, str]


@dataclass
class Tally:
    """What became of the messages that were given."""

    added: int = 0
    moved: int = 0
    repeated: int = 0
    forgotten: int = 0
    unknown: int = 0


def lesson(raw: bytes) -> Lesson | None:
    """What there is to learn from `raw`; None if it has no header of a message, as an index file hasn't."""
    message = Message(raw)
    return Lesson(message.identity(), row_of(message)) if message.fields else None


def today() -> int:
    return int(time.time() // 86_400)


def created(path: str) -> ModelFile:
    """The model at `path`, made with its folder if it is absent."""
    folder = os.path.dirname(os.path.abspath(os.path.expanduser(path)))
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot make the folder {folder} for the model: {error.strerror}.") from error
    return ModelFile(path, create=SETTINGS)


def learn(file: ModelFile, lessons: Iterable[Lesson], label: str) -> Tally:
    """Learn each message once as `label`. An interrupted run can simply be repeated."""
    tally = Tally()
    for rows, copies in _batches(lessons):
        with file.updating() as model:
            require_filter(model, file.path)
            done = model.learn(list(rows.values()), [label] * len(rows), ids=list(rows), day=today())
        tally.added += done.added
        tally.moved += done.moved
        tally.repeated += done.repeated + copies
    return tally


def forget(file: ModelFile, lessons: Iterable[Lesson]) -> Tally:
    """Take out each message, under whichever label it has. Those that were never learnt are skipped."""
    tally = Tally()
    for rows, copies in _batches(lessons):
        with file.updating() as model:
            require_filter(model, file.path)
            labels = dict(zip(rows, model.labels_of(list(rows)), strict=True))
            ids = [identity for identity, label in labels.items() if label is not None]
            if ids:
                model.forget([rows[i] for i in ids], [labels[i] for i in ids], ids=ids)
        tally.forgotten += len(ids)
        tally.unknown += len(rows) - len(ids) + copies
    return tally


def expire(file: ModelFile, days: int, common: bool = False) -> tuple[int, int]:
    """Drop the features that were not learnt in the last `days` days; the COMMON ones only if asked to.

    Returns the number of features before and after.
    """
    with file.updating() as model:
        require_filter(model, file.path)
        before = model.summary()["features"]
        model.tally = model.pruned(
            0, seen_since=today() - days + 1, spare=math.inf if common else COMMON
        ).tally
        return before, model.summary()["features"]


def _batches(lessons: Iterable[Lesson]) -> Iterator[tuple[dict[str, dict[str, str]], int]]:
    """Rows by identity, and the number of further copies among them."""
    lessons = iter(lessons)
    while True:
        rows: dict[str, dict[str, str]] = {}
        count = size = 0
        for identity, row in itertools.islice(lessons, BATCH_MESSAGES):
            rows[identity] = row
            count += 1
            size += sum(map(len, row.values()))
            if size >= BATCH_TEXT:
                break
        if not rows:
            return
        yield rows, count - len(rows)
