"""A thousand classes of text beside fastText, and very many classes or columns of numbers beside GaussianNB."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.naive_bayes import GaussianNB

from benchmarks import peers
from benchmarks.harness import Result, in_turns, text_set
from benchmarks.scikit_learn import numbers
from deciban import Classifier, DataWarning

ROWS, ASKED, CLASSES = 30_000, 3000, 1000
FASTTEXT = "fastText, pairs, 25 epochs"
GAUSSIAN = "scikit-learn's GaussianNB, which tunes nothing"


def _join_intents() -> tuple[list[str], np.ndarray]:
    """Each text is a question to a bank and then a command to an assistant. Its class is the pair of their intents."""
    draw, halves = np.random.default_rng(0), []
    codes = draw.integers(CLASSES, size=ROWS + ASKED)
    for name, wanted in (("banking77", codes % 40), ("clinc150", codes // 40)):
        texts, labels = text_set(name, "train")
        own = np.unique(labels, return_inverse=True)[1]
        # The rows that are asked about are made of texts that no training row has.
        pools = [
            [np.flatnonzero(own == code)[part] for code in range(40)] for part in (slice(10, None), slice(10))
        ]
        halves.append([texts[draw.choice(pools[row >= ROWS][code])] for row, code in enumerate(wanted)])
    return [" ".join(pair) for pair in zip(*halves, strict=True)], codes


def _compare_texts() -> Iterator[Result]:
    texts, codes = _join_intents()
    lines, ours, work = peers.prepare(texts), Classifier(), f"{CLASSES:,} classes of text"
    theirs = peers.train_fasttext(lines[:ROWS], codes[:ROWS], lr=1.0, epoch=25, wordNgrams=2)
    (seconds,) = in_turns(lambda: ours.fit(texts[:ROWS], codes[:ROWS]), rounds=3)
    yield Result(f"Fit {ROWS:,} rows, {work}", FASTTEXT, seconds, theirs.seconds)
    asks = lambda: ours.predict(texts[ROWS:]), lambda: theirs.predict(lines[ROWS:])
    yield Result(
        f"Predict a row in bulk, {work}", FASTTEXT, *(each / ASKED for each in in_turns(*asks, rounds=3))
    )
    right = [100 * np.mean(ask() == codes[ROWS:]) for ask in asks]
    yield Result(f"Accuracy, {work}", FASTTEXT, *right, "%", higher_is_better=True)


def _learn_and_predict(model: Classifier | GaussianNB, X: np.ndarray, y: np.ndarray) -> None:
    model.partial_fit(X, y).predict(X)


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore", DataWarning)
    yield from _compare_texts()
    for rows, columns, classes in ((30_000, 20, 1000), (50_000, 20, 10_000), (10_000, 1000, 3)):
        X, y = numbers(rows, columns, classes)
        fits = (
            functools.partial(model.fit, X, y) for model in (Classifier(interactions=False), GaussianNB())
        )
        work = f"Fit {rows:,} rows of {columns:,} numbers, {classes:,} classes"
        yield Result(work, GAUSSIAN, *in_turns(*fits, rounds=2))
    X, y = numbers(10_001, 100, 3)
    fitted = (model.fit(X[1:], y[1:]) for model in (Classifier(interactions=False), GaussianNB()))
    steps = (functools.partial(_learn_and_predict, model, X[:1], y[:1]) for model in fitted)
    yield Result("Learn one more row of 100 numbers, and predict it", GAUSSIAN, *in_turns(*steps, rounds=5))
