"""The section on the columns that matter together."""

from __future__ import annotations

from deciban import plot
from deciban.model import Model
from deciban.report.markup import Markup, card, chart, grid, table, tag

#: So many pairs are listed, and the first few get a heat map.
MOST_LISTED, MOST_CHARTED = 10, 3


def show_pairs(model: Model) -> list[Markup]:
    if not (pairs := model.pairs(MOST_LISTED)):
        return []
    rows = [(*pair.columns, f"{pair.decibans:.2f}") for pair in pairs]
    caption = tag("p", "Decibans are how much better a pair predicts a row than its two columns do alone.")
    cards = [card("Strongest pairs", caption, table(("Column", "With", "Decibans"), rows, names=2))]
    about = f"The training rows. A cell of under {plot.FEW_ROWS} rows is in brackets."
    for first, second in (pair.columns for pair in pairs[:MOST_CHARTED]):
        cards.append(chart(f"{first} with {second}", about, plot.heat_map(model, first, second)))
    return [tag("h2", "Which columns matter together?"), grid("pair", cards)]
