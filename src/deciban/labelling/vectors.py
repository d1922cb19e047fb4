"""Encodes a pile's texts once. The vectors stay in memory for the model, and in a file for the next start."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from deciban.encoders.encoder import Encoder
from deciban.encoders.progress import as_part_of
from deciban.errors import FileError
from deciban.labelling.pile import Pile
from deciban.model import Model
from deciban.readers import cells
from deciban.schema import names

#: So many texts are encoded between two writes. A start that is interrupted loses no more.
TEXTS_AT_ONCE = 2_000
#: So many rows show which columns are text.
TELLING_ROWS = 200


def encode_pile(model: Model, pile: Pile, path: str) -> None:
    """Put the vectors of all the pile's texts in the memory of the model's encoder, if it has one."""
    if (encoder := model.encoder) is None or not (texts := _list_texts(model, pile)):
        return
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        with closing(sqlite3.connect(path)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"
            )
            encoder.reserve(len(texts))
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                with as_part_of(start, len(texts)):
                    _load_or_encode(encoder, texts[start : start + TEXTS_AT_ONCE], database)
    except FileError:
        raise
    except (OSError, sqlite3.Error) as error:
        raise FileError(
            f"The vectors cannot be kept in {path}: {error}. If it is damaged, remove it."
        ) from None


def _list_texts(model: Model, pile: Pile) -> list[str]:
    """A new model has yet to see its columns, so a model of a few rows says which are text."""
    kinds = model.kinds()
    if model.rows < TELLING_ROWS:
        scout, some = Model(replace(model.settings, encoder=None)), pile.table[:TELLING_ROWS]
        scout.learn(some, ["any"] * len(some))
        kinds = scout.kinds()
    columns = names.match([name for name in kinds if kinds[name] == "text"], pile.table.column_names)
    found = (pc.unique(pile.table[name]) for name in columns if cells.is_string(pile.table[name].type))
    return list(dict.fromkeys(text for column in found for text in column.to_pylist() if text))


def _load_or_encode(encoder: Encoder, texts: list[str], database: sqlite3.Connection) -> None:
    keys = {
        text: hashlib.blake2b((encoder.checksum + text).encode(), digest_size=16).digest() for text in texts
    }
    look_up = "SELECT vector FROM vectors WHERE key = ?"
    stored = {text: row[0] for text in texts for row in database.execute(look_up, [keys[text]])}
    if stored:
        encoder.remember(
            list(stored), np.frombuffer(b"".join(stored.values()), "<f4").reshape(len(stored), -1)
        )
    if new := [text for text in texts if text not in stored]:
        vectors = encoder.encode(new).astype("<f4")
        with database:
            rows = ((keys[text], vector.tobytes()) for text, vector in zip(new, vectors, strict=True))
            database.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
