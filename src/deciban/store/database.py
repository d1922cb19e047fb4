"""The SQLite file under a model: its identity, its locks, and the numbered parts that it holds.

Each transaction has a connection of its own. That costs a tenth of a millisecond, and makes
threads, and files that are deleted and made anew, safe. `forks` does the same for forks.

Only SQLite may open the file: on POSIX, closing any other descriptor drops the process's locks.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from deciban.errors import FileError, InputError, MissingFileError
from deciban.store import failures, forks

APPLICATION_ID = int.from_bytes(b"Dcbn")
FORMAT = 2
TIMEOUT = 30.0

SCHEMA = (
    "CREATE TABLE root (revision INTEGER, learnt INTEGER, checksum INTEGER, manifest BLOB)",
    "CREATE TABLE parts (id INTEGER PRIMARY KEY, padding BLOB, data BLOB)",
)

#: The tables that SQLite's ANALYZE adds, under the statements that it makes them with.
STATISTICS = {
    "CREATE TABLE sqlite_stat1(tbl,idx,stat)": "sqlite_stat1",
    "CREATE TABLE sqlite_stat3(tbl,idx,neq,nlt,ndlt,sample)": "sqlite_stat3",
    "CREATE TABLE sqlite_stat4(tbl,idx,neq,nlt,ndlt,sample)": "sqlite_stat4",
}

# secure_delete misses the stale copies that SQLite leaves when it rebuilds a b-tree leaf, but it never
# moves what lies in overflow blocks. A row that nearly fills its last overflow block keeps only its first
# LEAF_BYTES in the leaf ("Cell Payload Overflow Pages" in SQLite's file format), and those are padding.
BLOCK = 1024
LEAF_BYTES = (BLOCK - 12) * 32 // 255 - 23
OVERFLOW_BYTES = BLOCK - 4
ROW_HEADER = 16

#: Rows a statement. It keeps within the 999 parameters that every build of SQLite allows.
BATCH = 256
#: Seconds that a reader may hold its lock. A waiting commit holds up every later reader too.
READER_LEASE = 0.2


def status_of(path: str) -> os.stat_result:
    """The status of `path`, which must be a regular file."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise failures.from_system(error, path) from None
    if not stat.S_ISREG(status.st_mode):
        raise failures.not_a_model(path, " but a folder" if stat.S_ISDIR(status.st_mode) else "")
    return status


def absolute(path: str | os.PathLike[str]) -> str:
    """`path` as a string that keeps its meaning if the working folder changes."""
    try:
        name = os.fsdecode(path)
    except TypeError:
        raise InputError(
            f"The path of a model must be a string or a Path, not {type(path).__name__}."
        ) from None
    if not name or "\0" in name:
        raise InputError(f"{name!r} is not a path.")
    if not os.path.basename(name):
        raise InputError(f"{name} is the path of a folder. A model is one file: add its name.")
    name = os.path.expanduser(name)
    # abspath would resolve "link/.." by its spelling, unlike the operating system.
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def check_writable(path: str) -> None:
    """Raise unless the file, if it exists, and the folder that takes its journal can be written."""
    # Root may write anything, but a file that nobody may write is meant to stay as it is.
    if os.path.exists(path) and not (failures.may(os.W_OK, path) and os.stat(path).st_mode & 0o222):
        raise failures.read_only(path)
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise MissingFileError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    if not failures.may(os.W_OK | os.X_OK, folder):
        raise failures.read_only_folder(path)


def busy(path: str, timeout: float) -> failures.BusyError:
    return failures.BusyError(
        f"The model {path} is locked by another user of it, and still was after {timeout:g} seconds. "
        "Nothing was changed. Try again when that work has ended."
    )


class Transaction:
    """One consistent view of the file, for reading or for writing. Closing it discards what is uncommitted.

    With `blank`, a file of no bytes is accepted, and `is_blank` says so. Errors call the file `name`.
    """

    def __init__(
        self, path: str, timeout: float = TIMEOUT, *, write: bool = False, blank: bool = False, name: str = ""
    ) -> None:
        self.name = name or path
        self._path = path
        self._timeout = timeout
        self.is_writer = write
        self.thread = threading.get_ident()
        #: Held around each call of SQLite, and from the first write to the end. A fork waits for it.
        self.mutex = threading.RLock()
        self._has_journal = False
        self._lease: threading.Timer | None = None
        self._lease_ends = float("inf")
        self.is_closed = False
        self.is_blank = False
        #: Whether someone has switched the file to a write-ahead log. Commits then go to the log first.
        self.has_log = False
        self._statistics: list[str] = []
        self._size = status_of(path).st_size
        with forks.OPENING, self._translating_errors():
            # Every byte of the path is escaped. mode=rw never creates the file, and reads one that is read-only.
            self._connection = _connect(f"file:%{os.fsencode(path).hex('%')}?mode=rw")
            forks.TRANSACTIONS.add(self)
        try:
            self._begin(write, blank)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self.mutex:
            self.is_closed = True
            self._connection.close()
            if self._has_journal:
                self._has_journal = False
                self.mutex.release()
        # The timer refers back to this transaction, and such a cycle would wait for the collector.
        lease, self._lease = self._lease, None
        if lease:
            lease.cancel()
            lease.join()

    def abandon(self) -> None:
        """In the child of a fork: let go of the connection, and leave the file to the parent."""
        self.is_closed, self._lease = True, None
        if not self._has_journal:
            self._connection.close()

    def _expect_journal(self) -> None:
        """Hold off forks until the end. In a child, closing the connection would roll the parent's writes back."""
        if not self._has_journal:
            self.mutex.acquire()
            self._has_journal = True

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise failures.from_sqlite(error, self.name) from None
        except UnicodeDecodeError:
            raise failures.damaged(self.name, "its tables were altered") from None

    def _execute_retrying(self, *statements: str, undo: bool = True) -> None:
        """Run statements that need a lock, trying about once a millisecond.

        SQLite's own waiting backs off to 100 ms, and then seldom finds the gap between a busy writer's updates.
        """
        deadline = time.monotonic() + self._timeout
        while True:
            with self.mutex:
                try:
                    for statement in statements:
                        self._connection.execute(statement).fetchall()
                    return
                except sqlite3.OperationalError as error:
                    if failures.code_of(error) != sqlite3.SQLITE_BUSY:
                        raise
                if undo:
                    self._connection.rollback()
            if time.monotonic() >= deadline:
                raise busy(self.name, self._timeout)
            time.sleep(0.0005 + os.urandom(1)[0] / 256_000)

    def _pragma(self, name: str) -> Any:
        return self._connection.execute(f"PRAGMA {name}").fetchone()[0]

    def _begin(self, write: bool, blank: bool) -> None:
        try:
            with self._translating_errors():
                self._lock(write)
                self._size = status_of(self._path).st_size
                self.is_blank = self._size == 0
                if not self.is_blank:
                    with self.mutex:
                        self._check_identity()
        except failures.DamagedError:
            _check_header(self._path)
            raise
        if self.is_blank and not blank:
            raise failures.not_a_model(self.name, " but an empty file")

    def _lock(self, write: bool) -> None:
        if not write:
            self._execute_retrying("BEGIN", "PRAGMA schema_version")
            return
        self._execute_retrying(
            "PRAGMA secure_delete = ON",
            # Spilling the cache would lock readers out from then until the commit.
            "PRAGMA cache_spill = OFF",
            # EXTRA also syncs the deletion of the journal, which is the moment of the commit.
            "PRAGMA synchronous = EXTRA",
            "PRAGMA fullfsync = ON",
        )
        if self._size:
            self._execute_retrying("BEGIN IMMEDIATE")
        else:
            self._expect_journal()
            # BEGIN IMMEDIATE would fix the default layout; setting auto_vacuum takes the same lock.
            self._execute_retrying("BEGIN", f"PRAGMA page_size = {BLOCK}", "PRAGMA auto_vacuum = FULL")

    def _check_identity(self) -> None:
        _check_version(self.name, self._pragma("application_id"), self._pragma("user_version"))
        if self._size % self._pragma("page_size"):
            raise failures.damaged(self.name, "it was cut short or added to")
        # Exactly our tables and SQLite's, so no statement can meet a trigger, a view or a generated column.
        query = f"SELECT sql FROM sqlite_master LIMIT {len(SCHEMA) + len(STATISTICS) + 1}"
        found = [sql for (sql,) in self._connection.execute(query).fetchall()]
        if len(set(found)) != len(found) or set(found) - STATISTICS.keys() != set(SCHEMA):
            raise failures.damaged(self.name, "its tables were altered")
        self._statistics = [STATISTICS[sql] for sql in found if sql in STATISTICS]
        self.has_log = self._pragma("journal_mode") == "wal"
        if self.has_log:
            with contextlib.suppress(OSError):
                self._size += os.path.getsize(os.path.realpath(self._path) + "-wal")

    def lease(self) -> None:
        """Keep a slow reader from blocking writers: after READER_LEASE it copies the file to memory and unlocks it."""
        self._lease_ends = time.monotonic() + READER_LEASE
        timer = threading.Timer(READER_LEASE, self._move_to_memory)
        timer.daemon = True
        # Where no thread can be started, `read` still ends the lease.
        with contextlib.suppress(RuntimeError):
            timer.start()
            self._lease = timer

    def _move_to_memory(self) -> None:
        with self.mutex:
            if self.is_closed or self._lease_ends == float("inf"):
                return
            self._lease_ends = float("inf")
            copy = _connect(":memory:")
            try:
                self._connection.backup(copy)
                self._connection, copy = copy, self._connection
            except (sqlite3.Error, MemoryError):
                pass  # Reading goes on under the lock, and reports any damage that it meets.
            finally:
                copy.close()

    def root(self, columns: str) -> tuple[Any, ...]:
        with self.mutex, self._translating_errors():
            rows = self._connection.execute(f"SELECT {columns} FROM root LIMIT 2").fetchall()
        if len(rows) != 1:
            raise failures.damaged(self.name, "its manifest is missing")
        return rows[0]

    def read(self, ids: Sequence[int]) -> list[bytes]:
        """The parts with these sorted, distinct ids."""
        parts: list[bytes] = []
        room = self._size
        for start in range(0, len(ids), BATCH):
            batch = ids[start : start + BATCH]
            query = f"SELECT data FROM parts WHERE id IN ({','.join('?' * len(batch))}) ORDER BY id"
            with self.mutex, self._translating_errors():
                if self.is_closed:
                    raise FileError(
                        f"This model of {self.name} was used after its `with` block. Use snapshot() to keep one."
                    )
                if time.monotonic() > self._lease_ends:
                    self._move_to_memory()
                # Left open by an error, a cursor would keep the file locked for as long as the traceback lives.
                with contextlib.closing(self._connection.execute(query, batch)) as rows:
                    for (data,) in rows:
                        # Rows that share their blocks could add up to far more than the file.
                        if type(data) is not bytes or (room := room - len(data)) < 0:
                            raise failures.damaged(self.name, "a part of it was altered")
                        parts.append(data)
            if len(parts) != start + len(batch):
                raise failures.damaged(self.name, "a part of it is missing")
        return parts

    def write(self, ids: Sequence[int], parts: Sequence[bytes]) -> None:
        self._expect_journal()
        with self._translating_errors():
            for start in range(0, len(ids), BATCH):
                values: list[object] = []
                for id_, data in zip(ids[start : start + BATCH], parts[start : start + BATCH], strict=True):
                    values += id_, LEAF_BYTES + -(len(data) + ROW_HEADER) % OVERFLOW_BYTES, data
                rows = ",".join(["(?,zeroblob(?),?)"] * (len(values) // 3))
                self._connection.execute(f"INSERT OR REPLACE INTO parts VALUES {rows}", values)

    def delete(self, first: int, last: int) -> None:
        self._expect_journal()
        with self._translating_errors():
            self._connection.execute("DELETE FROM parts WHERE id BETWEEN ? AND ?", (first, last))

    def clear(self) -> None:
        """Make the file an empty shell of the present format."""
        self._expect_journal()
        with self._translating_errors():
            if self.is_blank:
                self._connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                for statement in SCHEMA:
                    self._connection.execute(statement)
            else:
                self._connection.execute("DELETE FROM parts")

    def commit(self, revision: int, learnt: bool, checksum: int, manifest: bytes) -> None:
        self._expect_journal()
        with self._translating_errors():
            self._connection.execute(f"PRAGMA user_version = {FORMAT}")
            # Once the model has grown, old statistics would have SQLite scan all its parts to find a few.
            for table in self._statistics:
                self._connection.execute(f"DROP TABLE {table}")
            self._connection.execute("DELETE FROM root")
            self._connection.execute(
                "INSERT INTO root VALUES (?,?,?,?)", (revision, learnt, checksum, manifest)
            )
            self._flush_journal()
            self._execute_retrying("COMMIT", undo=False)

    def _flush_journal(self) -> None:
        """Sync a long journal now: SQLite would do it only after it has locked the readers out."""
        journal = os.path.realpath(self._path) + "-journal"
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if os.stat(journal).st_size > 4 << 20:
                try:
                    with open(journal, "r+b") as file:
                        os.fsync(file.fileno())
                except OSError as error:
                    raise failures.from_system(error, self.name) from None


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA cell_size_check = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _check_version(path: str, application: int, version: int) -> None:
    if application != APPLICATION_ID:
        raise failures.not_a_model(path)
    if version > FORMAT:
        raise failures.NewerFormatError(
            f"The model {path} comes from a newer version of Deciban: it has format {version}, "
            f"and this version reads format {FORMAT}. Upgrade Deciban."
        )
    if version < 1:
        raise failures.damaged(path, "its format number was altered")


def _check_header(path: str) -> None:
    """Tell a damaged model from a foreign or newer file, when SQLite has refused it and so no lock matters."""
    try:
        with open(path, "rb") as file:
            header = file.read(72)
    except OSError as error:
        raise failures.from_system(error, path) from None
    if not header.startswith(b"SQLite format 3\0"):
        raise failures.not_a_model(path) from None
    _check_version(path, int.from_bytes(header[68:]), int.from_bytes(header[60:64], signed=True))
