"""Accuracy floors for tables, on the public sets."""

from functools import cache

import numpy as np
import pytest

from deciban import Classifier
from tests.accuracy.measures import baselines, data, figures, judged, mean, some

pytestmark = [
    pytest.mark.xdist_group("table accuracy"),
    pytest.mark.filterwarnings("ignore::deciban.DataWarning"),
]

SETS = [
    "adult",
    "bank",
    "german_credit",
    "house_votes_84",
    "letter",
    "mushroom",
    "penguins",
    "spambase",
    "titanic",
]


@cache
def default(name):
    return judged(Classifier().fit(*data(name, "train")), name)


def changed(name, change):
    (X, y), (asked, truth) = data(name, "train"), data(name, "test")
    return figures(Classifier().fit(change(X), y), change(asked), truth)


def test_level_with_logistic_regression():
    accuracy, log_loss, _ = mean(default(name) for name in baselines("tables"))
    assert accuracy >= 88.2 and log_loss <= 0.30


@pytest.mark.parametrize("name", SETS)
def test_copies_of_the_most_telling_column_are_discounted(name):
    X, y = data(name, "train")
    columns = [
        column for column, likelihood in Classifier().fit(X, y).columns_.items() if likelihood != "binarized"
    ]
    best = min(columns, key=lambda column: judged(Classifier().fit(X[[column]], y), name).log_loss)
    copied = changed(name, lambda X: X.assign(**{f"copy {n}": X[best] for n in range(5)}))
    assert copied.log_loss <= default(name).log_loss + max(0.03 * default(name).log_loss, 0.002)


def test_every_row_three_times():
    losses = []
    for name in SETS:
        X, y = data(name, "train")
        rows = np.tile(np.arange(len(y)), 3)
        losses.append(
            default(name).accuracy - judged(Classifier().fit(some(X, rows), y[rows]), name).accuracy
        )
    assert np.mean(losses) <= 1


@pytest.mark.parametrize(
    "name", ["adult", "bank", "german_credit", "letter", "penguins", "spambase", "titanic"]
)
@pytest.mark.parametrize(
    "change",
    [lambda c: c * 1e-6, lambda c: c * -1234.5, lambda c: c + 1.7e9, lambda c: c.astype("float32")],
    ids=["shrunk", "flipped", "shifted", "float32"],
)
def test_units_do_not_matter(name, change):
    numbers = data(name, "train")[0].select_dtypes("number").columns
    result = changed(name, lambda X: X.assign(**{column: change(X[column]) for column in numbers}))
    assert result.accuracy == pytest.approx(default(name).accuracy, abs=0.5)
