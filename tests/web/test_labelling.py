"""Whole tasks on the labelling screen, and its mishaps."""

import json
import time

import httpx
import pytest
from playwright.sync_api import expect

from deciban.store import load
from tests.labelling.piles import read_rows, write_pile, write_rows
from tests.web.screen import (
    DESKTOP,
    PHONE,
    Keyboard,
    Mouse,
    check_accessibility,
    check_fit,
    press,
    settled,
    texts,
    visit,
)
from tests.web.servers import Server


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts `deciban label` on pile.csv, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    return lambda *words, **options: Server("pile.csv", "-o", "m", *words, verb="label", **options)


def write_tickets(labelled):
    """The example tickets, of which every so many has its label."""
    truth = write_pile("pile.csv")
    rows = [
        row | {"label": "" if at % labelled else truth[at]} for at, row in enumerate(read_rows("pile.csv"))
    ]
    write_rows("pile.csv", rows)
    return rows


def key(page, name):
    page.keyboard.press(name)
    settled(page)


@pytest.fixture
def hold_next_move(page, intercepting):
    """Presses keys, and catches the request on its way to the server."""

    def hold(*keys):
        held, deadline = [], time.monotonic() + 30
        page.route("**/label/move", lambda route: held.append(route), times=1)
        for name in keys:
            page.keyboard.press(name)
        while not held:
            assert time.monotonic() < deadline, "no move was caught"
            page.wait_for_timeout(10)
        return held[0]

    return hold


def shown(page):
    return page.locator(".row").inner_text()


@pytest.mark.parametrize(
    ("engine", "hands", "size"),
    [
        pytest.param("chromium", Mouse, DESKTOP, id="chromium-mouse-desktop"),
        pytest.param("chromium", Keyboard, PHONE, id="chromium-keyboard-phone"),
        pytest.param("firefox", Mouse, PHONE, id="firefox-mouse-phone"),
        pytest.param("firefox", Keyboard, DESKTOP, id="firefox-keyboard-desktop"),
    ],
)
def test_from_a_pile_to_a_model(page, start, tmp_path, hands, size):
    user = hands(page)
    write_pile("pile.csv")
    before = (tmp_path / "pile.csv").read_bytes()

    def use(shortcut):
        if hands is Keyboard:
            return key(page, shortcut)
        page.locator(f'[aria-keyshortcuts="{shortcut.lower()}"]').click()
        settled(page)

    def add_class(name):
        use("n")
        page.keyboard.type(name)
        user.activate(page.get_by_role("button", name="Add class"))

    page.set_viewport_size(size)
    with start() as server:
        visit(page, server)
        add_class("money")
        add_class("other")
        expect(page.locator(".guess .verdict")).to_be_visible()
        guessed, guess = shown(page), page.locator(".guess .verdict .name").inner_text()
        use("Enter")
        expect(page.locator(".history")).to_contain_text(f"labelled {guess}")
        use("u")
        assert shown(page) == guessed
        use("2")
        use("s")
        expect(page.locator(".counts")).to_have_text("3 labelled · 1 skipped · 156 left")

        use("/")
        page.keyboard.type("password")
        settled(page)
        user.activate(page.locator(".rows button").first)
        add_class("lgoin")
        assert "password" in shown(page).lower()
        use("3")
        use("b")
        expect(page.locator(".desk h2")).to_contain_text("Suggested")
        for old, new, verb in (("lgoin", "login", "Rename"), ("money", "other", "Join")):
            user.select(page.get_by_label("Class to rename"), old)
            user.type(page.get_by_label("New name"), new)
            user.activate(page.get_by_role("button", name=verb, exact=True))
        assert texts(page, ".sizes button") == ["login 2", "other 3"]
        check_fit(page)
        if hands is Keyboard:
            check_accessibility(page)

        in_view = shown(page)
        page.reload()
        expect(page.locator(".row")).to_have_text(in_view)
        user.activate(page.get_by_role("link", name="Ask"))
        expect(page.locator(".facts")).to_contain_text("5 rows · 2 classes")
        page.goto("about:blank")
    assert load("m").class_rows == {"login": 2, "other": 3}
    assert (tmp_path / "pile.csv").read_bytes() == before


def test_review_doubts_read_the_curve_and_export(page, start):
    rows = write_tickets(labelled=2)
    wrong = next(row for row in rows if "resetting password" in row["text"])
    wrong["label"] = "delivery"
    write_rows("pile.csv", rows)
    with start() as server:
        visit(page, server)
        page.get_by_role("radio", name="Doubted labels").check()
        page.locator(".rows button", has_text=wrong["text"]).click()
        expect(page.locator(".guess")).to_contain_text("Its label is delivery")
        check_accessibility(page)
        key(page, "Enter")
        expect(page.locator(".history")).to_contain_text("labelled login, not delivery")
        kept = shown(page)
        key(page, "k")
        expect(page.locator(".rows")).not_to_contain_text(kept)
        key(page, "b")
        key(page, "Enter")
        expect(page.locator(".learning figcaption")).to_contain_text("81 labels")
        assert texts(page, ".figures dd")[0].startswith(f"{load('m').accuracy.share:.0%}")

        for name, count in (("Labelled rows", 81), ("All rows, with predictions", 160)):
            with page.expect_download() as download:
                press(page, name)
            exported = read_rows(download.value.path())
            assert len(exported) == count and sum(bool(row["label"]) for row in exported) == 81
        assert all(bool(row["label"]) != bool(row["predicted"]) for row in exported)
        page.goto("about:blank")


def test_a_table_with_100_classes_markup_and_arabic(page, start):
    markup = "<img src=x onerror=alert(1)>"
    rows = [{"<b>note": f"note{n % 100} here", "size": n, "label": f"class_{n % 100}"} for n in range(200)]
    rows += [
        {"<b>note": f"RT مرحبا بكم في البنك يا صديقي {markup} كيف حالك اليوم {n}", "size": n}
        for n in range(4)
    ]
    write_rows("pile.csv", rows)
    page.set_viewport_size(PHONE)
    with start() as server:
        visit(page, server)
        assert markup in shown(page) and "<b>note" in shown(page)
        expect(page.locator(".cell").first).to_have_attribute("dir", "rtl")
        expect(page.locator(".choices button")).to_have_count(9)
        key(page, "c")
        page.keyboard.type("class 7")
        key(page, "Enter")
        expect(page.locator(".history")).to_contain_text("labelled class_7RT")
        key(page, "n")
        page.keyboard.type(markup)
        key(page, "Enter")
        assert markup in texts(page, ".choices .name") and page.locator("main img").count() == 0
        check_fit(page)
        check_accessibility(page)
        user = Mouse(page)
        user.activate(page.locator(".choices button", has_text=markup))
        key(page, "s")
        press(page, "Bring them back")
        key(page, "Enter")
        expect(page.locator(".row")).to_have_text("Every row has a label.")
        page.goto("about:blank")
    assert load("m").class_rows[markup] >= 2


def test_two_tabs_a_kill_a_lost_reply_and_hasty_keys(page, start, hold_next_move):
    write_tickets(labelled=8)
    other = page.context.new_page()
    with start(token="secret") as server:
        visit(page, server, "label")
        visit(other, server, "label")
        first = shown(page)
        assert first != shown(other)
        key(page, "1")
        key(other, "2")
        key(page, "u")
        assert shown(page) == first
        expect(page.locator(".counts")).to_contain_text("21 labelled")

        held = hold_next_move("Enter", "Enter", "Enter")
        held.fetch()
        server.process.kill()
        held.abort()
        expect(page.locator("#status")).to_contain_text("does not answer")
        other.keyboard.press("Enter")
        expect(other.locator(".outcome")).to_be_hidden()
    with start(token="secret", port=server.port):
        for tab in (page, other):
            expect(tab.locator(".counts")).to_contain_text("23 labelled")
            expect(tab.locator("#status")).to_be_empty()
        assert shown(page) != first
        page.keyboard.down("s")
        settled(page)
        page.keyboard.down("s")  # It is held, and repeats.
        page.get_by_label("Keys").uncheck()
        key(page, "1")
        expect(page.locator(".counts")).to_contain_text("23 labelled · 1 skipped")
        for tab in (page, other):
            tab.goto("about:blank")
    assert load("m").rows == 23
    page.faults[:] = [fault for fault in page.faults if "Failed to load resource" not in fault]


def test_a_name_that_is_typed_while_the_next_row_loads_stays_a_name(page, start, hold_next_move):
    write_tickets(labelled=8)
    with start() as server:
        visit(page, server)
        held = hold_next_move("1")
        page.keyboard.type("nsa")
        held.continue_()
        settled(page)
        page.keyboard.type("les")
        key(page, "Enter")
        expect(page.locator(".history")).to_contain_text("labelled sales")
        page.goto("about:blank")


def test_the_guards_of_serve_hold(start, mails):
    write_pile("pile.csv")
    with start() as server, httpx.Client(base_url=server.url, trust_env=False) as stranger:
        key = server.post("label/move", tab="t")["row"]["id"]
        move = json.dumps({"tab": "t", "action": {"name": "label", "id": key, "label": "a"}})
        assert stranger.post("/v1/label/move", content=move).status_code == 401
        for foreign in ({"Origin": "http://example.org"}, {"Host": "example.org"}):
            assert server.client.post("/v1/label/move", content=move, headers=foreign).status_code == 403
        server.post("learn", 403, rows=["a"], labels=["a"])
        for action in ({"name": "label", "id": "absent", "label": "a"}, {"name": "label", "id": key}):
            server.post("label/move", 422, tab="t", action=action)
        assert server.post("label/progress", tab="t")["labelled"] == 0
    assert "deciban label" in mails.post("label/progress", 404, tab="t")["detail"]
