"""From probabilities to decisions: a label, and how far to trust it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Floats, Mask, Positions
from deciban.data.labels import Label
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.schema.settings import is_between, probability

STATUSES = ("ok", "unsure", "tie", "no_evidence", "undefined", "unfamiliar")
OK, UNSURE, TIE, NO_EVIDENCE, UNDEFINED, UNFAMILIAR = range(6)
#: By default a row is unfamiliar if fewer than this share of the training rows looked as strange.
MIN_FAMILIARITY = 0.02
#: Scores this close are equal.
TOLERANCE = 1e-9

Threshold = float | Mapping[Label, float] | None
Costs = Mapping[Label, Mapping[Label, float]] | None


@dataclass(frozen=True)
class Decision:
    """The answer for one row, from `Classifier.decide`.

    Attributes
    ----------
    label : str, number, bool or None
        The best class.
    probabilities : dict or None
        {class: probability}.
    status : str
        "ok"; "unsure", below the threshold; "unfamiliar", unlike the training rows; "tie"; "no_evidence", when
        nothing in the row is known; or "undefined", when alpha is 0 and every class is ruled out. Only then are the
        label and the probabilities None.
    familiarity : float or None
        The share of the training rows, each left out, that looked no more familiar than this row. It is None in
        plain mode, with under 20 rows, and until a `tune` in a model that was pruned or saved in format 1.
    top : list of dict or None
        The "label" and "probability" of the likeliest classes, best first, if they were asked for.

    Examples
    --------
    >>> from deciban import Classifier
    >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
    >>> toy.decide(["cheap lunch"])[0].to_dict()
    {'label': 'ham', 'probabilities': {'ham': 0.5, 'spam': 0.5}, 'status': 'tie', 'familiarity': None}
    """

    label: Label | None
    probabilities: dict[Label, float] | None
    status: str
    familiarity: float | None
    top: list[dict[str, Any]] | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """As `deciban predict --json` prints it."""
        found = {
            "label": self.label,
            "probabilities": self.probabilities,
            "status": self.status,
            "familiarity": self.familiarity,
        }
        return found if self.top is None else {**found, "top": self.top}


@dataclass(frozen=True, eq=False)
class Decisions(Sequence[Decision]):
    """The decisions for many rows, as arrays. `best` is -1, and the probabilities NaN, where undefined."""

    classes: Sequence[Label]
    best: Positions
    probabilities: Floats
    statuses: NDArray[np.int8]
    familiarity: Floats | None = None
    #: The places of each row's best classes, as [rows, top].
    top: Positions | None = None

    def __len__(self) -> int:
        return len(self.best)

    @overload
    def __getitem__(self, row: int) -> Decision: ...

    @overload
    def __getitem__(self, row: slice) -> list[Decision]: ...

    def __getitem__(self, row: int | slice) -> Decision | list[Decision]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        if self.best[row] < 0:
            return Decision(None, None, "undefined", None, top=None if self.top is None else [])
        probabilities = dict(zip(self.classes, self.probabilities[row].tolist(), strict=True))
        familiarity = None if self.familiarity is None else float(self.familiarity[row])
        best = None if self.top is None else [self.classes[at] for at in self.top[row]]
        top = (
            None
            if best is None
            else [{"label": label, "probability": probabilities[label]} for label in best]
        )
        return Decision(
            self.classes[self.best[row]], probabilities, STATUSES[self.statuses[row]], familiarity, top=top
        )

    def listing(self, top: int | None) -> Decisions:
        """With the `top` likeliest classes of each row."""
        return self if top is None else replace(self, top=rank_top(self.probabilities, top))

    def flag(self, familiarity: Floats, least: float) -> Decisions:
        """With the familiarity of each row. One below `least` is no longer "ok"."""
        familiarity = np.where(self.statuses == NO_EVIDENCE, 0, familiarity)
        statuses = np.where((self.statuses == OK) & (familiarity < least), np.int8(UNFAMILIAR), self.statuses)
        return Decisions(self.classes, self.best, self.probabilities, statuses, familiarity)


def rank_top(probabilities: Floats, top: int | None) -> Positions | None:
    """The places of the `top` likeliest classes of each row, if any are wanted."""
    if top is None:
        return None
    if not isinstance(top, Integral) or isinstance(top, bool) or top < 1:
        raise InputError(f"top must be a whole number, 1 or more; got {quoted(top)}.")
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :top]


def place_of(label: Any, classes: Sequence[Label], argument: str) -> int:
    try:
        return classes.index(label)
    except ValueError:
        raise InputError(
            f"{argument} names the class {quoted(label)}, but the classes are {listed(classes)}."
        ) from None


def _thresholds(threshold: Threshold, classes: Sequence[Label]) -> Floats:
    if not isinstance(threshold, Mapping):
        return np.full(len(classes), probability(threshold, "threshold"))
    least = np.zeros(len(classes))
    for label, value in threshold.items():
        least[place_of(label, classes, "threshold")] = probability(value, f"The threshold of {quoted(label)}")
    return least


def _expected_costs(probabilities: Floats, costs: Costs, classes: Sequence[Label]) -> Floats:
    """A mistake that `costs` leaves out costs 1, and a right answer 0."""
    if not isinstance(costs, Mapping) or not all(isinstance(row, Mapping) for row in costs.values()):
        raise InputError(f"costs must be {{true class: {{predicted class: cost}}}}; got {quoted(costs)}.")
    expected = 1 - probabilities
    for true, row in costs.items():
        truth = place_of(true, classes, "costs")
        for predicted, cost in row.items():
            if not is_between(cost, -1e300, 1e300):
                raise InputError(f"Costs must be finite numbers; got {quoted(cost)}.")
            answer = place_of(predicted, classes, "costs")
            expected[:, answer] += probabilities[:, truth] * (float(cost) - (truth != answer))
    return expected


def decide(
    probabilities: Floats, known: Mask, classes: Sequence[Label], threshold: Threshold, costs: Costs
) -> Decisions:
    if costs is None:
        leaders = probabilities >= probabilities.max(axis=1, keepdims=True) * (1 - TOLERANCE)
    else:
        expected = _expected_costs(probabilities, costs, classes)
        least = expected.min(axis=1, keepdims=True)
        leaders = expected <= least + TOLERANCE * np.abs(least)
    best, ahead = leaders.argmax(axis=1), np.count_nonzero(leaders, axis=1)
    statuses = np.zeros(len(best), np.int8)
    if threshold is not None:
        statuses[probabilities[np.arange(len(best)), best] < _thresholds(threshold, classes)[best]] = UNSURE
    statuses[ahead > 1] = TIE
    statuses[~known] = NO_EVIDENCE
    statuses[ahead == 0] = UNDEFINED
    best[ahead == 0] = -1
    return Decisions(classes, best, probabilities, statuses)
