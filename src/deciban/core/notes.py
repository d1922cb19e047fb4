"""Finds columns that give the label away."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from deciban.core.display import quoted
from deciban.core.held_out import Distinct
from deciban.core.likelihoods.base import Held
from deciban.core.scorer import Scorer, likelihoods_of
from deciban.core.weights import Weights

FEWEST_ROWS, MOST_ROWS = 50, 1000


def leaks(scorer: Scorer, rows: Distinct) -> list[str]:
    """A column that alone makes under a tenth of the mistakes that guessing the commonest class makes, and under 4%."""
    if rows.worth.sum() < FEWEST_ROWS:
        return []
    rows, tally = rows.take(np.arange(min(rows.batch.size, MOST_ROWS))), scorer.tally
    priors = tally.class_rows / tally.class_rows.sum()
    guessing = np.average(rows.held.codes != priors.argmax(), weights=rows.worth)
    # Plain mode skips a missing category, but its being missing can be the leak.
    tuned = (
        likelihoods_of(tally, replace(scorer.settings, plain=False, alpha=None), Weights())
        if scorer.settings.plain
        else {}
    )
    found = []
    for name, cells, given in rows.batch.given(scorer.likelihoods):
        kind = tally.columns[name].kind
        if kind in ("text", "counts"):
            continue
        likelihood = tuned[name] if tuned and kind == "category" else scorer.likelihoods[name]
        held, ones = (
            Held(rows.held.codes[given], rows.held.copies[given]),
            np.ones(len(likelihood.channel_names)),
        )
        answers = (likelihood.ready_for(cells).weighted(cells, ones, held).logs + np.log(priors)).argmax(
            axis=1
        )
        mistakes = np.average(answers != held.codes, weights=rows.worth[given])
        if mistakes < min(0.1 * guessing, 0.04):
            found.append(
                f"Column {quoted(name)} alone predicts the label in {1 - mistakes:.1%} of rows: a likely leak. "
                "If it is not known before the label is, ignore it."
            )
    return found
