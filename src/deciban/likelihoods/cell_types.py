"""In a column that mixes numbers, dates and strings, the evidence of which of them a cell is.

The column's other likelihoods each take one sort of cell, so P(cell | c) = P(sort | c) P(cell | sort, c).
"""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from deciban.data.cells import DATE, MISSING, NUMBER, PROSE, STRING_TYPES, Cells
from deciban.data.mixed import Mixed
from deciban.likelihoods.base import Likelihood, Score, Supplement
from deciban.likelihoods.categorical import Categorical, TunedCategorical
from deciban.likelihoods.description import Description
from deciban.likelihoods.registry import register_supplement
from deciban.statistics.counts import Counts

_NAMES = ("(a number)", "(a date)", "(a string)")
_SORTS = np.full(PROSE + 1, 2)
_SORTS[[NUMBER, DATE, MISSING]] = 0, 1, len(_NAMES)


@register_supplement
class CellTypes(Supplement, Categorical):
    name = "types"

    @classmethod
    def supplement(cls, main: Likelihood) -> Self | None:
        if not (main.is_mixed and main.gap_types):
            return None
        table = main.statistics["cells"].table
        table = table.take(~np.isin(table.keys, main.gap_types))
        keys = Mixed.of_values(_NAMES, np.empty(0, np.int64)).keys[_SORTS[table.keys]]
        values = Counts.of(table.rekeyed(keys, table.classes))
        own = tuple({NUMBER, DATE, *STRING_TYPES} - set(main.gap_types))
        sort = cls if main.settings.plain else TunedCellTypes
        found = sort.beside(main, "category")
        return replace(found, statistics={"cells": main.statistics["cells"], "values": values}, own_types=own)  # type: ignore[return-value]

    def select(self, cells: Cells) -> Mixed:
        return Mixed.of_values(_NAMES, _SORTS[cells.types()])

    def tabulate(self, score: Score) -> list[Description]:
        return [self.tabulate_names("type", _NAMES, score)]


class TunedCellTypes(CellTypes, TunedCategorical):
    """The same in the default mode."""
