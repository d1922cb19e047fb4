"""`Labeller`: one pile, one model, and all that a user can do with them."""

from __future__ import annotations

import os
import threading
import warnings
from collections import Counter
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from typing import Any, Self

import numpy as np

from deciban import store
from deciban.data.labels import Label, as_label, is_missing
from deciban.display import listed, plural, quoted
from deciban.errors import DataWarning, InputError, InputTypeError, UnsuitedError
from deciban.labelling import exporting, questions, vectors
from deciban.labelling.background import Background
from deciban.labelling.journal import Journal, Mark, Step
from deciban.labelling.keeper import Keeper
from deciban.labelling.pile import Pile
from deciban.labelling.questions import Doubt, Progress, Row
from deciban.model import Model
from deciban.readers.options import Options
from deciban.schema.settings import Settings

Path = str | os.PathLike[str]

#: Without a background, the pile is scored again after so many steps.
STEPS_A_ROUND = 10
LONGEST_NAME = 200


class Labeller:
    """Offers the rows most worth labelling, and teaches a model file each label that it is given.

    A label is on disk when its call returns, in a journal named as the model with ".labels" added. A new
    labeller on the same pile and model goes on from there. Threads may share one.

    Parameters
    ----------
    pile : path, list of path objects, list of str, list of dict, or a frame
        The rows. A file is never changed. A row's position counts from 0.
    model : str or path
        A model file. It is made if there is none.
    label : str, default=None
        A column with labels for some rows, which are taken as given. A new model finds one named "label".
    ids : str, default=None
        A column that names each row. Without one, a row is known by its content.
    background : bool, default=False
        Write the model file and score the pile in threads, after each step. Otherwise `next` does both after
        every ten steps.
    **options
        Those of `deciban.read` for a file, and those of `Classifier` for a new model.

    Examples
    --------
    >>> import deciban
    >>> with deciban.Labeller(["cheap pills", "lunch today", "cheap watches"], "toy.model") as labeller:
    ...     while row := labeller.next():
    ...         step = labeller.label(row.position, "spam" if "cheap" in row.cells["text"] else "ham")
    >>> deciban.load("toy.model").predict(["cheap"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        pile: Any,
        model: Path,
        *,
        label: str | None = None,
        ids: str | None = None,
        background: bool = False,
        **options: Any,
    ) -> None:
        self.path = os.fsdecode(model)
        reading, settings = _split_options(options)
        before = _open_model(self.path, settings)
        self.pile = Pile(pile, before, label, ids, reading)
        self._queue: list[int] = []
        self._steps_since_ranking = 0
        self._ranking = threading.Lock()
        #: The row that each user has in view.
        self._offered: dict[str | None, int] = {}
        with ExitStack() as stack:
            self._journal = Journal(f"{self.path}.labels")
            stack.callback(self._journal.close)
            vectors.encode_pile(before, self.pile, f"{self.path}.vectors")
            file = stack.enter_context(store.ModelFile(self.path, create=before.settings))
            with file.updating() as stored:
                label_column = None if before.rows else self.pile.label_column or "label"
                stored.name_columns(label_column, self.pile.id_column)
            self._keeper = Keeper(self.pile, self._journal, file)
            notes = self.pile.notes + self._resume(takes_labels=label is not None or not before.rows)
            self._rank()
            stack.callback(self._keeper.save)
            self._workers: list[Background] = []
            if background:
                # Ranking keeps to one core, and leaves the others for the user's next key.
                ranker = Background(partial(self._rank, threads=1))
                self._workers = [Background(self._keeper.save, then=ranker), ranker]
            for worker in self._workers:
                stack.callback(worker.stop)
            self._stack = stack.pop_all()
        for note in notes:
            warnings.warn(note, DataWarning, stacklevel=2)

    def _resume(self, takes_labels: bool) -> list[str]:
        """A model that has rows may well have learnt the pile's own labels, so those are taken only on request."""
        given = {key: self._keeper.model.parse_label(text) for key, text in self.pile.read_labels().items()}
        notes = self._keeper.resume(given if takes_labels else {})
        if unused := len(given.keys() - self._journal.marks.keys()):
            notes.append(
                f"Left out {plural(unused, 'label')} in the column {quoted(self.pile.label_column)}. If the model "
                "has yet to learn them, name that column with --label (in Python, label=)."
            )
        if self.model.calibration or self.model.threshold:
            notes.append(
                "A new class, or a join of two, will end the model's calibration and its thresholds."
            )
        return notes

    def close(self) -> None:
        """Bring the model file up to date, and let go of it and of the journal."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def model(self) -> Model:
        """The model with every label so far. It must not be changed."""
        return self._keeper.model

    # Finding rows

    def next(self, who: str | None = None) -> Row | None:
        """The row most worth labelling, or None when all are labelled or skipped.

        It is the same row until that is labelled or skipped. Users who each give a name as `who` get different rows.
        """
        if not self._workers and self._steps_since_ranking >= STEPS_A_ROUND:
            self.refresh()
        if (position := self._offer(who, sharing=False)) is None:
            self._rank()
            position = self._offer(who, sharing=True)
        return None if position is None else self.show(position)

    def _offer(self, who: str | None, sharing: bool) -> int | None:
        """With `sharing`, a row that another user has in view will do if there is no other."""
        with self._keeper.lock:
            others = [at for name, at in self._offered.items() if name != who]
            own = [self._offered[who]] if who in self._offered else []
            for at in [*own, *(at for at in self._queue if at not in others), *(others if sharing else ())]:
                if self.pile.ids[at] not in self._journal.marks:
                    self._offered[who] = at
                    return at
        return None

    def refresh(self) -> None:
        """Write the model file, choose the next rows and extend the curve, now."""
        self._keeper.save()
        self._rank()

    def _rank(self, threads: int = -1) -> None:
        pile = self.pile
        with self._ranking:
            with self._keeper.lock:
                model, (saved, labelled) = self.model.copy(), self._keeper.saved
                marked = [key for key in self._journal.marks if key in pile.positions]
                in_view, self._steps_since_ranking = list(self._offered.values()), 0
            model.threads = threads
            queue = questions.choose_rows(model, pile, [*pile.locate(marked).tolist(), *in_view])
            point = questions.survey(saved, pile, labelled)
            with self._keeper.lock:
                self._queue = queue
                self._journal.extend_curve(len(labelled), point)

    def show(self, position: int) -> Row:
        """The row at this position, with its `cells`, its `label` if it has one, and the model's `guess`."""
        key = self._find_id(position)
        with self._keeper.lock:
            model, label = self.model, self._journal.get_label(key)
        guess = questions.guess(model, self.pile, position, label)
        return Row(int(position), self.pile.read_cells(position), label, guess)

    def get_label(self, position: int) -> Label | None:
        """The label of the row at this position, or None."""
        return self._journal.get_label(self._find_id(position))

    def search(self, text: str = "", label: Label | None = None) -> list[int]:
        """The positions of the rows that hold each word of `text`, with the unlabelled ones first.

        Case and accents make no difference. With `label`, only rows of that class are listed.
        """
        found, labels = self.pile.search(text), self._keeper.list_labels()
        label = None if label is None else self._parse_label(label)
        wanted = [key for key in labels if label in (None, labels[key])]
        is_labelled = np.isin(found, self.pile.locate(wanted))
        return [*(found[~is_labelled].tolist() if label is None else []), *found[is_labelled].tolist()]

    def doubts(self) -> list[Doubt]:
        """The labels that the other labels speak against, the least likely first. `keep` takes one off the list."""
        with self._keeper.lock:
            model, labels, marks = self.model, self._keeper.list_labels(), self._journal.marks
            unchecked = {key: label for key, label in labels.items() if not marks[key].is_kept}
        return questions.find_doubts(model, self.pile, unchecked)

    def progress(self) -> Progress:
        """How many rows are `labelled`, `skipped` and `left`, the `classes`, and the `curve` of accuracy."""
        with self._keeper.lock:
            given = Counter(self._keeper.list_labels().values())
            labelled, skipped = given.total(), len(self._list_skipped())
            return Progress(
                labelled,
                skipped,
                len(self.pile.positions) - labelled - skipped,
                self.model.class_rows,
                dict(given),
                self._journal.curve,
                any(worker.is_busy for worker in self._workers),
                next((worker.trouble for worker in self._workers if worker.trouble), None),
            )

    # Steps. Each returns what `undo` takes, or None if it changed nothing. `who` is as for `next`.

    def label(self, position: int, label: Label, who: str | None = None) -> Step | None:
        """Give a row its class, which may be a new one. This replaces any label that the row had."""
        key, label = self._find_id(position), self._parse_label(label)
        with self._keeper.lock:
            if label == (old := self._journal.get_label(key)):
                return None
            # A label that replaces another has been looked at twice.
            return self._wake(
                self._keeper.mark({key: Mark(label, old is not None)}, "label", label, old, who)
            )

    def keep(self, position: int, who: str | None = None) -> Step | None:
        """Confirm a row's label, so that `doubts` no longer lists it."""
        key = self._find_id(position)
        with self._keeper.lock:
            if (label := self._journal.get_label(key)) is None:
                raise InputError(f"The row at position {position} has no label to keep.")
            if self._journal.marks[key].is_kept:
                return None
            return self._wake(self._keeper.mark({key: Mark(label, True)}, "keep", label, None, who))

    def skip(self, position: int, who: str | None = None) -> Step | None:
        """Stop offering a row that has no label."""
        key = self._find_id(position)
        with self._keeper.lock:
            if key in self._journal.marks:
                return None
            return self._wake(self._keeper.mark({key: Mark(None)}, "skip", None, None, who))

    def unskip(self, who: str | None = None) -> Step | None:
        """Offer all the skipped rows again."""
        with self._keeper.lock:
            marks = dict.fromkeys(self._list_skipped())
            return self._wake(self._keeper.mark(marks, "unskip", None, None, who)) if marks else None

    def rename(self, old: Label, new: Label, who: str | None = None) -> Step | None:
        """Rename a class. If `new` is a class already, the two become one.

        If the class has rows from outside the pile, neither this nor any earlier step can be undone.
        """
        old, new = self._parse_label(old), self._parse_label(new)
        return None if old == new else self._wake(self._keeper.rename(old, new, who))

    def get_last_step(self, who: str | None = None) -> Step | None:
        """The latest step of this user that can be undone, or else anybody's."""
        with self._keeper.lock:
            own = (step for step in self._journal.list_undoable(self.pile.positions) if step.who == who)
            return next(own, None) or next(self._journal.list_undoable(self.pile.positions), None)

    def undo(self, step: Step | int | None = None) -> Step | None:
        """Take back a step, or the step of this number, or by default the last. Returns it, or None if it is gone."""
        with self._keeper.lock:
            number = step.number if isinstance(step, Step) else step
            for found in self._journal.list_undoable(self.pile.positions):
                if number in (None, found.number):
                    self._keeper.undo(found)
                    if found.action in ("label", "skip"):
                        self._queue.insert(0, self.pile.positions[next(iter(found.before))])
                        self._offered.pop(found.who, None)
                    return self._wake(found)
            if any(each.number == number for each in self._journal.steps):
                raise InputError("A later step builds on that one. Undo the later one first.")
        return None

    def export(self, path: Path, predictions: bool = False) -> int:
        """Write the labelled rows, in the format that the extension names, and return how many.

        With `predictions`, write all rows. Those without a label get `predicted`, `probability` and `status`.
        """
        with self._keeper.lock:
            model, labels = self.model, self._keeper.list_labels()
        return exporting.export(path, model, self.pile, labels, predictions, [self.path, self._journal.path])

    def _wake(self, step: Step | None) -> Step | None:
        self._steps_since_ranking += 1
        if self._workers:
            self._workers[0].wake()
        return step

    def _list_skipped(self) -> list[str]:
        marks = self._journal.marks
        return [key for key, mark in marks.items() if mark.label is None and key in self.pile.positions]

    def _find_id(self, position: int) -> str:
        if not isinstance(position, int | np.integer) or not 0 <= position < len(self.pile):
            raise InputError(
                f"A position is a whole number from 0 to {len(self.pile) - 1}; got {quoted(position)}."
            )
        return self.pile.ids[position]

    def _parse_label(self, label: Any) -> Label:
        """A name loses its padding, as it does in a file, and may stand for a class that is a number."""
        if isinstance(label, str) and label not in self.model.classes:
            if len(label) > LONGEST_NAME:
                raise InputError(
                    f"The name of a class may have {LONGEST_NAME} characters, not {len(label):,}."
                )
            label = self.model.parse_label(label.strip())
        if is_missing(label) or label == "":
            raise InputError("A class needs a name.")
        return as_label(label)


def _split_options(options: dict[str, Any]) -> tuple[Options, Settings]:
    reading, settings = ([field.name for field in fields(group)] for group in (Options, Settings))
    if unknown := [name for name in options if name not in reading + settings]:
        raise InputTypeError(f"Labeller has no option {listed(unknown)}.")
    return (
        Options(**{name: options[name] for name in reading if name in options}),
        Settings(**{name: options[name] for name in settings if name in options}),
    )


def _open_model(path: str, settings: Settings) -> Model:
    """The model as it is, or as it will begin. Its settings may be repeated, so that one command also resumes."""
    is_new = not os.path.exists(path) or not os.path.getsize(path)
    model = Model(settings) if is_new else store.load(path)
    store.check_target(path, replace=True)
    if model.settings.tags:
        raise UnsuitedError(
            f"{path} is a model of tags, but labelling gives each row one class. To teach it, fill in a file "
            "and give that to 'deciban learn'."
        )
    for name, default in vars(Settings()).items():
        if getattr(settings, name) not in (default, getattr(model.settings, name)):
            raise InputError(
                f"{path} was made with another setting of '{name}'. Leave the option out. Or, to build a model "
                f"afresh from the labels so far, remove {path} and keep {path}.labels."
            )
    return model
