"""Which pairs of columns matter together, and what one pair has counted."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.data.labels import Label
from deciban.display import DECIBANS, listed, quoted
from deciban.errors import InputError
from deciban.likelihoods.joint.combinations import Pairs
from deciban.scoring.scorer import Scorer

#: A pair is listed if it gains so many nats over all the rows, which chance seldom gives. It must gain a little
#: more for each slot of its columns: where one column decides alone, any pair wins back what smoothing cost that.
LEAST_GAIN, GAIN_A_SLOT = 5.0, 0.2


class Pair(NamedTuple):
    """Two columns, and what they say together beyond what each says alone."""

    columns: tuple[str, str]
    #: How much likelier that makes a training row's own class, on average, with the row left out.
    decibans: float

    def to_dict(self) -> dict[str, Any]:
        return {"columns": list(self.columns), "decibans": self.decibans}


class HeatMap(NamedTuple):
    """A pair's cells. The arrays are [values of the first column, values of the second, classes]."""

    columns: tuple[str, str]
    #: The names of each column's values or ranges.
    values: tuple[list[str], list[str]]
    classes: list[Label]
    #: The training rows of each class.
    counts: Floats
    #: What the cell says for each class against the others, beyond what its two values say alone.
    log_odds: Floats

    @property
    def rows(self) -> Floats:
        return self.counts.sum(axis=2)

    @property
    def shares(self) -> Floats:
        """Each class's share of a cell's rows, or 0 in an empty cell."""
        return self.counts / np.maximum(self.rows, 1e-300)[:, :, None]

    @property
    def focus(self) -> int:
        """The place of the class to show: the rarer of two, or else the one that the pair says most for."""
        if len(self.classes) == 2:
            return int(self.counts.sum(axis=(0, 1)).argmin())
        return int((self.counts * self.log_odds).sum(axis=(0, 1)).argmax())

    def to_dict(self) -> dict[str, Any]:
        """As `deciban inspect --pair --json` prints it."""
        names = {"columns": list(self.columns), "values": list(self.values), "classes": self.classes}
        return {**names, "counts": self.counts.tolist(), "log_odds": self.log_odds.tolist()}


def _find_likelihood(scorer: Scorer) -> Pairs | None:
    return next((each for each in scorer.likelihoods.values() if isinstance(each, Pairs)), None)


def rank_pairs(scorer: Scorer) -> list[Pair]:
    """Strongest first. They go by their counts and not by their weights, which conjunctions may have taken over."""
    if (pairs := _find_likelihood(scorer)) is None:
        return []
    found, places = [], {name: at for at, name in enumerate(scorer.tally.columns)}
    for at, combination in enumerate(pairs.combinations):
        slots = sum(len(pairs.counted.plan.axes[name].keys) for name in combination.columns)
        gain = pairs.measure_gain(at)
        if gain * pairs.class_rows.sum() >= (LEAST_GAIN + GAIN_A_SLOT * slots) * pairs.unit:
            first, second = sorted(combination.columns, key=places.__getitem__)
            found.append(Pair((first, second), DECIBANS * gain))
    return sorted(found, key=lambda pair: -pair.decibans)


def _read_grid(pairs: Pairs, at: int) -> tuple[Floats, Floats]:
    """The counts and the log odds in every cell of one pair."""
    height, width = (len(pairs.counted.plan.axes[name].keys) for name in pairs.combinations[at].columns)
    (down, across), codes, rows = pairs.list_cells(at)
    counts = np.zeros((height + 1, width + 1, pairs.classes))
    counts[down, across, codes] = rows
    logs = pairs.find_evidence(at, np.indices((height, width), np.uint8).reshape(2, -1)).reshape(
        height, width, -1
    )
    return counts[:-1, :-1], logs - (logs.sum(axis=2, keepdims=True) - logs) / (pairs.classes - 1)


def _group_slots(pairs: Pairs, column: str, limit: int) -> tuple[list[Positions], list[str]]:
    """Numbers in order, in runs of about equal rows. Then the other values, commonest first, with the rest as one."""
    plan, names = pairs.counted.plan, pairs.names[column]
    axis = plan.axes[column]
    rows = pairs.counted.slot_rows[plan.places[column], : len(axis.keys)]
    others = axis.numbers + np.argsort(-rows[axis.numbers :], kind="stable")
    room = min(max(limit - len(others), limit // 2), axis.numbers)
    starts = np.arange(axis.numbers)
    if room < axis.numbers:
        sizes = np.sqrt(rows[: axis.numbers])
        starts = np.unique(
            ((sizes.cumsum() - sizes / 2) / sizes.sum() * room).astype(int), return_index=True
        )[1]
    groups = [np.arange(start, stop) for start, stop in pairwise([*starts.tolist(), axis.numbers])]
    shown = len(others) if len(groups) + len(others) <= limit else limit - len(groups) - 1
    groups += [others[at : at + 1] for at in range(shown)]
    titles = [names.describe(int(group[0]), int(group[-1])) for group in groups]
    if len(rest := others[shown:]):
        return [*groups, rest], [*titles, f"({len(rest)} others)"]
    return groups, titles


def make_heat_map(scorer: Scorer, first: str, second: str, limit: int) -> HeatMap:
    """With at most `limit` values of each column."""
    if not isinstance(limit, int | np.integer) or limit < 2:
        raise InputError(f"limit must be a whole number, 2 or more; got {quoted(limit)}.")
    for name in (first, second):
        if not isinstance(name, str) or name not in scorer.main:
            raise InputError(
                f"The model does not use a column {quoted(name)}; it uses {listed(scorer.main)}."
            )
    pairs = _find_likelihood(scorer)
    counted = [set(each.columns) for each in pairs.combinations] if pairs else []
    if pairs is None or {first, second} not in counted:
        cause = (
            "Text, constant columns and values that mostly differ are never paired, and a wide table has only some "
            "of its pairs."
            if scorer.settings.combines
            else "It was trained without interactions."
        )
        raise InputError(f"The model has no counts of {quoted(first)} with {quoted(second)}. {cause}")
    at = counted.index({first, second})
    counts, log_odds = _read_grid(pairs, at)
    grids = np.array([counts, log_odds * counts.sum(axis=2, keepdims=True)])[..., scorer.order]
    grids = grids if pairs.combinations[at].columns[0] == first else grids.swapaxes(1, 2)
    (down, down_names), (across, across_names) = (
        _group_slots(pairs, name, limit) for name in (first, second)
    )
    for side, groups in ((1, down), (2, across)):
        grids = np.stack([grids.take(group, side).sum(axis=side) for group in groups], side)
    rows = np.maximum(grids[0].sum(axis=2, keepdims=True), 1e-300)
    return HeatMap((first, second), (down_names, across_names), scorer.classes, grids[0], grids[1] / rows)
