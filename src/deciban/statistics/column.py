"""All that has been counted in one column.

Each cell is counted as what it is, so one column can have the statistics of numbers, of dates and of strings side
by side. Besides those of its likelihoods, a column has:

    cells      the weight of the cells of each type
    strings    the number and the bytes of the strings, whatever their weights
    figures    the number of the numbers and dates, whatever their weights
    codes      a `CodeSketch`
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats
from deciban.data.cells import CODE, DATE, MARK, MISSING, NUMBER, PROSE, STRING, STRING_TYPES
from deciban.display import quoted
from deciban.errors import InputError
from deciban.schema.spec import ColumnSpec, Seen
from deciban.statistics.base import Statistics
from deciban.statistics.clock import Scale
from deciban.statistics.counts import VIEWS, Counts, Sums
from deciban.statistics.table import ShortfallError

_OF_WORDS = (*VIEWS, "texts", "meaning")
_OF_STRINGS = (*_OF_WORDS, "values", "strings", "codes")
_UNWEIGHTED = ("strings", "figures")


@dataclass(frozen=True, eq=False)
class Column:
    spec: ColumnSpec
    statistics: Statistics = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.spec.name

    @cached_property
    def cells(self) -> list[float]:
        """The weight of the cells of each type."""
        table = self.statistics["cells"].table
        return np.bincount(table.keys.view(np.int64), table.values[:, 0], PROSE + 1).tolist()

    @cached_property
    def seen(self) -> Seen:
        cells, words = self.cells, self.cells[STRING] + self.cells[CODE] + self.cells[PROSE]
        figures = self.statistics["figures"].table.values.sum() if "figures" in self.statistics else 0
        return Seen(
            cells[NUMBER],
            cells[DATE],
            words,
            cells[MARK],
            float(figures),
            _Size(self.statistics.get("moments")),
        )

    @property
    def has_dropped_codes(self) -> bool:
        return "codes" in self.statistics and self.statistics["codes"].dropped

    @property
    def lacks_codes(self) -> bool:
        """Whether its codes are still being dropped, because they all differ."""
        return self.has_dropped_codes and self.statistics["codes"].withholds

    def tables(self) -> dict[str, Counts]:
        return {name: counts for name, counts in self.statistics.items() if isinstance(counts, Counts)}

    def _with(self, **statistics: Any) -> Column:
        return Column(self.spec, {**self.statistics, **statistics})

    def without(self, *names: str) -> Column:
        return Column(self.spec, {name: s for name, s in self.statistics.items() if name not in names})

    def _retype(self, types: dict[int, int]) -> Column:
        table, new = self.statistics["cells"].table, np.arange(PROSE + 1, dtype=np.uint64)
        new[list(types)] = list(types.values())
        return self._with(cells=Sums(table.rekeyed(new[table.keys], table.classes)))

    def _blank_marks(self) -> Column:
        """A column whose only strings are marks, as if those cells had been empty."""
        return self._retype({MARK: MISSING}).without(*_OF_STRINGS)

    def stamp(self, day: int) -> Column:
        """These new counts, marked as seen on `day`."""
        return self._with(**{name: counts.stamped(day) for name, counts in self.tables().items()})

    def judge_codes(self) -> Column:
        """Without its codes if they all differ. Once they are found to repeat, they are kept for good."""
        if (sketch := self.statistics.get("codes")) is None:
            return self
        return (
            self.drop_codes()
            if sketch.withholds
            else self._with(codes=replace(sketch, repeating=sketch.repeats))
        )

    def drop_codes(self) -> Column:
        values, sketch = self.statistics["values"], replace(self.statistics["codes"], dropped=True)
        if values.features[1]:
            values = Counts.of(values.whole().take(values.whole().keys % 2 == 0), values.epoch)
        return self._with(values=values, codes=sketch)

    def hide_values(self, everywhere: bool) -> Column:
        """Without the spelling of whole values: of all, or only of those that were added since it was loaded."""
        values = self.statistics.get("values")
        return self if values is None else self._with(values=values.unnamed(everywhere))

    def cast(self, role: str) -> Column | None:
        """The counts that the same cells would have given under a narrower role, if that can be told."""
        seen, cells, column = self.seen, self.cells, None
        if role == self.spec.role:
            return self
        if not seen.filled or role == "id":
            column = Column(self.spec, {"cells": self.statistics["cells"]})
            column = column._retype(dict.fromkeys((NUMBER, DATE, *STRING_TYPES), STRING))
        elif self.spec.role not in ("auto", "strings"):
            return None
        elif role in ("number", "date") and not (
            seen.words or (seen.dates if role == "number" else seen.numbers)
        ):
            column = self._blank_marks().without("figures")
        elif seen.numbers or seen.dates:
            return None
        elif role == "strings":
            column = self
        elif role == "text" and not cells[CODE]:
            column = self.without("values", "strings", "codes")._retype(dict.fromkeys(STRING_TYPES, STRING))
        elif role == "category" and not cells[PROSE] and not self.lacks_codes:
            values = self.statistics["values"]
            even = Counts.of(values.whole().made_even(), values.epoch)
            column = (
                self.without(*_OF_STRINGS)._with(values=even)._retype(dict.fromkeys(STRING_TYPES, STRING))
            )
        return column and Column(replace(self.spec, role=role), column.statistics)

    def minus(self, counted: Column, epoch: int) -> Column:
        """Without some cells that were counted in `epoch`."""
        try:
            return self._minus(counted, epoch)
        except ShortfallError:
            # Among numbers NA is a gap, so a row that was learnt with one may be forgotten with the other.
            if not self.seen.marks_are_gaps or counted.seen.words:
                raise
        return self._blank_marks()._minus(counted._blank_marks(), epoch)

    def _minus(self, counted: Column, epoch: int) -> Column:
        left = dict(self.statistics)
        for name, part in counted.statistics.items():
            if name in _UNWEIGHTED and name in left:
                # A row's weight may be forgotten bit by bit, and each bit counts as a row here.
                part = Sums(part.table.clip_to(left[name].table))
            elif name == "values" and self.has_dropped_codes:
                table = part.whole()
                part = Counts.of(table.clip_to(left[name].select(table.features), table.keys % 2 == 1))
            if name in left:
                left[name] = subtract(left[name], part, epoch)
        return Column(self.spec, left)

    def reclassed(self, codes: Codes) -> Column:
        return Column(
            self.spec, {name: statistic.reclassed(codes) for name, statistic in self.statistics.items()}
        )

    def scaled(self, by: Scale) -> Column:
        return self._with(**{n: s.scaled(by) for n, s in self.statistics.items() if n not in _UNWEIGHTED})

    def erase(self, counted: Column) -> Column:
        """Without the features of some cells, as far as it has them. Its other statistics stay."""
        left = {}
        for name in self.tables().keys() & counted.tables().keys():
            table, epoch = self.statistics[name].whole(), self.statistics[name].epoch
            left[name] = Counts.of(table.minus(counted.statistics[name].whole().clip_to(table)), epoch)
        return self._with(**left)

    def sum_again(self) -> Column:
        """With the totals of its counts worked out from their cells."""
        return self._with(**{name: Counts.of(c.whole(), c.epoch) for name, c in self.tables().items()})

    def drop_leftovers(self) -> Column:
        """Without what only cells that have since been forgotten had use for."""
        if (
            self.spec.role == "auto"
            and "strings" in self.statistics
            and not (self.seen.words or self.seen.marks)
        ):
            return self.without(*_OF_STRINGS)
        return self

    def exceeds(self, class_rows: Floats, slack: float = 0) -> bool:
        """Whether it has counts that rows of these weights cannot have given, by more than `slack`."""
        cells = self.statistics["cells"].by_class(len(class_rows))
        if (cells > class_rows * (1 + 1e-9) + slack).any():
            return True
        totals = [counts.totals.table for counts in self.tables().values() if not counts.epoch]
        return any(not cells[table.classes[table.values[:, 0] > slack]].all() for table in totals)


@dataclass(frozen=True)
class _Size:
    """The root mean square of a column's numbers, worked out only when it is asked for."""

    moments: Any

    def __call__(self) -> float:
        if self.moments is None:
            return 0.0
        size = math.hypot(self.moments.pooled.means[0, 0], self.moments.pooled.deviations[0, 0])
        return size if math.isfinite(size) else 0.0


def subtract(statistic: Any, counted: Any, epoch: int = 0) -> Any:
    """A statistic less what was counted into it in `epoch`, and has not been pruned since."""
    return statistic.minus(statistic.surviving(counted, epoch) if isinstance(statistic, Counts) else counted)


def align_columns(first: Column, second: Column) -> tuple[Column, Column]:
    """The same column of two tallies under one role, so that their statistics can be added."""
    shapes = {(side.spec.width, side.spec.sources) for side in (first, second) if side.spec.width}
    if len(shapes) > 1:
        what, other = (
            ("numbers", "") if first.spec.role == "vector" else ("counts", ", or counts from other columns")
        )
        raise InputError(
            f"Column {quoted(first.name)} holds {first.spec.width:,} {what} a row in one model, "
            f"and {second.spec.width:,} in the other{other}."
        )
    for role in (first.spec.role, second.spec.role)[:: 1 if first.seen.filled else -1]:
        ours, theirs = first.cast(role), second.cast(role)
        if ours is None or theirs is None:
            continue
        spec = first.spec.adopt(second.spec) if role == first.spec.role else second.spec.adopt(first.spec)
        return Column(spec, ours.statistics), theirs
    raise InputError(
        f"Column {quoted(first.name)} is read as '{first.spec.role}' in one model and '{second.spec.role}' in the "
        "other. Train both with the same likelihood named for it, or with it ignored."
    )
