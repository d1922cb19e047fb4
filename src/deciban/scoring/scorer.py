"""The one scoring path: score_c = log prior_c + bias_c + the weighted evidence of each column."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.data.batch import Batch
from deciban.data.cells import Numbers
from deciban.data.parallel import mapped, shares
from deciban.display import quoted
from deciban.errors import InputError
from deciban.kernels import scores as kernel
from deciban.kernels.scan import LONGEST_TEXT, TextTooLong
from deciban.likelihoods.base import JOINT, Block, Held, Likelihood, Scores
from deciban.likelihoods.constant import Constant
from deciban.likelihoods.guessed import estimate_shares
from deciban.likelihoods.registry import build_likelihoods, build_schema
from deciban.schema.settings import Settings
from deciban.scoring.familiarity import Best, measure_signs
from deciban.scoring.priors import priors_of
from deciban.scoring.weights import FEWEST_ROWS, Layout, Weights, limit_stand_in
from deciban.statistics.tally import Tally

#: The rows times classes from which a column of one value a row is worth a thread.
LONG_CALL = 100_000
#: Up to so many rows, every word and column counts in full.
TEXTBOOK_ROWS = 10
#: A thread scores about this many bytes at a time, counting 8 for each class of each row.
MOST_WORK = 8 << 20


def threads_for(batch: Batch, classes: int, threads: int | None) -> int | None:
    """Columns of one value a row are worked in NumPy calls. If those are short, threads only queue for the GIL."""
    if batch.size * classes >= LONG_CALL:
        return threads
    others = (cells for cells in batch.columns.values() if not isinstance(cells, Numbers))
    return threads if any(np.mean(cells.work()) > 20 for cells in others if len(cells)) else 1


@contextmanager
def refusing_long_texts() -> Iterator[None]:
    try:
        yield
    except TextTooLong:
        raise _too_long() from None


def _too_long() -> InputError:
    return InputError(
        f"A text is longer than the limit of {LONGEST_TEXT >> 20} MB. Split it into several rows."
    )


def _find_growth(tally: Tally, settings: Settings, weights: Weights) -> float:
    """How far a model that is too small to fit has gone from the textbook's weights to the general ones."""
    if settings.format_1 or not settings.fits_weights:
        return 0.0
    rows = max(tally.class_rows.sum() / weights.copies, len(weights.sketch.table))
    return float(np.clip((rows - TEXTBOOK_ROWS) / (FEWEST_ROWS - TEXTBOOK_ROWS), 0, 1))


class Scorer:
    """One state of a model, ready to score from any thread. Classes are in sorted order in all that it returns."""

    def __init__(self, tally: Tally, settings: Settings, weights: Weights, threads: int | None) -> None:
        if len(tally.labels) < 2:
            has = f"only the class {quoted(tally.labels[0])}" if tally.labels else "nothing yet"
            raise InputError(
                f"The model has learnt {has}. It needs rows of a second class before it can predict."
            )
        self.schema, tally = build_schema(tally, settings), tally.present
        self.tally, self.settings, self.threads, self.order = tally, settings, threads, tally.order
        self.classes = [tally.labels[code] for code in self.order]
        self.likelihoods = build_likelihoods(tally, settings, weights.smoothing)
        #: The likelihood for each column's main sort of cell.
        self.main = {
            found.column: found for found in reversed(self.likelihoods.values()) if found.column != JOINT
        }
        biases, curvatures = np.zeros(len(self.classes)), dict[Block, Floats]()
        if weights.fitted and settings.fits_weights:
            layout = Layout(self.likelihoods, len(self.classes))
            values, bends = weights.values(layout), weights.curvatures(layout)
            self.weights = {name: values[place] for name, place in layout.places.items()}
            curvatures = {name: bends[place] for name, place in layout.places.items()}
            biases[: layout.biases] = values[layout.width :]
            if len(self.main) == 1 and "words" in (only := next(iter(self.main.values()))).smoothing:
                # The biases then offset this text's evidence alone, so a short one gets less of them.
                self.likelihoods[only.block] = replace(only, smoothing={**only.smoothing, "biases": biases})
        else:
            # Smoothing is chosen once there are rows enough, though they may have come one class at a time.
            grown = 1.0 if weights.smoothing else _find_growth(tally, settings, weights)
            self.weights = {
                name: grown * each.first_weights(True) + (1 - grown) * each.first_weights(False)
                for name, each in self.likelihoods.items()
            }
        for name, each in self.likelihoods.items():
            if (replaced := each.stands_in_for) is not None:
                self.weights[name] = limit_stand_in(
                    self.weights[name], self.weights[replaced], curvatures.get(name, np.zeros(1))
                )
        learnt = estimate_shares(tally, weights.copies)[self.order]
        with np.errstate(divide="ignore"):
            wanted = np.log(priors_of(settings, self.classes, learnt))
        names = [found.name for found in self.main.values() if not isinstance(found, Constant)]
        # The textbook complement model has no prior, unless one is given.
        unused = (
            settings.plain
            and not settings.shifts_priors
            and all(name.startswith("complement") for name in names)
        )
        #: Where the scores of a row without evidence start, and those of a row with some.
        self.starts = np.array([wanted, (0 if unused else wanted) + biases[self.order]])
        #: The part of both that is due to a user's priors.
        self.shift = wanted - np.log(learnt)

    def batch(self, X: Any) -> Batch:
        return self.schema.parse_to_score(X)

    def ready_for(self, batch: Batch, joint: bool = True) -> dict[Block, Likelihood]:
        """The likelihoods of a batch's columns, with the counts that it needs in memory."""
        for each in self.likelihoods.values():
            each.prepare_batch(batch, self.threads)
        try:
            return {
                block: ready
                for block, each in self.likelihoods.items()
                if (joint or block[0] != JOINT) and (ready := each.ready_for_batch(batch))
            }
        except TextTooLong:
            raise _too_long() from None

    def evidence(
        self,
        batch: Batch,
        ready: Mapping[Block, Likelihood],
        held: Held | None,
        weights: Mapping[Block, Floats],
    ) -> Scores:
        """The sum over the likelihoods, by class code, on this thread."""
        total: Scores | None = None
        for block, likelihood in ready.items():
            if (found := likelihood.take_from(batch)) is None:
                continue
            cells, rows = found
            try:
                scores = likelihood.weighted(cells, weights[block], held and held.take_for(likelihood, rows))
            except TextTooLong:
                raise _too_long() from None
            if total is None and isinstance(rows, slice):
                total = Scores(np.ascontiguousarray(scores.logs), scores.known)
                continue
            total = total or Scores(np.zeros((batch.size, len(self.classes))), np.zeros(batch.size, bool))
            total.logs[rows] += scores.logs
            total.known[rows] |= scores.known
        return total or Scores(np.zeros((batch.size, len(self.classes))), np.zeros(batch.size, bool))

    def measure_signs(self, batch: Batch, best: Best, held: Held | None = None) -> Floats:
        """The signs of familiarity of some rows."""
        ready = self.ready_for(batch, joint=False)
        threads = threads_for(batch, len(self.classes), self.threads) if batch.size > 1 else 1
        if (
            batch.size < 2
            or len(runs := shares(batch.work() + 8 * len(self.classes), threads, MOST_WORK)) < 2
        ):
            return measure_signs(batch, ready, best, held)
        return np.vstack(
            mapped(
                lambda run: measure_signs(batch.take(run), ready, best.take(run), held and held.take(run)),
                runs,
                threads,
            )
        )

    def joint(
        self, batch: Batch, held: Held | None = None, finish: Callable[[Scores], object] | None = None
    ) -> Scores:
        """Raw scores, and which rows have evidence. `finish` changes each run of rows in place, on its thread."""
        ready = self.ready_for(batch)

        def score(part: Batch, held: Held | None) -> Scores:
            logs, known = self.evidence(part, ready, held, self.weights)
            scores = Scores(kernel.joint(logs, known, self.starts, self.order), known)
            if finish is not None:
                finish(scores)
            return scores

        if batch.size < 2:
            return score(batch, held)
        threads = threads_for(batch, len(self.classes), self.threads)
        if len(runs := shares(batch.work() + 8 * len(self.classes), threads, MOST_WORK)) < 2:
            return score(batch, held)
        whole = Scores(np.empty((batch.size, len(self.classes))), np.empty(batch.size, bool))

        def fill(run: Positions) -> None:
            rows = slice(run[0], run[-1] + 1)
            whole.logs[rows], whole.known[rows] = score(batch.take(run), held and held.take(run))

        mapped(fill, runs, threads)
        return whole
