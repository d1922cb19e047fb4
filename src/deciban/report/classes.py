"""The section on each class, and on which are confused."""

from __future__ import annotations

from deciban import plot
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.wording import (
    decimal,
)
from deciban.report.markup import Markup, card, chart, grid, table, tag

#: The most classes in a table.
MOST_LISTED = 500
#: A phone shrinks a chart that is wider than so many inches until it cannot be read.
WIDEST_ON_A_PHONE = 4.6


def show_classes(result: Evaluation) -> list[Markup]:
    metrics = result.metrics
    count = len(metrics.classes)
    listed, summary = list(metrics.classes.items()), f"Mean F1: {decimal(metrics.macro_f1)}."
    if count > plot.MOST_CLASSES:
        listed = sorted(listed, key=lambda item: (item[1].f1, -item[1].rows))[:MOST_LISTED]
        summary += f" Weakest first{f'; {MOST_LISTED} of {count:,} classes' if count > MOST_LISTED else ''}."
    rows = [
        (label, f"{s.rows:,}", *map(decimal, (s.precision, s.recall, s.f1, s.roc_auc, s.average_precision)))
        for label, s in listed
    ]
    scores = table(("Class", "Rows", "Precision", "Recall", "F1", "AUC", "AP"), rows)
    cards = [card("Each class", tag("p", summary), scores)]
    if count > 2 and (pairs := metrics.confusions(10)):
        lines = [(true, "(undefined)" if given is None else given, f"{n:,}") for true, given, n in pairs]
        cards.append(card("Commonest confusions", table(("True", "Predicted", "Rows"), lines, names=2)))
    heading, matrices = tag("h2", "Where does it go wrong?"), []
    if count <= plot.MOST_CLASSES:
        drawn = plot.confusion(result)
        matrix = chart("Confusion matrix", "Rows by true and predicted class.", drawn)
        if count > 2 and drawn.get_figwidth() > WIDEST_ON_A_PHONE:
            matrices.append(grid("single wide", [matrix]))
        else:
            cards.append(matrix)
    return [heading, grid("pair", cards), *matrices]
