"""Which rows of a pile are most worth labelling.

Most are rows that the model is unsure of, and whose words it has seldom met though other such rows have them:

    worth = doubt^2 x the mean over its features f of (n_f - 1) / (1 + k_f)^2

The doubt is 1 less the margin between the two best classes, n_f of the doubtful rows have f, and k_f learnt or
suggested ones do. Picked rows say little about the pile as a whole, so some others are a fair draw: those with the
lowest hashes. A model that learns them can tell them from the rest by that alone: see `fairness.find_fair_limit`.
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
from deciban.statistics.tally import Tally
from deciban.training.counting import count_rows
from deciban.training.few_labels.wording import Wording
from deciban.training.fitting.fairness import FAIR_EVERY
from deciban.training.sample import VARIANT_BITS, hash_rows

#: The most doubtful rows are compared with each other: so many, and so many more for each that is wanted.
SHORTLIST, MORE = 1000, 2
#: A text is a near copy of another if they share so much of their wording.
NEAR = 0.75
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
    best = np.partition(_score(model, batch, probabilities), -2, axis=1)
    doubts = np.nan_to_num(1 - (best[:, -1] - best[:, -2]), nan=1.0)
    by_hash = np.flatnonzero(is_open)[np.argsort(hashes[is_open], kind="stable")]
    by_doubt = by_hash[np.argsort(-doubts[by_hash], kind="stable")]

    turns = round(model.tally.class_rows.sum() / model.weights.copies) + np.arange(min(n, len(by_hash)))
    # At first every other row is fair, so that the model can soon announce its accuracy.
    is_fair = turns % np.where(turns < 2 * FEWEST_ROWS, 2, FAIR_EVERY) == 0
    size = SHORTLIST + MORE * len(turns)
    while True:
        drawn, doubtful = by_hash[: size // FAIR_EVERY], by_doubt[:size]
        rows = np.concatenate([drawn, doubtful[~np.isin(doubtful, drawn)]])
        chosen = rows[list(_choose(batch.take(rows), schema, model.tally, doubts[rows], is_fair))]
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


def _find_learnt(wording: Wording, counts: Any) -> Mask:
    """The rows whose wording one class has nearly all met. The rarer a feature, the more it tells."""
    rarities = 1 / counts.sum(axis=1).clip(1)
    met = (wording.matrix * rarities) @ (counts > 0)
    return met.max(axis=1).toarray().ravel() > NEAR * (wording.matrix @ rarities)


def _choose(batch: Batch, schema: Schema, tally: Tally, doubts: Floats, is_fair: Mask) -> Iterator[int]:
    """One row for each turn, while any are left. The rows begin with the fair draw."""
    if not batch.size:
        return
    wording = Wording.of(batch, schema)
    matrix, sizes, counts = wording.matrix, wording.sizes, wording.look_up(tally)
    is_left, met, others = ~_find_learnt(wording, counts), counts.sum(axis=1), matrix.sum(axis=0) - 1
    cells = np.array([c.hashes() for name, c in batch.columns.items() if schema.kinds.get(name) != "text"])
    # The share of its other cells that each row has in common with a suggested one.
    alike = np.zeros(batch.size)
    for fair in is_fair:
        if not is_left.any():
            return
        gains = (1 + matrix @ (others / (1 + met) ** 2)) / sizes
        row = int(np.argmax(is_left if fair else np.where(is_left, doubts**2 * gains * (2 - alike), -1)))
        yield row
        features = matrix[[row]].toarray().ravel()
        met = met + features
        is_left &= matrix @ features < NEAR * np.sqrt(sizes * sizes[row])
        is_left[row] = False
        if len(cells):
            alike = np.maximum(alike, (cells == cells[:, [row]]).mean(axis=0))
