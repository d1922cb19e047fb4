"""What a vector says for each tag against the rest: a linear discriminant and a cosine, as for one label a row.

Both are taken from the mean of all rows, towards the mean of the tag's. A row that is left out is taken from both.
"""

from __future__ import annotations

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.vectors import Vectors
from deciban.likelihoods.description import Description
from deciban.likelihoods.joint.discriminant import Points
from deciban.likelihoods.joint.vectors import VectorGaussian

#: What a fit is drawn towards, for the discriminant and the cosine.
GENERAL_WEIGHTS = np.array([0.3, 0.1])
#: A row is taken out of the scatter of at most so many of its classes.
MOST_CLASSES = 8


def _compare(points: Points, means: Points, p: Floats, q: Floats) -> tuple[Floats, Floats, Floats]:
    """x . x, x . d and d . d, where a row x has d = p x + q m for a tag's mean m."""
    xx, xm, mm = np.square(points).sum(axis=1, keepdims=True), points @ means.T, np.square(means).sum(axis=1)
    return xx, p * xx + q * xm, (p**2 * xx + 2 * p * q * xm + q**2 * mm).clip(0)


def _take_from_scatter(
    points: Points, means: Points, p: Floats, q: Floats, taken: Floats
) -> tuple[Floats, Floats]:
    """What x . d and d . d gain when a whitened row leaves the scatter of each of its classes: Woodbury's formula."""
    classes = np.argsort(-taken, axis=1)[:, : min(np.count_nonzero(taken, axis=1).max(), MOST_CLASSES)]
    offsets = points[:, None] - np.vstack([0 * means[:1], means])[classes]
    offsets *= np.sqrt(np.take_along_axis(taken, classes, axis=1))[:, :, None]
    leverages, turns = np.linalg.eigh(offsets @ offsets.mT)
    # Near copies are taken out as if they were equal, which may be too much.
    offsets = turns.mT @ offsets / np.sqrt((1 - leverages).clip(0.1))[:, :, None]
    along_point = offsets @ points[:, :, None]
    along = p[:, None] * along_point + q[:, None] * (offsets @ means.T)
    return (along_point * along).sum(axis=1), np.square(along).sum(axis=1)


def find_channels(own: VectorGaussian, cells: Vectors, left: Floats | None) -> Floats:
    """As [rows, tags, 2]. `left` is as for `Evidence`."""
    if cells.missing().all():
        return np.zeros((len(cells), own.classes - 1, 2))
    scatter, gaussian = own.scatter.for_classes(own.classes), own.gaussian
    points, means = cells.to_array() - scatter.means[0], scatter.means[1:] - scatter.means[0]
    left = np.zeros((1, own.classes)) if left is None else left
    rows = np.where(scatter.rows > left * (1 + 1e-6), scatter.rows - left, 0)
    away, is_left = left / np.where(rows > 0, rows, np.inf), rows[:, 1:] > 0
    p, q = (away[:, :1] - away[:, 1:]) * is_left, (1 + away[:, 1:]) * is_left

    white, white_means = gaussian.whiten(points), gaussian.whiten(means)
    _, xd, dd = _compare(white, white_means, p, q)
    if (taken := left * (1 + away) * (rows > 0) / own.unit).any():
        xd, dd = np.add((xd, dd), _take_from_scatter(white, white_means, p, q, taken))
    # The rest's mean lies the other way, and the nearer the more rows it has.
    rest = rows[:, 1:] / np.maximum(rows[:, :1] - rows[:, 1:], own.unit)
    trust = gaussian.find_trust(rows[:, 1:] / own.unit)
    discriminant = (
        gaussian.everyone * trust * (1 + rest) * ((1 + away[:, :1]) * xd - 0.5 * trust * (1 - rest) * dd)
    )
    xx, xd, dd = _compare(points, means, p, q)
    cosine = xd * np.sqrt(gaussian.freedom / (xx + gaussian.least) / (dd + gaussian.least))
    return np.stack([discriminant, cosine], axis=2) * own.find_say(cells)[:, None, None]


def describe(own: VectorGaussian, weights: Floats) -> Description:
    """`find_channels` with no row left out, times `weights` of [classes, 2], for an export."""
    scatter, gaussian = own.scatter.for_classes(own.classes), own.gaussian
    rows, means = scatter.rows, (scatter.means - scatter.means[0]) * (scatter.rows > 0)[:, None]
    white, rest = gaussian.whiten(means), rows / np.maximum(rows[0] - rows, own.unit)
    trust = gaussian.find_trust(rows / own.unit)
    scales = weights[:, 0] * gaussian.everyone * trust * (1 + rest)
    lengths = np.sqrt((np.square(means).sum(axis=1) + gaussian.least) / gaussian.freedom)
    return own.describe_term(
        "vector",
        centre=scatter.means[0],
        slopes=scales[:, None] * white @ gaussian.whiten(np.eye(scatter.width)).T,
        levels=-0.5 * scales * trust * (1 - rest) * np.square(white).sum(axis=1),
        directions=means * (weights[:, 1] / lengths)[:, None],
        least=gaussian.least,
    )
