"""An exact account of one answer: the terms that prediction added, for one class against another."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Floats
from deciban.data.batch import Batch
from deciban.data.labels import Label
from deciban.display import printable
from deciban.errors import InputError
from deciban.likelihoods.base import JOINT, PRIOR, Likelihood, Span, Supplement, Term, Word, Working
from deciban.scoring.decisions import Decision, place_of
from deciban.scoring.familiarity import WORDS, Best, Reference
from deciban.scoring.scorer import Scorer

__all__ = ["Explanation", "Part", "Term", "explain"]

#: Printing shows this many parts, the strongest, and sums up the rest.
MOST_SHOWN = 20
#: Beneath them it shows so many combinations, if they come to so many decibans.
COMBINATIONS_SHOWN, LEAST_SHOWN = 5, 0.5
#: The text of a cell that says nothing by itself, as a gap may.
IN_COMBINATION = "(in combination)"


class Part(NamedTuple):
    """A word or a cell, with its share of every feature that covers it."""

    column: str
    text: str
    log_odds: float
    known: bool = True
    span: Span | None = None

    @property
    def factor(self) -> float:
        return math.inf if self.log_odds > 709 else math.exp(self.log_odds)

    @property
    def decibans(self) -> float:
        return 10 * self.log_odds / math.log(10)

    def to_dict(self) -> dict[str, Any]:
        """As `deciban predict --reasons --json` prints it."""
        return {"column": self.column, "text": self.text, "log_odds": self.log_odds}


def _decibans(part: Part) -> str:
    return f"{part.decibans:{'+.1f' if abs(part.decibans) < 1e6 else '+.2g'}} db"


@dataclass(frozen=True, repr=False)
class Explanation(Decision):
    """A `Decision` with its reasons, from `Classifier.explain`. It prints as a table, and draws itself in a notebook.

    Attributes
    ----------
    against : str, number or bool
        The class that `label` is compared with.
    log_odds : float or None
        The natural log of P(label) / P(against).
    prior : float
        The log odds before any evidence, biases included.
    evidence : list of dict
        The "column", "feature" and "log_odds" of each feature. With `prior` they add up to `log_odds`.
        A combination has None for its "column", and lists its "columns".
    unknown : list of str
        The words and values that the model has not seen.
    unfamiliar : list of str
        If the status is "unfamiliar", the words that the best class has never met, or the strangest cells.
    parts : list of Part
        The same sum for people: each word or cell, with its `column`, `text`, `log_odds`, `factor` and `decibans`.
    combinations : list of Part
        What cells say together, strongest first. Each is already shared out equally among its cells' `parts`.
    meaning : float or None
        What an encoder's vectors add to `log_odds`. It is already shared out among the words' `parts`.
    terms : list of Term
        What each feature adds to the score of every class, with its counts.
    joint, log_priors : ndarray of shape (classes,)
        The score of each class, after the evidence and before it.

    Examples
    --------
    >>> from deciban import Classifier
    >>> toy = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
    >>> why = toy.explain("cheap pills")
    >>> why.label, why.against, round(why.log_odds, 3), why.unknown
    ('spam', 'ham', 0.693, ['pills'])
    """

    against: Label | None
    log_odds: float | None
    prior: float
    evidence: list[dict[str, Any]]
    unknown: list[str]
    unfamiliar: list[str]
    parts: list[Part] = field(compare=False)
    terms: list[Term] = field(compare=False)
    joint: Floats = field(compare=False)
    log_priors: Floats = field(compare=False)
    combinations: list[Part] = field(compare=False)
    meaning: float | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """As `deciban explain --json` prints it."""
        reasons = {
            "against": self.against,
            "log_odds": self.log_odds,
            "prior": self.prior,
            "unknown": self.unknown,
            "unfamiliar": self.unfamiliar,
            **({} if self.meaning is None else {"meaning": self.meaning}),
        }
        return {**super().to_dict(), **reasons, "evidence": self.evidence}

    def _headline(self) -> str:
        if self.label is None or self.probabilities is None:
            return "undefined: with alpha 0, every class is ruled out"
        status = "" if self.status == "ok" else f" ({self.status.replace('_', ' ')})"
        return f"{self.label} at {self.probabilities[self.label]:.1%}{status}, against {self.against}"

    def _lines(self) -> list[Part]:
        """The prior and the strongest parts, with a word that is repeated summed."""
        several = len({part.column for part in self.parts if part.column}) > 1
        sums: dict[str, float] = {}
        for part in self.parts:
            name = f"{part.column}: {part.text}" if several and part.column else part.text
            sums[name] = sums.get(name, 0.0) + part.log_odds
        ranked = sorted((name for name in sums if sums[name]), key=lambda name: -abs(sums[name]))
        shown, rest = set(ranked[:MOST_SHOWN]), ranked[MOST_SHOWN:]
        lines = [
            Part("", "(prior)", self.prior),
            *(Part("", name, sums[name]) for name in sums if name in shown),
        ]
        return lines + [Part("", f"({len(rest):,} more)", sum(sums[name] for name in rest))] * bool(rest)

    @property
    def strongest_combinations(self) -> list[Part]:
        """The few `combinations` that are worth showing to a person."""
        return [part for part in self.combinations[:COMBINATIONS_SHOWN] if abs(part.decibans) >= LEAST_SHOWN]

    def _notes(self) -> list[str]:
        lists = {"unknown": self.unknown, "unfamiliar": self.unfamiliar}
        notes = [f"{name}: {', '.join(found[:MOST_SHOWN])}" for name, found in lists.items() if found]
        if self.meaning is not None:
            notes.insert(0, f"of which, from meaning: {_decibans(Part('', '', self.meaning))}")
        return notes

    def __repr__(self) -> str:
        lines = self._lines()
        width = min(max(len(line.text) for line in lines), 40)
        rows = [
            f"  {line.text[:width]:<{width}}  x{line.factor:<9.3g} {_decibans(line):>9}" for line in lines
        ]
        if strongest := self.strongest_combinations:
            rows += [
                "  of which, in combination:",
                *(f"  {_decibans(part):>10}  {part.text}" for part in strongest),
            ]
        unknown = [f"  {note}" for note in self._notes()]
        return "\n".join(printable(line) for line in [self._headline(), *rows, *unknown])

    def _repr_html_(self) -> str:
        import html  # Its table of entities would slow the start of every command.

        lines = self._lines()
        longest = max((abs(line.log_odds) for line in lines if math.isfinite(line.log_odds)), default=0) or 1

        def bar(value: float, colour: str, side: str) -> str:
            size = 120 * min(value / longest, 1) if value > 0 else 0
            style = f"width:{size:.0f}px;height:1em;background:{colour};float:{side}"
            return f'<td style="padding:0"><div style="{style}"></div></td>'

        rows = "".join(
            f"<tr><td>{html.escape(printable(line.text))}</td>{bar(-line.log_odds, '#d55e00', 'right')}"
            f"{bar(line.log_odds, '#0072b2', 'left')}<td>&times;{line.factor:.3g}</td><td>{_decibans(line)}</td></tr>"
            for line in lines
        )
        together = "".join(
            f"<li>{html.escape(printable(part.text))}: {_decibans(part)}</li>"
            for part in self.strongest_combinations
        )
        together = together and f"<p>Of which, in combination:</p><ul>{together}</ul>"
        unknown = "".join(
            f"<p>{note[0].upper()}{html.escape(printable(note[1:]))}</p>" for note in self._notes()
        )
        headline = html.escape(printable(self._headline()))
        # The classes keep notebooks from reading dollar signs as mathematics.
        body = f"<b>{headline}</b><table>{rows}</table>{together}{unknown}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _gap(logs: Floats, first: int, second: int) -> float:
    return 0.0 if logs[first] == logs[second] else float(logs[first]) - float(logs[second])


def _in_order(term: Term, order: Any) -> Term:
    counts = None if term.counts is None else term.counts[order]
    fraction = term.fraction and (term.fraction[0][order], term.fraction[1][order])
    return replace(term, logs=term.logs[order], counts=counts, fraction=fraction)


def work_out(scorer: Scorer, batch: Batch, likelihoods: list[Likelihood]) -> Working:
    """The terms of one cell. Those of a supplement are shared among the words that its main likelihood found."""
    terms: list[Term] = []
    words: list[Word] = []
    for likelihood in likelihoods:
        weights = scorer.weights[likelihood.block]
        if isinstance(likelihood, Supplement):
            found, own = likelihood.explain_among(batch, weights, words), list[Word]()
        elif given := likelihood.take_from(batch):
            found, own = likelihood.explain_weighted(given[0], weights)
        else:
            continue
        if sources := scorer.schema.specs[likelihood.column].sources:
            # Counts go by their numbers, but here those stand for named columns.
            named = {str(at): source for at, source in enumerate(sources)}
            found = [replace(term, feature=named.get(term.feature, term.feature)) for term in found]
            own = [word._replace(text=named[word.text]) for word in own]
        words += own
        terms += [_in_order(term, scorer.order) for term in found]
    return Working(terms, words)


def list_parts(column: str, working: Working, first: int, second: int) -> list[Part]:
    """Each word with its share of the terms that cover it, and then the terms that cover none."""
    terms, sums = [term for term in working.terms if term.view != PRIOR], [0.0] * len(working.words)
    for term in terms:
        for at in term.covers:
            sums[at] += _gap(term.logs, first, second) / len(term.covers)
    parts = [
        Part(column, word.text, total, word.known, word.span)
        for word, total in zip(working.words, sums, strict=True)
    ]
    return parts + [Part(column, t.feature, _gap(t.logs, first, second)) for t in terms if not t.covers]


def _share_out(parts: list[Part], terms: list[Term], first: int, second: int) -> list[Part]:
    """The parts with each joint term shared equally among its columns, so that a cell stays one line."""
    parts, places = list(parts), {part.column: at for at, part in reversed([*enumerate(parts)])}
    for term in terms:
        for name in term.columns:
            if name not in places:
                places[name] = len(parts)
                parts.append(Part(name, IN_COMBINATION, 0.0))
            part, share = parts[places[name]], _gap(term.logs, first, second) / len(term.columns)
            parts[places[name]] = part._replace(log_odds=part.log_odds + share)
    return parts


def _describe(term: Term, log_odds: float) -> dict[str, Any]:
    if len(term.columns) < 2:
        return {"column": term.column, "feature": term.feature, "log_odds": log_odds}
    return {"column": None, "columns": list(term.columns), "feature": term.feature, "log_odds": log_odds}


def _list_strange(
    scorer: Scorer, batch: Batch, reference: Reference, joint: Floats, parts: list[Part], unmet: list[str]
) -> list[str]:
    """The words that the best class has never met, or the most surprising cells: whichever sign ranks lowest."""
    best = Best.of(joint[None], scorer.order)
    if reference.rank_signs(scorer.measure_signs(batch, best)).argmin() == WORDS:
        return list(dict.fromkeys(unmet))
    cells = {part.column: part.text for part in reversed(parts)}
    surprises = {
        each.column: surprise[0]
        for each in scorer.ready_for(batch).values()
        if not isinstance(each, Supplement) and (found := each.take_from(batch))
        if (surprise := each.measure_surprise(found[0], best.codes, None)) is not None
        and not np.isnan(surprise[0])
    }
    ranked = sorted(surprises, key=lambda name: -surprises[name])
    return [
        f"{name}: {cells.get(name, '')}"
        for name in ranked
        if surprises[name] >= min(surprises[ranked[0]], surprises[ranked[0]] / 2)
    ]


def explain(
    scorer: Scorer,
    batch: Batch,
    decision: Decision,
    joint: Floats,
    final: Floats,
    against: Any,
    label: Any,
    reference: Reference,
) -> Explanation:
    """`joint` is the row's raw scores, and `final` its log probabilities, which differ if it was calibrated."""
    classes, ready = scorer.classes, scorer.ready_for(batch)
    ranked = np.argsort(-np.nan_to_num(final, nan=0.0), kind="stable").tolist()
    other = None if against is None else place_of(against, classes, "against")
    label = decision.label if label is None else label
    first = next(at for at in ranked if at != other) if label is None else place_of(label, classes, "label")
    second = next(at for at in ranked if at != first) if other is None else other
    if first == second:
        raise InputError(f"The answer is {classes[first]!r}, so it cannot be explained against that class.")

    terms: list[Term] = []
    parts: list[Part] = []
    starts, unmet = scorer.starts[int(decision.status != "no_evidence")], []
    for name in batch.columns:
        found, words = work_out(scorer, batch, [each for each in ready.values() if each.column == name])
        starts = sum((term.logs for term in found if term.view == PRIOR), starts)
        found = [term for term in found if term.view != PRIOR]
        met = {
            at
            for t in found
            if t.view == "words" and t.counts is not None and t.counts[ranked[0]]
            for at in t.covers
        }
        if scorer.tally.kinds.get(name) in ("text", "counts"):
            unmet += [word.text for at, word in enumerate(words) if at not in met]
        parts += list_parts(name, Working(found, words), first, second)
        terms += found
    together = [
        _in_order(term, scorer.order)
        for each in ready.values()
        if each.column == JOINT
        for term in each.explain_weighted(batch, scorer.weights[each.block]).terms
    ]
    parts, terms = _share_out(parts, together, first, second), terms + together
    combinations = [
        Part("", term.feature, _gap(term.logs, first, second)) for term in together if len(term.columns) > 1
    ]
    meanings = [_gap(term.logs, first, second) for term in terms if term.view == "meaning"]
    evidence = [_describe(term, _gap(term.logs, first, second)) for term in terms]
    log_odds = None if decision.label is None else _gap(final, first, second)
    if final is not joint and log_odds is not None:
        correction = (
            log_odds - _gap(joint, first, second) if math.isfinite(_gap(joint, first, second)) else 0.0
        )
        evidence.append({"column": None, "feature": "calibration", "log_odds": correction})
        parts.append(Part("", "calibration", correction))
    return Explanation(
        None if decision.label is None else classes[first],
        decision.probabilities,
        decision.status,
        decision.familiarity,
        classes[second],
        log_odds,
        _gap(starts, first, second),
        evidence,
        list(dict.fromkeys(part.text for part in parts if not part.known)),
        _list_strange(scorer, batch, reference, joint, parts, unmet)
        if decision.status == "unfamiliar"
        else [],
        parts,
        terms,
        joint,
        starts,
        sorted(combinations, key=lambda part: -abs(part.log_odds)),
        meaning=sum(meanings) if meanings else None,
    )
