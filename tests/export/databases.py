"""Runs an exported SELECT in SQLite, DuckDB and PostgreSQL."""

import contextlib
import datetime
import glob
import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time

import numpy as np
import pyarrow as pa

from tests.support import library, program

DIALECTS = ("sqlite", "duckdb", "postgresql")
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION", datetime.datetime: "TIMESTAMP"}
_TYPES |= {datetime.date: "DATE", str: "TEXT"}


@contextlib.contextmanager
def start_postgres():
    """A connection to a server of its own, which listens only on a socket in its folder."""
    psycopg, folder = library("psycopg"), tempfile.mkdtemp()
    # Debian keeps these programs off the path, and they refuse to run as root.
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or program("initdb")
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    os.chown(folder, -1 if user is None else user, -1)
    quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
    subprocess.run(
        [initdb, "-D", "data", "-U", "tester", "-E", "UTF8", "--no-locale", "-N", "-A", "trust"],
        check=True,
        **quietly,
    )
    words = [os.path.join(os.path.dirname(initdb), "postgres"), "-D", "data", "-k", folder, "-h", "", "-F"]
    server = subprocess.Popen([*words, "-c", "timezone=Asia/Tokyo"], stderr=subprocess.DEVNULL, **quietly)
    try:
        for _ in range(600):
            with contextlib.suppress(psycopg.OperationalError):
                connection = psycopg.connect(host=folder, user="tester", dbname="postgres", autocommit=True)
                break
            time.sleep(0.1)
        with connection:
            yield connection
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()
        shutil.rmtree(folder)


def _quote(name):
    return '"' + name.replace('"', '""') + '"'


def _define(table, rows):
    sorts = {name: next((type(row[name]) for row in rows if row[name] is not None), str) for name in rows[0]}
    return f"CREATE TABLE {_quote(table)} ({', '.join(f'{_quote(n)} {_TYPES[t]}' for n, t in sorts.items())})"


def run_query(dialect, query, rows, postgres, table="rows"):
    """The names of the result's columns, and its rows."""
    cells = [[*row.values()] for row in rows]
    with contextlib.ExitStack() as stack:
        if dialect == "sqlite":
            database = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:")))
            database.execute(_define(table, rows))
            cells = [
                [str(cell) if isinstance(cell, datetime.date) else cell for cell in row] for row in cells
            ]
            database.executemany(
                f"INSERT INTO {_quote(table)} VALUES ({', '.join('?' * len(rows[0]))})", cells
            )
        elif dialect == "duckdb":
            database = stack.enter_context(library("duckdb").connect(config={"threads": 2}))
            database.execute(_define(table, rows))
            database.register("given", pa.Table.from_pylist(rows))
            database.execute(f"INSERT INTO {_quote(table)} SELECT * FROM given")
        else:
            stack.enter_context(postgres.transaction(force_rollback=True))
            database = postgres.cursor()
            database.execute(_define(table, rows))
            with database.copy(f"COPY {_quote(table)} FROM STDIN") as copy:
                for row in cells:
                    copy.write_row(row)
        result = database.execute(query)
        return [column[0] for column in result.description], result.fetchall()


def check_in_database(classifier, rows, dialect, postgres, folder, table="rows"):
    """Returns the largest difference of a probability from Python's."""
    classifier.export(folder / "model.sql", "sql", dialect, table)
    names, found = run_query(dialect, (folder / "model.sql").read_bytes().decode(), rows, postgres, table)
    assert names == [*rows[0], "predicted", "probability"]
    decisions = classifier.decide(rows)
    assert [row[-2] for row in found] == [decision.label for decision in decisions]
    wanted = [decision.probabilities and decision.probabilities[decision.label] for decision in decisions]
    found, wanted = np.array([row[-1] for row in found], float), np.array(wanted, float)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-7)
    return np.nanmax(np.abs(found - wanted))
