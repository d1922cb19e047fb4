"""`deciban.read`: all of some input as one Arrow table."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, overload

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deciban.display import listed, quoted
from deciban.errors import DataWarning, InputError, InputTypeError
from deciban.readers import cells
from deciban.readers.options import Options
from deciban.readers.source import Path, Source

_KINDS = ("text", "category", "number", "date")


@overload
def read(
    path: Path | Iterable[Path], *, tags: str | int, **options: Any
) -> tuple[pa.Table, list[list[str]]]: ...
@overload
def read(path: Path | Iterable[Path], label: None = None, **options: Any) -> pa.Table: ...
@overload
def read(path: Path | Iterable[Path], label: str | int, **options: Any) -> tuple[pa.Table, NDArray[Any]]: ...
def read(
    path: Path | Iterable[Path],
    label: str | int | None = None,
    *,
    tags: str | int | None = None,
    model: Any = None,
    kinds: Mapping[str, str] | None = None,
    **options: Any,
) -> pa.Table | tuple[pa.Table, Any]:
    """Read a file, a folder or a list of them as the command line does.

    Parameters
    ----------
    path : str, path or list of them
        Any format that the commands read. "-" is standard input.
    label : str or int, default=None
        The column of classes.
    tags : str or int, default=None
        In place of `label`, a column with any number of labels a row. Each row then gets a list of strings.
    model : Classifier or Tagger, default=None
        Read the cells as this model does, with the decimal marks, date orders and marks for missing of its
        training data. The columns that it uses must be there, and get its names for them.
    kinds : dict, default=None
        Fixes columns as "text", "category", "number" or "date".
    **options
        The command line's: `encoding`, `sheet`, `header`, `separator`, `quotes`, `skip`, `decimal`, `dates`,
        `missing`, `format` and `tag_separator`. Whatever is skipped or assumed is told in a `DataWarning`.

    Returns
    -------
    pyarrow.Table, or (pyarrow.Table, numpy.ndarray)
        The typed columns. With `label`, the other columns and the labels, with None where a row has none. Labels
        are strings as written, except that integers and booleans from Parquet and JSON keep their type.

    Examples
    --------
    >>> import deciban
    >>> X, y = deciban.read("examples/tickets.csv", label="label")
    >>> X.column_names, len(y)
    (['text'], 160)
    >>> deciban.read("examples/new_tickets.csv", model=deciban.Classifier().fit(X, y)).num_rows
    12
    """
    known = [field.name for field in dataclasses.fields(Options)]
    if unknown := [name for name in options if name not in known]:
        raise InputTypeError(f"read() has no option {listed(unknown)}. Its options are {listed(known)}.")
    if odd := [kind for kind in (kinds or {}).values() if kind not in _KINDS]:
        raise InputError(f"{quoted(odd[0])} is not a kind of column. The kinds are {listed(_KINDS)}.")
    if model is not None and not hasattr(model, "model_"):
        raise InputTypeError(f"model must be a fitted Classifier; got {quoted(model)}.")
    schema = None if model is None else model.model_.schema
    if label is not None and tags is not None:
        raise InputError("Give either label or tags, not both.")
    label = label if tags is None else tags
    label_name = label if label is None or label is True else str(label)
    source = Source(
        path,
        Options(**options),
        label_name,
        kinds,
        schema=schema,
        ignore=schema.skipped if schema else (),
        as_tags=tags is not None,
    )
    tables, labels, written = [], [], []
    for chunk in source:
        tables.append(chunk.table)
        if chunk.labels is not None:
            labels.append(chunk.labels)
            written.append(chunk.raw.select([source.label]))
    for note in source.notes:
        warnings.warn(note, DataWarning, stacklevel=2)
    table = cells.stack_tables(tables).replace_schema_metadata(tables[-1].schema.metadata)
    if label is None:
        return table
    if source.has_tags:
        return table, [own for part in labels for own in part.to_pylist()]
    own = cells.stack_tables(written).column(0)
    if not (pa.types.is_integer(own.type) or pa.types.is_boolean(own.type)):
        return table, pa.chunked_array(labels, pa.string()).to_numpy()
    return table, np.array(own.to_pylist(), object) if own.null_count else own.to_numpy()
