"""Classifier among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import deciban
from deciban import Classifier
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")


@pytest.fixture(scope="module")
def tickets():
    table, labels = deciban.read(ROOT / "examples" / "tickets.csv", label="label")
    return table["text"].to_pylist(), labels


@pytest.mark.parametrize("plain", [True, False])
def test_check_estimator(plain):
    results = check_estimator(Classifier(plain=plain), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) >= 55


def test_pipeline_search_and_calibration(tickets):
    texts, labels = tickets
    search = GridSearchCV(Classifier(), {"alpha": [0.5, 2], "plain": [True, False]}, cv=3).fit(texts, labels)
    pipeline = make_pipeline(TfidfVectorizer(), Classifier()).fit(texts, labels)
    calibrated = CalibratedClassifierCV(Classifier(plain=True), cv=3).fit(texts, labels)
    assert search.best_score_ > 0.6
    assert min(pipeline.score(texts, labels), calibrated.score(texts, labels)) > 0.9


@pytest.mark.parametrize("plain", [True, False])
def test_clone_and_pickle(tickets, plain):
    texts, labels = tickets
    classifier = Classifier(plain=plain, alpha=0.5).fit(texts, labels)
    expected = classifier.predict_proba(texts)
    assert (pickle.loads(pickle.dumps(classifier)).predict_proba(texts) == expected).all()
    assert (clone(classifier).fit(texts, labels).predict_proba(texts) == expected).all()


@pytest.mark.parametrize("plain", [True, False])
def test_a_whole_weight_equals_repeating_the_row(tickets, plain):
    texts, labels = tickets
    weights = np.random.default_rng(0).integers(0, 4, len(texts))
    weighted = Classifier(plain=plain).fit(texts, labels, sample_weight=weights)
    repeated = Classifier(plain=plain).fit(np.repeat(texts, weights), np.repeat(labels, weights))
    assert weighted.predict_proba(texts) == pytest.approx(repeated.predict_proba(texts), abs=1e-9)


def test_declared_classes_have_a_column_before_they_have_a_row():
    classifier = Classifier(plain=True).partial_fit(["aa", "cc"], ["a", "c"], classes=["a", "b", "c"])
    assert classifier.classes_.tolist() == ["a", "b", "c"]
    assert classifier.predict_proba(["aa"])[0] == pytest.approx([2 / 3, 0, 1 / 3])
    assert classifier.partial_fit(["bb"], ["b"]).drop_class("b").classes_.tolist() == ["a", "c"]
