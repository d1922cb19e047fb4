"""The laws of learning for what is counted across columns, on tables that make its keys coarsen and close."""

import numpy as np
import pandas as pd
import pytest

import deciban
from deciban import Classifier
from deciban.data.labels import codes_in
from deciban.errors import InputError
from deciban.statistics.joint.plan import CONJUNCTIONS, PAIRS

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


def draw(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "bell": rng.normal(size=rows),
            "tail": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(0, 3, rows)),
            "stamp": 1.7e9 + rng.normal(size=rows),
            "few": rng.integers(-2, 3, rows),
            "shop": rng.choice(["north", "south", "NA", None], rows),
            "size": rng.choice(["S", "M", "4", "5"], rows),
            "name": [f"person {n}" for n in rng.integers(0, 150, rows)],
            "day": pd.to_datetime(rng.integers(0, 99, rows), unit="D"),
        }
    )
    y = np.where((X.bell > 0) ^ (X.shop == "north"), "odd", rng.choice(["a", "b"], rows))
    return X, y, 10 ** rng.uniform(-2, 2, rows)


def joint(classifier):
    model = classifier.model_
    tally = model.tally.reclassed(codes_in(model.classes, model.tally.labels), model.classes)
    return tally.combinations, tally.products.find_scatter(tally.products.columns, len(model.classes))


def assert_same(classifier, expected, coarser=False):
    (ours, our_scatter), (theirs, their_scatter) = joint(classifier), joint(expected)
    theirs = theirs.under(ours.plan, 0) if coarser else theirs
    assert ours.plan == theirs.plan and ours.plan.combinations
    np.testing.assert_array_equal(ours.table.keys, theirs.table.keys)
    np.testing.assert_array_equal(ours.table.classes, theirs.table.classes)
    np.testing.assert_allclose(ours.table.values, theirs.table.values, rtol=1e-12)
    np.testing.assert_array_equal(our_scatter.rows, their_scatter.rows)
    for part in ("means", "squares"):
        np.testing.assert_allclose(unscale(our_scatter, part), unscale(their_scatter, part), rtol=1e-15)


def unscale(scatter, part):
    exponents = scatter.exponents
    return np.ldexp(getattr(scatter, part), exponents if part == "means" else exponents[:, None] + exponents)


@pytest.fixture(params=["memory", "file"])
def empty(request, tmp_path):
    if request.param == "memory":
        return Classifier()
    Classifier().save(tmp_path / "model")
    return deciban.open(tmp_path / "model")


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_batching_gives_one_fit(empty, seed):
    X, y, weights = draw(seed=seed)
    for rows in np.split(np.random.default_rng(seed).permutation(len(y)), [1, 3, 20, 60, 200]):
        empty.partial_fit(X.iloc[rows, ::-1], y[rows], sample_weight=weights[rows])
    assert_same(empty, Classifier().fit(X, y, weights))


def test_shards_and_threads_give_one_fit(monkeypatch):
    X, y, _ = draw()
    whole = Classifier(n_jobs=1).fit(X, y)
    first, second, third = (
        Classifier().fit(X[rows], y[rows]) for rows in map(slice, (0, 12, 90), (12, 90, None))
    )
    assert_same(third.merged(first.merged(second)), whole)
    monkeypatch.setattr("deciban.statistics.grids._TASK", 1)
    assert_same(Classifier(n_jobs=3).fit(X, y), whole)


def test_the_scatter_is_that_of_the_rows():
    X, y, weights = draw()
    scatter = joint(Classifier(ignore=["size"]).fit(X, y, weights))[1]
    own, values = y == "a", X[["bell", "few", "stamp", "tail"]].to_numpy()
    values = np.ma.masked_invalid(values[own] - [0, 0, 1.7e9, 0])
    offsets = (values - np.ma.average(values, 0, weights[own])).filled(0)
    np.testing.assert_allclose(unscale(scatter, "squares")[0], offsets.T * weights[own] @ offsets, rtol=1e-9)


def test_forgetting_restores_the_counts_even_after_an_outlier(empty):
    X, y, weights = draw()
    far = [{"bell": -1e150, "stamp": 1e-300, "shop": "west", "few": 1, "extra": 5.0}]
    empty.partial_fit(X, y, sample_weight=weights).partial_fit(far, ["new"], sample_weight=[1e9])
    assert np.isfinite(empty.predict_proba(X.to_dict("records"))).all()
    empty.forget(X[300:].to_dict("records"), y[300:], weights[300:]).forget(far, ["new"], [1e9])
    assert_same(empty, Classifier().fit(X[:300], y[:300], weights[:300]), coarser=True)
    plan = joint(empty)[0].plan
    assert not plan.has_met("extra") and plan.axes["shop"].strings == 2


def test_cells_that_never_came_together_cannot_be_forgotten():
    classifier = Classifier().fit(
        [{"a": "x", "b": "p"}, {"a": "y", "b": "q"}, {"a": "x", "b": "q"}], [0, 0, 1]
    )
    with pytest.raises(InputError, match="never came together"):
        classifier.forget([{"a": "x", "b": "q"}], [0])


def test_relabelling_is_training_on_such_rows():
    X, y, _ = draw()
    assert_same(
        Classifier().fit(X, y).relabel({"a": "odd"}), Classifier().fit(X, np.where(y == "a", "odd", y))
    )


def test_a_late_column_displaces_nothing_and_earlier_rows_can_be_forgotten(empty):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (1500, 7)), columns=[*"abcdef", "late"]).astype(str).add(" up")
    y, early = (X.a == X.late).to_numpy(), X.drop(columns="late")[:300]
    before = joint(empty.partial_fit(early.assign(n=1.5), y[:300]))[0].plan.combinations
    empty.partial_fit(X[300:1200].assign(n=2.5), y[300:1200])
    assert {each.identity for each in before} <= {each.identity for each in joint(empty)[0].plan.combinations}
    assert empty.score(X[1200:].assign(n=2.5), y[1200:]) > 0.95
    empty.forget(early.assign(n=1.5).to_dict("records"), y[:300])
    assert empty.heat_map("a", "late").counts.sum() == empty.heat_map("a", "b").counts.sum() == 900


def test_models_of_different_columns_merge_and_can_forget_all():
    X, y, _ = draw()
    parts = [X[:200].drop(columns="few"), X[200:].drop(columns=["shop", "tail"])]
    merged = Classifier().fit(parts[0], y[:200]).merged(Classifier().fit(parts[1], y[200:]))
    assert merged.heat_map("bell", "size").counts.sum() == 400
    for part, labels in zip(parts, np.split(y, 2), strict=True):
        merged.forget(part.to_dict("records"), labels)
    assert not len(merged.model_.tally.combinations.table)


def test_a_merge_with_a_model_without_interactions_has_none():
    X, y, _ = draw()
    merged = Classifier().fit(X[:200], y[:200]).merged(Classifier(interactions=False).fit(X[200:], y[200:]))
    assert not merged.interactions and merged.forget(X[:9], y[:9]).inspect()["pairs"] == []


@pytest.mark.parametrize("first", [40, 300], ids=["keys coarsen after it", "keys stay"])
def test_forgetting_after_a_prune_leaves_later_rows_their_counts(first):
    X, y, _ = draw(600)
    classifier = Classifier().fit(X[:first], y[:first]).pruned(3).partial_fit(X[first:], y[first:])
    ours = joint(classifier.forget(X[:first], y[:first]))[0]
    theirs = joint(Classifier().fit(X[first:], y[first:]))[0].under(ours.plan, 0).table
    at = ours.table.find(theirs.keys, theirs.classes)
    assert (at >= 0).all() and (ours.table.values[at] >= theirs.values).all()
    classifier.forget(X[first:], y[first:])


@pytest.mark.parametrize(("columns", "classes"), [(300, 2), (20, 400)])
def test_the_cost_is_bounded(columns, classes):
    rng = np.random.default_rng(0)
    tally = Classifier().fit(rng.normal(size=(800, columns)), np.arange(800) % classes).model_.tally
    assert len(tally.combinations.plan.combinations) * max(classes, 32) <= 32 * (PAIRS + CONJUNCTIONS)
    assert len(tally.products.columns) ** 2 * max(classes, 32) <= 32 * 64**2
