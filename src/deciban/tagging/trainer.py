"""The trainer for rows with several tags. A row's code is the number of its set of classes, until it is counted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Keys, distinct
from deciban.data.batch import Examples
from deciban.data.labels import Label, check_one_type
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.statistics.sketch import SAMPLE_ROWS
from deciban.statistics.tally import Tally
from deciban.tagging.labels import TOTAL, ClassSets, Form, TagLists, name_class, name_tag, read_tags
from deciban.training import row_ids
from deciban.training.examples import Coded
from deciban.training.sample import Sample
from deciban.training.trainer import Trainer


def number_sets(
    tags: TagLists, labels: tuple[Label, ...], sets: ClassSets, must_exist: bool
) -> tuple[Coded, tuple[Label, ...]]:
    """The number of each row's set, and a tally's `labels` with the classes of any new tags."""
    given = sorted(frozenset().union(*tags.sets))
    check_one_type([*map(name_tag, labels[1:2]), *given])
    codes = {label: code for code, label in enumerate(labels or (TOTAL,))}
    if must_exist and (strangers := [tag for tag in given if name_class(tag) not in codes]):
        raise InputError(
            f"The model has not learnt these rows: it has no tag {listed(strangers)}. Nothing was changed."
        )
    code_of = {tag: codes.setdefault(name_class(tag), len(codes)) for tag in given}
    numbers = [sets.number((0, *sorted(code_of[tag] for tag in own))) for own in tags.sets]
    return Coded(np.array(numbers, np.int32)[tags.which]), tuple(codes)


def look_up_sets(tallies: list[Tally], keys: Keys, sets: ClassSets) -> Codes:
    """The number of the set that each id was learnt with, or -1."""
    found: dict[int, list[int]] = {}
    for tally in tallies:
        cells = tally.ids.select(distinct(keys))
        for key, code in zip(cells.keys.tolist(), cells.classes.tolist(), strict=True):
            found.setdefault(key, []).append(code)
    numbers = {key: sets.number(tuple(codes)) for key, codes in found.items()}
    return np.array([numbers.get(key, -1) for key in keys.tolist()], np.int32)


class TagTrainer(Trainer):
    """Its counts have each row once for each class, and its sample has each row once, under its set."""

    def __init__(self, *arguments: Any, form: Form | None) -> None:
        super().__init__(*arguments)
        self.sets, self.form = ClassSets(), form

    def add(self, X: Any, y: Any, *more: Any, **named: Any) -> None:
        with self._placing_errors():
            tags = read_tags(y, self.form)
            if len(self.sets.sets) > 4 * SAMPLE_ROWS:
                self._drop_unused_sets()
            coded, self.labels = number_sets(tags, self.labels, self.sets, self._tuning)
        self.form = self.form.join(tags.form) if self.form else tags.form
        super().add(X, coded, *more, **named)

    def check_labels(self, allowed: bool) -> list[str]:
        new = self.labels[max(len(self._base.labels), 1) :]
        if len(new) <= max(0.8 * self.rows_read, 20) or allowed:
            return []
        return [
            f"There are {len(new):,} new tags in {self.rows_read:,} rows, such as {quoted(name_tag(new[0]))}. "
            "Is this the right column, and is each cell split into its tags?"
        ]

    def _drop_unused_sets(self) -> None:
        """With many tags nearly every row has a set of its own, and memory would follow the rows."""
        used, numbers = (
            np.unique(self.sample.sketch.table.classes),
            np.full(len(self.sets.sets), -1, np.int32),
        )
        numbers[used] = np.arange(len(used))
        self.sets, self.sample = ClassSets(self.sets.sets[at] for at in used), self.sample.reclassed(numbers)

    def _tally(self, rows: Examples, day: int | None) -> None:
        super()._tally(self.sets.expand(rows), day)

    def _draw(self, rows: Examples) -> None:
        self.samples_all = not self.settings.plain
        if self.samples_all:
            super()._draw(rows)

    def _look_up(self, tallies: list[Tally], keys: Keys) -> row_ids.Entries:
        return super()._look_up(tallies, keys)._replace(codes=look_up_sets(tallies, keys, self.sets))

    def _as_counted(self, learnt: row_ids.Learnt) -> row_ids.Learnt:
        return expand_learnt(learnt, self.sets)

    def plan_sample(self, tally: Tally) -> Callable[[], Sample]:
        sample = self._hide_codes(self.sample, self._hidden, self.schema.withheld)
        sample = self._fade(sample, tally)
        return lambda: sample.shrink(self.budget.for_sample)


def expand_learnt(learnt: row_ids.Learnt, sets: ClassSets) -> row_ids.Learnt:
    places, codes = sets.list_classes(learnt.rows.codes)
    stamps = None if learnt.stamps is None else learnt.stamps[places]
    return row_ids.Learnt(replace(learnt.rows.take(places), codes=codes), stamps)
