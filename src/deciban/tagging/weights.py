"""A tagger's fitted numbers: weights for each tag, their loss, and how each tag fared on rows that were left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.data.labels import Label, codes_in
from deciban.likelihoods.base import Block
from deciban.scoring.weights import FEWEST_ROWS, SHARED

#: The loss is quadratic in the channels for each tag, so columns beyond this many channels share their weights.
MOST_CHANNELS, SHARED_CHANNELS = 128, 24
#: Leave-one-out probabilities are counted in so many equal bins.
BINS = 20
#: A tag's F1 is reckoned with so many rows more, which fare as all tags do together.
SPARE_ROWS = 20.0
#: How far a tag's cut-off goes from the best for all tags together towards its own best.
OWN_SHARE = 0.4
LEAST_CUTOFF = 0.1


class Layout:
    """Where each likelihood's weights lie in a tag's vector, which begins with its bias."""

    def __init__(self, starts: Mapping[Block, Floats]) -> None:
        self.places: dict[Block, slice] = {}
        #: The same for the blocks that have weights of their own.
        self.blocks: dict[Block, slice] = {}
        found, width = [np.zeros(1)], 1
        for own, start in starts.items():
            block = own
            if width + len(start) > MOST_CHANNELS:
                block = (f"{SHARED}{len(self.places) % max(SHARED_CHANNELS // len(start), 1)}", own[1])
            if block not in self.blocks:
                self.blocks[block], width = slice(width, width + len(start)), width + len(start)
                found.append(start)
            self.places[own] = self.blocks[block]
        self.start: Floats = np.concatenate(found)

    @cached_property
    def channels(self) -> list[str]:
        """A name for each weight, which stays the same as columns come and go."""
        names = [f"{column}\0{name}\0{at}" for (column, name), at in _list_places(self.blocks)]
        return ["bias", *names]


def _list_places(blocks: Mapping[Block, slice]) -> list[tuple[Block, int]]:
    return [(block, at) for block, place in blocks.items() for at in range(place.stop - place.start)]


class Losses(NamedTuple):
    """Each tag's loss near its weights, which are [tags, channels]."""

    points: Floats
    gradients: Floats
    curvatures: Floats

    def bend(self, steps: Floats) -> Floats:
        return (self.curvatures @ steps[:, :, None])[:, :, 0]

    def value(self, points: Floats) -> float:
        steps = points - self.points
        return float((steps * (self.gradients + self.bend(steps) / 2)).sum())

    def at(self, points: Floats) -> Losses:
        return Losses(points, self.gradients + self.bend(points - self.points), self.curvatures)

    def plus(self, other: Losses, times: float = 1.0) -> Losses:
        other = other.at(self.points)
        return Losses(
            self.points, self.gradients + times * other.gradients, self.curvatures + times * other.curvatures
        )


@dataclass(frozen=True, eq=False)
class TagWeights:
    #: The labels of the tags' classes, and the names of the channels.
    labels: tuple[Label, ...] = ()
    channels: tuple[str, ...] = ()
    #: The weights that every tag's are drawn towards. A new tag has these.
    shared: Floats = field(default_factory=lambda: np.empty(0))
    losses: Losses = field(
        default_factory=lambda: Losses(np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0, 0)))
    )
    #: As [tags, 2, BINS]: the rows of the loss that lack each tag, and that have it, by their probability.
    outcomes: Floats = field(default_factory=lambda: np.empty((0, 2, BINS)))

    @property
    def fitted(self) -> bool:
        return bool(self.outcomes.any())

    def _find(self, labels: Sequence[Label], layout: Layout) -> tuple[Positions, Positions]:
        return codes_in(self.labels, labels).astype(int), codes_in(self.channels, layout.channels).astype(int)

    def values(self, labels: Sequence[Label], layout: Layout) -> Floats:
        """The weights of some tags, as [tags, channels], and then the shared ones."""
        tags, channels = self._find(labels, layout)
        points = np.tile(layout.start, (len(labels) + 1, 1))
        known = np.vstack([self.losses.points, self.shared])[np.append(tags, -1)]
        points[:, channels >= 0] = known[:, channels[channels >= 0]]
        return points

    def curvatures(self, layout: Layout) -> Floats:
        """The curvature of all tags' losses together, along each channel."""
        return np.append(np.einsum("tcc->c", self.losses.curvatures), 0)[self._find((), layout)[1]]

    def over(self, labels: Sequence[Label], layout: Layout) -> TagWeights:
        """For these tags and channels. New ones have no loss."""
        (tags, channels), points = self._find(labels, layout), self.values(labels, layout)
        # The place -1 finds the zeros that are put at the end.
        gradients = np.pad(self.losses.gradients, (0, 1))[np.ix_(tags, channels)]
        curvatures = np.pad(self.losses.curvatures, (0, 1))[np.ix_(tags, channels, channels)]
        losses = Losses(points[:-1], gradients, curvatures)
        return TagWeights(
            tuple(labels), tuple(layout.channels), points[-1], losses, self._take_outcomes(tags)
        )

    def _take_outcomes(self, tags: Positions) -> Floats:
        return np.concatenate([self.outcomes, np.zeros((1, 2, BINS))])[tags]

    def choose_cutoffs(self, labels: Sequence[Label]) -> Floats:
        """With calibrated probabilities, F1 is highest at a cut-off of half that highest F1 (Lipton et al., 2014)."""
        outcomes = self._take_outcomes(codes_in(self.labels, labels).astype(int))
        rows, all_rows = outcomes[:, 1].sum(axis=1), outcomes[:, 1].sum()
        overall = (all_rows * _find_best_f1(outcomes.sum(axis=0)) + SPARE_ROWS) / (all_rows + SPARE_ROWS)
        own = OWN_SHARE * rows / (rows + SPARE_ROWS)
        return np.maximum((own * _find_best_f1(outcomes) + (1 - own) * overall) / 2, LEAST_CUTOFF)

    def estimate_f1(self, labels: Sequence[Label]) -> tuple[float, float] | None:
        """The micro and macro F1 of the rows that were left out, at the cut-offs. None with too few rows."""
        outcomes = self._take_outcomes(codes_in(self.labels, labels).astype(int))
        if outcomes.sum(axis=(1, 2)).max(initial=0) < FEWEST_ROWS - 1e-6 or not outcomes[:, 1].any():
            return None
        above = (np.arange(1, BINS + 1) - BINS * self.choose_cutoffs(labels)[:, None]).clip(0, 1)
        (wrong, right), rows = (outcomes * above[:, None]).sum(axis=2).T, outcomes[:, 1].sum(axis=1)
        sizes = right + wrong + rows
        return float(2 * right.sum() / sizes.sum()), float(np.mean(2 * right[rows > 0] / sizes[rows > 0]))


def _find_best_f1(outcomes: Floats) -> Floats:
    above = np.cumsum(outcomes[..., ::-1], axis=-1)
    wrong, right = above[..., 0, :], above[..., 1, :]
    return (2 * right / np.maximum(right + wrong + right[..., -1:], 1e-300)).max(axis=-1)
