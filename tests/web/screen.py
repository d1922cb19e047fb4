"""Reading the page as a user does."""

from playwright.sync_api import expect


def settled(page):
    """Wait until the page shows the answer to all that has been done to it."""
    expect(page.locator("[aria-busy]").first).to_be_attached()
    expect(page.locator('[aria-busy="true"]')).to_have_count(0)


def visit(page, server, view=None):
    page.goto(f"{server.url}/?token={server.token}#/{view}" if view else server.link)
    settled(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settled(page)


def choose(page, name):
    page.get_by_role("radio", name=name, exact=True).check()
    settled(page)


def enter(page, name, value):
    page.get_by_role("spinbutton", name=name).fill(str(value))
    settled(page)


def write(page, text):
    page.locator("textarea").fill(text)
    settled(page)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def verdicts(page):
    return texts(page, ".verdict")


def chance(page, mode, label):
    """The percentage that an answer gives a class."""
    return (
        page.locator(f'[data-mode="{mode}"] .bar', has=page.get_by_title(label, exact=True))
        .locator(".bar-value")
        .inner_text()
    )


def working(page):
    return [line.replace("= ", "") for line in texts(page, ".working tbody tr, .working tfoot tr")]
