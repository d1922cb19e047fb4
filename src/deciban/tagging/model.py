"""The model of several labels a row. It is a `Model` whose classes are a total and the tags."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.inputs import as_one_row
from deciban.data.labels import check_one_type
from deciban.display import quoted
from deciban.errors import InputError
from deciban.model import Budget, Learnt, Model, Trainer
from deciban.origin import Origin
from deciban.schema.settings import Settings
from deciban.scoring.decisions import Costs, Threshold
from deciban.scoring.weights import FEWEST_ROWS, Weights
from deciban.statistics.tally import Tally
from deciban.tagging import decisions
from deciban.tagging.decisions import TagDecisions, TagExplanation
from deciban.tagging.inspection import TagInspecting
from deciban.tagging.labels import ClassSets, Form, name_tag, read_tags
from deciban.tagging.scorer import to_probabilities
from deciban.tagging.trainer import TagTrainer, expand_learnt, look_up_sets, number_sets
from deciban.tagging.tuning import Drawn, Fitted, Tuner
from deciban.tagging.weights import TagWeights
from deciban.training import examples, row_ids, times, updates
from deciban.training.sample import Sample


def make_model(settings: Settings, threads: int | None = -1) -> Model:
    """An empty model, of tags or of one label a row."""
    return (TagModel if settings.tags else Model)(settings, threads)


def suit_settings(settings: Settings) -> Settings:
    """The settings as a model of tags keeps them."""
    if settings.shifts_priors or not settings.smoothing:
        raise InputError("A model of tags takes no priors or class weights, and needs an alpha above 0.")
    return replace(settings, tags=True, interactions=False, characters=False)


def _refusing(what: str) -> Callable[..., Any]:
    return lambda model, *_, **__: model.require_one_label(what)


class TagModel(TagInspecting):
    """Arrays are [rows, tags], with the tags in sorted order."""

    def __init__(self, settings: Settings, threads: int | None = -1) -> None:
        super().__init__(suit_settings(settings), threads)
        #: None until it has been given some tags.
        self.form: Form | None = None

    # All that weighs one class against another goes through `scorer`, and so is refused.
    scorer = property(_refusing("This"))
    relabel = _refusing("Relabelling")
    drop_class = _refusing("Dropping a class")
    heat_map = _refusing("A heat map")
    reasons = _refusing("Giving reasons for many rows")
    suggest = _refusing("Suggesting rows")
    guess = _refusing("Learning from unlabelled rows")
    pruned = _refusing("Pruning")
    textbook = _refusing("The textbook's answer")

    def labels_of(self, ids: Any) -> list[Any]:
        sets, tags = ClassSets(), [None, *map(name_tag, self.tally.labels[1:])]
        numbers = look_up_sets([self.tally], examples.parse_ids(ids).hashes(), sets)
        return [None if at < 0 else {tags[code] for code in sets.sets[at][1:]} for at in numbers.tolist()]

    # Answers

    def log_odds(self, X: Any) -> Floats:
        scorer = self.tag_scorer
        return scorer.score(scorer.base.batch(X)).logs.take(scorer.order, axis=1)

    def proba(self, X: Any) -> Floats:
        return to_probabilities(self.log_odds(X))

    def decide(  # type: ignore[override]
        self,
        X: Any,
        threshold: Threshold = None,
        costs: Costs = None,
        top: int | None = None,
        min_familiarity: float | None = None,
    ) -> TagDecisions:
        if costs is not None or min_familiarity:
            self.require_one_label("A table of costs" if costs is not None else "Familiarity")
        scorer = self.tag_scorer
        return decisions.decide(scorer, scorer.base.batch(X), threshold, top)

    def explain(self, row: Any, against: Any = None, label: Any = None) -> TagExplanation:
        """Why the tag `label`, by default the likeliest, has its probability."""
        if against is not None:
            self.require_one_label("Comparing two classes")
        base = self.tag_scorer.base
        return decisions.explain(self.tag_scorer, base.batch(as_one_row(row, base.schema.is_tabular)), label)

    # Changes in place

    @property
    def _fitted(self) -> Fitted:
        return Fitted(self.weights, self.tag_weights)

    @property
    def _tuner(self) -> Tuner:
        return Tuner(self.tally, self.settings, self.threads)

    def set_smoothing(self, alpha: float | None, priors: Any) -> None:
        suit_settings(replace(self.settings, alpha=alpha, priors=priors))
        super().set_smoothing(alpha, priors)

    def trainer(self, max_memory: float | Budget | None = None, tuning: bool = False) -> TagTrainer:
        budget = max_memory if isinstance(max_memory, Budget) else Budget(max_memory)
        limit = Weights().sketch.limit if tuning else self.weights.sketch.limit
        return TagTrainer(self.counted, self.schema, self.threads, budget, limit, tuning, form=self.form)

    def _plan_estimate(self, get_sample: Callable[[], Sample]) -> None:
        """Plain mode keeps no sample, and so has no estimate."""

    def _take_rows(self, trainer: Trainer) -> tuple[Learnt, Callable[[], Sample]]:
        assert isinstance(trainer, TagTrainer)
        check_one_type(map(name_tag, self.tally.labels[1:2] + trainer.labels[1:2]))
        earlier, fitted = self.counted, self._fitted
        gone = [times.weigh_now(rows, earlier.clock) for rows, _ in trainer.moved_out]
        before = self.rows - sum(float(rows.amounts[rows.codes == 0].sum()) for rows in gone)
        try:
            for moved in () if self.settings.plain else trainer.moved_out:
                self._unweigh(moved)
            learnt, get_sample = super()._take_rows(trainer)
        except InputError:
            self.weights, self.tag_weights = fitted
            raise
        self.form = self.form.join(trainer.form) if self.form and trainer.form else self.form or trainer.form
        if not self.settings.plain:
            drawn = Drawn(get_sample(), trainer.sets, trainer.labels)
            before = times.count_fresh_rows(before, self.rows, times.find_share(earlier, self.counted))
            self.weights, self.tag_weights = self._tuner.learn(self._fitted, drawn, before)
        return learnt, get_sample

    def train(self, trainer: Trainer, distinct_labels: bool = False) -> Learnt:
        counted = trainer.counts.total()
        if not counted.class_rows[1:].any():
            cause = (
                "no row has a tag"
                if counted.class_rows.any()
                else "there are no rows, or all weights are zero"
            )
            raise InputError(f"There is nothing to learn: {cause}.")
        if not counted.columns:
            raise InputError("There is no column to learn from: the data has only tags and ignored columns.")
        learnt = self._take_rows(trainer)[0]
        self.origin = Origin(trained=True)
        return learnt._replace(notes=learnt.notes + trainer.check_labels(distinct_labels))

    def _unweigh(self, learnt: row_ids.Learnt) -> None:
        """Take rows out of the weights. Each stands once for each of its classes, beginning with the total."""
        sets, rows = ClassSets(), times.weigh_now(learnt.rows, self.counted.clock)
        firsts = np.flatnonzero(rows.codes == 0)
        numbers = [sets.number(tuple(codes.tolist())) for codes in np.split(rows.codes, firsts[1:])]
        once = replace(rows.take(firsts), codes=np.array(numbers, np.int32))
        drawn = Drawn(Sample.of(once, self.schema, self.weights.sketch.limit), sets, self.tally.labels)
        self.weights, self.tag_weights = self._tuner.forget(self._fitted, drawn)

    def forget(self, X: Any, y: Any, weights: Any = None, ids: Any = None, reweigh: bool = True) -> int:
        sets, tally = ClassSets(), self._state.tally
        coded = number_sets(read_tags(y, self.form), tally.labels, sets, must_exist=True)[0]
        if not len(rows := examples.parse_learnt(self.schema, tally.labels, X, coded, weights, ids)):
            return 0
        if not tally.labels:
            raise InputError("The model has learnt nothing yet, so it has nothing to forget.")
        if rows.ids is not None:
            known = look_up_sets([tally], rows.ids.hashes(), sets)
            if (wrong := (known >= 0) & (known != rows.codes)).any():
                name = quoted(rows.ids.strings[int(wrong.argmax())])
                raise InputError(f"The id {name} was learnt with other tags. Nothing was changed.")
        recalled = row_ids.recall(tally, replace(rows, codes=0 * rows.codes), self.schema)
        learnt = expand_learnt(recalled._replace(rows=replace(recalled.rows, codes=rows.codes)), sets)
        left = updates.subtract(self._state, learnt, self.settings, self.threads, reweigh).tally
        _check_total(left)
        if not self.settings.plain:
            self._unweigh(learnt)
        self._become(updates.State(left, self.weights).tidy(tally))
        if not self.settings.plain:
            self.weights, self.tag_weights = self._tuner.review(self._fitted)
        self.origin = self.origin.teach()
        return len(rows)

    def retune(self, trainer: Trainer) -> None:
        assert isinstance(trainer, TagTrainer)
        _, get_sample = updates.tune(self._state, trainer, self.settings, self.threads)
        drawn = Drawn(get_sample(), trainer.sets, trainer.labels)
        if self.settings.plain or not trainer.rows_read:
            return
        if trainer.rows_read < min(FEWEST_ROWS, len(self.weights.sketch.table) / 10):
            raise InputError(
                "These rows are too few to fit the weights on. Tune on all the rows, or on some picked at random. "
                "Nothing was changed."
            )
        fresh = Weights(sketch=self.weights.sketch, influence=0 * self.weights.influence)
        self.weights, self.tag_weights = self._tuner.fit(Fitted(fresh, TagWeights()), drawn, 0)

    def merged(self, *others: Model) -> Model:
        model = super().merged(*others)
        parts = [self, *(other for other in others if isinstance(other, TagModel))]
        assert isinstance(model, TagModel)
        check_one_type(map(name_tag, model.tally.labels[1:]))
        for form in filter(None, (part.form for part in parts)):
            model.form = model.form.join(form) if model.form else form
        if not self.settings.plain:
            shares = [
                (
                    Fitted(part._state.fade(model.counted).hide_codes(model.tally), part.tag_weights),
                    part.rows * times.find_share(part.counted, model.counted),
                )
                for part in parts
            ]
            model.weights, model.tag_weights = model._tuner.merge(shares)
        return model


def _check_total(tally: Tally) -> None:
    """A row that is forgotten without one of its tags would leave that tag with counts that the total lacks."""
    tables = [tally.rows.table]
    tables += [
        c.recent if len(c.touched) else c.whole() for c in tally.list_counts() if len(c.touched) or c.resident
    ]
    for table in tables:
        totals = table.by_feature(table.values[:, 0] * (table.classes == 0))
        if (table.by_feature(table.values[:, 0], np.maximum) > totals * (1 + 1e-9) + tally.slack).any():
            raise InputError(
                "These rows were learnt with more tags than are given here. Nothing was changed."
            )
