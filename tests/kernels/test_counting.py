"""Counting, sorting, adding and looking up cells, each against a dictionary."""

from collections import Counter, defaultdict
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from deciban.kernels import cells, counting
from deciban.kernels.index import Index
from deciban.kernels.lookup import Lexicon
from deciban.kernels.scan import Recipe
from deciban.kernels.views.evidence import CHANNEL_NAMES
from deciban.statistics.table import Table
from tests.kernels import inputs

SIZES = [0, 1, 2, 5, 63, 64, 65, 1500]
SPREADS = ["hashes", "same top bits", "extremes"]


def some_keys(random, size, spread):
    """Keys with repeats. Buckets are chosen by the top bits, so keys that share them are the worst case."""
    pool = random.integers(0, 2**64, size // 2 + 1, np.uint64)
    if spread == "same top bits":
        pool = pool >> np.uint64(44) | np.uint64(0xABCD << 48)
    elif spread == "extremes":
        pool = np.array([0, 1, 2, 2**63, 2**64 - 2, 2**64 - 1], np.uint64)
    return random.choice(pool, size)


def some_cells(random, size, spread, classes=3):
    values = random.integers(1, 9, (size, 2)).astype(float)
    return some_keys(random, size, spread), random.integers(0, classes, size, np.int32), values


def exact_sums(keys, classes, values, factors=None):
    sums = defaultdict(lambda: np.array([Fraction(0)] * values.shape[1]))
    for at, cell in enumerate(zip(keys.tolist(), classes.tolist(), strict=True)):
        factor = Fraction(1 if factors is None else factors[at])
        sums[cell] += [Fraction(value) * factor for value in values[at]]
    return [(cell, sums[cell].tolist()) for cell in sorted(sums)]


def listed(table):
    residues = np.zeros_like(table.values) if table.residues is None else table.residues
    return [
        ((key, owner), [Fraction(high) + Fraction(low) for high, low in zip(highs, lows, strict=True)])
        for key, owner, highs, lows in zip(
            table.keys.tolist(), table.classes.tolist(), table.values, residues, strict=True
        )
    ]


@pytest.mark.parametrize("recipe", inputs.RECIPES, ids=range(4))
def test_counts_equal_the_reference(recipe):
    random = Random(3)
    texts = [inputs.hard_text(random) for _ in range(200)] + ["", "again again again", "long" * 100]
    inputs.check_counts(
        inputs.from_texts(texts), texts, recipe, sorted(random.choices(range(5), k=len(texts)))
    )


def test_a_group_may_have_more_rows_than_a_slot_can_count():
    rows = inputs.from_texts(["spam spam"])
    found, _ = counting.count(
        rows, Recipe(), np.zeros(140_000, np.int64), np.zeros(140_000, np.int32), [2] * 5
    )
    assert found[0][2].sum(axis=0).tolist() == [140_000, 280_000]


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("size", SIZES)
class TestTables:
    def test_sums_are_sorted_and_exact(self, size, spread):
        random = np.random.default_rng(size)
        given = some_cells(random, size, spread)
        for factors in (None, random.uniform(0.1, 3, size)):
            assert listed(Table.summed(*given, factors)) == exact_sums(*given, factors)

    def test_tables_add_and_subtract_exactly(self, size, spread):
        random = np.random.default_rng(size)
        given = *some_cells(random, size, spread), random.uniform(0.1, 3, size)
        first, second = (Table.summed(*(array[half::2].copy() for array in given)) for half in (0, 1))
        both = Table(*cells.combined(first, second, 1))
        assert listed(both) == exact_sums(*given)
        assert listed(Table(*cells.combined(both, second, -1))) == listed(first)
        assert (cells.combined(first, both, -1) is None) == (size > 1)

    def test_totals_keep_signs_apart(self, size, spread):
        keys, classes, values = some_cells(np.random.default_rng(size), size, spread)
        expected = np.zeros((2, 3, 2))
        np.add.at(expected, (keys % 2, classes), values)
        table = Table.summed(keys, classes, values)
        assert cells.totals(table, 3)[0].tolist() == expected.tolist()
        assert cells.features(table.keys).tolist() == [len(set(keys[keys % 2 == odd])) for odd in (0, 1)]

    def test_occurrences(self, size, spread):
        numbers = (some_keys(np.random.default_rng(size), size, spread) % 7).astype(np.int32)
        assert counting.occurrences(numbers).tolist() == np.bincount(numbers, minlength=1).tolist()
        with pytest.raises(ValueError, match="negative"):
            counting.occurrences(np.append(numbers, np.int32(-1)))

    def test_union(self, size, spread):
        draw = np.random.default_rng(size)
        keys = some_keys(draw, size, spread)
        first, second = (np.unique(keys[draw.random(size) < 0.6]) for _ in range(2))
        assert np.append(first, second)[cells.union(first, second)].tolist() == sorted({*first, *second})

    def test_distinct_keys(self, size, spread):
        keys = some_keys(np.random.default_rng(size), size, spread)
        assert keys[cells.first_of_each(keys)].tolist() == sorted(set(keys.tolist()))
        firsts, numbers = counting.numbered(keys)
        assert keys[firsts].tolist() == list(dict.fromkeys(keys.tolist()))
        assert keys[firsts][numbers].tolist() == keys.tolist()

    @pytest.mark.parametrize("classes", [1, 3, 40])
    def test_the_index_finds_every_cell_of_a_key(self, size, spread, classes):
        random = np.random.default_rng(size)
        keys, owners, values = some_cells(random, size, spread, classes)
        table = Table.summed(keys & ~np.uint64(1), owners, values)
        wanted = np.concatenate(
            [table.keys[:100], table.keys[-100:] + 2, some_keys(random, 20, spread) & ~np.uint64(1)]
        )
        counts = np.zeros((len(wanted), classes))
        for row, key in enumerate(wanted):
            counts[row, table.classes[table.keys == key]] = table.values[table.keys == key, 0]

        # Only the evidence kernel uses the index. With equal shares, a row's excess is (k_c + 1) / (k + C) - 1 / C.
        index = Index(table.keys, table.classes, table.values)
        evidence = inputs.make_evidence(Recipe(), [index], np.ones((1, classes)), classes, False)
        weights = np.array([name.startswith("excess") for name in CHANNEL_NAMES], float)
        excess, known = evidence.scores(inputs.from_keys(wanted[:, None]), weights)
        assert known.tolist() == counts.any(axis=1).tolist()
        expected = (counts + 1) / (counts.sum(axis=1, keepdims=True) + classes) - 1 / classes
        np.testing.assert_allclose(excess, expected, atol=1e-12)

    @pytest.mark.parametrize("classes", [1, 3, 40])
    @pytest.mark.parametrize("once", [False, True])
    def test_the_lexicon_adds_the_terms_of_known_keys(self, size, spread, classes, once):
        random = np.random.default_rng(size)
        table = Table.summed(*some_cells(random, size, spread, classes))
        keys, starts = np.unique(table.keys, return_index=True)
        terms = random.normal(size=len(table.keys))
        common = random.integers(0, 2, len(keys), np.uint8)
        lexicon = Lexicon(keys, np.append(starts, len(terms)), table.classes, terms, common, classes)
        # The key 0, which no hash is likely to give, marks an empty slot among a row's distinct features.
        pool = np.setdiff1d(
            np.concatenate([keys, some_keys(random, 9, spread), np.uint64([7])]), np.uint64([0])
        )
        rows = [random.choice(pool, length) for length in (0, 1, 3, 4, 17, 600)]

        sums, known = lexicon.sums(inputs.from_keys(rows), Recipe(), once)
        for at, row in enumerate(rows):
            times = Counter(set(row.tolist()) if once else row.tolist())
            repeats = np.array([times[key] for key in table.keys.tolist()])
            np.testing.assert_allclose(
                sums[at], np.bincount(table.classes, repeats * terms, classes), atol=1e-9
            )
            assert known[at] == sum(times[key] for key in keys.tolist())
