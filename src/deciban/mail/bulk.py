"""Many messages to rows, on every core.

Each wave of messages is shared among forked processes, which inherit its bytes. A pool would have to send
them, and takes longer to import and start than a wave takes to read.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from deciban.readers.mail.columns import row_of
from deciban.readers.mail.mailboxes import Stored
from deciban.readers.mail.message import Message

#: A wave's bytes, or messages. It bounds memory, and how long a transaction keeps other writers waiting.
WAVE_BYTES = 48 << 20
WAVE_MESSAGES = 20_000
#: The messages that repay a process.
LEAST_SHARE = 100
MOST_WORKERS = 8


class Lesson(NamedTuple):
    #: None if there is no header of a message, as in a mailbox's index file.
    identity: str | None
    row: dict[str, str]


Wave = list[tuple[Stored, Lesson]]


def lesson(raw: bytes) -> Lesson:
    message = Message(raw)
    return Lesson(message.identity() if message.fields else None, row_of(message))


class _Share:
    """Messages whose reading has begun in another process, if `apart`, or else waits to be asked for."""

    def __init__(self, messages: Sequence[Stored], apart: bool) -> None:
        self._messages = messages
        self._pipe: IO[bytes] | None = None
        if apart:
            with contextlib.suppress(OSError):  # no more processes or descriptors
                self._fork()

    def _fork(self) -> None:
        reading, writing = os.pipe()
        with open(writing, "wb") as results, contextlib.ExitStack() as undo:
            pipe = undo.enter_context(open(reading, "rb"))
            self._child = os.fork()
            if not self._child:
                try:
                    pipe.close()
                    results.write(marshal.dumps([tuple(lesson(stored.raw)) for stored in self._messages]))
                    results.flush()
                finally:
                    os._exit(0)
            undo.pop_all()
            self._pipe = pipe

    def lessons(self) -> list[Lesson]:
        if self._pipe:
            # A worker that was killed leaves its results short, and its work to this process.
            with contextlib.suppress(EOFError, ValueError):
                return list(map(Lesson._make, marshal.loads(self._pipe.read())))
        return [lesson(stored.raw) for stored in self._messages]

    def close(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._pipe = None
            with contextlib.suppress(ChildProcessError):  # whoever started us may ignore SIGCHLD
                os.waitpid(self._child, 0)


class Waves:
    """A context manager and an iterator of waves. The next wave is always being read already."""

    def __init__(self, messages: Iterator[Stored]) -> None:
        self._messages = messages
        self._wave: list[Stored] = []
        self._shares: list[_Share] = []

    def __enter__(self) -> Waves:
        self._begin()
        return self

    def __exit__(self, *exception: object) -> None:
        # Later workers hold copies of the earlier ones' pipes, so they must end first.
        while self._shares:
            self._shares.pop().close()

    @property
    def ahead(self) -> int:
        """The number of messages in the next wave."""
        return len(self._wave)

    def __iter__(self) -> Iterator[Wave]:
        while self._wave:
            lessons = [found for share in self._shares for found in share.lessons()]
            wave = list(zip([stored._replace(raw=b"") for stored in self._wave], lessons, strict=True))
            self.__exit__()
            self._begin()
            yield wave

    def _begin(self) -> None:
        self._wave, size = [], 0
        for stored in self._messages:
            self._wave.append(stored)
            size += len(stored.raw)
            if size >= WAVE_BYTES or len(self._wave) >= WAVE_MESSAGES:
                break
        count = len(self._wave)
        workers = max(min(_cores(), MOST_WORKERS, count // LEAST_SHARE), 1)
        for worker in range(workers):
            share = self._wave[count * worker // workers : count * (worker + 1) // workers]
            self._shares.append(_Share(share, apart=workers > 1))


def _cores() -> int:
    """The cores that forked processes can use. Forking is unsafe beside threads, and on macOS."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return len(os.sched_getaffinity(0))
