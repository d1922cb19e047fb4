"""How a model's counts and weights change together: on learning, forgetting, tuning and merging."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from deciban.data.labels import codes_in
from deciban.errors import InputError
from deciban.likelihoods.registry import build_schema
from deciban.schema.settings import Settings
from deciban.scoring.familiarity import Reference
from deciban.scoring.weights import Weights
from deciban.statistics.sketch import Sketch
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.training import row_ids, times, tuning
from deciban.training.memory import WORKING, fitting_cost
from deciban.training.merging import merge_settings
from deciban.training.sample import Sample
from deciban.training.trainer import Trainer


class State(NamedTuple):
    tally: Tally
    weights: Weights

    def tidy(self, *sources: Tally) -> State:
        tally, codes = self.tally.tidy(*sources)
        return State(tally, self.weights.reclassed(codes, len(tally.labels)).within(tally.columns))

    def fade(self, later: Tally) -> State:
        """With the weights' record of the rows as it stands at the time of a later tally."""
        if (share := times.find_share(self.tally, later)) == 1:
            return self
        smoothing = {
            block: (share * cells, chosen) for block, (cells, chosen) in self.weights.smoothing.items()
        }
        return State(
            self.tally, replace(self.weights, sketch=self.weights.sketch.faded(share), smoothing=smoothing)
        )

    def hide_codes(self, later: Tally) -> Weights:
        """The weights without their hashes of rows, if those depend on codes that a later tally drops."""
        columns = [self.tally.columns.get(name) for name in later.withheld - self.tally.withheld]
        if not any(column and "codes" in column.statistics for column in columns):
            return self.weights
        return replace(
            self.weights,
            sketch=Sketch(limit=self.weights.sketch.limit),
            influence=np.empty(0),
            reference=Reference(),
        )


def subtract(
    state: State, learnt: row_ids.Learnt, settings: Settings, threads: int | None, reweigh: bool
) -> State:
    """Without some rows. Without `reweigh`, the weights stay as they are."""
    tally, weights = state
    left = row_ids.subtract(tally, learnt, settings, threads)
    if not settings.fits_weights:
        return State(left, weights)
    weights = weights if reweigh else replace(weights, influence=0 * weights.influence)
    gone = Sample.find(
        times.weigh_now(learnt.rows, tally.clock), build_schema(tally, settings), weights.sketch
    )
    return State(left, tuning.after_forgetting(weights, tally.present, left.present, settings, gone, threads))


def learn(
    state: State, trainer: Trainer, settings: Settings, threads: int | None
) -> tuple[State, Callable[[], Sample]]:
    """With all that a trainer has counted. Also gives a function for the trainer's sample."""
    with trainer.budget.guarding():
        counted, source = trainer.counts.finish(), state.tally
        for sentence in times.review_times(trainer.days, source.clock, settings):
            trainer.notes.say(sentence)
        for learnt in trainer.moved_out:
            state = subtract(state, learnt, settings, threads, reweigh=True)
        if not counted.class_rows.any():
            return state, Sample
        merge_settings(settings, state.tally, trainer.settings, counted)
        if settings.combines != trainer.settings.combines:
            raise InputError(
                "The model's setting of interactions changed while these rows were read. Try again."
            )
        # Each new feature brings in its page of a file, with a hundred others.
        trainer.budget.check(
            (1 + WORKING) * min(trainer.budget.stored, 100 * counted.nbytes) + WORKING * counted.nbytes
        )
        tally, codes = state.tally.plus(counted, threads).tidy(source)
        before = times.count_fresh_rows(
            state.tally.rows_now, tally.rows_now, times.find_share(state.tally, tally)
        )
        weights = state.fade(tally).hide_codes(tally).reclassed(codes, len(tally.labels))
        get_sample = trainer.plan_sample(tally)
        if settings.fits_weights:
            sample = get_sample()
            if (rows := len(sample.sketch.table)) > 1000:
                trainer.budget.check(WORKING * tally.nbytes + rows * fitting_cost(tally, settings))
            weights = tuning.after_learning(weights, tally.present, settings, sample, before, threads)
        return State(tally, weights.within(tally.columns)), get_sample


def tune(
    state: State, trainer: Trainer, settings: Settings, threads: int | None
) -> tuple[State, Callable[[], Sample]]:
    """With weights that are fitted afresh on a trainer's rows, which must have been learnt."""
    tally, weights = state
    codes = codes_in(tally.labels, trainer.labels)
    counted, get_sample = trainer.counts.finish(), trainer.plan_sample(tally)
    if tally.clock is None:
        tally.minus(counted.reclassed(codes[: len(counted.labels)], tally.labels), 0, whole_rows=False)
    else:
        get_sample = partial(_weigh_as_learnt, get_sample, state, settings)
    if settings.fits_weights and counted.class_rows.any():
        weights = tuning.refit(weights, tally.present, settings, get_sample(), threads)
        if weights is state.weights:
            trainer.notes.say(
                "The weights were kept. Many of these rows were learnt because they were mistakes, and a fit on "
                "them would make the model worse."
            )
    return State(tally, weights), get_sample


def _weigh_as_learnt(get_sample: Callable[[], Sample], state: State, settings: Settings) -> Sample:
    """The rows of a sample with the weights that they have faded to. The sketch knows those, even without times."""
    sketch, sample = state.weights.sketch, get_sample()
    if not settings.tags:
        sample = Sample.find(sample.rows(), build_schema(state.tally, settings), sketch)
    given = sample.sketch.table
    # A tagger's sketch has each row under class 0, whatever its tags.
    codes = 0 * given.classes if settings.tags else given.classes
    offered = Sketch(given.rekeyed(given.keys, codes)).copies(given.keys, codes)
    weights = sketch.copies(given.keys, codes) * (given.values[:, 0] / offered)
    if 2 * np.count_nonzero(weights) < np.count_nonzero(given.keys <= sketch.limit):
        raise InputError("The model has not learnt most of these rows. Nothing was changed.")
    table = Table(given.keys, given.classes, weights[:, None]).take(weights > 0)
    return Sample(Sketch(table, sample.sketch.limit), sample.parts)


def merge(parts: Sequence[tuple[State, Settings]], threads: int | None) -> tuple[State, Settings]:
    """As if trained on the rows of all."""
    (tally, _), settings = parts[0]
    for (other, _), theirs in parts[1:]:
        settings = merge_settings(settings, tally, theirs, other)
        tally = tally.plus(other, threads)
    tally = tally if settings.combines else tally.without_joint()
    tally, weights = tally.tidy(*(state.tally for state, _ in parts))[0], Weights()
    if settings.fits_weights:
        shares = [
            (
                part.fade(tally)
                .hide_codes(tally)
                .reclassed(codes_in(tally.labels, part.tally.labels), len(tally.labels)),
                part.tally.rows_now * times.find_share(part.tally, tally),
            )
            for part, _ in parts
        ]
        weights = tuning.after_merging(shares, tally.present, settings)
    return State(tally, weights), settings
