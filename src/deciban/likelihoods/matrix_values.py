"""What the values of a sparse matrix say in the default mode, beyond which of its cells are filled."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

from deciban.data.arrays import Floats
from deciban.data.cells import Cells, Matrix
from deciban.kernels.views.evidence import CHANNEL_NAMES
from deciban.likelihoods.base import Likelihood, Supplement, Working
from deciban.likelihoods.features.levels import describe_level, find_levels
from deciban.likelihoods.registry import register_supplement
from deciban.likelihoods.views import LEVELS, Views


@register_supplement
class MatrixValues(Supplement, Views):
    """Reads the levels of the cells as if they were words."""

    name = "values"
    channel_names = CHANNEL_NAMES

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        counts = main.statistics.get(LEVELS)
        if main.kind != "counts" or main.settings.plain or counts is None or not counts.features.any():
            return None
        return replace(
            cls.beside(main, "counts"), statistics={"words": counts, "texts": main.statistics["texts"]}
        )

    def select(self, cells: Cells) -> Matrix:
        assert isinstance(cells, Matrix)
        return find_levels(cells)

    def first_weights(self, fitting: bool) -> Floats:
        return super().first_weights(fitting)[: len(CHANNEL_NAMES)]

    def explain_weighted(self, cells: Matrix, weights: Floats) -> Working:
        terms = []
        for term in super().explain_weighted(cells, weights).terms:
            index, values = describe_level(int(term.feature))
            terms.append(replace(term, feature=f"{index}: {values}", view="values"))
        return Working(terms, [])
