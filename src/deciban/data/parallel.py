"""Threads over kernels that release the GIL."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from deciban.data.arrays import Positions

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Work is measured in bytes of text. Less than this is not worth a thread.
LEAST_WORK = 1 << 16
MOST_THREADS = 256
_LIMITING = threading.Lock()


def thread_count(threads: int | None) -> int:
    """As scikit-learn's n_jobs: None is one thread, -1 one for each core, -2 one fewer."""
    if threads is None or threads > 0:
        return threads or 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores + 1 + threads, 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads start when they are first needed, and stay. A forked child has none of them, and gets its own pool."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="deciban")


def mapped(work: Callable[[Item], Result], items: Sequence[Item], threads: int | None) -> list[Result]:
    """The calling thread works too, and waits only for helpers that have begun, so calls may nest."""
    if len(items) < 2 or (workers := min(thread_count(threads), len(items))) < 2:
        return [work(item) for item in items]
    waiting, results = list(range(len(items)))[::-1], {}

    def drain() -> None:
        try:
            while True:
                try:
                    at = waiting.pop()
                except IndexError:
                    return
                results[at] = work(items[at])
        finally:
            waiting.clear()

    helpers = []
    with contextlib.suppress(RuntimeError):  # no thread can start, as when the interpreter is shutting down
        for _ in range(workers - 1):
            helpers.append(_pool(os.getpid()).submit(drain))
    try:
        drain()
    finally:
        failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [results[at] for at in range(len(items))]


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def without_blas_threads() -> Iterator[None]:
    """BLAS's threads spin between calls, on the cores that ours need. The limit is the whole process's, so of
    callers that overlap only the first sets it, and puts it back."""
    # The command line sets this variable, and so need not spend milliseconds on finding the libraries.
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1" or not _LIMITING.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _LIMITING.release()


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
