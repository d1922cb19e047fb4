"""What a model of tags can say about itself. Arrays are by tag, in sorted order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from deciban.data.labels import Label
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.model import Model
from deciban.scoring.inspection import Distribution, Feature, smooth_shares
from deciban.scoring.pairs import Pair
from deciban.tagging.decisions import find_tag
from deciban.tagging.labels import name_class, name_tag
from deciban.tagging.scorer import TagScorer
from deciban.tagging.weights import TagWeights


@lru_cache(maxsize=8)
def _sort_tags(labels: tuple[Label, ...]) -> dict[Label, int]:
    """{tag: the code of its class}, in sorted order."""
    return dict(sorted((name_tag(label), code) for code, label in enumerate(labels) if code))


def _plain_number(value: float) -> float:
    return int(value) if value.is_integer() else value


class TagInspecting(Model):
    tag_weights = TagWeights()
    _tag_scorer: tuple[tuple[Any, ...], TagScorer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_tag_scorer": None}

    @property
    def tag_scorer(self) -> TagScorer:
        state = (self.tally, self.settings, self.weights, self.tag_weights, self.threads)
        if (cached := self._tag_scorer) is None or cached[0] != state:
            self._tag_scorer = cached = state, TagScorer(*state)
        return cached[1]

    @property
    def classes(self) -> list[Label]:
        return list(_sort_tags(self.tally.labels))

    _labels = classes

    @property
    def _codes(self) -> list[int]:
        return list(_sort_tags(self.tally.labels).values())

    @property
    def class_rows(self) -> dict[Label, float]:
        rows = self.tally.class_rows[self._codes].tolist()
        return dict(zip(self.classes, map(_plain_number, rows), strict=True))

    @property
    def rows(self) -> float:
        return _plain_number(float(self.tally.class_rows[:1].sum()))

    @property
    def is_tuned(self) -> bool:
        return self.tag_weights.fitted

    @property
    def cutoffs(self) -> dict[Label, float]:
        cutoffs = self.tag_weights.choose_cutoffs([self.tally.labels[code] for code in self._codes])
        return dict(zip(self.classes, cutoffs.tolist(), strict=True))

    @property
    def expected_f1(self) -> dict[str, float] | None:
        """The "micro" and "macro" F1 of training rows that are left out in turn."""
        found = self.tag_weights.estimate_f1(self.tally.labels[1:])
        return found and dict(zip(("micro", "macro"), found, strict=True))

    def summary(self) -> dict[str, Any]:
        return {**super().summary(), "tags": True, "cutoffs": self.cutoffs, "expected_f1": self.expected_f1}

    def column_weights(self) -> dict[str, float]:
        """Each column's largest weight for any tag, or for several channels the mean of those."""
        scorer = self.tag_scorer
        places = {name: scorer.layout.places.get(main.block) for name, main in scorer.base.main.items()}
        return {
            name: float(np.abs(scorer.weights[:, place]).max(axis=0).mean()) if place else 0.0
            for name, place in places.items()
        }

    def pairs(self, limit: int | None = 10) -> list[Pair]:
        return []

    def _against_rest(self, feature: Feature) -> Feature:
        """From a feature that was read as if the total were one more class."""
        counts, rows = np.empty(len(feature.counts)), self.tally.class_rows
        counts[self.tally.order] = feature.counts
        inside, outside = smooth_shares(counts[self._codes], counts[:1], rows[self._codes], rows[0])
        return Feature(
            feature.column, feature.name, counts[self._codes], inside, np.log(inside / outside), counts[0]
        )

    def telling(
        self, limit: int = 10, classes: Sequence[Label] | None = None, column: str | None = None
    ) -> dict[Label, list[Feature]]:
        tags = self.classes
        wanted = tags if classes is None else [tags[find_tag(tag, tags)] for tag in classes]
        found = super().telling(limit, [*map(name_class, wanted)], column)
        return {name_tag(label): [*map(self._against_rest, own)] for label, own in found.items()}

    def search(self, query: str, limit: int = 20) -> list[Feature]:
        return [*map(self._against_rest, super().search(query, limit))]

    def distribution(self, column: str, limit: int = 120) -> Distribution:
        main = self.tag_scorer.base.main
        if column not in main:
            raise InputError(f"The model does not use a column {quoted(column)}; it uses {listed(main)}.")
        values, likelihoods = main[column].profile(limit) or ([], np.empty((0, len(self.tally.labels))))
        return Distribution(self.tally.kinds[column], values, likelihoods[:, self._codes])
