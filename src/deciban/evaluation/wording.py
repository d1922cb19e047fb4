"""Sentences and figures that the terminal, the report and the charts share."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from deciban.display import percent, plural
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.metrics import Metrics
from deciban.evaluation.tags import TagEvaluation
from deciban.evaluation.thresholds import Thresholds
from deciban.scoring.explanation import Explanation


def decimal(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def factor(log_odds: float) -> str:
    """Evidence as a factor on the odds, such as "×2.9" or "÷14"."""
    size = math.exp(min(abs(log_odds), 700))
    spelt = f"{size:.1f}" if size < 10 else f"{size:,.0f}" if size < 1e6 else f"{size:.0e}".replace("e+", "e")
    return ("×" if log_odds >= 0 else "÷") + ("inf" if math.isinf(log_odds) else spelt)


def rank_evidence(explained: Explanation) -> list[tuple[str, float]]:
    """(word or cell, log odds), strongest first. A word that recurs appears once, with its total."""
    names: dict[tuple[str, str], str] = {}
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for part in explained.parts:
        key = (part.column, part.text.casefold())
        if part.span is None:
            names.setdefault(key, f"{part.column} = {part.text}" if part.column else part.text)
        else:
            # A bare punctuation mark would be lost in a list.
            names.setdefault(key, part.text if any(map(str.isalnum, part.text)) else repr(part.text))
        totals[key] += part.log_odds
    found = [(names[key], total) for key, total in totals.items() if total]
    return sorted(found, key=lambda item: -abs(item[1]))


def name_average_precision(metrics: Metrics) -> str:
    """Whose average precision `metrics.average_precision` is."""
    label = metrics.average_precision_class
    return "mean of the classes" if label is None else f"for '{label!s:.24}'"


def _spell_threshold(threshold: Any) -> str:
    if not isinstance(threshold, Mapping):
        return f"{threshold:.15g}"
    named = [f"{least:.15g} for '{label!s:.24}'" for label, least in threshold.items()]
    return ", ".join(named) if len(named) <= 4 else "a level for each class"


def decision_sentences(result: Evaluation, thresholds: Thresholds | None) -> list[str]:
    """What the threshold, the costs and the wanted precision come to, for those that are in use."""
    sentences = []
    if result.accepted is not None:
        rows, right = result.accepted
        aside = result.metrics.rows - rows
        rest = f" The other {rows:,} are {percent(right / rows)} right." if rows else ""
        share = percent(aside / result.metrics.rows)
        sentences.append(
            f"The threshold sets aside {plural(aside, 'row')} ({share}), "
            f"at {_spell_threshold(result.threshold)}.{rest}"
        )
    if result.costs is not None:
        chosen, likeliest = result.costs
        sentences.append(
            f"Deciding by cost comes to {chosen:,.4g} a row; "
            f"taking the likeliest class comes to {likeliest:,.4g}."
        )
    return sentences if thresholds is None else [*sentences, precision_sentence(thresholds)]


def precision_sentence(thresholds: Thresholds) -> str:
    wanted = f"{thresholds.wanted * 100:g}%"
    if thresholds.precision is None:
        return f"No threshold gives a precision of {wanted} on these rows."
    return (
        f"For a precision of {wanted}, these thresholds keep {percent(thresholds.coverage)} of the rows, "
        f"and {percent(thresholds.precision)} of those are right."
    )


def tag_table(result: TagEvaluation) -> tuple[list[str], list[list[str]]]:
    rows = [
        [str(tag), f"{s.rows:,}", *map(decimal, (s.cutoff, s.precision, s.recall, s.f1, s.average_precision))]
        for tag, s in result.rank_tags()
    ]
    return ["Tag", "Rows", "Cut-off", "Precision", "Recall", "F1", "AP"], rows


def threshold_table(thresholds: Thresholds) -> tuple[list[str], list[list[str]]]:
    """A header, and a line for each threshold, the most used first."""
    lines = []
    for cut in sorted(thresholds.cuts, key=lambda cut: -cut.predicted):
        others = "other " * (len(thresholds.cuts) > 1)
        name = str(cut.classes[0]) if len(cut.classes) == 1 else f"(all {len(cut.classes):,} {others}classes)"
        threshold = "out of reach" if cut.threshold is None else repr(cut.threshold)
        precision = percent(cut.right / cut.kept) if cut.kept else "n/a"
        lines.append([name, threshold, f"{cut.predicted:,}", f"{cut.kept:,}", precision])
    return ["Class", "Threshold", "Predicted", "Kept", "Precision"], lines
