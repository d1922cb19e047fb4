"""The one test for a shift. A trait is what a cell has or lacks, such as "under 30", "missing" or a word.

A trait has shifted if its share of the new rows is both far from its share of the training rows, and beyond chance:

    size       = |2 asin sqrt(found) - 2 asin sqrt(expected)|          Cohen's h
    surprise   = the log likelihood ratio of two shares against one    half of G

Chance gives a surprise over s with a probability of at most about 2 exp(-s), however few the rows. Size alone would
raise alarms on a few rows, and surprise alone on very many.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from deciban.data.arrays import Floats, Mask


def measure_size(expected: Floats, found: Floats) -> Floats:
    return 2 * np.abs(np.arcsin(np.sqrt(found)) - np.arcsin(np.sqrt(expected)))


def measure_surprise(expected: Floats, learnt: float, found: Floats, rows: float) -> Floats:
    """For shares of so many `learnt` rows and of so many new `rows`."""
    pooled = ((learnt * expected + rows * found) / (learnt + rows)).clip(1e-15, 1 - 1e-15)
    ours, theirs = (rel_entr(p, pooled) + rel_entr(1 - p, 1 - pooled) for p in (expected, found))
    return learnt * ours + rows * theirs


@dataclass(frozen=True, eq=False)
class Traits:
    """Some traits of one column, counted among the same cells: all of them, or only its numbers, say."""

    #: A trait without a name is tested, but not listed.
    names: Sequence[str | None]
    #: The training cells that have each trait, as [traits, classes], among so many cells of each class.
    counts: Floats
    totals: Floats
    #: The new cells that have each, among so many.
    found: Floats
    cells: float
    #: Whether only a rise is a shift.
    is_ceiling: bool = False
    #: Whether `counts` come from an inequality, and may be far above what training had.
    is_bound: bool = False
    #: Whether they all say much the same, as "over 30" and "over 31" do.
    overlap: bool = True
    #: The number of traits that these were picked from.
    candidates: int = 0
    #: A factor on their sizes.
    gain: Floats | float = 1.0

    @property
    def shares(self) -> Floats:
        return (self.found / self.cells).clip(0, 1)

    def expect(self, mix: Floats) -> tuple[Floats, float]:
        """The shares if each class's training rows were weighted by `mix`, and how many cells those rest on."""
        cells = max(float(self.totals @ mix), 1e-300)
        return (self.counts @ mix / cells).clip(0, 1), cells**2 / max(float(self.totals @ mix**2), 1e-300)


@dataclass(frozen=True)
class Test:
    """What it takes to have shifted."""

    least_size: float
    #: The chance of a false alarm that each set of traits is allowed.
    risk: float
    #: What one training row weighs with its copies, and how many times each new row stands.
    unit: float
    copies: float

    def measure(self, traits: Traits, mix: Floats) -> Floats:
        """The size of each trait's shift, or 0 if chance could give it."""
        expected, learnt = traits.expect(mix)
        if learnt < 1e-100:
            return np.zeros(len(expected))
        found = traits.shares
        surprise = measure_surprise(expected, learnt / self.unit, found, traits.cells / self.copies)
        is_real: Mask = surprise > np.log(2 * max(traits.candidates, len(found), 1) / self.risk)
        if traits.is_ceiling:
            is_real &= found > expected
        return np.where(is_real, np.minimum(traits.gain * measure_size(expected, found), np.pi), 0)
