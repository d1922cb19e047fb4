"""The kernels for histograms and for leaving a row out, and the sort of cells, beside plain NumPy."""

import numpy as np
import pytest

from deciban.kernels import cells
from deciban.kernels.columns import left_out, ranks
from deciban.statistics.bins import Bins
from deciban.statistics.counts import Labelled

KEYS = {
    "hashes": lambda draw, n: draw.integers(0, 2**64, n, np.uint64),
    "numbers": lambda draw, n: ranks.list_keys(draw.standard_cauchy(n)),
    "few": lambda draw, n: draw.integers(0, 3, n, np.uint64),
    "powers": lambda draw, n: np.uint64(1) << draw.integers(0, 64, n, np.uint64),
}


@pytest.mark.parametrize("size", [1, 21, 3000, 70_000])
@pytest.mark.parametrize("make", KEYS.values(), ids=KEYS)
def test_cells_are_sorted_whatever_their_keys(make, size):
    draw = np.random.default_rng(size)
    keys, classes = make(draw, size), draw.integers(0, 5000, size, np.int32)
    wanted, times = np.unique(np.column_stack([keys, classes.astype(np.uint64)]), axis=0, return_counts=True)
    found = cells.summed(keys, classes, np.ones((size, 1)))
    assert np.array_equal(found[0], wanted[:, 0]) and np.array_equal(found[1], wanted[:, 1])
    assert np.array_equal(found[2][:, 0], times)


def test_keys_sort_as_their_numbers_and_give_them_back():
    values = np.array([-1.7e308, -2.5, -5e-324, -0.0, 0.0, 5e-324, 1, 1, 1.7e308])
    keys = ranks.list_keys(values)
    assert (keys[:-1] <= keys[1:]).all()
    assert ranks.list_edges(keys, 0).tolist() == np.unique(values).tolist()
    assert ranks.list_edges(keys[:1] >> np.uint64(60), 60).tolist() == [np.finfo(float).min]


def test_a_value_is_placed_between_the_ranks_of_its_neighbours():
    draw = np.random.default_rng(0)
    edges = np.unique(draw.normal(size=700))
    own = ranks.rank_bins(len(edges), 256, np.array([100]))
    assert own.tolist() == [at * 256 // 700 + (at >= 100) for at in range(700)]
    values = np.r_[edges[::7], 3 * draw.normal(size=101), np.nan]
    places, unseen = ranks.place(values, 0, edges, own, 999)
    assert places == pytest.approx(np.nan_to_num(np.interp(values, edges, own), nan=999))
    assert unseen.tolist() == [False] * 100 + [True] * 101 + [False]


@pytest.mark.parametrize("step", [0.01, 0.7, 9])
def test_smoothing_stops_at_a_cut(step):
    counts = np.random.default_rng(0).poisson(0.5, (40, 3)).astype(float)
    distances, clumps = step * np.subtract.outer(np.arange(40), np.arange(40)), np.arange(40) >= 9
    kernel = np.exp(-0.5 * distances**2) * (abs(distances) < 6) * np.equal.outer(clumps, clumps)
    assert ranks.smooth(counts, np.array([0, 9, 40]), step) == pytest.approx(kernel @ counts)


def test_a_row_is_scored_without_its_own_counts():
    draw = np.random.default_rng(0)
    which, own = np.r_[draw.integers(0, 9, 599), 9], draw.integers(0, 4, 600, np.int32)
    counts = np.zeros((10, 4))
    np.add.at(counts, (which, own), 2)
    given = counts, counts.sum(axis=1), which, counts.sum(axis=0), 2, 3, own, np.full(600, 2.0)
    logs, known = left_out.score(*given)
    for row in range(0, 600, 37):
        rest = counts.copy()
        rest[which[row], own[row]] -= 2
        shares = (rest.sum(axis=0) / 2 + 0.5) / (rest.sum() / 2 + 2)
        assert logs[row] == pytest.approx(
            np.log((rest[which[row]] / shares + 3) / (rest[which[row]].sum() + 3))
        )
    assert known.tolist() == [True] * 599 + [False] and not logs[-1].any()
    candidates = draw.integers(0, 4, (600, 3), np.int32)
    assert np.array_equal(left_out.score(*given, candidates)[0], np.take_along_axis(logs, candidates, axis=1))
    with pytest.raises(IndexError):
        left_out.score(*given, candidates + 2)


@pytest.mark.parametrize("size", [0, 1, 2, 200, 5000, 30_000])
def test_ranks_sum_their_bins_and_knots_place_values_as_all_bins_do(size):
    draw = np.random.default_rng(size)
    values, codes = draw.standard_cauchy(size).round(3), draw.integers(0, 3, size, np.int32)
    bins = Bins.of(values, Labelled(codes, None, 3))
    ranked, asked = bins.rank(4), np.append(values, [np.nan, -1e300, 1e300, *draw.normal(size=500)])
    places = ranks.place(asked, bins.dropped, bins.edges, ranked.ranks, -1)[0]
    assert np.array_equal(ranks.place(asked, bins.dropped, *bins.knots, -1)[0], places)
    counts = np.zeros_like(ranked.counts)
    np.add.at(counts, (places[:size].astype(int), codes), 1)
    assert np.array_equal(ranked.counts, counts)
