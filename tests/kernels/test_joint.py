"""The kernels for columns in combination, beside short references."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from deciban.kernels.joint import axes, combinations, gaussian
from deciban.statistics.table import Table

MEMBERS = np.array([[0, -1, -1], [0, 1, -1], [2, 0, 1]], np.int32)
RADICES = np.array([4, 6, 3], np.int32)
DIGITS = combinations.Digits(MEMBERS, RADICES)
CLASSES = 3


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    slots = rng.integers(0, RADICES[:, None] - 1, (3, rows)).astype(np.uint8)
    return slots, rng.integers(0, CLASSES, rows).astype(np.int32)


def count(slots, codes, weights=None):
    return Table(*combinations.count(DIGITS, 0, 3, slots, codes, CLASSES, weights))


@pytest.mark.parametrize("seed", range(20))
def test_rounding_in_steps_is_rounding_at_once(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=300) * 10.0 ** rng.uniform(-1, 1, 300) ** 3 * rng.choice([1e-320, 1, 1e300])
    values = np.append(values, rng.choice([0, -0.0, 5e-324, 1.7e308, -1.7e308], 3))
    keys = axes.keys_of(values, np.zeros(1, np.uint64))
    whole, grid = axes.coarsen(np.sort(keys), (0, 0), (8, 6))
    some, finer = axes.coarsen(np.sort(keys[:40]), (0, 0), (8, 6))
    again = axes.coarsen(np.sort(np.append(some, keys[40:])), finer, (8, 6))
    assert len(whole) <= 14 and (again[0].tolist(), again[1]) == (whole.tolist(), grid)
    low, high = np.sort(axes.spans(whole, *grid), axis=1)[axes.place(keys, whole, *grid, False)].T
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.parametrize("rows", [0, 1, 9, 2000])
@pytest.mark.parametrize("weighted", [False, True])
def test_counting(rows, weighted):
    slots, codes = draw(rows)
    slots[1, ::3] = axes.UNKNOWN
    weights, expected = np.arange(rows) % 4 + 0.5 if weighted else None, Counter()
    for row in range(rows):
        for at, members in enumerate(MEMBERS):
            own = members[members >= 0]
            if axes.UNKNOWN not in slots[own[:2], row]:
                cell = np.ravel_multi_index(slots[own, row], RADICES[own], mode="clip")
                expected[(at << 32) + cell, codes[row]] += weights[row] if weighted else 1
    table = count(slots, codes, weights)
    assert [*zip(zip(table.keys, table.classes, strict=True), table.values[:, 0], strict=True)] == sorted(
        expected.items()
    )


def make_evidence(slots, codes, is_pair):
    table, rows = count(slots, codes), np.bincount(codes, minlength=CLASSES).astype(float)
    if is_pair:
        return combinations.Pairs(
            DIGITS, np.array([1]), table, CLASSES, 1.0, 2.0, 1.5, np.tile(np.arange(6.0), (3, 1))
        )
    singles = np.zeros((3, 6, CLASSES))
    np.add.at(singles, (np.arange(3)[:, None], slots, codes), 1)
    return combinations.Conjunctions(DIGITS, np.array([2]), table, rows, 1.0, 2.0, 1.5, singles)


@pytest.mark.parametrize("is_pair", [True, False])
def test_leaving_a_row_out_is_never_counting_it(is_pair):
    slots, codes = draw(150)
    evidence, one = make_evidence(slots, codes, is_pair), np.ones(1)
    held = evidence.scores(slots, one, codes, np.ones(150))
    channels = evidence.channels(
        slots, np.tile(np.arange(3, dtype=np.int32), (150, 1)), 1.0, codes, np.ones(150)
    )
    np.testing.assert_allclose(channels[:, :, 0], held, atol=1e-6)
    for row in (0, 70, 149):
        rest = make_evidence(np.delete(slots, row, 1).copy(), np.delete(codes, row), is_pair)
        np.testing.assert_allclose(rest.scores(slots[:, [row]].copy(), one)[0], held[row], atol=1e-3)


def test_a_conjunction_is_what_its_columns_do_not_say():
    slots, codes = draw(150)
    same = slots == slots[:, :1]
    shares = (np.bincount(codes) + 0.5) / (150 + 1.5)
    expected = shares * np.prod([np.bincount(codes[own], minlength=3) / shares + 1.5 for own in same], axis=0)
    counts = np.bincount(codes[same.all(axis=0)], minlength=3)
    reference = np.log((counts * expected.sum() / expected + 2) / (counts.sum() + 2))
    np.testing.assert_allclose(make_evidence(slots, codes, False).scores(slots, np.ones(1))[0], reference)


def test_products_are_exact():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(30, 3)) * rng.choice([0, 1e-320, 1e-9, 1, 1e300], (30, 3))
    weights, codes = 10 ** rng.uniform(-20, 20, 30), draw(30)[1]
    limbs, low = gaussian.sum_products(terms, codes, CLASSES, weights)
    for at, (i, j) in enumerate(zip(*np.tril_indices(3), strict=True)):
        own = np.flatnonzero(codes == 1)
        expected = sum(Fraction(weights[r]) * Fraction(terms[r, i]) * Fraction(terms[r, j]) for r in own)
        assert (
            int.from_bytes(limbs[1, at].tobytes(), "little", signed=True) * Fraction(2) ** (64 * low)
            == expected
        )


@pytest.mark.parametrize("covariances", [1, CLASSES])
def test_distances_leave_gaps_out(covariances):
    rng = np.random.default_rng(0)
    values, means, roots = (
        rng.normal(size=(150, 4)),
        rng.normal(size=(CLASSES, 4)),
        rng.normal(size=(covariances, 4, 9)),
    )
    values[80:][rng.random((70, 4)) < 0.4] = np.nan
    matrices, codes = roots @ roots.mT, draw(150)[1]
    found = gaussian.distances(values, means, matrices, codes)
    for row, code in np.ndindex(150, CLASSES):
        given = ~np.isnan(values[row])
        matrix, offsets = matrices[code % covariances][np.ix_(given, given)], (values[row] - means)[:, given]
        solved = np.linalg.solve(matrix, offsets[code])
        inner = solved @ offsets[codes[row]] if covariances == 1 else 0
        assert found[:, row, code] == pytest.approx(
            [solved @ offsets[code], np.linalg.slogdet(matrix)[1], inner]
        )


def test_arguments_out_of_range_are_refused():
    slots, codes = draw(20)
    evidence, moves = make_evidence(slots, codes, True), np.zeros((3, 256), np.uint8)
    for call in (
        lambda: combinations.Digits(MEMBERS, RADICES[:2].copy()),
        lambda: combinations.Digits(np.zeros((1, 16), np.int32), RADICES),
        lambda: count(slots[:2].copy(), codes),
        lambda: count(slots, codes + 1),
        lambda: combinations.recode(np.array([3 << 32], np.uint64), DIGITS, DIGITS, np.arange(3), moves),
        lambda: combinations.Pairs(
            DIGITS, np.array([2]), count(slots, codes), 3, 1.0, 1.0, 1.0, np.zeros((3, 6))
        ),
        lambda: evidence.scores(slots, np.ones(2)),
        lambda: evidence.scores(slots, np.ones(1), codes - 1, np.ones(20)),
        lambda: evidence.channels(slots, np.full((20, 1), 3, np.int32), 1.0),
        lambda: gaussian.sum_products(np.full((20, 2), np.inf), codes, 3, np.ones(20)),
        lambda: gaussian.distances(np.ones((20, 2)), np.ones((2, 2)), np.ones((1, 2, 2)), codes),
    ):
        with pytest.raises((ValueError, IndexError)):
            call()
