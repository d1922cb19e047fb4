"""An explanation as a picture: the prior, then each word or cell pushing the odds left or right."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from deciban.cli import console
from deciban.cli.console import Styled
from deciban.display import DECIBANS, percent
from deciban.scoring.explanation import Explanation, Part

#: Told apart under the common kinds of colour blindness. The arrows carry the meaning without them.
FOR, AGAINST = "cyan", "yellow"
#: As many steps as fit on a screen.
STEPS = 20
#: The cells that the figures and the gaps between columns take.
_FIGURES = 42


class Step(NamedTuple):
    name: str
    log_odds: float
    #: Steps that are not from the row's own text: the prior, and the sum of the weak ones.
    aside: bool = False


def draw(explanation: Explanation, limit: int | None = STEPS, columns: bool | None = None) -> None:
    """Print `explanation`, with at most `limit` steps of evidence. `columns`: name each step's column."""
    if explanation.status == "undefined":
        _show_undefined(explanation)
        return
    _show_verdict(explanation)
    draw_evidence(explanation, limit, columns)


def draw_evidence(explanation: Explanation, limit: int | None, columns: bool | None = None) -> None:
    if columns is None:
        columns = len({part.column for part in explanation.parts if part.column}) > 1
    steps = [Step("prior", explanation.prior, True), *_list_steps(explanation, limit, columns)]
    console.say()
    _show_chart(steps, str(explanation.label), str(explanation.against))
    if explanation.meaning is not None:
        console.say()
        console.say(
            f"Of which, from meaning: {decibans(explanation.meaning)} decibans, shared among the words."
        )
    _show_combinations(explanation.combinations if limit is None else explanation.strongest_combinations)
    _show_unknown(explanation.unknown, limit)


def _show_combinations(parts: Sequence[Part]) -> None:
    if parts:
        console.say()
        console.say("Of which, in combination:")
    for part in parts:
        first, *rest = textwrap.wrap(part.text, max(console.width() - 20, 20))
        console.say(
            Styled(
                f"{factor(part.log_odds):>9}{decibans(part.log_odds):>7}",
                FOR if part.log_odds > 0 else AGAINST,
            ),
            f"  {first}",
        )
        for line in rest:
            console.say(" " * 18 + line)


def _show_verdict(explanation: Explanation) -> None:
    label, against, shares = explanation.label, explanation.against, explanation.probabilities
    assert label is not None and against is not None and shares is not None
    console.say(
        Styled(f"{label}  {percent(shares[label])}", FOR, bold=True),
        "   against   ",
        Styled(f"{against}  {percent(shares[against])}", AGAINST),
    )
    remarks = {
        "unsure": "Unsure: that is below the threshold.",
        "unfamiliar": "Unfamiliar: this is unlike the training rows, so the answer may not hold. What stands out: "
        + ", ".join(explanation.unfamiliar[:12] or ["how its words are put together"]),
        "tie": "A tie: the scores are equal, so the first class in sorted order is named.",
        "no_evidence": "No evidence: the model knows nothing in this row, so these are the priors.",
    }
    if explanation.status in remarks:
        console.paragraph(remarks[explanation.status])


def _show_undefined(explanation: Explanation) -> None:
    console.say(Styled("undefined", bold=True))
    console.paragraph(
        "With alpha 0, a feature that a class never had rules the class out, and here every class is "
        "ruled out. Any --alpha above 0 gives an answer."
    )
    _show_unknown(explanation.unknown, None)


def _list_steps(explanation: Explanation, limit: int | None, columns: bool) -> list[Step]:
    """In reading order if they fit. Otherwise repeats are joined, and the strongest come first."""
    steps = [
        Step(_name(part.column, part.text, part.span is not None, columns), part.log_odds)
        for part in explanation.parts
        if part.known or part.log_odds
    ]
    if limit is None or len(steps) <= limit:
        return steps
    repeats: dict[str, list[Step]] = {}
    for step in steps:
        repeats.setdefault(step.name.casefold(), []).append(step)
    joined = [
        Step(same[0].name + (f" ({len(same)})" if len(same) > 1 else ""), sum(s.log_odds for s in same))
        for same in repeats.values()
    ]
    joined.sort(key=lambda step: -abs(step.log_odds))
    strong, weak = joined[:limit], joined[limit:]
    for side, direction in (("for", True), ("against", False)):
        if rest := [step.log_odds for step in weak if (step.log_odds >= 0) == direction]:
            strong.append(Step(f"{len(rest):,} weaker {side}", sum(rest), True))
    return strong


def _name(column: str, text: str, is_word: bool, columns: bool) -> str:
    if not column or (is_word and not columns):
        return text
    # The column's name gives way first, so that the word or value stays in sight.
    column = console.clip(column, max(_name_room() // 2, _name_room() - len(text) - 3))
    return f"{column}: {text}" if is_word else f"{column} = {text}"


def _name_room() -> int:
    return max(14, (console.width() - _FIGURES) // 2)


def _show_chart(steps: Sequence[Step], label: str, against: str) -> None:
    ends = list(accumulate(step.log_odds for step in steps))
    names = [console.clip(step.name, _name_room()) for step in steps]
    size = max(11, min(console.width() - _FIGURES - max(map(console.measure, names)), 51))
    axis = _Axis(ends, size)
    rows: list[list[console.Cell]] = [
        [
            Styled(name, dim=step.aside),
            factor(step.log_odds),
            decibans(step.log_odds),
            axis.bar(start, end, step.log_odds),
            odds(end),
        ]
        for name, step, start, end in zip(names, steps, [0.0, *ends], ends, strict=False)
    ]
    total = [Styled(text, bold=True) for text in ("total", factor(ends[-1]), decibans(ends[-1]))]
    rows.append([*total, axis.bar(0, ends[-1], ends[-1]), Styled(odds(ends[-1]), bold=True)])
    console.table(rows, ["", "factor", "decibans", _directions(label, against, size), "odds"], "lrrlr", "")


def _directions(label: str, against: str, size: int) -> str:
    left = console.glyph("◀ ", "< ") + console.clip(against, (size - 5) // 2)
    right = console.clip(label, size - 3 - console.measure(left)) + console.glyph(" ▶", " >")
    return left + " " * (size - console.measure(left + right)) + right


class _Axis:
    """Log odds along `size` cells, wide enough for even odds and for every running total."""

    def __init__(self, ends: Sequence[float], size: int) -> None:
        finite = [end for end in ends if math.isfinite(end)]
        self.low, self.high, self.size = min([-0.5, *finite]), max([0.5, *finite]), size
        if math.inf in ends:
            self.high += self.high - self.low

    def place(self, log_odds: float) -> int:
        clamped = min(max(log_odds, self.low), self.high)
        return round((clamped - self.low) / (self.high - self.low) * (self.size - 1))

    def bar(self, start: float, end: float, push: float) -> list[str | Styled]:
        cells: list[str | Styled] = [" "] * self.size
        cells[self.place(0)] = Styled(console.glyph("│", "|"), dim=True)
        if math.isnan(start) or math.isnan(end):
            return cells
        first, last = self.place(start), self.place(end)
        if abs(push) * DECIBANS < 0.05:
            cells[last] = Styled(console.glyph("·", "."), dim=True)
            return cells
        line = console.glyph("━", "=") * abs(last - first)
        arrow = line + console.glyph("▶", ">") if push > 0 else console.glyph("◀", "<") + line
        cells[min(first, last) : max(first, last) + 1] = [Styled(arrow, FOR if push > 0 else AGAINST)]
        return cells


def factor(log_odds: float) -> str:
    """Such as "×2.88"."""
    return console.glyph("×", "x") + _format_exp(log_odds)


def decibans(log_odds: float) -> str:
    return f"{log_odds * DECIBANS:+z,.1f}".replace("inf", console.glyph("∞", "inf"))


def odds(log_odds: float) -> str:
    """Such as "5.47 : 1" or "1 : 1.67"."""
    if abs(log_odds) < 0.005:
        return "1 : 1"
    return f"{_format_exp(log_odds)} : 1" if log_odds > 0 else f"1 : {_format_exp(-log_odds)}"


def _format_exp(log: float) -> str:
    """exp(log) to about three digits, also where that would overflow."""
    if not math.isfinite(log):
        return "n/a" if math.isnan(log) else console.glyph("∞", "inf") if log > 0 else "0"
    power = log / math.log(10)
    if -3 <= power < 5:
        decimals = 2 if -1 <= power < 1 else max(0, 2 - math.floor(power) - (power < 0))
        return f"{math.exp(log):,.{decimals}f}"
    exponent = math.floor(power + 0.0022)  # so that 9.96 is not shown as 10.0
    return f"{10 ** (power - exponent):.1f}e{exponent}"


def _show_unknown(words: Sequence[str], limit: int | None) -> None:
    distinct = [console.clip(str(word), 30) for word in dict.fromkeys(words)]
    if distinct:
        shown = distinct[:limit]
        rest = f" and {len(distinct) - len(shown):,} more" if len(shown) < len(distinct) else ""
        console.say()
        console.paragraph(f"Unknown to the model: {', '.join(shown)}{rest}")
