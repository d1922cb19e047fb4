"""Threads over kernels that release the GIL."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from deciban.core.table import Positions

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Work is measured in bytes of text. Less than this is not worth a thread.
LEAST_WORK = 1 << 16


def thread_count(threads: int | None) -> int:
    """As scikit-learn's n_jobs: None is one thread, -1 one for each core, -2 one fewer."""
    if threads is None or threads > 0:
        return threads or 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores + 1 + threads, 1)


def mapped(work: Callable[[Item], Result], items: Sequence[Item], threads: int | None) -> list[Result]:
    if len(items) < 2 or (workers := min(thread_count(threads), len(items))) < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers, thread_name_prefix="deciban")
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def shares(work: Positions, threads: int | None, most: int) -> list[Positions]:
    """Runs of rows with about equal work, and at most about `most`: as many for each thread."""
    ends = work.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    if total < min(2 * LEAST_WORK, most):
        return [np.arange(len(work))] if len(work) else []
    workers = max(min(thread_count(threads), total // LEAST_WORK), 1)
    parts = workers * max(-(-total // (most * workers)), 1)
    cuts = sorted({0, *ends.searchsorted(np.arange(1, parts) * (total / parts)).tolist(), len(work)})
    return [np.arange(start, stop) for start, stop in pairwise(cuts)]
