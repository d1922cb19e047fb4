"""A class that comes late was never a rival to the earlier rows, and those rows are gone.

So nothing in the loss says how high it may score, and its own rows would only raise it. Fitted weights are no
guide either, as they were never tried on so small a class. The general weights suit classes of any size, so the
fit is asked to give the class's rows about the odds that those give them.
"""

from __future__ import annotations

import numpy as np

from deciban.data.arrays import Floats
from deciban.likelihoods.base import Likelihood
from deciban.scoring.quadratic import Quadratic
from deciban.scoring.scorer import Scorer
from deciban.scoring.weights import Layout
from deciban.training.fitting.newton import Problem

#: What it costs to miss a row's log odds by one, and to give a new class a bias of one.
FIRMNESS, BIAS_FIRMNESS = 0.5, 20.0
#: A small class has yet to meet most of its words, and each counts against it. To make up for that, one of n rows
#: gets HANDICAP x log(1 + GROWN / (n + 3)) among 10 classes of 15-word texts, and more among more or longer.
HANDICAP, GROWN = 1.75, 300
GUIDING_ROWS = 40
#: The rows for each class from which a class can be late at all, and in full.
YOUNG, MATURE = 6, 12


def find_lateness(mass: Floats, priors: Floats, rows: float) -> Floats:
    """From 1 for a class that the loss has never met, to 0 if it has half of its due share there.

    While the model's earlier `rows` are only a few for each class, all classes are small and none is late.
    """
    maturity = np.interp(rows / len(priors), (YOUNG, MATURE), (0, 1))
    return maturity * np.clip(1 - 2 * mass / mass.sum() / priors, 0, 1)


def _list_texts(scorer: Scorer) -> list[Likelihood]:
    return [each for each in scorer.main.values() if each.kind == "text" and "words" in each.smoothing]


def limit_rows(admitted: Floats, earlier: Floats, scorer: Scorer, late: Floats) -> Floats:
    """A late class's rows enter the loss only beside other classes' rows that have met it."""
    met, priors = earlier + admitted, scorer.tally.class_rows / scorer.tally.class_rows.sum()
    room = 2 * priors * met[late == 0].sum() - earlier
    return np.where(late > 0, np.clip(room, 0, admitted), admitted) if _list_texts(scorer) else admitted


def hold(loss: Quadratic, scorer: Scorer, layout: Layout, rows: Problem, late: Floats) -> Quadratic:
    """The loss, with what stands in for the earlier rows."""
    texts = _list_texts(scorer)
    shares = rows.row_weights * late[rows.candidates[:, 0]]
    if texts and shares.any():
        words, sizes = sum(each.smoothing["words"] for each in texts), scorer.tally.class_rows / texts[0].unit
        handicaps = (
            HANDICAP * (words / 15) ** 0.25 * (len(sizes) / 10) ** 0.125 * np.log1p(GROWN / (sizes + 3))
        )
        # However many rows come, they hold the odds no more firmly than real rivals soon can.
        shares = shares / (1 + sizes[rows.candidates[:, 0]] / GUIDING_ROWS)
        rows = Problem._make(part[shares > 0] for part in rows._replace(row_weights=shares))
        loss = loss.plus(_hold_odds(loss, layout, rows, handicaps))
    # A bias that nothing holds yet is held to the mean of all.
    contrasts = np.eye(layout.biases)[loss.curvature.diagonal()[layout.width :] == 0] - 1 / max(
        layout.biases, 1
    )
    loss.curvature[layout.width :, layout.width :] += (
        (1e-3 if texts else BIAS_FIRMNESS) * contrasts.T @ contrasts
    )
    return loss


def _hold_odds(loss: Quadratic, layout: Layout, rows: Problem, handicaps: Floats) -> Quadratic:
    width, start = layout.width, layout.start[: layout.width]
    # The general weights are first scaled to how much these texts say.
    pull = loss.curvature[:width, :width] @ start
    scale = np.clip(float(pull @ loss.point[:width]) / max(float(pull @ start), 1e-9), 0, 1)
    wanted = rows.offsets + scale * (rows.score(start) - rows.offsets + handicaps[rows.candidates])
    found = rows.score(loss.point)
    rivals = np.exp(found[:, 1:] - np.logaddexp.reduce(found[:, 1:], axis=1, keepdims=True))
    signs = np.column_stack([np.ones(len(found)), -rivals])
    slopes = np.zeros((len(found), len(loss.point)))
    slopes[:, :width] = np.einsum("rc,rcw->rw", signs, rows.channels)
    if layout.biases:
        np.put_along_axis(slopes[:, width:], rows.candidates, signs, axis=1)
    weighted = FIRMNESS * rows.row_weights * slopes.T
    return Quadratic(loss.point, weighted @ (_find_odds(found) - _find_odds(wanted)), weighted @ slopes)


def _find_odds(scores: Floats) -> Floats:
    return scores[:, 0] - np.logaddexp.reduce(scores[:, 1:], axis=1)
