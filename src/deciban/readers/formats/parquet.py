"""Parquet, a batch at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from deciban.errors import DecibanError, FileError
from deciban.readers import cells, labels, limits
from deciban.readers.blocks import Block, FileInfo, Request, by_row
from deciban.readers.streams import Stream, seekable
from deciban.schema import names

#: A first, small batch shows how large a row is once it is decoded; the file's own sizes are encoded ones.
_TRIAL_ROWS = 64
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read(stream: Stream, request: Request) -> Iterator[Block]:
    with seekable(stream, request) as path:
        try:
            with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=limits.PIECE_BYTES) as file:
                yield from _blocks(file, stream.name, os.path.getsize(path) * (path == stream.path), request)
        except (DecibanError, MemoryError):
            raise
        except pa.ArrowNotImplementedError as error:
            raise FileError(
                f"{stream.name} uses a part of Parquet that cannot be read ({error}). "
                "Save it with plainer types, such as 64-bit numbers and strings."
            ) from None
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise FileError(
                f"{stream.name} is not a Parquet file, or is damaged or cut short: {error}"
            ) from None


def _blocks(file: pyarrow.parquet.ParquetFile, name: str, size: int, request: Request) -> Iterator[Block]:
    schema = file.schema_arrow
    limits.check_width(name, len(file.schema))
    empty = _flatten(
        pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema.names), request
    )
    label = labels.find_column(request.label, tuple(empty.column_names))
    origin = FileInfo(
        name,
        by_row(name),
        declared={field.name: "strings" for field in empty.schema if cells.is_string(field.type)},
        no_label="-1" if _is_class_label(schema, label) else None,
        # pandas stores a frame's index under this name.
        non_features=frozenset(
            column for column in empty.column_names if column.startswith("__index_level_")
        ),
    )
    yield Block(empty, np.empty(0, np.int64), origin)
    trial = next(file.iter_batches(_TRIAL_ROWS, use_threads=False), None)
    if trial is None:
        return
    # Some programs leave the footer's own count of rows at 0, so the groups are asked.
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    total, stored = sum(group.num_rows for group in groups), sum(group.total_byte_size for group in groups)
    row_bytes = max(1, trial.nbytes // max(1, trial.num_rows), stored // max(1, total))
    most, done = request.piece_bytes or limits.CHUNK_BYTES // 2, 0
    for batch in file.iter_batches(max(1, most // row_bytes), use_threads=False):
        batch.validate(full=True)
        start, done = done, done + batch.num_rows
        request.bytes_read += size * done // max(1, total) - size * start // max(1, total)
        block = Block(_flatten(batch, request), np.arange(start, done) + 1, origin)
        yield block if label is None else _unnest_label(block, label, request.tags)
    if done != total:
        raise FileError(f"{name} is damaged: it says that it has {total:,} rows, but {done:,} can be read.")


def _flatten(batch: pa.RecordBatch, request: Request) -> pa.Table:
    """The struct `user` becomes `user.age` and `user.city`, as in JSON, unless it was asked for by name."""

    def is_asked_for(name: str) -> bool:
        return bool(labels.find_column(request.label, (name,)) or names.match(request.expected, [name]))

    pairs = zip(batch.schema.names, batch.columns, strict=True)
    leaves = [leaf for name, column in pairs for leaf in _leaves(name.strip(), column, is_asked_for)]
    return pa.table([column for _, column in leaves], names=names.distinct([name for name, _ in leaves]))


def _leaves(name: str, column: pa.Array, is_whole: Callable[[str], bool]) -> Iterator[tuple[str, pa.Array]]:
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_struct(kind) and not is_whole(name):
        for field, inner in zip(kind, getattr(column, "storage", column).flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", inner, is_whole)
    else:
        yield name, _simplify(column)


def _simplify(column: pa.Array) -> pa.Array:
    """A duration as its seconds, as in Python, and a category of bytes as one of strings."""
    kind = column.type
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _PER_SECOND[kind.unit])
    if pa.types.is_dictionary(kind) and pa.types.is_binary(kind.value_type):
        return cells.spell_column(column)
    if pa.types.is_timestamp(kind) and kind.tz:
        # An unknown time zone fails here, where the error can name the file.
        pa.array([0], kind).cast(pa.string())
    return column


def _unnest_label(block: Block, label: str, as_tags: bool) -> Block:
    column = block.table[label].combine_chunks()
    if not pa.types.is_nested(column.type) or (as_tags and cells.is_tokens(column.type)):
        return block
    values = cells.to_python(column)
    if pa.types.is_map(column.type):
        values = [dict(pairs or ()) for pairs in values]
    classes = [labels.class_in(value, label, block.place(row), as_tags) for row, value in enumerate(values)]
    position = block.table.column_names.index(label)
    return Block(
        block.table.set_column(position, label, cells.column_of(classes, None)), block.numbers, block.origin
    )


def _is_class_label(schema: pa.Schema, label: str | None) -> bool:
    """Whether Hugging Face's metadata declares the column a ClassLabel, in which -1 means no label."""
    try:
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"][label]["_type"] == "ClassLabel"
    except (LookupError, TypeError, ValueError, RecursionError):
        return False
