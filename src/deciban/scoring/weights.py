"""The default mode's fitted numbers, with what is needed to keep them fresh without any training row."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask, Positions
from deciban.likelihoods.base import JOINT, Block, Likelihood
from deciban.scoring.familiarity import Reference
from deciban.scoring.quadratic import Quadratic
from deciban.statistics.intervals import wilson
from deciban.statistics.sketch import Sketch

#: With more classes than this, none has a bias.
MOST_BIASES = 256
#: The fit's cost is quadratic in the channels, so columns beyond this many channels share their weights.
MOST_CHANNELS = 1536
SHARED = "\0shared "
#: Vectors say much of what a text's words do. Beside them, the words' weights start at this share of their usual
#: values, and are expected to stray only so far: with few rows, a free fit of so many would drown the vectors.
WORDS_BESIDE_VECTORS, SPREAD_BESIDE_VECTORS = 0.6, 0.25
#: The most that a value's words weigh beside the value itself, until training rows show otherwise. At a half, the two
#: would speak about as loudly.
STAND_IN_SHARE = 0.35

#: With fewer rows than this, nothing is fitted and no accuracy is announced.
FEWEST_ROWS = 20
#: The influence of a row that seems to have been learnt because it was a mistake. Only its sign matters.
PICKED = -1.0


class Accuracy(NamedTuple):
    """Of so many training rows, each left out in turn, so many were classed rightly. Older rows count for less."""

    right: float = 0.0
    rows: float = 0.0
    #: `rows` times the share of the training rows that were copies or near copies of another.
    copied: float = 0.0

    @property
    def share(self) -> float | None:
        return self.right / self.rows if self.rows >= FEWEST_ROWS - 1e-6 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.share is None else wilson(min(self.right, self.rows), self.rows)

    @property
    def share_copied(self) -> float:
        return self.copied / self.rows if self.rows else 0.0

    def copied_by(self, share: float) -> Accuracy:
        return self._replace(copied=share * self.rows)

    def plus(self, other: Accuracy, times: float = 1.0) -> Accuracy:
        return Accuracy._make(ours + times * theirs for ours, theirs in zip(self, other, strict=True))


def limit_stand_in(own: Floats, replaced: Floats, curvature: Floats) -> Floats:
    """The weights of a channel that stands in for another, and so is as redundant as that one.

    Few training rows need a stand-in, or none. The curvature of their loss is how much they say about it.
    """
    return own - np.maximum(own - STAND_IN_SHARE * replaced, 0) / (1 + curvature)


class Layout:
    """Where each column's weights lie in one vector, which ends with the biases."""

    def __init__(self, likelihoods: Mapping[Block, Likelihood], classes: int) -> None:
        #: The size of each block that has weights of its own, and where those of each likelihood lie.
        self.blocks: dict[Block, int] = {}
        self.places: dict[Block, slice] = {}
        offsets: dict[Block, int] = {}
        starts, earned, doubts = [np.empty(0)], [], list[float]()
        spreads, has_vectors = list[float](), any(each.reads_vectors for each in likelihoods.values())
        self.width = 0
        for own, likelihood in likelihoods.items():
            block, blocks = own, likelihood.blocks
            size = sum(blocks.values())
            if self.width + size > MOST_CHANNELS and own[0] != JOINT:
                block = (f"{SHARED}{len(self.places) % max(64 // size, 1)}", block[1])
                blocks = {block: size}
            if block not in offsets:
                self.blocks.update(blocks)
                offsets[block] = self.width
                self.width += size
                yields = has_vectors and likelihood.kind == "text" and not likelihood.reads_vectors
                starts.append(likelihood.first_weights(True) * (WORDS_BESIDE_VECTORS if yields else 1))
                spreads += np.full(size, SPREAD_BESIDE_VECTORS if yields else likelihood.spreads).tolist()
                earned += [likelihood.earns_weight] * size
                doubts += [likelihood.doubt] * size
            self.places[own] = slice(offsets[block], offsets[block] + size)
        self.biases = classes if classes <= MOST_BIASES else 0
        self.start: Floats = np.concatenate([*starts, np.zeros(self.biases)])
        #: What a fit is drawn towards. A weight that is drawn below zero stays at zero until the rows outweigh that.
        self.centre: Floats = self.start - np.array(doubts + [0.0] * self.biases)
        #: How firmly each weight is drawn there.
        self.firmness: Floats = np.array(spreads + [1.0] * self.biases) ** -2
        self.bounded: Mask = np.arange(len(self.start)) < self.width
        #: The weights that are zero until some training row has shown their channel.
        self.earned: Mask = np.array(earned + [False] * self.biases, bool)


@dataclass(frozen=True, eq=False)
class Weights:
    blocks: Mapping[Block, int] = field(default_factory=dict)
    #: The weights of the blocks, and then the biases, and the gradient of the rows' loss there.
    point: Floats = field(default_factory=lambda: np.empty(0))
    gradient: Floats = field(default_factory=lambda: np.empty(0))
    #: The upper triangle of the loss's curvature, among the weights where that is not zero: the `curved` ones.
    triangle: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    curved: Positions = field(default_factory=lambda: np.empty(0, np.int64))
    #: How many rows' worth of each class the loss stands for. Nothing has been fitted while that is none.
    mass: Floats = field(default_factory=lambda: np.empty(0))
    #: The part of that which came since the last new class, and so was weighed against every class.
    balance: Floats = field(default_factory=lambda: np.empty(0))
    #: The log odds that the latest rows were picked for being mistakes.
    suspicion: float = 0.0
    sketch: Sketch = field(default_factory=Sketch)
    #: For each cell of the sketch, that row's weight in the loss, or `PICKED`.
    influence: Floats = field(default_factory=lambda: np.empty(0))
    #: How many times a typical row stands, other than by chance.
    copies: float = 1.0
    #: Each column's smoothing, and the number of its cells when that was chosen.
    smoothing: Mapping[Block, tuple[float, Mapping[str, Any]]] = field(default_factory=dict)

    accuracy: Accuracy = field(default_factory=Accuracy)
    reference: Reference = field(default_factory=Reference)

    @cached_property
    def fitted(self) -> bool:
        return bool(self.mass.any())

    def _sources(self, layout: Layout) -> tuple[Positions, Positions]:
        """Places in the layout, and the places here that hold the same weights."""
        starts = dict(zip(self.blocks, np.cumsum([0, *self.blocks.values()]).tolist(), strict=False))
        width = sum(self.blocks.values())
        sources: list[int] = []
        for block, size in layout.blocks.items():
            sources += (
                range(starts[block], starts[block] + size) if self.blocks.get(block) == size else [-1] * size
            )
        biases = np.arange(width, width + layout.biases)
        found = np.concatenate([np.array(sources, np.int64), np.where(biases < len(self.point), biases, -1)])
        return np.flatnonzero(found >= 0), found[found >= 0]

    def values(self, layout: Layout) -> Floats:
        there, here = self._sources(layout)
        point = layout.start.copy()
        point[there] = self.point[here]
        return point

    def curvatures(self, layout: Layout) -> Floats:
        """The loss's curvature along each weight."""
        own, found = np.zeros(len(self.point)), np.zeros(len(layout.start))
        lengths = np.arange(len(self.curved), 0, -1)
        own[self.curved] = self.triangle[np.cumsum(lengths) - lengths]
        there, here = self._sources(layout)
        found[there] = own[here]
        return found

    def _curvature(self) -> Floats:
        upper = np.zeros((len(self.curved), len(self.curved)))
        upper[np.triu_indices(len(upper))] = self.triangle
        curvature = np.zeros((len(self.point), len(self.point)))
        curvature[np.ix_(self.curved, self.curved)] = upper + np.triu(upper, 1).T
        return curvature

    def loss(self, layout: Layout) -> Quadratic:
        there, here = self._sources(layout)
        loss = Quadratic.flat(self.values(layout))
        loss.gradient[there] = self.gradient[here]
        loss.curvature[np.ix_(there, there)] = self._curvature()[np.ix_(here, here)]
        return loss

    def with_loss(self, blocks: Mapping[Block, int], loss: Quadratic) -> Weights:
        curved = np.flatnonzero(loss.curvature.diagonal() > 0)
        triangle = loss.curvature[np.ix_(curved, curved)][np.triu_indices(len(curved))].astype(np.float32)
        return replace(
            self, blocks=blocks, point=loss.point, gradient=loss.gradient, triangle=triangle, curved=curved
        )

    def within(self, columns: Collection[str]) -> Weights:
        """Without a trace of any other column."""
        columns = {*columns, JOINT} if columns else ()
        kept = {
            block: size
            for block, size in self.blocks.items()
            if block[0] in columns or block[0].startswith(SHARED)
        }
        smoothing = {block: chosen for block, chosen in self.smoothing.items() if block[0] in columns}
        if len(kept) == len(self.blocks):
            return self if len(smoothing) == len(self.smoothing) else replace(self, smoothing=smoothing)
        places = np.ones(len(self.point), bool)
        places[: sum(self.blocks.values())] = np.repeat(
            [b in kept for b in self.blocks], list(self.blocks.values())
        )
        loss = Quadratic(self.point[places], self.gradient[places], self._curvature()[np.ix_(places, places)])
        return replace(self, smoothing=smoothing).with_loss(kept, loss)

    def mass_for(self, classes: int) -> Floats:
        return np.append(self.mass, np.zeros(classes - len(self.mass)))

    def balance_for(self, classes: int) -> Floats:
        return np.append(self.balance, np.zeros(classes - len(self.balance)))

    def influence_in(self, sketch: Sketch, codes: Codes | None = None) -> Floats:
        """This influence for the cells of another sketch, in which class c is codes[c]."""
        ours = self.sketch.table
        at = sketch.table.find(ours.keys, ours.classes if codes is None else codes[ours.classes].clip(0))
        kept = at >= 0 if codes is None else (at >= 0) & (codes[ours.classes] >= 0)
        return np.bincount(at[kept], self.influence[kept], len(sketch.table)).astype(np.float64)

    def without(self, rows: Sketch) -> Weights:
        """With no hash of these rows. The loss stays as it is."""
        sketch = self.sketch.minus(rows)
        reference = self.reference.take(np.isin(self.reference.hashes, sketch.table.keys))
        return replace(self, sketch=sketch, influence=self.influence_in(sketch), reference=reference)

    def reclassed(self, codes: Codes, classes: int) -> Weights:
        """Class c becomes codes[c], or is dropped if that is -1. Classes that meet average their biases."""
        if len(codes) == classes and (codes == np.arange(classes)).all():
            return self
        sketch, kept, mass = self.sketch.reclassed(codes), codes >= 0, self.mass_for(len(codes))
        moved = replace(
            self,
            sketch=sketch,
            reference=self.reference.take(np.isin(self.reference.hashes, sketch.table.keys)),
            influence=self.influence_in(sketch, codes),
            mass=np.bincount(codes[kept], mass[kept], classes).astype(np.float64),
            balance=np.bincount(codes[kept], self.balance_for(len(codes))[kept], classes).astype(np.float64),
        )
        width = sum(self.blocks.values())
        old = np.flatnonzero(kept[: len(self.point) - width] & (classes <= MOST_BIASES))
        spread = np.zeros((len(self.point), width + (classes if classes <= MOST_BIASES else 0)))
        spread[np.arange(width), np.arange(width)] = spread[width + old, width + codes[old]] = 1
        point = self.point @ spread / np.maximum(spread.sum(axis=0), 1)
        return moved.with_loss(
            self.blocks, Quadratic(point, self.gradient @ spread, spread.T @ self._curvature() @ spread)
        )
