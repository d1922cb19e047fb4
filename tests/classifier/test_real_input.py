"""Small models asked the things that people ask first."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import log_loss

import deciban
from deciban import Classifier
from deciban.errors import DataWarning
from deciban.evaluation import compare, evaluate
from tests.support import CASES, ROOT, table_set, text_set


def train(path):
    return Classifier().fit(*deciban.read(path, label="label"))


def tickets():
    return train(ROOT / "examples" / "tickets.csv")


def test_a_lone_unseen_word_is_judged_by_its_letters():
    (decision,) = tickets().decide(["passwords"])
    assert (decision.label, decision.status) == ("login", "ok")


def test_one_row_of_a_new_class_takes_only_its_own_kind():
    classifier = tickets().partial_fit(["Do you offer a student discount?"], ["sales"])
    asked = ["Do you know my password?", "Is there a student discount?", "What do you think?"]
    assert classifier.predict(asked[:2]).tolist() == ["login", "sales"]
    assert classifier.predict_proba(asked[2:]).max() < 0.7


@pytest.mark.parametrize(
    ("name", "row", "label", "truth", "least"),
    [
        ("copied-columns", {f"q{n}": "yes" for n in range(1, 6)}, "buy", 0.6, 0.56),
        (
            "repeated-rows",
            {"product": "kettle", "maker": "kettleco", "shelf": "kettlebay"},
            "kept",
            0.7,
            0.58,
        ),
    ],
)
def test_equal_rows_are_separate_examples(name, row, label, truth, least):
    classifier = train(CASES / f"{name}.csv")
    assert classifier.expected_accuracy_ == pytest.approx(truth, abs=0.02)
    # A share of only ten rows is drawn towards the prior.
    assert least < classifier.decide([row])[0].probabilities[label] < truth + 0.02


def test_words_match_across_accents_and_skin_tones():
    assert train(CASES / "accents.csv").predict(["adios", "menu", "envio"]).tolist() == [
        "bye",
        "menu",
        "shipping",
    ]
    assert train(CASES / "emoji-tone.csv").decide(["👍🏽"])[0].status == "ok"
    arabic = Classifier().fit(["كَتَبَ", "قرأ"], ["wrote", "read"])
    assert [(d.label, d.status) for d in arabic.decide(["كتب", "قَرَأَ"])] == [("wrote", "ok"), ("read", "ok")]


def draw_echoes(size):
    """Eight columns that all repeat one noisy answer, so that each is nearly redundant."""
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.5
    answer = y ^ (rng.random(size) < 0.2)
    cells = {f"asked {at}": np.where(answer ^ (rng.random(size) < 0.03), "yes", "no") for at in range(8)}
    return pd.DataFrame(cells), np.where(y, "for", "against")


@pytest.mark.parametrize("tags", [False, True])
@pytest.mark.parametrize("respell", [str.upper, "{} indeed".format])
def test_a_respelt_value_is_about_as_sure_as_the_known_one(tags, respell):
    X, y = draw_echoes(600)
    model = deciban.Tagger().fit(X, [[label] for label in y]) if tags else Classifier().fit(X, y)
    known, respelt = (
        model.predict_proba([dict.fromkeys(X.columns, value)])[0, 1] for value in ("yes", respell("yes"))
    )
    assert respelt == pytest.approx(known, abs=0.1)


@pytest.mark.parametrize("name", ["adult", "bank", "house_votes_84", "titanic"])
def test_categories_in_another_case_are_better_than_unknown_ones(name):
    model, (table, y) = Classifier().fit(*table_set(name, "train")), table_set(name, "test")
    X = table.to_pandas()
    strings = X.select_dtypes(exclude="number")
    recased, unknown = (
        log_loss(y, model.predict_proba(X.assign(**strings.map(change, na_action="ignore"))))
        for change in (str.swapcase, lambda value: "zq")
    )
    assert recased < unknown


def test_the_exact_spelling_counts_for_more():
    classifier = Classifier().fit(["adiós", "hola"], ["bye", "hi"])
    exact, bare = classifier.predict_proba(["adiós", "adios"])[:, 0]
    assert exact > bare > 0.5
    assert Classifier().fit(["año", "ano"], ["x", "y"]).predict(["año", "ano"]).tolist() == ["x", "y"]


def test_marks_that_tell_words_apart_still_do():
    classifier = Classifier().fit(["दाल", "पानी"], ["lentils", "water"])
    assert classifier.decide(["दिल"])[0].status == "no_evidence"


def test_a_new_class_drops_the_calibration_and_its_thresholds():
    X, y = text_set("trec", "train")
    classifier = Classifier().fit(X[:1500], y[:1500]).calibrate(X[1500:2500], y[1500:2500], precision=0.95)
    assert classifier.thresholds_
    with pytest.warns(DataWarning, match="calibration"):
        classifier.partial_fit(["Buy now"], ["advert"])
    assert not classifier.thresholds_


def test_compare_and_evaluate_see_near_copies():
    X, y = (part[::8] for part in text_set("mr", "train"))
    stamps = pd.to_datetime(np.random.default_rng(0).integers(17e8, 18e8, 2 * len(y)), unit="s")
    twice = pd.DataFrame({"text": X * 2, "at": stamps})
    classifier = Classifier().fit(twice, y * 2)
    honest = evaluate(
        classifier, pd.DataFrame({"text": text_set("mr", "test")[0], "at": None}), text_set("mr", "test")[1]
    )
    result = compare(twice, y * 2, folds=3, logistic=False)
    assert result.to_dict()["models"][0]["accuracy"] == pytest.approx(honest.metrics.accuracy, abs=0.06)
    assert classifier.model_.accuracy.share_copied == pytest.approx(0.5, abs=0.02)
    assert evaluate(classifier, twice.assign(at=stamps[::-1]), y * 2).overlap.total


def test_the_values_of_a_sparse_matrix_count_and_are_forgotten(tmp_path):
    values = np.random.default_rng(0).normal(1000, 30, (900, 1)) * [1, -1]
    X, y = csr_matrix(values), values[:, 0] > 1000
    Classifier().fit(X[:600], y[:600]).partial_fit(X[600:700], y[600:700]).save(tmp_path / "m")
    with deciban.open(tmp_path / "m") as opened:
        opened.forget(X[600:700], y[600:700])
        assert opened.inspect()["features"] == Classifier().fit(X[:600], y[:600]).inspect()["features"]
        assert opened.score(X[700:], y[700:]) > 0.95
        why = opened.explain(X[700])
    assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds)
    assert any(" to " in term["feature"] for term in why.evidence)


def test_a_narrow_bulk_keeps_its_detail_in_batches_and_files(tmp_path):
    draw = np.random.default_rng(0)
    y = draw.integers(0, 2, 120_000)
    x = np.where(
        draw.random(len(y)) < 0.1, draw.uniform(0, 2e6, len(y)), 1e6 + y + draw.normal(0, 0.2, len(y))
    )
    classifier = Classifier()
    for part in np.array_split(np.arange(2000, len(y)), 4):
        classifier.partial_fit(x[part, None], y[part])
    classifier.save(tmp_path / "m")
    classifier = deciban.load(tmp_path / "m").forget(x[-500:, None], y[-500:])
    assert classifier.score(x[:2000, None], y[:2000]) > 0.9


def test_the_twentieth_row_makes_no_leap():
    X, y = text_set("trec", "train")
    asked, truth = text_set("trec", "test")
    scores = [
        [Classifier().fit(X[s : s + n], y[s : s + n]).score(asked, truth) for n in (19, 20)]
        for s in range(0, 600, 20)
    ]
    assert np.ptp(np.mean(scores, axis=0)) < 0.03
