import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import deciban
from deciban import Classifier, DataWarning
from deciban.errors import InputError
from tests.few_labels.made_up import make_texts

(X, y), (PILE, _), (ASKED, TRUTH) = make_texts(24, 0), make_texts(900, 1), make_texts(300, 2)


@pytest.fixture(scope="module")
def fitted():
    return Classifier().fit(X, y, unlabelled=PILE)


@pytest.fixture
def guessed(fitted):
    return copy.deepcopy(fitted)


def count_taught(classifier):
    found = classifier.inspect(top=10**6, search="e")
    return found["rows"], found["classes"], found["features"], sorted(found["found"], key=str)


def count_guessed(classifier):
    return classifier.inspect(top=0).get("guessed_rows", 0)


def assert_alike(first, second, tolerance=1e-9):
    np.testing.assert_allclose(first.predict_proba(ASKED), second.predict_proba(ASKED), atol=tolerance)


def test_they_help_and_leave_the_taught_counts_alone(guessed):
    bare = Classifier().fit(X, y)
    assert guessed.score(ASKED, TRUTH) > 0.95 > 0.85 > bare.score(ASKED, TRUTH)
    assert count_taught(guessed) == count_taught(bare) and count_taught(bare)[3]
    assert guessed.unlabelled_["helped"] and guessed.unlabelled_["rows_used"] == 900
    assert guessed.fit(X, y).unlabelled_ is None and not count_guessed(guessed)


def test_labels_that_mean_nothing_get_no_credit_from_their_own_guesses():
    texts, labels = make_texts(90, 3, "a")[0], list("xyz") * 30
    classifier = Classifier().fit(texts, labels, unlabelled=make_texts(600, 4, "a")[0])
    assert classifier.expected_accuracy_ < 0.48 and classifier.predict_proba(ASKED).max(axis=1).mean() < 0.5


def test_order_batches_threads_copies_and_labelled_rows_make_no_difference(guessed):
    frames = (pd.DataFrame({"text": part, "other": 1}) for part in (PILE[::-1], X, PILE[:50]))
    assert_alike(guessed, Classifier(n_jobs=1).fit(X, y, unlabelled=frames), 1e-6)


def test_saving_and_pickling(guessed, tmp_path):
    guessed.save(tmp_path / "a.model")
    assert_alike(guessed, pickle.loads(pickle.dumps(guessed)))
    with deciban.open(tmp_path / "a.model") as stored:
        assert_alike(guessed, stored)
        assert_alike(guessed.partial_fit(ASKED[:9], TRUTH[:9]), stored.partial_fit(ASKED[:9], TRUTH[:9]))
    spelt = {word for text in PILE for word in text.split()} - set(" ".join(X + ASKED[:9]).split())
    assert spelt and not any(
        word.encode() in (tmp_path / "a.model").read_bytes() for word in sorted(spelt)[::20]
    )


def test_explanations_add_up_word_by_word(guessed):
    guessed.partial_fit(["something else entirely"], ["new"])
    for text in ASKED[:5]:
        why = guessed.explain(text, against="new")
        assert why.prior + sum(part.log_odds for part in why.parts) == pytest.approx(why.log_odds)
        assert why.prior + sum(each["log_odds"] for each in why.evidence) == pytest.approx(why.log_odds)
    elsewhere = set(" ".join(X + PILE[1::3] + PILE[2::3]).split())
    word = next(word for word in " ".join(PILE[::3]).split() if word not in elsewhere)
    why = guessed.explain(f"{word} qqqq")
    assert why.label == "a" and why.unknown == ["qqqq"] and why.parts[0].log_odds > 0


def test_tuning_on_the_labelled_rows_equals_the_fit(fitted, guessed):
    assert_alike(fitted, guessed.tune(X, y))


def test_learning_and_forgetting_change_only_the_taught_counts(fitted, guessed):
    for text, label in zip(*make_texts(30, 5), strict=True):
        guessed.partial_fit([text], [label])
    assert guessed.score(ASKED, TRUTH) > 0.95
    guessed.forget(*make_texts(30, 5)).forget(X[:9], y[:9])
    assert count_taught(guessed) == count_taught(Classifier().fit(X[9:], y[9:]))
    assert count_guessed(guessed) == count_guessed(fitted)
    assert guessed.score(ASKED, TRUTH) > Classifier().fit(X[9:], y[9:]).score(ASKED, TRUTH) + 0.1
    assert not count_guessed(guessed.forget(X[9:], y[9:]))


def test_a_new_class_is_judged_by_the_taught_counts(guessed):
    more, asked = make_texts(8, 6, "d"), make_texts(200, 7, "d")
    bare = Classifier().fit(X, y).partial_fit(*more)
    assert guessed.partial_fit(*more).score(*asked) > 0.5 * bare.score(*asked)
    assert guessed.score(ASKED, TRUTH) > bare.score(ASKED, TRUTH)


def test_guesses_follow_their_classes(fitted, guessed):
    renamed = guessed.relabel({"a": "z"}).predict_proba(ASKED)
    np.testing.assert_allclose(renamed[:, [2, 0, 1]], fitted.predict_proba(ASKED), atol=1e-9)
    assert guessed.relabel({"z": "b"}).score(ASKED, [label.replace("a", "b") for label in TRUTH]) > 0.95
    assert count_guessed(guessed) == count_guessed(fitted)
    left = copy.deepcopy(fitted).drop_class("a")
    assert count_guessed(left) == pytest.approx(2 / 3 * count_guessed(fitted), rel=0.1)
    assert left.score(ASKED[1::3], TRUTH[1::3]) > 0.95


def test_merging_adds_the_guesses(guessed):
    more = make_texts(24, 8, "cba")
    for other in (Classifier().fit(*more), Classifier().fit(*more, unlabelled=make_texts(300, 9)[0])):
        for merged in (guessed.merged(other), other.merged(guessed)):
            assert count_guessed(merged) == pytest.approx(
                count_guessed(guessed) + count_guessed(other), abs=1
            )
            assert count_taught(merged) == count_taught(Classifier().fit(X + more[0], y + more[1]))
            assert merged.score(ASKED, TRUTH) > 0.95


def test_pruning_shrinks_the_guesses_too(guessed):
    pruned = guessed.pruned(1, max_features=1000)
    assert len(pickle.dumps(pruned)) < len(pickle.dumps(guessed)) / 4 and pruned.score(ASKED, TRUTH) > 0.9


def test_weights_and_a_half_life_change_only_the_units(guessed):
    assert_alike(guessed, Classifier(half_life=30).fit(X, y, unlabelled=PILE), 1e-3)
    assert_alike(guessed, Classifier().fit(X, y, [0.125] * len(y), unlabelled=PILE), 0.02)


def test_a_table_with_a_text():
    def tabulate(texts):
        return [{"note": text, "size": n % 7} if n % 10 else {"size": 3} for n, text in enumerate(texts)]

    classifier = Classifier().fit(tabulate(X), y, unlabelled=tabulate(PILE))
    assert classifier.score(tabulate(ASKED), TRUTH) > 0.85


@pytest.mark.parametrize("labels", [2, 3, 4, 6])
def test_next_to_no_labels(labels):
    classifier = Classifier().fit(X[:labels], y[:labels], unlabelled=PILE[:200])
    assert np.isfinite(classifier.predict_log_proba(ASKED)).all() and classifier.unlabelled_["helped"] is None


def test_a_pile_that_shares_no_word_changes_no_answer():
    pile = [chr(0x4E00 + n) for n in range(50)]
    assert Classifier().fit(X, y, unlabelled=pile).score(X, y) == 1


@pytest.mark.parametrize("pile", [[], [None, ""], X, PILE[:1] * 50])
def test_a_useless_pile_is_pointed_out(pile):
    with pytest.warns(DataWarning, match="fewer than 10"):
        assert_alike(Classifier().fit(X, y, unlabelled=pile), Classifier().fit(X, y))


def test_what_cannot_use_them():
    with pytest.raises(InputError, match="default mode"):
        Classifier(plain=True).fit(X, y, unlabelled=PILE)
    with pytest.warns(DataWarning, match="no column of text"):
        Classifier().fit([[1.5], [2.5]], ["a", "b"], unlabelled=[[3.5]])
