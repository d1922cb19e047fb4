"""A user's X as named columns, not yet converted: those that a model doesn't use are never looked at."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, Literal, NamedTuple

import numpy as np

from deciban.data.arrays import Mask
from deciban.data.cells import Mixture, Numbers
from deciban.data.containers import library_of, unmasked
from deciban.data.conversion import cells_of
from deciban.data.labels import is_missing
from deciban.data.sparse import check_sparse
from deciban.data.vectors import Vectors
from deciban.display import listed, quoted
from deciban.errors import InputError, InputTypeError

#: "text": one unnamed column of strings or tokens. "frame": named columns, all there. "records": named columns,
#: which a row may leave out. "array": columns known by position. "sparse": one column of counts.
Form = Literal["text", "frame", "records", "array", "sparse"]
DEEPEST = 100
#: Where an Arrow table's metadata says how its columns were written.
SPECS_KEY = b"deciban.columns"


class Input(NamedTuple):
    form: Form
    size: int
    columns: Mapping[str, Any]
    #: The rows that leave each column out.
    absent: Mapping[str, Mask] = {}
    matrix: Any = None
    #: The name of a series of strings, which is the column that it goes to if the model has one so named.
    name: str | None = None
    #: The keys under which some row had a dict, and so more columns.
    parents: Collection[str] = ()
    #: How a file wrote each column, as JSON, if the input came from `deciban.read`.
    specs: Mapping[str, Any] = {}


def _named(names: Iterable[Any], columns: Iterable[Any], size: int) -> Input:
    names = [str(name) for name in names]
    if len(set(names)) < len(names):
        twice = [name for name, times in Counter(names).items() if times > 1]
        raise InputError(f"Column names must differ, but there is more than one {listed(twice)}.")
    return Input("frame", size, dict(zip(names, columns, strict=True)))


def _array(X: Any) -> Input:
    if names := getattr(getattr(X, "dtype", None), "names", None):
        return _named(names, (X[name] for name in names), len(X))
    X = unmasked(X)
    if X.ndim == 1 and X.dtype.kind in "OUT":
        return _sequence(X.tolist(), False)
    if X.ndim != 2:
        raise InputError(
            f"X must have one row for each example and one column for each value, but its shape is {X.shape}. "
            "Reshape your data with X.reshape(-1, 1) for a single column, or X.reshape(1, -1) for a single row."
        )
    if not X.shape[1]:
        raise InputError(f"Found array with 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    return Input("array", len(X), {str(at): X[:, at] for at in range(X.shape[1])}, matrix=X)


def flattened(row: Mapping[Any, Any], depth: int = 1) -> Mapping[Any, Any]:
    """{"user": {"age": 30}} has the column `user.age`."""
    if dict not in map(type, row.values()):
        return row
    if depth >= DEEPEST:
        raise InputError(f"A row is nested deeper than the limit of {DEEPEST} levels.")
    flat: dict[Any, Any] = {}
    for key, value in row.items():
        if type(value) is dict:
            flat.update((f"{key}.{inner}", cell) for inner, cell in flattened(value, depth + 1).items())
        else:
            flat[key] = value
    return flat


def parents_in(rows: Iterable[Mapping[Any, Any]]) -> set[str]:
    return {str(key) for row in rows for key, value in row.items() if type(value) is dict}


def check_parents(parents: Collection[str], names: Collection[str]) -> None:
    """A dict in place of a cell would otherwise pass for columns that the model lacks, and be ignored."""
    for parent in parents:
        if parent in names and not any(name.startswith(f"{parent}.") for name in names):
            raise InputTypeError(f"Column {quoted(parent)} takes one value a row, but a row has nested ones.")


def _records(rows: list[Any]) -> Input:
    if stray := [row for row in rows if not isinstance(row, Mapping)]:
        raise InputTypeError(f"X mixes rows that are dicts with others, such as {quoted(stray[0])}.")
    if parents := parents_in(rows):
        rows = list(map(flattened, rows))
    names = list(dict.fromkeys(name for row in rows for name in row))
    found = _named(names, ([row.get(name) for row in rows] for name in names), len(rows))
    found = found._replace(parents=parents)
    if all(len(row) == len(names) for row in rows):
        return found._replace(form="records")
    absent = {str(name): np.array([name not in row for row in rows]) for name in names}
    return found._replace(form="records", absent={name: mask for name, mask in absent.items() if mask.any()})


def _sequence(rows: list[Any], tabular: bool) -> Input:
    first = next((row for row in rows if isinstance(row, str) or not is_missing(row)), "")
    if not rows:
        return Input("records", 0, {})
    if isinstance(first, str):
        return Input("text", len(rows), {"text": rows})
    if isinstance(first, Mapping):
        return _records(rows)
    if isinstance(first, bytes):
        raise InputTypeError("X holds bytes. Decode them to strings first.")
    if not isinstance(first, list | tuple | np.ndarray):
        if any(isinstance(row, str) for row in rows):
            return Input("text", len(rows), {"text": rows})
        if not np.isscalar(first):
            raise InputTypeError(
                f"Each row of X must be a string, a list or a dict, but one is {quoted(first)}."
            )
        return _array(np.empty(len(rows)))  # one number a row: refused for its shape
    lists = [row for row in rows if isinstance(row, list | tuple) or np.ndim(row) > 0]
    if not tabular and all(isinstance(token, str) for row in lists[:100] for token in row):
        return Input("text", len(rows), {"text": rows})
    if len(lists) < len(rows) or len({len(row) for row in lists}) > 1:
        raise InputError(
            "The rows of X differ in length. Rows of a table must match; tokens must all be strings."
        )
    table = np.empty((len(rows), len(first)), object)
    for at, row in enumerate(rows):
        table[at] = np.fromiter(row, object, len(row))
    return _array(table)


def _series(series: Any, name: Any) -> Input:
    name = None if name in (None, "") else str(name)
    cells = cells_of(series, name or "text")
    if isinstance(cells, Vectors):
        return _named([name or "vector"], [cells], len(cells))
    if not isinstance(cells, Numbers):
        return Input("text", len(cells), {"text": series if isinstance(cells, Mixture) else cells}, name=name)
    if name in (None, "text") and cells.missing().all():
        return _sequence([None] * len(cells), False)
    return _named([name or 0], [series], len(cells))


def as_input(X: Any, tabular: bool = False) -> Input:
    """With `tabular`, lists of strings are the rows of a table rather than tokens."""
    if isinstance(X, list):
        return _sequence(X, tabular)
    if isinstance(X, Input):
        return X
    library = library_of(X)
    if library == "scipy":
        if X.ndim != 2:
            raise InputError(
                f"A sparse X must have two dimensions, but its shape is {X.shape}. Reshape your data."
            )
        return Input("sparse", X.shape[0], {"counts": X}, matrix=X)
    if library == "pandas":
        if X.ndim == 1:
            return _series(X, getattr(X, "name", None))
        return _named(X.columns, (column for _, column in X.items()), len(X))
    if library == "polars" and hasattr(X, "get_columns"):
        return _named(X.columns, X.get_columns(), len(X))
    if library == "pyarrow" and hasattr(X, "column_names"):
        while hasattr(X, "flatten") and any(str(field.type).startswith("struct<") for field in X.schema):
            X = X.flatten()
        specs = (X.schema.metadata or {}).get(SPECS_KEY)
        return _named(X.column_names, X.columns, len(X))._replace(specs=json.loads(specs) if specs else {})
    if library in ("polars", "pyarrow"):
        return _series(X, getattr(X, "name", None))
    if hasattr(X, "__arrow_c_stream__"):
        import pyarrow as pa

        return as_input(pa.table(X))
    if isinstance(X, Mapping):
        sizes = {len(v) if hasattr(v, "__len__") and not isinstance(v, str) else -1 for v in X.values()}
        if len(sizes) != 1 or -1 in sizes:
            raise InputError(
                "X must hold many rows: give one row as [row], or columns that are equally long."
            )
        return _named(X, X.values(), sizes.pop())
    if hasattr(X, "__array__"):
        return _array(X)
    if isinstance(X, str | bytes | Set) or not isinstance(X, Iterable):
        advice = " Give one text as [text]." if isinstance(X, str) else ""
        raise InputTypeError(f"X must hold rows: texts, a frame, dicts or a matrix. Got {quoted(X)}.{advice}")
    return _sequence(list(X), tabular)


def as_one_row(row: Any, tabular: bool) -> Input:
    """A string, a list of tokens, a dict, a 1-D array, or any X with a single row."""
    library, dimensions = library_of(row), getattr(row, "ndim", None)
    if dimensions == 1 and library == "pandas":
        row = [row.to_dict()]
    elif dimensions == 1 and (library == "scipy" or row.dtype.kind in "biuf"):
        if library == "scipy":
            check_sparse(row)
        row = row.reshape(1, -1)
    elif isinstance(row, list) and len(row) == 1 and isinstance(row[0], Mapping | list):
        pass
    elif dimensions in (0, 1) or not hasattr(row, "shape"):
        row = [row]
    found = as_input(row, tabular)
    if found.size != 1:
        raise InputError(f"explain takes one row, but was given {found.size:,}.")
    return found
