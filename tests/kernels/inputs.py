"""Texts that are hard on a tokeniser, and the ways of handing them to the kernels."""

from collections import Counter

import numpy as np

from deciban.kernels import counting, strings
from deciban.kernels.scan import Recipe, Rows, Scanner
from deciban.kernels.views.evidence import Evidence
from deciban.likelihoods.views import METHOD
from tests.kernels import reference

EVERYTHING = Recipe(signs=True, longest_run=2, short_text=400)
RECIPES = [Recipe(), EVERYTHING, Recipe(False, 4, 12), Recipe(True, 1, 30)]

# Characters that change, vanish, join their neighbours or change places with them.
ALPHABETS = [
    "aAiIzZ09 .!<=\t\r\n\0\x7f",
    "éÉßẞİıſǅŉǰΐΣςᾳᾈﬁﬃ½™㎒ﷺ㈱ＡＺ\u212a\u212b\xa0¨´µ",
    "\u0301\u0307\u0308\u0316\u0323\u0327\u0338\u0340\u0344\u0345\u20e3\u1dc0",
    "\u200b\u200d\u200e\u202e\xad\ufe0f\ufeff\u034f\u3164\U000e0067\ufffd\ud800\udfff\U0010ffff",
    "中文々かがカｶﾞﾟ\u3099゛ー、。\U00020000\uf900\U0002f800",
    "한가ㄱㅏ\u1100\u1161\u11a8\uffa1",
    "กนำ\u0e48\u0e38๑ຳཀ\u0f71\u0f72\u0f73\u0f81\u0fb7ဥ\u102eក\u17d2",
    "اوي\u064e\u0651\u0653\u0654ﻻ٣ש\u05b8\u05c1\ufb2aक़\u093c\u094d\u09c7\u09be\u0bc6\u0bbe\u0dd9\u0dcf\u0dca",
    "😀👍❤☕🏽🇩🇪🇫🏴\U0001f12f🈁",
]
ALL_SCRIPTS = [*range(0x3400), *range(0xA000, 0xAC00), *range(0xD7A0, 0xD810), *range(0xF900, 0x20000)]
BROKEN_UTF8 = [
    *(b"\x80", b"\xff", b"\xc3", b"\xe4\xb8", b"\xf0\x9f\x98"),  # stray and cut short
    *(b"\xc0\xaf", b"\xe0\x80\xaf", b"\xf0\x80\x80\xaf"),  # too long
    *(b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80"),  # no character
]


def hard_text(random):
    """A text from a few alphabets, so that characters that affect each other often meet."""
    letters = "".join(random.sample(ALPHABETS, random.randint(1, 3)))
    near = random.randrange(len(ALL_SCRIPTS))
    letters += "".join(map(chr, random.choices(ALL_SCRIPTS[near : near + 128], k=random.choice([0, 3, 40]))))
    chosen = random.choices(letters, k=random.choice([1, 2, 3, 4, 6, 10, 25, 70]))
    return "".join(letter * random.choice([1] * 50 + [2, 15, 33]) for letter in chosen)


def hard_bytes(random):
    data = bytearray(hard_text(random).encode(errors="surrogatepass"))
    for _ in range(random.randrange(3)):
        at = random.randint(0, len(data))
        data[at : at + random.randrange(2)] = random.choice(BROKEN_UTF8)
    return bytes(data)


def from_texts(texts):
    return Rows(strings.from_objects(texts))


def from_utf8(cells):
    """Rows laid out as Arrow's are, in a block of exactly their size, so that a sanitizer sees any overrun."""
    data = np.frombuffer(b"".join(cells), np.uint8).copy()
    return Rows(strings.from_buffers(data, np.cumsum([0, *map(len, cells)], dtype=np.int64)))


def from_tokens(lists):
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return Rows(strings.from_objects([token for tokens in lists for token in tokens]), offsets)


def from_keys(lists):
    return Rows(None, np.cumsum([0, *map(len, lists)], dtype=np.int64), np.concatenate(list(lists)))


def scanned(rows, recipe):
    """For each row, each view's keys. One scanner reads them all, so what a row leaves behind would show."""
    scanner = Scanner(rows, recipe)
    return [[keys.tolist() for keys, _ in scanner.features(row)[2]] for row in range(len(rows))]


def check_counts(rows, texts, recipe, groups):
    """The counting kernel finds in `rows` the cells and the names that the reference finds in `texts`."""
    found, names = counting.count(rows, recipe, np.arange(len(texts)), np.array(groups, np.int32), [2] * 5)
    expected = [reference.views(text, recipe) for text in texts]
    for view, (keys, owners, values) in enumerate(found):
        for column, kept in enumerate((set, list)):
            counted = Counter()
            for key, owner, value in zip(
                keys.tolist(), owners.tolist(), values[:, column].tolist(), strict=True
            ):
                counted[key, owner] += value
            wanted = Counter(
                (key, group)
                for views, group in zip(expected, groups, strict=True)
                for key in kept(views[view])
            )
            assert counted == wanted, ascii(texts)

    keys, ends, data = names
    spelt = dict(zip(keys.tolist(), map(bytes, np.split(data, ends)), strict=False))
    assert set(spelt) == {key for views in expected for key in views[0]}
    for text, views in zip(texts, expected, strict=True):
        for token, key in zip(reference.tokens(text, recipe.signs), views[0], strict=False):
            assert spelt[key] == token.encode()[:255]


def make_evidence(recipe, indexes, totals, smoothing, even=False):
    """With the bare formulas: every sentence counts in full, whatever the length of its text."""
    method = {**METHOD, "smoothing": smoothing, "unit": 1, "even": even, "by_letters": True}
    method |= {"typical_words": 0, "shortness": 0, "sentence_power": 0}
    return Evidence(recipe, indexes, totals, np.full(len(totals), 0.5), method)
