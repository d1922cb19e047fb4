"""Training in one pass over any number of batches. Memory follows the model, not the data."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from deciban.core import examples, held_out, ledger, notes, pruning, tuning
from deciban.core.batch import Batch, Examples
from deciban.core.cells import Numbers
from deciban.core.display import quoted
from deciban.core.labels import codes_in
from deciban.core.model import Model
from deciban.core.priors import check_priors
from deciban.core.sample import Sample
from deciban.core.settings import Settings
from deciban.core.tally import Tally
from deciban.core.weights import Weights
from deciban.errors import InputError

NOTED_ROWS = 4000


class Training:
    """Counts batches, keeps the sample, and at the end fits the weights.

    With `estimate`, plain mode keeps a sample too, for `expected_accuracy` and `notes`.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        threads: int | None = -1,
        max_memory: int | None = None,
        estimate: bool = False,
    ) -> None:
        self.settings, self.threads, self.max_memory = settings or Settings(), threads, max_memory
        self.samples = self.settings.fits_weights or estimate
        self.sample = Sample()
        self.rows_read = self.unlabelled = self.pruned_features = 0
        self.model: Model | None = None
        # The number columns of a few rows, whose shape their moments cannot show.
        self._numbers = Examples(Batch(0, {}), np.empty(0, np.int32))
        # Tallies of falling size. Adding each batch to one large tally would take quadratic time.
        self._stack = [Tally()]

    @staticmethod
    def like(model: Model, settle: bool = False) -> Training:
        """With a model's settings, classes and columns. With `settle`, no column's kind can change any more."""
        training = Training(model.settings, model.threads)
        blank = model.tally.blank()
        if settle:
            blank = replace(blank, columns={name: c.settled(c.kind) for name, c in blank.columns.items()})
        training._stack = [blank]
        return training

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_stack": [self.tally], "sample": self.sample.detached()}

    def _fold(self, everything: bool) -> None:
        stack = self._stack
        while len(stack) > 1 and (everything or stack[-2].nbytes <= 2 * stack[-1].nbytes + (1 << 16)):
            stack.append(stack.pop(-2).plus(stack.pop(), self.threads))

    @property
    def tally(self) -> Tally:
        self._fold(everything=True)
        return self._stack[0]

    def kinds(self) -> dict[str, str]:
        return self._stack[-1].kinds()

    def add(self, X: Any, y: Any, weights: Any = None, ids: Any = None) -> None:
        last = self._stack[-1] if ids is None else self.tally
        rows, tally, unlabelled = examples.to_learn(last, self.settings, X, y, weights, ids, complete=False)
        sample, read = (
            self.sample.detached() if len(self.sample.parts) == 1 else self.sample,
            len(rows) + unlabelled,
        )
        if rows.ids is not None:
            rows, removed, stamps, moved, _ = ledger.plan(tally, rows)
            if moved:
                sample = sample.minus(Sample.of(removed, tally.used))
                tally = ledger.subtracted(tally, removed, stamps, self.settings, self.threads)
        if len(rows):
            counted = tally.counted(rows, self.settings, self.threads)
            counted = counted if rows.ids is None else ledger.recorded(tally, rows, counted)
            self._stack[-1:] = [tally, tally.blank().plus(counted, self.threads)]
            self._fold(everything=any(column.open for column in tally.columns.values()))
            if len(self._numbers) < min(len(rows), NOTED_ROWS):
                numbers = {
                    name: cells for name, cells in rows.batch.columns.items() if type(cells) is Numbers
                }
                some = np.arange(0, len(rows), max(len(rows) // NOTED_ROWS, 1))
                self._numbers = Examples(Batch(len(rows), numbers), rows.codes).take(some)
            if self.samples:
                new = Sample.of(rows, self._stack[-1].used, sample.sketch.limit)
                self.sample = sample.plus(new.detached() if sample.parts else new)
        self.rows_read += read
        self.unlabelled += unlabelled
        self._stay_within_memory()

    def absorb(self, other: Training) -> None:
        """Add all that another training has counted."""
        self._stack = [self.tally.plus(other.tally, self.threads)]
        self.sample = self.sample.plus(
            other.sample.reclassed(codes_in(self.tally.labels, other.tally.labels))
        )
        self.rows_read += other.rows_read
        self.unlabelled += other.unlabelled
        self.pruned_features += other.pruned_features
        self._stay_within_memory()

    def _stay_within_memory(self) -> None:
        """Adding two tallies needs room for three, and pruning far down makes it rare."""
        if self.max_memory is None or sum(tally.nbytes for tally in self._stack) <= self.max_memory / 3:
            return
        least, before = 2, self.tally.features
        while self.tally.nbytes > self.max_memory / 6 and least <= 2 * self.tally.class_rows.sum():
            self._stack = [pruning.pruned(self.tally, least)]
            least *= 2
        self.pruned_features += before - self.tally.features

    def finish(self) -> Model:
        tally, codes = self.tally.tidied()
        self._stack, self.sample = [tally], self.sample.reclassed(codes)
        self._numbers = replace(self._numbers, codes=codes[self._numbers.codes].clip(0))
        self._check(tally)
        model = Model(self.settings, self.threads)
        model.tally = tally
        if self.settings.fits_weights:
            model.weights = tuning.refitted(
                self.sample.sketch, tally, self.settings, self.sample, self.threads
            )
        else:
            model.weights = Weights(
                sketch=self.sample.sketch, influence=np.zeros(len(self.sample.sketch.table))
            )
        self.model = model.copy()
        return model

    def _check(self, tally: Tally) -> None:
        if not tally.labels:
            cause = (
                "none has a label" if self.unlabelled else "there are no rows, or all sample weights are zero"
            )
            raise InputError(f"There is nothing to learn: {cause}.")
        if len(tally.labels) == 1:
            raise InputError(
                f"The data has only one class, {quoted(tally.labels[0])}: a second class is missing."
            )
        if len(tally.labels) > max(0.8 * self.rows_read, 20):
            raise InputError(
                f"Unknown label type: the labels are nearly all distinct ({len(tally.labels):,} classes in "
                f"{self.rows_read:,} rows), as an identifier or a continuous measurement is. Is this the right column?"
            )
        if not tally.columns:
            raise InputError(
                "There is no column to learn from: the data has only labels and ignored columns."
            )
        check_priors(self.settings.priors, sorted(tally.labels))

    @cached_property
    def _held_out(self) -> held_out.Distinct | None:
        if self.model is None or not len(self.sample.sketch.table):
            return None
        rows = tuning.distinct_rows(self.model.scorer, self.sample.sketch, self.sample)[0]
        return rows if rows.worth.sum() >= tuning.FEWEST_ROWS else None

    @cached_property
    def expected_accuracy(self) -> float | None:
        """After `finish`: the accuracy on training rows that are left out in turn, if there are enough."""
        assert self.model is not None
        return None if self._held_out is None else held_out.accuracy(self.model.scorer, self._held_out)

    @cached_property
    def notes(self) -> list[str]:
        """After `finish`: what a user should hear about the columns."""
        assert self.model is not None
        scorer = self.model.scorer
        found = []
        for name, cells, rows in self._numbers.batch.given(scorer.likelihoods):
            found += scorer.likelihoods[name].notes(cells, self._numbers.codes[rows])
        if len(scorer.likelihoods) > 1 and self._held_out is not None:
            found += notes.leaks(scorer, self._held_out)
        return found


def fit(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    weights: Any = None,
    ids: Any = None,
    threads: int | None = -1,
) -> Model:
    training = Training(settings, threads)
    training.add(X, y, weights, ids)
    return training.finish()
