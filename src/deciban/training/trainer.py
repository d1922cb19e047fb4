"""The one trainer, behind fitting, learning and tuning. It takes any number of batches in one pass.

It counts the rows apart from the model, and keeps a sample of them. `Model.commit` then adds the counts and fits
the weights. So memory follows the model and not the data, and a file is locked only for that last step.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from deciban.data.arrays import Floats, Keys
from deciban.data.batch import Batch, Examples
from deciban.data.cells import Texts
from deciban.data.labels import codes_in
from deciban.encoders.encoder import Encoder
from deciban.errors import InputError
from deciban.kernels.strings import mixed
from deciban.schema.matching import Schema
from deciban.schema.notes import Notes
from deciban.statistics.clock import Clock
from deciban.statistics.codes import CodeSketch
from deciban.statistics.column import Column
from deciban.statistics.kinds import kind_of
from deciban.statistics.sketch import NO_LIMIT, SAMPLE_ROWS
from deciban.statistics.tally import Tally
from deciban.training import examples, row_ids, times
from deciban.training.accumulator import Accumulator
from deciban.training.counting import count_joint, count_rows
from deciban.training.memory import Budget
from deciban.training.sample import Sample

#: Where there are no weights to fit, the accuracy is estimated on about so many rows and bytes of each batch.
GLIMPSE_ROWS, GLIMPSE_BYTES = 4000, 1 << 20
#: Until a column has so many codes, they wait for the end, when it is known whether any repeat.
PENDING_CODES = 100_000
#: A batch of so many rows shows by itself that a column is text, whose values need no spelling.
TELLING_ROWS = 1000
#: A number, a date or a code, rather than a name.
_NO_NAME = re.compile(r"[^\w]*\d[\d\W]*|(\D*\d){3}.*|\w?\d+", re.DOTALL)


def _list_sketches(tally: Tally) -> dict[str, CodeSketch]:
    return {name: c.statistics["codes"] for name, c in tally.columns.items() if "codes" in c.statistics}


class Trainer:
    """Rows for the model that has this tally and schema. Get one from `Model.trainer`."""

    def __init__(
        self,
        base: Tally,
        schema: Schema,
        threads: int | None,
        budget: Budget,
        sample_limit: np.uint64 = NO_LIMIT,
        tuning: bool = False,
    ) -> None:
        self.schema, self.settings, self.threads, self.budget = schema, schema.settings, threads, budget
        if budget.limit is not None and (encoder := Encoder.of(self.settings)):
            budget.set_aside(encoder.estimate_memory(), "the encoder")
        self._base, self._tuning, self._limit = base, tuning, sample_limit
        self.labels = base.labels
        self.counts = Accumulator(budget, threads)
        self.sample, self.notes = Sample(), Notes()
        # The columns whose codes the sample's hashes leave out.
        self._hidden = schema.withheld
        #: Whether the sample is drawn from all rows, as fitting weights or finding a leak needs.
        self.samples_all = self.settings.fits_weights
        #: Rows that the model has under another label, which are to be taken out of it first.
        self.moved_out: list[row_ids.Learnt] = []
        self.rows_read = self.unlabelled = self.moved = self.repeated = 0
        self._codes = _list_sketches(base)
        # At least the size of the sample's rows, which is not worth measuring for every batch.
        self._sampled = self._batches = 0
        self._glimpses: list[Examples] = []
        #: With a half-life: the time at which the sample has its weights, and the days that the rows are from.
        self._clock, self._began = base.clock, times.read_clock()
        self.days: Floats = np.empty(0)

    def __getstate__(self) -> dict[str, Any]:
        self.counts.total()
        return {**self.__dict__, "sample": self.sample.detach()}

    def add(
        self,
        X: Any,
        y: Any,
        weights: Any = None,
        ids: Any = None,
        day: int | None = None,
        complete: bool = False,
    ) -> None:
        """Count a batch. With `day`, in days since 1970, its features are marked as seen then.

        With `complete`, a frame must have every column that the model uses.
        """
        with self.budget.guarding(), self._placing_errors():
            if self._tuning:
                rows, unlabelled = examples.parse_learnt(self.schema, self.labels, X, y, weights), 0
                rows = times.weigh_now(rows, self._clock)
            else:
                batch, specs = self.schema.parse_to_learn(X := self.schema.align(X), self.notes, complete)
                when, order = self.schema.parse_times(X)
                rows, self.labels, unlabelled = examples.attach_labels(
                    batch, self.labels, y, weights, ids, when
                )
                self.schema = (
                    replace(self.schema, specs=specs, time_order=order) if len(rows) else self.schema
                )
                if self.settings.half_life is not None and len(rows):
                    rows = self._date(rows, when)
            runs = self.budget.runs(rows.batch, self.settings) if len(rows) else []
            for run in runs:
                self._count(rows.take(run) if len(runs) > 1 else rows, day)
        self.rows_read += len(rows) + unlabelled
        self.unlabelled += unlabelled

    def _date(self, rows: Examples, given: Floats | None) -> Examples:
        """With a time for each row. One that is known by its id needs none, and keeps the time that it has."""
        found = np.full(len(rows), np.nan if self.settings.time else self._began)
        found = found if rows.times is None else rows.times
        if rows.ids is not None and np.isnan(found).any():
            known = row_ids.look_up([*self.counts.tallies, self._base], rows.ids.hashes())
            found = np.where(np.isnan(found) & (known.codes >= 0), known.times, found)
        return replace(rows, times=times.check_times(found, given, self.settings))

    def _advance(self, clock: Clock | None) -> None:
        """Move the trainer's clock on, if this one is later."""
        if clock is not None:
            clock = clock.join(self._clock)
            self.sample, self._clock = self.sample.faded(clock.find_share(self._clock)), clock

    @contextmanager
    def _placing_errors(self) -> Iterator[None]:
        """An error numbers the rows of its own batch, so say where that starts."""
        try:
            yield
        except InputError as error:
            if self.rows_read:
                error.args = (f"In the batch after the first {self.rows_read:,} rows: {error}",)
            raise

    def _count(self, rows: Examples, day: int | None) -> None:
        if rows.ids is not None:
            rows = self._resolve_ids(rows)
        if len(rows):
            self._tally(rows, day)
            self._draw(rows)

    def _tally(self, rows: Examples, day: int | None) -> None:
        if rows.times is not None and self.settings.half_life is not None:
            self._advance(Clock.of(self.settings.half_life, rows.times, rows.amounts, self.schema.time_order))
            self.days = np.union1d(self.days, np.floor(rows.times))
        weighed = times.weigh_to_count(rows, self._clock)
        counted = count_rows(weighed, self.labels, self.schema.specs, self.settings, self.threads)
        counted = self._review(
            counted if rows.times is None else replace(counted, clock=self._clock), len(rows)
        )
        if self.settings.combines and not self._tuning:
            latest = self.counts.tallies[-1] if self.counts.tallies else self._base
            # A model that exists keeps the combinations that it has.
            share = 1.0 if self._base.labels else self.budget.share_of_combinations(len(self.labels))
            counted = count_joint(counted, weighed, latest, self.threads, share)
        if not self._tuning:
            # Without ids, rows are told apart after a prune by an entry each, for which a budget has no room.
            epoch = max(self._base.epoch, self.counts.epoch)
            keeps_late = self.budget.limit is None and epoch == self._base.epoch
            counted = row_ids.record(
                counted, rows, epoch if rows.ids is not None or keeps_late else 0, self.schema
            )
        self.counts.add(counted if day is None else counted.map_columns(lambda column: column.stamp(day)))

    def _draw(self, rows: Examples) -> None:
        if self.samples_all:
            rows = times.weigh_now(rows, self._clock)
            self._keep(
                Sample.of(rows, self._hashing, min(self._limit, self.sample.sketch.limit), self.threads)
            )
        elif self.settings.plain and (self._tuning or not self._base.labels):
            self._glimpse(rows)

    def _resolve_ids(self, rows: Examples) -> Examples:
        """The rows that are new or have moved. What a moved row added before is taken out."""
        assert rows.ids is not None
        keys = rows.ids.hashes()
        pending = self._look_up(self.counts.tallies, keys)
        known = pending.otherwise(self._look_up([self._base], keys))
        change = row_ids.plan(known, rows, self.schema)
        self.moved += len(change.moved)
        self.repeated += len(rows) - len(change.added)
        if self._codes and len(change.moved):
            # A row that moves is counted again, but its code has not repeated.
            again = self._as_counted(row_ids.Learnt(rows.take(change.moved))).rows
            gone = count_rows(again, self.labels, self.schema.specs, self.settings, 1)
            for name, own in _list_sketches(gone).items():
                self._codes[name] = self._codes.get(name, own).minus(own)
        is_pending = pending.codes[change.moved] >= 0
        if (~is_pending).any():
            self.moved_out.append(self._as_counted(known.as_learnt(rows, change.moved[~is_pending])))
        if is_pending.any():
            learnt = known.as_learnt(rows, change.moved[is_pending])
            self.sample = self.sample.minus(
                Sample.of(times.weigh_now(learnt.rows, self._clock), self._hashing)
            )
            learnt = self._as_counted(learnt)
            self.counts.tallies = [row_ids.subtract(self.counts.total(), learnt, self.settings, self.threads)]
        return rows.take(change.added)

    def _look_up(self, tallies: list[Tally], keys: Keys) -> row_ids.Entries:
        return row_ids.look_up(tallies, keys)

    def _as_counted(self, learnt: row_ids.Learnt) -> row_ids.Learnt:
        """A trainer of tags counts a row in several classes."""
        return learnt

    def _review(self, counted: Tally, rows: int) -> Tally:
        """Note what a batch has shown of its columns, and drop what the model will not keep, to save memory."""
        seen = {name: column.seen for name, column in counted.present.columns.items()}
        schema = self.schema.extend(seen)
        withheld, kinds = set(schema.withheld), dict(schema.kinds)

        def review(column: Column) -> Column:
            name, sketch = column.name, column.statistics.get("codes")
            if sketch is not None and not self._tuning:
                self._codes[name] = self._codes[name].plus(sketch) if name in self._codes else sketch
                withheld.discard(name)
                if self._codes[name].withholds:
                    withheld.add(name)
                    bare = column.drop_codes()
                    if name not in schema.withheld:
                        kinds[name] = kind_of(bare, False) or "identifier"
                    column = bare if schema.seen[name].words > PENDING_CODES else column
            is_most = 2 * seen[name].filled > schema.seen[name].filled
            if (is_most or name not in kinds) and counted.kinds.get(name) == "text" and name not in withheld:
                kinds[name] = "text"
            is_text = rows >= TELLING_ROWS and name not in counted.spelt and name not in self._base.spelt
            return column.hide_values(everywhere=True) if is_text else column

        counted = counted.map_columns(review)
        self.schema = replace(schema, withheld=frozenset(withheld), kinds=kinds)
        # While the sample holds every row, it can wait to see whether the codes repeat.
        if self._base.labels or self.rows_read + rows > SAMPLE_ROWS:
            self.sample = self._hide_codes(self.sample, self._hidden, self.schema.withheld)
            self._hidden = self.schema.withheld
        return counted

    @property
    def _hashing(self) -> Schema:
        return replace(self.schema, withheld=self._hidden)

    def _hide_codes(self, sample: Sample, hidden: frozenset[str], withheld: frozenset[str]) -> Sample:
        """A model keeps each sampled row's hash with its class, so that must not depend on a code that is dropped."""
        if withheld <= hidden or not len(sample.sketch.table):
            return sample
        return Sample.of(sample.rows(), replace(self.schema, withheld=withheld), sample.sketch.limit)

    def _keep(self, new: Sample) -> None:
        # The rows of a first batch are copied only if a second one comes.
        if self.sample.parts:
            sample = self.sample.detach() if len(self.sample.parts) == 1 else self.sample
            self.sample = sample.plus(new.detach())
        else:
            self.sample = self.sample.plus(new)
        self._sampled += new.nbytes
        if self._sampled > 1.5 * self.budget.for_sample:
            self.sample = self.sample.shrink(self.budget.for_sample).detach()
            self._sampled = self.sample.nbytes

    def _glimpse(self, rows: Examples) -> None:
        """Keep some rows of ever fewer batches. Texts that start alike come together, as copies must."""
        self._batches += 1
        if self._batches % (1 << max(self._batches.bit_length() - 3, 0)):
            return
        if self._batches >= 8 and self._batches.bit_count() == 1:
            self._glimpses = self._glimpses[1::2]
        share = min(GLIMPSE_ROWS / len(rows), GLIMPSE_BYTES / rows.batch.work().sum())
        texts = [cells for cells in rows.batch.columns.values() if isinstance(cells, Texts)]
        if share < 1:
            keys = texts[0].strings.hash_starts(64) if texts else np.arange(len(rows), dtype=np.uint64)
            rows = rows.take(np.flatnonzero(mixed(keys, keys) <= share * 2.0**64))
        # Strings never change, so a few need no copy.
        is_safe = share >= 1 and len(texts) == len(rows.batch.columns)
        self._glimpses.append(rows if is_safe else replace(rows, batch=Batch.joined([rows.batch])))

    def check_labels(self, allowed: bool) -> list[str]:
        """The wrong column would give a class for each row. That is refused where the labels are plainly no names."""
        new, rows = self.labels[len(self._base.labels) :], self.rows_read
        if len(new) <= max(0.8 * rows, 20):
            return []
        counts = f"the labels are nearly all distinct ({len(new):,} classes in {rows:,} rows)"
        unnamed = sum(not isinstance(label, str) or bool(_NO_NAME.fullmatch(label[:100])) for label in new)
        if unnamed > 0.8 * len(new) and not allowed:
            raise InputError(
                f"Unknown label type: {counts}, as an identifier or a continuous measurement is. If this is the right "
                "column, train with --distinct-labels (in Python, distinct_labels=True)."
            )
        return [f"Most classes have one row: {counts}. Is this the right column?"]

    def absorb(self, other: Trainer) -> None:
        """Add all that another trainer of the same model has counted."""
        with self.budget.guarding():
            self.schema = replace(self.schema, specs={**other.schema.specs, **self.schema.specs})
            self.counts.add(self._review(other.counts.finish(), 0))
            self.labels = self.counts.total().labels
            self._advance(self.counts.total().clock)
            self.days = np.union1d(self.days, other.days)
            sample = other._plan_sample(other.sample, self.counts.total())()
            self._keep(self._hide_codes(sample, other._hidden, self._hidden))
        self.rows_read += other.rows_read
        self.unlabelled += other.unlabelled
        self.counts.pruned_features += other.counts.pruned_features
        for sentence in other.notes.sentences():
            self.notes.say(sentence)

    def plan_sample(self, tally: Tally) -> Callable[[], Sample]:
        """A function for as much of the sample as the budget allows, for a model with this tally and its classes."""
        return self._plan_sample(self._hide_codes(self.sample, self._hidden, self.schema.withheld), tally)

    def _fade(self, sample: Sample, tally: Tally) -> Sample:
        """With the weights that its rows have at a tally's time."""
        return sample.faded(tally.clock.find_share(self._clock)) if tally.clock else sample

    def _plan_sample(self, sample: Sample, tally: Tally) -> Callable[[], Sample]:
        glimpses, schema = self._glimpses, self.schema
        if self.budget.limit is not None or self._sampled > self.budget.for_sample:
            sample = sample.shrink(self.budget.for_sample, self.budget.rows_to_fit_on(tally, self.settings))
        sample = sample if self.settings.fits_weights else sample.detach()
        codes, clock = codes_in(tally.labels, self.labels), tally.clock
        sample = self._fade(sample, tally)
        return lambda: reduce(
            Sample.plus, (Sample.of(times.weigh_now(rows, clock), schema) for rows in glimpses), sample
        ).reclassed(codes)
