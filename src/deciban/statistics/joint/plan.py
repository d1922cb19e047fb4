"""Which columns are counted together.

Combinations are drawn by the hashes of the columns' names, so that shards of one table agree without talking. A
column that arrives later brings combinations of its own, and displaces none.

A combination counts every row that gives its first two columns. So one that two plans share is complete, and so is
one that only one has, if the other never met both of those columns. No other survives a merge.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Keys
from deciban.data.batch import Batch
from deciban.kernels import strings
from deciban.kernels.joint.combinations import Digits
from deciban.statistics.joint.axes import MOST_STRINGS, UNKNOWN, Axis, Slots, has_prose

#: The roles of the columns that take no part.
UNSUITED = ("id", "text", "counts", "vector")
#: At most so many columns take part.
MOST_COLUMNS = 64
#: The pairs and conjunctions that are drawn. Late columns may bring as many again.
PAIRS, CONJUNCTIONS = 256, 128
#: With more classes than this there are ever fewer of both, so that their cost stays the same.
FULL_CLASSES = 32
#: Conjunctions are drawn with so many columns in turn, and keep as many as give them at most so many cells.
LENGTHS, MOST_CELLS = (3, 5, 16), 1 << 16
LONGEST = max(LENGTHS)


class Combination(NamedTuple):
    """A pair, or a conjunction of three columns or more. `rank` is its place among those that were drawn with it."""

    is_conjunction: bool
    rank: int
    columns: tuple[str, ...]

    @property
    def identity(self) -> tuple[object, ...]:
        """What stays the same as a conjunction gets shorter, and whatever other columns there are."""
        return self.is_conjunction and self.rank + 1, *self.columns[:2]

    def cut(self, length: int) -> Combination | None:
        if length >= len(self.columns):
            return self
        return self._replace(columns=self.columns[:length]) if length > 2 else None


def hash_names(names: Sequence[str]) -> Keys:
    return strings.from_objects(names).hashes()


def rank_names(names: Collection[str]) -> list[str]:
    """In an order that favours no way of naming columns."""
    listed = sorted(names)
    return [listed[at] for at in np.argsort(hash_names(listed), kind="stable")]


def _draw(columns: Collection[str]) -> Iterator[Combination]:
    names = rank_names(columns)
    hashes = hash_names(names)
    first, second = np.triu_indices(len(names), 1)
    for rank, at in enumerate(np.argsort(strings.mixed(hashes[first], hashes[second]))[:PAIRS].tolist()):
        yield Combination(False, rank, (names[first[at]], names[second[at]]))
    for rank in range(min(CONJUNCTIONS, 2 * math.comb(len(names), 3))):
        order = np.argsort(strings.mixed(hashes, np.full(len(names), rank, np.uint64)))[
            : LENGTHS[rank % len(LENGTHS)]
        ]
        yield Combination(True, rank, tuple(names[at] for at in order.tolist()))


@dataclass(frozen=True)
class Plan:
    """In a table of counts, number i is the i-th axis by itself, and the combinations follow."""

    #: The columns that take part, in order of name, and the others that have been met.
    axes: Mapping[str, Axis] = field(default_factory=dict)
    closed: frozenset[str] = frozenset()
    combinations: tuple[Combination, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        return {"axes": self.axes, "closed": self.closed, "combinations": self.combinations}

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.axes)}

    @cached_property
    def members(self) -> Codes:
        """The axes of everything that is counted, padded with -1."""
        groups = [(name,) for name in self.axes] + [each.columns for each in self.combinations]
        members = np.full((len(groups), LONGEST), -1, np.int32)
        members[np.arange(LONGEST) < np.array([*map(len, groups)], int)[:, None]] = [
            self.places[name] for group in groups for name in group
        ]
        return members

    @cached_property
    def digits(self) -> Digits:
        return Digits(self.members, np.array([len(axis.keys) + 1 for axis in self.axes.values()], np.int32))

    def has_met(self, name: str) -> bool:
        return name in self.axes or name in self.closed

    def place(self, batch: Batch, nearest: bool = False) -> Slots:
        """The slots of some rows, as [axes, rows]."""
        slots = np.full((len(self.axes), batch.size), UNKNOWN, np.uint8)
        for at, (name, axis) in enumerate(self.axes.items()):
            if found := batch.given(name):
                slots[at, found[1]] = axis.place(found[0], nearest)
        return slots

    def extend(self, batch: Batch, unsuited: Collection[str]) -> Plan:
        """A plan under which these rows can be counted too. The `unsuited` columns take no part."""
        given = {
            name: found[0]
            for name in batch.columns
            if name not in self.closed and (found := batch.given(name))
        }
        axes, combinations = dict(self.axes), self.combinations
        if new := {name for name in given if name not in axes and name not in unsuited}:
            new = set(rank_names(new)[: max(MOST_COLUMNS - len(axes), 0)])
            axes |= dict.fromkeys(new, Axis())
            drawn = tuple(each for each in _draw(axes) if new.intersection(each.columns[:2]))
            combinations += drawn[: max(2 * (PAIRS + CONJUNCTIONS) - len(combinations), 0)]
        for name in given.keys() & axes.keys():
            if name in unsuited or has_prose(given[name]):
                del axes[name]
            else:
                axes[name] = axes[name].extend(given[name])
        closed = self.closed | (given.keys() - axes.keys())
        if axes == self.axes and closed == self.closed:
            return self
        return _settle(axes, closed, combinations)

    def limit(self, classes: int, share: float = 1.0) -> Plan:
        """With no more combinations than so many classes allow, and at most this share of a full draw."""
        if (share := min(share, FULL_CLASSES / max(classes, 1))) >= 1:
            return self
        most = [int(drawn * share) for drawn in (PAIRS, CONJUNCTIONS)]
        kept = tuple(each for each in self.combinations if each.rank < most[each.is_conjunction])
        return self if len(kept) == len(self.combinations) else replace(self, combinations=kept)

    def join(self, other: Plan) -> Plan:
        """The plan for the rows of both."""
        if self == other or Plan() in (self, other):
            return other if self == Plan() else self
        axes = {
            **other.axes,
            **{name: axis.join(other.axes.get(name, axis)) for name, axis in self.axes.items()},
        }
        theirs, kept = {each.identity: each for each in other.combinations}, []
        for ours in self.combinations:
            if (twin := theirs.pop(ours.identity, None)) is not None:
                kept.append(_share(ours, twin))
            elif not all(map(other.has_met, ours.columns[:2])):
                kept.append(ours)
        kept += [each for each in theirs.values() if not all(map(self.has_met, each.columns[:2]))]
        return _settle(axes, self.closed | other.closed, [each for each in kept if each])

    def close(self, names: Collection[str]) -> Plan:
        return _settle(self.axes, self.closed | set(names), self.combinations) if names else self

    def within(self, axes: Mapping[str, Axis], columns: Collection[str]) -> Plan:
        """With these axes in place of its own, and no trace of any other columns."""
        axes, closed = (
            {n: axis for n, axis in axes.items() if n in columns},
            self.closed.intersection(columns),
        )
        return (
            self if axes == self.axes and closed == self.closed else _settle(axes, closed, self.combinations)
        )


def _share(first: Combination, second: Combination) -> Combination | None:
    """What two plans' versions of a combination have in common."""
    if first == second:
        return first
    alike = [ours == theirs for ours, theirs in zip(first.columns, second.columns, strict=False)]
    return first._replace(rank=min(first.rank, second.rank)).cut([*alike, False].index(False))


def _settle(axes: Mapping[str, Axis], closed: frozenset[str], combinations: Sequence[Combination]) -> Plan:
    """Close the columns of too many strings, and end each combination before it has a closed one or too many cells."""
    closed |= {name for name, axis in axes.items() if axis.strings > MOST_STRINGS}
    axes = {name: axes[name] for name in sorted(axes) if name not in closed}
    widths, kept = {name: max(axis.width, 1) for name, axis in axes.items()}, []
    for each in combinations:
        cells, length = 1, 0
        for name in each.columns:
            cells *= widths.get(name, MOST_CELLS + 1)
            if cells > MOST_CELLS:
                break
            length += 1
        kept.append(each.cut(length))
    return Plan(axes, closed, tuple(sorted(each for each in kept if each)))
