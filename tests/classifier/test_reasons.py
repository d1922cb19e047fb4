"""`reasons` gives in bulk just what `explain` gives row by row."""

import csv
import io
from collections import defaultdict

import numpy as np
import pytest

from deciban import Classifier, DecibanError, load, read
from deciban.model import fit
from tests.cli.conftest import deciban, folder, loans, tickets, toy  # noqa: F401
from tests.support import ROOT, table_set, text_set
from tests.web.test_views import COUNTS, MODELS, TABLE, TEXTS

ODD_TEXTS = [
    "",
    " ",
    "!!",
    "Red RED red",
    "réd 猫猫 🙂 thing1",
    "zzz",
    "green. " * 150,
    "blue thing2 " * 3000,
]
ODD_ROWS = [{}, {"size": 99, "town": "new"}, {"town": None, "when": None, "visits": 2, "size": None}]


def check(model, rows, k=4):
    for row, found in zip(rows, model.reasons(rows, k), strict=True):
        explained, sums = model.explain(row), defaultdict(float)
        for part in explained.parts if explained.label is not None else ():
            sums[part.column, part.text] += part.log_odds * bool(part.column)
        strongest = sorted((abs(total) for total in sums.values() if abs(total) > 1e-9), reverse=True)[:k]
        assert [abs(part.log_odds) for part in found] == pytest.approx(strongest, abs=1e-7), row
        firsts = {(part.column, part.text): part for part in reversed(explained.parts)}
        for part in found:
            assert part.log_odds == pytest.approx(sums[part.column, part.text], abs=1e-7)
            assert part._replace(log_odds=0) == firsts[part.column, part.text]._replace(log_odds=0)


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model(kind):
    rows = [*TABLE[:12], *ODD_ROWS] if "table" in kind else [*TEXTS[:6], *ODD_TEXTS]
    if kind in ("array", "sparse", "named counts"):
        rows = COUNTS[:9]
    check(MODELS[kind](), [text.split() for text in rows[:9]] if kind == "tokens" else rows)


def test_combinations_with_gaps_and_mixed_columns():
    random = np.random.default_rng(0)
    points = random.normal(size=(1500, 3)).round(2)
    rows = [
        {
            "a": a,
            "b": None if n % 7 == 0 else b,
            "c": "low" if n % 3 == 0 else c,
            "door": "xyz"[n % 3],
            "one": 1,
        }
        for n, (a, b, c) in enumerate(points.tolist())
    ]
    labels = [int(a * b > 0) + (n % 3 == 0 and a > 0) for n, (a, b, _) in enumerate(points.tolist())]
    model = fit(rows, labels)
    assert model.explain(rows[1]).combinations
    check(model, [*rows[:30], {"a": 1, "door": "new"}, {"b": 2, "c": 1e9}], k=9)


@pytest.mark.parametrize("name", ["titanic", "penguins", "tweets_ar", "waimai_zh"])
def test_public_sets(name):
    get = table_set if name in ("titanic", "penguins") else text_set
    (X, y), rows = get(name, "train"), get(name, "test")[0][:25]
    check(fit(X, y), rows if get is text_set else rows.to_pylist())


def test_bad_input():
    model = Classifier().fit(*read(ROOT / "examples" / "tickets.csv", label="label"))
    assert model.reasons([]) == []
    for k in (0, 1.5, True, "3"):
        with pytest.raises(DecibanError, match="k must be"):
            model.reasons(["a"], k)


def test_predict_adds_the_reasons(deciban, loans):  # noqa: F811
    expected = load("loans.model").reasons(read("loans.csv", label="repaid")[0], 2)
    lines = deciban.lines("predict loans.model loans.csv --reasons 2")
    assert [line["reasons"] for line in lines] == [[part.to_dict() for part in own] for own in expected]
    rows = list(csv.DictReader(io.StringIO(deciban("predict loans.model loans.csv --reasons 2").out)))
    for row, (_, second) in zip(rows, expected, strict=True):
        assert row["reason_2"].startswith(second.column) and row["reason_2"].endswith(second.text)
        assert float(row["reason_2_decibans"]) == round(second.decibans, 2)


def test_reasons_follow_the_answer_that_costs_pick(deciban, folder, toy):  # noqa: F811
    (folder / "costs.csv").write_text("true,ham,spam\nham,0,9\nspam,1,0\n")
    printed = deciban("predict toy.model --text cheap --reasons 2 --costs costs.csv").out
    assert printed.splitlines()[1].split(",")[1::3] == ["ham", "cheap", ""] and ",-3.01," in printed


def test_a_reason_is_no_formula(deciban, folder):  # noqa: F811
    (folder / "odd.csv").write_text("=1+1,label\n" + "red,a\nblue,b\n" * 3)
    deciban("train odd.csv -o m")
    deciban("predict m odd.csv --reasons 1 -o out.csv")
    assert "'=1+1 = red" in (folder / "out.csv").read_text()


def test_a_vector_is_one_reason():
    random, labels = np.random.default_rng(0), [0, 1] * 100
    rows = [{"place": (random.normal(size=8) + c).tolist(), "size": random.normal() + c} for c in labels]
    check(fit(rows, labels), [*rows[:6], {"size": 1}])
