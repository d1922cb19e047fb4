"""The elements that reports are made of. Whatever is not `Markup` is escaped."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any

from deciban import plot
from deciban.display import printable, shorten

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Markup(str):
    """Text that is already HTML. `tag` escapes everything else."""


def tag(name: str, *children: Any, **attributes: str) -> Markup:
    spelt = "".join(f' {k.rstrip("_").replace("_", "-")}="{html.escape(v)}"' for k, v in attributes.items())
    inner = "".join(c if isinstance(c, Markup) else html.escape(printable(str(c))) for c in children)
    return Markup(f"<{name}{spelt}>{inner}</{name}>")


def named(value: Any, room: int = 80) -> Markup:
    """A name from the data. It wraps between its words, and does not reorder the text around it."""
    words = re.split(r"(?<=[_/.])", shorten(value, room))
    return tag("bdi", words[0], *(piece for word in words[1:] for piece in (Markup("<wbr>"), word)))


def page(title: str, body: Iterable[Markup]) -> str:
    """A whole document, which can load nothing and run nothing."""
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"{tag('title', title)}<style>{style}</style>"
    )
    main = "\n".join(body)
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}</head><body><main>\n{main}\n</main></body></html>\n'
    )


def grid(kind: str, cards: Iterable[Markup]) -> Markup:
    return tag("div", *cards, class_=f"grid {kind}")


def show_figures(figures: Iterable[Sequence[Any]]) -> Markup:
    """Each has a name, a value and a remark."""
    cards = (
        tag("section", tag("h2", name), tag("b", value), tag("p", text), class_="card")
        for name, value, text in figures
    )
    return grid("figures", cards)


def verdict(answer: str, reasons: str) -> Markup:
    return tag("p", tag("strong", answer), " ", reasons, class_="verdict")


def card(title: Any, *content: Markup) -> Markup:
    return tag("section", tag("h3", named(title)), *content, class_="card")


def chart(title: str, caption: str, drawn: Any) -> Markup:
    return card(title, tag("p", caption), figure(title, drawn))


def figure(description: str, drawn: Any) -> Markup:
    return tag("figure", Markup(plot.svg(drawn)), role="img", aria_label=printable(description))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], names: int = 1) -> Markup:
    """The first `names` columns hold names, and the others figures."""

    def line(kind: str, cells: Sequence[Any]) -> Markup:
        first = (tag(kind, named(cell), class_="name") for cell in cells[:names])
        return tag("tr", *first, *(tag(kind, cell) for cell in cells[names:]))

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scroll", tabindex="0")
