"""Typed cells as strings, in one spelling whatever format they came from, and Python values as columns."""

from __future__ import annotations

import datetime
import decimal
import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_SURROGATE = re.compile("[\ud800-\udfff]")
_COMMA_NUMBER = re.compile(r"\d,\d")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def spell(value: Any) -> str | None:
    """1.0 is "1", True is "true", a date is ISO 8601, and NaN is missing."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | decimal.Decimal):
        if value != value:
            return None
        return str(int(value)) if abs(float(value)) < 1e16 and value == int(value) else str(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=spell)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_string(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_tokens(kind: pa.DataType) -> bool:
    return (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and is_string(kind.value_type)


def holds_vectors(cells: pa.Array) -> bool:
    """Whether they are lists of floats, all equally long."""
    kind, types = cells.type, pa.types
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if not (is_list and types.is_floating(kind.value_type)):
        return False
    return len(set(pc.unique(cells.value_lengths()).to_pylist()) - {None, 0}) == 1


def spell_column(cells: pa.Array) -> pa.Array:
    """A column of any type as strings, each as `spell` gives it."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return spell_column(cells.dictionary).take(cells.indices)
    if is_string(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return cells.cast(pa.string())
    if pa.types.is_float32(kind):
        cells = cells.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149
    elif pa.types.is_timestamp(kind):
        cells = cells.cast(pa.timestamp("us", kind.tz), safe=False)
    if pa.types.is_floating(kind):
        coded = pc.dictionary_encode(cells.cast(pa.float64()))
        return strings([spell(value) for value in coded.dictionary.to_pylist()]).take(coded.indices)
    return strings([spell(value) for value in to_python(cells)])


def to_python(cells: pa.Array) -> list[Any]:
    try:
        return cells.to_pylist()
    except (OverflowError, ValueError):
        # Python has no years past 9999 and no nanoseconds. Arrow can spell both.
        return cells.cast(_with_times_as_strings(cells.type)).to_pylist()


def _with_times_as_strings(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_strings(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_times_as_strings(kind.key_type), _with_times_as_strings(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.large_list(_with_times_as_strings(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        # Half of a surrogate pair, left where a program cut a text in the middle of an emoji.
        return pa.array([value and _SURROGATE.sub("\ufffd", value) for value in values], pa.string())


def spell_mixed(values: Sequence[Any], decimal_mark: str | None) -> pa.Array:
    """Python values of several types as strings."""
    texts = [spell(value) for value in values]
    if decimal_mark == "," or any(type(value) is str and _COMMA_NUMBER.search(value) for value in values):
        # Beside text with decimal commas, the true number 1.234 must not pass for 1234.
        texts = [
            f"{text}0" if type(value) is float and text and _LIKE_THOUSANDS.fullmatch(text) else text
            for value, text in zip(values, texts, strict=True)
        ]
    return strings(texts)


def column_of(values: Sequence[Any], decimal_mark: str | None) -> pa.Array:
    """Values from JSON as a column of their own type, if they share one."""
    types = set(map(type, values)) - {type(None)}
    try:
        if types == {str}:
            return strings(values)
        if types == {list} and all(type(item) is str for value in values for item in value or ()):
            return pa.array(values, pa.list_(pa.string()))
        if types <= {int, float} or types == {bool}:
            return pa.array(values)
    except (OverflowError, UnicodeEncodeError, pa.ArrowInvalid):
        pass
    return spell_mixed(values, decimal_mark)


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    """A type that holds the cells of all of `types`."""
    kinds = list(dict.fromkeys(kind for kind in types if not pa.types.is_null(kind))) or [pa.null()]
    if len(kinds) == 1:
        return kinds[0]
    if all(map(pa.types.is_integer, kinds)) and pa.uint64() not in kinds:
        return pa.int64()
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        return pa.float64()
    return pa.string()


def convert(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """A column in a type that `common_type` chose."""
    if cells.type == kind:
        return cells
    return spell_column(cells) if kind == pa.string() else cells.cast(kind, safe=False)


def stack_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """One table with the rows of all, whose columns may differ in type, order and presence."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    held = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    columns = {}
    for name in dict.fromkeys(name for part in held for name in part):
        kind = common_type([part[name].type for part in held if name in part])
        pieces = [
            convert(part[name].combine_chunks(), kind) if name in part else pa.nulls(table.num_rows, kind)
            for part, table in zip(held, tables, strict=True)
        ]
        columns[name] = pa.chunked_array(pieces, kind)
    return pa.table(columns)
