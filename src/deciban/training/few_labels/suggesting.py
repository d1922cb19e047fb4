"""Which rows of a pile are most worth labelling.

Most are those with the smallest margin between their two best classes. Such rows say little about the rest of the
pile, so some others are a fair draw: the rows with the lowest hashes. A model that later learns them can tell them
from the picked ones by those hashes alone: see `fairness.find_fair_limit`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from deciban.data.arrays import Floats, Keys, Mask, Positions
from deciban.data.batch import Batch, Examples
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.registry import build_schema
from deciban.schema.matching import Schema
from deciban.schema.notes import Notes
from deciban.scoring.predicting import Predicting
from deciban.scoring.weights import FEWEST_ROWS
from deciban.training.counting import count_rows
from deciban.training.few_labels.wording import Wording
from deciban.training.sample import VARIANT_BITS, hash_rows

#: A model's first `FEWEST_ROWS` rows are drawn fairly, and then one in so many.
FAIR_EVERY = 4
#: The rows that are compared with each other: so many for each that is wanted, and at least so many.
SHORTLIST, SHORTEST_LIST = 5, 100
#: Texts are near copies if they share so much of their wording.
NEAR = 0.8
#: What it adds to a row's margin to be just like one that is already suggested: in wording, and in its classes.
SAME_WORDING, SAME_CLASSES = 1.0, 0.1
#: So many rows of a pile show an empty model what its columns are.
TELLING_ROWS = 200


def suggest(model: Predicting, X: Any, n: int, probabilities: Any, skip: Any) -> Positions:
    """See `Model.suggest`."""
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
        raise InputError(f"n must be a whole number, 0 or more; got {quoted(n)}.")
    batch, schema = _parse(model, X)
    if not batch.size:
        return np.empty(0, np.int64)
    hashes = hash_rows(batch, schema)
    is_open = _find_open(model, hashes, skip)
    chances = _score(model, batch, probabilities)
    best = np.partition(chances, -2, axis=1)
    margins = np.nan_to_num(best[:, -1] - best[:, -2], nan=0.0)

    learnt = len(model.weights.sketch.table) or int(model.tally.class_rows.sum())
    turns = learnt + np.arange(min(n, is_open.sum()))
    is_fair = (turns < FEWEST_ROWS) | (turns % FAIR_EVERY == 0)
    by_hash = np.flatnonzero(is_open)[np.argsort(hashes[is_open], kind="stable")]
    by_margin = by_hash[np.argsort(margins[by_hash], kind="stable")]
    size = max(SHORTLIST * len(turns), SHORTEST_LIST)
    while True:
        drawn = _list_new(model, batch, schema, hashes, by_hash, size)
        unsure = _list_new(model, batch, schema, hashes, by_margin, size)
        rows = np.array(list(dict.fromkeys([*drawn.tolist(), *unsure.tolist()])), np.int64)
        wording = Wording.of(batch.take(rows), schema)
        chosen = rows[list(_choose(is_fair, margins[rows], chances[rows], wording))]
        if len(chosen) == len(turns) or size >= len(by_hash):
            return chosen
        size *= 4


def _parse(model: Predicting, X: Any) -> tuple[Batch, Schema]:
    """The rows, and how they are read. An empty model reads them as it would after learning some."""
    schema = build_schema(model.tally, model.settings)
    if model.tally.used:
        return schema.parse_to_score(X), schema
    batch, specs = schema.parse_to_learn(X, Notes(), False)
    if not batch.size:
        return batch, schema
    some = batch.take(np.arange(0, batch.size, batch.size // TELLING_ROWS + 1))
    counted = count_rows(Examples(some, np.zeros(some.size, np.int32)), ("",), specs, model.settings, 1)
    return batch, replace(build_schema(counted.tidy()[0], model.settings), specs=specs)


def _find_open(model: Predicting, hashes: Keys, skip: Any) -> Mask:
    """The rows that are not empty, skipped or in the model's sketch. Of copies, only the first."""
    closed = np.zeros(len(hashes), bool)
    try:
        closed[np.asarray(skip) if len(skip) else []] = True
    except (IndexError, TypeError):
        raise InputError(f"skip must be positions among the {len(hashes):,} rows.") from None
    wordings = hashes >> VARIANT_BITS
    known = np.concatenate([model.weights.sketch.table.keys >> VARIANT_BITS, wordings[closed]])
    is_open = np.zeros(len(hashes), bool)
    is_open[np.unique(wordings, return_index=True)[1]] = True
    return is_open & (hashes > 0) & ~np.isin(wordings, known)


def _score(model: Predicting, batch: Batch, given: Any) -> Floats:
    """A model that cannot predict yet finds all rows alike."""
    classes = len(model.tally.labels)
    if classes < 2:
        return np.zeros((batch.size, 2))
    if given is None:
        return model._probabilities(model.scorer, batch, False)[0].logs
    if np.ndim(given) != 2 or len(given) != batch.size or np.shape(given)[1] < 2:
        raise InputError(
            f"probabilities must have a row for each of {batch.size:,} rows, and a column for each class; "
            f"their shape is {np.shape(given)}."
        )
    return np.asarray(given)


def _list_new(
    model: Predicting, batch: Batch, schema: Schema, hashes: Keys, ranked: Positions, size: int
) -> Positions:
    """The first `size` rows, less those whose wording shows that they or near copies were learnt."""
    rows = ranked[:size]
    return rows[Wording.of(batch.take(rows), schema).find_learnt(model.tally) < 1]


def _choose(is_fair: Mask, margins: Floats, chances: Floats, wording: Wording) -> Iterator[int]:
    """One row for each turn, while there are any. The rows come with the fair draw first."""
    roots = np.sqrt(np.nan_to_num(chances))
    likeness, crowding = np.zeros(len(margins)), np.zeros(len(margins))
    for fair in is_fair:
        if not (is_left := likeness < NEAR).any():
            return
        costs = margins + SAME_WORDING * likeness + SAME_CLASSES * crowding
        row = int(is_left.argmax() if fair else np.where(is_left, costs, np.inf).argmin())
        likeness = np.maximum(likeness, wording.compare(row))
        likeness[row] = 1
        crowding = np.maximum(crowding, roots @ roots[row])
        yield row
