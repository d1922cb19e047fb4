"""Keeps three things in step: the journal, the model in memory, and the model file.

A label goes to the first two at once. The file follows in `save`, since writing it takes longer than a user should
wait. Rows are learnt under their ids, so after a crash at any point the same labels can be taught again.
"""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress

from deciban import store
from deciban.data.labels import Label
from deciban.display import plural, quoted
from deciban.errors import InputError
from deciban.labelling.journal import Journal, Mark, Marks, Step
from deciban.labelling.pile import Pile
from deciban.model import Model

Labels = Mapping[str, Label | None]

#: The weights are fitted afresh whenever the number of labels has changed by one in so many.
RETUNE_EVERY = 1_000


def teach(model: Model, pile: Pile, wanted: Labels) -> None:
    """Learn, move and forget rows until the model has each of these ids under its label."""
    held = dict(zip(wanted, model.labels_of(list(wanted)), strict=True)) if wanted else {}
    changed = [key for key, label in wanted.items() if label != held[key]]
    if gone := [key for key in changed if wanted[key] is None]:
        model.forget(pile.take(gone), [held[key] for key in gone], ids=gone)
    if new := [key for key in changed if wanted[key] is not None]:
        model.learn(pile.take(new), [wanted[key] for key in new], ids=new)


def catch_up(model: Model, pile: Pile, wanted: Labels) -> None:
    """`teach`, for labels that were accepted one by one. Together, one word among many numbers passes for a slip."""
    try:
        teach(model, pile, wanted)
    except InputError:
        for key, label in wanted.items():
            teach(model, pile, {key: label})


class Keeper:
    def __init__(self, pile: Pile, journal: Journal, file: store.ModelFile) -> None:
        self.pile, self.journal, self.file = pile, journal, file
        #: Held while the journal or `model` is changed, and while the two are read together.
        self.lock = threading.RLock()
        #: Held while the model file is written. It is never taken after `lock`.
        self._saving = threading.RLock()
        #: It has every label so far. It is replaced, and never changed.
        self.model = file.snapshot()
        #: The model as the file has it, with its weights fitted afresh, and the ids that had labels then.
        self.saved: tuple[Model, list[str]] = self.model, []
        self._tuned_on = 0

    def list_labels(self) -> dict[str, Label]:
        """{id: label} for the pile. The journal may also have labels of other piles."""
        with self.lock:
            marks, ids = self.journal.marks, self.pile.positions
            return {key: mark.label for key, mark in marks.items() if mark.label is not None and key in ids}

    def _list_unsaved(self) -> Labels:
        journal = self.journal
        return {key: journal.get_label(key) for key in journal.unsaved if key in self.pile.positions}

    def _teach_copy(self, marks: Marks) -> Model:
        model = self.model.copy()
        teach(model, self.pile, {key: mark and mark.label for key, mark in marks.items()})
        return model

    def resume(self, given: Mapping[str, Label]) -> list[str]:
        """Make the journal and the model file agree, take the `given` labels for other rows, and say what was found.

        Where the file has a row that the journal had saved under another class, it was changed since, and wins.
        """
        journal, ids = self.journal, list(self.pile.positions)
        held = dict(zip(ids, self.model.labels_of(ids), strict=True))
        found = {
            key: Mark(label)
            for key, label in held.items()
            if label is not None and key not in journal.unsaved and label != journal.get_label(key)
        }
        new = {
            key: Mark(label) for key, label in given.items() if key not in found and key not in journal.marks
        }
        notes = []
        if lacking := [key for key in self.list_labels() if held[key] is None and key not in journal.unsaved]:
            journal.unsaved |= dict.fromkeys(lacking)
            notes.append(
                f"Taught the model {plural(len(lacking), 'label')} from {journal.path} that it lacked."
            )
        if new:
            self._teach_copy(new)  # A label that the model refuses must not reach the journal.
            notes.append(
                f"Took {plural(len(new), 'label')} from the column {quoted(self.pile.label_column)}."
            )
        if found or new:
            journal.overrule(found | new)
        self.save()
        labelled = sum(mark.label is not None for mark in journal.marks.values())
        if strangers := labelled - len(self.list_labels()):
            notes.append(f"Kept {plural(strangers, 'label')} of rows that this pile lacks.")
        return notes

    def mark(
        self, marks: Marks, action: str, label: Label | None, old: Label | None, who: str | None
    ) -> Step:
        with self.lock:
            model = self._teach_copy(marks)
            step = self.journal.add(marks, action, label, old, who)
            self.model = model
            return step

    def undo(self, step: Step) -> None:
        with self.lock:
            model = self._teach_copy(step.before)
            self.journal.undo(step)
            self.model = model

    def rename(self, old: Label, new: Label, who: str | None) -> Step | None:
        """Undoing moves the class's rows back, so there is a step only if they are all in the pile."""
        with self._saving, self.lock:
            self.save()
            marks = {
                k: mark._replace(label=new) for k, mark in self.journal.marks.items() if mark.label == old
            }
            here = [key for key in marks if key in self.pile.positions]
            is_undoable = len(here) == len(marks) and old not in self._list_classes_beyond(self.model, here)
            with self.file.updating() as model:
                model.relabel({old: new})
            self.model = self.file.snapshot()
            if is_undoable:
                return self.journal.add(marks, "rename", new, old, who)
            self.journal.overrule(marks)
            return None

    def save(self) -> None:
        """Bring the model file up to date. Labels may go on arriving meanwhile."""
        with self._saving:
            with self.lock:
                unsaved, labels = self._list_unsaved(), self.list_labels()
            if unsaved:
                with self.file.updating() as model:
                    catch_up(model, self.pile, unsaved)
                    self._retune(model, labels)
            self.saved = self.file.snapshot(), list(labels)
            model = self.saved[0].copy()
            with self.lock:
                self.journal.note_saved(key for key in unsaved if unsaved[key] == self.journal.get_label(key))
                catch_up(model, self.pile, self._list_unsaved())
                self.model = model

    def _retune(self, model: Model, labels: Mapping[str, Label]) -> None:
        """Weights that follow row by row are estimates. If all the model's rows are at hand, they need not be."""
        is_due = abs(len(labels) - self._tuned_on) >= self._tuned_on // RETUNE_EVERY
        if not is_due or len(model.classes) < 2 or model.rows > len(labels):
            return
        ids, given = list(labels), list(labels.values())
        if model.labels_of(ids) == given and not self._list_classes_beyond(model, ids):
            # Rows that cannot be tuned on leave the weights as they are.
            with suppress(InputError):
                model.tune(self.pile.take(ids), given)
            self._tuned_on = len(labels)

    def _list_classes_beyond(self, model: Model, ids: list[str]) -> list[Label]:
        """The classes that have other rows than these. Under a half-life, their sizes would not tell."""
        rest = model.copy()
        if ids:
            rest.forget(self.pile.take(ids), model.labels_of(ids), ids=ids, reweigh=False)
        return rest.classes
