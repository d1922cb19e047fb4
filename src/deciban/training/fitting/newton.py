"""Fits the weights: a small convex problem, solved by Newton's method with the channels' weights kept at or above 0.

    minimise   log loss of the rows  +  what earlier rows said  +  firmness |v - start|^2 / 2

where v is the channels' weights and then any biases, and earlier rows are remembered as a quadratic.
"""

from __future__ import annotations

import operator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deciban.data.arrays import Codes, Floats, Mask
from deciban.data.parallel import mapped
from deciban.kernels import loss as kernel
from deciban.scoring.quadratic import Quadratic

#: Rows are shared among threads in parts of so many channels.
PART, MOST_PARTS = 1 << 20, 4


class Problem(NamedTuple):
    """Each row's candidate classes, with its true class first."""

    #: [rows, candidates, channels]
    channels: NDArray[np.float32]
    candidates: Codes
    #: The part of each candidate's score that is not fitted.
    offsets: Floats
    row_weights: Floats

    def score(self, point: Floats) -> Floats:
        """The scores of the candidates under some weights and biases."""
        width = self.channels.shape[2]
        scores = self.channels @ point[:width].astype(np.float32) + self.offsets
        return scores + point[width:][self.candidates] if len(point) > width else scores


def expansion(problem: Problem, point: Floats, threads: int | None = 1) -> tuple[float, Quadratic]:
    """The rows' loss at `point`, and as a quadratic about it. The parts, and so the sums, ignore `threads`."""
    rows, parts = len(problem.channels), min(problem.channels.size // PART + 1, MOST_PARTS)
    spans = [slice(rows * at // parts, rows * (at + 1) // parts) for at in range(parts)]
    found = mapped(
        lambda span: kernel.expansion(*Problem._make(a[span] for a in problem), point), spans, threads
    )
    value, gradient, curvature = (reduce(operator.add, terms) for terms in zip(*found, strict=True))
    return value, Quadratic(point, gradient, curvature)


def lowest(loss: Quadratic, start: Floats, bounded: Mask, firmness: Floats | float = 1.0) -> Floats:
    """The minimum of the quadratic plus the pull to `start`, with v[bounded] >= 0, by block principal pivoting."""
    point = np.where(bounded, np.maximum(start, 0), start)
    live = np.flatnonzero((loss.curvature.diagonal() > 0) | (loss.gradient != 0))
    curvature = loss.curvature[np.ix_(live, live)]
    firmness = np.broadcast_to(firmness, len(start))[live]
    pull = curvature @ loss.point[live] - loss.gradient[live] + firmness * start[live]
    # The second term outweighs the rounding of a curvature that was summed in single precision.
    ridge = 1e-6 * curvature.diagonal()
    curvature[np.diag_indices(len(live))] += firmness + ridge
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


def fit(
    problem: Problem,
    earlier: Quadratic,
    start: Floats,
    bounded: Mask,
    threads: int | None,
    firmness: Floats | float = 1.0,
) -> Quadratic:
    """The loss of the rows and the earlier ones, as a quadratic about the best weights."""
    point = earlier.point
    if len(problem.channels) >= 4000:
        # Most of the way can be found on a few of the rows.
        some = Problem._make(np.ascontiguousarray(part[::6]) for part in problem)
        point = fit(
            some._replace(row_weights=6 * some.row_weights), earlier, start, bounded, threads, firmness
        ).point

    def penalty(point: Floats) -> float:
        return 0.5 * float(firmness * (point - start) @ (point - start))

    def total(point: Floats) -> tuple[float, Quadratic]:
        value, loss = expansion(problem, point, threads)
        return value + earlier.value(point) + penalty(point), loss.plus(earlier)

    value, loss = total(point)
    for _ in range(50):
        goal = lowest(loss, start, bounded, firmness)
        gain = penalty(loss.point) - penalty(goal) - loss.value(goal)
        if gain < 1e-3 + 1e-4 * problem.row_weights.sum():
            # This close, the quadratic is the loss. Rows added to earlier ones are still expanded about the
            # very result, so that forgetting them takes out exactly what they put in.
            return total(goal)[1] if earlier.curvature.any() else loss.at(goal)
        for halvings in range(30):
            lower, nearer = total(loss.point + (goal - loss.point) / 2**halvings)
            if lower < value:
                break
        else:
            break
        value, loss = lower, nearer
    return loss
