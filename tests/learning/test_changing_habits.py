"""A half-life lets a payee change category, at little cost to the other payees."""

import numpy as np
import pytest

import deciban
from deciban import Classifier, Tagger
from deciban.errors import InputError
from tests.learning.bank import MOVED, make_export

pytestmark = pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning")


@pytest.mark.parametrize("form", ["references", "names", "names alone"])
def test_a_new_category_takes_hold_within_three_months(form):
    X, y, days = make_export(11, days=900, change=540, references=form == "references")
    if form == "names alone":
        X = [{"date": row["date"], "payee": row["payee"]} for row in X]
    known = int(days.searchsorted(540 + 90))
    moved = np.array([MOVED in row["payee"] for row in X[known:]])

    def measure(model):
        right = model.predict(X[known:]) == y[known:]
        return right[moved].mean(), right[~moved].mean()

    stuck, others = measure(Classifier(ignore="date").fit(X[:known], y[:known]))
    assert stuck < 0.1
    monthly = Classifier(half_life=30, time="date")
    for start in range(0, 630, 30):
        month = slice(*days.searchsorted([start, start + 30]))
        monthly.partial_fit(X[month], y[month])
    once = Classifier(half_life=30, time="date").fit(X[:known], y[:known])
    for found in (measure(once), measure(monthly), measure(monthly.tune(X[:known], y[:known]))):
        assert found[0] >= 0.95 and found[1] >= others - 0.01
    np.testing.assert_allclose(monthly.predict_proba(X[known:]), once.predict_proba(X[known:]), atol=1e-3)


def test_tune_keeps_the_new_habit_without_a_column_of_times(monkeypatch):
    X, y, days = make_export(12, days=720, change=540)
    known = int(days.searchsorted(630))
    model = Classifier(half_life=30, ignore="date")
    for start in range(0, 630, 30):
        monkeypatch.setattr("time.time", lambda start=start: 1.6e9 + 86400 * start)
        month = slice(*days.searchsorted([start, start + 30]))
        model.partial_fit(X[month], y[month])
    kiosk = [{"payee": f"CARD {MOVED} 1", "amount": 7}]
    for _ in range(2):
        assert model.predict(kiosk).tolist() == ["eating out"] and model.score(X[known:], y[known:]) > 0.94
        model.tune(X[:known], y[:known])
    with pytest.raises(InputError, match="has not learnt most of these rows"):
        model.tune(*make_export(13)[:2])


def test_a_tagger_follows_a_new_habit_too(tmp_path):
    X, y, days = make_export(14, days=630, change=540)
    y = [[label, *["large"] * (row["amount"] > 50)] for row, label in zip(X, y, strict=True)]
    kiosk = [{"payee": f"CARD {MOVED} 1", "amount": 7}]
    assert Tagger(ignore="date").fit(X, y).predict(kiosk) == [["groceries"]]
    once = Tagger(half_life=30, time="date").fit(X, y)
    Tagger(half_life=30, time="date").save(tmp_path / "model")
    with deciban.open(tmp_path / "model") as monthly:
        for start in range(0, 630, 30):
            month = slice(*days.searchsorted([start, start + 30]))
            monthly.partial_fit(X[month], y[month])
        assert once.predict(kiosk) == monthly.predict(kiosk) == [["eating out"]]
        np.testing.assert_allclose(monthly.tune(X, y).predict_proba(X), once.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("plain", [True, False])
def test_a_tagger_keeps_the_laws_under_a_half_life(plain):
    X, y, days = make_export(15, days=100)
    y, ids = (
        [[label, *["large"] * (row["amount"] > 50)] for row, label in zip(X, y, strict=True)],
        range(len(X)),
    )
    old = Tagger(plain, half_life=30, time="date").fit(X[:150], [["wrong"]] * 20 + y[20:150], ids=ids[:150])
    model = old.merged(Tagger(plain, half_life=30, time="date").fit(X[150:], y[150:], ids=ids[150:]))
    model.partial_fit(X[:20], y[:20], ids=ids[:20]).forget(X[:10], y[:10], ids=ids[:10])
    by_hand = Tagger(plain, ignore="date").fit(X[10:], y[10:], 0.5 ** ((days[-1] - days[10:]) / 30))
    assert model.model_.class_rows == pytest.approx(by_hand.model_.class_rows, rel=1e-10)
    if plain:
        np.testing.assert_allclose(model.predict_proba(X), by_hand.predict_proba(X), rtol=0, atol=1e-9)
