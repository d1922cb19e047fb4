"""The tokeniser and its hash in plain Python: slow, and short enough to check by eye."""

import itertools
import struct
from dataclasses import dataclass

from deciban.kernels.alphabet import EMOJI, FLAG, LETTER, MARK, SIGN, SKIN, SPACE, UNSPACED, kind, normalise

WORD = 2**64
EVEN = WORD - 2
START, END = 2, 4


def mix(a, b):
    def folded(x, y):
        high, low = divmod(x % WORD * (y % WORD), WORD)
        return high ^ low

    return folded(folded(a ^ 0x243F6A8885A308D3, b ^ 0x93198A2E03707344) + a, b << 1 ^ 0xA4093822299F31D1)


def hashed(data):
    state = len(data) * 0x082EFA98EC4E6C89 % WORD
    for at in range(0, max(len(data), 1), 16):
        low, high = struct.unpack("<QQ", data[at : at + 16].ljust(16, b"\0"))
        state = mix(low ^ state, high)
    return state


@dataclass
class Piece:
    kind: int
    text: str


def pieces(text, signs):
    """The normalised text, cut into tokens and the spaces between them."""
    found = [Piece(SPACE, " ")]
    for character in normalise(text):
        this, last = kind(character), found[-1]
        if last.kind == FLAG and this in (FLAG, MARK):
            last.kind = EMOJI
        elif not (
            (this == MARK and last.kind not in (SPACE, SIGN))
            or (last.kind, this) in ((LETTER, LETTER), (EMOJI, SKIN))
        ):
            last = Piece({MARK: LETTER, SKIN: EMOJI, SIGN: SIGN if signs else SPACE}.get(this, this), "")
            found.append(last)
        last.text += character
    return found


def tokens(text, signs=False):
    return [piece.text for piece in pieces(text, signs) if piece.kind != SPACE]


def key(token):
    return hashed(token.encode()) & EVEN


def runs(words, longest):
    marked = [START, *words, END] if words else []
    return [
        list(itertools.accumulate(marked[at : at + length], lambda a, b: mix(a, b) & EVEN))[-1]
        for length in range(2, longest + 1)
        for at in range(len(marked) - length + 1)
    ]


def grams(letters, lengths):
    def packed(three):
        return sum(ord(letter) << 21 * place for place, letter in enumerate(three))

    return [
        mix(packed(letters[at : at + 3]), packed(letters[at + 3 : at + length])) & EVEN
        for at in range(len(letters))
        for length in lengths
        if at + length <= len(letters)
    ]


def views(text, recipe):
    """The keys of the words, runs, gapped pairs, character n-grams and long n-grams, in the scanner's order."""
    cut = pieces(text, recipe.signs)
    words = [key(piece.text) | (piece.kind == SIGN) for piece in cut if piece.kind != SPACE]
    doubles = [key(a.text + b.text) for a, b in itertools.pairwise(cut) if a.kind == b.kind == UNSPACED]
    spelt = "".join(" " if piece.kind == SPACE else piece.text for piece in cut)
    letters = " ".join(filter(None, spelt.split(" ")))
    found = [words + doubles, runs(words, recipe.longest_run), [], [], []]
    if 0 < len(letters) < recipe.short_text:
        found[3:] = grams(f" {letters} ", (3, 4)), grams(f" {letters} ", (6,))
        if recipe.longest_run > 1:
            found[2] = [
                mix(words[at - gap] if at >= gap else START, word) & EVEN
                for at, word in enumerate(words)
                for gap in (2, 3, 4)
            ]
    return found
