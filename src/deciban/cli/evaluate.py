"""`deciban evaluate`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import click

from deciban import store
from deciban.cli import console, data, decision_rule, manual, options, tags
from deciban.cli.console import Styled
from deciban.cli.passes import CHUNK_BYTES
from deciban.cli.progress import Progress
from deciban.display import percent, plural
from deciban.errors import InputError, require_extra
from deciban.evaluation import wording
from deciban.evaluation.evaluator import Evaluation, make_evaluator
from deciban.evaluation.metrics import Metrics
from deciban.evaluation.thresholds import Thresholds
from deciban.evaluation.wording import decimal
from deciban.readers.options import Options
from deciban.writers.target import Target

#: The most lines in a table of classes. The report and --json have the rest.
MOST_LINES = 25


@manual.verb(
    "evaluate",
    "tickets.model held-out.csv",
    "tickets.model held-out.csv --report report.html",
    "tickets.model held-out.csv --precision 0.95",
)
@options.model_argument
@options.data_argument
@options.stored_label_option
@click.option(
    "--report",
    "report_path",
    metavar="FILE.html",
    type=options.PATH,
    help="Also write one web page with charts and the worst mistakes explained.",
)
@click.option(
    "--precision",
    type=options.PROBABILITY,
    metavar="P",
    help="Find the thresholds above which this share of each class's decisions are right.",
)
@decision_rule.rule_options
@options.adjusting_options
@options.json_option
@options.reading_options
def command(
    model_path: str,
    paths: Sequence[str],
    label: str | None,
    report_path: str | None,
    precision: float | None,
    threshold: Any,
    costs_path: str | None,
    alpha: float | None,
    priors: Any,
    as_json: bool,
    reading: Options,
) -> None:
    """Score a model on labelled rows that it has not seen.

    Gives accuracy beside a baseline, each class's precision and recall, the confusion matrix, the quality
    of the probabilities, and what setting unsure rows aside would gain. For a model of tags, it gives micro and
    macro F1, and each tag's precision and recall. DATA may be larger than memory.
    """
    with contextlib.ExitStack() as stack:
        page = stack.enter_context(open_report(report_path, [model_path, *paths])) if report_path else None
        model = options.adjust(store.load(model_path), alpha, priors)
        if precision is not None:
            model.require_one_label("--precision")
        evaluator = make_evaluator(
            model, **decision_rule.build(model, threshold, costs_path), mistakes=10 if page else 0
        )
        source = data.open_for_model(model, paths, reading, label)
        source.limit_chunks(CHUNK_BYTES)
        with data.read_chunks(source, "Scoring") as chunks:
            for chunk in chunks:
                evaluator.add(chunk.table, data.parse_labels(model, chunk), chunk.place)
        result = evaluator.result()
        thresholds = (
            result.thresholds(precision) if precision is not None and isinstance(result, Evaluation) else None
        )
        if page:
            with Progress("Drawing the report"):
                from deciban.report import report

                names = os.path.basename(model_path), os.path.basename(data.name_of(paths))
                page.write(report(result, *names, thresholds).encode())

    if as_json:
        console.say_json(result.to_dict() | ({"for_precision": thresholds.to_dict()} if thresholds else {}))
    else:
        if isinstance(result, Evaluation):
            _show(result, data.name_of(paths), thresholds)
        else:
            tags.show_evaluation(result, data.name_of(paths))
        if report_path:
            console.say()
            console.say("Wrote ", Styled(report_path, bold=True), ".")
    console.notes(result.notes)


def open_report(path: str, inputs: Sequence[str]) -> Target:
    # A slip such as "--report test.csv more.csv" must not write over data.
    if not path.lower().endswith((".html", ".htm")):
        raise InputError(f"--report writes a web page, so '{path}' must end in .html.")
    require_extra("plot", "matplotlib")
    return Target(path, inputs)


def _show(result: Evaluation, origin: str, thresholds: Thresholds | None) -> None:
    metrics = result.metrics
    low, high = metrics.interval
    console.say(
        "Accuracy: ",
        Styled(percent(metrics.accuracy), bold=True),
        f" on {plural(metrics.rows, 'row')} from {origin} ",
        f"(95% interval {percent(low)} to {percent(high)}).",
    )
    console.say(f"Always guessing '{_name(metrics.commonest)}' gives {percent(metrics.baseline)}.")
    _show_classes(metrics)
    _show_confusion(metrics)

    console.heading("Probabilities")
    figures = [
        ("ROC AUC", metrics.roc_auc, "1 is perfect, 0.5 is chance"),
        (
            "average precision",
            metrics.average_precision,
            f"{wording.name_average_precision(metrics)}; 1 is perfect",
        ),
        ("log loss", metrics.log_loss, "0 is perfect; sure mistakes cost most"),
        ("Brier score", metrics.brier, "0 is perfect"),
        ("ECE", metrics.ece, "the mean gap between confidence and accuracy"),
    ]
    console.table(
        [[name, decimal(value), Styled(hint, dim=True)] for name, value, hint in figures], align="lrl"
    )

    if len(steps := metrics.coverage()) > 1:
        console.heading("Setting unsure rows aside")
        rows = [[percent(s.coverage), percent(s.accuracy), _format_threshold(s.threshold)] for s in steps]
        console.table(rows, ["rows kept", "accuracy", "from probability"], "rrr")
    if sentences := wording.decision_sentences(result, None):
        console.say()
        for sentence in sentences:
            console.paragraph(sentence)
    if thresholds:
        show_thresholds(thresholds)


def show_thresholds(thresholds: Thresholds) -> None:
    header, rows = wording.threshold_table(thresholds)
    console.say()
    console.paragraph(wording.precision_sentence(thresholds))
    shown = [[_name(name), *figures] for name, *figures in rows[:MOST_LINES]]
    console.table(shown, [name.lower() for name in header], "lrrrr")
    console.say_more(len(rows) - len(shown), "--json")


def _show_classes(metrics: Metrics) -> None:
    listed = list(metrics.classes.items())
    if len(listed) > MOST_LINES:
        listed = sorted(listed, key=lambda item: (item[1].f1, -item[1].rows))[:10]
    rows = [
        [_name(label), f"{s.rows:,}", decimal(s.precision), decimal(s.recall), decimal(s.f1)]
        for label, s in listed
    ]
    hidden = len(metrics.classes) - len(listed)
    console.heading(f"{'Weakest classes' if hidden else 'Classes'} (mean F1 {decimal(metrics.macro_f1)})")
    console.table(rows, ["class", "rows", "precision", "recall", "F1"], "lrrrr")
    console.say_more(hidden, "--json")


def _show_confusion(metrics: Metrics) -> None:
    """The matrix if it fits the terminal, with numbered columns if need be; else its largest mistakes."""
    true = [label for label, scores in metrics.classes.items() if scores.rows]
    if len(metrics.classes) <= MOST_LINES:
        given = list(metrics.classes)
        numbers = {label: str(n) for n, label in enumerate(given, 1)}
        counts = [[f"{metrics.confusion.get((t, g), 0):,}" for g in given] for t in true]
        layouts = [
            ([_name(t) for t in true], [_name(g) for g in given]),
            ([f"{numbers[t]:>2} {_name(t, 24)}" for t in true], list(numbers.values())),
        ]
        for names, header in layouts:
            lines = [["", *header], *([name, *row] for name, row in zip(names, counts, strict=True))]
            if (
                sum(max(map(console.measure, column)) + 2 for column in zip(*lines, strict=True))
                < console.width()
            ):
                console.heading("Confusion (true class down, predicted across)")
                dimmed = [[Styled(cell, dim=cell == "0") for cell in line] for line in lines[1:]]
                console.table(dimmed, lines[0], "l" + "r" * len(given))
                return
    if pairs := metrics.confusions(10):
        console.heading("Commonest confusions")
        rows = [[_name(t, 32), "(undefined)" if g is None else _name(g, 32), f"{n:,}"] for t, g, n in pairs]
        console.table(rows, ["true", "predicted", "rows"], "llr")


def _name(label: Any, room: int = 40) -> str:
    return console.clip(str(label), room)


def _format_threshold(probability: float) -> str:
    """Rounded down, with more decimals close to 1, where a plain model's rows crowd."""
    decimals = next((n for n in range(3, 13) if probability < 1 - 10 ** (1 - n)), 13)
    return "1" if probability >= 1 else f"{probability:.20f}"[: 2 + decimals]
