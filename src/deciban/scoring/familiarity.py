"""How like the training rows a row looks, as a rank among those rows, each left out in turn.

A row is measured against its best class, by three signs. Each is lower for a stranger:

    words     the share of its words and pairs that the class has met, counting rare ones for more,
              and a little for how far it leads the other classes. With an encoder, also its cosine to the class
    cells     minus the sum of how surprising its numbers and categories are
    worst     minus the largest of those surprises

Each sign becomes a rank, and the row goes by its lowest.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.data.batch import Batch
from deciban.likelihoods.base import Block, Held, Likelihood, Supplement

WORDS, CELLS, WORST = range(3)
#: A model keeps the signs of the training rows with the lowest hashes: at most so many, and it needs at least so many.
MOST_ROWS, FEWEST_ROWS = 2000, 20
#: The root of the lead, in nats, counts for this much beside the root of the share of words.
LEAD = 0.07


class Best(NamedTuple):
    """The code of each row's best class, and its log odds against the runner-up."""

    codes: Codes
    leads: Floats

    @staticmethod
    def of(scores: Floats, codes: Any) -> Best:
        """`codes` has the class of each score, for all rows alike or for each."""
        rows, at, others = np.arange(len(scores)), scores.argmax(axis=1), scores.copy()
        others[rows, at] = -np.inf
        with np.errstate(invalid="ignore"):
            leads = np.fmin(scores[rows, at] - others.max(axis=1), 100)
        return Best((codes[at] if codes.ndim == 1 else codes[rows, at]).astype(np.int32), leads)

    def take(self, rows: Positions) -> Best:
        return Best(self.codes[rows], self.leads[rows])


def measure_signs(
    batch: Batch, ready: Mapping[Block, Likelihood], best: Best, held: Held | None = None
) -> Floats:
    """The signs of some rows as [rows, 3], with NaN for one that a row has no cell for."""
    met, words, likeness, surprise, worst = *np.zeros((4, batch.size)), np.full(batch.size, np.nan)
    for likelihood in ready.values():
        is_supplement = isinstance(likelihood, Supplement)
        if (is_supplement and not likelihood.reads_vectors) or (found := likelihood.take_from(batch)) is None:
            continue
        given = found[0], best.codes[rows := found[1]], held and held.take_for(likelihood, rows)
        if isinstance(likelihood, Supplement):
            likeness[rows] += likelihood.measure_likeness(*given)
        elif (cover := likelihood.measure_cover(*given)) is not None:
            met[rows] += cover[:, 0]
            words[rows] += cover[:, 1]
        elif (own := likelihood.measure_surprise(*given)) is not None:
            surprise[rows] += np.nan_to_num(own)
            worst[rows] = np.fmax(worst[rows], own)
    words[words == 0] = surprise[np.isnan(worst)] = np.nan
    return np.array([np.sqrt(met / words) + LEAD * np.sqrt(best.leads) + likeness, -surprise, -worst]).T


class _Ranks:
    """The share, by weight, of some values that are no higher than another. NaN ranks above all."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        self._values, shares = values[order], np.cumsum(weights[order])
        self._shares = (
            np.append(0, shares / shares[-1]) if len(order) >= FEWEST_ROWS else np.ones(len(order) + 1)
        )

    def find(self, values: Floats) -> Floats:
        return self._shares[self._values.searchsorted(values, "right")]

    def describe(self) -> dict[str, Any]:
        return {"values": self._values, "shares": self._shares}


@dataclass(frozen=True, eq=False)
class Reference:
    """The signs of some training rows, in the order of their hashes."""

    hashes: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    signs: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 3), np.float32))
    #: Signs that were measured on fewer counts weigh less.
    weights: Floats = field(default_factory=lambda: np.empty(0))

    def take(self, rows: Mask | slice) -> Reference:
        return Reference(self.hashes[rows], self.signs[rows], self.weights[rows])

    def plus(self, other: Reference, fade: float = 1.0) -> Reference:
        hashes = np.append(self.hashes, other.hashes)
        weights = np.append(self.weights, fade * other.weights)
        order = np.argsort(hashes, kind="stable")
        order = order[weights[order] > 0][:MOST_ROWS]
        return Reference(hashes[order], np.vstack([self.signs, other.signs])[order], weights[order])

    @cached_property
    def _by_sign(self) -> dict[int, _Ranks]:
        known = np.count_nonzero(~np.isnan(self.signs), axis=0) >= FEWEST_ROWS
        return {
            sign: _Ranks(self.signs[:, sign].astype(float), self.weights) for sign in range(3) if known[sign]
        }

    @property
    def is_ready(self) -> bool:
        return bool(self._by_sign)

    def rank_signs(self, signs: Floats) -> Floats:
        """As [3, rows]. A row that rounding alone sets apart from a training row ranks with it."""
        ranks, signs = np.ones((3, len(signs))), signs + 1e-5 * (1 + np.abs(signs))
        for sign, among in self._by_sign.items():
            ranks[sign] = among.find(signs[:, sign])
        return ranks

    @cached_property
    def _overall(self) -> _Ranks:
        return _Ranks(self.rank_signs(self.signs.astype(float)).min(axis=0), self.weights)

    def describe(self) -> dict[str, Any]:
        """For an export."""
        signs = [self._by_sign[sign].describe() if sign in self._by_sign else None for sign in range(3)]
        return {"lead": LEAD, "signs": signs, "overall": self._overall.describe()}

    def rank(self, signs: Floats) -> Floats:
        """The familiarity of rows with these signs."""
        return self._overall.find(self.rank_signs(signs).min(axis=0))
