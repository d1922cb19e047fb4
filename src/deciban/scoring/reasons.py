"""The strongest parts of many rows' explanations, at a small part of the cost of explaining each.

Columns of one part a cell, and combinations, are scored for all rows at once. Only texts and dates go row by row.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from numbers import Integral

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.data.batch import Batch
from deciban.data.cells import Numbers
from deciban.display import quoted
from deciban.errors import InputError
from deciban.likelihoods.base import JOINT, Joint, Likelihood
from deciban.scoring.explanation import IN_COMBINATION, Part, list_parts, work_out
from deciban.scoring.scorer import Scorer

#: Rows times classes that are worked at once.
MOST_CELLS = 50_000
#: Less evidence than this is what rounding has left of none.
LEAST = 1e-9


def _subtract(logs: Floats, pairs: Positions) -> Floats:
    """Each row's log for its first class less that for its second. Two that are ruled out are level."""
    first, second = np.take_along_axis(logs, pairs, 1).T
    return np.subtract(first, second, out=np.zeros(len(logs)), where=first != second)


def _join_repeats(parts: list[Part]) -> Iterator[Part]:
    firsts, sums = {part.text: part for part in reversed(parts)}, dict.fromkeys((p.text for p in parts), 0.0)
    for part in parts:
        sums[part.text] += part.log_odds
    return (firsts[text]._replace(log_odds=total) for text, total in sums.items())


class _Reasons:
    """`pairs` has, for each row, the places of the class to explain and of the one that it is against."""

    def __init__(self, scorer: Scorer, batch: Batch, pairs: Positions) -> None:
        self._scorer, self._batch, self._pairs, self._codes = scorer, batch, pairs, scorer.order[pairs]
        self._likelihoods: dict[str, list[Likelihood]] = {name: [] for name in (*batch.columns, JOINT)}
        for each in scorer.ready_for(batch).values():
            self._likelihoods[each.column].append(each)
        #: For each column, its share of what the combinations say.
        self._shares = {name: np.zeros(batch.size) for name in batch.columns}
        for joint in self._likelihoods.pop(JOINT):
            assert isinstance(joint, Joint)
            for name, logs in joint.share_out(batch, scorer.weights[joint.block]):
                self._shares[name] += _subtract(logs, self._codes)
        self._names: dict[tuple[str, int], Part] = {}

    def _weigh_cells(self, name: str) -> Floats:
        sums = self._shares[name].copy()
        for each in self._likelihoods[name]:
            if found := each.take_from(self._batch):
                logs = each.weighted(found[0], self._scorer.weights[each.block]).logs
                sums[found[1]] += _subtract(logs, self._codes[found[1]])
        return sums

    def _take_cell(self, name: str, row: int) -> Batch:
        absent = {name: self._batch.absent[name]} if name in self._batch.absent else {}
        return Batch(self._batch.size, {name: self._batch.columns[name]}, absent).take(np.array([row]))

    def _explain_cell(self, name: str, row: int) -> list[Part]:
        cell, likelihoods = self._take_cell(name, row), self._likelihoods[name]
        main, weights = likelihoods[0], self._scorer.weights
        found = len(likelihoods) == 1 and main.take_from(cell)
        if found and (weighed := main.weigh_words(found[0], weights[main.block], *self._codes[row])):
            words, sums = weighed[0], weighed[1].tolist()
            return [Part(name, w.text, total, w.known, w.span) for w, total in zip(words, sums, strict=True)]
        return list_parts(name, work_out(self._scorer, cell, likelihoods), *self._pairs[row])

    def _list_parts(self, name: str, row: int) -> list[Part]:
        first, *rest = self._explain_cell(name, row) or [Part(name, IN_COMBINATION, 0.0)]
        return [first._replace(log_odds=first.log_odds + float(self._shares[name][row])), *rest]

    def _name_cell(self, name: str, row: int, key: int, log_odds: float) -> Part:
        """Equal cells have the same `key`, and are explained only once."""
        cells = self._batch.columns[name]
        if isinstance(cells, Numbers) and np.isfinite(value := cells.values[row]):
            return Part(name, f"{value:.15g}", log_odds)
        if (name, key) not in self._names:
            self._names[name, key] = self._list_parts(name, row)[0]
        return self._names[name, key]._replace(log_odds=log_odds)

    def find(self, k: int) -> list[list[Part]]:
        batch, found = self._batch, [list[Part]() for _ in range(self._batch.size)]
        used = {name: own for name, own in self._likelihoods.items() if own}
        whole = [name for name, own in used.items() if all(e.kind in ("number", "category") for e in own)]
        if whole:
            sums = np.column_stack([self._weigh_cells(name) for name in whole])
            keys = [batch.columns[name].hashes().tolist() for name in whole]
            for row, places in enumerate(np.argsort(-np.abs(sums), axis=1, kind="stable")[:, :k].tolist()):
                found[row] += [
                    self._name_cell(whole[at], row, keys[at][row], total)
                    for at in places
                    if abs(total := float(sums[row, at])) > LEAST
                ]
        for name in (name for name in used if name not in whole):
            for row, parts in enumerate(found):
                parts += (
                    part for part in _join_repeats(self._list_parts(name, row)) if abs(part.log_odds) > LEAST
                )
                parts[:] = heapq.nlargest(k, parts, key=lambda part: abs(part.log_odds))
        return found


def find_reasons(scorer: Scorer, batch: Batch, scores: Floats, best: Positions, k: int) -> list[list[Part]]:
    """For each row's `best` class against the best other by `scores`. A row whose best is -1 has none."""
    if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
        raise InputError(f"k must be a whole number, 1 or more; got {quoted(k)}.")
    others = np.nan_to_num(scores, nan=0.0)
    others[np.arange(len(best)), best] = -np.inf
    pairs, found = np.column_stack([best, others.argmax(axis=1)]), [list[Part]() for _ in best]
    defined, step = np.flatnonzero(best >= 0), max(MOST_CELLS // len(scorer.classes), 1)
    for start in range(0, len(defined), step):
        rows = defined[start : start + step]
        for row, parts in zip(rows, _Reasons(scorer, batch.take(rows), pairs[rows]).find(k), strict=True):
            found[row] = parts
    return found
