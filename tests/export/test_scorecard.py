"""A scorecard, added up as a person would, gives the model's odds to within what it says."""

import calendar
import csv
import math
import re

import numpy as np
import pytest

from deciban import Classifier
from deciban.errors import InputError
from tests.export.rows import make_rows
from tests.support import table_set

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")
WHOLE = {"interactions": False, "likelihood": "categorical"}


def read_card(classifier, folder):
    """{column: its lines}"""
    classifier.export(folder / "card.csv", "scorecard")
    card = {}
    with open(folder / "card.csv", newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            card.setdefault(line["column"], []).append(line)
    return card


def find_line(lines, cell):
    by_value = {line["value"].removeprefix("'"): line for line in lines}
    if "(any)" in by_value or cell is None:
        return by_value.get("(any)") or by_value["(missing)"]
    if isinstance(cell, str | bool):
        return by_value.get(cell if isinstance(cell, str) else str(cell).lower()) or by_value["(any other)"]
    [line] = (
        own for own in lines[:-1] if float(own["from"] or "-inf") <= cell < float(own["under"] or "inf")
    )
    return line


def add_up(card, row):
    """The total, and the most by which it may be off."""
    cells = dict(row)
    if joined := cells.pop("joined", None):
        cells["joined (weekday)"] = calendar.day_name[joined.weekday()]
        cells["joined (hour)"] = f"{joined.hour:02}:00-{joined.hour:02}:59"
        cells["joined (month)"] = calendar.month_name[joined.month]
    lines = [*card["(start)"], *(find_line(card[name], cell) for name, cell in cells.items())]
    return sum(int(line["points"]) for line in lines), sum(float(line["off_by"]) for line in lines)


def check_card(classifier, rows, folder):
    card, logs = read_card(classifier, folder), classifier.predict_log_proba(rows)
    totals, allowed = np.array([add_up(card, row) for row in rows]).T
    errors = np.abs(totals - (logs[:, 1] - logs[:, 0]) * 20 / math.log(2))
    typical, worst = map(float, re.findall(r"\(([\d.]+) points\)", card["(note)"][1]["value"]))
    assert (errors <= allowed).all() and errors.max() <= worst
    assert typical / 2 < np.sqrt(np.mean(errors**2)) < 2 * typical
    return card, typical


def test_every_sort_of_column(tmp_path):
    card, typical = check_card(Classifier(**WHOLE).fit(*make_rows(3000)), make_rows(300, 1)[0], tmp_path)
    assert typical < 4 and 3 < len(card["age"]) < 15
    assert "'=1+1" in [line["value"] for line in card["town"]]


def test_bell_curves_say_where_the_bound_holds(tmp_path):
    rows, labels = make_rows(1000)
    rows = [{name: row[name] for name in ("age", "visits", "owns")} for row in rows]
    classifier = Classifier(plain=True, likelihood={"visits": "poisson"}).fit(rows, labels)
    card = check_card(classifier, [row for row in rows if row["visits"] < 9], tmp_path)[0]
    assert "That holds for age from" in card["(note)"][1]["value"]


@pytest.mark.parametrize("name", ["german_credit", "adult"])
def test_public_tables(name, tmp_path):
    rows = table_set(name, "test")[0].to_pylist()[:500]
    classifier = Classifier(**WHOLE).fit(*table_set(name, "train"))
    card = check_card(classifier, rows, tmp_path)[0]
    by_hand = classifier.classes_[[int(add_up(card, row)[0] > 0) for row in rows]]
    assert np.mean(by_hand == classifier.predict(rows)) > 0.97


def test_the_list_of_totals_follows_the_calibration(tmp_path):
    classifier = Classifier(plain=True, ignore=["balance", "age", "visits"], priors={"class 1": 0.2})
    rows, labels = make_rows(2000, 2)
    classifier.fit(*make_rows(300)).calibrate(rows, labels)
    card = read_card(classifier, tmp_path)
    listed = [re.fullmatch(r"A total of (.*): (.*)%", line["value"]).groups() for line in card["(note)"][3:]]
    totals = [add_up(card, {name: row[name] for name in ("town", "owns", "joined")})[0] for row in rows]
    found = np.interp(totals, *np.array(listed, float).T) / 100
    np.testing.assert_allclose(found, classifier.predict_proba(rows)[:, 1], atol=0.02)


def test_the_page_keeps_values_as_text(tmp_path):
    rows, labels = make_rows(500)
    Classifier(**WHOLE).fit(rows, [f"<i>{label}" for label in labels]).export(
        tmp_path / "card.html", "scorecard"
    )
    page = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    assert "moves the odds by a factor of about" in page


def test_a_class_that_can_be_ruled_out_is_refused(tmp_path):
    classifier = Classifier(plain=True, alpha=0).fit(
        [{"a": "x", "b": "x"}, {"a": "y", "b": "x"}] * 2, [0, 1] * 2
    )
    with pytest.raises(InputError, match="rule a class out"):
        classifier.export(tmp_path / "card.csv", "scorecard")
