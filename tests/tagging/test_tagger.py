"""`Tagger` as its users meet it."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_predict

import deciban
from deciban import Classifier, DecibanError, Tagger
from tests.support import public_data
from tests.tagging.rows import TAGS, as_matrix, draw_table, draw_texts

X, Y = draw_texts(400)
ASKED, TRUTHS = draw_texts(300, 1)


@pytest.fixture(scope="module")
def tagger():
    return Tagger().fit(X, Y)


def test_go_emotions(tmp_path):
    train, test = (
        pq.read_table(public_data("tags", "go_emotions", f"{p}.parquet")) for p in ("train", "test")
    )
    tagger = Tagger().fit(train, "label")
    truths = as_matrix(test["label"].to_pylist(), tagger.classes_)
    found = as_matrix(tagger.predict(test["text"]), tagger.classes_)
    assert f1_score(truths, found, average="micro") >= 0.57
    assert f1_score(truths, found, average="macro") >= 0.46
    assert tagger.expected_f1_["micro"] == pytest.approx(tagger.score(test["text"], test["label"]), abs=0.02)
    probabilities = tagger.predict_proba(test["text"])
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.4), (0.4, 0.7), (0.7, 1)):
        within = (low < probabilities) & (probabilities <= high)
        assert truths[within].mean() == pytest.approx(probabilities[within].mean(), abs=0.04)
    tagger.save(tmp_path / "tags")
    Classifier().fit(train["text"], [own[0] for own in train["label"].to_pylist()]).save(tmp_path / "one")
    assert (tmp_path / "tags").stat().st_size <= 3 * (tmp_path / "one").stat().st_size


def test_each_form_of_tags_gives_the_same_model_and_comes_back(tagger):
    matrix, expected = as_matrix(Y, TAGS), as_matrix(tagger.predict(ASKED), TAGS)
    for y in (pd.Series(Y), pa.array(Y), [set(own) for own in Y], [own * 2 or None for own in Y]):
        assert Tagger().fit(X, y).predict(ASKED) == tagger.predict(ASKED)
    assert Tagger().fit(pd.DataFrame({"text": X, "tags": Y}), "tags").predict(ASKED) == tagger.predict(ASKED)
    assert Tagger().fit(zip(X, Y, strict=True)).predict(ASKED) == tagger.predict(ASKED)
    frame = Tagger().fit(X, pd.DataFrame(matrix, columns=TAGS)[TAGS[::-1]]).predict(ASKED)
    assert list(frame.columns) == TAGS[::-1] and (frame[TAGS].to_numpy() == expected).mean() > 0.99
    assert (Tagger().fit(X, sparse.csr_matrix(matrix)).predict(ASKED).toarray() == expected).mean() > 0.99
    for y in (matrix, matrix.tolist(), matrix.astype(bool)):
        assert (Tagger().fit(X, y).predict(ASKED) == expected).mean() > 0.99


def test_a_column_of_zeros_keeps_its_place(tmp_path):
    Tagger().fit(["a", "b"], np.array([[1, 0, 0], [0, 0, 1]])).save(tmp_path / "m")
    tagger = deciban.load(tmp_path / "m")
    assert tagger.classes_.tolist() == [0, 1, 2]
    assert tagger.predict(["b"]).tolist() == [[0, 0, 1]] and tagger.predict_proba(["b"])[0, 1] == 0


def test_tags_may_be_numbers_or_any_string():
    assert Tagger().fit(["a", "b", "c"], [[10, 2], [1], []]).predict(["a"]) == [[2, 10]]
    assert Tagger().fit(["a"], [[1]]).partial_fit(["b"], [[1.0]]).model_.class_rows == {1: 2}
    assert Tagger().fit(["a", "b", "c"], [["*", '"'], ["é"], []]).predict(["a"]) == [['"', "*"]]


def test_every_kind_of_column_is_evidence():
    tagger, (rows, tags) = Tagger().fit(*draw_table(600)), draw_table(300, 1)
    scores = f1_score(*(as_matrix(y, tagger.classes_) for y in (tags, tagger.predict(rows))), average=None)
    least = {"fruit": 0.7, "metal": 0.7, "large": 0.9, "monday": 0.99, "online": 0.99}
    assert (scores > [least[tag] for tag in tagger.classes_]).all()


def test_a_new_value_is_read_by_its_words():
    shops = ["harbour bakery", "city garage", "corner chemist"]
    rows = [{"shop": shops[at % 3], "amount": at % 7} for at in range(90)]
    tagger = Tagger().fit(rows, [[["food"], ["car"], []][at % 3] for at in range(90)])
    why = tagger.explain({"shop": "old town bakery"}, "food")
    assert tagger.columns_["shop"] == "categorical" and why.labels == ["food"]
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds)


def test_a_matrix_of_counts():
    words = CountVectorizer().fit(X)
    tagger, asked = Tagger().fit(words.transform(X), Y), words.transform(ASKED)
    why = tagger.explain(asked[0], "fruit")
    assert tagger.score(asked, TRUTHS) > 0.9
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds)


@pytest.mark.parametrize("likelihood", ["gaussian", "multinomial"])
def test_a_named_likelihood_gets_a_weight(likelihood):
    assert Tagger(likelihood=likelihood).fit(*draw_table(300)).score(*draw_table(200, 1)) > 0.85


def test_a_tag_that_comes_late_in_rows_of_its_own():
    tagger = Tagger().fit(X, Y)
    before, (texts, tags) = tagger.score(ASKED, TRUTHS), draw_texts(30, 2, ["late"], share=1)
    tagger.partial_fit(texts, tags)
    assert tagger.score(*draw_texts(100, 3, ["late"], share=1)) > 0.95
    assert np.mean(["late" in own for own in tagger.predict(ASKED)]) < 0.02
    assert tagger.score(ASKED, TRUTHS) > before - 0.02


def test_near_copies_do_not_vouch_for_each_other():
    """The tags are those of other texts, so there is nothing to learn."""
    words = [f"{a}{b}{c}" for a in "bcdfghjklm" for b in "aeiou" for c in "npqrstvwxz"]
    texts = [" ".join(own) for own in np.random.default_rng(0).choice(words, (200, 20))]
    copies = [f"{greeting} {text}" for greeting in ("hi", "hello", "dear all") for text in texts]
    assert Tagger().fit(copies, Y[:200] * 3).expected_f1_["micro"] < 0.5


def test_a_row_with_nothing_known_gets_the_shares_of_the_tags(tagger):
    for decision in tagger.decide(["xyzzy", "", None]):
        assert decision.status == "no_evidence"
        assert list(decision.probabilities.values()) == pytest.approx(as_matrix(Y, TAGS).mean(axis=0))


def test_a_decision(tagger):
    [decision] = tagger.decide(["fruit fruitx sportx sport sportxx"], top=1)
    assert decision.labels == ["sport", "fruit"] and decision.top[0]["label"] == "sport"
    assert set(decision.to_dict()) == {"labels", "probabilities", "status", "top"}
    assert tagger.decide(["fruit fruitx"], threshold={"fruit": 1, "water": 0})[0].labels == ["water"]


def test_a_tag_that_every_row_has():
    tagger = Tagger().fit(X, [[*own, "all"] for own in Y])
    assert all("all" in own for own in tagger.predict(ASKED))


def test_a_thousand_tags():
    tags = [f"t{a}{b}{c}" for a in "abcdefghij" for b in "abcdefghij" for c in "abcdefghij"]
    draw = np.random.default_rng(0)
    chosen = [list(draw.choice(tags, 3, False)) for _ in range(3300)]
    texts = [" ".join([*own, *draw.choice(list("uvwxyz"), 3)]) for own in chosen]
    assert Tagger().fit(texts[300:], chosen[300:]).score(texts[:300], chosen[:300]) > 0.95


def test_it_is_a_scikit_learn_estimator(tagger):
    assert pickle.loads(pickle.dumps(tagger)).predict(ASKED) == tagger.predict(ASKED)
    assert clone(Tagger(alpha=2)).get_params()["alpha"] == 2
    matrix = as_matrix(Y, TAGS)
    assert (
        GridSearchCV(Tagger(), {"alpha": [1, 2]}, cv=2, scoring="f1_micro").fit(X, matrix).best_score_ > 0.85
    )
    assert cross_val_predict(Tagger(), X, matrix, cv=2, method="predict_proba").shape == matrix.shape


@pytest.mark.parametrize(
    "act, message",
    [
        (lambda t: Tagger().fit(["a", "b"], ["x,y", "z"]), "list of tags"),
        (lambda t: Tagger().fit(["a", "b"], [[], []]), "no row has a tag"),
        (lambda t: Tagger().fit(["a", "b"], [["x"]]), "2 rows"),
        (lambda t: Tagger().fit(["a", "b"], [["x"], [1]]), "mix"),
        (lambda t: Tagger().fit(["a"], [[["x"]]]), "string or a number"),
        (lambda t: Tagger().fit(["a", "b"], np.array([[0, 2], [1, 0]])), "0s and 1s"),
        (lambda t: Tagger(alpha=0).fit(X, Y), "alpha"),
        (lambda t: Tagger().predict(["a"]), "not fitted"),
        (lambda t: Tagger().partial_fit(["a"], [[]]).predict(["a"]), "no tags yet"),
        (lambda t: t.partial_fit(["a"], [[7]]), "mix"),
        (lambda t: t.score(["a", "b"], [["x"]]), "2 rows"),
        (lambda t: t.explain("a", "gold"), "no tag 'gold'"),
        (lambda t: t.merged(Classifier()), "another Tagger"),
        (lambda t: t.merged(Tagger(plain=True).fit(X, Y)), "plain"),
    ],
)
def test_bad_input_gets_a_clear_error(tagger, act, message):
    with pytest.raises(DecibanError, match=message):
        act(tagger)
