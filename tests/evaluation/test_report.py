"""The report in a real browser with no network, and the charts by themselves."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import deciban
from deciban import plot
from deciban.evaluation import compare, evaluate
from tests.support import program

LABELS = ["<script>alert(1)</script>", r"$\bad{x}$", "_</svg>&amp;中文"]
HEADER = ['<img src="x.png">', r"$a_\wrong$", "</table>", "label"]
MARKUP = '<b onclick="alert(2)">bold</b> $x^{$'


def hostile(seed):
    rng = np.random.default_rng(seed)
    for row in range(150):
        c = row % 3
        text = f"{MARKUP} kind{c} " + " ".join(f"w{n}" for n in rng.integers(300, size=8))
        yield text, round(rng.normal(c), 2), rf"<i>$\c{c}$", LABELS[(c + (seed and row < 3)) % 3]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens r.html offline. Any request, dialog or console message fails the test."""
    context, faults = browser.new_context(offline=True), []

    def opened(width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda sent: sent.url.endswith("/r.html") or faults.append(sent.url))
        page.on("console", lambda line: faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield opened
    context.close()
    assert faults == []


def test_the_report_has_every_part_and_fits_a_phone(run, tickets, opened):
    figures = run("evaluate", "m.model", "test.csv", "--report", "r.html", "--json", "--precision", 0.9).json
    page = opened(width=380)
    assert page.locator(".figures b").first.inner_text() == f"{figures['accuracy']:.1%}"
    for chart in ("Reliability", "Precision and recall", "Coverage", "Confusion matrix"):
        assert page.get_by_role("img", name=chart).locator("svg").bounding_box()["height"] > 150
    assert page.locator(".features .card").count() == 4
    wrong = round(60 * (1 - figures["accuracy"]))
    assert page.locator(".mistake svg").count() == min(wrong, 10) > 0
    assert page.locator(".mistake .text").first.inner_text() in dict(tickets)
    assert "For a precision of 90%" in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize("options", [[], ["--plain"], ["--plain", "--alpha", "0"]])
def test_markup_and_mathtext_stay_text(run, write, opened, options):
    write("train.csv", hostile(0), HEADER)
    assert run("train", "train.csv", "--label", "label", "-o", "<u>.model", *options).status == 0
    rows = [*hostile(1), (MARKUP + " kind0", 0, r"<i>$\c0$", LABELS[1]), ("x", 1, "y", "<hr>")]
    result = run("evaluate", "<u>.model", write("test.csv", rows, HEADER), "--report", "r.html")
    assert result.status == 0, result.err
    page = opened()
    assert page.locator("script, img, i, u, hr, [onclick]").count() == 0
    shown = page.inner_text("body")
    assert all(text in shown for text in [*LABELS, *HEADER[:3], MARKUP, "<u>.model", "<hr>"])
    for chart in ("Confusion matrix", "Precision and recall"):
        assert set(LABELS) <= set(page.get_by_role("img", name=chart).locator("text").all_text_contents())


def words_of(figure):
    return {text.text for text in ElementTree.fromstring(plot.svg(figure)).iterfind(".//{*}text")}


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:.*likely leak")
def test_likelihoods_of_each_kind_of_column():
    *cells, labels = map(list, zip(*hostile(0), strict=True))
    clf = deciban.Classifier().fit(dict(zip(HEADER, cells, strict=False)), labels)
    for column, value in zip(HEADER, ("kind0", "Likelihood", r"<i>$\c0$"), strict=False):
        figure = plot.likelihoods(clf, column)
        assert {column, value, *LABELS} <= words_of(figure)
        figure.savefig(io.BytesIO(), format="png")
    with pytest.raises(deciban.DecibanError, match="Name one of the model's columns"):
        plot.likelihoods(clf, "absent")


def test_an_explanations_bars_end_at_its_log_odds():
    clf = deciban.Classifier(plain=True).fit(
        ["cheap pills now", "lunch now", "lunch"], ["spam", "ham", "ham"]
    )
    explained = clf.explain("cheap cheap pills lunch now")
    ax = Figure().add_subplot()
    assert plot.explanation(explained, limit=2, ax=ax) is ax.figure
    assert [label.get_text() for label in ax.get_yticklabels()] == ["prior", "cheap", "lunch", "1 more"]
    last = ax.patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(explained.log_odds * 10 / np.log(10))


def test_charts_of_a_perfect_result_and_of_a_comparison(tickets):
    clf = deciban.Classifier().fit(["cheap", "lunch"], ["spam", "ham"])
    result = evaluate(clf, ["cheap"], ["spam"])
    for chart in (plot.reliability, plot.precision_recall, plot.coverage):
        assert "100%" in words_of(chart(result)) or "100.0%" in words_of(chart(result))
    comparison = compare(*map(list, zip(*tickets, strict=True)), folds=2, curve=True)
    assert {"default", "logistic regression"} <= words_of(plot.learning_curve(comparison))
