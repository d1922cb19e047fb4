"""Keeps a few labelled rows from overfitting a text's many weights, and leaving its guesses nothing to explain."""

from __future__ import annotations

import numpy as np

from deciban.likelihoods.guessed import Guessed
from deciban.likelihoods.views import Views
from deciban.scoring.quadratic import Quadratic
from deciban.scoring.scorer import Scorer
from deciban.scoring.weights import Layout

#: What it costs to move a weight by 1 in any other way than by scaling all of the text's weights alike.
FIRMNESS = 30.0


def steady(loss: Quadratic, scorer: Scorer, layout: Layout, share: float) -> Quadratic:
    """The loss, plus a share of one that holds each guessed text's weights in proportion to the general ones."""
    guessed = {each.column for each in scorer.likelihoods.values() if isinstance(each, Guessed)}
    for block, each in scorer.likelihoods.items():
        if isinstance(each, Views) and each.column in guessed:
            place, held = layout.places[block], Quadratic.flat(layout.start)
            general = layout.start[place] / np.linalg.norm(layout.start[place])
            held.curvature[place, place] = np.eye(len(general)) - np.outer(general, general)
            loss = loss.plus(held, share * FIRMNESS)
    return loss
