"""The counts of pairs and conjunctions of columns, all in one table."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.data.batch import Batch
from deciban.data.parallel import mapped
from deciban.kernels.joint import combinations as kernel
from deciban.statistics.base import Arrays
from deciban.statistics.clock import Scale
from deciban.statistics.counts import Counts, Labelled
from deciban.statistics.grids import runs
from deciban.statistics.joint.axes import UNKNOWN, Axis
from deciban.statistics.joint.plan import LONGEST, Combination, Plan
from deciban.statistics.table import BORN, ShortfallError, Table

#: A key is the number of what was counted, times 2^32, plus the cell.
_CELL_BITS = np.uint64(32)


@dataclass(frozen=True, eq=False)
class Combinations:
    """Immutable and additive. `deciban.kernels.joint.combinations` says how the table's keys are made."""

    plan: Plan = field(default_factory=Plan)
    table: Table = field(default_factory=Table.empty)

    @staticmethod
    def of(plan: Plan, batch: Batch, rows: Labelled, threads: int) -> Combinations:
        """The counts of rows that the plan has been extended for."""
        if not plan.axes:
            return Combinations(plan)
        slots, digits, size = plan.place(batch), plan.digits, len(plan.members)

        def count(run: slice) -> Table:
            return Table(
                *kernel.count(digits, run.start, run.stop, slots, rows.codes, rows.classes, rows.weights)
            )

        return Combinations(
            plan, Table.joined(mapped(count, runs(size, size * batch.size, 8 * threads), threads))
        )

    def find_cells(self, first: int, stop: int) -> slice:
        """Where the table has these of the plan's axes and combinations."""
        return slice(*self.table.keys.searchsorted(np.array([first, stop], np.uint64) << _CELL_BITS))

    def count_slots(self, classes: int) -> Floats:
        """The counts of each axis by itself, as [axes, slots, classes]."""
        axes, table, own = self.plan.axes, self.table, self.find_cells(0, len(self.plan.axes))
        counts = np.zeros(
            (len(axes), max((len(axis.keys) for axis in axes.values()), default=0) + 1, classes)
        )
        keys = table.keys[own]
        counts[keys >> _CELL_BITS, keys.astype(np.uint32), table.classes[own]] = table.values[own, 0]
        return counts

    @cached_property
    def slot_rows(self) -> Floats:
        """The weight of the rows in each slot, as [axes, slots]."""
        classes = self.table.classes[self.find_cells(0, len(self.plan.axes))]
        return self.count_slots(int(classes.max(initial=0)) + 1).sum(axis=2)

    @cached_property
    def twins(self) -> dict[str, str]:
        """For each column, the first of those that it only repeats under other names, or else itself."""
        plan, keys = self.plan, self.table.keys
        ends = keys.searchsorted(np.arange(len(plan.members) + 1, dtype=np.uint64) << _CELL_BITS)
        sizes, twins = np.diff(ends), {name: name for name in plan.axes}
        # Such a pair has no more cells than either of its columns.
        is_pair = (plan.members[:, 1] >= 0) & (plan.members[:, 2] < 0)
        for at in np.flatnonzero(
            is_pair & (sizes[plan.members[:, :2]] == sizes[:, None]).all(axis=1)
        ).tolist():
            first, second = sorted(plan.combinations[at - len(plan.axes)].columns)
            if (
                len(np.unique(keys[ends[at] : ends[at + 1]]))
                == len(plan.axes[first].keys)
                == len(plan.axes[second].keys)
            ):
                twins[second] = min(twins[second], first)
        return twins

    def _recode(self, plan: Plan, epoch: int) -> Table:
        """The table under a plan that is no finer, in a tally that has been pruned so often."""
        old, table = self.plan, self.table
        if old == plan or not len(table):
            return table
        numbers = {each.identity: at for at, each in enumerate(plan.combinations, len(plan.axes))}
        targets = np.array(
            [plan.places.get(name, -1) for name in old.axes]
            + [numbers.get(c.identity, -1) for c in old.combinations]
        )
        moves, meets = np.full((len(old.axes), 256), UNKNOWN, np.uint8), np.zeros(len(old.axes) + 1, bool)
        for at, (name, axis) in enumerate(old.axes.items()):
            if name in plan.axes:
                slots = plan.axes[name].find(axis.keys)
                moves[at, : len(slots) + 1] = *slots, len(plan.axes[name].keys)
                meets[at] = plan.axes[name].grid != axis.grid
        keys, kept = kernel.recode(table.keys, old.digits, plan.digits, targets, moves)
        table = replace(table, keys=keys) if kept.all() else replace(table, keys=keys).take(kept)
        result = table.rekeyed(table.keys, table.classes)
        if not epoch or not len(result):
            return result
        # A cell that was pruned may have met one that was not, so where cells meet, all count as new.
        lengths = [np.count_nonzero(side.members >= 0, axis=1) for side in (old, plan)]
        is_coarser = meets[old.members].any(axis=1) | (lengths[0] != lengths[1][targets])
        marks = np.zeros((len(result), 2), np.int32)
        marks[result.find(table.keys, table.classes), BORN] = table.mark(BORN)
        marks[np.isin(result.keys >> _CELL_BITS, targets[is_coarser]), BORN] = epoch
        return replace(result, marks=marks)

    def under(self, plan: Plan, epoch: int) -> Combinations:
        return self if plan is self.plan else Combinations(plan, self._recode(plan, epoch))

    def plus(self, other: Combinations, classes: int, epochs: tuple[int, int] = (0, 0)) -> Combinations:
        """The sum for two tallies, which were pruned so often and have so many classes together."""
        plan = self.plan.join(other.plan).limit(classes)
        return Combinations(plan, self._recode(plan, epochs[0]).plus(other._recode(plan, epochs[1]), epochs))

    def minus(self, counted: Combinations, pruned: int, epoch: int) -> Combinations:
        """Without rows that were counted under this plan in `epoch`. It has since been pruned up to `pruned`."""
        if counted.plan != self.plan:
            raise ShortfallError  # they have a value that no row had
        gone = counted.table
        if epoch < pruned:
            born = np.append(self.table.mark(BORN), np.int32(pruned))[
                self.table.find(gone.keys, gone.classes)
            ]
            gone = gone.take(born <= epoch)
        return Combinations(self.plan, self.table.minus(gone))

    def reclassed(self, codes: Codes) -> Combinations:
        return Combinations(self.plan, self.table.reclassed(codes))

    def scaled(self, by: Scale) -> Combinations:
        return Combinations(self.plan, self.table.scaled(by))

    def within(self, columns: Collection[str], epoch: int) -> Combinations:
        """Without a trace of any other column, or of a value that no row has any more."""
        if self.plan == Plan():
            return self
        used = zip(self.plan.axes.items(), self.slot_rows > 0, strict=True)
        axes = {name: axis.take(slots[: len(axis.keys)]) for (name, axis), slots in used}
        return self.under(self.plan.within(axes, columns), epoch)

    @cached_property
    def counts(self) -> Counts:
        """The cells that a prune may drop: all but those of the axes by themselves."""
        return Counts.of(self.table.take(self.find_cells(len(self.plan.axes), len(self.plan.members))))

    def pruned(self, kept_features: Mask) -> Combinations:
        """With only these features of `counts`."""
        kept = self.counts.whole().by_cell(kept_features)
        return Combinations(
            self.plan, self.table.take(np.append(np.ones(len(self.table) - len(kept), bool), kept))
        )

    def describe(self) -> dict[str, Any]:
        """The names in the plan, as JSON. `to_arrays` has the rest."""
        return {"axes": list(self.plan.axes), "closed": sorted(self.plan.closed)}

    def to_arrays(self) -> Arrays:
        """In the narrowest types that lose nothing, since these are most of the file of a table's model."""
        plan, table, axes = self.plan, self.table, self.plan.axes.values()
        most = int(min(table.values.max(initial=0), 2**32 - 1))
        whole = table.values.clip(max=most).astype(np.min_scalar_type(most))
        optional = {"residues": table.residues, "marks": table.marks}
        return {
            "keys": np.concatenate([Axis().keys, *(axis.keys for axis in axes)]),
            "axes": np.array([[len(axis.keys), *axis.grid] for axis in axes], np.int32).reshape(-1, 3),
            "members": plan.members[len(axes) :].astype(np.int16),
            "ranks": np.array([each.rank for each in plan.combinations], np.int16),
            "ends": table.keys.searchsorted(
                np.arange(1, len(plan.members) + 1, dtype=np.uint64) << _CELL_BITS
            ),
            "cells": table.keys.astype(np.uint32),
            "classes": table.classes.astype(np.min_scalar_type(table.classes.max(initial=0))),
            "values": whole if (whole == table.values).all() else table.values,
            **{name: array for name, array in optional.items() if array is not None},
        }

    @staticmethod
    def from_arrays(described: Mapping[str, Any], arrays: Arrays, classes: int) -> Combinations:
        """Raises `ValueError`, `TypeError` or `LookupError` if they cannot have come from `to_arrays`."""
        plan = _read_plan(described, arrays)
        if (sizes := np.diff(arrays["ends"], prepend=0)).sum() != len(arrays["cells"]):
            raise ValueError("impossible counts of combinations")
        numbers = np.repeat(np.arange(len(plan.members)), sizes)
        table = Table(
            numbers.view(np.uint64) << _CELL_BITS | arrays["cells"],
            arrays["classes"].astype(np.int32),
            arrays["values"].astype(np.float64),
            arrays.get("residues"),
            arrays.get("marks"),
        )
        _check_table(table, plan.digits.spaces[numbers], classes)
        return Combinations(plan, table)


def _read_plan(described: Mapping[str, Any], arrays: Arrays) -> Plan:
    names, sizes = [*map(str, described["axes"])], arrays["axes"].tolist()
    keys: list[Keys] = np.split(arrays["keys"], np.cumsum(arrays["axes"][:, 0]))[:-1]
    axes = {
        name: Axis(own, (size[1], size[2])).check()
        for name, own, size in zip(names, keys, sizes, strict=True)
    }
    groups = [tuple(names[at] for at in members if at >= 0) for members in arrays["members"].tolist()]
    if names != sorted(axes) or not all(2 <= len(group) == len(set(group)) <= LONGEST for group in groups):
        raise ValueError("impossible combinations")
    ranked = zip(groups, arrays["ranks"].tolist(), strict=True)
    combinations = tuple(Combination(len(group) > 2, rank, group) for group, rank in ranked)
    if len({each.identity for each in combinations}) < len(combinations):
        raise ValueError("impossible combinations")
    return Plan(axes, frozenset(map(str, described["closed"])), combinations)


def _check_table(table: Table, spaces: Positions, classes: int) -> None:
    keys, size = table.keys, len(table)
    if not (
        (table.classes.shape, table.values.shape) == ((size,), (size, 1))
        and (table.residues is None or (table.residues.shape == (size, 1) and table.residues.dtype == "f8"))
        and (table.marks is None or (table.marks.shape == (size, 2) and table.marks.dtype == "i4"))
        and (keys.astype(np.uint32) < spaces).all()
        and (table.classes.view(np.uint32) < classes).all()
        and ((table.values > 0) & (table.values < np.inf)).all()
        and (
            (keys[1:] > keys[:-1]) | ((keys[1:] == keys[:-1]) & (table.classes[1:] > table.classes[:-1]))
        ).all()
    ):
        raise ValueError("impossible counts of combinations")
