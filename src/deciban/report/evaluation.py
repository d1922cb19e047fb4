"""An evaluation's page: its headline figures, and then each section."""

from __future__ import annotations

from deciban.display import percent, plural
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.tags import TagEvaluation
from deciban.evaluation.thresholds import Thresholds
from deciban.evaluation.wording import (
    decimal,
    name_average_precision,
)
from deciban.report.classes import show_classes
from deciban.report.decisions import show_decisions
from deciban.report.features import name_labels, show_features
from deciban.report.markup import Markup, named, page, show_figures, tag
from deciban.report.mistakes import show_mistakes
from deciban.report.pairs import show_pairs
from deciban.report.probabilities import show_probabilities
from deciban.report.tags import report_tags
from deciban.version import __version__


def report(
    result: Evaluation | TagEvaluation,
    title: str = "Model",
    data: str = "",
    thresholds: Thresholds | None = None,
) -> str:
    """The page for `result`. `title` names the model, and `data` the rows that it was scored on."""
    if isinstance(result, TagEvaluation):
        return report_tags(result, title, data)
    model = result.model
    mode = "Plain" if model.settings.plain else "Default"
    mode += " mode" if model.calibration is None else f" mode, calibrated ({model.calibration.method})"
    column = name_labels(model)
    about = (
        f"Scored on {plural(result.metrics.rows, 'row')}{f' of {data}' if data else ''}. "
        f"{mode}, {len(model.classes):,} classes, trained on {plural(round(model.rows), 'row')}"
        f"{f' to predict {column!r}' if column else ''}."
    )
    body = [
        tag("header", tag("h1", "How good is ", tag("bdi", title), "?"), tag("p", about)),
        *(tag("p", note, class_="note") for note in result.notes),
        _show_figures(result),
        *show_probabilities(result),
        *show_decisions(result, thresholds),
        *show_classes(result),
        *show_features(result),
        *show_pairs(model),
        *show_mistakes(result),
        tag("footer", f"Made by Deciban {__version__}. This page quotes test rows and words from training."),
    ]
    return page(f"{title}: evaluation", body)


def _show_figures(result: Evaluation) -> Markup:
    metrics = result.metrics
    low, high = metrics.interval
    precision = f"Average precision, {name_average_precision(metrics)}: {decimal(metrics.average_precision)}"
    guess = tag("span", "Always guessing ", named(metrics.commonest, 40))
    figures = [
        ("Accuracy", percent(metrics.accuracy), f"95% interval: {percent(low)} to {percent(high)}"),
        ("Baseline", percent(metrics.baseline), guess),
        ("ROC AUC", decimal(metrics.roc_auc), precision),
        ("Log loss", decimal(metrics.log_loss), "Lower is better. Sure mistakes cost most"),
        ("Brier score", decimal(metrics.brier), "Squared error of the probabilities"),
        ("ECE", decimal(metrics.ece), "Gap from confidence to accuracy"),
    ]
    return show_figures(figures)
