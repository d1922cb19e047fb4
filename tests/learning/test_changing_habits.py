"""A half-life lets a payee change category, at little cost to the other payees."""

import numpy as np
import pytest

from deciban import Classifier
from deciban.errors import InputError
from tests.learning.bank import MOVED, make_export

pytestmark = pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning")


@pytest.mark.parametrize("references", [True, False])
def test_a_new_category_takes_hold_within_three_months(references):
    X, y, days = make_export(11, days=900, change=540, references=references)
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
    X, y, days = make_export(12, days=630, change=540)
    model = Classifier(half_life=30, ignore="date")
    for start in range(0, 630, 30):
        monkeypatch.setattr("time.time", lambda start=start: 1.6e9 + 86400 * start)
        month = slice(*days.searchsorted([start, start + 30]))
        model.partial_fit(X[month], y[month])
    kiosk = [{"payee": f"CARD {MOVED} 1", "amount": 7}]
    assert model.predict(kiosk).tolist() == model.tune(X, y).predict(kiosk).tolist() == ["eating out"]
    with pytest.raises(InputError, match="has not learnt most of these rows"):
        model.tune(*make_export(13)[:2])
