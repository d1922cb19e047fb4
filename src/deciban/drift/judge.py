"""Tells a change in the shares of the classes from a change in what they look like.

More spam makes "free" commoner, but that is no shift of the text. And ages that are all too high look like more of
the older class, until the other columns deny it. So a few mixtures of the classes are tried, and the one that leaves
least unexplained, over all the columns, is believed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from deciban.data.arrays import Floats
from deciban.drift import shares
from deciban.drift.result import Change
from deciban.drift.traits import Test, Traits, measure_size

#: With more classes, fitting their shares to the traits would take too long.
MOST_MIXED = 500
#: Columns whose shift is at least this share of the worst one's are set aside together.
NEARLY_WORST = 0.7
#: What it costs to suppose other shares than those of training, where a column that has shifted far costs 1.
PRICE = 0.2
#: The most words or values that are given as a column's changes.
MOST_LISTED = 8


class Judge:
    """`traits` has those of each column, and `probabilities` some rows'. Classes are in the order of their codes."""

    def __init__(
        self,
        test: Test,
        traits: Mapping[str, list[Traits]],
        class_rows: Floats,
        probabilities: Floats,
        is_calibrated: bool,
    ) -> None:
        self.test, self._traits, self._class_rows = test, traits, class_rows
        self._learnt = class_rows / class_rows.sum()
        by_answers = shares.fit_to_probabilities(probabilities, self._learnt)
        at_first = self._measure(self._learnt, traits)
        others = (
            [by_answers if is_calibrated else None, self._fit_robustly()] if any(at_first.values()) else []
        )
        tried = [at_first, *(self._measure(each, traits) for each in others if each is not None)]
        best = min(tried, key=lambda sizes: self._count_cost(sizes) + PRICE * (sizes is not at_first))
        #: The size of each column's shift. Other shares may excuse a column, but they are too rough to accuse one.
        self.sizes = {name: min(size, best[name]) for name, size in at_first.items()}
        self.shifted = [name for name, size in self.sizes.items() if size >= test.least_size]

        is_trusted = is_calibrated and not self.shifted
        by_traits = None if is_trusted else self._fit([name for name in traits if name not in self.shifted])
        self.shares = by_answers if by_traits is None else by_traits
        # The estimate is noisy, so something that was counted must bear it out.
        is_borne_out = best is not at_first or (is_trusted and self._have_answers_moved(probabilities))
        is_far = measure_size(self._learnt, self.shares.clip(0, 1)).max() >= test.least_size
        self.classes_shifted = bool(is_borne_out and is_far)
        #: The weight on each class's training rows that makes them most like the new ones.
        self.mix = np.ones(len(class_rows)) if best is at_first else self.shares / self._learnt

    def _measure(self, estimate: Floats, names: Iterable[str]) -> dict[str, float]:
        """How far these columns have shifted, if the classes have these shares."""
        return {name: self.measure_largest(self._traits[name], estimate / self._learnt) for name in names}

    def measure_largest(self, families: list[Traits], mix: Floats) -> float:
        return max(float(self.test.measure(each, mix).max(initial=0)) for each in families)

    def _count_cost(self, sizes: Mapping[str, float]) -> float:
        return sum(size / (size + self.test.least_size) for size in sizes.values())

    def _fit(self, names: list[str]) -> Floats | None:
        if not names or len(self._learnt) > MOST_MIXED:
            return None
        families = (each for name in names for each in self._traits[name])
        return shares.fit_to_traits(families, self._class_rows, self.test.unit)

    def _fit_robustly(self) -> Floats | None:
        """A shifted column misleads the fit, so the worst are set aside until the rest agree, if any are left."""
        steady = list(self._traits)
        while (estimate := self._fit(steady)) is not None:
            sizes = self._measure(estimate, steady)
            if (worst := max(sizes.values())) < self.test.least_size:
                break
            steady = [
                name for name in steady if sizes[name] < max(NEARLY_WORST * worst, self.test.least_size)
            ]
        return estimate

    def _have_answers_moved(self, probabilities: Floats) -> bool:
        """On rows like the training rows, a class's calibrated probabilities average to its share."""
        rows, found = self._class_rows, probabilities.sum(axis=0)
        answers = Traits(
            [None] * len(rows), rows[:, None], rows.sum(keepdims=True), found, len(probabilities)
        )
        return bool(len(probabilities) and self.test.measure(answers, np.ones(1)).any())

    def list_changes(self, name: str) -> list[Change]:
        changes = []
        for traits in self._traits[name]:
            sizes = self.test.measure(traits, self.mix)
            expected, found = traits.expect(self.mix)[0], traits.shares
            # Of two that mirror each other, the one that has risen says more.
            for at in np.lexsort((found < expected, -sizes.round(9)))[: 1 if traits.overlap else MOST_LISTED]:
                if sizes[at] >= self.test.least_size and (trait := traits.names[at]):
                    changes.append(Change(trait, float(expected[at]), float(found[at]), traits.is_bound))
        return changes
