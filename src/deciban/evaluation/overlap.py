"""Whether rows that should be new to a model are its own training rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from deciban.model import Model

#: The user is warned once this share of the rows are training rows, beyond those that repeat by chance.
NOTABLE = 0.2
#: From this share on, the rows are taken to be training rows throughout.
ALL = 0.98


class Overlap:
    """The share of some batches that a model has learnt, as far as its sketch of the training rows tells."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._seen = self._rows = 0.0
        self._by_chance = _by_chance(model)

    def add(self, X: Any, rows: int) -> bool:
        """Returns whether this batch consists of training rows."""
        share = self._model.share_seen(X)
        if share is not None:
            self._seen += share * rows
            self._rows += rows
        return self._beyond_chance(share) >= ALL

    @property
    def share(self) -> float | None:
        return self._seen / self._rows if self._rows else None

    @property
    def notable(self) -> bool:
        return self._beyond_chance(self.share) >= NOTABLE

    @property
    def total(self) -> bool:
        return self._beyond_chance(self.share) >= ALL

    def list_notes(self) -> list[str]:
        if not self.notable:
            return []
        return [
            f"About {self.share:.0%} of these rows look like the model's own training rows or near copies, "
            "so the figures flatter it. Judge it on rows that it has not learnt."
        ]

    def _beyond_chance(self, share: float | None) -> float:
        """`share`, less the rows that would equal a training row by chance. 0 if the excess could be noise."""
        if share is None or share - self._by_chance < 3 * np.sqrt(self._variance()) + 0.05:
            return 0.0
        return (share - self._by_chance) / (1 - self._by_chance)

    def _variance(self) -> float:
        return self._by_chance * (1 - self._by_chance) / max(min(self._rows, self._model.rows / 2), 1)


def _by_chance(model: Model) -> float:
    """The share of new rows that would equal a training row anyway, as in a narrow table.

    By Good and Turing's estimate, it is the share of the training rows that have a duplicate. Texts are
    given no such allowance, because a repeated text flatters the model however it came about.
    """
    return 0.0 if "text" in model.kinds().values() else model.share_repeated()
