"""How far some rows may count towards the weights. Rows that were picked by class, or for being mistakes,
are no fair draw, and would only drag the weights their way. Their counts are learnt all the same.

Rows that were suggested for being doubtful do no harm to the weights, but they understate the accuracy."""

from __future__ import annotations

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.scoring.weights import Accuracy
from deciban.statistics.sketch import Sketch
from deciban.training.fitting.newton import Problem
from deciban.training.sample import VARIANT_BITS

#: The share of mistakes among rows that were picked for being so, by a model much like this one.
_MISTAKEN = 0.95
#: The log odds from which rows are taken for picked mistakes. They stop at twice this, to recover quickly.
SUSPECT = 3.0
#: The log likelihood ratio from which low hashes are too many for chance.
CROWDED = 11.0
#: One in so many suggested rows is drawn fairly.
FAIR_EVERY = 5


def _most_in_proportion(rows: Floats, priors: Floats) -> Floats:
    """The most rows of each class that can be used while the whole still looks like a draw from the priors."""
    sizes = rows.sum() * 0.5 ** (np.arange(80) / 4)[:, None]
    lacking = np.maximum(sizes * priors - rows, 0).sum(axis=1, keepdims=True)
    plausible = lacking <= 0.05 * sizes + 0.5 * np.sqrt(sizes * len(priors))
    expected = sizes[plausible.argmax()] * priors
    return expected + 2 * np.sqrt(expected) + 2


def in_proportion(offered: Floats, earlier: Floats, priors: Floats) -> Floats:
    """How many of the rows of each class to admit, after the `earlier` ones."""
    room = np.minimum(
        _most_in_proportion(offered, priors), _most_in_proportion(earlier + offered, priors) - earlier
    )
    return np.clip(room, 0, offered)


def suspicion_after(suspicion: float, problem: Problem, point: Floats) -> float:
    """A running test (CUSUM) of picked mistakes against fair rows, of which even half may be wrong."""
    scores = problem.score(point)
    fair = np.clip(_find_doubt(scores), 0.5, _MISTAKEN)
    ratios = np.where(scores.argmax(axis=1) > 0, _MISTAKEN / fair, (1 - _MISTAKEN) / (1 - fair))
    return float(np.clip(suspicion + np.log(ratios[problem.row_weights > 0]).sum(), 0, 2 * SUSPECT))


def find_fair_limit(sketch: Sketch) -> np.uint64 | None:
    """If a model's rows were suggested, the hash up to which they are a fair draw from the pile.

    Hashes are spread evenly, but `suggest` draws the lowest of a pile. So this looks for the place below which
    there are far too many.
    """
    wordings = sketch.table.keys >> VARIANT_BITS
    wordings = wordings[np.diff(wordings, prepend=np.uint64(0)) > 0]
    found = np.arange(1, len(wordings) + 1) / len(wordings)
    expected = wordings / float(sketch.limit >> VARIANT_BITS)
    # A fair draw is never most of the rows, and one or two low hashes make none.
    places = np.flatnonzero((found > expected) & (found < 0.9))
    if not len(places := places[places >= 2]):
        return None
    found, expected = found[places], expected[places]
    surprise = found * np.log(found / expected) + (1 - found) * np.log((1 - found) / (1 - expected))
    if len(wordings) * surprise.max() < CROWDED:
        return None
    return (wordings[places[surprise.argmax()]] + np.uint64(1)) << VARIANT_BITS


def expect_accuracy(problem: Problem, known: Mask, point: Floats, worth: Floats) -> Accuracy:
    """The accuracy of a model of suggested rows, given the `worth` of the fair ones, and 0 for the others.

    The fair rows are too few to count their mistakes. But all rows have calibrated the probabilities, so the
    fair ones need only show how sure the model usually is. Each stands for the picked rows that came with it.
    """
    sureness = 1 - _find_doubt(np.where(known[:, None], problem.score(point), problem.offsets))
    # A class's only row has no weight in the fit. It stands for the rows of classes that are yet to come.
    sureness[known & (problem.row_weights == 0)] = 0
    return Accuracy(FAIR_EVERY * float(sureness @ worth), FAIR_EVERY * float(worth.sum()))


def _find_doubt(scores: Floats) -> Floats:
    return 1 - 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
