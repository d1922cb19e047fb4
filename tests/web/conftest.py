import functools

import pytest
from playwright.sync_api import expect, sync_playwright

from deciban.readers.whole import read
from tests.support import ROOT
from tests.web.screen import launch
from tests.web.servers import Server, case, saved


@pytest.fixture(scope="session")
def mails(tmp_path_factory):
    """A read-only server of the plain model of the eight mails."""
    path = saved(tmp_path_factory.mktemp("mails") / "mails.model", *case("eight_mails.csv"), plain=True)
    with Server(path) as server:
        yield server


@pytest.fixture(scope="session")
def lessons():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def tickets(tmp_path_factory):
    """A server that may teach the model of the sample tickets. A test undoes what it teaches."""
    rows = read(ROOT / "examples" / "tickets.csv", label="label")
    path = saved(tmp_path_factory.mktemp("tickets") / "tickets.model", *rows)
    with Server(path, "--allow-learn") as server:
        server.path = path
        yield server


# Playwright keeps an event loop running while it is open, so it must be closed before other modules run.
@pytest.fixture(scope="module")
def browsers():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield functools.cache(functools.partial(launch, playwright))


@pytest.fixture
def engine():
    """The browser of `page`. A test that is to run in Firefox too parametrises this."""
    return "chromium"


@pytest.fixture
def page(browsers, engine):
    """A tab that fails its test on any console error, dialog, or request to another host."""
    browser = browsers(engine)
    context = browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    page = context.new_page()
    page.faults = []
    page.on("console", lambda line: line.type in ("error", "warning") and page.faults.append(line.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: (page.faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "request",
        lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or page.faults.append(sent.url),
    )
    yield page
    context.close()
    assert page.faults == []


@pytest.fixture
def intercepting(page):
    """A page's first route takes effect some time after it is set, so this sets one before the page loads."""
    page.route("**/nothing", lambda route: route.abort())
