"""The section on what the model has learnt."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from deciban import plot
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.wording import (
    factor,
)
from deciban.model import Model
from deciban.report.markup import Markup, card, chart, grid, named, tag
from deciban.scoring.inspection import Feature

#: The most classes whose features are listed.
MOST_FEATURED = 12
#: A feature is listed if it multiplies the odds by at least this. The candidates are so many of the most telling.
LEAST_FACTOR, CANDIDATES = 1.2, 100


def name_labels(model: Model) -> str | None:
    """The column of the labels, if its name says what the classes mean."""
    return None if model.settings.label_column == "label" else model.settings.label_column


def _rank_features(model: Model, label: Any, features: Iterable[Feature]) -> list[Feature]:
    """By the information that a feature gives about the class: Kullback and Leibler's divergence.

    A rare feature decides few rows, however large its factor, and a common one with a factor of 1 decides none.
    """
    at, weights = model.classes.index(label), model.column_weights()

    def measure(feature: Feature) -> float:
        inside, log_ratio = feature.likelihoods[at], feature.log_odds[at]
        outside = inside * math.exp(-log_ratio)
        return inside * log_ratio + (1 - inside) * math.log(max(1 - inside, 1e-12) / (1 - outside))

    kept = [f for f in features if f.log_odds[at] >= math.log(LEAST_FACTOR) and weights.get(f.column, 1) > 0]
    return sorted(kept, key=measure, reverse=True)


def _make_feature_card(model: Model, label: Any, features: Sequence[Feature], with_columns: bool) -> Markup:
    at, rows = model.classes.index(label), model.class_rows[label]
    lines = []
    for feature in features:
        name = named(f"{feature.column}: {feature.name}" if with_columns else feature.name, 60)
        share = min(feature.counts[at] / rows, 1)
        figures = (
            tag("td", f"{share:.0%}" if share >= 0.01 else "<1%"),
            tag("td", factor(feature.log_odds[at])),
        )
        lines.append(tag("tr", tag("td", name, class_="name", style=f"--bar:{share:.0%}"), *figures))
    head = tag("tr", tag("th", "Feature", class_="name"), tag("th", "Rows"), tag("th", "Factor"))
    colour = plot.colour_classes(model.classes, ()).get(label, plot.SLATE)
    title = f"{column}: {label}" if (column := name_labels(model)) else label
    return card(title, tag("table", tag("thead", head), tag("tbody", *lines), style=f"--hue:{colour}"))


def list_feature_cards(model: Model) -> list[Markup]:
    rows = model.class_rows
    featured = sorted(model.classes, key=lambda label: -rows[label])[:MOST_FEATURED]
    kinds = {name: kind for name, kind in model.kinds().items() if kind != "identifier"}
    cards = [
        _make_feature_card(model, label, ranked[:10], len(kinds) > 1)
        for label, features in model.telling(CANDIDATES, classes=featured).items()
        if (ranked := _rank_features(model, label, features))
    ]
    one, many = ("tag", "tags") if model.settings.tags else ("class", "classes")
    which = f", for the {MOST_FEATURED} largest {many}" if len(rows) > MOST_FEATURED else ""
    lead = (
        f"The words and values that decide most{which}. Each has the share of the {one}'s training rows that hold "
        "it, and its factor on the odds before weighting."
    )
    return [tag("p", lead), grid("features", cards)] if cards else []


def show_features(result: Evaluation) -> list[Markup]:
    model, kinds = result.model, result.model.kinds()
    # Columns that are read together as counts have no weight or distribution of their own.
    weights = model.column_weights()
    numbers = sorted(
        (name for name in weights if kinds.get(name) == "number"), key=lambda name: -weights[name]
    )
    # Of many classes, the same six as in the chart of precision, so that each keeps its colour.
    shown = plot.spread_classes(result) if len(model.classes) > len(plot.COLOURS) else ()
    charts = [
        chart(name, "Likelihood of each value, by class.", plot.likelihoods(model, name, classes=shown))
        for name in numbers[:6]
    ]
    parts = list_feature_cards(model)
    parts += [grid("charts", charts)] if charts else []
    return [tag("h2", "What has it learnt?"), *parts] if parts else []
