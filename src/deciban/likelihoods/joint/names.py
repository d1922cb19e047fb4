"""What people are shown for the slots of an axis: "30 to 40", "owns", "missing"."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.cells import Cells, Numbers
from deciban.data.mixed import select_figures
from deciban.kernels.joint.axes import spans
from deciban.statistics.column import Column
from deciban.statistics.joint.axes import ANY_DATE, GAP, Axis, key_strings


@dataclass(frozen=True, eq=False)
class SlotNames:
    axis: Axis
    column: Column

    @cached_property
    def _spans(self) -> Floats:
        """The lowest and the highest number of each slot's own step."""
        return np.sort(spans(self.axis.keys[: self.axis.numbers], *self.axis.grid), axis=1)

    @cached_property
    def _edges(self) -> list[str]:
        """Where one slot gives way to the next, in as few digits as keep the edges apart."""
        keys = spans(self.axis.keys[: self.axis.numbers], *self.axis.grid)[:, 0]
        edges = np.clip(keys[:-1] / 2 + keys[1:] / 2, self._spans[:-1, 1], self._spans[1:, 0]).tolist()
        for digits in range(6, 18):
            if len(set(spelt := [f"{edge + 0.0:.{digits}g}" for edge in edges])) == len(set(edges)):
                break
        return spelt

    @cached_property
    def _strings(self) -> dict[int, str]:
        found = {int(GAP): "missing", int(ANY_DATE): "a date"}
        if self.axis.strings and (names := self.column.statistics["values"].whole().names):
            found |= {int(key_strings(key)): names.of(key) or "" for key in names.keys}
        return found

    def describe(self, first: int, last: int) -> str:
        """One slot, or a run of the slots of numbers."""
        if first >= self.axis.numbers:
            return self._strings.get(int(self.axis.keys[first]), "(unnamed)")
        if not self.axis.grid[0] or self.axis.numbers == 1:
            low, high = self._spans[first, 0], self._spans[last, 1]
            return f"{low:.15g}" if low == high else f"{low:.15g} to {high:.15g}"
        if last == self.axis.numbers - 1:
            return f"{self._edges[first - 1]} or more" if first else "any"
        return f"{self._edges[first - 1]} to {self._edges[last]}" if first else f"under {self._edges[last]}"

    def describe_cell(self, cells: Cells, slot: int) -> str:
        """With the column's name, for a single cell that has this slot."""
        is_exact = slot < self.axis.numbers and not self.axis.grid[0]
        is_near = is_exact and select_figures(cells, Numbers).values[0] != self._spans[slot, 0]
        return f"{self.column.name} {'near ' * bool(is_near)}{self.describe(slot, slot)}"
