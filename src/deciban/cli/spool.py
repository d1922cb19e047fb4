"""A place to keep rows that can be read only once."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

from deciban.errors import FileError

T = TypeVar("T")


class Spool(Generic[T]):
    """Items in a nameless temporary file, which no crash leaves behind. They can be gone through many times."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, prefix="deciban-")  # noqa: SIM115
        self._count = 0

    def add(self, item: T) -> None:
        try:
            unwritten = memoryview(pickle.dumps(item))
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise FileError(
                f"Cannot keep a copy of the data in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        with open(self._file.fileno(), "rb", closefd=False) as file:
            for _ in range(self._count):
                yield pickle.load(file)

    def close(self) -> None:
        self._file.close()
