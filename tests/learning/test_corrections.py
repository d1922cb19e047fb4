"""Learning, correcting and merging as a user does it, with the right answers worked by hand."""

import numpy as np
import pytest

import deciban
from deciban.errors import InputError


@pytest.fixture(params=["memory", "file"])
def new(request, tmp_path):
    """Makes an empty classifier."""

    def make(**settings):
        classifier = deciban.Classifier(**settings)
        if request.param == "memory":
            return classifier
        path = tmp_path / f"model{len(list(tmp_path.iterdir()))}"
        classifier.save(path)
        return deciban.open(path)

    return make


def toy(classifier):
    return classifier.partial_fit(["cheap", "lunch"], ["spam", "ham"])


def chances(classifier, row):
    return classifier.decide([row])[0].probabilities


def test_a_new_class_may_arrive(new):
    classifier = new(plain=True).partial_fit(["aa", "bb"], ["A", "B"]).partial_fit(["cc"], ["C"])
    assert chances(classifier, "cc") == pytest.approx({"A": 1 / 4, "B": 1 / 4, "C": 1 / 2})


def test_a_bad_forget_changes_nothing(new):
    classifier = toy(new(plain=True))
    with pytest.raises(InputError, match="not learnt"):
        classifier.forget(["pills"], ["spam"])
    assert chances(classifier, "cheap")["spam"] == pytest.approx(2 / 3)


def test_a_correction_equals_learning_the_right_label_once(new):
    classifier = toy(new(plain=True))
    for label in ("spam", "ham", "ham"):
        classifier.partial_fit(["meeting"], [label], ids=[7])
    # ham: 2/3 x 2/5; spam: 1/3 x 1/4
    assert chances(classifier, "meeting")["ham"] == pytest.approx(16 / 21)


def test_renaming(new):
    classifier = toy(new(plain=True))
    classifier.relabel({"spam": "junk"})
    assert chances(classifier, "cheap")["junk"] == pytest.approx(2 / 3)


def test_a_weight_can_be_forgotten_bit_by_bit(new):
    classifier = new(plain=True).partial_fit([{"shop": "a"}, {"shop": "b"}], ["x", "y"])
    classifier.partial_fit([{"shop": "rare"}], ["x"], sample_weight=[0.3])
    for _ in range(3):
        classifier.forget([{"shop": "rare"}], ["x"], sample_weight=[0.1])
    assert classifier.decide([{"shop": "rare"}])[0].status == "no_evidence"


def test_the_heaviest_row_can_be_forgotten_and_a_heavier_one_is_refused(new):
    classifier = new(plain=True).partial_fit(["cheap", "lunch"], ["spam", "ham"], sample_weight=[0.1, 0.7])
    before = chances(classifier, "cheap")
    classifier.partial_fit(["cheap"], ["spam"], sample_weight=[1e20])
    classifier.forget(["cheap"], ["spam"], sample_weight=[1e20])
    assert chances(classifier, "cheap") == pytest.approx(before, abs=1e-9)
    with pytest.raises(InputError, match="at most 1e"):
        classifier.partial_fit(["cheap"], ["spam"], sample_weight=[1e40])


@pytest.mark.parametrize("weight", [1e-4, 1, 5000])
def test_row_weights_do_not_decide_the_kinds_of_columns(new, weight):
    rows = [
        {"note": f"please look at my order number {i} again today", "town": f"town{i % 30}", "key": f"k{i}z"}
        for i in range(120)
    ]
    classifier = new()
    for part in (rows[:2], rows[2:]):
        classifier.partial_fit(part, ["a", "b"] * (len(part) // 2), sample_weight=[weight] * len(part))
    assert classifier.model_.kinds() == {"note": "text", "town": "category", "key": "identifier"}


def test_empty_and_missing_texts_can_be_learnt_together(new):
    texts = ["", None, "", None, *(f"word{i} more" for i in range(30))]
    classifier = new(likelihood="bernoulli").partial_fit(texts, ["a"] * 4 + ["b", "c"] * 15)
    assert np.isfinite(classifier.predict_proba(["word1"])).all()


def test_an_old_row_takes_no_counts_that_came_after_a_prune():
    pruned = (
        deciban.Classifier(plain=True).fit(["rare cheap", "cheap", "lunch", "lunch"], list("sshh")).pruned(2)
    )
    pruned.partial_fit(["rare"], ["s"])
    pruned.forget(["rare cheap"], ["s"])
    # s has cheap and rare once each, h has lunch twice: 2/5 against 1/5.
    assert chances(pruned, "rare")["s"] == pytest.approx(2 / 3)


def test_models_with_other_columns_merge_into_one_with_both(new):
    first = new(plain=True).partial_fit([{"shop": "a"}, {"shop": "b"}] * 2, ["x", "y"] * 2)
    second = new(plain=True).partial_fit(
        [{"size": 1.0}, {"size": 9.0}, {"size": 2.0}, {"size": 8.0}], ["x", "y"] * 2
    )
    merged = first.merged(second)
    assert merged.predict([{"shop": "a"}, {"size": 8.5}]).tolist() == ["x", "y"]
    assert chances(merged, {"shop": "a"})["x"] == pytest.approx(3 / 4)


@pytest.mark.parametrize(
    ("other", "conflict"), [({"plain": True}, "plain"), ({"alpha": 3}, "alpha"), ({"ngrams": 1}, "ngrams")]
)
def test_a_merge_names_the_conflict(new, other, conflict):
    with pytest.raises(InputError, match=conflict):
        toy(new()).merged(toy(new(**other)))


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("way", ["forget", "drop_class"])
def test_nothing_of_a_forgotten_row_is_spelt_in_the_file(tmp_path, plain, way):
    path, secret = (
        tmp_path / "model",
        {"note": "see zebrafish about this", "shop": "quaggamart"},
    )
    rows = [{"note": f"a note about word{i} and word{i + 1}", "shop": "ab"[i % 2]} for i in range(40)]
    deciban.Classifier(plain=plain).fit(rows, ["a", "b"] * 20).save(path)
    classifier = deciban.open(path).partial_fit([secret], ["vulturine"], sample_weight=[0.1])
    classifier.partial_fit([secret], ["vulturine"], sample_weight=[0.2])
    traces = [b"zebrafish", b"quaggamart", b"vulturine"]
    # A word may lie across two of the file's blocks.
    assert all(trace[:4] in path.read_bytes() or trace[-4:] in path.read_bytes() for trace in traces)
    if way == "forget":
        classifier.forget([secret], ["vulturine"], sample_weight=[0.3])
    else:
        classifier.drop_class("vulturine")
    assert [trace for trace in [*traces, b"zebr", b"fish"] if trace in path.read_bytes()] == []


def test_a_classifier_saves_over_its_own_work_and_not_over_that_of_others(tmp_path):
    path = tmp_path / "model"
    toy(deciban.Classifier()).save(path)
    loaded = deciban.load(path)
    for text in ("pills", "winner"):
        loaded.partial_fit([text], ["spam"]).save(path)
    loaded.pruned(1).save(path)
    deciban.open(path).partial_fit(["meeting"], ["ham"]).save(path)
    with pytest.raises(FileExistsError, match="replace=True"):
        loaded.save(path)
    assert deciban.load(path).model_.class_rows == {"ham": 2, "spam": 3}
