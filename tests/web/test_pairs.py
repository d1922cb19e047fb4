"""Columns in combination, in the explorer and in the report."""

import numpy as np
import pytest

from deciban import plot
from deciban.evaluation import evaluate
from deciban.model import fit
from deciban.report import report
from deciban.store import load
from tests.web.screen import (
    DESKTOP,
    PHONE,
    Keyboard,
    browse,
    check_accessibility,
    check_fit,
    choose,
    enter,
    texts,
    visit,
)
from tests.web.servers import Server, saved
from tests.web.test_views import check_sums

DOORS = ["front", "<img src=x onerror=alert(1)>", None]
_random = np.random.default_rng(0)
ROWS = [
    {"door": DOORS[n % 3], "hour": n // 3 % 6, "wind": _random.normal(), "rain": _random.normal()}
    for n in range(900)
]
LABELS = ["odd" if (row["door"] == "front") == (row["hour"] < 2) else "calm" for row in ROWS]


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    path = saved(tmp_path_factory.mktemp("doors") / "doors.model", ROWS, LABELS)
    with Server(path) as server:
        server.path = path
        yield server


@pytest.mark.parametrize("row", [ROWS[0], ROWS[2], {"hour": 1.5, "door": "new", "wind": 3}, {"hour": 1}])
def test_the_working_adds_up_with_combinations(doors, row):
    answer = doors.post("explore/answer", row=row)
    check_sums(answer)
    expected = load(doors.path).explain(row, "calm", "odd").strongest_combinations
    assert answer["combinations"] == [{"text": part.text, "decibans": part.decibans} for part in expected]


def test_a_pair_that_was_not_counted_is_refused(doors):
    assert "does not use" in doors.post("explore/heat-map", 422, columns=["door", "sun"])["detail"]
    assert "no counts" in doors.post("explore/heat-map", 422, columns=["door", "door"])["detail"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_explorer_shows_combinations_and_a_heat_map(page, doors, size):
    page.set_viewport_size(size)
    visit(page, doors)
    assert not page.locator(".combinations").is_visible()
    Keyboard(page).select(page.get_by_role("combobox", name="door"), "front")
    enter(page, "hour", 1)
    assert texts(page, ".combinations li")[0].startswith("door front with hour 1 ×")
    check_accessibility(page)

    browse(page)
    assert texts(page, ".pair-list button")[0] == "door with hour"
    Keyboard(page).select(page.get_by_role("combobox", name="Class in the heat map"), "odd")
    lines = texts(page, ".heat-map tbody tr")
    assert "front 100% 100% 0% 0% 0% 0%" in lines and f"{DOORS[1]} 0% 0% 100% 100% 100% 100%" in lines
    choose(page, "What the pair adds")
    assert page.locator(".heat-map tr", has_text="front").locator("td.right").count() == 2
    check_fit(page)
    check_accessibility(page)


def test_the_report_has_the_pairs_only_if_some_matter(page):
    model = fit(ROWS, LABELS)
    page.set_content(report(evaluate(model, ROWS[:9], ["calm"] * 9)))
    assert page.get_by_role("img", name="door with hour").get_by_text(DOORS[1][:9]).is_visible()
    assert "door front with hour" in page.locator(".mistake li").first.inner_text()
    assert plot.heat_map(model, "hour", "door", "odd").axes[0].get_title() == "Share of odd"
    labels = [row["wind"] > 0 for row in ROWS]
    assert "matter together" not in report(evaluate(fit(ROWS, labels), ROWS[:9], labels[:9]))
