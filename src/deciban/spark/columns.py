"""A DataFrame's columns: their names and types, and running a task over them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyspark.sql import DataFrame, functions, types

from deciban.display import listed, quoted
from deciban.errors import InputError, InputTypeError
from deciban.spark import tasks

_SCALARS = (
    types.StringType,
    types.NumericType,
    types.BooleanType,
    types.DateType,
    types.TimestampType,
    types.TimestampNTZType,
    types.DayTimeIntervalType,
    types.NullType,
)


def column(name: str) -> Any:
    """The column of this very name, in which a dot is only a dot."""
    return functions.col("`" + name.replace("`", "``") + "`")


def map_in_arrow(frame: DataFrame, task: Callable[[tasks.Batches], tasks.Batches], result: Any) -> DataFrame:
    """`mapInArrow`, for columns of any name: by itself it takes a dot for a field of a struct."""
    names = frame.columns
    numbered = frame.toDF(*(f"_{at}" for at in range(len(names))))
    return numbered.mapInArrow(functools.partial(tasks.restore_names, names, task), result)


def check_present(frame: DataFrame, names: Iterable[str], asker: str) -> None:
    present = frame.columns
    if lacking := [name for name in names if name not in present]:
        raise InputError(f"{asker} the column {listed(lacking)}, but the columns are {listed(present)}.")
    if twice := [name for name in names if present.count(name) > 1]:
        raise InputError(f"Column names must differ, but there is more than one {listed(twice)}.")


def check_features(frame: DataFrame, names: Sequence[str]) -> None:
    fields = frame.schema
    for name in names:
        if not isinstance(kind := fields[name].dataType, _SCALARS) and not _holds_lists(kind):
            raise InputTypeError(
                f"Column {quoted(name)} is of the type {kind.simpleString()}, but Deciban reads strings, numbers, "
                "booleans, dates and arrays of tokens or floats. Give it the original columns, and leave this one "
                "out of inputCols."
            )


def _holds_lists(kind: Any) -> bool:
    elements = types.StringType, types.FloatType, types.DoubleType
    return isinstance(kind, types.ArrayType) and isinstance(kind.elementType, elements)
