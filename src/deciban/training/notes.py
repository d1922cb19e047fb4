"""What a user should hear after training, and the first sets of rows that are refused."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from deciban.data.arrays import Floats
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.base import Likelihood
from deciban.likelihoods.categorical import TunedCategorical
from deciban.scoring.priors import check_class_weights, check_priors
from deciban.scoring.scorer import Scorer
from deciban.statistics.tally import Tally
from deciban.training.leave_one_out import Distinct, gather_sample
from deciban.training.sample import Sample
from deciban.training.trainer import Trainer

#: A leak is looked for in at least so many rows, and usually in so many.
FEWEST_ROWS, USUAL_ROWS = 50, 1000
#: More rows are looked at until there are this many outside the commonest class.
OTHER_ROWS = 100
MOST_MISTAKES = 0.04
CALIBRATION_DROPPED = (
    "The classes have changed, so the calibration and its thresholds are gone. Calibrate again."
)


def check_training(trainer: Trainer, distinct_labels: bool) -> list[str]:
    counted = trainer.counts.total()
    labels = [label for label, rows in zip(counted.labels, counted.class_rows, strict=True) if rows]
    if not labels:
        cause = (
            "none has a label" if trainer.unlabelled else "there are no rows, or all sample weights are zero"
        )
        raise InputError(f"There is nothing to learn: {cause}.")
    if len(labels) == 1:
        raise InputError(f"The data has only one class, {quoted(labels[0])}: a second class is missing.")
    found = trainer.check_labels(distinct_labels)
    if not counted.columns:
        raise InputError("There is no column to learn from: the data has only labels and ignored columns.")
    check_priors(trainer.settings.priors, sorted(labels))
    check_class_weights(trainer.settings.class_weight, sorted(labels))
    return found


def review_update(before: Tally, after: Tally, trainer: Trainer) -> list[str]:
    found = []
    if pruned := trainer.counts.pruned_features:
        found.append(f"Pruned {pruned:,} rare features to stay within --max-memory (in Python, max_memory).")
    return found + review_codes(after, before)


def review_codes(after: Tally, *before: Tally) -> list[str]:
    """That a column whose codes were dropped has begun to count them."""
    earlier = {name for tally in before for name in tally.columns if _counts_codes_again(tally, name)}
    return [
        f"The codes in column {quoted(name)} have begun to repeat, so they are counted from now on. "
        "The earlier ones all differed, and were not kept."
        for name in after.columns
        if _counts_codes_again(after, name) and name not in earlier
    ]


def _counts_codes_again(tally: Tally, name: str) -> bool:
    return tally.columns[name].has_dropped_codes and not tally.columns[name].lacks_codes


def review_columns(scorer: Scorer, get_sample: Callable[[], Sample]) -> list[str]:
    """That a column suits its likelihood badly, or gives the label away."""
    has_values = any(main.kind not in ("text", "counts", "vector") for main in scorer.main.values())
    if not has_values or not len((sample := get_sample()).sketch.table):
        return []
    rows, found = sample.rows(), []
    for likelihood in scorer.main.values():
        if likelihood.kind == "number" and (taken := likelihood.take_from(rows.batch)):
            found += likelihood.notes(taken[0], rows.codes[taken[1]])
    if len(scorer.main) > 1 and (suspects := _find_suspects(scorer)):
        priors = scorer.tally.class_rows / scorer.tally.class_rows.sum()
        found += _find_leaks(suspects, priors, gather_sample(scorer, sample.sketch, sample)[0])
    return found


def _find_suspects(scorer: Scorer) -> dict[str, Likelihood]:
    """The columns that their counts alone do not clear."""
    found = dict(sorted(scorer.main.items()))
    if scorer.settings.plain:
        # Plain mode skips a missing category, but its being missing can be the leak.
        settings = replace(scorer.settings, plain=False, alpha=None)
        found |= {
            name: replace(
                TunedCategorical.beside(main, "category"), settings=settings, gap_types=main.gap_types
            )
            for name, main in found.items()
            if main.kind == "category"
        }
    return {
        name: likelihood
        for name, likelihood in found.items()
        if likelihood.kind not in ("text", "counts", "vector")
        and likelihood.fewest_mistakes() <= 2 * MOST_MISTAKES
    }


def _find_leaks(suspects: Mapping[str, Likelihood], priors: Floats, rows: Distinct) -> list[str]:
    """A column that alone makes under a tenth of the mistakes that guessing the commonest class makes, and under 4%."""
    if rows.worth.sum() < FEWEST_ROWS:
        return []
    enough = int(np.cumsum(rows.held.codes != priors.argmax()).searchsorted(OTHER_ROWS)) + 1
    rows = rows.take(np.arange(min(rows.batch.size, max(enough, USUAL_ROWS))))
    guessing = np.average(rows.held.codes != priors.argmax(), weights=rows.worth)
    found = []
    for name, likelihood in suspects.items():
        if (taken := likelihood.take_from(rows.batch)) is None or len(taken[0]) < FEWEST_ROWS:
            continue
        (cells, given), held = taken, rows.held.take(taken[1])
        logs = likelihood.ready_for(cells).weighted(cells, np.ones(len(likelihood.channel_names)), held).logs
        answers = (logs + np.log(priors)).argmax(axis=1)
        mistakes = np.average(answers != held.codes, weights=rows.worth[given])
        if mistakes < min(0.1 * guessing, MOST_MISTAKES):
            # Many values, each of one class, are how a payee or a product is meant to work.
            values = likelihood.statistics["values"].features.sum() if likelihood.kind == "category" else 0
            verdict = "" if values >= 2 * len(priors) and not cells.missing().any() else ": a likely leak"
            found.append(
                f"Column {quoted(name)} alone predicts the label in {1 - mistakes:.1%} of rows{verdict}. "
                "If it is not known before the label is, ignore it."
            )
    return found
