"""Scoring a model of tags on tagged rows, a batch at a time."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Mask, Positions
from deciban.data.labels import Label
from deciban.display import listed, plural
from deciban.errors import InputError
from deciban.evaluation.metrics import Reliability
from deciban.evaluation.overlap import Overlap
from deciban.evaluation.ranking import Ranking
from deciban.evaluation.rows import one_row, size_of, split_batches
from deciban.tagging.decisions import TagDecisions
from deciban.tagging.labels import read_tags
from deciban.tagging.model import TagModel
from deciban.writers.jsontext import key_of

#: Each tag's probabilities are counted in bins of a twentieth of a nat, which is all that ranking them needs.
_EDGES = 1 / (1 + np.exp(-np.linspace(-16, 16, 641)))
RELIABILITY_BINS = 10
#: Tags that the model lacks are told apart up to this many. The others count only in the micro figures.
MOST_UNKNOWN = 1000


class TagScores(NamedTuple):
    """`rows` have the tag, `predicted` were given it, and `right` both."""

    rows: int
    predicted: int
    right: int
    #: None for a tag that the model lacks.
    cutoff: float | None = None
    average_precision: float | None = None

    @property
    def precision(self) -> float | None:
        return self.right / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.right / self.rows if self.rows else None

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.rows + self.predicted, 1)

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "precision": self.precision, "recall": self.recall, "f1": self.f1}


class TagMistake(NamedTuple):
    """A `tag` that a row was given, and is not among its `labels`."""

    place: str
    row: Any
    labels: list[Label]
    tag: Label
    probability: float


@dataclass(frozen=True)
class TagEvaluation:
    """How a model of tags did on some tagged rows."""

    model: TagModel = field(repr=False)
    rows: int
    #: Each tag that a row has or was given.
    tags: dict[Label, TagScores] = field(repr=False)
    #: All of them together.
    micro: TagScores
    #: The share of the rows that got just their own tags.
    exact_match: float
    #: The micro F1 of giving every row the same tags: the best number of those that were commonest in training.
    baseline: float
    #: For one row and one tag.
    log_loss: float
    reliability: list[Reliability] = field(repr=False)
    notes: list[str]
    #: The most confident first.
    mistakes: list[TagMistake] = field(repr=False)

    @property
    def micro_f1(self) -> float:
        return self.micro.f1

    @property
    def macro_f1(self) -> float:
        return float(np.mean([scores.f1 for scores in self.tags.values()] or [0]))

    @property
    def average_precision(self) -> float | None:
        """The mean over the tags."""
        found = [s.average_precision for s in self.tags.values() if s.average_precision is not None]
        return float(np.mean(found)) if found else None

    def rank_tags(self) -> list[tuple[Label, TagScores]]:
        """The commonest first."""
        return sorted(self.tags.items(), key=lambda item: -item[1].rows)

    def to_dict(self) -> dict[str, Any]:
        """As `deciban evaluate --json` prints it."""
        names = (
            "rows",
            "micro_f1",
            "macro_f1",
            "exact_match",
            "baseline",
            "average_precision",
            "log_loss",
            "notes",
        )
        return {
            **{name: getattr(self, name) for name in names},
            "precision": self.micro.precision,
            "recall": self.micro.recall,
            "reliability": [each._asdict() for each in self.reliability],
            "tags": {key_of(tag): scores.to_dict() for tag, scores in self.tags.items()},
        }


class TagEvaluator:
    """Takes batches of tagged rows, and keeps only totals and the `mistakes` most confident mistakes."""

    def __init__(self, model: TagModel, threshold: Any = None, costs: Any = None, mistakes: int = 10) -> None:
        self._model, self._threshold, self._costs, self._most_mistakes = model, threshold, costs, mistakes
        self._tags, self._overlap = model.classes, Overlap(model)
        self._rows = self._exact = self._blank = self._all_unknown = 0
        self._unknown: Counter[Label] = Counter()
        self._loss, self._cutoffs = 0.0, np.empty(0)
        #: For each tag, the fields of `TagScores`; and its rows by bin, and by whether they have it.
        self._counts = np.zeros((3, len(self._tags)), np.int64)
        self._ranks = np.zeros((len(self._tags), len(_EDGES) + 1, 2), np.int64)
        #: For each bin: the cases, the sum of their probabilities, and those that were true.
        self._reliability = np.zeros((3, RELIABILITY_BINS))
        self._mistakes: list[tuple[float, TagMistake]] = []

    def add(self, X: Any, y: Any, place: Callable[[int], str] = lambda row: f"row {row}") -> None:
        given, known = read_tags(y, self._model.form), set(self._tags)
        if len(given.which) != size_of(X):
            raise InputError(f"There are {size_of(X):,} rows but {len(given.which):,} lists of tags.")
        for own, times in zip(given.sets, np.bincount(given.which).tolist(), strict=True):
            for tag in own - known:
                self._all_unknown += times
                if tag in self._unknown or len(self._unknown) < MOST_UNKNOWN:
                    self._unknown[tag] += times
        is_known = np.array([own <= known for own in given.sets], bool)
        for batch, rows in split_batches(X, np.ones(len(given.which), bool), len(self._tags)):
            which = given.which[rows]
            truths = given._replace(which=which).to_matrix(self._tags)
            decisions = self._model.decide(batch, self._threshold, self._costs)
            self._count(decisions, truths, is_known[which])
            self._overlap.add(batch, len(rows))
            for loss, row, tag in self._find_mistakes(decisions, truths):
                labels, claimed = sorted(given.sets[which[row]]), float(decisions.probabilities[row, tag])
                found = TagMistake(
                    place(int(rows[row])), one_row(batch, row), labels, self._tags[tag], claimed
                )
                self._mistakes.append((loss, found))
            self._mistakes = heapq.nlargest(self._most_mistakes, self._mistakes, key=lambda item: item[0])

    def _count(self, decisions: TagDecisions, truths: Mask, is_known: Mask) -> None:
        probabilities, chosen, self._cutoffs = decisions.probabilities, decisions.chosen, decisions.cutoffs
        self._rows += len(truths)
        self._blank += int((~decisions.known).sum())
        self._exact += int(((chosen == truths).all(axis=1) & is_known).sum())
        self._counts += [part.sum(axis=0) for part in (truths, chosen, truths & chosen)]
        self._loss += float(_find_losses(probabilities, truths).sum())
        np.add.at(
            self._ranks, (np.arange(len(self._tags)), _EDGES.searchsorted(probabilities), truths * 1), 1
        )
        bins = np.minimum(probabilities * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int).ravel()
        self._reliability += [
            np.bincount(bins, w, RELIABILITY_BINS) for w in (None, probabilities.ravel(), truths.ravel())
        ]

    def _find_mistakes(self, decisions: TagDecisions, truths: Mask) -> list[tuple[float, int, int]]:
        """(loss, row, tag) for the tags that were given wrongly. A rare tag that is missed says little."""
        losses = _find_losses(decisions.probabilities, truths) * (decisions.chosen & ~truths)
        worst, tags = losses.max(axis=1), losses.argmax(axis=1)
        rows: Positions = np.argsort(-worst, kind="stable")[: self._most_mistakes]
        return [(float(worst[row]), row, int(tags[row])) for row in rows.tolist() if worst[row]]

    def _list_notes(self) -> list[str]:
        notes = []
        if self._unknown:
            named = listed([tag for tag, _ in self._unknown.most_common()], 5)
            notes.append(f"The model lacks some of these rows' tags, which count as missed: {named}.")
        notes += self._overlap.list_notes()
        if self._blank > self._rows / 5:
            notes.append(
                f"The model knows nothing in {plural(self._blank, 'row')}, and answered with its priors."
            )
        return notes

    def _find_baseline(self, all_rows: int) -> float:
        commonest = np.argsort([-rows for rows in self._model.class_rows.values()], kind="stable")
        right = np.cumsum(self._counts[0, commonest])
        return float((2 * right / (all_rows + self._rows * np.arange(1, len(right) + 1))).max())

    def result(self) -> TagEvaluation:
        if not self._rows:
            raise InputError("There are no rows to score the model against.")
        tags = {}
        for tag, counts, ranks, cutoff in zip(
            self._tags, self._counts.T, self._ranks, self._cutoffs, strict=True
        ):
            if counts.any():
                ranking = Ranking.of_bins(np.append(0, _EDGES), ranks)
                rows, predicted, right = counts.tolist()
                tags[tag] = TagScores(rows, predicted, right, float(cutoff), ranking.average_precision())
        rows, predicted, right = self._counts.sum(axis=1).tolist()
        micro = TagScores(rows + self._all_unknown, predicted, right)
        return TagEvaluation(
            model=self._model,
            rows=self._rows,
            tags=tags | {tag: TagScores(rows, 0, 0) for tag, rows in self._unknown.items()},
            micro=micro,
            exact_match=self._exact / self._rows,
            baseline=self._find_baseline(micro.rows),
            log_loss=self._loss / self._rows / len(self._tags),
            reliability=[
                Reliability(int(n), p / n, true / n) for n, p, true in self._reliability.T.tolist() if n
            ],
            notes=self._list_notes(),
            mistakes=[mistake for _, mistake in self._mistakes],
        )


def _find_losses(probabilities: Floats, truths: Mask) -> Floats:
    return -np.log(np.maximum(np.where(truths, probabilities, 1 - probabilities), 1e-15))
