"""Many messages to rows, on every core.

Each wave of messages is shared among forked processes, which inherit its bytes. A pool would have to send
them, and takes longer to import and start than a wave takes to read.
"""

from __future__ import annotations

import contextlib
import itertools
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
#: A worker starts as soon as this part of a wave has been read. Fewer messages than LEAST_SHARE don't repay one.
SHARES = 12
LEAST_SHARE = 100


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
        try:
            self._begin()
        except BaseException:
            self.__exit__()
            raise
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
        self._wave, room, apart = [], WAVE_BYTES, _can_fork()
        for _ in range(SHARES):
            share, size = [], 0
            for stored in itertools.islice(self._messages, -(-WAVE_MESSAGES // SHARES)):
                share.append(stored)
                size += len(stored.raw)
                if size * SHARES >= WAVE_BYTES:
                    break
            self._wave += share
            self._shares.append(_Share(share, apart and len(share) >= LEAST_SHARE))
            room -= size
            if room <= 0 or not share:
                break


def _can_fork() -> bool:
    """Forking is unsafe beside threads and on macOS, and of no use on one core."""
    return sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1
