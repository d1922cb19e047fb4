"""A model of tags, in the service and in the explorer."""

import pytest

import deciban
from tests.tagging.rows import draw_table
from tests.web.screen import (
    PHONE,
    browse,
    check_accessibility,
    check_fit,
    press,
    settled,
    texts,
    verdicts,
    visit,
    write,
)
from tests.web.servers import Server
from tests.web.test_views import check_sums

MARKUP = "<img src=x onerror=alert(1)>"
ROW = {"note": "fruit fruitx fruitxx", "amount": 90, "shop": "north", "day": "2024-01-02"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A test undoes what it teaches."""
    path = tmp_path_factory.mktemp("tags") / "tags.model"
    rows, tags = draw_table(300)
    deciban.Tagger().fit(rows, [[MARKUP if tag == "online" else tag for tag in own] for own in tags]).save(
        path
    )
    with Server(path, "--allow-learn") as server:
        server.path = path
        yield server


def test_the_service_answers_as_python_does(served):
    tagger = deciban.load(served.path)
    [decision] = served.post("predict", rows=[ROW], top=2)["decisions"]
    assert decision == tagger.decide([ROW], top=2)[0].to_dict() and set(decision["labels"]) == {
        "fruit",
        "large",
    }
    assert served.post("predict", rows=[ROW], threshold={"large": 1})["decisions"][0]["labels"] == ["fruit"]
    assert served.post("explain", row=ROW, tag="metal") == tagger.explain(ROW, "metal").to_dict()
    assert served.client.get("/v1/model").json()["cutoffs"] == tagger.thresholds_


def test_the_service_learns_and_forgets(served):
    lesson = {"rows": [ROW, {"note": "lunch"}], "labels": [["fruit", "new"], []], "ids": ["a", "b"]}
    learnt = served.post("learn", **lesson)
    assert (learnt["rows"], learnt["added"], learnt["classes"]["new"]) == (302, 2, 1)
    lesson["labels"] = [["fruit"], []]
    assert served.post("learn", **lesson)["moved"] == 1
    forgotten = served.post("forget", **lesson)
    assert forgotten["rows"] == 300 and "new" not in forgotten["classes"]


def test_the_service_refuses_what_does_not_suit(served, mails):
    assert "list of tags" in served.post("learn", 422, rows=[ROW], labels=["fruit"])["detail"]
    assert "labels[0]" in served.post("learn", 422, rows=[ROW], labels=[[["fruit"]]])["detail"]
    assert "limit" in served.post("learn", 413, rows=[ROW], labels=[[1] * 200_001])["detail"]
    assert (
        "one label a row" in served.post("predict", 422, rows=[ROW], costs={"fruit": {"metal": 2}})["detail"]
    )
    assert "no tag 'gold'" in served.post("explain", 422, row=ROW, tag="gold")["detail"]
    assert "model of tags" in mails.post("explain", 422, row="free", tag="spam")["detail"]


@pytest.mark.parametrize("row", [ROW, {"note": "xyzzy"}, {"shop": "north east"}, {}])
def test_the_working_adds_up(served, row):
    answer = served.post("explore/answer", row=row, tag="fruit")
    check_sums(answer)
    expected = deciban.load(served.path).decide([row])[0].probabilities["fruit"]
    assert answer["walk"]["steps"][-1]["probability"] == pytest.approx(expected)


def test_the_explorer_shows_tags_and_explains_any(page, served):
    page.set_viewport_size(PHONE)
    visit(page, served)
    assert "5 tags" in texts(page, ".facts")[0] and verdicts(page) == ["No evidence"]
    write(page, "fruit fruitx fruitxx metal metalx metalxx")
    assert set(verdicts(page)[0].split(", ")) == {"fruit", "metal"}
    page.get_by_label("Tag to explain").select_option(MARKUP)
    settled(page)
    assert f"not {MARKUP}" in texts(page, ".ends")[0]
    page.locator(".answer").get_by_role("button", name="metal").click()
    settled(page)
    assert "not metal" in texts(page, ".ends")[0]
    press(page, "Example")
    check_accessibility(page)
    check_fit(page)
    browse(page)
    assert "Rows with each tag" in texts(page, "h2")
    check_accessibility(page)


def test_the_explorer_teaches_tags_and_undoes_that(page, served):
    visit(page, served)
    write(page, "fruit fruitx fruitxx")
    page.get_by_label("Tag to add").fill("ripe")
    press(page, "Add")
    press(page, "Learn with 2 tags")
    assert "Learnt as fruit, ripe" in texts(page, ".corrections")[0]
    assert deciban.load(served.path).model_.class_rows["ripe"] == 1
    press(page, "Undo")
    model = deciban.load(served.path).model_
    assert model.rows == 300 and "ripe" not in model.classes
