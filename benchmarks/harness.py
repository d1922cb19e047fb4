"""What every benchmark shares: the data, the clock and the shape of a result.

A benchmark is a module in this folder with a `run()` that yields `Result`s.
"""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("DECIBAN_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Result:
    """One line of the table: our figure beside a peer's, from the same run."""

    work: str
    peer: str
    ours: float
    theirs: float
    unit: str = "s"
    #: The least `ratio` that is wanted, if any. 0.5 means "within 2x of the peer".
    target: float | None = None
    higher_is_better: bool = False

    @property
    def ratio(self) -> float:
        """How many times better than the peer we are."""
        better, worse = (self.ours, self.theirs) if self.higher_is_better else (self.theirs, self.ours)
        return better / worse if worse else float("inf")


def best_time(work: Callable[[], object], repeats: int = 5, budget: float = 10.0) -> float:
    """The least wall time of `repeats` runs, or of as many as start within `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works: Callable[[], object], rounds: int = 5, budget: float = 20.0) -> list[float]:
    """The least wall time of each work. They take turns, because the speed of a shared machine drifts.

    A turn is one run, or up to five that start within half a second. No round starts after `budget` seconds.
    """
    start, times = time.perf_counter(), []
    while len(times) < rounds and time.perf_counter() - start < budget:
        times.append([best_time(work, budget=0.5) for work in works])
    return [min(of_one) for of_one in zip(*times, strict=True)]


def public_set(kind: str, name: str, part: str) -> tuple[pa.Table, list[str]]:
    """The columns and labels of a set. `kind` is "text" or "tables", and `part` "train" or "test"."""
    table = pq.read_table(DATA / kind / name / f"{part}.parquet")
    return table.drop_columns("label"), table["label"].to_pylist()


def text_set(name: str, part: str) -> tuple[list[str], list[str]]:
    table, labels = public_set("text", name, part)
    return table["text"].to_pylist(), labels
