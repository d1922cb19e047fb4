"""Tells whoever listens how far the encoding of some texts has come."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[int, int], object]] = []


@contextmanager
def watch_encoding(listener: Callable[[int, int], object]) -> Iterator[None]:
    """While it is open, `listener(done, total)` is called as texts are encoded, on any thread of the process.

    Examples
    --------
    >>> from deciban import Classifier, watch_encoding
    >>> with watch_encoding(lambda done, total: print(f"{done} of {total} texts")):
    ...     toy = Classifier().fit(["cheap", "lunch"], ["spam", "ham"])  # It has no encoder, so nothing is printed.
    """
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(done: int, total: int) -> None:
    for listener in list(_listeners):
        listener(done, total)
