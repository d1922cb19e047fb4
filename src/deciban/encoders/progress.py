"""Tells whoever listens how far the encoding of some texts has come."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[int, int], object]] = []
_parts: list[tuple[int, int]] = []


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


@contextmanager
def as_part_of(before: int, everything: int) -> Iterator[None]:
    """While it is open, the texts that are encoded count as those that follow `before` others, out of `everything`."""
    _parts.append((before, everything))
    try:
        yield
    finally:
        _parts.pop()


def announce(done: int, total: int) -> None:
    before, total = _parts[-1] if _parts else (0, total)
    for listener in list(_listeners):
        listener(before + done, total)
