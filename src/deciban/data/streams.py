"""What a user gives to `fit`, one batch at a time: rows in memory, an Arrow dataset or reader, or an iterator."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from deciban.data.inputs import as_input
from deciban.display import listed, quoted
from deciban.errors import InputError, InputTypeError

#: Single rows are gathered this many at a time, and Arrow batches up to this size.
ROWS, BYTES = 20_000, 16 << 20

_FRAMES = ("pyarrow", "polars", "pandas")
_NO_LABELS = (
    "Classifier requires y to be passed, but the target y is None. Give the labels, or the name of "
    "their column, or give X as an iterator of (X, y) pairs."
)


class Lot(NamedTuple):
    X: Any
    y: Any
    weights: Any
    ids: Any


def lots(X: Any, y: Any, weights: Any = None, ids: Any = None, size: float = BYTES) -> Iterator[Lot]:
    """Each of `y`, `weights` and `ids` is the name of a column, or one sequence for all the rows.

    Without `y`, `X` must give (rows, labels) or (text, label) pairs.
    """
    given = {"y": y, "sample_weight": weights, "ids": ids}
    if (batches := _batches(X, y is None, min(size, BYTES))) is None:
        if y is None:
            raise InputError(_NO_LABELS)
        yield _named_apart(X, given)
        return
    given = {name: _sliceable(values) for name, values in given.items()}
    whole = {name: values for name, values in given.items() if _is_sequence(values)}
    start = 0
    for batch in batches:
        if y is None:
            batch, given["y"] = _pair(batch)
        stop = start + (as_input(batch).size if whole else 0)
        _check_lengths(whole, stop, ended=False)
        yield _named_apart(batch, given | {name: values[start:stop] for name, values in whole.items()})
        start = stop
    _check_lengths(whole, start, ended=True)


def batches(X: Any) -> Iterator[Any]:
    """Rows without labels, one batch at a time."""
    return _batches(X, False, BYTES) or iter([X])


def gathered(batches: Iterable[Any], size: float = BYTES) -> Iterator[Any]:
    """Arrow batches joined into tables of about `size` bytes, since a small batch costs more for each row."""
    held: list[Any] = []
    nbytes = 0
    for batch in batches:
        is_arrow = hasattr(batch, "column_names") and type(batch).__module__.startswith("pyarrow")
        if held and not (is_arrow and batch.schema == held[0].schema):
            yield _joined(held)
        if not is_arrow:
            yield batch
            continue
        nbytes = (nbytes if held else 0) + batch.nbytes
        held.append(batch)
        if nbytes >= size or len(held) >= 1000:
            yield _joined(held)
    if held:
        yield _joined(held)


def _joined(held: list[Any]) -> Any:
    """Empties `held`."""
    import pyarrow as pa

    table = pa.concat_tables([pa.table(batch) for batch in held])
    held.clear()
    return table


def _arrow_batches(X: Any) -> Iterator[Any] | None:
    kind = type(X).__module__.partition(".")[0]
    if (
        hasattr(X, "column_names")
        or kind == "pandas"
        or (kind in ("pyarrow", "polars") and hasattr(X, "__len__"))
    ):
        return None
    if kind == "pyarrow" and hasattr(X, "scanner"):
        from deciban.data.datasets import batches_of

        return batches_of(X)
    for library, method in (
        ("pyarrow", "to_batches"),
        ("pyarrow", "iter_batches"),
        ("polars", "collect_batches"),
    ):
        if kind == library and hasattr(X, method):
            return iter(getattr(X, method)())
    if hasattr(X, "__arrow_c_stream__"):
        import pyarrow as pa

        return iter(pa.RecordBatchReader.from_stream(X))
    return None


def _batches(X: Any, paired: bool, size: float) -> Iterator[Any] | None:
    """None if `X` is one batch."""
    if not isinstance(X, list | tuple | Iterator):
        found = _arrow_batches(X)
        return found and gathered(found, size)
    items = iter(X)
    head = list(itertools.islice(items, 1))
    first, items = next(iter(head), None), itertools.chain(head, items)
    if paired and head:
        if not (isinstance(first, tuple | list) and len(first) == 2):
            raise InputError(_NO_LABELS)
        if _is_sequence(first[1]) and not isinstance(first[0], str):
            return items
        return (tuple(map(list, zip(*map(_pair, rows), strict=True))) for rows in _grouped(items))
    if _is_batch(first):
        return gathered(items, size)
    return _grouped(items) if isinstance(X, Iterator) else None


def _is_batch(item: Any) -> bool:
    """A list of strings is one row of tokens, and a dict is one row too."""
    if isinstance(item, list):
        return bool(item) and isinstance(item[0], Mapping)
    if isinstance(item, np.ndarray):
        return item.ndim == 2
    is_series = type(item).__module__.partition(".")[0] in _FRAMES and hasattr(item, "__len__")
    return is_series or len(getattr(item, "shape", ())) == 2


def _grouped(rows: Iterator[Any]) -> Iterator[list[Any]]:
    while some := list(itertools.islice(rows, ROWS)):
        yield some


def _pair(item: Any) -> Any:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise InputTypeError(f"Without y, each item of X must be an (X, y) pair, but one is {quoted(item)}.")
    return item


def _is_sequence(values: Any) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str) and getattr(values, "ndim", 1) > 0


def _sliceable(values: Any) -> Any:
    if hasattr(values, "iloc"):
        return values.reset_index(drop=True)
    return list(values) if isinstance(values, Iterable) and not hasattr(values, "__getitem__") else values


def _check_lengths(whole: Mapping[str, Any], rows: int, ended: bool) -> None:
    for name, values in whole.items():
        if len(values) < rows or (ended and len(values) > rows):
            raise InputError(
                f"X has {'' if ended else 'at least '}{rows:,} rows but {name} has {len(values):,}: inconsistent "
                "numbers of samples. A list of strings is one row of tokens; give batches of texts as (X, y) pairs."
            )


def _named_apart(X: Any, given: Mapping[str, Any]) -> Lot:
    """With the columns that `given` names taken out of `X`."""
    if not (named := {name: column for name, column in given.items() if isinstance(column, str)}):
        return Lot(X, *given.values())
    X = as_input(X)
    for name, column in named.items():
        if X.form not in ("frame", "records"):
            raise InputTypeError(
                f"{name} must be a sequence, as X has no named columns; got {quoted(column)}."
            )
        if column not in X.columns:
            raise InputError(
                f"{name} names the column {quoted(column)}, but the columns are {listed(X.columns)}."
            )
    rest = {name: cells for name, cells in X.columns.items() if name not in named.values()}
    found = {**given, **{name: X.columns[column] for name, column in named.items()}}
    return Lot(X._replace(columns=rest), *found.values())
