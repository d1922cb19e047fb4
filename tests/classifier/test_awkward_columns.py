"""Columns whose evidence is plain to see, and easy to lose."""

import numpy as np
import pandas as pd
import pytest

from deciban import Classifier, DataWarning

TEMPLATES = (
    "Your parcel {} has been handed to the courier and will arrive tomorrow before noon",
    "Invoice {} is overdue. Please pay the balance within seven days to avoid extra fees",
)


def test_a_text_that_always_wins_outright_keeps_its_weight_beside_a_row_without_one():
    draw = np.random.default_rng(0)
    y = draw.integers(0, 2, 1000)
    texts = [TEMPLATES[label].format(row) for row, label in enumerate(y)]
    X = pd.DataFrame({"noise": draw.normal(size=len(y)), "text": [None, *texts[1:]]})
    fitted = Classifier().fit(X, y)
    assert fitted.score(X[1:], y[1:]) == 1
    assert fitted.forget(X[1:100], y[1:100]).score(X[1:], y[1:]) == 1
    halves = (Classifier().fit(X[part], y[part]) for part in (slice(500), slice(500, None)))
    assert Classifier.merged(*halves).score(X[1:], y[1:]) == 1


@pytest.mark.parametrize("shift", [1e4, -1e4, 1e9])
def test_a_shift_does_not_blur_the_bulk_of_a_column_with_a_long_tail(shift):
    draw = np.random.default_rng(0)
    y = draw.integers(0, 2, 40_000)
    X = np.where(draw.random(len(y)) < 0.15, draw.uniform(0, 1e6, len(y)), draw.normal(3 * y))[:, None]
    plain, shifted = (Classifier().fit(Z[::2], y[::2]).score(Z[1::2], y[1::2]) for Z in (X, X + shift))
    assert plain > 0.85 and abs(shifted - plain) < 0.005


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("far", [9999, -9999])
def test_a_rare_class_far_from_the_rest_is_found(far, spread):
    draw = np.random.default_rng(0)
    X = np.append(draw.uniform(0, 500, 9000).round(2), far + spread * draw.random(15))[:, None]
    chances = Classifier().fit(X, np.arange(len(X)) >= 9000).predict_proba([[far], [0.1], [499.9]])[:, 1]
    assert chances[0] > 0.9 and chances[1:].max() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_a_leak_of_a_rare_class_is_pointed_out(seed):
    draw = np.random.default_rng(seed)
    y = draw.random(50_000) < 0.001
    X = pd.DataFrame({"noise": draw.normal(size=len(y)), "chargeback": np.where(y, "yes", "no")})
    with pytest.warns(DataWarning, match="likely leak") as warned:
        Classifier().fit(X, y)
    assert ["'chargeback'" in str(warning.message) for warning in warned] == [True]


def test_rare_ones_among_zeros_say_as_much_as_booleans_do():
    draw = np.random.default_rng(0)
    X = draw.random((3000, 200)) < 0.02
    y = X @ draw.normal(size=200) + 0.3 * draw.logistic(size=len(X)) > 0
    numbers, booleans = (
        Classifier().fit(Z[:2000], y[:2000]).score(Z[2000:], y[2000:]) for Z in (X * 1.0, pd.DataFrame(X))
    )
    assert numbers > booleans - 0.005 > 0.75
