"""`deciban drift`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

import click

from deciban import store
from deciban.cli import console, data, drawing, manual, options
from deciban.cli.console import Styled
from deciban.cli.evaluate import open_report
from deciban.display import percent
from deciban.drift import MIN_SHIFT, Change, ColumnDrift, Drift, make_monitor
from deciban.readers.options import Options
from deciban.readers.source import Source

#: The cells of a bar, and the shifted columns that are drawn without --all.
_BAR, _COLUMNS = 14, 12


@manual.verb(
    "drift",
    "tickets.model this_week.csv",
    "loans.model applications.parquet --check --ignore applied_on",
    "loans.model applications.parquet --report drift.html",
)
@options.model_argument
@options.data_argument
@click.option("--check", is_flag=True, help="Exit with the status 1 if anything has shifted.")
@click.option(
    "--report", "report_path", metavar="FILE.html", type=options.PATH, help="Also write a web page."
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave out a column that is bound to change.")
@click.option(
    "--min-shift",
    type=float,
    default=MIN_SHIFT,
    metavar="SIZE",
    help=f"The least change to report. The default, {MIN_SHIFT}, is from 50% of the rows to 60%.",
)
@click.option("--all", "everything", is_flag=True, help="Show every shifted column and every class.")
@options.json_option
@options.reading_options
def command(
    model_path: str,
    paths: Sequence[str],
    check: bool,
    report_path: str | None,
    ignore: Sequence[str],
    min_shift: float,
    everything: bool,
    as_json: bool,
    reading: Options,
) -> None:
    """Say how new rows differ from the training rows.

    Names the columns that have shifted and how, the new words and values, the share of unfamiliar rows, and the
    likely share of each class. It needs no labels and no training file. DATA may be larger than memory.
    """
    with contextlib.ExitStack() as stack:
        page = stack.enter_context(open_report(report_path, [model_path, *paths])) if report_path else None
        model = store.load(model_path)
        monitor = make_monitor(model, ignore, min_shift)
        source = Source(paths, reading, schema=model.schema, purpose="watch", only_known=True)
        with data.read_chunks(source, "Comparing") as chunks:
            for chunk in chunks:
                monitor.add(chunk.table)
        found = monitor.result()
        if page:
            from deciban.report import report_drift

            names = os.path.basename(model_path), os.path.basename(data.name_of(paths))
            page.write(report_drift(found, *names).encode())

    if as_json:
        console.say_json(found.to_dict())
    else:
        _show(found, everything)
        if report_path:
            console.say()
            console.say("Wrote ", Styled(report_path, bold=True), ".")
        console.notes(found.notes)
    if check and found.shifted:
        raise click.exceptions.Exit(1)


def _show(found: Drift, everything: bool) -> None:
    console.say(Styled(found.summarise(), bold=True))
    shifted, limit = list(found.shifted_columns.items()), None if everything else _COLUMNS
    for name, column in shifted[:limit]:
        _show_column(name, column)
    console.say_more(len(shifted) - len(shifted[:limit]), "--all")
    if new := [(name, column) for name, column in found.columns.items() if column.new]:
        console.heading("New to the model")
        for name, column in new[:limit]:
            console.paragraph(f"{name}: {column.describe_new()}", "  ")
        console.say_more(len(new) - len(new[:limit]), "--all")
    console.heading(f"Likely shares of the classes{': shifted' * found.classes_shifted}")
    classes = found.compare_classes(None) if everything else found.compare_classes()
    _draw(classes)
    console.say_more(len(found.classes) - len(classes), "--all")
    console.say()
    console.paragraph(found.describe_unfamiliar())


def _show_column(name: str, column: ColumnDrift) -> None:
    console.heading(f"{console.clip(name, 60)}: shifted by {column.size:.2f}")
    unshown = [str(change) for change in column.changes if change not in column.profile]
    for fact in filter(None, [column.describe_means(), *unshown]):
        console.paragraph(fact, "  ")
    if column.profile:
        _draw(column.profile)


def _draw(changes: Sequence[Change]) -> None:
    largest = max(max(change.expected, change.found) for change in changes) or 1
    size = _BAR if console.width() >= 70 else _BAR // 3
    room = console.width() - 2 * size - 26

    def bar(share: float, colour: str) -> Styled:
        return Styled(console.glyph("━", "=") * round(size * share / largest), colour)

    rows: list[list[console.Cell]] = [
        [
            console.clip(change.trait, room),
            percent(change.expected),
            bar(change.expected, drawing.FOR),
            percent(change.found),
            bar(change.found, drawing.AGAINST),
        ]
        for change in changes
    ]
    console.table(rows, ["", "before", "", "now"], "lrlrl")
