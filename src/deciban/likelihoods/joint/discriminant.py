"""The places of a vector together, as one Gaussian in each class, all with the same covariance. Two channels:

    discriminant   minus half the squared distance from the class's mean, under that covariance
    cosine         the cosine between the vector and the class's mean, both taken from the centre of all rows

The cosine needs few rows, and the discriminant makes more of many. Both are linear in the vector, once its distance
from the centre is known, so a score splits exactly among any parts that add up to the vector.
"""

from __future__ import annotations

import math

import numpy as np

from deciban.data.arrays import Floats
from deciban.statistics.scatter import PooledScatter

P = dict(k=1.0, diag=1, bias=1.0, trail=0, cs=1.0, w0=0.1, w1=0.5, ds=0, rel=0, mu=0)
#: Among n independent places a chance cosine is about 1 / sqrt(n). Long vectors act as if they had at most so many.
MOST_FREEDOM = 400
_TINY = 1e-300


class Discriminant:
    """Row weights are taken in `unit`s. Every `points` is some vectors less the `centre`, as [rows, width]."""

    def __init__(self, statistic: PooledScatter, classes: int, unit: float) -> None:
        statistic, width = statistic.for_classes(classes), statistic.width
        self._unit, self._rows = unit, statistic.rows / unit
        self._everyone, shares = self._rows.sum() + statistic.dropped / unit, self._rows / self._rows.sum()
        self.centre: Floats = shares @ statistic.means
        self._means = (statistic.means - self.centre) * (self._rows > 0)[:, None]
        self._lengths = np.einsum("ij,ij->i", self._means, self._means)
        self._cosine_scale = math.sqrt(min(width, MOST_FREEDOM))

        # The scatter gets as many more rows as there are places. In those, no place depends on another.
        scatter = statistic.scatter / unit
        variances = scatter.diagonal().clip(0) / self._everyone + shares @ self._means**2
        # A place that varies by no more than rounding does must not be magnified.
        variances += 1e-12 * (variances.mean() + self.centre**2) + 1e-100
        self._extra = width * variances * P["k"]
        scatter[np.diag_indices(width)] += self._extra
        self._whitener = _invert_root(scatter, self._extra)
        self._white_means = self._means @ self._whitener
        self._directions = self._white_means @ self._whitener.T
        self._squares = np.einsum("ij,ij->i", self._white_means, self._white_means)
        #: Each class's mean is drawn to the centre by so many rows: their noise over the classes' differences.
        self._pull = P["bias"] * width / max((self._everyone + width) * shares @ self._squares, 1e-100) + 1e-9

    def _trust(self, rows: Floats) -> Floats:
        return rows / (rows + self._pull)

    def _find_cosine_scales(self, points: Floats) -> Floats:
        return self._cosine_scale / np.sqrt(np.einsum("ij,ij->i", points, points) + _TINY)

    def find_line(self, point, weights): ...

    def score(self, x, held=None):
        points = x - self.centre
        if held is None:
            trust = self._trust(self._rows)
            d = self._everyone * trust * (points @ self._directions.T - 0.5 * trust * self._squares)
            c = (
                points
                @ self._means.T
                / np.sqrt(self._lengths + _TINY)
                * self._find_cosine_scales(points)[:, None]
            )
        else:
            d, c = self._leave_out(points, held)
        if P["rel"]:
            c = c * (self._rows @ self._trust(self._rows) / self._rows.sum()) ** P["rel"]
        return d, c

    def _leave_out(self, points, held):
        own, copies = (np.arange(len(points)), held.codes), held.copies / self._unit
        rows = np.tile(self._rows, (len(points), 1))
        rows[own] = left = np.maximum(rows[own] - copies, 1e-3 * copies)
        # Without the row x, its class's mean m is m + away (m - x).
        away = copies / left
        of_mean, of_point = np.ones_like(rows), np.zeros_like(rows)
        of_mean[own], of_point[own] = 1 + away, -away

        white = points @ self._whitener
        xx, xm = np.einsum("ij,ij->i", white, white)[:, None], white @ self._white_means.T
        trust = self._trust(rows)
        p, s = 1 - trust * of_point, trust * of_mean
        squares = p**2 * xx - 2 * p * s * xm + s**2 * self._squares
        inner = p * (xx - xm[own][:, None]) - s * (xm - (self._white_means @ self._white_means.T)[held.codes])
        taken, offsets = copies * (1 + away), points - self._means[held.codes]
        kept = 1 - taken * (xx[:, 0] - 2 * xm[own] + self._squares[held.codes])
        kept = np.maximum(kept, 1 / (1 + taken * (offsets**2 @ (1 / self._extra))))
        d = (
            -0.5
            * np.maximum(self._everyone - copies, 0)[:, None]
            * (squares + inner**2 * (taken / kept)[:, None])
        )
        d -= d.max(1, keepdims=True)

        xx, xm = np.einsum("ij,ij->i", points, points)[:, None], points @ self._means.T
        of_point += (copies / np.maximum(self._rows.sum() - copies, 1e-3 * copies))[:, None]
        lengths = of_mean**2 * self._lengths + 2 * of_mean * of_point * xm + of_point**2 * xx
        c = (of_mean * xm + of_point * xx) / np.sqrt(np.maximum(xx * lengths, _TINY))
        return d, c * self._cosine_scale


def _invert_root(matrix: Floats, least: Floats) -> Floats:
    """R such that R R' is the inverse of a matrix that is at least diag(`least`), but for rounding."""
    from scipy.linalg import lapack

    lower, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        # Forgetting a far outlier has left its rounding behind.
        spreads, turns = np.linalg.eigh(matrix / np.sqrt(np.outer(least, least)))
        return turns / np.sqrt(np.outer(least, spreads.clip(1)))
    return lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T
