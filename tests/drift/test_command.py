"""`deciban drift`, and its page."""

import csv
import re

import pytest
from playwright.sync_api import sync_playwright

from deciban import load, read
from tests.web.screen import PHONE, check_accessibility, launch

MARKUP = "<b>\x1b[31m$x^{$"


@pytest.fixture
def changed(folder, loans):
    """changed.csv has ages in days, a new kind of housing, and no labels."""
    with (folder / "loans.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    with (folder / "changed.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [name for name in rows[0] if name != "repaid"], extrasaction="ignore")
        writer.writeheader()
        for row in rows:
            writer.writerow(
                {**row, "age": 365 * int(row["age"]), "housing": row["housing"].replace("rents", MARKUP)}
            )


def test_only_check_makes_a_shift_fail(deciban, changed):
    assert "nothing has shifted" in deciban("drift loans.model loans.csv --check").out
    drawn = deciban("drift loans.model changed.csv").out
    assert "2 of 7 columns have shifted" in drawn and "(365 times)" in drawn and "<b>" in drawn
    assert "\x1b" not in drawn and max(map(len, drawn.splitlines())) <= 80
    checked = deciban.attempt("drift loans.model changed.csv --check")
    assert (checked.status, checked.out) == (1, drawn) and "Error" not in checked.err
    assert "age" not in deciban.json("drift loans.model changed.csv --ignore age")["columns"]


def test_in_chunks_it_gives_what_python_gives(deciban, changed, small_chunks):
    found, model = deciban.json("drift loans.model changed.csv"), load("loans.model")
    expected = model.drift(read("changed.csv", model=model)).to_dict()
    assert found["columns"] == expected["columns"] and found["unfamiliar"] == expected["unfamiliar"]
    assert found["classes"] == pytest.approx(expected["classes"])


def test_words_for_numbers_are_a_shift_and_no_error(deciban, folder, loans):
    text = (folder / "loans.csv").read_text()
    (folder / "words.csv").write_text(re.sub(r"(-\d\d),\d+,", r"\1,adult,", text))
    found = deciban.json("drift loans.model words.csv")
    assert found["columns"]["age"]["changes"] == [
        {"trait": "strings", "expected": 0, "found": 1, "at_most": False}
    ]
    assert "would refuse" in found["notes"][0]


def test_bad_input(deciban, folder, loans):
    assert "age" in deciban.error("drift loans.model tickets.csv")
    assert ".html" in deciban.error("drift loans.model loans.csv --report costs.csv")
    (folder / "none.csv").write_text((folder / "loans.csv").read_text().splitlines()[0])
    assert "no rows" in deciban.error("drift loans.model none.csv --report r.html")
    assert not (folder / "r.html").exists()


def test_the_report(deciban, folder, changed):
    assert deciban.attempt("drift loans.model changed.csv --check --report r.html").status == 1
    with sync_playwright() as playwright:
        page = launch(playwright, "chromium").new_page(viewport=PHONE, offline=True)
        page.goto((folder / "r.html").as_uri())
        assert page.locator(".verdict").inner_text().startswith("Yes.")
        for chart in ("age", "housing", "Likely shares of the classes"):
            assert page.get_by_role("img", name=chart).locator("svg").is_visible()
        assert page.get_by_role("cell", name="<b>").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        check_accessibility(page)
