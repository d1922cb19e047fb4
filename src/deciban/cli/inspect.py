"""`deciban inspect`."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import click

from deciban import store
from deciban.cli import console, drawing, manual, options, summary
from deciban.cli.console import Styled
from deciban.display import format_count, plural
from deciban.model import Model
from deciban.scoring.inspection import Feature
from deciban.writers.jsontext import key_of

#: How many classes are shown without --all.
_CLASSES = 20
#: More values than any column of a pair has, and the rows that make a cell of its heat map worth shading.
_ALL_VALUES, _FEW_ROWS = 256, 10


@manual.verb("inspect", "tickets.model", "tickets.model --search refund", "loans.model --pair age income")
@options.model_argument
@click.option(
    "--top", type=options.WHOLE, default=10, metavar="N", help="How many features to show. Default: 10."
)
@click.option("--search", "query", metavar="TEXT", help="Show the features that match, with their counts.")
@click.option("--pair", nargs=2, metavar="COLUMN COLUMN", help="Show a heat map of two columns together.")
@click.option("--all", "everything", is_flag=True, help="List every class, column and value, however many.")
@options.json_option
def command(
    model_path: str,
    top: int,
    query: str | None,
    pair: tuple[str, str] | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Show a model's columns, classes, strongest pairs and telling features.

    A feature's ratio is how many times more often the rows of that class hold it than other rows do. A
    pair's decibans are how much better it predicts a row than its two columns do alone.
    """
    if pair and query is not None:
        raise click.UsageError("Give --pair or --search, not both.")
    model = store.load(model_path)
    if pair:
        _show_heat_map(model, pair, everything, as_json)
        return
    if as_json:
        console.say_json(model.inspect(top, query, None if everything else _CLASSES))
        return
    if query is not None:
        _show_matches(model, model.search(query, top), query)
        return
    shown = summary.rank_classes(model)[: None if everything else _CLASSES]
    telling = model.telling(top, classes=shown) if top and model.can_predict else {}
    weights = model.column_weights() if model.can_predict else {}
    _show_overview(model, model_path)
    if not model.classes:
        return
    limit = None if everything else _CLASSES
    has_weights = len(weights) > 1 and not model.settings.plain
    summary.show_columns(model, weights if has_weights else None, limit and 40)
    summary.show_classes(model, limit)
    if pairs := model.pairs(top):
        console.heading("Pairs that matter")
        rows = [
            [*(console.clip(name, 30) for name in each.columns), f"{each.decibans:.2f}"] for each in pairs
        ]
        console.table(rows, ["column", "with", "decibans"], "llr")
    for label in shown:
        if telling.get(label):
            _show_telling(model, label, telling[label])


def _show_overview(model: Model, path: str) -> None:
    console.say(Styled(path, bold=True), f": {summary.describe_file(model, path)}")
    settings = model.settings
    weighing = "default: fitted weights" if settings.fixed is None else "fixed weights"
    facts = {
        "mode": "plain: the textbook model" if settings.plain else weighing,
        "label column": model.settings.label_column,
        "tag separator": settings.tag_separator and repr(settings.tag_separator),
        "alpha": None if settings.alpha is None else f"{settings.alpha:g}",
        "ngrams": settings.ngrams,
        "interactions": "off" if settings.fits_weights and not settings.interactions else None,
        "encoder": settings.encoder,
        "its revision": settings.encoder_revision,
        "its checksum": settings.encoder_checksum,
        "priors": _format_probabilities(settings.priors),
        "class weights": _format_probabilities(settings.class_weight),
        "half-life": settings.half_life and plural(settings.half_life, "day"),
        "newest row": model.summary().get("newest"),
        "threshold": _format_probabilities(model.threshold),
        "calibration": model.calibration and model.calibration.method,
    }
    console.say()
    console.table([Styled(name, dim=True), str(fact)] for name, fact in facts.items() if fact is not None)


def _format_probabilities(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return console.clip(", ".join(f"{label}={p:.3g}" for label, p in given.items()), console.width() - 20)


def _name(model: Model, feature: Feature) -> str:
    kinds = [kind for kind in model.kinds().values() if kind != "identifier"]
    return console.clip(feature.name if kinds == ["text"] else f"{feature.column}: {feature.name}", 40)


def _show_telling(model: Model, label: Any, features: Sequence[Feature]) -> None:
    c = model.classes.index(label)
    console.heading(f"Most telling for {label}")
    rows = [
        [
            _name(model, feature),
            drawing.factor(feature.log_odds[c]),
            format_count(feature.counts[c]),
            format_count(feature.rows - feature.counts[c]),
        ]
        for feature in features
    ]
    console.table(rows, ["feature", "ratio", "rows", "other rows"], "lrrr")


def _show_heat_map(model: Model, pair: tuple[str, str], everything: bool, as_json: bool) -> None:
    """Each cell shows the share of the rarer of two classes, or else its commonest class."""
    if as_json:
        console.say_json(
            (model.heat_map(*pair, _ALL_VALUES) if everything else model.heat_map(*pair)).to_dict()
        )
        return
    found = model.heat_map(*pair, _ALL_VALUES if everything else min(max((console.width() - 22) // 9, 2), 12))
    rarer = found.focus if len(found.classes) == 2 else None
    what = "The commonest class" if rarer is None else f"The share of {found.classes[rarer]}"
    console.paragraph(f"{what} among the training rows, by {pair[0]} (down) and {pair[1]} (across).")
    console.say()
    size = 16 if everything else min((console.width() - 22) // len(found.values[1]) - 2, 20)
    # A name that is too long for its column goes on a second line.
    titles = [[*textwrap.wrap(name, size, max_lines=2, placeholder="~"), "", ""] for name in found.values[1]]
    rows: list[list[console.Cell]] = [
        ["", *(Styled(title[line], dim=True) for title in titles)]
        for line in range(2)
        if any(t[line] for t in titles)
    ]
    for name, line in zip(found.values[0], found.counts, strict=True):
        rows.append(
            [console.clip(name, 18), *(_draw_cell(counts, found.classes, rarer, size) for counts in line)]
        )
    console.table(rows)
    console.say()
    console.paragraph(f"A darker cell has a larger share. One with under {_FEW_ROWS} rows is in brackets.")


def _draw_cell(counts: Any, classes: Sequence[Any], shown: int | None, size: int) -> console.Cell:
    if not counts.any():
        return ""
    share = counts[counts.argmax() if shown is None else shown] / counts.sum()
    text = console.clip(str(classes[counts.argmax()]), size - 2) if shown is None else f"{share:.0%}"
    if counts.sum() < _FEW_ROWS:
        return Styled(f"({text})", dim=True)
    return [Styled(console.glyph("·░▒▓█", ".:+*#")[min(int(5 * share), 4)], drawing.FOR), f" {text}"]


def _show_matches(model: Model, features: Sequence[Feature], query: str) -> None:
    if not features:
        console.say(f"No feature matches '{query}'.")
        return
    rows = []
    for feature in features:
        best = int(feature.log_odds.argmax())
        holders = sorted(_counts(model, feature).items(), key=lambda item: -item[1])
        counts = ", ".join(f"{label} {format_count(count)}" for label, count in holders)
        favoured = console.clip(str(model.classes[best]), 24)
        rows.append(
            [
                _name(model, feature),
                favoured,
                drawing.factor(feature.log_odds[best]),
                console.clip(counts, 50),
            ]
        )
    console.table(rows, ["feature", "points to", "ratio", "rows"], "llrl", "")


def _counts(model: Model, feature: Feature) -> dict[str, float]:
    return {key_of(model.classes[c]): float(feature.counts[c]) for c in feature.counts.nonzero()[0]}
