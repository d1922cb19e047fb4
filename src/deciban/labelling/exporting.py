"""Writing a pile out again, with its labels and perhaps with predictions."""

from __future__ import annotations

import os
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from deciban.data.labels import Label
from deciban.errors import InputError
from deciban.labelling.pile import PREDICTION_COLUMNS, Pile
from deciban.model import Model
from deciban.schema import names
from deciban.scoring.decisions import STATUSES
from deciban.writers.tables import Writer

ROWS_AT_ONCE = 10_000


def export(
    path: str | os.PathLike[str],
    model: Model,
    pile: Pile,
    labels: Mapping[str, Label],
    predictions: bool,
    protected: list[str],
) -> int:
    """Predictions get columns of their own, so that nothing can take one for a label. Returns the rows written."""
    if predictions and len(model.classes) < 2:
        raise InputError("There are no predictions until rows of two classes have been labelled.")
    given = pa.array([labels.get(key) for key in pile.ids], None if labels else pa.string())
    label_column = pile.label_column or model.settings.label_column or "label"
    table = pile.written.select(list(pile.shown))
    table = pa.table([*table.columns, given], names.distinct([*table.column_names, label_column]))
    with Writer(path, [*pile.paths, *protected]) as writer:
        if not predictions:
            writer.write(table := table.filter(given.is_valid()))
            return len(table)
        header = names.distinct([*table.column_names, *PREDICTION_COLUMNS])
        for start in range(0, len(table), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            added = _predict(model, pile.table[rows], given[rows])
            writer.write(pa.table([*table[rows].columns, *added], header))
    return len(table)


def _predict(model: Model, rows: pa.Table, given: pa.Array) -> list[pa.Array]:
    found, is_labelled = model.decide(rows), given.is_valid().to_numpy(False)
    blank = is_labelled | (found.best < 0)
    return [
        pa.array(found.classes).take(pa.array(found.best, mask=blank)),
        pa.array(found.probabilities[np.arange(len(found)), found.best], mask=blank),
        pa.array([*STATUSES, "labelled"]).take(np.where(is_labelled, len(STATUSES), found.statuses)),
    ]
