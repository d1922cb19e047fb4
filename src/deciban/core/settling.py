"""Open columns, whose kind follows their counts until there are cells enough to settle it.

Each keeps its values with their spelling, and all else that it counts can be counted again from those.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from deciban.core import figures, kinds
from deciban.core.cells import Texts
from deciban.core.column import STRING_KINDS, Column
from deciban.core.counts import Counts, Sums
from deciban.core.display import quoted
from deciban.core.likelihoods.base import Labelled, Statistics
from deciban.core.likelihoods.discrete import MISSING
from deciban.core.settings import Settings
from deciban.core.table import Keys, ShortfallError, Table
from deciban.errors import InputError
from deciban.kernels import strings


def _spellings(column: Column, keys: Keys) -> Texts:
    """Missing where a value's spelling is not kept."""
    names = column.statistics["values"].whole().names
    return Texts(strings.from_objects([names.of(key) if names else None for key in keys]))


def _distinct(column: Column) -> Texts:
    return _spellings(column, column.statistics["values"].whole().features)


def _figure_kind(column: Column) -> str | None:
    """The kind, of numbers or dates, that every value of an open column spells."""
    values = _distinct(column)
    spelt = (kind for kind in figures.CELLS if not figures.read_as(values, kind).missing().any())
    return next(spelt, None) if len(values) else None


def _recounted(column: Column, kind: str, settings: Settings) -> Statistics:
    table = column.statistics["values"].whole()
    cells, classes = _spellings(column, table.keys), int(table.classes.max(initial=0)) + 1

    def counted(weights: Any) -> Statistics:
        rows = np.flatnonzero(weights > 0)
        labelled = Labelled(table.classes[rows], weights[rows], classes)
        return column.count_as(kind, cells.take(rows), labelled, settings)

    whole = counted(table.values[:, 0])
    if table.residues is None:
        return whole
    more, less = counted(table.residues[:, 0]), counted(-table.residues[:, 0])
    return {name: statistic.plus(more[name]).minus(less[name]) for name, statistic in whole.items()}


def turned(column: Column, kind: str, settings: Settings) -> Column:
    """An open column, as if its cells had been of this kind from the start."""
    if not column.statistics or kind == column.kind or {kind, column.kind} <= {*STRING_KINDS}:
        return replace(column, kind=kind)
    kept = {
        name: column.statistics[name] for name in ("cells", "given", "values") if name in column.statistics
    }
    if "values" in kept:
        kept |= _recounted(column, "text" if kind in STRING_KINDS else kind, settings)
    return replace(column, kind=kind, statistics=kept)


def settled(column: Column, kind: str | None, settings: Settings) -> Column:
    return turned(column, kind, settings).settled(kind) if column.open and kind else column


def spellings(column: Column) -> list[str | None]:
    """The values of an open column. None is one whose spelling is not kept."""
    values = _distinct(column).strings
    return [values[at] for at in range(len(values))]


def vacated(column: Column) -> Column:
    """An open column without a kind, all of whose cells were ways to write a gap."""
    cells = column.statistics["cells"].table
    gaps = Sums(cells.rekeyed(np.full(len(cells), MISSING, np.uint64), cells.classes))
    return Column(column.name, None, statistics={"cells": gaps}, marks=tuple(filter(None, spellings(column))))


def _as_figures(column: Column, alone: bool) -> Column:
    kind = column.kind if column.given >= kinds.YOUNG_CELLS else None
    if column.kind == "number" and column.values > kinds.FEW_VALUES:
        # The columns of an array are named by position, and none of them is taken for a serial number.
        once_each = column.given == column.values and not (column.has_gaps or alone or column.name.isdigit())
        kind = kinds.settled_by_numbers(figures.read_as(_distinct(column), "number"), once_each) or kind
    return column.settled(kind) if kind else column


def _without_words(counts: Counts, column: Column) -> Counts:
    """The values, with only those spelt that are numbers or dates."""
    table = counts.whole()
    values = figures.values_in(_spellings(column, table.names.keys)) if table.names else None
    if table.names is None or values is None:
        return counts.unnamed()
    return Counts.of(replace(table, names=table.names.take(np.flatnonzero(~np.isnan(values)))), counts.epoch)


def _as_strings(column: Column, alone: bool) -> Column:
    rows, statistics = column.given, dict(column.statistics)
    look = kinds.Look(statistics["words"], column.filled, statistics["given"])
    kind = kinds.verdict(column.name, rows, column.values, lambda: look, alone)
    if rows >= kinds.SETTLING_ROWS:
        return column.settled(kind)
    # Decimals that are all distinct are measurements in the making.
    if kind == "category" or (
        kind == "identifier" and column.figures == "spelt" and kinds.has_point(_distinct(column))
    ):
        return replace(column, kind="category")
    # Whole texts and identifiers are training rows, which a model must not spell out.
    if kind == "identifier":
        statistics["words"] = statistics["words"].unnamed()
        if column.figures == "spelt":
            column = replace(column, figures=None)
    if column.figures and rows < kinds.YOUNG_CELLS:
        statistics["values"] = _without_words(statistics["values"], column)
    else:
        column, statistics["values"] = replace(column, figures=None), statistics["values"].unnamed()
    return replace(column, kind=kind, statistics=statistics)


def reviewed(column: Column, alone: bool, settings: Settings) -> Column:
    """A column with the kind that its counts now suggest."""
    if not column.open or "values" not in column.statistics:
        return column
    if column.figures and column.kind in STRING_KINDS and column.values:
        kind = _figure_kind(column)
        if column.figures == "spelt" and kind != "number":
            column = replace(column, figures=None)
        elif kind and (column.figures == "typed" or kinds.are_measurements(_distinct(column), column.given)):
            column = replace(turned(column, kind, settings), figures="typed")
    return _as_strings(column, alone) if column.kind in STRING_KINDS else _as_figures(column, alone)


def _by_value(column: Column) -> Table:
    table = column.statistics["values"].whole()
    return table.rekeyed(figures.hashes_of(_spellings(column, table.keys)), table.classes)


def less(column: Column, counted: Column, epoch: int) -> Column:
    """A column without some rows. To forget 12.50 as 12.5 is to say that it is a number, which settles the kind."""
    try:
        return column.minus(counted, epoch)
    except ShortfallError:
        if not (column.open and counted.open and column.kind in figures.CELLS and column.values):
            raise
    _by_value(column).minus(_by_value(counted))
    return column.settled(column.kind).minus(counted, epoch)


def _can_become(column: Column, kind: str | None) -> bool:
    if not column.open or kind in STRING_KINDS:
        return column.open
    if "values" not in column.statistics or not column.values:
        return kind in figures.CELLS
    return kind == (column.kind if column.kind in figures.CELLS else _figure_kind(column))


def _agreed(first: Column, second: Column, settings: Settings) -> tuple[Column, Column]:
    """Both columns, of one kind."""
    if first.kind is None or second.kind is None:
        model = second if first.kind is None else first
        return replace(model, statistics=first.statistics), replace(model, statistics=second.statistics)
    if first.open and second.open:
        kind = first.kind if first.kind in (second.kind, *STRING_KINDS) else "category"
        came = {first.figures, second.figures}
        first = replace(first, figures="typed" if "typed" in came else first.figures and second.figures)
        return turned(first, kind, settings), turned(second, kind, settings)
    if _can_become(first, second.kind):
        return settled(first, second.kind, settings), second
    if _can_become(second, first.kind):
        return first, settled(second, first.kind, settings)
    if first.kind != second.kind:
        raise InputError(
            f"Column {quoted(first.name)} is of the kind '{first.kind}' in one model and '{second.kind}' in the "
            "other. Train both with the same likelihood named for it, or with it ignored."
        )
    if (first.width, first.sources) != (second.width, second.sources):
        raise InputError(
            f"Column {quoted(first.name)} holds {first.width:,} counts a row in one model, "
            f"and {second.width:,} in the other, or counts from other columns."
        )
    return first, second


def paired(
    first: Column | None, second: Column | None, settings: Settings
) -> tuple[Column, list[tuple[str, Any, Any]]]:
    """The column that two will make, and each of its statistics from both. One that a side lacks is None."""
    if first is not None and second is not None:
        marks = tuple(sorted({*first.marks, *second.marks}))
        first, second = _agreed(first, second, settings)
        first = replace(first, marks=marks) if marks else first
    model = first or second
    assert model is not None
    ours, theirs = (side.statistics if side else {} for side in (first, second))
    return model, [(name, ours.get(name), theirs.get(name)) for name in {**ours, **theirs}]
