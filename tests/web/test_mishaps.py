"""The explorer when things go wrong: double clicks, lost and slow replies, restarts, and other programs."""

import pytest
from playwright.sync_api import expect

from deciban.store import ModelFile, load
from tests.web.screen import PHONE, in_both_browsers, press, settled, texts, visit, write
from tests.web.servers import Server, case, saved


@pytest.fixture
def six(tmp_path):
    path = saved(tmp_path / "m", *case("six_mails.csv"), plain=True)
    with Server(path, "--allow-learn") as server:
        server.path = path
        yield server


def excuse_failed_requests(page):
    page.faults[:] = [fault for fault in page.faults if "Failed to load resource" not in fault]


def test_clicks_and_keys_that_come_twice_count_once(page, six):
    visit(page, six)
    write(page, "lunch prize")
    page.get_by_role("button", name="It is ham").dblclick(delay=100)
    press(page, "It is ham")
    assert load(six.path).class_rows == {"ham": 4, "spam": 3}
    press(page, "It is spam")
    assert load(six.path).class_rows == {"ham": 3, "spam": 4}
    write(page, "free project")
    press(page, "It is ham")
    page.get_by_role("button", name="Undo").first.dblclick(delay=100)
    page.keyboard.press("Enter")
    settled(page)
    assert load(six.path).class_rows == {"ham": 3, "spam": 4}
    assert texts(page, ".corrections button") == ["Undone", "Undo"]


@pytest.mark.usefixtures("intercepting")
def test_a_lost_reply_is_asked_for_again_and_counts_once(page, six):
    def lose_reply(route):
        route.fetch()
        route.abort()

    visit(page, six)
    write(page, "lunch prize")
    for button, waiting, done, rows in (
        ("It is ham", "Not saved yet", "Learnt as ham", 7),
        ("Undo", "Not undone yet", "Taken out", 6),
    ):
        page.route("**/correct", lose_reply)
        press(page, button)
        expect(page.locator("#status")).to_contain_text("does not answer")
        page.reload()
        expect(page.locator(".corrections")).to_contain_text(waiting)
        page.unroute_all(behavior="wait")
        expect(page.locator(".corrections")).to_contain_text(done)
        expect(page.locator("#status")).to_be_empty()
        assert load(six.path).rows == rows
    excuse_failed_requests(page)


def test_a_refused_correction_says_why_and_leaves_no_line(page, tmp_path):
    with Server(saved(tmp_path / "m", ["a", "b"], [0, 1], plain=True), "--allow-learn") as server:
        visit(page, server)
        write(page, "a")
        page.get_by_label("Class to learn").fill("maybe")
        press(page, "Add class")
        expect(page.locator("#status")).to_contain_text("maybe")
        expect(page.locator(".corrections li")).to_have_count(0)
        press(page, "Close")
        expect(page.locator("#status")).to_be_empty()
    excuse_failed_requests(page)


@pytest.mark.usefixtures("intercepting")
def test_a_slow_reply_is_seen_to_be_slow(page, mails):
    held = []
    visit(page, mails)
    page.route("**/answer", lambda route: held.append(route))
    page.locator("textarea").fill("free money")
    expect(page.locator("#status")).to_have_text("Waiting for the server…")
    expect(page.locator(".answers")).to_have_css("opacity", "0.4")
    held[0].continue_()
    expect(page.locator(".verdict")).to_have_text("spam 78.4%")
    expect(page.locator("#status")).to_be_empty()
    expect(page.locator(".answers")).to_have_css("opacity", "1")


@in_both_browsers
def test_work_goes_on_after_a_restart_with_the_new_link(page, tmp_path):
    path = saved(tmp_path / "m", *case("shopping.csv"), plain=True)
    page.set_viewport_size(PHONE)
    with Server(path) as first:
        visit(page, first)
    page.get_by_label("day").select_option("Holiday")
    expect(page.get_by_role("button", name="Try again")).to_be_in_viewport()
    expect(page.locator(".verdict")).to_be_hidden()
    with Server(path, port=first.port) as second:
        page.get_by_label("Token").fill(f"Open {second.link}")
        page.keyboard.press("Enter")
        expect(page.get_by_label("day")).to_have_value("Holiday")
        expect(page.locator(".step-title").last).to_have_text("day: Holiday")
        expect(page.locator("#status")).to_be_empty()
    excuse_failed_requests(page)


def test_typing_goes_on_while_another_program_changes_the_classes_and_columns(page, six):
    visit(page, six)
    page.locator("textarea").click()
    page.keyboard.type("hot ")
    with ModelFile(six.path) as file, file.updating() as model:
        model.learn([{"text": "soup", "price": 3}], ["recipe"])
    page.keyboard.type("soup and more soup", delay=10)
    expect(page.get_by_role("button", name="It is recipe")).to_be_visible()
    expect(page.get_by_role("spinbutton", name="price")).to_be_visible()
    expect(page.locator("textarea")).to_have_value("hot soup and more soup")
    expect(page.locator("textarea")).to_be_focused()

    page.get_by_label("Class on the left").select_option("recipe")
    page.get_by_role("spinbutton", name="Prior").fill("30")
    settled(page)
    with ModelFile(six.path) as file, file.updating() as model:
        model.drop_class("recipe")
    write(page, "free money today")
    expect(page.locator(".readout")).to_contain_text("spam to ham")
    expect(page.locator("#status")).to_be_empty()
    excuse_failed_requests(page)


def test_a_lesson_opens_in_a_new_tab(page, lessons):
    visit(page, lessons)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Shopping").click(modifiers=["ControlOrMeta"])
    expect(opened.value.get_by_role("heading", name="Will this visitor buy?")).to_be_visible()
    assert lessons.token not in opened.value.url
