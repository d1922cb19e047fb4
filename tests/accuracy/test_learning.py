"""The default mode's weights stay fresh as a model learns, forgets and merges."""

from functools import cache, reduce

import numpy as np
import pytest

from deciban import Classifier
from tests.accuracy.measures import data, judged, some

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")
each_set = pytest.mark.parametrize("name", ["mr", "subj", "ag_news_7600", "sms_spam", "adult"])


@cache
def one_fit(name):
    return judged(Classifier().fit(*data(name, "train")), name)


def shuffled(name):
    X, y = data(name, "train")
    order = np.random.default_rng(0).permutation(len(y))
    return some(X, order), y[order]


@each_set
def test_batches_of_twenty(name):
    (X, y), classifier = shuffled(name), Classifier()
    for start in range(0, len(y), 20):
        classifier.partial_fit(X[start : start + 20], y[start : start + 20])
    result = judged(classifier, name)
    assert result.accuracy >= one_fit(name).accuracy - 1
    assert result.log_loss <= 1.1 * one_fit(name).log_loss


@pytest.mark.parametrize("name", ["mr", "subj", "ag_news_7600", "sms_spam", "adult", "magic"])
def test_eight_shards(name):
    X, y = shuffled(name)
    merged = reduce(Classifier.merged, (Classifier().fit(X[shard::8], y[shard::8]) for shard in range(8)))
    assert judged(merged, name).accuracy >= one_fit(name).accuracy - 1.5
    assert judged(merged.tune(X, y), name) == pytest.approx(one_fit(name), abs=1e-6)


@each_set
def test_the_same_rows_in_three_calls(name):
    classifier = Classifier()
    for _ in range(3):
        classifier.partial_fit(*data(name, "train"))
    assert judged(classifier, name).accuracy >= one_fit(name).accuracy - 1


@each_set
def test_forgetting_bad_labels_undoes_their_harm(name):
    X, y = shuffled(name)
    good, bad = slice(len(y) // 3, None), slice(len(y) // 3)
    classifier, wrong = Classifier().fit(X[good], y[good]), np.roll(y[bad], 1)
    before = judged(classifier, name)
    assert judged(classifier.partial_fit(X[bad], wrong), name).log_loss > 1.2 * before.log_loss
    after = judged(classifier.forget(X[bad], wrong), name)
    assert after.accuracy >= before.accuracy - 0.5 and after.log_loss <= 1.1 * before.log_loss


@each_set
@pytest.mark.parametrize("start", [0, 0.3], ids=["from empty", "from a mixed start"])
def test_one_class_after_another(name, start):
    X, y = shuffled(name)
    first, classifier = int(start * len(y)), Classifier()
    if first:
        classifier.fit(X[:first], y[:first])
    for label in np.unique(y):
        for rows in np.array_split(first + np.flatnonzero(y[first:] == label), 5):
            classifier.partial_fit(some(X, rows), y[rows])
    # Rows of one class cannot refit the weights: those of the mixed start stay, or else the general ones.
    assert judged(classifier, name).accuracy >= one_fit(name).accuracy - (1 if start else 3)


@pytest.mark.parametrize("name", ["sms_spam", "bank"])
@pytest.mark.parametrize("weight", [1e-20, 1e-3, 1e6])
def test_only_the_ratios_of_weights_matter(name, weight):
    X, y = data(name, "train")
    result = judged(Classifier().fit(X, y, np.full(len(y), weight)), name)
    assert result[:2] == pytest.approx(one_fit(name)[:2], rel=0.03)
