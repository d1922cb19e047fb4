"""Counts a batch of rows, on threads whose counts overlap as little as they can."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Positions
from deciban.data.batch import Examples
from deciban.data.cells import CODE, DATE, MISSING, NUMBER, STRING, Cells, Tokens
from deciban.data.labels import Label
from deciban.data.mixed import Mixed
from deciban.data.parallel import LEAST_WORK, mapped, shares, thread_count
from deciban.encoders.encoder import Encoder
from deciban.likelihoods.base import select_cells
from deciban.likelihoods.registry import choose_likelihood, list_kinds_to_count
from deciban.schema.settings import Settings
from deciban.schema.spec import ColumnSpec
from deciban.scoring.scorer import refusing_long_texts, threads_for
from deciban.statistics.codes import CodeSketch
from deciban.statistics.column import Column
from deciban.statistics.counts import Labelled, Sums
from deciban.statistics.joint.combinations import Combinations
from deciban.statistics.joint.plan import UNSUITED
from deciban.statistics.joint.products import Products
from deciban.statistics.joint.scatter import PooledScatter
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally

#: A thread counts about this many bytes at a time, which bounds its hash tables.
MOST_WORK = 24 << 20


def count_column(
    spec: ColumnSpec, cells: Cells, rows: Labelled, settings: Settings, are_copies: bool = False
) -> Column:
    """The statistics of some cells, each counted as what it is. With `are_copies`, a weight is a number of rows."""
    types = cells.types()
    if spec.role in ("text", "category", "id"):
        types = np.where(types == MISSING, types, np.uint8(STRING))
    statistics: dict[str, Any] = {"cells": Sums.of_rows(rows.codes, rows.weights, types)}
    seen = Column(spec, statistics).seen
    if spec.role == "auto" and (seen.numbers or seen.dates):
        is_whole = not (seen.words or seen.marks) and seen.filled == len(cells) and rows.weights is None
        codes = rows.codes if is_whole else rows.codes[(types == NUMBER) | (types == DATE)]
        statistics["figures"] = Sums.of_rows(codes, None)
    strings = cells, rows
    if spec.role in ("auto", "strings", "category") and seen.words + seen.marks:
        strings = _gather_strings(cells, rows)
        if spec.role != "category":
            times = strings[1].weights if rows.weights is None or are_copies else None
            if settings.tags:
                # A string that is counted again for a tag has not repeated. Class 0 has every row once.
                times = (strings[1].codes == 0) * (1.0 if times is None else times)
            statistics |= _describe_strings(*strings, times)
    for kind in list_kinds_to_count(spec, seen):
        own, labelled = strings if kind in ("text", "category") else (cells, rows)
        likelihood = choose_likelihood(spec.name, kind, settings)
        statistics |= likelihood.count(select_cells(own, kind), labelled, settings, spec.name)
    return Column(spec, statistics)


def _gather_strings(cells: Cells, rows: Labelled) -> tuple[Cells, Labelled]:
    """The cells that are strings. Where they repeat, each stands once in a class, with its rows for a weight."""
    if not isinstance(cells, Mixed):
        return cells, rows
    is_string = np.isnan(cells.figures) & (cells.entry_types != MISSING)
    if rows.weights is None and 2 * len(is_string) < len(cells):
        cases = cells.which * rows.classes + rows.codes
        if len(is_string) * rows.classes < 4 * len(cells):
            times = np.bincount(cases)
            cases, times = np.flatnonzero(times), times[times > 0]
        else:
            cases, times = np.unique(cases, return_counts=True)
        cells = replace(cells, which=cases // rows.classes)
        rows = Labelled((cases % rows.classes).astype(np.int32), times.astype(float), rows.classes)
    if is_string.all():
        return cells, rows
    own = np.flatnonzero(is_string[cells.which])
    return cells.take(own), rows.take(own)


def _describe_strings(cells: Cells, rows: Labelled, times: Any) -> dict[str, Any]:
    """What a column's kind is read from. Cell i stands for times[i] rows, or for one."""
    times = np.ones(len(cells)) if times is None else times
    sizes = np.ones(len(cells))
    if isinstance(cells, Mixed):
        short = np.flatnonzero(cells.has_value[cells.which])
        sizes[short] = np.diff(cells.strings.strings.take(cells.which[short]).buffers()[1])
    sums: Any = np.column_stack([np.bincount(rows.codes, times), np.bincount(rows.codes, times * sizes)])
    classes = np.flatnonzero(sums[:, 0]).astype(np.int32)
    found: dict[str, Any] = {
        "strings": Sums(Table(np.zeros(len(classes), np.uint64), classes, sums[classes]))
    }
    if not isinstance(cells, Tokens) and len(codes := np.flatnonzero(cells.types() == CODE)):
        assert isinstance(cells, Mixed)
        found["codes"] = CodeSketch.of(cells.keys[cells.which[codes]], times[codes])
    return found


class _Job(NamedTuple):
    """One run of one column's rows: those `chosen`, or all."""

    column: str
    run: int
    work: int
    cells: Cells
    labelled: Labelled
    chosen: Positions | None = None

    def rows(self) -> tuple[Cells, Labelled]:
        if self.chosen is None:
            return self.cells, self.labelled
        return self.cells.take(self.chosen), self.labelled.take(self.chosen)


def _plan_jobs(rows: Examples, classes: int, threads: int | None) -> list[_Job]:
    """Largest first. A column is cut only if it is too much for one thread, and then between its classes."""
    labelled, whole, jobs = Labelled(rows.codes, rows.weights, classes), [], []
    for name in rows.batch.columns:
        if found := rows.batch.given(name):
            each = found[0].work()
            work = each * len(found[0]) if isinstance(each, int) else int(each.sum())
            whole.append(_Job(name, 0, work, found[0], labelled.take(found[1])))
    fair_share = max(sum(job.work for job in whole), 1) / thread_count(threads)
    for job in whole:
        workers = max(math.ceil(job.work / fair_share - 0.1), 1)
        if job.work <= MOST_WORK and workers == 1:
            jobs.append(job)
            continue
        order = job.labelled.by_class()
        runs = shares(np.broadcast_to(job.cells.work(), len(order))[order], workers, MOST_WORK)
        work = job.work // len(runs)
        jobs += [job._replace(run=at, work=work, chosen=order[run]) for at, run in enumerate(runs)]
    return sorted(jobs, key=lambda job: -job.work)


def count_rows(
    rows: Examples,
    labels: tuple[Label, ...],
    specs: Mapping[str, ColumnSpec],
    settings: Settings,
    threads: int | None,
) -> Tally:
    """A tally of these rows alone."""
    allowed, threads = threads, threads_for(rows.batch, len(labels), threads)
    jobs = _plan_jobs(rows, len(labels), threads)
    with refusing_long_texts():
        found = mapped(
            lambda job: count_column(specs[job.column], *job.rows(), settings),
            jobs,
            threads if sum(job.work for job in jobs) >= 2 * LEAST_WORK else 1,
        )
    layers: list[dict[str, Column]] = [{} for _ in range(max((job.run for job in jobs), default=0) + 1)]
    for job, column in zip(jobs, found, strict=True):
        layers[job.run][job.column] = column
    first = {name: layers[0][name] for name in specs if name in layers[0]}
    parts = [Tally(labels, Sums.of_rows(rows.codes, rows.weights), first)]
    parts += [Tally(labels, columns=layer) for layer in layers[1:]]
    while len(parts) > 1:
        parts.append(parts.pop(0).plus(parts.pop(0), threads, flat=True))
    if encoder := Encoder.of(settings):
        return parts[0].map_columns(lambda own: _count_meaning(own, rows, len(labels), encoder, allowed))
    return parts[0]


def _count_meaning(
    column: Column, rows: Examples, classes: int, encoder: Encoder, threads: int | None
) -> Column:
    """A column's counts with the vectors of its strings, wherever those are counted as words."""
    if "text" not in list_kinds_to_count(column.spec, column.seen):
        return column
    vectors = encoder.encode_column(rows.batch, column.name, threads)
    meaning = PooledScatter.of(vectors, Labelled(rows.codes, rows.weights, classes), np.float32)
    return Column(column.spec, {**column.statistics, "meaning": meaning})


def count_joint(
    counted: Tally, rows: Examples, earlier: Tally, threads: int | None, share: float = 1.0
) -> Tally:
    """The tally of some rows, with what is counted across their columns. It goes on from an `earlier` tally's.

    `share` is as in `Plan.limit`.
    """
    labelled, workers = Labelled(rows.codes, rows.weights, len(counted.labels)), thread_count(threads)
    unsuited = {name for name, column in counted.columns.items() if column.spec.role in UNSUITED}
    numbers = [name for name, column in counted.columns.items() if column.seen.numbers]
    plan = earlier.combinations.plan.extend(rows.batch, unsuited).limit(labelled.classes, share)
    return replace(
        counted,
        combinations=Combinations.of(plan, rows.batch, labelled, workers),
        products=Products.of(rows.batch, numbers, labelled, earlier.products, workers),
    )
