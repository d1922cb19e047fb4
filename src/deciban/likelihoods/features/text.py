"""The features of text: counted in bulk, and named and placed for one row."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Keys, Mask
from deciban.data.cells import Texts, Tokens
from deciban.kernels import alphabet, counting
from deciban.kernels.lookup import Lexicon
from deciban.kernels.scan import Recipe, Rows, Scanner
from deciban.kernels.strings import from_objects
from deciban.likelihoods.base import Span
from deciban.statistics.base import Statistics
from deciban.statistics.counts import VIEWS, Counts, Labelled, Sums
from deciban.statistics.table import Names, Table

#: Changes whenever the same text would give other keys. A model file records it.
TOKENISER = 1
WORDS, PAIRS, GAPPED = range(3)
#: What people are told of a feature's view.
FAMILIES = ("words", "pairs", "pairs", "characters", "characters")
noun = "words"
#: An explanation names the features in so many characters of a text, and sums the rest.
LONGEST_READ = 30_000


def count(cells: Texts | Tokens, labelled: Labelled, recipe: Recipe, widths: Sequence[int]) -> Statistics:
    there = labelled.take(np.flatnonzero(is_there(cells)))
    views = count_features(cells.rows(), labelled, recipe, widths)
    return {**dict(zip(VIEWS, views, strict=False)), "texts": Sums.of_rows(there.codes, there.weights)}


def fixed_vocabulary(statistics: Statistics) -> int:
    """A text has none: its vocabulary is the words that were seen."""
    return 0


def rows(cells: Texts | Tokens) -> Rows:
    return cells.rows()


def summer(cells: Texts | Tokens, recipe: Recipe, once: bool) -> Callable[[Lexicon], tuple[Floats, Floats]]:
    """A function that sums a lexicon's terms over each row's features."""
    return lambda lexicon: lexicon.sums(cells.rows(), recipe, once)


def is_there(cells: Texts | Tokens) -> Mask:
    """An empty text is there, and lacks every word. None is not."""
    return cells.strings.sizes() >= 0 if isinstance(cells, Texts) else np.ones(len(cells), bool)


def find_gaps(cells: Texts | Tokens) -> None:
    """A word is there or absent, and never missing."""


def count_features(rows: Rows, labelled: Labelled, recipe: Recipe, widths: Sequence[int]) -> list[Counts]:
    """Counts for the first `len(widths)` views: the rows that hold each feature and, at width 2, its tokens."""
    codes, weights, _ = labelled
    if weights is None:
        order = labelled.by_class()
        groups = codes[order]
    else:
        # Rows of one class and weight are counted in whole numbers, and multiplied once.
        order = np.lexsort((weights, codes))
        codes, weights = codes[order], weights[order]
        opens = np.ones(len(order), bool)
        opens[1:] = (codes[1:] != codes[:-1]) | (weights[1:] != weights[:-1])
        groups, codes, weights = np.cumsum(opens, dtype=np.int32) - 1, codes[opens], weights[opens]
    found, spellings = counting.count(
        rows, recipe, order, groups, (*widths, *[1] * (len(VIEWS) - len(widths)))
    )
    views = []
    for view in range(len(widths)):
        keys, owners, values = found.pop(0)
        names = Names(*spellings).in_order() if view == WORDS and len(spellings[0]) else None
        if weights is None:
            views.append(Counts.of(Table.summed(keys, owners, values, None, names)))
        else:
            views.append(Counts.of(Table.summed(keys, codes[owners], values, weights[owners], names)))
    return views


class Feature(NamedTuple):
    name: str
    #: How often the row has it.
    times: float
    #: The tokens that it covers, each time.
    covers: list[int]


class Token(NamedTuple):
    text: str
    key: int
    span: Span | None


class Reading(NamedTuple):
    """One row as the tokeniser saw it: its tokens in order, and for each view its features by key."""

    tokens: list[Token]
    views: list[dict[int, Feature]]
    is_whole: bool = True

    def keys(self, view: int) -> Keys:
        return np.fromiter(self.views[view], np.uint64, len(self.views[view]))


@lru_cache(maxsize=4096)
def _normal_size(cluster: str) -> int:
    return len(alphabet.normalise(cluster).encode())


@lru_cache(maxsize=4096)
def _continues(character: str) -> bool:
    _, combining, alone = alphabet.describe(ord(character))
    return bool(combining) or not alone


def spans_in(original: str, spans: list[Span]) -> list[Span]:
    """Ranges of bytes of the normalised text, as ranges of characters of the original."""
    if original.isascii():
        return spans
    cuts = [at for at, character in enumerate(original) if at == 0 or not _continues(character)] + [
        len(original)
    ]
    ends = list(accumulate(_normal_size(original[cuts[i] : cuts[i + 1]]) for i in range(len(cuts) - 1)))
    last = len(cuts) - 1
    return [
        (cuts[min(bisect_right(ends, a), last)], cuts[min(bisect_left(ends, b) + 1, last)]) for a, b in spans
    ]


def read(cells: Texts | Tokens, recipe: Recipe) -> Reading:
    """The features of the first cell. The tokens of a text have their spans in it."""
    original = cells.strings[0] if isinstance(cells, Texts) else None
    is_whole = original is None or len(original) <= LONGEST_READ
    if original is not None and not is_whole:
        original = original[:LONGEST_READ].rsplit(None, 1)[0] if original[:LONGEST_READ].strip() else ""
        cells = Texts(from_objects([original]))
    text, count, found = Scanner(cells.rows(), recipe).features(0)
    if not is_whole:
        # What is made at the cut, from the end mark on, stands elsewhere in the whole text.
        ends_at = {WORDS: count, PAIRS: count}
        found = [
            (keys[: ends_at.get(view)], spans[: ends_at.get(view)])
            for view, (keys, spans) in enumerate(found)
        ]
    spans = found[0][1][:count]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    words = [text[start:end].decode(errors="replace") for start, end in spans]
    places: Sequence[Span | None] = [None] * count if original is None else spans_in(original, spans)
    tokens = [Token(*token) for token in zip(words, found[0][0].tolist(), places, strict=False)]

    def name(view: int, start: int, end: int, covers: range) -> str:
        if view == GAPPED:
            return f"{'<start>' if start < 0 else words[covers[0]]} ... {words[covers[-1]]}"
        if view == PAIRS:
            return " ".join(["<start>"] * (start < 0) + [words[i] for i in covers] + ["<end>"] * (end < 0))
        piece = text[max(start, 0) : None if end < 0 else end].decode(errors="replace")
        if view == WORDS:
            return piece
        before, after = start < 0 or piece[:1].isspace(), end < 0 or piece[-1:].isspace()
        return "[" + " " * before + " ".join(piece.split()) + " " * after + "]"

    views = []
    for view, (keys, extents) in enumerate(found):
        features: dict[int, Feature] = {}
        for place, (key, (start, end)) in enumerate(zip(keys.tolist(), extents, strict=True)):
            covers = range(bisect_right(ends, start), count if end < 0 else bisect_left(starts, end))
            if view == WORDS and place < count:
                covers = range(place, place + 1)
            elif view == GAPPED:
                covers = covers[-1:] if start < 0 else covers[:: len(covers) - 1]
            feature = features.get(key) or Feature(name(view, start, end, covers), 0, [])
            feature.covers.extend(covers)
            features[key] = feature._replace(times=feature.times + 1)
        views.append(features)
    return Reading(tokens, views, is_whole)
