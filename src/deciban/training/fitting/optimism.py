"""A row that is left out of the counts has still helped to fit the weights. Among few rows, that flatters it."""

from __future__ import annotations

import numpy as np

from deciban.scoring.quadratic import Quadratic
from deciban.scoring.weights import Layout
from deciban.training.fitting.newton import Problem

#: Among more rows than this, the flattery is worth under a point of accuracy, and is not worth the work.
MOST_ROWS = 500


def leave_out_of_weights(problem: Problem, loss: Quadratic, layout: Layout, rows: float) -> Problem:
    """The problem with each row's scores as weights fitted without it would give them. `loss` is of so many `rows`.

    One Newton step from the fitted weights is close enough (Rad and Maleki, 2020).
    """
    if rows > MOST_ROWS:
        return problem
    free = np.flatnonzero(~layout.bounded | (loss.point > 0))
    has_bias = problem.candidates[:, :, None] == free[free >= layout.width] - layout.width
    slopes = np.concatenate(
        [problem.channels[:, :, free[free < layout.width]], has_bias], axis=2, dtype=float
    )
    curvature = (loss.curvature + np.diag(layout.firmness))[np.ix_(free, free)]
    # How far a row moves its own scores, for each unit of its loss's gradient in them.
    moves = np.linalg.solve(curvature, slopes.reshape(-1, len(free)).T).T.reshape(slopes.shape)
    # A row that stands for many examples leaves out only one.
    reach = problem.row_weights.clip(max=1)[:, None, None] * (moves @ slopes.transpose(0, 2, 1))
    scores, identity = problem.score(loss.point), np.eye(problem.candidates.shape[1])
    chances = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))[:, :, None]
    bends = chances * (identity - chances.transpose(0, 2, 1))
    shifts = reach @ np.linalg.solve(identity - bends @ reach, chances - identity[:, :1])
    return problem._replace(offsets=problem.offsets + shifts[:, :, 0])
