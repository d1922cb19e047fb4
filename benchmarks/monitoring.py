"""`drift` beside deciding the same rows, and `reasons` beside explaining each."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Result, in_turns, public_set, text_set
from benchmarks.scale import TRAIN, measured, train, write_csv
from deciban import Classifier

#: The rows that are explained, and the bytes of the two files.
EXPLAINED = 500
SMALL, LARGE = 100_000_000, 400_000_000


def run() -> Iterator[Result]:
    table = public_set("tables", "adult", "test")[0]
    texts = text_set("banking77", "test")[0]
    yield from _compare("adult", public_set("tables", "adult", "train"), table, table[:EXPLAINED].to_pylist())
    yield from _compare("banking77", text_set("banking77", "train"), texts, texts[:EXPLAINED])
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        few, many = write_csv(small, SMALL), write_csv(large, LARGE)
        train(small, "--plain")
        first, second = (
            measured(TRAIN, "drift", small.with_suffix(".model"), path) for path in (small, large)
        )
        work, peer = f"Peak memory of `deciban drift` on {many:.0f} MB", f"the same on {few:.0f} MB"
        yield Result(work, peer, second.peak_megabytes, first.peak_megabytes, "MB")


def _compare(name: str, training: Any, rows: Any, few: list[Any]) -> Iterator[Result]:
    model = Classifier().fit(*training)
    times = in_turns(lambda: model.drift(rows), lambda: model.decide(rows), rounds=3)
    yield Result(f"`drift` on {len(rows):,} rows of {name}", "`decide`", *times)
    times = in_turns(lambda: model.reasons(few), lambda: [model.explain(row) for row in few], rounds=2)
    yield Result(f"`reasons` for {len(few):,} rows of {name}", "`explain` on each", *times)
