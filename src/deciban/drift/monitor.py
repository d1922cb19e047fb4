"""Takes rows a batch at a time, in bounded memory, and then says what has shifted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import NO_KEYS, Floats, Mask, distinct
from deciban.data.batch import Batch
from deciban.data.inputs import as_input
from deciban.data.streams import batches
from deciban.display import listed, plural, quoted
from deciban.drift.columns import ColumnWatch
from deciban.drift.judge import Judge
from deciban.drift.result import Change, ColumnDrift, Drift
from deciban.drift.traits import Test, Traits
from deciban.errors import InputError
from deciban.model import Model
from deciban.schema import names
from deciban.schema.matching import Schema
from deciban.schema.settings import is_between
from deciban.schema.spec import ColumnSpec, Seen
from deciban.scoring.decisions import MIN_FAMILIARITY, NO_EVIDENCE
from deciban.scoring.scorer import refusing_long_texts
from deciban.statistics.sketch import NO_LIMIT
from deciban.statistics.tally import Tally

#: Cohen's small effect: from 50% of the rows to 60%, from 5% to 10%, or from none to 1%.
MIN_SHIFT = 0.2
#: The chance of any false alarm, which all the tests share.
RISK = 0.05
#: Rows times classes that are scored at once, and that are kept as a sample, and the fewest rows to keep.
MOST_PROBABILITIES, FEWEST_KEPT = 2_000_000, 1000
#: Distinct rows are counted up to the first. Fewer than the second may be no sample that was repeated, but a fault.
MOST_DISTINCT, FEWEST_DISTINCT = 100_000, 30
#: So many new words or values are listed, if they are in this share of the rows, and in more than one.
NEW_LISTED, LEAST_NEW = 8, 0.002


class Classes(NamedTuple):
    """The shares of the classes, in sorted order, and what to say of them."""

    before: Floats
    now: Floats
    shifted: bool
    notes: list[str]


class Monitor:
    """`Classifier.drift`, for rows that come a batch at a time: `add` each, and then ask for the `result`."""

    def __init__(self, model: Model, ignore: Iterable[str] = (), min_shift: float = MIN_SHIFT) -> None:
        if not is_between(min_shift, 1e-9, np.pi):
            raise InputError(f"min_shift must be above 0 and at most 3.14; got {quoted(min_shift)}.")
        # A user's priors and class weights say nothing of these rows.
        self._model = model = model.copy()
        model.set_smoothing(model.settings.alpha, None)
        model.settings = replace(model.settings, class_weight=None)
        self._tally = self._pick_counts()
        self._schema, self._min_shift, self._unit = model.schema, min_shift, _find_unit(model, self._tally)
        ignore = [ignore] if isinstance(ignore, str) else [*map(str, ignore)]
        ignored = names.match(ignore, dict.fromkeys(self._schema.specs))
        if strangers := [name for name in ignore if name not in ignored.values()]:
            raise InputError(
                f"ignore names {listed(strangers)}, but the columns are {listed(self._schema.specs)}."
            )
        self._watches = [
            ColumnWatch(self._tally, n, self._unit) for n in self._schema.used if n not in ignored
        ]
        self._rows, self._unfamiliar, self._hashes = 0, 0, NO_KEYS
        self._refusals: dict[str, str] = {}
        #: The probabilities of the rows that drew the lowest random numbers, and those numbers.
        self._sample, self._draws = np.empty((0, len(model.classes))), np.empty(0)
        self._random = np.random.default_rng(0)

    def _pick_counts(self) -> Tally:
        return self._model.scorer.tally

    def add(self, X: Any) -> None:
        batch = self._parse(as_input(X, self._schema.is_tabular))
        with refusing_long_texts():
            for watch in self._watches:
                if batch.size and (given := batch.given(watch.name)):
                    watch.add(given[0])
        if len(self._hashes) < MOST_DISTINCT:
            self._hashes = distinct(np.append(self._hashes, batch.hashes(self._schema.used)))
        step = max(MOST_PROBABILITIES // self._sample.shape[1], 1)
        for rows in np.split(np.arange(batch.size), range(step, batch.size, step)) if batch.size else ():
            probabilities, is_unfamiliar = self._answer(batch if batch.size <= step else batch.take(rows))
            self._unfamiliar += int(is_unfamiliar.sum())
            self._keep(probabilities, max(step, FEWEST_KEPT))
        self._rows += batch.size

    def compare(self, X: Any) -> Drift:
        """The result for some rows, or for a stream of them."""
        for rows in batches(X):
            self.add(rows)
        return self.result()

    def _parse(self, X: Any) -> Batch:
        """As for predicting. But cells that would be refused, such as words for numbers, are the very thing to find."""
        try:
            return self._schema.parse_to_score(X)
        except InputError:
            schema = self._schema
        for name in schema.used:
            try:
                replace(schema, kinds={name: schema.kinds[name]}).parse_to_score(X)
            except InputError as error:
                self._refusals.setdefault(name, str(error))
                schema = _loosen(schema, name)
        return schema.parse_to_score(X)

    def _answer(self, batch: Batch) -> tuple[Floats, Mask]:
        """The probabilities of the rows that have any, and which rows are unfamiliar."""
        decisions = self._model.decide_parsed(batch)
        ranks = decisions.familiarity
        is_unfamiliar = decisions.statuses == NO_EVIDENCE if ranks is None else ranks < MIN_FAMILIARITY
        return decisions.probabilities[decisions.best >= 0], is_unfamiliar

    def _keep(self, probabilities: Floats, limit: int) -> None:
        draws = np.append(self._draws, self._random.random(len(probabilities)))
        kept = np.argpartition(draws, limit)[:limit] if len(draws) > limit else slice(None)
        self._sample, self._draws = np.vstack([self._sample, probabilities])[kept], draws[kept]

    def _count_copies(self) -> float:
        """How many times each row stands. Where training rows repeat too, that is by chance, and no copy."""
        model = self._model
        if len(self._hashes) >= MOST_DISTINCT or not len(model.weights.sketch.table):
            return 1.0
        unique = max(1 - model.share_repeated(), 1e-9)
        return max(self._rows / max(len(self._hashes) / unique, FEWEST_DISTINCT), 1.0)

    def result(self) -> Drift:
        if not self._rows:
            raise InputError("There are no rows to compare with the model.")
        model, traits = self._model, {watch.name: watch.list_traits(self._rows) for watch in self._watches}
        risk = RISK / (sum(map(len, traits.values())) + 2)
        test = Test(self._min_shift, risk, self._unit, self._count_copies())
        judge, classes = self._judge(test, traits)
        columns = {watch.name: self._describe(watch, judge) for watch in self._watches}
        has_familiarity = model.weights.reference.is_ready and model.settings.fits_weights
        notes = [f"'predict' would refuse some of these rows. {error}" for error in self._refusals.values()]
        if self._rows < FEWEST_DISTINCT:
            notes.append(f"In {plural(self._rows, 'row')}, only a very large shift can be told from chance.")
        return Drift(
            self._rows,
            dict(sorted(columns.items(), key=lambda item: -item[1].size)),
            self._unfamiliar / self._rows,
            MIN_FAMILIARITY if has_familiarity else None,
            has_familiarity and self._is_unfamiliar(test),
            dict(zip(model.classes, classes.now.tolist(), strict=True)),
            dict(zip(model.classes, classes.before.tolist(), strict=True)),
            classes.shifted,
            notes + classes.notes,
        )

    def _judge(self, test: Test, traits: Mapping[str, list[Traits]]) -> tuple[Judge, Classes]:
        model, rows, order = self._model, self._tally.class_rows, self._tally.order
        is_calibrated = (model.is_tuned and model.settings.fits_weights) or model.calibration is not None
        judge, doubt = Judge(test, traits, rows, self._sample[:, np.argsort(order)], is_calibrated), None
        if judge.shifted and len(judge.shifted) < len(traits):
            doubt = "are rough: they come from the columns that have not shifted"
        elif judge.shifted:
            doubt = "may be far off, since no column is as it was"
        elif not is_calibrated:
            doubt = "are rough, since the model's probabilities are not calibrated"
        notes = [f"The shares of the classes {doubt}."] if doubt else []
        return judge, Classes(rows[order] / rows.sum(), judge.shares[order], judge.classes_shifted, notes)

    def _is_unfamiliar(self, test: Test) -> bool:
        ranked = np.array([len(self._model.weights.reference.hashes) * self._unit])
        found = np.array([self._unfamiliar], float)
        trait = Traits([None], MIN_FAMILIARITY * ranked[None], ranked, found, self._rows, is_ceiling=True)
        return bool(test.measure(trait, np.ones(1))[0] >= test.least_size)

    def _describe(self, watch: ColumnWatch, judge: Judge) -> ColumnDrift:
        size, shifted = judge.sizes[watch.name], watch.name in judge.shifted
        changes = judge.list_changes(watch.name) if shifted else []
        means, profile = None, [change for change in changes if not change.at_most]
        if (numbers := watch.numbers) and numbers.found.any():
            means, ranges = numbers.means, numbers.list_ranges() if shifted else None
            if ranges and judge.measure_largest(numbers.list_traits(), judge.mix) >= self._min_shift:
                expected = ranges.expect(judge.mix)[0].tolist()
                profile = [*map(Change, map(str, ranges.names), expected, ranges.shares.tolist())]
        least = max(LEAST_NEW * self._rows, 2)
        new = {name: rows / self._rows for name, rows in watch.list_new(NEW_LISTED) if rows >= least}
        return ColumnDrift(shifted, watch.kind, size, changes, new, means, profile)


def _find_unit(model: Model, tally: Tally) -> float:
    """The weight of training rows that says as much as one independent row, given their copies and their weights."""
    # Most columns also count their cells without weights.
    counted = [
        [c.statistics[n] for n in ("figures", "strings") if n in c.statistics] for c in tally.columns.values()
    ]
    rows = max((sum(float(each.table.values[:, 0].sum()) for each in own) for own in counted), default=0)
    sketch = model.weights.sketch
    if not len(sketch.table):
        return float(tally.class_rows.sum() / rows) if rows and model.settings.half_life is None else 1.0
    weights = sketch.table.by_feature(sketch.table.values[:, 0])
    # Where most rows have an equal, that is by chance. So are the copies of the very few rows that are commonest.
    if 2 * len(weights) < rows * float(sketch.limit) / float(NO_LIMIT):
        return model.weights.copies
    if (weights % 1 == 0).all():
        weights = np.minimum(weights, np.quantile(weights, 0.995))
    return float(weights @ weights / weights.sum())  # Kish's formula


def _loosen(schema: Schema, name: str) -> Schema:
    """The schema with one column read as if nothing were known of it."""
    if schema.specs[name].role in ("counts", "vector"):
        return schema
    specs = {**schema.specs, name: ColumnSpec(name, missing=schema.specs[name].missing)}
    return replace(schema, specs=specs, seen={**schema.seen, name: Seen(1, 1, 1)})
