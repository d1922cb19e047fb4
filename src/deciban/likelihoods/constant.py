"""Text or counts that were the same in every row. Smoothing would turn the sizes of the classes into evidence."""

from __future__ import annotations

from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.likelihoods.base import Held, Likelihood, Scores, Working
from deciban.likelihoods.description import Description
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import VIEWS, Labelled


def is_constant(statistics: Statistics) -> bool:
    """Whether every row has held every feature, and as often in each class."""
    rows = statistics["texts"].by_class(0).sum()
    for name, view in statistics.items():
        if name in VIEWS:
            held, most = view.totals.table.values[:, 0].sum(), rows * view.features.sum()
            if held < most * (1 - 1e-13):
                return False
    words = statistics["words"].whole()
    times = words.values[:, 1] / words.values[:, 0]
    return bool((times >= words.by_cell(words.by_feature(times, np.maximum)) * (1 - 1e-13)).all())


class Constant(Likelihood):
    name = "constant"

    @classmethod
    def count(cls, cells: Any, rows: Labelled, settings: Settings, column: str) -> Statistics:
        return {}

    def score(self, cells: Any) -> Scores:
        return Scores(np.zeros((len(cells), self.classes)), np.zeros(len(cells), bool))

    def score_held_out(self, cells: Any, held: Held) -> Scores:
        return self.score(cells)

    def first_weights(self, fitting: bool) -> Floats:
        return np.zeros(1)

    def chance(self, cells: Any, codes: Codes) -> Floats:
        return np.ones(len(codes))

    def explain(self, cells: Any) -> Working:
        return Working([], [])

    def describe(self, weights: Floats) -> list[Description]:
        return []
