"""Dates, as the categories in them that recur: weekday, hour and month."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask
from deciban.data.cells import Dates
from deciban.data.mixed import Mixed
from deciban.likelihoods.base import Held, Likelihood, Profile, Score, Scores, Working
from deciban.likelihoods.categorical import Categorical, TunedCategorical
from deciban.likelihoods.description import Description
from deciban.likelihoods.registry import register
from deciban.schema.settings import Settings
from deciban.statistics.base import Statistics
from deciban.statistics.counts import Labelled

_SPELLINGS = {
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}:00-{hour:02}:59" for hour in range(24)],
    "month": "January February March April May June July August September October November December".split(),  # noqa: SIM905
}


def split_dates(cells: Dates) -> dict[str, Mixed]:
    gaps = cells.missing()
    seconds = np.floor(np.where(gaps, 0, cells.values)).astype(np.int64)
    months = seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    places = {"weekday": (seconds // 86400 + 3) % 7, "hour": seconds // 3600 % 24, "month": months % 12}
    return {
        part: Mixed.of_values(names, np.where(gaps, len(names), places[part]))
        for part, names in _SPELLINGS.items()
    }


@register("date")
class Recurring(Likelihood):
    name = "categorical"
    channel_names = tuple(_SPELLINGS)

    @classmethod
    def count(cls, cells: Dates, rows: Labelled, settings: Settings, column: str) -> Statistics:
        return {
            part: Categorical.count(of, rows, settings, column)["values"]
            for part, of in split_dates(cells).items()
        }

    @cached_property
    def parts(self) -> dict[str, Categorical]:
        likelihood = Categorical if self.settings.plain else TunedCategorical
        return {
            part: likelihood(
                self.column,
                {"values": self.statistics[part], "cells": self.statistics["cells"]},
                self.settings,
                self.class_rows,
                self.smoothing.get(part, {}),
                "category",
                self.own_types,
                self.gap_types,
            )
            for part in _SPELLINGS
        }

    def ready_for(self, cells: Dates) -> Recurring:
        _ = [part.table for part in self.parts.values()]
        return self

    def score(self, cells: Dates) -> Scores:
        return self.weighted(cells, np.ones(len(self.parts)))

    def explain(self, cells: Dates) -> Working:
        return self.explain_weighted(cells, np.ones(len(self.parts)))

    def weighted(self, cells: Dates, weights: Floats, held: Held | None = None) -> Scores:
        parts = enumerate(split_dates(cells).items())
        logs, known = zip(
            *(self.parts[p].weighted(of, weights[i : i + 1], held) for i, (p, of) in parts), strict=True
        )
        return Scores(np.sum(logs, axis=0), np.any(known, axis=0))

    def explain_weighted(self, cells: Dates, weights: Floats) -> Working:
        whole = Working([], [])
        for at, (part, of) in enumerate(split_dates(cells).items()):
            terms, words = self.parts[part].explain_weighted(of, weights[at : at + 1])
            if terms or not all(word.known for word in words):
                whole.terms.extend(replace(term, view=part, covers=(len(whole.words),)) for term in terms)
                whole.words.extend(words)
        return whole

    def channels(self, cells: Dates, held: Held, candidates: Codes) -> tuple[NDArray[np.float32], Mask]:
        each = (self.parts[part].channels(of, held, candidates) for part, of in split_dates(cells).items())
        channels, known = zip(*each, strict=True)
        return np.concatenate(channels, axis=2), np.any(known, axis=0)

    def choose_smoothing(self, copies: float) -> Mapping[str, Any]:
        return {name: part.choose_smoothing(copies) for name, part in self.parts.items()}

    def chance(self, cells: Dates, codes: Codes) -> Floats:
        return np.prod(
            [self.parts[part].chance(of, codes) for part, of in split_dates(cells).items()], axis=0
        )

    def profile(self, limit: int) -> Profile:
        names, likelihoods = self.parts["weekday"].profile(7)
        order = np.argsort([_SPELLINGS["weekday"].index(name) for name in names])
        return Profile([names[at] for at in order], likelihoods[order])

    def describe(self, weights: Floats) -> list[Description]:
        parts = enumerate(self.parts.values())
        return self.tabulate([partial(part.weighted, weights=weights[at : at + 1]) for at, part in parts])

    def tabulate(self, scores: Sequence[Score]) -> list[Description]:
        """A term for each part, which lists what a function gives for its values."""
        return [
            self.parts[part].tabulate_names(part, names, score) | self.describe_term("values", surprise=None)
            for (part, names), score in zip(_SPELLINGS.items(), scores, strict=True)
        ]
