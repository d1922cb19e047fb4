"""One column of a user's data, in whatever container, as cells that have yet to be parsed."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Mapping, Sequence, Sized
from numbers import Complex, Real
from typing import Any

import numpy as np

from deciban.data.cells import DATE, MISSING, NUMBER, Cells, Dates, Matrix, Mixture, Numbers, Texts, Tokens
from deciban.data.containers import library_of, unmasked
from deciban.data.labels import is_missing
from deciban.data.sparse import check_sparse
from deciban.data.vectors import Vectors
from deciban.display import quoted
from deciban.errors import InputError, InputTypeError
from deciban.kernels import strings

_EPOCH = datetime.datetime(1970, 1, 1)


def _seconds(moment: datetime.date) -> float:
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime(moment.year, moment.month, moment.day)
    offset = moment.utcoffset() or datetime.timedelta()
    return (moment.replace(tzinfo=None) - _EPOCH - offset).total_seconds() // 1


def spelled(value: Any) -> str:
    """The one spelling of a value that is used as a category or an id: 1 and 1.0 are "1"."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e18:
        return str(int(value))
    return str(value)


def _simplest(value: Any) -> Any:
    """None if it is missing, a duration in seconds, and one of NumPy's moments as Python's."""
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if is_missing(value):
        return None
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return value.astype("datetime64[s]").item() if isinstance(value, np.datetime64) else value


def _has_a_spelling(value: Any) -> bool:
    """As a string or a date has, and a UUID, an enum's member or an interval."""
    if isinstance(value, Sized | Complex):
        return isinstance(value, str | Real)
    return any("__str__" in vars(base) for base in type(value).__mro__[:-1])


def _from_list(values: list[Any] | tuple[Any, ...], column: str, as_strings: bool) -> Cells:
    if (found := strings.from_objects(values)) is not None:
        return Texts(found)
    values = [value if type(value) is str else _simplest(value) for value in values]
    examples = [value for value in {type(value): value for value in values}.values() if value is not None]

    def all_are(kinds: Any) -> bool:
        return all(isinstance(example, kinds) for example in examples)

    if examples and all_are(list | tuple | np.ndarray):
        rows = [() if row is None else row for row in values]
        first = next((item for row in rows for item in row), None)
        if _figure_type(first) == NUMBER:
            return Vectors.of_lists(rows, column)
        flat = [token for row in rows for token in row]
        if (found := strings.from_objects(flat)) is None or None in flat:
            stray = next(token for token in flat if not isinstance(token, str))
            raise InputTypeError(
                f"Column {quoted(column)} has lists of tokens, but {quoted(stray)} is not a string."
            )
        return Tokens(found, np.cumsum([0, *map(len, rows)]))
    sorts = {type(example): _figure_type(example) for example in examples}
    found_sorts = set() if as_strings else set(sorts.values())
    if found_sorts in ({NUMBER}, {DATE}):
        return (Dates if DATE in found_sorts else Numbers)(_figures(values, sorts, column))
    for example in examples:
        if not _has_a_spelling(example):
            raise InputTypeError(
                f"Column {quoted(column)} holds {quoted(example)}, but each argument must be a string, a number, "
                "a boolean or a date, or the whole column tokens or vectors. Convert the column, or ignore it."
            )
    spelt = strings.from_objects([None if value is None else spelled(value) for value in values])
    is_boolean = bool(examples) and all_are(bool | np.bool_)
    if found_sorts <= {MISSING}:
        return Texts(spelt, is_boolean)
    types = np.array([sorts.get(type(value), MISSING) for value in values], np.uint8)
    mixture: Texts = Mixture(spelt, figures=_figures(values, sorts, column), figure_types=types)
    return mixture


def _figure_type(value: Any) -> int:
    if isinstance(value, datetime.date):
        return DATE
    is_number = isinstance(value, Real) or type(value).__name__ == "Decimal"
    return NUMBER if is_number and not isinstance(value, bool) else MISSING


def _figures(values: Sequence[Any], sorts: Mapping[type, int], column: str) -> Any:
    """The value of each number and date, and NaN for all else."""
    readers: dict[type, Any] = {
        kind: _seconds if sort == DATE else float for kind, sort in sorts.items() if sort != MISSING
    }
    try:
        return np.array([read(value) if (read := readers.get(type(value))) else np.nan for value in values])
    except OverflowError:
        raise InputError(f"Column {quoted(column)} holds a number too large to use.") from None


def _from_numpy(values: Any, column: str, as_strings: bool) -> Cells:
    if values.ndim == 2 and values.dtype.kind == "f" and values.shape[1] > 1:
        return Vectors.of(values, np.ones(len(values), bool), column)
    if values.ndim != 1:
        raise InputError(
            f"Column {quoted(column)} must have one value a row, but its shape is {values.shape}."
        )
    kind = values.dtype.kind
    if kind == "c":
        raise InputError(f"Complex data not supported: column {quoted(column)} holds complex numbers.")
    if kind == "b" or (kind in "iuf" and as_strings):
        distinct, places = np.unique(values, return_inverse=True)
        names = [None if is_missing(value) else spelled(value) for value in distinct]
        return Texts(strings.from_objects(names).take(places.astype(np.int64)), kind == "b")
    if kind in "iuf":
        with np.errstate(over="ignore"):
            return Numbers(np.asarray(values, np.float64))
    if kind == "M" and not as_strings:
        return Dates((values.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if kind == "m":
        return _from_numpy(values / np.timedelta64(1, "s"), column, as_strings)
    return _from_list(
        (values.astype("datetime64[s]") if kind == "M" else values).tolist(), column, as_strings
    )


def _arrow_strings(array: Any) -> strings.Strings:
    import pyarrow as pa

    parts = []
    for chunk in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
        if len(chunk):
            chunk = chunk.cast(pa.large_string()) if pa.types.is_string_view(chunk.type) else chunk
            _, offsets, data = chunk.buffers()
            width = np.dtype(np.int32 if pa.types.is_string(chunk.type) else np.int64)
            offsets = np.frombuffer(offsets, width, len(chunk) + 1, chunk.offset * width.itemsize)
            missing = chunk.is_null().to_numpy(zero_copy_only=False) if chunk.null_count else None
            parts.append(
                strings.from_buffers(np.frombuffer(data or b"", np.uint8), offsets.astype(np.int64), missing)
            )
    return parts[0] if len(parts) == 1 else strings.joined(parts)


def _coded(values: Cells, places: Any, column: str) -> Texts:
    """A column that its source calls categorical. The place -1 is a missing cell."""
    if not isinstance(values, Texts):
        raise InputTypeError(f"Column {quoted(column)} is categorical, but its values are lists.")
    places = np.where(places < 0, len(values), places.astype(np.int64))
    return Texts(strings.joined([values.strings, strings.from_objects([None])]).take(places), True)


def _from_arrow(array: Any, column: str, as_strings: bool) -> Cells:
    import pyarrow as pa

    def is_string(kind: Any) -> bool:
        return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)

    kind = array.type
    if is_string(kind):
        return Texts(_arrow_strings(array))
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_dictionary(kind):
        places = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return _coded(_from_arrow(array.dictionary, column, True), places, column)
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if is_list and is_string(kind.value_type) and not (tokens := array.flatten()).null_count:
        sizes = array.value_lengths().fill_null(0).to_numpy()
        return Tokens(_arrow_strings(tokens), np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]))
    if (is_list or pa.types.is_fixed_size_list(kind)) and pa.types.is_floating(kind.value_type):
        sizes = array.value_lengths().fill_null(0).to_numpy()
        if len(widths := np.unique(sizes[sizes > 0])) == 1:
            entries = array.flatten().to_numpy(zero_copy_only=False).reshape(-1, widths[0])
            return Vectors.of(entries, sizes > 0, column)
    if pa.types.is_date(kind) and as_strings:
        return _from_list(array.to_pylist(), column, as_strings)
    exact = pa.types.is_integer(kind) and not (as_strings and array.null_count)
    if exact or pa.types.is_floating(kind) or (pa.types.is_temporal(kind) and not pa.types.is_time(kind)):
        return _from_numpy(array.to_numpy(zero_copy_only=False), column, as_strings)
    if pa.types.is_boolean(kind) and not array.null_count:
        return _from_numpy(array.to_numpy(zero_copy_only=False), column, as_strings)
    return _from_list(array.to_pylist(), column, as_strings)


def cells_of(raw: Any, column: str, as_strings: bool = False) -> Cells:
    """A list, array or series as the cells that it naturally is. With `as_strings`, numbers are spelled out."""
    if isinstance(raw, list | tuple):
        return _from_list(raw, column, as_strings)
    if isinstance(raw, Texts | Tokens | Vectors) or (isinstance(raw, Numbers) and not as_strings):
        return raw
    library = library_of(raw) if len(getattr(raw, "shape", ())) < 2 else None
    if library == "pandas" and not isinstance(raw.dtype, np.dtype):
        import pyarrow as pa

        if hasattr(raw.dtype, "categories"):
            places = getattr(raw, "cat", raw).codes
            return _coded(cells_of(raw.dtype.categories, column, True), np.asarray(places), column)
        if hasattr(raw.dtype, "fill_value"):  # a sparse column, which Arrow refuses
            return _from_numpy(np.asarray(raw), column, as_strings)
        with contextlib.suppress(pa.ArrowException):
            # Periods and intervals would come back from Arrow as the numbers that they are stored as.
            if not isinstance((array := pa.array(raw)).type, pa.BaseExtensionType):
                return _from_arrow(array, column, as_strings)
        return _from_list(raw.tolist(), column, as_strings)
    if library == "polars" and str(raw.dtype) == "Object":
        return _from_list(raw.to_list(), column, as_strings)
    if library in ("pyarrow", "polars"):
        return _from_arrow(raw.to_arrow() if library == "polars" else raw, column, as_strings)
    return _from_numpy(unmasked(raw), column, as_strings)


def matrix_of(matrix: Any, column: str) -> Matrix:
    """A dense or sparse matrix as one column of counts."""
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported: counts are real numbers.")
    if isinstance(matrix, np.ndarray):
        rows, indices = np.nonzero(matrix)
        counts, offsets = matrix[rows, indices], rows.searchsorted(np.arange(len(matrix) + 1))
    else:
        check_sparse(matrix)
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format or not matrix.data.all():
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        counts, indices, offsets = matrix.data, matrix.indices, matrix.indptr
    counts = np.ascontiguousarray(counts, np.float64)
    if (bad := np.isinf(counts)).any():
        at = bad.argmax()
        raise InputError(
            f"Infinity cannot be counted: column {quoted(column)} "
            f"has {counts[at]:g} in row {offsets.searchsorted(at, 'right')}, at index {indices[at]}."
        )
    return Matrix(counts, np.ascontiguousarray(indices), offsets.astype(np.int64), matrix.shape[1])
