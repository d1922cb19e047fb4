"""Fits the weights: a small convex problem, solved by Newton's method with the channels' weights kept at or above 0.

    minimise   log loss of the rows  +  what earlier rows said  +  |v - start|^2 / 2

where v is the channels' weights and then any biases, and earlier rows are remembered as a quadratic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.core.table import Codes, Floats, Mask


class Problem(NamedTuple):
    """Each row's candidate classes, with its true class first."""

    #: [rows, candidates, channels]
    channels: NDArray[np.float32]
    candidates: Codes
    #: The part of each candidate's score that is not fitted.
    offsets: Floats
    row_weights: Floats


class Quadratic(NamedTuple):
    """A loss near `point`, by its gradient and curvature there."""

    point: Floats
    gradient: Floats
    curvature: Floats

    @staticmethod
    def flat(point: Floats) -> Quadratic:
        return Quadratic(point, np.zeros(len(point)), np.zeros((len(point), len(point))))

    def value(self, point: Floats) -> float:
        step = point - self.point
        return float(step @ (self.gradient + 0.5 * (self.curvature @ step)))

    def at(self, point: Floats) -> Quadratic:
        return Quadratic(point, self.gradient + self.curvature @ (point - self.point), self.curvature)

    def plus(self, other: Quadratic, times: float = 1.0) -> Quadratic:
        other = other.at(self.point)
        return Quadratic(
            self.point, self.gradient + times * other.gradient, self.curvature + times * other.curvature
        )

    def times(self, factor: float) -> Quadratic:
        return Quadratic(self.point, factor * self.gradient, factor * self.curvature)


def _loss(problem: Problem, point: Floats) -> tuple[float, Floats]:
    """The rows' log loss, and their probabilities as [candidates, rows]."""
    rows, candidates, width = problem.channels.shape
    products = problem.channels.reshape(-1, width) @ point[:width].astype(np.float32)
    scores = problem.offsets + products.reshape(rows, candidates)
    if len(point) > width:
        scores += point[width:][problem.candidates]
    scores = np.ascontiguousarray(scores.T)
    scores -= scores.max(axis=0)
    odds = np.exp(scores)
    totals = odds.sum(axis=0)
    return float(problem.row_weights @ (np.log(totals) - scores[0])), odds / totals


def _expansion(problem: Problem, point: Floats, probabilities: Floats) -> Quadratic:
    channels, width, biases = (
        problem.channels,
        problem.channels.shape[2],
        len(point) - problem.channels.shape[2],
    )
    errors = probabilities * problem.row_weights
    errors[0] -= problem.row_weights
    gradient = errors.T.astype(np.float32).ravel() @ channels.reshape(-1, width)
    if biases:
        gradient = np.append(gradient, np.bincount(problem.candidates.ravel(), errors.T.ravel(), biases))
    # The curvature is the covariance of each row's channels under its probabilities, to which the
    # unlikely candidates, and the rows with only one likely candidate, add next to nothing.
    doubtful = np.flatnonzero(probabilities.max(axis=0) < 0.9995)
    likely = probabilities.T[doubtful].astype(np.float32)
    row, candidate = np.nonzero(likely > 0.002)
    spread = np.zeros((len(row), len(point)), np.float32)
    means = np.einsum("rc,rcw->rw", likely, channels[doubtful])
    np.subtract(channels[doubtful[row], candidate], means[row], out=spread[:, :width])
    if biases:
        by_class = np.zeros((len(doubtful), biases), np.float32)
        np.put_along_axis(by_class, problem.candidates[doubtful], -likely, axis=1)
        spread[:, width:] = by_class[row]
        spread[np.arange(len(row)), width + problem.candidates[doubtful[row], candidate]] += 1
    spread *= np.sqrt(likely[row, candidate] * problem.row_weights[doubtful[row]], dtype=np.float32)[:, None]
    return Quadratic(point, gradient.astype(np.float64), (spread.T @ spread).astype(np.float64))


def expansion(problem: Problem, point: Floats) -> Quadratic:
    """The rows' loss as a quadratic about `point`."""
    return _expansion(problem, point, _loss(problem, point)[1])


def lowest(loss: Quadratic, start: Floats, bounded: Mask) -> Floats:
    """The minimum of the quadratic plus |v - start|^2 / 2 with v[bounded] >= 0, by block principal pivoting."""
    point = np.where(bounded, np.maximum(start, 0), start)
    live = np.flatnonzero((loss.curvature.diagonal() > 0) | (loss.gradient != 0))
    curvature = loss.curvature[np.ix_(live, live)]
    pull = curvature @ loss.point[live] - loss.gradient[live] + start[live]
    # The second term outweighs the rounding of a curvature that was summed in single precision.
    ridge = 1e-6 * curvature.diagonal()
    curvature[np.diag_indices(len(live))] += 1 + ridge
    pull += ridge * loss.point[live]
    bounded = bounded[live]
    free, fewest, patience = ~bounded | (loss.point[live] > 0), len(live) + 1, 3
    for _ in range(10 * len(live) + 1):
        values = np.zeros(len(live))
        values[free] = np.linalg.solve(curvature[np.ix_(free, free)], pull[free])
        wrong = np.flatnonzero(np.where(free, bounded & (values < -1e-12), curvature @ values - pull < -1e-9))
        if not len(wrong):
            break
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        free[wrong if patience >= 0 else wrong[-1]] ^= True
    point[live] = np.where(bounded, np.maximum(values, 0), values)
    return point


def fit(problem: Problem, earlier: Quadratic, start: Floats, bounded: Mask) -> Quadratic:
    """The loss of the rows and the earlier ones, as a quadratic about the best weights."""
    point = earlier.point
    if len(problem.channels) >= 4000:
        # Most of the way can be found on a few of the rows.
        some = Problem(*(np.ascontiguousarray(part[::6]) for part in problem))
        point = fit(some._replace(row_weights=6 * some.row_weights), earlier, start, bounded).point

    def total(point: Floats) -> tuple[float, Floats]:
        loss, probabilities = _loss(problem, point)
        return loss + earlier.value(point) + 0.5 * float((point - start) @ (point - start)), probabilities

    value, probabilities = total(point)
    for _ in range(50):
        loss = _expansion(problem, point, probabilities).plus(earlier)
        goal = lowest(loss, start, bounded)
        gain = 0.5 * float((point - start) @ (point - start) - (goal - start) @ (goal - start)) - loss.value(
            goal
        )
        if gain < 1e-3 + 2e-5 * problem.row_weights.sum():
            return loss.at(goal)
        for halvings in range(30):
            trial = point + (goal - point) / 2**halvings
            lower, probabilities = total(trial)
            if lower < value:
                break
        else:
            break
        point, value = trial, lower
    return loss
