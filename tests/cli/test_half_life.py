"""--half-life, --time and --class-weight."""

import numpy as np
import pytest

import deciban as library

TRAIN = "train bank.csv --label category --half-life 30 --time date -o m"


def test_the_commands_give_the_model_that_python_gives(deciban, folder):
    assert "weigh as much as 35.05 rows from 2024-06-29" in " ".join(deciban(TRAIN).out.split())
    X, y = library.read("bank.csv", label="category")
    expected = library.Classifier(half_life=30, time="date").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(library.load("m").predict_proba(X), expected, atol=1e-9)
    head, *lines = (folder / "bank.csv").read_text().splitlines(keepends=True)
    for part in (lines[200:], lines[:200]):
        (folder / "part.csv").write_text("".join([head, *part]))
        deciban("learn parts part.csv --label category --half-life 30 --time date")
    deciban("tune parts bank.csv")
    np.testing.assert_allclose(library.load("parts").predict_proba(X), expected, atol=1e-3)
    deciban("forget parts part.csv")
    assert deciban.json("inspect parts")["rows"] < deciban.json("inspect m")["rows"]


def test_a_later_file_is_read_in_the_same_order_of_day_and_month(deciban, folder):
    (folder / "first.csv").write_text("On,text,label\n31/01/2024,tea,drink\n01/02/2024,cake,food\n")
    (folder / "next.csv").write_text("On,text,label\n02/03/2024,soup,food\n")
    deciban("train first.csv --label label --half-life 30 --time on -o m")
    assert deciban.json("learn m next.csv")["classes"]["food"] == pytest.approx(1.5)


def test_mistakes_about_time_are_named(deciban):
    assert "--time needs --half-life" in deciban.error("train bank.csv --label category --time date -o m")
    assert "'day' is not one of the columns" in deciban.error(TRAIN.replace("date", "day"))
    assert "no possible time in the column 'amount'" in deciban.error(TRAIN.replace("date", "amount"))
    deciban(TRAIN)
    assert "no time in the column 'date'" in deciban.error("learn m --text tea --as bills")
    assert "another setting of --half-life" in deciban.error("learn m bank.csv --half-life 7")


def test_class_weights(deciban):
    deciban("train toy.csv --label label --plain --class-weight spam=2 -o m")
    assert deciban.spam("m", "cheap") == pytest.approx(0.8)
    assert "spam=2" in deciban("inspect m").out
    assert "names 'junk'" in deciban.error("train toy.csv --label label --class-weight junk=2 -o m")
    deciban("train tickets.csv --label label --class-weight balanced -o m")
    assert library.load("m").class_weight == "balanced"
