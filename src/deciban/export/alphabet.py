"""This Python's Unicode tables, so that a scorer elsewhere splits text alike, whatever version of Unicode it has."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from deciban.kernels import alphabet
from deciban.likelihoods.description import Description

_KINDS = {
    "letter": alphabet.LETTER,
    "mark": alphabet.MARK,
    "sign": alphabet.SIGN,
    "unspaced": alphabet.UNSPACED,
    "emoji": alphabet.EMOJI,
    "skin": alphabet.SKIN,
    "flag": alphabet.FLAG,
}
#: Emoji are told by their range, even those that are not assigned yet.
_EMOJI = range(0x1F000, 0x1FB00)
_TAGS = range(0xE0000, 0xE1000)
#: From here on, the only accents that are left out are skin tones.
_ACCENTED = 0x2000


def _find_ranges(characters: Iterable[str]) -> list[int]:
    """The first and the last code point of each run, end to end."""
    codes = np.array([*map(ord, characters)])
    breaks = np.flatnonzero(np.diff(codes) > 1)
    return np.column_stack([codes[np.append(0, breaks + 1)], codes[np.append(breaks, -1)]]).ravel().tolist()


@cache
def describe_alphabet() -> Description:
    everything = [*map(chr, range(sys.maxunicode + 1))]
    assigned = [
        c for c in everything if unicodedata.category(c) not in ("Cn", "Co", "Cs") or ord(c) in _EMOJI
    ]
    kinds = [*map(alphabet.kind, assigned)]
    classes = {
        name: [c for c, own in zip(assigned, kinds, strict=True) if own == kind]
        for name, kind in _KINDS.items()
    }
    classes["assigned"] = assigned
    # The invisible ones that are not assigned yet lie among the tags and variation selectors.
    classes["invisible"] = sorted(c for c in {*assigned, *map(chr, _TAGS)} if not alphabet._visible(c))
    classes["combining"] = [c for c in assigned if unicodedata.combining(unicodedata.normalize("NFKD", c)[0])]
    stripped = {chr(code): alphabet.strip_marks(code) for code in range(1, _ACCENTED)}
    stripped |= dict.fromkeys(classes["skin"], 0)
    return {
        "ranges": {name: _find_ranges(characters) for name, characters in classes.items()},
        "most_marks": alphabet.MOST_MARKS,
        "folds": {c: c.casefold() for c in assigned if c == c.lower() != c.casefold()},
        "bare": {c: chr(bare) if bare else "" for c, bare in stripped.items() if bare != ord(c)},
    }
