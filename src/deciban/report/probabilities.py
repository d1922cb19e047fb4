"""The section on whether the probabilities can be trusted."""

from __future__ import annotations

import math

import numpy as np

from deciban import plot
from deciban.display import percent, plural
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.metrics import Metrics
from deciban.report.markup import Markup, chart, grid, tag, verdict

#: An ECE up to the first is good, and up to the second fair. On fewer rows than the third, it may be luck.
GOOD_ECE, FAIR_ECE, FEWEST_JUDGED = 0.03, 0.06, 100


def _judge_probabilities(metrics: Metrics) -> tuple[str, str]:
    """A verdict on the reliability diagram, and the figures behind it."""
    rows, claimed, right = np.array(metrics.reliability).T
    # The ECE that honest probabilities would show on so few rows: the mean error of a share, in each bin.
    by_chance = np.sqrt(2 / np.pi * claimed * (1 - claimed) * rows).sum() / metrics.rows
    mean_claimed, mean_right = np.average([claimed, right], axis=1, weights=rows)
    facts = (
        f"It claims {percent(mean_claimed)} on average and is right {percent(mean_right)} of the time. "
        f"Level by level, the two are {100 * metrics.ece:.1f} points apart."
    )
    # A model that claims 99.99% and is right 98% of the time has a small ECE, but is far too sure.
    expected, made = (rows * (1 - np.array([claimed, right])))[:, claimed > 0].sum(axis=1)
    remedy = "Run 'deciban calibrate' on rows that it has not learnt."
    if made > 2 * expected + 3 * math.sqrt(expected + 1):
        surprise = (
            f"Its probabilities allow for {plural(round(expected), 'mistake')}, and it made {made:,.0f}."
        )
        return "No: it is too sure of itself.", f"{facts} {surprise} {remedy}"
    if metrics.ece <= GOOD_ECE and metrics.rows >= FEWEST_JUDGED:
        return "Yes.", facts
    if metrics.ece <= max(1.5 * by_chance, GOOD_ECE):
        return "There are too few rows to tell.", f"{facts} Chance alone could give that."
    lean = (mean_claimed - mean_right) / metrics.ece
    fault = "too sure of itself" if lean > 0.5 else "too cautious" if lean < -0.5 else "uneven"
    if metrics.ece <= FAIR_ECE:
        return f"Roughly: it is a little {fault}.", facts
    return f"No: it is {fault}.", f"{facts} {remedy}"


def show_probabilities(result: Evaluation) -> list[Markup]:
    judgement, facts = _judge_probabilities(result.metrics)
    largest = max(step.rows for step in result.metrics.reliability)
    dots = (
        f"Below the dashed line, it is too sure. A dot's area shows its rows: the largest has {largest:,}, "
        f"and a hollow one under {plot.FEW_ROWS}."
    )
    many = len(result.metrics.classes) > len(plot.COLOURS)
    which = "Six classes, from the best to the worst." if many else "Each class against the rest."
    charts = [
        chart("Reliability", dots, plot.reliability(result)),
        chart("Precision and recall", which, plot.precision_recall(result)),
        chart("Coverage", "A threshold trades rows for accuracy.", plot.coverage(result)),
    ]
    return [
        tag("h2", "Can its probabilities be trusted?"),
        verdict(judgement, facts),
        grid("charts", charts),
    ]
