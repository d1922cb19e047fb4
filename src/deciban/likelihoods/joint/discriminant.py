"""The places of a vector together, as one Gaussian in each class, all with the same covariance. Two channels:

    discriminant   minus half the squared distance from the class's mean, under that covariance
    cosine         the cosine between the vector and the class's mean, both taken from the centre of all rows

The cosine needs few rows, and the discriminant makes more of many. Both are linear in the vector, once its distance
from the centre is known, so a score splits exactly among any parts that add up to the vector.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats
from deciban.data.vectors import Vectors
from deciban.likelihoods.base import Held
from deciban.likelihoods.description import Description
from deciban.statistics.joint.scatter import PooledScatter

DISCRIMINANT, COSINE = range(2)
#: Among n independent places a chance cosine is about 1 / sqrt(n). Long vectors act as if they had at most so many.
MOST_FREEDOM = 400
#: In single or in double precision.
Points = NDArray[np.floating[Any]]


def _square(points: Points) -> Floats:
    return np.einsum("ij,ij->i", points, points).astype(np.float64)


def _multiply(points: Points, matrix: Floats) -> Points:
    return points @ matrix.astype(points.dtype, copy=False)


class _Left(NamedTuple):
    """Each row's class without that row. The class's mean m moves to m + `away` (m - x)."""

    copies: Floats
    rows: Floats
    away: Floats


class Discriminant:
    """Row weights are taken in `unit`s. `points` are vectors less the centre of all rows, as [rows, width]."""

    def __init__(self, statistic: PooledScatter, classes: int, unit: float) -> None:
        self._statistic = statistic = statistic.for_classes(classes)
        self._unit, self._rows = unit, statistic.rows / unit
        self._shares = self._rows / self._rows.sum()
        self.everyone = self._rows.sum() + statistic.dropped / unit
        self.centre: Floats = self._shares @ statistic.means
        self._means = (statistic.means - self.centre) * (self._rows > 0)[:, None]
        self._lengths = _square(self._means)
        within = statistic.scatter.diagonal().clip(0) / unit / self.everyone
        variances = within + self._shares @ self._means**2
        # What varies by no more than rounding does must not be magnified.
        self._variances = variances + 1e-12 * variances.mean() + 1e-20 * self.centre**2 + 1e-60
        self.least = 1e-6 * self._variances.sum()
        self.freedom = min(statistic.width, MOST_FREEDOM)

        # The scatter gets as many more rows as there are places. In those, no place depends on another.
        scatter, self._extra = statistic.scatter / unit, statistic.width * self._variances
        scatter[np.diag_indices(statistic.width)] += self._extra
        self._whitener = _invert_root(scatter, self._extra)
        self._white_means = self._means @ self._whitener
        self._squares = _square(self._white_means)
        differences = (self.everyone + statistic.width) * self._shares @ self._squares
        # Each mean is drawn to the centre by so many rows: the noise of one, over how much the classes differ.
        self._pull = statistic.width / max(differences, 1e-30)

    def find_trust(self, rows: Floats) -> Floats:
        """The share of its distance from the centre that the mean of so many rows keeps."""
        return rows / (rows + self._pull)

    def centre_points(self, cells: Vectors, precision: Any = np.float64) -> Points:
        points = cells.to_array().astype(precision, copy=False)
        points -= self.centre.astype(precision)
        return points

    def whiten(self, points: Points) -> Points:
        """Turned and scaled, so that the scatter of all rows is the identity."""
        return _multiply(points, self._whitener)

    @cached_property
    def _lines(self) -> tuple[Floats, Floats, Floats]:
        """The discriminant's slopes and offsets, and the slopes of the cosine for a point of length 1."""
        trust = self.find_trust(self._rows)
        slopes = (self.everyone * trust)[:, None] * self._white_means @ self._whitener.T
        directions = self._means * np.sqrt(self.freedom / (self._lengths + self.least))[:, None]
        return slopes, -0.5 * self.everyone * trust**2 * self._squares, directions

    def score(self, points: Points, weights: Floats) -> Floats:
        """The weighted sum of the channels, as [rows, classes]."""
        slopes, offsets, directions = self._lines
        cosines = points @ directions.T / np.sqrt(_square(points) + self.least)[:, None]
        return weights[DISCRIMINANT] * (points @ slopes.T + offsets) + weights[COSINE] * cosines

    def split(self, point: Floats, parts: Points, weights: Floats) -> tuple[Floats, Floats]:
        """A point's scores as terms for `parts` that add up to it, [parts, classes], and each class's offset."""
        slopes, offsets, directions = self._lines
        length = math.sqrt(point @ point + self.least)
        line = weights[DISCRIMINANT] * slopes + weights[COSINE] / length * directions
        return parts @ line.T, weights[DISCRIMINANT] * offsets

    def describe(self, weights: Floats) -> Description:
        """`score` and `measure_surprise`, for an export."""
        slopes, offsets, directions = self._lines
        return {
            "centre": self.centre,
            "slopes": weights[DISCRIMINANT] * slopes,
            "levels": weights[DISCRIMINANT] * offsets,
            "directions": weights[COSINE] * directions,
            "least": self.least,
            "means": self._means,
            "spreads": (1 + 1 / np.maximum(self._rows, 1)) * self._variances.sum(),
            "freedom": self.freedom,
        }

    def _leave(self, held: Held) -> _Left:
        copies, had = held.copies / self._unit, self._rows[held.codes]
        rows = np.where(had > copies * (1 + 1e-6), had - copies, 0)
        return _Left(copies, rows, np.divide(copies, rows, out=np.zeros(len(rows)), where=rows > 0))

    def find_distances_held_out(self, points: Points, held: Held, classes: Codes) -> Floats:
        """The discriminant for each row's `classes`, by the formula of Sherman and Morrison.

        Without a row x of weight w, the scatter is less by w (1 + away) e e', where e is x less its class's mean.
        """
        left, white, rows = self._leave(held), self.whiten(points), np.arange(len(points))
        xx, products = _square(white), _multiply(white, self._white_means.T).astype(np.float64)
        xm, x_own = products[rows[:, None], classes], products[rows, held.codes]
        mm, trust = self._squares[classes], self.find_trust(self._rows)[classes]
        m_own = _multiply(self._white_means, self._white_means.T)[held.codes[:, None], classes]
        # The row less the mean that a class is judged by is p x - q m.
        is_own, trust_left = classes == held.codes[:, None], self.find_trust(left.rows)
        p = np.where(is_own, (1 + trust_left * left.away)[:, None], 1)
        q = np.where(is_own, (trust_left * (1 + left.away))[:, None], trust)
        squares = p**2 * xx[:, None] - 2 * p * q * xm + q**2 * mm
        along = p * (xx - x_own)[:, None] - q * (xm - m_own)

        taken = left.copies * (1 + left.away) * (left.rows > 0)
        kept = 1 - taken * (xx - 2 * x_own + self._squares[held.codes])
        # Near copies are taken out as if they were equal, which may be too much. The extra rows always remain.
        doubtful = np.flatnonzero((left.copies > 1) | (kept < 1e-3))
        reach = (points[doubtful] - self._means[held.codes[doubtful]]) ** 2 @ (1 / self._extra)
        kept[doubtful] = np.maximum(kept[doubtful], 1 / (1 + taken[doubtful] * reach))
        squares += along**2 * (taken / kept)[:, None]
        return -0.5 * (self.everyone - left.copies).clip(0)[:, None] * (squares - xx[:, None])

    def find_cosines(self, points: Points, held: Held | None, classes: Codes | None = None) -> Floats:
        """The cosine channel for each row's `classes`, or for all. A row that is left out moves the centre too."""
        xx, xm = _square(points)[:, None], _multiply(points, self._means.T).astype(np.float64)
        mm, rows = self._lengths, self._rows
        if classes is not None:
            xm, mm, rows = np.take_along_axis(xm, classes, axis=1), mm[classes], rows[classes]
        if held is not None:
            left = self._leave(held)
            shift = left.copies / np.maximum(self._rows.sum() - left.copies, 1e-3 * left.copies)
            is_own = (np.arange(len(rows)) if classes is None else classes) == held.codes[:, None]
            # Each mean becomes p x + q m, or the centre if its class has no row left.
            away, is_left = is_own * left.away[:, None], np.where(is_own, left.rows[:, None], rows) > 0
            p, q = (shift[:, None] - away) * is_left, (1 + away) * is_left
            xm, mm = p * xx + q * xm, (p**2 * xx + 2 * p * q * xm + q**2 * mm).clip(0)
        return xm * np.sqrt(self.freedom / (xx + self.least) / (mm + self.least))

    def measure_surprise(self, points: Points, best: Codes, held: Held | None) -> Floats:
        """By about how many standard deviations each row is farther from its best class than a typical row is."""
        squares, rows = _square(points - self._means[best].astype(points.dtype)), self._rows[best]
        if held is not None:
            left, is_own = self._leave(held), best == held.codes
            squares, rows = squares * (1 + is_own * left.away) ** 2, np.where(is_own, left.rows, rows)
        # The mean of few rows is itself off, by 1 / rows of their variance.
        squares /= (1 + 1 / np.maximum(rows, 1)) * self._variances.sum()
        return (np.sqrt(squares) - 1) * math.sqrt(2 * self.freedom)


def _invert_root(matrix: Floats, least: Floats) -> Floats:
    """R such that R R' is the inverse of a matrix that is at least diag(`least`), but for rounding."""
    from scipy.linalg import lapack

    lower, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        # Forgetting a far outlier has left its rounding behind.
        spreads, turns = np.linalg.eigh(matrix / np.sqrt(np.outer(least, least)))
        return turns / np.sqrt(np.outer(least, spreads.clip(1)))
    return lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T
