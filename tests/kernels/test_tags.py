"""The kernel for tags, against its formula."""

import numpy as np
import pytest

from deciban.kernels import tags
from deciban.kernels.index import Index
from deciban.kernels.scan import Recipe, Rows

M, SPARE = 1.5, 2.0


def work_out(counts, held, left):
    """The channels of a row that holds some features, whose `counts` are [features, classes]."""
    totals = counts.sum(axis=0) - left * len(held)
    shares = (totals[1:] + SPARE) / (totals[0] + 2 * SPARE)
    own = counts[held] - left
    if not len(own := own[own[:, 0] > 0]):
        return np.zeros((len(shares), 6))
    p = (own[:, 1:] + M * shares) / (own[:, :1] + M)
    ratio, excess = np.log(p / shares), p - shares
    sums = [term.sum(axis=0) / np.sqrt(len(own)) for term in (ratio, excess, excess * abs(ratio))]
    peaks = [term.max(axis=0, initial=0) for term in (ratio, excess)]
    rivals = [np.delete(peaks[1], tag).max(initial=0) for tag in range(len(shares))]
    return np.column_stack([*sums, *peaks, rivals])


def make_arguments(classes, seed):
    draw = np.random.default_rng(seed)
    holds, has = draw.random((40, 60)) < 0.06, np.c_[np.ones(40), draw.random((40, classes - 1)) < 0.3]
    counts, keys = holds.T @ has, np.sort(draw.integers(1, 2**63, 60, np.uint64) * np.uint64(2))
    features, owners = np.nonzero(counts)
    index = Index(keys[features], owners.astype(np.int32), counts[features, owners][:, None])
    rows = Rows(None, np.append(0, holds.sum(axis=1).cumsum()), keys[np.nonzero(holds)[1]])
    return [rows, Recipe(), (index,), counts.sum(axis=0)[None], np.array([SPARE]), M], counts, holds, has


@pytest.mark.parametrize("classes", [2, 3, 30])
@pytest.mark.parametrize("is_left_out", [False, True])
def test_channels_follow_the_formula(classes, is_left_out):
    arguments, counts, holds, has = make_arguments(classes, classes)
    found = tags.channels(*arguments, has if is_left_out else None)[0]
    expected = [
        work_out(counts, np.flatnonzero(own), is_left_out * left)
        for own, left in zip(holds, has, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    "place, wrong",
    [
        (2, ()),
        (2, (None,)),
        (3, np.ones((1, 2))),
        (3, np.ones((2, 4))),
        (4, np.zeros(1)),
        (5, 0.0),
        (6, np.ones((3, 4))),
    ],
)
def test_arguments_that_do_not_fit_are_refused(place, wrong):
    arguments = [*make_arguments(4, 0)[0], None]
    arguments[place] = wrong
    with pytest.raises((ValueError, IndexError, TypeError)):
        tags.channels(*arguments)
