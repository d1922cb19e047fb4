"""The default mode's probabilities stay honest on awkward data."""

import numpy as np
import pytest

from deciban import Classifier
from tests.accuracy.measures import data, figures

pytestmark = pytest.mark.filterwarnings("error", "ignore::deciban.DataWarning")


@pytest.mark.parametrize(
    ("rows", "columns", "telling", "shift", "most"),
    [(300, 100, 0, 0, 0.8), (100, 300, 10, 1, 0.45), (100, 200, 200, 0.3, 0.45)],
    ids=["noise", "few telling columns", "many weak columns"],
)
def test_wide_tables(rows, columns, telling, shift, most):
    random = np.random.default_rng(0)
    y, X = random.integers(0, 2, rows + 500), random.normal(size=(rows + 500, columns))
    X[:, :telling] += shift * y[:, None]
    assert figures(Classifier().fit(X[:rows], y[:rows]), X[rows:], y[rows:]).log_loss < most


def test_a_hundred_features_are_worth_keeping():
    X, y = data("ag_news_7600", "train")
    small = Classifier().fit(X[:3000], y[:3000]).pruned(max_features=100)
    assert figures(small, *data("ag_news_7600", "test")).accuracy > 60
