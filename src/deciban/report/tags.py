"""The page for a model of tags."""

from __future__ import annotations

import os

from deciban import plot
from deciban.display import percent, plural
from deciban.evaluation.tags import TagEvaluation, TagMistake
from deciban.evaluation.wording import decimal, tag_table
from deciban.report.classes import MOST_LISTED
from deciban.report.features import list_feature_cards
from deciban.report.markup import Markup, card, chart, figure, grid, named, page, show_figures, table, tag
from deciban.report.mistakes import show_row
from deciban.version import __version__


def report_tags(result: TagEvaluation, title: str = "Model", data: str = "") -> str:
    model, micro = result.model, result.micro
    about = (
        f"Scored on {plural(result.rows, 'row')}{f' of {data}' if data else ''}. "
        f"{'Plain' if model.settings.plain else 'Default'} mode, {plural(len(model.classes), 'tag')}, "
        f"trained on {plural(round(model.rows), 'row')}."
    )
    figures = [
        ("Micro F1", decimal(micro.f1), f"The same tags for every row would give {decimal(result.baseline)}"),
        ("Macro F1", decimal(result.macro_f1), "The mean over the tags, so rare ones count as much"),
        ("Precision", decimal(micro.precision), "The share of the given tags that were right"),
        ("Recall", decimal(micro.recall), "The share of the true tags that were given"),
        ("Exact match", percent(result.exact_match), "Rows that got just their own tags"),
        ("Average precision", decimal(result.average_precision), "The mean over the tags, at any cut-off"),
    ]
    header, rows = tag_table(result)
    which = f"The {MOST_LISTED} commonest" if len(rows) > MOST_LISTED else "The commonest first"
    scores = card(
        "Each tag",
        tag("p", f"{which}. A row gets a tag above its cut-off."),
        table(header, rows[:MOST_LISTED]),
    )
    honesty = "Each row with each tag, by the probability that it was given. Honest ones lie on the line."
    features = list_feature_cards(model)
    body = [
        tag("header", tag("h1", "How good is ", tag("bdi", title), "?"), tag("p", about)),
        *(tag("p", note, class_="note") for note in result.notes),
        show_figures(figures),
        tag("h2", "Where does it go wrong?"),
        grid("pair", [scores, chart("Can the probabilities be trusted?", honesty, plot.reliability(result))]),
        *([tag("h2", "What has it learnt?"), *features] if features else []),
        *_show_mistakes(result),
        tag("footer", f"Made by Deciban {__version__}. This page quotes test rows and words from training."),
    ]
    return page(f"{title}: evaluation", body)


def _show_mistakes(result: TagEvaluation) -> list[Markup]:
    heading = tag("h2", "Its most confident mistakes")
    if not result.mistakes:
        return [heading, tag("p", "It gave no row a tag that the row lacks.")]
    lead = tag(
        "p",
        "These rows were given a tag that they lack. Evidence against the tag is underlined, and ten decibans "
        "multiply the odds by ten. Some of these rows may deserve the tag.",
    )
    return [heading, lead, grid("single", (_show_mistake(result, mistake) for mistake in result.mistakes))]


def _show_mistake(result: TagEvaluation, mistake: TagMistake) -> Markup:
    explained = result.model.explain(mistake.row, label=mistake.tag)
    labels = [piece for label in mistake.labels for piece in (", ", tag("b", named(label)))][1:]
    heading = tag(
        "h3",
        "Given ",
        tag("b", named(mistake.tag), class_="for"),
        f" at {percent(mistake.probability)}, but ",
        *(["tagged ", *labels] if labels else ["has no tags"]),
    )
    # A report is passed on, and the folders in a path say who made it.
    place = tag("p", tag("bdi", os.path.basename(mistake.place)))
    left = tag("div", heading, place, *show_row(mistake.row, explained.parts, result.model.kinds()))
    steps = figure("The evidence, step by step", plot.explanation(explained, limit=7))
    return tag(
        "article",
        left,
        steps,
        class_="card mistake",
        style="--for:{};--against:{}".format(*plot.colour_sides(explained)),
    )
