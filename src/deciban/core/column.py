"""One column of a model: its kind, and all that has been counted in it."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from deciban.core import kinds
from deciban.core.cells import Cells, Texts
from deciban.core.counts import Counts, Sums
from deciban.core.display import quoted
from deciban.core.likelihoods.base import Labelled, Statistics, without
from deciban.core.likelihoods.discrete import FILLED
from deciban.core.likelihoods.registry import likelihood_for
from deciban.core.settings import Settings
from deciban.core.table import Codes, ShortfallError, Table
from deciban.errors import InputError

STRING_KINDS = ("text", "category", "identifier")
KINDS = (*STRING_KINDS, "number", "date", "counts")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    #: None while every cell has been missing.
    kind: str | None
    #: An open column is counted both as text and as a category, until there are rows enough to settle its kind.
    open: bool = False
    #: Besides its likelihood's statistics, "cells" has the filled and the missing cells of each class.
    #: While it is open, "given" has the styles of its filled cells, without the rows' weights.
    statistics: Statistics = field(default_factory=dict)
    #: For counts: their number in a row, and the input's columns that hold them, unless the whole input does.
    width: int = 0
    sources: tuple[str, ...] = ()

    @property
    def used(self) -> bool:
        return self.kind not in (None, "identifier")

    @property
    def filled(self) -> float:
        table = self.statistics["cells"].table if self.statistics else Table.empty()
        return float(table.values[table.keys == FILLED].sum())

    def tables(self) -> dict[str, Counts]:
        return {name: counts for name, counts in self.statistics.items() if isinstance(counts, Counts)}

    def count(self, cells: Cells, rows: Labelled, settings: Settings) -> Column:
        """This column with the statistics of these rows alone."""
        statistics: dict[str, Any] = {"cells": Sums.of_rows(rows.codes, rows.weights, cells.missing())}
        if self.open and isinstance(cells, Texts):
            statistics["given"] = kinds.styles_of(cells, rows.codes)
        for kind in ("text", "category") if self.open else [self.kind] if self.kind and self.used else []:
            statistics |= likelihood_for(self.name, kind, settings).count(cells, rows, settings, self.name)
        return replace(self, statistics=statistics)

    def settled(self, kind: str | None) -> Column:
        """An open column, fixed as one kind, without what it counted for the other."""
        if not self.open:
            return self
        as_text = self.statistics.keys() - {"values", "given"}
        names = {"category": {"values"}, "text": as_text}.get(kind or "", set())
        kept = {name: statistic for name, statistic in self.statistics.items() if name in {*names, "cells"}}
        return replace(self, kind=kind, open=False, statistics=kept)

    def reviewed(self, alone: bool) -> Column:
        """An open column with the kind that its counts now suggest."""
        if not self.open or "values" not in self.statistics:
            return self
        values = int(self.statistics["values"].features[0])
        look = kinds.Look(self.statistics["words"], self.filled, self.statistics["given"])
        rows = max(look.styles.by_class(0).sum(), values)
        kind = kinds.verdict(self.name, rows, values, lambda: look, alone)
        if rows >= kinds.SETTLING_ROWS:
            return self.settled(kind)
        # Whole texts and identifiers are training rows, which a model must not spell out.
        secret = {"text": ["values"], "identifier": ["values", "words"], "category": []}[kind]
        unnamed = {name: self.statistics[name].unnamed() for name in secret}
        return replace(self, kind=kind, statistics={**self.statistics, **unnamed})

    def _agreed(self, other: Column) -> tuple[Column, Column]:
        """Both columns, of one kind."""
        if self.kind is None or other.kind is None:
            model = other if self.kind is None else self
            return replace(model, statistics=self.statistics), replace(model, statistics=other.statistics)
        if self.kind in STRING_KINDS and other.kind in STRING_KINDS:
            if self.open and other.open:
                return self, other
            if self.open or other.open:
                kind = other.kind if self.open else self.kind
                return self.settled(kind), other.settled(kind)
        if self.kind != other.kind:
            raise InputError(
                f"Column {quoted(self.name)} is of the kind '{self.kind}' in one model and '{other.kind}' in the "
                "other. Train both with the same likelihood named for it, or with it ignored."
            )
        if (self.width, self.sources) != (other.width, other.sources):
            raise InputError(
                f"Column {quoted(self.name)} holds {self.width:,} counts a row in one model, "
                f"and {other.width:,} in the other, or counts from other columns."
            )
        return self, other

    def minus(self, counted: Column, epoch: int) -> Column:
        statistics = dict(self.statistics)
        for name, statistic in counted.statistics.items():
            if name == "given" and name in statistics:
                # A row's weight may be forgotten bit by bit.
                with contextlib.suppress(ShortfallError):
                    statistics[name] = statistics[name].minus(statistic)
            elif name in statistics:
                statistics[name] = without(statistics[name], statistic, epoch)
        return replace(self, statistics=statistics)

    def reclassed(self, codes: Codes) -> Column:
        return replace(self, statistics={name: s.reclassed(codes) for name, s in self.statistics.items()})

    def emptied(self) -> Column | None:
        """This column after rows were taken out: None if it has none left."""
        if "cells" not in self.statistics or not len(self.statistics["cells"].table):
            return None
        if self.filled or not (self.open or (self.used and len(self.statistics) == 1)):
            return self
        return Column(self.name, None, statistics={"cells": self.statistics["cells"]})


def paired(first: Column | None, second: Column | None) -> tuple[Column, list[tuple[str, Any, Any]]]:
    """The column that two will make, and each of its statistics from both. One that a side lacks is None."""
    if first is not None and second is not None:
        first, second = first._agreed(second)
    model = first or second
    assert model is not None
    ours, theirs = (side.statistics if side else {} for side in (first, second))
    return model, [(name, ours.get(name), theirs.get(name)) for name in {**ours, **theirs}]


def added(ours: Any, theirs: Any, epochs: tuple[int, int], flat: bool) -> Any:
    """The sum of two statistics from tallies that were pruned so often."""
    either = theirs if ours is None else ours
    if isinstance(either, Counts) and any(epochs):
        empty = Table.empty(either.recent.width)
        ours, theirs = (
            side or Counts.of(empty, epoch) for side, epoch in zip((ours, theirs), epochs, strict=True)
        )
    if ours is None or theirs is None:
        return either
    return ours.plus(theirs, flat) if isinstance(ours, Counts) else ours.plus(theirs)


def exceeds(column: Column, class_rows: np.ndarray) -> bool:
    """Whether the column has counts that rows of these weights cannot have given."""
    classes = len(class_rows)
    if (column.statistics["cells"].by_class(classes) > class_rows * (1 + 1e-9)).any():
        return True
    gone = column.statistics["cells"].by_class(classes) == 0
    return any(
        not counts.epoch and gone[counts.totals.table.classes].any() for counts in column.tables().values()
    )
