"""A two-class model as whole points for each value or range of each column. Their total is the log odds, scaled."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from deciban.data.arrays import Floats, Positions
from deciban.data.batch import Batch
from deciban.data.cells import Numbers
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.description import RULED_OUT, Description
from deciban.model import Model

#: So many points double the odds, as is usual in credit scoring.
DOUBLING = 20
POINTS_A_NAT = DOUBLING / math.log(2)
#: A column gets another range if that lowers the mean square of its error, in points, by this much.
PRICE, MOST_RANGES = 0.5, 40
#: Ranges may start at so many of a column's values.
MOST_STARTS = 600
#: The share of the error that is reckoned over the distinct values and not the rows, so that no rare one is far off.
BY_VALUE = 0.1
#: A bell curve has no ends. Its ranges cover so many standard deviations on each side of the mean.
REACH = 4
#: The totals whose probabilities are listed.
TOTALS = range(-7 * DOUBLING, 7 * DOUBLING + 1, DOUBLING // 2)


class Line(NamedTuple):
    value: str
    points: int
    #: The most by which the points differ from the model's own, for any cell that the line takes.
    error: float
    #: A range holds the numbers from `low` up to, but without, `high`.
    low: float | None = None
    high: float | None = None


class Section(NamedTuple):
    """A row gets the points of exactly one line."""

    name: str
    lines: list[Line]
    #: The mean square of the error over the training rows.
    squared_error: float
    #: The numbers for which the lines' errors hold, unless they do for all.
    reach: tuple[float, float] | None = None


class Card(NamedTuple):
    #: What is predicted.
    question: str
    #: The class that negative points speak for, and the one that positive points do.
    classes: tuple[str, str]
    start: int
    start_error: float
    sections: list[Section]
    #: {total: the probability of the second class}
    probabilities: dict[int, float]
    is_calibrated: bool

    @property
    def instructions(self) -> str:
        against, favoured = map(repr, self.classes)
        odds = "The model is calibrated, so read" if self.is_calibrated else "A total of 0 is even odds, and"
        scale = "" if self.is_calibrated else f" every {DOUBLING} points double them. Read"
        return (
            f"Take the starting points, and add one line for each column. A higher total speaks for {favoured}, and "
            f"a lower one for {against}. {odds}{scale} the probability of {favoured} from the list of totals."
        )

    @property
    def rounding(self) -> str:
        typical = math.sqrt(self.start_error**2 + sum(section.squared_error for section in self.sections))
        worst = self.start_error + sum(max(line.error for line in own.lines) for own in self.sections)
        limits = [f"{s.name} from {s.reach[0]:.6g} to {s.reach[1]:.6g}" for s in self.sections if s.reach]
        return (
            f"Rounding to ranges and whole points moves the odds{' before calibration' * self.is_calibrated} by a "
            f"factor of about {_spell_factor(typical)} for a typical row ({typical:.1f} points), and by at most "
            f"{_spell_factor(worst)} ({math.ceil(worst)} points) for a row that has the worst line of every column."
            + f" That holds for {', '.join(limits)}."
            * bool(limits)
        )


def _spell_factor(points: float) -> str:
    """Rounded up."""
    doublings = points / DOUBLING
    return (
        f"{math.ceil(100 * 2**doublings) / 100:,.2f}"
        if doublings < 20
        else f"10^{math.ceil(doublings * math.log10(2))}"
    )


def spell_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def make_card(model: Model, description: Description) -> Card:
    against, favoured = description["order"]

    def to_points(logs: Floats) -> Floats:
        if (logs < RULED_OUT / 1e10).any():
            raise InputError(
                "This model can rule a class out, which no points can do. Use an alpha and priors above 0."
            )
        return POINTS_A_NAT * (logs[..., favoured] - logs[..., against])

    sections: list[Section] = []
    for name in dict.fromkeys([*model.input_order, *(column["name"] for column in description["columns"])]):
        terms = [term for term in description["terms"] if term["column"] == name]
        if terms and terms[0]["form"] == "values":
            sections += (_list_values(term, to_points(term["logs"])) for term in terms)
        elif terms:
            sections.append(_list_ranges(terms[0], _make_measure(model, name, to_points)))
    start, odds = float(to_points(description["starts"])), np.array(TOTALS) / POINTS_A_NAT
    if model.calibration:
        shift = float(to_points(description["shift"])) / POINTS_A_NAT
        logs = model.calibration.apply(log_expit(np.outer(odds - shift, [-1, 1])), model.classes)
        odds = logs[:, 1] - logs[:, 0] + shift
    probabilities = dict(zip(TOTALS, expit(odds).tolist(), strict=True))
    names = str(model.classes[0]), str(model.classes[1])
    question = model.settings.label_column or " or ".join(reversed(names))
    return Card(
        question,
        names,
        round(start),
        abs(start - round(start)),
        sections,
        probabilities,
        bool(model.calibration),
    )


def _list_values(term: Description, points: Floats) -> Section:
    if None in term["names"]:
        raise InputError(
            f"The model does not keep the values of column {quoted(term['column'])}. Train with --ignore."
        )
    names, errors = [*term["names"], "(any other)", "(missing)"], np.abs(points - points.round())
    lines = [Line(name, round(own), error) for name, own, error in zip(names, points, errors, strict=True)]
    name, squared = term["column"], float(errors**2 @ term["rows"] / max(term["rows"].sum(), 1e-300))
    if term["read"] == "value":
        lines = [*sorted(lines[:-2]), *lines[-2:]]
    else:
        name, lines = f"{name} ({term['read']})", [*lines[:-2], lines[-1]]
    return Section(name, lines if points.round().any() else [Line("(any)", 0, errors.max())], squared)


def _make_measure(
    model: Model, column: str, to_points: Callable[[Floats], Floats]
) -> Callable[[Floats], Floats]:
    """A function from some numbers to the model's own points for them."""
    scorer = model.scorer

    def measure(numbers: Floats) -> Floats:
        batch = Batch(len(numbers), {column: Numbers(numbers)})
        return to_points(scorer.evidence(batch, scorer.ready_for(batch), None, scorer.weights).logs)

    return measure


def _list_ranges(term: Description, measure: Callable[[Floats], Floats]) -> Section:
    if "bins" in term:
        values, rows, gaps, reach = term["bins"], term["rows"][:-1], term["rows"][-1], None
    else:
        distances = np.linspace(-REACH, REACH, MOST_STARTS)
        values = term["centre"] + term["spread"] * distances
        kept = (values >= 0) | (not term["counts"])
        values, rows, gaps = values[kept], np.exp(-0.5 * distances[kept] ** 2), 0
        reach = values[0], values[-1]
    exact, weights = measure(values), (1 - BY_VALUE) * rows / rows.sum() + BY_VALUE / len(rows)
    firsts = _choose_ranges(exact, weights)
    points = (np.add.reduceat(weights * exact, firsts) / np.add.reduceat(weights, firsts)).round()
    is_new = np.append(True, np.diff(points) != 0)
    firsts, points = firsts[is_new], points[is_new]
    cuts = np.array([_find_roundest(values[at - 1], values[at]) for at in firsts[1:].tolist()])
    # Between two values the model's points follow a line, so the error is largest at or beside a value or a cut.
    ends = np.concatenate([values, cuts, values[:-1] / 2 + values[1:] / 2])
    probes = np.concatenate([ends, np.nextafter(ends, np.inf), np.nextafter(ends, -np.inf)])
    probes = probes.clip(*reach) if reach else np.append(probes, [-1e300, 1e300])
    owners, errors = cuts.searchsorted(probes, "right"), np.zeros(len(points))
    np.maximum.at(errors, owners, np.abs(measure(probes) - points[owners]))
    bounds = [None, *cuts.tolist(), None]
    lines = [
        Line(_spell_range(low, high), round(own), error, low, high)
        for own, error, low, high in zip(points, errors, bounds, bounds[1:], strict=False)
    ]
    missing = float(measure(np.array([np.nan]))[0])
    lines.append(Line("(missing)", round(missing), abs(missing - round(missing))))
    squares = np.append(exact - points[cuts.searchsorted(values, "right")], lines[-1].error) ** 2
    return Section(term["column"], lines, float(np.average(squares, weights=np.append(rows, gaps))), reach)


def _choose_ranges(points: Floats, weights: Floats) -> Positions:
    """The first value of each range, for the least squared error plus a price for each range."""
    edges = np.unique(np.linspace(0, len(points), MOST_STARTS + 1).astype(np.int64))
    sums = [np.append(0, np.cumsum(weights * points**power))[edges] for power in range(3)]
    price = PRICE
    while len(firsts := [*_trace_ranges(sums, price)]) > MOST_RANGES:
        price *= 2
    return edges[firsts[::-1]]


def _trace_ranges(sums: list[Floats], price: float) -> Iterator[int]:
    """From the last range to the first, given the running sums of the weights, of the points and of their squares."""
    costs, before = np.zeros(len(sums[0])), np.zeros(len(sums[0]), np.int64)
    for end in range(1, len(costs)):
        weight, total, squares = (own[end] - own[:end] for own in sums)
        options = costs[:end] + squares - total**2 / weight + price
        before[end], costs[end] = options.argmin(), options.min()
    end = len(costs) - 1
    while end:
        yield (end := int(before[end]))


def _find_roundest(below: float, above: float) -> float:
    """The number with the fewest digits that is over `below` and at most `above`."""
    if below < 0 <= above:
        return 0.0
    tried = (
        float(f"{near:.{digits}g}") for digits in range(1, 18) for near in (above, below / 2 + above / 2)
    )
    return next(number for number in tried if below < number <= above)


def _spell_range(low: float | None, high: float | None) -> str:
    if low is None:
        return "any number" if high is None else f"under {spell_number(high)}"
    return (
        f"{spell_number(low)} or more"
        if high is None
        else f"from {spell_number(low)} to under {spell_number(high)}"
    )
