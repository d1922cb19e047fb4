"""The page for `drift`."""

from __future__ import annotations

from deciban import plot
from deciban.display import percent
from deciban.drift import ColumnDrift, Drift
from deciban.report.markup import Markup, card, chart, figure, grid, named, page, table, tag, verdict
from deciban.version import __version__

#: The most columns that get a chart, and the most lines in a table.
MOST_CHARTED, MOST_LISTED = 12, 500


def report_drift(found: Drift, title: str = "Model", data: str = "") -> str:
    """The page for `found`. `title` names the model, and `data` the rows."""
    about = tag(
        "p", named(data or "New rows"), ", beside the counts that the model keeps of its training rows."
    )
    body = [
        tag("header", tag("h1", "Has the data changed under ", tag("bdi", title), "?"), about),
        verdict("Yes." if found.shifted else "No.", found.summarise()),
        *(tag("p", note, class_="note") for note in found.notes),
        *_show_shifted(found),
        *_show_classes(found),
        *_show_columns(found),
        tag(
            "footer", f"Made by Deciban {__version__}. This page quotes words and values of old and new rows."
        ),
    ]
    return page(f"{title}: drift", body)


def _show_column(name: str, column: ColumnDrift) -> Markup:
    unshown = [str(change) for change in column.changes if change not in column.profile]
    facts = [tag("p", tag("bdi", fact)) for fact in (column.describe_means(), *unshown) if fact]
    drawn = [figure(name, plot.changes(column.profile))] if column.profile else []
    return card(name, *facts, *drawn)


def _show_shifted(found: Drift) -> list[Markup]:
    cards = [_show_column(*each) for each in list(found.shifted_columns.items())[:MOST_CHARTED]]
    return [tag("h2", "What has shifted?"), grid("charts", cards)] if cards else []


def _show_classes(found: Drift) -> list[Markup]:
    changes = found.compare_classes()
    which = f" These {len(changes)} have moved most." if len(changes) < len(found.classes) else ""
    caption = f"They have {'' if found.classes_shifted else 'not '}shifted.{which}"
    unfamiliar = tag("b", percent(found.unfamiliar), class_="large"), tag("p", found.describe_unfamiliar())
    cards = [
        chart("Likely shares of the classes", caption, plot.changes(changes)),
        card("Unfamiliar rows", *unfamiliar),
    ]
    return [tag("h2", "What does the model make of the rows?"), grid("pair", cards)]


def _show_columns(found: Drift) -> list[Markup]:
    columns = list(found.columns.items())
    rows = [(name, each.kind, "yes" if each.shifted else "no", f"{each.size:.2f}") for name, each in columns]
    caption = tag(
        "p", "The size is that of the largest change beyond chance: 0.2 is small, and 0.8 is large."
    )
    cards = [card("Shifts", caption, table(("Column", "Kind", "Shifted", "Size"), rows[:MOST_LISTED]))]
    if new := [(name, word, percent(share)) for name, each in columns for word, share in each.new.items()]:
        cards.append(
            card("New to the model", table(("Column", "Word or value", "Rows"), new[:MOST_LISTED], 2))
        )
    return [tag("h2", "Every column"), grid("pair", cards)]
