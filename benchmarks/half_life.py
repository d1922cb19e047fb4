"""A model with a half-life beside the same model without one, on a made-up bank export."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import deciban
from benchmarks.harness import Result, in_turns
from tests.learning.bank import MOVED, make_export

PEER = "The same without a half-life"
SEEDS, CHANGE, KNOWN = range(100, 110), 540, 630


def _make_models() -> tuple[deciban.Classifier, deciban.Classifier]:
    return deciban.Classifier(half_life=30, time="date"), deciban.Classifier(ignore="date")


def _measure_accuracy(seed: int) -> list[list[float]]:
    """In one fit, month by month, and then tuned: for each model, the moved payee's accuracy and the others'."""
    X, y, days = make_export(seed, days=900, change=CHANGE, references=seed % 2 == 0)
    known = int(days.searchsorted(KNOWN))
    moved = np.array([MOVED in row["payee"] for row in X[known:]])
    found = []
    for once, monthly in zip(_make_models(), _make_models(), strict=True):
        for start in range(0, KNOWN, 30):
            month = slice(*days.searchsorted([start, start + 30]))
            monthly.partial_fit(X[month], y[month])
        answers = [once.fit(X[:known], y[:known]).predict(X[known:]), monthly.predict(X[known:])]
        answers.append(monthly.tune(X[:known], y[:known]).predict(X[known:]))
        found.append([100 * (each == y[known:])[rows].mean() for each in answers for rows in (moved, ~moved)])
    return found


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore", deciban.DataWarning)
    ways = ("one fit", "month by month", "then tuned")
    works = [f"{who}: {way}" for way in ways for who in ("A payee, 3 months after it moved", "Other payees")]
    for work, ours, theirs in zip(works, *np.mean([*map(_measure_accuracy, SEEDS)], axis=0), strict=True):
        yield Result(work, PEER, ours, theirs, "% right", higher_is_better=True)

    rows, y, _ = make_export(0, days=1000, payees=300, rows_a_day=100)
    X, models = pa.Table.from_pylist(rows), _make_models()
    yield Result(f"Fit {len(y):,} rows", PEER, *in_turns(*(lambda m=m: m.fit(X, y) for m in models)))
    yield Result("Predict them", PEER, *in_turns(*(lambda m=m: m.predict_proba(X) for m in models)))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in "ab"]
        for model, path in zip(models, paths, strict=True):
            model.save(path)
        yield Result("Size of the file", PEER, *(path.stat().st_size / 1e6 for path in paths), "MB")
        updates = (lambda p=p: deciban.open(p).partial_fit(rows[-1:], y[-1:]) for p in paths)
        yield Result("Open it and learn one row", PEER, *in_turns(*updates))
