"""`deciban compare`."""

from __future__ import annotations

from collections.abc import Sequence

import click
import pyarrow as pa

from deciban.cli import console, data, manual, options
from deciban.cli.console import Styled
from deciban.cli.progress import Progress
from deciban.display import listed, percent, plural
from deciban.errors import InputError
from deciban.evaluation.comparison import BASELINE, Comparison, Entry, cross_validate
from deciban.evaluation.dataset import Dataset
from deciban.evaluation.rows import to_list
from deciban.readers import cells
from deciban.readers.options import Options
from deciban.readers.source import Source
from deciban.schema.settings import Settings


@manual.verb(
    "compare",
    "tickets.csv --label label --curve",
    "visits.csv --label outcome --group patient",
    "orders.csv --label returned --time ordered_at",
)
@options.data_argument
@options.label_option
@click.option(
    "--folds", type=click.IntRange(2), default=5, metavar="N", help="How many folds; 5 unless given."
)
@click.option("--group", metavar="COLUMN", help="Keep rows with the same value here in the same fold.")
@click.option("--time", metavar="COLUMN", help="Score each period from the earlier ones. Dates or numbers.")
@click.option("--curve", is_flag=True, help="Also show accuracy against the number of training rows.")
@click.option("--no-logistic", is_flag=True, help="Leave out logistic regression, by far the slowest.")
@click.option("--no-lightgbm", is_flag=True, help="Leave out LightGBM, which takes part if it is installed.")
@click.option("--all", "whole", is_flag=True, help="Use every row, also with over 200 classes or columns.")
@options.json_option
@options.settings_options
@options.reading_options
def command(
    paths: Sequence[str],
    label: str | None,
    folds: int,
    group: str | None,
    time: str | None,
    curve: bool,
    no_logistic: bool,
    no_lightgbm: bool,
    whole: bool,
    as_json: bool,
    settings: Settings,
    reading: Options,
) -> None:
    """Cross-validate the variants beside logistic regression and LightGBM.

    The first line is the model that `train` would make with the same options. Every setting is chosen
    within a fold's training rows. The --group or --time column is not used as evidence. DATA is held in
    memory.
    """
    if group and time:
        raise click.UsageError("Give --group or --time, not both.")
    source, settings = data.open_for_training(paths, reading, label, settings, [group] if group else [])
    dataset = _read(source, group, time)
    dataset = dataset if whole else dataset.draw_sample()
    with Progress("Comparing") as progress:
        try:
            result = cross_validate(
                dataset, settings, folds, curve, not no_logistic, progress.update, not no_lightgbm
            )
        except InputError as error:
            raise InputError(f"{data.name_of(paths)}, column '{source.label}': {error}") from None
    console.notes(result.notes)
    if as_json:
        console.say_json(result.to_dict())
        return
    split = f"by '{group}'" if group else f"in order of '{time}'" if time else "stratified"
    folded = plural(result.folds, "fold")
    console.paragraph(f"Scored {plural(result.rows, 'row')} of {data.name_of(paths)} in {folded}, {split}.")
    _show(result)


def _read(source: Source, group: str | None, time: str | None) -> Dataset:
    others = [name for name in source.columns if not data.find_column(source.label or "", [name])]
    for option, name in (("--group", group), ("--time", time)):
        if name and data.find_column(name, others) is None:
            raise InputError(f"{option}: '{name}' must be one of the columns {listed(others, 30)}.")
    tables, labels = [], []
    with data.read_chunks(source) as chunks:
        for chunk in chunks:
            tables.append(chunk.table)
            labels += to_list(chunk.labels)
    table = cells.stack_tables(tables).replace_schema_metadata()
    moment = time and data.find_column(time, table.column_names)
    groups, times = (table[name] if name else None for name in (group, moment))
    if times is not None and not (pa.types.is_floating(times.type) or pa.types.is_temporal(times.type)):
        raise InputError(f"--time: the column '{moment}' must hold dates or numbers, and not be ignored.")
    return Dataset(table.drop_columns([moment] if moment else []), labels, groups, times)


def _show(result: Comparison) -> None:
    entries = list(result.entries.values())
    most, least = max(entry.accuracy for entry in entries), min(entry.log_loss for entry in entries)
    rows: list[list[console.Cell]] = [
        [
            entry.name,
            Styled(percent(entry.accuracy), bold=entry.accuracy == most),
            Styled(f"{(entry.interval[1] - entry.interval[0]) * 50:.1f}", dim=True),
            Styled(f"{entry.log_loss:.3f}", bold=entry.log_loss == least),
            "" if entry.name == BASELINE else f"{entry.seconds:,.2f} s",
            _format_setting(entry),
        ]
        for entry in entries
    ]
    console.say()
    console.table(
        rows, ["model", "accuracy", console.glyph("±", "+-"), "log loss", "time", "chosen"], "lrrrrl"
    )
    if result.curve:
        _show_curve(result)
    console.say()
    console.paragraph(result.verdict)


def _format_setting(entry: Entry) -> str:
    if not entry.values:
        return ""
    low, high = min(entry.values), max(entry.values)
    return f"{entry.setting} {low:g}" + (f" to {high:g}" if high > low else "")


def _show_curve(result: Comparison) -> None:
    names = list(result.curve[0].accuracy)
    rows: list[list[console.Cell]] = []
    for point in result.curve:
        rows.append([f"{point.rows:,}"])
        for accuracy, colour in zip(point.accuracy.values(), ("blue", "yellow"), strict=False):
            bar = Styled(console.glyph("█", "#") * round(accuracy * 24), colour)
            rows[-1].append([f"{percent(accuracy):>6} ", bar])
    console.heading("Accuracy by number of training rows")
    console.table(rows, ["rows", *names], "r")
