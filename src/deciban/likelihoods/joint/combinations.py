"""Pairs and conjunctions of columns. For a cell that k_c rows of class c and k in all are in,

    evidence = log((k_c / q_c + m) / (k + m))

where q_c is the share of the cell that the class would have if the columns were independent. So a combination holds
only what its columns do not say alone, and they keep their own weights. Each combination is one channel.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask, Positions
from deciban.data.batch import Batch
from deciban.kernels.joint import combinations as kernel
from deciban.likelihoods.base import JOINT, Block, Held, Joint, Scores, Term, Working
from deciban.likelihoods.description import Description, describe_axis, describe_table
from deciban.likelihoods.joint.names import SlotNames
from deciban.likelihoods.registry import register_joint
from deciban.schema.settings import Settings
from deciban.statistics.joint.axes import Slots
from deciban.statistics.joint.combinations import Combinations
from deciban.statistics.joint.plan import Combination, hash_names
from deciban.statistics.tally import Tally

#: The blur of a pair's counts, as a share of the range of ranks, with so many rows. It narrows with more of them.
BLUR, BLUR_ROWS, NARROWING = 0.05, 5000, 1 / 6
#: The m of each column by itself, from which the expected shares are made.
SINGLE_M = 2.0


def _list_usable(tally: Tally) -> set[str]:
    """The columns of numbers, and of values that repeat. Any other would only tell the training rows apart."""
    usable = set()
    for name, axis in tally.combinations.plan.axes.items():
        if tally.kinds.get(name) not in ("text", "identifier"):
            sizes = tally.columns[name].statistics.get("strings")
            if sizes is None or axis.strings <= max(sizes.table.values[:, 0].sum() / 2, 1):
                usable.add(name)
    return usable


@dataclass(frozen=True, eq=False)
class Combined(Joint):
    #: The combinations that give evidence, as places in the plan's list.
    chosen: tuple[int, ...] = ()

    is_conjunction: ClassVar[bool]
    #: Most combinations are noise, so their weights are drawn towards 0 this much more firmly than a column's.
    firmness: ClassVar[float]
    doubt = 3.0

    @classmethod
    def build(cls, tally: Tally, settings: Settings) -> Self | None:
        plan, chosen = tally.combinations.plan, dict[frozenset[str], int]()
        usable = _list_usable(tally) if plan.combinations else set()
        constant = {name for name, axis in plan.axes.items() if len(axis.keys) < 2}
        for at, each in enumerate(plan.combinations):
            if each.is_conjunction == cls.is_conjunction and usable.issuperset(each.columns):
                varied = [name for name in each.columns if name not in constant]
                distinct = frozenset(
                    (tally.combinations.twins[name] for name in varied) if cls.is_conjunction else varied
                )
                # With a column in it twice, its evidence would mostly be that column's, taken back.
                if len(distinct) == len(varied):
                    chosen.setdefault(distinct, at)
        if not (
            places := tuple(at for columns, at in chosen.items() if len(columns) >= 2 + cls.is_conjunction)
        ):
            return None
        statistics = {"combinations": tally.combinations, "columns": tally.columns}
        return cls(JOINT, statistics, settings, tally.class_rows, chosen=places)

    @property
    def counted(self) -> Combinations:
        return self.statistics["combinations"]

    @cached_property
    def combinations(self) -> list[Combination]:
        return [self.counted.plan.combinations[at] for at in self.chosen]

    @cached_property
    def numbers(self) -> Positions:
        """The numbers that the table has them under."""
        return np.array(self.chosen) + len(self.counted.plan.axes)

    @cached_property
    def blocks(self) -> dict[Block, int]:
        """Each weight is named for its own combination, so it outlasts any change to the others.

        The last is for the mean of all. It lets many weak combinations count, of which none could earn a weight.
        """
        hashes = hash_names([repr(each.identity) for each in self.combinations])
        return {**{(JOINT, f"{key >> 16:x}"): 1 for key in hashes.tolist()}, self.block: 1}

    @cached_property
    def singles(self) -> Floats:
        return self.counted.count_slots(self.classes)

    @cached_property
    def names(self) -> dict[str, SlotNames]:
        columns = self.statistics["columns"]
        return {name: SlotNames(axis, columns[name]) for name, axis in self.counted.plan.axes.items()}

    @cached_property
    @abstractmethod
    def evidence(self) -> kernel.Evidence: ...

    @property
    def scale(self) -> float:
        """The factor on every channel. Smaller channels need larger weights, which the fit resists."""
        return self.firmness**-0.5

    def _spread(self, weights: Floats) -> Floats:
        """The whole weight of each combination."""
        return self.scale * weights[:-1] + weights[-1] / len(self.chosen)

    def ready_for(self, cells: Batch) -> Self:
        _ = self.evidence
        return self

    def _place(self, batch: Batch) -> Slots:
        return self.counted.plan.place(batch, nearest=True)

    def weighted(self, cells: Batch, weights: Floats, held: Held | None = None) -> Scores:
        if not weights.any():
            return self.say_nothing(cells)
        logs = self.evidence.scores(self._place(cells), self._spread(weights), *(held or ())[:2])
        return Scores(logs, np.zeros(cells.size, bool))

    def channels(self, cells: Batch, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        found = self.evidence.channels(self._place(cells), candidates, self.scale, held.codes, held.copies)
        found[:, :, -1] /= self.scale * len(self.chosen)
        return found, np.zeros(cells.size, bool)

    def share_out(self, cells: Batch, weights: Floats) -> Iterator[tuple[str, Floats]]:
        slots, axes = self._place(cells), self.counted.plan.axes
        varied = [[name for name in each.columns if len(axes[name].keys) > 1] for each in self.combinations]
        for name in cells.columns:
            if (own := self._spread(weights) * [(name in each) / len(each) for each in varied]).any():
                yield name, self.evidence.scores(slots, own)

    def explain_weighted(self, cells: Batch, weights: Floats) -> Working:
        slots, plan, terms = self._place(cells), self.counted.plan, []
        names = {
            name: self.names[name].describe_cell(cells.columns[name], slot)
            for (name, axis), slot in zip(plan.axes.items(), slots[:, 0].tolist(), strict=True)
            if slot < len(axis.keys) > 1
        }
        weights = self._spread(weights)
        for at in np.flatnonzero(weights).tolist():
            alone = np.where(np.arange(len(weights)) == at, weights, 0)
            if (logs := self.evidence.scores(slots, alone)[0]).any():
                own = tuple(
                    name for name in cells.columns if name in names and name in self.combinations[at].columns
                )
                first, *others = (names[name] for name in own)
                terms.append(Term("", f"{first} with {_join(others)}", self.name, logs, columns=own))
        return Working(terms, [])

    @property
    @abstractmethod
    def m(self) -> float: ...

    @abstractmethod
    def describe_slots(self) -> Description:
        """What the evidence needs to know of each axis's slots."""

    def describe(self, weights: Floats) -> list[Description]:
        counted, plan, combinations = self.counted, self.counted.plan, []
        for number, each, weight in zip(self.numbers, self.combinations, self._spread(weights), strict=True):
            if weight:
                own = counted.table.take(counted.find_cells(number, number + 1))
                cells = own.features & np.uint64(0xFFFFFFFF)
                table = describe_table(cells, own.starts, own.classes, own.values[:, 0] / self.unit)
                members = [plan.places[name] for name in each.columns]
                combinations.append({"members": members, "weight": weight, "table": table})
        axes = [describe_axis(name, axis) for name, axis in plan.axes.items()]
        term = {"form": f"{self.name}s", "axes": axes, "m": self.m, "combinations": combinations}
        return [term | self.describe_slots()] if combinations else []


def _join(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@register_joint
class Pairs(Combined):
    """Two columns. Counts are shared with the neighbouring ranges of a number."""

    name = "pair"
    is_conjunction = False
    firmness = 15.0

    def list_cells(self, at: int) -> tuple[Slots, Codes, Floats]:
        """What one pair has counted: each cell's slots as [2, cells], its class, and the weight of its rows."""
        counted, table = self.counted, self.counted.table
        own = counted.find_cells(self.numbers[at], self.numbers[at] + 1)
        radix = len(counted.plan.axes[self.combinations[at].columns[1]].keys) + 1
        slots = np.array(np.divmod(table.keys[own].astype(np.uint32), radix), np.uint8)
        return slots, table.classes[own], table.values[own, 0]

    def find_evidence(self, at: int, slots: Slots, held: Held | None = None) -> Floats:
        """One pair's evidence before its weight, as [cells, classes], for slots of [2, cells]."""
        plan = self.counted.plan
        everywhere = np.zeros((len(plan.axes), slots.shape[1]), np.uint8)
        everywhere[[plan.places[name] for name in self.combinations[at].columns]] = slots
        return self.evidence.scores(everywhere, np.eye(1, len(self.chosen), at)[0], *(held or ())[:2])

    def measure_gain(self, at: int) -> float:
        """By how many nats a row a pair predicts the training rows, each left out, better than its columns do.

        Columns that repeat each other do worse together than alone, and get no credit for mending that.
        """
        slots, codes, rows = self.list_cells(at)
        held, own = Held(codes, np.minimum(rows, self.unit)), (np.arange(len(codes)), codes)
        left_out = np.zeros((len(codes), self.classes))
        left_out[own] = held.copies
        shares, alone = (self.class_rows - left_out).clip(0) + self.unit / 2, []
        for name, column in zip(self.combinations[at].columns, slots, strict=True):
            counts = (self.singles[self.counted.plan.places[name], column] - left_out).clip(0)
            alone.append(counts + SINGLE_M * self.unit * shares / shares.sum(axis=1, keepdims=True))
        first, second, both = (
            np.log(p[own] / p.sum(axis=1)) @ rows for p in (*alone, alone[0] / shares * alone[1])
        )
        gain = self.find_evidence(at, slots, held)[own] @ rows + min(both - max(first, second), 0)
        return float(gain / self.class_rows.sum())

    def _find_ranks(self) -> Floats:
        """Where each slot lies, in widths of the blur. Only numbers lie near each other."""
        axes, rows = self.counted.plan.axes.values(), self.counted.slot_rows
        slots = np.arange(rows.shape[1])
        is_number = slots < np.array([axis.numbers for axis in axes])[:, None]
        # With roots, a value that most rows have does not crowd all the others together.
        sizes = np.sqrt(rows) * is_number
        ranks = (sizes.cumsum(axis=1) - sizes / 2) / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300)
        width = BLUR * (BLUR_ROWS * self.unit / self.class_rows.sum()) ** NARROWING
        return np.where(is_number, ranks / width, -10.0 * (1 + slots))

    @property
    def m(self) -> float:
        return (3 + math.sqrt(self.classes)) * self.alpha

    def describe_slots(self) -> Description:
        return {"ranks": self._find_ranks(), "pull": SINGLE_M}

    @cached_property
    def evidence(self) -> kernel.Evidence:
        counted, m = self.counted, self.m
        return kernel.Pairs(
            counted.plan.digits,
            self.numbers,
            counted.table,
            self.classes,
            self.unit,
            m,
            SINGLE_M,
            self._find_ranks(),
        )


@register_joint
class Conjunctions(Combined):
    """Three columns or more. They find the rules that a label follows."""

    name = "conjunction"
    is_conjunction = True
    firmness = 30.0

    @property
    def m(self) -> float:
        return 0.7 * math.sqrt(self.classes) * self.alpha

    def describe_slots(self) -> Description:
        rows, counts = self.class_rows / self.unit + 0.5, self.singles / self.unit
        shares = rows / rows.sum()
        lifts = (counts / shares + SINGLE_M) / (counts.sum(axis=2, keepdims=True) + SINGLE_M)
        return {"shares": shares, "lifts": lifts}

    @cached_property
    def evidence(self) -> kernel.Evidence:
        counted, m = self.counted, self.m
        return kernel.Conjunctions(
            counted.plan.digits,
            self.numbers,
            counted.table,
            self.class_rows,
            self.unit,
            m,
            SINGLE_M,
            self.singles,
        )
