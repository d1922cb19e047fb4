"""The file beside a model that holds each label from the moment it is given, with the steps to undo and the curve.

It is an SQLite database of ids and class names, with no cells. One process has it at a time.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from deciban.data.labels import Label
from deciban.errors import FileError

#: "DcbL", by which SQLite's header tells a journal from other databases.
APPLICATION_ID = 0x4463624C
_TABLES = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE marks (id TEXT PRIMARY KEY, label TEXT NOT NULL, is_kept INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE unsaved (id TEXT PRIMARY KEY);
CREATE TABLE steps (number INTEGER PRIMARY KEY AUTOINCREMENT, step TEXT NOT NULL);
CREATE TABLE curve (labels INTEGER PRIMARY KEY, accuracy REAL, low REAL, high REAL, sure REAL);
COMMIT;
"""


class Mark(NamedTuple):
    """What the user has said of a row. With no label, it was skipped."""

    label: Label | None
    #: Whether the label was looked at again and kept, so that it is no longer doubted.
    is_kept: bool = False


#: {id: its mark, or None for none}
Marks = Mapping[str, Mark | None]


class Step(NamedTuple):
    """Something that was done, and can be undone."""

    number: int
    #: "label", "keep", "skip", "unskip" or "rename".
    action: str
    #: The label that was given or kept, or a class's new name; and the one that it replaced.
    label: Label | None
    old_label: Label | None
    who: str | None
    before: Marks


class Point(NamedTuple):
    """After so many labels: the expected accuracy with its 95% interval, and the share of the rest that was sure."""

    labels: int
    accuracy: float
    low: float
    high: float
    sure: float | None


class Journal:
    """Its attributes mirror the file. Each change is on disk before they show it. The caller keeps threads apart."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            if not os.path.exists(path):
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise FileError(f"{path} cannot be opened: {getattr(error, 'strerror', error)}.") from None
        try:
            with self._writing() as database:
                self._load(database)
        except BaseException:
            self.close()
            raise

    def _load(self, database: sqlite3.Connection) -> None:
        # The lock is then held until the file is closed, or the process ends in any way.
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; COMMIT;"
        )
        if not database.execute("SELECT * FROM sqlite_master").fetchall():
            database.executescript(_TABLES)
        if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
            raise FileError(f"{self.path} is not a file of labels. Move it, or give the model another name.")
        self.marks = {
            key: Mark(json.loads(label), bool(is_kept))
            for key, label, is_kept in database.execute("SELECT * FROM marks")
        }
        #: The ids whose marks may not have reached the model file, oldest first.
        self.unsaved = dict.fromkeys(
            key for (key,) in database.execute("SELECT id FROM unsaved ORDER BY rowid")
        )
        self.steps = [_read_step(*row) for row in database.execute("SELECT * FROM steps ORDER BY number")]
        self.curve = [Point(*row) for row in database.execute("SELECT * FROM curve ORDER BY labels")]

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise FileError(
                    f"{self.path} is in use by another labelling of this model. Stop that one, or open "
                    "its page in another tab."
                ) from None
            raise FileError(f"The labels in {self.path} cannot be used: {error}.") from None

    def close(self) -> None:
        self._database.close()

    def get_label(self, key: str) -> Label | None:
        return mark.label if (mark := self.marks.get(key)) else None

    @contextmanager
    def _marking(self, marks: Marks) -> Iterator[sqlite3.Connection]:
        """One transaction, for these marks and for whatever the block writes."""
        with self._writing() as database:
            keys = [(key,) for key in marks]
            database.executemany("DELETE FROM marks WHERE id = ?", keys)
            database.executemany(
                "INSERT INTO marks VALUES (?, ?, ?)",
                [(key, json.dumps(mark.label), mark.is_kept) for key, mark in marks.items() if mark],
            )
            database.executemany("INSERT OR IGNORE INTO unsaved VALUES (?)", keys)
            yield database
        self.unsaved |= dict.fromkeys(marks)
        for key, mark in marks.items():
            if mark is None:
                self.marks.pop(key, None)
            else:
                self.marks[key] = mark

    def add(
        self, marks: Marks, action: str, label: Label | None, old_label: Label | None, who: str | None
    ) -> Step:
        fields = (action, label, old_label, who, {key: self.marks.get(key) for key in marks})
        with self._marking(marks) as database:
            number = database.execute("INSERT INTO steps (step) VALUES (?)", [json.dumps(fields)]).lastrowid
        self.steps.append(Step(number or 0, *fields))
        return self.steps[-1]

    def undo(self, step: Step) -> None:
        with self._marking(step.before) as database:
            database.execute("DELETE FROM steps WHERE number = ?", [step.number])
        self.steps.remove(step)

    def overrule(self, marks: Marks) -> None:
        """A change that cannot be undone. Nor then can the steps before it, which knew nothing of it."""
        with self._marking(marks) as database:
            database.execute("DELETE FROM steps")
        self.steps.clear()

    def list_undoable(self, ids: Collection[str]) -> Iterator[Step]:
        """The steps, latest first, that are about these ids alone and that no later step builds on."""
        touched: set[str] = set()
        for step in reversed(self.steps):
            if touched.isdisjoint(step.before) and all(key in ids for key in step.before):
                yield step
            if step.action == "rename":
                return
            touched.update(step.before)

    def note_saved(self, ids: Iterable[str]) -> None:
        saved = set(ids)
        with self._writing() as database:
            database.executemany("DELETE FROM unsaved WHERE id = ?", [(key,) for key in saved])
        self.unsaved = {key: None for key in self.unsaved if key not in saved}

    def extend_curve(self, labels: int, point: Point | None) -> None:
        """The curve now ends at so many labels: after an undo, that is sooner than it did."""
        with self._writing() as database:
            database.execute("DELETE FROM curve WHERE labels >= ?", [labels])
            if point:
                database.execute("INSERT INTO curve VALUES (?, ?, ?, ?, ?)", point)
        self.curve = [each for each in self.curve if each.labels < labels] + ([point] if point else [])


def _read_step(number: int, text: str) -> Step:
    action, label, old_label, who, before = json.loads(text)
    return Step(
        number, action, label, old_label, who, {k: mark and Mark(*mark) for k, mark in before.items()}
    )
