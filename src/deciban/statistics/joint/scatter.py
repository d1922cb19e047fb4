"""What a Gaussian with one covariance for all classes needs of some vectors: their means, and their scatter.

These are floats, so adding and subtracting hold to rounding and not exactly. The scatter is taken about each
class's own mean, so that a large offset costs no digits.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from deciban.data.arrays import Codes, Floats, Mask
from deciban.data.vectors import WIDEST, Vectors
from deciban.statistics.base import Arrays, register
from deciban.statistics.clock import Scale
from deciban.statistics.counts import Labelled
from deciban.statistics.table import ShortfallError

#: So many vectors are summed at a time.
_RUN = 2048
#: A class's weight that falls by this factor is rounding, and its rows are gone.
_ROUNDING = 1e-9
#: How far below zero a subtraction may take the scatter in some direction, as a share of its size before.
_SLACK = 1e-4


@register("scatter")
@dataclass(frozen=True, eq=False)
class PooledScatter:
    #: Each class's weight, and its mean as [classes, width].
    rows: Floats = field(default_factory=lambda: np.zeros(0))
    means: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    #: The sum over the rows of weight x (vector - its class's mean) x the same, as [width, width].
    scatter: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    #: The weight of the classes that were dropped. Their part of the scatter cannot be told, and stays.
    dropped: float = 0.0
    #: How much has been taken from the scatter's diagonal. Its rounding stays behind.
    removed: float = 0.0

    @staticmethod
    def of(cells: Vectors, rows: Labelled, precision: Any = np.float64) -> PooledScatter:
        """Each run of rows is summed in `precision`. Single is twice as quick, and loses nothing of an encoder's."""
        order = rows.by_class()
        order, total = order[~cells.missing()[order]], PooledScatter()
        for start in range(0, len(order), _RUN):
            run = order[start : start + _RUN]
            total = total.plus(
                _summarise(cells.take(run).to_array().astype(precision, copy=False), rows.take(run))
            )
        return total

    @property
    def width(self) -> int:
        return len(self.scatter)

    def for_classes(self, classes: int) -> PooledScatter:
        """With a place for at least so many classes."""
        if (more := classes - len(self.rows)) <= 0:
            return self
        means = np.vstack([self.means, np.zeros((more, self.width))])
        return replace(self, rows=np.append(self.rows, np.zeros(more)), means=means)

    def plus(self, other: PooledScatter) -> PooledScatter:
        """By the formula of Chan, Golub and LeVeque."""
        if not (self.width and other.width):
            return self if self.width else other
        ours, theirs = self.for_classes(len(other.rows)), other.for_classes(len(self.rows))
        rows, apart = ours.rows + theirs.rows, theirs.means - ours.means
        share = theirs.rows / np.where(rows > 0, rows, 1)
        scatter = _sum_products(apart, ours.rows * share)
        scatter += ours.scatter
        scatter += theirs.scatter
        means = ours.means + share[:, None] * apart
        return PooledScatter(
            rows, means, scatter, ours.dropped + theirs.dropped, ours.removed + theirs.removed
        )

    def minus(self, other: PooledScatter) -> PooledScatter:
        """The column's other counts say whether its classes have so many rows."""
        if not (self.width and other.width):
            return self
        ours, theirs = self.for_classes(len(other.rows)), other.for_classes(len(self.rows))
        rows, apart = ours.rows - theirs.rows, theirs.means - ours.means
        stays = rows > _ROUNDING * ours.rows
        ratio = stays * theirs.rows / np.where(stays, rows, 1)
        scatter = ours.scatter - theirs.scatter - _sum_products(apart, ours.rows * ratio)
        # Rows that were learnt leave no negative variance, and the last of a class have its mean.
        sizes = ours.scatter.diagonal() + 1e-6 * ours.rows @ ours.means**2
        slack = _SLACK * (sizes + 1e-6 * sizes.mean() + self.removed) + 1e-300
        if not _is_positive(scatter + np.diag(slack)) or ((ours.rows * ~stays) @ apart**2 > slack).any():
            raise ShortfallError
        if not stays.any():
            return PooledScatter()
        means = (ours.means - ratio[:, None] * apart) * stays[:, None]
        removed = self.removed + max(float((ours.scatter.diagonal() - scatter.diagonal()).max()), 0)
        return PooledScatter(rows * stays, means, scatter, self.dropped, removed)

    def scaled(self, by: Scale) -> PooledScatter:
        """As with counts, no halving takes a class's weight below 1."""
        rows = np.maximum(self.rows / by.divisor, (self.rows > 0) * by.is_halving)
        dropped, removed = self.dropped / by.divisor, self.removed / by.divisor
        return PooledScatter(rows, self.means, self.scatter / by.divisor, dropped, removed)

    def reclassed(self, codes: Codes) -> PooledScatter:
        own = self.for_classes(len(codes))
        is_kept = (codes >= 0) & (own.rows[: len(codes)] > 0)
        if not len(kept := np.flatnonzero(is_kept)):
            return PooledScatter()
        # Classes that meet add the scatter of their means.
        kept = kept[np.argsort(codes[kept], kind="stable")]
        met = _summarise(own.means[kept], Labelled(codes[kept], own.rows[kept], int(codes.max()) + 1))
        dropped = own.dropped + float(np.delete(own.rows, kept).sum())
        return PooledScatter(met.rows, met.means, met.scatter + own.scatter, dropped, own.removed)

    def to_arrays(self) -> Arrays:
        triangle, facts = self.scatter[_mark_triangle(self.width)], np.array([self.dropped, self.removed])
        return {"rows": self.rows, "means": self.means, "scatter": triangle, "facts": facts}

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: int) -> PooledScatter:
        rows, means, triangle, facts = parts = [
            arrays[name] for name in ("rows", "means", "scatter", "facts")
        ]
        width = means.shape[1]
        shapes = [(len(rows),), (len(rows), width), (width * (width + 1) // 2,), (2,)]
        if not (
            [part.shape for part in parts] == shapes
            and all(part.dtype == np.float64 and np.isfinite(part).all() for part in parts)
            and width <= WIDEST
            and min(rows.min(initial=0), facts.min()) >= 0
            and not rows[classes:].any()
            and rows.any() == bool(width)
        ):
            raise ValueError("an impossible scatter of vectors")
        scatter = np.empty((width, width))
        scatter[_mark_triangle(width)] = scatter.T[_mark_triangle(width)] = triangle
        return cls(rows[:classes], means[:classes], scatter, *facts.tolist())


def _summarise(values: Any, rows: Labelled) -> PooledScatter:
    """For rows in order of class. `values` is overwritten."""
    weights = np.ones(len(values)) if rows.weights is None else rows.weights
    means = np.zeros((rows.classes, values.shape[1]))
    starts = np.flatnonzero(np.diff(rows.codes, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(values)], strict=True):
        own = slice(start, stop)
        means[rows.codes[start]] = mean = (weights[own] / weights[own].sum()).astype(values.dtype) @ values[
            own
        ]
        values[own] -= mean
    heaviest = weights.max()
    if rows.weights is not None:
        values *= np.sqrt(weights / heaviest)[:, None]
    scatter = np.multiply(values.T @ values, heaviest, dtype=np.float64)
    return PooledScatter(np.bincount(rows.codes, weights, rows.classes).astype(np.float64), means, scatter)


def _sum_products(vectors: Floats, weights: Floats) -> Floats:
    """The sum of weight x vector x vector, exactly symmetric."""
    scaled = vectors[weights > 0] * np.sqrt(weights[weights > 0])[:, None]
    return scaled.T @ scaled


def _is_positive(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


@cache
def _mark_triangle(width: int) -> Mask:
    return np.tri(width, dtype=bool)
