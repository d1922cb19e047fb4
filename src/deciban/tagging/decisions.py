"""From the probabilities of tags to decisions, and the exact account of one tag's probability."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from deciban.data.arrays import Floats, Mask, Positions
from deciban.data.batch import Batch
from deciban.data.conversion import spelled
from deciban.data.labels import Label
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.likelihoods.base import Supplement, Term, Word, Working
from deciban.schema.settings import probability
from deciban.scoring.decisions import NO_EVIDENCE, OK, STATUSES, Threshold, rank_top
from deciban.scoring.explanation import Explanation, Part, list_parts
from deciban.tagging.scorer import TagScorer, to_probabilities


@dataclass(frozen=True)
class TagDecision:
    """The answer for one row, from `Tagger.decide`.

    Attributes
    ----------
    labels : list
        The tags whose probabilities are above their cut-offs, likeliest first. There may be none.
    probabilities : dict
        {tag: probability}. They need not sum to 1.
    status : str
        "ok"; or "no_evidence", when nothing in the row is known. Each probability is then the tag's share of the rows.
    top : list of dict or None
        The "label" and "probability" of the likeliest tags, best first, if they were asked for.

    Examples
    --------
    >>> from deciban import Tagger
    >>> toy = Tagger().fit(["wheat harvest", "oil prices", "lunch"], [["grain", "wheat"], ["oil"], []])
    >>> toy.decide(["wheat"])[0].labels
    ['grain', 'wheat']
    """

    labels: list[Label]
    probabilities: dict[Label, float]
    status: str
    top: list[dict[str, Any]] | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """As `deciban predict --json` prints it."""
        found = {"labels": self.labels, "probabilities": self.probabilities, "status": self.status}
        return found if self.top is None else {**found, "top": self.top}


@dataclass(frozen=True, eq=False)
class TagDecisions(Sequence[TagDecision]):
    """The decisions for many rows, as arrays of [rows, tags]."""

    classes: Sequence[Label]
    probabilities: Floats
    cutoffs: Floats
    known: Mask
    #: The places of each row's likeliest tags, as [rows, top].
    top: Positions | None = None
    #: What stands between the tags in a cell of the model's files.
    separator: str | None = None
    familiarity = None

    @property
    def best(self) -> Positions:
        """The place of each row's likeliest tag, which the row need not get."""
        return self.probabilities.argmax(axis=1)

    @cached_property
    def chosen(self) -> Mask:
        return self.probabilities > self.cutoffs

    @property
    def statuses(self) -> Positions:
        return np.where(self.known, OK, NO_EVIDENCE)

    def list_labels(self, rows: slice = slice(None)) -> list[list[Label]]:
        """The tags of each row, likeliest first."""
        chosen = self.chosen[rows]
        found: list[list[Label]] = [[] for _ in chosen]
        at, tags = np.nonzero(chosen)
        order = np.argsort(-self.probabilities[rows][at, tags], kind="stable")
        for row, tag in zip(at[order].tolist(), tags[order].tolist(), strict=True):
            found[row].append(self.classes[tag])
        return found

    def write_labels(self) -> list[str] | list[list[Label]]:
        """Each row's tags as the model reads them from a file: with its separator, or else as a list."""
        found = self.list_labels()
        return [self.separator.join(map(spelled, tags)) for tags in found] if self.separator else found

    def __len__(self) -> int:
        return len(self.known)

    @overload
    def __getitem__(self, row: int) -> TagDecision: ...

    @overload
    def __getitem__(self, row: slice) -> list[TagDecision]: ...

    def __getitem__(self, row: int | slice) -> TagDecision | list[TagDecision]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        row = range(len(self))[row]
        probabilities = dict(zip(self.classes, self.probabilities[row].tolist(), strict=True))
        best = None if self.top is None else [self.classes[at] for at in self.top[row]]
        top = None if best is None else [{"label": tag, "probability": probabilities[tag]} for tag in best]
        status = STATUSES[OK if self.known[row] else NO_EVIDENCE]
        return TagDecision(self.list_labels(slice(row, row + 1))[0], probabilities, status, top=top)


def find_tag(tag: Any, tags: Sequence[Label]) -> int:
    try:
        return tags.index(tag)
    except ValueError:
        raise InputError(f"There is no tag {quoted(tag)}. The tags are {listed(tags)}.") from None


def decide(scorer: TagScorer, batch: Batch, threshold: Threshold, top: int | None) -> TagDecisions:
    """A `threshold`, for all tags or as {tag: probability}, takes the place of the cut-offs."""
    tags, cutoffs = [scorer.tags[at] for at in scorer.order], scorer.cutoffs[scorer.order]
    if isinstance(threshold, Mapping):
        for tag, least in threshold.items():
            cutoffs[find_tag(tag, tags)] = probability(least, f"The threshold of {quoted(tag)}")
    elif threshold is not None:
        cutoffs[:] = probability(threshold, "threshold")
    logs, known = scorer.score(batch)
    probabilities = to_probabilities(logs).take(scorer.order, axis=1)
    best, separator = rank_top(probabilities, top), scorer.base.settings.tag_separator
    return TagDecisions(tags, probabilities, cutoffs, known, best, separator)


@dataclass(frozen=True, repr=False)
class TagExplanation(Explanation):
    """An `Explanation` of one tag, its `label`, against the rows that lack it. From `Tagger.explain`.

    Attributes
    ----------
    labels : list
        The tags that the row gets.
    cutoff : float
        The probability above which a row gets this tag.
    label, against, probabilities, status, log_odds, prior, evidence, unknown, parts, terms, joint, log_priors
        As in an `Explanation`. Each array has the tag, and then the rest.
    familiarity, unfamiliar, combinations, meaning, top
        None, or empty.

    Examples
    --------
    >>> from deciban import Tagger
    >>> toy = Tagger().fit(["wheat harvest", "oil prices", "lunch"], [["grain", "wheat"], ["oil"], []])
    >>> why = toy.explain("wheat", "oil")
    >>> why.label, why.against, why.labels
    ('oil', 'not oil', ['grain', 'wheat'])
    """

    labels: list[Label]
    cutoff: float

    def to_dict(self) -> dict[str, Any]:
        """As `deciban explain --json` prints it."""
        found = {
            name: part
            for name, part in super().to_dict().items()
            if name not in ("familiarity", "unfamiliar")
        }
        return {"labels": self.labels, **found, "cutoff": self.cutoff}


def explain(scorer: TagScorer, batch: Batch, tag: Any) -> TagExplanation:
    """For one row, and by default its likeliest tag. The arrays of each term are for the tag, and then the rest."""
    (logs,), (is_known,) = scorer.score(batch)
    decision = decide(scorer, batch, None, None)[0]
    if tag is None:
        tag = max(decision.labels or decision.probabilities, key=decision.probabilities.__getitem__)
    at = find_tag(tag, scorer.tags)
    terms: list[Term] = []
    parts: list[Part] = []
    for name in batch.columns:
        working = _work_out(scorer, batch, name, at)
        parts += list_parts(name, working, 0, 1)
        terms += working.terms
    prior = float(scorer.log_priors[at] + is_known * scorer.weights[at, 0])
    return TagExplanation(
        label=scorer.tags[at],
        probabilities=decision.probabilities,
        status=decision.status,
        familiarity=None,
        against=f"not {scorer.tags[at]}",
        log_odds=float(logs[at]),
        prior=prior,
        evidence=[{"column": t.column, "feature": t.feature, "log_odds": float(t.logs[0])} for t in terms],
        unknown=list(dict.fromkeys(part.text for part in parts if not part.known)),
        unfamiliar=[],
        parts=parts,
        terms=terms,
        joint=np.array([logs[at], 0]),
        log_priors=np.array([prior, 0]),
        combinations=[],
        labels=decision.labels,
        cutoff=float(scorer.cutoffs[at]),
    )


def _work_out(scorer: TagScorer, batch: Batch, column: str, tag: int) -> Working:
    """The terms of one cell. Those of a supplement are shared among the words that its main likelihood found."""
    terms: list[Term] = []
    words: list[Word] = []
    for block, each in scorer.evidence.items():
        if block[0] != column or not (ready := each.ready_for(batch)):
            continue
        if given := ready.likelihood.take_from(batch):
            found, own = ready.explain(given[0], tag, scorer.weights[tag, scorer.layout.places[block]])
            if isinstance(ready.likelihood, Supplement):
                found = [replace(term, covers=tuple(range(len(words)))) for term in found if term.logs.any()]
            else:
                words += own
            terms += found
    return Working([_beside_rest(term, tag + 1) for term in terms], words)


def _beside_rest(term: Term, code: int) -> Term:
    counts = (
        None if term.counts is None else np.array([term.counts[code], term.counts[0] - term.counts[code]])
    )
    return replace(term, logs=np.append(term.logs, 0), counts=counts)
