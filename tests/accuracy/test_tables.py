"""Accuracy floors for tables, on the public sets."""

from functools import cache

import numpy as np
import pytest

from deciban import Classifier
from tests.accuracy.measures import baselines, data, figures, judged, mean, some
from tests.support import INTERACTING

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
def default(name, interactions=True):
    return judged(Classifier(interactions=interactions).fit(*data(name, "train")), name)


def changed(name, change, interactions=True):
    (X, y), (asked, truth) = data(name, "train"), data(name, "test")
    return figures(Classifier(interactions=interactions).fit(change(X), y), change(asked), truth)


def test_level_with_logistic_regression_without_interactions():
    accuracy, log_loss, _ = mean(default(name, False) for name in baselines("tables"))
    assert accuracy >= 88.2 and log_loss <= 0.30


@pytest.mark.parametrize(("names", "least", "most"), [(SETS, 90.7, 0.215), (INTERACTING, 92.5, 0.185)])
def test_level_with_gradient_boosting(names, least, most):
    accuracy, log_loss, _ = mean(default(name) for name in names)
    assert accuracy >= least and log_loss <= most


@pytest.mark.parametrize("name", [*SETS, *INTERACTING])
def test_interactions_do_no_harm(name):
    without = default(name, False).log_loss
    assert default(name).log_loss <= without + max(0.03 * without, 0.005)


@pytest.mark.parametrize("name", ["adult", "bank", "german_credit", "chess", "satimage"])
def test_shuffled_labels_give_the_priors(name):
    X, y = data(name, "train")
    priors = np.unique(y, return_counts=True)[1] / len(y)
    answers = (
        Classifier().fit(X, np.random.default_rng(0).permutation(y)).predict_proba(data(name, "test")[0])
    )
    assert np.mean(np.log(priors / answers) @ priors) <= 0.01


def test_adult_stays_small_and_bears_inflation(tmp_path):
    classifier, (X, y) = Classifier().fit(*data("adult", "train")), data("adult", "test")
    classifier.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= 3e6
    inflated = X.assign(capital_gain=1.02 * X.capital_gain, capital_loss=1.02 * X.capital_loss)
    assert figures(classifier, inflated, y).accuracy >= 85
    assert judged(classifier.pruned(5), "adult").accuracy >= default("adult").accuracy - 0.5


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


NUMERIC = ["adult", "bank", "german_credit", "letter", "penguins", "spambase", "titanic"]
each_unit = pytest.mark.parametrize(
    "change",
    [lambda c: c * 1e-6, lambda c: c * -1234.5, lambda c: c + 1.7e9, lambda c: c.astype("float32")],
    ids=["shrunk", "flipped", "shifted", "float32"],
)


def in_other_units(name, change, interactions):
    numbers = data(name, "train")[0].select_dtypes("number").columns
    return changed(
        name, lambda X: X.assign(**{column: change(X[column]) for column in numbers}), interactions
    )


@pytest.mark.parametrize("name", NUMERIC)
@each_unit
def test_units_do_not_matter(name, change):
    assert in_other_units(name, change, False).accuracy == pytest.approx(
        default(name, False).accuracy, abs=0.5
    )


@each_unit
def test_units_hardly_matter_to_combinations(change):
    """A number's ranges are round in binary, so they move with its unit, and a few close calls change sides."""
    found, usual = [in_other_units(name, change, True) for name in NUMERIC], [*map(default, NUMERIC)]
    assert mean(found).accuracy == pytest.approx(mean(usual).accuracy, abs=0.5)
    assert [each.log_loss for each in found] == pytest.approx([each.log_loss for each in usual], abs=0.015)
