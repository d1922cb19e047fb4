"""What came of guessing the classes of unlabelled rows, and what a prune does to their counts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from deciban.display import percent, plural
from deciban.likelihoods.guessed import GUESSED
from deciban.statistics.column import Column
from deciban.statistics.counts import VIEWS, Counts, Sums
from deciban.statistics.joint.combinations import Combinations
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.training.pruning import prune


class Guessing(NamedTuple):
    rows_read: int
    rows_used: int = 0
    #: On the labelled rows, each left out of the counts and of the guessing. None if they are too few.
    accuracy_without: float | None = None
    accuracy_with: float | None = None
    #: Why no row was used.
    obstacle: str = ""

    @property
    def helped(self) -> bool | None:
        if self.accuracy_with is None or self.accuracy_without is None:
            return None if self.rows_used else False
        return self.accuracy_with > self.accuracy_without + 1e-9

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self._fields[:-1], "helped")}

    def describe(self) -> str:
        if not self.rows_used:
            return f"The unlabelled rows did not help, and were not used: {self.obstacle}."
        guessed = f"Guessed the classes of {plural(self.rows_used, 'unlabelled row')}"
        guessed += f", of {self.rows_read:,} read." if self.rows_used < self.rows_read else "."
        if self.accuracy_with is None or self.accuracy_without is None:
            return f"{guessed} There are too few labelled rows to tell whether they helped."
        return (
            f"{guessed} They {'helped' if self.helped else 'did not help'}: the accuracy is "
            f"{percent(self.accuracy_with)} with them, and {percent(self.accuracy_without)} without."
        )


def prune_guesses(tally: Tally, min_count: float, max_features: int | None) -> Tally:
    """The guessed counts are held to the same limits as the taught ones, but apart from them."""
    standing_in = {
        name: Column(column.spec, {**column.without("values").statistics, **_list_views(column)})
        for name, column in tally.columns.items()
        if GUESSED["texts"] in column.statistics
    }
    if not standing_in:
        return tally
    left = prune(replace(tally, columns=standing_in, combinations=Combinations()), min_count, max_features)
    columns = dict(tally.columns)
    for name in standing_in:
        smaller = {GUESSED[view]: _strip(left.columns[name].statistics[view].whole()) for view in VIEWS}
        columns[name] = Column(columns[name].spec, {**columns[name].statistics, **smaller})
    return replace(tally, columns=columns)


def _list_views(column: Column) -> dict[str, Counts]:
    return {
        view: Counts.of(column.statistics.get(GUESSED[view], Sums(Table.empty())).table) for view in VIEWS
    }


def _strip(table: Table) -> Sums:
    return Sums(replace(table, marks=None))
