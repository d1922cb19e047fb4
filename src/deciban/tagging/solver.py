"""Fits every tag's weights at once, by Newton's method:

    minimise   log loss of the cases  +  what earlier rows said  +  sum of PULL |v_t - u|^2 / 2  +  |u - start|^2 / 2

So a tag with many rows gets weights v_t of its own, and one with few has the shared ones, u.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.tagging.scorer import to_probabilities
from deciban.tagging.weights import BINS, Losses

PULL = 10.0


class Cases(NamedTuple):
    """Whether a row has a tag, for some pairs of a row and a tag. They are in order of their tags."""

    tags: Positions
    #: [cases, channels], and the part of the log odds that is not fitted.
    channels: Floats
    offsets: Floats
    #: 1 if the row has the tag, and else 0.
    truths: Positions
    weights: Floats

    def split(self, tags: int) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.tags.searchsorted(np.arange(tags + 1)).tolist())]

    def score(self, points: Floats) -> Floats:
        parts = [
            self.channels[own] @ point for own, point in zip(self.split(len(points)), points, strict=True)
        ]
        return self.offsets + np.concatenate(parts)

    def sum_weights(self, tags: int) -> Floats:
        """As [tags, 2]: of the rows that lack each tag, and of those that have it."""
        return np.bincount(2 * self.tags + self.truths, self.weights, 2 * tags).reshape(tags, 2).astype(float)

    def count_outcomes(self, points: Floats) -> Floats:
        bins = np.minimum(to_probabilities(self.score(points)) * BINS, BINS - 1).astype(int)
        cells = (2 * self.tags + self.truths) * BINS + bins
        return np.bincount(cells, self.weights, 2 * BINS * len(points)).reshape(-1, 2, BINS).astype(float)

    def expand(self, points: Floats) -> tuple[float, Losses]:
        """The loss at `points`, and as a quadratic about them."""
        log_odds, (tags, width) = self.score(points), points.shape
        probabilities = to_probabilities(log_odds)
        slopes = self.weights * (probabilities - self.truths)
        bends = np.sqrt(self.weights * probabilities * (1 - probabilities))
        losses = Losses(points, np.zeros((tags, width)), np.zeros((tags, width, width)))
        for tag, own in enumerate(self.split(tags)):
            if own.start < own.stop:
                scaled = self.channels[own] * bends[own, None]
                losses.gradients[tag], losses.curvatures[tag] = (
                    slopes[own] @ self.channels[own],
                    scaled.T @ scaled,
                )
        return float(self.weights @ np.logaddexp(0, (1 - 2 * self.truths) * log_odds)), losses


def find_shared(points: Floats, start: Floats) -> Floats:
    """The best u for these v_t."""
    return (PULL * points.sum(axis=0) + start) / (PULL * len(points) + 1)


def find_lowest(losses: Losses, start: Floats) -> Floats:
    """The best v_t if the loss is these quadratics. Each is linear in u, so u is solved for first."""
    identity = np.eye(len(start))
    inverses = np.linalg.inv(losses.curvatures + PULL * identity)
    alone = (inverses @ (losses.bend(losses.points) - losses.gradients)[:, :, None])[:, :, 0]
    shared = np.linalg.solve(
        identity + PULL * (identity - PULL * inverses).sum(axis=0), start + PULL * alone.sum(axis=0)
    )
    return alone + PULL * inverses @ shared


def fit(cases: Cases, earlier: Losses, start: Floats) -> Losses:
    """The loss of the cases and the earlier rows, as quadratics about the best weights."""

    def find_penalty(points: Floats) -> float:
        shared = find_shared(points, start)
        return float(PULL * np.square(points - shared).sum() + np.square(shared - start).sum()) / 2

    def expand(points: Floats) -> tuple[float, Losses]:
        value, losses = cases.expand(points)
        return value + earlier.value(points) + find_penalty(points), losses.plus(earlier)

    value, losses = expand(earlier.points)
    for _ in range(50):
        goal = find_lowest(losses, start)
        if find_penalty(losses.points) - find_penalty(goal) - losses.value(goal) < 1e-3 * len(
            goal
        ) + 1e-4 * abs(value):
            return losses.at(goal)
        for halvings in range(30):
            lower, nearer = expand(losses.points + (goal - losses.points) / 2**halvings)
            if lower < value:
                break
        else:
            break
        value, losses = lower, nearer
    return losses
