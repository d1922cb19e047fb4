"""Rows that are unlike the training rows are told apart, without any data set aside."""

import pickle
from functools import reduce

import numpy as np
import pandas as pd
import pytest

import deciban
from deciban import Classifier
from deciban.errors import InputError
from tests.accuracy.measures import data
from tests.support import text_set


def draw_table(rows, seed):
    draw = np.random.default_rng(seed)
    y = draw.integers(0, 2, rows)
    X = {"age": draw.normal(40 + 10 * y, 8).round(), "income": draw.lognormal(10 + y / 2, 0.4)}
    return pd.DataFrame({**X, "region": draw.choice(["north", "south", "east"], rows)}), y


def share_flagged(classifier, X):
    return np.mean([decision.status == "unfamiliar" for decision in classifier.decide(X)])


def in_batches(X, y):
    classifier = Classifier()
    for start in range(0, len(y), 200):
        classifier.partial_fit(X[start : start + 200], y[start : start + 200])
    return classifier


WAYS = {
    "fit": lambda X, y: Classifier().fit(X, y),
    "learn": in_batches,
    "merge": lambda X, y: Classifier().fit(X[::2], y[::2]).merged(Classifier().fit(X[1::2], y[1::2])),
    "forget": lambda X, y: Classifier().fit(X, y).forget(X[:500], y[:500]),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_table(way):
    classifier, (new, _) = way(*draw_table(3000, 0)), draw_table(1000, 1)
    assert share_flagged(classifier, new) < 0.04
    assert share_flagged(classifier, new.assign(income=np.nan, region=None)) < 0.04
    assert share_flagged(classifier, new.assign(age=new.age * 365)) > 0.99
    assert share_flagged(classifier, new.assign(region="west")) > 0.95


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_text(way):
    X, y = (np.array(part, object) for part in text_set("banking77", "train"))
    order = np.random.default_rng(0).permutation(len(y))
    classifier, usual = way(X[order[:5000]], y[order[:5000]]), X[order[5000:6000]]
    assert share_flagged(classifier, usual) < 0.04
    assert share_flagged(classifier, [" ".join([text] * 10) for text in usual]) < 0.06
    assert share_flagged(classifier, text_set("mr", "test")[0]) > 0.7


@pytest.mark.parametrize("shards", [2, 8])
def test_merged_shards_flag_about_as_many_as_one_fit(shards):
    for X, y in (data("spambase", "train"), data("banking77", "train")):
        X, y = (pd.DataFrame(X).sample(4000 if len(y) > 4000 else len(y), random_state=0), pd.Series(y))
        usual, X = X[:1000], X[1000:]
        parts = (Classifier().fit(X[at::shards], y[X.index[at::shards]]) for at in range(shards))
        merged = reduce(Classifier.merged, parts)
        assert 0.003 < share_flagged(merged, usual) < 0.05


def test_an_explanation_names_what_was_unfamiliar():
    classifier = Classifier().fit(*draw_table(500, 0))
    row = {"age": 14600, "income": 25000, "region": "north"}
    why = classifier.explain(row)
    assert (why.status, why.familiarity, why.unfamiliar) == ("unfamiliar", 0, ["age: 14600"])
    assert "unfamiliar: age: 14600" in repr(why)
    assert classifier.explain({**row, "age": 40}).unfamiliar == []
    why = Classifier().fit(*text_set("banking77", "train")).explain("my tomatoes have blight and wilt")
    assert why.status == "unfamiliar"
    assert {"tomatoes", "blight"} <= set(why.unfamiliar)


def test_the_least_familiarity_can_be_chosen():
    classifier, rows = Classifier().fit(*draw_table(500, 0)), [{"age": 14600}, {"age": 33}]
    statuses = [[d.status for d in classifier.decide(rows, min_familiarity=f)] for f in (None, 0, 1)]
    assert statuses == [["unfamiliar", "ok"], ["ok", "ok"], ["unfamiliar", "unfamiliar"]]
    assert classifier.decide(rows, threshold=1)[0].status == "unsure"
    with pytest.raises(InputError, match="min_familiarity"):
        classifier.decide(rows, min_familiarity=2)


def test_it_is_kept_in_files_and_pickles(tmp_path):
    classifier, (new, _) = Classifier().fit(*draw_table(500, 0)), draw_table(20, 1)
    classifier.save(tmp_path / "m")
    for other in (deciban.load(tmp_path / "m"), pickle.loads(pickle.dumps(classifier))):
        assert other.decide(new) == classifier.decide(new)


def test_it_is_none_where_nothing_was_measured():
    X, y = draw_table(500, 0)
    pruned = Classifier().fit(X, y).partial_fit([{"region": "once"}], [0]).pruned()
    for classifier in (Classifier(plain=True).fit(X, y), Classifier().fit(X[:19], y[:19]), pruned):
        (decision,) = classifier.decide([{"age": 14600}])
        assert (decision.status, decision.familiarity) == ("ok", None)
    assert pruned.tune(X, y).decide([{"age": 14600}])[0].status == "unfamiliar"


def test_the_likeliest_classes():
    classifier = Classifier(plain=True).fit(["a a", "a b", "c c"], ["x", "y", "z"])
    (decision,) = classifier.decide(["a"], top=2)
    assert decision.to_dict()["top"] == [{"label": c, "probability": decision.probabilities[c]} for c in "xy"]
    assert "top" not in classifier.decide(["a"])[0].to_dict()
    with pytest.raises(InputError, match="top must be"):
        classifier.decide(["a"], top=0)
