"""The five classes of `deciban.naive_bayes` beside scikit-learn's: two headline jobs, then every method."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from sklearn import naive_bayes as theirs
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import DATA, Result, best_time, in_turns
from deciban import naive_bayes as ours

METHODS = ("fit", "partial_fit", "predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba")
#: The small batches that `partial_fit` gets in a row.
STREAM = 10
COUNTING = ("MultinomialNB", "ComplementNB", "BernoulliNB")


def calls(module: Any, name: str, X: Any, y: Any, batch: int | None) -> dict[str, Callable[[], object]]:
    """Each method of a fitted estimator, ready to run on the first `batch` rows. `fit` takes them all."""
    fresh, fitted, learning = (getattr(module, name)().fit(X, y) for _ in range(3))
    rows = X if batch is None else X[:batch]

    def stream() -> None:
        """It ends with a question, so that work which is put off is timed too."""
        for _ in range(STREAM if rows.shape[0] < 1000 else 1):
            learning.partial_fit(rows, y[:batch])
        learning.predict(X[:1])

    return {
        "fit": partial(fresh.fit, X, y),
        "partial_fit": stream,
        **{method: partial(getattr(fitted, method), rows) for method in METHODS[2:]},
    }


def seconds(*sides: Callable[[], object]) -> tuple[float, ...]:
    """The time of one call on each side. Short calls are timed many at once."""
    times = max(1, int(0.01 / best_time(sides[0], repeats=2)))
    works = (lambda call=call: [call() for _ in range(times)] for call in sides)
    return tuple(least / times for least in in_turns(*works, rounds=3, budget=1))


def timings(name: str, X: Any, y: Any, batch: int | None = None) -> dict[str, tuple[float, float]]:
    sides = [calls(module, name, X, y, batch) for module in (ours, theirs)]
    methods = METHODS if batch is None else METHODS[1:]
    return {method: seconds(sides[0][method], sides[1][method]) for method in methods}


def find_least_gain(name: str, jobs: dict[str, dict[str, tuple[float, float]]]) -> Result:
    """Of every method on every shape of data, the one that gains least."""
    calls = [(data, method, times) for data, methods in jobs.items() for method, times in methods.items()]
    data, method, times = min(calls, key=lambda call: call[2][1] / call[2][0])
    return Result(
        f"{name}, the worst of {len(calls)} calls: {method}, {data}", "scikit-learn", *times, target=1
    )


def numbers(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    return rng.normal(size=(rows, columns)) + rng.normal(size=(classes, columns))[y], y


def codes(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    X, y = numbers(rows, columns, classes)
    return np.minimum(X**2, 9).astype(np.int64), y


def newsgroups() -> tuple[Any, Any]:
    table = pq.read_table(DATA / "text" / "20news_body" / "train.parquet")
    labels = np.unique(table["label"].to_pylist(), return_inverse=True)[1]
    return CountVectorizer().fit_transform(table["text"].to_pylist()), labels


def run() -> Iterator[Result]:
    large, news, words = "1,000,000 x 50", "20 Newsgroups word counts", newsgroups()
    jobs: dict[str, dict[str, dict[str, tuple[float, float]]]] = {name: {} for name in ours.__all__}
    for name, own in jobs.items():
        make = numbers if name == "GaussianNB" else codes
        if name == "GaussianNB":
            own[large] = timings(name, *numbers(1_000_000, 50, 10))
        else:
            own["200,000 x 50"] = timings(name, *codes(200_000, 50, 10))
        if name in COUNTING:
            own[news], own[f"one row of {news}"] = timings(name, *words), timings(name, *words, batch=1)
        own["150 x 4"], own["200 x 5,000"] = (
            timings(name, *make(150, 4, 3)),
            timings(name, *make(200, 5000, 4)),
        )
        own["one row of 784"] = timings(name, *make(500, 784, 10), batch=1)
    for method in ("fit", "predict_proba"):
        yield Result(
            f"GaussianNB {method}, {large}", "scikit-learn", *jobs["GaussianNB"][large][method], target=5
        )
    yield Result(f"MultinomialNB fit, {news}", "scikit-learn", *jobs["MultinomialNB"][news]["fit"], target=3)
    for name, own in jobs.items():
        yield find_least_gain(name, own)
