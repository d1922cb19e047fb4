"""The section on the most confident mistakes, each with its evidence."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from deciban import plot
from deciban.display import percent, shorten
from deciban.evaluation.evaluator import Evaluation, Mistake
from deciban.evaluation.wording import (
    factor,
)
from deciban.report.markup import Markup, figure, grid, named, tag
from deciban.scoring.explanation import Explanation, Part

#: The characters shown of one cell, and the cells shown of one row.
LONGEST_TEXT, MOST_CELLS = 3000, 60


def show_mistakes(result: Evaluation) -> list[Markup]:
    heading = tag("h2", "Its most confident mistakes")
    if not result.mistakes:
        return [heading, tag("p", "It made no mistake on a row of a class that it knows.")]
    bias = "" if result.model.settings.plain else " The bias is a fitted correction to the classes' shares."
    lead = tag(
        "p",
        "Evidence has the colour of the class that it speaks for, and that for the label is underlined. "
        f"Ten decibans multiply the odds by ten.{bias} Some of these labels may be wrong.",
    )
    return [heading, lead, grid("single", (_show_mistake(result, mistake) for mistake in result.mistakes))]


def _show_mistake(result: Evaluation, mistake: Mistake) -> Markup:
    explained = result.model.explain(mistake.row, against=mistake.label, label=mistake.predicted)
    heading = tag(
        "h3",
        "Predicted ",
        tag("b", named(mistake.predicted), class_="for"),
        f" at {percent(mistake.probability)}, but labelled ",
        tag("b", named(mistake.label), class_="against"),
    )
    row = show_row(mistake.row, explained.parts, result.model.kinds())
    # A report is passed on, and the folders in a path say who made it.
    place = tag("p", tag("bdi", os.path.basename(mistake.place)), *_describe_familiarity(explained))
    left = tag("div", heading, place, *row, *_show_combinations(explained))
    steps = figure("The evidence, step by step", plot.explanation(explained, limit=7))
    colours = "--for:{};--against:{}".format(*plot.colour_sides(explained))
    return tag("article", left, steps, class_="card mistake", style=colours)


def _show_combinations(explained: Explanation) -> list[Markup]:
    lines = [
        tag("li", named(part.text, 160), ": ", tag("b", factor(part.log_odds)))
        for part in explained.strongest_combinations[:3]
    ]
    return [tag("p", "Of which, in combination", class_="column"), tag("ul", *lines)] if lines else []


def _describe_familiarity(explained: Explanation) -> list[str]:
    if explained.familiarity is None:
        return []
    if explained.status != "unfamiliar":
        return [f" · More familiar than {explained.familiarity:.0%} of the training rows"]
    names = [piece for name in explained.unfamiliar[:8] for piece in (", ", named(name, 60))][1:]
    return [" · ", tag("strong", "Unfamiliar"), *([". What stands out: ", *names] if names else [])]


def show_row(row: Any, parts: Sequence[Part], kinds: Mapping[str, str]) -> list[Markup]:
    """The row's texts with each word tinted by its evidence, and then its other cells."""
    cells = row if isinstance(row, Mapping) else dict.fromkeys(kinds, row)
    texts = {c: cells[c] for c, kind in kinds.items() if kind == "text" and isinstance(cells.get(c), str)}
    strongest = max((abs(part.log_odds) for part in parts if math.isfinite(part.log_odds)), default=0) or 1

    def highlight(text: str, part: Part) -> Markup:
        tint = min(abs(part.log_odds) / strongest, 1) * 0.55
        if tint < 0.03:
            return tag("mark", text)
        side = "for" if part.log_odds > 0 else "against"
        return tag("mark", text, class_=side, style=f"--tint:{tint:.0%}", title=factor(part.log_odds))

    shown: list[Markup] = []
    for column, text in texts.items():
        pieces: list[str] = []
        done = 0
        for part in parts:
            if part.column == column and part.span and done <= part.span[0] < part.span[1] <= LONGEST_TEXT:
                start, end = part.span
                pieces += [_flatten_spaces(text[done:start]), highlight(text[start:end], part)]
                done = end
        pieces.append(_flatten_spaces(text[done:LONGEST_TEXT]) + " …" * (len(text) > LONGEST_TEXT))
        shown += [tag("p", named(column), class_="column")] * (len(kinds) > 1)
        shown.append(tag("div", *pieces, class_="text", dir="auto", tabindex="0"))
    others = [part for part in parts if part.column in kinds and part.column not in texts][:MOST_CELLS]
    marks = (highlight(shorten(f"{part.column} = {part.text}", 80), part) for part in others)
    return [*shown, tag("div", *marks, class_="cells")] if others else shown


def _flatten_spaces(text: str) -> str:
    return text.translate({9: " ", 10: " ", 13: " "})
