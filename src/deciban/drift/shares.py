"""The share of each class among rows without labels, if each class still looks as it did in training.

Counting the answers would not do: every mistake, and every doubt, pulls the count towards the training shares.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.drift.traits import Traits

#: An estimate is drawn towards the training shares as if by so many more rows.
PRIOR_ROWS = 2.0
MOST_STEPS, TOLERANCE = 500, 1e-6
#: A trait helps to fit the shares if at least so many training rows have it, and so many lack it.
LEAST_ROWS = 20


def fit_to_probabilities(probabilities: Floats, learnt: Floats) -> Floats:
    """The likeliest shares, by expectation-maximisation (Saerens, Latinne and Decaestecker 2002).

    The probabilities, as [rows, classes], must be calibrated, and have the priors `learnt`.
    """
    ratios, shares = probabilities / learnt, learnt
    for _ in range(MOST_STEPS):
        rows = shares * (ratios.T @ (1 / (ratios @ shares)))
        earlier, shares = shares, (rows + PRIOR_ROWS * learnt) / (len(ratios) + PRIOR_ROWS)
        if np.abs(shares - earlier).max() < TOLERANCE:
            break
    return shares


def _pick_telling(traits: Traits, expected: Floats, unit: float) -> Mask:
    """The traits that differ between the classes, by Pearson's test. The others' noise would pull the fit back."""
    totals = traits.totals
    even = expected[:, None] * totals
    squares = ((traits.counts - even) ** 2 / np.maximum(totals, 1e-300)).sum(axis=1) / unit
    freedom = np.count_nonzero(totals) - 1
    is_common = np.minimum(expected, 1 - expected) * totals.sum() >= LEAST_ROWS * unit
    return is_common & (squares > (freedom + 4 * np.sqrt(2 * freedom)) * expected * (1 - expected))


def fit_to_traits(families: Iterable[Traits], class_rows: Floats, unit: float) -> Floats:
    """The mixture of the classes whose traits come nearest to those found, by least squares.

    It needs no probabilities, and any of the columns will do. It is less precise.
    """
    from scipy.optimize import nnls

    learnt, everyone = class_rows / class_rows.sum(), np.ones(len(class_rows))
    # Each equation is scaled to a standard error of 1, and wants its product with the shares to be 0.
    equations = [np.sqrt(PRIOR_ROWS / learnt)[:, None] * (np.eye(len(learnt)) - learnt[:, None])]
    for traits in families:
        if traits.is_ceiling or not traits.totals.any():
            continue
        expected, cells = traits.expect(everyone)
        used = _pick_telling(traits, expected, unit)
        gaps = (traits.counts[used] - traits.shares[used, None] * traits.totals) / class_rows
        variances = (expected * (1 - expected))[used] * (1 / traits.cells + unit / cells)
        # Traits that overlap, as "over 30" and "over 31" do, count as one between them.
        variances *= used.sum() if traits.overlap else 1
        equations.append(gaps * class_rows.sum() / cells / np.sqrt(variances)[:, None])
    # One more equation keeps the shares from all being 0. Scaled to sum to 1, the solution is then exact.
    system = np.vstack([*equations, everyone])
    shares = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=50 * len(learnt))[0]
    return shares / shares.sum()
