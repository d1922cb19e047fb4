"""Columns in combination, as a user meets them."""

import json

import numpy as np
import pandas as pd
import pytest

from deciban import Classifier
from deciban.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


def people(rows=3000, seed=0):
    """The label follows age with hours, and shift with site. Neither shows in any one column."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 82, rows),
            "hours": rng.integers(10, 70, rows),
            "shift": rng.choice(["day", "night"], rows),
            "site": rng.choice(["east", "west"], rows),
            "noise": rng.normal(size=rows),
        }
    )
    odds = 3 * ((X.age > 50) ^ (X.hours >= 40)) + 2 * ((X["shift"] == "day") ^ (X.site == "east")) - 2.5
    return X, (odds + 0.3 * rng.logistic(size=rows) > 0).to_numpy()


@pytest.fixture(scope="module")
def fitted():
    return Classifier().fit(*people())


def test_it_finds_what_no_column_shows_alone(fitted):
    X, y = people(seed=1)
    assert fitted.score(X, y) > 0.85 and Classifier(interactions=False).fit(*people()).score(X, y) < 0.55
    assert fitted.expected_accuracy_ == pytest.approx(fitted.score(X, y), abs=0.03)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_correlated_numbers_are_read_together(gaps):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    X = 1e9 + 10 * rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 8)) + y[:, None] * np.tile([1, -1], 4)
    X[rng.random(X.shape) < gaps] = np.nan
    classifier = Classifier().fit(X[:600], y[:600])
    assert classifier.score(X[600:], y[600:]) > 0.82
    assert classifier.expected_accuracy_ == pytest.approx(classifier.score(X[600:], y[600:]), abs=0.04)


@pytest.mark.parametrize(
    "change", [{}, {"age": None}, {"site": "north"}, {"hours": 1e300, "noise": -1e300}, {"hours": 39.5}]
)
def test_explanations_are_exact_with_one_part_a_column(fitted, change):
    row = {"age": 35.0, "hours": 52, "shift": "day", "site": "west", "noise": 0.3} | change
    why, (no, yes) = fitted.explain(row), fitted.predict_log_proba([row])[0]
    assert why.log_odds == pytest.approx(abs(yes - no), abs=1e-9)
    assert why.prior + sum(term["log_odds"] for term in why.evidence) == pytest.approx(why.log_odds, abs=1e-9)
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds, abs=1e-9)
    assert [part.column for part in why.parts] == [name for name in row if row[name] is not None]
    json.dumps(why.to_dict(), allow_nan=False)


def test_a_combination_has_a_readable_name(fitted):
    why = fitted.explain({"age": 35.0, "hours": 52, "shift": "day", "site": "west"})
    names = [part.text for part in why.strongest_combinations]
    assert {"age 34 to 36 with hours 52 to 54", "shift day with site west"} <= {*names}
    assert names[0] in repr(why) and names[0] in why._repr_html_()
    assert ["shift", "site"] in [term.get("columns") for term in why.evidence]


def test_a_row_does_not_depend_on_the_rows_beside_it(fitted):
    rng, whole = np.random.default_rng(0), people(70, 2)[0].to_dict("records")
    rows = [{name: cell for name, cell in row.items() if rng.random() < 0.8} for row in whole]
    alone = np.vstack([fitted.predict_proba([row]) for row in rows])
    np.testing.assert_allclose(fitted.predict_proba(rows), alone, atol=1e-12)


def test_unknown_values_give_no_evidence(fitted):
    assert fitted.decide([{"shift": "noon", "site": "north"}])[0].status == "no_evidence"


def test_the_pairs_that_matter_and_their_heat_maps(fitted):
    assert [pair["columns"] for pair in fitted.inspect(2)["pairs"]] == [["age", "hours"], ["shift", "site"]]
    X, y = people()
    found = fitted.heat_map("site", "age", 5)
    assert (
        len(found.values[1]) == 5
        and found.values[1][0].startswith("under")
        and found.classes == [False, True]
    )
    east = found.counts[found.values[0].index("east")]
    assert east.sum(axis=0).tolist() == np.bincount(y[X.site == "east"]).tolist()
    assert east[0].sum() == ((X.site == "east") & (X.age < float(found.values[1][0].split()[1]))).sum()
    np.testing.assert_array_equal(fitted.heat_map("age", "site", 5).counts, found.counts.swapaxes(0, 1))
    corners = fitted.heat_map("age", "hours").log_odds[[0, 0, -1, -1], [0, -1, 0, -1], 1]
    assert np.sign(corners).tolist() == [-1, 1, 1, -1]


@pytest.mark.parametrize(
    "asked", [("age", "height"), ("age", "age"), ("age", "hours", 1), (["age"], "hours")]
)
def test_a_heat_map_that_cannot_be_made_is_refused(fitted, asked):
    with pytest.raises(InputError):
        fitted.heat_map(*asked)


@pytest.mark.parametrize("rows", [60, 90, 600])
def test_values_that_mostly_differ_are_in_no_combination(rows):
    X, y = people(rows)
    X = X.assign(order=[f"ORD-{n:05}" for n in range(rows)], who=[f"{chr(0x4E00 + n)}x" for n in range(rows)])
    classifier = Classifier().fit(X, y)
    used = {name for term in classifier.explain(X[:1]).evidence for name in term.get("columns", ())}
    assert not used & {"order", "who"}
    for name in ("order", "who"):
        with pytest.raises(InputError):
            classifier.heat_map("site", name)
        assert rows <= 64 or name not in classifier.model_.tally.combinations.plan.axes


def test_a_spike_counts_for_its_own_value_alone():
    rng = np.random.default_rng(0)
    values = rng.choice(10_000, 100, replace=False)
    rates = (rng.random(100) < values / 10_000).astype(float)
    which = rng.integers(0, 100, 6000)
    classifier = Classifier().fit(values[which, None], rates[which] > 0)
    np.testing.assert_allclose(classifier.predict_proba(values[:, None])[:, 1], rates, atol=0.05)
    between = classifier.predict_proba(np.arange(500.5, 9500, 10)[:, None])[:, 1]
    assert np.abs(np.diff(between)).max() < 0.1 and between[0] < 0.4 < 0.6 < between[-1]


def test_the_setting_is_checked():
    X, y = people(50)
    with pytest.raises(InputError, match="interactions must be True or False"):
        Classifier(interactions="no").fit(X, y)
    with pytest.raises(InputError, match="interactions has changed"):
        Classifier().fit(X, y).set_params(interactions=False).partial_fit(X, y)
