"""How a model's counts and weights change together: on learning, forgetting, tuning and merging."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deciban.data.labels import codes_in
from deciban.errors import InputError
from deciban.likelihoods.registry import build_schema
from deciban.schema.settings import Settings
from deciban.scoring.familiarity import Reference
from deciban.scoring.weights import Weights
from deciban.statistics.sketch import Sketch
from deciban.statistics.tally import Tally
from deciban.training import row_ids, tuning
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
    gone = Sample.find(learnt.rows, build_schema(tally, settings), weights.sketch)
    return State(left, tuning.after_forgetting(weights, tally, left, settings, gone, threads))


def learn(
    state: State, trainer: Trainer, settings: Settings, threads: int | None
) -> tuple[State, Callable[[], Sample]]:
    """With all that a trainer has counted. Also gives a function for the trainer's sample."""
    with trainer.budget.guarding():
        counted, source = trainer.counts.finish(), state.tally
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
        before, total = state.tally.class_rows.sum(), state.tally.plus(counted, threads)
        tally, codes = total.tidy(source)
        weights = state.hide_codes(tally).reclassed(codes, len(tally.labels))
        get_sample = trainer.plan_sample(tally)
        if settings.fits_weights:
            sample = get_sample()
            if (rows := len(sample.sketch.table)) > 1000:
                trainer.budget.check(WORKING * tally.nbytes + rows * fitting_cost(tally, settings))
            weights = tuning.after_learning(weights, tally, settings, sample, before, threads)
        return State(tally, weights.within(tally.columns)), get_sample


def tune(
    state: State, trainer: Trainer, settings: Settings, threads: int | None
) -> tuple[State, Callable[[], Sample]]:
    """With weights that are fitted afresh on a trainer's rows, which must have been learnt."""
    tally, weights = state
    codes = codes_in(tally.labels, trainer.labels)
    counted, get_sample = trainer.counts.finish(), trainer.plan_sample(tally)
    tally.minus(counted.reclassed(codes[: len(counted.labels)], tally.labels), 0, whole_rows=False)
    if settings.fits_weights and counted.class_rows.any():
        weights = tuning.refit(weights, tally, settings, get_sample(), threads)
        if weights is state.weights:
            trainer.notes.say(
                "The weights were kept. Many of these rows were learnt because they were mistakes, and a fit on "
                "them would make the model worse."
            )
    return State(tally, weights), get_sample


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
                part.hide_codes(tally).reclassed(
                    codes_in(tally.labels, part.tally.labels), len(tally.labels)
                ),
                float(np.sum(part.tally.class_rows)),
            )
            for part, _ in parts
        ]
        weights = tuning.after_merging(shares, tally, settings)
    return State(tally, weights), settings
