"""Drift under a model of tags. Tags are no mixture, so the columns are compared with the total of all rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.data.batch import Batch
from deciban.drift.judge import Judge
from deciban.drift.monitor import MIN_SHIFT, Classes, Monitor
from deciban.drift.traits import Test, Traits
from deciban.model import Model
from deciban.statistics.tally import Tally
from deciban.tagging import decisions
from deciban.tagging.model import TagModel


def make_monitor(model: Model, ignore: Iterable[str] = (), min_shift: float = MIN_SHIFT) -> Monitor:
    """For a model of tags, or of one label a row."""
    return (TagMonitor if model.settings.tags else Monitor)(model, ignore, min_shift)


class TagMonitor(Monitor):
    _model: TagModel

    def _pick_counts(self) -> Tally:
        total = self._model.tag_scorer.base.tally
        codes = np.array([0] + [-1] * (len(total.labels) - 1), np.int32)
        return total.reclassed(codes, total.labels[:1])

    def _answer(self, batch: Batch) -> tuple[Floats, Mask]:
        found = decisions.decide(self._model.tag_scorer, batch, None, None)
        return found.probabilities, ~found.known

    def _judge(self, test: Test, traits: Mapping[str, list[Traits]]) -> tuple[Judge, Classes]:
        model, sample, rows = self._model, self._sample, self._tally.class_rows
        counts = np.array([*model.class_rows.values()], float)
        tags = Traits([None] * len(counts), counts[:, None], rows, sample.sum(axis=0), len(sample))
        has_moved = model.is_tuned and test.measure(tags, np.ones(1)).max() >= test.least_size
        note = "A tag's share is its mean probability, which understates a change."
        judge = Judge(test, traits, rows, np.empty((0, 1)), is_calibrated=False)
        return judge, Classes(counts / rows, tags.shares, bool(has_moved), [note])
