"""Scoring a model on labelled rows, a batch at a time."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deciban.display import plural
from deciban.errors import InputError
from deciban.evaluation.metrics import Metrics, RunningMetrics, probability_of
from deciban.evaluation.overlap import Overlap
from deciban.evaluation.ranking import Floats, Ints, Ranking, Rankings
from deciban.evaluation.rows import UNLABELLED, LabelIndex, model_of, one_row, size_of, split_batches
from deciban.evaluation.tags import TagEvaluation, TagEvaluator
from deciban.evaluation.thresholds import Thresholds, find_thresholds
from deciban.model import Model
from deciban.scoring.decisions import OK, STATUSES, UNFAMILIAR
from deciban.tagging.model import TagModel
from deciban.writers.jsontext import key_of

#: Classes that the model lacks are told apart up to this many.
MOST_UNKNOWN = 1000

Place = Callable[[int], str]


class Mistake(NamedTuple):
    place: str
    row: Any
    label: Any
    predicted: Any
    probability: float


class Accepted(NamedTuple):
    """The rows that a threshold did not set aside as unsure."""

    rows: int
    right: int


@dataclass(frozen=True)
class Evaluation:
    """How a model did on some labelled rows."""

    model: Model = field(repr=False)
    metrics: Metrics = field(repr=False)
    rankings: Rankings = field(repr=False)
    #: Rows skipped for want of a label.
    unlabelled: int
    #: {class that the model lacks: rows}. These count as errors.
    unknown_classes: dict[Any, int]
    overlap: Overlap = field(repr=False)
    statuses: dict[str, int]
    #: The one that was given, or else the model's own: a number, {class: number} or None.
    threshold: Any
    #: None without a threshold.
    accepted: Accepted | None
    #: The mean cost of the decisions, and that of always taking the likeliest class. None without costs.
    costs: tuple[float, float] | None
    #: The most confident first.
    mistakes: list[Mistake] = field(repr=False)

    def ranking(self, label: Any) -> Ranking:
        return self.rankings.against_rest(self.model.classes.index(label))

    def thresholds(self, precision: float) -> Thresholds:
        """The lowest thresholds at which the share `precision` of these rows' decisions were right."""
        return find_thresholds(precision, self.rankings, self.metrics, self.model.classes)

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        notes = []
        if self.unknown_classes:
            notes.append(f"{describe_unknown(self.unknown_classes, self.model)} Such rows count as errors.")
        notes += self.overlap.list_notes()
        if self.unlabelled:
            notes.append(f"Skipped {plural(self.unlabelled, 'row')} with no label.")
        if undefined := self.statuses["undefined"]:
            notes.append(
                f"With alpha 0, every class is ruled out in {plural(undefined, 'row')}: counted as errors."
            )
        if (blank := self.statuses["no_evidence"]) > self.metrics.rows / 5:
            notes.append(f"The model knows nothing in {plural(blank, 'row')}, and answered with its priors.")
        if not self.metrics.exact:
            notes.append(
                "With this many rows, ROC AUC, average precision and coverage are close estimates. "
                "The other figures are exact."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        result = self.metrics.to_dict() | {
            "statuses": self.statuses,
            "unlabelled": self.unlabelled,
            "unknown_classes": {key_of(label): rows for label, rows in self.unknown_classes.items()},
            "share_seen": self.overlap.share,
            "notes": self.notes,
        }
        if self.accepted is not None:
            rows, right = self.accepted
            accuracy = right / rows if rows else None
            result["accepted"] = {"rows": rows, "coverage": rows / self.metrics.rows, "accuracy": accuracy}
        if self.costs is not None:
            result["mean_cost"], result["mean_cost_of_likeliest"] = self.costs
        return result


def describe_unknown(unknown: Mapping[Any, int], model: Model) -> str:
    """A sentence on the labels that are not among the model's classes, and any class that is spelt almost so."""
    similar = {str(label).strip().casefold(): label for label in model.classes}
    named = []
    for label, rows in heapq.nlargest(5, unknown.items(), key=lambda item: item[1]):
        meant = similar.get(str(label).strip().casefold())
        named.append(f"{label!r:.60} ({rows:,}{'' if meant is None else f'; the model has {meant!r:.60}'})")
    more = " and others" if len(unknown) > len(named) else ""
    return f"The model lacks the class of {plural(sum(unknown.values()), 'row')}: {', '.join(named)}{more}."


class Evaluator:
    """Takes batches of labelled rows, and keeps only totals and the `mistakes` most confident mistakes."""

    def __init__(self, model: Model, threshold: Any = None, costs: Any = None, mistakes: int = 10) -> None:
        self._model, self._threshold, self._costs, self._most_mistakes = model, threshold, costs, mistakes
        self._classes = model.classes
        self._label_index = LabelIndex(self._classes, MOST_UNKNOWN)
        self._totals = RunningMetrics(len(self._classes), MOST_UNKNOWN)
        self._overlap = Overlap(model)
        self._statuses = np.zeros(len(STATUSES), dtype=np.int64)
        self._accepted = np.zeros(2, dtype=np.int64)
        self._cost = np.zeros(2)
        self._mistakes: list[tuple[float, Mistake]] = []
        self._unlabelled = 0

    def add(self, X: Any, y: Any, place: Place = lambda row: f"row {row}") -> None:
        truth = self._label_index.of(y, size_of(X))
        self._unlabelled += int((truth == UNLABELLED).sum())
        for batch, rows in split_batches(X, truth != UNLABELLED, len(self._classes)):
            self._add(batch, truth[rows], rows, place)

    def _add(self, X: Any, truth: Ints, rows: Ints, place: Place) -> None:
        decisions = self._model.decide(X, self._threshold, self._costs)
        probabilities, chosen = decisions.probabilities, decisions.best.astype(np.int64)
        likeliest = chosen
        if self._costs is not None:
            likeliest = np.where(chosen < 0, chosen, probabilities.argmax(axis=1))
            self._cost += [self._cost_of(truth, given) for given in (chosen, likeliest)]
        self._totals.add(probabilities, truth, chosen, likeliest)
        self._overlap.add(X, len(truth))
        self._statuses += np.bincount(decisions.statuses, minlength=len(STATUSES))
        sure = np.isin(decisions.statuses, (OK, UNFAMILIAR))
        self._accepted += [sure.sum(), (sure & (chosen == truth)).sum()]

        for odds, row in self._surest_mistakes(probabilities, truth, chosen):
            label, predicted = self._classes[truth[row]], self._classes[chosen[row]]
            claimed = float(probabilities[row, chosen[row]])
            mistake = Mistake(place(int(rows[row])), one_row(X, row), label, predicted, claimed)
            self._mistakes.append((odds, mistake))
        self._mistakes = heapq.nlargest(self._most_mistakes, self._mistakes, key=lambda item: item[0])

    def _surest_mistakes(self, probabilities: Floats, truth: Ints, chosen: Ints) -> list[tuple[float, int]]:
        """(log odds of the decision, row). The odds still differ where the probability rounds to 1."""
        wrong = np.flatnonzero((chosen != truth) & (chosen >= 0) & (truth < len(self._classes)))
        others = probabilities[wrong]
        claimed = probability_of(others, chosen[wrong])
        others[np.arange(len(wrong)), chosen[wrong]] = 0
        with np.errstate(divide="ignore"):
            odds = np.log(claimed) - np.log(others.sum(axis=1))
        return [
            (float(odds[i]), int(wrong[i])) for i in np.argsort(-odds, kind="stable")[: self._most_mistakes]
        ]

    def _cost_of(self, truth: Ints, given: Ints) -> float:
        """As in `decide`, a pair that the table leaves out costs 0 if right and 1 if wrong."""
        pairs, counts = np.unique(np.c_[truth, given], axis=0, return_counts=True)
        total = 0.0
        for (true, predicted), count in zip(pairs.tolist(), counts.tolist(), strict=True):
            row = self._costs.get(self._label_index.labels[true], {}) if predicted >= 0 else {}
            total += count * row.get(self._classes[predicted], true != predicted)
        return total

    def result(self) -> Evaluation:
        if not self._totals.rows:
            raise InputError("No row has a label, so there is nothing to score the model against.")
        labels = self._label_index.labels
        metrics = self._totals.metrics(labels)
        threshold = self._model.threshold if self._threshold is None else self._threshold
        chosen, likeliest = (self._cost / metrics.rows).tolist()
        return Evaluation(
            model=self._model,
            metrics=metrics,
            rankings=self._totals.rankings,
            unlabelled=self._unlabelled,
            unknown_classes={label: metrics.classes[label].rows for label in labels[len(self._classes) :]},
            overlap=self._overlap,
            statuses=dict(zip(STATUSES, self._statuses.tolist(), strict=True)),
            threshold=threshold,
            accepted=None if threshold is None else Accepted(*self._accepted.tolist()),
            costs=None if self._costs is None else (chosen, likeliest),
            mistakes=[mistake for _, mistake in self._mistakes],
        )


def make_evaluator(
    model: Model, threshold: Any = None, costs: Any = None, mistakes: int = 10
) -> Evaluator | TagEvaluator:
    if isinstance(model, TagModel):
        return TagEvaluator(model, threshold, costs, mistakes)
    return Evaluator(model, threshold, costs, mistakes)


def evaluate(
    classifier: Any, X: Any, y: Any, threshold: Any = None, costs: Any = None
) -> Evaluation | TagEvaluation:
    """Score a fitted Classifier or Tagger on labelled rows. `threshold` and `costs` are as for `decide`."""
    evaluator = make_evaluator(model_of(classifier), threshold, costs)
    evaluator.add(X, y)
    return evaluator.result()
