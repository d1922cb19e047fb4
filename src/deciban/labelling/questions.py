"""What a model says about a pile: the rows to label, its guess for one, its doubts, and how far it has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from deciban.data.labels import Label
from deciban.labelling.journal import Point
from deciban.labelling.pile import Pile
from deciban.model import Model
from deciban.scoring.decisions import OK, TOLERANCE
from deciban.scoring.explanation import Explanation

#: So many rows are chosen at a time, which lasts a fast user while a large pile is scored again.
ROWS_AHEAD = 40
#: The model is sure of a row that is familiar, and whose best class is this likely.
SURE = 0.9
#: The share of sure rows is taken from so many at most, which leaves it within about 1.5 points.
ROWS_SURVEYED = 5_000


class Row(NamedTuple):
    """A row of the pile, with all that is known of it."""

    position: int
    #: {column: the cell as it was written}
    cells: dict[str, str | None]
    label: Label | None
    #: What the model would say if the row had no label. It is None until there are two classes.
    guess: Explanation | None


class Doubt(NamedTuple):
    """A label that the other labels speak against, and the class that they give its row."""

    position: int
    label: Label
    suggested: Label
    probability: float


class Progress(NamedTuple):
    """Equal rows count as one."""

    labelled: int
    skipped: int
    left: int
    #: {class: its rows}, in the whole model and among the labels of this pile.
    classes: dict[Label, float]
    given: dict[Label, int]
    #: Its last point is the latest figures. It is empty until the model can estimate its accuracy.
    curve: list[Point]
    #: Whether work in the background is behind the labels, and why it failed if it did.
    is_busy: bool
    trouble: str | None


def choose_rows(model: Model, pile: Pile, closed: list[int]) -> list[int]:
    """The rows to offer next. Near copies are never suggested: they come last, for a user who wants all labelled."""
    rest = np.setdiff1d(pile.distinct, np.array(closed, np.int64))
    suggested = model.suggest(pile.table, ROWS_AHEAD, skip=closed) if len(rest) else []
    return [pile.positions[pile.ids[at]] for at in suggested] or rest[:ROWS_AHEAD].tolist()


def guess(model: Model, pile: Pile, position: int, label: Label | None) -> Explanation | None:
    row = pile.table.slice(position, 1)
    if label is not None:
        model, key = model.copy(), pile.ids[position]
        if (held := model.labels_of([key])) != [None]:
            model.forget(row, held, ids=[key], reweigh=False)
    return model.explain(row) if len(model.classes) > 1 else None


def find_doubts(model: Model, pile: Pile, labels: Mapping[str, Label]) -> list[Doubt]:
    """The least likely labels first. A class of one row is not checked: without that row there is no such class."""
    classes, sizes = model.classes, model.class_rows
    ids = [key for key, label in labels.items() if sizes.get(label, 0) > 1]
    if len(classes) < 2 or not ids:
        return []
    logs = model.leave_one_out(pile.take(ids), [labels[key] for key in ids])
    places = {label: place for place, label in enumerate(classes)}
    own = np.array([places[labels[key]] for key in ids])
    best, chances = logs.argmax(axis=1), np.exp(logs.max(axis=1))
    return [
        Doubt(pile.positions[ids[at]], labels[ids[at]], classes[best[at]], float(chances[at]))
        for at in np.argsort(logs[np.arange(len(ids)), own], kind="stable")
        if logs[at, best[at]] > logs[at, own[at]] + TOLERANCE
    ]


def survey(model: Model, pile: Pile, labelled: Sequence[str]) -> Point | None:
    """The curve's point for this model."""
    accuracy = model.accuracy
    if len(model.classes) < 2 or accuracy.share is None or accuracy.interval is None:
        return None
    sure, unlabelled = None, np.setdiff1d(pile.distinct, pile.locate(labelled))
    if len(unlabelled):
        some = unlabelled[:: -(-len(unlabelled) // ROWS_SURVEYED)]
        sure = float((model.decide(pile.table.take(some), SURE).statuses == OK).mean())
    low, high = accuracy.interval
    return Point(len(labelled), float(accuracy.share), float(low), float(high), sure)
