"""Labelling from Python: offers, steps, undoing, search, doubts, the curve and exports."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import deciban
from deciban import Classifier, DataWarning, DecibanError, Labeller
from tests.labelling.piles import read_rows, work, write_pile, write_rows

pytestmark = pytest.mark.usefixtures("folder")
TEXTS = ["cheap pills", "lunch today", "cheap watches now", "lunch meeting", "invoice due", "Crème brûlée"]


def test_labels_make_a_model_and_a_curve(truth):
    with Labeller("pile.csv", "m") as labeller:
        assert labeller.next().guess is None and labeller.progress().curve == []
        done = work(labeller, truth, 80)
        labeller.refresh()
        progress, row = labeller.progress(), labeller.next()
    assert len(set(done)) == 80 and (progress.labelled, progress.left) == (80, 80)
    assert progress.classes == Counter(truth[at] for at in done)
    assert row.guess.label == deciban.load("m").predict([row.cells["text"]])[0]

    rest = [at for at in range(160) if at not in done]
    decisions = deciban.load("m").decide(deciban.read("pile.csv").take(rest), threshold=0.9)
    accuracy = np.mean([decision.label == truth[at] for at, decision in zip(rest, decisions, strict=True)])
    end = progress.curve[-1]
    assert len(progress.curve) > 3 and end.labels == 80 and end.low <= end.accuracy <= end.high
    assert end.sure == pytest.approx(np.mean([decision.status == "ok" for decision in decisions]))
    assert accuracy > 0.7


def test_the_rows_are_those_that_suggest_gives(truth):
    with Labeller("pile.csv", "m") as labeller:
        for at in range(0, 160, 4):
            labeller.label(at, truth[at])
    with Labeller("pile.csv", "m") as labeller:
        assert labeller.next().position == deciban.load("m").suggest(deciban.read("pile.csv"))[0]


def test_the_guess_knows_the_label_just_given():
    with Labeller(TEXTS, "m") as labeller:
        labeller.label(0, "spam")
        labeller.label(1, "ham")
        assert [labeller.show(at).guess.label for at in (2, 3)] == ["spam", "ham"]
        assert labeller.show(0).guess is None  # Without this row there is one class.


@pytest.mark.parametrize("seed", range(3))
def test_any_steps_and_restarts_leave_the_model_of_the_labels(seed):
    rng, history = random.Random(seed), [{}]
    labeller = Labeller(TEXTS, "m", plain=True, background=bool(seed))
    for _ in range(40):
        labels, at, name = dict(history[-1]), rng.randrange(len(TEXTS)), rng.choice("abc")
        match rng.choice(["label", "label", "skip", "rename", "undo", "restart"]):
            case "label" if labeller.label(at, name):
                history.append(labels | {at: name})
            case "skip" if labeller.skip(at):
                history.append(labels)
            case "rename" if at in labels and labeller.rename(labels[at], name):
                history.append({row: name if old == labels[at] else old for row, old in labels.items()})
            case "undo" if labeller.undo():
                history.pop()
            case "restart":
                labeller.close()
                labeller = Labeller(TEXTS, "m", background=bool(seed))
        assert [labeller.get_label(at) for at in range(len(TEXTS))] == list(map(history[-1].get, range(6)))
        assert labeller.progress().classes == Counter(history[-1].values())
    labels = history[-1] | {0: "x", 1: "y"}
    with labeller:
        labeller.label(0, "x")
        labeller.label(1, "y")
    fitted = Classifier(plain=True).fit([TEXTS[at] for at in labels], list(labels.values()))
    assert deciban.load("m").predict_proba(TEXTS) == pytest.approx(fitted.predict_proba(TEXTS))


def test_every_row_is_offered_once_and_skipped_ones_come_back():
    texts = [*TEXTS, "cheap pills", "Cheap pills!", ""]
    with pytest.warns(DataWarning, match="1 copy"), Labeller(texts, "m") as labeller:
        labeller.skip(skipped := labeller.next().position)
        done = work(labeller, "ab" * 5, 7)
        assert labeller.next() is None and {*done, skipped} == set(range(9)) - {6}
        labeller.unskip()
        assert work(labeller, "ab" * 5, 1) == [skipped] and labeller.get_label(6) == "a"
        labeller.undo()
        assert labeller.next().position == skipped


def test_two_users_get_different_rows_and_undo_their_own_steps():
    with Labeller(TEXTS, "m") as labeller:
        mine, yours = labeller.next("me").position, labeller.next("you").position
        assert mine != yours and labeller.next("me").position == mine
        step = labeller.label(mine, "a", "me")
        labeller.label(yours, "b", "you")
        assert labeller.get_last_step("me") == step
        assert labeller.undo(step) == step and labeller.undo(step) is None
        step = labeller.label(yours, "c", "me")
        labeller.label(yours, "d", "you")
        with pytest.raises(DecibanError, match="A later step builds on that one"):
            labeller.undo(step)
        assert labeller.progress().classes == {"d": 1}


def test_search():
    with Labeller([*TEXTS, "مَرْحَبًا بكم", "100% (sure)"], "m") as labeller:
        labeller.label(0, "spam")
        assert labeller.search("CHEAP") == [2, 0] and labeller.search("now chea") == [2]
        assert labeller.search("creme") == [5] and labeller.search("مرحبا") == [6]
        assert labeller.search("% (") == [7] and labeller.search(".*") == []
        assert labeller.search(label="spam") == [0] and labeller.search("lunch", "spam") == []


def test_a_wrong_label_is_doubted_until_it_is_kept(truth):
    rows = read_rows("tickets.csv")
    at = next(at for at, row in enumerate(rows) if "invoice" in row["text"] and row["label"] == "billing")
    rows[at]["label"] = "login"
    write_rows("pile.csv", rows)
    with pytest.warns(DataWarning, match="Took 160 labels"), Labeller("pile.csv", "m") as labeller:
        assert (at, "login", "billing") in [doubt[:3] for doubt in labeller.doubts()[:3]]
        assert labeller.show(at).guess.label == "billing" and list(labeller.show(at).cells) == ["text"]
        labeller.keep(at)
        assert at not in [doubt.position for doubt in labeller.doubts()]


def test_an_existing_model_keeps_its_classes_and_columns():
    Classifier().fit([{"body": "cheap deal"}, {"body": "lunch"}], [1, 0]).save("m")
    rows = [{"body": text, "author": "x", "label": "1"} for text in TEXTS]
    with pytest.warns(DataWarning) as notes, Labeller(rows, "m") as labeller:
        labeller.label(0, "1")
        assert labeller.progress().classes == {0: 1, 1: 2}
        with pytest.raises(DecibanError, match="spam"):
            labeller.label(1, "spam")
        assert labeller.rename(1, 2) is None and labeller.undo() is None and labeller.get_label(0) == 2
    assert "no column 'author'" in str(notes[0].message) and "Left out 6 labels" in str(notes[1].message)
    assert deciban.load("m").predict(["cheap pills"]).tolist() == [2]


def test_a_table_is_read_the_same_way_after_a_restart():
    truth = write_pile("pile.csv", "loans.csv", "repaid")
    write_rows("pile.csv", [row | {"ClientId": at} for at, row in enumerate(read_rows("pile.csv"))])
    with Labeller("pile.csv", "m", ids="loan") as labeller:
        done = work(labeller, truth, 25)
    with Labeller("pile.csv", "m") as labeller:
        assert "loan" not in {part.column for part in labeller.next().guess.parts}
        while labeller.undo():
            done.pop()
    assert done == [] and deciban.load("m").model_.rows == 0


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, list, lambda rows: pd.DataFrame(rows)["text"]])
def test_a_row_has_one_id_in_any_container(make):
    with Labeller(TEXTS, "m") as labeller:
        labeller.label(0, "spam")
    with Labeller(make([{"text": text} for text in reversed(TEXTS)]), "m") as labeller:
        assert labeller.search(label="spam") == [5]


def test_a_folder_of_texts_may_be_named_another_way(folder):
    (folder / "texts").mkdir()
    for at, text in enumerate(TEXTS):
        (folder / "texts" / f"{at}.txt").write_text(text, encoding="utf-8")
    with Labeller("texts", "m") as labeller:
        labeller.label(0, "spam")
    with Labeller(folder / "texts", "m") as labeller:
        assert labeller.get_label(0) == "spam"


def test_labels_that_were_accepted_one_by_one_can_be_saved_together():
    with Labeller([{"ticket": str(at) if at % 30 else f"PC {at}"} for at in range(1, 91)], "m") as labeller:
        for at in range(30):
            labeller.label(at, "ab"[at % 2])
    assert deciban.load("m").model_.rows == 30


@pytest.mark.parametrize(
    "settings", [{"half_life": 900, "time": "day"}, {"half_life": 30}, {"class_weight": "balanced"}]
)
def test_half_lives_and_class_weights(settings):
    rows = [row | {"day": f"2024-{1 + at % 12:02}-01"} for at, row in enumerate(read_rows("tickets.csv"))]
    truth = [row.pop("label") for row in rows]
    with Labeller(rows, "m", **settings) as labeller:
        done = work(labeller, truth, 30)
    with Labeller(rows, "m", **settings) as labeller:
        assert labeller.rename("bug", "fault") and labeller.undo() and labeller.undo()
        assert labeller.show(done[0]).guess and labeller.doubts() and labeller.progress().curve
        assert labeller.progress().given == Counter(truth[at] for at in done[:-1])


def test_an_ignored_column_gives_no_labels():
    with Labeller("tickets.csv", "m", ignore=["label"]) as labeller:
        assert labeller.progress().labelled == 0


def test_exports_tell_labels_from_predictions():
    write_rows("pile.csv", [{"text": text, "status": "new"} for text in [*TEXTS, "=1+1"]])
    with Labeller("pile.csv", "m") as labeller:
        labeller.label(0, "spam")
        with pytest.raises(DecibanError, match="two classes"):
            labeller.export("all.csv", predictions=True)
        labeller.label(1, "@ham")
        assert labeller.export("some.parquet") == 2 and labeller.export("all.csv", predictions=True) == 7
        with pytest.raises(DecibanError, match="is an input"):
            labeller.export("pile.csv")
    assert deciban.read("some.parquet", label="label")[1].tolist() == ["spam", "@ham"]
    rows = read_rows("all.csv")
    assert list(rows[0]) == ["text", "status", "label", "predicted", "probability", "status.2"]
    assert [(row["label"], row["predicted"]) for row in rows[:3]] == [
        ("spam", ""),
        ("'@ham", ""),
        ("", "spam"),
    ]
    assert rows[0]["status.2"] == "labelled" and rows[6]["text"] == "'=1+1"
    with pytest.warns(DataWarning, match="Took 2 labels"), Labeller("all.csv", "other") as labeller:
        assert list(labeller.next().cells) == ["text", "status"]


@pytest.mark.parametrize(
    ("pile", "options", "message"),
    [
        ([], {}, "no rows"),
        (7, {}, "must be a path"),
        (["a", {"text": "b"}], {}, "all texts or all dicts"),
        ([{"label": "a"}], {}, "any to learn from"),
        (TEXTS, {"label": "kind"}, "no column 'kind'"),
        (TEXTS, {"ignore": ["txet"]}, "no column 'txet'"),
        (TEXTS, {"colour": 1}, "no option 'colour'"),
        ([{"n": 1, "text": "a"}, {"n": 1, "text": "b"}], {"ids": "n"}, "Row 2 has the id '1' of an earlier"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_a_bad_pile_is_refused_and_leaves_no_file(folder, pile, options, message):
    with pytest.raises(DecibanError, match=message):
        Labeller(pile, "m", **options)
    assert not list(folder.glob("m*"))


def test_a_bad_step_is_refused_and_changes_nothing():
    with Labeller(TEXTS, "m") as labeller:
        labeller.label(0, "spam")
        for position, label in [(6, "a"), (-1, "a"), ("1", "a"), (1, " "), (1, None), (1, 3), (1, "a" * 201)]:
            with pytest.raises(DecibanError):
                labeller.label(position, label)
        with pytest.raises(DecibanError, match="'ham'"):
            labeller.rename("ham", "eggs")
        with pytest.raises(DecibanError, match="no label to keep"):
            labeller.keep(1)
        assert labeller.progress().classes == {"spam": 1} and labeller.undo().label == "spam"
