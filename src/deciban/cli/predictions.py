"""Where `predict` writes: a table that keeps the input's columns, or JSON lines."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import click
import numpy as np

from deciban.cli import console
from deciban.data.conversion import spelled
from deciban.display import printable
from deciban.schema import names
from deciban.scoring.decisions import STATUSES, Decisions
from deciban.scoring.explanation import Part
from deciban.tagging.decisions import TagDecisions
from deciban.writers.formulas import defuse

Reasons = list[list[Part]] | None
#: Takes the input's rows as written, an Arrow table or a list of dicts, the decisions on them, and any reasons.
Sink = Callable[[Any, Decisions, Reasons], None]


class Extras(NamedTuple):
    """The columns that are added only when asked for."""

    every_class: bool
    familiarity: bool
    reasons: int = 0

    def list_columns(self, decisions: Decisions, reasons: Reasons) -> list[tuple[str, Any]]:
        """Each column's name, with its floats, its strings or the places of its classes."""
        columns: list[tuple[str, Any]] = []
        if self.familiarity:
            unknown = np.full(len(decisions), np.nan)
            columns.append(
                ("familiarity", unknown if decisions.familiarity is None else decisions.familiarity)
            )
        for rank, places in enumerate(() if decisions.top is None else decisions.top.T, 1):
            columns.append((f"top_{rank}", np.where(decisions.best < 0, -1, places)))
            columns.append(
                (f"top_{rank}_probability", decisions.probabilities[np.arange(len(places)), places])
            )
        for rank in range(self.reasons):
            parts = [own[rank] if rank < len(own) else None for own in reasons or ()]
            columns.append((f"reason_{rank + 1}", np.array([part and _name(part) for part in parts], object)))
            decibans = np.array([part and part.decibans for part in parts], float).round(2)
            columns.append((f"reason_{rank + 1}_decibans", decibans))
        if self.every_class:
            names = (f"P({spelled(label)})" for label in decisions.classes)
            columns += zip(names, decisions.probabilities.T, strict=True)
        return columns


def _name(part: Part) -> str:
    if part.span is None:
        return f"{part.column} = {part.text}"
    return part.text if part.column == "text" else f"{part.column}: {part.text}"


@contextmanager
def as_json(output: str | None, inputs: Sequence[str]) -> Iterator[Sink]:
    def lines(decisions: Decisions, reasons: Reasons) -> str:
        found = [decision.to_dict() for decision in decisions]
        for line, parts in zip(found, reasons or (), strict=False):
            line["reasons"] = [part.to_dict() for part in parts]
        return "".join(map(console.json_line, found))

    if output is None:
        yield lambda rows, *found: console.write(lines(*found))
        return
    from deciban.writers.target import Target

    if output.lower().endswith((".csv", ".tsv", ".parquet", ".gz")):
        raise click.UsageError(f"--json writes plain JSON Lines, but {output} is named as something else.")
    with Target(output, inputs) as file:
        yield lambda rows, *found: file.writelines([lines(*found).encode()])


@contextmanager
def as_table(output: str | None, inputs: Sequence[str], extras: Extras) -> Iterator[Sink]:
    import pyarrow as pa

    from deciban.writers.tables import Writer

    added: list[str] = []

    def write(rows: Any, decisions: Decisions, reasons: Reasons) -> None:
        table = pa.Table.from_pylist(rows) if isinstance(rows, list) else rows
        classes, more = pa.array(decisions.classes), extras.list_columns(decisions, reasons)

        def convert(values: Any) -> Any:
            if values.dtype.kind == "i":
                return classes.take(pa.array(values, mask=values < 0))
            return pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)

        if isinstance(decisions, TagDecisions):
            kind = pa.string() if decisions.separator else pa.list_(classes.type)
            answers = [pa.array(decisions.write_labels(), kind)]
        else:
            answers = [convert(decisions.best), convert(_chosen_probability(decisions))]
        columns = [
            *answers,
            pa.array(STATUSES).take(decisions.statuses),
            *(convert(values) for _, values in more),
        ]
        if not added:
            added.extend(_free_names(table.column_names, decisions, [name for name, _ in more]))
        # A column of JSON input may appear late under a name that we have taken. It then gets a number.
        table = table.rename_columns(names.distinct([*added, *table.column_names])[len(added) :])
        writer.write(pa.table([*table.columns, *columns], [*table.column_names, *added]))

    with Writer(output, inputs) as writer:
        yield write


@contextmanager
def as_printed_rows(extras: Extras) -> Iterator[Sink]:
    """`as_table` for typed rows on standard output, without the time that importing Arrow takes."""

    def write(rows: list[dict[str, str | None]], decisions: Decisions, reasons: Reasons) -> None:
        more, classes = extras.list_columns(decisions, reasons), [*decisions.classes, None]
        lines: list[list[Any]] = [[*rows[0], *_free_names(rows[0], decisions, [name for name, _ in more])]]
        answers = _list_answers(decisions)
        for i, (row, decision) in enumerate(zip(rows, decisions, strict=True)):
            cells = [classes[values[i]] if values.dtype.kind == "i" else values.item(i) for _, values in more]
            lines.append([*row.values(), *answers[i], decision.status, *cells])
        console.write("".join(",".join(map(_cell, line)) + "\n" for line in lines))

    yield write


def _list_answers(decisions: Decisions | TagDecisions) -> list[tuple[Any, ...]]:
    if isinstance(decisions, TagDecisions):
        cells = decisions.write_labels()
        return [(cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False),) for cell in cells]
    return list(zip((each.label for each in decisions), _chosen_probability(decisions).tolist(), strict=True))


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if not isinstance(value, str):
        return spelled(value)
    text = printable(defuse(value))
    # A spreadsheet may split on any of these, and find a formula after it.
    return '"' + text.replace('"', '""') + '"' if set(text) & set('",;') else text


def _chosen_probability(decisions: Decisions) -> Any:
    return decisions.probabilities[np.arange(len(decisions)), decisions.best]


def _free_names(
    taken: Iterable[str], decisions: Decisions | TagDecisions, extras: Sequence[str]
) -> list[str]:
    """The names of the columns that are added, numbered where the input has one of them."""
    used = {name.casefold() for name in taken}
    found = []
    answers = ("predicted",) if isinstance(decisions, TagDecisions) else ("predicted", "probability")
    for name in (*answers, "status", *extras):
        candidates = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        found.append(next(free for free in candidates if free.casefold() not in used))
        if found[-1] != name:
            console.note(f"The input has a column '{name}', so the new one is '{found[-1]}'.")
    return found
