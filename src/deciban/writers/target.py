"""An output file that appears whole or not at all, and never in the place of an input."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable
from functools import partial
from types import TracebackType
from typing import BinaryIO

from deciban.errors import FileError, InputError


class Target:
    """Checks `path` at once. `with` gives a file that replaces `path` if the block succeeds.

    Only its owner can read one that is `private`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        inputs: Iterable[str | os.PathLike[str]] = (),
        private: bool = False,
    ) -> None:
        self._private = private
        self.path = os.fspath(path)
        self._real = os.path.realpath(path)
        if os.path.isdir(self._real):
            raise FileError(f"{self.path} is a folder. Name a file to write.")
        #: A device or a pipe cannot be replaced, only written to.
        self.is_stream = os.path.exists(path) and not os.path.isfile(path)
        if self.is_stream:
            return
        if not os.path.isdir(folder := os.path.dirname(self._real)):
            raise FileError(f"{self.path} cannot be written: there is no folder {folder}.")
        if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
            raise FileError(f"{self.path} cannot be written: permission is denied.")
        if any(self._is_part_of(os.fspath(given)) for given in inputs):
            raise InputError(f"{self.path} is an input, and is never replaced. Write to another file.")

    def __enter__(self) -> BinaryIO:
        folder, name = os.path.split(self._real)
        self._draft = (
            self.path if self.is_stream else os.path.join(folder, f".{name[:40]}.{os.urandom(4).hex()}")
        )
        try:
            opener = partial(os.open, mode=0o600 if self._private else 0o666)
            self._file = open(self._draft, "wb" if self.is_stream else "xb", opener=opener)
            if not (self.is_stream or self._private) and os.path.exists(self._real):
                with contextlib.suppress(OSError):  # Some file systems have no modes.
                    shutil.copymode(self._real, self._draft)
        except OSError as error:
            raise self.failure(error) from None
        except KeyboardInterrupt:
            self._remove_draft()
            raise
        return self._file

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None:
                self._file.flush()
                if not self.is_stream:
                    os.fsync(self._file.fileno())
                    self._file.close()
                    os.replace(self._draft, self._real)
        except OSError as failure:
            raise self.failure(failure) from None
        finally:
            with contextlib.suppress(OSError):
                self._file.close()
            self._remove_draft()

    def _remove_draft(self) -> None:
        if not self.is_stream:
            with contextlib.suppress(OSError):
                os.unlink(self._draft)

    def failure(self, error: OSError) -> FileError:
        return FileError(f"{self.path} cannot be written: {error.strerror or error}.")

    def _is_part_of(self, given: str) -> bool:
        try:
            if given == "-":
                return os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(self._real))
            if os.path.isdir(given):
                return os.path.exists(self._real) and self._real.startswith(os.path.realpath(given) + os.sep)
            return os.path.samefile(given, self._real)
        except (OSError, ValueError, AttributeError):
            return False
