"""Reading data twice, even from a pipe."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import IO, TYPE_CHECKING

from deciban.cli import console, data
from deciban.cli.progress import Progress
from deciban.errors import FileError

if TYPE_CHECKING:
    from deciban.readers import Chunk, Source

#: Scoring gains nothing from larger chunks, and short rows take many times their bytes while it runs.
CHUNK_BYTES = 4 << 20


class TwoPasses:
    """Files are read again. A pipe is kept in a nameless temporary file, which no crash leaves behind."""

    def __init__(self, source: Source) -> None:
        source.limit_chunks(CHUNK_BYTES)
        self._source = source
        self._spool: IO[bytes] | None = None
        self._chunks = 0
        #: The rows of the first pass.
        self.rows = 0

    def __enter__(self) -> TwoPasses:
        if not self._source.rereadable:
            self._spool = tempfile.TemporaryFile(buffering=0, prefix="deciban-")
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._spool is not None:
            self._spool.close()

    @contextmanager
    def first(self, title: str) -> Iterator[Iterator[Chunk]]:
        with data.chunks(self._source, title) as chunks:
            yield map(self._keep, chunks)

    @contextmanager
    def second(self, title: str) -> Iterator[Iterator[Chunk]]:
        def walk() -> Iterator[Chunk]:
            rows = 0
            for chunk in self._again():
                yield chunk
                rows += len(chunk)
                progress.update(rows, self.rows, console.counted(rows, "row"))
            if rows != self.rows:
                raise FileError("The data changed while it was being read. Run the command again.")

        with Progress(title) as progress:
            yield walk()

    def _keep(self, chunk: Chunk) -> Chunk:
        self.rows += len(chunk)
        if self._spool is not None:
            try:
                unwritten = memoryview(pickle.dumps(chunk))
                while unwritten:
                    unwritten = unwritten[self._spool.write(unwritten) :]
            except OSError as error:
                raise FileError(
                    f"Cannot keep a copy of the piped data in {tempfile.gettempdir()}: {error.strerror}. "
                    "Give the data as a file, or set TMPDIR to a folder with more room."
                ) from error
            self._chunks += 1
        return chunk

    def _again(self) -> Iterator[Chunk]:
        if self._spool is None:
            yield from self._source
            return
        self._spool.seek(0)
        with open(self._spool.fileno(), "rb", closefd=False) as spool:
            for _ in range(self._chunks):
                yield pickle.load(spool)
