"""Lessons that are no fair draw: a late class, corrections alone, a skewed tune, a hard prune."""

import copy

import numpy as np
import pytest

from deciban import Classifier
from deciban.errors import InputError
from tests.accuracy.measures import data, judged


def shuffled(name, part="train"):
    X, y = data(name, part)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


def test_a_new_class_taught_row_by_row_leaves_the_others_their_rows():
    (X, y), (asked, truth) = shuffled("ag_news_7600"), shuffled("ag_news_7600", "test")
    late, old = y == "Business", truth != "Business"
    before = Classifier().fit(X[~late], y[~late])
    singly, in_batches = copy.deepcopy(before), copy.deepcopy(before)
    for text in X[late][:20]:
        singly.partial_fit([text], ["Business"])
    assert singly.score(asked[old], truth[old]) > before.score(asked[old], truth[old]) - 0.04
    for start in range(0, late.sum(), 100):
        in_batches.partial_fit(X[late][start : start + 100], y[late][start : start + 100])
    assert in_batches.score(asked, truth) > Classifier().fit(X, y).score(asked, truth) - 0.015


def test_a_model_that_is_taught_only_its_mistakes_gets_better():
    X, y = shuffled("mr")
    classifier = Classifier().fit(X[:1000], y[:1000])
    before = judged(classifier, "mr")
    for start in range(1000, 4000, 20):
        rows, labels = X[start : start + 20], y[start : start + 20]
        if (wrong := classifier.predict(rows) != labels).any():
            classifier.partial_fit(rows[wrong], labels[wrong])
    after = judged(classifier, "mr")
    assert after.accuracy > before.accuracy and after.log_loss < before.log_loss


@pytest.mark.parametrize("rows", [5, 300, 3200])
def test_tuning_on_the_top_of_a_sorted_file_is_refused(rows):
    X, y = shuffled("ag_news_7600")
    classifier, top = Classifier().fit(X, y), np.argsort(y, kind="stable")[:rows]
    before = classifier.predict_proba(X[:20])
    with pytest.raises(InputError, match="no fair sample"):
        classifier.tune(X[top], y[top])
    np.testing.assert_array_equal(classifier.predict_proba(X[:20]), before)


@pytest.mark.parametrize("name", ["banking77", "waimai_zh", "ag_news_7600"])
def test_a_hard_prune_stays_near_the_plain_model_of_as_many_features(name):
    ours, plain = (
        Classifier(plain=p).fit(*data(name, "train")).pruned(max_features=1000) for p in (False, True)
    )
    assert judged(ours, name).accuracy > judged(plain, name).accuracy - 3
