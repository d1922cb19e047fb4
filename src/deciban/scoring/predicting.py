"""The questions that a model answers about rows. None of them changes it."""

from __future__ import annotations

from typing import Any

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.batch import Batch
from deciban.data.inputs import as_one_row
from deciban.data.labels import Label
from deciban.errors import InputError
from deciban.kernels.scores import normalise
from deciban.likelihoods.base import Held, Scores
from deciban.schema.settings import Settings, probability
from deciban.scoring import explanation
from deciban.scoring.calibration import Calibration
from deciban.scoring.decisions import MIN_FAMILIARITY, Costs, Decisions, Threshold, decide
from deciban.scoring.familiarity import Best
from deciban.scoring.reasons import find_reasons
from deciban.scoring.scorer import Scorer
from deciban.scoring.weights import Weights
from deciban.statistics.tally import Tally


class Predicting:
    """Arrays are [rows, classes], with the classes in sorted order."""

    def __init__(self, tally: Tally, settings: Settings, weights: Weights, threads: int | None) -> None:
        #: The counts as they are kept and changed. To read them, use `tally`.
        self.counted = tally
        self.settings, self.weights, self.threads = settings, weights, threads
        self.calibration: Calibration | None = None
        #: The least probability for each class to be "ok", unless `decide` is given another.
        self.threshold: dict[Label, float] | None = None
        self._scorer: tuple[tuple[Any, ...], Scorer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_scorer": None}

    @property
    def tally(self) -> Tally:
        """The counts, with each row at the weight that it has now."""
        return self.counted.present

    def _is_ready(self) -> bool:
        return self._scorer is not None and self._scorer[0] == (
            self.counted,
            self.settings,
            self.weights,
            self.threads,
        )

    @property
    def scorer(self) -> Scorer:
        state, cached = (self.counted, self.settings, self.weights, self.threads), self._scorer
        if cached is None or cached[0] != state:
            self._scorer = cached = state, Scorer(*state)
        return cached[1]

    def _calibrate(self, scorer: Scorer, scores: Scores) -> None:
        """Calibration is fitted under the training priors, and a user's priors shift its result."""
        if self.calibration is not None and scores.known.any():
            learnt = scores.logs[scores.known] - np.nan_to_num(scorer.shift, neginf=0)
            normalise(learnt, True)
            scores.logs[scores.known] = self.calibration.apply(learnt, scorer.classes) + scorer.shift

    def _probabilities(
        self, scorer: Scorer, batch: Batch, logs: bool, held: Held | None = None
    ) -> tuple[Scores, bool]:
        """Also says whether any row is undefined."""
        undefined = []

        def finish(scores: Scores) -> None:
            self._calibrate(scorer, scores)
            undefined.append(normalise(scores.logs, logs) >= 0)

        return scorer.joint(batch, held, finish), any(undefined)

    def _defined(self, X: Any, logs: bool) -> Floats:
        scorer = self.scorer
        (probabilities, _), undefined = self._probabilities(scorer, scorer.batch(X), logs)
        if undefined:
            raise undefined_error(int(np.isnan(probabilities[:, 0]).argmax()))
        return probabilities

    def proba(self, X: Any) -> Floats:
        return self._defined(X, False)

    def log_proba(self, X: Any) -> Floats:
        return self._defined(X, True)

    def joint_log_proba(self, X: Any) -> Floats:
        """The scores that `proba` normalises: in plain mode, log P(class) + log P(row | class)."""
        scorer = self.scorer
        return scorer.joint(scorer.batch(X), None, lambda scores: self._calibrate(scorer, scores)).logs

    def choose(self, X: Any) -> Decisions:
        """The best classes alone, which is quicker than `decide`."""
        scorer = self.scorer
        return decide(*self._probabilities(scorer, scorer.batch(X), False)[0], scorer.classes, None, None)

    def decide(
        self,
        X: Any,
        threshold: Threshold = None,
        costs: Costs = None,
        top: int | None = None,
        min_familiarity: float | None = None,
    ) -> Decisions:
        scorer = self.scorer
        least = (
            MIN_FAMILIARITY if min_familiarity is None else probability(min_familiarity, "min_familiarity")
        )
        return self._decide(scorer, scorer.batch(X), threshold, costs, least).listing(top)

    def decide_parsed(self, batch: Batch) -> Decisions:
        """`decide`, for rows that the model's schema has parsed."""
        return self._decide(self.scorer, batch, None, None, MIN_FAMILIARITY)

    def _decide(
        self, scorer: Scorer, batch: Batch, threshold: Threshold, costs: Costs, least: float
    ) -> Decisions:
        scores, reference, best = scorer.joint(batch), self.weights.reference, None
        if reference.is_ready and self.settings.fits_weights:
            # The training rows were measured under the training priors.
            best = Best.of(
                scores.logs
                if not self.settings.shifts_priors
                else scores.logs - np.nan_to_num(scorer.shift, neginf=0),
                scorer.order,
            )
        self._calibrate(scorer, scores)
        normalise(scores.logs, False)
        decisions = decide(*scores, scorer.classes, self.threshold if threshold is None else threshold, costs)
        return (
            decisions
            if best is None
            else decisions.flag(reference.rank(scorer.measure_signs(batch, best)), least)
        )

    def reasons(self, X: Any, k: int = 3, decisions: Decisions | None = None) -> list[list[explanation.Part]]:
        """The `k` strongest parts for each row's answer, or for its label in `decisions`, against the runner-up."""
        scorer = self.scorer
        batch = scorer.batch(X)
        logs, known = self._probabilities(scorer, batch, True)[0]
        if decisions is None:
            decisions = decide(np.exp(logs), known, scorer.classes, None, None)
        return find_reasons(scorer, batch, logs, decisions.best, k)

    def explain(self, row: Any, against: Any = None, label: Any = None) -> explanation.Explanation:
        """Why `label`, by default the answer, rather than `against`, by default the runner-up."""
        scorer = self.scorer
        batch = scorer.batch(as_one_row(row, scorer.schema.is_tabular))
        joint, known = scorer.joint(batch)
        final = Scores(joint.copy(), known)
        self._calibrate(scorer, final)
        raw, calibrated = joint[0], final.logs[0]
        decision = self._decide(scorer, batch, None, None, MIN_FAMILIARITY)[0]
        changed = self.calibration is not None and known[0]
        return explanation.explain(
            scorer,
            batch,
            decision,
            raw,
            calibrated if changed else raw,
            against,
            label,
            self.weights.reference,
        )


def undefined_error(row: int) -> InputError:
    return InputError(
        f"Row {row + 1} is undefined: every class is ruled out, as happens with alpha 0. "
        "Use an alpha above 0, or decide(), which reports it as a status."
    )
