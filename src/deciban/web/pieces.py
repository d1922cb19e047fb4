"""The pieces of evidence that the page names. The odds axis and the working list the same ones.

A piece is a word with all its repeats, or a cell. It holds a share of every term that covers it.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from deciban.data.arrays import Floats
from deciban.scoring.explanation import Explanation, Term

T = TypeVar("T")


class Share(NamedTuple):
    """A pair of words gives each word half of its term."""

    term: Term
    size: float

    @property
    def logs(self) -> Floats:
        return self.size * self.term.logs


@dataclass
class Piece:
    column: str
    text: str
    log_odds: float = 0.0
    known: bool = True
    #: How often the row holds it.
    times: int = 0
    shares: list[Share] = field(default_factory=list)

    def add_up(self, at: int) -> float:
        """What it adds to the log score of one class."""
        return sum(share.size * float(share.term.logs[at]) for share in self.shares)

    @property
    def only_term(self) -> Term | None:
        return self.shares[0].term if [share.size for share in self.shares] == [1] else None

    @property
    def note(self) -> str | None:
        """What a reader would otherwise find odd about its factor."""
        if not self.known and any(not share.term.columns for share in self.shares):
            views = {share.term.view for share in self.shares}
            ways = ["letters"] * ("characters" in views) + ["meaning"] * ("meaning" in views)
            return f"new: read by its {' and '.join(ways) or 'words'}"
        if self.times < 2:
            return None
        term = self.only_term
        return f"{self.times:,} times" + (", counted once" if term and term.times == 1 else "")

    def list_ruled_out(self, places: Sequence[int]) -> list[int]:
        return [at for at in places if self.add_up(at) == -np.inf]


def gather(found: Explanation) -> list[Piece]:
    """In the order of the row. A calibration's correction is no piece."""
    pieces: dict[tuple[str, str], Piece] = {}
    words: dict[str, list[str]] = defaultdict(list)
    for part in found.parts:
        if part.column:
            piece = pieces.setdefault(
                (part.column, part.text), Piece(part.column, part.text, known=part.known)
            )
            piece.log_odds += part.log_odds
            piece.times += 1
            words[part.column].append(part.text)
    for term in found.terms:
        if term.columns:
            # A term of several cells is shared equally among them.
            for name in term.columns:
                pieces[name, words[name][0]].shares.append(Share(term, 1 / len(term.columns)))
            continue
        covered = [words[term.column][at] for at in term.covers] or [term.feature]
        for text, times in Counter(covered).items():
            pieces[term.column, text].shares.append(Share(term, times / len(covered)))
    return list(pieces.values())


def split_strongest(items: Sequence[T], sizes: Sequence[float], limit: int) -> tuple[list[T], list[T]]:
    """The items of the largest sizes, in their order, and the rest. A rest of one is kept too."""
    if len(items) <= limit + 1:
        return list(items), []
    kept = set(heapq.nlargest(limit, range(len(items)), key=lambda at: abs(sizes[at])))
    return [items[at] for at in sorted(kept)], [item for at, item in enumerate(items) if at not in kept]
