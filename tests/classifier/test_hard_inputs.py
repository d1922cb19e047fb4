"""Small inputs that each stand for a kind of fault."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

from deciban import Classifier, DecibanError

either_mode = pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])
pytestmark = pytest.mark.filterwarnings("error", "ignore::deciban.DataWarning")


def toy(plain=True, **settings):
    return Classifier(plain=plain, **settings).fit(["cheap", "lunch"], ["spam", "ham"])


def probability(classifier, row, label):
    return classifier.decide([row])[0].probabilities[label]


def column(values):
    return np.array(values, float)[:, None]


def test_marks_belong_to_their_word():
    assert probability(Classifier(plain=True).fit(["दिल", "दाल"], ["a", "b"]), "दाल", "b") == pytest.approx(
        2 / 3
    )


@either_mode
def test_script_without_spaces(plain):
    classifier = Classifier(plain=plain).fit(["这部电影很好看", "这部电影很难看"], ["pos", "neg"])
    assert classifier.predict(["很好看", "很难看"]).tolist() == ["pos", "neg"]


@either_mode
def test_one_word_many_spellings(plain):
    classifier = Classifier(plain=plain).fit(["ＦＲＥＥ İSTANBUL", "lunch"], ["spam", "ham"])
    for spellings in (["ＦＲＥＥ", "Free", "free", "fr\u200bee"], ["İSTANBUL", "istanbul"]):
        probabilities = classifier.predict_proba(spellings)[:, 1]
        assert probabilities[0] > 0.5 and len(set(probabilities)) == 1


@either_mode
@pytest.mark.parametrize("text", [" ".join(f"cheap{n}" for n in range(20)), "", None, float("nan")])
def test_no_evidence(plain, text):
    classifier = Classifier(plain=plain).fit(["cheap", "lunch", "lunch now"], ["spam", "ham", "ham"])
    assert classifier.decide([text])[0].to_dict() == {
        "label": "ham",
        "probabilities": pytest.approx({"ham": 2 / 3, "spam": 1 / 3}),
        "status": "no_evidence",
        "familiarity": None,
    }
    explanation = classifier.explain(text)
    assert explanation.evidence == [] and explanation.prior == pytest.approx(math.log(2))


def test_ruled_out():
    classifier = toy(alpha=0)
    both, one = classifier.decide(["cheap lunch", "cheap"])
    assert both.to_dict() == {
        "label": None,
        "probabilities": None,
        "status": "undefined",
        "familiarity": None,
    }
    assert one.to_dict() == {
        "label": "spam",
        "probabilities": {"ham": 0.0, "spam": 1.0},
        "status": "ok",
        "familiarity": None,
    }
    for method in (classifier.predict, classifier.predict_proba, classifier.predict_log_proba):
        with pytest.raises(DecibanError, match="Row 2 is undefined"):
            method(["cheap", "cheap lunch"])
    assert classifier.explain("cheap").log_odds == math.inf
    assert classifier.explain("cheap lunch").status == "undefined"


@either_mode
@pytest.mark.parametrize("step", [1, -1])
def test_tie(plain, step):
    classifier = Classifier(plain=plain).fit(["cheap", "lunch"][::step], ["spam", "ham"][::step])
    decision = classifier.decide(["cheap lunch"])[0]
    assert (decision.label, decision.status, classifier.predict(["cheap lunch"])[0]) == ("ham", "tie", "ham")


def test_explanation():
    explanation = toy().explain("cheap cheap lunch zzz")
    assert (explanation.prior, explanation.against, explanation.unknown) == (0, "ham", ["zzz"])
    evidence = {term["feature"]: term["log_odds"] for term in explanation.evidence}
    assert evidence == pytest.approx({"cheap": 2 * math.log(2), "lunch": -math.log(2)})


def test_priors():
    assert probability(toy(priors={"spam": 0.2}), "cheap", "spam") == pytest.approx(1 / 3)
    assert probability(toy().adjusted(priors={"spam": 0.2}), "cheap", "spam") == pytest.approx(1 / 3)


@either_mode
def test_very_long_text(plain):
    probabilities = toy(plain).predict_proba(["cheap lunch cheap " * 33_334])
    assert np.isfinite(probabilities).all() and probabilities.sum() == pytest.approx(1)


def test_prior_counted_once():
    rows = [{"word": "cheap", "colour": "red"}] + [{"word": "lunch", "colour": "blue"}] * 2
    likelihood = {"word": "multinomial", "colour": "categorical"}
    classifier = Classifier(plain=True, likelihood=likelihood).fit(rows, ["spam", "ham", "ham"])
    assert probability(classifier, rows[0], "spam") == pytest.approx(32 / 41)


def test_missing_is_not_zero():
    X = [[1, np.nan], [1, 1], [0, 0], [0, 0]]
    for rows in (X, np.array(X)):
        classifier = Classifier(plain=True, likelihood="bernoulli").fit(rows, list("aabb"))
        assert probability(classifier, [np.nan, 1], "a") == pytest.approx(8 / 11)


@either_mode
def test_unseen_category(plain):
    classifier = Classifier(plain=plain).fit([{"colour": value} for value in "rrggg"], list("aabbb"))
    assert classifier.columns_ == {"colour": "categorical"}
    assert probability(classifier, {"colour": "x"}, "b") == pytest.approx(3 / 5)
    assert classifier.explain({"colour": "x"}).unknown == ["x"]


@either_mode
@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_units(plain, scale):
    X = np.array([[0.001, 0.002, 0.003, 0.007, 0.008, 0.009], [1e6, 2e6, 3e6] * 2]).T * [1, scale]
    assert Classifier(plain=plain).fit(X, list("aaabbb")).predict([[0.008, 2e6 * scale]])[0] == "b"


@either_mode
def test_a_column_of_timestamps_does_no_harm(plain):
    X, y = load_iris(return_X_y=True)
    timed = np.column_stack([X, np.random.default_rng(0).uniform(1.6e9, 1.7e9, len(X))])
    without, with_times = (cross_val_score(Classifier(plain=plain), rows, y).mean() for rows in (X, timed))
    assert with_times >= without - 0.02 and without > 0.93


@either_mode
@pytest.mark.parametrize(
    ("values", "labels", "asked", "answer"),
    [
        ([0, 0, 0, 4, 5, 6], "aaabbb", 0, "a"),
        ([1, 2, 3, 10], "aaab", 9.9, "b"),
        ([1, 2, 3, 7, 8, 9], "aaabbb", 20, "b"),
    ],
)
def test_thin_classes_and_far_values(plain, values, labels, asked, answer):
    assert Classifier(plain=plain).fit(column(values), list(labels)).predict(column([asked]))[0] == answer


def test_new_class():
    classifier = Classifier(plain=True).fit(["aa", "bb"], ["A", "B"]).partial_fit(["cc"], ["C"])
    assert classifier.predict_proba(["cc"])[0] == pytest.approx([1 / 4, 1 / 4, 1 / 2])


@either_mode
def test_near_miss_label(plain):
    classifier = toy(plain).partial_fit(["pills"], ["Spam"])
    assert classifier.model_.class_rows == {"Spam": 1, "ham": 1, "spam": 1}
    assert classifier.predict(["pills"])[0] == "Spam"


@either_mode
@pytest.mark.parametrize(
    ("text", "label"), [("pills", "spam"), ("cheap", "ham"), ("cheap", "junk"), ("", "spam")]
)
def test_bad_forget(plain, text, label):
    classifier = toy(plain)
    before = classifier.predict_proba(["cheap"])
    with pytest.raises(DecibanError, match="not learnt"):
        classifier.forget([text], [label])
    assert (classifier.predict_proba(["cheap"]) == before).all()


@either_mode
def test_correction(plain):
    corrected, once = toy(plain), toy(plain).partial_fit(["cheap desk"], ["ham"], ids=[7])
    for label in ("spam", "ham", "ham"):
        corrected.partial_fit(["cheap desk"], [label], ids=[7])
    assert corrected.predict_proba(["cheap", "desk"]) == pytest.approx(once.predict_proba(["cheap", "desk"]))


def test_renaming():
    assert probability(toy().relabel({"spam": "junk"}), "cheap", "junk") == pytest.approx(2 / 3)


@either_mode
def test_one_class_only(plain):
    with pytest.raises(DecibanError, match="second class"):
        Classifier(plain=plain).fit(["cheap"], ["spam"])
    classifier = Classifier(plain=plain).partial_fit(["cheap"], ["spam"])
    with pytest.raises(DecibanError, match="second class"):
        classifier.predict(["cheap"])


@either_mode
def test_many_classes(plain):
    labels = np.repeat(np.arange(10_000), 3)
    texts = [f"the a{label} b{label} c{label}x{row % 3}" for row, label in enumerate(labels)]
    classifier = Classifier(plain=plain).fit(texts, labels)
    assert classifier.predict(["the a77 b77", "b9999"]).tolist() == [77, 9999]
    assert classifier.model_.tally.nbytes < 60e6
