"""What can go wrong with a model file, put into words that name the cause and the remedy."""

from __future__ import annotations

import contextlib
import errno
import os
import sqlite3
import sys

from deciban.errors import FileError, MissingFileError, ModelFileError

# The statements are fixed, so only the file can make them fail. 0 is Python's failure to decode a text.
_SIGNS_OF_DAMAGE = (
    0,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_CONSTRAINT,
)


class BusyError(FileError, TimeoutError):
    """A model file that stayed locked for longer than the time-out."""


class AccessError(FileError, PermissionError):
    """A model file, or its folder, that this user may not read or write."""


class OverwriteError(FileError, FileExistsError):
    """A save that would discard what someone else has put into the file."""


class DamagedError(ModelFileError):
    """A model file that was cut short or altered."""


class NewerFormatError(ModelFileError):
    """A model file from a later version of Deciban."""


def damaged(path: str, cause: object) -> DamagedError:
    return DamagedError(f"The model {path} is damaged: {cause}. Restore it from a copy, or train it again.")


def not_a_model(path: str, detail: str = "") -> ModelFileError:
    return ModelFileError(f"{path} is not a Deciban model{detail}. Check the path.")


def may(mode: int, path: str) -> bool:
    """Whether this process has that kind of access to `path`."""
    return os.access(path, mode, effective_ids=os.access in os.supports_effective_ids)


def owner(path: str) -> str:
    """The owner and mode of `path`, as a clause for a message."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    name = str(status.st_uid)
    if sys.platform != "win32":
        import pwd

        with contextlib.suppress(KeyError):
            name = pwd.getpwuid(status.st_uid).pw_name
    return f" (owner {name}, mode {status.st_mode & 0o777:03o})"


def read_only(path: str) -> AccessError:
    return AccessError(
        f"Cannot change {path}: the file is read-only{owner(path)}. Make it writable, or use a copy."
    )


def read_only_folder(path: str) -> AccessError:
    folder = os.path.dirname(os.path.realpath(path))
    return AccessError(
        f"Cannot write {path}: the folder {folder} is read-only{owner(folder)}. "
        "Make it writable, or keep the model elsewhere."
    )


def disk_full(path: str) -> FileError:
    return FileError(
        f"Cannot write {path}: the disk is full, or a quota or size limit was reached. "
        "Nothing was changed. Free some space and try again."
    )


def from_system(error: OSError, path: str) -> FileError:
    """The error to raise for a failure of the operating system."""
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingFileError(f"There is no model at {path}. Check the path, or train one first.")
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return disk_full(path)
    if isinstance(error, PermissionError):
        return AccessError(
            f"Cannot use {path}: permission denied{owner(path)}. Check who may read and write it."
        )
    return FileError(f"Cannot use {path}: {error.strerror or error}.")


def code_of(error: sqlite3.Error) -> int:
    """SQLite's primary result code; the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def from_sqlite(error: sqlite3.Error, path: str) -> FileError:
    """The error to raise for a failure of SQLite."""
    code, extended = code_of(error), getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_FULL or extended == sqlite3.SQLITE_IOERR_WRITE:
        return disk_full(path)
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        if not os.path.exists(path):
            return from_system(FileNotFoundError(), path)
        if not may(os.R_OK, path):
            return from_system(PermissionError(), path)
        if os.path.exists(os.path.realpath(path) + "-journal"):
            return AccessError(
                f"An update of {path} was interrupted, and only a user who may write the file{owner(path)} "
                "and its folder can roll it back. Open it once as that user."
            )
        if extended == sqlite3.SQLITE_READONLY_DBMOVED:
            return FileError(f"Cannot change {path}: it was moved or deleted during the update. Try again.")
        if extended == sqlite3.SQLITE_READONLY_DIRECTORY:
            return read_only_folder(path)
        if code == sqlite3.SQLITE_READONLY:
            return read_only(path)
    if code in _SIGNS_OF_DAMAGE:
        # SQLite's own message can quote the file's contents.
        return damaged(path, "it was cut short or altered")
    return FileError(f"Cannot use {path}: {error}.")
