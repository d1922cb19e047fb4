"""The compiled scanner gives the keys of the reference tokeniser."""

import re
import unicodedata
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deciban.kernels import strings
from deciban.kernels.scan import Recipe, Scanner
from tests.kernels import inputs, reference
from tests.kernels.inputs import EVERYTHING, RECIPES, from_texts, from_tokens, from_utf8, scanned


def check(texts, recipes=(EVERYTHING,)):
    encoded = [re.sub("[\ud800-\udfff]", "\ufffd", text).encode() for text in texts]
    for recipe in recipes:
        in_python, in_arrow = scanned(from_texts(texts), recipe), scanned(from_utf8(encoded), recipe)
        for text, first, second in zip(texts, in_python, in_arrow, strict=True):
            assert first == second == reference.views(text, recipe), ascii(text)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't PAY $5.00_now!", ["don", "t", "pay", "5", "00", "now"]),
        ("Straße ＦＲＥＥ ﬁne İstanbul", ["strasse", "free", "fine", "istanbul"]),
        ("cafe\u0301 v\u200bia\xadgra", ["café", "viagra"]),
        ("मुफ़्त पैसा", [unicodedata.normalize("NFKC", "मुफ़्त"), "पैसा"]),
        ("免费abc น้ำ", ["免", "费", "abc", "น้ํ", "า"]),
        ("ok👍🏽👍🇩🇪🇫🇷❤\ufe0f", ["ok", "👍🏽", "👍", "🇩🇪", "🇫🇷", "❤"]),
    ],
)
def test_known_tokens(text, tokens):
    assert reference.tokens(text) == tokens
    normal, count, views = Scanner(from_texts([text]), Recipe()).features(0)
    assert [normal[start:end].decode() for start, end in views[0][1][:count]] == tokens


def test_keys_never_change():
    """Model files hold these keys. Other keys need a new TOKENISER number in core/features.py."""
    (views,) = scanned(from_texts(["Free 钱 pneumonoultramicroscopic!"]), EVERYTHING)
    assert [[f"{key:016x}" for key in keys[:4]] for keys in views] == [
        ["f3b88de146c49e12", "eedbeee3ba476e7c", "09e442fd1b487796", "83f8af7249f80e71"],
        ["d75d9c1c918918e4", "3fe1c1ea76819e40", "79f01fdde6552ce6", "e111d72ba883e6f6"],
        ["d75d9c1c918918e4", "d75d9c1c918918e4", "d75d9c1c918918e4", "54930edab3273706"],
        ["0f247d303e0bac36", "317b7d351f3e8cd4", "11088ba06f2ea13a", "87718c477ed28128"],
        ["30cb25c8fbefe898", "9f912551bde1d1a0", "f67ee3624addc86a", "e666e584e44cea0e"],
    ]


@pytest.mark.parametrize("letters", ["a", "aZ ", "a!", "abcdefgh ", "".join(map(chr, range(128)))], ids=len)
def test_ascii_of_every_length(letters):
    random = Random(1)
    lengths = [*range(135), *range(188, 196), *range(253, 259), *range(397, 403)]
    random.shuffle(lengths)
    check(["".join(random.choices(letters, k=length)) for length in lengths], RECIPES)


@pytest.mark.parametrize("odd", ["é", "\u0301", "\u200b", "中文", "👍🏽", "ﷺ"], ids=ascii)
def test_one_odd_character_at_every_place(odd):
    check(["a" * before + odd + after for before in range(70) for after in ("", "b c")])


def test_every_character():
    codes = [*inputs.ALL_SCRIPTS, *range(0x3400, 0xD7A0, 97), *range(0x20000, 0x110000, 997)]
    assigned = [chr(code) for code in codes if unicodedata.category(chr(code)) != "Cn" or code % 16 == 0]
    check([f"a{character}{character}" for character in assigned], [Recipe(signs=True)])


def test_every_character_that_has_two_spellings():
    composed = [chr(code) for code in (*inputs.ALL_SCRIPTS, *range(0xAC00, 0xAC40))]
    apart = {unicodedata.normalize("NFD", character) for character in composed}
    check(sorted(text for text in apart if len(text) > 1), [Recipe(signs=True)])


@pytest.mark.parametrize("seed", range(4))
def test_characters_that_affect_each_other(seed):
    random = Random(seed)
    check([inputs.hard_text(random) for _ in range(1500)], [RECIPES[seed]])


@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=4))
def test_any_text(texts):
    check(texts, RECIPES)


def test_bytes_that_are_not_utf8_read_as_replacement_characters():
    random = Random(2)
    cells = [*inputs.BROKEN_UTF8, *(inputs.hard_bytes(random) for _ in range(1500))]
    for data, views in zip(cells, scanned(from_utf8(cells), EVERYTHING), strict=True):
        assert views == reference.views(data.decode(errors="replace"), EVERYTHING), data


@given(st.lists(st.lists(st.text(max_size=40), max_size=6), max_size=4))
def test_token_lists_are_taken_as_they_are(lists):
    for tokens, views in zip(lists, scanned(from_tokens(lists), Recipe(True, 3, 400)), strict=True):
        words = [reference.key(token) for token in tokens]
        assert views == [words, reference.runs(words, 3), [], [], []]


def test_a_text_and_its_tokens_have_the_same_keys():
    texts, recipe = ["Cheap PILLS, café 👍🏽", "", "x" * 100], Recipe(longest_run=2)
    lists = [reference.tokens(text) for text in texts]
    assert scanned(from_tokens(lists), recipe) == scanned(from_texts(texts), recipe)


@given(st.lists(st.none() | st.text(max_size=70)))
def test_strings_keep_their_text_and_hash_alike_from_both_sources(texts):
    original = strings.from_objects(texts)
    for held in (original, strings.from_buffers(*original.buffers())):
        assert [held[row] for row in range(len(held))] == texts
        assert held.hashes().tolist() == [reference.hashed((text or "").encode()) for text in texts]
