"""An explanation laid out as the page shows it: the answer, the walk along the odds axis, and the tints.

The page does no arithmetic on evidence, so everything that it prints is here. Two classes are compared, a
`pair` of places among the model's classes: the left one first. Evidence is positive towards the right one.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats
from deciban.display import DECIBANS, plural, shorten
from deciban.scoring.decisions import Decision
from deciban.scoring.explanation import Part
from deciban.web.pieces import Piece, split_strongest
from deciban.writers.jsontext import key_of

Json = dict[str, Any]
Pair = tuple[int, int]

CLASSES_SHOWN = 4
STEPS_SHOWN = 24
WORDS_TINTED = 5_000
LONGEST_TEXT = 200
#: The largest float below 1.
ALMOST_SURE = math.nextafter(1, 0)


def _avoid_certainty(probability: float, possible: bool, certain: bool) -> float:
    """Move a probability off 0 or 1 if only rounding put it there. The page shows those two as certainties."""
    return min(max(probability, math.ulp(0) if possible else 0.0), 1.0 if certain else ALMOST_SURE)


def _probability(log_odds: float) -> float:
    if math.isnan(log_odds):
        return math.nan
    return _avoid_certainty(math.exp(-np.logaddexp(0, -log_odds)), log_odds > -math.inf, log_odds == math.inf)


def find_probabilities(decision: Decision, scores: Floats, places: Iterable[int]) -> list[float | None]:
    if decision.probabilities is None:
        return [None for _ in places]
    values, possible = list(decision.probabilities.values()), scores > -np.inf
    return [_avoid_certainty(values[at], possible[at], possible.sum() == 1) for at in places]


def rank_classes(decision: Decision, scores: Floats) -> list[int]:
    """The places of the classes, the likeliest first."""
    chances = list(decision.probabilities.values()) if decision.probabilities else np.zeros(len(scores))
    return np.lexsort((-scores, -np.asarray(chances))).tolist()


def answer(mode: str, decision: Decision, scores: Floats) -> Json:
    """`scores` are the row's joint log scores."""
    top, others = [], None
    if decision.probabilities is not None:
        labels, values = list(decision.probabilities), list(decision.probabilities.values())
        order = rank_classes(decision, scores)
        shown = order if len(order) <= CLASSES_SHOWN else order[: CLASSES_SHOWN - 1]
        if decision.label is not None and labels.index(decision.label) not in shown:
            shown[-1] = labels.index(decision.label)
        chances = find_probabilities(decision, scores, shown)
        top = [{"label": key_of(labels[at]), "probability": p} for at, p in zip(shown, chances, strict=True)]
        if rest := set(order) - set(shown):
            others = {"classes": len(rest), "probability": math.fsum(values[at] for at in rest)}
    label = None if decision.label is None else key_of(decision.label)
    return {"mode": mode, "label": label, "status": decision.status, "top": top, "others": others}


class Layout(NamedTuple):
    """What the walk and the working have in common."""

    #: The names of the two compared classes, and their places.
    names: Sequence[str]
    pair: Pair = (0, 1)
    among_many: bool = False
    #: Whether each piece says which column it is from.
    with_columns: bool = False
    #: The default mode fits a bias for each class, which counts as part of the prior.
    is_biased: bool = False

    @property
    def prior_title(self) -> str:
        return "Prior, with bias" if self.is_biased else "Prior"

    def name_column(self, piece: Piece) -> str | None:
        return piece.column if self.with_columns else None

    def split(self, pieces: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
        """Those that get a line each, and those that are summed."""
        return split_strongest(pieces, [piece.log_odds for piece in pieces], STEPS_SHOWN)


def walk(prior: float, pieces: Sequence[Piece], layout: Layout, calibration: float | None = None) -> Json:
    """The odds after each piece in turn."""
    steps: list[Json] = []
    total = 0.0

    def step(kind: str, log_odds: float, text: str, **more: Any) -> None:
        nonlocal total
        total += log_odds
        moved = {
            "decibans": DECIBANS * log_odds,
            "total": DECIBANS * total,
            "probability": _probability(total),
        }
        steps.append({"kind": kind, "text": text[:LONGEST_TEXT], "column": None, **moved, **more})

    step("prior", prior, layout.prior_title)
    kept, rest = layout.split(pieces)
    for piece in kept:
        step(
            "evidence" if piece.known or piece.log_odds else "unknown",
            piece.log_odds,
            piece.text,
            column=layout.name_column(piece),
            is_new=not piece.known,
            note=piece.note,
            rules_out=[layout.names[layout.pair.index(at)] for at in piece.list_ruled_out(layout.pair)],
        )
    if rest:
        step("rest", sum(piece.log_odds for piece in rest), plural(len(rest), "weaker piece"))
    if calibration is not None:
        step("calibration", calibration, "Calibration")
    return {"pair": layout.names, "among_many": layout.among_many, "steps": steps}


def combinations(parts: Sequence[Part]) -> list[Json]:
    return [{"text": shorten(part.text, LONGEST_TEXT), "decibans": part.decibans} for part in parts]


def cells(parts: Sequence[Part], unfamiliar: Collection[str]) -> list[Json]:
    """The evidence of each column and of each stretch of its text, and whether the row is unfamiliar there."""
    found: dict[str, Json] = {}
    for part in parts:
        cell = found.setdefault(
            part.column,
            {"column": part.column, "decibans": 0.0, "known": False, "strange": False, "marks": []},
        )
        cell["decibans"] += part.decibans
        cell["known"] |= part.known or bool(part.log_odds)
        cell["strange"] |= f"{part.column}: {part.text}" in unfamiliar
        if part.span is not None and len(cell["marks"]) < WORDS_TINTED:
            start, end = part.span
            mark = {"decibans": part.decibans, "known": part.known, "strange": part.text in unfamiliar}
            cell["marks"].append({"start": start, "end": end, **mark})
    return list(found.values())
