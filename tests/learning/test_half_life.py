"""The laws of learning for a model with a half-life, and what it does with time."""

import datetime
import time
import warnings
from dataclasses import replace

import numpy as np
import pytest

import deciban
from deciban import Classifier
from deciban.errors import DataWarning, InputError
from deciban.model import fit
from tests.learning import laws
from tests.learning.bank import make_export

HALF_LIFE = 7.0
START = datetime.datetime(1965, 1, 1)
#: A matrix has no column to hold a time.
CASES = {name: case for name, case in laws.CASES.items() if case.pack is list}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
both_modes = pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])


def at(days):
    return START + datetime.timedelta(seconds=round(days * 86400))


def draw(case, rng, half_lives=12, size=48, fractional=False):
    """Rows with times that are spread over so many half-lives."""
    rows = laws.Rows.drawn(case, rng, size, fractional)
    items = [
        ({**(cells if isinstance(cells, dict) else {"text": cells}), "when": at(days)}, *rest)
        for (cells, *rest), days in zip(rows.items, rng.random(size) * half_lives * HALF_LIFE, strict=True)
    ]
    items.sort(key=lambda item: item[0]["when"])
    return laws.Rows(case._replace(settings=replace(case.settings, half_life=HALF_LIFE, time="when")), items)


def by_hand(rows):
    X, y, weights, _ = rows.given()
    newest = max(row["when"] for row in X)
    ages = np.array([(newest - row["when"]) / datetime.timedelta(days=HALF_LIFE) for row in X])
    return fit(X, y, replace(rows.case.settings, half_life=None), weights * 0.5**ages, threads=1)


def assert_same_answers(model, expected, rows):
    ours, theirs = (each if each.settings.plain else each.textbook() for each in (model, expected))
    X = rows.given()[0]
    np.testing.assert_allclose(ours.proba(X), theirs.proba(X), rtol=0, atol=1e-9)


def assert_same(home, expected, rows):
    laws.assert_same_counts(home.model(), expected)
    with home.reading() as model:
        assert np.isfinite(model.proba(rows.given()[0])).all()
        assert_same_answers(model, expected, rows)


@each_case
def test_decay_equals_weights_given_by_hand(case):
    rows = draw(case, np.random.default_rng(1), fractional=True)
    for cells, *_ in rows.items:
        # Near 1e9, the last bit of a mean alone is worth more than 1e-9.
        cells.update({name: (cell + 10) % 1e9 for name, cell in cells.items() if isinstance(cell, float)})
    model, expected = rows.fitted(), by_hand(rows)
    assert model.class_rows == pytest.approx(expected.class_rows, rel=1e-10)
    assert_same_answers(model, expected, rows)


@each_case
def test_order_batching_and_forgetting_leave_no_trace(case, tmp_path):
    rng = np.random.default_rng(2)
    rows = draw(case, rng, size=40)
    gone, kept = rows[:-1:4], replace(rows, items=[r for n, r in enumerate(rows.items) if n % 4])
    home = laws.InFile(tmp_path).start(laws.empty(rows.case))
    for batch in rows.shuffled(rng).batches(rng, 4):
        home.learn(batch)
    assert_same(home, rows.fitted(), rows)
    home.forget(gone)
    assert_same(home, kept.fitted(), rows)


@each_case
def test_models_of_different_ages_merge(case):
    rows = draw(case, np.random.default_rng(3))
    old, new = rows[:24].fitted(), rows[24:].fitted()
    for merged in (old.merged(new), new.merged(old)):
        laws.assert_same_counts(merged, rows.fitted())


def table(rng, size, days):
    """Rows whose class shows only in two columns together."""
    a, b, x = rng.integers(2, size=size), rng.integers(2, size=size), rng.normal(size=(2, size)).round(2)
    X = [
        {"a": "pq"[a[n]], "b": "rs"[b[n]], "x": x[0, n], "z": x[1, n], "same": 0.1, "when": at(day)}
        for n, day in enumerate(np.sort(rng.random(size)) * days)
    ]
    return X, np.where(a == b, "even", "odd").tolist()


def test_combinations_fade_and_are_forgotten_too():
    X, y = table(np.random.default_rng(4), 400, 200)
    model = Classifier(half_life=30, time="when").fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
    model.forget(X[50:100], y[50:100])
    X, y = X[:50] + X[100:], y[:50] + y[100:]
    weights = [0.5 ** ((X[-1]["when"] - row["when"]) / datetime.timedelta(days=30)) for row in X]
    expected = Classifier(ignore="when").fit(X, y, weights)
    ours, theirs = model.model_.tally, expected.model_.tally
    np.testing.assert_allclose(ours.combinations.table.values.sum(), theirs.combinations.table.values.sum())
    for found, wanted in zip(*(t.products.find_scatter(["x", "z"], 2) for t in (ours, theirs)), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-9)
    assert model.score(X, y) == 1


@both_modes
def test_an_id_remembers_the_time(plain, tmp_path):
    rows = draw(CASES[f"{'plain' if plain else 'default'} table"], np.random.default_rng(5))
    undated = replace(rows, items=[({k: v for k, v in c.items() if k != "when"}, *r) for c, *r in rows.items])
    home = laws.InFile(tmp_path).start(rows[:30].fitted(ids=True))
    home.learn(rows[30:], ids=True)
    assert home.learn(rows, ids=True).repeated == len(rows)
    home.forget(undated[:10], ids=True)
    assert home.learn(undated[10:20].relabelled({"ant": "bee"}), ids=True).moved
    assert_same(home, (rows[10:20].relabelled({"ant": "bee"}) + rows[20:]).fitted(ids=True), rows)


@both_modes
def test_without_a_column_a_row_ages_from_when_it_is_learnt(plain, monkeypatch):
    def learn(days, *args, **kwargs):
        monkeypatch.setattr(time, "time", lambda: 1.7e9 + days * 86400)
        model.partial_fit(*args, **kwargs)

    model = Classifier(plain, half_life=10)
    learn(0, ["tea", "cake"], ["drink", "food"], ids=[1, 2])
    assert model.inspect()["classes"] == {"drink": 1, "food": 1}
    learn(20, ["soup"], ["food"])
    assert model.inspect()["classes"] == pytest.approx({"drink": 0.25, "food": 1.25})
    assert model.forget(["cake"], ["food"], ids=[2]).inspect()["classes"]["food"] == 1
    with pytest.raises(InputError, match="only by its id"):
        model.forget(["soup"], ["food"])


@both_modes
@pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning")
def test_it_runs_for_decades(plain, tmp_path):
    X, y = table(np.random.default_rng(6), 1500, 50 * 365)
    y[:5] = ["ancient"] * 5
    Classifier(plain, half_life=5, time="when").save(path := tmp_path / "model")
    sizes = []
    with deciban.open(path) as model:
        for start in range(0, len(X), 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100])
            sizes.append(model.model_.counted.products.sums.limbs.nbytes)
            sizes.append(
                model.model_.counted.columns["x"].statistics["moments"].to_arrays()["squares"].nbytes
            )
        once = Classifier(plain, half_life=5, time="when").fit(X, y)
        assert np.isfinite(model.predict_proba(X)).all() and np.isfinite(once.predict_proba(X)).all()
        ours, theirs = (each.model_.textbook().proba(X[-50:]) for each in (model, once))
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
        assert max(sizes[14:]) <= 1.3 * max(sizes[:14])
        model.forget(X[5:-1], y[5:-1])
        assert model.inspect()["rows"] == pytest.approx(1)


@both_modes
@pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning")
@pytest.mark.parametrize("half_lives", [60, 120, 5000])
def test_forgetting_a_new_row_leaves_the_old_ones_of_its_class(plain, half_lives):
    X = [{"text": text, "n": n, "when": at(n)} for n, text in enumerate(["tea", "cake", "hot tea"])]
    model = Classifier(plain, half_life=1, time="when").fit(X, ["drink", "food", "drink"])
    late = [{"text": "tea and cake", "n": 5, "when": at(half_lives)}]
    model.partial_fit(late, ["drink"]).forget(late, ["drink"])
    assert model.classes_.tolist() == ["drink", "food"]
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.model_.search("hot") and not model.forget(X[2:], ["drink"]).model_.search("hot")


def test_time_passes_without_the_pages_being_written(tmp_path):
    words = [{"text": " ".join(f"w{n}x{m}" for m in range(100)), "when": at(0)} for n in range(1000)]
    Classifier(plain=True, half_life=1, time="when").fit(words, ["a", "b"] * 500).save(path := tmp_path / "m")
    with deciban.open(path) as model:
        for day in (1, 2, 5):
            before = np.frombuffer(path.read_bytes(), np.uint8)
            model.partial_fit([{"text": "w1x1", "when": at(day)}], ["a"])
            after = np.frombuffer(path.read_bytes(), np.uint8)
            assert np.count_nonzero(before != after[: len(before)]) < len(before) / 20
            assert model.model_.inspect(query="w3x99")["found"][0]["counts"] == {"b": 0.5**day}


ROWS, LABELS = (
    [{"text": "tea", "when": "2020-01-31"}, {"text": "cake", "when": "2020-02-01"}],
    ["drink", "food"],
)


def in_years(years):
    return datetime.date.today() + datetime.timedelta(days=365 * years)


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (None, "Row 2 has no time in the column 'when'"),
        ("soon", "Row 2 has no possible time"),
        ("9999-12-31", "Row 2 has no possible time"),
        (12, "Row 2 has no possible time"),
        (str(in_years(1)), "in the future"),
    ],
)
def test_a_wrong_time_is_refused_and_ages_nothing(when, message):
    model = Classifier(half_life=30, time="when").fit(ROWS, LABELS)
    before, rows = model.inspect(), [ROWS[0], {"text": "soup", "when": when}]
    for learn in (model.partial_fit, model.fit):
        with pytest.raises(InputError, match=message):
            learn(rows, LABELS)
    assert model.inspect() == before


def test_a_long_gap_is_pointed_out():
    model = Classifier(half_life=30, time="when").fit(ROWS, LABELS)
    with pytest.warns(DataWarning, match="their newest is from 1970-01-01"):
        model.partial_fit([{"text": "soup", "when": "1970-01-01"}], ["food"])
    with pytest.warns(DataWarning, match="between 2020-02-01 and 2023-02-01"):
        model.partial_fit([{"text": "soup", "when": "2023-02-01"}], ["food"])


@pytest.mark.parametrize(
    "when", ["2020-03-02", 20200302, 1583107200, 1583107200000, datetime.date(2020, 3, 2)]
)
def test_ways_to_write_a_time(when):
    model = Classifier(half_life=30, time="when").fit(ROWS, LABELS)
    assert model.partial_fit([{"text": "soup", "when": when}], ["food"]).inspect()["classes"][
        "food"
    ] == pytest.approx(1.5)


def test_the_order_of_day_and_month_is_remembered(tmp_path):
    rows = [{"text": "tea", "when": "31/01/2020"}, {"text": "cake", "when": "01/02/2020"}]
    Classifier(half_life=30, time="when").fit(rows, LABELS).save(tmp_path / "m")
    model = deciban.load(tmp_path / "m").partial_fit([{"text": "soup", "when": "02/03/2020"}], ["food"])
    assert model.inspect()["newest"] == "2020-03-02"


def test_the_time_is_no_evidence():
    with warnings.catch_warnings(action="error"):
        model = Classifier(half_life=30, time="when").fit(ROWS, LABELS)
    assert list(model.columns_) == ["text"] and model.feature_names_in_.tolist() == ["text", "when"]
    assert model.predict(["tea"]).tolist() == ["drink"]


def test_settings_that_make_no_sense_are_refused():
    for half_life in (0, -1, np.nan, np.inf, "30", True):
        with pytest.raises(InputError, match="half_life must be a number of days"):
            Classifier(half_life=half_life).fit(ROWS, LABELS)
    with pytest.raises(InputError, match="time names the column 'date'"):
        Classifier(half_life=30, time="date").fit(ROWS, LABELS)
    with pytest.raises(InputError, match="half_life is 30"):
        Classifier(half_life=30, time="when").fit(ROWS, LABELS).merged(
            Classifier(time="when").fit(ROWS, LABELS)
        )


@both_modes
def test_vectors_fade_too(plain, tmp_path):
    rng = np.random.default_rng(7)
    y, days = rng.integers(2, size=300), np.arange(300)
    # The classes swap places for the last 90 days.
    vectors = rng.normal(size=(300, 8)) + 2 * (y ^ (days >= 210))[:, None]
    X = [
        {"v": v, "noise": rng.normal(size=8).tolist(), "when": at(day)}
        for day, v in enumerate(vectors.tolist())
    ]
    Classifier(plain, half_life=30, time="when").fit(X[100:], y[100:]).save(tmp_path / "m")
    model = deciban.load(tmp_path / "m").partial_fit(X[:100], y[:100]).forget(X[:20], y[:20])
    assert model.score(X[210:], y[210:]) > 0.9
    assert model.feature_importances_[0] > 0.8 and len(model.feature_importances_) == model.n_features_in_
    if plain:
        expected = Classifier(plain, ignore="when").fit(X[20:], y[20:], 0.5 ** ((299 - days[20:]) / 30))
        np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), rtol=0, atol=1e-9)


def test_one_fit_does_not_depend_on_order_or_batching():
    X, y, _ = make_export(0, days=200, change=100)
    batches = [(X[start : start + 100], y[start : start + 100]) for start in range(0, len(X), 100)][::-1]
    models = [Classifier(half_life=30, time="date").fit(*rows) for rows in ((X, y), (iter(batches),))]
    np.testing.assert_allclose(*(model.predict_proba(X) for model in models), atol=1e-4)


def test_a_prune_goes_by_weight_and_forgetting_still_works():
    X, y, _ = make_export(1, days=200, references=False)
    model = Classifier(half_life=30, time="date").fit(X[:400], y[:400])
    pruned = model.pruned(1)
    assert 0 < pruned.inspect()["features"] < model.inspect()["features"]
    assert pruned.partial_fit(X[400:], y[400:]).score(X[-100:], y[-100:]) > 0.9
    assert pruned.forget(X[400:], y[400:]).forget(X[:400], y[:400]).inspect()["rows"] == 0
