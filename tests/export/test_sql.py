"""An exported SELECT gives Python's answers in each database."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deciban import Classifier
from tests.export.databases import DIALECTS, check_in_database, run_query
from tests.export.rows import make_rows
from tests.support import table_set

pytestmark = [
    pytest.mark.filterwarnings("ignore::deciban.DataWarning"),
    pytest.mark.parametrize("dialect", DIALECTS),
]
WHOLE = {"interactions": False, "likelihood": "categorical"}


@pytest.fixture
def check(dialect, postgres, tmp_path):
    return lambda classifier, rows, *table: check_in_database(
        classifier, rows, dialect, postgres, tmp_path, *table
    )


def make_asked():
    rows = make_rows(60, 1)[0]
    changes = [{"age": 29000}, {"balance": -1e200}, {"balance": 0.0}, {"visits": 40}, {"town": "Zurich"}]
    changes += [
        {"town": " Zu\u0308rich\u3000"},
        {"town": ""},
        {"joined": None},
        {"owns": None},
        dict.fromkeys(rows[0]),
    ]
    rows += [row | change for row, change in zip(rows, changes, strict=False)]
    return [{"id": at, **row} for at, row in enumerate(rows)]


NAMED = {"town": "categorical", "owns": "categorical", "visits": "poisson"}


@pytest.mark.parametrize(
    "options",
    [
        WHOLE,
        {"plain": True},
        {"plain": True, "alpha": 0, "likelihood": NAMED | {"age": "histogram"}},
        {"interactions": False, "likelihood": NAMED | {"age": "gaussian"}, "priors": {"class 0": 0.0}},
    ],
    ids=["default", "plain", "unsmoothed", "parametric"],
)
def test_every_sort_of_column(check, options):
    rows, labels = make_rows(300, classes=3)
    check(
        Classifier(**options).fit([row | {"balance": round(row["balance"], -1)} for row in rows], labels),
        make_asked(),
    )


@pytest.mark.parametrize(("method", "classes"), [("platt", 2), ("isotonic", 3)])
def test_calibration(check, method, classes):
    classifier = Classifier(plain=True, priors={"class 1": 0.4}).fit(*make_rows(300, 0, classes))
    classifier.calibrate(*make_rows(1200, 2, classes), method=method)
    check(classifier, make_asked())


def test_numbers_that_are_binned_or_exact(check):
    draw = np.random.default_rng(0)
    zips, sizes = draw.integers(1000, 1300, 10_000), draw.normal(size=10_000)
    rows = [{"zip": int(code), "size": float(size)} for code, size in zip(zips, sizes, strict=True)]
    labels = ((zips % 3 == 0) | (sizes > 1)) ^ (draw.random(10_000) < 0.1)
    edges = [
        {"zip": 5, "size": size} for size in (0.0, 1.0, -1.0, 0.5, -0.25, float(np.nextafter(2, 0)), 1e-300)
    ]
    check(Classifier(interactions=False).fit(rows[300:], labels[300:].astype(int)), rows[:400] + edges)


def test_cells_that_are_stored_as_text(check):
    rows, labels = make_rows(300)
    classifier = Classifier(plain=True, likelihood={"visits": "categorical"}).fit(rows, labels)
    asked = [{name: str(cell) for name, cell in row.items()} for row in rows[:30]]
    changes = [{"age": "NA"}, {"age": " 40 "}, {"visits": "3.0"}, {"joined": "2024-03-31T23:30:00-05:00"}]
    changes += [{"joined": "2024-03-31"}, {"joined": "2024-03-31T23:30:00Z"}, {"joined": "n/a"}]
    check(classifier, asked + [asked[0] | change for change in changes])


def test_many_rows_keep_their_order(dialect, postgres, tmp_path):
    classifier = Classifier(interactions=False).fit(
        [{"n": n % 50} for n in range(500)], [n % 50 > 9 for n in range(500)]
    )
    classifier.export(tmp_path / "q", "sql", dialect)
    count = 300_000 if dialect == "duckdb" else 3000  # It shares out rows in groups of 122,880.
    found = run_query(dialect, (tmp_path / "q").read_text(), [{"n": n} for n in range(count)], postgres)[1]
    assert [row[0] for row in found] == [*range(count)]


def test_floats_as_categories(check):
    rows = [{"rate": rate} for rate in (2.0, 0.25, 1e-5, 0.1 + 0.2, -1 / 3, 7.0)]
    check(Classifier(plain=True, likelihood="categorical").fit(rows * 2, list("aabbab") * 2), rows)


def test_a_cell_that_is_no_number_gets_no_answer(dialect, postgres, tmp_path):
    Classifier(plain=True).fit([{"n": n} for n in range(6)], list("aaabbb")).export(
        tmp_path / "q", "sql", dialect
    )
    query, rows = (tmp_path / "q").read_text(), [{"n": "5"}, {"n": "1O0"}]
    if dialect == "sqlite":
        assert [row[1] for row in run_query(dialect, query, rows, postgres)[1]] == ["b", None]
    else:
        with pytest.raises(Exception, match="1O0"):
            run_query(dialect, query, rows, postgres)


def test_a_row_that_rules_out_every_class_gets_no_answer(check):
    rows = [{"a": "x", "b": "x"}, {"a": "y", "b": "y"}]
    check(Classifier(plain=True, alpha=0).fit(rows * 2, [1.5, 2.5] * 2), [*rows, {"a": "x", "b": "y"}])


VALUES = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("'\"\\$%?;-\r\n")
)


@settings(max_examples=3, phases=["generate"])
@given(st.lists(VALUES.map(lambda text: unicodedata.normalize("NFC", text[:20])), min_size=40, max_size=40))
def test_names_and_values_stay_text(dialect, postgres, tmp_path_factory, values):
    values = [*values, "'); DROP TABLE rows; --", "$x", "__x", "%s"]
    column, labels = f'"; -- \\\n$x{values[0][:8]}', ["it's", 'a "b"\\', "/* \r\n"]
    rows = [{column: value, "v1": values[at % 5], "deciban": "x"} for at, value in enumerate(values)]
    classifier = Classifier(plain=True, likelihood=dict.fromkeys(rows[0], "categorical"))
    classifier.fit(rows, [labels[at % 3] for at in range(len(rows))])
    check_in_database(
        classifier, rows, dialect, postgres, tmp_path_factory.mktemp("sql"), 'my "rows"; -- a.b'
    )


@pytest.mark.parametrize("name", ["german_credit", "house_votes_84"])
def test_public_tables(check, name):
    check(Classifier(**WHOLE).fit(*table_set(name, "train")), table_set(name, "test")[0].to_pylist())
