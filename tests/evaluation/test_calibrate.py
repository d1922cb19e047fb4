import json
import random
import subprocess
import sys

import numpy as np
import pytest

import deciban
from deciban.evaluation import evaluate
from tests.support import public_data, text_set


def halves(name):
    rows = list(zip(*text_set(name, "test"), strict=True))
    return rows[::2], rows[1::2]


def columns(rows):
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("method", ["platt", "isotonic"])
@pytest.mark.parametrize("name", ["mr", "ag_news_7600"])
def test_a_plain_model_becomes_calibrated_on_new_rows(run, write, name, method):
    deciban.Classifier(plain=True, ngrams=2).fit(*text_set(name, "train")).save("m.model")
    held_out, test = write("a.csv", halves(name)[0]), write("b.csv", halves(name)[1])
    before = run("evaluate", "m.model", test, "--json").json
    assert run("calibrate", "m.model", held_out, "--method", method).status == 0
    after = run("evaluate", "m.model", test, "--json").json
    assert after["ece"] < 0.055 < before["ece"]
    assert after["log_loss"] < before["log_loss"] * 0.75
    assert after["accuracy"] > before["accuracy"] - 0.015

    explained = run("explain", "m.model", "--text", halves(name)[1][0][0], "--json").json
    assert [term["feature"] for term in explained["evidence"]].count("calibration") == 1
    total = explained["prior"] + sum(term["log_odds"] for term in explained["evidence"])
    assert total == pytest.approx(explained["log_odds"], abs=1e-6)

    assert run("calibrate", "m.model", held_out, "--method", "none").status == 0
    assert run("evaluate", "m.model", test, "--json").json == before


def test_calibrating_twice_is_calibrating_once(run, tickets):
    first = run("calibrate", "m.model", "test.csv", "--json").json
    assert run("calibrate", "m.model", "test.csv", "--json").json["after"] == first["after"]


def test_a_class_that_the_rows_lack_is_still_predicted():
    clf = deciban.Classifier(plain=True).fit(*text_set("ag_news_7600", "train"))
    held_out, test = halves("ag_news_7600")
    before = evaluate(clf, *columns(test)).metrics
    clf.calibrate(*columns([row for row in held_out if row[1] != clf.classes_[0]]))
    after = evaluate(clf, *columns(test)).metrics
    assert after.confusion == before.confusion
    assert after.log_loss < before.log_loss / 2


@pytest.mark.parametrize("mode", [[], ["--plain"]])
def test_training_rows_do_not_make_a_model_over_confident(run, mode):
    train, test = (public_data("text", "mr", f"{part}.parquet") for part in ("train", "test"))
    assert run("train", train, "-o", "m.model", *mode).status == 0
    assert "is unchanged" in run("calibrate", "m.model", train, "--precision", 0.9).err
    assert "own training rows" in run("calibrate", "m.model", train).err
    assert run("evaluate", "m.model", test, "--json").json["ece"] < 0.04


def test_a_users_priors_shift_the_calibrated_odds(tickets):
    train, held_out = columns(tickets[:100]), columns(tickets[100:])
    given = deciban.Classifier(priors={"bug": 0.7}).fit(*train).calibrate(*held_out)
    later = deciban.Classifier().fit(*train).calibrate(*held_out).adjusted(priors={"bug": 0.7})
    assert given.predict_proba(held_out[0]) == pytest.approx(later.predict_proba(held_out[0]))


def test_thresholds_usually_hold_on_new_rows():
    clf = deciban.Classifier().fit(*text_set("mr", "train"))
    rows, precisions = list(zip(*text_set("mr", "test"), strict=True)), []
    for seed in range(10):
        random.Random(seed).shuffle(rows)
        thresholds = evaluate(clf, *columns(rows[::2])).thresholds(0.9).by_class
        accepted = evaluate(clf, *columns(rows[1::2]), threshold=thresholds).accepted
        precisions.append(accepted.right / accepted.rows)
    assert 0.9 <= np.median(precisions) < 0.94


def test_a_wanted_precision_is_stored_and_predict_obeys_it(run, write):
    deciban.Classifier().fit(*text_set("mr", "train")).save("m.model")
    test, _ = halves("mr")
    assert run("calibrate", "m.model", write("a.csv", test), "--precision", 0.9).status == 0
    decisions = map(json.loads, run("predict", "m.model", "a.csv", "--json").out.splitlines())
    right = [d["label"] == row[1] for d, row in zip(decisions, test, strict=True) if d["status"] == "ok"]
    assert 0.9 <= np.mean(right) < 0.94
    assert 0.3 < len(right) / len(test) < 0.9

    assert "stored thresholds" in run("calibrate", "m.model", "a.csv").err
    assert "accepted" not in run("evaluate", "m.model", "a.csv", "--json").json


def test_a_pipe_gives_what_a_file_gives(run, tickets, tmp_path):
    piped = subprocess.run(
        [sys.executable, "-m", "deciban", "calibrate", "m.model", "-", "--json"],
        input=(tmp_path / "test.csv").read_bytes(),
        capture_output=True,
    )
    from_file = run("calibrate", "m.model", "test.csv", "--json").json["after"]
    assert json.loads(piped.stdout)["after"] == pytest.approx(from_file, abs=1e-12)


def test_rows_of_one_class_are_refused_and_the_file_is_untouched(run, write, tickets, tmp_path):
    before = (tmp_path / "m.model").read_bytes()
    result = run("calibrate", "m.model", write("one.csv", [row for row in tickets[100:] if row[1] == "bug"]))
    assert result.status != 0 and "at least two classes, but these have only 'bug'" in result.err
    assert (tmp_path / "m.model").read_bytes() == before
