"""Shares a text's evidence among its words as an explanation does, but in arrays, and without naming any feature."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from deciban.data.arrays import Floats, Positions
from deciban.data.cells import Texts
from deciban.kernels.scan import Recipe, Scanner
from deciban.likelihoods.base import Word
from deciban.likelihoods.features.text import GAPPED, WORDS, spans_in

#: Given the most features of any view: for each view, the places of the known ones, and a number for each.
Weigh = Callable[[int], Sequence[tuple[list[int], Floats]]]


def _find_covers(view: int, extents: Positions, tokens: Positions) -> tuple[Positions, Positions]:
    """The first token that each feature covers, and the one after its last."""
    first = tokens[:, 1].searchsorted(extents[:, 0], "right")
    stop = np.where(extents[:, 1] < 0, len(tokens), tokens[:, 0].searchsorted(extents[:, 1]))
    if view == WORDS:
        first[: len(tokens)], stop[: len(tokens)] = np.arange(len(tokens)), np.arange(1, len(tokens) + 1)
    elif view == GAPPED:
        # It covers only the tokens at its two ends, or one if it begins at the start mark.
        first = np.append(first, stop - 1)
        stop = first + np.append(extents[:, 0] >= 0, np.ones(len(extents), int))
    return first, np.maximum(stop, first)


def share_among_words(cells: Texts, recipe: Recipe, weigh: Weigh) -> tuple[list[Word], Floats]:
    """The words of one text, and the sum of each one's equal shares of the features that cover it."""
    text, count, found = Scanner(cells.rows(), recipe).features(0)
    spans = found[WORDS][1][:count]
    tokens, steps, known = np.array(spans, np.int64).reshape(-1, 2), np.zeros(count + 1), set[int]()
    for view, (places, values) in enumerate(weigh(max(len(keys) for keys, _ in found))):
        if not len(places) or not count:
            continue
        numbers: dict[int, int] = {}
        features = np.array([numbers.setdefault(key, len(numbers)) for key in found[view][0].tolist()])
        if view == WORDS:
            known = set(np.array([*numbers], np.uint64)[[at for at in places if at < len(numbers)]].tolist())
        first, stop = _find_covers(view, np.array(found[view][1]), tokens)
        features = np.resize(features, len(first))
        totals = np.bincount(places, values, len(numbers))[: len(numbers)]
        shares = (totals / np.maximum(np.bincount(features, stop - first), 1))[features]
        steps += np.bincount(first, shares, count + 1) - np.bincount(stop, shares, count + 1)
    words = [
        Word(text[start:end].decode(errors="replace"), key in known or key % 2 == 1, span)
        for (start, end), key, span in zip(
            spans, found[WORDS][0].tolist(), spans_in(cells.strings[0] or "", spans), strict=False
        )
    ]
    return words, steps.cumsum()[:count]
