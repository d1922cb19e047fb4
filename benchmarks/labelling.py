"""`deciban label` on a large pile: from a key in a real browser to the next row on the screen."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Result, best_time, text_set
from tests.support import ENCODER
from tests.web.screen import visit
from tests.web.servers import Server

ROWS, ENCODED, LABELLED, KEYS = 100_000, 10_000, 300, 80
#: Faster than anybody reads, so that the work in the background never pauses.
SECONDS_BETWEEN_KEYS = 0.2
INSTANT = 0.1
#: Notes the seconds from each key until the frame that has the next row.
STOPWATCH = """() => {
    let pressed;
    window.waits = [];
    addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
    new MutationObserver(() => requestAnimationFrame(() => waits.push((performance.now() - pressed) / 1000)))
        .observe(document.querySelector(".row"), { childList: true });
}"""


def run() -> Iterator[Result]:
    for name in ("ag_news_7600", "banking77"):
        texts, labels = make_pile(name)
        work = f"{ROWS:,} texts of {len(set(labels))} classes"
        start, waits = _press_keys(texts, labels)
        yield Result(f"Key to next row, {work}: median", "100 ms", np.median(waits), INSTANT, target=1)
        yield Result("The same: 95th percentile", "100 ms", np.quantile(waits, 0.95), INSTANT)
        yield Result(
            "The same: median", "TF-IDF and logistic regression", np.median(waits), _refit(texts, labels)
        )
        yield Result("Start, until the link is printed", "TF-IDF of the pile", start, _vectorise(texts))
    # Encoding all of the pile would take minutes. Its size decides only how long the background takes.
    waits = _press_keys(texts[:ENCODED], labels[:ENCODED], "--encoder", ENCODER)[1]
    work = f"Key to next row, {ENCODED:,} texts of 77 classes, with an encoder: median"
    yield Result(work, "100 ms", np.median(waits), INSTANT, target=1)


def make_pile(name: str) -> tuple[list[str], list[str]]:
    """Each text joins the halves of two of one class."""
    texts, labels = text_set(name, "train")
    rng, classes = np.random.default_rng(0), np.array(labels)
    peers = {label: np.flatnonzero(classes == label) for label in set(labels)}
    pile: dict[str, str] = {}
    while len(pile) < ROWS:
        at = rng.integers(len(texts))
        first, second = texts[at].split(), texts[rng.choice(peers[labels[at]])].split()
        pile[" ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])] = labels[at]
    return list(pile), list(pile.values())


def _press_keys(texts: list[str], labels: list[str], *options: str) -> tuple[float, list[float]]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "pile.parquet")
        pq.write_table(
            pa.table({"text": texts, "label": labels[:LABELLED] + [None] * (len(texts) - LABELLED)}), path
        )
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        with Server(path, "-o", path.with_suffix(".model"), *options, verb="label") as server:
            start = time.perf_counter() - began
            visit(page, server)
            page.evaluate(STOPWATCH)
            for key in range(KEYS):
                page.keyboard.press("Enter")
                page.wait_for_function(f"() => waits.length > {key}", polling=50)
                time.sleep(SECONDS_BETWEEN_KEYS)
            return start, page.evaluate("waits")


def _vectorise(texts: list[str]) -> float:
    return best_time(lambda: TfidfVectorizer().fit_transform(texts), 1)


def _refit(texts: list[str], labels: list[str]) -> float:
    """What a simple tool does at each label, with its vectors ready: fit again, and score the pile."""
    X = TfidfVectorizer().fit_transform(texts)
    return best_time(lambda: LogisticRegression().fit(X[:LABELLED], labels[:LABELLED]).predict_proba(X), 3)
