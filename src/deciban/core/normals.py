"""A normal distribution for each class and column: how moments become one, and how it scores a row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deciban.core.moments import Floats, Moments, as_block, infinite, run
from deciban.kernels import normals as kernel

#: What is added to every variance, as a share of the variance of the whole column.
FLOOR = 1e-9
_TINY, _HUGE = np.finfo(float).tiny, np.finfo(float).max
#: The densities that make a thread worth starting.
_TASK = 1_000_000


def located(moments: Moments) -> tuple[Floats, Floats]:
    """Each class's mean and standard deviation. One with no value in a column gets the whole column's."""
    whole = moments.pooled
    own = (moments.weights > 0) & (whole.deviations > 0)
    if own.all():
        return moments.means, moments.deviations
    seen = whole.weights > 0
    return (
        np.where(own, moments.means, np.where(seen, whole.means, 0)),
        np.where(own, moments.deviations, np.where(seen, whole.deviations, 0)),
    )


def floored(moments: Moments, deviations: Floats) -> Floats:
    """`deviations` with each column's own floor, so that units don't matter. A constant column stays at 0.

    A class whose values are all equal may only be short of rows. With one row it gets the variance that
    classes have on average, and each further row divides that by ten.
    """
    spread = moments.pooled.deviations[0]
    varies = spread > 0
    # Variances as shares of the column's, which can't overflow.
    shares = np.square(deviations / np.where(varies, spread, 1))
    thin = (shares == 0) & varies
    if thin.any():
        weights = moments.weights
        usual = (weights * shares).sum(axis=0) / np.where(varies, moments.pooled.weights[0], 1)
        borrowed = np.where(usual > 0, usual, 1) * 10.0 ** (1 - np.clip(weights, 1, 100))
        shares = np.where(thin, borrowed, shares)
    shares += FLOOR
    with np.errstate(over="ignore"):
        return np.sqrt(shares, out=shares) * np.where(varies, spread, 0)


class Normals:
    """`means` and `deviations` are [classes, columns]. A deviation of 0 is taken as the least float."""

    def __init__(self, means: Floats, deviations: Floats) -> None:
        self.means = np.ascontiguousarray(means, np.float64)
        self.deviations = np.ascontiguousarray(np.minimum(np.maximum(deviations, _TINY), _HUGE), np.float64)
        self._inverses = 1 / self.deviations
        self._peaks = -0.5 * math.log(2 * math.pi) - np.log(self.deviations)
        self._peak_sums = self._peaks.sum(axis=1)

    def log_densities(
        self, values: NDArray[Any], threads: int = 1, names: Sequence[object] | None = None
    ) -> tuple[Floats, Floats]:
        """log p(row | class), without missing values, as own[rows, classes] + shared[rows].

        The shared part is 0, except for a row so far from every class that adding it would round away the
        differences between them.
        """
        block = as_block(values)
        rows, classes = len(block), len(self.means)
        own, shared = np.empty((rows, classes)), np.empty(rows)
        parts = max(1, min(threads, block.size * classes // _TASK))

        def score(part: int) -> None:
            span = slice(rows * part // parts, rows * (part + 1) // parts)
            column = kernel.score(
                block[span], self.means, self._inverses, self._peaks, self._peak_sums, own[span], shared[span]
            )
            if column >= 0:
                raise infinite(column if names is None else names[column])

        run(score, range(parts), parts)
        return own, shared
