import numpy as np
import pandas as pd
import pytest

import deciban
from deciban import Classifier
from deciban.errors import InputError
from tests.few_labels.made_up import make_texts

X, y = make_texts(600, 0)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("learnt", [0, 1, 3, 60])
def test_learnt_rows_copies_and_empty_rows_are_passed_over(plain, learnt):
    classifier = Classifier(plain=plain)
    if learnt:
        classifier.partial_fit(X[:learnt], y[:learnt])
    pile = [
        *X[:80],
        *(f"{text.upper()} #12" for text in X[:80]),
        *(f"{text} thanks" for text in X[:80]),
        "",
        None,
    ]
    rows = classifier.suggest(pile, 1000)
    assert len(set(rows % 80)) == len(rows) and min(rows % 80) >= learnt and rows.max() < 240
    # Plain mode counts no pairs, and a row whose words one class has nearly all met passes for a copy.
    assert len(rows) >= 80 - learnt - 2 * plain


def test_rows_beyond_the_sketch_of_a_large_model_are_known_by_their_words():
    texts, labels = make_texts(12_020, 1)
    classifier = Classifier(ngrams=2).fit(texts[20:], labels[20:])
    assert sorted(classifier.suggest(texts[:3000], 50)) == list(range(20))


def test_most_rows_are_doubtful_and_the_order_of_the_pile_makes_no_difference():
    classifier = Classifier().fit(X[:60], y[:60])
    rows, sureness = classifier.suggest(X), classifier.predict_proba(X).max(axis=1)
    assert len(rows) == 20 and np.median(sureness[rows]) < np.quantile(sureness, 0.25)
    assert (len(X) - 1 - classifier.suggest(X[::-1])).tolist() == rows.tolist()


def test_probabilities_may_be_given_and_rows_skipped():
    model = Classifier().fit(X[:61], y[:61]).model_
    rows, probabilities = model.suggest(X, 4), model.proba(X)
    assert model.suggest(X, 4, probabilities).tolist() == rows.tolist()
    assert not set(model.suggest(X, 4, probabilities, skip=rows)) & set(rows)
    probabilities[:] = 1, 0, 0
    probabilities[333] = 0.5, 0.5, 0
    assert model.suggest(X, 1, probabilities).tolist() == [333]


@pytest.mark.parametrize(
    "wrong",
    [{"n": -1}, {"n": 2.5}, {"n": True}, {"probabilities": np.ones((3, 3))}, {"skip": [600]}, {"skip": 3}],
)
def test_bad_arguments(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Classifier().fit(X[:9], y[:9]).model_.suggest(X, **wrong)


def test_nothing_to_suggest():
    for classifier in (Classifier(), Classifier().fit(X[:9], y[:9])):
        assert (
            len(classifier.suggest([]))
            == len(classifier.suggest(X, 0))
            == len(classifier.suggest([None]))
            == 0
        )


def test_a_table_gets_rows_near_its_boundary():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["x", "y"])
    classifier, given = Classifier(), []
    for _ in range(5):
        rows = classifier.suggest(table)
        classifier.partial_fit(table.iloc[rows], table.x.iloc[rows] > 0)
        given += rows.tolist()
    assert len(set(given)) == 100 and table.x.iloc[given[60:]].abs().median() < 0.3


def test_an_empty_file_of_a_model(tmp_path):
    Classifier().save(tmp_path / "a.model")
    with deciban.open(tmp_path / "a.model") as stored:
        first = stored.suggest(X, 9)
        stored.partial_fit([X[row] for row in first], [y[row] for row in first])
        assert len({*first, *stored.suggest(X, 9)}) == 18
