"""Everything that a model has counted. Tallies are immutable, and add and subtract exactly."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats, Positions
from deciban.data.cells import NUMBER
from deciban.data.labels import Label, check_one_type, codes_in
from deciban.data.parallel import mapped
from deciban.display import quoted
from deciban.errors import InputError
from deciban.statistics.clock import FAINT_AGE, Clock, Scale
from deciban.statistics.column import Column, align_columns
from deciban.statistics.counts import Counts, Sums
from deciban.statistics.joint.combinations import Combinations
from deciban.statistics.joint.plan import UNSUITED
from deciban.statistics.joint.products import Products
from deciban.statistics.kinds import kind_of, kind_of_strings
from deciban.statistics.table import ShortfallError, Table

_NO_IDS, _NO_ROWS = Counts.of(Table.empty(2)), Counts.of(Table.empty(1))
_NO_COMBINATIONS, _NO_PRODUCTS = Combinations(), Products()
#: Adding two tables of counts is worth a thread from this many bytes.
_LARGE = 1 << 17


@dataclass(frozen=True, eq=False)
class Tally:
    #: The label of each class code, in order of arrival, so that a new class changes no cell.
    labels: tuple[Label, ...] = ()
    rows: Sums = field(default_factory=lambda: Sums(Table.empty()))
    columns: Mapping[str, Column] = field(default_factory=dict)
    #: The rows that were learnt with ids, and those without that came after a prune: see `training.row_ids`.
    ids: Counts = _NO_IDS
    late: Counts = _NO_ROWS
    #: How often the counts have been pruned.
    epoch: int = 0
    #: What is counted across columns. Both are empty in a model without interactions.
    combinations: Combinations = _NO_COMBINATIONS
    products: Products = _NO_PRODUCTS
    #: With a half-life. The counts are then in the clock's units, and only `present` is fit to read.
    clock: Clock | None = None
    #: In the `present` of rows that are a history: the most that one row can weigh.
    heaviest: float | None = None

    @property
    def present(self) -> Tally:
        """The counts with each row at the weight that it has now. They are rounded, so keep and change `self`."""
        return self if self.clock is None else self._present

    @cached_property
    def _present(self) -> Tally:
        assert self.clock is not None
        heaviest = self.clock.heaviest if self.clock.is_history else None
        return replace(self._scale(Scale(self.clock.unit)), clock=None, heaviest=heaviest)

    @property
    def rows_now(self) -> float:
        """The weight of all rows, without working out all of `present`."""
        return float(self.class_rows.sum()) / (self.clock.unit if self.clock else 1)

    @property
    def slack(self) -> float:
        """By how much rounding may have changed a count, through rows that have all but faded."""
        return self.clock.unit / 2**FAINT_AGE if self.clock else 0

    def _scale(self, by: Scale) -> Tally:
        return replace(
            self.map_columns(lambda column: column.scaled(by)),
            rows=self.rows.scaled(by),
            late=self.late.scaled(by),
            combinations=self.combinations.scaled(by),
            products=self.products.scaled(by),
        )

    def advance(self, clock: Clock) -> Tally:
        """The same rows under a clock that is no earlier."""
        halvings = clock.tick - (self.clock or clock).tick
        return replace(self._scale(Scale.halving(halvings)) if halvings else self, clock=clock)

    @cached_property
    def class_rows(self) -> Floats:
        return self.rows.by_class(len(self.labels))

    @cached_property
    def order(self) -> Positions:
        """The codes of the classes, in sorted order of their labels."""
        return np.array(sorted(range(len(self.labels)), key=self.labels.__getitem__), np.int64)

    @cached_property
    def is_one_column(self) -> bool:
        return sum(column.spec.role != "id" for column in self.columns.values()) == 1

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The kind of each column that has had a filled cell."""
        found = {name: kind_of(column, self.is_one_column) for name, column in self.columns.items()}
        return {name: kind for name, kind in found.items() if kind}

    @property
    def used(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "identifier"]

    @property
    def withheld(self) -> frozenset[str]:
        """The columns whose codes all differ, and are not kept."""
        return frozenset(name for name, column in self.columns.items() if column.lacks_codes)

    @property
    def nbytes(self) -> int:
        tables = [counts for column in self.columns.values() for counts in column.tables().values()]
        return self.combinations.table.nbytes + sum(
            counts.nbytes for counts in (self.ids, self.late, *tables)
        )

    @property
    def features(self) -> int:
        return sum(int(counts.features.sum()) for counts in self.list_counts())

    def list_counts(self) -> list[Counts]:
        """The counts of the features of all columns, and of their combinations."""
        own = [counts for column in self.columns.values() for counts in column.tables().values()]
        return [*own, self.combinations.counts]

    def without_joint(self) -> Tally:
        return replace(self, combinations=_NO_COMBINATIONS, products=_NO_PRODUCTS)

    def map_columns(self, change: Callable[[Column], Column]) -> Tally:
        return replace(self, columns={name: change(column) for name, column in self.columns.items()})

    def plus(self, other: Tally, threads: int | None = 1, flat: bool = False) -> Tally:
        """`flat` is as in `Counts.plus`."""
        if (clock := self.clock.join(other.clock) if self.clock else other.clock) is not None:
            return replace(self.advance(clock)._plus(other.advance(clock), threads, flat), clock=clock)
        return self._plus(other, threads, flat)

    def _plus(self, other: Tally, threads: int | None, flat: bool) -> Tally:
        labels = add_labels(self.labels, other.labels)
        other = other.reclassed(codes_in(labels, other.labels), labels)
        both = self.ids.features.any() and other.ids.features.any()
        if both and (shared := len(self.ids.select(other.ids.whole().features))):
            raise InputError(
                f"Both models have learnt the same {shared:,} ids, whose rows would count twice."
            )
        specs, epochs, recast = {}, (self.epoch, other.epoch), []
        pairs: dict[tuple[str, str], tuple[Any, Any]] = {}
        for name in {**self.columns, **other.columns}:
            ours, theirs = self.columns.get(name), other.columns.get(name)
            if ours and theirs:
                is_cast, has_marks = ours.spec.role != theirs.spec.role, ours.seen.marks or theirs.seen.marks
                ours, theirs = align_columns(ours, theirs)
                # Under its new role the column's cells would get other keys in a combination, or none.
                recast += [name] if is_cast and (has_marks or ours.spec.role in UNSUITED) else []
            specs[name] = (ours or other.columns[name]).spec
            mine, others = (side.statistics if side else {} for side in (ours, theirs))
            pairs |= {(name, part): (mine.get(part), others.get(part)) for part in {**mine, **others}}
        sizes = {
            key: b.nbytes
            for key, (a, b) in pairs.items()
            if a and isinstance(b, Counts) and b.nbytes > _LARGE
        }
        large = sorted(sizes, key=lambda key: -sizes[key])
        sums = dict(
            zip(large, mapped(lambda key: _add(*pairs[key], epochs, flat), large, threads), strict=True)
        )
        statistics: dict[str, dict[str, Any]] = {name: {} for name in specs}
        for key, pair in pairs.items():
            statistics[key[0]][key[1]] = sums[key] if key in sums else _add(*pair, epochs, flat)
        combinations = self.combinations.plus(other.combinations, len(labels), epochs)
        return Tally(
            labels,
            self.rows.plus(other.rows),
            {name: Column(spec, statistics[name]) for name, spec in specs.items()},
            self.ids.plus(other.ids, flat) if both else other.ids if other.ids.features.any() else self.ids,
            self.late.plus(other.late) if other.late.features.any() else self.late,
            max(epochs),
            combinations.under(combinations.plan.close(recast), max(epochs)),
            self.products.plus(other.products, len(labels)),
        )

    def minus(self, counted: Tally, epoch: int, whole_rows: bool = True) -> Tally:
        """Without rows that were learnt in `epoch`. Classes that are left empty keep their codes.

        With `whole_rows`, what is left must be what the remaining rows could have given.
        """
        cause = "there are more of them in a class than were learnt"
        try:
            left, columns = replace(self, rows=self.rows.minus(counted.rows)), dict(self.columns)
            for name, column in self.columns.items():
                cause = f"column {quoted(name)} does not have their counts in their classes"
                if name in counted.columns:
                    columns[name] = column.minus(counted.columns[name], epoch)
                if whole_rows and columns[name].exceeds(left.class_rows, self.slack):
                    raise ShortfallError
            if counted.combinations.plan.axes:
                cause = "their values never came together in their classes"
                left = replace(
                    left, combinations=self.combinations.minus(counted.combinations, self.epoch, epoch)
                )
            if counted.products.columns:
                left = replace(left, products=self.products.minus(counted.products))
        except ShortfallError:
            raise InputError(
                f"The model has not learnt all of these rows: {cause}. Nothing was changed."
            ) from None
        return replace(left, columns=columns)

    def reclassed(self, codes: Codes, labels: Sequence[Label]) -> Tally:
        """Class c becomes codes[c] among `labels`, or is dropped if that is -1."""
        if (codes == np.arange(len(codes))).all():
            return self if tuple(labels) == self.labels else replace(self, labels=tuple(labels))
        # The totals of a class may have been rounded away, while some of its faintest cells are left.
        tally = self.map_columns(Column.sum_again) if self.clock and (codes < 0).any() else self
        columns = {name: column.reclassed(codes) for name, column in tally.columns.items()}
        ids, late = self.ids.reclassed(codes), self.late.reclassed(codes)
        joint = self.combinations.reclassed(codes), self.products.reclassed(codes)
        return Tally(
            tuple(labels), self.rows.reclassed(codes), columns, ids, late, self.epoch, *joint, self.clock
        )

    def tidy(self, *sources: Tally) -> tuple[Tally, Codes]:
        """The tally as a model may keep it, and each class's new code. `sources` are the models that it came from.

        Classes and columns that have no rows left go, and so do codes that all differ. A whole text would be a
        training row, so only a category's values stay spelt out.
        """
        kept = self.class_rows > 0
        codes = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        tally = self.reclassed(codes, [label for label, keep in zip(self.labels, kept, strict=True) if keep])
        columns = {
            name: c.drop_leftovers().judge_codes() for name, c in tally.columns.items() if any(c.cells)
        }
        tally = replace(
            tally,
            columns=columns,
            clock=tally.clock if tally.labels else None,
            combinations=tally.combinations.within(columns, tally.epoch),
            products=tally.products.within(
                {name for name, column in columns.items() if column.cells[NUMBER]}
            ),
        )
        spelt = {name for source in sources for name in source.spelt}
        hidden = {
            name: column.hide_values(everywhere=name in spelt)
            for name, column in columns.items()
            if "values" in column.statistics and name not in tally.spelt
        }
        return replace(tally, columns={**columns, **hidden}) if hidden else tally, codes

    @cached_property
    def spelt(self) -> set[str]:
        """The columns whose strings are categories."""
        return {
            name
            for name, column in self.columns.items()
            if "values" in column.statistics
            and column.seen.words + column.seen.marks
            and kind_of_strings(column, self.is_one_column) == "category"
        }


def add_labels(labels: tuple[Label, ...], more: Sequence[Label]) -> tuple[Label, ...]:
    known = set(labels)
    new = [label for label in more if label not in known]
    check_one_type([*labels[:1], *new])
    return (*labels, *new)


def _add(ours: Any, theirs: Any, epochs: tuple[int, int], flat: bool) -> Any:
    """The sum of two statistics, of which one may be None, from tallies that were pruned so often."""
    either = theirs if ours is None else ours
    if isinstance(either, Counts) and any(epochs):
        empty = Table.empty(either.recent.width)
        ours, theirs = (
            side or Counts.of(empty, epoch) for side, epoch in zip((ours, theirs), epochs, strict=True)
        )
    if ours is None or theirs is None:
        return either
    return ours.plus(theirs, flat) if isinstance(ours, Counts) else ours.plus(theirs)
