"""`deciban calibrate`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

import click

from deciban import store
from deciban.cli import console, data, manual, options
from deciban.cli.evaluate import show_thresholds
from deciban.cli.passes import TwoPasses
from deciban.cli.progress import Progress
from deciban.display import percent, plural
from deciban.errors import InputError
from deciban.evaluation.calibrate import Calibrator, pick_thresholds
from deciban.evaluation.evaluator import Evaluator
from deciban.evaluation.metrics import Metrics
from deciban.evaluation.wording import decimal
from deciban.readers.options import Options
from deciban.scoring.calibration import METHODS


@manual.verb(
    "calibrate",
    "tickets.model held-out.csv",
    "tickets.model held-out.csv --method isotonic --precision 0.95",
)
@options.model_argument
@options.data_argument
@options.stored_label_option
@click.option(
    "--method",
    type=click.Choice([*METHODS, "none"]),
    default="platt",
    help="platt (the default) fits a smooth curve; isotonic needs more rows; none removes it.",
)
@click.option(
    "--precision",
    type=options.PROBABILITY,
    metavar="P",
    help="Also store the thresholds above which this share of each class's decisions are right.",
)
@options.json_option
@options.reading_options
def command(
    model_path: str,
    paths: Sequence[str],
    label: str | None,
    method: str,
    precision: float | None,
    as_json: bool,
    reading: Options,
) -> None:
    """Correct a model's probabilities on held-out rows.

    DATA should be rows that the model has not learnt, with the classes in the proportions that it will
    meet. The calibration is stored in MODEL, in place of any earlier one. The counts do not change.
    """
    before = store.load(model_path)
    before.require_one_label("Calibrating")
    after = before.copy()
    calibrator = None if method == "none" else Calibrator(before, method)
    evaluators = [Evaluator(model, mistakes=0) for model in (before, after)]
    with closing(TwoPasses(data.open_for_model(before, paths, reading, label))) as passes:
        with passes.first("Scoring") as chunks:
            for chunk in chunks:
                labels = data.parse_labels(before, chunk)
                evaluators[0].add(chunk.table, labels)
                if calibrator:
                    calibrator.add(chunk.table, labels)
        old = evaluators.pop(0).result().metrics
        with Progress("Fitting"):
            after.calibration, after.threshold = calibrator.fit() if calibrator else None, None
        with passes.second("Checking") as chunks:
            for chunk in chunks:
                evaluators[0].add(chunk.table, data.parse_labels(before, chunk))
    result = evaluators[0].result()
    thresholds = None if precision is None else pick_thresholds(result, precision)
    with store.ModelFile(model_path) as file, file.updating() as model:
        if model.classes != before.classes:
            raise InputError(f"The classes of {model_path} changed meanwhile. Run the command again.")
        model.calibration, model.threshold = after.calibration, thresholds.by_class if thresholds else None

    notes = calibrator.notes if calibrator else result.notes
    if before.threshold is not None and not thresholds:
        notes.append(
            "The stored thresholds were for the old probabilities, and are gone. --precision sets new ones."
        )
    new = result.metrics
    if as_json:
        figures = {"method": method, "rows": new.rows, "before": _figures(old), "after": _figures(new)}
        console.say_json(
            figures | ({"for_precision": thresholds.to_dict()} if thresholds else {}) | {"notes": notes}
        )
    else:
        rows = f"{plural(new.rows, 'row')} from {data.name_of(paths)}"
        done = (
            f"Calibrated {model_path} ({method}) on {rows}."
            if calibrator
            else f"{model_path} now has no calibration."
        )
        console.paragraph(done)
        console.say()
        lines = [_line("before", old), _line("after", new)]
        console.table(lines, ["on these rows", "accuracy", "log loss", "Brier", "ECE"], "lrrrr")
        if thresholds:
            show_thresholds(thresholds)
            console.say()
            console.paragraph(
                "They are stored: from now on, a decision below its class's threshold is 'unsure'."
            )
    console.notes(notes)


def _figures(metrics: Metrics) -> dict[str, float]:
    return {name: getattr(metrics, name) for name in ("accuracy", "log_loss", "brier", "ece")}


def _line(name: str, metrics: Metrics) -> list[str]:
    accuracy, *others = _figures(metrics).values()
    return [name, percent(accuracy), *map(decimal, others)]
