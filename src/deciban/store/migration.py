"""Opens a model of format 1 as one of format 2. The file itself changes only when the model is next updated.

Format 1 gave each column a kind, and counted every cell as that kind. Each becomes the role that goes on counting
cells in just that way, so that its answers stay and its rows can still be forgotten. The ids keep their
fingerprints: see `deciban.training.fingerprints`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from deciban.data.cells import DATE, MISSING, NUMBER, PROSE, STRING
from deciban.data.mixed import Mixed
from deciban.schema.parser import parse_column
from deciban.schema.settings import Settings
from deciban.schema.spec import DECIMAL_MARKS, Seen
from deciban.statistics.base import Arrays
from deciban.statistics.column import Column
from deciban.statistics.counts import VIEWS, Counts, Labelled, Sums
from deciban.statistics.table import LONGEST_NAME, Names
from deciban.statistics.tally import Tally
from deciban.training.counting import count_column

_ROLES = {None: "auto", "identifier": "id"}


def upgrade_description(header: Mapping[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of format 2."""
    meta, arrays, columns = header["meta"], dict(arrays), []
    for at, column in enumerate(header["columns"]):
        name, kind = column["name"], column["kind"]
        role = "auto" if column["open"] and kind in ("number", "date") else _ROLES.get(kind, kind)
        spelling = meta.get("spellings", {}).get(name, {})
        marks = {*column.get("marks", ()), *spelling.get("gaps", ()), *spelling.get("missing", ())}
        spec = {
            "name": name,
            "role": role,
            "decimal" if spelling.get("style") in DECIMAL_MARKS else "dates": spelling.get("style"),
            **{field: spelling.get(field) for field in ("unit", "percent", "separator")},
            "missing": sorted(marks),
            "respelt": spelling.get("formatted") if kind in ("category", "text") else None,
            "width": column["width"],
            "sources": column["sources"],
        }
        filled = {"number": NUMBER, "date": DATE}.get(kind, STRING)
        arrays[f"column {at}/cells/keys"] = np.array([filled, MISSING], np.uint64)[
            arrays[f"column {at}/cells/keys"]
        ]
        kept = {part: sort for part, sort in column["statistics"].items() if _is_evidence(part, kind)}
        columns.append({"spec": spec, "statistics": kept})
    return {
        **header,
        "settings": {
            **header["settings"],
            "label_column": meta.get("label"),
            "id_column": meta.get("id"),
            "format_1": True,
            "interactions": False,
        },
        "joint": {},
        "columns": columns,
        "weights": {**header["weights"], "accuracy": []},
        "coming_classes": meta.get("classes", []),
        "input_order": meta.get("inputs", []),
    }, arrays


def _is_evidence(statistic: str, kind: str | None) -> bool:
    """A column whose kind was still open also kept counts for the kinds that it might turn to."""
    if kind in ("category", "identifier", None):
        return statistic == "cells" or (statistic, kind) == ("values", "category")
    return statistic not in ("given", "values") and not (kind == "counts" and statistic in VIEWS[1:])


def upgrade_counts(tally: Tally, settings: Settings) -> Tally:
    """Gives categories the counts of their words, which can be worked out exactly from their values."""
    return tally.map_columns(
        lambda column: _count_words(column, len(tally.labels), settings) or _count_figures(column)
    )


def _count_figures(column: Column) -> Column:
    """The rows' weights must stand in for their number."""
    if column.spec.role != "auto" or not column.seen.filled:
        return column
    table = column.statistics["cells"].table
    table = table.take(table.keys != MISSING)
    return Column(
        column.spec, {**column.statistics, "figures": Sums(table.rekeyed(0 * table.keys, table.classes))}
    )


def _count_words(column: Column, classes: int, settings: Settings) -> Column | None:
    if column.spec.role != "category":
        return None
    values = column.statistics["values"]
    table = values.whole()
    if not len(table) or table.names is None or np.diff(table.names.ends, prepend=0).max() >= LONGEST_NAME:
        return None
    names = [table.names.of(key) for key in table.keys]
    if None in names:
        return None
    is_named = "categorical" in (settings.likelihood, settings.named_for(column.name))
    if not (is_named or values.epoch or (table.values % 1).any()):
        column = _recount(column, names, classes, settings) or column
    cells = Mixed.of(parse_column(names, replace(column.spec, missing=(), respelt=None), Seen())[0])
    if (
        column.spec.role == "strings"
        or ((keys := cells.keys[cells.which]) == table.keys).all()
        or not keys.all()
    ):
        return column
    # More spellings are one value now, such as 2 and 2.0. No cell's age is known any more, so all count as new.
    tidy = replace(
        table.rekeyed(keys, table.classes), names=Names.spelling(cells.keys, cells.strings.strings)
    )
    tidy = replace(
        tidy,
        marks=np.tile(np.array([values.epoch, 0], np.int32), (len(tidy), 1))
        if table.marks is not None
        else None,
    )
    return Column(column.spec, {**column.statistics, "values": Counts.of(tidy, values.epoch)})


def _recount(column: Column, names: list[str | None], classes: int, settings: Settings) -> Column | None:
    table = column.statistics["values"].whole()
    spec = replace(column.spec, role="strings")
    cells = parse_column(names, replace(spec, respelt=None), Seen())[0]
    if np.isin(cells.types(), (MISSING, PROSE)).any():
        return None
    gaps = column.statistics["cells"].table.select(np.array([MISSING], np.uint64))
    counted = count_column(
        spec, cells, Labelled(table.classes, table.values[:, 0], classes), settings, are_copies=True
    )
    if "codes" in counted.statistics and counted.statistics["codes"].withholds:
        return None
    whole = replace(counted.statistics["cells"], table=counted.statistics["cells"].table.plus(gaps))
    return Column(spec, {**counted.statistics, "cells": whole})
