"""Learns from rows without labels: guesses their classes, counts them apart, and fits a weight for those counts.

The weight is fitted on the labelled rows alone. Those also seed the guesses, so the guessing is done again
without each fold of them, and the fold is scored on the result.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import special

from deciban.data.arrays import Mask, Positions
from deciban.data.batch import Batch, Examples
from deciban.data.parallel import mapped
from deciban.errors import InputError
from deciban.likelihoods.base import Likelihood
from deciban.likelihoods.guessed import FAINTEST, GUESSED, HELD_OUT, PRIOR_ROWS, SHARES, Guessed
from deciban.likelihoods.views import Views
from deciban.schema.settings import Settings
from deciban.scoring.scorer import Scorer, refusing_long_texts
from deciban.scoring.weights import Weights
from deciban.statistics.clock import Scale
from deciban.statistics.column import Column
from deciban.statistics.counts import VIEWS, Labelled, Sums
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.training import tuning
from deciban.training.counting import count_rows
from deciban.training.few_labels import spreading
from deciban.training.few_labels.guesses import Guessing
from deciban.training.few_labels.wording import Wording
from deciban.training.sample import VARIANT_BITS, Sample
from deciban.training.updates import State

FOLDS = 5
#: The most bytes of unlabelled rows that are used. A `Sample` limits their number.
MOST_BYTES = 8 << 20
#: With fewer unlabelled rows than this, too few share any word.
FEWEST_ROWS = 10
#: So many rows, or a tenth if that is fewer, are not counted, so that they can show the shares of the classes.
SET_ASIDE = 300
#: A guessed row weighs a multiple of this. Rows of a few weights are counted much faster than rows of many.
WEIGHT_STEP = 1 / 8

#: The guessed statistics of each text column.
Guesses = Mapping[str, Mapping[str, Sums]]


def learn_unlabelled(
    state: State, settings: Settings, labelled: Sample, batches: Iterable[Any], threads: int | None
) -> tuple[State, Guessing]:
    """`labelled` is the sample of the rows that the model was trained on."""
    if not settings.fits_weights or settings.tags:
        raise InputError("Unlabelled rows need the default mode, and one class for each row.")
    scorer = Scorer(state.tally, settings, state.weights, threads)
    texts = [each for each in scorer.likelihoods.values() if isinstance(each, Views) and each.kind == "text"]
    if not texts:
        return state, Guessing(0, obstacle="they teach only wording, and the model has no column of text")
    batch, read = _draw(scorer, batches, labelled)
    if batch.size < FEWEST_ROWS:
        return state, Guessing(read, obstacle=f"fewer than {FEWEST_ROWS} of them are distinct and new")

    aside, counted = map(batch.take, np.split(np.arange(batch.size), [min(SET_ASIDE, batch.size // 10)]))
    pile, rows, folds = Pile(scorer, texts, counted), labelled.rows(), _deal(labelled)
    guesses = pile.guess(rows, threads)
    found = mapped(lambda fold: pile.hold_out(rows, folds == fold), range(folds.max() + 1), threads)
    held_out = {
        name: reduce(Table.plus, [f[name] for f in found if name in f], Table.empty()) for name in guesses
    }

    def fit(tables: Mapping[str, Table]) -> State:
        tally = _add(state.tally, {n: {**guesses[n], HELD_OUT: Sums(tables[n])} for n in guesses})
        return State(tally, tuning.after_learning(Weights(), tally.present, settings, labelled, 0, threads))

    # To see what the guesses add, the same fit is made as if they had favoured no class.
    even = {name: _make_even(table, len(scorer.classes)) for name, table in held_out.items()}
    without, state = fit(even), fit(held_out)
    unshifted = replace(settings, priors=None, class_weight=None)
    shares = _measure_shares(Scorer(state.tally, unshifted, state.weights, threads), aside)
    state = state._replace(tally=_add(state.tally, {name: {SHARES: shares} for name in guesses}))
    before, after = (each.weights.accuracy.share for each in (without, state))
    return state, Guessing(read, batch.size, before and float(before), after and float(after))


def _draw(scorer: Scorer, batches: Iterable[Any], labelled: Sample) -> tuple[Batch, int]:
    """A sample of the rows, without empty ones and near copies of each other or of labelled ones; and how many came."""
    sample, read = Sample(), 0
    for rows in batches:
        batch = scorer.batch(rows)
        read += batch.size
        if batch.size:
            new = Sample.of(Examples(batch, np.zeros(batch.size, np.int32)), scorer.schema)
            sample = sample.plus(new).shrink(MOST_BYTES, spreading.MOST_CELLS / len(scorer.classes)).detach()
    wordings, firsts = np.unique(sample.sketch.table.keys >> VARIANT_BITS, return_index=True)
    is_new = (wordings > 0) & ~np.isin(wordings, labelled.sketch.table.keys >> VARIANT_BITS)
    return sample.rows().batch.take(firsts[is_new]), read


def _deal(labelled: Sample) -> Positions:
    """Each row's fold. The classes are dealt out evenly, near copies stay together, and a class's only row has none."""
    table = labelled.sketch.table
    wordings = np.column_stack([table.classes.astype(np.uint64), table.keys >> VARIANT_BITS])
    groups, which = np.unique(wordings, axis=0, return_inverse=True)
    is_alone = np.bincount(groups[:, 0].astype(int))[table.classes] < 2
    return np.where(is_alone, -1, which.ravel() % FOLDS)


@dataclass(frozen=True, eq=False)
class Pile:
    """Unlabelled rows for the model of a scorer, which reads these texts."""

    scorer: Scorer
    texts: list[Views]
    batch: Batch

    @cached_property
    def _matrix(self) -> Any:
        return spreading.weigh_features(
            Wording.of(self.batch, self.scorer.schema).matrix, len(self.scorer.classes)
        )

    def guess(self, rows: Examples, threads: int | None) -> Guesses:
        """From these labelled rows alone. Each counts once, under the general weights, which none has helped to fit."""
        labels, settings = self.scorer.tally.labels, self.scorer.settings
        seeds = count_rows(
            Examples(rows.batch, rows.codes), labels, self.scorer.schema.specs, settings, threads
        )
        with np.errstate(divide="ignore"):
            scorer = Scorer(seeds, settings, tuning.choose_smoothing(Weights(), seeds, settings), threads)
        evidence = scorer.evidence(self.batch, scorer.ready_for(self.batch), None, scorer.weights).logs
        places, margins = spreading.spread(
            self._matrix, (evidence + np.log(seeds.class_rows + 0.5))[:, scorer.order]
        )
        weights = np.round(margins / WEIGHT_STEP) * WEIGHT_STEP
        sure = np.flatnonzero(weights)
        guessed = Labelled(scorer.order[places].astype(np.int32), weights, len(labels)).take(sure)
        return {text.column: _count(text, self.batch.take(sure), guessed) for text in self.texts}

    def hold_out(self, rows: Examples, is_held: Mask) -> dict[str, Table]:
        """For each text column, the likelihoods of the held rows under guesses that were made without them."""
        guesses = self.guess(rows.take(np.flatnonzero(~is_held)), 1)
        held, tables = rows.batch.take(np.flatnonzero(is_held)), {}
        for text in self.texts:
            likelihood = Guessed.supplement(replace(text, statistics=guesses[text.column]))
            if likelihood and (given := likelihood.take_from(held)):
                shares = special.softmax(likelihood.score(given[0]).logs, axis=1)
                at, classes = np.nonzero(shares > FAINTEST)
                keys = given[0].hashes()[at]
                tables[text.column] = Table.summed(keys, classes.astype(np.int32), shares[at, classes, None])
        return tables


def _count(text: Likelihood, batch: Batch, rows: Labelled) -> dict[str, Sums]:
    """Only features that more than one row holds are kept, and none is spelt out."""
    if not batch.size or (given := text.take_from(batch)) is None:
        return {}
    with refusing_long_texts():
        counted = Views.count(given[0], rows.take(given[1]), text.settings, text.column)
    found = {GUESSED["texts"]: counted["texts"]}
    for view in filter(counted.__contains__, VIEWS):
        table = counted[view].whole()
        table = Table(table.keys, table.classes, table.values[:, :1].copy())
        found[GUESSED[view]] = Sums(table.take(table.by_cell(table.by_feature(table.values[:, 0]) > 1)))
    return found


def _measure_shares(scorer: Scorer, rows: Batch) -> Sums:
    """The mean probabilities under the taught priors. Where the model knows little, they stay near those priors."""
    shares = special.softmax(scorer.joint(rows).logs, axis=1).mean(axis=0) * min(PRIOR_ROWS, rows.size)
    return Sums.of_rows(scorer.order.astype(np.int32), shares.clip(FAINTEST))


def _make_even(table: Table, classes: int) -> Table:
    keys = np.repeat(table.features, classes)
    return Table(keys, np.resize(np.arange(classes, dtype=np.int32), len(keys)), np.ones((len(keys), 1)))


def _add(tally: Tally, guesses: Guesses) -> Tally:
    """With a half-life, the guessed rows are as old as the newest taught one."""
    units = Scale(1 / tally.clock.unit if tally.clock else 1)

    def add(column: Column) -> Column:
        own = {name: sums.scaled(units) for name, sums in guesses.get(column.name, {}).items()}
        return Column(column.spec, {**column.statistics, **own})

    return tally.map_columns(add)
