"""The few keys by which a column enters a combination: ranges of its numbers, its strings, and the gap.

The keys depend on the values alone and not on their order. More values can only make the ranges coarser, so
counts by key stay additive. `deciban.kernels.joint.axes` has the rounding.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import NO_KEYS, Keys
from deciban.data.cells import DATE, MARK, PROSE, Cells, Dates, Numbers
from deciban.data.mixed import Mixed
from deciban.kernels.joint import axes as kernel
from deciban.kernels.joint.axes import OTHERS, UNKNOWN

__all__ = ["ANY_DATE", "GAP", "MOST_STRINGS", "UNKNOWN", "Axis", "Slots", "has_prose", "key_strings"]

Slots = NDArray[np.uint8]

#: The most steps in use on the even grid, which suits most numbers, and on the relative one, which suits a long tail.
MOST_STEPS = 32, 16
#: A column with more distinct strings than this takes part in no combination.
MOST_STRINGS = 64
#: Among numbers a mark such as NA is a gap, so here it always is. All dates are one value.
GAP, ANY_DATE = ~np.uint64(0), ~np.uint64(1)
_GAPS = np.array([GAP])


def key_strings(hashes: Keys) -> Keys:
    """The keys of strings, from those under which their column counts them."""
    return OTHERS | hashes >> np.uint64(14)


def _key_entries(cells: Cells) -> Keys:
    """The key of each entry of mixed cells, or else of each cell. Texts and counts have none, as a gap has none."""
    if isinstance(cells, Mixed):
        types = cells.entry_types
        others = np.where(cells.has_value & (types != MARK), key_strings(cells.keys), GAP)
        return np.where(types == DATE, ANY_DATE, kernel.keys_of(cells.figures, others))
    if isinstance(cells, Numbers) and not isinstance(cells, Dates):
        return kernel.keys_of(cells.values, _GAPS)
    return np.where(cells.missing(), GAP, ANY_DATE)


def has_prose(cells: Cells) -> bool:
    if isinstance(cells, Mixed):
        return PROSE in cells.entry_types and PROSE in cells.types()
    return not isinstance(cells, Numbers) and not cells.missing().all()


@dataclass(frozen=True, eq=False)
class Axis:
    """Keys in order, with those of numbers first. The place of a key is its slot."""

    keys: Keys = field(default_factory=lambda: NO_KEYS)
    #: How coarsely numbers are rounded, on the even grid and on the relative one.
    grid: tuple[int, int] = (0, 0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and (
            self is other or (self.grid == other.grid and np.array_equal(self.keys, other.keys))
        )

    @cached_property
    def numbers(self) -> int:
        """How many of the keys are those of numbers."""
        return int(self.keys.searchsorted(OTHERS))

    @cached_property
    def strings(self) -> int:
        return int(self.keys.searchsorted(ANY_DATE)) - self.numbers

    @cached_property
    def width(self) -> int:
        """About the number of keys. Unlike that, it does not fall when more rows make the numbers coarser."""
        return len(self.keys) - self.numbers + (MOST_STEPS[0] if self.grid[0] else self.numbers)

    def place(self, cells: Cells, nearest: bool = False) -> Slots:
        """The slot of each cell, or `UNKNOWN`. With `nearest`, a new number takes that of its neighbour."""
        slots = kernel.place(_key_entries(cells), self.keys, *self.grid, nearest)
        return slots.take(cells.which) if isinstance(cells, Mixed) else slots

    def find(self, keys: Keys) -> Slots:
        """The slots of another axis's keys, which are no coarser."""
        return kernel.place(keys, self.keys, *self.grid, False)

    def extend(self, cells: Cells) -> Axis:
        """With a key for each of these cells."""
        keys = _key_entries(cells)
        if isinstance(cells, Mixed):
            keys = keys[np.flatnonzero(np.bincount(cells.which))]
        if len(self.keys):
            keys = keys[self.find(keys) == UNKNOWN]
        return self.join(Axis(keys)) if len(keys) else self

    def join(self, other: Axis) -> Axis:
        if other == self:
            return self
        keys = np.sort(np.concatenate([self.keys, other.keys]))
        cut, grid = (
            keys.searchsorted(OTHERS),
            (max(self.grid[0], other.grid[0]), max(self.grid[1], other.grid[1])),
        )
        numbers, grid = kernel.coarsen(keys[:cut], grid, MOST_STEPS)
        return Axis(np.concatenate([numbers, np.unique(keys[cut:])]), grid)

    def take(self, slots: NDArray[np.bool_]) -> Axis:
        return (
            self
            if slots.all()
            else Axis(self.keys[slots], self.grid if slots[: self.numbers].any() else (0, 0))
        )

    def check(self) -> Axis:
        """Raises `ValueError` unless rows could have given this axis."""
        if not (
            self.keys.dtype == np.uint64
            and self.keys.ndim == 1
            and (self.keys[1:] > self.keys[:-1]).all()
            and all(0 <= step <= most for step, most in zip(self.grid, kernel.COARSEST, strict=True))
            and self.numbers <= sum(MOST_STEPS)
            and self.strings <= MOST_STRINGS
        ):
            raise ValueError("an impossible axis")
        return self
