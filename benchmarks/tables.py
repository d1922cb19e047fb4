"""Tables beside LightGBM and logistic regression, and how time grows with rows, classes and columns."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.accuracy import code_categories, make_lightgbm
from benchmarks.harness import Result, in_turns, public_set
from deciban import Classifier, DataWarning
from tests.accuracy.measures import baselines, data
from tests.support import INTERACTING


def _logistic():
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def _texts(rows: int, classes: int):
    """Forty words a row, of a Zipf-like frequency, of which a fifth depend on the class."""
    draw = np.random.default_rng(0)
    labels = draw.integers(0, classes, rows)
    ranks = (50_000 ** draw.random((rows, 40))).astype(int) + labels[:, None] * (
        draw.random((rows, 40)) < 0.2
    )
    return [" ".join(map("w{}".format, row)) for row in ranks.tolist()], labels


def _numbers(columns: int):
    draw = np.random.default_rng(0)
    labels = draw.integers(0, 3, 20_000)
    return draw.normal(size=(len(labels), columns)) + 0.1 * labels[:, None], labels


def _fitting(X, y, **settings: bool) -> Callable[[], object]:
    return lambda: Classifier(**settings).fit(X, y)


def _time_beside_lightgbm(name: str) -> list[float]:
    """Our fit and LightGBM's, and then our prediction and its."""
    (X, y), asked = data(name, "train"), data(name, "test")[0]
    coded, coded_asked = code_categories(X, asked)
    ours, theirs = Classifier(), make_lightgbm()
    fits = in_turns(lambda: ours.fit(X, y), lambda: theirs.fit(coded, y), budget=8)
    return fits + in_turns(
        lambda: ours.predict_proba(asked), lambda: theirs.predict_proba(coded_asked), budget=3
    )


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore", DataWarning)
    table, labels = public_set("tables", "adult", "train")
    frame = table.to_pandas()
    totals = np.sum([_time_beside_lightgbm(name) for name in (*baselines("tables"), *INTERACTING)], axis=0)
    yield Result("Default fit, the 14 tables together", "LightGBM", *totals[:2], target=2)
    yield Result("Default predict, the 14 tables together", "LightGBM", *totals[2:], target=1)
    alone = _fitting(frame, labels, interactions=False)
    times = in_turns(alone, lambda: _logistic().fit(frame, labels), rounds=10)
    yield Result("Fit without interactions, adult", "One-hot encoding + LogisticRegression", *times, target=5)
    for what, make, size in (
        ("rows of text", functools.partial(_texts, classes=10), 20_000),
        ("classes", functools.partial(_texts, 20_000), 100),
        ("number columns", _numbers, 20),
    ):
        small, large = make(size), make(10 * size)
        for mode in ("Plain", "Default"):
            times = in_turns(*(_fitting(*rows, plain=mode == "Plain") for rows in (large, small)), budget=8)
            yield Result(
                f"{mode} fit, {10 * size:,} {what}",
                f"Twelve times our fit on {size:,}",
                times[0],
                12 * times[1],
                target=1,
            )
