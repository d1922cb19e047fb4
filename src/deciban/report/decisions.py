"""The section on which answers a person should check."""

from __future__ import annotations

import math

from deciban.display import percent, plural
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.metrics import Metrics
from deciban.evaluation.thresholds import Thresholds, shortest_between
from deciban.evaluation.wording import (
    decision_sentences,
    threshold_table,
)
from deciban.report.classes import MOST_LISTED
from deciban.report.markup import Markup, card, grid, table, tag, verdict
from deciban.scoring.decisions import MIN_FAMILIARITY


def _spell_threshold(metrics: Metrics, least: float) -> str:
    """The shortest number that keeps the same rows as `least` does."""
    lower = metrics.decisions.thresholds[metrics.decisions.thresholds < least]
    return repr(shortest_between(float(lower.max()), least)) if len(lower) else "0"


def _advise_threshold(metrics: Metrics) -> Markup:
    """The lowest threshold in the table that halves the share of mistakes, or else the one that comes nearest."""
    steps = metrics.coverage()
    better = [step for step in steps if step.accuracy > steps[0].accuracy]
    if not better:
        reason = "It made no mistakes." if metrics.accuracy == 1 else "Its surer answers are no better."
        return verdict("No threshold helps here.", reason)
    halving = [step for step in better if 1 - step.accuracy <= (1 - steps[0].accuracy) / 2]
    step = halving[0] if halving else max(better, key=lambda step: step.accuracy)
    return verdict(
        f"To be wrong {'half as' if halving else 'less'} often, "
        f"use --threshold {_spell_threshold(metrics, step.threshold)}.",
        f"It then answers {percent(step.coverage)} of these rows, of which {percent(step.accuracy)} are right, "
        "and calls the others unsure.",
    )


def _show_familiarity(result: Evaluation) -> list[Markup]:
    """A card on the rows that are unlike the training rows, if there are any."""
    flagged, rows = result.statuses["unfamiliar"], result.metrics.rows
    if not flagged:
        return []
    usual = MIN_FAMILIARITY * rows
    # The share varies from model to model as well as by chance.
    if flagged > 2 * usual + 3 * math.sqrt(usual):
        meaning = "So these rows differ from the training rows. Teach it some rows like them."
    elif result.accepted is None:
        meaning = "So these rows look like the training rows."
    else:
        meaning = "Rows below the threshold are unsure instead, and are not counted here."
    share = tag("b", percent(flagged / rows), class_="large")
    text = (
        f"{flagged:,} of {plural(rows, 'row')} had the status 'unfamiliar': the answer may not hold, however sure it "
        f"is. Of rows like those that it has learnt, about {MIN_FAMILIARITY:.0%} do. {meaning}"
    )
    return [card("Unfamiliar rows", share, tag("p", text))]


def show_decisions(result: Evaluation, thresholds: Thresholds | None) -> list[Markup]:
    metrics = result.metrics
    steps = [
        (_spell_threshold(metrics, step.threshold), percent(step.coverage), percent(step.accuracy))
        for step in metrics.coverage()
    ]
    caption = tag("p", "An answer with a lower probability is unsure.")
    cards = [card("Thresholds", caption, table(("Threshold", "Rows kept", "Accuracy"), steps))]
    cards += _show_familiarity(result)
    if thresholds is not None:
        header, rows = threshold_table(thresholds)
        cards.append(card("A threshold for each class", table(header, rows[:MOST_LISTED])))
    return [
        tag("h2", "Which answers should a person check?"),
        _advise_threshold(metrics),
        *(tag("p", sentence) for sentence in decision_sentences(result, thresholds)),
        grid("pair", cards),
    ]
