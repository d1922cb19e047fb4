"""A scorecard as CSV, or as one HTML page that loads nothing and runs nothing."""

from __future__ import annotations

import csv
import html
import io
import math
from collections.abc import Iterable, Sequence

from deciban.display import percent, printable
from deciban.export.scorecard import Card, Line, spell_number
from deciban.writers.formulas import defuse

_STYLE = """
body { margin: 2rem auto; padding: 0 1rem; max-width: 72rem; font: 15px/1.5 system-ui, sans-serif; color: #1c2430; }
main { overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
div { columns: 20rem; gap: 2.5rem; }
table { width: 100%; margin-bottom: 1.6rem; border-collapse: collapse; break-inside: avoid; }
caption { font-weight: 650; text-align: left; }
th, td { padding: .15rem .3rem; border-bottom: 1px solid #d5dae0; text-align: right; }
th, td:nth-child(3) { color: #59636f; font-size: .85rem; font-weight: 400; }
tr > :first-child { text-align: left; width: 100%; }
tr > :not(:first-child) { white-space: nowrap; }
"""
_TOTALS_A_TABLE = 10
_OFF_BY = "Each line says by how many points, at most, it is off from the model."


def _spell_error(line: Line) -> str:
    return f"{math.ceil(10 * line.error - 1e-9) / 10:.1f}"


def to_csv(card: Card) -> str:
    rows: list[Sequence[object]] = [("column", "value", "from", "under", "points", "off_by")]
    start = Line("", card.start, card.start_error)
    for name, lines in [("(start)", [start]), *((section.name, section.lines) for section in card.sections)]:
        for line in lines:
            ends = ("" if end is None else spell_number(end) for end in (line.low, line.high))
            rows.append((defuse(name), defuse(line.value), *ends, line.points, _spell_error(line)))
    notes = [f"A total of {total}: {percent(share)}" for total, share in card.probabilities.items()]
    rows += [("(note)", note, "", "", "", "") for note in (card.instructions, card.rounding, _OFF_BY, *notes)]
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def _escape(text: object) -> str:
    return html.escape(printable(str(text)))


def _make_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{_escape(name)}</th>" for name in header)
    body = "".join(
        f"<tr>{''.join(f'<td><bdi>{_escape(cell)}</bdi></td>' for cell in row)}</tr>\n" for row in rows
    )
    return f"<table><caption>{_escape(caption)}</caption>\n<tr>{head}</tr>\n{body}</table>\n"


def to_html(card: Card) -> str:
    tables = [
        _make_table(
            section.name,
            ("Value", "Points", "Off by"),
            (
                (line.value, f"{line.points:+}" if line.points else 0, _spell_error(line))
                for line in section.lines
            ),
        )
        for section in card.sections
    ]
    totals = [(total, percent(share)) for total, share in card.probabilities.items()]
    header = "Total", f"Chance of {card.classes[1]!r}"
    scales = (
        _make_table("", header, totals[at : at + _TOTALS_A_TABLE])
        for at in range(0, len(totals), _TOTALS_A_TABLE)
    )
    title = _escape(f"Scorecard for {card.question}")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{title}</title><style>{_STYLE}</style></head>
<body><main><h1>{title}</h1>
<p>{_escape(card.instructions)}</p>
<p>{_escape(card.rounding)} {_OFF_BY}</p>
<h2>Starting points: {card.start}</h2>
<div>{"".join(tables)}</div>
<h2>From the total to a probability</h2>
<div>{"".join(scales)}</div>
</main></body></html>
"""
