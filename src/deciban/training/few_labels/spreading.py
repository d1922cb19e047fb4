"""Guesses the classes of unlabelled rows, by letting first guesses spread to rows of like wording.

In each round every row is counted under its best class, as far as it is sure of that, and is then scored on those
counts without its own. Rows of one kind soon agree, though few of them share a word with a labelled row.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse, special

from deciban.data.arrays import Codes, Floats

ROUNDS = 8
#: The say that the taught counts keep in each round.
ANCHOR = 0.3
#: Scores have a deviation of 1, and are multiplied by this to give probabilities.
SHARPNESS = 2.0

#: The most numbers in an array of rows or features by classes.
MOST_CELLS = 1 << 24


def weigh_features(matrix: sparse.csr_array, classes: int) -> sparse.csr_array:
    """Rows of length 1 in which rarer features count for more. A feature of one row links none, and is left out."""
    rows = matrix.sum(axis=0)
    kept = np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows > 1), MOST_CELLS // classes)]
    matrix = sparse.csr_array(matrix[:, kept] * np.log1p(matrix.shape[0] / rows[kept]))
    return sparse.csr_array(matrix / np.sqrt((matrix * matrix).sum(axis=1)).clip(1e-9)[:, None])


def _standardise(scores: Floats) -> Floats:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / max(float((scores - scores.mean(axis=0)).std()), 1e-9)


def _pick(scores: Floats) -> tuple[Codes, Floats]:
    """Each row's best class, and its margin over the next."""
    chances = np.partition(special.softmax(SHARPNESS * scores, axis=1), -2, axis=1)
    return scores.argmax(axis=1).astype(np.int32), chances[:, -1] - chances[:, -2]


def _score_by_others(matrix: sparse.csr_array, codes: Codes, margins: Floats, classes: int) -> Floats:
    """The sum of log(1 + k_c / (m s_c)) over each row's features: the log ratio, less what all classes share."""
    size, features = matrix.shape
    rows = np.repeat(np.arange(size), np.diff(matrix.indptr))
    own = matrix.data * margins[rows]
    counts = np.bincount(matrix.indices * classes + codes[rows], own, features * classes).reshape(-1, classes)
    totals = counts.sum(axis=0) + 1
    smoothing = matrix.data.mean() * totals / totals.sum()
    scores = matrix @ np.log1p((counts / smoothing).astype(np.float32))
    others = (counts[matrix.indices, codes[rows]] - own).clip(0)
    scores[np.arange(size), codes] = np.bincount(
        rows, matrix.data * np.log1p(others / smoothing[codes[rows]]), size
    )
    return scores


def spread(matrix: sparse.csr_array, taught: Floats) -> tuple[Codes, Floats]:
    """A class for each row of a weighed matrix, and how sure that is, given their scores from the taught counts."""
    scores = anchors = _standardise(taught)
    for _ in range(ROUNDS if matrix.nnz else 0):
        found = _standardise(_score_by_others(matrix, *_pick(scores), taught.shape[1]))
        scores = _standardise(ANCHOR * anchors + (1 - ANCHOR) * found)
    return _pick(scores)
